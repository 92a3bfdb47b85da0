"""What changed under ``--test``, shown across the levels."""

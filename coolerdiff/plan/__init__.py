"""What a run will do: its resolutions, and its units of work."""

"""CHiCAGO's files, and the tables that a run stores."""

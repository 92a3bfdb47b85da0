"""Reading users' text tables, and writing ours."""

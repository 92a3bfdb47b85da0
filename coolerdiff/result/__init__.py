"""The result folder: its files, its record, and its reader."""

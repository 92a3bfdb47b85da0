"""Statistics: arrays in, arrays out, no files."""

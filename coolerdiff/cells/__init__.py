"""Single cells, and summing them into samples."""

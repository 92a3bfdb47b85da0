"""Reading and writing coolers."""

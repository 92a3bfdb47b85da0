"""Single pixels, tested on their counts."""

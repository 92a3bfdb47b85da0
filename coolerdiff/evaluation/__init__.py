"""Maps with known changes, and how well each method finds them."""

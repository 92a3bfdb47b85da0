"""What changed at each gene."""

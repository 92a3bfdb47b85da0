"""How contact falls with distance, and where that changed."""

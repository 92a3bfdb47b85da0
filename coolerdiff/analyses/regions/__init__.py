"""Patches of the map that changed, with a false discovery rate over the patches."""

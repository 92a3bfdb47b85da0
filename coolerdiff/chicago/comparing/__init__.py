"""Differential capture Hi-C: which peaks of a bait changed between conditions."""

"""Loops, found on the pooled maps and tested against their surroundings."""

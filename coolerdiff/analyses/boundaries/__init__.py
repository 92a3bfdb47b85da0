"""Insulation, the boundaries at its minima, and the domains between them."""

"""Turning other contact formats into coolers."""

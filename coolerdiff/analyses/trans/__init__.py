"""Contacts between chromosomes."""

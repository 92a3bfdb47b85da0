"""The analyses: a module for each owner of a table in ``result/tables.py``."""

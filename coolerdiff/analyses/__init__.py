"""The analyses: each folder holds one."""

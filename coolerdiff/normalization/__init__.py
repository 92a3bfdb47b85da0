"""The model of what differs between samples for technical reasons: its fit, and its maps."""

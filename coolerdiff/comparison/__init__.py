"""The steps of a comparison, put together."""

"""Showing results in HiGlass: tracks, viewconfs, a tile server and a Jupyter widget."""

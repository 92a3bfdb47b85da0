"""The choices of ``coolerdiff plot``, apart from the code that needs matplotlib."""

PANELS = {
    "md": ("before", "after"),
    "map": ("reference", "test", "log2fc"),
    "decay": ("raw", "normalized", "relative"),
}
"""What each plot can ``show``. A saved figure has all of them side by side."""

FORMATS = ("pdf", "png", "svg")
DPI = 200

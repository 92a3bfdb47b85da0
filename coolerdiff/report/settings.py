"""The choices of ``coolerdiff plot``, apart from the code that needs matplotlib."""

from coolerdiff.result.files import File

PANELS = {
    "levels": ("lines", "heatmap"),
    "md": ("before", "after"),
    "map": ("reference", "test", "log2fc"),
    "decay": ("raw", "normalized", "relative"),
    "scaling": ("probability", "slope", "log2fc"),
    "saddle": ("reference", "test", "log2fc"),
}
"""What each plot can ``show``. A saved figure has all of them side by side."""

LEVEL_TABLES = {
    "decay": File.DECAY,
    "compartments": File.COMPARTMENTS,
    "boundaries": File.BOUNDARIES,
    "domains": File.DOMAINS,
    "loops": File.LOOPS,
    "features": File.FEATURES,
    "regions": File.REGIONS,
    "pixels": File.CALLS,
    "trans": File.TRANS,
}
"""The tables whose changed rows ``plot levels`` can follow."""

OWNERS = {
    "scaling": "decay",
    "compartments": "compartments",
    "saddle": "compartments",
    "insulation": "boundaries",
    "boundaries": "boundaries",
    "domains": "domains",
    "loops": "loops",
    "pileup": "loops",
    "trans": "trans",
    "copy_number": "copy_number",
}
"""The plots that show an analysis. They have its bin size, and take no resolution."""

FORMATS = ("pdf", "png", "svg")
DPI = 200

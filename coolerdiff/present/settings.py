"""The choices of ``coolerdiff plot``, apart from the code that needs matplotlib."""

from coolerdiff.result.tables import PLOTS, TABLES

PANELS = {
    "levels": ("lines", "heatmap"),
    "md": ("before", "after"),
    "map": ("reference", "test", "both", "log2fc", "ratio"),
    "decay": ("raw", "normalized", "relative"),
} | {name: tuple(plot.captions) for name, (_, plot) in PLOTS.items() if "" not in plot.captions}
"""What each plot can ``show``. A saved figure has all of them side by side, but for the maps."""

LEVEL_TABLES = {
    n: x for n, x in TABLES.items() if x.effect and x.nouns and (x.title or x.by_resolution)
}
"""The tables whose changed rows ``plot levels`` can follow."""

FORMATS = ("pdf", "png", "svg")
DPI = 200

"""Scatter plots of a tested table, with its calls in colour."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.report import marks
from coolerdiff.report.style import GAINED, LOST, MUTED
from coolerdiff.result.folder import ResultFolder


def draw_changes(
    ax: Axes, x: pd.Series, y: pd.Series, change: pd.Series, up: str, down: str
) -> None:
    """A dot for each tested row. ``up`` and ``down`` name the calls with more and less contact."""
    size = float(np.clip(7 - 1.2 * np.log10(len(x) + 1), 2, 5))
    for word, colour in (("none", MUTED), (up, GAINED), (down, LOST)):
        if n := int(np.sum(own := change == word)):
            label = f"{'not called' if word == 'none' else word} ({n:,})"
            dots = ax.plot(x[own], y[own], "o", color=colour, ms=size, mew=0, label=label)
            dots[0].set(alpha=0.75, rasterized=n > 300)
    marks.add_legend(ax, "upper left")


def draw_sides(
    ax: Axes, result: ResultFolder, table: pd.DataFrame, quantity: str, up: str, down: str
) -> None:
    """The column ``<quantity>_test`` against ``<quantity>_reference``."""
    x, y = table[f"{quantity}_reference"], table[f"{quantity}_test"]
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    ax.plot(ends, ends, color=MUTED, linewidth=0.6)
    draw_changes(ax, x, y, table["change"], up, down)
    ax.set(xlabel=marks.side_label(result, "reference"), ylabel=marks.side_label(result, "test"))

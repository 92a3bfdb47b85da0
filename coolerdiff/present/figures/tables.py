"""The plain picture of any tested table, and finding the function that draws a plot."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.style import GAINED, LOST, MUTED, literal
from coolerdiff.result import wording
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES
from coolerdiff.result.tables import PLOTS, Table


def figure_of(name: str) -> Callable[..., Axes]:
    """The function that draws one of the ``PLOTS``."""
    table, plot = PLOTS[name]
    with suppress(ModuleNotFoundError, AttributeError):
        return getattr(import_module(f"{__package__}.{table.owner}"), name)

    def draw(result: PathLike | ResultFolder, ax: Axes | None = None) -> Axes:
        folder = open_result(result)
        require_findings(folder, table.owner)
        _draw_table(ax := axis(ax), folder, table)
        return ax

    draw.__name__, draw.__doc__ = name, f"{plot.summary}\n\nThe parameters are those of :func:`md`."
    return draw


def _draw_table(ax: Axes, result: ResultFolder, table: Table) -> None:
    """One side's value against the other's or, if the table has none, the effect by length."""
    rows = result.read(table).query("change != 'untested'")
    ax.set_title(f"{table.title}: {table.quantity}")
    if not len(rows):
        return marks.say_empty(ax, f"No {table.nouns[-1]} were tested")
    if table.sides:
        x, y = (rows[f"{table.sides}_{role}"] for role in ROLES)
        low, high = min(x.min(), y.min()), max(x.max(), y.max())
        ax.plot([low, high], [low, high], color=MUTED, linewidth=0.6)
        ax.set(
            xlabel=marks.side_label(result, "reference"), ylabel=marks.side_label(result, "test")
        )
        for which in "xy" if table.effect == "log2fc" else "":  # The sides are then ratios.
            marks.scale(ax, which, min(low, 1) / 1.2, high * 1.2, True)
    else:
        x, y = rows["end"] - rows["start"], rows[table.effect]
        ax.axhline(0, color=MUTED, linewidth=0.6)
        low, high = min(y.min(), -0.05), max(y.max(), 0.05)
        marks.scale(ax, "x", x.min() / 2, x.max() * 1.5, True, marks.length)
        marks.scale(ax, "y", low - 0.05 * (high - low), high + 0.05 * (high - low), False)
        quantity = literal(wording.quantity(result.info))
        ax.set(xlabel=f"length of the {table.nouns[0]}", ylabel=quantity)
    _draw_calls(ax, x, y, rows["change"], table)


def _draw_calls(ax: Axes, x: pd.Series, y: pd.Series, change: pd.Series, table: Table) -> None:
    size = float(np.clip(7 - 1.2 * np.log10(len(x) + 1), 2, 5))
    for word, colour in zip(("none", *table.words), (MUTED, GAINED, LOST), strict=True):
        if n := int(np.sum(own := change == word)):
            label = f"{'not called' if word == 'none' else word} ({n:,})"
            dots = ax.plot(x[own], y[own], "o", color=colour, ms=size, mew=0, label=label)
            dots[0].set(alpha=0.75, rasterized=n > 300)
    marks.add_legend(ax)

"""The change of whole sets, each with its interval."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.overall import label
from coolerdiff.present.style import GAINED, INK, LOST, MUTED, literal
from coolerdiff.result import wording
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Record
from coolerdiff.result.tables import ALL, OVERALL, UNCHANGED


def overall(result: PathLike | ResultFolder, ax: Axes | None = None) -> Axes:
    """The change of each structure as a whole, with its interval.

    Single chromosomes are left out. The parameters are those of :func:`md`.
    """
    folder, ax = open_result(result), axis(ax)
    rows = pd.DataFrame(require_findings(folder, OVERALL.owner)["rows"])
    if len(rows):
        contigs = {own["name"] for own in folder.level()["fitted"]}
        rows = rows[(rows["change"] != "untested") & ~rows["subset"].isin(contigs - {ALL})]
    if len(rows):
        draw_intervals(ax, rows, map(label, rows.to_dict("records")), folder.info)
    else:
        marks.say_empty(ax, "No structure was tested")
    return ax


def draw_intervals(ax: Axes, table: pd.DataFrame, labels: Iterable[str], record: Record) -> None:
    """A line for each row, in colour if it was called."""
    signed = np.where(table["log2fc"] > 0, GAINED, LOST)
    colours = np.where(table["change"].isin(UNCHANGED), MUTED, signed).tolist()
    at = np.arange(len(table))
    ax.grid(False)
    ax.axvline(0, color=INK, linewidth=0.6)
    ax.hlines(at, table["low"], table["high"], colours)
    ax.scatter(table["log2fc"], at, 18, colours, zorder=3)
    # The labels stand within the axis, so that they need no margin of their own.
    ax.set_yticks(at, [literal(wording.short(own, 40)) for own in labels], ha="left", fontsize=8)
    low, high = ax.get_xlim()
    ax.set_xticks([x for x in MaxNLocator(4).tick_values(low, high) if low <= x <= high])
    ax.set_xlim(1.8 * low - 0.8 * high, high)
    ax.set(
        ylim=(len(table) - 0.5, -0.5),
        xlabel=literal(f"{wording.quantity(record)}, with 95% interval"),
    )
    ax.tick_params(axis="y", length=0, pad=0)
    ax.spines["left"].set_visible(False)

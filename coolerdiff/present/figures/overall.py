"""The change of whole sets, each with its interval."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.present.style import GAINED, INK, LOST, MUTED, literal
from coolerdiff.result import wording
from coolerdiff.result.record import Record
from coolerdiff.result.tables import UNCHANGED


def draw_intervals(ax: Axes, table: pd.DataFrame, labels: Iterable[str], record: Record) -> None:
    """A line for each row, in colour if it was called."""
    signed = np.where(table["log2fc"] > 0, GAINED, LOST)
    colours = np.where(table["change"].isin(UNCHANGED), MUTED, signed).tolist()
    at = np.arange(len(table))
    ax.axvline(0, color=INK, linewidth=0.6)
    ax.hlines(at, table["low"], table["high"], colours)
    ax.scatter(table["log2fc"], at, 18, colours, zorder=3)
    ax.set_yticks(at, [literal(wording.short(label, 40)) for label in labels])
    ax.set(ylim=(len(table) - 0.5, -0.5), xlabel=f"{wording.quantity(record)}, with 95% interval")
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)

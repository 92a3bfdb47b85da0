"""Rows on one axis along the chromosome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coolerdiff.present import heatmap, marks
from coolerdiff.present.heatmap import Window
from coolerdiff.present.style import PaperFigure

WIDTH, TRACK, SMALL = 7.2, 0.45, 7
_LEFT, _RIGHT, _TOP, _BOTTOM = 1.7, 1.3, 0.1, 0.5


@dataclass(frozen=True)
class Row:
    """Its height, and the gap above it, are in inches."""

    title: str
    height: float
    draw: Callable[[Axes], None]
    gap: float = 0.14


def stacked(rows: Sequence[Row], window: Window) -> Figure:
    start, end = window.bp()[:2]
    width, top = _LEFT + WIDTH + _RIGHT, _BOTTOM + sum(row.height + row.gap for row in rows)
    figure = PaperFigure(figsize=(width, whole := top + _TOP))
    for row in rows:
        top -= row.gap + row.height
        ax = figure.add_axes((_LEFT / width, top / whole, WIDTH / width, row.height / whole))
        row.draw(ax)
        ax.set_xlim(start, end)
        ax.xaxis.set_visible(False)
        ax.spines[["top", "right", "bottom"]].set_visible(False)
        ax.spines["left"].set_visible(bool(len(ax.get_yticks())))
        ax.tick_params(labelsize=SMALL)
        ax.set_ylabel(row.title, rotation=0, ha="right", va="center")
        ax.yaxis.set_label_coords(-0.07, 0.5)
    ax.xaxis.set_visible(True)
    ax.spines["bottom"].set_visible(True)
    ax.tick_params("x", labelsize="medium")
    heatmap.position_axis(ax, "x", window, start, end)
    return figure


def value_axis(ax: Axes, low: float, high: float) -> None:
    marks.scale(ax, "y", low, high if high > low else low + 1, False)
    ax.locator_params("y", nbins=2)


def legend_beside(ax: Axes) -> None:
    if labels := ax.get_legend_handles_labels()[1]:
        ax.legend(
            loc="center left",
            bbox_to_anchor=(1.005, 0.5),
            fontsize=SMALL,
            handlelength=1.2,
            labelspacing=0.25,
            ncols=-(-len(labels) // max(int(ax.bbox.height / ax.figure.dpi / 0.115), 1)),
        )

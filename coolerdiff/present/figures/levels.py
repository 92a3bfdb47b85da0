"""The changed items across the levels of ``--test``: as lines, and as a heatmap."""

from itertools import cycle, pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, check_panel, open_result
from coolerdiff.present.courses import Courses
from coolerdiff.present.style import GAINED, INK, LOST, MUTED, PALETTE, word_colours
from coolerdiff.result.maps import Levels
from coolerdiff.result.tables import NO_PATTERN

_COLOURS = LinearSegmentedColormap.from_list("levels", [LOST, "white", GAINED])
_DASHES = ("-", "--", ":", "-.")
_PATTERN_COLOURS = (*PALETTE, "#882255", "#999933", "#332288", "#8c510a", "#44aa99")


def levels(
    result: PathLike,
    ax: Axes | None = None,
    *,
    show: str = "lines",
    table: str = "pixels",
    resolution: int | str | None = None,
    levels: Levels = (),
) -> Axes:
    """What changed under ``--test``, across the levels in their order.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    show
        ``"lines"`` for the mean course of each pattern, or ``"heatmap"`` for every row.
    table
        ``"pixels"``, ``"regions"``, ``"features"``, ``"loops"``, ``"boundaries"``, ``"domains"``,
        ``"compartments"``, ``"decay"`` or ``"trans"``.
    resolution
        Of pixels, regions and features. By default, the one with the most calls.
    levels
        The levels to draw, in this order; by default all.

    Returns
    -------
    Axes
        The axis that was drawn on.

    Examples
    --------
    >>> coolerdiff.plot.levels("out/", show="heatmap", table="loops")
    """
    check_panel("levels", show)
    courses = Courses.of(open_result(result), table, resolution)
    (draw_lines if show == "lines" else draw_heatmap)(ax := axis(ax), courses, levels)
    return ax


def draw_lines(ax: Axes, courses: Courses, levels: Levels = ()) -> None:
    """In an interaction the last column runs along the axis, and the others make the lines."""
    record, shown = courses.result.info, courses.shown(levels)
    term = record["term"]
    ax.set_title(f"Changed {_rows(courses)}: {courses.sizes.sum():,}")
    if courses.sizes.empty:
        return marks.say_empty(ax, "Nothing changed significantly")
    parts, x = [term["parts"][k] for k in shown], np.array(term["positions"])[shown]
    steps = list(dict.fromkeys(own[-1] for own in parts))
    if record["columns"][term["columns"][-1]]["read_as"] == "labels":
        x = np.array([steps.index(own[-1]) for own in parts])
        marks.name_ticks(ax, range(len(steps)), steps)
    series = np.array([" ".join(own[:-1]) for own in parts])
    dashes = dict(zip(dict.fromkeys(series), cycle(_DASHES)))
    values = courses.values[:, shown] - courses.values[:, shown[:1]]
    for pattern, colour in _colours(courses).items():
        rows, label = values[courses.pattern == pattern], _label(courses, pattern)
        (low, high), mean = np.quantile(rows, [0.25, 0.75], axis=0), rows.mean(axis=0)
        for name, style in dashes.items():
            own = series == name
            ax.fill_between(x[own], low[own], high[own], color=colour, alpha=0.12, linewidth=0)
            ax.plot(x[own], mean[own], style, color=colour, marker="o", ms=3, label=label)
            label = ""
    for name, style in dashes.items() if len(dashes) > 1 else ():
        ax.plot([], [], style, color=INK, label=marks.label(name))
    ax.axhline(0, color=MUTED, linewidth=0.6, zorder=0)
    ax.set_xlabel(marks.label(term["columns"][-1]))
    first = marks.level_label(courses.result, term["levels"][shown[0]])
    ax.set_ylabel(f"{_quantity(courses)} from {first}")
    marks.add_legend(ax)


def draw_heatmap(ax: Axes, courses: Courses, levels: Levels = ()) -> None:
    """Each row less its mean, by pattern and then by size. A bar has the pattern's colour."""
    term, shown = courses.result.info["term"], courses.shown(levels)
    ax.set_title(f"Each of the {_rows(courses)}, by {marks.label(' and '.join(term['columns']))}")
    if courses.sizes.empty:
        return marks.say_empty(ax, "Nothing changed significantly")
    values = courses.values[:, shown]
    values, colours = values - values.mean(axis=1, keepdims=True), _colours(courses)
    ranks = pd.Index(list(colours)).get_indexer(courses.pattern)
    limit, width = np.quantile(np.abs(values), 0.98), len(shown)
    values = values[np.lexsort((-np.ptp(values, axis=1), ranks))]
    image = ax.imshow(values, _COLOURS, aspect="auto", interpolation="nearest")
    image.set_clim(-limit, limit)
    edges = np.r_[0, np.cumsum(np.bincount(ranks))] - 0.5
    ax.hlines(edges[1:-1], -0.5, width - 0.5, INK, linewidth=0.5)
    # The names and the colour bar stand within the axis' own box, which the report has fixed.
    for (pattern, colour), (top, bottom) in zip(colours.items(), pairwise(edges), strict=True):
        ax.vlines(-0.5 - 0.025 * width, top, bottom, colour, linewidth=4)
        if bottom - top > len(values) / 30:
            at = -0.5 - 0.06 * width, (top + bottom) / 2
            ax.text(*at, marks.label(pattern), ha="right", va="center", size=7)
    marks.name_ticks(ax, range(width), [term["levels"][k]["name"] for k in shown], 30)
    ax.set(xlim=(-0.5 - 0.45 * width, 1.35 * width - 0.5), yticks=[])
    ax.spines[["left", "bottom"]].set_visible(False)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((0.83, 0.1, 0.03, 0.8)))
    bar.set_label(f"{_quantity(courses)} from the mean", size=8)
    bar.outline.set_visible(False)


def _colours(courses: Courses) -> dict[str, str]:
    """Of the patterns that are drawn, in their order."""
    drawn = [name for name in courses.sizes.index if name in courses.pattern]
    known = word_colours(courses.table) | {NO_PATTERN: MUTED}
    return {x: known.get(x, own) for x, own in zip(drawn, cycle(_PATTERN_COLOURS))}


def _label(courses: Courses, pattern: str) -> str:
    return f"{marks.label(pattern)} ({courses.sizes[pattern]:,})"


def _rows(courses: Courses) -> str:
    name = courses.table.name
    return {"decay": "distances", "trans": "trans pixels"}.get(name, name.replace("_", " "))


def _quantity(courses: Courses) -> str:
    table = courses.table
    return "log2 change" if table.effect == "log2fc" else f"change in {table.quantity}"

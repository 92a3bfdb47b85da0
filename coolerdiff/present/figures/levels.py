"""The changed items across the levels of ``--test``: as lines, and as a heatmap."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, check_panel, open_result
from coolerdiff.present.courses import Courses
from coolerdiff.present.style import GAINED, LOST, MUTED

_COLOURS = LinearSegmentedColormap.from_list("levels", [LOST, "white", GAINED])
_DASHES = ("-", "--", ":", "-.")
# The labels of an axis collide if the longest, times their number, has more characters.
_FITTING = 56


def levels(
    result: PathLike,
    ax: Axes | None = None,
    *,
    show: str = "lines",
    table: str = "pixels",
    resolution: int | str | None = None,
) -> Axes:
    """What changed under ``--test``, across the levels in their order.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    show
        ``"lines"`` for the median course of the items that rose and of those that fell, or
        ``"heatmap"`` for every item.
    table
        ``"pixels"``, ``"regions"``, ``"features"``, ``"loops"``, ``"boundaries"``, ``"domains"``,
        ``"compartments"``, ``"decay"`` or ``"trans"``.
    resolution
        Of pixels, regions and features. By default, the one with the most calls.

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
    (draw_lines if show == "lines" else draw_heatmap)(ax := axis(ax), courses)
    return ax


def draw_lines(ax: Axes, courses: Courses) -> None:
    """In an interaction the last column runs along the axis, and the others make the lines."""
    record = courses.result.info
    term = record["term"]
    ax.set_title(f"Changed {courses.table}: {courses.n_changed:,}")
    if not courses.n_changed:
        return marks.say_empty(ax, "Nothing changed significantly")
    along = record["columns"][term["columns"][-1]]
    steps = [parts[-1] for parts in term["parts"]]
    x = np.array(term["positions"])
    series = np.array([" ".join(parts[:-1]) for parts in term["parts"]])
    words = ("gained", "lost") if courses.effect == "log2fc" else ("rose", "fell")
    for word, colour, rows in zip(
        words, (GAINED, LOST), (courses.rising, ~courses.rising), strict=True
    ):
        if not rows.any():
            continue
        low, middle, high = np.quantile(courses.values[rows], [0.25, 0.5, 0.75], axis=0)
        for name, dashes in zip(dict.fromkeys(series), cycle(_DASHES)):
            own = series == name
            ax.fill_between(x[own], low[own], high[own], color=colour, alpha=0.15, linewidth=0)
            label = f"{word}, {marks.label(name)}" if name else word
            ax.plot(x[own], middle[own], dashes, color=colour, marker="o", ms=3.5, label=label)
    ax.axhline(0, color=MUTED, linewidth=0.6, zorder=0)
    ticks = dict(zip(steps, x, strict=True))
    if along["read_as"] == "labels":
        _name_ticks(ax, list(ticks.values()), list(ticks))
    ax.set_xlabel(marks.label(term["columns"][-1]))
    ax.set_ylabel(f"{_quantity(courses)} from {marks.label(term['levels'][0]['name'])}")
    marks.add_legend(ax)


def draw_heatmap(ax: Axes, courses: Courses) -> None:
    """Each item less its mean, ordered by the levels at which it is highest and lowest."""
    term = courses.result.info["term"]
    ax.set_title(f"Each of the changed {courses.table}")
    if not courses.n_changed:
        return marks.say_empty(ax, "Nothing changed significantly")
    values = courses.values - courses.values.mean(axis=1, keepdims=True)
    order = np.lexsort((-values.max(axis=1), values.argmin(axis=1), values.argmax(axis=1)))
    limit = np.quantile(np.abs(values), 0.98)
    image = ax.imshow(
        values[order],
        cmap=_COLOURS,
        vmin=-limit,
        vmax=limit,
        aspect="auto",
        interpolation="nearest",
    )
    names = [level["name"] for level in term["levels"]]
    _name_ticks(ax, list(range(len(names))), names)
    # The colour bar stands within the axis' own box, whose margins the report has fixed.
    ax.set(xlim=(-0.5, 1.25 * len(names) - 0.5), yticks=[])
    ax.set_ylabel(f"{courses.table}, by the level of their peak")
    ax.set_xlabel(marks.label(" and ".join(term["columns"])), x=0.4)
    ax.spines[["left", "bottom"]].set_visible(False)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((0.825, 0.1, 0.03, 0.8)))
    bar.set_label(f"{_quantity(courses)} from the mean")
    bar.outline.set_visible(False)


def _quantity(courses: Courses) -> str:
    return "log2 change" if courses.effect == "log2fc" else "change in score"


def _name_ticks(ax: Axes, places: list[float] | list[int], names: list[str]) -> None:
    labels = list(map(marks.label, names))
    ax.set_xticks(places, labels)
    if max(map(len, labels)) * len(labels) > _FITTING:
        ax.set_xticks(
            places, labels, rotation=20, ha="right", size="x-small", rotation_mode="anchor"
        )

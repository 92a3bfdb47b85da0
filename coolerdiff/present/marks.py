"""Axes, labels and layers that several figures use."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from coolerdiff.present.style import CALL_COLOURS, MUTED, level_colours, literal
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Levels, shown_sides
from coolerdiff.result.record import ROLES, Role, Side, side_name
from coolerdiff.result.wording import LONGEST_NAME, short

_DENSITY = LinearSegmentedColormap.from_list("density", ["#e3e7ec", "#9aa5b1", "#323f4b"])
# A legend's line has room for so many letters, and each key takes the room of a few.
_LETTERS_AN_INCH, _KEY = 16, 5
# Dots closer than this part of the axis cover each other.
_DOT_GRID = 300
_MOST_COLOURS = 16


def label(name: str) -> str:
    return literal(short(name, LONGEST_NAME))


def length(bp: float) -> str:
    """A distance to three digits."""
    bp = float(f"{bp:.3g}")
    unit, name = (1e6, "Mb") if abs(bp) >= 1e6 else (1e3, "kb") if abs(bp) >= 1e3 else (1, "bp")
    return f"{bp / unit:g} {name}" if bp else "0"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:g}"


def scale(
    ax: Axes, which: str, low: float, high: float, log: bool, text: Callable[[float], str] = number
) -> None:
    """Set the range of the ``"x"`` or ``"y"`` axis. Ticks are few: they cost most of the time."""
    axis = getattr(ax, f"{which}axis")
    getattr(ax, f"set_{which}lim")(1, 2)  # Earlier limits may not suit the new scale.
    getattr(ax, f"set_{which}scale")("log" if log else "linear")
    if log:
        steps = (1,) if high > 100 * low else (1, 3) if high > 15 * low else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=steps, numticks=8))
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: text(value).replace("-", "−")))
    getattr(ax, f"set_{which}lim")(low, high)


def chromosome_axis(ax: Axes, which: str, names: Sequence[str], edges: np.ndarray) -> None:
    """Name the chromosomes that have room for it, and draw a line between them."""
    wide = np.flatnonzero(np.diff(edges) >= edges[-1] / (40 if which == "x" else 45))
    labels = [label(names[k].removeprefix("chr") or names[k]) for k in wide.tolist()]
    own, lines = (ax.xaxis, ax.vlines) if which == "x" else (ax.yaxis, ax.hlines)
    own.set_ticks((edges[wide] + edges[wide + 1]) / 2, labels, fontsize=7 if len(wide) > 8 else 9)
    own.set_tick_params(length=0)
    across = ax.get_xaxis_transform() if which == "x" else ax.get_yaxis_transform()
    lines(np.union1d(edges[wide], edges[wide + 1]), 0, 1, MUTED, linewidth=0.4, transform=across)


def diagonal_edges(distances: np.ndarray, n_groups: int, log: bool) -> np.ndarray:
    """Edges, in bins, of at most ``n_groups`` groups of whole diagonals."""
    low, high = int(distances.min()), int(distances.max()) + 1
    if log:
        # The main diagonal has no logarithm; it gets a narrow place of its own.
        edges = np.geomspace(max(low, 1), max(high, 1), n_groups + 1).round()
        return np.maximum(np.unique([low, *edges]) - 0.5, 0.3)
    step = -(-(high - low) // n_groups)
    return np.arange(low, high + step, step) - 0.5


def grid_counts(x: np.ndarray, y: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """A histogram with a row for each step of ``ys``, which must be evenly spaced."""
    n_rows, n_columns = len(ys) - 1, len(xs) - 1
    inside = (y >= ys[0]) & (y < ys[-1])
    rows = np.minimum(((y[inside] - ys[0]) / (ys[1] - ys[0])).astype(np.intp), n_rows - 1)
    columns = np.searchsorted(xs[1:-1], x[inside], side="right")
    counts = np.bincount(rows * n_columns + columns, minlength=n_rows * n_columns)
    return counts.reshape(n_rows, n_columns)


def shade(ax: Axes, xs: np.ndarray, ys: np.ndarray, density: np.ndarray) -> None:
    """Draw a density between 0 and 1 as one image, with empty cells left blank."""
    values = np.ma.masked_equal(density, 0)
    ax.pcolormesh(xs, ys, values, cmap=_DENSITY, vmin=0, vmax=1, rasterized=True)


def mark_calls(ax: Axes, x: np.ndarray, y: np.ndarray, change: np.ndarray) -> None:
    """Dots for the calls, less those that others would hide. Set the axes' ranges first."""
    size = float(np.clip(7 - 1.4 * np.log10(len(x) + 1), 1.5, 4.5))
    places = (ax.transScale + ax.transLimits).transform(np.column_stack([x, y]))
    cells = (places * _DOT_GRID).astype(np.int64) @ np.array([1, 2 * _DOT_GRID])
    for name, colour in CALL_COLOURS.items():
        own = change == name
        shown = np.flatnonzero(own)[np.unique(cells[own], return_index=True)[1]]
        if len(shown):
            style: dict[str, Any] = {"color": colour, "ms": size, "mew": 0, "alpha": 0.8}
            ax.plot(x[shown], y[shown], "o", label=name, rasterized=len(x) > 300, **style)


def add_legend(ax: Axes, handles: Sequence[Any] = (), labels: Sequence[str] = ()) -> None:
    """Between the title and the plot, where it covers nothing. Set the title first."""
    if not handles:
        handles, labels = ax.get_legend_handles_labels()
    if not labels:
        return
    room, columns = ax.bbox.width / ax.figure.dpi * _LETTERS_AN_INCH, len(labels)
    while columns > 1 and sum(sorted(map(len, labels))[-columns:]) + _KEY * columns > room:
        columns -= 1
    legend = ax.legend(
        handles,
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        fontsize="small",
        handlelength=1.2,
        handletextpad=0.5,
        columnspacing=1.2,
        labelspacing=0.25,
        borderaxespad=0.1,
        borderpad=0.1,
    )
    for handle in legend.get_lines():
        handle.set(markersize=5, linewidth=2, alpha=1)
    place = rcParams["axes.titlelocation"]
    lines = -(-len(labels) // columns) * legend.prop.get_size_in_points()
    ax.set_title(ax.get_title(place), pad=rcParams["axes.titlepad"] + 1.35 * lines)


def say_empty(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=MUTED)
    for which in "xy":
        scale(ax, which, 0, 1, False)
    ax.set(xticks=[], yticks=[])


def side_label(result: ResultFolder, role: Role) -> str:
    name = result.side_name(role)
    return role if name == role else f"{role}: {label(name)}"


def level_label(result: ResultFolder, side: Side) -> str:
    """That of a side, or the name of one of several levels."""
    roles = [role for role in ROLES if result.info[role] == side and len(result.levels) <= 2]
    return side_label(result, roles[0]) if roles else label(side_name(side))


def coloured_levels(result: ResultFolder, levels: Levels = ()) -> list[tuple[Side, str, str]]:
    """The sides or levels to draw, each with its label and colour."""
    sides = shown_sides(result, levels)
    labels = (level_label(result, own) for own in sides)
    return list(zip(sides, labels, level_colours(len(sides)), strict=True))


def sample_lines(
    ax: Axes, result: ResultFolder, distance: np.ndarray, values: np.ndarray, levels: Levels = ()
) -> None:
    """A line for each sample's column of ``values``, in the colour of its side or level."""
    # One broken line a side draws far faster than one line a sample.
    distance, values = np.append(distance, np.nan), np.vstack([values, values[:1] * np.nan])
    width = 1.5 if len(result.samples) <= 12 else 0.5
    for title, colour, members in sample_groups(result, result.samples, levels):
        x, y = np.tile(distance, len(members)), values[:, members].T.ravel()
        ax.plot(x, y, color=colour, linewidth=width, alpha=0.85, label=title)


def sample_groups(
    result: ResultFolder, names: Sequence[str], levels: Levels = ()
) -> list[tuple[str, str, list[int]]]:
    """Label, colour and positions in ``names`` of the ``levels``. By default of all, and of the
    samples that are in none.
    """
    every = [own["name"] for own in result.levels] * (len(result.levels) <= _MOST_COLOURS)
    groups, rest = [], set() if levels else set(names)
    for side, title, colour in coloured_levels(result, levels or every):
        rest -= set(side["samples"])
        groups.append((title, colour, [k for k, x in enumerate(names) if x in side["samples"]]))
    groups.append(("other samples", MUTED, [k for k, name in enumerate(names) if name in rest]))
    return [group for group in groups if group[2]]


def name_ticks(ax: Axes, places: Sequence[float], names: Sequence[str], room: int = 56) -> None:
    """Labels collide if the longest, times their number, has more characters than ``room``."""
    labels = list(map(label, names))
    ax.set_xticks(places, labels)
    if max(map(len, labels)) * len(labels) > room:
        ax.set_xticks(
            places, labels, rotation=25, ha="right", size="x-small", rotation_mode="anchor"
        )

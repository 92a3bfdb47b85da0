"""Figures of P(s)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, check_panel, open_result, require_findings
from coolerdiff.present.style import CALL_COLOURS, INK, MUTED, literal
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Between, Levels, at_least_two
from coolerdiff.result.wording import quantity
from coolerdiff.stats.bands import middles

# Each panel's title, and the label of its y axis.
_PANELS = {
    "probability": ("Contact probability, P(s)", "relative to the highest"),
    "slope": ("Slope of P(s)", "d log P / d log s"),
    "log2fc": ("Change by distance", ""),
}


def scaling(
    result: PathLike | ResultFolder,
    ax: Axes | None = None,
    *,
    show: str = "probability",
    levels: Levels = (),
) -> Axes:
    """How contact falls with distance in each sample, and where the sides differ.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    show
        The contact ``"probability"`` P(s), its ``"slope"``, or each band's tested ``"log2fc"``.
    levels
        The levels of ``--test`` to draw; by default all that fit.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.scaling("out/", show="slope")
    """
    check_panel("scaling", show)
    folder = open_result(result)
    size, table = require_findings(folder, "decay")["resolution"], folder.scaling()
    ax, (title, label) = axis(ax), _PANELS[show]
    ax.set_title(title)
    ax.set(xlabel="distance between the two loci", ylabel=label)
    distance = middles(table["dist_min"].to_numpy(), table["dist_max"].to_numpy(), size)
    marks.scale(ax, "x", distance[0] / 1.15, distance[-1] * 1.15, True, marks.length)
    if show == "log2fc":
        _draw_changes(ax, folder, distance, table, levels)
    elif show == "slope":
        _draw_samples(ax, folder, distance, table.filter(regex="^slope_").to_numpy(), False, levels)
    else:
        density = table.filter(regex="^share_").to_numpy() / table[["n_pixels"]].to_numpy().clip(1)
        values = np.where(density > 0, density, np.nan) / np.nanmax(density.mean(axis=1))
        _draw_samples(ax, folder, distance, values, True, levels)
    return ax


def _draw_samples(
    ax: Axes,
    result: ResultFolder,
    distance: np.ndarray,
    values: np.ndarray,
    log: bool,
    levels: Levels,
) -> None:
    if not np.isfinite(values).any():
        return marks.say_empty(ax, "Too few reads")
    low, high = np.nanmin(values), np.nanmax(values)
    marks.scale(ax, "y", *((low / 1.5, high * 1.5) if log else (low - 0.1, high + 0.1)), log)
    marks.sample_lines(ax, result, distance, values, levels)
    marks.add_legend(ax)


def _draw_changes(
    ax: Axes, result: ResultFolder, distance: np.ndarray, table: pd.DataFrame, levels: Levels
) -> None:
    """The tested effect, or each level against the first. A dot marks the calls' largest."""
    if levels or len(result.levels) > 2:
        (first, name, _), *others = marks.coloured_levels(result, at_least_two(result, levels))
        ax.set_ylabel(f"log2 change from {name}")
        lines = [
            (Between.of(result, [first, side], "log2fc")(table), "-", colour, title)
            for side, title, colour in others
        ]
        values = np.array([own[0] for own in lines])
        marked = values[np.nan_to_num(np.abs(values)).argmax(axis=0), np.arange(len(table))]
    else:
        ax.set_ylabel(literal(quantity(result.info)))
        marked, equalized = table[["log2fc", "equal_background_log2fc"]].to_numpy().T
        lines = [(marked, "-", INK, "observed"), (equalized, "--", MUTED, "at equal background")]
    limit = 1.1 * np.nanmax(np.abs([own[0] for own in lines]), initial=0.25)
    marks.scale(ax, "y", -limit, limit, False)
    ax.axhline(0, color=INK, linewidth=0.6)
    for y, dashes, colour, title in lines:
        ax.plot(distance, y, dashes, color=colour, linewidth=1.2, label=title)
    for word, colour in CALL_COLOURS.items():
        if (own := (table["change"] == word).to_numpy()).any():
            ax.plot(distance[own], marked[own], "o", color=colour, markersize=5, label=word)
    marks.add_legend(ax)

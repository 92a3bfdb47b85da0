"""Figures of compartments."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, check_panel, open_result, require_findings
from coolerdiff.present.figures.tables import draw_across, level_values
from coolerdiff.present.style import CALL_COLOURS, INK, MUTED, literal
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import (
    Levels,
    at_least_two,
    end_sides,
    ratio_name,
    role_of,
    shown_sides,
    sides_named,
)
from coolerdiff.result.record import Side
from coolerdiff.result.tables import COMPARTMENT_STRENGTH, COMPARTMENTS, DIFFERS, SADDLE, Table

# The report's picture along the genome shows at most this many bins, which can still be told apart.
_SHOWN_BINS = 600


def compartments(
    result: PathLike, ax: Axes | None = None, *, region: str | None = None, levels: Levels = ()
) -> Axes:
    """Each side's or level's compartment scores along the genome, shaded where they changed.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    region
        A range such as ``"chr5"`` or ``"chr5:10M-30M"``; by default, around the largest change.
    levels
        The levels of ``--test`` to draw; by default all, up to eight.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.compartments("out/", region="chr5")
    """
    folder = open_result(result)
    require_findings(folder, "compartments")
    table = folder.compartments()
    if region is None:
        rows = _around_largest(table)
    else:
        chrom, start, end = parse_range(region, folder.chromsizes)
        rows = table[(table["chrom"] == chrom) & (table["end"] > start) & (table["start"] < end)]
        if rows["delta"].isna().all():
            raise InputError(f"no bin of {region} has a compartment score")
    _draw_along(ax := axis(ax), folder, rows, levels)
    return ax


def saddle(
    result: PathLike, ax: Axes | None = None, *, show: str = "log2fc", levels: Levels = ()
) -> Axes:
    """The saddle plot: observed over expected between bins, ordered from B to A.

    Parameters
    ----------
    result, ax, levels
        As for :func:`compartments`.
    show
        The ``"reference"`` or the ``"test"`` side or a level, all on one colour scale, or the
        ``"log2fc"`` from the first to the last.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.saddle("out/", show="test")
    """
    folder = open_result(result)
    if show not in (own["name"] for own in sides_named(folder)):
        check_panel("saddle", show)
    require_findings(folder, "compartments")
    _draw_saddle(ax := axis(ax), folder, folder.saddle(), show, levels)
    return ax


def saddle_panels(result: ResultFolder, levels: Levels = ()) -> list[str]:
    """What a whole figure shows."""
    return [*(role_of(result, x) or x["name"] for x in shown_sides(result, levels)), "log2fc"]


def compartment_scores(result: PathLike, ax: Axes | None = None, *, levels: Levels = ()) -> Axes:
    """Each bin's compartment score on the test side, against that on the reference side.

    Over more than two levels, each changed bin is a line. The parameters are those of
    :func:`compartments`.
    """
    folder = open_result(result)
    require_findings(folder, "compartments")
    ax, sides = axis(ax), shown_sides(folder, at_least_two(folder, levels))
    ax.set_title("Each bin's score")
    if len(sides) > 2:
        draw_across(ax, folder, COMPARTMENTS, folder.compartments(), sides)
    else:
        _draw_sides(ax, folder, folder.compartments(), sides)
    return ax


def _directions(table: pd.DataFrame) -> np.ndarray:
    """1 or -1 in the bins that rose or fell, 2 in those that did both, and 0 in the others."""
    signs = np.where(table["change"].isin(COMPARTMENTS.words), np.sign(table["delta"]), 0)
    return np.where(table["change"] == DIFFERS, 2, signs)


def _means(rows: pd.DataFrame, table: Table, prefix: str, side: Side) -> np.ndarray:
    return rows[[table.of_sample(prefix, name) for name in side["samples"]]].to_numpy().mean(axis=1)


def _around_largest(table: pd.DataFrame) -> pd.DataFrame:
    best = np.lexsort((table["delta"].abs().fillna(-1), _directions(table) != 0))[-1]
    own = table[table["chrom"] == table["chrom"].iloc[best]]
    first = min(best - own.index[0] - _SHOWN_BINS // 2, len(own) - _SHOWN_BINS)
    return own[max(first, 0) :][:_SHOWN_BINS]


def _draw_along(ax: Axes, result: ResultFolder, rows: pd.DataFrame, levels: Levels) -> None:
    phased = bool(rows["phased"].all())
    ax.set_title("Compartment score" + (": A is positive" if phased else ", of arbitrary sign"))
    ax.set(xlabel=marks.label(rows["chrom"].iloc[0]), ylabel="score")
    shown = marks.coloured_levels(result, levels)
    scores = level_values(result, COMPARTMENTS, rows, [side for side, *_ in shown])
    for own, (side, *_) in zip(scores.T, shown, strict=True):  # Untested bins have no changes.
        np.copyto(own, _means(rows, COMPARTMENTS, "score", side), where=np.isnan(own))
    limit = 1.05 * np.nanmax(np.abs(scores))
    marks.scale(ax, "x", rows["start"].min(), rows["end"].max(), False, marks.length)
    marks.scale(ax, "y", -limit, limit, False)
    # Each bin is a step of three points. The third breaks the line where a view leaves a gap.
    x = rows[["start", "end", "end"]].to_numpy().ravel()
    sides = np.repeat(scores, 3, axis=0)
    sides[2::3][(rows["end"] != rows["start"].shift(-1)).to_numpy()] = np.nan
    for (_, title, colour), values in zip(shown, sides.T, strict=True):
        ax.plot(x, values, color=colour, linewidth=0.9, label=title)
    for sign, colour, title in _kinds(phased):
        if (own := np.repeat(_directions(rows) == sign, 3)).any():
            low, high = sides.min(axis=1), sides.max(axis=1)
            ax.fill_between(x, low, high, own.tolist(), color=colour, alpha=0.35, lw=0, label=title)
    ax.axhline(0, color=INK, linewidth=0.6)
    marks.add_legend(ax)


def _kinds(phased: bool) -> list[tuple[int, str, str]]:
    titles = ("towards A", "towards B") if phased else ("score rose", "score fell")
    return list(zip((1, -1, 2), CALL_COLOURS.values(), (*titles, DIFFERS), strict=True))


def _draw_sides(ax: Axes, result: ResultFolder, table: pd.DataFrame, sides: list[Side]) -> None:
    ax.set(xlabel=marks.level_label(result, sides[0]), ylabel=marks.level_label(result, sides[1]))
    (x, y), directions = level_values(result, COMPARTMENTS, table, sides).T, _directions(table)
    limit = 1.05 * np.nanmax(np.abs([x, y]))
    for which in "xy":
        marks.scale(ax, which, -limit, limit, False)
    size = float(np.clip(8 - 1.6 * np.log10(len(x)), 1, 4))
    for sign, colour, title in [(0, MUTED, "not called"), *_kinds(bool(table["phased"].all()))]:
        if (own := directions == sign).any():
            ax.plot(x[own], y[own], "o", color=colour, ms=size, mew=0, label=title, rasterized=True)
    ax.plot([-limit, limit, np.nan, 0, 0], [0, 0, np.nan, -limit, limit], color=INK, linewidth=0.6)
    marks.add_legend(ax)


def _draw_saddle(
    ax: Axes, result: ResultFolder, table: pd.DataFrame, show: str, levels: Levels
) -> None:
    found, last = require_findings(result, "compartments"), table["class1"].max()

    def of(rows: pd.DataFrame, own: Table, prefix: str, side: Side) -> np.ndarray:
        role = role_of(result, side)
        return rows[f"{prefix}_{role}"].to_numpy() if role else _means(rows, own, prefix, side)

    def logs(side: Side) -> np.ndarray:
        square, ratios = np.full((last + 1, last + 1), np.nan), of(table, SADDLE, "ratio", side)
        square[table["class1"], table["class2"]] = np.log2(np.where(ratios > 0, ratios, np.nan))
        return square

    if show == "log2fc":
        pair = end_sides(result, levels)
        values = ranged = logs(pair[1]) - logs(pair[0])
        title, below = "Change", "bins by compartment score"
        quantity = literal(f"log2({ratio_name(result, pair)})")
    else:
        (side,) = sides_named(result, [show])
        values, ranged = logs(side), np.array(list(map(logs, shown_sides(result, levels))))
        title, quantity = marks.level_label(result, side), "log2(observed / expected)"
        strength = of(result.compartment_strength(), COMPARTMENT_STRENGTH, "strength", side)
        below = f"strength {strength[0]:.2f}"
    limit = max(float(np.nanquantile(np.abs(ranged), 0.99)), 0.25)
    image = ax.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
    ends = ["B", "A"] if any(found["correlation"].values()) else ["one", "other"]
    ax.set_xticks([0, last], ends)
    ax.set_yticks([0, last], ends)
    ax.set(title=title, xlabel=below, anchor="W")
    ax.spines[:].set_visible(False)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)), label=quantity)
    bar.outline.set(visible=False)
    marks.scale(bar.ax, "y", -limit, limit, False)

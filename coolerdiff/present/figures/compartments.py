"""Figures of compartments."""

from typing import cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, check_panel, open_result, require_findings
from coolerdiff.present.style import GAINED, INK, LOST, MUTED, PALETTE
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES, Role
from coolerdiff.result.tables import COMPARTMENTS

_SCORES = [f"score_{role}" for role in ROLES]
# The report's picture along the genome shows at most this many bins, which can still be told apart.
_SHOWN_BINS = 600


def compartments(result: PathLike, ax: Axes | None = None, *, region: str | None = None) -> Axes:
    """Both sides' compartment scores along the genome, shaded where they changed.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    region
        A range such as ``"chr5"`` or ``"chr5:10M-30M"``; by default, around the largest change.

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
    _draw_along(ax := axis(ax), folder, rows)
    return ax


def saddle(result: PathLike, ax: Axes | None = None, *, show: str = "log2fc") -> Axes:
    """The saddle plot: observed over expected between bins, ordered from B to A.

    Parameters
    ----------
    result, ax
        As for :func:`compartments`.
    show
        The ``"reference"`` or the ``"test"`` side, on one colour scale, or their ``"log2fc"``.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.saddle("out/", show="test")
    """
    check_panel("saddle", show)
    folder = open_result(result)
    require_findings(folder, "compartments")
    _draw_saddle(ax := axis(ax), folder, folder.saddle(), show)
    return ax


def compartment_scores(result: PathLike, ax: Axes | None = None) -> Axes:
    """Each bin's compartment score on the test side, against that on the reference side.

    The parameters are those of :func:`compartments`.
    """
    folder = open_result(result)
    require_findings(folder, "compartments")
    _draw_sides(ax := axis(ax), folder, folder.compartments())
    return ax


def _directions(table: pd.DataFrame) -> np.ndarray:
    """1 or -1 in the bins that changed, and 0 in the others."""
    return np.where(table["change"].isin(COMPARTMENTS.words), np.sign(table["delta"]), 0)


def _around_largest(table: pd.DataFrame) -> pd.DataFrame:
    best = np.lexsort((table["delta"].abs().fillna(-1), _directions(table) != 0))[-1]
    own = table[table["chrom"] == table["chrom"].iloc[best]]
    first = min(best - own.index[0] - _SHOWN_BINS // 2, len(own) - _SHOWN_BINS)
    return own[max(first, 0) :][:_SHOWN_BINS]


def _draw_along(ax: Axes, result: ResultFolder, rows: pd.DataFrame) -> None:
    phased = bool(rows["phased"].all())
    ax.set_title("Compartment score" + (": A is positive" if phased else ", of arbitrary sign"))
    ax.set(xlabel=marks.label(rows["chrom"].iloc[0]), ylabel="score")
    limit = 1.05 * np.nanmax(rows[_SCORES].abs().to_numpy())
    marks.scale(ax, "x", rows["start"].min(), rows["end"].max(), False, marks.length)
    marks.scale(ax, "y", -limit, limit, False)
    # Each bin is a step of three points. The third breaks the line where a view leaves a gap.
    x = rows[["start", "end", "end"]].to_numpy().ravel()
    sides = np.repeat(rows[_SCORES].to_numpy(), 3, axis=0)
    sides[2::3][(rows["end"] != rows["start"].shift(-1)).to_numpy()] = np.nan
    for role, colour, values in zip(ROLES, PALETTE, sides.T, strict=False):
        ax.plot(x, values, color=colour, linewidth=0.9, label=marks.side_label(result, role))
    for sign, colour, title in _kinds(phased):
        if (own := np.repeat(_directions(rows) == sign, 3)).any():
            low, high = sides.T
            ax.fill_between(x, low, high, own.tolist(), color=colour, alpha=0.35, lw=0, label=title)
    ax.axhline(0, color=INK, linewidth=0.6)
    marks.add_legend(ax)


def _kinds(phased: bool) -> list[tuple[int, str, str]]:
    titles = ("towards A", "towards B") if phased else ("score rose", "score fell")
    return list(zip((1, -1), (GAINED, LOST), titles, strict=True))


def _draw_sides(ax: Axes, result: ResultFolder, table: pd.DataFrame) -> None:
    ax.set_title("Each bin's score")
    ax.set(xlabel=marks.side_label(result, "reference"), ylabel=marks.side_label(result, "test"))
    (x, y), directions = table[_SCORES].to_numpy().T, _directions(table)
    limit = 1.05 * np.nanmax(np.abs([x, y]))
    for which in "xy":
        marks.scale(ax, which, -limit, limit, False)
    size = float(np.clip(8 - 1.6 * np.log10(len(x)), 1, 4))
    for sign, colour, title in [(0, MUTED, "not called"), *_kinds(bool(table["phased"].all()))]:
        if (own := directions == sign).any():
            ax.plot(x[own], y[own], "o", color=colour, ms=size, mew=0, label=title, rasterized=True)
    ax.plot([-limit, limit, np.nan, 0, 0], [0, 0, np.nan, -limit, limit], color=INK, linewidth=0.6)
    marks.add_legend(ax)


def _draw_saddle(ax: Axes, result: ResultFolder, table: pd.DataFrame, show: str) -> None:
    found = require_findings(result, "compartments")
    last = table["class1"].max()
    sides = np.full((last + 1, last + 1, 2), np.nan)
    ratios = table[[f"ratio_{role}" for role in ROLES]].to_numpy()
    sides[table["class1"], table["class2"]] = np.log2(np.where(ratios > 0, ratios, np.nan))
    if show == "log2fc":
        values = ranged = sides[..., 1] - sides[..., 0]
        title, below, quantity = "Change", "bins by compartment score", "log2(test / reference)"
    else:
        role = cast(Role, show)
        values, ranged = sides[..., ROLES.index(role)], sides
        title, quantity = marks.side_label(result, role), "log2(observed / expected)"
        below = f"strength {found['strength'].get(f'strength_{role}', np.nan):.2f}"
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

"""Figures of insulation, boundaries and domains."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.io.bigwig import BigWig
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.report import marks
from coolerdiff.report.canvas import axis, open_result, require_findings
from coolerdiff.report.sides import draw_changes, draw_sides
from coolerdiff.report.style import GAINED, LOST, MUTED, PALETTE
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES
from coolerdiff.units import format_bp

# By default a plot shows so many windows on each side of a boundary.
_SHOWN_WINDOWS = 8


def insulation(
    result: PathLike | ResultFolder, ax: Axes | None = None, *, region: str | None = None
) -> Axes:
    """Both sides' insulation along a range, with the boundaries and domains that changed.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    region
        A range such as ``"chr5:10M-15M"``. By default, around the boundary that changed most.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.insulation("out/", region="chr5:10M-15M")
    """
    folder = open_result(result)
    found, table = require_findings(folder, "boundaries"), folder.boundaries()
    if region is None:
        chrom, start, end = _around_largest(table, folder, _SHOWN_WINDOWS * found["window"])
    else:
        chrom, start, end = parse_range(region, folder.chromsizes)
    ax, size = axis(ax), found["resolution"]
    for role, colour in zip(ROLES, PALETTE, strict=False):
        rows = BigWig(folder.path / File.INSULATION_TRACK.at(role)).intervals(chrom)
        first, _, values = rows[(rows[:, 1] > start) & (rows[:, 0] < end)].T
        track = np.full(-(-end // size) - start // size, np.nan)
        track[first.astype(np.int64) // size - start // size] = values
        middles = (start // size + np.arange(len(track)) + 0.5) * size
        ax.plot(middles, track, color=colour, linewidth=1.2, label=marks.side_label(folder, role))

    def shown(rows: pd.DataFrame, change: str) -> pd.DataFrame:
        inside = (rows["chrom"] == chrom) & (rows["end"] > start) & (rows["start"] < end)
        return rows[inside & (rows["change"] == change)]

    upright = ax.get_xaxis_transform()
    for change, colour in (("stronger", LOST), ("weaker", GAINED)):
        if len(rows := shown(table, change)):
            at, label = rows["start"] + size / 2, f"{change} boundary"
            ax.plot(at, np.full(len(at), 0.02), "^", color=colour, transform=upright, label=label)
    between = folder.domains()
    for change, colour in (("gained", GAINED), ("lost", LOST)):
        if len(rows := shown(between, change)):
            spans = list(zip(rows["start"], rows["end"] - rows["start"], strict=True))
            bars = ax.broken_barh(spans, (0, 1), transform=upright, color=colour, linewidth=0)
            bars.set(alpha=0.12, label=f"{change} domain")
    low, high = ax.get_ylim()
    marks.scale(ax, "y", low - 0.05 * (high - low), high + 0.3 * (high - low), False)
    marks.scale(ax, "x", start, end, False, lambda bp: f"{bp / 1e6:.9g}")
    ax.set(xlabel=f"{marks.label(chrom)} (Mb)", ylabel="log2 insulation score")
    ax.set_title(f"Insulation within {format_bp(found['window'])}")
    marks.add_legend(ax, "upper left", columns=2)
    return ax


def boundaries(result: PathLike | ResultFolder, ax: Axes | None = None) -> Axes:
    """Each boundary's insulation on the test side, against that on the reference side.

    The parameters are those of :func:`insulation`.
    """
    folder = open_result(result)
    require_findings(folder, "boundaries")
    ax = axis(ax)
    if len(table := folder.boundaries()):
        draw_sides(ax, folder, table, "insulation", "weaker", "stronger")
    else:
        marks.say_empty(ax, "No boundaries were found")
    ax.set_title("log2 insulation score at boundaries")
    return ax


def domains(result: PathLike | ResultFolder, ax: Axes | None = None) -> Axes:
    """Each domain's log2 fold change against its length.

    The parameters are those of :func:`insulation`.
    """
    folder = open_result(result)
    require_findings(folder, "domains")
    ax = axis(ax)
    if len(table := folder.domains().query("change != 'untested'")):
        length = table["end"] - table["start"]
        ax.axhline(0, color=MUTED, linewidth=0.6)
        draw_changes(ax, length, table["log2fc"], table["change"], "gained", "lost")
        marks.scale(ax, "x", length.min() / 2, length.max() * 1.5, True, marks.length)
        low, high = ax.get_ylim()
        marks.scale(ax, "y", low, high + 0.25 * (high - low), False)
        ax.set(xlabel="length of the domain", ylabel="log2(test / reference)")
    else:
        marks.say_empty(ax, "No domains were tested")
    ax.set_title("Contact within domains")
    return ax


def _around_largest(table: pd.DataFrame, result: ResultFolder, flank: int) -> tuple[str, int, int]:
    ranked = table.assign(called=table["change"] != "none", size=table["delta"].abs())
    best = ranked.sort_values(["called", "size"])[["chrom", "start"]].to_numpy()
    chrom, at = best[-1] if len(best) else (next(iter(result.chromsizes)), flank)
    return chrom, max(at - flank, 0), min(at + flank, result.chromsizes[chrom])

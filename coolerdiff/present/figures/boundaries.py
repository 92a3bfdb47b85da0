"""The figure of insulation."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.bigwig import BigWig
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.style import CALL_COLOURS, word_colours
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Levels, track_of
from coolerdiff.result.tables import BOUNDARIES
from coolerdiff.result.wording import described
from coolerdiff.units import format_bp

# By default a plot shows so many windows on each side of a boundary.
_SHOWN_WINDOWS = 8


def insulation(
    result: PathLike | ResultFolder,
    ax: Axes | None = None,
    *,
    region: str | None = None,
    levels: Levels = (),
) -> Axes:
    """Each side's or level's insulation along a range, with what changed there.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    region
        A range such as ``"chr5:10M-15M"``. By default, around the boundary that changed most.
    levels
        The levels of ``--test`` to draw; by default all, up to eight.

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
    for side, label, colour in marks.coloured_levels(folder, levels):
        if not (path := track_of(folder, BOUNDARIES, side)).exists():
            if levels:
                raise InputError(f"{folder.path} has no insulation of {label}; run compare again")
            continue
        rows = BigWig(path).intervals(chrom)
        first, _, values = rows[(rows[:, 1] > start) & (rows[:, 0] < end)].T
        track = np.full(-(-end // size) - start // size, np.nan)
        track[first.astype(np.int64) // size - start // size] = values
        middles = (start // size + np.arange(len(track)) + 0.5) * size
        ax.plot(middles, track, color=colour, linewidth=1.2, label=label)

    def shown(rows: pd.DataFrame, change: str) -> pd.DataFrame:
        inside = (rows["chrom"] == chrom) & (rows["end"] > start) & (rows["start"] < end)
        return rows[inside & (rows["change"] == change)]

    upright = ax.get_xaxis_transform()
    for change, colour in word_colours(BOUNDARIES).items():
        if len(rows := shown(table, change)):
            at, label = rows["start"] + size / 2, described(change, "boundary")
            ax.plot(at, np.full(len(at), 0.02), "^", color=colour, transform=upright, label=label)
    between = folder.domains()
    for change, colour in CALL_COLOURS.items():
        if len(rows := shown(between, change)):
            spans = list(zip(rows["start"], rows["end"] - rows["start"], strict=True))
            bars = ax.broken_barh(spans, (0, 1), transform=upright, color=colour, linewidth=0)
            bars.set(alpha=0.12, label=described(change, "domain"))
    low, high = ax.get_ylim()
    marks.scale(ax, "y", low - 0.05 * (high - low), high + 0.05 * (high - low), False)
    marks.scale(ax, "x", start, end, False, lambda bp: f"{bp / 1e6:.9g}")
    ax.set(xlabel=f"{marks.label(chrom)} (Mb)", ylabel="log2 insulation score")
    ax.set_title(f"Insulation within {format_bp(found['window'])}")
    marks.add_legend(ax)
    return ax


def _around_largest(table: pd.DataFrame, result: ResultFolder, flank: int) -> tuple[str, int, int]:
    ranked = table.assign(called=table["change"] != "none", size=table["delta"].abs())
    best = ranked.sort_values(["called", "size"])[["chrom", "start"]].to_numpy()
    chrom, at = best[-1] if len(best) else (next(iter(result.chromsizes)), flank)
    return chrom, max(at - flank, 0), min(at + flank, result.chromsizes[chrom])

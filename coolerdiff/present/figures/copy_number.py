"""The figure of copy number."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.style import GAINED, INK, LOST, MUTED, literal
from coolerdiff.result.maps import end_sides, ratio_name

_DOTS = 4000


def copy_number(result: PathLike, ax: Axes | None = None) -> Axes:
    """The segments that differ in copy number along the genome, over each bin's factor.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.copy_number("out/")
    """
    folder, ax = open_result(result), axis(ax)
    found = require_findings(folder, "copy_number")
    bins, segments = folder.bins(found["resolution"]), folder.copy_number().assign(copies=True)
    if coverage := found.get("coverage"):
        coverage = pd.DataFrame(coverage).assign(copies=False)
        segments = pd.concat([segments, coverage]) if len(segments) else coverage
    ratio = folder.bin_column("log2_factor_ratio", bins.resolution).astype(float)
    finite = segments["log2_ratio"][np.isfinite(segments["log2_ratio"])]
    limit = 1.3 * max(finite.abs().max() if len(finite) else 0, 1)
    for row in segments.itertuples():
        first, stop = bins.extent(row.chrom, row.start, row.end)
        if stop - first == np.diff(bins.extent(row.chrom)):
            ratio[first:stop] += row.log2_ratio  # Bin factors are relative to their chromosome.
        level, colour = (
            np.clip(row.log2_ratio, -0.95 * limit, 0.95 * limit),
            (GAINED if row.log2_ratio > 0 else LOST) if row.copies else INK,
        )
        ax.plot([first, stop], [level] * 2, color=colour, linewidth=3, solid_capstyle="projecting")
        if np.isinf(row.log2_ratio):
            ax.annotate(
                "absent on one side ", (first, level), ha="right", va="center", color=colour
            )
    step = -(-len(ratio) // _DOTS)
    means = pd.Series(ratio).groupby(np.arange(len(ratio)) // step).mean()
    ax.plot(
        (means.index + 0.5) * step,
        means,
        "o",
        color=MUTED,
        ms=1.5,
        mew=0,
        zorder=1,
        rasterized=True,
    )
    ax.axhline(0, color=INK, linewidth=0.6)
    ax.set(
        title="Copy number"
        + " (black: coverage, which may be visibility)" * bool(found.get("coverage")),
        ylabel=f"log2({literal(ratio_name(folder, end_sides(folder)))})",
        xlim=(0, len(bins)),
    )
    marks.scale(ax, "y", -limit, limit, False)
    marks.chromosome_axis(ax, "x", bins.names, bins.offsets)
    return ax

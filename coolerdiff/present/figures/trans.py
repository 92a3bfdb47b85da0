"""The figure of trans contacts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.tables import table_batches
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.style import INK, literal
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Between, Levels, end_sides, ratio_name
from coolerdiff.result.tables import TRANS
from coolerdiff.result.wording import quantity

# The picture has at most so many cells a side, which a page can still show.
_CELLS = 300
_COLUMNS = ("chrom1", "start1", "chrom2", "start2", "change")


def trans(result: PathLike, ax: Axes | None = None, *, levels: Levels = ()) -> Axes:
    """The change of the contacts between chromosomes, with the calls marked above the diagonal.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    levels
        Two levels of ``--test``, whose ratio is drawn in place of the tested effect.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.trans("out/")
    """
    folder = open_result(result)
    change, label = Between({"log2fc": folder.slope_range}), quantity(folder.info)
    if levels:
        pair = end_sides(folder, levels)
        change, label = Between.of(folder, pair, "log2fc"), f"log2({ratio_name(folder, pair)})"
    elif folder.slope_range != 1:
        label = "log2 change over the whole range"
    _draw(ax := axis(ax), folder, *_read(folder, change), literal(label))
    return ax


def _bins(result: ResultFolder) -> Bins:
    return Bins(result.chromsizes, require_findings(result, "trans")["resolution"])


def _read(result: ResultFolder, effect: Between) -> tuple[np.ndarray, np.ndarray]:
    """The mean change and the number of calls in each cell of the picture."""
    bins = _bins(result)
    n, names = min(len(bins), _CELLS), pd.Index(bins.names)
    sums = np.zeros((3, n * n))
    with table_batches(result.path_of(TRANS), (*_COLUMNS, *effect.signs)) as batches:
        for batch in batches:
            table = batch.to_pandas(strings_to_categorical=True)
            row, col = (
                (
                    bins.offsets[names.get_indexer(table[f"chrom{end}"])]
                    + table[f"start{end}"] // bins.resolution
                )
                * n
                // len(bins)
                for end in "12"
            )
            called = table["change"] != "none"
            sums += [np.bincount(row * n + col, x, n * n) for x in (None, effect(table), called)]
    tested, change, calls = sums.reshape(3, n, n)
    means = (change + change.T) / np.where(tested + tested.T, tested + tested.T, np.nan)
    return means, calls


def _draw(ax: Axes, result: ResultFolder, means: np.ndarray, calls: np.ndarray, label: str) -> None:
    bins = _bins(result)
    limit = max(float(np.quantile(np.abs(np.nan_to_num(means)), 0.999)), 1)
    extent: Any = (0, len(bins), len(bins), 0)
    image = ax.imshow(means, "RdBu_r", vmin=-limit, vmax=limit, extent=extent, interpolation="none")
    rows, cols = ((own + 0.5) * len(bins) / len(calls) for own in np.nonzero(calls))
    ax.plot(cols, rows, "o", color=INK, ms=1.5, mew=0, rasterized=True)
    for which in "xy":
        marks.chromosome_axis(ax, which, bins.names, bins.offsets)
    ax.set(title="Change between chromosomes", facecolor="#d5d9de", anchor="W")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)), label=label)
    bar.outline.set(visible=False)
    marks.scale(bar.ax, "y", -limit, limit, False)

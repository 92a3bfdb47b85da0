"""Places on the map, and tables of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coolerdiff.higlass.axis import chrom_indices, chrom_offsets
from coolerdiff.higlass.bed2ddb import BEDPE
from coolerdiff.io.bins import Bins

MAX_PLACES = 100
_MIN_WINDOW_BINS = 80
# Up to this width a window is widened to show the diagonal too, for orientation.
_DIAGONAL_WINDOW_BINS = 200
_LONE_MAP_ASPECT = 2.5


@dataclass(frozen=True)
class Place:
    """An entry in the list beside the maps.

    Attributes
    ----------
    label, detail
        Its two lines of text.
    sign
        1 for a gain, -1 for a loss, 0 for neither.
    x, y
        Its extent on HiGlass' genome-wide axis. Above the diagonal, ``x`` is the second anchor.
    bounds
        The extent of its chromosome on that axis.
    """

    label: str
    detail: str
    sign: int
    x: Sequence[int]
    y: Sequence[int]
    bounds: Sequence[int]

    def window(self, resolution: int, layout: str | None = None) -> tuple[list[int], list[int]]:
        """The x and y ranges of a view that shows the place, in one of the layouts."""
        x, y = self.x, self.y
        whole = min(*x, *y), max(*x, *y)
        least, with_diagonal = _MIN_WINDOW_BINS * resolution, 3 * (whole[1] - whole[0]) // 2
        if layout == "band":
            # A band is much wider than it is high, and its height is half of the distance.
            return (self._around(whole, max(least, 3 * with_diagonal)),) * 2
        if with_diagonal <= _DIAGONAL_WINDOW_BINS * resolution:
            height = max(least, 3 * with_diagonal // 2)
        else:
            height = max(least, 2 * (x[1] - x[0]), 2 * (y[1] - y[0]))
        height = min(height, max(self.bounds[1], whole[1]) - min(self.bounds[0], whole[0]))
        # HiGlass keeps the x range and crops the y range, and a lone map is wide.
        width = int(height * _LONE_MAP_ASPECT) if layout == "difference" else height
        return self._around(x, width), self._around(y, height)

    def _around(self, extent: Sequence[int], width: int) -> list[int]:
        """A range that holds ``extent`` with a margin, and little of other chromosomes."""
        margin = (width - extent[1] + extent[0]) // 4
        first = min(self.bounds[0], extent[0] - margin)
        last = max(self.bounds[1], extent[1] + margin)
        if width >= last - first:
            start = (first + last - width) // 2
        else:
            start = min(max((extent[0] + extent[1] - width) // 2, first), last - width)
        # On the very border, HiGlass would name the neighbouring chromosome.
        return [start + 1, start + width - 1]


def as_pairs(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the six BEDPE columns. A single locus is its own partner."""
    if "chrom1" in table:
        return table
    return table.assign(**{name: table[name[:-1]] for name in BEDPE})


def entries(
    table: pd.DataFrame,
    labels: Iterable[str],
    details: Iterable[str],
    effect: ArrayLike = 0,
    **fields: Any,
) -> pd.DataFrame:
    """The rows of a list: the BEDPE columns, and the ``label``, ``detail`` and ``sign``.

    The ``fields`` are the ``change`` and the ``names`` that the filter reads, the ``size`` that
    sorts, and the ``resolution`` at which a row was called, if that matters.
    """
    text = {"label": list(labels), "detail": list(details), "change": "", "names": ""}
    effect = np.nan_to_num(effect)
    usual = text | {"sign": np.sign(effect), "size": np.abs(effect), "resolution": 0}
    rows = as_pairs(table)[list(BEDPE)].assign(**usual | fields)
    return rows.astype(dict.fromkeys(("chrom1", "chrom2", *text), str) | {"sign": int})


def ordered(rows: pd.DataFrame, order: str, bins: Bins) -> pd.DataFrame:
    """By ``size`` or ``position``, or else as they are."""
    if order == "position":
        chrom = chrom_indices(bins.chromsizes, rows["chrom1"])
        return rows.iloc[np.lexsort((rows["start2"], rows["start1"], chrom))]
    return rows.sort_values("size", ascending=False, kind="stable") if order == "size" else rows


def places_of(rows: pd.DataFrame, bins: Bins) -> list[Place]:
    """Each of a list's rows above the diagonal, widened to the whole pixels that it touches."""
    offsets, ends = chrom_offsets(bins.chromsizes), []
    for side in "12":
        chrom, size = chrom_indices(bins.chromsizes, rows[f"chrom{side}"]), bins.resolution
        start = rows[f"start{side}"].to_numpy(np.int64) // size * size
        end = np.minimum(
            -(-rows[f"end{side}"].to_numpy(np.int64) // size) * size, bins.lengths[chrom]
        )
        first = offsets[chrom]
        ends.append(np.c_[first + start, first + end, first, offsets[chrom + 1]].tolist())
    places = []
    for row, *anchors in zip(rows.itertuples(), *ends, strict=True):
        y, x = sorted(anchors)
        places.append(Place(row.label, row.detail, int(row.sign), x[:2], y[:2], [y[2], x[3]]))
    return places


def position(chromsizes: Mapping[str, int], chrom: str, at: int = 0) -> int:
    """Where a base lies on HiGlass' genome-wide axis."""
    return int(chrom_offsets(chromsizes)[list(chromsizes).index(chrom)]) + at

"""Writing a stream of pixels as an .mcool, with its coarser levels summed on the way."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.writer import Pixels, create_mcool, write_level
from coolerdiff.jit import kernel

COLUMNS = ("bin1_id", "bin2_id", "count")


def write_mcool(path: Path, bins: Bins, zooms: Sequence[int], chunks: Iterable[Pixels]) -> None:
    """``zooms`` are multiples of the resolution of ``bins``."""
    sizes = sorted({bins.resolution, *zooms})
    grids = {size: Bins(bins.chromsizes, size) for size in sizes}
    parents = {size: max(s for s in sizes if s < size and size % s == 0) for size in sizes[1:]}
    adders = {size: Coarsener(grids[parent], grids[size]) for size, parent in parents.items()}
    with create_mcool(path) as file, ExitStack() as stack:
        levels = {
            size: stack.enter_context(write_level(file, grid, {"count": np.int32}))
            for size, grid in grids.items()
        }

        def add(pixels: Pixels, last: bool) -> None:
            made = {bins.resolution: pixels}
            for size, parent in parents.items():
                made[size] = adders[size].add(made[parent], last)
            for size, level in levels.items():
                level.add_pixels(made[size])

        for pixels in chunks:
            add(pixels, last=False)
        add(dict.fromkeys(COLUMNS, np.zeros(0, np.int32)), last=True)


class Coarsener:
    """Sums sorted pixels into larger bins. The last row waits, since more of it may follow."""

    def __init__(self, fine: Bins, coarse: Bins) -> None:
        chrom, start, _ = fine.locate(np.arange(len(fine)))
        self._target = (coarse.offsets[chrom] + start // coarse.resolution).astype(np.int32)
        self._sums = np.zeros(len(coarse), np.int64)
        self._waiting = np.zeros((3, 0), np.int32)

    def add(self, pixels: Pixels, last: bool) -> Pixels:
        rows, cols, counts = (pixels[name] for name in COLUMNS)
        mapped = np.array([self._target[rows], self._target[cols], counts], np.int32)
        table = np.ascontiguousarray(np.hstack([self._waiting, mapped]))
        size = _sum_rows(table, self._sums)
        done = size if last or not size else np.searchsorted(table[0, :size], table[0, size - 1])
        self._waiting = table[:, done:size].copy()
        return dict(zip(COLUMNS, table[:, :done], strict=True))


@kernel
def _sum_rows(table: np.ndarray, sums: np.ndarray) -> int:
    """Merge, in place, the repeated pixels of a table that is sorted by row. Returns its size."""
    rows, cols, counts = table[0], table[1], table[2]
    size = p = 0
    while p < len(rows):
        row, first = rows[p], size
        while p < len(rows) and rows[p] == row:
            col = cols[p]
            if sums[col] == 0 and counts[p] > 0:
                cols[size] = col
                size += 1
            sums[col] += counts[p]
            p += 1
        if 64 * (size - first) < len(sums) - row:
            cols[first:size].sort()
        else:  # Scanning a well-filled row is quicker than sorting it.
            col = row
            for q in range(first, size):
                while sums[col] == 0:
                    col += 1
                cols[q] = col
                col += 1
        for q in range(first, size):
            rows[q], counts[q] = row, min(sums[cols[q]], 2**31 - 1)
            sums[cols[q]] = 0
    return size

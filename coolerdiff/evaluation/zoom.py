"""Writing a stream of pixels as an .mcool, with its coarser levels summed on the way."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import numpy as np

from coolerdiff.block import Block
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.coarsen import Coarsener
from coolerdiff.io.cool.writer import Pixels, create_mcool, write_level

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

        for block in _blocks(chunks, len(bins)):
            made = {bins.resolution: block}
            for size, parent in parents.items():
                made[size] = adders[size](made[parent])
            for size, own in made.items():
                counts = np.minimum(own.counts[:, 0], 2**31 - 1).astype(np.int32)
                levels[size].add_pixels(
                    dict(zip(COLUMNS, (own.rows(), own.cols, counts), strict=True))
                )


def _blocks(chunks: Iterable[Pixels], n_bins: int) -> Iterator[Block]:
    """All the rows. A chunk's last row waits, since more of it may follow."""
    first, waiting = 0, np.zeros((3, 0), np.int32)
    for pixels in chain(chunks, [None]):
        if pixels is not None:
            waiting = np.hstack([waiting, np.array([pixels[name] for name in COLUMNS], np.int32)])
        rows, cols, counts = waiting
        stop = n_bins if pixels is None else int(rows.max(initial=first))
        indptr = np.searchsorted(rows, np.arange(first, stop + 1, dtype=np.int32))
        yield Block(first, indptr, cols[: indptr[-1]], counts[: indptr[-1], None])
        first, waiting = stop, waiting[:, indptr[-1] :]

"""Summing a stream of blocks into larger bins."""

from typing import Any

import numpy as np

from coolerdiff.block import Block, union, unrolled
from coolerdiff.io.bins import Bins
from coolerdiff.jit import kernel


class Coarsener:
    """Turns consecutive blocks of whole counts from the bins ``fine`` to the bins ``coarse``."""

    def __init__(self, fine: Bins, coarse: Bins) -> None:
        chrom, start, _ = fine.table(0, len(fine))
        target = coarse.offsets[chrom] + start // coarse.resolution
        self._target = np.append(target, len(coarse)).astype(np.int32)
        self._unfinished: Block | None = None

    def __call__(self, block: Block) -> Block:
        """The rows that this block finishes."""
        rows, held = self._target[block.first : block.stop + 1], self._unfinished
        starts = np.searchsorted(rows, np.arange(rows[0], rows[-1] + 2))
        edges = block.indptr.take(starts, mode="clip") - block.indptr[0]
        own = slice(block.indptr[0], block.indptr[-1])
        cols, counts = self._target.take(block.cols[own]), block.counts[own]
        runs = [edges]
        if held is not None:
            cols = np.concatenate([cols, held.cols])
            runs.append(np.where(np.arange(len(edges)), len(cols), len(counts)))
        indptr, merged, places = union(np.array(runs), cols, int(self._target[-1]))
        sums, samples = np.zeros((len(merged), counts.shape[1])), unrolled(counts.shape[1])
        if held is not None:
            sums[places[len(counts) :]] = held.counts
        _add(places, counts, samples, sums)
        small = sums.sum() < 2**31
        summed = Block(
            int(rows[0]), indptr, merged.copy(), sums.astype(np.int32) if small else sums
        )
        self._unfinished = summed.part(len(indptr) - 2, len(indptr) - 1)
        return summed.part(0, len(indptr) - 2)


@kernel
def _add(places: np.ndarray, counts: np.ndarray, samples: Any, sums: np.ndarray) -> None:
    for p in range(len(counts)):
        for k in range(len(samples)):
            sums[places[p], k] += counts[p, k]

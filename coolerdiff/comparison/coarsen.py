"""Summing a shard's pixels to a coarser bin size as they are read, to spare another reading."""

import numpy as np

from coolerdiff.block import Block
from coolerdiff.engine.scratch import Key
from coolerdiff.jit import kernel
from coolerdiff.plan.shards import Shard

SUMMED = Key[Block]("summed")
# Below this factor, the sums would take nearly as much disk space as the files, uncompressed.
_LEAST_FACTOR = 4


def summable(zooms: list[list[Shard]], mapped: list[int]) -> dict[int, int]:
    """For each analysis' own bin size that needs the files of a finer zoom: that zoom."""
    found = {}
    for coarse in (shards for shards in zooms if shards[0].resolution not in mapped):
        for fine in (shards for shards in zooms if shards[0].resolution in mapped):
            factor, rest = divmod(coarse[0].resolution, fine[0].resolution)
            alike = list(map(_chromosomes, coarse)) == list(map(_chromosomes, fine))
            if factor >= _LEAST_FACTOR and not rest and alike and _files(coarse) == _files(fine):
                found[coarse[0].resolution] = fine[0].resolution
    return found


class Coarsener:
    """Turns consecutive blocks of the shard ``fine`` into blocks of the shard ``coarse``."""

    def __init__(self, fine: Shard, coarse: Shard, n_samples: int) -> None:
        chrom, start, _ = fine.bins.table(0, len(fine.bins))
        target = coarse.bins.offsets[chrom] + start // coarse.resolution
        self._target = np.append(target, len(coarse.bins)).astype(np.int32)
        # The row that a block leaves unfinished: its sums, and the columns that it has reads in.
        self._sums = np.zeros((len(coarse.bins), n_samples))
        self._touched = np.zeros(len(coarse.bins) + 1, np.int32)

    def __call__(self, block: Block) -> Block:
        indptr, cols, sums = _coarsen(*block, self._target, self._sums, self._touched)
        counts = sums.astype(np.int32) if sums.sum() < 2**31 else sums.copy()
        return Block(int(self._target[block.first]), indptr, cols.copy(), counts)


def _chromosomes(shard: Shard) -> int:
    return int(shard.bins.chrom_of(np.array(shard.first)))


def _files(shards: list[Shard]) -> list[str]:
    return [str(source) for source in shards[0].sources]


@kernel
def _coarsen(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    target: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coarse rows that this block finishes. The last entry of ``touched`` counts the others."""
    room, n_touched = len(cols) + touched[-1], touched[-1]
    new_cols, new_counts = np.empty(room, np.int32), np.empty((room, counts.shape[1]))
    ends, n = np.zeros(target[first + len(indptr) - 1] - target[first] + 1, np.int64), 0
    for r in range(len(indptr) - 1):
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            col, empty = np.uint32(target[np.uint32(cols[p])]), True
            for k in range(counts.shape[1]):
                empty &= sums[col, k] == 0
                sums[col, k] += counts[p, k]
            if empty:
                touched[n_touched] = col
                n_touched += 1
        if target[first + r + 1] != target[first + r]:
            for done in np.sort(touched[:n_touched]):
                new_cols[n] = done
                for k in range(counts.shape[1]):
                    new_counts[n, k], sums[done, k] = sums[done, k], 0
                n += 1
            ends[target[first + r] - target[first] + 1], n_touched = n, 0
    touched[-1] = n_touched
    return ends, new_cols[:n], new_counts[:n]

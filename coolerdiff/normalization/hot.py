"""Hot pixels: lone piles of reads, which repeats, misassembly and small rearrangements make.

A loop or the corner of a translocation raises its neighbours too, and a HiChIP peak its whole row.
A hot pixel does neither.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coolerdiff.block import Block, counts_at, unrolled
from coolerdiff.engine.threads import spread
from coolerdiff.jit import kernel
from coolerdiff.normalization import sums
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS, distance_groups, group_sums, usable_pairs

# Fewer independent reads than this may pile up by chance, and would sway nothing.
_LEAST_READS = 20
# A hot pixel has this many times the reads of seven of its eight neighbours. The eighth may be
# the other half of a repeat that lies on the edge of a bin.
_ISOLATION = 8
# It also has this many times the reads that its distance and the coverage of its bins explain.
# Within the reach of most loops, it needs more than the strongest of them has.
_FOLD, _FOLD_AMONG_LOOPS, _LOOP_REACH = 15, 50, 2_000_000
# A larger pixel is not tested if hot ones inside it hold this share of a sample's reads.
_DOMINANT_SHARE = 0.2
# The usual count is taken over this many groups of diagonals, which span about a tenth in distance.
_GROUPS = 5
_DOWN, _ACROSS = np.delete(np.mgrid[-1:2, -1:2].reshape(2, -1), 4, axis=1)


@dataclass(frozen=True)
class HotPixels(Measurements):
    """``counts`` has a column per sample, and ``hot`` marks the samples that have the pile."""

    name = "hot_pixels"
    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray
    hot: np.ndarray

    @classmethod
    def none(cls, n_samples: int) -> Self:
        bins, shape = np.zeros(0, np.int64), (0, n_samples)
        return cls(bins, bins, np.zeros(shape), np.zeros(shape, bool))

    def dominating(self, bin1: np.ndarray, bin2: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The indices of those of the sorted pixels that owe many reads to the hot ones."""
        keys, own = (bin1.astype(np.int64) << 32) + bin2, (self.bin1 << 32) + self.bin2
        places = np.searchsorted(keys, own)
        held = np.flatnonzero(places < len(keys))
        held = held[keys[places[held]] == own[held]]
        touched, which = np.unique(places[held], return_inverse=True)
        piled = np.zeros((len(touched), counts.shape[1]))
        np.add.at(piled, which, (self.counts * self.hot)[held])
        return touched[(piled > _DOMINANT_SHARE * counts[touched]).any(axis=1)]


def find_hot(
    blocks: Iterable[Block], listed: np.ndarray, resolution: int, duplication: float
) -> HotPixels | None:
    """In the contig whose blacklisted bins are ``listed``. ``blocks`` is read up to five times."""
    least = _LEAST_READS * duplication

    def lone(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        marks = np.zeros(len(block.cols), bool)
        _lone_in_row(*block, unrolled(block.counts.shape[1]), float(least), marks)
        places = np.flatnonzero(marks)
        rows = block.first + np.searchsorted(block.indptr, places, side="right") - 1
        return rows, block.cols[places].astype(np.int64), block.counts[places]

    found = list(spread(lone, blocks))
    if not any(len(own[0]) for own in found):
        return None
    bin1, bin2, counts = map(np.concatenate, zip(*found, strict=True))
    samples = range(counts.shape[1])
    around = counts_at(blocks, bin1[:, None] + _DOWN, bin2[:, None] + _ACROSS, samples)
    hot = (counts >= least) & (counts > _ISOLATION * np.sort(around, axis=1)[:, -2])
    hot &= ~(listed[bin1] | listed[bin2])[:, None]
    if hot.any():
        fold = np.where((bin2 - bin1) * resolution < _LOOP_REACH, _FOLD_AMONG_LOOPS, _FOLD)
        expected = _expected(blocks, len(listed), bin1, bin2, counts)
        hot &= counts > fold[:, None] * expected
    kept = hot.any(axis=1)
    return HotPixels(bin1[kept], bin2[kept], counts[kept], hot[kept]) if kept.any() else None


def _expected(
    blocks: Iterable[Block], n_bins: int, bin1: np.ndarray, bin2: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The mean count at each pixel's distance, times the relative coverage of both of its bins.

    The pixel's own reads are left out of these, or a large pile would explain itself.
    """
    coverage = sums.coverage(blocks, n_bins, counts.shape[1])
    filled, groups = coverage.sum(axis=1) > 0, distance_groups(n_bins)
    reads = group_sums(groups, sums.diagonal_sums(blocks, filled, counts.shape[1])[0])
    pairs, group = group_sums(groups, usable_pairs(filled)), groups[bin2 - bin1]
    # The last diagonals have hardly any other pixel, so the next nearer groups help out.
    near = np.maximum(group[:, None] - np.arange(_GROUPS), ARTEFACT_DIAGONALS)
    density = (reads[near].sum(axis=1) - counts) / np.maximum(pairs[near].sum(1) - 1, 1)[:, None]
    typical = np.maximum(np.median(coverage[filled], axis=0), 1)
    relative = (coverage[bin1] - counts) * (coverage[bin2] - counts) / typical**2
    return density * np.maximum(relative, 1)


@kernel
def _lone_in_row(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    least: float,
    lone: np.ndarray,
) -> None:
    """Mark the pixels that tower over their left or their right neighbour in some sample."""
    for r in range(len(indptr) - 1):
        start, stop = indptr[r], indptr[r + 1]
        for p in range(start, stop):
            for k in range(len(samples)):
                count = counts[np.uint64(p), k]
                if count >= least and cols[p] - first - r > ARTEFACT_DIAGONALS:
                    left = counts[p - 1, k] if p > start and cols[p - 1] + 1 == cols[p] else 0
                    right = counts[p + 1, k] if p + 1 < stop and cols[p + 1] - 1 == cols[p] else 0
                    lone[p] |= count > _ISOLATION * min(left, right)

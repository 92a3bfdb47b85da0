"""A contig's raw reads, summed by diagonal and by bin."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from coolerdiff.block import Block, unrolled
from coolerdiff.jit import kernel
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.trend import folded, usable_pairs


class Reads(NamedTuple):
    """Each has a column per sample. ``near`` and ``far`` have a row per bin."""

    by_diagonal: np.ndarray
    near: np.ndarray
    far: np.ndarray


@dataclass(frozen=True)
class Distances(Measurements):
    """Each bin's ``near`` and ``far`` reads. A contig has as many diagonals as bins, so the same
    rows hold the ``reads`` and the usable ``pixels`` of each ``diagonal``.
    """

    name = "decay"
    bin: np.ndarray
    diagonal: np.ndarray
    pixels: np.ndarray
    reads: np.ndarray
    near: np.ndarray
    far: np.ndarray

    @classmethod
    def of(cls, contig: FittedContig, nearest: int, cut: int) -> Self:
        fit, at = contig.fit, np.arange(len(contig))
        reads = sum_reads(contig.blocks, fit.testable, fit.reads.shape[1], nearest, cut, fit.ring)
        pixels = folded(usable_pairs(fit.testable), fit.ring)
        return cls(contig.start + at, at, np.pad(pixels, (0, len(at) - len(pixels))), *reads)

    def by_diagonal(self) -> tuple[np.ndarray, np.ndarray]:
        """The reads and the pixels of each diagonal, over all contigs."""
        reads = np.column_stack([np.bincount(self.diagonal, own) for own in self.reads.T])
        return reads, np.bincount(self.diagonal, self.pixels)

    def distal_to_local(self) -> np.ndarray:
        """In log2, for each bin and sample."""
        known = self.near.any(axis=1) & self.far.any(axis=1)
        return np.where(np.c_[known], np.log2((self.far + 0.5) / (self.near + 0.5)), np.nan)


def sum_reads(
    blocks: Iterable[Block],
    usable: np.ndarray,
    n_samples: int,
    nearest: int,
    cut: int,
    ring: np.ndarray | None = None,
) -> Reads:
    """Reads between ``usable`` bins from the diagonal ``nearest`` on; far ones begin at ``cut``.

    On a circle, a diagonal counts at its distance in ``ring``.
    """
    distances = np.arange(len(usable)) if ring is None else np.rint(ring).astype(np.int64)
    sums = np.zeros((3, len(usable), n_samples))
    for block in blocks:
        _add(*block, unrolled(n_samples), usable, distances, nearest, cut, sums)
    return Reads(*sums)


@kernel
def _add(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    usable: np.ndarray,
    distances: np.ndarray,
    nearest: int,
    cut: int,
    sums: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            distance = np.uint32(distances[j - i])
            if usable[i] and usable[j] and distance >= nearest:
                part = 1 if distance < cut else 2
                for k in range(len(samples)):
                    sums[0, distance, k] += counts[p, k]
                    sums[part, i, k] += counts[p, k]
                    sums[part, j, k] += counts[p, k]

"""Totals of the inputs that the writers need in advance."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.block import Block, unrolled
from coolerdiff.experiment.contrasts import Group
from coolerdiff.io.bins import Bins
from coolerdiff.jit import first_from, kernel, subkernel


@dataclass
class Tally:
    """Reads by sample, non-empty pixels by group and in all, and the range of the counts."""

    cis: np.ndarray
    trans: np.ndarray
    group_pixels: np.ndarray
    cis_pixels: int = 0
    trans_pixels: int = 0
    largest: float = 0
    whole: bool = True

    @classmethod
    def empty(cls, n_samples: int, n_groups: int) -> "Tally":
        return cls(np.zeros(n_samples), np.zeros(n_samples), np.zeros(n_groups, np.int64))

    def add(self, block: Block, bins: Bins, groups: list[Group]) -> None:
        ends = bins.offsets[bins.chrom_of(np.arange(block.first, block.stop)) + 1]
        n_cis, largest = _reads(*block[1:], unrolled(len(self.cis)), ends, self.cis, self.trans)
        self.cis_pixels += n_cis
        self.trans_pixels += len(block.cols) - n_cis
        self.largest = max(self.largest, largest)
        if block.counts.dtype.kind == "f":
            self.whole &= np.array_equal(block.counts, np.floor(block.counts))
        for index, group in enumerate(groups):
            filled = np.zeros(len(block.cols), bool)
            _mark_filled(block.counts, np.array(group.members), filled)
            self.group_pixels[index] += np.count_nonzero(filled)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.cis + other.cis,
            self.trans + other.trans,
            self.group_pixels + other.group_pixels,
            self.cis_pixels + other.cis_pixels,
            self.trans_pixels + other.trans_pixels,
            max(self.largest, other.largest),
            self.whole and other.whole,
        )

    @property
    def raw_dtype(self) -> type:
        """A type that holds any raw or pooled count exactly."""
        if not self.whole:
            return np.float64
        return np.int32 if self.largest < 2**31 else np.int64


@kernel
def _reads(
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: np.ndarray,
    chrom_ends: np.ndarray,
    cis: np.ndarray,
    trans: np.ndarray,
) -> tuple[int, float]:
    n_cis, largest = 0, 0.0
    for r in range(len(indptr) - 1):
        split = first_from(cols, indptr[r], indptr[r + 1], chrom_ends[r])
        n_cis += split - indptr[r]
        row = 0.0
        for k in range(len(samples)):
            near, far = _sum(counts, indptr[r], split, k), _sum(counts, split, indptr[r + 1], k)
            cis[k] += near
            trans[k] += far
            row += near + far
        largest = max(largest, row)  # No pixel exceeds its row.
    return n_cis, largest


@subkernel
def _sum(counts: np.ndarray, start: int, stop: int, sample: int) -> float:
    total = counts.dtype.type(0)  # Integers add several at a time.
    for p in range(np.uint64(start), np.uint64(stop)):
        total += counts[p, sample]
    return float(total)


@kernel
def _mark_filled(counts: np.ndarray, members: np.ndarray, filled: np.ndarray) -> None:
    for k in members:
        for p in range(len(counts)):
            filled[p] |= counts[p, np.uint64(k)] != 0

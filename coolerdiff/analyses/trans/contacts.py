"""Trans pixels, and the counts that are expected in them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from coolerdiff.block import Block
from coolerdiff.io.bins import Bins
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.rows import join_rows, take_rows

# A pixel that departs from the margins this surely is a change, and must not bend them.
_OUTLYING_P = 1e-4
_ROBUST_ROUNDS, _STEPS = 2, 200
# Keeps a bin's factor above zero in a sample that has no trans read there.
_PRIOR_READS = 0.5


@dataclass(frozen=True)
class TransPixels:
    """In table order, with a column of ``counts`` per sample."""

    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, block: Block, bins: Bins) -> "TransPixels":
        ends = bins.offsets[bins.chrom_of(np.arange(block.first, block.stop)) + 1]
        pixels = cls(block.rows(), block.cols, block.counts)
        return pixels[block.cols >= np.repeat(ends, np.diff(block.indptr))]

    @classmethod
    def join(cls, parts: Sequence["TransPixels"]) -> "TransPixels":
        return join_rows(cls, parts)

    def __len__(self) -> int:
        return len(self.bin1)

    def __getitem__(self, kept: np.ndarray) -> "TransPixels":
        return take_rows(self, kept)

    @cached_property
    def keys(self) -> np.ndarray:
        return pair_keys(self.bin1, self.bin2)

    def at(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        """The counts of any pixels, with the samples on a last axis."""
        wanted = pair_keys(bin1, bin2)
        rows = np.minimum(np.searchsorted(self.keys, wanted), len(self) - 1)
        return self.counts[rows] * (self.keys[rows] == wanted)[..., None]


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.astype(np.int64) << 32) + second


@dataclass(frozen=True)
class Margins:
    """Sample k expects x_ki · x_kj reads in the trans pixel (i, j). ``factors`` is x, and 0 in a
    bin that is not tested. ``variance`` is the sampling variance of log x, summed over the samples.
    """

    factors: np.ndarray
    variance: np.ndarray

    @classmethod
    def fit(
        cls,
        parts: Callable[[], Iterable[TransPixels]],
        bins: Bins,
        start: "Margins",
        left_out: np.ndarray,
        duplication: float,
    ) -> "Margins":
        """Give each bin its trans reads, in each sample. The rectangles ``left_out``, rows of top,
        bottom, left and right that do not overlap, are in none of the ``parts``.
        """
        chrom, usable = bins.chrom_of(np.arange(len(bins))), start.factors[:, :1] > 0
        margins, limit = start, np.inf
        for _ in range(1 + _ROBUST_ROUNDS):
            coverage = _PRIOR_READS + sum(margins._coverage(part, limit) for part in parts())
            factors = start.factors
            for _ in range(_STEPS):
                summed = np.add.reduceat(factors, bins.offsets[:-1])
                partners = (summed.sum(axis=0) - summed)[chrom]
                for top, bottom, left, right in left_out:
                    partners[top:bottom] -= factors[left:right].sum(axis=0)
                    partners[left:right] -= factors[top:bottom].sum(axis=0)
                step = np.sqrt(coverage / np.maximum(factors * partners, _PRIOR_READS))
                factors = factors * step
                if np.abs(np.log(step) * usable).max() < 1e-4:
                    break
            margins = cls(factors, np.sum(1 / coverage, axis=1))
            limit = duplication * special.chdtri(factors.shape[1] - 1, _OUTLYING_P)
        return margins

    def expected(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        return self.factors[bin1] * self.factors[bin2]

    def observe(self, pixels: TransPixels) -> Observations:
        logs = np.log(self.expected(pixels.bin1, pixels.bin2))
        variance = self.variance[pixels.bin1] + self.variance[pixels.bin2]
        offsets, distance = logs - logs.mean(axis=1, keepdims=True), np.ones(len(pixels), np.int32)
        return Observations(pixels.counts, offsets, distance, variance, pixels.keys)

    def _coverage(self, pixels: TransPixels, limit: float) -> np.ndarray:
        """Reads by bin and sample. A pixel whose misfit passes ``limit`` counts as expected."""
        reads = pixels.counts.astype(float)
        if np.isfinite(limit):
            expected = self.expected(pixels.bin1, pixels.bin2)
            shared = expected * (reads.sum(axis=1) / expected.sum(axis=1))[:, None]
            outlying = 2 * special.rel_entr(reads, shared).sum(axis=1) > limit
            reads[outlying] = expected[outlying]
        n_bins = len(self.factors)
        return np.column_stack(
            [
                np.bincount(pixels.bin1, x, n_bins) + np.bincount(pixels.bin2, x, n_bins)
                for x in reads.T
            ]
        )

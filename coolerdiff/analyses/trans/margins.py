"""Trans pixels, and the counts that are expected in them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from coolerdiff.analyses.trans.ligation import diluted
from coolerdiff.block import Block
from coolerdiff.io.bins import Bins
from coolerdiff.measure.pixels import RawPixels
from coolerdiff.normalization.trans import TransModel
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.shards import Shard
from coolerdiff.stats.observations import Observations

# A pixel that departs from the margins this surely is a change, and must not bend them.
_OUTLYING_P = 1e-4
_ROBUST_ROUNDS, _STEPS = 2, 200
# Keeps a bin's factor above zero in a sample that has no trans read there.
_PRIOR_READS = 0.5


class TransPixels(RawPixels):
    name = "trans"

    @classmethod
    def of(cls, block: Block, bins: Bins) -> Self:
        ends = bins.offsets[bins.chrom_of(np.arange(block.first, block.stop)) + 1]
        pixels = cls(block.rows(), block.cols, block.counts)
        return pixels[block.cols >= np.repeat(ends, np.diff(block.indptr))]

    @classmethod
    def read(cls, part: Shard | Bins, context: Context) -> Self:
        none, counts = np.zeros(0, np.int32), np.zeros((0, len(context.names)), np.int32)
        return context.store.read(cls, part) or cls(none, none, counts)


@dataclass(frozen=True)
class Margins:
    """Sample k expects x_ki · x_kj reads in the trans pixel (i, j). ``factors`` is x, and 0 in a
    bin that is not tested. ``variance`` is the sampling variance of log x, summed over the samples.
    """

    factors: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, zoom: Zoom, context: Context) -> Self:
        """What the normalization expects."""
        model = zoom.model(context.scratch)
        offsets = TransModel.of(zoom, model, context.settings.normalize).bins
        factors = (model.testable * model.visibility)[:, None] * np.exp(offsets)
        summed = np.add.reduceat(factors, zoom.bins.offsets[:-1])
        area = (summed.sum(axis=0) ** 2 - np.sum(summed**2, axis=0)) / 2
        return cls(factors * np.sqrt(zoom.tally.trans.sum() / area.sum()), np.zeros(len(factors)))

    def usable(self, pixels: TransPixels) -> np.ndarray:
        tested = self.factors[:, 0] > 0
        return tested[pixels.bin1] & tested[pixels.bin2]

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

    def observe(self, pixels: TransPixels, random: np.ndarray | None = None) -> Observations:
        """``random`` gives the share of each sample's reads that are extra random ligations."""
        expected = self.expected(pixels.bin1, pixels.bin2)
        logs = np.log(expected if random is None else diluted(pixels.counts, expected, random))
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

"""The model: what each sample's counts are divided by, pixel by pixel.

Sample k's offset in pixel (i, j) is f_k(j − i) + u_ki + u_kj, a trend in distance and a factor for
each bin, plus δ_k if both bins lie in one copy-number segment. Where some samples have more random
ligations than others, those reads are added to what the offsets predict.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.block import Block, unrolled
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.jit import kernel
from coolerdiff.stats.observations import Observations

# The true signals of pixels at one distance vary by some 60% of their mean: a gamma of this shape.
_SIGNAL_SHAPE = 3.0
# The fields that diff.mcool stores, and the names of their columns.
_BY_SAMPLE = {
    "bin_factors": "factor",
    "inside": "inside",
    "copies": "copies",
    "background": "background",
}
_BY_BIN = ("segment", "signal", "visibility")


@dataclass(frozen=True)
class Model:
    """The terms of the bins from ``first`` on, in the precision in which results store them.

    A contig of n bins has n diagonals, so ``trend`` and ``signal`` keep diagonal d in the row of
    the contig's bin d.

    Attributes
    ----------
    contig_start, contig_stop
        The fitted contig that a bin lies in, or 0 and 0.
    trend, bin_factors, inside
        exp f, exp u and exp δ, with a column per sample.
    segment
        The number of a bin's copy-number segment within its contig, or 0.
    copies
        Each sample's copy number there, relative to the rest of the contig.
    background
        A pixel's extra random ligations in a sample are the product of its two bins' values.
    visibility
        A bin's reads in all samples, over those of the contig's mean bin.
    signal
        The other reads of a mean pixel, in all samples; 0 in contigs without extra background.
    low, testable
        Whether a bin is nearly empty in each sample, and whether its pixels may be tested.
    variance
        The sampling variance of u, summed over the samples.
    weight
        Balances the pooled samples, where maps are written.
    """

    first: int
    contig_start: np.ndarray
    contig_stop: np.ndarray
    trend: np.ndarray
    bin_factors: np.ndarray
    inside: np.ndarray
    segment: np.ndarray
    copies: np.ndarray
    background: np.ndarray
    signal: np.ndarray
    visibility: np.ndarray
    low: np.ndarray
    testable: np.ndarray
    variance: np.ndarray
    weight: np.ndarray

    @classmethod
    def blank(cls, first: int, stop: int, n_samples: int) -> "Model":
        n, shape = stop - first, (stop - first, n_samples)
        return cls(
            first,
            contig_start=np.zeros(n, np.int32),
            contig_stop=np.zeros(n, np.int32),
            trend=np.ones(shape),
            bin_factors=np.ones(shape, np.float32),
            inside=np.ones(shape, np.float32),
            segment=np.zeros(n, np.int32),
            copies=np.ones(shape, np.float32),
            background=np.zeros(shape, np.float32),
            signal=np.zeros(n, np.float32),
            visibility=np.ones(n, np.float32),
            low=np.zeros(shape, bool),
            testable=np.zeros(n, bool),
            variance=np.zeros(n, np.float32),
            weight=np.full(n, np.nan),
        )

    @classmethod
    def of_contig(cls, n_bins: int, n_samples: int) -> "Model":
        """One contig in its own coordinates, with every factor at 1."""
        model = cls.blank(0, n_bins, n_samples)
        model.contig_stop[:] = n_bins
        return model

    @classmethod
    def join(cls, parts: Sequence["Model"], n_bins: int) -> "Model":
        """The first ``n_bins`` of the genome. Those that no part covers are blank."""
        whole = cls.blank(0, n_bins, parts[0].trend.shape[1])
        for part in parts:
            for field in fields(cls)[1:]:
                getattr(whole, field.name)[part.rows] = getattr(part, field.name)
        return whole

    @property
    def rows(self) -> slice:
        """Its bins, among those of the genome."""
        return slice(self.first, self.first + len(self.trend))

    @property
    def elsewhere(self) -> np.ndarray:
        """Mark the bins of segments whose extra copy lies on another chromosome."""
        return np.sum(np.log(self.inside) * np.log(self.copies), axis=1) > 0

    def insert(self, contig: "Model", start: int) -> None:
        """Take over the model of the one contig that begins at bin ``start``."""
        n = len(contig.trend)
        rows = slice(start - self.first, start - self.first + n)
        for field in fields(self)[3:]:
            getattr(self, field.name)[rows] = getattr(contig, field.name)
        self.contig_start[rows], self.contig_stop[rows] = start, start + n

    @classmethod
    def load(
        cls,
        names: Sequence[str],
        contigs: Sequence[Sequence[int]],
        trend: pd.DataFrame,
        columns: Callable[[str], np.ndarray],
        version: int,
    ) -> "Model":
        """The offsets, from the contigs' bins, :meth:`trend_table` and :meth:`bin_columns`."""
        testable = np.isfinite(columns("weight"))
        model = cls.blank(0, len(testable), len(names))
        model.testable[:] = testable
        for start, stop in contigs:
            model.contig_start[start:stop], model.contig_stop[start:stop] = start, stop
        logs = trend[[f"log2_{name}" for name in names]].to_numpy(float)
        model.trend[model.contig_stop > 0] = np.exp2(logs)
        # The first format's model had a trend and bin factors alone.
        for field in _BY_SAMPLE if version > 1 else ["bin_factors"]:
            for k, name in enumerate(names):
                getattr(model, field)[:, k] = columns(f"{_BY_SAMPLE[field]}_{name}")
        for field in _BY_BIN if version > 1 else []:
            getattr(model, field)[:] = columns(field)
        return model

    def trend_table(self, names: Sequence[str], contigs: list[str], size: int) -> pd.DataFrame:
        rows = np.flatnonzero(self.contig_stop)
        distance = self.first + rows - self.contig_start[rows]
        contig = pd.Categorical.from_codes(np.cumsum(distance == 0) - 1, contigs)
        trends = {f"log2_{name}": np.log2(self.trend[rows, k]) for k, name in enumerate(names)}
        return pd.DataFrame(
            {"region": contig, "dist": distance, "dist_bp": distance * size} | trends
        )

    def bin_columns(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        by_sample = {
            f"{prefix}_{name}": getattr(self, field)[:, k]
            for field, prefix in _BY_SAMPLE.items()
            for k, name in enumerate(names)
        }
        by_bin = {field: getattr(self, field) for field in _BY_BIN}
        return {"weight": np.where(self.testable, 1.0, np.nan), **by_sample, **by_bin}

    def factors(
        self, bin1: np.ndarray, bin2: np.ndarray, counts: np.ndarray | None = None
    ) -> np.ndarray:
        """What each sample's count is divided by; 1 outside the fitted contigs.

        Background matters less to a strong pixel than to a weak one. Without the pixels'
        ``counts``, each is taken to be as strong as is usual at its distance.
        """
        bin1, bin2 = bin1.astype(np.int32, copy=False), bin2.astype(np.int32, copy=False)
        return self._factors(bin1, np.arange(len(bin1) + 1), bin2, counts)

    def block_factors(self, block: Block) -> np.ndarray:
        """The :meth:`factors` of a block's pixels."""
        rows = np.arange(block.first, block.stop, dtype=np.int32)
        return self._factors(rows, block.indptr, block.cols, block.counts)

    def _factors(
        self, rows: np.ndarray, indptr: np.ndarray, cols: np.ndarray, counts: np.ndarray | None
    ) -> np.ndarray:
        out = np.empty((len(cols), self.trend.shape[1]))
        contigs, samples = (self.first, self.contig_start, self.contig_stop), unrolled(out.shape[1])
        terms = self.trend, self.bin_factors, self.segment, self.inside
        if _multiply(rows, indptr, cols, samples, contigs, terms, self.signal, out):
            totals = np.full(len(out), np.nan) if counts is None else counts.sum(1, dtype=float)
            terms = self.background, self.signal, self.visibility, totals
            _add_background(np.repeat(rows, np.diff(indptr)), cols, contigs, terms, out)
        return out

    def offsets(
        self, bin1: np.ndarray, bin2: np.ndarray, counts: np.ndarray | None = None
    ) -> np.ndarray:
        """The natural log of :meth:`factors`."""
        return np.log(self.factors(bin1, bin2, counts))

    def observe(self, bin1: np.ndarray, bin2: np.ndarray, counts: np.ndarray) -> Observations:
        offsets = self.offsets(bin1, bin2, counts)
        variance = self.variance[bin1 - self.first] + self.variance[bin2 - self.first]
        if self.signal.any():
            # The share of background is read from the pixel's total, which has its own error.
            raised = counts * (1 + (1 + counts.sum(axis=1, keepdims=True)) ** -0.5)
            error = np.ptp(self.offsets(bin1, bin2, raised) - offsets, axis=1)
            variance += error**2 * counts.shape[1] / 2
        keys = (bin1.astype(np.int64) << 32) + bin2
        return Observations(counts, offsets, bin2 - bin1, variance, keys)

    def factor_ratio(self, contrast: Contrast) -> np.ndarray:
        """log2 of the test side's bin factor over the reference's; NaN where masked."""
        return np.where(self.testable, contrast.difference(np.log2(self.bin_factors)), np.nan)


MODEL = Key[Model]("model")
"""``MODEL.of(shard)`` covers the shard's ``filled`` rows."""


# In the kernels, unsigned indices spare the compiler a test for negative ones.


@kernel
def _multiply(
    rows: np.ndarray,
    indptr: np.ndarray,
    cols: np.ndarray,
    samples: Any,
    contigs: tuple[int, np.ndarray, np.ndarray],
    terms: tuple[np.ndarray, ...],
    signal: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Fill in exp(f + u + u + δ), and say whether background has to be added."""
    first, contig_start, contig_stop = contigs
    trend, bins, segment, inside = terms
    background = False
    for r in range(len(rows)):
        i = np.uint32(rows[r] - first)
        origin, stop, own = np.uint32(contig_start[i] - first), contig_stop[i], segment[i]
        background |= stop > 0 and signal[origin] > 0
        start, end = np.uint64(indptr[r]), np.uint64(indptr[r + 1])
        while end > start and cols[end - np.uint64(1)] >= stop:
            end -= np.uint64(1)
            for k in range(len(samples)):
                out[end, k] = 1.0
        for p in range(start, end):
            j = np.uint32(cols[p] - first)
            for k in range(len(samples)):
                out[p, k] = trend[origin + j - i, k] * bins[i, k] * bins[j, k]
        for p in range(start, end if own else start):
            if segment[cols[p] - first] == own:
                for k in range(len(samples)):
                    out[p, k] *= inside[i, k]
    return background


@kernel
def _add_background(
    bin1: np.ndarray,
    bin2: np.ndarray,
    contigs: tuple[int, np.ndarray, np.ndarray],
    terms: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """Mix the samples' shares of the signal with their background. The factors keep their sum."""
    first, contig_start, contig_stop = contigs
    background, signal, visibility, totals = terms
    for p in range(len(bin1)):
        i, j = bin1[p] - first, bin2[p] - first
        if bin2[p] >= contig_stop[i] or not signal[contig_start[i] - first]:
            continue
        added = scale = 0.0
        for k in range(out.shape[1]):
            added += background[i, k] * background[j, k]
            scale += out[p, k]
        own = float(signal[contig_start[i] - first + j - i]) * visibility[i] * visibility[j]
        if not np.isnan(totals[p]):
            # The best linear estimate of this pixel's signal, from the usual one and its reads.
            gain = own**2 / (own**2 + _SIGNAL_SHAPE * (own + added))
            own += gain * (max(totals[p] - added, 0.0) - own)
        for k in range(out.shape[1]):
            reads = own * out[p, k] / scale + background[i, k] * background[j, k]
            out[p, k] = scale * reads / (own + added)

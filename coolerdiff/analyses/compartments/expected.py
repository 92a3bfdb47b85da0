"""Observed over expected at long range, summed over classes of bins without a dense matrix.

Sample k expects P_k(j − i) v_ki v_kj reads in pixel (i, j). Both factors are fitted to the
long-range reads alone, so a bin's share of such reads has no part in its score. In a sum, a
pixel's observed over expected has the weight g(j − i) u_i u_j. That is the same in every sample,
so a change of decay or of visibility does not change which partners a bin is judged by.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from coolerdiff.analyses.decay.background import emptiest_level, missing_background
from coolerdiff.analyses.decay.reads import sum_reads
from coolerdiff.block import Block
from coolerdiff.jit import kernel
from coolerdiff.stats.trend import distance_groups

# Fewer bins than this hold too few stretches of each compartment.
LEAST_BINS = 30
# A bin needs so many long-range reads in every sample, and a step of P so many.
_BIN_READS, _STEP_READS = 10, 100
_ROUNDS = 15
# g is this power of P. At 1 the nearest partners would decide, and at 0 the noisiest.
_POWER = 0.5
# A count is cut to this many times one more than its expected: the rest is a repeat or a junction.
_HOT = 10.0


class Sums(NamedTuple):
    """Weighted means of observed over expected and their counting variance, by row class, column
    class and sample, and the ``weight`` behind each pair of classes.
    """

    ratio: np.ndarray
    variance: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Expected:
    """P, v, g and u. g is 0 on diagonals that are left out, and u in bins that are.

    Sums count each sample as if its P had ``background`` more at every distance.
    """

    decay: np.ndarray
    visibility: np.ndarray
    by_distance: np.ndarray
    by_bin: np.ndarray
    background: np.ndarray

    @property
    def usable(self) -> np.ndarray:
        return self.by_bin > 0

    @classmethod
    def fit(
        cls, blocks: Iterable[Block], testable: np.ndarray, n_samples: int, nearest: int
    ) -> "Expected | None":
        """From the diagonal ``nearest`` on. None if too few bins have reads there."""
        reads = sum_reads(blocks, testable, n_samples, nearest, nearest)
        usable = reads.far.min(axis=1) >= _BIN_READS
        if not np.array_equal(usable, testable):
            reads = sum_reads(blocks, usable, n_samples, nearest, nearest)
        if np.sum(usable := reads.far.min(axis=1) > 0) < LEAST_BINS:
            return None
        # Some maps are stored only up to a distance.
        stop = min(np.flatnonzero(own)[-1] for own in reads.by_diagonal.T) + 1
        starts = nearest + _steps(reads.by_diagonal[:stop], nearest)
        totals = np.add.reduceat(reads.by_diagonal[nearest:stop], starts - nearest)
        decay, visibility = np.zeros_like(reads.far), usable[:, None] * np.ones(n_samples)
        for _ in range(_ROUNDS):
            pairs = np.add.reduceat(_pairs(visibility)[:stop], starts)
            decay[nearest:stop] = np.repeat(totals / pairs, np.diff([*starts, stop]), axis=0)
            reach = np.maximum(_spread(decay, visibility), 1e-9)
            visibility = np.sqrt(visibility * reads.far / reach)
        weights = _middle(decay) ** _POWER, _middle(visibility)
        return cls(decay, visibility, *weights, np.zeros(n_samples))

    def with_equal_background(self) -> "Expected":
        counted = self.by_distance > 0
        pixels = _pairs(self.usable[:, None].astype(float))[counted, 0]
        reads = self.decay[counted] * pixels[:, None]
        level, mean = emptiest_level(reads, pixels), reads.sum(axis=0) / pixels.sum()
        return replace(self, background=missing_background(level, mean))

    def sums(self, blocks: Iterable[Block], rows: np.ndarray, columns: np.ndarray) -> Sums:
        """``rows`` and ``columns`` give each bin's class on the two axes."""
        weight, decay = self._weights(self.by_distance, rows, columns), self.decay + self.background
        sums = np.zeros((*weight.shape, len(self.background), 2))
        for block in blocks:
            _add(*block, decay, self.visibility, self.by_distance, self.by_bin, rows, columns, sums)
        for k in np.flatnonzero(self.background):
            added = self.by_distance * self.background[k] / decay[:, k]
            sums[:, :, k, 0] += self._weights(added, rows, columns)
        divisor = np.where(weight > 0, weight, np.inf)[..., None]
        return Sums(sums[..., 0] / divisor, sums[..., 1] / divisor**2, weight)

    def _weights(
        self, by_distance: np.ndarray, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """The summed weight of all pixels, empty ones too, in each pair of classes."""
        weight = np.zeros((rows.max() + 1, columns.max() + 1))
        # A few classes at a time keep the memory linear in the bins.
        for some in np.array_split(np.arange(weight.shape[1]), -(-weight.shape[1] // 16)):
            members = (columns[:, None] == some) * self.by_bin[:, None]
            reach = _spread(by_distance[:, None], members)
            # Where there is no pixel, the transform leaves rounding errors.
            reach[reach < 1e-10 * reach.max()] = 0
            for column, own in zip(some, reach.T, strict=True):
                weight[:, column] = np.bincount(rows, own * self.by_bin)
        return weight


def _steps(reads: np.ndarray, nearest: int) -> np.ndarray:
    """Where each step of P begins, counted from the diagonal ``nearest``."""
    reached = np.cumsum(reads[nearest:], axis=0)
    starts, before = [0], np.zeros(reads.shape[1])
    for start in np.flatnonzero(np.diff(distance_groups(len(reads))[nearest:])) + 1:
        now = reached[start - 1]
        if min((now - before).min(), (reached[-1] - now).min()) >= _STEP_READS:
            starts.append(int(start))
            before = now
    return np.array(starts)


def _middle(factors: np.ndarray) -> np.ndarray:
    """The samples' geometric mean, or 0."""
    with np.errstate(divide="ignore"):
        return np.exp(np.log(factors).mean(axis=1))


def _pairs(values: np.ndarray) -> np.ndarray:
    """For each column and diagonal d, the sum over i of ``values[i] * values[i + d]``."""
    size = fft.next_fast_len(2 * len(values), real=True)
    return fft.irfft(np.abs(fft.rfft(values, size, axis=0)) ** 2, size, axis=0)[: len(values)]


def _spread(by_distance: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each column and bin i, the sum over j ≠ i of ``by_distance[|i − j|] * values[j]``."""
    size = fft.next_fast_len(2 * len(values), real=True)
    both_ways = 2 * fft.rfft(by_distance, size, axis=0).real
    return fft.irfft(both_ways * fft.rfft(values, size, axis=0), size, axis=0)[: len(values)]


@kernel
def _add(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    decay: np.ndarray,
    visibility: np.ndarray,
    by_distance: np.ndarray,
    by_bin: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            distance = np.uint32(j - i)
            weight = by_distance[distance] * by_bin[i] * by_bin[j]
            if weight > 0:
                a, b = np.uint32(rows[i]), np.uint32(columns[j])
                c, d = np.uint32(rows[j]), np.uint32(columns[i])
                for k in range(counts.shape[1]):
                    expected = decay[distance, k] * visibility[i, k] * visibility[j, k]
                    each = weight / expected
                    value = each * min(counts[p, k], _HOT * (1 + expected))
                    sums[a, b, k, 0] += value
                    sums[a, b, k, 1] += value * each
                    sums[c, d, k, 0] += value
                    sums[c, d, k, 1] += value * each

"""Observed over expected at long range, summed over classes of bins without a dense matrix.

Sample k expects P_k(j − i) v_ki v_kj reads in pixel (i, j). Both factors are fitted to the
long-range reads alone, so a bin's share of such reads has no part in its score. In a sum, a
pixel's observed over expected has the weight g(j − i) u_i u_j. That is the same in every sample,
so a change of decay or of visibility does not change which partners a bin is judged by.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from coolerdiff.block import Block, unrolled
from coolerdiff.jit import kernel
from coolerdiff.measure.background import emptiest_mean, missing_background
from coolerdiff.measure.decay import sum_reads
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS, distance_groups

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

    Sums count each sample as if pixel (i, j) held ``background[i] * background[j]`` more reads.
    """

    decay: np.ndarray
    visibility: np.ndarray
    by_distance: np.ndarray
    by_bin: np.ndarray
    background: np.ndarray

    @property
    def usable(self) -> np.ndarray:
        return self.by_bin > 0

    def on_every_other_diagonal(self, first: int) -> "Expected":
        kept = np.arange(len(self.by_distance)) % 2 == first
        return replace(self, by_distance=self.by_distance * kept)

    def sums(self, blocks: Iterable[Block], rows: np.ndarray, columns: np.ndarray) -> Sums:
        """``rows`` and ``columns`` give each bin's class on the two axes."""
        return Sums(*(own[0] for own in self.sums_by_band(blocks, rows, columns, np.zeros(0))))

    def sums_by_band(
        self, blocks: Iterable[Block], rows: np.ndarray, columns: np.ndarray, cuts: np.ndarray
    ) -> Sums:
        """With a first axis for the bands of diagonals before, between and from these ``cuts``."""
        band = np.searchsorted(cuts, np.arange(len(self.by_distance)), "right")

        def class_sums(by_distance: np.ndarray, by_bin: np.ndarray) -> np.ndarray:
            each = (by_distance * (band == k) for k in range(len(cuts) + 1))
            return np.array([_class_sums(own, by_bin, rows, columns) for own in each])

        weight, n_samples = class_sums(self.by_distance, self.by_bin), self.decay.shape[1]
        sums = np.zeros((*weight.shape, n_samples, 2))
        factors = self.decay, self.visibility, self.by_distance, self.by_bin
        for block in blocks:
            _add(*block, unrolled(n_samples), *factors, band, rows, columns, sums)
        for k in np.flatnonzero(self.background.any(axis=0)):
            by_distance = over(self.by_distance, self.decay[:, k])
            by_bin = over(self.by_bin * self.background[:, k], self.visibility[:, k])
            sums[..., k, 0] += class_sums(by_distance, by_bin)
        divisor = weight[..., None]
        return Sums(over(sums[..., 0], divisor), over(sums[..., 1], divisor**2), weight)


def fit_expected(
    blocks: Iterable[Block],
    testable: np.ndarray,
    n_samples: int,
    nearest: int,
    trans_mean: np.ndarray | None = None,
) -> list[Expected]:
    """From the diagonal ``nearest`` on: for the samples as they are, and at equal background.

    The list is empty if too few bins have reads there.
    """
    reads = sum_reads(blocks, testable, n_samples, ARTEFACT_DIAGONALS, nearest)
    usable = reads.far.min(axis=1) >= _BIN_READS
    if not np.array_equal(usable, testable):
        reads = sum_reads(blocks, usable, n_samples, ARTEFACT_DIAGONALS, nearest)
    if np.sum(usable := reads.far.min(axis=1) > 0) < LEAST_BINS:
        return []
    # Some maps are stored only up to a distance.
    stop = min(np.flatnonzero(own)[-1] for own in reads.by_diagonal.T) + 1
    edges = _steps(reads.by_diagonal[:stop], nearest)
    far = reads.far * usable[:, None]
    decay, visibility = _factors(reads.by_diagonal, far, edges)
    weights = _middle(decay) ** _POWER, _middle(visibility)

    # Random ligation goes by all of a bin's reads, and not by its long-range ones.
    coverage = (reads.near + far) * usable[:, None]
    coverage /= coverage.sum(axis=0) / usable.sum()
    counted, pairs = reads.by_diagonal[nearest:stop], _pairs(coverage)
    missing = missing_background(
        emptiest_mean(counted, pairs[nearest:stop], trans_mean),
        counted.sum(axis=0) / pairs[nearest:stop].sum(axis=0),
    )
    background = coverage * np.sqrt(missing)
    more = background * _spread(1.0 * (decay > 0), background)
    equalized = _factors(reads.by_diagonal + missing * pairs, far + more, edges)
    return [
        Expected(decay, visibility, *weights, np.zeros_like(background)),
        Expected(*equalized, *weights, background),
    ]


def _factors(
    by_diagonal: np.ndarray, by_bin: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The P and v that give these sums of reads, with P level between the ``edges``."""
    starts, stop = edges[:-1], edges[-1]
    totals = np.add.reduceat(by_diagonal[:stop], starts)
    decay, visibility = np.zeros_like(by_bin), 1.0 * (by_bin > 0)
    for _ in range(_ROUNDS):
        pairs = np.add.reduceat(_pairs(visibility)[:stop], starts)
        decay[edges[0] : stop] = np.repeat(totals / pairs, np.diff(edges), axis=0)
        visibility = np.sqrt(visibility * over(by_bin, _spread(decay, visibility)))
    return decay, visibility


def _class_sums(
    by_distance: np.ndarray, by_bin: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """The product of the factors, summed over all pixels of each pair of classes."""
    sums = np.zeros((rows.max() + 1, columns.max() + 1))
    # A few classes at a time keep the memory linear in the bins.
    for some in np.array_split(np.arange(sums.shape[1]), -(-sums.shape[1] // 16)):
        reach = _spread(by_distance[:, None], (columns[:, None] == some) * by_bin[:, None])
        # Where there is no pixel, the transform leaves rounding errors.
        reach[reach < 1e-10 * reach.max()] = 0
        for column, own in zip(some, reach.T, strict=True):
            sums[:, column] = np.bincount(rows, own * by_bin)
    return sums


def over(values: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where there is nothing to divide by."""
    return values / np.where(divisor > 0, divisor, np.inf)


def _steps(reads: np.ndarray, nearest: int) -> np.ndarray:
    """The edges of the steps of P, from the diagonal ``nearest`` to the end of ``reads``."""
    reached = np.cumsum(reads[nearest:], axis=0)
    starts, before = [0], np.zeros(reads.shape[1])
    for start in np.flatnonzero(np.diff(distance_groups(len(reads))[nearest:])) + 1:
        now = reached[start - 1]
        if min((now - before).min(), (reached[-1] - now).min()) >= _STEP_READS:
            starts.append(int(start))
            before = now
    return np.append(nearest + np.array(starts), len(reads))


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
    samples: Any,
    decay: np.ndarray,
    visibility: np.ndarray,
    by_distance: np.ndarray,
    by_bin: np.ndarray,
    band: np.ndarray,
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
                own = np.uint32(band[distance])
                for k in range(len(samples)):
                    expected = decay[distance, k] * visibility[i, k] * visibility[j, k]
                    each = weight / expected
                    value = each * min(counts[p, k], _HOT * (1 + expected))
                    sums[own, a, b, k, 0] += value
                    sums[own, a, b, k, 1] += value * each
                    sums[own, c, d, k, 0] += value
                    sums[own, c, d, k, 1] += value * each

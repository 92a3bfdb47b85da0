"""Peaks: runs of other ends whose pooled reads stand above CHiCAGO's background.

Given a pair's total, how its reads split between the samples is independent of it. So peaks that
are chosen on the totals can be tested as if they had been named in advance.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from coolerdiff.chicago.model.background import Background
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import Pairs, look_up, pair_keys, split_keys
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.jit import allocating_kernel
from coolerdiff.stats.rows import Rows

# The log likelihood ratio that a peak must reach near its bait. That is a p of 0.007, and so about
# a CHiCAGO score of 5. Further out, CHiCAGO's weights raise it.
THRESHOLD = 3.0
# CHiCAGO fits its dispersion with the peaks left in, so strong peaks would hide the weak ones.
# The background is taken to scatter by at most half of its mean, which is this size.
LEAST_SIZE = 4.0
# A loop's anchor is seldom wider than this. The limits in fragments bound the time of the search.
_WINDOW_BP, _WINDOW_FRAGMENTS = 40_000, (5, 64)


@dataclass(frozen=True)
class Peaks(Rows):
    """Sorted, and apart from each other. ``first`` and ``last`` are keys of pairs.

    ``reads`` and ``expected`` are pooled. ``evidence`` is the log likelihood ratio.
    """

    first: np.ndarray
    last: np.ndarray
    reads: np.ndarray
    expected: np.ndarray
    evidence: np.ndarray

    def holding(self, keys: np.ndarray) -> np.ndarray:
        """The peak that each pair lies in, or -1."""
        peak = self.first.searchsorted(keys, "right") - 1
        return np.where(keys <= np.append(self.last, -1)[peak], peak, -1)

    def baits_inside(self, design: Design) -> tuple[np.ndarray, np.ndarray]:
        """Each peak that has a bait among its other ends, and that bait."""
        baits = design.fragments.baits
        low = baits.searchsorted(split_keys(self.first)[1])
        high = baits.searchsorted(split_keys(self.last)[1], "right")
        return np.repeat(np.arange(len(self)), high - low), _ranges(low, high)

    def once(self, design: Design) -> "Peaks":
        """Two baits' peaks on each other are made of the same reads, so keep the stronger."""
        peak, bait = self.baits_inside(design)
        own = design.fragments.baits[split_keys(self.first)[0][peak]]
        twin = self.holding(pair_keys(bait, own))
        peak, twin = peak[twin >= 0], twin[twin >= 0]
        kept = np.ones(len(self), bool)
        order = np.lexsort((peak, -self.evidence[peak]))
        for stronger, weaker in zip(peak[order], twin[order], strict=True):
            kept[weaker] &= not kept[stronger]
        return self[kept]


def find_peaks(pooled: Pairs, model: Background, design: Design, least_reads: float) -> Peaks:
    """The peaks in one block of rows that ``model`` covers."""
    fragments = design.fragments
    width = int(np.clip(_WINDOW_BP / fragments.mean_length, *_WINDOW_FRAGMENTS))
    keys = _candidates(pooled, width, least_reads)
    pairs = fragments.pairs(*split_keys(keys), look_up(pooled.keys, pooled.count, keys, 0))
    gap = np.abs(pairs.other - fragments.baits[pairs.bait])
    counted = model.covers(pairs) & design.fits_length[pairs.other]
    counted &= gap > design.settings.remove_adjacent
    brownian, noise = np.zeros((2, len(pairs)))
    brownian[counted], noise[counted] = model.means(pairs[counted])

    weights = Weights.of(design.settings)
    cost = THRESHOLD + weights.log_prior(np.array(0)) - weights.log_prior(pairs.span)
    # No peak spans a gap in the candidates, the bait itself or the end of a chromosome.
    breaks = (np.diff(keys, prepend=-2) != 1) | (gap == 0)
    breaks |= np.diff(fragments.chrom[pairs.other], prepend=-1) != 0
    size = max(model.dispersion, LEAST_SIZE)
    start, evidence = best_windows(
        pairs.count, brownian, noise, cost, breaks, size, width, least_reads
    )
    last = np.flatnonzero(start >= 0)
    first, last, evidence = _join_touching(start[last], last, evidence[last], breaks, 2 * width)
    reads, expected = (np.append(0, x.cumsum(dtype=float)) for x in (pairs.count, brownian + noise))
    reads, expected = (running[last + 1] - running[first] for running in (reads, expected))
    return Peaks(keys[first], keys[last], reads, expected, evidence)


@allocating_kernel
def best_windows(
    counts: np.ndarray,
    brownian: np.ndarray,
    noise: np.ndarray,
    cost: np.ndarray,
    breaks: np.ndarray,
    size: float,
    width: int,
    least_reads: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The windows that do not overlap, and have the greatest sum of evidence less ``cost``.

    Each Brownian mean scatters by itself, with a variance of mean² / ``size``. The noise is known
    only for a pool of baits, so it is as uncertain, but alike for a whole window. Returns, at the
    last row of each window, its first row and its evidence; at other rows, the first is -1.
    """
    n, mean = len(counts), brownian + noise
    best, start, evidence = np.zeros(n + 1), np.full(n, -1), np.zeros(n)
    for last in range(n):
        best[last + 1] = best[last]
        if counts[last] <= mean[last]:
            continue
        reads = expected = squares = shared = 0.0
        for first in range(last, max(last - width, -1), -1):
            reads += counts[first]
            expected += mean[first]
            squares += brownian[first] ** 2
            shared += noise[first]
            if counts[first] > mean[first] and reads >= least_reads and reads > expected:
                ratio = log_likelihood_ratio(reads, expected, (squares + shared**2) / size)
                total = best[first] + ratio - cost[last]
                if total > best[last + 1]:
                    best[last + 1], start[last], evidence[last] = total, first, ratio
            if breaks[first]:
                break
    row = n - 1
    while row >= 0:  # Trace back, and forget the windows that the best choice does not use.
        first = start[row] if start[row] >= 0 else row
        start[first:row] = -1
        row = first - 1
    return start, evidence


@allocating_kernel
def log_likelihood_ratio(reads: float, mean: float, extra: float) -> float:
    """Of a negative binomial whose mean is ``reads``, against one whose mean is ``mean``."""
    mean = max(mean, 1e-6)
    size = mean**2 / max(extra, 1e-6 * mean**2)
    return reads * log(reads / mean) - (reads + size) * log((reads + size) / (mean + size))


def _candidates(pooled: Pairs, width: int, least_reads: float) -> np.ndarray:
    """The keys of all pairs, with reads or not, in windows that hold enough reads."""
    keys, total = pooled.keys, np.append(0, pooled.count.cumsum(dtype=np.int64))
    stop = keys.searchsorted(keys + width)
    enough = total[stop] - total[:-1] >= least_reads
    low, high = keys[enough], keys[stop[enough] - 1] + 1
    return _ranges(np.maximum(low, np.append(0, high[:-1])), high)


def _join_touching(
    first: np.ndarray, last: np.ndarray, evidence: np.ndarray, breaks: np.ndarray, widest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A summit and its shoulders are one peak. A longer run is a domain, whose parts may differ."""
    if not len(first):
        return first, last, evidence
    opens = (first != np.append(-2, last[:-1]) + 1) | breaks[first]
    run = opens.cumsum() - 1
    opens |= (np.bincount(run, last - first + 1) > widest)[run]
    heads = np.flatnonzero(opens)
    return first[heads], np.maximum.reduceat(last, heads), np.add.reduceat(evidence, heads)


def _ranges(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The whole numbers from each ``low`` up to its ``high``, one range after another."""
    sizes = high - low
    return np.repeat(high - sizes.cumsum(), sizes) + np.arange(sizes.sum())

"""Pairs of peaks, as in HiChIP, where the bin factors may not multiply.

If either end can pull a pair down, two peaks of heights a and b share a + b − 1 times the usual
reads, and not a·b. When one of them weakens, the product takes out too much, and the loop seems to
gain. Real libraries lie between the two rules, so a change must hold under both.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coolerdiff.measure.boxes import Boxes
from coolerdiff.normalization.model import Model
from coolerdiff.stats.counts import CountTest
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.ratios import running_median

# A peak has, in some sample, this many times the median coverage of so many bins around it.
_HEIGHT, _SURROUNDINGS = 1.75, 21


@dataclass(frozen=True)
class Peaks:
    """Running sums over the bins from ``first`` on, with a column per sample: of each bin's
    coverage relative to its surroundings, and of what the peaks have above 1.
    """

    first: int
    is_peak: np.ndarray
    heights: np.ndarray
    excess: np.ndarray

    @classmethod
    def of(cls, model: Model) -> Self:
        at = np.flatnonzero(model.testable)
        rows = slice(at[0], at[-1] + 1) if len(at) else slice(0, 0)
        own, all_factors = model.testable[rows], model.bin_factors[rows]
        factors, heights = all_factors[own], np.zeros(all_factors.shape)
        coverage = model.visibility[at, None] * factors / factors.mean(axis=1, keepdims=True)
        heights[own] = coverage / _surroundings(coverage, model.contig_start[at])
        is_peak = heights.max(axis=1) >= _HEIGHT
        excess = np.maximum(heights - 1, 0) * is_peak[:, None]
        # Where no bin factor was taken out, none can have been too large.
        is_peak &= np.ptp(all_factors, axis=1) > 0
        sums = (np.cumsum(np.pad(x, [(1, 0), (0, 0)]), axis=0) for x in (heights, excess))
        return cls(model.first + rows.start, is_peak, *sums)

    def additive(self, boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
        """The boxes that join two peaks, and what their offsets gain if the peaks add."""
        top, bottom, left, right = (np.clip(e - self.first, 0, len(self.is_peak)) for e in boxes)
        n_peaks = np.r_[0, np.cumsum(self.is_peak)]
        pairs = np.flatnonzero((n_peaks[bottom] > n_peaks[top]) & (n_peaks[right] > n_peaks[left]))
        down, across = (
            (self.excess[stop] - self.excess[start]) / (self.heights[stop] - self.heights[start])
            for start, stop in ((top[pairs], bottom[pairs]), (left[pairs], right[pairs]))
        )
        shift = np.log1p(-down * across)
        return pairs, shift - shift.mean(axis=1, keepdims=True)

    def outcome(
        self, test: CountTest, observed: Observations, boxes: Boxes, min_lfc: float
    ) -> Outcome:
        """The test of what was ``observed`` in the ``boxes``, with the larger p of both rules."""
        outcome = test.outcome(observed, min_lfc)
        if not self.is_peak.any():
            return outcome
        pairs, shift = self.additive(boxes)
        if len(pairs):
            own = observed[pairs]
            offsets = own.offsets + shift
            added = test.outcome(replace(own, offsets=offsets), min_lfc)
            # Effects of opposite signs leave a rule in between under which nothing changed.
            outcome[pairs] = outcome[pairs].surviving(added, test.contrast)
        return outcome


def _surroundings(coverage: np.ndarray, contig: np.ndarray) -> np.ndarray:
    """The running median within each contig, which is mirrored at its ends."""
    if not len(contig):
        return coverage
    margin = _SURROUNDINGS // 2
    parts = np.split(np.arange(len(contig)), np.flatnonzero(np.diff(contig)) + 1)
    padded = np.concatenate([np.pad(own, margin, mode="reflect") for own in parts])
    places = np.concatenate([own + (2 * k + 1) * margin for k, own in enumerate(parts)])
    return running_median(coverage[padded], _SURROUNDINGS)[places]

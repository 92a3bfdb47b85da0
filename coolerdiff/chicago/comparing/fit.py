"""From the samples' counts to peaks, each with a count and an offset per sample."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coolerdiff.chicago.comparing.counts import CountsOnDisk, add_up, counts_at
from coolerdiff.chicago.comparing.peaks import Peaks, find_peaks
from coolerdiff.chicago.comparing.samples import Samples
from coolerdiff.chicago.comparing.shares import N_CIS, Shares, distance_class
from coolerdiff.chicago.comparing.visibility import confirmed, evidence_in_cis, log_visibility
from coolerdiff.chicago.model.background import Background
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import Pairs, split_keys
from coolerdiff.engine.progress import track
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.observations import Observations

logger = logging.getLogger(__name__)

_PROFILES: Key[tuple[Pairs, np.ndarray]] = Key("profiles")
# A bait's profile goes this much further than its farthest peak.
_MARGIN = 1.1
# The offset of a sample that says nothing of a peak. Its count of 0 then has no weight in a fit.
_ABSENT = -25.0
# With fewer peaks than this, ordinary pairs make up the number from which noise is learnt.
_FOR_NOISE = 500
# Below this background per sample, counting noise outweighs every other kind. This many reads in
# such pairs measure it to some 3%.
_SPARSE_READS, _LEAST_READS = 1, 2000


@dataclass(frozen=True)
class Profile:
    """Pooled pairs, their pooled background, and each sample's count and expected share."""

    pairs: Pairs
    background: np.ndarray
    counts: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Fit:
    """What all contrasts share. ``reads`` holds each sample's cis and trans reads."""

    design: Design
    model: Background
    shares: Shares
    peaks: Peaks
    reads: np.ndarray
    scratch: Scratch

    @classmethod
    def of(cls, samples: Samples, least_reads: float, folder: Path) -> "Fit":
        design, fragments = samples.design, samples.design.fragments
        logger.debug("Fitting the background of the pooled samples")
        sums = (add_up(parts, fragments) for parts in zip(*samples.counts, strict=True))
        sums = (pairs[samples.known[pairs.other]] for pairs in sums)
        pool = CountsOnDisk.write(folder / "pooled", sums, fragments)
        model = Background.fit(pool, design)

        survey = _Survey(samples, model)
        scratch, found = Scratch(folder), []
        blocks = zip(pool, *samples.counts, strict=True)
        with scratch.appending(_PROFILES) as keep:
            for pooled, *parts in track(blocks, "Finding peaks", pool.n_blocks):
                pooled = pooled[model.covers(pooled)]
                found.append(peaks := find_peaks(pooled, model, design, least_reads))
                shown = pooled[_in_profile(pooled, peaks, design)]
                counts = counts_at(parts, shown)
                keep((shown, counts.astype(np.min_scalar_type(counts.max(initial=0)))))
                survey.add(parts, peaks, shown, counts)
        peaks = Peaks.join(found).once(design)
        return cls(design, model, survey.shares(), peaks, survey.totals, scratch)

    def profiles(self) -> Iterator[Profile]:
        """Block by block, the pairs around each bait and those in its peaks."""
        for pairs, counts in self.scratch.load_each(_PROFILES):
            brownian, noise = self.model.means(pairs)
            # CHiCAGO fits its distance function to all reads, so in cis that holds the noise too.
            background = np.maximum(brownian, noise)
            shares = self.shares.of(pairs, background, noise)
            yield Profile(pairs, background, counts.astype(float), shares)

    def observe(self, least_reads: float) -> tuple[Observations, Observations]:
        """The peaks, and any ordinary pairs that are needed to learn the noise."""
        counts, expected = np.zeros((2, len(self.peaks), self.reads.shape[1]))
        ordinary, is_bait = [], self.design.fragments.is_bait
        for profile in self.profiles():
            pairs, peak = profile.pairs, self.peaks.holding(profile.pairs.keys)
            own, inside = pairs.count[:, None] * profile.shares, peak >= 0
            np.add.at(counts, peak[inside], profile.counts[inside])
            np.add.at(expected, peak[inside], own[inside])
            if len(self.peaks) < _FOR_NOISE:
                rows = ~inside & (pairs.count >= least_reads) & ~is_bait[pairs.other]
                ordinary.append(self._observed(pairs.keys[rows], profile.counts[rows], own[rows]))
        peaks = self._observed(self.peaks.first, counts, expected)
        more = Observations.join([peaks[np.zeros(0, int)], *ordinary])
        wanted = np.linspace(0, len(more), max(_FOR_NOISE - len(peaks), 0), False).astype(int)
        return peaks, more[np.unique(wanted[wanted < len(more)])]

    def scatter(self) -> tuple[float, float]:
        """What the pairs outside the peaks tell of the noise, where there are no replicates.

        Pearson's χ² per degree of freedom is φ + V·x, where x grows with a pair's reads. So sparse
        pairs give φ, which duplicate reads raise, and deep ones V, the variance of a log ratio.
        """
        sparse, deep = np.zeros(2), np.zeros(3)
        for profile in self.profiles():
            rows = (self.peaks.holding(profile.pairs.keys) < 0) & (profile.shares > 0).all(axis=1)
            counts, shares = profile.counts[rows], profile.shares[rows]
            total, df = counts.sum(axis=1), counts.shape[1] - 1
            chi2 = np.sum((counts - total[:, None] * shares) ** 2 / shares, axis=1) / total / df
            few = profile.background[rows] < _SPARSE_READS * (df + 1)
            sparse += total[few] @ chi2[few], total[few].sum()
            x = (total - 1) * (1 - np.sum(shares**2, axis=1)) / df / 2
            weights = x / (1 + Assumed.PIXEL_RATIO_VARIANCE.size * x) ** 2
            deep += weights @ chi2, weights.sum(), weights @ x
        duplication = max(sparse[0] / sparse[1], 1) if sparse[1] >= _LEAST_READS else 1.0
        return duplication, max(deep[0] - duplication * deep[1], 0) / max(deep[2], 1)

    def _observed(self, keys: np.ndarray, counts: np.ndarray, expected: np.ndarray) -> Observations:
        pairs = self.design.fragments.pairs(*split_keys(keys), counts.sum(axis=1))
        known = expected > 0
        logs = np.log(np.where(known, expected, 1))
        logs -= logs.sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
        offsets, kilobases = np.where(known, logs, _ABSENT), np.abs(pairs.distance) // 1000
        return Observations(counts, offsets, kilobases, self.shares.error(pairs), keys)


def _in_profile(pooled: Pairs, peaks: Peaks, design: Design) -> np.ndarray:
    """The pairs in peaks, and those within ``maxLBrownEst`` of a bait or out to its last peak."""
    inside = peaks.holding(pooled.keys) >= 0
    reach = np.full(len(design.fragments.baits), float(design.settings.max_distance))
    np.fmax.at(reach, pooled.bait[inside], _MARGIN * pooled[inside].span)
    return inside | (pooled.span <= reach[pooled.bait])


def present(observed: Observations) -> np.ndarray:
    """Whether each sample takes part in each row."""
    return observed.offsets > _ABSENT


class _Survey:
    """Sums over the reads outside the peaks, block by block.

    ``reads`` is by bait, class of distance and sample: as they are, and over their visibility.
    """

    def __init__(self, samples: Samples, model: Background) -> None:
        self.samples, self.model = samples, model
        self.log_visibility = log_visibility(samples.trans_reads, samples.design.fragments)
        n_baits, n_samples = samples.passed.shape
        self.reads = np.zeros((2, n_baits, N_CIS + 1, n_samples))
        self.totals, self.evidence = np.zeros((2, n_samples), np.int64), np.zeros(2)
        self.reach = np.zeros(n_samples, np.int64)
        self.bait_pairs: list[tuple[Pairs, np.ndarray]] = []

    def add(self, parts: Sequence[Pairs], peaks: Peaks, shown: Pairs, counts: np.ndarray) -> None:
        is_bait = self.samples.design.fragments.is_bait
        for k, pairs in enumerate(parts):
            self.totals[:, k] += np.bincount(pairs.trans, pairs.count, 2).astype(np.int64)
            self.reach[k] = np.abs(pairs.distance).max(initial=self.reach[k])
            plain = self.model.covers(pairs) & ~is_bait[pairs.other]
            pairs = pairs[plain & (peaks.holding(pairs.keys) < 0)]
            cells = pairs.bait * (N_CIS + 1) + distance_class(pairs.span)
            scaled = pairs.count * np.exp(-self.log_visibility[pairs.other, k])
            for sums, reads in zip(self.reads[..., k], (pairs.count, scaled), strict=True):
                sums += np.bincount(cells, reads, sums.size).reshape(sums.shape)
        outside = peaks.holding(shown.keys) < 0
        baited, plain = outside & is_bait[shown.other], outside & ~is_bait[shown.other]
        self.bait_pairs.append((shown[baited], counts[baited]))
        visibility = self.log_visibility[shown.other[plain]]
        self.evidence += evidence_in_cis(shown.bait[plain], counts[plain], visibility)

    def shares(self) -> Shares:
        samples, strength, power = self.samples, self.model.bait_factors, confirmed(self.evidence)
        passed = samples.passed & np.isfinite(strength)[:, None]
        reads = self.reads[0] ** (1 - power) * self.reads[1] ** power
        visibility = np.exp(power * self.log_visibility)
        shares = Shares.fit(reads, passed, strength, visibility, self.reach, samples.design)
        pairs, counts = zip(*self.bait_pairs, strict=True)
        return shares.with_bait_pairs(Pairs.join(pairs), np.vstack(counts))

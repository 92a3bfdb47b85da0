"""Fitting the model to one region.

The trend and the bin factors are fitted so that every diagonal and every bin has as many reads in
each sample as the model expects. The bin factors are then the ratio of those that balancing each
map would give. Segments and agreement amend them where coverage is not visibility.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from coolerdiff.block import Block
from coolerdiff.normalization import agreement
from coolerdiff.normalization.background import find_background
from coolerdiff.normalization.model import Model
from coolerdiff.normalization.segments import Kind, Stretch, find_stretches
from coolerdiff.normalization.sums import (
    FAR,
    NEAR,
    Strata,
    expected_sums,
    observed_sums,
    usual_density,
)
from coolerdiff.stats.iterate import fixed_point
from coolerdiff.stats.ratios import centred, log_ratio
from coolerdiff.stats.trend import Smoother, usable_pairs

# The precision of a normal prior on u: it matters only to bins with a handful of reads.
_PRIOR = 2.0
# A bin's reads depend on its partners' factors as well, so a full step would overshoot.
_DAMPING = 0.65
# The fit ends when its steps are this small, or this share of a bin factor's sampling error.
_TOLERANCE, _SHARE_OF_ERROR, _MAX_PASSES = 5e-4, 0.1, 50
# Stretches are judged on a fit that is this much rougher.
_ROUGH = 4
# However much background is found, this share of a diagonal's reads is taken for signal.
_LEAST_SIGNAL = 0.1
# The trend stays this close to the one without bin factors, in natural logs.
_LEEWAY = 1.5
# Trans reads have a say on a stretch if their log ratio has a standard error below this.
_TRANS_ERROR = 0.08


@dataclass(frozen=True)
class Surroundings:
    """What the rest of the genome says about a region.

    ``coverage`` is each sample's cis reads in a mean bin. ``trend`` is the genome's f by diagonal,
    for a region too small to have one of its own. ``trans`` holds the trans reads of its bins
    by side, bin and sample. ``ring`` is each diagonal's distance on a circular region.
    """

    resolution: int
    coverage: np.ndarray | None = None
    trend: np.ndarray | None = None
    trans: np.ndarray | None = None
    ring: np.ndarray | None = None


class Fit:
    """The state of one region's fit, which starts with the trend alone and updates ``model``."""

    def __init__(
        self,
        blocks: Iterable[Block],
        strata: Strata,
        pixels: np.ndarray,
        n_samples: int,
        around: Surroundings,
        whole: bool,
    ) -> None:
        """``pixels`` counts each diagonal's non-empty ones. A model that is not ``whole`` has
        neither background nor segments.
        """
        self.model = Model.of_region(len(pixels), n_samples)
        self.model.visibility[:] = strata.visibility
        self._blocks, self._strata, self._usable = blocks, strata, strata.usable
        self._around, self._whole = around, whole
        self._observed = observed_sums(blocks, strata, self.model)
        reads = self._observed.by_diagonal
        self._smoother = Smoother.of(reads, pixels, around.trend, around.ring)
        self._tolerance = max(_TOLERANCE, _SHARE_OF_ERROR * np.sqrt(len(reads) / reads.sum()))
        self.background = (
            find_background(self._observed, strata, around.resolution) if whole else None
        )
        if self.background:
            density, added = usual_density(strata.usable, reads), self.background.density
            self.model.signal[:] = np.maximum(density - added.sum(), _LEAST_SIGNAL * density) + 1e-9
            added = np.outer(usable_pairs(strata.usable), added)
            reads = np.maximum(reads - added, _LEAST_SIGNAL * reads)
        self._curve, self.converged = self._smoother.fit(reads)
        self._first_curve = self._curve.copy()
        self._bins, self._inside = np.zeros(reads.shape), np.zeros((0, reads.shape[1]))
        self._stretches: list[Stretch] = []
        self._update()

    def add_bin_factors(self) -> None:
        """Fit u, and with it the trend and any segments. This takes about five passes."""
        self._expected = trend_alone = expected_sums(self._blocks, self._strata, self.model, False)
        self._curve, self._bins, _ = self._unpack(self._pack() + self._step())
        if self._whole:
            self._stretches = find_stretches(
                self._observed.by_bin.sum(axis=1),
                trend_alone.by_bin.sum(axis=1),
                self._usable,
                self._around.resolution,
            )
        kinds = self._settle_stretches()
        self._converge(self._tolerance)

        usable, observed = self._usable, self._observed.by_bin.sum(axis=0)
        # Both ends of a near pixel lie in the same run of bins, and share its change.
        near = log_ratio(observed[NEAR], trend_alone.by_bin[:, NEAR].sum(axis=0)) / 2 - self._bins
        part = agreement.unshared(self._bins[usable], near[usable], self._far()[usable])
        part *= self.model.segment[usable, None] == 0
        self._bins[usable] -= part
        pooled = np.average(np.exp(part), axis=1, weights=observed.sum(axis=(0, 1)), keepdims=True)
        self.model.excess[usable] = np.exp(part) / pooled
        self._update()
        self._record(kinds)
        self.model.variance[:] = np.sum(1 / (self._expected.by_bin.sum(axis=(0, 1)) + _PRIOR), 1)

    def _settle_stretches(self) -> list[Kind]:
        """Give each stretch a term for its inside, and keep those that prove to need it."""
        if not self._stretches:
            return []
        self._inside = np.zeros_like([stretch.step for stretch in self._stretches])
        self._number_stretches()
        self._observed = observed_sums(self._blocks, self._strata, self.model)
        self._converge(_ROUGH * self._tolerance)
        kinds = [self._kind(*own) for own in zip(self._stretches, self._inside, strict=True)]
        kept = [index for index, kind in enumerate(kinds) if kind]
        self._stretches, self._inside = [self._stretches[k] for k in kept], self._inside[kept]
        self._number_stretches()
        inside = np.delete(
            self._observed.inside, [k + 1 for k, own in enumerate(kinds) if not own], 0
        )
        self._observed = self._observed._replace(inside=inside)
        return [kind for kind in kinds if kind]

    def _number_stretches(self) -> None:
        self.model.segment[:] = 0
        for number, stretch in enumerate(self._stretches, 1):
            self.model.segment[stretch.bins] = number

    def _kind(self, stretch: Stretch, excess: np.ndarray) -> Kind | None:
        touching = self._level(stretch)
        sums = (
            s.by_bin[:, FAR, stretch.bins].sum((0, 1)) for s in (self._observed, self._expected)
        )
        changes = 2 * touching + excess, touching, touching + log_ratio(*sums)
        kind = stretch.kind(changes, self._trans(stretch), self._around.resolution)
        if kind is Kind.DOMAIN and not agreement.stands_out(excess, self._far()[self._usable]):
            return None
        return kind

    def _flanks(self, stretch: Stretch) -> np.ndarray:
        """The usable bins around a stretch that lie in no other, or failing that in any."""
        around = np.arange(len(self._usable))[stretch.flanks(len(self._usable))]
        around = around[self._usable[around]]
        free = around[self.model.segment[around] == 0]
        return free if len(free) else around

    def _level(self, stretch: Stretch) -> np.ndarray:
        """The stretch's u, relative to its flanks."""
        own = self._bins[stretch.bins][self._usable[stretch.bins]]
        return np.median(own, axis=0) - np.median(self._bins[self._flanks(stretch)], axis=0)

    def _trans(self, stretch: Stretch) -> np.ndarray | None:
        """The log ratio of its trans reads to those of its flanks, if there are enough."""
        if (trans := self._around.trans) is None:
            return None
        observed, flanks = trans[:, stretch.bins].sum(1), trans[:, self._flanks(stretch)].sum(1)
        shares = (flanks + 0.5) / (flanks + 0.5).sum(axis=1, keepdims=True)
        expected = observed.sum(axis=1) @ shares
        variance = 2 * np.mean(1 / (expected + 0.5) + 1 / (flanks.sum(axis=0) + 0.5))
        return log_ratio(observed.sum(axis=0), expected) if variance < _TRANS_ERROR**2 else None

    def _far(self) -> np.ndarray:
        return log_ratio(*(s.by_bin[:, FAR].sum(axis=0) for s in (self._observed, self._expected)))

    def _record(self, kinds: list[Kind]) -> None:
        """Keep the terms of copy number. That of a domain only shielded the fit from it."""
        model = self.model
        for stretch, excess, kind in zip(self._stretches, self._inside, kinds, strict=True):
            if kind is Kind.TOUCHING:  # u is the log copy ratio, and δ its negative.
                model.copies[stretch.bins] = np.exp((self._level(stretch) - excess) / 2)
            elif kind is Kind.INSIDE:
                model.copies[stretch.bins] = np.exp(self._level(stretch) + excess)
        for stretch, kind in zip(self._stretches, kinds, strict=True):
            if kind is Kind.DOMAIN:
                model.segment[stretch.bins], model.inside[stretch.bins] = 0, 1

    def _converge(self, tolerance: float) -> None:
        def step(parameters: np.ndarray) -> np.ndarray:
            self._curve, self._bins, self._inside = self._unpack(parameters)
            self._update()
            self._expected = expected_sums(self._blocks, self._strata, self.model, True)
            return self._step()

        solution, self.converged = fixed_point(step, self._pack(), tolerance, _MAX_PASSES)
        self._curve, self._bins, self._inside = self._unpack(solution)
        # A shift common to all bins belongs to the trend.
        free = self._usable & (self.model.segment == 0)
        baseline = centred(np.median(self._bins[free if free.any() else self._usable], axis=0))
        self._bins[self._usable] -= baseline
        self._curve += 2 * baseline

    def _step(self) -> np.ndarray:
        """The change in the parameters that brings the expected sums nearer to the observed."""
        observed, expected = self._observed, self._expected
        reads, fitted = observed.by_bin.sum(axis=(0, 1)), expected.by_bin.sum(axis=(0, 1))
        # Dividing by the mean of observed and expected reads makes this nearly their log ratio.
        bins = (reads - fitted - _PRIOR * self._bins) / ((reads + fitted) / 2 + _PRIOR)
        bins = _DAMPING * centred(bins)
        inside = log_ratio(observed.inside[1:], expected.inside[1:])
        for k, stretch in enumerate(self._stretches):
            # The pixels inside have their own term, so the others set the stretch's mean u.
            usable, own = self._usable[stretch.bins], bins[stretch.bins]
            outside = log_ratio(
                reads[stretch.bins].sum(axis=0) - 2 * observed.inside[k + 1],
                fitted[stretch.bins].sum(axis=0) - 2 * expected.inside[k + 1],
            )
            own[usable] += outside - own[usable].mean(axis=0)
            inside[k] -= 2 * outside
        bins[self._usable] -= bins[self._usable].mean(axis=0)
        curve = self._smoother.step(self._curve, observed.by_diagonal, expected.by_diagonal)
        # Where a sample has no more reads than its background, its trend would fall for ever.
        moved = self._curve + curve - self._first_curve
        curve -= centred(moved - np.clip(moved, -_LEEWAY, _LEEWAY))
        return np.vstack([curve, bins, inside])

    def _pack(self) -> np.ndarray:
        return np.vstack([self._curve, self._bins, self._inside])

    def _unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first, last = len(self._curve), len(self._curve) + len(self._bins)
        return parameters[:first], parameters[first:last], parameters[last:]

    def _update(self) -> None:
        model = self.model
        model.trend[:] = np.exp(self._smoother.per_diagonal(self._curve))
        model.bin_factors[:], model.inside[:] = np.exp(self._bins), 1
        for stretch, excess in zip(self._stretches, self._inside, strict=True):
            model.inside[stretch.bins] = np.exp(excess)
        if self.background:
            model.background[:] = np.sqrt(self.background.density)
            if self.background.proportional:
                model.background[:] *= model.bin_factors * model.visibility[:, None]

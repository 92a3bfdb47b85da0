"""Fitting the model to one contig.

The trend and the bin factors are fitted so that every diagonal and every bin has as many reads in
each sample as the model expects. The bin factors are then the ratio of those that balancing each
map would give. Segments amend them where the samples differ in copy number.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from coolerdiff.block import Block
from coolerdiff.normalization.background import find_background
from coolerdiff.normalization.evidence import Evidence, Kind, departs
from coolerdiff.normalization.model import Model
from coolerdiff.normalization.partners import Partners
from coolerdiff.normalization.segments import Stretch, find_stretches
from coolerdiff.normalization.sums import FAR, Strata, expected_sums, observed_sums, usual_density
from coolerdiff.stats.iterate import fixed_point
from coolerdiff.stats.ratios import centred, log_ratio
from coolerdiff.stats.trend import Smoother, usable_pairs

# The precision of a normal prior on u: it matters only to bins with a handful of reads.
_PRIOR = 2.0
# The fit ends when its steps are this small, or this share of a bin factor's sampling error.
_TOLERANCE, _SHARE_OF_ERROR, _MAX_PASSES = 1e-3, 0.25, 50
# In a small contig, a whole first step would swallow an outlier before it can be told.
_CAUTIOUS = 0.25
# However much background is found, a diagonal keeps at least this share of it as signal.
_LEAST_SIGNAL = 0.1
# The trend stays this close to the one without bin factors, in natural logs.
_LEEWAY = 1.5


@dataclass(frozen=True)
class Surroundings:
    """What the rest of the genome says about a contig.

    ``coverage`` is each sample's cis reads in a mean bin. ``trend`` is the genome's f by diagonal,
    for a contig too small to have one of its own. ``trans`` holds the trans reads of its bins
    by side, bin and sample. ``ring`` is each diagonal's distance on a circular contig.
    """

    resolution: int
    coverage: np.ndarray | None = None
    trend: np.ndarray | None = None
    trans: np.ndarray | None = None
    ring: np.ndarray | None = None


class Fit:
    """The state of one contig's fit, which starts with the trend alone and updates ``model``."""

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
        self.model = Model.of_contig(len(pixels), n_samples)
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
            self.model.signal[:] = np.maximum(density - added.sum(), _LEAST_SIGNAL * added.sum())
            added = np.outer(usable_pairs(strata.usable), added)
            reads = np.maximum(reads - added, _LEAST_SIGNAL * reads)
        self._curve, self.converged = self._smoother.fit(reads)
        self._first_curve = self._curve.copy()
        self._bins, self._inside = np.zeros(reads.shape), np.zeros((0, reads.shape[1]))
        # The fit ends on the mean step, in which a stretch's one term would be lost.
        self._emphasis = np.sqrt(len(reads)) / 10
        self._stretches: list[Stretch] = []
        self._update()

    def add_bin_factors(self) -> None:
        """Fit u, and with it the trend and any segments. This takes three to six passes."""
        self._partners = Partners(self._strata, self._observed.by_diagonal)
        self._expect(robust=False)
        trend_alone = self._expected
        share = 1 if self._around.trend is None else _CAUTIOUS
        self._unpack(self._pack() + share * self._step())
        if self._whole:
            self._stretches = find_stretches(
                self._observed.by_bin.sum(axis=1),
                trend_alone.by_bin.sum(axis=1),
                self._usable,
                self._around.resolution,
            )
        kinds = self._settle_stretches()
        self._update()
        evidence = self._evidence()
        for stretch, delta, kind in zip(self._stretches, self._inside, kinds, strict=True):
            self.model.copies[stretch.bins] = np.exp(evidence.copies(stretch, delta, kind))
        self.model.variance[:] = np.sum(1 / (self._expected.by_bin.sum(axis=(0, 1)) + _PRIOR), 1)

    def _settle_stretches(self) -> list[Kind]:
        """Converge with a term for each stretch's inside, and keep those that prove to need it."""
        self._inside = np.zeros((len(self._stretches), self._curve.shape[-1]))
        if self._stretches:
            # Most are plain visibility, and the bin factors leave nothing for that term to do.
            self._expect()
            needed = [departs(*self._touching(k)) for k in range(len(self._stretches))]
            self._unpack(self._pack() + self._step(with_stretches=False))
            self._keep(needed)
        self._converge()
        evidence = self._evidence()
        kinds = [evidence.kind(*own) for own in zip(self._stretches, self._inside, strict=True)]
        if not all(kinds):
            self._keep([kind is not None for kind in kinds])
            self._converge()
        return [kind for kind in kinds if kind]

    def _touching(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A stretch's observed and expected reads: inside it, and in its other pixels."""
        bins, inside = self._stretches[index].bins, self._expected.inside[:, index + 1]
        rows = [s.by_bin[:, :, bins].sum(axis=(0, 1, 2)) for s in (self._observed, self._expected)]
        return inside, np.maximum(rows - 2 * inside, 0)

    def _keep(self, kept: list[bool]) -> None:
        self._stretches, self._inside = list(compress(self._stretches, kept)), self._inside[kept]

    def _evidence(self) -> Evidence:
        far = np.stack(
            [sums.by_bin[:, FAR].sum(axis=0) for sums in (self._observed, self._expected)]
        )
        free = self._usable & (self.model.segment == 0)
        around = self._around
        return Evidence(self._bins, self._usable, free, far, around.trans, around.resolution)

    def _expect(self, robust: bool = True) -> None:
        self._update()
        self._expected = expected_sums(self._blocks, self._strata, self.model, robust)

    def _converge(self) -> None:
        def step(parameters: np.ndarray) -> np.ndarray:
            self._unpack(parameters)
            self._expect()
            return self._step()

        solution, self.converged = fixed_point(step, self._pack(), self._tolerance, _MAX_PASSES)
        self._unpack(solution)
        # A shift common to all bins belongs to the trend.
        free = self._usable & (self.model.segment == 0)
        baseline = centred(np.median(self._bins[free if free.any() else self._usable], axis=0))
        self._bins[self._usable] -= baseline
        self._curve += 2 * baseline

    def _step(self, with_stretches: bool = True) -> np.ndarray:
        """The change in the parameters that brings the expected sums nearer to the observed."""
        observed, expected = self._observed, self._expected
        reads, fitted = observed.by_bin.sum(axis=(0, 1)), expected.by_bin.sum(axis=(0, 1))
        # Dividing by the mean of observed and expected reads makes this nearly their log ratio.
        bins = (reads - fitted - _PRIOR * self._bins) / ((reads + fitted) / 2 + _PRIOR)
        # What a bin shares with its partners is mended from both ends, so it takes half a step.
        bins = centred(bins - self._partners.mean(bins) / 2)
        inside = log_ratio(*expected.inside[:, 1:]) * with_stretches
        for k, stretch in enumerate(self._stretches if with_stretches else []):
            # The pixels inside have their own term, so the others set the stretch's mean u.
            usable, own = self._usable[stretch.bins], bins[stretch.bins]
            outside = log_ratio(*self._touching(k)[1])
            own[usable] += outside - own[usable].mean(axis=0)
            inside[k] -= 2 * outside
        bins[self._usable] -= bins[self._usable].mean(axis=0)
        curve = self._smoother.step(self._curve, observed.by_diagonal, expected.by_diagonal)
        # Where a sample has no more reads than its background, its trend would fall for ever.
        moved = self._curve + curve - self._first_curve
        curve -= centred(moved - np.clip(moved, -_LEEWAY, _LEEWAY))
        return np.vstack([curve, bins, inside * self._emphasis])

    def _pack(self) -> np.ndarray:
        return np.vstack([self._curve, self._bins, self._inside * self._emphasis])

    def _unpack(self, parameters: np.ndarray) -> None:
        first, last = len(self._curve), len(self._curve) + len(self._bins)
        self._curve, self._bins = parameters[:first], parameters[first:last]
        self._inside = parameters[last:] / self._emphasis

    def _update(self) -> None:
        model = self.model
        model.trend[:] = np.exp(self._smoother.per_diagonal(self._curve))
        model.bin_factors[:], model.inside[:] = np.exp(self._bins), 1
        model.segment[:] = 0
        for k, stretch in enumerate(self._stretches):
            model.segment[stretch.bins], model.inside[stretch.bins] = k + 1, np.exp(self._inside[k])
        if self.background:
            model.background[:] = np.sqrt(self.background.density)
            if self.background.proportional:
                model.background[:] *= model.bin_factors * model.visibility[:, None]

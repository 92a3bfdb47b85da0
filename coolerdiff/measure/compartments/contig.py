"""All that is measured of one contig's compartments."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.measure.compartments.eigenvector import Pattern, find_pattern
from coolerdiff.measure.compartments.expected import LEAST_BINS, Sums, fit_expected
from coolerdiff.measure.compartments.saddle import contig_saddle, joined
from coolerdiff.measure.compartments.scores import fit_lines, score_bins
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.scores import Scores

# Domains and loops shape the contacts within this distance, or this part of a short contig.
_NEAREST_BP, _NEAREST_PART, _NEAREST_BINS = 2_000_000, 0.1, 3
# A bin needs some weight to be scored itself.
_LEAST_WEIGHT = 1e-3


@dataclass(frozen=True)
class BinScores(Measurements):
    """Each bin's scores as they were observed, and at equal background. They have the sign of the
    ``pattern``, which is arbitrary. ``contig`` is the first bin of the bin's contig.
    """

    name = "compartments"
    bin: np.ndarray
    contig: np.ndarray
    pattern: Pattern
    observed: Scores
    equalized: Scores


@dataclass(frozen=True)
class Saddles(Measurements):
    """The ``Sums`` of each contig, as observed and at equal background, by band of distance."""

    name = "saddles"
    contig: np.ndarray
    ratio: np.ndarray
    variance: np.ndarray
    weight: np.ndarray

    def of_genome(self, signs: np.ndarray, bands: slice = slice(None)) -> list[Sums]:
        """Both views, from B to A by each contig's sign of A, which is 0 if it is not known."""
        views: list[list[Sums]] = [[], []]
        for k, r in enumerate(signs):
            for view, parts in enumerate(views):
                each = (x[k, view, bands] for x in (self.ratio, self.variance, self.weight))
                own = joined(list(map(Sums, *(x.astype(float) for x in each))))
                # Without a track either end may be A, so the contig counts half each way.
                own = own if r else Sums(own.ratio, 2 * own.variance, own.weight / 2)
                parts += [own] * bool(r >= 0) + [Sums(*(x[::-1, ::-1] for x in own))] * bool(r <= 0)
        return list(map(joined, views))


def measure_compartments(
    contig: FittedContig, context: Context, track: np.ndarray, chosen: int | None = None
) -> list[Measurements]:
    """Nothing if the contig is too small or too sparse, or shows no compartments."""
    testable, blocks, n_samples = contig.fit.testable, contig.blocks, len(context.names)
    if testable.sum() < LEAST_BINS:
        return []
    nearest = min(_NEAREST_BP / contig.bins.resolution, _NEAREST_PART * testable.sum())
    nearest = max(int(nearest), _NEAREST_BINS, context.settings.ignore_diags)
    both = fit_expected(blocks, testable, n_samples, nearest, contig.trans_mean)
    if not both or (pattern := find_pattern(blocks, both[0], track, chosen)) is None:
        return []
    arm = pattern.arm
    # The pooled scores are the pattern once more, but bin by bin and not tile by tile.
    halves = [
        score_bins(blocks, both[0].on_every_other_diagonal(first), pattern.values, arm).values
        for first in (0, 1)
    ]
    rough = (halves[0] + halves[1]) / 2
    pooled, sorters = rough.mean(axis=1), [half.mean(axis=1) for half in halves]
    if min(np.sum(pooled > 0), np.sum(pooled < 0)) < 2 or np.isfinite(pooled).sum() < LEAST_BINS:
        return []
    # A partner that changed would pass its change on to the scores of its neighbours.
    stability = fit_lines(rough, np.eye(n_samples)).stability
    partners = np.nan_to_num(pooled) * (stability + _LEAST_WEIGHT)
    observed, equalized = (score_bins(blocks, expected, partners, arm) for expected in both)
    size = contig.bins.resolution
    saddles = zip(*(contig_saddle(blocks, own, sorters, size) for own in both), strict=True)
    bins = contig.start + np.arange(len(contig))
    return [
        BinScores(bins, np.full(len(bins), contig.start), pattern, observed, equalized),
        Saddles(bins[:1], *(np.array([views], np.float32) for views in saddles)),
    ]

"""All that is measured in one region while its pixels are at hand."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.analyses.compartments.eigenvector import find_pattern
from coolerdiff.analyses.compartments.expected import LEAST_BINS, Sums, fit_expected
from coolerdiff.analyses.compartments.saddle import region_saddle
from coolerdiff.analyses.compartments.scores import Scores, at_equal_strength, fit_lines, score_bins
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context

# Domains and loops shape the contacts within this distance, or this part of a short region.
_NEAREST_BP, _NEAREST_PART, _NEAREST_BINS = 2_000_000, 0.1, 3
# How background is spread over the bins is known only roughly, and so is what it does to a score.
_DOUBT = 0.3
# A bin needs some weight to be scored itself.
_LEAST_WEIGHT = 1e-3


@dataclass(frozen=True)
class Measured:
    """``scores`` and ``saddles`` are pairs: as observed, and at equal background."""

    name: str
    start: int
    correlation: float
    scores: list[Scores]
    saddles: list[Sums]


def measure(region: FittedRegion, context: Context, track: np.ndarray) -> Measured | None:
    """None if the region is too small or too sparse, or shows no compartments."""
    testable, blocks, sides = region.fit.testable, region.blocks, _sides(context)
    shares = sides.mean(axis=1)
    if testable.sum() < LEAST_BINS:
        return None
    nearest = min(_NEAREST_BP / region.bins.resolution, _NEAREST_PART * testable.sum())
    nearest = max(int(nearest), _NEAREST_BINS, context.settings.ignore_diags)
    both = fit_expected(blocks, testable, len(shares), nearest, region.trans_level)
    if not both or (pattern := find_pattern(blocks, both[0], shares, track)) is None:
        return None
    # The pooled scores are the pattern once more, but bin by bin and not tile by tile.
    halves = [
        score_bins(blocks, both[0].on_every_other_diagonal(first), pattern.values).values
        for first in (0, 1)
    ]
    rough = (halves[0] + halves[1]) / 2
    pooled, sorters = rough @ shares, [half @ shares for half in halves]
    if min(np.sum(pooled > 0), np.sum(pooled < 0)) < 2 or np.isfinite(pooled).sum() < LEAST_BINS:
        return None
    # A partner that changed would pass its change on to the scores of its neighbours.
    partners = np.nan_to_num(pooled) * (fit_lines(rough, sides).stability + _LEAST_WEIGHT)
    observed, equalized = (
        at_equal_strength(score_bins(blocks, expected, partners), sides) for expected in both
    )
    doubt = (_DOUBT * (equalized.values - observed.values)) ** 2
    return Measured(
        region.name,
        region.start,
        pattern.correlation,
        [observed, Scores(equalized.values, equalized.variance + doubt)],
        [region_saddle(blocks, expected, sorters, pattern.correlation > 0) for expected in both],
    )


def _sides(context: Context) -> np.ndarray:
    """Each sample's weight in each side's mean. In the pool the sides then weigh alike."""
    sides = np.zeros((len(context.names), len(context.groups)))
    for column, group in enumerate(context.groups):
        sides[list(group.members), column] = 1 / len(group.members)
    return sides

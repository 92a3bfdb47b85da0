"""Each sample's score at each bin: log2 of its contact with one compartment over the other."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coolerdiff.analyses.compartments.expected import Expected
from coolerdiff.block import Block

# Tukey's biweight gives no weight to a bin this many median residuals from the line.
_FAR_OFF, _ROUNDS = 6.0, 10
# A sample with hardly any compartments is not magnified beyond this; that would magnify noise.
_LEAST_SCALE = 0.2


class Scores(NamedTuple):
    """Values in log2 and their counting variance, with a column per sample."""

    values: np.ndarray
    variance: np.ndarray


def score_bins(blocks: Iterable[Block], expected: Expected, pattern: np.ndarray) -> Scores:
    """A row for each bin, which is NaN if the bin lacks partners in either compartment.

    A partner counts by the size of the ``pattern`` there, so doubtful bins count little.
    """
    weighted = replace(expected, by_bin=expected.by_bin * np.abs(pattern))
    sums = weighted.sums(blocks, np.arange(len(pattern)), (pattern > 0).astype(np.int64))
    with np.errstate(invalid="ignore", divide="ignore"):
        # What one read adds to the ratio. Half a read removes the bias of a log of few reads.
        weight = np.where(sums.weight > 0, sums.weight, np.nan)[..., None]
        read = (sums.variance * weight**2).sum(axis=1) / (sums.ratio * weight).sum(axis=1)
        read = read[:, None] / weight
        ratio = sums.ratio + read / 2
        variance = (sums.variance + read**2 / 2) / ratio**2
    return Scores(np.log2(ratio[:, -1] / ratio[:, 0]), variance.sum(axis=1) / np.log(2) ** 2)


def at_equal_strength(scores: Scores, shares: np.ndarray) -> Scores:
    """Take out each sample's line against the pooled scores, as fitted to the unchanged bins."""
    own = scores.values[np.isfinite(scores.values).all(axis=1)]
    pooled, weights = (own @ shares)[:, None], np.ones_like(own)
    for _ in range(_ROUNDS):
        weights /= weights.sum(axis=0)
        x, y = ((weights * values).sum(axis=0) for values in (pooled, own))
        leverage = weights * (pooled - x)
        slope = (leverage * own).sum(axis=0) / (leverage * pooled).sum(axis=0)
        level = y - slope * x
        residuals = np.abs(own - level - slope * pooled)
        limit = _FAR_OFF * np.median(residuals, axis=0) + 1e-9
        weights = np.maximum(1 - (residuals / limit) ** 2, 0) ** 2
    slope = np.maximum(slope, _LEAST_SCALE)
    return Scores((scores.values - level) / slope, scores.variance / slope**2)

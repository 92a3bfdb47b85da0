"""Each sample's score at each bin: log2 of its contact with one compartment over the other."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coolerdiff.block import Block
from coolerdiff.measure.compartments.expected import Expected
from coolerdiff.stats.scores import Scores

# Tukey's biweight gives no weight to a bin this many median residuals from the line.
_FAR_OFF, _ROUNDS = 6.0, 10
# A sample with hardly any compartments is not magnified beyond this; that would magnify noise.
_LEAST_SCALE = 0.2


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


class Lines(NamedTuple):
    """Each sample's line against the pooled scores, and how well each bin keeps to it, 0 to 1."""

    slope: np.ndarray
    intercept: np.ndarray
    stability: np.ndarray


def fit_lines(values: np.ndarray, sides: np.ndarray) -> Lines:
    """Fit to the bins that did not change. Each column of ``sides`` averages a side's samples."""
    known = np.isfinite(values).all(axis=1)
    own, stability = values[known], 1.0 * known
    pooled = own @ sides.mean(axis=1)
    for _ in range(_ROUNDS):
        slope, intercept = np.polyfit(pooled, own, 1, w=np.sqrt(stability[known]))
        # A side's mean shows a change that each of its samples would hide in its noise.
        residuals = np.linalg.norm((own - intercept - np.outer(pooled, slope)) @ sides, axis=1)
        limit = _FAR_OFF * np.median(residuals) + 1e-9
        stability[known] = np.maximum(1 - (residuals / limit) ** 2, 0) ** 2
    return Lines(np.maximum(slope, _LEAST_SCALE), intercept, stability)


def at_equal_strength(scores: Scores, sides: np.ndarray) -> Scores:
    slope, intercept, _ = fit_lines(scores.values, sides)
    return Scores((scores.values - intercept) / slope, scores.variance / slope**2)

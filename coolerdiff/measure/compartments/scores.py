"""Each sample's score at each bin: log2 of its contact with one compartment over the other."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coolerdiff.block import Block
from coolerdiff.measure.compartments.expected import Expected, Sums, over
from coolerdiff.stats.scores import Scores

# Tukey's biweight gives no weight to a bin this many median residuals from the line.
_FAR_OFF, _ROUNDS = 6.0, 10
# Below this share of the pooled strength there is hardly anything but noise to magnify.
_LEAST_SCALE = 0.2
# Arms are kept apart only if that leaves this share of the weight: each must hold both A and B.
_LEAST_MATCHED = 0.7


def score_bins(
    blocks: Iterable[Block], expected: Expected, pattern: np.ndarray, arm: np.ndarray
) -> Scores:
    """A row for each bin, which is NaN if the bin lacks partners in either compartment.

    A partner counts by the size of the ``pattern`` there, so doubtful bins count little. Its A
    and B partners are matched by ``arm``, 0 or 1, so contact between the arms moves no score.
    """
    weighted = replace(expected, by_bin=expected.by_bin * np.abs(pattern))
    classes = 2 * arm + (pattern > 0)
    weight = np.bincount(classes, weighted.by_bin, 4).reshape(2, 2)
    if _shared(weight).sum() < _LEAST_MATCHED * _shared(weight.sum(axis=0)):
        classes %= 2
    sums = _matched(weighted.sums(blocks, np.arange(len(pattern)), classes))
    with np.errstate(invalid="ignore", divide="ignore"):
        # What one read adds to the ratio. Half a read removes the bias of a log of few reads.
        weight = np.where(sums.weight > 0, sums.weight, np.nan)[..., None]
        read = (sums.variance * weight**2).sum(axis=1) / (sums.ratio * weight).sum(axis=1)
        read = read[:, None] / weight
        ratio = sums.ratio + read / 2
        variance = (sums.variance + read**2 / 2) / ratio**2
    return Scores(np.log2(ratio[:, -1] / ratio[:, 0]), variance.sum(axis=1) / np.log(2) ** 2)


def _shared(weight: np.ndarray) -> np.ndarray:
    """Mantel and Haenszel's weight for comparing the two entries on the last axis."""
    return over(weight.prod(axis=-1), weight.sum(axis=-1))


def _matched(sums: Sums) -> Sums:
    """From B and A on each arm to B and A, with the same share of each arm in both."""
    padded = (np.pad(x, [(0, 0), (0, 4 - x.shape[1]), (0, 0)][: x.ndim]) for x in sums)
    ratio, variance, weight = (x.reshape(len(x), 2, 2, *x.shape[2:]) for x in padded)
    shares = over(shared := _shared(weight), shared.sum(axis=1, keepdims=True))[..., None]
    return Sums(
        (shares[..., None] * ratio).sum(axis=1),
        (shares[..., None] ** 2 * variance).sum(axis=1),
        over(np.ones(1), over(shares**2, weight).sum(axis=1)),
    )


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


def lacking(scores: Scores, sides: np.ndarray) -> np.ndarray:
    """Mark the sides that have hardly any compartments, beside the others."""
    scores = scores[np.isfinite(scores.values + scores.variance).all(axis=1)]
    # A side shares its counting noise with the pooled scores, which would look like strength.
    noise = scores.variance.mean(axis=0) @ sides**2
    shared = (np.cov((scores.values @ sides).T) - np.diag(noise)).mean(axis=1)
    return shared < _LEAST_SCALE * shared.mean()


def at_equal_strength(scores: Scores, sides: np.ndarray) -> Scores:
    slope, intercept, _ = fit_lines(scores.values, sides)
    return Scores((scores.values - intercept) / slope, scores.variance / slope**2)

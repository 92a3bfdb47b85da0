"""The saddle: observed over expected between classes of bins, from the most B to the most A."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from coolerdiff.block import Block
from coolerdiff.measure.compartments.expected import Expected, Sums
from coolerdiff.stats.scores import Scores

CLASSES = 20
# Strength is measured in the corners, on this share of the bins at either end.
CORNER_SHARE = 0.2
_CORNER = round(CORNER_SHARE * CLASSES)
# The sums are kept apart for the distances between these.
BANDS_BP = (5_000_000, 20_000_000, 50_000_000)


def contig_saddle(
    blocks: Iterable[Block], expected: Expected, halves: list[np.ndarray], resolution: int
) -> Sums:
    """The sums of each band of distances.

    ``halves`` are the pooled scores from the even diagonals, and from the odd ones.
    Each half sorts the bins for the other. Bins that were sorted by the reads that are then summed
    would turn noise into strength, most of all in a shallow sample.
    """
    parts = []
    for first, pooled in zip((1, 0), halves, strict=True):
        known = np.isfinite(pooled)
        classes = np.zeros(len(pooled), np.int64)
        ranks = np.argsort(np.argsort(pooled[known]))
        # Counted from the middle, so that the other sign would give the mirror image.
        place = (2 * ranks + 1 - len(ranks)) * (CLASSES // 2)
        steps = np.abs(place) // len(ranks)
        classes[known] = CLASSES // 2 + np.where(place < 0, -1 - steps, steps)
        own = replace(expected.on_every_other_diagonal(first), by_bin=expected.by_bin * known)
        parts.append(own.sums_by_band(blocks, classes, classes, np.divide(BANDS_BP, resolution)))
    ratio, variance, weight = joined(parts)
    # Contigs count by their bins, whatever their depth.
    return Sums(ratio, variance, weight * (expected.usable.sum() / weight.sum()))


def joined(parts: Sequence[Sums]) -> Sums:
    ratio, variance, weight = map(np.array, zip(*parts, strict=True))
    total = weight.sum(axis=0)
    shares = (weight / np.where(total > 0, total, 1))[..., None]
    return Sums((shares * ratio).sum(axis=0), (shares**2 * variance).sum(axis=0), total)


def strength(saddle: Sums, like: Sequence[int] = (0, 1)) -> Scores:
    """One row: log2 of (AA + BB) / (AB + BA), or of BB or AA alone if ``like`` is 0 or 1."""
    low, high = slice(_CORNER), slice(-_CORNER, None)
    means, variances = np.zeros((2, 3, saddle.ratio.shape[-1]))
    with np.errstate(invalid="ignore", divide="ignore"):
        for k, corner in enumerate(((low, low), (high, high), (low, high))):
            shares = (saddle.weight[corner] / saddle.weight[corner].sum())[..., None]
            means[k] = (shares * saddle.ratio[corner]).sum(axis=(0, 1))
            variances[k] = (shares**2 * saddle.variance[corner]).sum(axis=(0, 1))
        alike, spread = (own[list(like)].sum(axis=0) for own in (means, variances))
        # The corners on the diagonal hold each pixel twice.
        variance = 2 * spread / alike**2 + variances[2] / means[2] ** 2
        values = np.log2(alike / (len(like) * means[2]))
    return Scores(
        np.where(np.isfinite(values), values, np.nan)[None], variance[None] / np.log(2) ** 2
    )

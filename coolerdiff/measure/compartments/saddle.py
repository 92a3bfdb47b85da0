"""The saddle: observed over expected between classes of bins, from the most B to the most A."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from coolerdiff.block import Block
from coolerdiff.measure.compartments.expected import Expected, Sums
from coolerdiff.stats.scores import Scores

CLASSES = 20
# Strength is measured in the corners, on this many classes at either end: a fifth of the bins.
_CORNER = 4


def contig_saddle(blocks: Iterable[Block], expected: Expected, halves: list[np.ndarray]) -> Sums:
    """``halves`` are the pooled scores from the even diagonals, and from the odd ones.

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
        parts.append(own.sums(blocks, classes, classes))
    ratio, variance, weight = joined(parts)
    # Contigs count by their bins, whatever their depth.
    return Sums(ratio, variance, weight * (expected.usable.sum() / weight.sum()))


def joined(parts: Sequence[Sums]) -> Sums:
    ratio, variance, weight = map(np.array, zip(*parts, strict=True))
    total = weight.sum(axis=0)
    shares = (weight / np.where(total > 0, total, 1))[..., None]
    return Sums((shares * ratio).sum(axis=0), (shares**2 * variance).sum(axis=0), total)


def strength(saddle: Sums) -> Scores:
    """One row: log2 of (AA + BB) / (AB + BA)."""
    low, high = slice(_CORNER), slice(-_CORNER, None)
    corners = []
    for corner in ((low, low), (high, high), (low, high)):
        shares = (saddle.weight[corner] / saddle.weight[corner].sum())[..., None]
        mean = (shares * saddle.ratio[corner]).sum(axis=(0, 1))
        corners.append((mean, (shares**2 * saddle.variance[corner]).sum(axis=(0, 1))))
    (bb, bb_variance), (aa, aa_variance), (ab, ab_variance) = corners
    # The corners on the diagonal hold each pixel twice.
    variance = 2 * (aa_variance + bb_variance) / (aa + bb) ** 2 + ab_variance / ab**2
    return Scores(np.log2((aa + bb) / (2 * ab))[None], variance[None] / np.log(2) ** 2)

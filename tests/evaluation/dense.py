"""Simulated mean maps, written out plainly."""

import numpy as np


def dense(means):
    """The upper triangle."""
    i, j = np.indices((len(means.bins),) * 2)
    cis = means.bins.chrom_of(i) == means.bins.chrom_of(j)
    mean = np.where(cis, means.decay[np.where(cis, abs(j - i), 0)], means.trans)
    mean *= 1 + np.outer(means.compartment, means.compartment)
    for box in means.boxes.itertuples():
        mean[box.top : box.bottom, box.left : box.right] *= box.strength
    return np.triu((mean + means.background) * np.outer(means.bias, means.bias))


def whole(upper):
    """Symmetric, and without the first two diagonals."""
    return np.triu(upper, 2) + np.triu(upper, 2).T


def observed_over_expected(upper):
    """Of one chromosome, after iterative correction. NaN where there is no contact."""
    matrix = whole(upper)
    for _ in range(30):
        sums = matrix.sum(axis=0)
        factors = np.sqrt(np.where(sums > 0, sums / sums.mean(), 1))
        matrix /= np.outer(factors, factors)
    distance = abs(np.subtract.outer(*[np.arange(len(matrix))] * 2))
    expected = np.bincount(distance.ravel(), matrix.ravel())
    expected /= np.bincount(distance.ravel(), (matrix > 0).ravel()).clip(1)
    return np.where(matrix > 0, matrix, np.nan) / expected[distance]

"""The one pattern that divides a region's bins into two compartments, in all samples.

It is found on tiles of bins, so the matrix has a fixed size whatever the resolution. The leading
eigenvector of observed over expected often tells the chromosome's arms apart, or mixes that with
the compartments. Arms vary slowly along the chromosome and compartments quickly, so the slowest
waves are projected out first. The whole matrix times an eigenvector of what remains is the pattern,
with its own slow part restored.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from coolerdiff.analyses.compartments.expected import Expected, Sums
from coolerdiff.block import Block

_MOST_TILES = 400
_SLOW_WAVES, _CANDIDATES = 5, 3
# Noise gives eigenvalues of both signs alike, so the negative ones show how large it is. A pattern
# exceeds this quantile of them by this factor.
_NOISE_QUANTILE, _ABOVE_NOISE = 0.05, 2.0
# A pattern that rests on less than this share of the tiles is a domain or a rearrangement.
_LEAST_SPREAD = 0.15
# As in cooltools, the fullest tiles are cut to this quantile.
_CLIP = 0.999
# A track names the compartments if it correlates this well, and by so many standard errors.
_LEAST_CORRELATION, _LEAST_Z = 0.15, 2.0


class Pattern(NamedTuple):
    """A value for each bin. If the ``correlation`` with the track is not 0, A is positive."""

    values: np.ndarray
    correlation: float


def find_pattern(
    blocks: Iterable[Block], expected: Expected, shares: np.ndarray, track: np.ndarray
) -> Pattern | None:
    """None if nothing stands out from noise. ``shares`` are the samples' weights in the pool."""
    usable = np.flatnonzero(expected.usable)
    width = np.ptp(usable) // _MOST_TILES + 1
    tiles = np.zeros(len(track), np.int64)
    tiles[usable] = np.unique((usable - usable[0]) // width, return_inverse=True)[1]
    patterns, eigenvalues = _candidates(_pooled(expected.sums(blocks, tiles, tiles), shares))
    if not len(patterns):
        return None
    by_tile = pd.Series(track[usable]).groupby(tiles[usable]).mean().to_numpy()
    correlations = np.array([_correlation(own, by_tile) for own in patterns])
    best = int(np.argmax(correlations**2 * eigenvalues))
    pattern = patterns[best]
    # Without a track the sign means nothing, but it must not depend on the solver.
    sign = np.sign(correlations[best] or pattern[np.abs(pattern).argmax()])
    return Pattern(sign * pattern[tiles] * expected.usable, abs(float(correlations[best])))


def _pooled(sums: Sums, shares: np.ndarray) -> np.ndarray:
    """Observed over expected, less 1."""
    filled, ratio = sums.weight > 0, sums.ratio @ shares
    return np.where(filled, np.minimum(ratio, np.quantile(ratio[filled], _CLIP)) - 1, 0)


def _candidates(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The patterns that stand out, a row each, and their eigenvalues, largest first."""
    places = (np.arange(len(matrix)) + 0.5) / len(matrix)
    slow = np.linalg.qr(np.cos(np.pi * np.outer(places, np.arange(_SLOW_WAVES))))[0]
    half = matrix - (matrix @ slow) @ slow.T
    values, vectors = np.linalg.eigh(half - slow @ (slow.T @ half))
    noise = max(-np.quantile(values, _NOISE_QUANTILE), 1e-9)
    values, patterns = values[::-1][:_CANDIDATES], vectors.T[::-1][:_CANDIDATES] @ matrix
    spread_out = np.mean(patterns**2, axis=1) ** 2 > _LEAST_SPREAD * np.mean(patterns**4, axis=1)
    kept = spread_out & (values > _ABOVE_NOISE * noise)
    return patterns[kept], values[kept]


def _correlation(pattern: np.ndarray, track: np.ndarray) -> float:
    """Spearman's, or 0 if chance could give it."""
    ranks = pd.DataFrame(np.column_stack([pattern, track])).dropna().rank().to_numpy()
    if (n := len(ranks)) < 10 or not np.ptp(ranks, axis=0).all():
        return 0.0
    ranks = (ranks - ranks.mean(axis=0)) / ranks.std(axis=0)
    r = float(np.mean(ranks[:, 0] * ranks[:, 1]))
    # Neighbouring tiles are alike in both, so they count for fewer (Bartlett's formula).
    lagged = np.fft.irfft(np.abs(np.fft.rfft(ranks, 2 * n, axis=0)) ** 2, axis=0)[1 : n // 4] / n
    independent = n / max(1 + 2 * lagged.prod(axis=1).sum(), 1)
    z = np.arctanh(min(abs(r), 0.999)) * np.sqrt(independent)
    return r if abs(r) >= _LEAST_CORRELATION and z >= _LEAST_Z else 0.0

"""The one pattern that divides a contig's bins into two compartments, in all samples.

It is found on tiles of bins, so the matrix has a fixed size whatever the resolution. The leading
eigenvector of observed over expected often tells the chromosome's arms apart, or mixes that with
the compartments. Arms vary slowly along the chromosome and compartments quickly, so the slowest
waves are projected out first. The whole matrix times an eigenvector of what remains is the pattern,
with its own slow part restored.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.block import Block
from coolerdiff.measure.compartments.expected import Expected, Sums
from coolerdiff.stats.rows import Rows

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


@dataclass(frozen=True)
class Pattern(Rows):
    """A value for each bin, of arbitrary sign, and the bin's tile or -1."""

    values: np.ndarray
    tile: np.ndarray

    def correlation(self, track: np.ndarray) -> float:
        """With a value for each bin; 0 if chance could give it."""
        both = pd.DataFrame(np.column_stack([self.values, track]))[self.tile >= 0]
        return _correlation(*both.groupby(self.tile[self.tile >= 0]).mean().to_numpy().T)


def find_pattern(blocks: Iterable[Block], expected: Expected, track: np.ndarray) -> Pattern | None:
    """The strongest that follows the ``track``, if any does. None if all are noise."""
    usable = np.flatnonzero(expected.usable)
    width = np.ptp(usable) // _MOST_TILES + 1
    tiles = np.zeros(len(track), np.int64)
    tiles[usable] = np.unique((usable - usable[0]) // width, return_inverse=True)[1]
    patterns, eigenvalues = _candidates(_pooled(expected.sums(blocks, tiles, tiles)))
    # The sign means nothing, but it must not depend on the solver.
    signed = (own * np.sign(own[np.abs(own).argmax()]) for own in patterns)
    found = [
        Pattern(own[tiles] * expected.usable, np.where(expected.usable, tiles, -1))
        for own in signed
    ]
    weights = [own.correlation(track) ** 2 for own in found] * eigenvalues
    return found[np.argmax(weights)] if found else None


def _pooled(sums: Sums) -> np.ndarray:
    """Observed over expected, less 1."""
    filled, ratio = sums.weight > 0, sums.ratio.mean(axis=-1)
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

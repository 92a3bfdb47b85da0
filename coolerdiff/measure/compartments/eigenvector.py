"""The one pattern that divides a contig's bins into two compartments, in all samples.

It is found on tiles of bins, so the matrix has a fixed size whatever the resolution. The leading
eigenvector of observed over expected often tells the chromosome's arms apart, or mixes that with
the compartments. Arms vary slowly along the chromosome and compartments quickly, so the slowest
waves are projected out first. The whole matrix times an eigenvector of what remains is the pattern,
with its own slow part restored.

In many plants A fades into B from the ends to the middle, so the slow waves are the compartments.
They are taken where a track follows them far better than any plaid, or where there is no plaid
and both ends are alike.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from coolerdiff.block import Block
from coolerdiff.measure.compartments.expected import Expected, Sums, over
from coolerdiff.result.tables import COMPONENTS
from coolerdiff.stats.rows import Rows

_MOST_TILES = 400
# The first components are plaids, and the others are slow.
_SLOW_WAVES, _PLAIDS = 5, 3
# An arm holds at least this share of the tiles.
_LEAST_ARM = 0.1
# Noise gives eigenvalues of both signs alike, so the negative ones show how large it is. A pattern
# exceeds this quantile of them by these factors.
_NOISE_QUANTILE, _ABOVE_NOISE, _SLOW_ABOVE_NOISE = 0.05, 2.0, 3.0
# A pattern that rests on less than this share of the tiles is a domain or a rearrangement.
_LEAST_SPREAD = 0.15
# Any deep map has some slow waves. To count, they must move observed over expected by this much,
# and to displace a plaid they must explain this many times more of the track.
_LEAST_SLOW, _BETTER = 0.02, 2.0
# As in cooltools, the fullest tiles are cut to this quantile.
_CLIP = 0.999
# A track names the compartments if it correlates this well, and by so many standard errors.
_LEAST_CORRELATION, _LEAST_Z = 0.15, 2.0


@dataclass(frozen=True)
class Pattern(Rows):
    """For each bin: all ``components``, of arbitrary sign, and the index of the ``chosen`` one;
    its ``tile`` or -1; and its ``arm``, 0 or 1.
    """

    components: np.ndarray
    chosen: np.ndarray
    tile: np.ndarray
    arm: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return self.components[:, self.chosen[0]]

    def correlations(self, track: np.ndarray) -> np.ndarray:
        """Of each component with a value for each bin; 0 if chance could give it."""
        both = pd.DataFrame(np.column_stack([self.components, track]))[self.tile >= 0]
        *components, track = both.groupby(self.tile[self.tile >= 0]).mean().to_numpy().T
        return np.array([_correlation(own, track) for own in components])

    def correlation(self, track: np.ndarray) -> float:
        return float(self.correlations(track)[self.chosen[0]])


def find_pattern(
    blocks: Iterable[Block], expected: Expected, track: np.ndarray, chosen: int | None = None
) -> Pattern | None:
    """The ``chosen`` component, or the one that shows compartments. None if none does."""
    usable = np.flatnonzero(expected.usable)
    width = np.ptp(usable) // _MOST_TILES + 1
    tiles = np.zeros(len(track), np.int64)
    tiles[usable] = np.unique((usable - usable[0]) // width, return_inverse=True)[1]
    matrix = _pooled(expected.sums(blocks, tiles, tiles))
    components, eigenvalues = _components(matrix)
    values = components.T[tiles] * expected.usable[:, None]
    found = Pattern(values, 0 * tiles, np.where(expected.usable, tiles, -1), 0 * tiles)
    if chosen is None:
        chosen = _choose(components, eigenvalues, found.correlations(track))
    if chosen is None:
        return None
    arm = tiles >= _second_arm(matrix, components[chosen])
    return replace(found, chosen=np.full(len(tiles), chosen), arm=arm.astype(np.int64))


def _pooled(sums: Sums) -> np.ndarray:
    """Observed over expected, less 1."""
    filled, ratio = sums.weight > 0, sums.ratio.mean(axis=-1)
    return np.where(filled, np.minimum(ratio, np.quantile(ratio[filled], _CLIP)) - 1, 0)


def _components(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each, with an SD of 1, and its eigenvalue or 0 if it does not stand out."""
    places = (np.arange(len(matrix)) + 0.5) / len(matrix)
    slow = np.linalg.qr(np.cos(np.pi * np.outer(places, np.arange(_SLOW_WAVES))))[0]
    half = matrix - (matrix @ slow) @ slow.T
    values, vectors = np.linalg.eigh(half - slow @ (slow.T @ half))
    noise = max(-np.quantile(values, _NOISE_QUANTILE), 1e-9)
    slow_values, waves = np.linalg.eigh(slow.T @ matrix @ slow)
    n_slow = COMPONENTS - _PLAIDS
    values = np.append(values[::-1][:_PLAIDS], slow_values[::-1][:n_slow])
    vectors = np.vstack([vectors.T[::-1][:_PLAIDS], waves.T[::-1][:n_slow] @ slow.T])
    patterns = vectors @ matrix
    # The sign means nothing, but it must not depend on the solver.
    peaks = patterns[np.arange(COMPONENTS), np.abs(patterns).argmax(axis=1)]
    patterns *= over(np.sign(peaks), patterns.std(axis=1))[:, None]
    spread_out = np.mean(patterns**2, axis=1) ** 2 > _LEAST_SPREAD * np.mean(patterns**4, axis=1)
    # Noise grows as the root of the number of waves.
    slow_noise, n = noise * (_SLOW_WAVES / len(matrix)) ** 0.5, len(matrix)
    least = _ABOVE_NOISE * noise, max(_SLOW_ABOVE_NOISE * slow_noise, _LEAST_SLOW * n)
    return patterns, values * (spread_out & (values > np.repeat(least, [_PLAIDS, n_slow])))


def _choose(components: np.ndarray, eigenvalues: np.ndarray, r: np.ndarray) -> int | None:
    """``r`` is each component's correlation with the track."""
    plaids, explained = eigenvalues[:_PLAIDS], r**2 * (eigenvalues > 0)
    if explained[_PLAIDS:].max() > _BETTER * explained[:_PLAIDS].max():
        return int(explained.argmax())
    if plaids.any():
        return int(np.argmax(plaids * (explained[:_PLAIDS] if explained.any() else 1)))
    # Without a track, ends that are opposed cannot be told from two arms.
    first, *_, last = map(np.mean, np.array_split(components[_PLAIDS], 6))
    return _PLAIDS if eigenvalues[_PLAIDS] and first * last > 0 else None


def _second_arm(matrix: np.ndarray, pattern: np.ndarray) -> int:
    """The tile before which a cut best explains what the ``pattern`` leaves of the ``matrix``."""
    n = len(matrix)
    cuts = np.arange(int(_LEAST_ARM * n) + 1, n - int(_LEAST_ARM * n))
    known = np.linalg.qr(np.column_stack([np.ones(n), pattern]))[0]
    steps = 1.0 * (np.arange(n) >= cuts[:, None])
    steps -= steps @ known @ known.T
    return int(
        cuts[over(np.sum(steps @ matrix * steps, axis=1), np.sum(steps**2, axis=1)).argmax()]
    )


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

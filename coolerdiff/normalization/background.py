"""Unequal random-ligation background, which adds reads where factors can only multiply.

A sample with more background leaves two marks: its share of a tile rises as the tile gets
emptier than others at the same distance, and its share of a diagonal rises as the diagonal gets
emptier. Biology leaves each mark too, but seldom both in the same direction, so only what both
show is taken for background.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from coolerdiff.normalization.sums import Strata, Sums

# Replicates differ by up to about 0.03 of their reads; their other noise covers that much.
NOTABLE = 0.04
# A change in distance decay distorts the second mark, so it only bounds the first.
_LEEWAY = 1.5
# No tile counts for more than this many reads, and a contig needs this many tiles and reads.
_SATURATION, _LEAST_TILES, _LEAST_READS = 1000, 150, 5000
# The first mark must reach this many standard errors.
_Z = 5
# In a contig shorter than this, domains leave the same marks. Background then has to account for
# this share of the variation between tiles.
_SHORT, _DOMINANT = 10_000_000, 0.3


@dataclass(frozen=True)
class Background:
    """Each sample's extra reads in a mean pixel, and as a ``share`` of all its reads.

    They are either the same in all pixels, or ``proportional`` to the visibility of both bins.
    """

    density: np.ndarray
    share: np.ndarray
    proportional: bool


def find_background(observed: Sums, strata: Strata, resolution: int) -> Background | None:
    """Each sample's background beyond that of the cleanest, if any has a notable amount."""
    rows, cols = np.nonzero(np.triu(observed.by_tile.sum(axis=2), 2))
    counts = observed.by_tile[rows, cols]
    if len(counts) < _LEAST_TILES or counts.sum() < _LEAST_READS:
        return None
    reads = counts.sum(axis=1, keepdims=True)
    shares, weights = counts / reads, 1 / (1 / reads[:, 0] + 1 / _SATURATION)
    n_tiles = len(observed.by_tile)
    exposed = [
        np.bincount(strata.tile, strata.usable * own, n_tiles) for own in (1, strata.visibility)
    ]
    # With b_k extra reads per pixel, sample k's share of a tile is linear in the tile's emptiness.
    emptiness = np.column_stack([own[rows] * own[cols] for own in exposed]) / reads
    unit = np.eye(n_tiles)
    by_bin = unit[rows] + unit[cols]
    between = _Regression(by_bin, weights).residuals(np.hstack([emptiness, shares]))
    # Factors multiply, so what they leave of the shares is found on the log scale.
    factors, logs = (
        _Regression(np.hstack([by_bin, unit[cols - rows]]), weights),
        np.log(counts + 0.5),
    )
    fitted = special.softmax(logs - factors.residuals(logs), axis=1)
    within = factors.residuals(np.hstack([emptiness, shares - fitted]))

    def slopes(residuals: np.ndarray, form: int) -> np.ndarray:
        x = weights * residuals[:, form]
        return x @ residuals[:, 2:] / (x @ residuals[:, form] + 1e-12)

    def extra(slope: np.ndarray, form: int) -> np.ndarray:
        # The slope is b_k − p_k Σb, where p_k is the sample's share of the other reads.
        own = np.average(shares - np.outer(emptiness[:, form], slope), axis=0, weights=weights)
        own = np.maximum(own, shares.mean(axis=0) / 5 + 1e-12)
        return np.maximum(slope + own * np.max(-slope / own), 0)

    explained = [np.sum(slopes(within, f) ** 2) * (weights @ within[:, f] ** 2) for f in (0, 1)]
    form = int(np.argmax(explained))
    density = np.minimum(
        extra(slopes(within, form), form), _LEEWAY * extra(slopes(between, form), form)
    )
    # No sample has more background than reads in the emptiest quarter of the tiles.
    sparse = emptiness[:, form] >= np.quantile(emptiness[:, form], 0.75)
    density = np.minimum(
        density, counts[sparse].sum(0) / (emptiness[:, [form]] * reads)[sparse].sum()
    )
    share = density * exposed[form].sum() ** 2 / 2 / observed.by_diagonal.sum(axis=0)
    variation = np.sum(weights @ within[:, 2:] ** 2)
    short = len(strata.tile) * resolution < _SHORT
    needed = max(_Z**2 / len(counts), _DOMINANT * short)
    if share.max() < NOTABLE or explained[form] < needed * variation:
        return None
    return Background(density, share, bool(form))


class _Regression:
    """Weighted least squares. A ridge settles the columns that repeat others."""

    def __init__(self, design: np.ndarray, weights: np.ndarray) -> None:
        self._design, self._weighted = design, design.T * weights
        self._gram = self._weighted @ design + 1e-6 * np.eye(design.shape[1])

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return values - self._design @ np.linalg.solve(self._gram, self._weighted @ values)

"""Unequal random-ligation background, which adds reads where the factors can only multiply.

A sample with more background leaves two marks: its share of a tile rises as the tile gets
emptier than others at the same distance, and its share of a diagonal rises as the diagonal gets
emptier. Biology leaves each mark too, but seldom both in the same direction, so only what both
agree on is taken for background.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coolerdiff.stats.observations import Observations

# Replicates differ by up to about 0.03 of their reads; their other noise covers that much.
NOTABLE = 0.05
# Where background is unequal, bin factors come from diagonals with less than this share of it.
CLEAN = 0.05
# A pixel's log ratio is off by about half its share of background; what is left in its two bin
# factors adds a constant variance.
_SPREAD, _BIN_VARIANCE = 0.5, 2 * CLEAN**2
# No tile or diagonal counts for more than this many reads.
_SATURATION = 1000
_ROUNDS = 25


@dataclass(frozen=True)
class Marks:
    """The two estimates (rows) of each sample's background, which hold up to a constant.

    They are in reads a pixel at the pooled depth, and come from so many pixels and reads.
    """

    density: np.ndarray
    pixels: float
    reads: float

    @classmethod
    def join(cls, parts: Sequence["Marks"]) -> "Marks":
        pixels = [part.pixels for part in parts]
        density = np.average([part.density for part in parts], axis=0, weights=pixels)
        return cls(density, sum(pixels), sum(part.reads for part in parts))

    def excess(self, reference: Sequence[int], test: Sequence[int]) -> float:
        """The test side's extra background in a pixel; 0 unless it is notable."""
        gaps = self.density[:, list(test)].mean(axis=1) - self.density[:, list(reference)].mean(
            axis=1
        )
        agreed = float(np.median([*gaps, 0]))
        return agreed if abs(self.share(agreed)) >= NOTABLE else 0.0

    def largest_excess(self) -> float:
        """:meth:`excess` between the two samples that differ most."""
        level = self.density.sum(axis=0)
        return abs(self.excess([int(level.argmin())], [int(level.argmax())]))

    def share(self, density: float) -> float:
        return density * self.pixels / self.reads


@dataclass(frozen=True)
class Bias:
    """How far ``excess`` background can move a log ratio, given the mean total by distance."""

    excess: float
    distance: np.ndarray
    mean_total: np.ndarray

    def variance(self, pixels: Observations) -> np.ndarray:
        # Background moves an empty pixel directly, and a full one through the fitted trend.
        usual = np.interp(pixels.distance, self.distance, self.mean_total)
        share = abs(self.excess) / np.minimum(pixels.counts.sum(axis=1), usual)
        return (_SPREAD * np.minimum(share, 2)) ** 2 + _BIN_VARIANCE


def background_marks(observed: np.ndarray, usable_bins: np.ndarray) -> Marks | None:
    """From reads by (tile, tile, sample), and the number of usable bins in each tile."""
    rows, cols = np.nonzero(np.triu(observed.sum(axis=2), 2))
    seen = observed[rows, cols]
    distance, cells = cols - rows, (usable_bins[rows] * usable_bins[cols])[:, None].astype(float)
    if len(np.unique(distance)) < 10 or not seen.any(axis=0).all():
        return None
    total = seen.sum(axis=1, keepdims=True)
    by_distance = (distance == np.unique(distance)[:, None]).astype(float)
    tiles = np.arange(len(observed))[:, None]
    by_tile = (rows == tiles).astype(float) + (cols == tiles)

    def fitted(reads: np.ndarray, base: np.ndarray) -> np.ndarray:
        """``base`` times factors of distance, row and column, with the sums of ``reads``."""
        due = base * (reads.sum(axis=0) / base.sum(axis=0))
        along, across = by_distance @ reads + 1, by_tile @ reads + 1
        for _ in range(_ROUNDS):
            due *= by_distance.T @ (along / (by_distance @ due + 1))
            factors = np.sqrt(across / (by_tile @ due + 1))
            due *= factors[rows] * factors[cols]
        return due

    due = fitted(seen, total)
    due *= total / due.sum(axis=1, keepdims=True)
    # Adding b reads to every pixel moves a tile by b times this, once the factors have adapted.
    exposure = cells * (1 - total / fitted(total, cells))
    within = _slope(exposure, seen - due, total)

    reads, density = by_distance @ total, (by_distance @ cells) / (by_distance @ total)
    weights = reads / (1 + reads / _SATURATION)
    centred = reads * (density - np.sum(weights * density) / weights.sum())
    between = _slope(centred, by_distance @ seen, reads)

    depth = seen.sum(axis=0) / total.sum()
    return Marks(np.array([within, between]) / depth, cells.sum(), observed.sum())


def _slope(x: np.ndarray, y: np.ndarray, reads: np.ndarray) -> np.ndarray:
    weights = x / (reads * (1 + reads / _SATURATION))
    return np.sum(weights * y, axis=0) / max(float(np.sum(weights * x)), 1e-12)

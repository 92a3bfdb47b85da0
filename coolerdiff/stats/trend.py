"""Local linear regression on log distance, for values known once per diagonal."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.stats.iterate import fixed_point
from coolerdiff.stats.ratios import centred

WINDOW_READS = 20_000
# A deep but short diagonal would follow its few pixels, changed ones included. Windows grow to
# hold this many pixels, as long as they stay this narrow in log distance.
_WINDOW_PIXELS = 300
_NARROW = 0.25
# Diagonals within this ratio of distance are pooled, which leaves a few hundred points.
_POOLING = 0.02
# These hold self-ligations and undigested fragments, which say nothing about their neighbours.
ARTEFACT_DIAGONALS = 2
_TOLERANCE, _MAX_STEPS = 5e-4, 50


def distance_groups(n_diagonals: int) -> np.ndarray:
    """Label each diagonal: the first ones alone, the later ones in ever wider groups."""
    if n_diagonals * _POOLING < 1:
        return np.arange(n_diagonals)
    steps = np.floor(np.log1p(np.arange(n_diagonals)) / _POOLING)
    return np.unique(steps, return_inverse=True)[1]


def usable_pairs(usable: np.ndarray) -> np.ndarray:
    """The number of pixels on each diagonal that lie between two usable bins."""
    size = 1 << (2 * len(usable)).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(usable, size)) ** 2, size)[: len(usable)].round()


def group_sums(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    if groups[-1] == len(groups) - 1:  # Thousands of small contigs make this worth a test.
        return values
    return np.add.reduceat(values, np.flatnonzero(np.diff(groups, prepend=-1)))


def folded(values: np.ndarray, ring: np.ndarray | None) -> np.ndarray:
    """Sums by diagonal, as sums by distance. ``ring`` holds their distances on a circle."""
    if ring is None:
        return values
    places = np.rint(ring).astype(np.int64)
    sums = np.zeros((places.max() + 1, *values.shape[1:]))
    np.add.at(sums, places, values)
    return sums


@dataclass(frozen=True)
class Smoother:
    """A linear map from values at groups of diagonals to a smooth curve at the same groups.

    The trend is that curve plus ``shape``, which is given by diagonal. On a circular chromosome,
    the diagonals that ``ring`` puts at one distance share it.
    """

    groups: np.ndarray
    log_distance: np.ndarray
    matrix: np.ndarray
    shape: np.ndarray | float
    ring: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        reads: np.ndarray,
        pixels: np.ndarray,
        shape: np.ndarray | None = None,
        ring: np.ndarray | None = None,
    ) -> "Smoother":
        """Size the windows by each diagonal's ``reads`` by sample, and non-empty ``pixels``.

        If the ``shape`` of the trend is known, only its level is fitted.
        """
        reads, pixels = folded(reads, ring), folded(pixels, ring)
        groups = distance_groups(len(reads))
        log_d = np.log(np.maximum(np.arange(len(reads)), 0.5))
        x = group_sums(groups, log_d) / np.bincount(groups)
        # With unequal depths the shallow samples limit what a diagonal can tell: 4pq for two.
        efficiency = reads.shape[1] ** 2 / np.sum(reads.sum() / reads.sum(axis=0))
        reads, pixels = group_sums(groups, efficiency * reads.sum(1)), group_sums(groups, pixels)
        matrix = np.eye(len(x))
        rest = slice(ARTEFACT_DIAGONALS, None)
        if reads[rest].any():
            if shape is None:
                matrix[rest, rest] = _local_lines(x[rest], reads[rest], pixels[rest])
            else:
                matrix[rest, rest] = reads[rest] / reads[rest].sum()
            for group in np.flatnonzero(reads[:ARTEFACT_DIAGONALS] == 0):
                matrix[group] = matrix[ARTEFACT_DIAGONALS]
        rows = slice(len(groups)) if ring is None else np.rint(ring).astype(np.int64)
        return cls(groups, x, matrix, 0.0 if shape is None else shape[rows], ring)

    def per_diagonal(self, curve: np.ndarray) -> np.ndarray:
        if len(curve) < len(self.groups) or self.ring is not None:
            distance = np.arange(len(self.groups)) if self.ring is None else self.ring
            log_d = np.log(np.maximum(distance, 0.5))
            curve = np.column_stack([np.interp(log_d, self.log_distance, y) for y in curve.T])
        return curve + self.shape

    def step(self, curve: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """The change in ``curve`` that the reads by diagonal ask for."""
        # Smoothing the working response converges; adding smoothed residuals does not.
        observed, expected = (
            group_sums(self.groups, folded(own, self.ring)) for own in (observed, expected)
        )
        residual = centred((observed - expected) / np.maximum(expected, 1e-9))
        step = centred(self.matrix @ (curve + residual)) - curve
        return step / np.sqrt(1 + step**2)

    def fit(self, reads: np.ndarray) -> tuple[np.ndarray, bool]:
        """The curve that splits each diagonal's reads as observed, and whether it converged."""
        totals = reads.sum(axis=1, keepdims=True)

        def step(curve: np.ndarray) -> np.ndarray:
            factors = np.exp(self.per_diagonal(curve))
            return self.step(curve, reads, totals * factors / factors.sum(axis=1, keepdims=True))

        depths = reads.sum(axis=0) / np.sum(totals * np.exp(self.shape), axis=0)
        start = np.tile(centred(np.log(depths)), (len(self.matrix), 1))
        return fixed_point(step, start, _TOLERANCE, _MAX_STEPS)


def _local_lines(x: np.ndarray, reads: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    # Beyond the diagonals that have reads, the curve stays level.
    centres = np.clip(x, x[reads > 0].min(), x[reads > 0].max())
    dx = x - centres[:, None]
    order = np.argsort(np.abs(dx), axis=1, kind="stable")
    gaps = np.take_along_axis(np.abs(dx), order, axis=1)

    def radius_holding(amounts: np.ndarray, wanted: float) -> np.ndarray:
        last = np.minimum((np.cumsum(amounts[order], axis=1) < wanted).sum(axis=1), len(x) - 1)
        return gaps[np.arange(len(x)), last]

    radius = np.maximum(
        radius_holding(reads, min(WINDOW_READS, reads.sum() * (1 - 1e-9))),
        np.minimum(radius_holding(pixels, _WINDOW_PIXELS), _NARROW),
    )
    # The tricube vanishes at its edge, so it must reach past the points that it should use.
    weights = np.clip(1 - (np.abs(dx) / (1.5 * radius[:, None] + 1e-9)) ** 3, 0, 1) ** 3 * reads
    total = weights.sum(axis=1, keepdims=True)
    mean = (weights * dx).sum(axis=1, keepdims=True) / total
    # The ridge keeps a window with a handful of reads from drawing a steep line.
    spread = (weights * (dx - mean) ** 2).sum(axis=1, keepdims=True) + 1
    return weights * (1 / total - mean * (dx - mean) / spread)

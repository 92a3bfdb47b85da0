"""Noise that is independent from pixel to pixel, which two maps can measure without replicates.

In a square of 2 × 2 pixels, let y be one map's share of each pixel's n reads, and p its share of
all four. The interaction y₁₁ − y₁₂ − y₂₁ + y₂₂ is free of bin factors and of any smooth change.
Over its binomial variance, its square has the mean φ + v·n·p(1 − p), with n the harmonic mean.

A changed pixel gives its square an interaction, but also unequal margins: one row, and one column,
differs from the other. Under noise alone the two are independent. So only squares with nearly equal
margins are used, which passes over loops, hot pixels and the edges of domains without making the
noise look smaller.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from coolerdiff.block import Block, counts_at
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

Pair = tuple[int, int]
# Squared z is cut off here, so that changed pixels do not pass for noise. For a standard normal,
# what is left has this mean and standard deviation.
CUT, CUT_MEAN, CUT_SD = 4.0, 0.9205, 1.110
# Noise alone leaves 70% of the margins below this, a chi-squared with 2 degrees of freedom.
_QUIET = 2.4
# With n·p(1 − p) below this many independent reads, the interaction is too far from normal.
_LEAST_DEPTH = 1.5
# An excess this small is within the bias of the estimate.
_SLACK = 1.05
_LEAST_SQUARES, _STEPS = 20, 30
# The cut makes an estimate this much less certain than the squares' spread alone suggests.
_CUT_SLOPE = 0.74
_ROWS, _COLUMNS = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, order=True)
class Noise:
    """φ, the factor on the counting variance, and v, the variance of a pixel's natural log ratio
    that no depth removes. ``error`` is the standard error of φ.
    """

    duplication: float = 1.0
    ratio_variance: float = 0.0
    error: float = np.inf

    @classmethod
    def fit(cls, squares: np.ndarray, known: float = 1.0) -> "Noise":
        """From the rows of :func:`measure`. φ stays at ``known`` unless it is clearly larger."""
        free = _fit(squares, known, fixed=False)
        if free.duplication > _SLACK * known + 2 * free.error:
            return free
        return cls(known, _fit(squares, known, fixed=True).ratio_variance, free.error)

    @classmethod
    def mean(cls, each: Sequence["Noise"]) -> "Noise":
        values = [(own.duplication, own.ratio_variance, own.error) for own in each]
        return cls(*np.mean(values, axis=0).tolist()) if each else cls()

    @classmethod
    def of(cls, contrast: Contrast, by_pair: Mapping[Pair, "Noise"]) -> "Noise":
        """A contrast's noise: that of its replicates, if it has any, and else that of its sides."""
        compared = {k for group in contrast.groups for k in group.members}
        groups = [set(g.members) for g in contrast.groups if len(g.members) > 1] or [compared]
        if own := [x for pair, x in by_pair.items() if any(g >= set(pair) for g in groups)]:
            return cls.mean(own)
        # Among many samples not every pair is measured. A sample has at most the noise of the
        # quietest pair that holds it.
        each = [[x for pair, x in by_pair.items() if k in pair] for k in sorted(compared)]
        bounds = [min(own) for own in each if own]
        return max(bounds) if bounds else cls.mean(list(by_pair.values()))


def draw_squares(
    blocks: Iterable[Block],
    rows: range,
    usable: np.ndarray,
    per_octave: int,
    samples: Sequence[int],
) -> np.ndarray:
    """Counts by square, corner and sample, for squares spread over each octave of distance.

    They lie in these ``rows``, between ``usable`` bins, and do not overlap.
    """
    starts = np.arange(rows.start % 2, len(usable) - 1, 2)
    starts = starts[usable[starts] & usable[starts + 1] & (starts >= rows.start)]
    n_tops, keys = int(np.searchsorted(starts, rows.stop - 1)), [np.zeros(0, np.int64)]
    # A square this many places from the diagonal lies clear of the artefact diagonals.
    nearest = ARTEFACT_DIAGONALS // 2 + 1
    while n_tops and nearest < len(starts):
        n_drawn = min(per_octave, n_tops * nearest)
        k = np.arange(n_drawn)
        top = k * n_tops // n_drawn
        step = k if n_drawn == n_tops * nearest else (k * _GOLDEN % 1 * nearest).astype(np.int64)
        left = top + nearest + step % nearest
        keys.append((top * len(starts) + left)[left < len(starts)])
        nearest *= 2
    top, left = np.divmod(np.unique(np.concatenate(keys)), max(len(starts), 1))
    return counts_at(blocks, starts[top, None] + _ROWS, starts[left, None] + _COLUMNS, samples)


def measure(counts: np.ndarray) -> np.ndarray:
    """Rows of squared interaction, margins and n·p(1 − p), where both maps have reads."""
    first, second = counts.T
    kept = (first + second).all(axis=0) & first.any(axis=0) & second.any(axis=0)
    difference, n = (second - first)[:, kept], (second + first)[:, kept]
    # Twice the share, less 1: swapping the maps then changes its sign and not a digit.
    y, total = difference / n, n.sum(axis=0)
    mean = difference.sum(axis=0) / total
    spread, harmonic = (1 - mean**2) * total / (total - 1), 4 / np.sum(1 / n, axis=0)
    interaction = (y[0] - y[1] - y[2] + y[3]) ** 2 * harmonic / 4 / spread
    margins = np.sum(n * (y - mean) ** 2, axis=0) / spread - interaction
    squares = np.column_stack([interaction, margins, harmonic * spread / 4])
    return squares[squares[:, 2] >= _LEAST_DEPTH].astype(np.float32)


def _fit(squares: np.ndarray, known: float, fixed: bool) -> Noise:
    """Regress the interactions on depth, again and again, starting from counting noise alone."""
    interaction, margins, depth = squares.astype(float).T
    phi, v, error = known, 0.0, np.inf
    for _ in range(_STEPS):
        variance = phi + v * depth
        kept = (margins < _QUIET * variance) & (depth >= _LEAST_DEPTH * phi)
        if kept.sum() < _LEAST_SQUARES:
            break
        y = np.minimum(interaction[kept] / variance[kept], CUT) / CUT_MEAN
        x = np.stack([np.ones(len(y)), depth[kept]]) / variance[kept]
        products, moments = x @ x.T, x @ y
        inverse = np.linalg.pinv(products, hermitian=True)
        error = CUT_SD / _CUT_SLOPE * np.sqrt(inverse[0, 0])
        before = phi
        phi, slope = inverse @ moments
        if slope < 0:
            phi = moments[0] / products[0, 0]
        phi = known if fixed else max(phi, known)
        v = max(0, (moments[1] - phi * products[0, 1]) / products[1, 1])
        if np.allclose(phi + v * depth, variance, rtol=2e-3) and np.isclose(phi, before, 2e-3):
            break
    return Noise(float(phi), float(v), float(error))

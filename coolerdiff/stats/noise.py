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
from dataclasses import dataclass, replace

import numpy as np

from coolerdiff.block import Block, counts_at
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.stats.assumed import Assumed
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
CUT_SLOPE = 0.74
_ROWS, _COLUMNS = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
# From this φ on, reads are said to come in clumps.
CLUMPED = 1.3
# An excess of this many standard errors is beyond doubt.
_SURE = 4.0
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, order=True)
class Noise:
    """φ, the factor on the counting variance, and v, the variance of a pixel's natural log ratio
    that no depth removes. The maps are ``pooled`` if they sum few cells. ``error`` is the standard
    error of φ.
    """

    duplication: float = 1.0
    ratio_variance: float = 0.0
    pooled: bool = False
    error: float = np.inf

    @classmethod
    def fit(cls, squares: np.ndarray, known: float = 1.0) -> "Noise":
        """From the rows of :func:`measure`. φ stays at ``known`` unless it is clearly larger."""
        free = _fit(squares, known, fixed=False)
        if free.duplication > _SLACK * known + 2 * free.error:
            return free
        return cls(known, _fit(squares, known, fixed=True).ratio_variance, error=free.error)

    def with_sums(self, squares: np.ndarray) -> "Noise":
        """``pooled``, if squares of sums of pixels vary more than duplicates and bulk maps can.

        A duplicate stays in its pixel, but the reads of one cell's fold spread over several.
        """
        interaction, _, depth = squares[squares[:, 2] >= _LEAST_DEPTH * self.duplication].T
        variance = self.duplication + Assumed.PIXEL_RATIO_VARIANCE.size * depth
        excess = np.sum(np.minimum(interaction / variance, CUT) - CUT_MEAN)
        return replace(self, pooled=bool(excess > _SURE * CUT_SD * np.sqrt(len(depth))))

    @classmethod
    def mean(cls, each: Sequence["Noise"]) -> "Noise":
        values = [(x.duplication, x.ratio_variance, x.pooled, x.error) for x in each or [cls()]]
        phi, v, pooled, error = np.mean(values, axis=0).tolist()
        return cls(phi, v, pooled >= 0.5, error)

    @classmethod
    def of(cls, contrast: Contrast, by_pair: Mapping[Pair, "Noise"]) -> "Noise":
        """A contrast's noise: that of its replicates, if it has any, and else that of its sides."""
        measured = cls._measured(contrast, by_pair)
        return replace(measured, pooled=True) if contrast.cells else measured

    @classmethod
    def _measured(cls, contrast: Contrast, by_pair: Mapping[Pair, "Noise"]) -> "Noise":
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
    side: int = 1,
) -> np.ndarray:
    """Counts by square, corner and sample, for squares spread over each octave of distance.

    They lie in these ``rows``, between ``usable`` bins, and do not overlap. A corner is the sum of
    ``side`` × ``side`` pixels.
    """
    width = 2 * side
    starts = np.arange(rows.start, len(usable) - width + 1, width)
    starts = starts[usable[starts[:, None] + np.arange(width)].all(axis=1)]
    n_tops, keys = int(np.searchsorted(starts, rows.stop - width + 1)), [np.zeros(0, np.int64)]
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
    down, across = np.divmod(np.arange(side**2), side)
    bin1 = starts[top, None, None] + side * _ROWS[:, None] + down
    bin2 = starts[left, None, None] + side * _COLUMNS[:, None] + across
    return counts_at(blocks, bin1, bin2, samples).sum(axis=2)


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
        error = CUT_SD / CUT_SLOPE * np.sqrt(inverse[0, 0])
        before = phi
        phi, slope = inverse @ moments
        if slope < 0:
            phi = moments[0] / products[0, 0]
        phi = known if fixed else max(phi, known)
        v = max(0, (moments[1] - phi * products[0, 1]) / products[1, 1])
        if np.allclose(phi + v * depth, variance, rtol=2e-3) and np.isclose(phi, before, 2e-3):
            break
    return Noise(float(phi), float(v), error=float(error))

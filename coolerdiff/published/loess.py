"""Loess of M on distance, as in HiCdiff: degree 1, tricube weights, no robustness iterations.

Distance takes few distinct values, so each diagonal's count, sum and sum of squares give the
same fit as the pixels would.
"""

from dataclasses import dataclass

import numpy as np

from coolerdiff.jit import allocating_kernel

SPAN_RANGE = (0.01, 0.9)
# With more diagonals than this, the curve is evaluated at this many and interpolated.
_FIT_POINTS = 5000
_SEARCH_POINTS = 600


@dataclass(frozen=True)
class Diagonals:
    """The diagonals that hold pixels, with their number of pixels and sums of M and M²."""

    distance: np.ndarray
    n: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, distance: np.ndarray, m: np.ndarray) -> "Diagonals":
        n = np.bincount(distance)
        present = np.flatnonzero(n)
        sums, squares = np.bincount(distance, m), np.bincount(distance, m * m)
        return cls(present.astype(float), n[present], sums[present], squares[present])


def loess(diagonals: Diagonals, span: float) -> np.ndarray:
    """The fitted value at each diagonal."""
    return _smooth(diagonals, span, _FIT_POINTS)[0]


def gcv(diagonals: Diagonals, span: float) -> float:
    """n·RSS / ((n − 1)(n − tr L)²), where L is the smoother matrix."""
    fit, leverage = _smooth(diagonals, span, _SEARCH_POINTS)
    rss = np.sum(diagonals.squares - 2 * fit * diagonals.sums + diagonals.n * fit**2)
    n = float(diagonals.n.sum())
    free = n - float(diagonals.n @ leverage)
    return float(n * rss / ((n - 1) * free**2)) if free > 1e-6 else 1e30


def choose_span(diagonals: Diagonals) -> float:
    """The span that minimizes GCV, by Brent's method with the tolerance of R's ``optimize``."""
    from scipy.optimize import minimize_scalar

    best = minimize_scalar(
        lambda span: gcv(diagonals, span),
        bounds=SPAN_RANGE,
        method="bounded",
        options={"xatol": np.finfo(float).eps ** 0.25},
    )
    return float(best.x)


def _smooth(diagonals: Diagonals, span: float, n_points: int) -> tuple[np.ndarray, np.ndarray]:
    x = diagonals.distance
    at = np.arange(len(x))
    if len(x) > n_points:
        # Windows are narrowest near the main diagonal, where the pixels are.
        steps = np.r_[np.geomspace(1, len(x), n_points // 2), np.linspace(1, len(x), n_points // 2)]
        at = np.unique(steps.round().astype(np.int64)) - 1
    neighbours = max(1, int(span * diagonals.n.sum() + 1e-5))
    fit, leverage = _local_lines(x, diagonals.n.astype(float), diagonals.sums, at, neighbours)
    return np.interp(x, x[at], fit), np.interp(x, x[at], leverage)


@allocating_kernel
def _local_lines(
    x: np.ndarray, n: np.ndarray, sums: np.ndarray, at: np.ndarray, neighbours: int
) -> tuple[np.ndarray, np.ndarray]:
    """At each of ``x[at]``, the fitted value and the weight that one of its pixels has in it."""
    fit, leverage = np.empty(len(at)), np.empty(len(at))
    for point in range(len(at)):
        centre = lo = hi = at[point]
        inside, radius = n[centre], 0.0
        while inside < neighbours and (lo > 0 or hi < len(x) - 1):
            left = x[centre] - x[lo - 1] if lo > 0 else np.inf
            right = x[hi + 1] - x[centre] if hi < len(x) - 1 else np.inf
            radius = min(left, right)
            if left <= right:
                lo -= 1
                inside += n[lo]
            else:
                hi += 1
                inside += n[hi]
        s0 = s1 = s2 = t0 = t1 = 0.0
        for d in range(lo, hi + 1):
            dx = x[d] - x[centre]
            w = (1 - (abs(dx) / radius) ** 3) ** 3 if dx else 1.0
            s0 += w * n[d]
            s1 += w * n[d] * dx
            s2 += w * n[d] * dx * dx
            t0 += w * sums[d]
            t1 += w * sums[d] * dx
        if s2 > 0:
            determinant = s0 * s2 - s1 * s1
            fit[point], leverage[point] = (s2 * t0 - s1 * t1) / determinant, s2 / determinant
        else:  # The window holds a single diagonal.
            fit[point], leverage[point] = t0 / s0, 1 / s0
    return fit, leverage

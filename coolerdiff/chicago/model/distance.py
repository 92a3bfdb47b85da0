"""The distance function: a cubic in log distance, continued along its tangents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from coolerdiff.errors import InputError


@dataclass(frozen=True)
class DistanceFunction:
    """``cubic`` is in ascending powers, and holds for log distances from ``low`` to ``high``."""

    cubic: Sequence[float]
    low: float
    high: float

    @classmethod
    def fit(cls, levels: np.ndarray, bin_size: int) -> "DistanceFunction":
        x, y = fit_points(levels, bin_size)
        return cls(fit_polynomial(x, y, 3).tolist(), float(x[0]), float(x[-1]))

    def __call__(self, distance: np.ndarray) -> np.ndarray:
        x, cubic = np.log(np.maximum(distance, 1)), Polynomial(self.cubic)
        inside = np.clip(x, self.low, self.high)
        return np.exp(cubic(inside) + cubic.deriv()(inside) * (x - inside))


def fit_points(levels: np.ndarray, bin_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Log distance and log level of the bins that have a level.

    As in R, the k-th such bin gets the k-th midpoint, even if an empty bin comes before it.
    """
    y = np.log(levels[np.isfinite(levels)])
    if len(y) < 4:
        raise InputError(
            f"only {len(y)} distance bins hold reads, and the distance function needs 4; "
            "lower binsize or raise maxLBrownEst"
        )
    return np.log(round(bin_size / 2) + bin_size * np.arange(len(y))), y


def fit_polynomial(x: np.ndarray, y: np.ndarray, degree: int) -> np.ndarray:
    """Least-squares coefficients in ascending powers."""
    coefficients = Polynomial.fit(x, y, degree).convert().coef
    return np.pad(coefficients, (0, degree + 1 - len(coefficients)))

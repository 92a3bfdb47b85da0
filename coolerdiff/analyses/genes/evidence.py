"""Testing the rows of finished tables against a change that is large enough to matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from coolerdiff.stats.rows import Rows

# Of the interval whose nearer end ranks the genes.
_CONFIDENCE = 0.95
_TAILS = np.geomspace(1e12, 1e-6, 2000)


@dataclass(frozen=True)
class Evidence(Rows):
    """The ``size`` of each effect, and the normal deviate ``z`` of its p value.

    A t statistic with d degrees of freedom has z² ≈ d ln(1 + t²/d). ``tail`` is the t²/d that
    explains a row's p by its effect and standard error. Whatever else raised that p, such as a
    second view or a limit of its own, makes the tail heavier, and so stays in force.
    """

    size: np.ndarray
    z: np.ndarray
    tail: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        """From ``effect``, ``pvalue`` and ``se``, which the published methods leave empty."""
        size = np.maximum(rows["effect"].abs().to_numpy(float), 1e-9)
        z = -special.ndtri(np.clip(rows["pvalue"].to_numpy(float), 1e-300, 1) / 2)
        t = size / np.maximum(rows["se"].to_numpy(float), 1e-9)
        share = np.nan_to_num(z / t, nan=1) ** 2
        tail = np.interp(share, np.log1p(_TAILS) / _TAILS, _TAILS)
        return cls(size, np.where(t < z, t, z), tail)

    def p_beyond(self, least: float) -> np.ndarray:
        """The p value against changes of at most ``least``, as in limma's TREAT."""

        def one_side(part: np.ndarray) -> np.ndarray:
            left = np.sqrt(np.log1p(self.tail * part**2) / np.log1p(self.tail))
            return special.ndtr(-self.z * np.copysign(left, part))

        return one_side(1 - least / self.size) + one_side(1 + least / self.size)

    def sure_size(self, n_tests: np.ndarray) -> np.ndarray:
        """How far from 0 the confidence interval of the best of ``n_tests`` effects begins."""
        reach = -special.ndtri((1 - _CONFIDENCE) / 2 / n_tests)
        needed = np.log1p(self.tail) * (reach / np.maximum(self.z, reach)) ** 2
        return self.size * np.maximum(1 - np.sqrt(np.expm1(needed) / self.tail), 0)


def q_by_bin(p: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """q values in which the tested genes of one bin together count as one discovery.

    This is the weighted false discovery rate of Benjamini and Hochberg (1997).
    """
    order, q = np.argsort(p)[: np.isfinite(p).sum()], np.full(len(p), np.nan)
    _, own, sharing = np.unique(bins[order], return_inverse=True, return_counts=True)
    bounds = p[order] * len(sharing) / np.cumsum(1 / sharing[own])
    q[order] = np.minimum.accumulate(bounds[::-1])[::-1].clip(max=1)
    return q

"""What replicates say about noise: a trended dispersion, and a prior for each pixel's own.

The model is that of edgeR's quasi-likelihood test (Lund et al. 2012): the
variance of a count is σ²(μ + φμ²), where φ follows a trend and σ² varies between pixels as a
scaled inverse chi-squared.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from coolerdiff.stats.glm import adjusted_likelihood, fit_glm
from coolerdiff.stats.observations import N_ABUNDANCES, N_DISTANCES, Observations

_LOG_GRID = np.linspace(np.log(1e-5), np.log(3), 12)
# A cell borrows from its neighbours until it has this many residual degrees of freedom.
_DF_FOR_TREND = 3000
_WILD = 1e-4
_PIXELS_FOR_SCALE = 3000
_PRIOR_DFS = np.geomspace(2, 500, 40)
# The lowest tenth of variances is distorted by whole counts, and the highest holds the outliers.
_QUANTILES = np.array([0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9])


@dataclass(frozen=True)
class DispersionTrend:
    """log φ at the centre of each cell of abundance and distance. Each sample has ``relative``
    times that φ, since a pool of few cells varies more than one of many.
    """

    table: np.ndarray
    relative: np.ndarray

    @classmethod
    def fit(
        cls, pixels: Observations, design: np.ndarray, relative: np.ndarray
    ) -> "DispersionTrend":
        # Fitted means hardly depend on φ, so one fit serves the whole grid.
        fit = fit_glm(pixels.counts, pixels.offsets, design, np.full(len(pixels), 0.01))
        grid = np.outer(np.exp(_LOG_GRID), relative)
        likelihood = np.column_stack(
            [adjusted_likelihood(pixels.counts, fit, design, phi) for phi in grid]
        )
        df, cells = design.shape[0] - design.shape[1], pixels.cells()
        trend = cls(cls._smoothed(likelihood, cells, df), relative)
        # A few wild pixels would raise the trend for all.
        for _ in range(2):
            deviance = fit_glm(pixels.counts, pixels.offsets, design, trend(pixels)).deviance
            tame = deviance <= max(special.chdtri(df, _WILD), np.quantile(deviance, 0.9))
            trend = cls(cls._smoothed(likelihood[tame], cells[tame], df), relative)
        return trend

    @staticmethod
    def _smoothed(likelihood: np.ndarray, cells: np.ndarray, df: int) -> np.ndarray:
        cells, which, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        by_cell = np.column_stack([np.bincount(which, column) for column in likelihood.T])
        abundance, distance = np.divmod(np.arange(N_ABUNDANCES * N_DISTANCES)[:, None], N_DISTANCES)
        gap = np.hypot((abundance - cells // N_DISTANCES) / 1.5, distance - cells % N_DISTANCES)
        gap -= gap.min(axis=1, keepdims=True)
        nearness = np.ones_like(gap)
        for width in (8, 4, 3, 2, 1.4, 1, 0.7):
            narrower = np.exp(-((gap / width) ** 2) / 2)
            enough = narrower @ sizes * df >= _DF_FOR_TREND
            nearness[enough] = narrower[enough]
        return _peaks(nearness @ by_cell).reshape(N_ABUNDANCES, N_DISTANCES)

    def __call__(self, pixels: Observations) -> np.ndarray:
        (a, wa), (d, wd) = map(_between_centres, pixels.position(), self.table.shape)
        low = self.table[a, d] * (1 - wd) + self.table[a, d + 1] * wd
        high = self.table[a + 1, d] * (1 - wd) + self.table[a + 1, d + 1] * wd
        return np.outer(np.exp(low * (1 - wa) + high * wa), self.relative)


@dataclass(frozen=True)
class VariancePrior:
    """The prior of σ²: its scale by abundance, and its degrees of freedom.

    A pixel whose variance is more than the prior can explain gets fewer degrees of freedom,
    and so is shrunk less: ``outlier_df`` goes with the ratios of variance to scale in ``ratios``.
    """

    abundances: np.ndarray
    scales: np.ndarray
    ratios: np.ndarray
    outlier_df: np.ndarray

    @classmethod
    def fit(
        cls,
        variance: np.ndarray,
        df: int,
        abundance: np.ndarray,
        weights: np.ndarray,
        most_df: float,
    ) -> "VariancePrior":
        """Match the quantiles of ``variance``, each on ``df`` degrees of freedom, to an F."""
        order = np.argsort(abundance, kind="stable")
        classes = np.array_split(order, max(1, len(order) // _PIXELS_FOR_SCALE))
        observed = np.log([np.quantile(variance[own], _QUANTILES) + 1e-12 for own in classes])
        expected = np.log(special.fdtri(df, _PRIOR_DFS[:, None], _QUANTILES))
        # Each quantile counts by its precision.
        chi2 = special.chdtri(df, 1 - _QUANTILES)
        log_density = df / 2 * np.log(chi2 / df) - (chi2 - df) / 2
        precision = np.exp(2 * log_density) / (_QUANTILES * (1 - _QUANTILES))
        precision /= precision.sum()
        log_scales = (observed - expected[:, None]) @ precision
        misfit = (observed - expected[:, None] - log_scales[..., None]) ** 2 @ precision
        best = int(np.argmin(misfit @ [weights[own].sum() for own in classes]))
        prior_df = float(_PRIOR_DFS[best])
        centres = np.array([abundance[own].mean() for own in classes])
        scales = np.exp(log_scales[best])

        ratio = variance / np.interp(abundance, centres, scales)
        order = np.argsort(-ratio, kind="stable")
        ratio, weights = ratio[order], weights[order]
        observed_tail = (np.cumsum(weights) - weights / 2) / weights.sum()
        typical = np.minimum(1, special.fdtrc(df, prior_df, ratio) / observed_tail)
        # With this many degrees of freedom the largest variance would be the median.
        few = np.geomspace(0.05, prior_df, 60)
        least = few[np.argmin(np.abs(special.fdtrc(df, few, ratio[0]) - 0.5))]
        outlier_df = np.maximum.accumulate(typical * prior_df + (1 - typical) * least)
        return cls(centres, scales, ratio[::-1].copy(), np.minimum(outlier_df[::-1], most_df))

    def moderate(
        self, variance: np.ndarray, df: np.ndarray, abundance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The posterior σ² of each pixel, and its degrees of freedom."""
        scale = np.interp(abundance, self.abundances, self.scales)
        prior_df = np.interp(variance / scale, self.ratios, self.outlier_df)
        return (prior_df * scale + df * variance) / (prior_df + df), prior_df + df


def _peaks(curves: np.ndarray) -> np.ndarray:
    """Where each row peaks on the grid, refined by a parabola."""
    at = np.clip(curves.argmax(axis=1), 1, len(_LOG_GRID) - 2)
    left, middle, right = (curves[np.arange(len(at)), at + step] for step in (-1, 0, 1))
    shift = (right - left) / (2 * np.maximum(2 * middle - left - right, 1e-12))
    return _LOG_GRID[at] + np.clip(shift, -1, 1) * (_LOG_GRID[1] - _LOG_GRID[0])


def _between_centres(position: np.ndarray, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    position = np.clip(position - 0.5, 0, n_cells - 1.000001)
    below = position.astype(np.int64)
    return below, position - below

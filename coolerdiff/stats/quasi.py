"""The test with replicates: a quasi-likelihood F test of the last coefficients of a GLM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from coolerdiff.stats.dispersion import DispersionTrend, VariancePrior
from coolerdiff.stats.glm import Fit, fit_glm, residual_df
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.padding import PRIOR_READS, shortfall

Sides = Sequence[Sequence[int]]
_UNDERFLOW = 1e-300


@dataclass(frozen=True)
class QuasiLikelihoodTest:
    """The last ``n_tested`` columns of ``design`` are tested."""

    design: np.ndarray
    n_tested: int
    trend: DispersionTrend
    prior: VariancePrior

    @classmethod
    def fit(
        cls,
        draw: EvenDraw,
        design: np.ndarray,
        n_tested: int,
        relative: np.ndarray,
        most_df: float,
    ) -> "QuasiLikelihoodTest":
        pixels = draw.pixels
        trend = DispersionTrend.fit(draw.few(), design, relative)
        fit = fit_glm(pixels.counts, pixels.offsets, design, trend(pixels))
        df = design.shape[0] - design.shape[1]
        full = residual_df(pixels.counts, fit, design) == df
        full |= not full.any()
        abundance, weights = pixels.position()[0][full], draw.weights()[full]
        prior = VariancePrior.fit(fit.deviance[full] / df, df, abundance, weights, most_df)
        return cls(design, n_tested, trend, prior)

    def significance(self, pixels: Observations, min_lfc: float) -> tuple[np.ndarray, np.ndarray]:
        """-log10 p against changes of at most ``min_lfc``, and each pixel's σ²."""
        counts, phi = pixels.counts.astype(float), self.dispersion(pixels)
        fit = fit_glm(counts, pixels.offsets, self.design, phi)
        df = residual_df(counts, fit, self.design)
        variance, df = self.prior.moderate(
            fit.deviance / np.maximum(df, 1), df, pixels.position()[0]
        )
        # Replicates may agree by luck, but counts are never more exact than Poisson.
        variance = np.maximum(variance, 1 / (1 + phi.mean(axis=1) * pixels.mean_count()))
        return f_test(pixels, self.design, self.n_tested, phi, fit, variance, df, min_lfc), variance

    def dispersion(self, pixels: Observations) -> np.ndarray:
        return self.trend(pixels)

    def variation(self, pixels: Observations) -> np.ndarray:
        """The trended coefficient of variation between replicates."""
        return np.sqrt(self.trend(pixels).mean(axis=1))


def f_test(
    pixels: Observations,
    design: np.ndarray,
    n_tested: int,
    phi: np.ndarray,
    fit: Fit,
    variance: np.ndarray,
    df: np.ndarray,
    min_lfc: float,
) -> np.ndarray:
    """-log10 p from the rise in deviance without the tested columns, over ``variance``.

    Among several levels, a change within ``min_lfc`` adds at most its own root to that of the
    statistic, so that much is taken off.
    """

    def statistic(offsets: np.ndarray) -> np.ndarray:
        null = fit_glm(pixels.counts, offsets, design[:, :-n_tested], phi)
        return np.maximum(null.deviance - fit.deviance, 0) / variance / n_tested

    def one_sided(limit: float) -> np.ndarray:
        """The log p of a change that is ``limit`` in the direction of the estimate."""
        estimate = fit.coefficients[:, -1]
        fixed = np.outer(np.where(estimate < 0, -limit, limit), design[:, -1])
        tail = _log_f_tail(statistic(pixels.offsets + fixed), 1, df) - np.log(2)
        return np.where(np.abs(estimate) < limit, np.log1p(-np.exp(tail)), tail)

    limit = min_lfc * np.log(2)
    if limit and n_tested == 1:
        log_p = np.logaddexp(one_sided(limit), one_sided(-limit))
    elif limit:
        # No level then lies more than half of the limit from the middle.
        information = np.sum(fit.means / (1 + phi * fit.means), axis=1) / variance / n_tested
        root = np.sqrt(statistic(pixels.offsets)) - limit / 2 * np.sqrt(information)
        log_p = _log_f_tail(np.maximum(root, 0) ** 2, n_tested, df)
    else:
        log_p = _log_f_tail(statistic(pixels.offsets), n_tested, df)
    return np.maximum(0, -log_p / np.log(10))


def padded_fit(
    pixels: Observations, design: np.ndarray, sides: Sides, phi: np.ndarray
) -> tuple[np.ndarray, Fit]:
    """The counts with the prior reads that keep fold changes finite, and their fit."""
    factors = np.exp(pixels.offsets)
    depths = [factors[:, side].sum(axis=1) for side in sides]
    shallowest = np.min(depths, axis=0)
    counts = pixels.counts + factors * (PRIOR_READS / shallowest)[:, None]
    lean = shortfall(pixels.counts.sum(axis=1) * shallowest / factors.sum(axis=1))
    for side, depth in zip(sides, depths, strict=True):
        counts[:, side] *= np.exp(lean * shallowest / depth)[:, None]
    return counts, fit_glm(counts, pixels.offsets, design, phi)


def _log_f_tail(f: np.ndarray, n_tested: int, df: np.ndarray) -> np.ndarray:
    # With one tested column, the t distribution gives the same tail in a fraction of the time.
    tail = 2 * special.stdtr(df, -np.sqrt(f)) if n_tested == 1 else special.fdtrc(n_tested, df, f)
    logs = np.log(np.maximum(tail, _UNDERFLOW))
    # Where the tail underflows, its leading term keeps the strongest pixels in order.
    tiny = tail < _UNDERFLOW
    a, b = df[tiny] / 2, n_tested / 2
    x = a / (a + b * f[tiny])
    logs[tiny] = a * np.log(x) + (b - 1) * np.log1p(-x) - np.log(a) - special.betaln(a, b)
    return logs

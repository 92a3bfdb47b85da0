"""The test with replicates: a quasi-likelihood F test of one coefficient of a GLM."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from coolerdiff.stats.background import Bias
from coolerdiff.stats.dispersion import DispersionTrend, VariancePrior
from coolerdiff.stats.glm import fit_glm, residual_df
from coolerdiff.stats.observations import PRIOR_READS, EvenDraw, Observations


@dataclass(frozen=True)
class QuasiLikelihoodTest:
    """The last column of ``design`` is tested; ``sides`` lists the samples that it compares.

    ``bias`` is an error that replicates share, and so cannot show.
    """

    design: np.ndarray
    sides: tuple[list[int], list[int]]
    trend: DispersionTrend
    prior: VariancePrior
    bias: Bias | None

    @classmethod
    def fit(
        cls,
        draw: EvenDraw,
        design: np.ndarray,
        sides: tuple[list[int], list[int]],
        bias: Bias | None = None,
    ) -> "QuasiLikelihoodTest":
        pixels = draw.pixels
        trend = DispersionTrend.fit(draw.few(), design)
        fit = fit_glm(pixels.counts, pixels.offsets, design, trend(pixels))
        df = design.shape[0] - design.shape[1]
        full = residual_df(pixels.counts, fit, design) == df
        full |= not full.any()
        prior = VariancePrior.fit(
            fit.deviance[full] / df, df, pixels.position()[0][full], draw.weights()[full]
        )
        return cls(design, sides, trend, prior, bias)

    def __call__(self, pixels: Observations, min_lfc: float) -> tuple[np.ndarray, np.ndarray]:
        """log2 fold change, and -log10 p against changes of at most ``min_lfc``."""
        counts, offsets, phi = pixels.counts.astype(float), pixels.offsets, self.trend(pixels)
        fit = fit_glm(counts, offsets, self.design, phi)
        df = residual_df(counts, fit, self.design)
        variance, df = self.prior.moderate(
            fit.deviance / np.maximum(df, 1), df, pixels.position()[0]
        )
        # Replicates may agree by luck, but counts are never more exact than Poisson.
        variance = np.maximum(variance, 1 / (1 + phi * pixels.mean_count()))
        if self.bias:
            precision = fit.means / (1 + phi[:, None] * fit.means)
            reference, test = (precision[:, side].sum(axis=1) for side in self.sides)
            variance += self.bias.variance(pixels) * reference * test / (reference + test)
        estimate = fit.coefficients[:, -1]

        def log_tail(limit: float) -> np.ndarray:
            """The one-sided p of a change that is ``limit`` in the direction of the estimate."""
            fixed = np.outer(np.where(estimate < 0, -limit, limit), self.design[:, -1])
            null = fit_glm(counts, offsets + fixed, self.design[:, :-1], phi)
            t = np.sqrt(np.maximum(null.deviance - fit.deviance, 0) / variance)
            return _log_t_tail(np.where(np.abs(estimate) < limit, -t, t), df)

        limit = min_lfc * np.log(2)
        log_p = (
            np.logaddexp(log_tail(limit), log_tail(-limit)) if limit else np.log(2) + log_tail(0)
        )

        factors = np.exp(offsets)
        shallower = np.minimum(*(factors[:, side].sum(axis=1) for side in self.sides))
        padded = fit_glm(
            counts + factors * (PRIOR_READS / shallower)[:, None], offsets, self.design, phi
        )
        return padded.coefficients[:, -1] / np.log(2), np.maximum(0, -log_p / np.log(10))

    def variation(self, pixels: Observations) -> np.ndarray:
        """The trended coefficient of variation between replicates."""
        return np.sqrt(self.trend(pixels))


def _log_t_tail(t: np.ndarray, df: np.ndarray) -> np.ndarray:
    tail = special.stdtr(df, -t)
    logs = np.log(np.maximum(tail, 1e-300))
    # Where the tail underflows, its leading term keeps the strongest pixels in order.
    tiny = tail < 1e-300
    t, df = t[tiny], df[tiny]
    logs[tiny] = -df / 2 * np.log1p(t**2 / df) + np.log((1 / df + 1 / t**2) / (2 * np.pi)) / 2
    return logs

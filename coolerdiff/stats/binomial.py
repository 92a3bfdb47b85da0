"""The test for one map a condition.

A pixel's n reads split as a binomial with share p, whose variance is multiplied by
φ(1 + h) + (n − 1)ρ: φ for duplicate reads, h for the error of the bin factors, and ρ for
variation between libraries. The statistic is the deviance; Pearson's is far too liberal when
depths are unequal. A few places have a larger ρ than the rest, and p allows for both kinds.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.noise import CUT, CUT_MEAN, CUT_SD, Noise
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.padding import PRIOR_READS, shortfall
from coolerdiff.stats.pools import Clumps

_CANDIDATES = np.linspace(0, 1, 25)
_TINY = 1e-300


@dataclass(frozen=True)
class BinomialTest:
    """φ is ``duplication``, or in pools of cells what ``clumps`` gives if that is more.
    ``ratio_variance`` is by octave of distance, unless ``rho`` is set.
    """

    duplication: float
    clumps: Clumps | None
    ratio_variance: np.ndarray
    rho: float | None

    @classmethod
    def fit(cls, draw: EvenDraw, noise: Noise, rho: float | None = None) -> "BinomialTest":
        # Two maps cannot tell a coherent change from coherent noise, so the variance is bounded.
        most = max(Assumed.PIXEL_RATIO_VARIANCE.size, noise.ratio_variance)
        pixels = draw.pixels
        x, n, logit = _split(pixels)
        deviance = _signed_root(x, n, np.exp(logit)) ** 2
        counting, depth = _variance_terms(pixels, n, np.exp(logit))
        clumps = Clumps.fit(pixels, deviance / counting) if noise.pooled else None
        test = cls(noise.duplication, clumps, np.zeros(0), rho)
        counting *= test.duplication_at(pixels)
        octave = pixels.octave().astype(np.int64)
        variances = np.full(octave.max(initial=0) + 1, most)
        for index in np.unique(octave):
            own = octave == index
            variances[index] = _ratio_variance(deviance[own], counting[own], depth[own], most)
        return replace(test, ratio_variance=variances)

    def __call__(self, pixels: Observations, min_lfc: float) -> tuple[np.ndarray, ...]:
        """log2 fold change, its standard error, and -log10 p against changes up to ``min_lfc``."""
        x, n, logit = _split(pixels)
        root_odds = np.exp(logit / 2)
        prior = PRIOR_READS * np.maximum(root_odds, 1 / root_odds)
        log_fc = np.log((x / root_odds + prior) / ((n - x) * root_odds + prior))
        lesser_odds = (PRIOR_READS / prior) ** 2
        least = n * lesser_odds / (1 + lesser_odds)
        log_fc += np.sign(logit) * (lesser_odds - 1) * shortfall(least)
        counting, depth = _variance_terms(pixels, n, root_odds**2)
        usual = self._ratio_variance_at(pixels)
        extra = depth * usual if self.rho is None else (n - 1) * self.rho
        variance = self.duplication_at(pixels) * counting + extra
        spreads = np.sqrt([variance, variance + depth * self._excess(usual)])
        if min_lfc:
            side = np.where(log_fc < 0, -1, 1)
            odds = (root_odds**2 * np.exp2(shift * side) for shift in (min_lfc, -min_lfc))
            tails = np.array([side * self._root(x, n, own) for own in odds])[:, None] / spreads
        else:
            tails = np.abs(self._root(x, n, root_odds**2))[None, None] / spreads
        se = spreads[0] * np.sqrt(1 / (x + PRIOR_READS) + 1 / (n - x + PRIOR_READS))
        return log_fc / np.log(2), se / np.log(2), _neglog10_p(tails)

    def _root(self, x: np.ndarray, n: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """The signed root of the deviance, or in pools that of unequal clumps if it is smaller.

        The deviance over φ holds for clumps of one size. But one cell can put dozens of reads in a
        pixel, so a small pool's count has a longer upper tail. Clumps of exponential size give the
        Tweedie deviance of power 1.5, 4Σ(√y − √μ)², whose least value is a difference of arcsines.
        """
        root = _signed_root(x, n, odds)
        if self.clumps is None:
            return root
        angle = np.arctan2(np.sqrt(x), np.sqrt(n - x)) - np.arctan(np.sqrt(odds))
        return np.sign(root) * np.minimum(np.abs(root), 2 * np.sqrt(n) * np.abs(np.sin(angle)))

    def excess(self, pixels: Observations) -> np.ndarray:
        """What the variance of the log ratio gains at a place that is variable between cultures."""
        return self._excess(self._ratio_variance_at(pixels))

    def _excess(self, usual: np.ndarray) -> np.ndarray:
        between = np.minimum(usual, Assumed.PIXEL_RATIO_VARIANCE.size)
        return (Assumed.VARIABLE_PIXEL_FACTOR.size - 1) * between * (self.rho is None)

    def duplication_at(self, pixels: Observations) -> np.ndarray:
        return np.maximum(self.duplication, self.clumps(pixels) if self.clumps else 0)

    def variation(self, pixels: Observations) -> np.ndarray:
        """The coefficient of variation between libraries that the test allows each pixel."""
        if self.rho is not None:
            p = special.expit(_split(pixels)[2])
            return np.sqrt(self.rho / (p * (1 - p)) / 2)
        return np.sqrt(self._ratio_variance_at(pixels) / 2)

    def _ratio_variance_at(self, pixels: Observations) -> np.ndarray:
        centres = np.arange(len(self.ratio_variance)) + 0.5
        return np.interp(pixels.octave(), centres, self.ratio_variance)


def at_either_place(neglog10_p: np.ndarray) -> np.ndarray:
    """-log10 p, from a row that holds at a typical place and one that holds at a variable one."""
    (typical, variable), share = neglog10_p, Assumed.VARIABLE_PIXEL_SHARE.size
    return np.maximum(0, variable - np.log10(share + (1 - share) * 10 ** (variable - typical)))


def _neglog10_p(tails: np.ndarray) -> np.ndarray:
    """From z by tail and kind of place. A single tail counts twice."""
    share = Assumed.VARIABLE_PIXEL_SHARE.size
    typical, variable = special.erfc(tails / np.sqrt(2)).mean(axis=0)
    p = (1 - share) * typical + share * variable
    neglog10_p, tiny = np.maximum(0, -_log(p) / np.log(10)), np.flatnonzero(p < _TINY)
    if len(tiny):  # Logs keep the strongest pixels in order, but are several times slower.
        logs = np.logaddexp.reduce(special.log_ndtr(-tails[..., tiny])) + np.log(2 / len(tails))
        neglog10_p[tiny] = at_either_place(-logs / np.log(10))
    return neglog10_p


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, _TINY))


def _split(pixels: Observations) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The second sample's reads, the total, and the log odds of the expected share."""
    x = pixels.counts[:, 1].astype(float)
    logit = pixels.offsets[:, 1] - pixels.offsets[:, 0]
    return x, x + pixels.counts[:, 0], logit


def _signed_root(x: np.ndarray, n: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The square root of the deviance, positive where x is above its expectation."""
    other, other_expected = n - x, np.where(n > 0, n, 1) / (1 + odds)  # No reads, no deviance.
    expected = other_expected * odds
    deviance = 2 * (x * _log(x / expected) + other * _log(other / other_expected))
    return np.sign(x - expected) * np.sqrt(np.maximum(deviance, 0))


def _variance_terms(
    pixels: Observations, n: np.ndarray, odds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """1 + h, and (n − 1)p(1 − p), which multiplies the variance of the log ratio."""
    pq = odds / (1 + odds) ** 2
    return 1 + n * pq * pixels.factor_variance, (n - 1) * pq


def _ratio_variance(
    deviance: np.ndarray, counting: np.ndarray, depth: np.ndarray, most: float
) -> float:
    """The least variance that leaves the residuals a standard error smaller than normal ones."""
    for candidate in most * _CANDIDATES:
        inflation = counting + depth * candidate
        weights = depth / inflation
        excess = weights @ (np.minimum(deviance / inflation, CUT) - CUT_MEAN)
        if excess < -CUT_SD * np.sqrt(weights @ weights):
            return float(candidate)
    return most

"""The test among more than two maps, none of which has a replicate.

Each map is allowed the noise that the test of two maps allows: a count has the variance
φ(μ + μ²h) + μ²·cv², with φ for duplicate reads, h for the error of its bin factors, and cv for
variation between libraries. The statistic is the deviance, against a chi-squared.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from coolerdiff.stats.binomial import BinomialTest, at_either_place
from coolerdiff.stats.glm import fit_glm
from coolerdiff.stats.noise import Noise
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.quasi import f_test

# An F with this many degrees of freedom below is a chi-squared.
_KNOWN_DF = 1e6
# A negative binomial with this dispersion is a Poisson.
_LEAST_DISPERSION = 1e-6


@dataclass(frozen=True)
class UnreplicatedTest:
    """The last ``n_tested`` columns of ``design`` are tested. ``pairs`` say how libraries vary."""

    design: np.ndarray
    n_tested: int
    pairs: dict[tuple[int, int], BinomialTest]

    @classmethod
    def fit(
        cls,
        draw: EvenDraw,
        design: np.ndarray,
        n_tested: int,
        noise: Noise,
        rho: float | None = None,
    ) -> "UnreplicatedTest":
        # Pairs go by depth, so that the order of the samples does not matter.
        order = np.argsort(draw.pixels.counts.sum(axis=0), kind="stable").tolist()
        pairs = {
            pair: BinomialTest.fit(draw_of_pair(draw, pair), noise, rho) for pair in pairwise(order)
        }
        return cls(design, n_tested, pairs)

    def significance(self, pixels: Observations, min_lfc: float) -> tuple[np.ndarray, np.ndarray]:
        """-log10 p, and the factor on each pixel's variance."""
        phi = self.dispersion(pixels)
        fit = fit_glm(pixels.counts, pixels.offsets, self.design, phi)
        variance = self._median(BinomialTest.duplication_at, pixels)
        depth = np.mean(fit.means / (1 + phi * fit.means), axis=1) / 2
        both = np.stack([variance, variance + depth * self._median(BinomialTest.excess, pixels)])
        df = np.full(both.shape, _KNOWN_DF)
        each = f_test(pixels, self.design, self.n_tested, phi, fit, both, df, min_lfc)
        return at_either_place(each), variance

    def dispersion(self, pixels: Observations) -> np.ndarray:
        between = self.variation(pixels) ** 2
        duplication = self._median(BinomialTest.duplication_at, pixels)
        phi = between / duplication + pixels.factor_variance / len(self.design)
        return np.maximum(phi, _LEAST_DISPERSION)[:, None]

    def variation(self, pixels: Observations) -> np.ndarray:
        """The coefficient of variation between libraries."""
        return self._median(BinomialTest.variation, pixels)

    def _median(
        self, term: Callable[[BinomialTest, Observations], np.ndarray], pixels: Observations
    ) -> np.ndarray:
        """Over the pairs, for each pixel."""
        each = [term(test, of_pair(pixels, pair)) for pair, test in self.pairs.items()]
        return np.broadcast_to(np.median(each, axis=0), len(pixels))


def of_pair(pixels: Observations, pair: tuple[int, int]) -> Observations:
    """The pixels, with the counts of two samples only."""
    variance = pixels.factor_variance * (2 / pixels.counts.shape[1])
    counts, offsets = pixels.counts[:, pair], pixels.offsets[:, pair]
    return replace(pixels, counts=counts, offsets=offsets, factor_variance=variance)


def draw_of_pair(draw: EvenDraw, pair: tuple[int, int]) -> EvenDraw:
    pixels = of_pair(draw.pixels, pair)
    if draw.pixels.counts.shape[1] == 2:
        return replace(draw, pixels=pixels)
    return EvenDraw.of(pixels[pixels.mean_count() > 0] if pixels.counts.any() else pixels)

"""The test of counts that suits a contrast: with replicates, or without."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.stats.binomial import BinomialTest
from coolerdiff.stats.courses import Courses
from coolerdiff.stats.glm import covariance
from coolerdiff.stats.noise import Noise
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.pools import relative_variance
from coolerdiff.stats.quasi import QuasiLikelihoodTest, padded_fit
from coolerdiff.stats.unreplicated import UnreplicatedTest, draw_of_pair, of_pair


@dataclass(frozen=True)
class CountTest:
    """A contrast's test, with the noise that it has learnt."""

    contrast: Contrast
    model: BinomialTest | QuasiLikelihoodTest | UnreplicatedTest

    @classmethod
    def fit(
        cls,
        draw: EvenDraw,
        contrast: Contrast,
        noise: Noise,
        rho: float | None = None,
        most_df: float = np.inf,
    ) -> "CountTest":
        """``noise`` and ``rho`` serve where there are no replicates. Where there are, the other
        rows lend each at most ``most_df`` degrees of freedom.
        """
        design, n_tested = contrast.design, contrast.n_tested
        if design is None:
            return cls(contrast, BinomialTest.fit(draw_of_pair(draw, _pair(contrast)), noise, rho))
        if not contrast.replicated:
            return cls(contrast, UnreplicatedTest.fit(draw, design, n_tested, noise, rho))
        relative = relative_variance(contrast)
        return cls(contrast, QuasiLikelihoodTest.fit(draw, design, n_tested, relative, most_df))

    def outcome(self, pixels: Observations, min_lfc: float = 0) -> Outcome:
        """log2 fold changes, and p against changes of at most ``min_lfc``."""
        model, contrast, term = self.model, self.contrast, self.contrast.term
        if isinstance(model, BinomialTest):
            pair = of_pair(pixels, _pair(contrast))
            filled = pair.mean_count() > 0
            log2fc, se, neglog10_p = np.zeros(len(pair)) + np.c_[[0, np.nan, 0]]
            log2fc[filled], se[filled], neglog10_p[filled] = model(
                pair if filled.all() else pair[filled], min_lfc
            )
            return Outcome.of_two(log2fc, se, neglog10_p, bool(term))

        sides, phi = [list(g.members) for g in contrast.groups], model.dispersion(pixels)
        counts, fit = padded_fit(pixels, model.design, sides, phi)
        tested, levels = fit.coefficients[:, -model.n_tested :] / np.log(2), None
        weights = 1 / (1 + phi * fit.means)
        neglog10_p, scale = model.significance(pixels, min_lfc / contrast.unit)
        if term:
            # With the fit's own weights, these ratios equal its coefficients wherever it has some.
            expected = np.exp(pixels.offsets + fit.coefficients @ term.nuisance.T)
            reads = term.sums(weights * counts)
            values = np.log2(reads / term.sums(weights * expected))
            levels = Courses(values, np.sqrt(scale[:, None] / reads) / np.log(2))
        errors = covariance(weights * fit.means, model.design, model.n_tested)
        errors *= scale[:, None, None] / np.log(2) ** 2
        return Outcome.of(contrast, tested, errors, levels, neglog10_p)

    def variation(self, pixels: Observations) -> np.ndarray:
        """The coefficient of variation between libraries that the test allows."""
        two = isinstance(self.model, BinomialTest)
        return self.model.variation(of_pair(pixels, _pair(self.contrast)) if two else pixels)


def _pair(contrast: Contrast) -> tuple[int, int]:
    return contrast.reference.members[0], contrast.test.members[0]

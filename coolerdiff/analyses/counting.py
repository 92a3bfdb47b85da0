"""The test of counts that suits a contrast: with replicates, or without."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.analyses.outcome import Outcome
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.context import Context
from coolerdiff.stats.binomial import BinomialTest
from coolerdiff.stats.observations import EvenDraw, Observations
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
        duplication: float = 1.0,
        rho: float | None = None,
        roughness: float = 0,
    ) -> "CountTest":
        """The last three describe the noise where there are no replicates."""
        design, n_tested = contrast.design, contrast.n_tested
        if design is None:
            draw = draw_of_pair(draw, _pair(contrast))
            return cls(contrast, BinomialTest.fit(draw, 0, duplication, rho, roughness))
        if contrast.replicated:
            sides = [list(group.members) for group in contrast.groups]
            return cls(contrast, QuasiLikelihoodTest.fit(draw, design, sides, n_tested))
        return cls(
            contrast, UnreplicatedTest.fit(draw, design, n_tested, duplication, rho, roughness)
        )

    def outcome(self, pixels: Observations, min_lfc: float = 0) -> Outcome:
        """log2 fold changes, and p against changes of at most ``min_lfc``."""
        model, term = self.model, self.contrast.term
        if isinstance(model, BinomialTest):
            pair = of_pair(pixels, _pair(self.contrast))
            filled = pair.mean_count() > 0
            log2fc, neglog10_p = np.zeros((2, len(pair)))
            log2fc[filled], neglog10_p[filled] = model(
                pair if filled.all() else pair[filled], min_lfc
            )
            return Outcome.of(self.contrast, log2fc[:, None], np.c_[0 * log2fc, log2fc], neglog10_p)

        sides, phi = [list(g.members) for g in self.contrast.groups], model.dispersion(pixels)
        counts, fit = padded_fit(pixels, model.design, sides, phi)
        tested, levels = fit.coefficients[:, -model.n_tested :] / np.log(2), None
        if term:
            # With the fit's own weights, these ratios equal its coefficients wherever it has some.
            weights = 1 / (1 + phi[:, None] * fit.means)
            expected = np.exp(pixels.offsets + fit.coefficients @ term.nuisance.T)
            levels = np.log2(term.sums(weights * counts) / term.sums(weights * expected))
        neglog10_p = model.significance(pixels, min_lfc / self.contrast.unit)
        return Outcome.of(self.contrast, tested, levels, neglog10_p)

    def variation(self, pixels: Observations) -> np.ndarray:
        """The coefficient of variation between libraries that the test allows."""
        two = isinstance(self.model, BinomialTest)
        return self.model.variation(of_pair(pixels, _pair(self.contrast)) if two else pixels)


def compare_counts(
    observations: Observations,
    draw: EvenDraw | None,
    contrast: Contrast,
    *,
    min_lfc: float = 0,
    duplication: float = 1.0,
    rho: float | None = None,
) -> Outcome:
    """Test counts under any design. Noise is learnt from ``draw``, or else from these counts."""
    draw = EvenDraw.of(observations) if draw is None else draw
    return CountTest.fit(draw, contrast, duplication, rho).outcome(observations, min_lfc)


def fit_test(draw: EvenDraw, level: FittedLevel, contrast: Contrast, context: Context) -> CountTest:
    """The test of Hi-C pixels or their sums, under the run's settings."""
    noise, rho = context.noise_at(level.resolution, contrast), context.settings.dispersion
    return CountTest.fit(draw, contrast, noise.duplication, rho, noise.ratio_variance)


def _pair(contrast: Contrast) -> tuple[int, int]:
    return contrast.reference.members[0], contrast.test.members[0]

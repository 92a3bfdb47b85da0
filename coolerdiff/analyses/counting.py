"""The test of counts that suits a contrast: with replicates, or without."""

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.context import Context
from coolerdiff.stats.background import Bias
from coolerdiff.stats.binomial import BinomialTest
from coolerdiff.stats.observations import EvenDraw
from coolerdiff.stats.quasi import QuasiLikelihoodTest

CountTest = BinomialTest | QuasiLikelihoodTest


def fit_test(draw: EvenDraw, level: FittedLevel, contrast: Contrast, context: Context) -> CountTest:
    sides = list(contrast.reference.members), list(contrast.test.members)
    excess, _ = level.excess_background(contrast)
    bias = Bias(excess, *level.decay.mean_total()) if excess else None
    if contrast.design is None:
        return BinomialTest.fit(
            draw, sides[0][0], context.duplication, context.settings.dispersion, bias
        )
    return QuasiLikelihoodTest.fit(draw, contrast.design, sides, bias)

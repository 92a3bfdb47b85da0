"""Learning the noise of a resolution genome-wide, and testing each span's pixels against it."""

import pickle
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.analyses.pixels.select import Scores, Tested
from coolerdiff.comparison.fit import SpanFactors
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.text.tables import write_table
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.spans import Context, Span
from coolerdiff.stats.background import Bias
from coolerdiff.stats.binomial import BinomialTest
from coolerdiff.stats.observations import NoiseSample, Observations
from coolerdiff.stats.quasi import QuasiLikelihoodTest

CountTest = BinomialTest | QuasiLikelihoodTest


def fit_test(
    sample: NoiseSample, level: FittedLevel, contrast: Contrast, context: Context
) -> CountTest:
    sides = list(contrast.reference.members), list(contrast.test.members)
    excess, _ = level.excess_background(contrast)
    bias = Bias(excess, *level.decay.mean_total()) if excess else None
    if contrast.design is None:
        return BinomialTest.fit(
            sample, sides[0][0], context.duplication, context.settings.dispersion, bias
        )
    return QuasiLikelihoodTest.fit(sample, contrast.design, sides, bias)


def learn_noise(
    level: FittedLevel, context: Context, contrast: Contrast, output: Path
) -> CountTest | None:
    """Fit the test, if one is needed, and write a table of the variation that it allows."""
    merged: list[NoiseSample] = []
    for span in level.spans:
        if parts := context.scratch.load(span.key("noise")):
            merged = [NoiseSample.join([*merged, *parts])]
    test, table = None, pd.DataFrame(columns=["dist_bp", "mean_count", "cv", "n_pixels"])
    if merged:
        test, pixels = fit_test(merged[0], level, contrast, context), merged[0].pixels
        cells, which, sizes = np.unique(pixels.cells(), return_inverse=True, return_counts=True)
        distance = pixels.distance * float(level.resolution)
        for name, values in zip(
            table, (distance, pixels.mean_count(), test.variation(pixels)), strict=False
        ):
            table[name] = np.bincount(which, values) / sizes
        table["n_pixels"] = merged[0].cell_sizes[cells]
    key = output / contrast.folder / "qc" / f"dispersion.{level.resolution}.tsv"
    with context.scratch.writing(key) as path:
        write_table(table, path)
    return test


def score(test: CountTest, pixels: Observations, min_lfc: float) -> Scores:
    log2fc, neglog10_p = test(pixels, min_lfc)
    ones = np.ones(pixels.counts.shape[1])
    mean = (pixels.counts @ ones) / (np.exp(pixels.log_factors) @ ones)
    return Scores(*(values.astype(np.float32) for values in (log2fc, mean, neglog10_p)))


def score_span(span: Span, context: Context, index: int, test: CountTest) -> None:
    scratch = context.scratch
    factors: SpanFactors = scratch.load(span.key("factors"))
    with scratch.writing(span.key("scores", index)) as path, path.open("wb") as file:
        for tested in scratch.load_each(span.key("tested")):
            pickle.dump(score(test, factors.observe(tested), context.settings.min_lfc), file)


def scored_chunks(span: Span, context: Context, index: int) -> Iterator[tuple[Tested, Scores]]:
    """The tested pixels of a span, with their scores in the contrast ``index``."""
    scores = context.scratch.load_each(span.key("scores", index))
    for tested in context.scratch.load_each(span.key("tested")):
        yield tested, tested.scores or next(scores)

"""Every pixel with enough reads is tested against noise that is learnt genome-wide."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coolerdiff.analyses.boxes import Boxes
from coolerdiff.analyses.counting import CountTest, fit_test
from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.pixels.calls import Scored, dispersion_table, write_calls
from coolerdiff.analyses.pixels.diff import diff_jobs
from coolerdiff.analyses.pixels.hot import unspoilt
from coolerdiff.analyses.pixels.select import Selected, batches, select
from coolerdiff.analyses.protocol import Analysis, save_table
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.engine.threads import spread
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.model import MODEL
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.spans import Span
from coolerdiff.result.files import File
from coolerdiff.stats.fdr import Steps, fdr_steps
from coolerdiff.stats.likeness import misplaced
from coolerdiff.stats.observations import EvenDraw

_DRAW = Key[list[EvenDraw]]("draw")
_TEST = Key[CountTest | None]("noise")
_CLOSER = Key[dict[str, str]]("closer")
# Per batch, rows of log2 fold change, mean normalized count, -log10 p, and the levels' changes.
_SCORES = Key[np.ndarray]("scores")
_STEPS = Key[Steps]("steps")


@dataclass(frozen=True)
class Pixels(Analysis[Selected]):
    name = "pixels"
    by_resolution = True

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        return None if inputs.settings.published else cls(inputs.resolutions)

    def collect(self, region: FittedRegion, context: Context) -> Iterator[Selected]:
        # Even if no pixel is tested, diff.mcool holds the bin factors.
        if self.name in context.settings.analyses:
            band = region.within(context.band(region.bins.resolution))
            yield from select(region, band, context.settings.min_count)

    def prepare(self, level: FittedLevel, context: Context) -> list[list[Job]]:
        spans, contrasts = level.spans, context.contrasts
        return [
            [span.job(_DRAW, self._draw, context) for span in spans],
            [level.job(_TEST.of(c), _learn_noise, context, c) for c in contrasts],
            [s.job(Key("score").of(c), self._score, context, c) for c in contrasts for s in spans],
            [level.job(_STEPS.of(c), _adjust, context, c) for c in contrasts],
        ]

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        found = write_calls(lambda s: scored_pixels(s, context, contrast), level, context, contrast)
        return found | {"closer_to": context.scratch.load(_CLOSER.of(contrast, level.bins))}

    def assemble(self, levels: list[FittedLevel], context: Context) -> list[Job]:
        return diff_jobs(levels, context)

    def _draw(self, span: Span, context: Context) -> list[EvenDraw]:
        model, draws = context.scratch.load(MODEL.of(span)), []
        for pixels in _batches(span, context):
            if len(pixels.bin1):
                draws.append(EvenDraw.of(model.observe(pixels.bin1, pixels.bin2, pixels.counts)))
                if sum(len(draw.pixels) for draw in draws[1:]) > len(draws[0].pixels):
                    draws = [EvenDraw.join(draws)]
        return draws

    def _score(self, span: Span, context: Context, contrast: Contrast) -> None:
        scratch, limit = context.scratch, context.settings.min_lfc
        model, test = scratch.load(MODEL.of(span)), scratch.load(_TEST.of(contrast, span.bins))
        peaks = Peaks.of(model)

        def score(pixels: Selected) -> np.ndarray:
            scores = np.zeros((3 + len(contrast.levels[1:]), len(pixels.bin1)), np.float32)
            if test and len(pixels.bin1):
                observed = model.observe(pixels.bin1, pixels.bin2, pixels.counts)
                boxes = Boxes.around(pixels.bin1, pixels.bin2, 0)
                scores[:] = peaks.outcome(test, observed, boxes, limit).rows(observed)
            return scores

        with scratch.appending(_SCORES.of(contrast, span)) as keep:
            for scores in spread(score, _batches(span, context)):
                keep(scores)


def scored_pixels(span: Span, context: Context, contrast: Contrast) -> Iterator[Scored]:
    """The tested pixels of a span. They are there once every analysis has been prepared."""
    steps = context.scratch.load(_STEPS.of(contrast, span.bins))
    scores = context.scratch.load_each(_SCORES.of(contrast, span))
    for pixels, own in zip(_batches(span, context), scores, strict=True):
        yield Scored.of(pixels, own, steps, context.settings.fdr)


def _batches(span: Span, context: Context) -> Iterator[Selected]:
    return unspoilt(batches(Pixels.pieces(context, span)), span.bins, context)


def _adjust(level: FittedLevel, context: Context, contrast: Contrast) -> Steps:
    keys = [_SCORES.of(contrast, span) for span in level.spans]
    return fdr_steps(lambda: (own[2] for key in keys for own in context.scratch.load_each(key)))


def _learn_noise(level: FittedLevel, context: Context, contrast: Contrast) -> CountTest | None:
    """Fit the test, if any pixel needs one, and write a table of the variation that it allows."""
    merged: list[EvenDraw] = []
    for span in level.spans:
        if parts := context.scratch.load(_DRAW.of(span)):
            merged = [EvenDraw.join([*merged, *parts])]
    test, table = None, dispersion_table()
    if merged:
        test, pixels = fit_test(merged[0], level, contrast, context), merged[0].pixels
        cells, which, sizes = np.unique(pixels.cells(), return_inverse=True, return_counts=True)
        columns = pixels.distance * float(level.resolution), pixels.mean_count()
        for name, values in zip(table, (*columns, test.variation(pixels)), strict=False):
            table[name] = np.bincount(which, values) / sizes
        table["n_pixels"] = merged[0].cell_sizes[cells]
    save_table(table, File.DISPERSION.at(level.resolution), context, contrast)
    closer = _closer_to(merged[0], level, context, contrast) if merged else {}
    context.scratch.save(_CLOSER.of(contrast, level.bins), closer)
    return test


def _closer_to(
    draw: EvenDraw, level: FittedLevel, context: Context, contrast: Contrast
) -> dict[str, str]:
    """The samples that resemble another group more than their own, with the name of that group."""
    design, n_tested, groups = contrast.design, contrast.n_tested, contrast.groups
    if design is None or (contrast.term and contrast.term.kind != "difference"):
        return {}
    nuisance = np.eye(len(design)) - design[:, :-n_tested] @ np.linalg.pinv(design)[:-n_tested]
    duplication = context.noise_at(level.resolution, contrast).duplication
    found = misplaced(draw.few(), [group.members for group in groups], nuisance, duplication)
    return {context.names[k]: groups[other].name for k, other in found.items()}

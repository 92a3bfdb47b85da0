"""Every pixel with enough reads is tested against noise that is learnt genome-wide."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.pixels.calls import DISPERSION_COLUMNS, PixelTests, Scored, write_calls
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.engine.threads import spread
from coolerdiff.io.bins import Bins
from coolerdiff.measure.boxes import Boxes
from coolerdiff.measure.pixels import Filtered, RawPixels, Selected, select
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.hot import HotPixels
from coolerdiff.normalization.model import MODEL
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.shards import Shard
from coolerdiff.result.files import File
from coolerdiff.result.tables import PIXELS
from coolerdiff.stats.counts import CountTest
from coolerdiff.stats.fdr import Steps, fdr_steps
from coolerdiff.stats.likeness import misplaced
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.power import raised
from coolerdiff.stats.rows import Measurements

_DRAW = Key[EvenDraw | None]("draw")
_TEST = Key[CountTest | None]("noise")
_TYPICAL = Key[Observations | None]("typical")
_CLOSER = Key[dict[str, str]]("closer")
_SCORES = Key[PixelTests]("scores")
_STEPS = Key[Steps]("steps")


@dataclass(frozen=True)
class Pixels(Analysis):
    """It is planned even if no pixel is tested, since ``diff.mcool`` holds the bin factors."""

    name = "pixels"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        return cls(inputs.resolutions)

    def measure(self, contig: FittedContig, context: Context) -> Iterator[Measurements]:
        if self.name in context.settings.analyses:
            band = contig.within(context.band(contig.bins.resolution))
            yield from select(contig, band, context.settings.min_count)

    def prepare(self, question: Question) -> list[list[Job]]:
        return [
            [shard.job(_DRAW, _draw, question.context) for shard in question.zoom.shards],
            [question.job(_TEST, _learn_noise)],
            question.shard_jobs(Key("score"), _score),
            [question.job(_STEPS, _adjust)],
        ]

    def test(self, question: Question) -> dict[str, Any]:
        filtered = question.read(Filtered)
        removed = {} if filtered is None else {n: x.sum() for n, x in filtered.columns().items()}
        selected = removed.pop("selected", 0)
        load = question.context.scratch.load
        test, typical = load(_TEST.of(question)), load(_TYPICAL.of(question))

        def planted(size: float) -> Outcome:
            assert test is not None and typical is not None
            return test.outcome(raised(typical, question.contrast, size), question.limit(PIXELS))

        found = write_calls(
            scored_pixels, question, removed, selected, planted if typical else None
        )
        return found | {"closer_to": load(_CLOSER.of(question))}


def scored_pixels(shard: Shard, question: Question, weakest: float = 0) -> Iterator[Scored]:
    """The tested pixels of a shard, with a -log10 p of ``weakest`` or more.

    They are there once every analysis has been prepared.
    """
    scratch, fdr = question.context.scratch, question.context.settings.fdr
    steps, scores = scratch.load(_STEPS.of(question)), _SCORES.of(question.contrast, shard)
    for pixels, own in zip(
        _batches(shard, question.context), scratch.load_each(scores), strict=True
    ):
        if weakest:
            kept = np.flatnonzero(own.outcome.neglog10_p >= weakest)
            pixels, own = pixels[kept], own[kept]
        yield Scored.of(pixels, own, steps, fdr)


def n_tested_pixels(question: Question) -> int:
    return question.context.scratch.load(_STEPS.of(question)).n_tests


def _batches(shard: Shard, context: Context) -> Iterator[Selected]:
    """Without the pixels that hold hot ones of a finer resolution, and owe many reads to them.

    Such a pixel may have too many other reads to look hot, and would still be called.
    """
    bins, finer = shard.bins, []
    for size in context.resolutions:
        if size < bins.resolution and (hot := context.store.read(HotPixels, size)):
            ends = map(Bins(bins.chromsizes, size).locate, (hot.bin1, hot.bin2))
            bin1, bin2 = (
                bins.offsets[chrom] + (start + end) // 2 // bins.resolution
                for chrom, start, end in ends
            )
            finer.append(replace(hot, bin1=bin1, bin2=bin2))
    for pixels in context.store.batches(Selected, shard):
        for hot in finer:
            if len(rows := hot.dominating(pixels.bin1, pixels.bin2, pixels.counts)):
                pixels = pixels[np.delete(np.arange(len(pixels)), rows)]
        if len(pixels):
            yield pixels


def _draw(shard: Shard, context: Context) -> EvenDraw | None:
    model = context.scratch.load(MODEL.of(shard))
    observed = (model.observe(own.bin1, own.bin2, own.counts) for own in _batches(shard, context))
    return EvenDraw.join(map(EvenDraw.of, observed))


def scorer(shard: Shard, question: Question, limit: float) -> Callable[[RawPixels], PixelTests]:
    """The test of a shard's pixels against changes of at most ``limit``."""
    scratch = question.context.scratch
    model, test = scratch.load(MODEL.of(shard)), scratch.load(_TEST.of(question))
    peaks = Peaks.of(model)

    def score(pixels: RawPixels) -> PixelTests:
        assert test is not None
        observed = model.observe(pixels.bin1, pixels.bin2, pixels.counts)
        boxes = Boxes.around(pixels.bin1, pixels.bin2, 0)
        return PixelTests.of(peaks.outcome(test, observed, boxes, limit), observed)

    return score


def _score(shard: Shard, question: Question) -> None:
    scratch, score = question.context.scratch, scorer(shard, question, question.limit(PIXELS))
    with scratch.appending(_SCORES.of(question.contrast, shard)) as keep:
        for scores in spread(score, _batches(shard, question.context)):
            keep(scores)


def _adjust(question: Question) -> Steps:
    keys = [_SCORES.of(question.contrast, shard) for shard in question.zoom.shards]
    load = question.context.scratch.load_each
    return fdr_steps(lambda: (own.outcome.neglog10_p for key in keys for own in load(key)))


def _learn_noise(question: Question) -> CountTest | None:
    """Fit the test, if any pixel needs one, and write a table of the variation that it allows."""
    scratch, size = question.context.scratch, question.bins.resolution
    draw = EvenDraw.join(scratch.load(_DRAW.of(shard)) for shard in question.zoom.shards)
    test, table = None, pd.DataFrame(columns=DISPERSION_COLUMNS)
    if draw:
        test, pixels = question.count_test(draw), draw.pixels
        cells, which, sizes = np.unique(pixels.cells(), return_inverse=True, return_counts=True)
        columns = pixels.distance * float(size), pixels.mean_count(), test.variation(pixels)
        for name, values in zip(table, columns, strict=False):
            table[name] = np.bincount(which, values) / sizes
        table["n_pixels"] = draw.cell_sizes[cells]
    question.save(table, File.DISPERSION.at(size))
    scratch.save(_TYPICAL.of(question), draw.typical() if draw else None)
    scratch.save(_CLOSER.of(question), _closer_to(draw, question) if draw else {})
    return test


def _closer_to(draw: EvenDraw, question: Question) -> dict[str, str]:
    """The samples that resemble another group more than their own, with the name of that group."""
    contrast = question.contrast
    design, n_tested, groups = contrast.design, contrast.n_tested, contrast.groups
    if design is None or (contrast.term and contrast.term.kind != "difference"):
        return {}
    nuisance = np.eye(len(design)) - design[:, :-n_tested] @ np.linalg.pinv(design)[:-n_tested]
    members = [group.members for group in groups]
    found = misplaced(draw.few(), members, nuisance, question.noise.duplication)
    return {question.context.names[k]: groups[other].name for k, other in found.items()}

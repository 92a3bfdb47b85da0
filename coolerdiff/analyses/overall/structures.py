"""All loops, stripes, boundaries or domains as one set, and the typical size of a loop."""

from collections.abc import Iterator

import numpy as np

from coolerdiff.analyses.boundaries import Boundaries
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.analyses.sets import SetScore, Whole
from coolerdiff.analyses.stripes import CLEAR_Z
from coolerdiff.measure.decay import Distances
from coolerdiff.measure.insulation import Insulation
from coolerdiff.measure.loops.reads import LoopReads
from coolerdiff.measure.stripes import StripeScores
from coolerdiff.measure.windows import DomainWindows
from coolerdiff.result.tables import ALL, OVERALL
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.hump import loop_sizes
from coolerdiff.stats.sets import PATCH_BINS, Terms, by_length

# Fewer rows than this say nothing of a structure in general, or of a class of lengths.
_LEAST_ROWS, _LEAST_IN_CLASS = 5, 10


def loops(_: Analysis, question: Question) -> Iterator[Whole]:
    if not (found := question.read(LoopReads)):
        return
    lengths = by_length((found.bin2 - found.bin1) * question.bins.resolution)
    classes = {name: np.asarray(lengths == name) for name in lengths.categories}
    classes = {name: x for name, x in classes.items() if _LEAST_IN_CLASS <= x.sum() < len(found)}
    for subset, rows in ({ALL: np.arange(len(found))} | classes).items():
        own = found[rows]
        terms = own.centre.against(own.ring)
        yield from _whole(
            "loops", subset, terms, own.bin1, np.log2(own.enrichment).mean(), question
        )


def stripes(_: Analysis, question: Question) -> Iterator[Whole]:
    """Most faint ones are noise, which would water a change down, or favour the noisier side."""
    found, least = question.read(StripeScores), CLEAR_Z * question.noise.duplication**0.5
    if found and (own := found[found.anchors.z >= least]):
        pooled = np.log2(own.anchors.enrichment).mean()
        yield from _whole(
            "stripes", ALL, Terms.of_scores(own.both), own.anchors.bin, pooled, question
        )


def boundaries(plan: Boundaries, question: Question) -> Iterator[Whole]:
    """The contact a window away on either side, over that across the boundary."""
    if not (found := question.read(Insulation)):
        return
    at = np.flatnonzero(np.isfinite(found.prominence))
    own, before, after = (
        found.scores[np.clip(at + step, 0, len(found) - 1)]
        for step in (0, -plan.window, plan.window)
    )
    dips = before.mean_with(after) - own
    if (known := np.isfinite(dips.values).all(axis=1)).any():
        terms, pooled = Terms.of_scores(dips[known]), dips.values[known].mean()
        yield from _whole("boundaries", ALL, terms, found.bin[at[known]], pooled, question)


def domains(_: Analysis, question: Question) -> Iterator[Whole]:
    found = question.read(DomainWindows)
    if found and (own := found[found.reads.ratios.min(axis=1) > 0]):
        terms = own.reads.centre.against(own.reads.around)
        pooled = np.log2(np.divide(*own.reads.ratios.sum(axis=0)))
        yield from _whole("domains", ALL, terms, own.start, pooled, question)


def loop_size(_: Analysis, question: Question) -> Iterator[Whole]:
    if not (found := question.read(Distances)):
        return
    size, phi = question.bins.resolution, question.noise.duplication
    scores = loop_sizes(*found.by_diagonal(), question.context.band(size), size, phi)
    if np.isfinite(scores.values).any():
        score = SetScore([scores])
        tests = score.test_with(OVERALL, question, Assumed.LOOP_SIZE_SD.size)
        yield Whole("decay", ALL, 1, score.values, tests)


def _whole(
    structure: str, subset: str, rows: Terms, at: np.ndarray, pooled: float, question: Question
) -> Iterator[Whole]:
    """The ``rows`` lie ``at`` these bins, and have this log2 value in the ``pooled`` samples."""
    if len(rows) >= _LEAST_ROWS:
        score = SetScore.of(rows.summed(at // PATCH_BINS)[1], pooled, question)
        yield Whole(structure, subset, len(rows), score.values, score.test(OVERALL, question))

"""Testing each stripe's enrichment over its flanks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import Unsupported
from coolerdiff.io.text.tables import for_browsers
from coolerdiff.measure.balanced import balanced_band
from coolerdiff.measure.stripes import BaseScores, Shape, StripeScores, measure_stripes
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import intervals
from coolerdiff.result.tables import STRIPES, UNCHANGED
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.outcome import OWN_SHARE, Outcome, count_changes
from coolerdiff.stats.scores import Scores
from coolerdiff.units import format_bp

# Stripes of animals are about 30 kb wide. Those of small genomes are smaller in proportion.
_SMALLEST_BIN, _LARGEST_BIN, _BINS_PER_CHROMOSOME = 8000, 50_000, 2000
# With these reads in a pooled pixel ten diagonals out, a stripe holds about 250.
_POOLED_DEPTH = 4
# A stripe is uneven along its length, so a part of it need show only this share of its change.
_PART_SHARE = 1 / 3
# The outer flank gains with a stripe that cohesin is loaded into, and is seldom level with an edge.
_OUTER_SHARE = 1 / 4
CLEAR_Z, CLEAR_ENRICHMENT = 4, 1.2


@dataclass(frozen=True)
class Stripes(Analysis):
    name = "stripes"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        longest = max(inputs.genome.chromsizes.values())
        smallest = min(_SMALLEST_BIN, longest // _BINS_PER_CHROMOSOME)
        size = inputs.bin_size(cls.name, smallest, _POOLED_DEPTH / len(inputs.experiment.samples))
        if size > _LARGEST_BIN and cls.name not in (inputs.settings.at or {}):
            raise Unsupported(f"it needs enough reads in bins of {format_bp(_LARGEST_BIN)} or less")
        return cls([size])

    def measure(self, contig: FittedContig, context: Context) -> Iterator[StripeScores]:
        band = balanced_band(contig, context, len(contig))
        if (shape := Shape.at(contig.bins.resolution, band)).ends:
            yield from measure_stripes(contig, shape, band)

    def test(self, question: Question) -> dict[str, Any]:
        whole, base = question.read(StripeScores), question.read(BaseScores)
        if whole is None or base is None:
            raise Unsupported("no region has room for a stripe within the distances tested")
        found, outcome = _whole_or_base(whole, base, question)
        anchors, bins = found.anchors, question.bins
        rows = Shape.at(bins.resolution, (0, 0)).rows(wide=False)[0]
        top, bottom, left, right = anchors.boxes(rows, anchors.start, anchors.end)
        ends = {"1": intervals(bins, top, bottom), "2": intervals(bins, left, right)}
        sides = question.sides("enrichment", found.both.values, outcome)
        table = question.write(
            STRIPES,
            {
                **{name + end: x for end, own in ends.items() for name, x in own.items()},
                "anchor": np.sum(bins.locate(anchors.bin)[1:], axis=0) // 2,
                "direction": np.where(anchors.up, "up", "down"),
                **{name: anchors.enrichment * np.exp2(own) for name, own in sides.items()},
                "z": anchors.z,
                "raw_*": found.reads,
                **question.called(STRIPES, outcome),
            },
        )
        question.save(for_browsers(table[~table["change"].isin(UNCHANGED)]), STRIPES.track)
        higher = table[list(sides)].max(axis=1)
        clear = int(np.sum((anchors.z >= CLEAR_Z) & (higher >= CLEAR_ENRICHMENT)))
        return {"found": len(table), "clear": clear} | count_changes(table, *STRIPES.words)


def _whole_or_base(
    whole: StripeScores, base: StripeScores, question: Question
) -> tuple[StripeScores, Outcome]:
    """Each stripe has the smaller p of its two tests, with Šidák's correction. It is given by its
    base only where that alone is called.
    """
    outcomes = [_outcome(own, question) for own in (whole, base)]
    of_two = [own.neglog10_p - np.log10(2 - 10.0**-own.neglog10_p) for own in outcomes]
    best = np.fmax(*of_two).clip(0)
    called = benjamini_hochberg(10.0**-best) <= question.context.settings.fdr
    by_base = called & ~(of_two[0] >= best.min(where=called, initial=np.inf))
    rows = np.arange(len(whole)) + len(whole) * by_base
    chosen = replace(Outcome.join(outcomes)[rows], neglog10_p=best)
    return StripeScores.join([whole, base])[rows], chosen


def _outcome(found: StripeScores, question: Question) -> Outcome:
    contrast, enough = question.contrast, question.enough(found.reads)
    own_sd = Assumed.STRIPE_SD_SHARE.size * np.log2(found.anchors.enrichment)[:, None]

    def test(scores: Scores, least: float = 0) -> Outcome:
        scores = replace(scores, variance=scores.variance + own_sd**2 / question.noise.duplication)
        return question.test(STRIPES, scores.where(enough), Assumed.STRIPE_SD.size, least)

    outcome = test(found.both)
    outcome = outcome.surviving(test(found.inner), contrast, unless=OWN_SHARE)
    outcome = outcome.surviving(test(found.outer), contrast, unless=_OUTER_SHARE)
    for part in (found.without_near, found.without_middle, found.without_far):
        outcome = outcome.surviving(test(part), contrast, unless=_PART_SHARE)
    size = np.abs(outcome.effect) * contrast.slope_range
    small = size < Assumed.STRIPE_SMALL_CHANGE.size
    one_arm = outcome.surviving(test(found.both - found.opposite), contrast, unless=OWN_SHARE)
    outcome[small] = one_arm[small]
    slight = size < (least := Assumed.STRIPE_LEAST_CHANGE.size)
    outcome[slight] = outcome.surviving(test(found.both, least), contrast)[slight]
    # Rows that are below a flank in every sample are a slope, or lie beside what changed.
    above = (found.anchors.margin[:, None] + found.both.values) / np.sqrt(found.both.variance)
    z = above.max(axis=1)
    limit = np.where(z > 0, np.inf, -special.log_ndtr(-z) / np.log(10))
    return replace(outcome, neglog10_p=np.minimum(outcome.neglog10_p, limit))

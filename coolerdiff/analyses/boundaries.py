"""Testing the insulation at each boundary."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import Unsupported
from coolerdiff.measure.insulation import NO_DIAMOND, Insulation, choose_scale, measure_insulation
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import intervals
from coolerdiff.result.tables import BOUNDARIES
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.outcome import OWN_SHARE, count_changes


@dataclass(frozen=True)
class Boundaries(Analysis):
    """``window`` is the side of the insulation diamond, in bins."""

    name = "boundaries"
    window: int

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        size, window = choose_scale(inputs)
        return cls([size], window)

    def measure(self, contig: FittedContig, context: Context) -> Iterator[Insulation]:
        if insulation := contig.once(measure_insulation, self.window, context):
            yield insulation

    def test(self, question: Question) -> dict[str, Any]:
        if (found := question.read(Insulation)) is None:
            raise Unsupported(NO_DIAMOND)
        bins, contrast, sd = question.bins, question.contrast, Assumed.BOUNDARY_SD.size
        question.save_tracks(BOUNDARIES, found.bin, *contrast.adjusted_means(found.scores.values))
        question.save_level_tracks(BOUNDARIES, found.bin, found.scores.values)
        at = np.flatnonzero(np.isfinite(found.prominence))
        steps = np.c_[[0, -self.window, self.window]]
        own, before, after = (found.scores[x] for x in np.clip(at + steps, 0, len(found) - 1))
        # Inside a domain that changed as a whole, a boundary's score moves but its dip does not.
        outcome = question.test(BOUNDARIES, own, sd, Assumed.BOUNDARY_LEAST_CHANGE.size)
        dip = question.test(BOUNDARIES, own - before.mean_with(after), sd)
        outcome = outcome.surviving(dip, contrast, unless=OWN_SHARE)
        table = question.write(
            BOUNDARIES,
            {
                **intervals(bins, found.bin[at]),
                **question.sides("insulation", own.values, outcome),
                "prominence": found.prominence[at],
                "score_*": own.values,
                **question.called(BOUNDARIES, outcome),
            },
        )
        scale = {"window": self.window * bins.resolution, "found": len(table)}
        return scale | count_changes(table, *BOUNDARIES.words)

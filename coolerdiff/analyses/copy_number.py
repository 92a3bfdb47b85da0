"""Listing the segments and chromosomes that the normalization found to differ in copy number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import SEGMENTS, Question
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.normalization.copy_number import copy_number
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.tables import COPY_NUMBER

# Bins of about this size place the ends of a segment well, and still have reads enough.
_BIN_SIZE = 100_000
_NAMED = 4
# The track cannot hold an infinite ratio.
_ABSENT = 4.0


@dataclass(frozen=True)
class CopyNumber(Analysis):
    name = "copy_number"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if inputs.settings.normalize != "joint":
            return None
        return cls([min(inputs.resolutions, key=lambda size: abs(np.log(size / _BIN_SIZE)))])

    def prepare(self, question: Question) -> list[list[Job]]:
        return [[question.job(Key("find-segments"), _find)]]

    def test(self, question: Question) -> dict[str, Any]:
        segments = question.context.scratch.load(SEGMENTS.of(question.contrast))
        question.write(COPY_NUMBER, dict(segments))
        ratio = np.where(question.model().testable, 0, np.nan)
        for row in segments.itertuples():
            ratio[slice(*question.bins.extent(row.chrom, row.start, row.end))] = row.log2_ratio
        question.save_track(ratio.clip(-_ABSENT, _ABSENT), COPY_NUMBER.track)
        lengths = segments["end"] - segments["start"]
        longest = segments.loc[lengths.nlargest(_NAMED).index]
        longest = longest.assign(gained=longest["log2_ratio"] > 0)
        return {"segments": len(segments), "longest": longest.to_dict("records")}


def _find(question: Question) -> None:
    segments = copy_number(question.zoom, question.model(), question.contrast)
    question.context.scratch.save(SEGMENTS.of(question.contrast), segments)

"""Listing the segments and chromosomes that the normalization found to differ in copy number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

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
# The record keeps so many of the segments that differ in coverage alone.
_KEPT = 100
_COVERAGE = Key[pd.DataFrame]("coverage-segments")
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
        return [[question.job(_COVERAGE, _find)]]

    def test(self, question: Question) -> dict[str, Any]:
        segments = question.context.scratch.load(SEGMENTS.of(question.contrast))
        question.write(COPY_NUMBER, dict(segments))
        ratio = np.where(question.model().testable, 0, np.nan)
        for row in segments.itertuples():
            ratio[slice(*question.bins.extent(row.chrom, row.start, row.end))] = row.log2_ratio
        question.save_track(ratio.clip(-_ABSENT, _ABSENT), COPY_NUMBER.track)
        coverage = question.context.scratch.load(_COVERAGE.of(question))
        return {
            "segments": len(segments),
            "longest": _longest(segments, _NAMED),
            "coverage_segments": len(coverage),
            "coverage": _longest(coverage, _KEPT),
        }


def _longest(segments: pd.DataFrame, n: int) -> list[dict]:
    longest = segments.loc[(segments["end"] - segments["start"]).nlargest(n).index]
    return longest.assign(gained=longest["log2_ratio"] > 0).to_dict("records")


def _find(question: Question) -> pd.DataFrame:
    copies, coverage = copy_number(question.zoom, question.model(), question.contrast)
    question.context.scratch.save(SEGMENTS.of(question.contrast), copies)
    return coverage

"""Listing the segments and chromosomes that the normalization found to differ in copy number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import SEGMENTS, Analysis, save_table, save_track
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.copy_number import copy_number
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Record, findings, side_name

# Bins of about this size place the ends of a segment well, and still have reads enough.
_BIN_SIZE = 100_000
_NAMED = 4
# The track cannot hold an infinite ratio.
_ABSENT = 4.0


@dataclass(frozen=True)
class CopyNumber(Analysis[None]):
    name = "copy_number"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if inputs.settings.published or inputs.settings.normalize != "joint":
            return None
        return cls([min(inputs.resolutions, key=lambda size: abs(np.log(size / _BIN_SIZE)))])

    def prepare(self, level: FittedLevel, context: Context) -> list[list[Job]]:
        return [
            [level.job(Key("find-segments").of(c), _find, context, c) for c in context.contrasts]
        ]

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        bins, segments = level.bins, context.scratch.load(SEGMENTS.of(contrast))
        save_table(segments, File.COPY_NUMBER, context, contrast)
        ratio = np.where(level.model(context.scratch).testable, 0, np.nan)
        for row in segments.itertuples():
            ratio[slice(*bins.extent(row.chrom, row.start, row.end))] = row.log2_ratio
        save_track(ratio.clip(-_ABSENT, _ABSENT), File.COPY_NUMBER_TRACK, bins, context, contrast)
        lengths = segments["end"] - segments["start"]
        longest = segments.loc[lengths.nlargest(_NAMED).index]
        longest = longest.assign(gained=longest["log2_ratio"] > 0)
        return {"segments": len(segments), "longest": longest.to_dict("records")}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        if not (found := findings(record, cls.name)) or not found["segments"]:
            return []
        parts = [_describe(segment, record) for segment in found["longest"]]
        if more := found["segments"] - len(parts):
            parts.append(f"{File.COPY_NUMBER} lists {more:,} more")
        return [f"Copy number: {'; '.join(parts)}. This is not counted as a change in folding."]

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        from coolerdiff.analyses.karyotype.figures import section

        return section(result, found) if (found := cls.summary(result.info)) else None


def _find(level: FittedLevel, context: Context, contrast: Contrast) -> None:
    segments: pd.DataFrame = copy_number(level, level.model(context.scratch), contrast)
    context.scratch.save(SEGMENTS.of(contrast), segments)


def _describe(segment: dict[str, Any], record: Record) -> str:
    """JSON keeps an infinite ratio as null."""
    chrom, start, end, ratio = (segment[key] for key in ("chrom", "start", "end", "log2_ratio"))
    whole = end - start == record["chromosomes"][chrom]
    named = f"chromosome {chrom}" if chrom.isdigit() else chrom
    place = named if whole else f"{chrom}:{start:,}-{end:,}"
    if ratio is None or np.isinf(ratio):
        lacking = record["reference"] if segment["gained"] else record["test"]
        return f"{place} is absent in {side_name(lacking)}"
    test = side_name(record["test"])
    return f"{place} seems to have {2**ratio:.2g} times as many copies in {test}"

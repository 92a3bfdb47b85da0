"""Listing the likely translocations, and the hot pixels that they are told apart from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.analyses.trans.analysis import JUNCTIONS
from coolerdiff.analyses.trans.junctions import Junction
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.hot import HotPixels
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import coordinates
from coolerdiff.result.tables import REARRANGEMENTS

_NAMED = 4


@dataclass(frozen=True)
class Rearrangements(Analysis):
    name = "rearrangements"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        return cls(inputs.resolutions[:1])

    def test(self, question: Question) -> dict[str, Any]:
        scratch, contrast, bins = question.context.scratch, question.contrast, question.bins
        key = JUNCTIONS.of(contrast)
        junctions = scratch.load(key) if scratch.path(key).exists() else []
        hot = question.read(HotPixels) or HotPixels.none(0)
        for bin1, bin2, samples in zip(hot.bin1, hot.bin2, hot.hot, strict=True):
            if any(found_in := tuple(samples[list(g.members)].any() for g in contrast.groups)):
                junctions.append(Junction(bin1, bin2, bins.resolution, False, found_in, np.nan))
        sizes = sorted({bins.resolution, *(own.size for own in junctions)})
        parts = [_table(junctions, Bins(bins.chromsizes, size), contrast) for size in sizes]
        table = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        table = table.sort_values(["kind", "enrichment"], ascending=False, kind="stable")
        question.write(REARRANGEMENTS, dict(table))
        joined = table[table["kind"] == "translocation"]
        return {"translocations": len(joined), "strongest": joined[:_NAMED].to_dict("records")}


def _table(junctions: Sequence[Junction], bins: Bins, contrast: Contrast) -> pd.DataFrame:
    own = [junction for junction in junctions if junction.size == bins.resolution]
    ends = np.array([(j.bin1, j.bin2) for j in own], np.int64).reshape(-1, 2)
    names = np.array([group.name for group in contrast.groups])
    first, *_, last = map(tuple, np.eye(len(names), dtype=bool))
    sides = {first: "reference", last: "test", (True,) * len(names): "both"}
    columns = {
        "kind": ["translocation" if j.translocation else "hot_pixel" for j in own],
        "side": [sides.get(j.found_in, "some") for j in own],
        "found_in": [", ".join(names[list(j.found_in)]) for j in own],
    }
    table = pd.DataFrame(coordinates(bins, *ends.T)).join(pd.DataFrame(columns, dtype=str))
    return table.assign(enrichment=np.array([j.enrichment for j in own], float))

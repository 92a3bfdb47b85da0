"""Listing the likely translocations, and the hot pixels that they are told apart from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis, save_table
from coolerdiff.analyses.trans.analysis import JUNCTIONS
from coolerdiff.analyses.trans.junctions import Junction
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.hot import HOT
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import LISTED, Hits, Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder, coordinates
from coolerdiff.result.record import ROLES, Record, findings, side_name

_NAMED = 4


@dataclass(frozen=True)
class Rearrangements(Analysis[None]):
    name = "rearrangements"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        return None if inputs.settings.published else cls(inputs.resolutions[:1])

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        scratch, key, groups = context.scratch, JUNCTIONS.of(contrast), contrast.groups
        junctions = scratch.load(key) if scratch.path(key).exists() else []
        hot = scratch.load(HOT.of(level.resolution))
        for bin1, bin2, samples in zip(hot.bin1, hot.bin2, hot.hot, strict=True):
            if any(found_in := tuple(samples[list(group.members)].any() for group in groups)):
                junctions.append(Junction(bin1, bin2, level.resolution, False, found_in, np.nan))
        sizes = sorted({level.resolution, *(own.size for own in junctions)})
        parts = [_table(junctions, Bins(level.bins.chromsizes, size), contrast) for size in sizes]
        table = pd.concat([part for part in parts if len(part)] or parts)
        table = table.sort_values(["kind", "enrichment"], ascending=False, kind="stable")
        save_table(table, File.REARRANGEMENTS, context, contrast)
        joined = table[table["kind"] == "translocation"]
        return {"translocations": len(joined), "strongest": joined[:_NAMED].to_dict("records")}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        if not (found := findings(record, cls.name)) or not found["translocations"]:
            return []
        sides = {role: f"in {side_name(record[role])}" for role in ROLES} | {
            "both": "on both sides"
        }
        parts = [
            f"{row['chrom1']}:{row['start1']:,} with {row['chrom2']}:{row['start2']:,} "
            + sides.get(row["side"], f"in {row['found_in']}")
            for row in found["strongest"]
        ]
        if more := found["translocations"] - len(parts):
            parts.append(f"{File.REARRANGEMENTS} lists {more:,} more")
        return [f"Likely translocations: {'; '.join(parts)}."]

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        if not (found := cls.summary(result.info)):
            return None
        rows = result.rearrangements().query("kind == 'translocation'")[:LISTED]
        hits = Hits("Breakpoints", rows, {"found_in": "Found in"}, File.REARRANGEMENTS)
        method = (
            "From such a breakpoint, contacts between two chromosomes decay as they do within one. "
            "This is not a test, and an error in the assembly looks the same on both sides."
        )
        return Section(cls.name, "Rearrangements", [*found, method], hits=[hits])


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

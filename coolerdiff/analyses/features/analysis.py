"""Testing the user's features: each one's window sum, with the FDR over that list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.counting import fit_test
from coolerdiff.analyses.features.windows import Windows, WindowSums
from coolerdiff.analyses.outcome import Outcome, count_changes
from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.protocol import Analysis, save_table
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import FeatureList, read_features
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import Hits, Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Record
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.units import format_bp


@dataclass(frozen=True)
class Features(Analysis[WindowSums]):
    name = "features"
    by_resolution = True
    listed: FeatureList
    windows: dict[int, Windows]

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        settings, sizes = inputs.settings, inputs.genome.chromsizes
        if settings.features is None:
            return None
        listed = read_features(settings.features, inputs.chromosomes)
        windows = {
            size: Windows.around(listed.anchors, Bins(sizes, size), settings.flank)
            for size in inputs.resolutions
        }
        return cls(inputs.resolutions, listed, windows)

    def collect(self, region: FittedRegion, context: Context) -> Iterator[WindowSums]:
        size = region.bins.resolution
        yield self.windows[size].sum(region, context.band(size))

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        parts = list(self.pieces(context, *level.spans))
        results = _results(self.windows[level.resolution], parts, level, context, contrast)
        table = self.listed.table.reset_index(drop=True)
        clashes = table.columns.intersection(results.columns)
        table = table.rename(columns={name: _free_name(name, table.columns) for name in clashes})
        table = pd.concat([table, results], axis=1)
        save_table(table, File.FEATURES.at(level.resolution), context, contrast)
        return {"features": count_changes(table, "gained", "lost")}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        return [
            f"Features at {format_bp(int(key))}: {n['gained']:,} gained, {n['lost']:,} lost, "
            f"{n['none']:,} not called, {n['untested']:,} untested."
            for key, level in record["resolutions"].items()
            if (n := level.get("features"))
        ]

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        if "features" not in result.level():
            return None
        table, n = result.features(), result.level()["features"]
        text = (
            f"Of the features that you gave, {n['gained']:,} gained and {n['lost']:,} lost contact "
            f"at {format_bp(result.resolution)}; {n['none']:,} did not change significantly, and "
            f"{n['untested']:,} could not be tested, for reasons that the table gives. Their false "
            "discovery rate is over this list alone."
        )
        named = {column: "Name" for column in table if column.casefold() == "name"}
        file = File.FEATURES.at(result.resolution)
        hits = Hits.changed("The largest changes", table, "log2fc", file, **named)
        return Section("features", "Your features", [text], hits=[hits])


def _results(
    windows: Windows,
    parts: list[WindowSums],
    level: FittedLevel,
    context: Context,
    contrast: Contrast,
) -> pd.DataFrame:
    """The columns that follow each of the user's rows. Rows with one window are one test."""
    settings, names = context.settings, context.names
    sums = [f"{kind}_{name}" for kind in ("raw", "normalized") for name in names]
    # The last row stands for the features that have no window, whose number is -1.
    table = pd.DataFrame(np.nan, index=range(windows.n_features + 1), columns=sums)
    reasons = np.full(len(table), "outside_fitted_regions", object)
    outcome = Outcome.untested(len(table), contrast)
    for part in parts:
        reasons[part.reasons.index] = part.reasons
    if parts:
        filled = Observations.join([part.filled for part in parts])
        own = filled[filled.key < windows.n_features]
        table.loc[own.key] = np.c_[own.counts, own.counts / np.exp(own.offsets)]
        deep = filled[filled.counts.sum(axis=1) >= settings.min_count * len(names)]
        if len(own := deep[deep.key < windows.n_features]):
            test = fit_test(EvenDraw.of(deep), level, contrast, context)
            peaks, boxes = Peaks.of(level.model(context.scratch)), windows.boxes(own.key)
            outcome[own.key] = peaks.outcome(test, own, boxes, settings.min_lfc)
            reasons[own.key] = "."
    table = pd.DataFrame(outcome.columns(settings.fdr)).join(table)
    why = np.where(windows.of_row < 0, windows.reasons, reasons[windows.of_row])
    return table.iloc[windows.of_row].reset_index(drop=True).assign(untested_reason=why)


def _free_name(name: str, taken: pd.Index) -> str:
    name = f"input_{name}"
    return _free_name(name, taken) if name in taken else name

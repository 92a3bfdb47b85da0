"""Testing the user's features: each one's window sum, with the FDR over that list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.counting import fit_test
from coolerdiff.analyses.features.windows import Windows, feature_keys, sum_windows
from coolerdiff.analyses.outcome import count_changes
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
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.units import format_bp

_CHANGES = ("gained", "lost", "none", "untested")


@dataclass(frozen=True)
class Features(Analysis[Observations]):
    name = "features"
    by_resolution = True
    listed: FeatureList
    windows: dict[int, Windows]

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        settings, sizes = inputs.settings, inputs.genome.chromsizes
        if settings.features is None:
            return None
        listed = read_features(settings.features, dict(sizes))
        windows = {
            size: Windows.around(listed.anchors, Bins(sizes, size), settings.flank)
            for size in inputs.resolutions
        }
        return cls(inputs.resolutions, listed, windows)

    def collect(self, region: FittedRegion, context: Context) -> Iterator[Observations]:
        size = region.bins.resolution
        yield sum_windows(self.windows[size], region, context.band(size))

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        parts = list(self.pieces(context, *level.spans))
        table = _feature_table(self.listed, parts, level, context, contrast)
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
            f"{n['untested']:,} could not be tested. Their false discovery rate is over this list "
            "alone."
        )
        named = {column: "Name" for column in table if column.casefold() == "name"}
        file = File.FEATURES.at(result.resolution)
        hits = Hits.changed("The largest changes", table, "log2fc", file, **named)
        return Section("features", "Your features", [text], hits=[hits])


def _feature_table(
    features: FeatureList,
    parts: list[Observations],
    level: FittedLevel,
    context: Context,
    contrast: Contrast,
) -> pd.DataFrame:
    """The user's rows with the results appended. Rows with one centre are one test."""
    settings, names = context.settings, context.names
    keys = feature_keys(features.anchors, level.bins)
    columns = ["log2fc", "pvalue", "qvalue"]
    columns += [f"{kind}_{name}" for kind in ("raw", "normalized") for name in names]
    results = pd.DataFrame(np.nan, index=np.unique(keys), columns=columns)

    if parts:
        windows = Observations.join(parts)
        own = windows[np.isin(windows.key, keys)]
        results.loc[own.key, columns[3:]] = np.c_[own.counts, own.counts / np.exp(own.offsets)]
        own = own[own.counts.sum(axis=1) >= settings.min_count * len(names)]
        if len(own):
            deep = windows[windows.counts.sum(axis=1) >= settings.min_count * len(names)]
            test = fit_test(EvenDraw.of(deep), level, contrast, context)
            log2fc, neglog10_p = (x.astype(np.float32) for x in test(own, settings.min_lfc))
            p = 10.0 ** -neglog10_p.astype(float)
            results.loc[own.key, columns[:3]] = np.c_[log2fc, p, benjamini_hochberg(p)]

    called = results["qvalue"] <= settings.fdr
    conditions = [called & (results["log2fc"] > 0), called, results["qvalue"].notna()]
    results.insert(3, "change", np.select(conditions, _CHANGES[:3], _CHANGES[3]))
    table = features.table.reset_index(drop=True)
    clashes = table.columns.intersection(results.columns)
    table = table.rename(columns={name: _free_name(name, table.columns) for name in clashes})
    return pd.concat([table, results.loc[keys].reset_index(drop=True)], axis=1)


def _free_name(name: str, taken: pd.Index) -> str:
    name = f"input_{name}"
    return _free_name(name, taken) if name in taken else name

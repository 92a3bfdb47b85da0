"""Testing the user's features: each one's window sum, with the FDR over that list."""

from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.analyses.features.windows import feature_keys
from coolerdiff.analyses.pixels.score import fit_test, score
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.text.intervals import Features
from coolerdiff.io.text.tables import write_table
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.spans import Context
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.observations import NoiseSample, Observations

_CHANGES = ("gained", "lost", "none", "untested")


def write_features(
    features: Features,
    level: FittedLevel,
    context: Context,
    contrast: Contrast,
    folder: Path,
) -> dict[str, int]:
    """Write the table of one resolution, and count its rows by their change."""
    table = _feature_table(features, level, context, contrast)
    write_table(table, folder / f"features.{level.resolution}.bedpe")
    return {kind: int(np.sum(table["change"] == kind)) for kind in _CHANGES}


def _feature_table(
    features: Features, level: FittedLevel, context: Context, contrast: Contrast
) -> pd.DataFrame:
    """The user's rows with the results appended. Rows with one centre are one test."""
    settings, names = context.settings, context.names
    keys = feature_keys(features.anchors, level.bins)
    columns = ["log2fc", "pvalue", "qvalue"]
    columns += [f"{kind}_{name}" for kind in ("raw", "normalized") for name in names]
    results = pd.DataFrame(np.nan, index=np.unique(keys), columns=columns)

    parts = [part for span in level.spans for part in context.scratch.load(span.key("windows"))]
    if parts:
        windows = Observations.join(parts)
        own = windows[np.isin(windows.key, keys)]
        results.loc[own.key, columns[3:]] = np.c_[own.counts, own.counts / np.exp(own.log_factors)]
        own = own[own.counts.sum(axis=1) >= settings.min_count * len(names)]
        if len(own):
            deep = windows[windows.counts.sum(axis=1) >= settings.min_count * len(names)]
            test = fit_test(NoiseSample.of(deep), level, contrast, context)
            scores = score(test, own, settings.min_lfc)
            p = 10.0 ** -scores.neglog10_p.astype(float)
            results.loc[own.key, columns[:3]] = np.c_[scores.log2fc, p, benjamini_hochberg(p)]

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

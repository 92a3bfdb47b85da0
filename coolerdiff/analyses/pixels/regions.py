"""The region and trend tables."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.io.bins import Bins
from coolerdiff.io.text.tables import append_table
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.spans import Context
from coolerdiff.result.folder import coordinates
from coolerdiff.stats.clusters import pooled_log2fc, touching


def region_table(calls: Mapping[str, np.ndarray], bins: Bins) -> pd.DataFrame:
    """Touching calls of one sign: bounding box, size, pooled change, and the summit's values."""
    bin1, bin2, log2fc = calls["bin1_id"], calls["bin2_id"], calls["count"]
    labels = touching(bin1, bin2, 2 * bins.chrom_of(bin1) + (log2fc > 0))
    sizes = np.bincount(labels)
    # Rank-based p values tie often; the larger change then makes the summit.
    order = np.lexsort((-np.abs(log2fc), -calls["neglog10_p"], labels))
    firsts = np.cumsum(sizes) - sizes
    summit = order[firsts]
    low, high = (
        coordinates(bins, edge.reduceat(bin1[order], firsts), edge.reduceat(bin2[order], firsts))
        for edge in (np.minimum, np.maximum)
    )
    peak = coordinates(bins, bin1[summit], bin2[summit])
    return pd.DataFrame(
        {
            **low,
            "end1": high["end1"],
            "end2": high["end2"],
            "log2fc": pooled_log2fc(labels, log2fc, calls["mean"]),
            "n_pixels": sizes,
            **{f"summit_{name}": peak[name] for name in ("start1", "end1", "start2", "end2")},
            "summit_log2fc": log2fc[summit],
            "summit_pvalue": 10.0 ** -calls["neglog10_p"][summit].astype(float),
            "summit_qvalue": 10.0 ** -calls["neglog10_q"][summit].astype(float),
        }
    )


def write_trend(level: FittedLevel, context: Context, key: Path) -> None:
    with context.scratch.writing(key) as path, path.open("wb") as file:
        for span, report in zip(level.spans, level.reports, strict=True):
            correction = context.scratch.load(span.key("factors")).correction
            rows = np.flatnonzero(correction.region_stop)
            distance = span.first + rows - correction.region_start[rows]
            names = [region["name"] for region in report.fitted]
            table = {
                "region": pd.Categorical.from_codes(np.cumsum(distance == 0) - 1, names),
                "dist": distance,
                "dist_bp": distance * level.resolution,
                **{
                    f"log2_{n}": correction.log2_trend[rows, k] for k, n in enumerate(context.names)
                },
            }
            append_table(pd.DataFrame(table), file, header=span.first == 0, exact=True)

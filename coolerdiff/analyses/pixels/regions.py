"""Joining touching calls into regions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from coolerdiff.io.bins import Bins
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

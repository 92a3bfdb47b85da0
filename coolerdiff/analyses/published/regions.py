"""Joining touching calls into regions. The papers have no test of regions."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from coolerdiff.analyses.pixels.calls import Scored
from coolerdiff.analyses.regions.table import Tests, region_table
from coolerdiff.io.bins import Bins
from coolerdiff.stats.clusters import pooled_log2fc, touching


def touching_calls(scored: Iterable[Scored], bins: Bins) -> pd.DataFrame:
    calls = Tests.join([Tests.of_pixels(own, own.called) for own in scored])
    log2fc = calls.effects[:, 0]
    labels = touching(calls.top, calls.left, 2 * bins.chrom_of(calls.top) + (log2fc > 0))
    boxes = np.column_stack([calls.top, calls.top + 1, calls.left, calls.left + 1])
    pooled = pooled_log2fc(labels, log2fc, calls.reads)
    table = region_table(calls, boxes, labels, {"log2fc": pooled}, bins)
    change = np.where(pooled > 0, "gained", "lost")
    return table.assign(pvalue=table["summit_pvalue"], qvalue=np.nan, change=change)

"""Hot pixels: keeping them out of the tests at coarser resolutions, and listing them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from coolerdiff.analyses.pixels.select import Selected
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.hot import HOT
from coolerdiff.plan.context import Context
from coolerdiff.result.folder import coordinates


def unspoilt(parts: Iterable[Selected], bins: Bins, context: Context) -> Iterator[Selected]:
    """Without the pixels that hold hot ones of a finer resolution, and owe many reads to them.

    Such a pixel may have too many other reads to look hot, and would still be called.
    """
    finer = []
    for size in context.resolutions:
        if size < bins.resolution and (hot := context.scratch.load(HOT.of(size))):
            ends = map(Bins(bins.chromsizes, size).locate, (hot.bin1, hot.bin2))
            bin1, bin2 = (
                bins.offsets[chrom] + (start + end) // 2 // bins.resolution
                for chrom, start, end in ends
            )
            finer.append(replace(hot, bin1=bin1, bin2=bin2))
    for part in parts:
        for hot in finer:
            columns = part.bin1, part.bin2, part.counts
            if len(spoilt := hot.spoil(*columns)):
                bin1, bin2, counts = (np.delete(values, spoilt, axis=0) for values in columns)
                part = Selected(bin1, bin2, counts, Counter(part.removed))
                part.removed["hot"] += len(spoilt)
        yield part


def hot_table(bins: Bins, context: Context) -> pd.DataFrame:
    """Six coordinates, the samples that have the pile as ``hot_in``, and each sample's reads."""
    hot, names = context.scratch.load(HOT.of(bins.resolution)), np.array(context.names)
    raw = {f"raw_{name}": own for name, own in zip(names, hot.counts.T.astype(int), strict=True)}
    where = pd.Series([",".join(names[own]) for own in hot.hot], dtype=str)
    return pd.DataFrame({**coordinates(bins, hot.bin1, hot.bin2), "hot_in": where, **raw})

"""Joining touching calls into regions. The papers have no test of regions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csgraph

from coolerdiff.analyses.pixels.calls import Scored
from coolerdiff.analyses.question import Question
from coolerdiff.analyses.regions.table import Tests, region_columns
from coolerdiff.stats.outcome import changes
from coolerdiff.stats.ratios import split_signal


def touching_calls(called: Iterable[Scored], question: Question) -> dict[str, Any]:
    calls = Tests.join([Tests.none(question.contrast), *map(Tests.of_pixels, called)])
    log2fc, bins = calls.outcome.effect, question.bins
    labels = touching(calls.top, calls.left, 2 * bins.chrom_of(calls.top) + (log2fc > 0))
    boxes = np.column_stack([calls.top, calls.top + 1, calls.left, calls.left + 1])
    reference, test = (np.bincount(labels, own) for own in split_signal(log2fc, calls.reads))
    pooled, columns = np.log2(test / reference), region_columns(calls, boxes, labels, bins)
    tested = {"se": np.nan, "pvalue": columns["summit_pvalue"], "qvalue": np.nan}
    return columns | tested | {"log2fc": pooled, "change": changes(pooled, np.isfinite(pooled))}


def touching(bin1: np.ndarray, bin2: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """Number the groups of sorted pixels of one ``kind`` that share an edge or a corner."""
    keys = (bin1.astype(np.int64) << 32) + bin2
    # The later neighbours of each: one to the right, and three in the row below.
    wanted = keys[:, None] + [1, 2**32 - 1, 2**32, 2**32 + 1]
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    joined = (keys[found] == wanted) & (kind[found] == kind[:, None])
    edges = np.ones(joined.sum(), bool), (np.nonzero(joined)[0], found[joined])
    return csgraph.connected_components(coo_array(edges, shape=(len(keys),) * 2), directed=False)[1]

"""Joining calls that touch, and pooling fold changes."""

import numpy as np


def touching(bin1: np.ndarray, bin2: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """Number the groups of sorted pixels of one ``kind`` that share an edge or a corner."""
    from scipy.sparse import coo_array, csgraph  # Only the published methods need this import.

    keys = (bin1.astype(np.int64) << 32) + bin2
    # The later neighbours of each: one to the right, and three in the row below.
    wanted = keys[:, None] + [1, 2**32 - 1, 2**32, 2**32 + 1]
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    joined = (keys[found] == wanted) & (kind[found] == kind[:, None])
    edges = np.ones(joined.sum(), bool), (np.nonzero(joined)[0], found[joined])
    return csgraph.connected_components(coo_array(edges, shape=(len(keys),) * 2), directed=False)[1]


def split_signal(log2fc: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reference's and the test's normalized count that a fold change and a mean imply."""
    ratio = np.exp2(log2fc, dtype=float)
    reference = 2 * mean / (1 + ratio)
    return reference, reference * ratio


def pooled_log2fc(labels: np.ndarray, log2fc: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """For each label, log2 of the test side's summed signal over the reference's."""
    reference, test = split_signal(log2fc, mean)
    return np.log2(np.bincount(labels, test) / np.bincount(labels, reference))

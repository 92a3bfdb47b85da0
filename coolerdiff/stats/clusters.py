"""Joining calls that touch, and pooling fold changes."""

import numpy as np

from coolerdiff.jit import kernel


def touching(bin1: np.ndarray, bin2: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """Number the groups of sorted pixels of one ``kind`` that share an edge or a corner."""
    roots = _roots(bin1.astype(np.int64), bin2.astype(np.int64), kind.astype(np.int64))
    return np.unique(roots, return_inverse=True)[1]


def split_signal(log2fc: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reference's and the test's normalized count that a fold change and a mean imply."""
    ratio = np.exp2(log2fc, dtype=float)
    reference = 2 * mean / (1 + ratio)
    return reference, reference * ratio


def pooled_log2fc(labels: np.ndarray, log2fc: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """For each label, log2 of the test side's summed signal over the reference's."""
    reference, test = split_signal(log2fc, mean)
    return np.log2(np.bincount(labels, test) / np.bincount(labels, reference))


@kernel
def _roots(bin1: np.ndarray, bin2: np.ndarray, kind: np.ndarray) -> np.ndarray:
    parent = np.arange(len(bin1))
    above = 0
    for p in range(len(bin1)):
        i, j = bin1[p], bin2[p]
        while bin1[above] < i - 1 or (bin1[above] == i - 1 and bin2[above] < j - 1):
            above += 1
        # The earlier neighbours: up to three in the row above, and one to the left.
        for other in (above, above + 1, above + 2, p - 1):
            near = 0 <= other < p and i - bin1[other] <= 1 and abs(bin2[other] - j) <= 1
            if near and kind[other] == kind[p]:
                a, b = _find(parent, p), _find(parent, other)
                parent[max(a, b)] = min(a, b)
    for p in range(len(parent)):
        parent[p] = _find(parent, p)
    return parent


@kernel
def _find(parent: np.ndarray, p: int) -> int:
    while parent[p] != p:
        parent[p] = parent[parent[p]]
        p = parent[p]
    return p

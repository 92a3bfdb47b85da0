"""φ in maps that are too sparse for the squares of ``noise.py``."""

from collections.abc import Iterable

import numpy as np

from coolerdiff.block import Block
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS, distance_groups, group_sums

# Only in pixels this sparse does counting noise outweigh every other kind.
_SPARSE_READS = 2
_LEAST_READS = 2000
# A pixel with this many times the count of the median read's pixel is a loop, a peak or hot.
_OUTLIER = 10


def sparse_duplication(stripes: Iterable[tuple[Block, int]]) -> float:
    """From runs of rows of two maps, each with the size of its chromosome in bins.

    With r = (x − np)/√(p(1 − p)), it is Σr², less Σ r·r of the next pixel in the row, over Σn.
    Neighbours share real differences but not duplicates, so the product takes the former out.
    """
    parts = [_residuals(*stripe) for stripe in stripes]
    if sum(part[0].sum() for part in parts) < _LEAST_READS:
        return 1.0
    n, residual, follows = map(np.concatenate, zip(*parts, strict=True))
    ordered = np.sort(n)
    usual = n <= _OUTLIER * ordered[np.searchsorted(np.cumsum(ordered), n.sum() / 2)]
    residual *= usual
    excess = residual @ residual - (follows[1:] * residual[1:]) @ residual[:-1]
    return max(1.0, float(excess / n[usual].sum()))


def _residuals(block: Block, n_bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the pixels of sparse diagonals: n, r, and whether each touches the one before."""
    rows = block.rows()
    distance = block.cols - rows
    group_of = distance_groups(n_bins)
    group = group_of[distance]
    reads = np.column_stack([np.bincount(group, x, group_of[-1] + 1) for x in block.counts.T])
    filled = block.first + np.flatnonzero(np.diff(block.indptr))
    cells = group_sums(group_of, np.searchsorted(filled, n_bins - np.arange(n_bins)))
    occupied = np.bincount(group, minlength=len(cells))
    # Occupancy tells sparseness whatever the size of the clumps.
    sparse = (occupied < -np.expm1(-_SPARSE_READS) * cells) & (reads > 0).all(axis=1)
    kept = np.flatnonzero(sparse[group] & (distance >= ARTEFACT_DIAGONALS))

    (x, y), (a, b) = block.counts[kept].T, reads[group[kept]].T
    follows = (np.diff(block.cols[kept], prepend=-2) == 1) & (np.diff(rows[kept], prepend=-1) == 0)
    return x + y, (x * b - y * a) / np.sqrt(a * b), follows

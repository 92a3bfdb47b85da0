"""How far reads are from independent, as when a library holds PCR duplicates."""

import numpy as np

from coolerdiff.block import Block
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS, distance_groups, group_sums

# Only in pixels this sparse does counting noise outweigh every other kind.
SPARSE_READS = 2
LEAST_READS = 5000


def excess_variance(block: Block, n_bins: int) -> tuple[float, float]:
    """The numerator and denominator of φ, from some rows of one chromosome.

    With r = (x − np)/√(p(1 − p)), they are Σr² − Σ r·r of the next pixel in the row, and Σn.
    Neighbours share real differences but not duplicates, so the product takes the former out.
    """
    rows, n_samples = block.rows(), block.counts.shape[1]
    distance = block.cols - rows
    group_of = distance_groups(n_bins)
    group = group_of[distance]
    reads = np.column_stack([np.bincount(group, x, group_of[-1] + 1) for x in block.counts.T])
    filled = block.first + np.flatnonzero(np.diff(block.indptr))
    cells = group_sums(group_of, np.searchsorted(filled, n_bins - np.arange(n_bins)))
    total = reads.sum(axis=1)
    sparse = (total < SPARSE_READS * cells * n_samples / 2) & (reads > 0).all(axis=1)
    kept = np.flatnonzero(sparse[group] & (distance >= ARTEFACT_DIAGONALS))

    counts = block.counts[kept]
    n = counts @ np.ones(n_samples)
    shares = (reads / np.maximum(total, 1)[:, None])[group[kept]]
    residual = (counts - n[:, None] * shares) / np.sqrt(shares)
    adjacent = np.flatnonzero((np.diff(block.cols[kept]) == 1) & (np.diff(rows[kept]) == 0))
    excess = np.sum(residual**2) - np.sum(residual[adjacent] * residual[adjacent + 1])
    return float(excess / (n_samples - 1)), float(n.sum())


def duplication(excess: float, reads: float) -> float:
    return max(1.0, excess / reads) if reads >= LEAST_READS else 1.0

"""Balancing the pooled samples of one region, so that every row sums to 1."""

from collections.abc import Iterable

import numpy as np

from coolerdiff.block import Block, lanes
from coolerdiff.jit import kernel
from coolerdiff.stats.iterate import fixed_point
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

# Cooler's bound on the variance of the row sums.
TOLERANCE = 1e-5
_DAMPING, _MAX_PASSES = 0.65, 60


def pool(block: Block, usable: np.ndarray, trend: np.ndarray, bins: np.ndarray) -> Block:
    """The samples' common signal: their reads over their factors (not logs), in one column."""
    values = np.zeros((len(block.cols), 1), np.float32)
    _pool(*block, lanes(bins.shape[1]), usable, trend, bins, values)
    return block._replace(counts=values)


def balance(pooled: Iterable[Block], n_bins: int) -> tuple[np.ndarray, float]:
    """Weights (NaN for empty bins) for the blocks of :func:`pool`, and the row sums' variance."""

    def row_sums(weights: np.ndarray) -> np.ndarray:
        sums = np.zeros(n_bins)
        for block in pooled:
            _multiply(*block, weights, sums)
        return sums * weights

    raw = row_sums(np.ones(n_bins))
    filled = raw > 0
    weights, variance = np.zeros(n_bins), 0.0

    def step(logs: np.ndarray) -> np.ndarray:
        nonlocal variance
        weights[filled] = np.exp(logs)
        error = np.log(row_sums(weights)[filled])
        variance = float(np.mean(error**2))
        return 0.5 * -error.mean() - _DAMPING * (error - error.mean())

    if filled.any():
        logs = np.log(raw[filled])
        start = -0.5 * logs.mean() - _DAMPING * (logs - logs.mean())
        weights[filled] = np.exp(
            fixed_point(step, start, _DAMPING * TOLERANCE**0.5, _MAX_PASSES)[0]
        )
    return np.where(filled, weights, np.nan), variance


@kernel
def _pool(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: np.ndarray,
    usable: np.ndarray,
    trend: np.ndarray,
    bins: np.ndarray,
    values: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            if usable[i] and usable[j] and j - i >= ARTEFACT_DIAGONALS:
                total = norm = 0.0
                for k in range(len(samples)):
                    total += counts[p, k]
                    norm += trend[j - i, k] * bins[i, k] * bins[j, k]
                values[p, 0] = total / norm


@kernel
def _multiply(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        own, row = weights[first + r], 0.0
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            row += values[p, 0] * weights[j]
            sums[j] += values[p, 0] * own
        sums[first + r] += row

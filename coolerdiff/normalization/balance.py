"""Balancing the pooled samples of one contig, so that every row sums to 1."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from coolerdiff.block import Block, pieces, unrolled
from coolerdiff.engine.spool import add_up
from coolerdiff.jit import kernel
from coolerdiff.normalization.model import Model
from coolerdiff.stats.iterate import fixed_point
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

# Cooler's bound on the variance of the row sums.
TOLERANCE = 1e-5
_DAMPING, _MAX_PASSES = 0.65, 40
_RUNAWAY, _MAX_ATTEMPTS = 50, 4


def pool(block: Block, model: Model, usable: np.ndarray) -> Block:
    """The samples' reads over their factors, or 0 in the pixels that balancing leaves out."""
    pooled, done = np.empty((len(block.cols), 1), np.float32), 0
    for piece in pieces([block]):
        factors = model.block_factors(piece)
        _pool(*piece, unrolled(factors.shape[1]), factors, usable, pooled[done:])
        done += len(factors)
    return block._replace(counts=pooled)


def balance(pooled: Iterable[Block], n_bins: int) -> tuple[np.ndarray, float]:
    """Weights for the blocks of :func:`pool`, and the variance of the row sums.

    Empty bins get NaN. So do those of a sparse map whose weights run away.
    """
    raw = _row_sums(pooled, np.ones(n_bins))
    kept = raw > 0
    for _ in range(_MAX_ATTEMPTS):
        if not kept.any():
            break
        weights, variance = _correct(pooled, raw, kept)
        # A sound weight is about the inverse of the bin's reads.
        excess = np.log(weights[kept] * raw[kept] / np.sqrt(np.median(raw[kept])))
        if not (astray := np.abs(excess) > np.log(_RUNAWAY)).any():
            return np.where(kept, weights, np.nan), variance
        kept[np.flatnonzero(kept)[astray]] = False
        raw = _row_sums(pooled, kept.astype(float))
        kept = raw > 0
    return np.full(n_bins, np.nan), 0.0


def _correct(
    pooled: Iterable[Block], raw: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, float]:
    weights, variance = np.zeros(len(raw)), 0.0

    def towards_one(logs: np.ndarray) -> np.ndarray:
        return -0.5 * logs.mean() - _DAMPING * (logs - logs.mean())

    def step(logs: np.ndarray) -> np.ndarray:
        nonlocal variance
        weights[kept] = np.exp(logs)
        error = np.log(_row_sums(pooled, weights)[kept])
        variance = float(np.mean(error**2))
        return towards_one(error)

    start = towards_one(np.log(raw[kept]))
    weights[kept] = np.exp(fixed_point(step, start, 0.5 * TOLERANCE**0.5, _MAX_PASSES)[0])
    return weights, variance


def _row_sums(pooled: Iterable[Block], weights: np.ndarray) -> np.ndarray:
    def add(block: Block, sums: np.ndarray) -> None:
        _multiply(*block, weights, sums)

    return add_up(add, pooled, weights.shape)[0] * weights


@kernel
def _pool(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    factors: np.ndarray,
    usable: np.ndarray,
    pooled: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j, total, norm = np.uint32(cols[p]), 0.0, 0.0
            for k in range(len(samples)):
                total += counts[p, k]
                norm += factors[p, k]
            counted = usable[i] & usable[j] & (j - i >= ARTEFACT_DIAGONALS)
            pooled[p, 0] = total / norm if counted else 0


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

"""Sums of a region's pixels by bin, by diagonal and by tile. Each is one pass over the blocks.

Pixels are added in table order, so the sums do not depend on where the blocks are cut.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from coolerdiff.block import Block, unrolled
from coolerdiff.jit import kernel
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

# Pixels with this many reads can be told from the fit one by one. Those that lie more than three
# standard deviations off, at this coefficient of variation, lose most of their pull on it.
_DEEP, _USUAL_CV = 30, 0.07


@dataclass(frozen=True)
class Layout:
    """How a region's pixels enter the fit.

    Pixels count if both bins are ``usable``, and with the weight of their tile; ``tile`` gives
    each bin's. Only diagonals from ``far`` to ``farthest`` enter the sums by bin. A pixel
    with more reads than is ``ordinary`` for its diagonal, times the ``visibility`` of its bins,
    is weighted down: it is probably a loop, and loops change.
    """

    usable: np.ndarray
    tile: np.ndarray
    tile_weights: np.ndarray
    far: int
    farthest: int
    ordinary: np.ndarray
    visibility: np.ndarray


def coverage(blocks: Iterable[Block], n_bins: int, n_samples: int) -> np.ndarray:
    """Each bin's reads in each sample, without the artefact diagonals."""
    by_bin = np.zeros((n_bins, n_samples))
    for block in blocks:
        _coverage(*block, unrolled(n_samples), by_bin)
    return by_bin


def diagonal_sums(
    blocks: Iterable[Block], usable: np.ndarray, n_samples: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each diagonal's reads in each sample, and its number of non-empty pixels."""
    reads, pixels = np.zeros((len(usable), n_samples)), np.zeros(len(usable))
    for block in blocks:
        _diagonal_sums(*block, unrolled(n_samples), usable, reads, pixels)
    return reads, pixels


def tile_sums(
    blocks: Iterable[Block], layout: Layout, trend: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's reads in each sample: observed, and expected from the log ``trend`` alone."""
    shares = np.exp(trend)
    shares /= shares.sum(axis=1, keepdims=True)
    observed, expected = np.zeros((2, *layout.tile_weights.shape, trend.shape[1]))
    for block in blocks:
        _tile_sums(
            *block, unrolled(trend.shape[1]), layout.usable, layout.tile, shares, observed, expected
        )
    return observed, expected


def fit_sums(
    blocks: Iterable[Block], layout: Layout, trend: np.ndarray, bins: np.ndarray, observed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Weighted reads by diagonal and by bin: as observed, or as the log factors split them.

    A deep pixel that the factors miss by far is split mostly as observed, and so stops counting.
    """
    by_diagonal, by_bin = np.zeros((2, *bins.shape))
    trend, bins = np.exp(trend), np.exp(bins)
    for block in blocks:
        _fit_sums(
            *block,
            unrolled(bins.shape[1]),
            layout.usable,
            layout.tile,
            layout.tile_weights,
            layout.far,
            layout.farthest,
            layout.ordinary,
            layout.visibility,
            observed,
            trend,
            bins,
            by_diagonal,
            by_bin,
        )
    return by_diagonal, by_bin


# In the kernels, unsigned indices spare the compiler a test for negative ones.


@kernel
def _coverage(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: np.ndarray,
    by_bin: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            if j - i >= ARTEFACT_DIAGONALS:
                for k in range(len(samples)):
                    by_bin[i, k] += counts[p, k]
                    by_bin[j, k] += counts[p, k]


@kernel
def _diagonal_sums(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: np.ndarray,
    usable: np.ndarray,
    reads: np.ndarray,
    pixels: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            if usable[i] and usable[j]:
                pixels[j - i] += 1
                for k in range(len(samples)):
                    reads[j - i, k] += counts[p, k]


@kernel
def _tile_sums(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: np.ndarray,
    usable: np.ndarray,
    tile: np.ndarray,
    shares: np.ndarray,
    observed: np.ndarray,
    expected: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        if not usable[i]:
            continue
        seen, due = observed[tile[i]], expected[tile[i]]
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            if usable[j] and j - i >= ARTEFACT_DIAGONALS:
                total = 0.0
                for k in range(len(samples)):
                    total += counts[p, k]
                for k in range(len(samples)):
                    seen[tile[j], k] += counts[p, k]
                    due[tile[j], k] += total * shares[j - i, k]


@kernel
def _fit_sums(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: np.ndarray,
    usable: np.ndarray,
    tile: np.ndarray,
    tile_weights: np.ndarray,
    far: int,
    farthest: int,
    ordinary: np.ndarray,
    visibility: np.ndarray,
    observed: bool,
    trend: np.ndarray,
    bins: np.ndarray,
    by_diagonal: np.ndarray,
    by_bin: np.ndarray,
) -> None:
    freedom = max(len(samples) - 1, 1)
    limit = freedom + 8 * np.sqrt(freedom)
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        if not usable[i]:
            continue
        weights = tile_weights[tile[i]]
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            if not usable[j]:
                continue
            d = j - i
            total = norm = 0.0
            for k in range(len(samples)):
                total += counts[p, k]
                norm += trend[d, k] * bins[i, k] * bins[j, k]
            scale, trust = total / norm, 0.0 if observed else 1.0
            if total >= _DEEP and not observed:
                misfit = 0.0
                for k in range(len(samples)):
                    due = scale * trend[d, k] * bins[i, k] * bins[j, k]
                    root = np.sqrt(counts[p, k] + 0.375) - np.sqrt(due + 0.375)
                    misfit += 4 * root**2 / (1 + due * _USUAL_CV**2)
                trust = min(1.0, limit / misfit) ** 2
            weight = weights[tile[j]]
            usual = ordinary[d] * visibility[i] * visibility[j]
            if total > usual:
                weight *= (usual / total) ** 3
            for k in range(len(samples)):
                due = scale * trend[d, k] * bins[i, k] * bins[j, k]
                reads = weight * (trust * due + (1 - trust) * counts[p, k])
                by_diagonal[d, k] += reads
                if far <= d <= farthest:
                    by_bin[i, k] += reads
                    by_bin[j, k] += reads

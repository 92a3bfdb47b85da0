"""Sums of a contig's pixels by bin, by diagonal and by tile. Each is one pass over the blocks.

Pixels are added in table order, so the sums do not depend on where the blocks are cut.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from coolerdiff.block import Block, pieces, unrolled
from coolerdiff.engine.spool import add_up
from coolerdiff.jit import first_from, kernel
from coolerdiff.normalization.model import Model
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS, distance_groups, group_sums, usable_pairs

# A bin's reads are kept apart by the side on which its partners lie, and by zone of distance.
UPSTREAM, DOWNSTREAM = 0, 1
NEAR, FAR, _ARTEFACTS = range(3)
# The share of a contig's reads that are near.
_NEAR_SHARE = 0.7
# Domains and compartments seldom exceed this multiple of the mean count at their distance.
_HOT = 6
# Pixels with this many reads can be told from the fit one by one. One that lies more than three
# standard deviations off, at this coefficient of variation, is an outlier if its neighbours do not.
_DEEP, _USUAL_CV, _BEYOND_NEIGHBOURS = 30, 0.07, 3.0
_MAX_TILES = 96


class Strata(NamedTuple):
    """How the pixels between ``usable`` bins enter the fit.

    Each diagonal lies in a ``zone``, and each bin in a ``tile`` of a coarse grid. A pixel is hot
    if it has more reads than its diagonal's ``limit`` times the ``visibility`` of its bins, and the
    hotter it is, the less it counts. Only the samples' total enters, so this favours none of them.
    """

    usable: np.ndarray
    zone: np.ndarray
    tile: np.ndarray
    limit: np.ndarray
    visibility: np.ndarray

    @classmethod
    def of(cls, usable: np.ndarray, coverage: np.ndarray, reads: np.ndarray) -> "Strata":
        """From the samples' reads by bin and by diagonal."""
        n, pooled, density = len(usable), coverage.sum(axis=1), usual_density(usable, reads)
        limit = _HOT * density + 3 * np.sqrt(density) + 3
        counted = np.minimum(reads.sum(axis=1), limit * usable_pairs(usable))
        counted[:ARTEFACT_DIAGONALS] = 0
        zone = np.where(np.cumsum(counted) - counted > _NEAR_SHARE * counted.sum(), FAR, NEAR)
        zone[:ARTEFACT_DIAGONALS] = _ARTEFACTS
        tile = (np.arange(n) // -(-n // _MAX_TILES)).astype(np.uint32)
        visibility = np.where(usable, pooled / pooled[usable].mean(), 1)
        return cls(usable, zone.astype(np.uint8), tile, limit, visibility)


class Sums(NamedTuple):
    """Reads by diagonal; by side, zone and bin; inside each segment; and by pair of tiles.

    The last three leave out the artefact diagonals. ``inside`` holds the observed reads and then
    these sums' own, by the segment's number. Only observed sums have tiles.
    """

    by_diagonal: np.ndarray
    by_bin: np.ndarray
    inside: np.ndarray
    by_tile: np.ndarray


def usual_density(usable: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """The reads of all samples in a mean pixel of each diagonal, hot pixels aside."""
    groups = distance_groups(len(usable))
    pairs, reads = group_sums(groups, usable_pairs(usable)), group_sums(groups, reads.sum(axis=1))
    density = np.zeros(len(pairs))
    # A running median leaves a falling curve as it is.
    density[pairs > 0] = ndimage.median_filter(
        reads[pairs > 0] / pairs[pairs > 0], 5, mode="nearest"
    )
    density[: ARTEFACT_DIAGONALS + 2] = (reads / np.maximum(pairs, 1))[: ARTEFACT_DIAGONALS + 2]
    return density[groups]


def coverage(blocks: Iterable[Block], n_bins: int, n_samples: int) -> np.ndarray:
    """Each bin's reads in each sample, without the artefact diagonals."""

    def add(block: Block, by_bin: np.ndarray) -> None:
        _coverage(*block, unrolled(n_samples), by_bin)

    return add_up(add, blocks, (n_bins, n_samples))[0]


def diagonal_sums(
    blocks: Iterable[Block], usable: np.ndarray, n_samples: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each diagonal's reads in each sample, and its number of non-empty pixels."""

    def add(block: Block, reads: np.ndarray, pixels: np.ndarray) -> None:
        _diagonal_sums(*block, unrolled(n_samples), usable, reads, pixels)

    reads, pixels = add_up(add, blocks, (len(usable), n_samples), (len(usable),))
    return reads, pixels


def observed_sums(blocks: Iterable[Block], strata: Strata, model: Model) -> Sums:
    samples = unrolled(model.trend.shape[1])

    def add(whole: Block, *sums: np.ndarray) -> None:
        for block in pieces([whole]):
            _add(*block, samples, block.counts.astype(float), (*strata, model.segment), sums)

    return _summed(add, blocks, model, int(strata.tile[-1]) + 1)


def expected_sums(blocks: Iterable[Block], strata: Strata, model: Model, robust: bool) -> Sums:
    """The sums if each pixel's reads were split between the samples as the model says.

    If ``robust``, a lone outlier is split mostly as observed, and so stops pulling on the fit.
    """
    samples = unrolled(model.trend.shape[1])
    reach = np.flatnonzero(strata.limit >= 2 * _DEEP).max(initial=0)

    def add(whole: Block, *sums: np.ndarray) -> None:
        for block in pieces([whole]):
            split = model.block_factors(block)
            if robust and reach:
                _spare_outliers(*block, samples, reach, split, *np.zeros((2, reach + 3)))
            _add(*block, samples, split, (*strata, model.segment), sums)

    return _summed(add, blocks, model, 0)


def _summed(add: Callable[..., None], blocks: Iterable[Block], model: Model, n_tiles: int) -> Sums:
    n_bins, n_samples = model.trend.shape
    shapes = (
        (n_bins,),
        (2, _ARTEFACTS + 1, n_bins),
        (2, model.segment.max() + 1),
        (n_tiles, n_tiles),
    )
    sums = Sums(*add_up(add, blocks, *((*shape, n_samples) for shape in shapes)))
    return sums._replace(by_bin=sums.by_bin[:, :_ARTEFACTS])


# In the kernels, unsigned indices spare the compiler a test for negative ones.


@kernel
def _coverage(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    by_bin: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        start, stop = np.uint64(indptr[r]), np.uint64(indptr[r + 1])
        while start < stop and cols[start] - first - r < ARTEFACT_DIAGONALS:
            start += np.uint64(1)
        for k in range(len(samples)):
            row = 0.0
            for p in range(start, stop):
                row += counts[p, k]
                by_bin[np.uint32(cols[p]), k] += counts[p, k]
            by_bin[first + r, k] += row


@kernel
def _diagonal_sums(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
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
def _add(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    split: np.ndarray,
    strata: tuple[np.ndarray, ...],
    sums: tuple[np.ndarray, ...],
) -> None:
    """Add each pixel's reads, shared between the samples in proportion to ``split``."""
    usable, zone, tile, limit, visibility, segment = strata
    by_diagonal, by_bin, inside, by_tile = sums
    upstream, downstream = by_bin[UPSTREAM], by_bin[DOWNSTREAM]
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        if not usable[i]:
            continue
        own = segment[i]
        rare = own > 0 or len(by_tile) > 0
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            if not usable[j]:
                continue
            d, total, norm = j - i, 0.0, 0.0
            for k in range(len(samples)):
                total += counts[p, k]
                norm += split[p, k]
            weight = 1.0
            if total > limit[d]:
                weight = min(1.0, limit[d] * max(1.0, visibility[i] * visibility[j]) / total) ** 2
            scale, z = weight * total / norm, zone[d]
            for k in range(len(samples)):
                reads = scale * split[p, k]
                by_diagonal[d, k] += reads
                downstream[z, i, k] += reads
                upstream[z, j, k] += reads
            if rare and d >= ARTEFACT_DIAGONALS:
                for k in range(len(samples)):
                    if len(by_tile):
                        by_tile[tile[i], tile[j], k] += weight * counts[p, k]
                    if own and segment[j] == own:
                        inside[0, own, k] += weight * counts[p, k]
                        inside[1, own, k] += scale * split[p, k]


@kernel
def _spare_outliers(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    reach: int,
    split: np.ndarray,
    totals: np.ndarray,
    misfit: np.ndarray,
) -> None:
    """Move the ``split`` of lone outliers towards their counts, up to the diagonal ``reach``."""
    freedom = max(len(samples) - 1, 1)
    tolerated = freedom + 8 * np.sqrt(freedom)
    for r in range(len(indptr) - 1):
        start = indptr[r] - 1
        n = first_from(cols, indptr[r], indptr[r + 1], first + r + reach + 1) - indptr[r]
        misfit[n + 1] = 0
        for q in range(1, n + 1):
            p, total, norm = start + q, 0.0, 0.0
            for k in range(len(samples)):
                total += counts[p, k]
                norm += split[p, k]
            totals[q], misfit[q] = total, 0
            if total < _DEEP / 3:
                continue
            for k in range(len(samples)):
                split[p, k] *= total / norm
                root = np.sqrt(counts[p, k] + 0.375) - np.sqrt(split[p, k] + 0.375)
                misfit[q] += 4 * root**2 / (1 + split[p, k] * _USUAL_CV**2)
        for q in range(1, n + 1):
            allowed = tolerated + _BEYOND_NEIGHBOURS * max(misfit[q - 1], misfit[q + 1])
            if misfit[q] > allowed and totals[q] >= _DEEP:
                p, doubt = start + q, 1 - (allowed / misfit[q]) ** 2
                for k in range(len(samples)):
                    split[p, k] += doubt * (counts[p, k] - split[p, k])

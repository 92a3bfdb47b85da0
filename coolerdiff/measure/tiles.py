"""Summing a contig's pixels over square tiles of several sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from coolerdiff.block import pieces, unrolled
from coolerdiff.jit import kernel
from coolerdiff.measure.pixels import pair_keys
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.model import Model
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.ratios import centred
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.trend import distance_groups, group_sums, usable_pairs

SIDES = (2, 4, 8, 16, 32)
# A tile is tested if it has this many times the reads that a pixel needs. With fewer, it would
# cost more in tests than it could find.
_MORE_READS = 4
# A tile that takes up much of its contig would be compared with itself.
_LEAST_TILES_ACROSS = 8
# Offsets are kept this exactly, which is far below the error of any tile. More would not compress.
_OFFSET_STEP = 2.0**-14
_VALUES_AT_ONCE = 100_000


@dataclass(frozen=True)
class TileSums(Measurements):
    """Squares of ``side`` bins whose first pixel is (``top``, ``left``).

    ``offsets`` is the log of the reads that each later sample expects, over those of the first.
    """

    name = "tiles"
    top: np.ndarray
    left: np.ndarray
    side: np.ndarray
    counts: np.ndarray
    offsets: np.ndarray

    def observations(self, model: Model, shared_variance: float) -> Observations:
        # A tile averages the factors of its rows, and of its columns.
        running = np.r_[0, np.cumsum(model.variance, dtype=float)]
        stop, variance = model.contig_stop[self.top - model.first] - model.first, shared_variance
        for edge in (self.top - model.first, self.left - model.first):
            variance += (running[np.minimum(edge + self.side, stop)] - running[edge]) / self.side**2
        return Observations(
            self.counts,
            centred(np.column_stack([np.zeros(len(self)), self.offsets])),
            np.maximum(self.left - self.top, self.side // 2),
            np.asarray(variance),
            pair_keys(self.top, self.left),
        )


def sum_tiles(contig: FittedContig, band: tuple[int, int], min_count: float) -> Iterator[TileSums]:
    n_bins, n_samples = contig.fit.reads.shape
    sides = [side for side in SIDES if side * _LEAST_TILES_ACROSS <= n_bins]
    if not sides:
        return
    least = _MORE_READS * max(min_count, 1) * n_samples
    widths = _widths(contig, sides, least)
    rows = [-(-n_bins // side) for side in sides]
    starts = np.cumsum([0, *np.multiply(rows, widths)])
    sums = np.zeros((starts[-1], 2, n_samples))
    samples, testable = unrolled(n_samples), contig.fit.testable
    for block in pieces(contig.blocks):
        block = block.band(band[0], min(band[1], sides[-1] * widths[-1]), testable)
        _add(*block, samples, contig.fit.model.block_factors(block), starts, widths, sums)
    for k, side in enumerate(sides):
        own = sums[starts[k] : starts[k + 1]]
        if side != sides[-1]:
            _add_to_parents(own, widths[k], sums[starts[k + 1] :], widths[k + 1])
        filled = np.flatnonzero(own[:, 0] @ np.ones(n_samples) >= least)
        for kept in np.array_split(filled, 1 + len(filled) * n_samples // _VALUES_AT_ONCE):
            row, away = np.divmod(kept, widths[k])
            top, left = (contig.start + side * np.array([row, row + away])).astype(np.int32)
            counts, expected = own.take(kept, axis=0).swapaxes(0, 1)
            offsets = np.log(expected[:, 1:] / expected[:, :1])
            offsets = (np.rint(offsets / _OFFSET_STEP) * _OFFSET_STEP).astype(np.float32)
            sizes = np.full(len(kept), side, np.int32)
            yield TileSums(top, left, sizes, counts.astype(np.int64), offsets)


def _widths(contig: FittedContig, sides: list[int], least: float) -> np.ndarray:
    """For each side, how many diagonals of tiles hold about ``least`` reads in the mean."""
    groups = distance_groups(len(contig))
    reads, pairs = contig.fit.reads.sum(axis=1), usable_pairs(contig.fit.usable)
    mean = (group_sums(groups, reads) / np.maximum(group_sums(groups, pairs), 1))[groups]
    # The far corner holds few pixels, and one full one there must not widen the band.
    mean[sides[0] :] = np.minimum.accumulate(np.where(pairs > 0, mean, np.inf)[sides[0] :])
    widths = [int(np.sum(2 * mean * side**2 >= least)) // side + 2 for side in sides]
    for k in range(1, len(sides)):
        widths[k] = max(widths[k], widths[k - 1] // 2 + 1)
    return np.array(widths)


@kernel
def _add(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    factors: np.ndarray,
    starts: np.ndarray,
    widths: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each pixel's observed and expected reads to the smallest tile that is kept for it."""
    for r in range(len(indptr) - 1):
        p, end = np.uint64(indptr[r]), np.uint64(indptr[r + 1])
        for k in range(len(widths)):
            row = (first + r) >> (k + 1)
            origin, limit = starts[k] + row * widths[k] - row, (row + widths[k]) << (k + 1)
            while p < end and cols[p] < limit:
                tile, total, norm = np.uint64(origin + (cols[p] >> (k + 1))), 0.0, 0.0
                for sample in range(len(samples)):
                    total += counts[p, sample]
                    norm += factors[p, sample]
                for sample in range(len(samples)):
                    sums[tile, 0, sample] += counts[p, sample]
                    sums[tile, 1, sample] += total / norm * factors[p, sample]
                p += np.uint64(1)


@kernel
def _add_to_parents(sums: np.ndarray, width: int, parents: np.ndarray, parent_width: int) -> None:
    for tile in range(len(sums)):
        row, away = divmod(tile, width)
        parent = row // 2 * parent_width + (row + away) // 2 - row // 2
        for sample in range(sums.shape[2]):
            parents[parent, 0, sample] += sums[tile, 0, sample]
            parents[parent, 1, sample] += sums[tile, 1, sample]

"""The pooled map near its diagonal, as dense strips of a few hundred rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from coolerdiff.measure.balanced import balancing_weights, mean_by_distance
from coolerdiff.measure.boxes import balanced_signal, row_sums
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.stats.trend import usable_pairs

# Enough rows to give the mean of a diagonal, and few enough to stay in the processor's cache.
_ROWS = 400
_LEAST_ROWS, _MOST_CELLS = 50, 500_000
# The search goes on while a pooled pixel has so many reads: enough to show a tenfold loop or, where
# the user has named a distance, a fiftyfold one. It spans no less than this in any case.
_THINNEST, _THINNEST_IF_ASKED = 0.25, 0.02
_LEAST_REACH_BP, _LEAST_REACH_BINS = 3_000_000, (200, 1000)
# The variation between pixels is learnt from so many pairs, each with at least these reads.
_MOST_PAIRS, _LEAST_PAIRS, _PAIR_READS = 4000, 200, 40
_MOST_CV = 0.5


@dataclass(frozen=True)
class Strip:
    """Flat arrays with ``width`` cells for each row from ``first`` on; cell d is on diagonal d.

    ``ratio`` is observed over expected and ``variance`` its variance; both are 0 where
    ``valid`` is. ``own`` marks the valid cells that are not just a margin for their neighbours.
    ``sums`` and ``n_pixels`` give the balanced contacts and the valid cells of each diagonal.
    """

    first: int
    width: int
    ratio: np.ndarray
    variance: np.ndarray
    valid: np.ndarray
    own: np.ndarray
    sums: np.ndarray
    n_pixels: np.ndarray

    def offset(self, down: np.ndarray | int, right: np.ndarray | int) -> np.ndarray:
        """How far a move in the map is in the flat arrays."""
        return np.asarray(down * (self.width - 1) + right)

    def square_sums(self, values: np.ndarray, flank: int) -> np.ndarray:
        """For each cell, the sum of the square that reaches ``flank`` bins from it."""
        steps = np.arange(-flank, flank + 1)
        return shifted_sum(shifted_sum(values, self.offset(0, steps)), self.offset(steps, 0))


def shifted_sum(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each cell, the sum of the cells at these offsets from it; 0 near the array's ends."""
    edge = int(np.abs(offsets).max())
    first, second, *rest = (
        values[edge + offset : len(values) - edge + offset] for offset in offsets
    )
    total = np.empty_like(values)
    total[:edge] = total[len(total) - edge :] = 0
    inner = np.add(first, second, out=total[edge : len(total) - edge])
    for moved in rest:
        inner += moved
    return total


def reach(contig: FittedContig, asked: bool) -> int:
    """The last diagonal on which a loop could show."""
    reads = contig.fit.reads.sum(axis=1)
    density = mean_by_distance(reads, usable_pairs(contig.fit.usable))
    thin = density < (_THINNEST_IF_ASKED if asked else _THINNEST)
    least = int(np.clip(_LEAST_REACH_BP // contig.bins.resolution, *_LEAST_REACH_BINS))
    return min(least + int(np.argmax(np.r_[thin[least:], True])), len(contig))


def strips(
    contig: FittedContig, band: tuple[int, int], margin: int, duplication: float
) -> Iterator[Strip]:
    """Strips in which each own cell has room for a move of ``margin`` bins down and across."""
    weights, n_bins = balancing_weights(contig), len(contig)
    # Cells past the last diagonal are empty, so a move off either end of a row finds nothing.
    width = band[1] + 1 + 2 * margin
    usable = np.pad(weights > 0, (margin + 1, margin + 1 + width))
    tested = (np.arange(width) >= band[0]) & (np.arange(width) <= band[1])
    n_rows = int(np.clip(_MOST_CELLS // width, _LEAST_ROWS, _ROWS))
    edges = np.linspace(0, n_bins, -(-n_bins // n_rows) + 1).astype(np.int64)
    extents = [(start - margin - 1, stop + margin + 1) for start, stop in pairwise(edges.tolist())]
    for (first, stop), (balanced, counts) in zip(
        extents, _fill(contig, weights, band, extents, width), strict=True
    ):
        rows = sliding_window_view(usable, width)[first + margin + 1 : stop + margin + 1]
        valid = rows & rows[:, :1] & tested
        own, inner = np.zeros_like(valid), slice(margin + 1, -margin - 1)
        own[inner] = valid[inner]
        sums, n_pixels = balanced[inner].sum(axis=0, dtype=float), own.sum(axis=0, dtype=np.int32)
        expected = mean_by_distance(sums, n_pixels)
        ratio = balanced / np.where(expected > 0, expected, np.inf).astype(np.float32)
        counting = np.float32(duplication) / np.maximum(counts, 1)
        yield Strip(
            first,
            width,
            ratio=ratio.ravel(),
            variance=(ratio**2 * (counting + pixel_cv(counts, ratio, duplication) ** 2)).ravel(),
            valid=valid.astype(np.float32).ravel(),
            own=own.ravel(),
            sums=sums,
            n_pixels=n_pixels,
        )


def pixel_cv(counts: np.ndarray, ratio: np.ndarray, duplication: float) -> float:
    """How much pixels differ from their neighbours on the diagonal, beyond counting noise.

    Restriction sites and batches leave such variation, and in a deep map its tail looks like loops.
    """
    near = slice(np.flatnonzero(counts.max(axis=0) >= _PAIR_READS / 2).max(initial=0) + 1)
    counts, ratio = counts[:, near], ratio[:, near]
    deep = (counts[:-1] + counts[1:] >= _PAIR_READS) & (ratio[:-1] * ratio[1:] > 0)
    rows, columns = (at[:: 1 + len(at) // _MOST_PAIRS] for at in np.nonzero(deep))
    if len(rows) < _LEAST_PAIRS:
        return 0.0
    squares = np.log(ratio[rows, columns] / ratio[rows + 1, columns]) ** 2
    counting = duplication * (1 / counts[rows, columns] + 1 / counts[rows + 1, columns])
    # At this squared CV, half of the standardized squares lie above the median of a chi-squared.
    variance = np.median(squares / special.chdtri(1, 0.5) - counting) / 2
    return float(np.sqrt(np.clip(variance, 0, _MOST_CV**2)))


def _fill(
    contig: FittedContig,
    weights: np.ndarray,
    band: tuple[int, int],
    extents: list[tuple[int, int]],
    width: int,
) -> Iterator[np.ndarray]:
    """The balanced values and the reads of each range of rows. The ranges overlap."""
    stream = contig.pixels(*band)
    held: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    for first, stop in extents:
        while (not held or held[-1][0][-1] < stop * width) and (pixels := next(stream, None)):
            if len(pixels.bin1):
                cell = pixels.bin1 * np.int64(width - 1) + pixels.bin2
                held.append((cell, balanced_signal(pixels, weights), row_sums(pixels.counts)))
        held = [part for part in held if part[0][-1] >= first * width]
        dense = np.zeros((2, (stop - first) * width), np.float32)
        for cell, balanced, counts in held:
            inside = slice(*np.searchsorted(cell, [first * width, stop * width]))
            at = cell[inside] - first * width
            dense[0][at], dense[1][at] = balanced[inside], counts[inside]
        yield dense.reshape(2, -1, width)

"""Summing pixels over rectangles of a map, as the pixels stream by."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from coolerdiff.jit import first_from, kernel, subkernel
from coolerdiff.normalization.contig import FittedContig, Pixels
from coolerdiff.stats.rows import Rows
from coolerdiff.stats.scores import Scores
from coolerdiff.stats.sets import Terms

# A sum without reads counts as this many, so that it has a logarithm.
_LEAST_READS = 0.5


class Boxes(NamedTuple):
    """Half-open ranges of rows and of columns. They may overlap, and reach beyond the map."""

    top: np.ndarray
    bottom: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def around(cls, bin1: np.ndarray, bin2: np.ndarray, flank: np.ndarray | int) -> "Boxes":
        return cls(bin1 - flank, bin1 + flank + 1, bin2 - flank, bin2 + flank + 1)

    def pixels(self, contig: FittedContig, band: tuple[int, int]) -> Iterator[Pixels]:
        """The pixels on the diagonals of ``band``, as far in each row as a box reaches."""
        yield from contig.pixels(band[0], np.minimum(self.reach(len(contig)), band[1]))

    def reach(self, n_rows: int) -> np.ndarray:
        """The last diagonal of each row that a box covers, or -1."""
        reach = np.full(n_rows, -1)
        _reach(self._edges(), reach)
        return reach

    def add(self, sums: np.ndarray, bin1: np.ndarray, bin2: np.ndarray, values: np.ndarray) -> None:
        """Add each sorted pixel's row of ``values`` to the row of ``sums`` of every box around it.

        Pixels are added one by one, so the sums do not depend on how a stream was cut.
        """
        if len(bin1):
            indptr = np.searchsorted(bin1, np.arange(bin1[0], bin1[-1] + 2, dtype=bin1.dtype))
            columns, values = bin2.astype(np.int32, copy=False), np.ascontiguousarray(values, float)
            _add(int(bin1[0]), indptr, columns, values, self._edges(), sums)

    def _edges(self) -> tuple[np.ndarray, ...]:
        return tuple(np.ascontiguousarray(edge, np.int64) for edge in self)


@dataclass(frozen=True)
class Reads(Rows):
    """Sums with a row per box and a column per sample. ``expected`` has the same total as
    ``observed``, but shares it out as the model would if the samples did not differ.
    """

    observed: np.ndarray
    expected: np.ndarray

    @classmethod
    def empty(cls, n_boxes: int, n_samples: int) -> Self:
        return cls(*np.zeros((2, n_boxes, n_samples)))

    @classmethod
    def within(cls, boxes: Boxes, contig: FittedContig, band: tuple[int, int]) -> Self:
        """The reads of each box that lie on the diagonals of ``band``."""
        reads = cls.empty(len(boxes.top), contig.fit.reads.shape[1])
        for pixels in boxes.pixels(contig, band):
            reads.add(boxes, pixels)
        return reads

    def split(self, n_parts: int) -> list["Reads"]:
        """Equal runs of rows."""
        return list(map(Reads, np.split(self.observed, n_parts), np.split(self.expected, n_parts)))

    def __add__(self, other: "Reads") -> "Reads":
        return Reads(self.observed + other.observed, self.expected + other.expected)

    def add(self, boxes: Boxes, pixels: Pixels) -> None:
        bin1, bin2, counts, factors = pixels
        boxes.add(self.observed, bin1, bin2, counts)
        boxes.add(self.expected, bin1, bin2, factors * pooled_signal(pixels)[:, None])

    def against(self, around: "Reads") -> Terms:
        """What each box adds to a set's enrichment over these surroundings."""
        return Terms.of_reads(self.observed, around.observed, (self.expected, around.expected))

    def scores(self, more_variance: np.ndarray | float = 0) -> Scores:
        """log2 of observed over expected; NaN in a box without reads.

        With this mix of observed and expected in the variance, ratio² / variance is the Poisson
        deviance to third order. Either alone makes one tail too heavy when reads are few.
        """
        expected = np.where(self.expected > 0, self.expected, np.nan)
        ratio = np.maximum(self.observed, np.minimum(_LEAST_READS, expected)) / expected
        variance = 1 / (np.log(2) ** 2 * expected * ratio ** (2 / 3))
        return Scores(np.log2(ratio), variance + more_variance)


def pooled_signal(pixels: Pixels) -> np.ndarray:
    """Each pixel's reads in all samples, over their factors. The balancing weights apply to it."""
    return row_sums(pixels.counts) / row_sums(pixels.factors)


def balanced_signal(pixels: Pixels, weights: np.ndarray) -> np.ndarray:
    return pooled_signal(pixels) * weights.take(pixels.bin1) * weights.take(pixels.bin2)


def factor_variance(boxes: Boxes, contig: FittedContig) -> np.ndarray:
    """What the error of the bin factors adds to the variance of each sample's log2 ratio.

    A box averages the factors of its rows, and those of its columns.
    """
    testable, first = contig.fit.testable, contig.start - contig.model.first
    variance = testable * contig.model.variance[first : first + len(contig)]
    total = np.zeros(len(boxes.top))
    for start, stop in ((boxes.top, boxes.bottom), (boxes.left, boxes.right)):
        n_bins = np.maximum(range_sums(testable, start, stop), 1)
        total += range_sums(variance, start, stop) / n_bins**2
    # On the diagonal, rows and columns are the same bins, so their errors do not cancel.
    total *= np.where(boxes.top == boxes.left, 2, 1)
    # The model sums this variance over the samples, of which the shallow ones bring the most.
    shares = 1 / np.maximum(contig.fit.reads.sum(axis=0), 1)
    return np.outer(total, shares / shares.sum()) / np.log(2) ** 2


def range_sums(values: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """``values[start:stop].sum()`` for each range, with nothing beyond either end."""
    running = np.r_[0, np.cumsum(values, dtype=float)]
    return running.take(stop, mode="clip") - running.take(start, mode="clip")


def row_sums(values: np.ndarray) -> np.ndarray:
    """``values.sum(axis=1)``, but several times faster over few columns."""
    return sum(values.T[1:], values[:, 0].astype(float))


@kernel
def _add(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    values: np.ndarray,
    edges: tuple[np.ndarray, ...],
    sums: np.ndarray,
) -> None:
    top, bottom, left, right = edges
    for box in range(len(top)):
        for r in range(max(top[box] - first, 0), min(bottom[box] - first, len(indptr) - 1)):
            start = end = _from_column(cols, indptr[r], indptr[r + 1], left[box])
            while end < indptr[r + 1] and cols[np.uint64(end)] < right[box]:
                end += 1
            for k in range(values.shape[1]):
                total = sums[box, k]
                for p in range(np.uint64(start), np.uint64(end)):
                    total += values[p, k]
                sums[box, k] = total


@subkernel
def _from_column(cols: np.ndarray, start: int, stop: int, column: int) -> int:
    """:func:`first_from`, which needs no search in a full row, as most are near the diagonal."""
    if start < stop:
        stop = min(stop, start + max(column - cols[start], 0))
    return (
        stop if start == stop or cols[stop - 1] < column else first_from(cols, start, stop, column)
    )


@kernel
def _reach(edges: tuple[np.ndarray, ...], reach: np.ndarray) -> None:
    top, bottom, _, right = edges
    for box in range(len(top)):
        for i in range(max(top[box], 0), min(bottom[box], len(reach))):
            reach[i] = max(reach[i], right[box] - 1 - i)

"""The form in which pixels travel between the readers, the statistics and the writers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from coolerdiff.jit import first_from, kernel, trailing_zeros

_VALUES_IN_CACHE = 100_000


class Block(NamedTuple):
    """Consecutive rows of the upper triangle, in compressed sparse row form.

    Row ``first + r`` holds the pixels ``indptr[r]:indptr[r + 1]``, sorted by column. ``counts``
    has a column for each sample, and a pixel is present if any sample has a read in it.
    """

    first: int
    indptr: np.ndarray
    cols: np.ndarray
    counts: np.ndarray

    @property
    def stop(self) -> int:
        return self.first + len(self.indptr) - 1

    def rows(self) -> np.ndarray:
        """The row of each pixel."""
        return np.repeat(np.arange(self.first, self.stop, dtype=np.int32), np.diff(self.indptr))

    def part(self, first: int, stop: int) -> "Block":
        """The rows ``first:stop``, counted from the block's own first. No pixel is copied."""
        indptr = self.indptr[first : stop + 1]
        own = slice(indptr[0], indptr[-1])
        return Block(self.first + first, indptr - indptr[0], self.cols[own], self.counts[own])

    def crop(self, start: int, stop: int) -> "Block":
        """The part inside the square ``start:stop``, with ``start`` as its origin."""
        first, last = max(start, self.first), min(stop, self.stop)
        indptr = self.indptr[first - self.first : last - self.first + 1]
        kept = np.zeros(len(indptr), np.int64)
        _count_before(indptr, self.cols, stop, kept)
        cols, counts = self._room(kept[-1])
        flat = self.counts.ravel(), counts.ravel()
        _crop(indptr, kept, start, self.cols, cols, *flat, counts.shape[1])
        return Block(first - start, kept, cols, counts)

    def band(self, nearest: int, farthest: int | np.ndarray, usable: np.ndarray) -> "Block":
        """The part between ``usable`` bins that lies on these diagonals, and between them.

        ``farthest`` is one diagonal for all rows, or one for each.
        """
        ends, (cols, counts) = np.zeros(len(self.indptr), np.int64), self._room(len(self.cols))
        reach, samples = np.full(len(ends) - 1, farthest, np.int64), unrolled(counts.shape[1])
        _band(*self, samples, int(nearest), reach, usable, ends, cols, counts)
        return Block(self.first, ends, cols[: ends[-1]], counts[: ends[-1]])

    def places(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        """The index of each of these pixels, or -1 if the block does not hold it."""
        rows, places = bin1.astype(np.int64) - self.first, np.full(len(bin1), -1)
        _places(self.indptr, self.cols, rows, bin2.astype(np.int64), places)
        return places

    def without(self, bin1: np.ndarray, bin2: np.ndarray) -> "Block":
        """All but these pixels."""
        places = self.places(bin1, bin2)
        if not len(places := np.unique(places[places >= 0])):
            return self
        cols, counts = (np.delete(values, places, axis=0) for values in (self.cols, self.counts))
        return Block(self.first, self.indptr - np.searchsorted(places, self.indptr), cols, counts)

    def _room(self, n_pixels: int) -> tuple[np.ndarray, np.ndarray]:
        shape = n_pixels, self.counts.shape[1]
        return np.empty(n_pixels, np.int32), np.empty(shape, self.counts.dtype)


def union(edges: np.ndarray, cols: np.ndarray, n_bins: int) -> tuple[np.ndarray, ...]:
    """Merge runs of ``cols`` into rows. Row r has the run ``edges[k, r:r + 2]`` of each k.

    Returns the ``indptr`` and ``cols`` of a block, and the place of each given column in that.
    """
    indptr, slots = np.zeros(edges.shape[1], np.int64), np.empty(n_bins, np.int32)
    merged, places = np.empty(len(cols), np.int32), np.empty(len(cols), np.uint32)
    seen, busy = (np.zeros((n_bins >> bits) + 1, np.uint64) for bits in (6, 12))
    _union(edges, cols, slots, seen, busy, indptr, merged, places)
    return indptr, merged[: indptr[-1]], places


def counts_at(
    blocks: Iterable[Block], bin1: np.ndarray, bin2: np.ndarray, samples: Sequence[int]
) -> np.ndarray:
    """The counts of these pixels, stored or empty, with the ``samples`` along a new last axis."""
    order = np.argsort(bin1, axis=None, kind="stable")
    rows, cols = bin1.ravel()[order], bin2.ravel()[order]
    found = np.zeros((len(rows), len(samples)))
    for block in blocks:
        own = slice(*np.searchsorted(rows, [block.first, block.stop]))
        places = block.places(rows[own], cols[own])
        found[order[own][places >= 0]] = block.counts[
            places[places >= 0, None], np.asarray(samples)
        ]
    return found.reshape(*bin1.shape, len(samples))


def pieces(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same rows, in runs so short that what is computed from them stays in the CPU's cache."""
    for block in blocks:
        marks = np.arange(0, len(block.cols), max(_VALUES_IN_CACHE // block.counts.shape[1], 1))
        if len(marks) < 2:
            yield block
            continue
        cuts = np.unique([*np.searchsorted(block.indptr, marks), len(block.indptr) - 1]).tolist()
        yield from starmap(block.part, pairwise(cuts))


def unrolled(n_samples: int) -> Any:
    """A stand-in whose ``len`` is the number of samples, to be passed to a kernel.

    A tuple's length is known to the compiler, which then unrolls the loops over two samples.
    """
    return (0, 0) if n_samples == 2 else np.zeros(n_samples)


@kernel
def _count_before(indptr: np.ndarray, cols: np.ndarray, stop: int, kept: np.ndarray) -> None:
    for r in range(len(indptr) - 1):
        kept[r + 1] = kept[r] + first_from(cols, indptr[r], indptr[r + 1], stop) - indptr[r]


@kernel
def _crop(
    indptr: np.ndarray,
    kept: np.ndarray,
    start: int,
    cols: np.ndarray,
    new_cols: np.ndarray,
    counts: np.ndarray,
    new_counts: np.ndarray,
    width: int,
) -> None:
    for r in range(len(indptr) - 1):
        source, target = cols[indptr[r] :], new_cols[kept[r] : kept[r + 1]]
        for p in range(len(target)):
            target[p] = source[p] - start
        values = counts[indptr[r] * width :]
        copy = new_counts[kept[r] * width : kept[r + 1] * width]
        for p in range(len(copy)):
            copy[p] = values[p]


@kernel
def _band(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    nearest: int,
    reach: np.ndarray,
    usable: np.ndarray,
    ends: np.ndarray,
    new_cols: np.ndarray,
    new_counts: np.ndarray,
) -> None:
    n = np.uint64(0)
    for r in range(len(indptr) - 1):
        i, farthest = first + r, reach[r]
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1] if usable[i] else 0)):
            j = np.uint32(cols[p])
            if j - i > farthest:
                break
            if j - i >= nearest and usable[j]:
                new_cols[n] = j
                for k in range(len(samples)):
                    new_counts[n, k] = counts[p, k]
                n += np.uint64(1)
        ends[r + 1] = n


@kernel
def _places(
    indptr: np.ndarray, cols: np.ndarray, rows: np.ndarray, bin2: np.ndarray, places: np.ndarray
) -> None:
    for k in range(len(rows)):
        if 0 <= rows[k] < len(indptr) - 1:
            stop = indptr[rows[k] + 1]
            p = first_from(cols, indptr[rows[k]], stop, bin2[k])
            if p < stop and cols[p] == bin2[k]:
                places[k] = p


@kernel
def _union(
    edges: np.ndarray,
    cols: np.ndarray,
    slots: np.ndarray,
    seen: np.ndarray,
    busy: np.ndarray,
    indptr: np.ndarray,
    merged: np.ndarray,
    places: np.ndarray,
) -> None:
    """A bitmap of the row's columns does the merge, so its cost does not grow with the number of
    sorted runs. ``busy`` has a bit for each word of ``seen``, to skip the empty stretches.
    """
    n_samples, n_rows = edges.shape[0], edges.shape[1] - 1
    one, six, low = np.uint64(1), np.uint64(6), np.uint64(63)
    n = np.uint64(0)
    for r in range(n_rows):
        lowest, highest = np.uint64(len(slots)), np.uint64(0)
        for k in range(n_samples):
            for p in range(np.uint64(edges[k, r]), np.uint64(edges[k, r + 1])):
                col = np.uint64(cols[p])
                word = col >> six
                seen[word] |= one << (col & low)
                busy[word >> six] |= one << (word & low)
                lowest, highest = min(lowest, col), max(highest, col)
        for page in range(np.int64(lowest) >> 12, (np.int64(highest) >> 12) + 1):
            words, busy[page] = busy[page], 0
            while words:
                word = np.uint64(page * 64) + trailing_zeros(words)
                words &= words - one
                bits, seen[word] = seen[word], 0
                while bits:
                    col = (word << six) + trailing_zeros(bits)
                    bits &= bits - one
                    slots[col], merged[n] = n, col
                    n += one
        for k in range(n_samples):
            for p in range(np.uint64(edges[k, r]), np.uint64(edges[k, r + 1])):
                places[p] = slots[np.uint32(cols[p])]
        indptr[r + 1] = n

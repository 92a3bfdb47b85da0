"""The form in which pixels travel between the readers, the statistics and the writers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from coolerdiff.jit import kernel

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
        return Block(first - start, *_crop(indptr, self.cols, self.counts, start, stop))

    def band(self, nearest: int, farthest: int, usable: np.ndarray) -> "Block":
        """The part between ``usable`` bins that lies on these diagonals, and between them."""
        samples = unrolled(self.counts.shape[1])
        return Block(self.first, *_band(*self, samples, nearest, farthest, usable))

    def places(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        """The index of each of these pixels, or -1 if the block does not hold it."""
        rows = bin1.astype(np.int64) - self.first
        return _places(self.indptr, self.cols, rows, bin2.astype(np.int64))

    def without(self, bin1: np.ndarray, bin2: np.ndarray) -> "Block":
        """All but these pixels."""
        places = self.places(bin1, bin2)
        if not len(places := np.unique(places[places >= 0])):
            return self
        cols, counts = (np.delete(values, places, axis=0) for values in (self.cols, self.counts))
        return Block(self.first, self.indptr - np.searchsorted(places, self.indptr), cols, counts)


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
def _crop(
    indptr: np.ndarray, cols: np.ndarray, counts: np.ndarray, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    kept = np.zeros(len(indptr), np.int64)
    for r in range(len(indptr) - 1):
        end = indptr[r + 1]
        while end > indptr[r] and cols[end - 1] >= stop:
            end -= 1
        kept[r + 1] = kept[r] + end - indptr[r]
    width = counts.shape[1]
    new_cols = np.empty(kept[-1], np.int32)
    new_counts = np.empty((kept[-1], width), counts.dtype)
    flat, new_flat = counts.ravel(), new_counts.ravel()
    for r in range(len(indptr) - 1):
        source, target = cols[indptr[r] :], new_cols[kept[r] : kept[r + 1]]
        for p in range(len(target)):
            target[p] = source[p] - start
        values, copy = flat[indptr[r] * width :], new_flat[kept[r] * width : kept[r + 1] * width]
        for p in range(len(copy)):
            copy[p] = values[p]
    return kept, new_cols, new_counts


@kernel
def _band(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    nearest: int,
    farthest: int,
    usable: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends, n = np.zeros(len(indptr), np.int64), np.uint64(0)
    new_cols, new_counts = np.empty_like(cols), np.empty_like(counts)
    for r in range(len(indptr) - 1):
        i = first + r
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
    return ends, new_cols[:n], new_counts[:n]


@kernel
def _places(indptr: np.ndarray, cols: np.ndarray, rows: np.ndarray, bin2: np.ndarray) -> np.ndarray:
    places = np.full(len(rows), -1)
    for k in range(len(rows)):
        if 0 <= rows[k] < len(indptr) - 1:
            start, stop = indptr[rows[k]], indptr[rows[k] + 1]
            p = start + np.searchsorted(cols[start:stop], bin2[k])
            if p < stop and cols[p] == bin2[k]:
                places[k] = p
    return places

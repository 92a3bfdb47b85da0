"""Putting more pixels in order than memory holds."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from coolerdiff.io.cool.chunks import CHUNK, deflate, inflate

# Sorting takes some 50 bytes per pixel.
_AT_ONCE = 3_000_000

Triplets = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The two bins and the count of each pixel."""


class Sorter:
    """Takes pixels in any order and either triangle, and gives them back in a cooler's order.

    Sorted runs go to ``file`` in compressed chunks, which are read back by their first pixels.
    """

    def __init__(self, n_bins: int, file: IO[bytes]) -> None:
        self._n_bins, self._file = n_bins, file
        self._held: list[tuple[np.ndarray, np.ndarray]] = []
        self._n_held = 0
        # Each chunk's first key, its length, its place in the file and the bytes of its two parts.
        self._chunks: list[tuple[int, ...]] = []

    def add(self, i: np.ndarray, j: np.ndarray, counts: np.ndarray) -> None:
        place = np.minimum(i, j).astype(np.int64) * self._n_bins + np.maximum(i, j)
        self._hold(2 * place + (i > j), counts.astype(np.float64, copy=False))
        if self._n_held >= _AT_ONCE:
            self._spill()

    def sorted(self, mirrored: bool = False) -> Iterator[Triplets]:
        """The upper triangle, in pieces that never part a repeated pixel.

        The lower triangle is moved into it or, if the map is ``mirrored``, dropped.
        """
        for keys, counts in self._merged():
            kept = keys & 1 == 0 if mirrored else slice(None)
            i, j = np.divmod(keys[kept] >> 1, self._n_bins)
            yield i, j, counts[kept]

    def _merged(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if self._chunks:
            self._spill()
        room = _AT_ONCE
        for first, length, place, *sizes in sorted(self._chunks):
            if self._n_held >= room:
                keys, counts = self._take()
                done = int(np.searchsorted(keys, first & ~1))
                yield keys[:done], counts[:done]
                self._hold(keys[done:].copy(), counts[done:].copy())
                room = self._n_held + _AT_ONCE
            self._file.seek(place)
            keys = inflate([self._file.read(sizes[0])], CHUNK, np.dtype(np.int64))
            counts = inflate([self._file.read(sizes[1])], CHUNK, np.dtype(np.float64))
            self._hold(keys[:length], counts[:length])
        if self._n_held:
            yield self._take()

    def _hold(self, keys: np.ndarray, counts: np.ndarray) -> None:
        self._held.append((keys, counts))
        self._n_held += len(keys)

    def _take(self) -> tuple[np.ndarray, np.ndarray]:
        keys, counts = map(np.concatenate, zip(*self._held, strict=True))
        self._held, self._n_held = [], 0
        order = np.argsort(keys, kind="stable")  # It merges runs that are sorted already.
        return keys[order], counts[order]

    def _spill(self) -> None:
        if not self._n_held:
            return
        keys, counts = self._take()
        for at in range(0, len(keys), CHUNK):
            parts = [deflate(values[at : at + CHUNK]) for values in (keys, counts)]
            length = min(CHUNK, len(keys) - at)
            self._chunks.append((int(keys[at]), length, self._file.tell(), *map(len, parts)))
            self._file.writelines(parts)

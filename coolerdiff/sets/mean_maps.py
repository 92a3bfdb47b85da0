"""Adding up pictures: the observed over expected in a frame around each window."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coolerdiff.jit import allocating_kernel
from coolerdiff.measure.planes import Plane
from coolerdiff.measure.windows import Windows
from coolerdiff.normalization.contig import Pixels


@dataclass(frozen=True)
class Frames:
    """Each picture shows a box of ``edges``, but only the pixels within its ``limits``."""

    edges: np.ndarray
    limits: np.ndarray
    set: np.ndarray
    flipped: np.ndarray

    @staticmethod
    def around(windows: Windows, side: int, rescale: bool, on_diagonal: bool) -> np.ndarray:
        """``side`` bins about the middle. To ``rescale``, the anchors fill the middle third."""
        if rescale:
            lengths = windows.anchors[:, 1::2] - windows.anchors[:, ::2]
            return windows.anchors + np.repeat(lengths, 2, axis=1) * [-1, 1, -1, 1]
        middles = windows.anchors[:, [1, 1]] if on_diagonal else windows.middles
        return np.repeat(middles, 2, axis=1) + [-(side // 2), side // 2 + 1] * 2


@dataclass(frozen=True)
class MeanMaps:
    """``sums`` is by set, row, column and sample. ``valid`` counts the pixels behind each cell.

    Where a frame is stretched, each pixel counts by the share of the cell that it covers.
    """

    sums: np.ndarray
    valid: np.ndarray

    @classmethod
    def empty(cls, n_sets: int, side: int, n_samples: int) -> Self:
        return cls(np.zeros((n_sets, side, side, n_samples)), np.zeros((n_sets, side, side, 1)))

    def __add__(self, other: "MeanMaps") -> "MeanMaps":
        return MeanMaps(self.sums + other.sums, self.valid + other.valid)

    def add_frames(self, frames: Frames, plane: Plane) -> None:
        """Count their valid pixels, with reads or without."""
        _add_valid(*_local(frames, plane), plane.weights > 0, *plane.band, self.valid)

    def add_pixels(self, frames: Frames, plane: Plane, pixels: Pixels) -> None:
        if len(bin1 := pixels.bin1):
            indptr = np.searchsorted(bin1, np.arange(bin1[0], bin1[-1] + 2, dtype=bin1.dtype))
            ratios = pixels.counts / pixels.factors * plane.scale(pixels)[:, None]
            stored = int(bin1[0]), indptr, pixels.bin2.astype(np.int32, copy=False), ratios
            _add_pixels(*_local(frames, plane), *stored, self.sums)

    def means(self, mirrored: bool) -> np.ndarray:
        """By set, sample, row and column. Only the upper triangle is stored, so pictures on the
        diagonal are ``mirrored``.
        """
        sums, valid = (x + mirrored * x.transpose(0, 2, 1, 3) for x in (self.sums, self.valid))
        return np.moveaxis(sums / np.where(valid > 1e-9, valid, np.nan), 3, 1)


def _local(frames: Frames, plane: Plane) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    shown = frames.edges.clip(frames.limits[:, [0, 0, 2, 2]], frames.limits[:, [1, 1, 3, 3]])
    edges, shown = (np.ascontiguousarray(own - plane.origin) for own in (frames.edges, shown))
    return edges, shown, frames.set.astype(np.int64), frames.flipped


@allocating_kernel
def _stretch(
    values: np.ndarray, i: int, j: int, edges: np.ndarray, flipped: bool, picture: np.ndarray
) -> None:
    """Add the ``values`` of the pixel (i, j) to every cell that it overlaps."""
    side = len(picture)
    down, across = side / (edges[1] - edges[0]), side / (edges[3] - edges[2])
    top, left = (i - edges[0]) * down, (j - edges[2]) * across
    for a in range(int(top), min(int(np.ceil(top + down)), side)):
        height = min(a + 1, top + down) - max(a, top)
        for b in range(int(left), min(int(np.ceil(left + across)), side)):
            share = height * (min(b + 1, left + across) - max(b, left))
            y, x = (side - 1 - b, side - 1 - a) if flipped else (a, b)
            for k in range(len(values)):
                picture[y, x, k] += share * values[k]


@allocating_kernel
def _add_valid(
    edges: np.ndarray,
    shown: np.ndarray,
    sets: np.ndarray,
    flipped: np.ndarray,
    usable: np.ndarray,
    nearest: int,
    farthest: int,
    valid: np.ndarray,
) -> None:
    side, one = valid.shape[1], np.ones(1)
    for n in range(len(edges)):
        top, bottom, left, right = edges[n]
        plain, picture = bottom - top == right - left == side and not flipped[n], valid[sets[n]]
        for i in range(shown[n, 0], shown[n, 1]):
            stop = min(shown[n, 3], i + farthest + 1) if usable[i] else 0
            for j in range(max(shown[n, 2], i + nearest), stop):
                if plain:
                    picture[np.uint64(i - top), np.uint64(j - left), 0] += usable[np.uint64(j)]
                elif usable[j]:
                    _stretch(one, i, j, edges[n], flipped[n], picture)


@allocating_kernel
def _add_pixels(
    edges: np.ndarray,
    shown: np.ndarray,
    sets: np.ndarray,
    flipped: np.ndarray,
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    ratios: np.ndarray,
    sums: np.ndarray,
) -> None:
    side = sums.shape[1]
    for n in range(len(edges)):
        top, bottom, left, right = edges[n, 0], edges[n, 1], edges[n, 2], edges[n, 3]
        plain = bottom - top == right - left == side and not flipped[n]
        for r in range(max(shown[n, 0] - first, 0), min(shown[n, 1] - first, len(indptr) - 1)):
            start, stop = indptr[r], indptr[r + 1]
            start += np.searchsorted(cols[start:stop], shown[n, 2])
            own, a = np.uint64(sets[n]), np.uint64(first + r - top)
            for p in range(np.uint64(start), np.uint64(stop)):
                if cols[p] >= shown[n, 3]:
                    break
                if plain:
                    for k in range(ratios.shape[1]):
                        sums[own, a, np.uint64(cols[p] - left), k] += ratios[p, k]
                else:
                    _stretch(ratios[p], first + r, cols[p], edges[n], flipped[n], sums[own])

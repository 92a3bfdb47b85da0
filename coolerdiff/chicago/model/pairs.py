"""Read counts of bait and other-end pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# The distance of a pair on two chromosomes: beyond any other.
TRANS = np.int32(2**31 - 1)
# Tools round midpoints and lengths in different ways, by up to this many bases.
SLACK = 2
# An experiment is a list of blocks of this many baits, so that no step copies all of it.
BLOCK_BAITS = 128


@dataclass(frozen=True)
class Pairs:
    """Rows, sorted by bait and then by other end. ``distance`` is signed, or ``TRANS``."""

    bait: np.ndarray
    other: np.ndarray
    count: np.ndarray
    distance: np.ndarray

    def __len__(self) -> int:
        return len(self.bait)

    def __getitem__(self, rows: np.ndarray | slice) -> "Pairs":
        return Pairs(self.bait[rows], self.other[rows], self.count[rows], self.distance[rows])

    @classmethod
    def join(cls, parts: Sequence["Pairs"]) -> "Pairs":
        empty = np.zeros(0, np.int32)
        columns = ("bait", "other", "count", "distance")
        return cls(*(np.concatenate([empty, *(getattr(p, c) for p in parts)]) for c in columns))

    @property
    def keys(self) -> np.ndarray:
        return pair_keys(self.bait, self.other)

    @property
    def trans(self) -> np.ndarray:
        return self.distance == TRANS

    @property
    def span(self) -> np.ndarray:
        """The unsigned distance; NaN in trans."""
        return np.where(self.trans, np.nan, np.abs(self.distance))

    def bins(self, size: int) -> np.ndarray:
        """The distance bin, from 0. Unlike the design's bins, these include their upper end."""
        return (np.abs(self.distance) - 1) // size


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One number a pair, which sorts as the pairs do."""
    return first.astype(np.int64) << 32 | second


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def union(key_sets: Sequence[np.ndarray]) -> np.ndarray:
    """The distinct keys, sorted. A stable sort merges sorted arrays in linear time."""
    keys = np.sort(np.concatenate(key_sets), kind="stable")
    return keys[np.diff(keys, prepend=-1) != 0]


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, absent: float) -> np.ndarray:
    """The value of each of ``wanted`` among the sorted ``keys``."""
    if not len(keys):
        return np.full(len(wanted), absent, values.dtype)
    rows = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[rows] == wanted, values[rows], absent)

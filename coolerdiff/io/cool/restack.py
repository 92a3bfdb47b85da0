"""Rewriting a cooler whose pixels cannot be streamed in the order of the others.

With another chromosome order, some trans pixels belong in the opposite triangle. With square
storage, every pixel is there twice.
"""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins, bin_map
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.io.cool.sorter import Sorter
from coolerdiff.io.cool.source import Source
from coolerdiff.io.cool.writer import write_pixels

_READ_AT_ONCE = 1_000_000


def restack(source: Source, chromsizes: Mapping[str, int], path: Path, whole: bool) -> None:
    """Write the upper triangle of ``source`` to ``path``, in the order of ``chromsizes``."""
    own, bins = source.bins, Bins(chromsizes, source.bins.resolution)
    moved = bin_map(own, bins)
    with tempfile.TemporaryFile(dir=path.parent) as file:
        sorter = Sorter(len(bins), file)
        for block in read_blocks([source], own, 0, len(own), _READ_AT_ONCE, whole=whole):
            i, j = moved[block.rows()], moved[block.cols]
            shared = (i >= 0) & (j >= 0)
            sorter.add(i[shared], j[shared], block.counts[shared, 0])
        if source.square:
            _require_symmetry(source)
        write_pixels(path, bins, sorter.sorted(), np.float64)


class Symmetry:
    """Tells whether streamed pixels mirror each other.

    x'Ay equals y'Ax for random x and y only if A is symmetric; integers make the test exact.
    """

    def __init__(self, n_bins: int) -> None:
        self._x, self._y = np.random.default_rng(0).integers(2**63, size=(2, n_bins), dtype="u8")
        self._excess = 0

    def add(self, i: np.ndarray, j: np.ndarray, counts: np.ndarray) -> None:
        bits = counts.astype(np.float32).view(np.uint32)
        self._excess += int(np.sum(bits * (self._x[i] * self._y[j] - self._x[j] * self._y[i])))

    @property
    def holds(self) -> bool:
        return self._excess % 2**64 == 0


def _require_symmetry(source: Source) -> None:
    symmetry = Symmetry(len(source.bins))
    with source.open() as tables:
        for start in range(0, source.n_pixels, _READ_AT_ONCE):
            rows = start, min(start + _READ_AT_ONCE, source.n_pixels)
            symmetry.add(tables.bin_ids(1, *rows), tables.bin_ids(2, *rows), tables.counts(*rows))
    if not symmetry.holds:
        raise InputError(
            f"{source} is stored as a square matrix that is not symmetric; a Hi-C map must be. "
            "Load its reads again with `cooler cload`, without --no-symmetric-upper"
        )

"""Rewriting a cooler whose pixels cannot be streamed in the order of the others.

With another chromosome order, some trans pixels belong in the opposite triangle. With square
storage, every pixel is there twice.
"""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins, bin_map
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.io.cool.source import Source
from coolerdiff.io.cool.writer import create_mcool, write_level

_PIXEL = np.dtype([("bin1_id", "i4"), ("bin2_id", "i4"), ("count", "f8")])
_SORT_AT_ONCE = 4_000_000
_READ_AT_ONCE = 1_000_000


def restack(source: Source, chromsizes: Mapping[str, int], path: Path, whole: bool) -> None:
    """Write the upper triangle of ``source`` to ``path``, in the order of ``chromsizes``."""
    bins = Bins(chromsizes, source.bins.resolution)
    sizes = np.zeros(len(bins), np.int64)
    for pixels in _moved(source, bins, whole):
        np.add.at(sizes, pixels["bin1_id"], 1)
    if source.square:
        _require_symmetry(source)
    bucket_of = np.cumsum(sizes) // _SORT_AT_ONCE
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        for pixels in _moved(source, bins, whole):
            buckets = bucket_of[pixels["bin1_id"]]
            for bucket in np.flatnonzero(np.bincount(buckets)):
                with Path(folder, f"{bucket:09}").open("ab") as file:
                    file.write(pixels[buckets == bucket].tobytes())
        with create_mcool(path) as mcool, write_level(mcool, bins, {"count": "f8"}) as level:
            for spilled in sorted(Path(folder).iterdir()):
                pixels = np.fromfile(spilled, _PIXEL)
                key = pixels["bin1_id"].astype(np.int64) * len(bins) + pixels["bin2_id"]
                pixels = pixels[np.argsort(key, kind="stable")]
                level.add_pixels({name: pixels[name] for name in ("bin1_id", "bin2_id", "count")})


def _moved(source: Source, bins: Bins, whole: bool) -> Iterator[np.ndarray]:
    own = source.bins
    moved = bin_map(own, bins)
    for block in read_blocks([source], own, 0, len(own), _READ_AT_ONCE, whole=whole):
        i, j = moved[block.rows()], moved[block.cols]
        pixels = np.empty(len(i), _PIXEL)
        pixels["bin1_id"], pixels["bin2_id"] = np.minimum(i, j), np.maximum(i, j)
        pixels["count"] = block.counts[:, 0]
        yield pixels[pixels["bin1_id"] >= 0]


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

"""Writing multi-resolution coolers (schema 3), from one process or from many.

Workers pack their rows into *segments*; the process that holds the file only copies them in.
"""

import json
import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
from numpy.typing import DTypeLike

from coolerdiff._version import __version__
from coolerdiff.engine.threads import checkpoint
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.chunks import Column, Packer, compact
from coolerdiff.io.cool.hdf5 import open_for_writing
from coolerdiff.io.cool.sorter import Triplets

Pixels = Mapping[str, np.ndarray]
"""``bin1_id``, ``bin2_id``, ``count`` and any other columns, sorted by the first two."""

ID_COLUMNS = {"bin1_id": np.int64, "bin2_id": np.int64}
_BINS_AT_ONCE = 1 << 17
# An HDF5 enum must fit a 64 kB header. Beyond that cooler, too, stores plain integers.
_ENUM_BYTES = 60_000


@contextmanager
def create_mcool(path: Path) -> Iterator[h5py.File]:
    """An empty multi-resolution file, to be filled with :func:`write_level`."""
    with open_for_writing(path, "w") as file:
        file.attrs.update({"format": "HDF5::MCOOL", "format-version": 2})
        file.create_group("resolutions")
        yield file


class LevelWriter:
    """The pixel table of one resolution, while it is written."""

    def __init__(self, group: h5py.Group, n_bins: int, dtypes: Mapping[str, DTypeLike]) -> None:
        self.group = group
        # After a 0, the pixels of each row. Their running sum is the index.
        self.sizes = np.zeros(n_bins + 1, np.int64)
        self.total: float = 0
        pixels = group.create_group("pixels", track_order=True)
        self.columns = {
            name: Column(pixels, name, np.dtype(dtype))
            for name, dtype in {**ID_COLUMNS, **dtypes}.items()
        }

    def add_pixels(self, pixels: Pixels) -> None:
        """Append pixels that follow those already written."""
        self._add(_tally(pixels), {name: [pixels[name]] for name in self.columns})

    def add_segment(self, path: Path) -> None:
        """Append what a :class:`Segment` wrote."""
        with path.open("rb") as file:
            while file.peek(1):
                checkpoint()
                self._add(*pickle.load(file))

    def add_bin_column(
        self, name: str, values: np.ndarray, attrs: Mapping[str, Any] | None = None
    ) -> None:
        write_column(self.group["bins"], name, values).attrs.update(attrs or {})

    def _add(self, tally: tuple[int, np.ndarray, float], pieces: Mapping[str, list]) -> None:
        first, sizes, total = tally
        self.sizes[first + 1 :][: len(sizes)] += sizes
        self.total += total
        for name, column in self.columns.items():
            for piece in pieces[name]:
                column.append(piece)


class Segment:
    """Packs the pixels that will begin at row ``position`` of a level's table."""

    def __init__(self, file: BinaryIO, position: int, dtypes: Mapping[str, DTypeLike]) -> None:
        self._file = file
        self._dtypes = {**ID_COLUMNS, **dtypes}
        self._packers = {name: Packer(position) for name in self._dtypes}

    def add_pixels(self, pixels: Pixels) -> None:
        pieces = {
            name: list(packer.add(np.ascontiguousarray(pixels[name], self._dtypes[name])))
            for name, packer in self._packers.items()
        }
        self._write(_tally(pixels), pieces)

    def close(self) -> None:
        pieces = {name: list(packer.rest()) for name, packer in self._packers.items()}
        self._write((0, np.zeros(0, np.int64), 0), pieces)

    def _write(self, tally: tuple[int, np.ndarray, float], pieces: Mapping[str, list]) -> None:
        stored = {name: list(map(compact, own)) for name, own in pieces.items()}
        pickle.dump((tally, stored), self._file)


@contextmanager
def write_level(
    file: h5py.File,
    bins: Bins,
    dtypes: Mapping[str, DTypeLike],
    assembly: str = "unknown",
    metadata: Mapping[str, Any] | None = None,
) -> Iterator[LevelWriter]:
    """Add one resolution. ``dtypes`` names ``count`` and any other pixel columns (4 or 8 bytes)."""
    group = file["resolutions"].create_group(str(bins.resolution))
    _write_bins(group, bins)
    level = LevelWriter(group, len(bins), dtypes)
    yield level
    for column in level.columns.values():
        column.close()
    indexes = group.create_group("indexes")
    indexes["chrom_offset"] = bins.offsets
    offsets = np.cumsum(level.sizes, out=level.sizes)
    write_column(indexes, "bin1_offset", offsets)
    group.attrs.update(
        {
            "format": "HDF5::Cooler",
            "format-version": 3,
            "format-url": "https://github.com/open2c/cooler",
            "generated-by": f"coolerdiff-{__version__}",
            "creation-date": datetime.now().isoformat(),
            "bin-type": "fixed",
            "bin-size": bins.resolution,
            "storage-mode": "symmetric-upper",
            "genome-assembly": assembly,
            "metadata": json.dumps(dict(metadata or {})),
            "nchroms": len(bins.names),
            "nbins": len(bins),
            "nnz": int(offsets[-1]),
            "sum": level.total,
        }
    )


def write_pixels(
    path: Path, bins: Bins, pixels: Iterable[Triplets], dtype: DTypeLike, assembly: str = "unknown"
) -> None:
    """A file with one resolution, of sorted pixels."""
    with create_mcool(path) as file, write_level(file, bins, {"count": dtype}, assembly) as level:
        for i, j, counts in pixels:
            level.add_pixels(
                {"bin1_id": i, "bin2_id": j, "count": counts.astype(dtype, copy=False)}
            )


def write_column(group: h5py.Group, name: str, values: np.ndarray) -> h5py.Dataset:
    column = Column(group, name, values.dtype)
    column.append(values)
    column.close()
    return column.dataset


def _tally(pixels: Pixels) -> tuple[int, np.ndarray, float]:
    """The first row, the number of pixels in each row from there, and the sum of the counts."""
    rows, counts = pixels["bin1_id"], pixels["count"]
    if not len(rows):
        return 0, np.zeros(0, np.int64), 0
    edges = np.searchsorted(rows, np.arange(rows[0], rows[-1] + 2, dtype=rows.dtype))
    total = counts.sum(dtype=np.float64 if counts.dtype.kind == "f" else np.int64)
    return int(rows[0]), np.diff(edges), total.item()


def _write_bins(group: h5py.Group, bins: Bins) -> None:
    position = np.dtype(np.int32 if bins.lengths.max() < 2**31 else np.int64)
    names = np.array([name.encode() for name in bins.names])
    group["chroms/name"] = names
    group["chroms/length"] = bins.lengths.astype(position)

    table = group.create_group("bins", track_order=True)
    as_enum = len(names) * (names.itemsize + 12) < _ENUM_BYTES
    codes = {name: code for code, name in enumerate(bins.names)}
    chrom = h5py.enum_dtype(codes, basetype=np.int32) if as_enum else np.dtype(np.int32)
    columns = [
        Column(table, "chrom", chrom),
        Column(table, "start", position),
        Column(table, "end", position),
    ]
    if not as_enum:
        columns[0].dataset.attrs["enum_path"] = "/chroms/name"
    for first in range(0, len(bins), _BINS_AT_ONCE):
        located = bins.table(first, min(first + _BINS_AT_ONCE, len(bins)))
        for column, values in zip(columns, located, strict=True):
            column.append(values)
    for column in columns:
        column.close()

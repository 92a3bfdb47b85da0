"""One stored contact matrix: finding it in a file, and reading its tables with checks."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from coolerdiff.engine.folder import expand_home
from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins, chrom_map
from coolerdiff.io.cool.chunks import read_range

MAX_BINS = 100_000_000


@dataclass(frozen=True)
class Source:
    """A cooler: one group of an HDF5 file.

    In a list of sources, one that is ``summed`` adds its reads to the sample before it.
    """

    path: Path
    group: str
    bins: Bins
    n_pixels: int
    square: bool
    assembly: str
    summed: bool = False

    def __str__(self) -> str:
        return str(self.path) if self.group == "/" else f"{self.path}::{self.group}"

    @contextmanager
    def open(self) -> Iterator["OpenSource"]:
        with _reading(self.path):
            file = h5py.File(self.path, "r")
        with file:
            yield OpenSource(self, file[self.group])

    @cached_property
    def _pixels_by_own_chromosome(self) -> np.ndarray:
        with self.open() as tables:
            return np.diff(tables.row_offsets(0, len(self.bins))[self.bins.offsets])

    def pixels_by_chromosome(self, chromsizes: Mapping[str, int]) -> np.ndarray:
        """The number of stored pixels in the rows of each of ``chromsizes``."""
        own = self._pixels_by_own_chromosome
        twins = chrom_map(self.bins.chromsizes, chromsizes)
        return np.bincount(twins[twins >= 0], own[twins >= 0], len(chromsizes)).astype(np.int64)


class OpenSource:
    """The pixel table and row index of an open source."""

    def __init__(self, source: Source, group: h5py.Group) -> None:
        self.source = source
        self._group = group
        self._datasets: dict[str, h5py.Dataset] = {}

    def row_offsets(self, first: int, stop: int) -> np.ndarray:
        """Where the rows ``first:stop`` begin in the pixel table, and where the last one ends."""
        offsets = self._read("indexes/bin1_offset", first, stop + 1).astype(np.int64)
        if offsets[0] < 0 or offsets[-1] > self.source.n_pixels or (np.diff(offsets) < 0).any():
            raise self.fault("its row index is damaged")
        return offsets

    def bin_ids(self, axis: int, start: int, stop: int) -> np.ndarray:
        return self._read(f"pixels/bin{axis}_id", start, stop).astype(np.int64, copy=False)

    def counts(self, start: int, stop: int) -> np.ndarray:
        counts = self._read("pixels/count", start, stop)
        return counts if counts.dtype == np.int32 else counts.astype(np.float64, copy=False)

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.source}: {cause}; make the file again from its reads")

    def _read(self, name: str, start: int, stop: int) -> np.ndarray:
        with _reading(self.source.path):
            if name not in self._datasets:
                self._datasets[name] = self._group[name]
            return read_range(self._datasets[name], start, stop)


def split_uri(uri: Any) -> tuple[Path, str]:
    """The file and group of a path, a cooler URI or a ``cooler.Cooler``."""
    text = uri.uri if hasattr(uri, "uri") else os.fspath(uri)
    path, _, group = text.partition("::")
    return expand_home(path), "/" + group.strip("/")


def find_sources(path: Path, group: str = "/") -> dict[int, Source]:
    """The coolers at or below ``group``, by resolution, whatever the file is called."""
    _require_hdf5(path)
    with _reading(path), h5py.File(path, "r") as file:
        if group not in file:
            stored = ", ".join(sorted(file.get("resolutions", []), key=len))
            hint = f"; its resolutions are {stored}" if stored else ""
            raise InputError(f"{path} has no group {group}{hint}")
        top = file[group]
        if not isinstance(top, h5py.Group):
            groups = []
        elif "pixels" in top:
            groups = [top]
        else:  # Levels are /resolutions/<size> or, in legacy files, /<zoom>.
            levels = top.get("resolutions", top)
            groups = [levels[name] for name in levels if name.isdigit()]
        if not groups:
            raise InputError(f"{path} is an HDF5 file with no cooler at {group}")
        sources: list[Source] = []
        for level in groups:
            sources.append(_describe(path, level, sources[0].bins.chromsizes if sources else {}))
    return {s.bins.resolution: s for s in sorted(sources, key=lambda s: s.bins.resolution)}


def _require_hdf5(path: Path) -> None:
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not h5py.is_hdf5(path):
        from coolerdiff.io.convert.foreign import convert_command

        command = convert_command(path)
        hint = f"; convert it first: {command}" if command else " (.cool or .mcool)"
        raise InputError(f"{path} is not a cooler file{hint}")


def _describe(path: Path, group: h5py.Group, known: Mapping[str, int]) -> Source:
    attrs = {k: v.decode() if isinstance(v, bytes) else v for k, v in group.attrs.items()}
    if attrs.get("bin-type") == "variable" or not str(attrs.get("bin-size")).isdigit():
        raise InputError(
            f"{path} has bins of variable size; make fixed ones from the reads with "
            "`cooler cload pairs CHROMSIZES:BINSIZE PAIRS OUT.cool`"
        )
    n_bins = len(group["bins/start"])
    if n_bins > MAX_BINS:
        raise InputError(
            f"{path} has {n_bins:,} bins, and the limit is {MAX_BINS:,}; use `cooler coarsen`"
        )
    names = [name.decode() for name in group["chroms/name"][:]]
    chromsizes = dict(zip(names, group["chroms/length"][:].tolist(), strict=True))
    # Levels share one dictionary, which matters with thousands of contigs.
    same = list(known.items()) == list(chromsizes.items())
    bins = Bins(known if same else chromsizes, int(attrs["bin-size"]))
    if not (names and bins.resolution and len(bins) == n_bins):
        raise InputError(f"{path} is damaged: its bins do not tile its chromosomes")
    index = group["indexes/bin1_offset"]
    sizes = {len(group[f"pixels/{name}"]) for name in ("bin1_id", "bin2_id", "count")}
    if len(index) != n_bins + 1 or index[0] != 0 or sizes != {index[-1]}:
        raise InputError(f"{path} is damaged: its row index does not match its pixel table")
    return Source(
        path.absolute(),
        group.name,
        bins,
        n_pixels=sizes.pop(),
        square=attrs.get("storage-mode") == "square" or not attrs.get("symmetric", True),
        assembly=str(attrs.get("genome-assembly", "unknown")),
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """HDF5 reports damage through many exception types."""
    try:
        yield
    except InputError:
        raise
    except BlockingIOError as error:
        raise InputError(f"{path} is locked: another program is writing to it") from error
    except (OSError, KeyError, RuntimeError, ValueError, TypeError) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error

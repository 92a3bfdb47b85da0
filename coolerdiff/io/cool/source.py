"""One stored contact matrix: finding it in a file, and reading its tables with checks."""

import logging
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
from coolerdiff.io.cool.hdf5 import open_for_reading

logger = logging.getLogger(__name__)

MAX_BINS = 100_000_000


@dataclass(frozen=True)
class Source:
    """A cooler: one group of an HDF5 file.

    In a list of sources, one that is ``summed`` adds its reads to the sample before it. A
    ``partial`` one stores only some of its ``bins``, such as those of one locus; it is read as if
    the others were there and empty.
    """

    path: Path
    group: str
    bins: Bins
    n_pixels: int
    square: bool
    assembly: str
    summed: bool = False
    partial: bool = False

    def __str__(self) -> str:
        return join_uri(self.path, self.group)

    @contextmanager
    def open(self) -> Iterator["OpenSource"]:
        with _reading(self.path):
            file = open_for_reading(self.path)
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

    @cached_property
    def stored_bins(self) -> np.ndarray:
        """For each row of the stored table of bins, its number among the source's bins."""
        if not self.source.partial:
            return np.arange(len(self.source.bins))
        with _reading(self.source.path):
            return _on_grid(self.source.path, self._group, self.source.bins)

    def row_offsets(self, first: int, stop: int) -> np.ndarray:
        """Where the rows ``first:stop`` begin in the pixel table, and where the last one ends."""
        if self.source.partial:
            rows = np.searchsorted(self.stored_bins, np.arange(first, stop + 1))
            offsets = self._read("indexes/bin1_offset", 0, rows[-1] + 1)[rows]
        else:
            offsets = self._read("indexes/bin1_offset", first, stop + 1)
        offsets = offsets.astype(np.int64, copy=False)
        falls = (offsets[1:] < offsets[:-1]).any()
        if offsets[0] < 0 or offsets[-1] > self.source.n_pixels or falls:
            raise self.fault("its row index is damaged")
        return offsets

    def bin_ids(self, axis: int, start: int, stop: int) -> np.ndarray:
        ids = self._read(f"pixels/bin{axis}_id", start, stop).astype(np.int64, copy=False)
        if not self.source.partial:
            return ids
        if ((ids < 0) | (ids >= len(self.stored_bins))).any():
            raise self.fault("it has pixels outside its bins")
        return self.stored_bins[ids]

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


def join_uri(path: Path, group: str) -> str:
    return str(path) if group == "/" else f"{path}::{group}"


def find_sources(path: Path, group: str = "/") -> dict[int, Source]:
    """The coolers at or below ``group``, by resolution, whatever the file is called."""
    _require_hdf5(path)
    with _reading(path), open_for_reading(path) as file:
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
        if not groups and "cells" in file:
            raise InputError(
                f"{path} holds {len(file['cells']):,} single cells; pool those of each sample "
                "first, with `coolerdiff pool`"
            )
        if not groups:
            raise InputError(f"{path} is an HDF5 file with no cooler at {group}")
        sources: list[Source] = []
        # cooler writes a level's indexes and attributes last.
        finished = [
            level for level in groups if "indexes/bin1_offset" in level and len(level.attrs)
        ]
        if not finished:
            raise InputError(f"{path} is incomplete: writing it was cut short; make it again")
        for level in groups:
            if level in finished:
                known = sources[0].bins.chromsizes if sources else {}
                sources.append(_describe(path, level, known))
            else:
                logger.warning("The level %s of %s is incomplete, and not used.", level.name, path)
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
    lengths, size = group["chroms/length"], str(attrs.get("bin-size"))
    if attrs.get("bin-type") == "variable" or not size.isdigit():
        # With one bin per chromosome, cooler cannot tell the size, which then only names the level.
        size = group.name.rpartition("/resolutions/")[2]
        size = size if size.isdigit() and int(size) >= np.max(lengths[:]) else ""
    if not size:
        raise InputError(
            f"{path} has bins of variable size; make fixed ones from the reads with "
            "`cooler cload pairs CHROMSIZES:BINSIZE PAIRS OUT.cool`"
        )
    n_bins = len(group["bins/start"])
    if n_bins > MAX_BINS:
        raise InputError(
            f"{path} has {n_bins:,} bins, and the limit is {MAX_BINS:,}; use `cooler coarsen`"
        )
    _require_filters(path, group)
    names = [name.decode() for name in group["chroms/name"][:]]
    chromsizes = dict(zip(names, lengths[:].tolist(), strict=True))
    # Levels share one dictionary, which matters with thousands of contigs.
    same = list(known.items()) == list(chromsizes.items())
    bins = Bins(known if same else chromsizes, int(size))
    if not (names and bins.resolution and n_bins <= len(bins) <= MAX_BINS):
        raise InputError(f"{path} is damaged: its bins do not tile its chromosomes")
    if partial := n_bins < len(bins):
        _on_grid(path, group, bins)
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
        # hictk names the attribute otherwise than cooler does.
        assembly=str(attrs.get("genome-assembly") or attrs.get("assembly") or "unknown"),
        partial=partial,
    )


def _on_grid(path: Path, group: h5py.Group, bins: Bins) -> np.ndarray:
    chrom, start = group["bins/chrom"][:], group["bins/start"][:].astype(np.int64)
    if (astray := start % bins.resolution > 0).any():
        raise InputError(
            f"{path} has a bin at {start[astray.argmax()]:,}, which is no multiple of its bin "
            "size; load the reads again on bins that are, as `cooler makebins` writes them"
        )
    ids = bins.offsets.take(chrom, mode="clip") + start // bins.resolution
    if (np.diff(ids) <= 0).any() or (bins.chrom_of(ids) != chrom).any() or (ids >= len(bins)).any():
        raise InputError(f"{path} is damaged: its bins do not tile its chromosomes")
    return ids


def _require_filters(path: Path, group: h5py.Group) -> None:
    for name in ("chroms/name", "indexes/bin1_offset", "pixels/bin2_id", "pixels/count"):
        properties = group[name].id.get_create_plist()
        for code, _, _, label in map(properties.get_filter, range(properties.get_nfilters())):
            if not h5py.h5z.filter_avail(code):
                raise InputError(
                    f"{path} is compressed with the HDF5 filter "
                    f"{label.decode(errors='replace').partition(';')[0] or code}, which is not "
                    "installed; point HDF5_PLUGIN_PATH at it (the package hdf5plugin has most), or "
                    "rewrite the file with `h5repack -f GZIP=4` where it was made"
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

"""Reading the maps of thousands of cells.

Describing a cooler takes longer than reading a cell's pixels. So cells are sorted into layouts by a
few values that are quick to read, and only the first cell of each layout is described in full.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from coolerdiff.cells.cell import Cell, Status
from coolerdiff.errors import InputError, describe
from coolerdiff.experiment.samples import Sample, shared_genome
from coolerdiff.io.bins import Bins, chrom_map
from coolerdiff.io.cool.chunks import read_range
from coolerdiff.io.cool.hdf5 import open_for_reading
from coolerdiff.io.cool.restack import restack
from coolerdiff.io.cool.sorter import Triplets
from coolerdiff.io.cool.source import Source, find_sources, join_uri
from coolerdiff.plan.resolutions import stored_resolutions
from coolerdiff.units import format_bp

_PIXELS_AT_ONCE = 1_000_000
# No cell is visited often, so HDF5's cache of metadata would only grow, by hundreds of megabytes.
_METADATA_BYTES = 2_000_000
# HDF5 reports damage through many exception types.
_DAMAGE = (OSError, KeyError, RuntimeError, ValueError, TypeError)


@dataclass(frozen=True, eq=False)
class Layout:
    """The bins and resolutions that some cells share. ``first`` lies at ``group`` of its file."""

    first: Sample
    group: str

    def source(self, cell: Cell, resolution: int) -> Source:
        """The level of ``cell`` that sums up to ``resolution``."""
        level = self.first.source_for(resolution)
        if level is None:
            sizes = ", ".join(map(format_bp, self.first.levels))
            raise InputError(
                f"{cell.name} has bins of {sizes}, which do not add up to {format_bp(resolution)}"
            )
        inner = level.group.removeprefix(self.group).strip("/")
        group = "/" + f"{cell.group}/{inner}".strip("/")
        return replace(level, path=cell.path or Path(), group=group)


def scool_cells(path: Path) -> list[str]:
    """The names of the cells in a ``.scool``."""
    try:
        with open_for_reading(path) as file:
            names = list(file.get("cells", ()))
    except _DAMAGE as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error
    if not names:
        raise InputError(
            f"{path} holds no single cells; give a .scool, or a table with a path for each cell"
        )
    return names


class Maps:
    """The cells' maps. The last file stays open, because the next cell is often in it too."""

    def __init__(self, scratch: Path) -> None:
        self.layouts: dict[Cell, Layout] = {}
        self._scratch = scratch
        self._known: dict[Hashable, Layout] = {}
        self._tables: dict[Hashable, Hashable] = {}
        self._open: dict[Path, h5py.File] = {}

    def close(self) -> None:
        self._tables.clear()
        while self._open:
            self._open.popitem()[1].close()

    def survey(self, cell: Cell) -> None:
        """Find the cell's layout, or leave the cell out if it has no map or an empty one."""
        if cell.path is None:
            return
        try:
            if cell.path not in self._open and not cell.path.stat().st_size:
                key = None
            else:
                key = self._layout_key(self._file(cell.path), cell.group)
        except FileNotFoundError:
            return cell.leave_out(Status.MISSING, f"there is no {cell.path}")
        except _DAMAGE:
            if cell.path in self._open and cell.group not in self._open[cell.path]:
                return cell.leave_out(Status.MISSING, f"{cell.path} has no {cell.group}")
            key = cell  # The full description will cope with it, or say what is wrong.
        if key is None:
            cell.reads = 0
            return cell.leave_out(Status.EMPTY)
        if (layout := self._known.get(key)) is None:
            try:
                levels = find_sources(cell.path, cell.group)
            except InputError as error:
                return cell.leave_out(Status.UNREADABLE, describe(error))
            layout = Layout(Sample(cell.name, join_uri(cell.path, cell.group), levels), cell.group)
            # The key does not tell which bins a partial table holds.
            if not any(level.partial for level in levels.values()):
                self._known[key] = layout
        self.layouts[cell] = layout

    def pixels(self, cell: Cell, bins: Bins) -> Iterator[Triplets]:
        """The cell's reads on ``bins``, in any order and either triangle."""
        source = self.layouts[cell].source(cell, bins.resolution)
        own = source.bins
        if own == bins and own.names == bins.names:
            yield from self.stored(source)
            return
        starts = bins.offsets[chrom_map(own.chromsizes, bins.chromsizes)]

        def moved(ids: np.ndarray) -> np.ndarray:
            chrom, start, _ = own.locate(ids)
            return starts[chrom] + start // bins.resolution

        for i, j, counts in self.stored(source):
            yield moved(i), moved(j), counts

    def stored(self, source: Source) -> Iterator[Triplets]:
        """The reads of ``source`` on its own bins, each of them once."""
        path, group = source.path, source.group
        if source.square or source.partial:
            self.close()
            (whole,) = find_sources(path, group).values()
            path, group = self._scratch / "cell.mcool", f"/resolutions/{source.bins.resolution}"
            restack(whole, source.bins.chromsizes, path, whole=False)
        try:
            file = self._file(path)
            columns = [
                h5py.Dataset(_dataset(file.id, f"{group}/pixels/{name}"), readonly=True)
                for name in ("bin1_id", "bin2_id", "count")
            ]
            (size,) = {column.shape[0] for column in columns}
            for start in range(0, size, _PIXELS_AT_ONCE):
                stop = min(start + _PIXELS_AT_ONCE, size)
                yield _checked(source, *(read_range(column, start, stop) for column in columns))
        except InputError:
            raise
        except _DAMAGE as error:
            raise _fault(source, f"is truncated or damaged ({error})") from error

    def _file(self, path: Path) -> h5py.File:
        if path not in self._open:
            self.close()
            self._open[path] = file = open_for_reading(path)
            cache = file.id.get_mdc_config()
            cache.max_size = cache.min_size = cache.initial_size = _METADATA_BYTES
            file.id.set_mdc_config(cache)
        return self._open[path]

    def _layout_key(self, file: h5py.File, name: str) -> Hashable:
        """What cells of one layout have in common, or None for a cell without pixels."""
        top = h5py.Group(h5py.h5g.open(file.id, name.encode()))
        levels = top["resolutions"].items() if b"resolutions" in top.id else [("", top)]
        key = []
        for inner, level in levels:
            attrs = level.attrs
            if not int(attrs["nnz"]):
                return None
            # The cells of a .scool all link to one table of bins.
            status = h5py.h5g.get_objinfo(level.id, b"bins/start")
            address = status.fileno, status.objno
            if address not in self._tables:
                self._tables[address] = (
                    _dataset(level.id, "bins/start").shape,
                    str(attrs["bin-size"]),
                    *(_values(level.id, f"chroms/{column}") for column in ("name", "length")),
                )
            storage = attrs.get("storage-mode") or attrs.get("symmetric")
            key.append((inner, storage, self._tables[address]))
        return tuple(key) or None


def shared_bins(layouts: Sequence[Layout], resolution: int | None) -> Bins:
    """Bins over every chromosome that any cell has. By default, the finest that all can fill."""
    chromsizes: dict[str, int] = {}
    holders: dict[str, Sample] = {}
    for sample in (layout.first for layout in layouts):
        own, known = sample.finest.bins.chromsizes, list(chromsizes)
        for (name, length), twin in zip(own.items(), chrom_map(own, chromsizes), strict=True):
            name = known[twin] if twin >= 0 else name
            if chromsizes.get(name, length) != length:
                shared_genome([holders[name], sample])  # It refuses another assembly.
            if length > chromsizes.get(name, -1):
                chromsizes[name], holders[name] = length, sample
    offers = {tuple(layout.first.levels): layout.first for layout in layouts}
    return Bins(chromsizes, resolution or stored_resolutions(list(offers.values()))[0])


def _dataset(parent: Any, name: str) -> Any:
    """h5py's plain identifiers open several times faster than its objects."""
    return h5py.h5d.open(parent, name.encode())


def _values(parent: Any, name: str) -> tuple:
    dataset = _dataset(parent, name)
    values = np.empty(dataset.shape, dataset.dtype)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
    return tuple(values.tolist())


def _checked(source: Source, i: np.ndarray, j: np.ndarray, counts: np.ndarray) -> Triplets:
    if min(i.min(), j.min()) < 0 or max(i.max(), j.max()) >= len(source.bins):
        raise _fault(source, "has pixels outside its bins")
    if not 0 <= counts.min() <= counts.max() < 2**53:
        raise _fault(source, "has negative, infinite or NaN counts")
    if counts.dtype.kind == "f" and (counts % 1).any():
        raise InputError(
            f"{source} holds counts that are not whole numbers, so it is probably imputed or "
            "normalized; give the cells' raw counts"
        )
    i, j, counts = (values.astype(np.int64, copy=False) for values in (i, j, counts))
    return i, j, counts


def _fault(source: Source, cause: str) -> InputError:
    return InputError(f"{source} {cause}; make it again, or take its row out of the table")

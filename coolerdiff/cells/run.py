"""``pool``: single cells to a cooler for each group, and a sample sheet."""

import tempfile
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import pandas as pd
from zlib_ng import zlib_ng

from coolerdiff.cells import summary
from coolerdiff.cells.cell import Cell, Doubling, Status
from coolerdiff.cells.groups import (
    REPLICATE_COLUMNS,
    Pool,
    group_cells,
    make_pools,
    replicate_columns,
    unreplicated,
)
from coolerdiff.cells.maps import Maps, scool_cells, shared_bins
from coolerdiff.cells.table import CellTable, cells_of_paths, cells_of_scool, read_cell_table
from coolerdiff.cells.total import Total
from coolerdiff.engine.folder import PathLike, Stage, staged_folder
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError, check_range, describe
from coolerdiff.experiment.contrasts import split_names
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.reader import TableLike, column_key
from coolerdiff.io.text.tables import write_table
from coolerdiff.settings import COMMAND_LINE
from coolerdiff.units import parse_bp

MAX_SPLIT = 20
_SHEET, _CELLS, _SUMMARY = "samples.tsv", "cells.tsv", "summary.txt"
_OWN_COLUMNS = ("sample", "path", "cells", "poolof")
# Cells with fewer reads can have the same pixels by chance.
_TELLING_READS = 100


@dataclass(frozen=True)
class Pools:
    """What :func:`pool` wrote.

    Attributes
    ----------
    sheet
        The path of ``samples.tsv``, for :func:`compare`.
    samples
        The sheet's rows, with absolute paths.
    cells
        A row for each cell, with its ``sample``, its ``reads``, its ``status`` and a ``note``.
    """

    sheet: Path
    samples: pd.DataFrame = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    _summary: str = field(repr=False)

    def summary(self) -> str:
        """What was pooled, what was left out, and what the samples can show."""
        return self._summary


def pool(
    source: TableLike,
    output: PathLike,
    *,
    cells: TableLike | None = None,
    by: Sequence[str] | str | None = None,
    split: int | None = None,
    replicate: Sequence[str] | str | None = None,
    seed: int = 0,
    resolution: int | str | None = None,
    force: bool = False,
) -> Pools:
    """Sum single cells into a cooler for each group, and write a sheet for :func:`compare`.

    Parameters
    ----------
    source
        A ``.scool`` file, or a table with a row for each cell and its cooler in the column
        ``path``. Relative paths start from the table's folder.
    output
        The folder to write. It appears whole or not at all.
    cells
        For a ``.scool``, a table with a row for each cell, and its name in a column or the index.
    by
        The columns whose values make a group, such as ``"cell_type,donor"``. Without a table, all
        the cells of a ``.scool`` are one group.
    split
        Deal the cells of each group that has no replicate into so many random pools. These measure
        the sampling of cells, and not how donors differ.
    replicate
        The columns of ``by`` that tell replicates apart. By default, those called ``donor``,
        ``batch``, ``replicate`` or ``sample``.
    seed
        Decides which cells go into which random pool.
    resolution
        The bin size, such as ``"100kb"``. By default, the finest that all cells can be summed to.
    force
        Replace an earlier output.

    Returns
    -------
    Pools
        The sheet, and what became of each cell.

    Raises
    ------
    InputError
        If no cell can be pooled, if cells are of different assemblies, or if their pixels are
        damaged or are not raw counts. Empty, doubled and missing cells are only reported.

    Examples
    --------
    >>> pools = coolerdiff.pool("cells.scool", "pools", cells="cells.tsv", by="cell_type,donor")
    >>> pools.cells.query("status != 'pooled'")
    """
    by = list({column_key(name): name for name in split_names(by) or () if name}.values())
    replicates = replicate_columns(by, split_names(replicate))
    size = None if resolution is None else parse_bp(resolution)
    if size is not None:
        check_range("--resolution", size, 1, 2**31 - 1)
    if split is not None:
        check_range("--split", split, 2, MAX_SPLIT)
    check_range("--seed", seed, 0)
    table, found = _find_cells(source, cells, by)
    group_cells(found)  # Too many groups are refused before any map is opened.
    files = [own for own in (source, cells) if isinstance(own, str | Path)]
    files += {cell.path for cell in found if cell.path}

    with (
        staged_folder(output, force=force, inputs=files) as stage,
        closing(Maps(stage.scratch)) as maps,
    ):
        for cell in track(found, "Finding cells"):
            maps.survey(cell)
        _require_some(found)
        groups = group_cells(found)
        lone = unreplicated(groups, replicates)
        pools = make_pools(groups, lone, split or 1, seed)
        layouts = dict.fromkeys(maps.layouts[cell] for own in groups.values() for cell in own)
        bins = shared_bins(list(layouts), size)
        for _ in track(_sum(pools, found, maps, bins, stage), "Pooling cells", len(maps.layouts)):
            pass
        _require_some(found)

        columns = [_sheet_column(table.spelling(name)) for name in by] if table else []
        pools = [own for own in pools if any(cell.sample for cell in own.cells)]
        samples, fates = _samples(pools, columns), _fates(found)
        lines = [
            *summary.totals(samples, found, bins.resolution),
            *summary.spellings(samples, columns),
            *summary.replicates(
                split=list(dict.fromkeys(own.group for own in pools if own.name != own.group)),
                lone=[own.name for own in pools if own.labels in lone and own.name == own.group],
                asked=split is not None,
                unused=_unused_replicates(table) if table else [],
                unnamed=len(by) > 1 and not replicates,
            ),
        ]
        write_table(samples, stage.path / _SHEET)
        write_table(fates, stage.path / _CELLS)
        (stage.path / _SUMMARY).write_text("\n".join(lines) + "\n", "utf-8")
    paths = [str(Path(output, name).absolute()) for name in samples["path"]]
    return Pools(Path(output, _SHEET), samples.assign(path=paths), fates, "\n".join(lines))


def _find_cells(
    source: TableLike, cells: TableLike | None, by: Sequence[str]
) -> tuple[CellTable | None, list[Cell]]:
    is_frame = isinstance(source, pd.DataFrame)
    if not is_frame and not Path(source).exists():
        raise InputError(f"cannot read {source}: there is no such file")
    if is_frame or not h5py.is_hdf5(source):
        if cells is not None:
            raise InputError(
                f"--cells goes with a .scool file, and {'the source' if is_frame else source} is "
                "none; a table with a path for each cell is given alone"
            )
        if not by:
            raise InputError("say which columns make a group, as in --by cell_type,donor")
        table = read_cell_table(source, by)
        return table, cells_of_paths(table, Path() if is_frame else Path(source).parent)
    scool = Path(source)
    names = scool_cells(scool)
    if (cells is None) != (not by):
        raise InputError("--cells and --by go together, as in --cells cells.tsv --by cell_type")
    if cells is None:
        return None, [Cell(name, scool, f"/cells/{name}") for name in names]
    table = read_cell_table(cells, by)
    return table, cells_of_scool(table, scool, names)


def _require_some(cells: Sequence[Cell]) -> None:
    if not any(cell.status == Status.POOLED for cell in cells):
        raise InputError(f"no cell can be pooled. {' '.join(summary.left_out(cells))}")


def _sum(
    pools: Sequence[Pool], cells: Sequence[Cell], maps: Maps, bins: Bins, stage: Stage
) -> Iterator[Cell]:
    """Write each pool, and count the reads of the cells in none. Yield each cell when done."""
    others = [cell for cell in cells if cell.status != Status.POOLED and cell in maps.layouts]
    seen: dict[Hashable, Cell] = {}
    command = COMMAND_LINE.get() or "coolerdiff.pool() from Python"
    for own in pools:
        with tempfile.TemporaryFile(dir=stage.scratch) as file:
            total = Total(bins, file)
            for cell in own.cells:
                before, checksum = total.reads, 0
                for pixels in maps.pixels(cell, bins):
                    total.add(*pixels)
                    for values in pixels:
                        checksum = zlib_ng.crc32(values.data, checksum)
                cell.sample, cell.reads = own.name, total.reads - before
                twin = seen.setdefault((cell.reads, checksum), cell)
                if not cell.reads:
                    cell.leave_out(Status.EMPTY)
                elif twin is not cell and cell.reads >= _TELLING_READS:
                    cell.double(Doubling.PIXELS, f"the same pixels as {twin.name}")
                yield cell
            if total.reads:
                assembly = maps.layouts[own.cells[0]].first.finest.assembly
                metadata = {"cells": _n_cells(own), "command": command}
                total.write(stage.path / f"{own.name}.cool", assembly, metadata)
    for cell in others:
        layout = maps.layouts[cell]
        try:
            stored = maps.stored(layout.source(cell, min(layout.first.levels)))
            cell.reads = sum(int(counts.sum()) for _, _, counts in stored)
        except InputError as error:
            cell.notes.append(describe(error))
        yield cell


def _n_cells(pool: Pool) -> int:
    return sum(cell.status == Status.POOLED for cell in pool.cells)


def _sheet_column(name: str) -> str:
    return f"original_{name}" if column_key(name) in _OWN_COLUMNS else name


def _samples(pools: Sequence[Pool], columns: Sequence[str]) -> pd.DataFrame:
    rows = [(p.name, f"{p.name}.cool", *p.labels, _n_cells(p), p.group) for p in pools]
    samples = pd.DataFrame(rows, columns=["sample", "path", *columns, "cells", "pool_of"])
    return samples if any(p.name != p.group for p in pools) else samples.drop(columns="pool_of")


def _fates(cells: Sequence[Cell]) -> pd.DataFrame:
    rows = [(c.name, c.sample, c.reads, c.status.value, "; ".join(c.notes) or None) for c in cells]
    fates = pd.DataFrame(rows, columns=["cell", "sample", "reads", "status", "note"])
    return fates.astype({"reads": "Int64"})


def _unused_replicates(table: CellTable) -> list[str]:
    """The columns of donors or batches that have several values, and are not in ``--by``."""
    keys = set(REPLICATE_COLUMNS) - set(map(column_key, table.by))
    return [
        name
        for k, name in enumerate(table.header)
        if column_key(name) in keys and 1 < table.rows[k].nunique() < len(table.rows)
    ]

"""Reading the table of cells, and matching its rows with maps."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from coolerdiff.cells.cell import Cell, Doubling, Status
from coolerdiff.errors import InputError
from coolerdiff.io.cool.source import split_uri
from coolerdiff.io.text.reader import TableLike, column_key, read_table

_NAME_COLUMNS = ("cell", "cellid", "cellname", "barcode", "name")
_NO_LABEL = ("", "na", "n/a", "#n/a", "<na>", "nan")


@dataclass(frozen=True)
class CellTable:
    """``rows`` holds text, in columns that are numbered as in ``header``."""

    name: str
    header: list[str]
    rows: pd.DataFrame
    by: Sequence[str]

    def find(self, column: str) -> int | None:
        found = [k for k, own in enumerate(self.header) if column_key(own) == column_key(column)]
        if len(found) > 1:
            raise InputError(f"{self.name} has two columns called {column}")
        return found[0] if found else None

    def spelling(self, column: str) -> str:
        return next(own for own in self.header if column_key(own) == column_key(column))

    def labels(self) -> list[tuple[str, ...]]:
        """Each row's values of ``by``. One that is missing is empty."""
        # A Mac may save an accent as a separate character, which must not make another group.
        columns = [self.rows[self.find(name)].str.normalize("NFC") for name in self.by]
        filled = [own.mask(own.str.casefold().isin(_NO_LABEL), "") for own in columns]
        return list(zip(*filled, strict=True))


def read_cell_table(source: TableLike, by: Sequence[str]) -> CellTable:
    if isinstance(source, pd.DataFrame) and not pd.api.types.is_integer_dtype(source.index):
        source = source.reset_index(allow_duplicates=True)  # As in AnnData, it names the cells.
    wanted = set(map(column_key, by))
    table = read_table(
        source,
        f"a header with the column{'s' * (len(by) > 1)} {', '.join(by)}",
        is_header=lambda fields: wanted <= set(map(column_key, fields)),
    )
    header = table.header or []
    table.refuse(
        (table.cells.iloc[:, len(header) :] != "").any(axis=1),
        "there are more fields than column names; if the first holds row names, name it too",
    )
    if table.cells.empty:
        raise InputError(f"{table.source} lists no cells")
    return CellTable(table.source, header, table.cells.iloc[:, : len(header)], by)


def cells_of_scool(table: CellTable, scool: Path, stored: Sequence[str]) -> list[Cell]:
    """The table's cells, and then those that only the file has.

    Unless its title tells, the column of names is the one that names most of the file's cells.
    """
    # `cooler ls` prints a cell as FILE::/cells/NAME, and `create_scool` keeps a name's last part.
    columns = [own.str.replace(r".*/", "", regex=True) for _, own in table.rows.items()]
    matches = [own[own.isin(stored)].nunique() for own in columns]
    if not max(matches):
        raise InputError(
            f"no column of {table.name} names a cell of {scool}, such as {stored[0]!r}"
        )
    named = _name_column(table)
    names = columns[named if named is not None and matches[named] else matches.index(max(matches))]
    known = set(stored)
    cells = _once(
        Cell(name or f"line {line}", scool if name in known else None, f"/cells/{name}", labels)
        for (line, name), labels in zip(names.items(), table.labels(), strict=True)
    )
    listed = set(names)
    others = [name for name in stored if name not in listed]
    return cells + [Cell(n, scool, f"/cells/{n}", status=Status.UNLISTED) for n in others]


def cells_of_paths(table: CellTable, folder: Path) -> list[Cell]:
    """A cell for each map that the column ``path`` names. Relative paths start from ``folder``."""
    if (column := table.find("path")) is None:
        raise InputError(
            f"{table.name} has no column called path; add one, or give a .scool file, as in "
            "`coolerdiff pool cells.scool --cells TABLE`"
        )
    uris, named = table.rows[column], _name_column(table)
    names = uris if named is None else table.rows[named].where(table.rows[named] != "", uris)
    rows = []
    for (line, uri), name, labels in zip(uris.items(), names, table.labels(), strict=True):
        path, group = split_uri(uri)
        place = Path(os.path.realpath(folder / path)) if uri else None
        rows.append(Cell(name or f"line {line}", place, group, labels))
    cells, first = _once(rows), dict[str, Cell]()
    for cell in cells:
        # Batches use the same barcodes again, so only the map tells which cell is meant.
        if (twin := first.setdefault(cell.name, cell)) is not cell:
            cell.double(Doubling.NAME, f"{twin.path or 'another row'} has the same name")
    return cells


def _name_column(table: CellTable) -> int | None:
    found = (table.find(name) for name in _NAME_COLUMNS if name not in map(column_key, table.by))
    return next((column for column in found if column is not None), None)


def _once(rows: Iterable[Cell]) -> list[Cell]:
    """One cell for all the rows that name one map."""
    by_map: dict[object, list[Cell]] = {}
    for row in rows:
        by_map.setdefault((row.path, row.group) if row.path else row.name, []).append(row)
    for cell, *others in by_map.values():
        if cell.path is None:
            cell.leave_out(Status.MISSING)
        if others:
            aliases = sorted({other.name for other in others} - {cell.name})
            also = f", also as {', '.join(aliases)}" if aliases else ""
            cell.double(Doubling.ROW, f"in {len(others) + 1} rows{also}")
        labels = dict.fromkeys(row.labels for row in (cell, *others) if all(row.labels))
        if len(labels) > 1:
            cell.leave_out(Status.CONFLICTING, " or ".join(", ".join(own) for own in labels))
        elif labels:
            (cell.labels,) = labels
        else:
            cell.leave_out(Status.UNLABELLED)
    return [own[0] for own in by_map.values()]

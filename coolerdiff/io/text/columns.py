"""Finding a table's columns by the names in its header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from coolerdiff.io.text.cells import Table
from coolerdiff.io.text.files import TableLike
from coolerdiff.io.text.reader import Fields, column_key, read_table

ROW_NAME = "row_name"
# What R, pandas and bedtools call a column that has no name.
_PLACEHOLDER = re.compile(r"([VX]?\d+(_usercol)?)?")
# UCSC's table browser writes hg38.knownGene.chrom.
_DATABASE = re.compile(r"^[a-zA-Z]+\d+\.\w+\.(?=\w+$)")
_NUMBER = r"[-+]?\.?\d[\d.,]*(?:[eE][-+]?\d+)?"
_MISSING = ["", ".", "NA", "N/A", "n/a", "nan", "NaN", "#N/A"]
_STRANDS = {
    **dict.fromkeys(["+", "1", "+1", "1.0", "plus", "forward", "f"], "+"),
    **dict.fromkeys(["-", "−", "–", "-1", "−1", "-1.0", "minus", "reverse", "r"], "-"),
    **dict.fromkeys([*map(str.lower, _MISSING), "*", "?", "0"], "."),
}
_SAMPLED = 1000


def find_columns(header: Sequence[str], pattern: str) -> list[int]:
    """The columns whose name, in lower case and without punctuation, is ``pattern``."""
    keys = (column_key(_DATABASE.sub("", name)) for name in header)
    return [k for k, key in enumerate(keys) if re.fullmatch(pattern, key)]


def find_column(header: Sequence[str], *patterns: str) -> int | None:
    """The first column that fits the first of ``patterns`` that any fits."""
    return next((k for pattern in patterns for k in find_columns(header, pattern)), None)


def is_placeholder(name: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(name))


@dataclass(frozen=True)
class Columns:
    """A table with a name, perhaps empty, for each column. Row names come last, as ``row_name``."""

    table: Table
    names: list[str]

    @classmethod
    def of(cls, table: Table) -> "Columns":
        header, cells = table.header or [], table.cells
        names = [*header, *[""] * (cells.shape[1] - len(header))]
        if len(header) > 1 and not header[0]:
            cells = cells[[*cells.columns[1:], 0]].set_axis(cells.columns, axis=1)
            names = [*names[1:], ROW_NAME]
        return cls(replace(table, cells=cells), names)

    def find(self, *patterns: str) -> int | None:
        return find_column(self.names, *patterns)

    def label(self, column: int) -> str:
        return self.names[column] or f"column{column + 1}"

    def text(self, column: int) -> pd.Series:
        """With nothing in the cells that are missing."""
        cells = self.table.cells[column]
        return cells.where(~cells.isin(_MISSING), "")

    def holds_numbers(self, column: int) -> bool:
        cells = self.text(column)
        sample = cells[cells != ""].iloc[:_SAMPLED]
        return len(sample) > 0 and sample.str.fullmatch(_NUMBER).mean() >= 0.5

    def strands(self, column: int) -> pd.Series:
        """``+``, ``-`` or ``.``, and NaN for a cell that is no strand."""
        cells = self.table.cells[column]
        return cells.map({own: _STRANDS.get(own.lower().lstrip("'")) for own in cells.unique()})

    def frame(
        self, columns: Sequence[int] | None = None, taken: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Some columns, or all, as text, under distinct names that are not ``taken``."""
        labels = list(taken)
        columns = range(len(self.names)) if columns is None else columns
        for label in map(self.label, columns):
            while label in labels:
                label += "_"
            labels.append(label)
        return self.table.cells[list(columns)].set_axis(labels[len(taken) :], axis=1)


def read_columns(
    source: TableLike, expected: str, wanted: Mapping[str, Sequence[str]]
) -> tuple[Columns, dict[str, int]]:
    """A table that has a header, and the place of each ``wanted`` column.

    ``wanted`` gives the patterns of :func:`find_column`. ``expected`` says, for the error, what the
    file should hold. As in R, a header that is one field short leaves out the row names.
    """

    def places(header: Fields) -> dict[str, int]:
        found = {name: find_column(header, *patterns) for name, patterns in wanted.items()}
        return {name: k for name, k in found.items() if k is not None}

    def is_header(header: Fields) -> bool:
        return len(places(header)) == len(wanted)

    def has_row_names(header: Fields, rows: list[Fields]) -> bool:
        return is_header(header) and max(map(len, rows)) > len(header)

    table = read_table(source, expected, is_header=is_header, has_row_names=has_row_names)
    table.refuse_totals()
    table.require_width(len(table.header or []))
    if table.cells.shape[1] > 2:  # A line of one cell is a remark, or a name without any value.
        table = replace(table, cells=table.cells[(table.cells.iloc[:, 1:] != "").any(axis=1)])
    columns = Columns.of(table)
    return columns, places(columns.names)

"""Reading text tables of many millions of rows, piece by piece.

Arrow parses a clean piece. Any other goes line by line, which passes over comments and empty
rows, and names the line of a fault.
"""

import re
from collections.abc import Collection, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from coolerdiff.errors import InputError
from coolerdiff.io.text.reader import (
    MAX_LINE,
    Dialect,
    column_key,
    find_layout,
    open_text,
    split_line,
    whole_number,
)

MAX_BYTES = 200_000_000_000
_PIECE = 1 << 23
_MISSING = ["", "NA", "na", "NaN", "nan", "N/A", "#N/A"]
# A spreadsheet's error value is no comment.
_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)")
_TRUTH = {"true": True, "false": False, "1": True, "0": False}
# Not 1,234, which could be a thousand.
_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)-?\d+,\d+([eE][+-]?\d+)?")


@dataclass(frozen=True)
class BulkTable:
    """``places`` gives the position of each column of ``schema``; ``optional`` ones may be NA."""

    path: Path
    layout: Dialect
    schema: pa.Schema
    places: Sequence[int]
    optional: Collection[str] = ()
    max_bytes: int = MAX_BYTES

    @classmethod
    def by_name(
        cls, path: Path, kind: str, types: Mapping[str, pa.DataType], optional: Collection[str] = ()
    ) -> "BulkTable":
        """A table with a header, which holds at least the columns of ``types``."""
        wanted = [column_key(name) for name in types]
        layout = find_layout(
            path,
            f"{kind}: a header with {', '.join(types)}",
            is_header=lambda names: set(wanted) <= set(map(column_key, names)),
        )
        keys = [column_key(name) for name in layout.header or ()]
        if twice := [name for name in types if keys.count(column_key(name)) > 1]:
            raise InputError(f"{path} has two columns named {twice[0]}")
        return cls(path, layout, pa.schema(types), [keys.index(key) for key in wanted], optional)

    def fault(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line:,}: {cause}")

    def pieces(self) -> Generator[tuple[pa.Table, np.ndarray], None, None]:
        """Rows, and their line numbers."""
        with open_text(self.path) as file:
            if self.path.stat().st_size > self.max_bytes:
                raise InputError(f"{self.path} is beyond the limit of {self.max_bytes / 1e9:g} GB")
            for _ in range(self.layout.skip):
                file.readline(MAX_LINE)
            line = self.layout.skip + 1
            while text := file.read(_PIECE):
                rest = file.readline(MAX_LINE)
                if len(rest) == MAX_LINE or "\0" in text:
                    raise InputError(f"{self.path} is damaged: it stops being a text table")
                text = (text + rest).removesuffix("\n")
                lines = np.arange(line, line + text.count("\n") + 1)
                table = self._parse_clean(text)
                clean = table is not None and len(table) == len(lines)
                yield (table, lines) if clean else self._parse_lines(text, line)
                line += len(lines)

    def read(self) -> tuple[pa.Table, np.ndarray]:
        pieces = [(self.schema.empty_table(), np.zeros(0, int)), *self.pieces()]
        tables, lines = zip(*pieces, strict=True)
        return pa.concat_tables(tables), np.concatenate(lines)

    def _parse_clean(self, text: str) -> pa.Table | None:
        if text.startswith("#") or ("#" in text and "\n#" in text):
            return None
        types = {f"f{at}": field.type for at, field in zip(self.places, self.schema, strict=True)}
        width = len(
            self.layout.header or split_line(text.partition("\n")[0], self.layout.separator)
        )
        with suppress(pa.ArrowInvalid, pa.ArrowKeyError):
            table = csv.read_csv(
                pa.py_buffer(text.encode()),
                csv.ReadOptions(use_threads=False, column_names=[f"f{k}" for k in range(width)]),
                csv.ParseOptions(delimiter=self.layout.separator or " "),
                csv.ConvertOptions(
                    column_types=types, include_columns=list(types), null_values=_MISSING
                ),
            )
            columns = [
                pc.utf8_trim_whitespace(column) if column.type == pa.string() else column
                for column in table.columns
            ]
            table = pa.table(columns, schema=self.schema)
            if not any(table[n].null_count for n in table.column_names if n not in self.optional):
                return table
        return None

    def _parse_lines(self, text: str, first: int) -> tuple[pa.Table, np.ndarray]:
        header, rows = self.layout.header, {}
        for number, line in enumerate(text.split("\n"), first):
            if len(line) > MAX_LINE:
                raise self.fault(number, "the line is too long for a table")
            fields = split_line(line, self.layout.separator)
            if fields and not _COMMENT.match(fields[0]) and fields != header:
                if header and len(fields) > len(header):
                    raise self.fault(number, f"{len(fields)} fields under {len(header)} names")
                rows[number] = fields
        columns = [
            [self._value(row[at] if at < len(row) else "", field, n) for n, row in rows.items()]
            for at, field in zip(self.places, self.schema, strict=True)
        ]
        return pa.table(columns, schema=self.schema), np.array(list(rows), int)

    def _value(self, text: str, field: pa.Field, line: int) -> Any:
        if field.type == pa.string():
            return text
        if text in _MISSING:
            if field.name in self.optional:
                return None
            raise self.fault(line, f"{field.name} is missing; the file may be truncated")
        value: Any = None
        if field.type == pa.bool_():
            value, kind = _TRUTH.get(text.lower()), "TRUE or FALSE"
        elif pa.types.is_integer(field.type):
            value, kind = whole_number(text), "a whole number below 2³¹, in plain digits"
            value = value if value is not None and abs(value) < 2**31 else None
        else:
            kind = "a number with a decimal point"
            with suppress(ValueError):
                value = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
        if value is None:
            raise self.fault(line, f"{field.name} is {text[:40]!r}, and must be {kind}")
        return value

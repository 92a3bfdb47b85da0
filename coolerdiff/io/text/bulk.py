"""Typed columns of a text table of many millions of rows."""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from coolerdiff.errors import InputError
from coolerdiff.io.text.reader import (
    MAX_STREAM_BYTES,
    Dialect,
    column_key,
    find_layout,
    read_pieces,
)


@dataclass(frozen=True)
class BulkTable:
    """``places`` gives the position of each column of ``schema``; ``optional`` ones may be NA."""

    path: Path
    layout: Dialect
    schema: pa.Schema
    places: Sequence[int]
    optional: Collection[str] = ()
    max_bytes: int = MAX_STREAM_BYTES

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
        for piece in read_pieces(self.path, self.layout, self.max_bytes):
            if self.layout.header:
                piece.require_width(len(self.layout.header))
            columns = [
                piece.values(at, field.name, field.type, field.name in self.optional)
                for at, field in zip(self.places, self.schema, strict=True)
            ]
            yield pa.table(columns, schema=self.schema), piece.cells.index.to_numpy()

    def read(self) -> tuple[pa.Table, np.ndarray]:
        pieces = [(self.schema.empty_table(), np.zeros(0, int)), *self.pieces()]
        tables, lines = zip(*pieces, strict=True)
        return pa.concat_tables(tables), np.concatenate(lines)

"""Our own tab-separated tables: a header without ``#``, no index, no quoting, ``nan``."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_ROWS_AT_ONCE, _BLOCK_BYTES = 200_000, 1 << 22
_SMALLEST_SINGLE = float(np.finfo(np.float32).tiny)
# The types of our columns, by name. Any other column holds numbers if all its cells are such.
_TYPES = {
    r"chrom[12]?|region|gene|strand|(.*_)?(name|chr|chrom|change|genes|kind|reason)": pa.string(),
    r"(summit_)?(start|end)[12]?|dist|n_(pixels|tested)": pa.int64(),
    r"dist_m(in|ax)|class[12]|phased|width|offset[12]|n_loops": pa.int64(),
    r"(share|slope|score|strength|ratio|log2fc|delta)_.*|delta": pa.float64(),
    r"(insulation|enrichment|oe)_(reference|test)|prominence": pa.float64(),
    r"(summit_)?(log2fc|[pq]value)|(log2|normalized)_.*|cv|mean_count": pa.float64(),
}


def load_table(source: Path | io.BytesIO, columns: Sequence[str] = ()) -> pd.DataFrame:
    """One of our tables, or some of its columns. Arrow parses several times faster than pandas."""
    with table_batches(source, columns) as reader:
        table = reader.read_all()
    for k, name in enumerate(table.column_names):
        for kind in () if _type(name) else (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                table = table.set_column(k, name, table[k].cast(kind))
                break
    return table.to_pandas(use_threads=False)


def table_batches(source: Path | io.BytesIO, columns: Sequence[str] = ()) -> csv.CSVStreamingReader:
    """The same in pieces, in which columns of unknown type stay text."""
    if not columns:
        with source.open("rb") if isinstance(source, Path) else copy(source) as file:
            columns = file.readline().decode().rstrip("\r\n").split("\t")
    types = {name: _type(name) or pa.string() for name in columns}
    return csv.open_csv(
        source,
        csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES),
        csv.ParseOptions(delimiter="\t", quote_char=False),
        csv.ConvertOptions(column_types=types, include_columns=columns),
    )


def _type(column: str) -> pa.DataType | None:
    return next((kind for names, kind in _TYPES.items() if re.fullmatch(names, column)), None)


def write_table(table: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        append_table(table, file, header=True)


def append_table(table: pd.DataFrame, file: IO[bytes], header: bool, exact: bool = False) -> None:
    """Write the rows of ``table``. Fractions get seven digits or so, or all if ``exact``.

    Arrow formats numbers some ten times faster than ``DataFrame.to_csv``.
    """
    if header:
        file.write(("\t".join(map(str, table.columns)) + "\n").encode())
    for start in range(0, len(table), _ROWS_AT_ONCE):
        fields = [
            _text(column, exact) for _, column in table[start : start + _ROWS_AT_ONCE].items()
        ]
        lines = pc.binary_join_element_wise(
            *fields, "\t", null_handling="replace", null_replacement="nan"
        )
        whole = pa.ListArray.from_arrays([0, len(lines)], lines)
        file.write(pc.binary_join(whole, "\n")[0].as_buffer())
        file.write(b"\n")


def _text(column: pd.Series, exact: bool) -> pa.Array:
    values = pa.array(column)
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_float64(values.type) and not exact:
        size = np.abs(values.to_numpy(zero_copy_only=False))
        # Tiny p values and large whole numbers do not survive single precision.
        wide = ((size > 0) & (size < _SMALLEST_SINGLE)) | (size > 2**24)
        text = values.cast(pa.float32(), safe=False).cast(pa.string())
        return pc.replace_with_mask(text, wide, values.filter(wide).cast(pa.string()))
    text = values.cast(pa.string())
    numeric = pd.api.types.is_numeric_dtype(column.dtype)
    return text if numeric else pc.replace_substring_regex(text, r"[\t\r\n]", " ")

"""Writing tab-separated tables: a header without ``#``, no index, no quoting, ``nan``."""

from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_ROWS_AT_ONCE = 200_000
_SMALLEST_SINGLE = float(np.finfo(np.float32).tiny)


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

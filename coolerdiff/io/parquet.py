"""Named arrays with the same rows, as Parquet. A row of an array becomes a list of fixed size."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

Columns = Mapping[str, np.ndarray]


class ColumnWriter:
    """Each call of :meth:`add` makes row groups of its own, of at most so many ``values``."""

    def __init__(self, path: Path, values: int) -> None:
        self._path, self._values = path, values
        self._writer: parquet.ParquetWriter | None = None

    def add(self, columns: Columns) -> None:
        table = pa.table({name: _nested(values) for name, values in columns.items()})
        if self._writer is None:
            # Bytes of one rank, and the steps between sorted bins, compress best.
            encodings = {
                name + ".list.element" * (values.ndim - 1): encoding
                for name, values in columns.items()
                if (encoding := _encoding(values))
            }
            self._writer = parquet.ParquetWriter(
                self._path,
                table.schema,
                compression="zstd",
                use_dictionary=False,
                column_encoding=encodings,
                write_statistics=False,
            )
        width = sum(int(np.prod(values.shape[1:])) for values in columns.values())
        table = table.cast(self._writer.schema)  # Whole counts may come as integers or as floats.
        self._writer.write_table(table, max(self._values // width, 1))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


def read_columns(path: Path) -> Iterator[dict[str, np.ndarray]]:
    """One row group after the other."""
    with parquet.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            table = file.read_row_group(group, use_threads=False)
            yield {name: _array(table[name].combine_chunks()) for name in table.column_names}


def _encoding(values: np.ndarray) -> str | None:
    if values.dtype.kind == "i" and values.ndim == 1:
        return "DELTA_BINARY_PACKED"
    return "BYTE_STREAM_SPLIT" if values.dtype.kind in "if" else None


def _nested(values: np.ndarray) -> pa.Array:
    array = pa.array(values.ravel())
    for size in values.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def _array(array: pa.Array) -> np.ndarray:
    shape = [len(array)]
    while pa.types.is_fixed_size_list(array.type):
        shape.append(array.type.list_size)
        array = array.flatten()
    return array.to_numpy(zero_copy_only=False, writable=True).reshape(shape)

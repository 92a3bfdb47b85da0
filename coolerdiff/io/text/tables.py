"""Our own tab-separated tables: a header without ``#``, no index, ``nan``.

Users' text stays text. A cell that a spreadsheet would take for a formula gets an apostrophe before
it, and one that holds a quote is quoted as in CSV. :func:`load_table` undoes both.
"""

import io
import re
from collections.abc import Mapping, Sequence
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
# Signs begin no formula in a number, alone as a strand, or in a genotype such as +/-.
_FORMULA = r"^'* *[-+=@]"
_HARMLESS = r"^'* *([-+](\d*[.,]?\d*([eE][-+]?\d+)?|[iI]nf)|[-+][-+/ ]*)$"
# The types of common columns, by name. Any other holds numbers if all its cells are such.
_TYPES = {
    r"#?chrom[12]?|region|gene|gene_id|exons|strand": pa.string(),
    r"(.*_)?(name|chr|chrom|change|genes|kind|reason)": pa.string(),
    r"(summit_)?(start|end)[12]?|dist|n_(pixels|tested)": pa.int64(),
    r"(log2fc|delta)_.*|delta|copy_number": pa.float64(),
    r"(summit_)?(log2fc|[pq]value)|(log2|normalized)_.*|cv|mean_count": pa.float64(),
}
_DESCRIBED = {"text": pa.string(), "int": pa.int64(), "float": pa.float64()}
Types = Mapping[str, str] | None
"""The type of some columns, as the description of a table names it."""


def load_table(
    source: Path | io.BytesIO,
    columns: Sequence[str] = (),
    types: Types = None,
    leaving: Sequence[str] = (),
) -> pd.DataFrame:
    """One of our tables, or some of its columns, ``leaving`` out the rows with such a ``change``.

    Arrow parses several times faster than pandas.
    """
    with table_batches(source, columns, types) as reader:
        batches, words = reader, pa.array(leaving, pa.string())
        if leaving and "change" in reader.schema.names:
            batches = (own.filter(pc.invert(pc.is_in(own["change"], words))) for own in reader)
        table = pa.Table.from_batches(batches, reader.schema)
    for k, name in enumerate(table.column_names):
        for kind in () if _type(name, types) else (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                table = table.set_column(k, name, table[k].cast(kind))
                break
    return table.to_pandas(use_threads=False)


def table_batches(
    source: Path | io.BytesIO, columns: Sequence[str] = (), types: Types = None
) -> pa.RecordBatchReader:
    """The same in pieces, in which columns of unknown type stay text."""
    names = column_names(source)
    known = {name: _type(name, types) or pa.string() for name in columns or names}
    reader = csv.open_csv(
        source,
        csv.ReadOptions(
            use_threads=False, block_size=_BLOCK_BYTES, column_names=names, skip_rows=1
        ),
        csv.ParseOptions(delimiter="\t", quote_char=False),
        csv.ConvertOptions(column_types=known, include_columns=columns),
    )

    def restored(batch: pa.RecordBatch) -> pa.RecordBatch:
        own = [_unescaped(x) if x.type == pa.string() else x for x in batch.columns]
        return pa.RecordBatch.from_arrays(own, schema=batch.schema)

    return pa.RecordBatchReader.from_batches(reader.schema, map(restored, reader))


def column_names(source: Path | io.BytesIO) -> list[str]:
    with source.open("rb") if isinstance(source, Path) else copy(source) as file:
        return _unescaped(pa.array(file.readline().decode().rstrip("\r\n").split("\t"))).to_pylist()


def _type(column: str, types: Types) -> pa.DataType | None:
    if types and column in types:
        return _DESCRIBED.get(types[column])
    return next((kind for names, kind in _TYPES.items() if re.fullmatch(names, column)), None)


def write_table(table: pd.DataFrame, path: Path, verbatim: bool = False) -> None:
    with path.open("wb") as file:
        append_table(table, file, header=True, verbatim=verbatim)


def for_browsers(table: pd.DataFrame) -> pd.DataFrame:
    """A BEDPE table as bedtools and IGV take it.

    The header begins with ``#``, and the columns 7 to 10 are the format's own: a name, a score from
    0 to 1000, and two strands.
    """
    qvalues = table.reindex(columns=["qvalue"])["qvalue"].astype(float).fillna(1)
    score = -10 * np.log10(qvalues.clip(1e-100))
    change = table.get("change", np.where(table["log2fc"] > 0, "gained", "lost"))
    own = {"name": change, "score": score.round().astype(int), "strand1": ".", "strand2": "."}
    parts = [table.iloc[:, :6].assign(**own), table.iloc[:, 6:]]
    return pd.concat(parts, axis=1).rename(columns={"chrom1": "#chrom1"})


def append_table(
    table: pd.DataFrame, file: IO[bytes], header: bool, exact: bool = False, verbatim: bool = False
) -> None:
    """Write the rows of ``table``. Fractions get seven digits or so, or all if ``exact``.

    Text is left ``verbatim`` in the formats of R Chicago, whose tools know no quoting.
    Arrow formats numbers some ten times faster than ``DataFrame.to_csv``.
    """
    if header:
        names = _text(pd.Series(list(map(str, table.columns)), dtype=object), exact, verbatim)
        file.write(("\t".join(names.to_pylist()) + "\n").encode())
    for start in range(0, len(table), _ROWS_AT_ONCE):
        fields = [
            _text(column, exact, verbatim)
            for _, column in table[start : start + _ROWS_AT_ONCE].items()
        ]
        lines = pc.binary_join_element_wise(
            *fields, "\t", null_handling="replace", null_replacement="nan"
        )
        whole = pa.ListArray.from_arrays([0, len(lines)], lines)
        file.write(pc.binary_join(whole, "\n")[0].as_buffer())
        file.write(b"\n")


def _text(column: pd.Series, exact: bool, verbatim: bool) -> pa.Array:
    values = pa.array(column)
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_float64(values.type) and not exact:
        size = np.abs(values.to_numpy(zero_copy_only=False))
        # Tiny p values and large whole numbers do not survive single precision.
        wide = ((size > 0) & (size < _SMALLEST_SINGLE)) | (size > 2**24)
        text = values.cast(pa.float32(), safe=False).cast(pa.string())
        return pc.replace_with_mask(text, wide, values.filter(wide).cast(pa.string()))
    if pd.api.types.is_numeric_dtype(column.dtype):
        return values.cast(pa.string())
    # Most columns of text hold few distinct words.
    words = values.cast(pa.string()).dictionary_encode()
    text = pc.replace_substring_regex(words.dictionary, r"[\t\r\n]", " ")
    return (text if verbatim else _escaped(text)).take(words.indices)


def _escaped(text: pa.Array) -> pa.Array:
    text = pc.if_else(_is_formula(text), pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring(text, '"'), quoted, text)


def _unescaped(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if not any(pc.any(pc.starts_with(text, mark)).as_py() for mark in "\"'"):
        return text
    # Only quotes around doubled ones are ours: tables of version 0.1 hold all text as it was.
    quoted = pc.match_substring_regex(text, r'^"[^"]*(""[^"]*)+"$')
    inner = pc.replace_substring(pc.utf8_slice_codeunits(text, 1, -1), '""', '"')
    text = pc.if_else(quoted, inner, text)
    return pc.if_else(_is_formula(text), pc.replace_substring_regex(text, r"^'(.*)", r"\1"), text)


def unguarded(cells: pd.Series) -> pd.Series:
    """Text from a table that we may have written, without the apostrophe before a formula."""
    return pd.Series(_unescaped(pa.array(cells, pa.string())).to_pylist(), cells.index, object)


def _is_formula(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.and_not(*(pc.match_substring_regex(text, kind) for kind in (_FORMULA, _HARMLESS)))

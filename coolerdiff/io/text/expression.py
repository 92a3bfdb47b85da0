"""Reading the results of DESeq2, edgeR or limma, and joining them to genes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.io.text.columns import ROW_NAME, Columns, find_columns, read_columns
from coolerdiff.io.text.files import TableLike
from coolerdiff.io.text.genes import GENE_IDS, GENE_NAMES
from coolerdiff.io.text.reader import column_key

_FOLD_CHANGE = r"(?!.*(se|stderr|error)$)(.*log2?(foldchange|fc).*|lfc)"
_USUAL = "log2?(foldchange|fc)"
_MEAN, _ADJUSTED = "basemean|logcpm|aveexpr", "padj|fdr|adjp(val|value)?|q(val|value)|pvaladj"
# Sides may be named like these, as B and T cells are.
_STATISTICS = "t|b|f|lr"
_KEYS = (*GENE_IDS, *GENE_NAMES, "id|name|featureid|rownames")
# What follows an Ensembl id is its version, or the gene's symbol.
_AFTER_ID = r"^(ENS[A-Z]*G\d+)\D.*"
# Of the shorter list. Other species, and other kinds of name, share less than this by chance.
_LEAST_JOINED = 0.02
# How closely a fold change follows the table's own columns of the two sides, if it came from them.
_TELLING = 0.5


@dataclass(frozen=True)
class Expression:
    """``values`` has a row for each gene: ``log2fc``, ``mean`` and ``qvalue``, or NaN.

    ``sign`` is 1 or -1 if the table's own columns show that its fold changes are test over
    reference or the reverse, and else 0.
    """

    source: str
    column: str
    n_rows: int
    values: pd.DataFrame
    sign: int


def read_expression(
    source: TableLike, genes: pd.DataFrame, sides: Sequence[Sequence[str]] = ()
) -> Expression:
    """Join a table to the ``gene_id`` or else the ``gene`` of ``genes``.

    ``file.tsv::NAME`` names the column of fold changes. ``sides`` has the names by which the
    reference and the test side may go in the header.
    """
    asked = ""
    if not isinstance(source, pd.DataFrame):
        source, _, asked = str(source).partition("::")
    elif not pd.api.types.is_integer_dtype(source.index):
        source = source.rename_axis(source.index.name or ROW_NAME).reset_index()
    pattern = re.escape(column_key(asked)) if asked else _FOLD_CHANGE
    expected = f"a header with {asked or 'log2FoldChange or logFC'}, and a row for each gene"
    # A title, or a line that is cut at the wrong separator, may speak of fold changes too.
    beside = [pattern if asked else _USUAL, f"(?!{pattern}$).+"]
    columns, _ = read_columns(source, expected, {"log2fc": [pattern], "beside": beside})
    name, found = columns.table.source, find_columns(columns.names, pattern)
    if len(found) > 1:
        raise InputError(
            f"{name} has the fold changes {', '.join(map(columns.label, found[:6]))}; name one, "
            f"as in {name}::{columns.label(found[0])}"
        )
    places = {"log2fc": found[0], "mean": columns.find(_MEAN), "qvalue": columns.find(_ADJUSTED)}
    rows = pd.DataFrame(np.nan, columns.table.cells.index, list(places))
    for key, k in places.items():
        if k is not None:
            rows[key] = columns.table.numbers(k, columns.label(k))
    rows["log2fc"] = rows["log2fc"].where(np.isfinite(rows["log2fc"]))
    # Of several rows for one gene, the most expressed speaks for it.
    usable = rows.dropna(subset="log2fc").sort_values("mean", ascending=False, kind="stable")
    if usable.empty:
        raise InputError(f"{name} has no numbers in the column {columns.label(found[0])}")
    keys = [_bare(columns.text(k)[usable.index]) for k in _key_columns(columns)]
    if not keys:
        raise InputError(f"no column of {name} names the genes; call it gene or gene_id")
    known = [_bare(genes[own].fillna("").astype(str)) for own in ("gene_id", "gene")]
    line, least = _join(known, keys), _LEAST_JOINED * min(len(usable), len(genes))
    if line.count() <= least:
        lower = ([own.str.lower() for own in each] for each in (known, keys))
        cause = (
            "they differ in letter case, as those of mouse and human do"
            if _join(*lower).count() > least
            else "give --genes with an annotation that has the table's kind of name"
        )
        raise InputError(
            f"{line.count():,} of the {len(usable):,} genes in {name} "
            f"({', '.join(own.iloc[0] for own in keys)}, ...) are among the maps' {len(genes):,} "
            f"({genes['gene'].iloc[0]}, ...); {cause}"
        )
    values = rows.reindex(line).set_axis(genes.index)
    sign = _sign(columns, rows["log2fc"], sides) if sides else 0
    return Expression(name, columns.label(found[0]), len(usable), values, sign)


def _key_columns(columns: Columns) -> list[int]:
    """Those that are called so, and the row names or the first, unless that numbers the rows."""
    keys = [k for own in _KEYS for k in find_columns(columns.names, own)]
    first = columns.names.index(ROW_NAME) if ROW_NAME in columns.names else 0
    if not columns.holds_numbers(first):
        keys.append(first)
    elif not keys and columns.names[first] == ROW_NAME:  # Entrez ids reach far beyond the rows.
        numbers = pd.to_numeric(columns.text(first), errors="coerce")
        keys += [first] * bool(numbers.max() > max(100_000, len(numbers)))
    return list(dict.fromkeys(keys))


def _bare(names: pd.Series) -> pd.Series:
    return names.astype(object).str.strip().str.replace(_AFTER_ID, r"\1", regex=True)


def _join(known: list[pd.Series], keys: list[pd.Series]) -> pd.Series:
    """For each gene, the line of the table at which a key first equals one of its names."""
    line = pd.Series(np.nan, known[0].index)
    for names in known:
        for key in keys:
            key = key[key != ""].drop_duplicates()
            line = line.fillna(names.map(pd.Series(key.index, key.to_numpy(), float)))
    return line


def _sign(columns: Columns, log2fc: pd.Series, sides: Sequence[Sequence[str]]) -> int:
    def named(names: Sequence[str]) -> set[int]:
        word = re.compile(rf"(?<![a-z\d])({'|'.join(map(re.escape, names))})(?![a-z])", re.I)
        own = {k for k, name in enumerate(columns.names) if names and word.search(name)}
        return own - set(find_columns(columns.names, _STATISTICS))

    def mean(own: set[int]) -> pd.Series:
        cells = columns.table.cells[sorted(own)].apply(lambda x: x.str.replace(",", "."))
        return cells.apply(pd.to_numeric, errors="coerce").mean(axis=1)

    reference, test = map(named, sides)
    if not (reference - test and test - reference):
        return 0
    rise = (mean(test - reference) - mean(reference - test)).dropna()
    # The largest changes have the same sign whatever the samples' depths.
    largest = log2fc[rise.index].abs().nlargest(max(len(rise) // 10, 20)).index
    agreement = np.sign(rise[largest] * log2fc[largest]).mean()
    return int(np.sign(agreement)) if abs(agreement) > _TELLING else 0

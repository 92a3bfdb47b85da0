"""Reading views, blacklists, loop lists and ranges. Results use the coolers' chromosome names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import Chromosomes, match_names
from coolerdiff.io.text.cells import Table, whole_number
from coolerdiff.io.text.reader import Fields, column_key, read_table
from coolerdiff.units import parse_bp

BED = {
    "chrom": "chrom|chr|chromosome|seqnames?",
    "start": "start|chromstart",
    "end": "end|chromend|stop",
}
BEDPE = {
    "chrom1": "(chrom|chr|chromosome|seqnames)1",
    "start1": "start1|x1",
    "end1": "end1|x2",
    "chrom2": "(chrom|chr|chromosome|seqnames)2",
    "start2": "start2|y1",
    "end2": "end2|y2",
}


@dataclass(frozen=True)
class FeatureList:
    """``table`` is the user's, as text. ``anchors`` has its six BEDPE columns as numbers: each
    chromosome is an index, or -1 if it is unknown.
    """

    table: pd.DataFrame
    anchors: pd.DataFrame


def read_view(source: PathLike | pd.DataFrame, chromosomes: Chromosomes) -> pd.DataFrame:
    """Regions with ``chrom``, ``start``, ``end`` and a unique ``name``, in the coolers' order."""
    chromsizes = chromosomes.sizes
    table, columns = _read(source, BED)
    chrom, start, end = _intervals(table, columns, chromsizes)
    _require_known(table, columns[0], chrom, chromsizes)
    lengths = np.array(list(chromsizes.values()))[chrom]
    table.refuse(
        (chrom >= 0) & (end > lengths),
        "the region ends beyond its chromosome; is this another assembly?",
    )
    table.refuse(start == end, "the region is empty")
    view = _frame(chrom, start, end, chromsizes).set_index(table.cells.index)
    places = view["chrom"] + ":" + view["start"].astype(str) + "-" + view["end"].astype(str)
    named = _find(table.header or [], {"name": "name"}) or ([3] if columns == [0, 1, 2] else [])
    names = table.cells.get(named[0], places) if named else places
    view["name"] = names.where(~names.isin(["", "."]) & ~names.duplicated(keep=False), places)
    view = view.assign(order=chrom)[chrom >= 0].sort_values(["order", "start"])
    overlaps = (view["chrom"] == view["chrom"].shift()) & (view["start"] < view["end"].shift())
    if (clash := overlaps | view["name"].duplicated()).any():
        raise table.fault(clash.idxmax(), "the region overlaps another; a view's regions must not")
    return view.drop(columns="order").reset_index(drop=True)


def read_blacklist(source: PathLike | pd.DataFrame, chromosomes: Chromosomes) -> pd.DataFrame:
    """Intervals with ``chrom``, ``start`` and ``end``. Those on other chromosomes are dropped."""
    chromsizes = chromosomes.sizes
    table, columns = _read(source, BED)
    chrom, start, end = _intervals(table, columns, chromsizes)
    if len(chrom):
        _require_known(table, columns[0], chrom, chromsizes)
    return _frame(chrom, start, end, chromsizes)[chrom >= 0].reset_index(drop=True)


def read_domains(source: PathLike | pd.DataFrame, chromosomes: Chromosomes) -> pd.DataFrame:
    """Every row's ``chrom``, ``start``, ``end`` and ``name``, also on other chromosomes."""
    chromsizes = chromosomes.sizes
    table, columns = _read(source, BED)
    chrom, start, end = _intervals(table, columns, chromsizes)
    _require_known(table, columns[0], chrom, chromsizes)
    # Callers round the last domain's end up to a whole bin.
    beyond = (chrom >= 0) & ((start + end) // 2 > np.array(list(chromsizes.values()))[chrom])
    table.refuse(beyond, "the domain lies beyond its chromosome; is this another assembly?")
    domains = _frame(chrom, start, end, chromsizes)
    domains["chrom"] = np.where(chrom < 0, table.cells[columns[0]], domains["chrom"])
    named = _find(table.header or [], {"name": "name"}) or [-1 if table.header else 3]
    names = table.cells.get(named[0])
    return domains.assign(name="." if names is None else names.to_numpy())


def read_features(source: PathLike | pd.DataFrame, chromosomes: Chromosomes) -> FeatureList:
    chromsizes = chromosomes.sizes
    table, columns = _read(source, BEDPE)
    first, second = (_intervals(table, own, chromsizes) for own in (columns[:3], columns[3:]))
    _require_known(table, columns[0], first[0], chromsizes)

    kept = table.cells[columns].set_axis(list(BEDPE), axis=1)
    kept[["start1", "end1", "start2", "end2"]] = np.column_stack([*first[1:], *second[1:]]).astype(
        str
    )
    others = dict.fromkeys(BEDPE)
    header = dict(enumerate(table.header or []))
    for column in table.cells.columns.difference(columns):
        name = header.get(column) or f"column{column + 1}"
        while name in others:
            name += "_"
        others[name] = column
    extra = table.cells[list(others.values())[6:]].set_axis(list(others)[6:], axis=1)
    return FeatureList(
        pd.concat([kept, extra], axis=1).reset_index(drop=True),
        pd.DataFrame(dict(zip(BEDPE, (*first, *second), strict=True))),
    )


def read_named_intervals(source: PathLike | pd.DataFrame) -> pd.DataFrame:
    """Every row, as the file has it: ``name``, ``chrom``, ``start``, ``end`` and ``strand``."""
    table, columns = _read(source, BED)
    _, start, end = _intervals(table, columns, {})
    chrom, plain = table.cells[columns[0]], columns == [0, 1, 2]
    places = chrom + ":" + start.astype(str).astype(object) + "-" + end.astype(str).astype(object)
    wanted = {"name": "name|gene(name|symbol)?|symbol"}
    named = _find(table.header or [], wanted) or _find(table.header or [], {"name": "geneid"})
    names = table.cells.get((named or [3 if plain else -1])[0], places)
    signs = (own for _, own in table.cells.items() if own.isin(["+", "-"]).any())
    strand = next((own for own in signs if own.isin(["+", "-", ".", "*", ""]).all()), ".")
    names = names.where(~names.isin(["", "."]), places)
    return pd.DataFrame(
        {"name": names, "chrom": chrom, "start": start, "end": end, "strand": strand}
    )


def read_valued_intervals(
    source: PathLike | pd.DataFrame, chromsizes: Mapping[str, int], column: str | None = None
) -> pd.DataFrame:
    """``chrom``, ``start``, ``end`` and ``value``, on the coolers' chromosomes.

    The value is that of ``column``, or else of the first other one of numbers, from the end on.
    """
    table, columns = _read(source, BED)
    chrom, start, end = _intervals(table, columns, chromsizes)
    _require_known(table, columns[0], chrom, chromsizes)
    if column is None:
        others = sorted(set(table.cells) - set(columns), key=lambda k: (k < max(columns), k))
        found = [k for k in others if table.cells[k][:1000].str.match(r"[-+.]*\d").any()]
    else:
        found = _find(table.header or [], {"value": re.escape(column_key(column))})
    if not found:
        raise InputError(f"{table.source} has no column {column or 'of numbers'}")
    values = table.numbers(found[0], "the value")
    return _frame(chrom, start, end, chromsizes).assign(value=values)[chrom >= 0]


def read_chromsizes(source: PathLike) -> dict[str, int]:
    def is_row(fields: Fields) -> bool:
        # The commas in "chr1 1,200,000" separate no fields.
        grouped = re.search(r"[;\s]\d{1,3}\t\d{3}$", "\t".join(fields[:2]))
        return len(fields) >= 2 and whole_number(fields[1]) is not None and not grouped

    table = read_table(source, "rows of a chromosome and its length", is_row=is_row)
    table.chromosomes(0)
    lengths = table.integers(1, "the length")
    if (rest := table.cells.iloc[:, 2:]).shape[1]:
        in_threes = rest.apply(lambda cells: cells.str.fullmatch(r"(\d{3})?")).all(axis=1)
        table.refuse(
            (lengths < 1000) & in_threes & (rest[2] != ""),
            "the length is split at its thousands; write it in plain digits",
        )
    table.refuse(
        (lengths <= 0) | table.cells[0].duplicated(), "the chromosome is empty or repeated"
    )
    return dict(zip(table.cells[0], lengths.tolist(), strict=True))


def read_bin_table(source: PathLike) -> tuple[Table, pd.DataFrame]:
    """HiC-Pro's bins as text, and as ``chrom``, ``start``, ``end`` and ``id``."""
    table, columns = _read(source, BED)
    if columns != [0, 1, 2] or table.cells.shape[1] < 4 or table.cells.empty:
        raise InputError(f"{source} does not hold rows of chrom, start, end and bin ID")
    names = ("start", "end", "id")
    numbers = {name: table.integers(k, f"the {name}") for k, name in enumerate(names, 1)}
    bins = pd.DataFrame({"chrom": table.cells[0], **numbers})
    table.refuse((bins["start"] < 0) | (bins["end"] <= bins["start"]), "the bin is empty")
    table.refuse(bins["id"].duplicated(), "the bin ID is repeated")
    return table, bins


def parse_range(text: str, chromsizes: Mapping[str, int]) -> tuple[str, int, int]:
    """Read ``chr5``, ``chr5:10,100,000-30,000,000`` or ``chr5:10M-30M``."""
    text = text.strip()
    name, _, limits = text.rpartition(":")
    twins = match_names([text, name], list(chromsizes))
    if text in twins:
        return twins[text], 0, chromsizes[twins[text]]
    if name not in twins:
        raise InputError(
            f"there is no chromosome {name or text!r}; the first is {next(iter(chromsizes))}"
        )
    start, dash, end = limits.partition("-")
    length = chromsizes[twins[name]]
    first, last = parse_bp(start), min(parse_bp(end), length) if end.strip() else length
    if not dash or first >= last:
        raise InputError(f"{text!r} is not a range within {name}, which has {length:,} bp")
    return twins[name], first, last


def _read(source: PathLike | pd.DataFrame, wanted: Mapping[str, str]) -> tuple[Table, list[int]]:
    """The table, and where its ``wanted`` columns are: by name, or else the first ones."""
    n = len(wanted)

    def is_row(fields: Fields) -> bool:
        numbers = [whole_number(f) for k, f in enumerate(fields[:n]) if k % 3]
        return len(fields) >= n and None not in numbers and fields[:3] != ["0", "1", "2"]

    table = read_table(
        source,
        f"rows of {', '.join(wanted)}",
        is_header=lambda fields: bool(_find(fields, wanted)),
        is_row=is_row,
    )
    return table, _find(table.header or [], wanted) or list(range(n))


def _find(header: Fields, wanted: Mapping[str, str]) -> list[int]:
    keys = [column_key(name) for name in header]
    found = [[k for k, key in enumerate(keys) if re.fullmatch(p, key)] for p in wanted.values()]
    return [columns[0] for columns in found] if all(found) else []


def _intervals(
    table: Table, columns: Sequence[int], chromsizes: Mapping[str, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    codes, names = table.chromosomes(columns[0])
    start, end = table.integers(columns[1], "the start"), table.integers(columns[2], "the end")
    table.refuse((start < 0) | (end < start), "the start is negative, or lies after the end")
    index = {name: k for k, name in enumerate(chromsizes)}
    twins = match_names(names, list(chromsizes))
    known = np.array([index[twins[name]] if name in twins else -1 for name in names], np.int64)
    return known[codes], start, end


def _require_known(
    table: Table, column: int, chrom: np.ndarray, chromsizes: Mapping[str, int]
) -> None:
    if not len(chrom):
        raise InputError(f"{table.source} has no rows")
    if (chrom < 0).all():
        raise InputError(
            f"no chromosome of {table.source} ({table.cells[column].iloc[0]}, ...) is in the maps "
            f"({next(iter(chromsizes))}, ...)"
        )


def _frame(
    chrom: np.ndarray, start: np.ndarray, end: np.ndarray, chromsizes: Mapping[str, int]
) -> pd.DataFrame:
    return pd.DataFrame(
        {"chrom": np.array(list(chromsizes), object)[chrom], "start": start, "end": end}
    )

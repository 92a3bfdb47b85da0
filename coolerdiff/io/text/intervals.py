"""Reading views, blacklists, domains, peaks, pairs and ranges, under the maps' chromosome names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import Chromosomes, match_names
from coolerdiff.io.text.cells import Table, whole_number
from coolerdiff.io.text.files import TableLike
from coolerdiff.io.text.located import BED, Located, on_the_maps, place_names, read_located
from coolerdiff.io.text.located import BEDPE as BEDPE
from coolerdiff.io.text.reader import Fields, read_table
from coolerdiff.units import parse_bp

_PEAKS = ["chrom", "start", "end", "name", "score", "strand", "signalValue", "pValue", "qValue"]


@dataclass(frozen=True)
class FeatureList:
    """``table`` is the user's, as text. ``anchors`` has its six BEDPE columns as numbers: each
    chromosome is an index, or -1 if it is unknown.
    """

    table: pd.DataFrame
    anchors: pd.DataFrame


def read_intervals(source: TableLike, chromosomes: Chromosomes) -> pd.DataFrame:
    """Peaks or other sites: ``chrom start end name strand``, then the other columns as text.

    Without a header those have the names of narrowPeak or broadPeak, or ``column5`` and so on.
    """
    table = _filled(read_located(source, BED, chromosomes, peak_header))
    rows = table.intervals().assign(name=_names(table, "."), strand=table.strand())
    others = [k for k in table.others if k not in (table.name_column(), table.strand_column())]
    rows = rows.join(table.frame(others, list(rows)))
    rows = on_the_maps(rows, chromosomes, table.table.source, reach=rows["start"])
    return rows.reset_index(drop=True)


def peak_header(row: Fields) -> Fields | None:
    """That of narrowPeak or broadPeak, if the row is one of theirs. BED9 ends with a colour."""
    if len(row) not in (9, 10) or row[5] not in ("+", "-", ".") or not row[1].isdigit():
        return None
    numbers = all(re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", text, re.IGNORECASE) for text in row[6:])
    thick = row[6].isdigit() and row[7].isdigit() and int(row[1]) <= int(row[6]) <= int(row[7])
    return [*_PEAKS, "peak"][: len(row)] if numbers and not thick else None


def read_view(source: TableLike, chromosomes: Chromosomes) -> pd.DataFrame:
    """Regions with ``chrom``, ``start``, ``end`` and a unique ``name``, in the maps' order."""
    located = _filled(read_located(source, BED, chromosomes))
    table, view = located.table, located.intervals()
    table.refuse(view["start"] == view["end"], "the region is empty")
    view = on_the_maps(view, chromosomes, table.source, "regions", view["end"])
    if view.empty:
        raise InputError(f"no region of {table.source} lies within the maps")
    names = _names(located, "")[view.index]
    named = ~names.isin(["", "."]) & ~names.duplicated(keep=False)
    view["name"] = names.where(named, place_names(view))
    order = pd.Index(list(chromosomes.sizes)).get_indexer(view["chrom"])
    view = view.iloc[np.lexsort((view["start"], order))]
    overlaps = (view["chrom"] == view["chrom"].shift()) & (view["start"] < view["end"].shift())
    if (clash := overlaps | view["name"].duplicated()).any():
        raise table.fault(clash.idxmax(), "the region overlaps another; a view's regions must not")
    return view.reset_index(drop=True)


def read_blacklist(source: TableLike, chromosomes: Chromosomes) -> pd.DataFrame:
    """Intervals with ``chrom``, ``start`` and ``end``."""
    table = read_located(source, BED, chromosomes)
    return on_the_maps(table.intervals(), chromosomes, table.table.source).reset_index(drop=True)


def read_domains(source: TableLike, chromosomes: Chromosomes) -> pd.DataFrame:
    """Each domain's ``chrom``, ``start``, ``end`` and ``name``, also on other chromosomes."""
    table = read_located(source, BED, chromosomes)
    tags = (k for k in (table.find("tag"), table.name_column()) if k is not None)
    if (tag := next(tags, None)) is not None and (table.text(tag) == "domain").any():
        # TopDom also lists what lies between its domains.
        if (between := table.text(tag).isin(["gap", "boundary"])).any():
            table.note(f"{between.sum():,} rows that are gaps or boundaries were left out")
        table = replace(table, table=replace(table.table, cells=table.table.cells[~between]))
    rows = _filled(table).intervals().assign(name=_names(table, "."))
    # Callers round the last domain's end up to a whole bin.
    middles = (rows["start"] + rows["end"]) // 2
    known = on_the_maps(rows, chromosomes, table.table.source, "domains", middles)
    unknown = rows[~rows["chrom"].isin(list(chromosomes.match(rows["chrom"].unique())))]
    known = known.assign(end=rows["end"][known.index])
    return pd.concat([known, unknown]).sort_index().reset_index(drop=True)


def read_features(source: TableLike, chromosomes: Chromosomes) -> FeatureList:
    """Every row of a list of pairs. A chromosome keeps its spelling, unless that is an alias."""
    table = _filled(read_located(source, BEDPE, chromosomes))
    pairs = pd.concat([table.intervals(0), table.intervals(1)], axis=1).set_axis(
        list(BEDPE), axis=1
    )
    names = pairs[["chrom1", "chrom2"]].to_numpy()
    indices = chromosomes.indices(names.ravel(), table.table.source, "anchors").reshape(-1, 2)
    twins = chromosomes.match(pd.unique(names.ravel()))
    plain = match_names(twins, list(chromosomes.sizes))
    aliases = {name: twin for name, twin in twins.items() if plain.get(name) != twin}
    text = pairs.astype(str).astype(object)
    for column in ("chrom1", "chrom2"):
        text[column] = [aliases.get(name, name) for name in text[column]]
    return FeatureList(
        text.join(table.frame(table.others, list(BEDPE))).reset_index(drop=True),
        pairs.assign(chrom1=indices[:, 0], chrom2=indices[:, 1]).reset_index(drop=True),
    )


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
    located = read_located(source, BED, Chromosomes({}))
    table = located.table
    if located.places != [0, 1, 2] or table.cells.shape[1] < 4 or table.cells.empty:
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


def _filled(table: Located) -> Located:
    if table.table.cells.empty:
        raise InputError(f"{table.table.source} has no rows")
    return table


def _names(table: Located, default: str) -> pd.Series:
    cells = table.table.cells
    return cells.get(table.name_column(), pd.Series(default, cells.index, object))

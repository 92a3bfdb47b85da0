"""Reading genes from GTF, GFF3 or BED."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import Chromosomes, match_names
from coolerdiff.io.text.intervals import read_named_intervals
from coolerdiff.io.text.reader import MAX_LINE, TableLike, open_text

MAX_GENES = 1_000_000
_GFF_ROW = re.compile(r"[^#\t][^\t]*\t[^\t]*\t[^\t]+\t\d+\t\d+\t[^\t]*\t[-+.?]\t[012.]\t")
_ATTRIBUTE = re.compile(r'\s*(\w+)(?:=([^;]*)|\s+"+([^"]*)"+|\s+([^;"\s]+))\s*;?')
# GTF and GFF3 files name a gene in any of these attributes; the first is the most readable.
_NAMES = ("gene_name", "Name", "gene", "gene_symbol", "gene_id", "locus_tag", "ID")
_HEAD_LINES = 100_000
_COLUMNS = ["gene", "chrom", "start", "end", "strand"]


def read_genes(source: TableLike, chromosomes: Chromosomes) -> pd.DataFrame:
    """The genes on these chromosomes, in their order.

    The columns are ``gene chrom start end strand tss gene_id exons``; see :func:`exon_ranges`.

    Rows of one name that overlap, as transcripts do, become one gene. Without a strand, the
    start stands for the TSS.
    """
    chromsizes = chromosomes.sizes
    if isinstance(source, pd.DataFrame) or not _is_gff(source):
        rows = read_named_intervals(source).rename(columns={"name": "gene"})
    else:
        rows = pd.DataFrame(_gff_genes(source, chromsizes), columns=_COLUMNS)
    shown = "the table of genes" if isinstance(source, pd.DataFrame) else source
    if rows.empty:
        raise InputError(f"{shown} lists no genes")
    twins = match_names(rows["chrom"].unique(), list(chromsizes))
    if not twins:
        raise InputError(
            f"no chromosome of {shown} ({rows['chrom'].iloc[0]}, ...) is in the maps "
            f"({next(iter(chromsizes))}, ...)"
        )
    rows = rows.assign(chrom=rows["chrom"].map(twins)).dropna(subset="chrom")
    lengths = rows["chrom"].map(chromsizes)
    # A gene across the origin of a circular chromosome may end beyond it, but none starts there.
    for row in rows[rows["start"] >= lengths][:1].itertuples():
        raise InputError(
            f"{shown} has {row.gene} at {row.chrom}:{row.start:,}, but in the maps that chromosome "
            f"has {chromsizes[row.chrom]:,} bp; is this another assembly?"
        )
    genes = _merged(rows.assign(end=np.minimum(rows["end"], lengths)))
    genes["tss"] = np.where(genes["strand"] == "-", genes["end"] - 1, genes["start"])
    genes["gene_id"], genes["exons"] = genes["gene"], ""
    order = pd.Index(list(chromsizes)).get_indexer(genes["chrom"])
    return genes.iloc[np.lexsort((genes["tss"], order))].reset_index(drop=True)


def exon_ranges(start: int, exons: str) -> np.ndarray:
    """Rows of start and end, from a gene's ``start`` and ``exons``; none if the file gave none.

    The text, such as ``0-100,700-800``, counts from the gene's start.
    """
    return start + np.array(re.findall(r"\d+", exons), np.int64).reshape(-1, 2)


def _is_gff(path: PathLike) -> bool:
    if Path(path).is_fifo():
        raise InputError(f"{path} is a pipe, and genes are read twice; save them to a file")
    with open_text(path) as file:
        lines = islice(iter(lambda: file.readline(MAX_LINE), ""), _HEAD_LINES)
        return any(map(_GFF_ROW.match, islice((x for x in lines if x[0] != "#"), 100)))


def _gff_genes(path: PathLike, chromsizes: Mapping[str, int]) -> list[list]:
    """Its rows of genes or, if it has none, the extent of each gene's transcripts and exons."""
    genes: list[list] = []
    parts: dict[tuple[str, str, str], list] = {}
    for number, fields in _gff_rows(path, chromsizes):
        is_gene = fields[2].lower().endswith("gene")
        if genes and not is_gene:
            continue
        try:
            chrom, start, end, strand = fields[0], int(fields[3]) - 1, int(fields[4]), fields[6]
            found = _ATTRIBUTE.findall(fields[8])
        except (ValueError, IndexError):
            raise InputError(f"{path}, line {number}: this is not a row of GTF or GFF3") from None
        values = {
            key: unquote(coded.strip()) or quoted or bare for key, coded, quoted, bare in found
        }
        name = next(filter(None, map(values.get, _NAMES)), f"{chrom}:{start}-{end}")
        if is_gene:
            genes.append([name, chrom, start, end, strand])
        elif identifier := values.get("gene_id") or values.get("gene"):
            row = parts.setdefault((identifier, chrom, strand), [name, chrom, start, end, strand])
            row[2:4] = min(row[2], start), max(row[3], end)
        if len(genes) + len(parts) > MAX_GENES:
            raise InputError(f"{path} has more than {MAX_GENES:,} genes, which is the limit")
    return genes or list(parts.values())


def _gff_rows(path: PathLike, chromsizes: Mapping[str, int]) -> Iterator[tuple[int, list[str]]]:
    begun, names = False, list(chromsizes)
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if line.startswith("##FASTA"):
                return
            if stated := line[0] == "#" and re.match(
                r"##sequence-region\s+(\S+)\s+1\s+(\d+)", line
            ):
                _check_length(path, stated[1], int(stated[2]), chromsizes, names)
            begun = begun or bool(_GFF_ROW.match(line))
            if begun and line[0] != "#" and not line.isspace():
                fields = line.rstrip("\n").split("\t", 8)
                yield number, fields if len(fields) > 2 else [*fields, "", "gene"][:3]


def _check_length(
    path: PathLike, name: str, length: int, chromsizes: Mapping[str, int], names: list[str]
) -> None:
    # Assemblies of one name differ in their mitochondria, and maps from text end at a whole bin.
    twin = name if name in chromsizes else match_names([name], names).get(name)
    if twin and length > 10**6 and abs(length - chromsizes[twin]) > 0.001 * length:
        raise InputError(
            f"{path} says that {name} has {length:,} bp, but in the maps it has "
            f"{chromsizes[twin]:,}; is this another assembly?"
        )


def _merged(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(strand=rows["strand"].where(rows["strand"].isin(["+", "-"]), "."))
    keys = ["gene", "chrom", "strand"]
    rows = rows.sort_values([*keys, "start"], ignore_index=True)
    same = (rows[keys] == rows[keys].shift()).all(axis=1)
    reach = rows.groupby((~same).cumsum())["end"].cummax().shift()
    rules = dict.fromkeys(_COLUMNS, "first") | {"end": "max"}
    return rows.groupby((~same | (rows["start"] > reach)).cumsum()).agg(rules)

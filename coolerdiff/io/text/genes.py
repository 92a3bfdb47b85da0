"""Reading genes from GTF, GFF3, BED, UCSC's tables, or any table with a header."""

import re
from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.columns import find_columns
from coolerdiff.io.text.files import TableLike, rereadable, source_name
from coolerdiff.io.text.gff import chained, extents, is_gff, read_gff, require_room
from coolerdiff.io.text.located import BED, Located, on_the_maps, place_names, read_located
from coolerdiff.io.text.reader import Fields

GENE_NAMES = (
    "(gene|hgnc|mgi)?symbol|(external|associated)?gene(short)?name|name2",
    "genes?",
)
GENE_IDS = (
    "(ensembl)?gene(stable)?id|ensembl(gene|id)?",
    ".*gene.*id(version)?|entrez(id)?|locustag",
)
"""The names that the columns go by, the likeliest first."""

_COLUMNS = ["gene", "chrom", "start", "end", "strand", "tss", "gene_id", "exons"]
_GENE_PRED = "name chrom strand txStart txEnd cdsStart cdsEnd exonCount exonStarts exonEnds"
# BioMart's, NCBI's and Bioconductor's tables count from 1.
_FROM_ONE = "genestartbp|transcriptstartbp|startposition.*|seqnames"
_BLOCKS = r"(\d+,)*\d+,?"


def read_genes(source: TableLike, chromosomes: Chromosomes) -> pd.DataFrame:
    """The genes on the maps' chromosomes, in their order.

    The columns are ``gene chrom start end strand tss gene_id exons``; see :func:`exon_ranges`.
    Rows of one gene that overlap, as transcripts do, become one.
    """
    name = source_name(source)
    with rereadable(source) as source:
        if isinstance(source, pd.DataFrame) or not is_gff(source):
            expected = "genes: rows of chrom, start and end, or of GTF or GFF3 with plain tabs"
            table = read_located(source, BED, chromosomes, _ucsc_header, expected)
            genes, exons = _from_table(table)
        else:
            found = read_gff(source)
            chromosomes = chromosomes.with_synonyms(found.synonyms)
            twins = chromosomes.match(found.lengths)
            chromosomes.check_lengths({twins[own]: found.lengths[own] for own in twins}, name)
            genes, exons = found.genes()
    if genes.empty:
        raise InputError(f"{name} lists no genes")
    require_room(name, len(genes))
    genes["tss"] = np.where(genes["strand"] == "-", genes["end"] - 1, genes["start"])
    genes["exons"] = _exon_texts(genes, exons)
    # A gene across the origin of a circular chromosome may end beyond it, but none starts there.
    genes = on_the_maps(genes, chromosomes, name, "genes", genes["start"] + 1)
    genes["tss"] = np.minimum(genes["tss"], np.maximum(genes["end"] - 1, genes["start"]))
    if n := (genes["strand"] == ".").sum():
        which = "the genes have" if n == len(genes) else f"{n:,} of {len(genes):,} genes have"
        chromosomes.note(
            f"In {name}, {which} no strand, so the lower coordinate was taken for the promoter."
        )
    order = pd.Index(list(chromosomes.sizes)).get_indexer(genes["chrom"])
    return genes[_COLUMNS].iloc[np.lexsort((genes["tss"], order))].reset_index(drop=True)


def exon_ranges(start: int, exons: str) -> np.ndarray:
    """Rows of start and end, from a gene's ``start`` and ``exons``; none if the file gave none.

    The text, such as ``0-100,700-800``, counts from the gene's start.
    """
    return start + np.array(re.findall(r"\d+", exons), np.int64).reshape(-1, 2)


def _ucsc_header(row: Fields) -> Fields | None:
    """That of genePred, which refFlat begins with the gene's name, and UCSC's dumps with a bin."""
    for skipped in (0, 1):
        own = row[skipped:]
        if len(own) >= 10 and own[2] in ("+", "-", ".") and all(map(str.isdigit, own[3:8])):
            first = ["bin" if row[0].isdigit() else "geneName"] * skipped
            return [*first, *_GENE_PRED.split(), *["score", "name2"] * (len(own) >= 15)]
    return None


def _from_table(table: Located) -> tuple[pd.DataFrame, pd.DataFrame]:
    ids = [k for own in GENE_IDS for k in find_columns(table.names, own)]
    names = [k for own in GENE_NAMES for k in find_columns(table.names, own)]
    plain = [k for k in [table.name_column()] if k is not None]
    called, plain = (plain, []) if table.find("name") is not None else ([], plain)
    columns = [*names, *called, *ids, *plain] or _likely_names(table)
    if columns:
        require_room(table.table.source, table.table.cells[columns[0]].nunique())
    rows = table.intervals()
    if table.find(_FROM_ONE) is not None and rows["start"].min() > 0:
        rows["start"] -= 1
    rows["gene"] = _first_given(table, columns, rows)
    rows["gene_id"] = _first_given(table, [*ids, *columns], rows)
    rows["strand"] = table.strand()
    groups = rows.groupby(["gene_id", "chrom", "strand"], sort=False).ngroup().to_numpy()
    gene = chained(groups, rows["start"].to_numpy(), rows["end"].to_numpy())
    return extents(rows, gene), _exons(table, rows["start"].to_numpy(), gene)


def _likely_names(table: Located) -> list[int]:
    """Where no header says which column names the genes: the first of mostly distinct words."""
    for k in table.others:
        cells = table.text(k)
        distinct = cells.nunique() > max(len(cells) / 2, 1)
        if distinct and not table.holds_numbers(k) and table.strands(k).isna().any():
            table.note(f"the column {table.label(k)} was taken for the genes' names")
            return [k]
    table.note("no column names the genes, so they are named by their places")
    return []


def _first_given(table: Located, columns: list[int], rows: pd.DataFrame) -> pd.Series:
    names = pd.Series("", rows.index, object)
    for column in columns:
        names = names.where(names != "", table.text(column))
    return names.where(names != "", place_names(rows[names == ""]))


def _exons(table: Located, start: np.ndarray, gene: np.ndarray) -> pd.DataFrame:
    """From the lists of genePred or of BED12, by the number of their ``gene``."""
    ucsc = [table.find("exonstarts"), table.find("exonends")]
    bed = [table.find("(block|chrom)starts"), table.find("blocksizes")]
    columns = next((own for own in (ucsc, bed) if None not in own), [11, 10])
    lists = [table.table.cells.get(k) for k in columns]
    listed = all(own is not None and own.str.fullmatch(_BLOCKS).all() for own in lists)
    if listed and (columns in (ucsc, bed) or {10, 11} <= set(table.unnamed)):
        first, second = ([text.rstrip(",").split(",") for text in own] for own in lists)
        if (counts := list(map(len, first))) == list(map(len, second)):
            begin, other = _integers(first), _integers(second)
            if columns is not ucsc:
                begin += np.repeat(start, counts)
                other += begin
            return pd.DataFrame({"start": begin, "end": other}, np.repeat(gene, counts))
    return pd.DataFrame({"start": [], "end": []}, np.zeros(0, np.int64), dtype=np.int64)


def _integers(lists: Iterable[list[str]]) -> np.ndarray:
    return np.fromiter((int(text[:18]) for text in chain.from_iterable(lists)), np.int64)


def _exon_texts(genes: pd.DataFrame, exons: pd.DataFrame) -> list[str]:
    """The union of each gene's exons, as :func:`exon_ranges` reads it."""
    gene, start, end = exons.index.to_numpy(), exons["start"].to_numpy(), exons["end"].to_numpy()
    origin = genes["start"].to_numpy()[gene]
    rows = pd.DataFrame({"gene": gene, "start": start - origin, "end": end - origin}).clip(lower=0)
    texts = [""] * len(genes)
    for k, first, last in extents(rows, chained(gene, start, end)).itertuples(index=False):
        texts[k] += f"{',' * bool(texts[k])}{first}-{last}"
    return texts

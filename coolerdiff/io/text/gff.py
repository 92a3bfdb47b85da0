"""Reading the genes of GTF and GFF3 files, whichever of their rows a file has."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from unicodedata import normalize
from urllib.parse import unquote

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.text.files import MAX_LINE, open_text
from coolerdiff.io.text.reader import column_key

MAX_GENES = 1_000_000
GENE, TRANSCRIPT, EXON, CDS, PART, OTHER = range(6)
_KINDS = {
    GENE: r".*gene",
    TRANSCRIPT: r".*(rna|transcript|genesegment)",
    EXON: r".*exon",
    CDS: r"cds",
    PART: r".*(utr|codon)",
}
_ROW = re.compile(r"[^#\t][^\t]*\t[^\t]*\t[^\t]+\t\d+\t\d+\t[^\t]*\t([-+.?]|-?1)\t[012.]\t")
_STRANDS = {"+": 1, "1": 1, "-": -1, "-1": -1}
_ATTRIBUTE = re.compile(r'([^\s=;"]+)(?:=([^;]*)|\s+"([^"]*)"|\s+([^;"\s]+))')
_CODED = re.compile(r"[^\s=]+=")
_PARENT, _ID = (re.compile(rf"(?:^|;) *{key}=([^;,]+)") for key in ("Parent", "ID"))
_GENE_ID, _TRANSCRIPT_ID = (
    re.compile(rf'{key}(?<![\w-]{key}) +"?((?<=")[^"]*|[^";\s]+)')
    for key in ("gene_id", "transcript_id")
)
_IDS, _NAMES = ("gene_id", "geneID", "locus_tag"), ("gene_name", "gene", "gene_symbol")
_HEAD_LINES = 100_000
# Parts that no row of their transcript holds together are two copies beyond the longest known
# introns, and so are transcripts that no row of their gene holds together beyond the second gap.
_LONGEST_INTRON, _LONGEST_GAP = 1_250_000, 100_000


@dataclass
class Annotation:
    """What a file says. Each of its genes and transcripts is a node, with a number.

    ``rows`` has five numbers for each row: its node, kind, start, end and strand. ``synonyms``
    and ``lengths`` are what the file states of its chromosomes.
    """

    nodes: dict[tuple[str, str], int] = field(default_factory=dict)
    parents: dict[int, int] = field(default_factory=dict)
    ids: dict[int, str] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    rows: array = field(default_factory=lambda: array("q"))
    synonyms: list[list[str]] = field(default_factory=list)
    lengths: dict[str, int] = field(default_factory=dict)
    _with_exons: set[int] = field(default_factory=set)

    def node(self, chrom: str, key: str) -> int:
        return self.nodes.setdefault((chrom, key), len(self.nodes))

    def add(self, chrom: str, kind: int, start: int, end: int, strand: int, text: str) -> None:
        key, parent = _keys(kind, text) if _CODED.match(text) else _gtf_keys(kind, text)
        if kind == OTHER and not parent:
            return
        known = len(self.nodes)
        node = self.node(chrom, key or f"{chrom}:{start}-{end}")
        if kind == EXON:
            self._with_exons.add(node)
        if kind <= EXON or (kind != OTHER and node not in self._with_exons):
            self.rows.extend((node, kind, start, end, strand))
        if node < known and kind in (EXON, CDS, PART):
            return
        if parent and parent != key:
            self.parents[node] = self.node(chrom, parent)
        gene = self.parents.get(node, node)
        if kind == GENE or (kind != OTHER and gene not in self.ids):
            self._describe(gene, _attributes(text), kind, own=gene == node)

    def _describe(self, gene: int, values: dict[str, str], kind: int, own: bool) -> None:
        """Only a gene's own row gives its ``Name``: a child's is that of the child."""
        own = own and "Parent" not in values
        names = (_NAMES[0], "Name", *_NAMES[1:]) if kind == GENE else (*_NAMES, *["Name"] * own)
        name = next(filter(None, map(values.get, names)), "")
        shared = name if own and kind != GENE and "ID" in values else ""
        self.ids[gene] = next(filter(None, map(values.get, _IDS)), shared)
        self.names[gene] = name

    def root(self, node: int) -> int:
        for _ in range(10):  # A faulty file may have a cycle.
            node = self.parents.get(node, node)
        return node

    def genes(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The genes, and the ``start`` and ``end`` of their exons by the genes' index."""
        node, kind, start, end, strand = np.frombuffer(self.rows, np.int64).reshape(-1, 5).T
        keys, roots = list(self.nodes), np.array(list(map(self.root, range(len(self.nodes)))), int)
        whole = np.isin(np.arange(len(keys)), node[kind <= TRANSCRIPT])
        piece = chained(3 * node + strand, start, end, np.where(whole[node], 0, _LONGEST_INTRON))
        rows = pd.DataFrame({"root": roots[node], "start": start, "end": end, "strand": strand})
        pieces = extents(rows, piece)
        root = pieces.pop("root").to_numpy()
        ids = [self.ids.get(k) or re.sub("^gene[:-]", "", unquote(keys[k][1])) for k in root]
        pieces = pieces.assign(
            gene=[self.names.get(k) or own for k, own in zip(root, ids, strict=True)],
            gene_id=ids,
            chrom=[keys[k][0] for k in root],
            strand=pieces["strand"].map({1: "+", -1: "-", 0: "."}),
        )
        gap = np.where(np.isin(root, node[kind == GENE]), 0, _LONGEST_GAP)
        copies = pieces.groupby(["gene_id", "chrom", "strand"]).ngroup().to_numpy()
        gene = chained(copies, pieces["start"].to_numpy(), pieces["end"].to_numpy(), gap)
        # Coding parts stand for the exons of a transcript that lists none.
        exon = (kind == EXON) | ((kind > EXON) & ~np.isin(piece, piece[kind == EXON]))
        exons = pd.DataFrame({"start": start[exon], "end": end[exon]}, gene[piece[exon]])
        return extents(pieces, gene), exons


def chained(groups: np.ndarray, start: np.ndarray, end: np.ndarray, gap: object = 0) -> np.ndarray:
    """A number, from 0, for each run of a group's intervals that are at most ``gap`` apart."""
    order = np.lexsort((start, groups))
    reach = pd.Series((end + gap)[order]).groupby(groups[order]).cummax().to_numpy()
    begins = np.ones(len(order), bool)
    begins[1:] = (np.diff(groups[order]) != 0) | (start[order][1:] > reach[:-1])
    runs = np.empty(len(order), np.int64)
    runs[order] = np.cumsum(begins) - 1
    return runs


def extents(rows: pd.DataFrame, runs: np.ndarray) -> pd.DataFrame:
    """One row for each of the ``runs``: its first, from its least start to its greatest end."""
    rules = dict.fromkeys(rows, "first") | {"start": "min", "end": "max"}
    return rows.groupby(runs).agg(rules)


def is_gff(path: PathLike) -> bool:
    with open_text(path) as file:
        lines = islice(iter(lambda: file.readline(MAX_LINE), ""), _HEAD_LINES)
        return any(map(_ROW.match, islice((x for x in lines if x[0] != "#"), 100)))


def read_gff(path: PathLike) -> Annotation:
    found, n_genes = Annotation(), 0
    for number, line in _lines(path, found):
        try:
            chrom, _, name, first, last, _, strand, _, text = line.split("\t", 8)
            start, end, text, kind = int(first) - 1, int(last), text.strip(), _kind(name)
            if not -1 <= start <= end < 2**40:
                raise ValueError
        except ValueError:
            raise InputError(f"{path}, line {number}: this is not a row of GTF or GFF3") from None
        if text.startswith('"'):  # A spreadsheet has quoted the cell.
            text = text[1:-1].replace('""', '"')
        if name == "region":
            found.synonyms.append([chrom, *_stated_names(chrom, _attributes(text))])
        found.add(chrom.strip(), kind, max(start, 0), end, _STRANDS.get(strand.strip(), 0), text)
        if kind == GENE:
            require_room(path, n_genes := n_genes + 1)
    return found


def require_room(source: object, n_genes: int) -> None:
    if n_genes > MAX_GENES:
        raise InputError(f"{source} has more than {MAX_GENES:,} genes, which is the limit")


def _lines(path: PathLike, found: Annotation) -> Iterator[tuple[int, str]]:
    """The rows, with their numbers. Titles above them are passed over."""
    begun = False
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if line[0] != "#":
                begun = begun or bool(_ROW.match(line)) or bool(re.search(r"\t\d.*\t[-+]\t", line))
                if begun and not line.isspace():
                    yield number, line
            elif line.startswith("##FASTA"):
                return
            elif stated := re.match(r"##sequence-region\s+(\S+)\s+1\s+(\d+)", line):
                found.lengths[stated[1]] = int(stated[2])


@cache
def _kind(name: str) -> int:
    key = column_key(normalize("NFKC", name))
    return next((kind for kind, own in _KINDS.items() if re.fullmatch(own, key)), OTHER)


def _attributes(text: str) -> dict[str, str]:
    found = _ATTRIBUTE.findall(text)
    return {key: unquote(coded.strip()) or quoted or bare for key, coded, quoted, bare in found}


def _keys(kind: int, text: str) -> tuple[str, str]:
    """The node to which a row of GFF3 belongs, and that node's parent if the row tells it."""
    parent = found[1].strip() if (found := _PARENT.search(text)) else ""
    if parent and kind in (EXON, CDS, PART):
        return parent, ""
    own = found[1].strip() if (found := _ID.search(text)) else ""
    if not (own or parent):
        own = next(filter(None, map(_attributes(text).get, (*_IDS, *_NAMES))), "")
    return own or parent, parent


def _gtf_keys(kind: int, text: str) -> tuple[str, str]:
    """The same for GTF. AUGUSTUS gives a gene's row nothing but its ID."""
    gene = found[1] if (found := _GENE_ID.search(text)) else ""
    transcript = found[1] if kind != GENE and (found := _TRANSCRIPT_ID.search(text)) else ""
    if not (gene or transcript):
        named = filter(None, map(_attributes(text).get, (*_IDS, *_NAMES, "Name", "name")))
        gene = next(named, re.sub(r"\.t\d+$", "", text.strip("; .")))
    if kind == OTHER:
        return "", ""
    return (f"{gene}\t{transcript}", gene) if gene and transcript else (gene or transcript, "")


def _stated_names(chrom: str, values: dict[str, str]) -> list[str]:
    """NCBI also gives a ``chromosome`` to the scaffolds and patches that belong to one."""
    kind = values.get("genome", "chromosome" if chrom.startswith("NC_") else "")
    if kind == "chromosome":
        return [values[key] for key in ("chromosome", "Name") if key in values][:1]
    return {"mitochondrion": ["MT"], "chloroplast": ["Pt", "chrC"]}.get(kind, [])

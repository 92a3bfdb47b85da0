"""The same two genes, as each database and program writes them."""

import gzip

import pytest

from coolerdiff import InputError
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text import gff
from coolerdiff.io.text.genes import exon_ranges, read_genes

GENES = [["ONE", "chr1", 100, 900, "+", 100], ["T;WO", "chr2", 5000, 7000, "-", 6999]]
EXONS = [[[100, 200], [800, 900]], [[5000, 7000]]]
PRED = [
    "chr1\t+\t100\t900\t100\t900\t2\t100,800,\t200,900,",
    "chr2\t-\t5000\t7000\t5000\t7000\t1\t5000,\t7000,",
]
TABLES = {
    "BED": "chr2 5000 7000 T;WO 0 -\nchr1 100 900 ONE 0 +\nchrUn 1 2 X 0 +\n",
    "transcripts": "1 100 500 ONE 0 +\n1 300 900 ONE 0 +\n2 5000 7000 T;WO 0 -\n",
    "strand first": "1 100 900 + ONE\n2 5000 7000 - T;WO\n",
    "strand numbers": "1 100 900 ONE 0 1\n2 5000 7000 T;WO 0 -1\n",
    "CSV": "Genes\n\nSymbol,Strand,Chrom,Start,End\r\nONE,+,1,100,900\r\nT;WO,-,2,5000,7000\r\n",
    "biomaRt": "chromosome_name start_position end_position strand external_gene_name\n"
    "1 1 101 900 1 ONE\n2 2 5001 7000 -1 T;WO\n",
    "BioMart": "Gene stable ID,Transcript start (bp),Gene start (bp),Gene end (bp),Strand,"
    "Chromosome/scaffold name,Gene name\nG1,301,101,900,1,1,ONE\nG1,101,101,900,1,1,ONE\n"
    "T;WO,5001,5001,7000,-1,2,\n",
    "GRanges": "seqnames start end width strand gene_id\n1 101 900 800 + ONE\n"
    "2 5001 7000 2000 - T;WO\n",
    "row names": "seqnames start end width strand\nONE 1 101 900 800 +\nT;WO 2 5001 7000 2000 -\n",
}
WITH_EXONS = {
    "BED12": "1 100 900 ONE 0 + 100 900 0 2 100,100, 0,700,\n"
    "2 5000 7000 T;WO 0 - 5000 7000 0 1 2000 0\n",
    "genePred": f"ONE\t{PRED[0]}\nT;WO\t{PRED[1]}\n",
    "refFlat": f"ONE\tNM_1\t{PRED[0]}\nT;WO\tNM_2\t{PRED[1]}\n",
    "refGene": f"585\tNM_1\t{PRED[0]}\t0\tONE\tc\tc\t0,\n9\tNM_2\t{PRED[1]}\t0\tT;WO\tc\tc\t0,\n",
    "UCSC": "#hg38.knownGene.name\thg38.knownGene.chrom\tstrand\ttxStart\ttxEnd\tcdsStart\t"
    "cdsEnd\texonCount\texonStarts\texonEnds\thg38.kgXref.geneSymbol\n"
    f"uc1\t{PRED[0]}\tONE\nuc2\t{PRED[1]}\tT;WO\n",
}


def row(kind, start, end, attributes, chrom="1", strand="+"):
    return f"{chrom}\ts\t{kind}\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n"


def annotation(whole, part, chroms="12"):
    """``whole`` has the kind and attributes of each row that spans a gene; ``part``, of an exon."""
    text = ""
    for (name, _, start, end, strand, _), exons, chrom in zip(GENES, EXONS, chroms, strict=True):
        rows = [(kind, start, end, own) for kind, own in whole]
        for kind, first, last, own in rows + [(part[0], *exon, part[1]) for exon in exons]:
            own = own.format(name=name, coded=name.replace(";", "%3B"), id=f"G{start}")
            text += row(kind, first + 1, last, own, chrom, strand)
    return text


GTF = 'gene_id "{id}"; transcript_id "{id}.1"; gene_name "{name}"; level 2;'
GENCODE = annotation([("gene", 'gene_id "{id}"; gene_name "{name}";')], ("exon", GTF))
ENSEMBL = [
    ("ncRNA_gene", "ID=gene:{id};Name={coded};old-Name=B"),
    ("lnc_RNA", "ID=t{id};Parent=gene:{id};Name=X-201"),
]
WITH_IDS = {
    "GENCODE": "#!genome\n" + GENCODE,
    "exons": annotation([], ("exon", GTF)),
    "CDS": annotation([], ("CDS", GTF)),
    "mixed": GENCODE.partition("\n")[2],
    "gene row last": "".join(reversed(GENCODE.splitlines(keepends=True))),
    "Ensembl": "##gff-version 3\n##sequence-region 1 1 2000000\n"
    + row("chromosome", 1, 2_000_000, "ID=chromosome:1")
    + annotation(ENSEMBL, ("exon", "Parent=t{id};Name=E1"))
    + "##FASTA\n>1\nACGT\n",
    "gffread": annotation(
        [("transcript", "ID={id}.1;geneID={id};gene_name={coded}")], ("exon", "Parent={id}.1")
    ),
    "NCBI": row("region", 1, 9, "ID=a;chromosome=1;genome=chromosome", "NC_1.1")
    + row("region", 1, 9, "ID=b;chromosome=2;genome=chromosome", "NC_2.1")
    + row("region", 1, 9, "ID=c;chromosome=1;genome=genomic", "NT_9.1")
    + row("gene", 1, 9, "ID=gene-X;Name=X", "NT_9.1")
    + annotation(
        [("gene", "ID=gene-{id};Name={coded}")], ("CDS", "Parent=gene-{id}"), ["NC_1.1", "NC_2.1"]
    ),
    "NCBI's GTF": annotation(
        [("gene", 'gene_id "{id}"; transcript_id ""; gene "{name}";')],
        ("CDS", 'gene_id "{id}"; transcript_id "unknown_transcript_1"; gene "{name}";'),
    ),
}
WITH_EXONS |= WITH_IDS | {
    "mRNA": annotation([("mRNA", "ID={coded};")], ("CDS", "ID=c;Parent={coded};")),
    "AUGUSTUS": annotation(
        [("gene", "{name}"), ("transcript", "{name}.t1")],
        ("CDS", 'transcript_id "{name}.t1"; gene_id "{name}";'),
    ),
}
FILES = TABLES | WITH_EXONS


@pytest.fixture
def maps():
    return Chromosomes({"chr1": 2_000_000, "chr2": 1_500_001})


@pytest.fixture
def read(tmp_path, maps):
    def read(text):
        (tmp_path / "genes").write_bytes(gzip.compress(text.encode()))
        return read_genes(tmp_path / "genes", maps)

    return read


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_genes(name, read):
    genes = read(FILES[name])
    assert genes.iloc[:, :6].to_numpy().tolist() == GENES
    exons = [exon_ranges(gene.start, gene.exons).tolist() for gene in genes.itertuples()]
    assert exons == (EXONS if name in WITH_EXONS else [[], []])
    if name in WITH_IDS:
        assert genes["gene_id"].tolist() == ["G100", "G5000"]


@pytest.mark.parametrize(
    ("kind", "second", "start", "n"),
    [
        ("gene", "a", 2001, 2),
        ("transcript", "a", 500_001, 2),
        ("exon", "b", 500_001, 2),
        ("exon", "a", 1_900_001, 2),
        ("exon", "a", 500_001, 1),
        ("exon", "b", 2001, 1),
    ],
)
def test_distant_copies_stay_apart(kind, second, start, n, read):
    rows = [(1, "a"), (start, second)]
    text = "".join(row(kind, at, at + 99, f'gene_id "G"; transcript_id "{t}";') for at, t in rows)
    assert read(text)["tss"].tolist() == [0, start - 1][:n]


def test_missing_strands_and_guessed_names_are_said(read, maps):
    genes = read("chrom start end type what\n1 5 9 coding A\n1 15 19 coding B\n")
    assert genes[["gene", "tss"]].to_numpy().tolist() == [["A", 5], ["B", 15]]
    assert "column what was taken" in maps.notes[0] and "the genes have no strand" in maps.notes[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("NC_000001\t1\t9\tA\n", "no chromosome of .* --chrom-alias"),
        ("chr2\t1600000\t1700000\tA\n", "another assembly"),
        ("chrom start end strand\n1 5 9 +\n1 5 9 up\n", "line 3: the strand must be"),
        (FILES["Ensembl"].replace("1 2000000", "1 1900000"), "another assembly"),
        (FILES["exons"] + row("gene", "1.5E+05", 9, "x"), "line 4"),
        (row("gene", "1.5E+05", 9, "x") + FILES["exons"], "line 1"),
        (FILES["exons"] + "chr1\ts", "line 4"),
        (row("match", 1, 9, "ID=a"), "lists no genes"),
    ],
    ids=range(8),
)
def test_unusable_genes_are_refused(text, cause, read):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("name", ["BED", "refFlat", "GENCODE", "exons"])
def test_the_limit_holds_for_every_format(name, read, monkeypatch):
    monkeypatch.setattr(gff, "MAX_GENES", 1)
    with pytest.raises(InputError, match="more than 1 genes"):
        read(FILES[name])

import gzip

import pytest

from coolerdiff import InputError
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.genes import read_genes

MAPS = Chromosomes({"chr1": 2_000_000, "chr2": 1_500_000})
GENES = [["ONE", "chr1", 100, 900, "+", 100], ["T;WO", "chr2", 5000, 7000, "-", 6999]]
FILES = {
    "a.bed": "chr2\t5000\t7000\tT;WO\t0\t-\nchr1\t100\t900\tONE\t0\t+\nchrUn\t1\t2\tX\t0\t+\n",
    "transcripts.bed": "1 100 500 ONE 0 +\n1 300 900 ONE 0 +\n2 5000 7000 T;WO 0 -\n",
    "a.csv": "Genes\n\nSymbol,Strand,Chrom,Start,End\r\nONE,+,1,100,900\r\nT;WO,-,2,5000,7000\r\n",
    "a.gtf.gz": '#!genome\n1\ts\tgene\t101\t900\t.\t+\t.\tgene_id "G1"; gene_name "ONE";\n'
    '1\ts\texon\t101\t200\t.\t+\t.\tgene_id "G1"; gene_name "ONE";\n\n'
    '2\ts\tgene\t5001\t7000\t.\t-\t.\tgene_id "T;WO"; level 2;\n',
    "exons.gtf": 'chr1\ts\texon\t101\t200\t.\t+\t.\tgene_id "ONE"; transcript_id "a";\n'
    'chr1\ts\texon\t801\t900\t.\t+\t.\tgene_id "ONE"; transcript_id "a";\n'
    'chr2\ts\texon\t5001\t7000\t.\t-\t.\tgene_id "T;WO"; transcript_id "b";\n',
    "a.gff3": "##gff-version 3\n##sequence-region 1 1 2000000\n"
    "1\ts\tchromosome\t1\t2000000\t.\t.\t.\tID=chromosome:1\n"
    "1\ts\tgene\t101\t900\t.\t+\t.\tID=gene:G1;Name=ONE\n"
    "2\ts\tncRNA_gene\t5001\t7000\t.\t-\t.\tID=gene:G2;Name=T%3BWO\n##FASTA\n>1\nACGT\n",
}


def saved(folder, name, text):
    (folder / name).write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_genes(name, tmp_path):
    assert (
        read_genes(saved(tmp_path, name, FILES[name]), MAPS).iloc[:, :6].to_numpy().tolist()
        == GENES
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("NC_000001\t1\t9\tA\n", "no chromosome of"),
        ("chr2\t1600000\t1700000\tA\n", "another assembly"),
        (FILES["a.gff3"].replace("1 2000000", "1 1900000"), "another assembly"),
        (FILES["exons.gtf"] + "chr1\ts\tgene\t1.5E+05\t9\t.\t+\t.\tx\n", "line 4"),
        (FILES["exons.gtf"] + "chr1\ts", "line 4"),
    ],
)
def test_unusable_genes_are_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_genes(saved(tmp_path, "genes.txt", text), MAPS)

import numpy as np
import pandas as pd
import pytest

from coolerdiff.errors import InputError
from coolerdiff.io.text.expression import read_expression

GENES = pd.DataFrame(
    {"gene": ["SOX2", "MYC", "TP53"], "gene_id": ["ENSG00000000001.4", "ENSG00000000002.1", "7157"]}
)
ONE, TWO = "ENSG00000000001", "ENSG00000000002"
FORMS = {
    "write.table": "baseMean\tlog2FoldChange\tlfcSE\tpadj\n"
    "SOX2\t9\t1.5\t1\t0.01\nMYC\t8\t-2\t1\tNA\n",
    "write.csv": f'"","logFC","logCPM","FDR"\n"{TWO}",-2,8,NA\n"{ONE}.17",1.5,9,0.01\n',
    "write.csv2": '"";"logFC";"AveExpr";"adj.P.Val"\n"SOX2";1,5;9;0,01\n"MYC";-2;8;NA\n',
    "numbered": "ID logFC AveExpr adj.P.Val\n7157 SOX2 1.5 9 0.01\n2 MYC -2 8 NA\n",
    "id or symbol": f"gene_id,Symbol,baseMean,log2FC,padj\n{ONE},old,9,1.5,0.01\nx,MYC,8,-2,\n",
    "both in one": f"x\tbaseMean\tlogFC\tFDR\n{ONE}|a\t9\t1.5\t0.01\n{TWO}_b\t8\t-2\tNA\n",
    "repeated": "gene,baseMean,logFC,FDR\nSOX2,1,7,1\nSOX2,9,1.5,0.01\n\nMYC,8,-2,\nTP53,,Inf,\n",
    "titled": "log2 fold change (MLE): condition ko vs wt\nWald test p-value: condition ko vs wt\n"
    "gene\tbaseMean\tlog2FoldChange\tpadj\nSOX2\t9\t1.5\t0.01\nMYC\t8\t-2\tNA\n",
}
EXPECTED = np.array([[1.5, 9, 0.01], [-2, 8, np.nan], [np.nan] * 3])


@pytest.fixture
def read(tmp_path):
    def read(text, column="", genes=GENES, sides=()):
        (tmp_path / "table.txt").write_text(text)
        return read_expression(f"{tmp_path / 'table.txt'}{column}", genes, sides)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_labs_save_them(read, form):
    np.testing.assert_array_equal(read(FORMS[form]).values, EXPECTED)


def test_a_dataframe_may_have_its_genes_as_the_index():
    table = pd.DataFrame(EXPECTED, GENES["gene"].tolist(), ["log2FoldChange", "baseMean", "padj"])
    np.testing.assert_array_equal(read_expression(table, GENES).values, EXPECTED)


def test_entrez_ids_join_and_row_numbers_do_not(read):
    assert read("logFC\tFDR\n7157\t3\t1\n100287102\t1\t1\n").values["log2fc"][2] == 3
    with pytest.raises(InputError, match="names the genes"):
        read("logFC\tFDR\n7157\t3\t1\n2\t1\t1\n")


def test_one_of_several_fold_changes_must_be_named(read):
    text = "gene\tlogFC.a\tlogFC.b\nSOX2\t1\t2\nMYC\t3\t4\n"
    with pytest.raises(InputError, match=r"name one, as in .*::logFC.a"):
        read(text)
    assert read(text, "::logFC.b").values["log2fc"][0] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gene,logFC\nSox2,1\nMyc,2\n", "letter case"),
        ("gene,logFC\nENSMUSG01,1\nENSMUSG02,2\n", r"0 of the 2 genes .*ENSMUSG01.*SOX2.*--genes"),
        ("gene,count\nSOX2,1\nMYC,2\n", "log2FoldChange or logFC"),
        ("gene,logFC\nSOX2,NA\nMYC,NA\n", "no numbers"),
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_columns_of_samples_show_which_way_round_it_is(read):
    text = "gene,E12_WT_1,E12_WT_2,E12_ko_1,logFC\nSOX2,80,90,20,2\nMYC,5,6,44,-3\n"
    assert read(text, sides=[["wt"], ["ko"]]).sign == -1
    assert read(text, sides=[["ko"], ["wt"]]).sign == 1
    assert read(text, sides=[["wt"], ["k"]]).sign == 0
    limma = "gene,logFC,t,B\nSOX2,2,9,20\nMYC,3,11,25\n"
    assert read(limma, sides=[["B"], ["T"]]).sign == 0

"""Lists of intervals, and other tables, as R, bedtools and peak callers write them."""

import gzip
import os
import threading
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coolerdiff import InputError, convert
from coolerdiff.experiment.sheet import read_sheet
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.columns import read_columns
from coolerdiff.io.text.files import open_text
from coolerdiff.io.text.genes import GENE_IDS, GENE_NAMES, read_genes
from coolerdiff.io.text.intervals import (
    read_blacklist,
    read_domains,
    read_features,
    read_intervals,
)
from coolerdiff.io.tracks import read_track

ROWS = [["1", 500_000, 540_000], ["1", 2_500_000, 2_540_000]]
LISTS = {
    "write.table": '"chrom" "start" "end"|"1" 1 500000 540000|"2" 1 2500000 2540000',
    "unquoted": "chrom\tstart\tend|7\t1\t5e+05\t540000|9\t1\t2500000\t2540000",
    "an empty column": "chrom\tstart\tend\tx|1\t1\t5e5\t540000\t|2\t1\t2500000\t2540000\t",
    "no names": '"V1" "V2" "V3"|"1" 1 500000 540000|"2" 1 2500000 2540000',
    "own names": "where left right|a 1 500000 540000|b 1 2500000 2540000",
    "no header": '"1" 1 500000 540000|"2" 1 2500000 2540000',
    "write.csv": '"","V1","V2","V3"|"1",1,500000,540000|"2",1,2500000,2540000',
    "pandas": ",0,1,2|0,1,500000,540000|1,1,2500000,2540000",
    "an unnamed score": "chrom start end|1 500000 540000 600000|chr1 2500000 2540000 2600000",
    "a title": "My own list|1 500000 540000 600000|chr1 2500000 2540000 2600000",
    "TopDom": "chr from.id from.coord to.id to.coord|"
    "1 51 500000 54 540000|1 251 2500000 254 2540000",
    "HOMER": "#PeakID\tchr\tstart\tend|p1\t1\t500000\t540000|p2\t1\t2500000\t2540000",
    "bins": "chr bin_id bin_start bin_end|1 51 500000 540000|1 251 2500000 2540000",
    "swapped": "chr tad_end tad_start|1 540000 500000|1 2540000 2500000",
}


@pytest.fixture
def maps():
    return Chromosomes({"1": 3_000_123, "2": 3_000_456})


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "x.txt").write_text(text.replace("|", "\n") + "\n")
        return tmp_path / "x.txt"

    return save


@pytest.mark.parametrize("name", LISTS)
def test_every_list_reads_as_the_plain_one(name, saved, maps):
    assert read_blacklist(saved(LISTS[name]), maps).to_numpy().tolist() == ROWS
    assert bool(maps.notes) == (name == "own names")


@pytest.mark.parametrize(
    "header", ["chr first_bin left last_bin right", "chr left right start stop_at"]
)
def test_position_does_not_overrule_a_header(header, saved, maps):
    with pytest.raises(InputError, match="call those that hold the coordinates"):
        read_blacklist(saved(header + "|1 51 500000 54 540000"), maps)


@pytest.mark.parametrize("header", ["", "chrom start end n|"])
def test_numbered_chromosomes_that_start_at_one_are_no_row_names(header, saved, maps):
    rows = read_blacklist(saved(header + "1 1 9000 7|2 1 8000 5"), maps)
    assert rows.to_numpy().tolist() == [["1", 1, 9000], ["2", 1, 8000]]


def test_topdom_lists_more_than_domains(saved, maps):
    text = "chr from.id from.coord to.id to.coord tag size|"
    text += "1 1 0 5 500 gap 500|1 6 500 9 900 domain 400"
    assert read_domains(saved(text), maps).to_numpy().tolist() == [["1", 500, 900, "."]]
    assert "1 rows that are gaps or boundaries" in maps.notes[0]


def test_pairs_from_r_keep_their_other_columns(saved, maps):
    text = "seqnames1 start1 end1 width1 seqnames2 start2 end2 class|1 2 10 20 11 2 50 60 EP"
    listed = read_features(saved(text), maps)
    assert listed.anchors.to_numpy().tolist() == [[1, 10, 20, 1, 50, 60]]
    assert listed.table.iloc[0, 6:].to_dict() == {"width1": "11", "class": "EP"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("chr2 5 9", {}),
        ("2 5 9 p 7 - x", {"name": "p", "strand": "-", "column5": "7", "column7": "x"}),
        ("2 5 9 -", {"strand": "-"}),
        ("kind Strand end chr start|a -1 9 2 5", {"strand": "-", "kind": "a"}),
        (
            "2 5 9 . 7 . 1.5 -1 2",
            {"score": "7", "signalValue": "1.5", "pValue": "-1", "qValue": "2"},
        ),
    ],
)
def test_sites_keep_their_strand_and_other_columns(text, expected, saved, maps):
    plain = {"chrom": "2", "start": 5, "end": 9, "name": ".", "strand": "."}
    assert read_intervals(saved(text), maps).to_dict("records") == [plain | expected]


@pytest.mark.parametrize(
    "source",
    [
        "baseMean\tlog2FoldChange|Sox2\t9\t1.5|Myc\t8\t-2",
        '"","logFC","FDR"|"Sox2",1.5,0.1|"Myc",-2,NA|end of list',
        "Results|gene_id;Symbol;logFC|E1;Sox2;1,5|E2;Myc;−2",
        pd.DataFrame({"logFC": [1.5, -2]}, ["Sox2", "Myc"]),
    ],
)
def test_a_table_by_its_header_and_row_names(source, saved):
    source = saved(source) if isinstance(source, str) else source
    columns, at = read_columns(source, "fold changes", {"lfc": ["log2foldchange|logfc"]})
    assert columns.table.numbers(at["lfc"], "the fold change").tolist() == [1.5, -2]
    assert columns.text(columns.find(*GENE_NAMES, *GENE_IDS, "rowname")).tolist() == ["Sox2", "Myc"]


def test_a_row_of_totals_is_no_gene(saved):
    with pytest.raises(InputError, match="line 3: this is a row of totals"):
        read_columns(saved("gene logFC|Myc 1|Total 1"), "fold changes", {"lfc": ["logfc"]})


def test_a_sheet_with_row_names(saved, tmp_path):
    sheet = read_sheet(saved('"sample" "path" "day"|"1" "a" "a.cool" 0|"2" "b" "b.cool" 2'))
    assert sheet.to_numpy().tolist() == [[x, f"{tmp_path}/{x}.cool", d] for x, d in ("a0", "b2")]


def test_gzip_is_known_by_its_content(tmp_path, maps):
    blocks = gzip.compress(b"1 500000 540000\n") + gzip.compress(b"1 2500000 2540000\n")
    (tmp_path / "x.bed.bgz").write_bytes(blocks + gzip.compress(b""))
    assert read_blacklist(tmp_path / "x.bed.bgz", maps).to_numpy().tolist() == ROWS


def test_a_workbook_is_called_one(tmp_path, maps):
    with zipfile.ZipFile(tmp_path / "x.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    for read in (read_blacklist, read_genes, lambda *both: read_track(*both, 1000)):
        with pytest.raises(InputError, match="is an Excel workbook"):
            read(tmp_path / "x.xlsx", maps)


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (lambda *both: read_blacklist(*both)["end"].tolist(), [9, 3000]),
        (lambda *both: read_genes(*both)["gene"].tolist(), ["4", "6"]),
        (lambda *both: read_track(*both, 2000).values[:2].tolist(), [4, 6]),
    ],
)
def test_a_pipe_is_read(read, expected, tmp_path, maps):
    os.mkfifo(pipe := tmp_path / "pipe")
    data = gzip.compress(b"1 0 9 4\n1 2000 3000 6\nUn 0 5 1\n")
    threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True).start()
    assert read(pipe, maps) == expected
    assert maps.notes[0].startswith(f"In {pipe}, 1 of 3")


def test_contacts_from_a_pipe_are_refused_as_such(tmp_path):
    out, into = os.pipe()
    os.write(into, b"0 0 5\n0 1000 2\n")
    os.close(into)
    with pytest.raises(InputError, match="is a pipe"):
        convert(f"/dev/fd/{out}", tmp_path / "x.mcool", chrom="1")
    os.close(out)


@given(
    st.lists(st.sampled_from([*"µ–−é°±ß’ÅñΔα中 1,\t", "wt", "Müller", "a.cool"]), max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_text_is_decoded_as_it_was_saved(tmp_path_factory, words, encoding):
    path = tmp_path_factory.getbasetemp() / "encoded"
    data = f"sample\tpath\n{' '.join(words)}\n".encode(encoding, "ignore")
    path.write_bytes(data)
    with open_text(path) as file:
        assert file.read() == data.decode(encoding)

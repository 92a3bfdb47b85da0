import gzip

import numpy as np
import pandas as pd
import pybigtools
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coolerdiff import InputError
from coolerdiff.io import tracks
from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import Chromosomes

BINS = Bins({"chr1": 250_123, "chr2": 150_001}, 100_000)
GC = [0.25, 0.5, 0.75, np.nan, 1]
ROWS = "1 0 100000 .25|1 100000 200000 0.5|1 200000 250123 7.5e-1|2 100000 150001 1|Un 0 5 3"
TABLES = {
    "a.bedGraph": "track type=bedGraph\n" + ROWS.replace("|", "\n").replace(" ", "\t"),
    "a.tsv.gz": "chrom\tstart\tend\tGC\n2\t0\t100000\t\n"
    + ROWS.replace("|", "\n").replace(" ", "\t"),
    "a.csv": "GC by bin\n\nChrom;Start;End;GC\r\nchr2;0;100000;#N/A\r\n"
    + ROWS.replace("|", "\r\n").replace(" ", ";").replace(".", ","),
    "first.tsv": "GC end start chrom\n.25 9 0 1\n.5 100009 100000 1\n.75 200009 200000 1\n"
    "1 100009 100000 2\n",
    "a.bed": "chr1 0 100000 a .25\nchr1 100000 200000 b .5\nchr1 200000 250123 c .75\n"
    "chr2 100000 100001 d 1\n",
}


def read_track(source, bins):
    maps = Chromosomes(bins.chromsizes, {}, bins.resolution)
    return tracks.read_track(source, maps, bins.resolution).values


def saved(folder, name, text):
    (folder / name).write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
    return folder / name


def fasta(first=250_123):
    sequences = {
        "1 the first": "GATT" * 25_000 + "gcatNN" * 16_666 + "NNNN" + ("GGCA" * 20_000)[:-1],
        "Un": "ACGT",
        "2": "N" * 100_000 + "C" * 50_001,
    }
    sequences["1 the first"] = sequences["1 the first"][:first]
    return "".join(
        f">{name}\r\n" + "".join(f"{own[k : k + 60]}\r\n" for k in range(0, len(own), 60))
        for name, own in sequences.items()
    )


def bigwig(path, first=250_123):
    rows = [row.split() for row in ROWS.split("|")[:4]]
    rows = [(chrom, int(a), min(int(b), first), float(value)) for chrom, a, b, value in rows]
    pybigtools.open(str(path), "w").write({"1": first, "2": 150_001}, iter(rows))
    return path


@pytest.mark.parametrize("name", TABLES)
def test_every_table_gives_the_same_values(name, tmp_path):
    assert read_track(saved(tmp_path, name, TABLES[name]), BINS) == pytest.approx(GC, nan_ok=True)


def test_a_bigwig(tmp_path):
    assert read_track(bigwig(tmp_path / "a.bigWig"), BINS) == pytest.approx(GC, nan_ok=True)


@pytest.mark.parametrize("at_once", [997, 10**6])
def test_a_fasta_gives_its_gc(at_once, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "_CHARACTERS_AT_ONCE", at_once)
    values = read_track(saved(tmp_path, "a.fa.gz", fasta()), BINS)
    assert values == pytest.approx(GC, nan_ok=True, abs=1e-4)


def test_a_column_is_named_as_in_cooltools(tmp_path):
    path = saved(tmp_path, "a.tsv", "chrom start end n GC\n1 0 9 5 0.25\n1 9 99999 5 0.25001\n")
    assert read_track(f"{path}::gc", BINS)[0] == pytest.approx(0.25, abs=1e-4)
    with pytest.raises(InputError, match="has no column E1"):
        read_track(f"{path}::E1", BINS)
    with pytest.raises(InputError, match="the same value in every row"):
        read_track(f"{path}::n", BINS)


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 89), st.integers(1, 40)), min_size=2, max_size=8))
def test_bins_are_means_over_the_bases(intervals):
    start, width = np.array(intervals).T
    end, values = np.minimum(start + width, 95), np.arange(len(start)) - 2.5
    covers = (np.arange(100) >= start[:, None]) & (np.arange(100) < end[:, None])
    total, covered = (x.reshape(10, 10).sum(axis=1) for x in (values @ covers, covers.sum(axis=0)))
    table = pd.DataFrame({"chrom": "c", "start": start, "end": end, "value": values})
    assert read_track(table, Bins({"c": 95}, 10)) == pytest.approx(
        total / np.where(covered, covered, np.nan), nan_ok=True
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.bed", "NC_1 0 10 1\nNC_1 10 20 2\n", r"no chromosome of .* \(NC_1"),
        ("a.fa", ">NC_1\nACGT\n", r"no chromosome of .* \(NC_1"),
        ("a.bed", "1 0 10 1\n1 300000 300010 2\n", "another assembly"),
        ("a.bed", "1 0 100000 1\n1 100000 200000 2\n1 200000 249000 3\n", "has 249,000 bp"),
        ("a.fa", fasta(249_000), "has 249,000 bp"),
        ("a.fa", ">1\nAC\n>1\nGT\n", "two sequences named 1"),
        ("a.fa", "ACGT\n", "not a FASTA"),
        ("a.bw", "1 0 10 1\n" * 20, "not a bigWig"),
        ("a.bed", "1 0 10\n1 10 20\n", "no column of numbers"),
        ("a.bed", "1 0 10 1\n1 10 20 high\n", "line 2: the value is 'high'"),
    ],
    ids=range(10),
)
def test_a_wrong_file_is_refused_with_the_cause(name, text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_track(saved(tmp_path, name, text), BINS)


def test_a_bigwig_of_another_assembly_or_none(tmp_path):
    with pytest.raises(InputError, match="has 249,000 bp"):
        read_track(bigwig(tmp_path / "a.bw", 249_000), BINS)
    with pytest.raises(InputError, match="cannot read"):
        read_track(tmp_path / "absent.bw", BINS)


def test_maps_that_end_at_a_whole_bin_take_the_true_track(tmp_path):
    rounded = Bins({"chr1": 300_000, "chr2": 200_000}, 100_000)
    assert read_track(bigwig(tmp_path / "a.bw"), rounded) == pytest.approx(GC, nan_ok=True)


def phasing(folder, header, row, n=3, step=100_000):
    """A table of ``n`` rows, and the notes on it. ``row`` has the cells after the third."""
    lines = [
        f"1 {k * step} {k * step + 100_000 * (step == 100_000) + (step != 100_000)} {row}"
        for k in range(n)
    ]
    text = "\n".join([header, *(line.format(k=k, minus=-k) for k, line in enumerate(lines))])
    maps = Chromosomes({"chr1": 300_000}, {}, 100_000)
    path = saved(folder, "a.txt", text.replace(" ", "\t"))
    return tracks.read_track(path, maps, 100_000).values.tolist(), " ".join(maps.notes)


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("#1_usercol 2_usercol 3_usercol 4_pct_at 5_pct_gc 6_num_A", "5_pct_gc"),
        ("chrom start end weight E1 E2", "E1"),
        ("seqnames start end width activity strand", "activity"),
    ],
)
def test_the_column_that_is_plainly_meant_is_taken_and_named(header, named, tmp_path):
    values, notes = phasing(tmp_path, header, "{minus} {k} 1")
    assert values == [0, 1, 2] and f"column {named} is higher" in notes


@pytest.mark.parametrize(
    ("header", "row", "listed"),
    [
        ("chrom start end a b", "{k} {minus}", "columns a, b;"),
        ("", "{k} {minus}", "columns 4, 5;"),
        ("chrom start end weight", "{k}", "column weight;"),
    ],
)
def test_columns_in_doubt_are_listed(header, row, listed, tmp_path):
    with pytest.raises(InputError, match=listed):
        phasing(tmp_path, header, row)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", ""),
        ("", "peak{k} {k}"),
        ("", "{k} {k} +"),
        ("", ". {k} . 5.5 -1 2"),
        ("", ". {k} . 5 9 7 250"),
        ("chr start end length abs_summit pileup", "1 {k} {k}"),
    ],
)
def test_peaks_count_by_their_density(header, row, tmp_path):
    values, notes = phasing(tmp_path, header, row, n=5, step=30_000)
    assert values == [4, 1, 0] and "taken for peaks" in notes


@pytest.mark.parametrize("starts", [(0, 50_000, 240_000), (0, 1000, 2000)])
def test_a_sparse_bedgraph_may_end_with_a_short_row(starts, tmp_path):
    text = "".join(f"1 {s} {s + w} {w}\n" for s, w in zip(starts, (1000, 1000, 10), strict=True))
    assert read_track(saved(tmp_path, "a.bg", text), BINS)[0] == pytest.approx(1000, abs=5)


def test_ncbi_titles_name_the_chromosomes(tmp_path):
    text = fasta().replace(">1 the first", ">NC_1.1 Mus musculus chromosome 1, GRCm39")
    text = text.replace(">Un", ">NT_5.1 Mus musculus chromosome 1 unlocalized genomic scaffold")
    text = text.replace(">2", ">NT_2.1 Mus musculus chromosome 2")
    values = read_track(saved(tmp_path, "genome", text), BINS)
    assert values == pytest.approx(GC, nan_ok=True, abs=1e-4)

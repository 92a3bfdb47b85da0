"""Views, blacklists, loop lists and sheets as people save them."""

import contextlib
import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coolerdiff import InputError, convert
from coolerdiff.experiment.sheet import read_sheet
from coolerdiff.io.chromosomes import Chromosomes, match_names
from coolerdiff.io.text import reader as text
from coolerdiff.io.text.intervals import (
    parse_range,
    read_blacklist,
    read_chromsizes,
    read_features,
    read_view,
)
from coolerdiff.units import format_bp, parse_bp

SIZES = {"chr1": 3_000_000, "chr2": 2_000_000}
MAPS = Chromosomes(SIZES)
TABLES = {
    "view": "chrom\tstart\tend\tname\nchr2\t0\t1000000\tNA\nchr1\t500\t2000\tq\n",
    "loops": "chrom1\tstart1\tend1\tchrom2\tstart2\tend2\tid\nchr1\t900\t1000\tchr1\t10\t20\t007\n",
    "sheet": "sample\tpath\tgroup\nNA\ta.cool\twt\nb\tb.mcool::resolutions/5\tko\n",
}
READERS = {
    "view": lambda path: read_view(path, MAPS),
    "loops": lambda path: read_features(path, MAPS).table.iloc[:, :7].set_axis(range(7), axis=1),
    "sheet": lambda path: read_sheet(path).set_axis(range(3), axis=1),
}
SAVED = {
    "commas": lambda t: t.replace("\t", ","),
    "semicolons": lambda t: t.replace("\t", ";"),
    "blanks": lambda t: t.replace("\t", "  "),
    "windows": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "old mac": lambda t: t.replace("\n", "\r"),
    "quoted": lambda t: '"' + t.replace("\t", '","').replace("\n", '"\n"')[:-1],
    "empty rows": lambda t: "\n" + t.replace("\n", "\n\t\t\n\n"),
    "empty columns": lambda t: t.replace("\n", "\t\t\n"),
    "title": lambda t: "Regions of run 2, final\n\n" + t,
    "comments": lambda t: 'browser hide all\ntrack name="x"\n# sample and path\n' + t + "# end\n",
    "commented header": lambda t: "#" + t,
    "upper case": lambda t: t.partition("\n")[0].upper() + "\n" + t.partition("\n")[2],
}


@pytest.mark.slow
@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", TABLES)
def test_saved_forms_read_like_the_clean_one(tmp_path, kind, saved):
    (tmp_path / "clean").write_text(TABLES[kind])
    (tmp_path / "saved.gz").write_bytes(gzip.compress(SAVED[saved](TABLES[kind]).encode()))
    pd.testing.assert_frame_equal(
        READERS[kind](tmp_path / "saved.gz"), READERS[kind](tmp_path / "clean")
    )


def test_values(tmp_path):
    for kind, content in TABLES.items():
        (tmp_path / kind).write_text(content)
    view = [["chr1", 500, 2000, "q"], ["chr2", 0, 1_000_000, "NA"]]
    assert read_view(tmp_path / "view", MAPS).to_numpy().tolist() == view
    shuffled = pd.DataFrame(view, columns=["chrom", "start", "end", "name"]).iloc[::-1, ::-1]
    assert read_view(shuffled, MAPS).to_numpy().tolist() == view
    anchors = read_features(tmp_path / "loops", MAPS).anchors
    assert anchors.to_numpy().tolist() == [[0, 900, 1000, 0, 10, 20]]
    assert read_sheet(tmp_path / "sheet").to_numpy().tolist() == [
        ["NA", f"{tmp_path}/a.cool", "wt"],
        ["b", f"{tmp_path}/b.mcool::resolutions/5", "ko"],
    ]
    (tmp_path / "bed").write_text("1\t1e+05\t1,000,000\nUn\t0\t5\n")
    assert read_blacklist(tmp_path / "bed", MAPS).to_numpy().tolist() == [["chr1", 10**5, 10**6]]


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("view", "chr1\t0\t100\nchr1\t50\t200\n", "line 2: the region overlaps"),
        ("view", "chr1\t0\t1x0\nchr1\t200\t300\n", "line 1"),
        ("view", "chr1\t0\t100\nchr1\t200\t1.08E+06\n", "line 2: the end is '1.08E"),
        ("view", "chr1\t0\t100\nchr1\t200\t1.000\n", "line 2"),
        ("view", "chr1\t0\t9000000\n", "another assembly"),
        ("view", "chr1\t0\t100\n#REF!\t200\t300\n", "line 2: the chromosome is #REF!"),
        ("view", "chr1\tNA\tNA\nchr1\t200\t300\n", "line 1"),
        ("sheet", "sample\tpath\na\tx\n#N/A\n", "line 3: the path is missing"),
        ("view", "chr1\t100\t0\n", "after the end"),
        ("view", "chrI\t0\t100\n", "no chromosome"),
        ("loops", "chr1\t0\t100\n", "does not hold"),
        ("sheet", "name\tfile\na\tb\n", "sample and path"),
        ("sheet", "sample\tpath\na\tx\nb\tx\n", "line 3: x is listed twice"),
        ("sheet", "sample\tpath\na\n", "path is missing"),
        ("sheet", "sample,path\na,x,y\n", "more fields"),
    ],
)
def test_faults_are_named(tmp_path, kind, content, cause):
    (tmp_path / "x").write_text(content)
    with pytest.raises(InputError, match=cause):
        READERS[kind](tmp_path / "x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["x.txt", "x.txt.gz"])
def test_encodings_of_spreadsheets(tmp_path, encoding, name):
    data = "chr1\t0\t100\t5 µM – café\r\n".encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    view = read_view(tmp_path / name, MAPS)
    assert view.to_numpy().tolist() == [["chr1", 0, 100, "5 µM – café"]]


@pytest.mark.parametrize("separator", "\t,;")
def test_a_quoted_cell_may_have_two_lines(tmp_path, separator):
    rows = 'chr1|0|100|"a ""b"",\r\nc"\nchr1|200|300|"d\nchr1|400|500|e"f\n'.replace("|", separator)
    (tmp_path / "x").write_text(rows)
    assert read_view(tmp_path / "x", MAPS)["name"].tolist() == ['a "b", c', '"d', 'e"f']
    (tmp_path / "x").write_text(rows + f"chr1{separator}x")
    with pytest.raises(InputError, match="line 5"):
        read_view(tmp_path / "x", MAPS)


@pytest.mark.parametrize("gap", "\t ;")
@pytest.mark.parametrize("mark", ",' \xa0\u202f.")
def test_grouped_digits_are_read_or_refused(tmp_path, gap, mark):
    (tmp_path / "x").write_text(f"a{gap}1{mark}200{mark}000\n", "utf-8")
    if mark == "." or gap == mark:
        with pytest.raises(InputError):
            read_chromsizes(tmp_path / "x")
    else:
        assert read_chromsizes(tmp_path / "x") == {"a": 1_200_000}


@given(
    st.lists(st.lists(st.text('a1 #"', max_size=3), min_size=2, max_size=3), max_size=4),
    st.sampled_from("\t, "),
)
def test_the_quick_path_equals_the_slow_one(tmp_path_factory, rows, gap):
    path = tmp_path_factory.getbasetemp() / "rows"
    path.write_text("".join(gap.join(row) + "\n" for row in [["x", "y"], *rows]))
    layout = text.Dialect(None if gap == " " else gap, 1, ["x", "y"], [])
    quick = {
        line: "|".join(row).rstrip("|")
        for piece in text.read_pieces(path, layout)
        for line, *row in piece.cells.itertuples()
    }
    assert quick == {line: "|".join(row) for line, row in text.read_rows(path, layout)}


def test_huge_files_are_refused(tmp_path):
    with (tmp_path / "x").open("wb") as file:
        file.truncate(text.MAX_TEXT_BYTES + 1)
    (tmp_path / "x.gz").write_bytes(gzip.compress(b"a" * 3_000_000))
    for read, name in ((READERS["view"], "x"), (read_sheet, "x.gz")):
        with pytest.raises(InputError, match="too large"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "header", "n_columns"),
    [
        ("CH12_loops_Rao.bed", 0, 6),
        ("postprocessed_pixels_5000.bedpe", 0, 10),
        ("WT_5kbLoops.head.txt", 1, 15),
    ],
)
def test_published_loop_lists(data, name, header, n_columns):
    path = data / "hic/formats" / name
    features = read_features(
        path, Chromosomes({f"chr{n}": 3 * 10**8 for n in [*range(1, 23), "X", "Y"]})
    )
    rows = [line.split("\t") for line in path.read_text().splitlines()[header:]]
    assert features.table.to_numpy().tolist() == rows
    assert features.table.shape[1] == n_columns
    assert (features.anchors["chrom1"] >= 0).all()


WORDS = [
    *[
        "chr1",
        "2",
        "0",
        "1",
        "100",
        "5000",
        "-5",
        "1e99",
        "1e3",
        "2.5",
        "nan",
        "NA",
        "chrom",
        "start",
        "end",
        "sample",
        "path",
        "name",
        "#",
        "~x",
        "é",
    ],
    '"',
    "",
    "9" * 30,
]
ROWS = st.lists(st.lists(st.sampled_from(WORDS), max_size=7), max_size=5)
NEARLY_TABLES = st.builds(
    lambda start, rows, gap: (start + "\n".join(gap.join(row) for row in rows)).encode(),
    st.sampled_from(["", "chr1\t0\t100\t5\n", *TABLES.values()]),
    ROWS,
    st.sampled_from("\t\t, ;"),
)


@pytest.mark.slow
@settings(max_examples=300)
@given(NEARLY_TABLES | st.binary(max_size=40))
def test_any_text_gives_a_result_or_our_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzz"
    path.write_bytes(content)
    others = (
        lambda p: read_blacklist(p, MAPS),
        read_chromsizes,
        lambda p: convert(p, f"{p}.mcool", force=True),
    )
    for read in (*READERS.values(), *others):
        with contextlib.suppress(InputError):
            assert read(path) is not None


@given(st.text("chr1:-,.0123kMbe ", max_size=14))
def test_any_range_is_inside_its_chromosome_or_refused(tail):
    with contextlib.suppress(InputError):
        chrom, start, end = parse_range("chr1" + tail, SIZES)
        assert 0 <= start < end <= SIZES[chrom]


def test_ranges_lengths_and_names():
    assert parse_range("2:1,000-1.5M", SIZES) == ("chr2", 1000, 1_500_000)
    assert parse_range("HLA:1-2", {"HLA:1-2": 9}) == ("HLA:1-2", 0, 9)
    assert [parse_bp(x) for x in (10_000, "10kb", "10 K", "10,000", "0.01Mb", 1e4)] == [10_000] * 6
    assert [format_bp(x) for x in (500, 2500, 10**6)] == ["500 bp", "2.5 kb", "1 Mb"]
    assert match_names(["MT", "Chr1", "1", "chr", "x"], ["chrM", "1", "chr1", "chr"]) == {
        "MT": "chrM",
        "1": "1",
        "chr": "chr",
    }

"""Files as people save them, and files that cannot be used."""

import contextlib
import gzip
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import refusal, run

from coolerdiff.chicago.auditing.call_lists import examine_calls
from coolerdiff.chicago.auditing.cohort import read_sheet
from coolerdiff.chicago.auditing.run import Request
from coolerdiff.chicago.auditing.sources import open_runs
from coolerdiff.chicago.auditing.table import SCHEMA
from coolerdiff.chicago.formats.counts import name_replicates
from coolerdiff.chicago.formats.design_folder import open_design
from coolerdiff.chicago.formats.settings_file import given_settings
from coolerdiff.chicago.model.pairs import TRANS, Pairs
from coolerdiff.chicago.settings import Settings
from coolerdiff.errors import InputError
from coolerdiff.io.text import reader

RMAP = "1\t1\t1000\t1\n1\t1001\t100000\t2\n1\t100001\t101000\t3\nX\t1\t500\t4\n"
BAITMAP = "1\t1\t1000\t1\tNA\nX\t1\t500\t4\tGata1\n"
CHINPUT = (
    "baitID\totherEndID\tN\totherEndLen\tdistSign\n"
    "1\t3\t12\t999\t100000\n1\t4\t2\t499\tNA\n4\t1\t2\t999\tNA\n"
)
SETTINGS = "minNPerBait\t100\nremoveAdjacent\tFALSE\nmaxLBrownEst\t1000000\n"
IBED = (
    "bait_chr\tbait_start\tbait_end\tbait_name\totherEnd_chr\totherEnd_start\totherEnd_end\t"
    "otherEnd_name\tN_reads\tscore\n"
    "1\t1\t1000\tA\t1\t100001\t101000\t.\t12\t7.25\n1\t1\t1000\tA\tX\t1\t500\tB\t2\t5\n"
)
TABLE = "\t".join(SCHEMA.names) + "\n1\t3\t100000\t12\tFALSE\t[0,1]\t[2,5]" + "\t1.5" * 7 + "\n"
SHEET = "sample\trun\treplicates\nfirst\ta.ibed\ta.ibed,table.tsv\nsecond\ttable.tsv\t\n"
FILES = {
    "x.rmap": RMAP,
    "x.baitmap": BAITMAP,
    "a.chinput": CHINPUT,
    "settings": SETTINGS,
    "a.ibed": IBED,
}


def quoted(text):
    return "".join('"' + line.replace("\t", '","') + '"\n' for line in text.splitlines())


FORMS = {
    "clean": str,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "commas": lambda text: text.replace("\t", ","),
    "semicolons": lambda text: text.replace("\t", ";").replace("7.25", "7,25"),
    "blanks": lambda text: text.replace("\t", "   "),
    "padded": lambda text: text.replace("\t", " \t "),
    "quoted": quoted,
    "trailing tabs": lambda text: text.replace("\n", "\t\t\n"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\t\t\t\n\n"),
    "comments": lambda text: "## made by hand\n" + text.replace("\n", "\n# a note\n"),
    "title": lambda text: "My capture experiment\n\n" + text,
    "no last line end": str.rstrip,
    "other case": lambda text: (
        text.replace("baitID", "BAITID").replace("minN", "minn").replace("score", "Score")
    ),
    "R's numbers": lambda text: (
        text.replace("\t100000", "\t1e+05").replace("1e+050", "1e+06").replace("1e+051", "100001")
    ),
    "empty for NA": lambda text: text.replace("9\tNA", "9\t"),
}


def write(folder, **changed):
    for name, text in (FILES | changed).items():
        (folder / name).write_bytes(text.encode())


def read_all(folder):
    design = open_design(folder, {})
    pairs = Pairs.join(name_replicates(folder / "a.chinput", None)[0].read(design))
    return (
        design.fragments,
        pairs,
        given_settings(folder / "settings"),
        examine_calls(folder / "a.ibed", []),
    )


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_alike(tmp_path, form):
    write(tmp_path, **{name: FORMS[form](text) for name, text in FILES.items()})
    fragments, pairs, settings, calls = read_all(tmp_path)
    assert fragments.chromosomes == ["1", "X"]
    assert fragments.end.tolist() == [1000, 100_000, 101_000, 500]
    assert fragments.bait_names.tolist() == ["NA", "Gata1"]
    assert [pairs.bait.tolist(), pairs.other.tolist()] == [[0, 0, 1], [2, 3, 0]]
    assert [pairs.count.tolist(), pairs.distance.tolist()] == [[12, 2, 2], [100_000, TRANS, TRANS]]
    assert settings == {"minNPerBait": 100, "removeAdjacent": False, "maxLBrownEst": 1_000_000}
    assert calls.tables["threshold_scan"]["calls"][:4].tolist() == [2, 1, 1, 0]
    assert calls.runs["a"]["calls"] == 2


@pytest.mark.slow
def test_order_of_rows_and_columns_and_size_of_pieces_do_not_matter(study, tmp_path, monkeypatch):
    design = open_design(study / "design", {})
    expected = Pairs.join(name_replicates(study / "rep1.chinput", None)[0].read(design))
    rows = pd.read_csv(study / "rep1.chinput", sep="\t", dtype=str, na_filter=False)
    rows.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(tmp_path / "a.chinput.gz")
    monkeypatch.setattr(reader, "_PIECE", 50_000)
    pairs = Pairs.join(name_replicates(tmp_path / "a.chinput.gz", None)[0].read(design))
    np.testing.assert_equal(vars(pairs), vars(expected))


def test_numbers_in_settings_as_people_write_them(tmp_path):
    (path := tmp_path / "s").write_text(
        "maxLBrownEst = 1,200,000\nweightBeta;−2,5  # fitted\n", "utf-8"
    )
    assert given_settings(path) == {"maxLBrownEst": 1_200_000, "weightBeta": -2.5}
    for ambiguous in ("weightAlpha 34,116", "binsize 20.000"):
        path.write_text(ambiguous)
        with pytest.raises(InputError, match="must be a"):
            given_settings(path)


def test_annotation_in_a_peak_matrix_is_no_sample(study, tmp_path):
    rows = pd.read_csv(study / "run/peakmatrix.txt", sep="\t")
    rows.assign(kind="enhancer", clusterID=30).to_csv(tmp_path / "peaks.csv", index=False)
    findings = examine_calls(tmp_path / "peaks.csv", [])
    assert findings.replicates["names"] == ["rep1", "rep2"]
    assert findings.runs["rep2"]["calls"] == (rows["rep2"] >= 5).sum()


def test_settings_name_the_columns(tmp_path):
    write(
        tmp_path,
        **{"x.baitmap": "X\t1\t500\tGata1\t+\t4\n", "a.chinput": "b,o,n,l,d\n4,1,2,999,NA\n"},
    )
    columns = dict(
        zip(
            ["baitIDcol", "otherEndIDcol", "Ncol", "otherEndLencol", "distcol"],
            "bonld",
            strict=True,
        )
    )
    design = open_design(tmp_path, {"baitmapFragIDcol": 6, "baitmapGeneIDcol": 4, **columns})
    assert design.fragments.bait_names.tolist() == ["Gata1"]
    assert name_replicates(tmp_path / "a.chinput", None)[0].read(design)[0].count.tolist() == [2]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("x.baitmap", "X\t", "chrX\t", "line 2: bait 4 is on 'chrX', but in .* on 'X'"),
        ("x.baitmap", "\t4\t", "\t9\t", "line 2: ID 9 is not in"),
        ("x.baitmap", "500", "600", "bait 4 spans 1-600, but in .* 1-500"),
        ("x.baitmap", "\t4\t", "\t1\t", "ID 1 is listed twice"),
        ("x.rmap", "\t3\n", "\t2\n", "line 3: ID 2 is listed twice"),
        ("x.rmap", "\t2\n", "\t7\n", "IDs must rise"),
        ("x.rmap", "\t4\n", "\t400000000\n", "IDs must be from 0 to 100,000,000"),
        ("x.rmap", "101000", "3000000000", "line 3: end is '3000000000'"),
        ("a.chinput", "4\t1\t2", "2\t1\t2", "line 4: bait 2 is not in the baitmap"),
        ("a.chinput", "1\t3\t", "1\t77\t", "line 2: other end 77 is not in the rmap"),
        ("a.chinput", "100000", "10000", "line 2: the distance from 1 to 3 .* truncated"),
        ("a.chinput", "499", "4990", "line 3: the length of 4"),
        ("a.chinput", "\t12\t", "\t-1\t", "line 2: the count is negative"),
        ("a.chinput", "\t12\t", "\t1.5\t", "line 2: N is '1.5'"),
        ("a.chinput", "2\t999\tNA\n", "2", "line 4: otherEndLen is missing; .* truncated"),
        ("a.chinput", "4\t1\t2\t999", "1\t4\t2\t499", "pair of 1 and 4 twice"),
        ("a.chinput", "\n4\t", "\n#REF!\t", "line 4: baitID is '#REF!'"),
        ("a.chinput", "\tN\t", "\treads\t", "does not hold a chinput"),
        ("settings", "minNPerBait", "minNPerBiat", "line 1: .* did you mean minNPerBait"),
        ("settings", "100\n", "many\n", "minNPerBait must be a whole number"),
        ("settings", "FALSE", "FALSE\nminNPerBait 5", "line 3: minNPerBait is set twice"),
        ("a.ibed", "7.25", "high", "line 2: score is 'high'"),
    ],
)
def test_faults_are_named(tmp_path, name, old, new, message):
    write(tmp_path, **{name: FILES[name].replace(old, new)})
    with pytest.raises(InputError, match=message):
        read_all(tmp_path)


def test_swapped_maps(inputs):
    assert "swapped" in refusal("chicago", "design", "design/x.baitmap", "design/x.rmap", "-o", "d")


@pytest.mark.slow
@pytest.mark.parametrize("cut", ["in a line", "between lines", "zipped"])
def test_truncated_chinput(inputs, cut):
    whole = Path("rep2.chinput").read_bytes()
    end = whole.index(b"\n", len(whole) // 2)
    if cut == "zipped":
        inputs[3] = "rep2.chinput.gz"
        Path(inputs[3]).write_bytes(gzip.compress(whole, 1)[:50_000])
    else:
        Path(inputs[3]).write_bytes(whole[: end + (1 if cut == "between lines" else 9)])
    line = refusal(*inputs)
    assert "rep2.chinput" in line
    assert "truncated" in line
    assert "truncated" in refusal(*inputs[:2], *inputs[3:])
    assert not Path("run").exists()


@pytest.mark.slow
def test_a_replicate_may_lack_the_last_chromosome(inputs, experiment):
    counts = experiment.counts()
    counts[:, experiment.chrom == 2] = counts[experiment.chrom[experiment.baits] == 2] = 0
    experiment.chinput(counts).to_csv("rep2.chinput", sep="\t", index=False)
    baits = np.sum(experiment.chrom[experiment.baits] < 2)
    assert f"rep2: {baits} of {baits} baits" in run(*inputs).stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("minNPerBait 900000", "every bait of rep1.chinput is filtered out: .* lower minNPerBait"),
        ("minFragLen 9000", "filtered out: .* change minFragLen and maxFragLen"),
        ("binsize 2\nmaxLBrownEst 100", "filtered out: .* raise maxLBrownEst"),
        ("binsize 500000", "only 3 distance bins .* lower binsize"),
        ("binsize 100", "must be 1 to 1,000 times binsize"),
        ("weightBeta 2", "weightBeta must be negative"),
    ],
)
def test_settings_that_leave_nothing(inputs, settings, message):
    Path("settings").write_text(settings)
    assert re.search(message, refusal(*inputs))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--names", "../up,b"], "plain file name"),
        (["--names", "merged,b"], "cannot be called 'merged'"),
        (["--names", "a"], "2 replicates but 1 names"),
        (["./rep1.chinput"], "listed twice"),
        (["absent.chinput"], "does not exist"),
        (["--weights", "settings"], "does not set weightAlpha"),
        (["--weights", "fitted"], "default, fit or a settings file"),
        (["--cutoff", "nan"], "above 0"),
        (["--design", "."], "no .rmap"),
        (["rep1.chinput"] * 99, "1 to 100 replicates"),
    ],
)
def test_bad_options(inputs, more, message):
    assert message in refusal(*inputs, *more)


def test_files_past_the_limits_are_refused_unread(inputs):
    os.truncate("rep1.chinput", reader.MAX_STREAM_BYTES + 1)
    assert "limit of 200 GB" in refusal(*inputs)
    os.truncate("design/x.rmap", 3 * 10**9)
    assert "limit of 2 GB" in refusal(*inputs)


TOKENS = [
    "\t",
    "\n",
    ",",
    " ",
    '"',
    "#",
    "NA",
    "-",
    "0",
    "9" * 12,
    "1e9",
    "é",
    "\0",
    "{",
    "inf",
    "\r",
]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*FILES, "table.tsv", "sheet.tsv"])
@given(
    st.lists(
        st.tuples(st.integers(0, 250), st.integers(0, 12), st.sampled_from(TOKENS) | st.text()),
        max_size=4,
    )
)
def test_damage_gives_a_result_or_our_error(tmp_path_factory, name, edits):
    folder, files = (
        tmp_path_factory.mktemp("fuzz"),
        FILES | {"table.tsv": TABLE, "sheet.tsv": SHEET},
    )
    text = files[name]
    for at, length, new in edits:
        at %= len(text) + 1
        text = text[:at] + new + text[at + length :]
    write(folder, **files | {name: text})
    with contextlib.suppress(InputError):
        if name == "settings":
            assert Settings().updated(given_settings(folder / name)).n_bins >= 1
        elif name == "table.tsv":
            source, _ = open_runs(folder / name, [], None, {}, folder)
            assert (next(source.table.chunks("N"))["N"] > 0).all()
        elif name == "sheet.tsv":
            requests = read_sheet(folder / name, Request(folder, (), None, {}, 1, 0))
            assert all(request.run.exists() for request in requests.values())
        elif name == "a.ibed":
            assert examine_calls(folder / name, []).runs["a"]["calls"] <= len(text.splitlines())
        else:
            design = open_design(folder, {})
            pairs = Pairs.join(name_replicates(folder / "a.chinput", None)[0].read(design))
            assert (np.diff(pairs.keys) > 0).all()
            assert (pairs.count > 0).all()


def test_a_copy_of_a_replicate_is_refused(inputs):
    Path("copy.chinput").write_bytes(Path("rep1.chinput").read_bytes())
    assert "copy.chinput is a copy of rep1.chinput" in refusal(*inputs, "copy.chinput")


def test_a_quote_in_a_name_of_an_ibed_is_an_ordinary_character(tmp_path):
    header, *rows = (line.split("\t") for line in FILES["a.ibed"].splitlines())
    rows[0][3], rows[-1][3] = '"open', 'shut"'
    (tmp_path / "a.ibed").write_text("".join("\t".join(row) + "\n" for row in (header, *rows)))
    assert examine_calls(tmp_path / "a.ibed", []).runs["a"]["calls"] == 2

"""``retest`` gives what a fresh ``compare`` gives, without the maps."""

import shutil

import cooler
import numpy as np
import pandas as pd
import pytest
from support import refusal, run

import coolerdiff
from coolerdiff.result.tables import TABLES

pytestmark = pytest.mark.slow
OPTIONS = {"resolutions": "20kb,40kb", "report": False}
CONTRAST = ("condition", "wt", "ko")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    sizes = {"chromsizes": "24Mb,6Mb,4Mb,4Mb", "resolution": "20kb", "zooms": "40kb", "reads": "6M"}
    return coolerdiff.simulate(tmp_path_factory.mktemp("retest") / "maps", **sizes)


@pytest.fixture(scope="module")
def sheet(made):
    columns = {"sample": ["a", "b", "c", "d"], "path": [*made.reference, *made.test]}
    columns |= {"condition": ["wt", "wt", "ko", "ko"], "batch": ["1", "2", "1", "2"]}
    return pd.DataFrame(columns | {"day": ["0", "1", "3", "4"]}).astype(str)


@pytest.fixture(scope="module")
def first(made, sheet, tmp_path_factory):
    """A result whose maps are gone."""
    folder = tmp_path_factory.mktemp("first")
    copies = [shutil.copy(path, folder) for path in sheet["path"]]
    options = {"samples": sheet.assign(path=copies), "contrast": CONTRAST, **OPTIONS}
    result = coolerdiff.compare(output=folder / "out", **options)
    for path in folder.glob("*.mcool"):
        path.unlink()
    return result


def assert_same(own, fresh):
    def contents(result):
        files = (
            path for path in result.path.rglob("*") if path.suffix in (".tsv", ".bedpe", ".bw")
        )
        return {path.relative_to(result.path): path.read_bytes() for path in files}

    ours, theirs = contents(own), contents(fresh)
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []
    for size in own.resolutions:
        one, other = (cooler.Cooler(f"{x.diff_path}::resolutions/{size}") for x in (own, fresh))
        pd.testing.assert_frame_equal(one.pixels()[:], other.pixels()[:])
        pd.testing.assert_frame_equal(one.bins()[:], other.bins()[:])
    for key in ("analyses", "resolutions", "duplication"):
        assert own.info[key] == fresh.info[key]


@pytest.mark.parametrize(
    "options",
    [
        {"fdr": 0.01},
        {"fdr": 0.2, "min_lfc": "0.1,loops=0.5,compartments=1"},
        {"contrast": ("condition", "ko", "wt"), "design": "~ batch + condition"},
        {"contrast": ("batch", "1", "2")},
        {"term": "day", "numeric": "day"},
        {"term": "day"},
    ],
    ids=lambda options: "-".join(options),
)
def test_it_equals_a_fresh_comparison(first, sheet, options, tmp_path):
    own = coolerdiff.retest(first, tmp_path / "own", **options)
    asked = options if "term" in options else {"contrast": CONTRAST} | options
    fresh = coolerdiff.compare(output=tmp_path / "fresh", samples=sheet, **asked, **OPTIONS)
    assert_same(own, fresh)
    assert all(len(first.read(TABLES[name])) for name in ("loops", "trans", "compartments"))


def test_genes_come_later_and_stay(first, made, sheet, tmp_path):
    own = coolerdiff.retest(first, tmp_path / "own", genes=made.genes)
    options = {"samples": sheet, "contrast": CONTRAST, "genes": made.genes, **OPTIONS}
    assert_same(own, coolerdiff.compare(output=tmp_path / "fresh", **options))
    assert own.compartments()["phased"].any()
    assert_same(coolerdiff.retest(own, tmp_path / "again"), own)
    assert not coolerdiff.retest(first, tmp_path / "without").findings("genes")


@pytest.mark.parametrize(
    ("fixed", "changed"),
    [
        (
            {"features": "truth", "domains": "domains"},
            {"dispersion": 0.01, "min_lfc": {"features": 0.3}},
        ),
        ({"method": "hicdiff", "normalize": "joint"}, {"alpha": 0.01, "min_lfc": 1}),
        ({"method": "hiccompare"}, {"fdr": 0.2}),
    ],
)
def test_two_maps_are_tested_again(made, fixed, changed, tmp_path):
    domains = pd.DataFrame({"chrom": "chr1", "start": [0, 10**6], "end": [10**6, 2 * 10**6]})
    given = {"truth": made.truth, "domains": domains}
    options = {name: given.get(value, value) for name, value in fixed.items()} | OPTIONS
    pair = made.reference[0], made.test[0]
    before = coolerdiff.compare(*pair, **options)
    own = coolerdiff.retest(before, tmp_path / "own", **changed)
    assert_same(own, coolerdiff.compare(*pair, **options, **changed))
    assert len(own.calls("20kb")) != len(before.calls("20kb"))


def test_maps_are_linked_or_said_to_be_missing(first, tmp_path):
    swapped = coolerdiff.retest(first, tmp_path / "swapped", contrast=("condition", "ko", "wt"))
    assert all(swapped.maps[name].samefile(first.maps[name]) for name in ("wt", "ko"))
    said = run(
        "retest", first.path, "--contrast", "batch", "1", "2", "-o", tmp_path / "other"
    ).stdout
    assert "no normalized maps, because none was written of 1" in said
    assert coolerdiff.Result(tmp_path / "other").maps == {}


def test_another_contrast_moves_nothing_in_the_first(first, sheet, tmp_path):
    both = coolerdiff.compare_contrasts(
        sheet, [CONTRAST, ("day", "0", "3")], tmp_path / "a", **OPTIONS
    )
    assert_same(both[0], first)
    again = coolerdiff.retest(tmp_path / "a", tmp_path / "b")
    for own, fresh in zip(again, both, strict=True):
        assert_same(own, fresh)
    alone = coolerdiff.retest(both[1], tmp_path / "c", contrast=CONTRAST)
    assert alone.maps["ko"].samefile(both[0].maps["ko"])


def test_two_lists_get_their_sheet_later(made, sheet, tmp_path):
    listed = coolerdiff.compare(made.reference, made.test, names="a,b,c,d", **OPTIONS)
    asked = {"design": "~ batch + condition", "contrast": CONTRAST}
    with pytest.raises(coolerdiff.InputError, match="give one with --samples"):
        coolerdiff.retest(listed, tmp_path / "own", **asked)
    with pytest.raises(coolerdiff.InputError, match="lacks d"):
        coolerdiff.retest(listed, tmp_path / "own", samples=sheet[:3], **asked)
    own = coolerdiff.retest(listed, tmp_path / "own", samples=sheet[::-1], **asked)
    assert_same(own, coolerdiff.compare(samples=sheet, **asked, **OPTIONS))


def test_a_limit_acts_on_its_own_analysis_alone(first, tmp_path):
    own = coolerdiff.retest(first, tmp_path / "own", min_lfc={"loops": 1})
    assert np.nansum(own.loops()["pvalue"]) > np.nansum(first.loops()["pvalue"])
    pd.testing.assert_frame_equal(own.boundaries(), first.boundaries())
    pd.testing.assert_frame_equal(own.calls("20kb"), first.calls("20kb"))
    assert "needs a log2 change beyond 1 for loops" in own.summary()
    assert "also needs" not in first.summary()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--dispersion", "0.1"], "with replicates it is estimated"),
        (["--min-lfc", "lops=1"], "for some of"),
        (["--min-lfc", "0,5"], "decimals with a point"),
        (["--min-lfc", "loops=-1"], "between 0 and 30"),
        (["--max-dist", "1Mb"], "No such option"),
        (["--contrast", "condition", "wt", "other"], "has no level"),
    ],
)
def test_what_cannot_act_is_refused(first, words, cause, tmp_path):
    assert cause in refusal("retest", first.path, *words, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_earlier_result_is_never_replaced(first):
    assert "holds the input" in refusal("retest", first.path, "-f", "-o", first.path)

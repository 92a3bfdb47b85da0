"""``chicago compare``: its inputs, its designs and its outputs."""

import shutil
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
import pytest
from chicago.conditions import Conditions, called, compared, score
from chicago.experiment import SETTINGS, Experiment
from matplotlib.figure import Figure
from scipy import stats
from support import refusal, run

from coolerdiff import chicago, plot
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.result.wording import meaning

pytestmark = pytest.mark.slow

PEAK = ["baitID", "first_otherEndID", "last_otherEndID"]
NAMES = ["a1", "a2", "a3", "b1", "b2", "b3"]


@pytest.fixture(scope="module")
def world():
    world = Conditions(baits=80, fragments=1000)
    world.baitmap["name"] = [f"G{k}-001,<b>$x{k // 2}$" for k in range(80)]
    return world


@pytest.fixture(scope="module")
def counts(world):
    return {name: world.sample(name[0] == "b") for name in NAMES}


@pytest.fixture(scope="module")
def result(world, counts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conditions")
    paths = list(map(str, world.save(folder, **counts)))
    sides = ",".join(paths[:3]), ",".join(paths[3:])
    said = run("chicago", "compare", *sides, "--design", folder / "design", "-o", folder / "first")
    result = chicago.Comparison((folder / "first").rename(folder / "moved"))
    assert result.summary() in said.stdout
    return result


@pytest.fixture
def files(result, tmp_path, monkeypatch):
    """The current folder holds a copy of the inputs."""
    ignored = shutil.ignore_patterns("moved")
    shutil.copytree(result.path.parent, tmp_path, dirs_exist_ok=True, ignore=ignored)
    monkeypatch.chdir(tmp_path)
    return [f"{name}.chinput" for name in NAMES]


def test_planted_changes_are_found_in_cis_and_trans(result, world):
    peaks, truth = result.interactions(), world.truth
    recall, false = score(peaks, truth)
    assert recall > 0.9
    assert false < 0.1
    assert score(peaks[peaks.chrom1 != peaks.chrom2], truth[truth.trans])[0] > 0.6
    assert called(result).log2fc.abs().median() == pytest.approx(1.4, abs=0.2)
    np.testing.assert_allclose(peaks.qvalue, stats.false_discovery_control(peaks.pvalue), 1e-5)


def test_a_peak_holds_its_reads_and_no_pair_is_tested_twice(result, world, counts):
    pairs, rmap = [], world.rmap.set_index("id")
    for peak in result.interactions().itertuples():
        ends = np.arange(peak.first_otherEndID, peak.last_otherEndID + 1)
        pairs += [frozenset((peak.baitID, end)) for end in ends]
        bait = world.baits.searchsorted(peak.baitID - 101)
        if peak.other_end_name == ".":  # The noisiest other ends, which are left out, are baits.
            assert peak.raw_b2 == counts["b2"][bait, ends - 101].sum()
        assert (peak.start2, peak.end2) == (rmap.start[ends[0]] - 1, rmap.end[ends[-1]])
    assert len(set(pairs)) == len(pairs)
    assert sum(pair <= set(world.baits + 101) for pair in pairs) > 20


def test_the_summary_by_bait(result):
    peaks, baits = result.interactions(), result.baits()
    assert result.info["baits"]["with_a_change"] == baits["change"].isin(["gained", "lost"]).sum()
    assert len(baits) == 80
    for bait in baits.itertuples():
        shared = (peaks.first_otherEndID <= bait.baitID) & (bait.baitID <= peaks.last_otherEndID)
        own = peaks[(peaks.baitID == bait.baitID) | shared]
        assert (bait.n_tested, bait.n_lost) == (len(own), (own.change == "lost").sum())
        if len(own):
            assert bait.pvalue == pytest.approx(
                stats.false_discovery_control(own.pvalue).min(), 1e-5
            )
        else:
            assert (bait.change, bait.reason) == ("untested", "no peak")


@pytest.mark.parametrize("n", [1, 3])
def test_swapping_the_sides_flips_the_signs(files, n):
    sides = files[:n], files[3 : 3 + n]
    there, back = (
        chicago.compare(*order, "design", report=False).interactions()
        for order in (sides, sides[::-1])
    )
    assert there[PEAK].equals(back[PEAK])
    np.testing.assert_allclose(there.log2fc, -back.log2fc, atol=1e-4)
    np.testing.assert_allclose(there.pvalue, back.pvalue, rtol=1e-3)


def test_a_failed_bait_is_missing_and_not_lost(world, counts, tmp_path):
    counts = {name: own.copy() for name, own in counts.items()}
    counts["b1"][:20] //= 100
    for name in ("b2", "b3"):
        counts[name][:5] //= 100
    sides = ([counts[name] for name in names] for names in (NAMES[:3], NAMES[3:]))
    result = compared(world, tmp_path, *sides)
    peaks, baits = result.interactions(), result.baits()
    assert set(peaks.change[peaks.baitID.isin(baits.baitID[:5])]) == {"untested"}
    assert "too few reads in s3, s4, s5" in set(baits.reason[:5])
    partly = peaks[peaks.baitID.isin(baits.baitID[5:20])]
    assert partly.raw_s3.isna().all()
    recall, false = score(partly, world.truth[world.truth.baitID.isin(baits.baitID[5:20])])
    assert recall > 0.7
    assert false < 0.25


def test_pairs_beyond_the_reach_of_a_file_are_missing_and_not_lost(world, counts, tmp_path):
    test = [counts[name] * (world.span < 4e5) for name in ("b1", "b2")]
    peaks = compared(world, tmp_path, [counts["a1"], counts["a2"]], test).interactions()
    assert set(peaks.change[~(peaks.distSign.abs() < 4.5e5)]) == {"untested"}
    recall, false = score(peaks, world.truth)
    assert recall > 0.4
    assert false < 0.15


def test_folders_of_call_and_coolers_give_what_their_chinputs_do(files, world, counts):
    for name, own in (("wt", files[:2]), ("ko", files[3:4])):
        chicago.call(own, "design", name, settings=SETTINGS)
    expected = chicago.compare(files[:2], files[3], "design", settings=SETTINGS, report=False)
    found = chicago.compare("wt", "ko", report=False)
    assert [sample["name"] for sample in found.info["samples"]] == ["a1", "a2", "ko"]
    both = found.interactions().merge(expected.interactions(), on=PEAK)
    assert len(both) > 0.98 * len(expected.interactions())
    assert (both.change_x == both.change_y).mean() > 0.99

    square = np.zeros((len(world.rmap),) * 2, int)
    square[world.baits], square[:, world.baits] = counts["b1"], counts["b1"].T
    row, column = np.nonzero(np.triu(square))
    pixels = pd.DataFrame({"bin1_id": row, "bin2_id": column, "count": square[row, column]})
    bins = world.rmap.assign(start=world.rmap.start - 1).drop(columns="id")
    cooler.create_cooler("b1.cool", bins, pixels)
    found = chicago.compare(files[:2], "b1.cool", "design", settings=SETTINGS, report=False)
    pd.testing.assert_frame_equal(found.interactions(), expected.interactions())

    assert "is a copy of" in refusal("chicago", "compare", "wt", files[0], "-o", "x")
    chicago.call(files[4], "design", "short", settings=SETTINGS | {"maxFragLen": 6000})
    assert "maxFragLen 6000, not 40000" in refusal("chicago", "compare", "wt", "short", "-o", "x")
    baitmap = Path("ko/design/design.baitmap")
    baitmap.write_text(baitmap.read_text().partition("\n")[2])
    assert "different designs" in refusal("chicago", "compare", "wt", "ko", "-o", "x")


def test_a_sheet_gives_what_two_lists_do_and_sums_technical_replicates(
    files, result, world, counts
):
    half = world.rng.binomial(counts["b3"], 0.5)
    world.save(Path(), one=half, two=counts["b3"] - half)
    rows = [f"{name},{name}.chinput,{name[0]}" for name in NAMES[:5]]
    rows += ["b3,one.chinput,b", "b3,two.chinput,b"]
    Path("sheet.csv").write_text("\n".join(["sample,path,cell", *rows]))
    options = ["--contrast", "cell", "a", "b", "--design", "design", "--no-report", "-o", "out"]
    assert (
        "summed as technical"
        in run("chicago", "compare", "--samples", "sheet.csv", *options).stdout
    )
    pd.testing.assert_frame_equal(chicago.Comparison("out").interactions(), result.interactions())


def test_covariates_slopes_and_several_contrasts(world, tmp_path):
    donors = world.rng.lognormal(0, 0.5, (2, len(world.truth)))
    samples = {f"d{d}_{t}": world.sample(t / 2, peaks=donors[d]) for d in (0, 1) for t in (0, 1, 2)}
    paths = world.save(tmp_path, **samples)
    sheet = pd.DataFrame({"sample": list(samples), "path": paths})
    sheet = sheet.assign(donor=[*"xxxyyy"], day=[0, 1, 2] * 2)
    common = {"samples": sheet, "design": tmp_path / "design", "report": False}

    def recall(**options):
        return score(chicago.compare(**common, **options).interactions(), world.truth)[0]

    ends = {"contrast": ("day", "0", "2")}
    assert recall(**ends, formula="~ donor + day") > 0.8 > 0.5 > recall(**ends)
    slope = chicago.compare(**common, term="day", numeric="day", formula="~ donor + day")
    assert called(slope).log2fc.abs().median() == pytest.approx(0.7, abs=0.15)
    assert {"log2fc_1", "log2fc_2"} <= set(slope.interactions())
    assert "as day rises" in slope.summary()

    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    command = ["chicago", "compare", "--samples", tmp_path / "sheet.csv", "-o", tmp_path / "out"]
    command += ["--design", tmp_path / "design", "--formula", "~ donor + day"]
    assert "has several" in refusal(*command, "--test", "day", "--min-lfc", 1)
    assert "belongs in --formula" in refusal(*command, "--test", "~ day")
    run(*command, "--contrast", "day", 0, 1, "--contrast", "day", 0, 2, "--no-report")
    half, whole = (chicago.Comparison(tmp_path / f"out/{t}_vs_0").interactions() for t in (1, 2))
    assert half[PEAK].equals(whole[PEAK])
    assert half.log2fc.std() < whole.log2fc.std()
    run(*command, "--test", "day", "--force")
    assert "3 levels of day" in (tmp_path / "out/report.html").read_text()

    undone = sheet.assign(day=sheet["day"].astype(int).map({0: 0, 1: 2, 2: 1}))
    found = chicago.compare(**common | {"samples": undone}, term="day", formula="~ donor + day")
    turned = found.interactions().query("change == 'differs'")
    assert len(turned) > len(called(slope)) / 2
    assert f"Another {len(turned)} both rose and fell" in found.summary()
    assert "main move" in meaning(found.info)
    assert found.baits()["n_differs"].sum() >= len(turned)
    assert "differs" in set(found.baits()["change"])


def test_min_lfc_and_fdr_leave_fewer_calls(files, result):
    for option in ({"min_lfc": 1}, {"fdr": 1e-6}):
        fewer = called(chicago.compare(files[:3], files[3:], "design", report=False, **option))
        assert set() < set(fewer.index) < set(called(result).index)


def test_what_cannot_be_compared_is_refused_in_one_line(files):
    def refused(*args):
        return refusal("chicago", "compare", *args, "-o", "out")

    design = "--design", "design"
    shutil.copy(files[0], "copy.chinput")
    for twice in ((files[0], files[0]), (f"{files[0]},copy.chinput", files[3])):
        assert "give each library once" in refused(*twice, *design)
    Experiment(9, fragments=300, baits=20).write(Path("other"), replicates=1)
    assert "check --design" in refused(files[0], "other/rep1.chinput", *design)
    rows = pd.read_csv(files[3], sep="\t", dtype=str, keep_default_na=False)
    rows[rows.baitID.isin(rows.baitID.unique()[::-3])].to_csv("few.chinput", sep="\t", index=False)
    assert "different designs" in refused(files[0], "few.chinput", *design)
    assert "with --design" in refused(files[0], files[3])
    assert "not one of `coolerdiff chicago call`" in refused(files[0], "design", *design)
    assert "does not exist" in refused(files[0], "absent", *design)
    assert "a reference and a test" in refused(files[0], *design)
    assert "need a sample sheet" in refused(files[0], files[3], *design, "--test", "x")
    assert "2 samples but 1 names" in refused(files[0], files[3], *design, "--names", "x")
    assert "--fdr must be" in refused(files[0], files[3], *design, "--fdr", 2)
    assert not Path("out").exists()


def test_a_result_without_peaks_is_whole(files, result):
    empty = chicago.compare(files[0], files[3], "design", "out", min_count=1e6)
    assert "Of 0 tested peaks" in (empty.path / "report.html").read_text()
    assert list(empty.interactions())[:13] == list(result.interactions())[:13]
    assert set(empty.baits().reason) == {"no peak"}
    run("plot", "bait", "out", "-o", "bait.png")
    assert Path("bait.png").read_bytes().startswith(b"\x89PNG")


def test_a_bait_is_found_by_id_or_name_and_drawn_mirrored(result, tmp_path):
    peak = called(result).dropna(subset="distSign").nsmallest(1, "pvalue").iloc[0]
    gene = peak.bait_name.partition("-")[0]
    assert result.bait(gene.lower()).baitID == result.bait(peak.bait_name).baitID == peak.baitID
    profile = result.profile(peak.baitID).set_index("otherEndID")
    own = profile.loc[peak.first_otherEndID : peak.last_otherEndID]
    ratio = own.normalized_test.sum() / own.normalized_reference.sum()
    assert np.log2(ratio) == pytest.approx(peak.log2fc, abs=0.1)

    ax = plot.bait(result.path, Figure().subplots(), bait=gene, flank="2Mb")
    below, above = (np.array(bars.get_segments())[:, 1] for bars in ax.collections)
    cis = profile[profile.distSign.abs() <= 2e6]
    np.testing.assert_allclose(above, cis[["distSign", "normalized_test"]])
    np.testing.assert_allclose(-below[:, 1], cis.normalized_reference)
    assert any(p.get_x() < peak.distSign < p.get_x() + p.get_width() for p in ax.patches)

    command = ["plot", "bait", result.path, "-o", tmp_path / "bait.svg"]
    assert "2 baits are called" in refusal(*command, "--bait", "<b>$x3$")
    assert "no bait has the ID or name" in refusal(*command, "--bait", "G")
    assert "not a result of" in refusal(*command[:2], tmp_path, *command[3:])
    run(*command, "--bait", peak.baitID)
    assert gene in (tmp_path / "bait.svg").read_text()


def test_the_report_and_the_viewer(result):
    page, best = (result.path / "report.html").read_text(), called(result).sort_values("pvalue")
    assert page.count("<img") == 8
    assert "&lt;b&gt;$x" in page
    assert "<b>$x" not in page
    catalog = Catalog(result.path)
    assert set(catalog.tilesets()) == {"reference", "test", "gained", "lost", "baits"}
    assert [place.sign for place in catalog.scene().places] == list(np.sign(best.log2fc))[:100]
    catalog.close()
    peak = best.iloc[0]
    ranges = (peak.chrom1, peak.start1, peak.end1), (peak.chrom2, peak.start2, peak.end2)
    reference, test = (
        cooler.Cooler(f"{result.path}/tracks/{side}.mcool::resolutions/5000")
        .matrix(balance=False)
        .fetch(*ranges)
        .sum()
        for side in ("reference", "test")
    )
    assert np.log2(test / reference) == pytest.approx(peak.log2fc, abs=0.5)

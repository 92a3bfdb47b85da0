import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from folded import compare, scaled, with_domains, write_maps
from maps import contents, split
from matplotlib.figure import Figure
from support import run

import coolerdiff
from coolerdiff.analyses.sites import gather
from coolerdiff.measure.stripes import _add_to_arms, _arm_totals

EDGES = [0, 70, 150, 230, 320, 400, 480, 560, 640, 720, 800]
CALLS = {(20, "down"): "lost", (140, "up"): "gained", (410, "down"): "gained"}


def down(at, reach=45):
    return at - 1, at + 2, at + 3, at + reach


def up(at, reach=45):
    return at - reach, at - 2, at - 1, at + 2


def calls(result):
    rows = result.stripes().query("change in ('gained', 'lost')")
    return {(row.anchor // 10_000, row.direction): row.change for row in rows.itertuples()}


@pytest.fixture(scope="module")
def means():
    """Besides three stripes, a domain, a loop, a boundary and two bins' visibility change."""
    both = scaled(with_domains(EDGES), 2, down(170), down(410), down(232), up(700))
    both = scaled(both, 2, (169, 172, 199, 202))
    test = scaled(scaled(both, 2, up(140), (230, 320, 230, 320)), 2.5, down(410))
    test = scaled(scaled(test, 3, (169, 172, 199, 202)), 0.5, (480, 560, 560, 640))
    visibility = np.ones(EDGES[-1])
    visibility[[700, 760]] = 0.4, 0
    return scaled(both, 2, down(20)), test * np.outer(visibility, visibility)


@pytest.fixture(scope="module")
def files(tmp_path_factory, means):
    return write_maps(tmp_path_factory.mktemp("stripes"), *means)


@pytest.fixture(scope="module")
def result(files):
    return compare(*files, "stripes")


@pytest.mark.slow
def test_stripes_that_change_are_called_and_nothing_else_is(result):
    assert calls(result) == CALLS
    assert "2 gained and 1 lost strength" in result.summary()
    assert len(pd.read_table(result.path / "tracks/stripes.bedpe")) == 3


@pytest.mark.slow
def test_a_stripe_that_hardly_changed_has_the_p_value_of_a_test(result):
    slight = result.stripes().query("abs(log2fc) < 0.15")["pvalue"]
    assert len(slight) > 5
    assert slight.min() > 0.5
    assert np.mean(slight == 1) < 0.2


@pytest.mark.slow
def test_the_least_change_of_a_slope_is_that_over_its_whole_range(tmp_path):
    both, days = scaled(with_domains([0, 300], 3000), 2, down(100)), [0, 0, 1, 1, 2, 2]
    files = write_maps(tmp_path, *(scaled(both, 1.17**day, down(100)) for day in days))
    sheet = pd.DataFrame({"sample": list("abcdef"), "path": files, "day": days})
    quick = {"analyses": "stripes", "resolutions": 10_000, "maps": False, "report": False}
    found = coolerdiff.compare(samples=sheet, term="day", numeric="day", **quick)
    (stripe,) = found.stripes().query("qvalue < 0.05")["log2fc"]
    assert 0.15 < 2 * stripe < 0.35


@pytest.mark.slow
def test_a_stripe_has_its_reach_and_each_side_s_enrichment(result):
    table = result.stripes().set_index(["anchor", "direction"])
    lost, gained = table.loc[205_000, "down"], table.loc[1_405_000, "up"]
    assert (lost["start1"], lost["end1"], lost["end2"]) == (190_000, 220_000, 650_000)
    assert (gained["start1"], gained["start2"], gained["end2"]) == (960_000, 1_390_000, 1_420_000)
    # Balancing takes up some of a stripe, as it holds a good part of its row's reads.
    assert lost["log2fc"] == pytest.approx(-0.6, abs=0.15)
    ratio = lost["enrichment_test"] / lost["enrichment_reference"]
    assert np.log2(ratio) == pytest.approx(lost["log2fc"], abs=1e-4)
    assert table.loc[(1_705_000, "down"), "z"] > 10


@pytest.mark.slow
def test_a_gene_at_the_anchor_of_a_changed_stripe_is_called(result, tmp_path):
    start = np.array([205_000, 400_000, 1_705_000])
    genes = pd.DataFrame({"chrom": "chr1", "start": start, "end": start + 900, "strand": "+"})
    genes["name"] = ["anchor", "along", "steady"]
    table = coolerdiff.retest(result, tmp_path / "out", genes=genes, report=False).genes()
    assert table[["gene", "stripe_change", "what", "change"]].to_numpy().tolist() == [
        ["anchor", "lost", "lost stripe", "changed"],
        ["steady", "none", "", "none"],
        ["along", "untested", "", "untested"],
    ]


@pytest.mark.slow
def test_swapping_the_sides_flips_signs_and_nothing_else(files, result):
    ours, theirs = result.stripes(), compare(*files[::-1], "stripes").stripes()
    assert ours["anchor"].tolist() == theirs["anchor"].tolist()
    np.testing.assert_allclose(ours["log2fc"], -theirs["log2fc"], atol=1e-5)
    np.testing.assert_allclose(ours["qvalue"], theirs["qvalue"], rtol=1e-3)


@pytest.mark.slow
def test_chunks_change_nothing(files, result):
    assert contents(compare(*files, "stripes", chunksize=5000).path) == contents(result.path)


@pytest.mark.slow
def test_a_stripe_that_only_a_shallow_side_has_is_found(tmp_path):
    plain = with_domains([0, 300], depth=100)
    files = write_maps(tmp_path, 50 * plain, scaled(plain, 2.5, down(100)))
    assert list(calls(compare(*files, "stripes")).items()) == [((100, "down"), "gained")]


@pytest.mark.slow
def test_a_change_at_the_base_of_a_long_stripe_is_given_by_its_base(tmp_path):
    both = scaled(with_domains([0, 400]), 2, down(100, 128))
    files = write_maps(tmp_path, both, scaled(both, 1.6, (99, 102, 105, 117)))
    called = compare(*files, "stripes").stripes().query("change == 'gained'")
    assert called[["anchor", "start2", "end2"]].values.tolist() == [
        [1_005_000, 1_050_000, 1_170_000]
    ]


@pytest.mark.slow
def test_a_strong_new_loop_does_not_weaken_the_other_arm_of_its_row(tmp_path):
    both = scaled(with_domains([0, 400], 3000), 1.5, up(200))
    test = scaled(both, 10, (199, 202, 219, 222))
    files = write_maps(tmp_path, *[both] * 2, *[test] * 2)
    table = compare(files[:2], files[2:], "stripes").stripes()
    (stripe,) = table.query("anchor == 2_005_000 and direction == 'up'").itertuples()
    assert stripe.log2fc < -0.15
    assert stripe.change == "none"


@pytest.mark.slow
def test_replicates_give_the_same_calls_and_none_among_themselves(tmp_path, means):
    files = write_maps(tmp_path, *[means[0]] * 4, *[means[1]] * 2)
    assert calls(compare(files[:2], files[4:], "stripes")) == CALLS
    assert calls(compare(files[:2], files[2:4], "stripes")) == {}


@pytest.mark.slow
def test_max_dist_shortens_stripes_or_leaves_no_room(files):
    table = compare(*files, "stripes", max_dist="300kb").stripes()
    assert (table["end2"] - table["start1"]).max() == 320_000
    skipped = compare(*files, "stripes", max_dist="100kb")
    assert "no region has room for a stripe" in skipped.summary()
    assert skipped.stripes().empty
    assert skipped.sites().empty


@pytest.mark.slow
def test_the_plot_is_drawn(result, tmp_path):
    run("plot", "stripes", result.path, "-o", tmp_path / "stripes.svg")
    assert "gained (2)" in (tmp_path / "stripes.svg").read_text()


@pytest.mark.slow
def test_the_stripes_that_changed_are_outlined_on_the_maps(files):
    result = compare(*files, "stripes,pixels", fdr=1e-6)
    stripes = result.stripes().query("change == 'lost'")
    assert len(stripes) == 1
    ax = coolerdiff.plot.map(result, Figure().subplots(), region="chr1:0-1M")
    corners = [path.vertices[0].tolist() for path in ax.collections[0].get_paths()]
    assert stripes[["start2", "start1"]].values.tolist()[0] in corners
    with closing(sqlite3.connect(result.path / "tracks/stripes.bed2ddb")) as database:
        boxes = database.execute("SELECT fromX, toX, fromY, toY FROM intervals").fetchall()
    assert tuple(stripes[["start1", "end1", "start2", "end2"]].values[0]) in boxes


def test_arm_sums_are_those_of_the_dense_map():
    values, edges = np.random.default_rng(0).random(30), np.array([2, 5, 9])
    bin1, bin2 = np.nonzero(np.triu(np.tri(30, k=8), 2))
    sums, band_of = np.zeros((2, 30, 2, 1)), np.array([0, 0, 0, 0, 0, 1, 1, 1, 1])
    _add_to_arms(bin1, bin2, (values[bin1] * values[bin2],), band_of, sums)
    dense = np.outer(values, values)
    assert sums[0, 10, 1, 0] == pytest.approx(dense[10, 15:19].sum())
    assert sums[1, 10, 0, 0] == pytest.approx(dense[6:9, 10].sum())
    np.testing.assert_allclose(_arm_totals(values, edges), sums[..., 0], atol=1e-12)


def test_changes_at_one_anchor_are_one_site():
    rows = [
        ("chr1", 100, "stripe_down", "lost", 0.01),
        ("chr1", 80, "stripe_up", "lost", 0.001),
        ("chr1", 90, "boundary", "weaker", 1e-5),
        ("chr1", 100, "loop", "lost", 0.02),
        ("chr1", 100, "loop", "lost", 0.03),
        ("chr2", 100, "stripe_up", "gained", 1e-9),
        ("chr1", 500, "loop", "lost", 0.02),
        ("chr1", 700, "boundary", "weaker", 0.02),
    ]
    changes = pd.DataFrame(rows, columns=["chrom", "start", "kind", "change", "qvalue"])
    sites = gather(changes.eval("end = start + 10"), 30)
    assert [(x["chrom"], x["start"], x["what"], x["least_qvalue"]) for x in sites] == [
        ("chr1", 80, "lost stripe up, lost stripe down, weaker boundary, 2 lost loops", 1e-5),
        ("chr2", 100, "gained stripe up", 1e-9),
    ]


@pytest.mark.slow
def test_deleted_ctcf_sites_are_named(tmp_path):
    options = {"chromsizes": "20Mb", "resolution": "10kb", "zooms": "10kb", "reads": "6M"}
    made = coolerdiff.simulate(
        tmp_path / "sim", model="extrusion", plant="ctcf_deleted=6", cells=500, **options
    )
    sites = compare(made.reference, made.test, "stripes,boundaries,loops").sites()
    deleted = made.structures["sites"].query("edit != 'none'")["start"].to_numpy()
    apart = np.abs(np.subtract.outer(sites["start"].to_numpy() + 10_000, deleted))
    assert np.sum(apart.min(axis=0) <= 20_000) >= 5
    assert sites["n_changes"][0] > 1


def test_a_ctcf_mutant_loses_stripes_and_two_halves_of_its_wild_type_do_not(data, tmp_path):
    folder = data / "hic/ch12_ctcf_mutant_10kb"
    mutant = compare(folder / "wt.cool", folder / "mutant.cool", "stripes")
    assert len(mutant.sites()) >= 8
    assert np.mean([change == "lost" for change in calls(mutant).values()]) >= 0.9
    assert calls(compare(*split(folder / "wt.cool", tmp_path, 0.5), "stripes")) == {}


def test_a_small_region_changes_with_differentiation_and_not_between_clones(data):
    one, two, mesoderm = (
        data / f"hic/runx1_tiled_2kb/{name}.cool" for name in ("stem_1", "stem_2", "mesoderm")
    )
    changed = compare([one, two], mesoderm, "stripes", 8000)
    assert len(calls(changed)) >= 5
    assert changed.stripes()["start1"].min() > 91_500_000  # Where the capture begins.
    assert calls(compare(one, two, "stripes", 8000)) == {}

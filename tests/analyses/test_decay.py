import numpy as np
import pandas as pd
import plaid
import pybigtools
import pytest
from maps import dense, draw, intensity, sparse, write_cool
from plaid import DISTANCE, SIZE, means, pattern
from support import refusal, run

import coolerdiff
from coolerdiff.measure.background import missing_background

FLAT = means(pattern(), strength=0)
DIP = 1 - 0.5 * np.exp(-(np.log(np.maximum(DISTANCE, 1) / 11) ** 2) / 0.3)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return plaid.write(tmp_path_factory.mktemp("maps"), ([FLAT] * 2, [3 * FLAT * DIP] * 2))


@pytest.fixture(scope="module")
def result(paths, tmp_path_factory):
    return plaid.compare(paths, tmp_path_factory.mktemp("decay") / "out", analyses="decay")


@pytest.mark.slow
def test_shares_are_those_of_the_raw_reads(paths, result):
    table, counts = result.scaling(), np.triu(dense(paths[1][0]), 2)
    bands = [
        (low <= DISTANCE * SIZE) & (high > DISTANCE * SIZE)
        for low, high in zip(table["dist_min"], table["dist_max"], strict=True)
    ]
    assert table["share_b0"].tolist() == pytest.approx(
        [counts[band].sum() / counts.sum() for band in bands], rel=1e-5
    )
    assert table["n_pixels"].tolist() == [band.sum() // 2 for band in bands]
    assert list(table)[:7] == [
        *("dist_min", "dist_max", "share_a0", "share_a1", "share_b0", "share_b1", "log2fc")
    ]
    assert list(table)[-3:] == ["pvalue", "qvalue", "change"]


@pytest.mark.slow
def test_the_slope_is_that_of_the_power_law(result):
    table = result.scaling().query("2_000_000 < dist_min < 10_000_000")
    assert table["slope_a0"].tolist() == pytest.approx([-1] * len(table), abs=0.06)


@pytest.mark.slow
def test_the_summary_names_the_planted_loss(result):
    band, counted = (DISTANCE >= 10) & (DISTANCE < 13), DISTANCE >= 2
    before, after = (own[band].sum() / own[counted].sum() for own in (FLAT, FLAT * DIP))
    assert f"* Decay: contacts at 1.1 Mb fell {before / after:.1f}-fold" in result.summary()
    lost = result.scaling().query("change == 'lost'")
    assert 500_000 <= lost["dist_min"].min() < lost["dist_max"].max() <= 2_400_000


@pytest.mark.slow
def test_the_track_is_distal_over_local_reads(paths, result):
    counts, cut = dense(paths[0][0])[100], result.findings("decay")["distal_from"] // SIZE
    other = dense(paths[0][1])[100]
    far, near = DISTANCE[100] >= cut, (DISTANCE[100] >= 2) & (DISTANCE[100] < cut)
    expected = np.mean([np.log2(own[far].sum() / own[near].sum()) for own in (counts, other)])
    with pybigtools.open(str(result.path / "tracks/decay_reference.bw")) as file:
        ((_, _, value),) = file.records("chr1", 100 * SIZE + 1, 100 * SIZE + 2)
    assert value == pytest.approx(expected, abs=0.01)


@pytest.mark.slow
def test_swapping_the_sides_flips_signs_and_labels(paths, result, tmp_path):
    table, swapped = result.scaling(), plaid.compare(paths[::-1], tmp_path / "out").scaling()
    assert swapped["log2fc"].tolist() == pytest.approx(-table["log2fc"], abs=1e-5)
    assert swapped["qvalue"].tolist() == pytest.approx(table["qvalue"], rel=1e-4)
    flipped = table["change"].replace({"gained": "lost", "lost": "gained"})
    assert swapped["change"].tolist() == flipped.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("n", [1, 3])
def test_unequal_background_is_no_finding(n, tmp_path):
    dirty = means(pattern(), strength=0, background=0.5)
    result = plaid.compare(plaid.write(tmp_path, ([FLAT] * n, [dirty] * n)), tmp_path / "out")
    assert result.scaling()["log2fc"].max() > 1
    assert set(result.scaling()["change"]) == {"none"}
    assert "no distance gained or lost" in result.summary()
    aside = result.findings("decay")["set_aside"]
    assert aside["log2fc"] == pytest.approx(result.scaling()["log2fc"].max(), abs=1e-4)
    assert f"rose up to {2 ** aside['log2fc']:.1f}-fold, but were not called" in result.summary()


@pytest.mark.slow
@pytest.mark.parametrize(("loss", "change"), [(0.16, "lost"), (0.03, "none")])
def test_tight_replicates_show_a_small_change_but_no_tiny_one(loss, change, tmp_path):
    bump = 2 * (1 - DIP)
    sides = [[30 * FLAT * (1 - (own + x) * bump) for x in (0, 0.005, -0.005)] for own in (0, loss)]
    table = plaid.compare(plaid.write(tmp_path, sides), tmp_path / "out").scaling()
    assert table.query("dist_min == 1_000_000")["change"].item() == change


@pytest.mark.slow
def test_equal_trans_reads_show_that_a_far_gain_is_not_background(tmp_path):
    plain = intensity(depth=2000)
    distance = np.abs(np.subtract.outer(*[np.arange(len(plain))] * 2))
    cis = plain > plain.min()
    found = {}
    for name, kept in (("with", 1), ("without", cis)):
        sides = [
            write_cool(tmp_path / f"{name}{k}.cool", sparse(draw(own * kept, k)))
            for k, own in enumerate((plain, plain + 30 * cis * (distance >= 2)))
        ]
        found[name] = plaid.compare(sides, tmp_path / name, resolutions="10kb")
    assert found["with"].scaling()["change"].iloc[-1] == "gained"
    assert "Trans reads make up" in found["with"].summary()
    assert set(found["without"].scaling()["change"]) == {"none"}


def test_the_missing_background_makes_the_emptiest_pixels_alike():
    level, mean = np.array([1.0, 6.0, 0.2]), np.array([10.0, 20.0, 5.0])
    added = missing_background(level, mean)
    assert (level + added) / (mean + added) == pytest.approx([0.3] * 3)
    assert added.min() == 0


@pytest.mark.slow
def test_the_limits_of_distance_hold(paths, tmp_path):
    table = plaid.compare(paths, tmp_path / "a", max_dist="3Mb", ignore_diags=4).scaling()
    assert (table["dist_min"].min(), table["dist_max"].max()) == (400_000, 3_100_000)
    narrow = plaid.compare(paths, tmp_path / "b", max_dist="300kb")
    assert "decay was skipped: the maps span too few distances" in narrow.summary()
    pd.testing.assert_series_equal(narrow.scaling().dtypes, table.dtypes)
    assert "too few distances" in refusal("plot", "scaling", narrow.path, "-o", tmp_path / "a.png")


@pytest.mark.slow
def test_the_plot_draws_the_table(result, tmp_path):
    from matplotlib.figure import Figure

    ax = coolerdiff.plot.scaling(result, Figure().subplots(), show="log2fc")
    lines, table = {line.get_label(): line.get_ydata() for line in ax.lines}, result.scaling()
    assert list(lines["lost"]) == table.query("change == 'lost'")["log2fc"].tolist()
    run("plot", "scaling", result.path, "-o", tmp_path / "a.svg")
    assert "Slope of P(s)" in (tmp_path / "a.svg").read_text()


def test_auxin_shows_the_loss_near_1_mb(data, tmp_path):
    sides = [
        [data / f"hic/hct116_auxin_chr1_500kb/HIC{n:03}.cool" for n in side]
        for side in ((1, 2, 4), (8, 9, 12))
    ]
    result = plaid.compare(sides, tmp_path / "out", resolutions="500kb")
    first = next(line for line in result.summary().splitlines() if line.startswith("* Decay"))
    assert first.startswith("* Decay: contacts at 1 Mb fell 1.9-fold")
    for k, side in enumerate(sides):
        null = plaid.compare(side[::2], tmp_path / str(k), resolutions="500kb")
        assert set(null.scaling()["change"]) == {"none"}

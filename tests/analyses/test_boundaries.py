import cooler
import numpy as np
import pandas as pd
import pybigtools
import pytest
from folded import changes, compare, rebalanced, scaled, with_domains, write_maps
from hypothesis import given
from hypothesis import strategies as st
from maps import contents, draw, sparse, thin, write_cool
from regions import distances
from scipy import signal, stats
from support import refusal, run

import coolerdiff
from coolerdiff import plot
from coolerdiff.analyses.domains import between
from coolerdiff.errors import InputError
from coolerdiff.measure.insulation import prominent_minima

EDGES = [0, 40, 75, 120, 150, 200, 240, 285, 320, 360, 400]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The test side has lost the boundary at bin 75, and has a stronger one at bin 320."""
    means = with_domains(EDGES)
    changed = scaled(scaled(means, 1.8, (60, 75, 75, 90)), 0.5, (305, 320, 320, 335))
    return write_maps(tmp_path_factory.mktemp("boundaries"), means, changed / 2)


@pytest.fixture(scope="module")
def result(files):
    return compare(*files, "boundaries")


def track(result, name):
    with pybigtools.open(result.path / f"tracks/insulation_{name}.bw") as file:
        return pd.Series({start // 10_000: value for start, _, value in file.records("chr1")})


def at_edges(table):
    """A boundary between two bins may be placed in either."""
    return table.assign(start=(table["start"] + 10_000) // 50_000 * 50_000)


def test_the_planted_boundaries_are_found_and_tested(result):
    table = at_edges(result.boundaries())
    assert (table["start"] // 10_000).tolist() == EDGES[1:-1]
    assert changes(table) == {75: "weaker", 320: "stronger"}
    assert table["delta"][[1, 7]].tolist() == pytest.approx([np.log2(1.8), -1], abs=0.25)
    assert "1 became stronger and 1 weaker" in result.summary()


def test_the_tracks_hold_the_scores_of_the_table(result):
    table = result.boundaries()
    columns = {"reference": "insulation_reference", "test": "insulation_test", "delta": "delta"}
    for name, column in columns.items():
        values = track(result, name)[table["start"] // 10_000]
        np.testing.assert_allclose(values, table[column], atol=1e-5)


def test_our_domains_lie_between_the_boundaries(result):
    domains, boundaries = result.domains(), result.boundaries()
    assert domains["start"].tolist() == [0, *boundaries["end"]]
    assert domains["end"].tolist() == [*boundaries["start"], 4_000_000]


@pytest.mark.slow
def test_swapping_the_sides_flips_signs_and_nothing_else(files, result):
    swapped = compare(*files[::-1], "boundaries")
    for name, effect in (("boundaries", "delta"), ("domains", "log2fc")):
        ours, theirs = getattr(result, name)(), getattr(swapped, name)()
        assert ours["start"].equals(theirs["start"])
        np.testing.assert_allclose(ours[effect], -theirs[effect], atol=1e-5)
        np.testing.assert_allclose(ours["qvalue"], theirs["qvalue"], rtol=1e-3)


@pytest.mark.slow
def test_the_chunk_size_changes_nothing(files, result):
    assert contents(compare(*files, "boundaries", chunksize=3000).path) == contents(result.path)


@pytest.mark.slow
def test_a_boundary_inside_a_doubled_domain_has_not_changed(tmp_path):
    means = with_domains(EDGES)
    files = write_maps(tmp_path, means, scaled(means, 2, (120, 200, 120, 200)))
    table = at_edges(compare(*files, "boundaries", normalize="depth").boundaries())
    assert table.set_index("start")["delta"][1_500_000] > 0.7
    assert 150 not in changes(table)


@pytest.mark.slow
@pytest.mark.parametrize("planted", ["thinned", "rebalanced", "thinned in a plain map"])
@pytest.mark.parametrize("depths", [(1, 0.1), (0.1, 1)])
def test_a_halved_domain_of_2_mb_is_found_at_unequal_depths(tmp_path, planted, depths):
    edges = [*range(0, 201, 20), *range(250, 451, 25)]
    means = with_domains(edges, strength=1 if "plain" in planted else 2)
    halved = scaled(means, 0.5, (200, 250, 200, 250))
    halved = rebalanced(halved, means) if planted == "rebalanced" else halved
    files = write_maps(tmp_path, depths[0] * means, depths[1] * halved, size=40_000)
    given = pd.DataFrame({"chrom": "chr1", "start": edges[:-1], "end": edges[1:]})
    options = {"domains": given * [1, 40_000, 40_000]} if "plain" in planted else {}
    calls = changes(compare(*files, "boundaries", 40_000, **options).domains(), 40_000)
    assert calls in ({200: "lost"}, {201: "lost"})


@pytest.mark.slow
@pytest.mark.parametrize("max_dist", [None, "700kb"])
def test_a_doubled_domain_reads_as_in_balanced_maps(tmp_path, max_dist):
    means = with_domains(EDGES, depth=3000)
    doubled = rebalanced(scaled(means, 2, (150, 200, 150, 200)), means)
    given = pd.DataFrame({"chrom": "chr1", "start": EDGES[:-1], "end": EDGES[1:]})
    files = write_maps(tmp_path, means, doubled)
    options = {"domains": given * [1, 10_000, 10_000], "max_dist": max_dist}
    table = compare(*files, "boundaries", **options).domains()
    apart = distances(len(means))
    decay = np.bincount(apart.ravel(), doubled.ravel()) / np.bincount(apart.ravel(), means.ravel())
    inside, distant = (
        np.log2(np.triu(doubled / decay[apart], 2)[box].sum() / np.triu(means, 2)[box].sum())
        for box in (np.s_[150:200, 150:200], np.s_[150:200, 250:])
    )
    assert table["log2fc_contact"][4] == pytest.approx(inside, abs=0.05)
    assert table["log2fc"][4] == pytest.approx(inside - distant, abs=0.05)
    assert table["log2fc"][4] > 2 * inside
    assert changes(table) == {150: "gained"}


def test_p_is_that_of_the_effect_and_its_se_against_the_least_change(result):
    def stated(effect, se, least):
        return sum(stats.norm.sf((effect.abs() - edge) / se) for edge in (least, -least))

    domains, boundaries = result.domains(), result.boundaries()
    expected = stated(domains["log2fc"], domains["se"], 0.1)
    np.testing.assert_allclose(domains["pvalue"], expected, rtol=1e-3)
    # A boundary's dip can only raise its p.
    ratio = boundaries["pvalue"] / stated(boundaries["delta"], boundaries["se"], 0.05)
    assert ratio.min() > 0.99 and ratio.median() == pytest.approx(1, abs=0.01)
    assert boundaries["pvalue"].max() < 1


@pytest.mark.slow
def test_a_min_lfc_below_the_least_change_changes_nothing(files, result):
    limited = compare(*files, "boundaries", min_lfc="boundaries=0.001,domains=0.001")
    for name in ("boundaries", "domains"):
        pd.testing.assert_frame_equal(getattr(limited, name)(), getattr(result, name)())


@pytest.mark.slow
def test_more_reads_keep_the_window_and_the_calls(tmp_path):
    """Weaker domains show across 200 kb. The deepest maps would allow a window of 100 kb."""
    edges, called = range(0, 2001, 50), []
    for depth in (8, 25, 80, 250):
        (tmp_path / str(depth)).mkdir()
        means = with_domains(edges, depth), with_domains(edges, depth, 1.3)
        result = compare(*write_maps(tmp_path / str(depth), *means), "boundaries", None)
        assert result.findings("boundaries")["window"] == 200_000
        called.append(result.findings("boundaries")["weaker"])
    assert called == sorted(called) and called[-1] >= 35


@pytest.mark.slow
def test_a_new_boundary_inside_a_short_domain_is_found(tmp_path):
    """In the wide window, its dip and the other side's peak cancel in the pooled score."""
    edges = list(range(0, 365, 26))
    files = write_maps(tmp_path, with_domains(edges), with_domains(sorted([*edges, 169])))
    result = compare(*files, "boundaries", window="200kb")
    assert changes(result.boundaries()) in ({168: "stronger"}, {169: "stronger"})


@pytest.mark.slow
def test_the_users_domains_keep_their_rows(files, tmp_path):
    rows = "1\t1200000\t1500000\tb\nUn\t0\t90000\tc\n1\t404000\t746000\ta\n1\t0\t5000\ttiny\n"
    (tmp_path / "tads.bed").write_text(rows)
    table = compare(*files, "boundaries", domains=tmp_path / "tads.bed").domains()
    assert table["name"].tolist() == ["b", "c", "a", "tiny"]
    assert table["chrom"].tolist() == ["chr1", "Un", "chr1", "chr1"]
    assert (table["change"] == "untested").tolist() == [False, True, False, True]
    matrix = cooler.Cooler(str(files[0])).matrix(balance=False)[40:75, 40:75]
    assert table["raw_m0"][2] == np.triu(matrix, 2).sum()


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--domains", "chr1\t9000000\t9500000\n", "another assembly"),
        ("--domains", "scaffold\t0\t500000\n", "no chromosome"),
        ("--window", "20kb", "3 to 200 bins"),
    ],
)
def test_bad_input_gets_one_line(files, tmp_path, option, value, cause):
    if option == "--domains":
        (tmp_path / "tads.bed").write_text(value)
        value = tmp_path / "tads.bed"
    assert cause in refusal("compare", *files, option, value, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_window_sets_the_diamond(files, result):
    usual, result = result, compare(*files, "boundaries", window="50kb")
    assert result.findings("boundaries")["window"] == 50_000
    assert (track(result, "test").index[0], track(usual, "test").index[0]) == (3, 6)


@pytest.mark.slow
def test_a_map_too_small_skips_with_the_reason(files, result):
    view = pd.DataFrame([("chr1", 0, 150_000)])
    small = compare(*files, "pixels,boundaries", view=view)
    assert "boundaries was skipped: no region has room" in small.summary()
    assert small.level()["tested"]
    for name in ("boundaries", "domains"):
        pd.testing.assert_frame_equal(getattr(small, name)(), getattr(result, name)()[:0])
    with pytest.raises(InputError, match="no region has room"):
        plot.insulation(small)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["insulation", "boundaries", "domains"])
def test_plots(result, tmp_path, kind):
    run("plot", kind, result.path, "-o", tmp_path / "plot.svg")
    expected = {"insulation": "stronger boundary", "boundaries": "weaker (1)", "domains": "length"}
    assert expected[kind] in (tmp_path / "plot.svg").read_text()


@given(st.integers(0, 10**6))
def test_prominence_is_scipys(seed):
    values = np.random.default_rng(seed).normal(size=80).cumsum()
    minima, rise = prominent_minima(values, 12)
    np.testing.assert_array_equal(minima, signal.find_peaks(-values)[0])
    np.testing.assert_allclose(rise, signal.peak_prominences(-values, minima, wlen=25)[0])


def test_a_long_gap_ends_a_domain():
    testable = np.ones(100, bool)
    testable[[10, *range(50, 60), *range(80, 90)]] = False
    assert between(np.array([30]), testable, 10).tolist() == [[0, 30], [31, 50]]


def test_a_domain_thinned_in_a_real_map_is_found(data, tmp_path):
    folder = data / "hic/gm12878_chr22_50kb"

    def kept(pixels):
        return np.where((pixels["start1"] >= 33e6) & (pixels["start2"] < 35e6), 0.05, 0.1)

    shallow = thin(folder / "replicate.cool", tmp_path / "shallow.cool", kept)
    table = compare(folder / "primary.cool", shallow, "boundaries", 50_000).domains()
    calls = table.query("change != 'none'")
    assert set(calls["change"]) == {"lost"}
    assert calls["end"].min() > 33e6 and calls["start"].max() < 35e6


@pytest.mark.slow
def test_replicates_of_a_real_map_agree_and_cell_types_do_not(data):
    folder = data / "hic/gm12878_imr90_chr1_100kb"
    gm, imr = ([folder / f"{cell}_{k}.cool" for k in (1, 2)] for cell in ("GM12878", "IMR90"))
    assert len(changes(compare(*imr, "boundaries", 100_000).boundaries())) <= 3
    assert len(changes(compare(gm, imr, "boundaries", 100_000).boundaries())) >= 120


@pytest.mark.slow
def test_bins_that_lie_between_the_round_sizes_keep_the_window(tmp_path):
    """The sizes on offer go from 8 to 16 and 40 kb, and ten of the last span 400 kb."""
    means = with_domains(range(0, 2501, 50), 25)
    tables, sizes = (sparse(draw(means, k)) for k in range(2)), {"chr1": 8000 * len(means)}
    files = [write_cool(tmp_path / f"{k}.cool", x, sizes, 8000) for k, x in enumerate(tables)]
    options = {"resolutions": "8kb", "analyses": "boundaries", "maps": False, "report": False}
    found = coolerdiff.compare(*files, tmp_path / "own", **options).findings("boundaries")
    assert (found["resolution"], found["window"]) == (8000, 200_000)

import numpy as np
import pandas as pd
import pytest
from folded import changes, compare, scaled, with_domains, write_maps
from maps import contents
from regions import distances
from support import run

from coolerdiff.analyses.peaks import Peaks
from coolerdiff.normalization.model import Model

EDGES = [0, 60, 130, 200, 280, 350, 420, 500]
GAINED, LOST = [(20, 45), (300, 340), (430, 490)], [(70, 100), (360, 385)]
# In the middle of the doubled domain, on its edge, at its corner, and just outside it.
IN_DOMAIN = [(225, 250), (200, 235), (200, 279), (240, 283)]
# The second lies where two strips meet.
STEADY = [(140, 170), (249, 320), (440, 455)]
LOOPS = sorted(GAINED + LOST + IN_DOMAIN + STEADY)


def squares(loops):
    return [(i - 1, i + 2, j - 1, j + 2) for i, j in loops]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    means = scaled(with_domains(EDGES, depth=600), 3, *squares(LOOPS))
    changed = scaled(scaled(means, 2.5, *squares(GAINED)), 0.4, *squares(LOST))
    changed = scaled(changed, 2, (200, 280, 200, 280))
    return write_maps(tmp_path_factory.mktemp("loops"), means, changed * 0.7)


@pytest.fixture(scope="module")
def result(files):
    return compare(*files, "loops")


def places(table):
    return list(zip(table["start1"] // 10_000, table["start2"] // 10_000, strict=True))


def test_the_planted_loops_are_found_and_no_others(result):
    np.testing.assert_allclose(places(result.loops()), LOOPS, atol=1)


def test_loops_that_only_follow_their_domain_are_not_called(result):
    table = result.loops()
    assert changes(table) == dict.fromkeys(GAINED, "gained") | dict.fromkeys(LOST, "lost")
    assert table.query("change == 'gained'")["log2fc"].mean() == pytest.approx(1.32, abs=0.2)
    assert table.query("change == 'gained'")["enrichment_test"].mean() == pytest.approx(
        7.5, rel=0.2
    )
    assert "3 gained and 2 lost" in result.summary()


@pytest.mark.slow
def test_the_contact_of_such_loops_does_change(files):
    table = compare(*files, "loops", normalize="depth").loops().set_axis(pd.Index(LOOPS))
    steady = table["log2fc_contact"][STEADY].mean()
    assert table["log2fc_contact"][IN_DOMAIN[0]] - steady == pytest.approx(1, abs=0.25)
    assert set(table["change"][IN_DOMAIN]) == {"none"}


@pytest.mark.slow
def test_swapping_the_sides_flips_signs_and_nothing_else(files, result):
    ours, theirs = result.loops(), compare(*files[::-1], "loops").loops()
    assert places(ours) == places(theirs)
    np.testing.assert_allclose(ours["log2fc"], -theirs["log2fc"], atol=1e-5)
    np.testing.assert_allclose(ours["enrichment_test"], theirs["enrichment_reference"], rtol=1e-4)
    np.testing.assert_allclose(ours["qvalue"], theirs["qvalue"], rtol=1e-3)


@pytest.mark.slow
def test_the_chunk_size_changes_nothing(files, result):
    assert contents(compare(*files, "loops", chunksize=3000).path) == contents(result.path)


def test_the_track_has_the_changed_loops_under_a_comment(result):
    track = pd.read_table(result.path / "tracks/loops.bedpe")
    assert track.columns[0] == "#chrom1"
    assert places(track) == sorted(GAINED + LOST)


def test_pileups_need_no_maps(result, tmp_path):
    table = result.pileups().assign(fold=lambda t: t["oe_test"] / t["oe_reference"])
    centre = table.query("offset1 == 0 and offset2 == 0").set_index("change")
    assert centre["n_loops"].to_dict() == {"gained": 3, "lost": 2, "none": 7}
    assert centre["fold"][["gained", "lost"]].tolist() == pytest.approx([2.5, 0.4], rel=0.3)
    assert table.query("change == 'gained'")["fold"].median() == pytest.approx(1, abs=0.15)
    for kind in ("pileup", "loops"):
        run("plot", kind, result.path, "-o", tmp_path / f"{kind}.svg")
        assert "(7)" in (tmp_path / f"{kind}.svg").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("depth", [60, 3e5])
def test_corners_and_stripes_are_no_loops_at_any_depth(tmp_path, depth):
    """At the greater depth, a pixel near the loop expects over 20,000 reads."""
    means = scaled(with_domains(EDGES[:4], depth), 2, (60, 62, 62, 110), (10, 40, 140, 180))
    means = scaled(means, 4, *squares([(140, 165)]))
    table = compare(*write_maps(tmp_path, means, means), "loops", at="loops=10kb").loops()
    assert places(table) == [(140, 165)]
    assert table["change"].tolist() == ["none"]


@pytest.mark.slow
def test_the_grain_of_a_deep_map_is_no_loops(tmp_path):
    grain = np.random.default_rng(0).lognormal(0, 0.2, (200, 200))
    means = scaled(with_domains(EDGES[:4], 3000), 3, *squares([(140, 165)])) * grain
    table = compare(*write_maps(tmp_path, means, means), "loops").loops()
    assert places(table) == [(140, 165)]


@pytest.mark.slow
def test_a_loop_does_not_gain_because_its_peaks_weakened(tmp_path):
    """As in HiChIP, a pair's reads are the sum of its two ends' heights, and not their product."""
    anchors = [(30 + 40 * k, 55 + 40 * k) for k in range(6)]
    base = scaled(300 / (1 + distances(300)), 12, *[(i, i + 1, j, j + 1) for i, j in anchors])
    before, after = np.ones((2, 300))
    before[np.ravel(anchors)], after[np.ravel(anchors)] = 10, [10] * 8 + [3] * 4
    files = write_maps(tmp_path, *(base * (h[:, None] + h - 1) for h in (before, after)))
    table = compare(*files, "loops").loops()
    assert places(table) == anchors
    assert table["log2fc"][4:].min() > 0.7
    assert changes(table) == {}


@pytest.mark.slow
def test_a_map_without_loops_has_empty_tables_and_plots(tmp_path, result):
    means = with_domains(EDGES[:4])
    empty = compare(*write_maps(tmp_path, means, means), "loops")
    assert "No loops were found at 10 kb" in empty.summary()
    pd.testing.assert_frame_equal(empty.loops(), result.loops()[:0])
    run("plot", "pileup", empty.path, "-o", tmp_path / "pileup.svg")
    assert "No loops" in (tmp_path / "pileup.svg").read_text()


@pytest.mark.slow
def test_coarse_maps_skip_with_the_reason(files, result):
    coarse = compare(*files, "pixels,loops", 50_000)
    assert "loops was skipped: it needs bins of 25 kb or less" in coarse.summary()
    pd.testing.assert_frame_equal(coarse.loops(), result.loops()[:0])
    assert (coarse.path / "tracks/loops.bedpe").read_text().startswith("#chrom1\t")


@pytest.mark.slow
def test_a_loop_that_peaks_at_the_middle_level_is_found_by_any_difference(tmp_path):
    steady, passing = [(20, 45), (80, 110)], (150, 175)
    means = scaled(with_domains(EDGES[:4], depth=600), 3, *squares([*steady, passing]))
    middle = scaled(means, 2.5, *squares([passing]))
    paths = write_maps(tmp_path, means, means, middle, middle, means, means)
    sheet = pd.DataFrame({"sample": list("uvwxyz"), "path": paths, "stage": list("aabbcc")})
    table = compare(None, None, "loops", samples=sheet, term="stage").loops()
    assert list(changes(table)) == [passing]
    called = table.query("change != 'none'")[["log2fc_b", "log2fc_c"]]
    assert called.iloc[0].tolist() == pytest.approx([1.32, 0], abs=0.3)


def test_a_peak_is_judged_against_its_own_chromosome():
    rng, edges = np.random.default_rng(0), [0, 40, 45, 100]
    model = Model.blank(0, 100, 2)
    model.testable[:], model.bin_factors[:] = True, rng.lognormal(0, 0.1, (100, 2))
    model.visibility[:] = rng.lognormal(0, 0.3, 100) * np.repeat([1, 9, 1], np.diff(edges))
    model.contig_start[:] = np.repeat(edges[:-1], np.diff(edges))
    coverage = model.visibility[:, None] * model.bin_factors / model.bin_factors.mean(1)[:, None]
    heights = []
    for own in np.split(coverage, edges[1:-1]):
        padded = np.pad(own, [(10, 10), (0, 0)], mode="reflect")
        heights += [row / np.median(padded[k : k + 21], axis=0) for k, row in enumerate(own)]
    np.testing.assert_allclose(np.diff(Peaks.of(model).heights, axis=0), heights, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("depth", "max_dist", "found"),
    [(300, None, True), (300, "4Mb", False), (40, None, False), (40, "8Mb", True)],
)
def test_loops_are_sought_as_far_as_is_asked_and_the_reads_allow(tmp_path, depth, max_dist, found):
    means = scaled(with_domains([0, 800], depth, 1), 50, *squares([(100, 700)]))
    files = write_maps(tmp_path, means, means)
    table = compare(*files, "loops", max_dist=max_dist, at="loops=10kb").loops()
    np.testing.assert_allclose(places(table), [(100, 700)] * found, atol=1)

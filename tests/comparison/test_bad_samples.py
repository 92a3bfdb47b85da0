"""Noisy maps, hot pixels, copies, failed libraries and samples on the wrong side."""

import shutil

import cooler
import numpy as np
import pandas as pd
import pytest
from maps import RESOLUTION, dense, draw, intensity, sparse, write_cool
from support import refusal

from coolerdiff.block import Block
from coolerdiff.stats.shared_reads import sharing_pair

ONE = {"chr1": 2_000_000}
QUICK = {"resolutions": RESOLUTION, "analyses": "pixels", "maps": False}
WILD = intensity(ONE, depth=3000)
MUTANT = WILD * np.kron(np.random.default_rng(0).lognormal(0, 0.3, (20, 20)), np.ones((10, 10)))


def written(folder, name, counts):
    return write_cool(folder / f"{name}.cool", sparse(counts), ONE)


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    means = {"a1": WILD, "a2": WILD, "b1": MUTANT, "b2": MUTANT, "b3": MUTANT}
    means |= {"failed": WILD / 3000, "shallow": MUTANT / 100}
    paths = {n: written(folder, n, draw(m, seed)) for seed, (n, m) in enumerate(means.items())}
    return lambda names: [paths[name] for name in names.split()]


def sheet(paths, conditions):
    names = [path.stem for path in paths]
    return pd.DataFrame({"sample": names, "path": paths, "condition": list(conditions)})


@pytest.mark.slow
def test_multiplied_counts_give_no_calls_and_are_named(compare, tmp_path):
    result = compare(*(written(tmp_path, k, 3 * draw(WILD, k)) for k in (1, 2)), **QUICK)
    assert len(result.calls()) <= 2
    assert result.info["duplication"] == pytest.approx(3, rel=0.1)
    assert "duplicate reads" in result.summary()
    assert "the FDR covers the noise within these libraries, but not" in result.summary()
    assert "relative to other contacts at the same distance" in result.summary()


@pytest.mark.slow
def test_rough_maps_give_no_calls_and_are_not_said_to_hold_duplicates(compare, tmp_path):
    rng = np.random.default_rng(0)
    paths = [written(tmp_path, k, draw(WILD * rng.gamma(25, 0.04, WILD.shape), k)) for k in (1, 2)]
    result = compare(*paths, **QUICK)
    assert len(result.calls()) <= 2
    assert "The maps are noisy" in result.summary()
    assert "duplicate" not in result.summary()
    assert len(compare(*paths, dispersion=0, **QUICK).calls()) > 500


@pytest.mark.slow
def test_hot_pixels_are_listed_and_called_at_no_resolution(compare, maps, tmp_path):
    counts = draw(WILD, 9)
    counts[22, 152] += 2500
    options = QUICK | {"resolutions": "10kb,50kb"}
    result = compare(*maps("a1"), written(tmp_path, "piled", counts), **options)
    hot = pd.read_csv(result.path / "qc/hot_pixels.10000.bedpe", sep="\t")
    assert hot[["start1", "start2", "hot_in"]].to_numpy().tolist() == [
        [220_000, 1_520_000, "piled"]
    ]
    assert [result.level(size)["hot_pixels"] for size in result.resolutions] == [1, 0]
    for size in result.resolutions:
        assert result.calls(size).empty
        assert result.level(size)["removed"]["hot"] == 1
    assert "1 hot pixel was left out at 10 kb" in result.summary()
    assert "duplicate" not in result.summary()


@pytest.mark.slow
def test_a_weaker_peak_gains_no_loop_but_a_real_loss_is_found(compare, tmp_path):
    peaks = np.arange(5, 200, 12)
    before, after = np.ones((2, 200))
    before[peaks], after[peaks] = 14, np.where(np.arange(len(peaks)) % 3, 14, 4)
    means = [WILD / 10 * np.add.outer(v, v) for v in (before, after)]
    means[1][peaks[1], peaks[2]] /= 3
    loops = pd.DataFrame(
        [("chr1", i, i + 1, "chr1", j, j + 1) for i in peaks for j in peaks if i < j],
        columns=["chrom1", "start1", "end1", "chrom2", "start2", "end2"],
    )
    loops[["start1", "end1", "start2", "end2"]] *= RESOLUTION
    paths = [written(tmp_path, k, draw(own, k)) for k, own in enumerate(means)]
    result = compare(*paths, features=loops, flank=0, **QUICK)
    for table in (result.features().query("change != 'none'"), result.calls()):
        changed = loops[["start1", "start2"]].merge(table[["start1", "start2"]])
        assert changed.to_numpy().tolist() == [[170_000, 290_000]]


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_copy_is_refused(maps, tmp_path, rewritten):
    first, other = maps("a1 b1")
    copy = tmp_path / "copy.mcool"
    if rewritten:
        cooler.zoomify_cooler(str(first), str(copy), [2 * RESOLUTION], chunksize=10**6)
    else:
        shutil.copy(first, copy)
    line = refusal("compare", f"{first},{copy}", other, "-o", tmp_path / "out")
    assert f"{copy} is a copy of {first}" in line


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["subsample", "merged"])
def test_replicates_that_share_reads_are_refused(maps, tmp_path, kind):
    first, second, other = maps("a1 a2 b1")
    part = np.random.default_rng(0).binomial(dense(first), 0.3)
    made = written(tmp_path, kind, part if kind == "subsample" else dense(first) + dense(second))
    line = refusal("compare", f"{first},{made}", other, "-o", tmp_path / "out")
    assert f"{first} and {made} share reads" in line


@pytest.mark.parametrize("depth", [0.003, 0.1, 10])
@pytest.mark.parametrize("power", [-0.5, 0, 0.5])
def test_libraries_of_other_depth_and_decay_share_no_reads(depth, power):
    i, j = np.triu_indices(600)
    means = 300 * depth / (j - i + 1.0)
    shallow = means * (j - i + 1.0) ** power
    shallow *= 0.1 * means.sum() / shallow.sum()
    counts = np.random.default_rng(0).poisson(np.column_stack([means, shallow]))
    kept = counts.any(axis=1)
    block = Block(0, np.searchsorted(i[kept], np.arange(601)), j[kept], counts[kept])
    assert sharing_pair([block]) is None


@pytest.mark.slow
def test_a_map_cut_at_a_distance_is_compared_up_to_there(compare, maps, tmp_path):
    counts = draw(WILD, 9)
    cut = written(tmp_path, "cut", counts - np.triu(counts, 61))
    result = compare(*maps("a1"), cut, **QUICK | {"analyses": "pixels,decay", "maps": True})
    table = result.table()
    assert result.calls().empty and set(result.scaling()["change"]) == {"none"}
    assert (table["start2"] - table["start1"]).max() == 580_000
    assert "contacts of cut seem to have been cut at a distance" in result.summary()
    normalized = dense(f"{result.maps['a1']}::resolutions/{RESOLUTION}")
    assert np.triu(normalized, 61).sum() == pytest.approx(
        np.triu(dense(*maps("a1")), 61).sum(), rel=0.1
    )


@pytest.mark.slow
def test_a_failed_library_is_left_out_and_named_first(compare, maps):
    without = compare(maps("a1"), maps("b1"), **QUICK)
    listed = compare(maps("a1 failed"), maps("b1"), **QUICK)
    options = QUICK | {"contrast": ("condition", "x", "y")}
    aside = compare(samples=sheet(maps("failed a1 b1 shallow"), "zxyy"), **options)
    pd.testing.assert_frame_equal(listed.calls(), without.calls())
    assert aside.samples == ["a1", "b1", "shallow"]
    for result in (listed, aside):
        assert result.summary().startswith("! failed was left out: it has only")
        assert result.summary().count("failed") == 1


def test_a_side_of_failed_libraries_is_refused(maps, tmp_path):
    line = refusal("compare", *maps("a1 failed"), "-o", tmp_path / "out")
    assert "too few reads to use in failed" in line
    assert "the test side has no sample" in line


@pytest.mark.slow
def test_a_sample_on_the_wrong_side_is_named_first(compare, maps):
    result = compare(maps("a1 a2 b1"), maps("b2 b3"), report=True, **QUICK)
    warning = "b1 is closer to the other side (test) than to its own"
    page = (result.path / "report.html").read_text()
    assert result.summary().startswith(f"! {warning}")
    assert page.index(warning) < page.index('class="lead"')
    assert "more reads or more replicates" not in page
    assert not compare(maps("a1 a2"), maps("b1 b2 b3"), **QUICK).info["sample_warnings"]

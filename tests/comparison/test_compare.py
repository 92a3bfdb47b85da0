import io
import json
import shutil

import cooler
import numpy as np
import pandas as pd
import pytest
from maps import CHROMSIZES, RESOLUTION, contents, dense, draw, intensity, sparse, write_cool
from statsmodels.stats.multitest import multipletests
from support import refusal, run

import coolerdiff
from coolerdiff.comparison import fit, pipeline
from coolerdiff.engine import spool
from coolerdiff.plan import shards as plan

AT_10KB = "::resolutions/10000"


def test_planted_changes_are_called_and_joined(result):
    regions = result.regions(10_000).query("summit_qvalue < 1e-4")
    boxes = regions[["chrom1", "start1", "end1", "start2", "end2", "n_pixels"]]
    assert boxes.to_numpy().tolist() == [
        ["chr1", 200_000, 210_000, 500_000, 510_000, 1],
        ["chr1", 400_000, 430_000, 600_000, 630_000, 9],
        ["chr2", 200_000, 230_000, 300_000, 330_000, 9],
    ]
    assert regions["log2fc"].iloc[0] > 5
    assert regions["log2fc"].iloc[1:].tolist() == pytest.approx([2, -2], abs=0.3)
    assert len(result.calls(10_000)) <= 22


@pytest.mark.slow
def test_a_gain_that_touches_a_loss_is_another_region(pair, tmp_path, compare):
    means = intensity(depth=3000)
    means[40:43, 60:63] *= 4
    means[40:43, 63:66] /= 4
    test = write_cool(tmp_path / "t.cool", sparse(draw(means, 5)))
    regions = compare(pair[0], test, fdr=0.001).regions().query("n_pixels > 1")
    assert regions[["start2", "n_pixels"]].to_numpy().tolist() == [[600_000, 9], [630_000, 9]]


def test_calls_are_the_rows_of_the_dump_that_pass_genome_wide(result):
    printed = run("dump", result.path, "-r", "10kb").stdout
    table = pd.read_csv(io.StringIO(printed), sep="\t")
    np.testing.assert_allclose(
        table["qvalue"], multipletests(table["pvalue"], method="fdr_bh")[1], rtol=1e-4
    )
    lines = np.array(printed.splitlines())
    passing = lines[np.r_[True, table["qvalue"] <= 0.05]].tolist()
    assert passing == (result.path / "calls.10000.bedpe").read_text().splitlines()
    level = result.level(10_000)
    assert level["tested"] == len(table)
    assert level["gained"] + level["lost"] == len(passing) - 1


def test_a_moved_result_dumps_a_range(result, tmp_path):
    moved = shutil.copytree(result.path, tmp_path / "moved")
    table = result.table(resolution=10_000).query(
        "chrom1 == 'chr2' and start1 >= 1e5 and end2 <= 4e5"
    )
    part = coolerdiff.dump(moved, "chr2:100k-0.4M", 10_000)
    pd.testing.assert_frame_equal(part, table.reset_index(drop=True))
    assert "no resolution 5 kb" in refusal("dump", moved, "-r", "5000")
    assert "not a result" in refusal("dump", tmp_path)


def test_filters_account_for_every_pixel(result, matrices):
    level = result.level(10_000)
    assert level["tested"] + sum(level["removed"].values()) == np.count_nonzero(
        np.triu(sum(matrices))
    )


def test_maps_hold_the_input_and_are_balanced(result, matrices):
    for path, matrix in zip(result.maps.values(), matrices, strict=True):
        assert (dense(f"{path}{AT_10KB}", field="count_raw") == matrix).all()
        balanced = np.triu(dense(f"{path}{AT_10KB}", balance=True)[:150, :150], 2)
        sums = np.nansum(balanced + balanced.T, axis=0)
        assert sums[100] == 0
        assert np.delete(sums, 100) == pytest.approx(1, abs=0.15)
        assert np.median(sums) == pytest.approx(1, abs=0.01)
    trans = [dense(f"{path}{AT_10KB}")[:150, 150:].sum() for path in result.maps.values()]
    assert trans[0] == pytest.approx(trans[1], rel=1e-4)


def test_the_ratio_of_balanced_maps_is_the_fold_change(result):
    reference, test = (dense(f"{path}{AT_10KB}", balance=True) for path in result.maps.values())
    pixels = cooler.Cooler(f"{result.diff_path}{AT_10KB}").pixels()[:]
    deep = pixels.query("raw_wt > 50 and raw_ko > 50")
    ratio = test[deep["bin1_id"], deep["bin2_id"]] / reference[deep["bin1_id"], deep["bin2_id"]]
    assert len(deep) > 1000
    np.testing.assert_allclose(np.log2(ratio), deep["count"], atol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["count", "hicdiff"])
def test_a_summed_resolution_equals_a_stored_one(pair, tmp_path, compare, method):
    for path in pair:
        cooler.zoomify_cooler(
            str(path), str(tmp_path / f"{path.stem}.mcool"), [10_000, 30_000], 10**6
        )
    stored = compare(
        tmp_path / "wt.mcool", tmp_path / "ko.mcool", resolutions="30kb", method=method
    )
    assert contents(stored) == contents(compare(*pair, resolutions="30kb", method=method))


@pytest.mark.slow
def test_swapping_negates_the_fold_change_only(result, pair, compare):
    table, swapped = result.table(resolution=10_000), compare(*pair[::-1]).table()
    swapped["log2fc"] *= -1
    pd.testing.assert_frame_equal(swapped[table.columns], table, rtol=1e-5, atol=1e-6)


@pytest.mark.slow
def test_how_the_work_is_cut_changes_nothing(result, pair, compare, monkeypatch):
    options = {"resolutions": "10kb,20kb"}
    assert contents(compare(*pair, nproc=2, chunksize=777, **options)) == contents(result)
    monkeypatch.setattr(spool, "MEMORY", 20_000)
    monkeypatch.setattr(plan, "_SHARD_PIXELS", 10)
    assert contents(compare(*pair, chunksize=1, **options)) == contents(result)


@pytest.mark.slow
@pytest.mark.parametrize(("nproc", "cores"), [(2, (1, 2)), (3, (1, 3)), (4, (2, 2))])
def test_threads_that_share_a_chromosome_change_nothing(pair, compare, monkeypatch, nproc, cores):
    whole = compare(*pair, resolutions="10kb")
    if cores[0] == 1:  # Other processes would not see these.
        monkeypatch.setattr(spool, "_PART_VALUES", 2000)
        monkeypatch.setattr(spool, "_PART_PIXELS_PER_BIN", 1)
        monkeypatch.setattr(fit, "_VALUES_PER_RUN", 5000)
    alone = compare(*pair, resolutions="10kb", chunksize=3000)
    pd.testing.assert_frame_equal(alone.table(), whole.table(), rtol=1e-5)
    monkeypatch.setattr(pipeline, "share_cores", lambda *_: cores)
    monkeypatch.setattr(spool, "MEMORY", 50_000)
    assert contents(compare(*pair, resolutions="10kb", nproc=nproc, chunksize=777)) == contents(
        alone
    )


@pytest.mark.slow
def test_empty_chromosomes_change_nothing_in_the_others(
    matrices, result, tmp_path, compare, monkeypatch
):
    (first, second), empty = CHROMSIZES.items(), 25 * RESOLUTION
    sizes = dict([("before", empty), first, ("between", empty), second, ("after", empty)])
    moved, paths = np.r_[25:175, 200:291], []
    for name, matrix in zip(("wt", "ko"), matrices, strict=True):
        padded = np.zeros((316, 316), int)
        padded[np.ix_(moved, moved)] = matrix
        paths.append(write_cool(tmp_path / f"{name}.cool", sparse(padded), sizes))
    options = {"resolutions": "10kb", "analyses": "pixels,decay"}
    found = compare(*paths, **options)
    assert found.level()["skipped"] == dict.fromkeys(("before", "between", "after"), "no reads")
    pd.testing.assert_frame_equal(found.calls(), result.calls(10_000), check_categorical=False)
    for column in ("weight", "factor_ko", "n_calls"):
        np.testing.assert_array_equal(
            found.bin_column(column)[moved], result.bin_column(column, 10_000)
        )
    assert np.isnan(np.delete(found.bin_column("weight"), moved)).all()
    assert (np.delete(found.bin_column("factor_ko"), moved) == 1).all()
    monkeypatch.setattr(plan, "_SHARD_BINS", 1)
    assert contents(compare(*paths, **options)) == contents(found)


@pytest.mark.slow
def test_a_chromosome_with_only_trans_reads_keeps_them_in_any_order(matrices, tmp_path, compare):
    # Stored last, chrT has no rows. In the reference's order it is first, and holds these pixels.
    wt, ko = (np.pad(matrix, (0, 20)) for matrix in matrices)
    ko[:241:3, 241:] = 2
    ko, order = np.maximum(ko, ko.T), np.r_[241:261, :241]
    first, last = {"chrT": 20 * RESOLUTION, **CHROMSIZES}, {**CHROMSIZES, "chrT": 20 * RESOLUTION}
    reference = write_cool(tmp_path / "wt.cool", sparse(wt[np.ix_(order, order)]), first)
    found = compare(
        reference, write_cool(tmp_path / "ko.cool", sparse(ko), last), resolutions="10kb"
    )
    stored = dense(f"{found.maps['ko']}{AT_10KB}", field="count_raw")
    assert (stored == ko[np.ix_(order, order)]).all()


@pytest.mark.slow
def test_view_blacklist_and_band(pair, tmp_path, compare):
    (tmp_path / "arms.bed").write_text("chr1\t0\t704000\tp\nchr1\t704000\t1500000\tq\n")
    (tmp_path / "bad.bed").write_text("chr1\t405000\t415000\n")
    result = compare(
        *pair,
        view=tmp_path / "arms.bed",
        blacklist=tmp_path / "bad.bed",
        max_dist="300kb",
        ignore_diags=4,
    )
    table = result.table()
    assert result.trend().groupby("region").size().to_dict() == {"p": 70, "q": 80}
    assert set(table["chrom1"]) == {"chr1"}
    assert ((table["start1"] < 700_000) == (table["start2"] < 700_000)).all()
    assert (table["start2"] - table["start1"]).agg(["min", "max"]).tolist() == [40_000, 300_000]
    assert not table[["start1", "start2"]].isin([400_000, 410_000]).any(axis=None)
    assert np.flatnonzero(np.isnan(result.bin_column("weight")[:150])).tolist() == [40, 41, 100]
    assert (dense(f"{result.maps['wt']}{AT_10KB}", field="count_raw") == dense(pair[0])).all()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["count", "hicdiff"])
def test_each_normalization_removes_what_it_names(pair, compare, method):
    tables = {
        name: compare(*pair, normalize=name, method=method, analyses="pixels", maps=False)
        .table("chr1")
        .query("raw_wt > 60")
        for name in ("none", "depth", "distance", "joint")
    }
    slopes = {
        n: np.polyfit(np.log2(t["start2"] - t["start1"] + 1e4), t["log2fc"], 1)[0]
        for n, t in tables.items()
    }
    assert tables["none"]["log2fc"].median() < -1.2
    assert abs(tables["depth"]["log2fc"].median()) < 0.4
    assert slopes["depth"] < -0.1
    assert abs(slopes["distance"]) < 0.04
    assert tables["joint"]["log2fc"].std() < 0.7 * tables["distance"]["log2fc"].std()


@pytest.mark.slow
def test_include_zeros_tests_the_vanished_pixel(pair, compare):
    place = "start1 == 200_000 and start2 == 500_000 and chrom1 == 'chr1'"
    assert compare(*pair, method="hicdiff").table().query(place).empty
    calls = compare(*pair, method="hicdiff", include_zeros=True, permutations=500).calls()
    assert len(calls.query(place)) == 1
    assert calls["qvalue"].isna().all()
    assert calls["pvalue"].min() >= 1 / 502


@pytest.mark.slow
def test_summary_names_what_is_wrong(matrices, pair, tmp_path):
    test = matrices[1].copy()
    test[60:66, :] = test[:, 60:66] = 0
    test[150:, :] = test[:, 150:] = 0
    test[110:125, :] //= 2
    test[:, 110:125] //= 2
    text = run(
        "compare",
        pair[0],
        write_cool(tmp_path / "ko.cool", sparse(test)),
        "-o",
        tmp_path / "o",
        "--no-report",
    ).stdout
    assert "Reference: wt" in text
    assert "Skipped, with the sequence absent in ko: chr2." in text
    assert (
        "Nearly empty in ko only, as after a deletion, and so not tested: chr1:600,000-660,000"
        in text
    )
    assert "Far fewer reads in ko" in text
    assert json.loads((tmp_path / "o/run.json").read_text())["reference"]["name"] == "wt"


@pytest.mark.slow
def test_default_resolutions_start_where_reads_suffice(tmp_path, compare):
    sizes = {"chr1": 30_000_000}
    for seed, name in enumerate("ab"):
        path = write_cool(
            tmp_path / f"{name}.cool", sparse(draw(intensity(sizes, 15), seed)), sizes
        )
        cooler.zoomify_cooler(
            str(path), str(tmp_path / f"{name}.mcool"), [10_000, 50_000, 10**5], 10**7
        )
    assert compare(tmp_path / "a.mcool", tmp_path / "b.mcool").resolutions == [50_000, 100_000]
    single = compare(tmp_path / "a.cool", tmp_path / "b.cool", maps=False)
    assert single.resolutions == [10_000, 20_000, 40_000]
    assert "Too sparse to test much at 10 kb: use 50 kb" in single.summary()
    assert not (single.path / "normalized").exists()
    ladder = compare(tmp_path / "a.cool", tmp_path / "b.cool", resolutions="20000N", maps=False)
    assert ladder.resolutions == [20_000, 40_000, 100_000]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--span 0.3", "does not use --span"),
        ("--method hicdiff --fdr 0.1", "does not use --fdr"),
        ("--method hiccompare --permutations 10", "does not use --permutations"),
        ("--method hicdiff --dispersion 0", "does not use --dispersion"),
        ("--fdr 5", "--fdr must be between 0 and 1"),
        ("--min-lfc nan", "--min-lfc"),
        ("--max-dist 15kb", "ignored diagonals"),
        ("-p 0", "--nproc"),
        ("-r 15000", "not a multiple"),
        ("-r 0", "not a resolution"),
        ("--names a", "2 samples but 1 names"),
        ("--names a,A", "twice"),
        ("--names ../../x,b", "plain file name"),
        ("--flank 10kb", "only with --features"),
        ("--design ~x", "need a sample sheet"),
    ],
)
def test_bad_options_are_refused_before_any_work(pair, tmp_path, options, cause):
    assert cause in refusal("compare", *pair, "-o", tmp_path / "out", *options.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--analyses", "tads"], "takes some of pixels, decay"),
        (["--analyses", "loops", "--method", "hicdiff"], "tests pixels only"),
        (["--analyses", "pixels", "--window", "100kb"], "--window is for the analysis of bound"),
        (["--at", "100kb"], "as in compartments=100kb"),
        (["--at", "pixels=10kb"], "set with -r"),
    ],
)
def test_unusable_choices_of_analyses_are_refused(pair, tmp_path, options, cause):
    assert cause in refusal("compare", *pair, "-o", tmp_path / "out", *options)


@pytest.mark.slow
def test_without_a_folder_the_files_last_as_long_as_the_result(pair, result, tmp_path):
    passing = coolerdiff.compare(*pair, resolutions="10kb,20kb", report=False)
    folder, kept = passing.path, passing.save(tmp_path / "kept")
    assert folder.parent.stat().st_mode & 0o077 == 0
    del passing
    assert not folder.parent.exists()
    assert contents(kept.path) == contents(result.path)


@pytest.mark.slow
def test_empty_tables_have_the_types_of_full_ones(pair, result, compare):
    empty = compare(*pair, resolutions="10kb", min_lfc=20)
    assert empty.calls().empty
    assert empty.calls().dtypes.equals(result.calls().dtypes)
    assert empty.regions().dtypes.equals(result.regions().dtypes)


@pytest.mark.slow
def test_a_level_summed_while_reading_is_that_of_a_second_reading(pair, compare, monkeypatch):
    options = {"resolutions": "10kb", "at": "decay=70kb,trans=70kb", "analyses": "decay,trans"}
    readings, read = [], fit.read_blocks
    monkeypatch.setattr(fit, "read_blocks", lambda *a, **k: readings.append(1) or read(*a, **k))
    summed = compare(*pair, chunksize=700, maps=False, **options)
    assert len(readings) == 1
    monkeypatch.setattr("coolerdiff.comparison.coarsen._LEAST_FACTOR", 100)
    assert contents(compare(*pair, maps=False, **options).path) == contents(summed.path)
    assert len(readings) == 3
    assert len(summed.trans()) > 100

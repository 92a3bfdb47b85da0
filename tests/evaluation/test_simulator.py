import json
import re
from dataclasses import replace

import cooler
import numpy as np
import pandas as pd
import pytest
from evaluation.dense import dense
from scipy import stats
from support import refusal, run

import coolerdiff
from coolerdiff.evaluation import draw
from coolerdiff.evaluation.changes import plant
from coolerdiff.evaluation.draw import Noise, draw_pixels
from coolerdiff.evaluation.genome import build_genome
from coolerdiff.evaluation.means import coverage
from coolerdiff.evaluation.realistic import conditions
from coolerdiff.evaluation.settings import Realistic
from coolerdiff.evaluation.truth import is_true, score

SMALL = {
    "chromsizes": "9Mb,6.01Mb",
    "resolution": 20_000,
    "reads": 10**6,
    "loops": 10,
    "domains": 2,
}


def load(path, resolution=20_000):
    return cooler.Cooler(f"{path}::resolutions/{resolution}")


def drawn(rates, noise, seed):
    matrix = np.zeros((len(rates.bias),) * 2)
    for pixels in draw_pixels(rates, noise, np.random.default_rng(seed)):
        matrix[pixels["bin1_id"], pixels["bin2_id"]] = pixels["count"]
    return matrix


def sides(**options):
    model, rng = Realistic(**SMALL | options), np.random.default_rng(1)
    genome = build_genome(model, rng)
    return conditions(genome, plant(genome, model, rng), model)


def rates_and_means(depth):
    test = sides(plant="stripes,blocks=2,far=1Mb")[1]
    bias = test.bias * np.random.default_rng(0).choice([0, 0.7, 1, 1.3], 751, p=[0.01, *[0.33] * 3])
    decay = test.decay * depth / test.decay[0]
    test = replace(test, bias=bias, decay=decay, trans=depth / 3000, background=depth / 6000)
    return test.rates(), dense(test)


def test_sums_of_a_mean_map_equal_those_of_the_dense_one():
    test = sides(plant="stripes,blocks=2,switches,far=1Mb")[1]
    mean = dense(test)
    off = np.triu(mean, 2)
    off[449, 450] = mean[449, 450]  # In trans.
    np.testing.assert_allclose(coverage(test.rates(), 2).sum(axis=0), (off + off.T).sum(1), 0.02)
    trans = mean[:450, 450:].sum()
    np.testing.assert_allclose(test.reads(), [mean.sum() - trans, trans], 0.002)
    boxes = test.boxes.query("bottom - top <= 32 and right - left <= 32")
    plain = [off[b.top : b.bottom, b.left : b.right].sum() for b in boxes.itertuples()]
    np.testing.assert_allclose(test.sums(boxes), plain)


@pytest.mark.slow
@pytest.mark.parametrize("cv", [0, 0.6])
@pytest.mark.parametrize("depth", [5, 300])
def test_counts_have_the_negative_binomial_law_in_sparse_and_dense_parts(depth, cv):
    rates, mean = rates_and_means(depth)
    counts = drawn(rates, Noise(cv=cv), 0)
    assert not counts[mean == 0].any()
    counts, mean = counts[mean > 0], mean[mean > 0]
    law = stats.nbinom(cv**-2, 1 / (1 + mean * cv**2)) if cv else stats.poisson(mean)
    uniform = law.cdf(counts - 1) + np.random.default_rng(1).random(len(mean)) * law.pmf(counts)
    for part in np.array_split(np.argsort(mean), [len(mean) // 2, -20_000, -2000]):
        assert stats.kstest(uniform[part], "uniform").pvalue > 1e-3
        spread = np.sqrt(law.var()[part].sum())
        assert abs(counts[part].sum() - mean[part].sum()) < 4 * spread


@pytest.mark.slow
def test_batch_effects_cv_spread_and_outliers_have_the_stated_size():
    rates, mean = rates_and_means(3e6)
    deep = mean > 20_000

    def error(seed, **noise):
        return np.log(drawn(rates, Noise(**noise), seed)[deep] / mean[deep])

    a, same, other = (error(s, batch=0.2, batch_key=key) for s, key in enumerate([7, 7, 8]))
    assert a.std() == pytest.approx(0.2, rel=0.03)
    assert np.corrcoef(a, same)[0, 1] > 0.99
    assert abs(np.corrcoef(a, other)[0, 1]) < 0.03

    a, b = (error(seed, cv=0.05, cv_spread=0.5) for seed in (0, 1))
    assert a.std() == pytest.approx(0.05, rel=0.06)
    assert stats.spearmanr(abs(a), abs(b)).statistic > 0.1
    assert np.mean(abs(error(0, outliers=0.05)) > 1) == pytest.approx(0.05, rel=0.15)


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulation") / "maps"
    options = SMALL | {"reads": 2 * 10**7, "distance_bias": 0, "bin_bias": 0, "trans": 0.3, "cv": 0}
    return coolerdiff.simulate(folder, zooms="40kb,100kb,200kb", **options)


def test_depth_and_trans_share_are_as_asked(simulation):
    for path, reads in ((simulation.reference[1], 2e7), (simulation.test[0], 1.4e7)):
        matrix = np.triu(load(path).matrix(balance=False)[:])
        assert matrix.sum() == pytest.approx(reads, rel=0.01)
        assert matrix[:450, 450:].sum() / matrix.sum() == pytest.approx(0.3, abs=0.005)


def test_the_truth_gives_the_change_that_the_maps_show(simulation):
    first, second = (
        np.triu(load(side[0]).matrix(balance=False)[:], 2)
        for side in (simulation.reference, simulation.test)
    )
    assert simulation.truth["kind"].value_counts().to_dict() == {"loop": 10, "domain": 2}
    for change in simulation.truth.itertuples():
        offset = 450 * (change.chrom1 == "chr2")
        top, bottom, left, right = offset - (-np.array(change[2:4] + change[5:7]) // 20_000)
        a, b = (own[top:bottom, left:right].sum() for own in (first, second))
        error = np.sqrt(1 / a + 1 / b) / np.log(2)
        assert abs(np.log2(b / a / 0.7) - change.log2fc) < 0.04 + 4 * error
    i, j = np.nonzero(first[:450, :450] > 500)
    pixels = pd.DataFrame({"start1": i, "end1": i + 1, "start2": j, "end2": j + 1}) * 20_000
    true = simulation.log2fc(pixels.assign(chrom1="chr1", chrom2="chr1"))
    error = np.sqrt(1 / first[i, j] + 1 / second[i, j]) / np.log(2)
    assert np.all(abs(np.log2(second[i, j] / first[i, j] / 0.7) - true) < 0.04 + 4 * error)


@pytest.mark.slow
def test_coarser_levels_equal_those_of_cooler(tmp_path):
    options = SMALL | {"resolution": 5000, "reads": 10**7, "replicates": 1, "depth_ratio": 0.001}
    made = coolerdiff.simulate(tmp_path / "s", zooms="10kb,25kb,50kb", **options)
    assert load(made.reference[0], 5000).info["nnz"] > draw._PIXELS_AT_ONCE
    for path, factor in ((made.reference[0], 10), (made.test[0], 2), (made.test[0], 5)):
        cooler.coarsen_cooler(
            load(path, 5000).uri, str(tmp_path / "c.cool"), factor, 10**7, mode="w"
        )
        expected = cooler.Cooler(str(tmp_path / "c.cool")).pixels()[:]
        pd.testing.assert_frame_equal(load(path, 5000 * factor).pixels()[:], expected)


@pytest.mark.slow
def test_a_seed_fixes_each_sample(tmp_path):
    def pixels(name, **options):
        return load(coolerdiff.simulate(tmp_path / name, **SMALL, **options).test[0]).pixels()[:]

    first = pixels("a", replicates=1)
    assert first.equals(pixels("b", replicates=2))
    assert not first.equals(pixels("c", replicates=1, seed=1))


def test_copy_number_scales_the_listed_segments(tmp_path):
    options = SMALL | {"chromsizes": {"a": 30e6}, "domains": 0, "distance_bias": 0}
    made = coolerdiff.simulate(tmp_path / "s", copy_number=2, replicates=1, **options)
    segments = pd.read_csv(made.path / "copy_number.tsv", sep="\t").set_index("copies")
    first, second = (load(side[0]).matrix(balance=False) for side in (made.reference, made.test))
    ratio = {
        n: second.fetch(tuple(s)).sum() / first.fetch(tuple(s)).sum()
        for n, s in segments.iterrows()
    }
    assert ratio[3] / ratio[1] == pytest.approx(3, rel=0.1)


def test_calls_are_scored_by_overlap_and_sign_at_any_resolution():
    truth = pd.DataFrame(
        [("1", 0, 40, 0, 40, 1.0), ("1", 50, 60, 90, 100, -1.0)],
        columns=["chrom1", "start1", "end1", "start2", "end2", "log2fc"],
    )
    calls = pd.DataFrame(
        [("1", 0, 20, 0.5), ("1", 40, 80, 2.0), ("1", 0, 40, 1.0), ("2", 0, 20, 1.0)],
        columns=["chrom1", "start1", "start2", "log2fc"],
    )
    assert is_true(truth, calls, 20).tolist() == [True, False, False, False]
    assert tuple(vars(score(truth, calls, 20)).values()) == (4, 1, 0.75, 0.25, 0.5)
    assert score(truth, calls[:0], 10).false_share == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--reads", "many"], "--reads must be a whole number"),
        (["--cv", "nan"], "--cv must be between 0 and 2"),
        (["--zooms", "30kb"], "no multiple"),
        (["--domains", "5000"], "has room for"),
        (["--plant", "tads"], "--plant takes none, or some of"),
        (["--plant", "translocation=2"], "--plant translocation must be between 0 and 1"),
        (["--plant", "loops=3", "--loops", "4"], "given twice"),
        (["--plant", "deletion=1Gb"], "no room left"),
        (["--plant", "blocks", "--trans", "0"], "needs trans contacts"),
        (["--chromsizes", "missing.sizes"], "neither a file nor lengths"),
        (["-r", "1"], "the limit is"),
        (["--size", "50"], "--model realistic does not use --size"),
        (["--model", "paper", "--cv", "0.1"], "--model paper does not use --cv"),
    ],
)
def test_bad_options_get_one_line_and_leave_nothing(tmp_path, options, cause):
    assert cause in refusal("simulate", "-o", tmp_path / "s", *options)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_demo_is_a_result_that_finds_the_planted_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = run("demo").stdout
    assert "coolerdiff view coolerdiff-demo" in said
    result = coolerdiff.Result("coolerdiff-demo")
    found, false = re.search(r"find (\d+)% .* and ([\d.]+)% of them are false", said).groups()
    assert float(found) > 60
    assert float(false) < 10
    assert all(load(sample["path"]).info["nnz"] for sample in result.info["samples"])
    assert ".partial" not in json.dumps(result.info) + (result.path / "report.html").read_text()
    assert "--force" in refusal("demo")

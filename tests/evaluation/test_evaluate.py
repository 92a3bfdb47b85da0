import json
import shutil

import cooler
import numpy as np
import pandas as pd
import pytest
from support import refusal, run

import coolerdiff
from coolerdiff.evaluation import extract
from coolerdiff.evaluation.methods import paper_outcomes
from coolerdiff.evaluation.metrics import auc
from coolerdiff.evaluation.paper_model import draw_pair
from coolerdiff.evaluation.power import Bands, plant, reach
from coolerdiff.evaluation.settings import Paper
from coolerdiff.experiment.samples import open_samples, shared_genome


@pytest.mark.parametrize(("fold", "in_r"), [(1.5, 0.908), (2, 0.962), (4, 0.973)])
def test_the_auc_after_loess_is_that_of_the_r_package(fold, in_r):
    areas = []
    for seed in range(10):
        pair = draw_pair(Paper(fold=fold, seed=seed))
        loess, both = next(paper_outcomes(pair)), pair.counts.min(axis=1) > 0
        areas.append(auc(loess.p[both], pair.changed[both]))
    assert np.mean(areas) == pytest.approx(in_r, abs=0.03)


def test_the_paper_model_takes_any_bias_and_writes_its_truth(tmp_path):
    quiet = {"spread": 0, "zero_slope": 0, "scale": 1, "fold": 4, "level": 1e6}
    made = coolerdiff.simulate(tmp_path / "s", model="paper", bias=lambda d: d, **quiet)
    first, second = (
        cooler.Cooler(f"{side[0]}::resolutions/1000000").matrix(balance=False)[:]
        for side in (made.reference, made.test)
    )
    expected = np.zeros((100, 100))
    expected[made.truth["start1"] // 10**6, made.truth["start2"] // 10**6] = made.truth["log2fc"]
    i, j = np.triu_indices(100)
    assert 230 < len(made.truth) <= 250
    np.testing.assert_allclose(
        np.log2(second / first)[i, j] + np.log2(j - i + 1), expected[i, j], atol=0.02
    )


def test_like_recovers_the_parameters_of_a_map(tmp_path):
    known = {"level": 9e4, "decay": 1.2, "spread": 8000, "spread_decay": 1.4, "zero_slope": 0.002}
    made = coolerdiff.simulate(tmp_path / "a", model="paper", size=400, changes=0, **known)
    run("simulate", "-o", tmp_path / "b", "--model", "paper", "--like", made.test[0])
    fitted = json.loads((tmp_path / "b/simulation.json").read_text())["settings"]
    assert {name: fitted[name] for name in known} == pytest.approx(known, rel=0.08)
    again = ["simulate", "-o", made.path, "-f", "--model", "paper", "--like", made.test[0]]
    assert "holds the input" in refusal(*again)


@pytest.mark.slow
def test_the_paper_experiment_ranks_loess_first(tmp_path):
    run("evaluate", "-o", tmp_path / "e", "--folds", "1.5,4", "--seeds", 2)
    metrics = pd.read_csv(tmp_path / "e/metrics.tsv", sep="\t")
    areas = metrics.pivot(index="normalization", columns="fold_change", values="auc")
    assert set(areas.index) == {"loess", "none", "ice", "kr", "scn", "chromor", "joint"}
    assert (areas.idxmax() == "loess").all()
    assert areas.loc["none"].to_numpy() == pytest.approx(0.51, abs=0.05)
    assert areas.loc["joint", 4] > 0.9
    assert (tmp_path / "e/report.html").read_text().count("<img") == 2 + 7


@pytest.fixture(scope="module")
def replicates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicates") / "maps"
    options = {"chromsizes": "12Mb,8Mb,300kb", "resolution": "50kb", "reads": "3M", "cv": 0.02}
    return coolerdiff.simulate(folder, **options).reference


@pytest.mark.slow
def test_power_rises_with_fold_and_falls_with_distance(replicates, tmp_path):
    named = shutil.copy(replicates[0], tmp_path / "<b>&.mcool")
    options = {"resolutions": "50kb,100kb", "folds": [1.5, 4], "seeds": 1, "share": 0.05}
    done = coolerdiff.evaluate(named, replicates[1], tmp_path / "e", **options)
    assert done.study.chromosomes == ["chr1", "chr2"]
    assert done.study.null["calls"].sum() <= 2
    assert done.metrics.query("method == 'count' and fold_change == 4")["fdr"].max() < 0.1
    recall = done.study.power.query("resolution == 50_000").groupby("fold_change")["recall"]
    assert recall.first()[4] > 0.9
    assert recall.last()[4] < 0.1
    far = reach(done.study.power).set_index(["resolution", "fold_change"])["reach_50"]
    assert far[50_000, 1.5] < far[50_000, 4] < far[100_000, 4]
    assert "<b>&" not in (done.path / "report.html").read_text()


def test_one_map_is_split_into_halves_that_add_up(replicates, tmp_path):
    samples, paths = open_samples(replicates[:1]), [tmp_path / "a.mcool", tmp_path / "b.mcool"]
    extract.extract(samples, {"chr2": 8_000_000}, [100_000], 0, paths)
    pair = extract.load_pair(paths, 50_000)
    whole = cooler.Cooler(f"{replicates[0]}::resolutions/50000").matrix(balance=False).fetch("chr2")
    assert pair.counts.sum() == np.triu(whole).sum()
    np.testing.assert_array_equal(pair.counts.sum(axis=1), whole[pair.rows, pair.cols])
    z = np.diff(pair.counts)[:, 0] / np.sqrt(pair.counts.sum(axis=1))
    assert z.std() == pytest.approx(1, abs=0.03)

    planted = plant(pair, 4, 0.2, 0)
    for side, own in enumerate([planted.log2fc > 0, planted.log2fc < 0]):
        kept = planted.counts[own].sum(axis=0) / pair.counts[own].sum(axis=0)
        assert kept[side] == pytest.approx(0.25, abs=0.02)
        assert kept[1 - side] == 1
    covered = np.flatnonzero(whole.any(axis=0))
    gaps = covered[None] - covered[:, None]
    assert Bands(pair).cells.tolist()[:3] == np.histogram(gaps, [2, 4, 8, 15.5])[0].tolist()


def test_a_large_genome_is_cut_to_the_budget(replicates, monkeypatch):
    samples = open_samples(replicates)
    monkeypatch.setattr(extract, "_USUAL_PIXELS", 1000)
    genome = shared_genome(samples)
    assert list(extract.choose_chromosomes(samples, genome, 50_000, None)) == ["chr2"]
    assert list(extract.choose_chromosomes(samples, genome, 50_000, ("1",))) == ["chr1"]


@pytest.mark.slow
def test_duplicated_reads_are_allowed_for_at_coarse_resolutions_too(tmp_path):
    made = coolerdiff.simulate(tmp_path / "s", chromsizes="20Mb", reads="300k", cv=0)
    paths = [tmp_path / "a.cool", tmp_path / "b.cool"]
    for source, path in zip(made.reference, paths, strict=True):
        clean = cooler.Cooler(f"{source}::resolutions/20000")
        cooler.create_cooler(
            str(path), clean.bins()[:], clean.pixels()[:].eval("count = 4 * count")
        )
    done = coolerdiff.evaluate(*paths, tmp_path / "e", resolutions="400kb", folds=4, seeds=2)
    assert done.metrics.query("method == 'count'")["fdr"].item() < 0.2


@pytest.mark.slow
def test_bad_input_gets_one_line(replicates, tmp_path):
    first, second = replicates
    for args, cause in [
        ([first, first], "listed twice"),
        ([f"{first},{second}", first], "two replicates or one map"),
        ([first, "--chroms", "chr9"], "chr9"),
        ([first, "-r", "70kb"], "not a multiple"),
        ([first, "-r", "100Mb"], "no pixel can be tested"),
        ([first, "--size", 50], "does not use --size"),
        (["--chroms", "chr1"], "does not use --chroms"),
        (["--folds", "0.5"], "--folds must be"),
        (["--changes", 0], "no changed cell"),
    ]:
        assert cause in refusal("evaluate", "-o", tmp_path / "e", *args)
    assert not list(tmp_path.iterdir())

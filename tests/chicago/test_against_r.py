"""Agreement with the stored results of R Chicago 1.35.0 and chicagoTools."""

import gzip
import json
import warnings

import numpy as np
import pandas as pd
import pytest
import rdata
from numpy.testing import assert_allclose, assert_array_equal
from support import refusal

from coolerdiff import chicago
from coolerdiff.chicago.formats.design_folder import open_design
from coolerdiff.chicago.formats.exports import exported, write_exports
from coolerdiff.chicago.model.delaporte import log_tail
from coolerdiff.chicago.model.distance import DistanceFunction
from coolerdiff.chicago.model.weight_fit import MIDDLES, SUBSETS, Reproducible, Shared
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.chicago.settings import Settings

DATASETS = {"unittest": ["rep1", "rep2"], "simulated": ["rep1", "rep2", "rep3"]}
RUNS = [(dataset, run) for dataset, names in DATASETS.items() for run in ["merged", *names]]


def read(path):
    return pd.read_csv(path, sep="\t", engine="pyarrow")


def unzipped(folder, suffix):
    (path,) = folder.glob(f"*.{suffix}*")
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def call(folder, output, **options):
    inputs, settings = sorted((folder / "input").iterdir()), folder / "chicago.settings"
    return chicago.call(inputs, folder / "design", output, settings=settings, **options)


@pytest.fixture(scope="module")
def stored(data):
    return data / "chicago"


@pytest.fixture(scope="module")
def ours(stored, tmp_path_factory):
    return {name: call(stored / name, tmp_path_factory.mktemp(name)) for name in DATASETS}


@pytest.mark.parametrize("dataset", DATASETS)
def test_design_files(stored, dataset, tmp_path):
    folder = stored / dataset / "design"
    made = chicago.design(*folder.glob("*.rmap"), *folder.glob("*.baitmap"), tmp_path / "design")
    for suffix in ("rmap", "baitmap", "npb", "nbpb", "poe"):
        assert unzipped(made, suffix) == unzipped(folder, suffix).replace(b"=./", b"="), suffix


@pytest.mark.parametrize(("dataset", "run"), RUNS)
def test_table_and_parameters(stored, ours, dataset, run):
    theirs = read(stored / dataset / run / "table.tsv.gz")
    own = ours[dataset].table(None if run == "merged" else run)
    assert set(own) == set(theirs)
    whole = ["baitID", "otherEndID", "otherEndLen", "distSign", "isBait2bait", "NNb", "NNboe"]
    for name in [*whole, *theirs.filter(regex=r"^N(\.\d)?$")]:
        assert_array_equal(own[name], theirs[name], name)
    for name in ("tlb", "tblb", "distbin"):
        assert_array_equal(own[name].factorize()[0], theirs[name].factorize()[0], name)
    for name in ("s_j", "s_i", "refBinMean", "Tmean"):
        assert_allclose(own[name], theirs[name], rtol=1e-12, err_msg=name)
    assert_allclose(own["Bmean"], theirs["Bmean"], rtol=1e-9)
    assert_allclose(own["log.w"], theirs["log.w"], rtol=0, atol=1e-10)
    trans = own["distSign"].isna()
    for rows, tolerance in ((trans, 1e-10), (~trans & (own["log.p"] > -20), 1e-5)):
        for name in ("log.p", "log.q", "score"):
            assert_allclose(own[name][rows], theirs[name][rows], rtol=0, atol=tolerance)
    assert_array_equal(own["score"] >= 5, theirs["score"] >= 5)

    folder = ours[dataset].path / ("" if run == "merged" else f"replicates/{run}")
    record = json.loads((folder / "run.json").read_text())
    params = json.loads((stored / dataset / run / "params.json").read_text())
    assert record["dispersion"] == pytest.approx(params["dispersion"], rel=1e-6)
    assert record["eta_bar"] == pytest.approx(params["eta_bar"], rel=1e-10)
    cubic = params["distance_function"]["cubic_ascending"]
    assert_allclose(record["distance_function"]["cubic"], cubic, rtol=1e-9)
    if run == "merged":
        assert_allclose(record["replicate_factors"], params["replicate_factors"], rtol=1e-12)
    calls, their_calls = read(folder / "calls.ibed"), read(stored / dataset / run / f"{run}.ibed")
    pd.testing.assert_frame_equal(calls.drop(columns="score"), their_calls.drop(columns="score"))


@pytest.mark.parametrize(("dataset", "run"), RUNS)
def test_exports_of_rs_table_are_rs_byte_for_byte(stored, dataset, run, tmp_path):
    folder = stored / dataset / run
    fragments = open_design(stored / dataset / "design", {}).fragments
    rows = read(folder / "table.tsv.gz").query("score >= 5")
    bait, other = (fragments.find(rows[name].to_numpy()) for name in ("baitID", "otherEndID"))
    calls = pd.DataFrame(
        {"bait": fragments.bait_of[bait], "other": other, "count": rows.N, "score": rows.score}
    )
    write_exports(tmp_path, exported(calls, fragments), fragments)
    for ending in (".ibed", "_seqmonk.txt", "_washU_text.txt"):
        assert (tmp_path / f"calls{ending}").read_text() == (folder / f"{run}{ending}").read_text()


@pytest.mark.parametrize("dataset", DATASETS)
def test_peak_matrix(stored, ours, dataset):
    own, theirs = (
        read(ours[dataset].path / "peakmatrix.txt"),
        read(stored / dataset / "peakmatrix.txt"),
    )
    names = DATASETS[dataset]
    pd.testing.assert_frame_equal(own.drop(columns=names), theirs.drop(columns=names))
    accurate = own[names].to_numpy() < 12  # R loses digits below a log p of -20.
    assert_allclose(own[names].to_numpy()[accurate], theirs[names].to_numpy()[accurate], atol=1e-4)


def test_small_p_values(stored):
    for size, rows in read(stored / "simulated/small_p.tsv.gz").groupby("dispersion"):
        own = log_tail(
            rows.N.to_numpy(np.int32), rows.Bmean.to_numpy(), rows.Tmean.to_numpy(), size
        )
        assert_allclose(own, rows.exact_log_p, rtol=0, atol=1e-9)


def test_scores_of_the_authors_object_follow_from_its_parameters(stored):
    with warnings.catch_warnings(action="ignore"):
        (run,) = rdata.read_rda(stored / "unittest/cdUnitTest.rda").values()
    rows, fit = run.x, run.params["distFunParams"]
    decay = DistanceFunction(fit["cubicFit"].values, fit["obs.min"][0], fit["obs.max"][0])
    span = rows["distSign"].abs().to_numpy(float, na_value=np.nan)
    means = np.nan_to_num((rows.s_j * rows.s_i * decay(span)).to_numpy())
    assert_allclose(means, rows.Bmean, rtol=1e-9)
    size = run.params["dispersion"][0]
    log_p = log_tail(rows.N.to_numpy(np.int32), means, rows.Tmean.to_numpy(), size)
    assert_allclose(log_p, rows["log.p"], rtol=0, atol=2e-5)
    assert_allclose(Weights.of(Settings()).rescore(log_p, span), rows.score, rtol=0, atol=2e-5)


@pytest.mark.parametrize("name", ["fit", "fit_rho"])
def test_weight_fit(stored, ours, name):
    theirs = json.loads((stored / f"simulated/weights/{name}.json").read_text())
    tested = []
    for run in DATASETS["simulated"]:
        rows = ours["simulated"].table(run)
        keys = rows.baitID.to_numpy(np.int64) << 32 | rows.otherEndID.to_numpy()
        tested.append((keys, rows.distSign.abs().to_numpy(), rows["log.p"].to_numpy()))
    fragments = open_design(stored / "simulated/design", {}).fragments
    counts = Reproducible.count(Shared.gather([tested]), fragments, theirs["threshold"])
    assert_array_equal(counts.observed, theirs["observed_by_subset"])
    assert_allclose(counts.possible, theirs["possible"], rtol=1e-12)
    for subset in range(SUBSETS):
        own = counts.deviance(counts.fit_subset(subset), subset)
        assert own == pytest.approx(theirs["subset_neg_log_likelihood"][subset], abs=1e-4)
    expected = Weights(*theirs["weights"].values()).log_prior(MIDDLES)
    assert_allclose(counts.fit().log_prior(MIDDLES), expected, rtol=0, atol=0.01)


@pytest.mark.parametrize("weights", ["fit", "fitted.settings"])
def test_calls_with_fitted_weights(stored, weights, tmp_path):
    folder = stored / "simulated"
    choice = weights if weights == "fit" else folder / "weights" / weights
    own, theirs = call(folder, tmp_path, weights=choice), folder / "weights/merged_fitted.ibed"
    own, theirs = (read(path).drop(columns="score") for path in (own.path / "calls.ibed", theirs))
    pd.testing.assert_frame_equal(own, theirs)


def test_weights_are_not_fitted_without_reproducible_pairs(stored, tmp_path):
    folder = stored / "unittest"
    inputs = sorted((folder / "input").iterdir())
    options = ["--design", folder / "design", "--weights", "fit", "-o", tmp_path / "run"]
    line = refusal("chicago", "call", *inputs, *options)
    assert "no reproducible pairs" in line
    assert "--weights" in line
    assert not list(tmp_path.iterdir())


def assert_contains(own, theirs, tolerance, where=""):
    if isinstance(theirs, dict):
        for key, value in theirs.items():
            assert_contains(own[key], value, tolerance, f"{where}/{key}")
    elif theirs is None or isinstance(theirs, str | bool):
        assert own == theirs, where
    else:
        own, theirs = np.array(own, float), np.array(theirs, float)
        assert_allclose(own, theirs, rtol=tolerance, atol=1e-9, err_msg=where)


@pytest.mark.parametrize("dataset", DATASETS)
def test_audit_of_rs_objects(stored, dataset, tmp_path):
    folder = stored / dataset
    merged, *replicates = (folder / run / f"{run}.Rds" for run in ["merged", *DATASETS[dataset]])
    own = chicago.audit(merged, tmp_path, replicates=replicates, simulations=10).summary
    theirs = json.loads((folder / "audit.json").read_text())
    assert_contains(own, {name: theirs[name] for name in ("runs", "replicates")}, 1e-6)
    for name in ("at_minus10", "at_rho"):
        fit = theirs["weights"][name]
        fitted = {
            key: fit.pop(key, None) for key in ("RSS", "RSS_with_open_and_trans_bins", "rescored")
        }
        weights = Weights(*fit.pop("weights").values())
        assert_contains(own["weights"][name], fit, 1e-6)
        if fit["fit_is_meaningful"]:
            assert_contains(own["weights"][name], fitted, 5e-3)
            prior = Weights(*own["weights"][name]["weights"].values()).log_prior(MIDDLES)
            assert_allclose(prior, weights.log_prior(MIDDLES), rtol=0, atol=0.01)
    assert own["weights"]["lower_rss"] == theirs["weights"]["lower_rss"]
    assert own["curvature"] == pytest.approx(theirs["runs"]["merged"]["distance"]["K"])
    quirks = own["runs"]["merged"]["quirks"]
    assert bool(quirks["bins_after_a_gap"]) == (dataset == "unittest")
    assert bool(quirks["inexact_p_values"]) == (dataset == "simulated")


def test_audit_of_a_bare_table_recovers_the_dispersion(stored, tmp_path):
    folder = stored / "unittest"
    own = chicago.audit(
        folder / "rep1/table.tsv.gz", tmp_path, design=folder / "design", simulations=10
    ).summary
    theirs = json.loads((folder / "audit.json").read_text())["runs"]["rep1"]
    assert_contains(own["runs"]["table"], theirs, 1e-6)


def test_audit_of_an_rda_without_its_design(stored, tmp_path):
    own = chicago.audit(stored / "unittest/cdUnitTest.rda", tmp_path).summary
    assert own["runs"]["cdUnitTest"]["rows"] == 5087
    assert own["curvature"] > 0
    assert own["lack_of_monotonicity"] is None
    assert "--design" in own["verdicts"][0]["text"]


def test_audit_of_calls_alone(stored, tmp_path):
    folder = stored / "simulated"
    theirs = json.loads((folder / "audit.json").read_text())
    merged, *replicates = (
        folder / run / f"{run}.ibed" for run in ["merged", "rep1", "rep2", "rep3"]
    )
    listed = chicago.audit(merged, tmp_path / "ibed", replicates=replicates).summary
    matrix = chicago.audit(folder / "peakmatrix.txt", tmp_path / "matrix").summary
    for own in (listed, matrix):
        assert own["replicate_fdr"] == pytest.approx(theirs["replicates"]["fdr"])
        assert own["curvature"] is own["fnr"] is own["bait_bait_correlation"] is None
        assert "full table" in own["verdicts"][0]["text"]
    one_way = theirs["runs"]["merged"]["bait_bait"]["missing_reverse_as_zero"]
    assert listed["runs"]["merged"]["bait_bait"]["called_both"] == one_way["called_both"]
    # An other end that is a bait named NA, with no call of its own, passes for a plain one.
    assert listed["reversibility"] == pytest.approx(one_way["reversible_fraction"], abs=0.01)


@pytest.mark.parametrize(
    ("name", "calls"), [("ibed1_example.ibed", 4568), ("peakmatrix_example.txt", 6281)]
)
def test_audit_of_published_exports(stored, name, calls, tmp_path):
    assert chicago.audit(stored / f"real_exports/{name}.gz", tmp_path).summary["calls"] == calls

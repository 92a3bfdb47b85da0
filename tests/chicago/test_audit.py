"""``chicago audit`` on simulated data, and its statistics against plain versions."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chicago.experiment import SETTINGS, Experiment
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import need, refusal, run

from coolerdiff import chicago
from coolerdiff.chicago.auditing import robject, table
from coolerdiff.chicago.auditing.agreement import Agreement
from coolerdiff.chicago.auditing.cohort import find_outliers
from coolerdiff.chicago.auditing.fits import curvature
from coolerdiff.chicago.auditing.null import TOP_COUNT, ks_test, null_masses
from coolerdiff.chicago.auditing.thresholds import find_rho

HEADLINES = [
    "curvature",
    "bait_bait_correlation",
    "reversibility",
    "fnr",
    "replicate_fdr",
    "fwer_threshold",
    "lack_of_monotonicity",
]


def statuses(summary):
    return {verdict["check"]: verdict["status"] for verdict in summary["verdicts"]}


def audited(experiment, folder, counts, **settings):
    experiment.write(folder, replicates=0)
    paths = [folder / f"rep{k}.chinput" for k in range(len(counts))]
    for path, own in zip(paths, counts, strict=True):
        experiment.chinput(own).to_csv(path, sep="\t", index=False)
    result = chicago.call(paths, folder / "design", folder / "run", settings=SETTINGS | settings)
    return chicago.audit(result, folder / "audit", simulations=10).summary


@pytest.mark.slow
def test_a_clean_run(audit, study):
    summary = json.loads((audit.path / "audit.json").read_text())
    assert all(isinstance(summary[name], float) for name in HEADLINES)
    assert summary["translocations"] == []
    for check in ("null", "distance", "symmetry", "thresholds", "translocations", "input"):
        assert statuses(summary)[check] == "fine", check
    assert summary["runs"]["rep1"]["distance"]["linear_ascending"][1] == pytest.approx(-1, abs=0.15)
    assert not summary["runs"]["merged"]["quirks"]["inexact_p_values"]
    assert len(summary["runs"]["merged"]["bait_bait"]["worst_pairs"]) == 5
    assert (audit.path / "report.html").read_text().count("<img") == 11
    assert len(pd.read_csv(audit.path / "null.tsv", sep="\t")) == 3 * 20


@pytest.mark.slow
def test_rescoring_predicts_a_call_with_the_suggested_weights(audit, study, tmp_path):
    weights = audit.summary["weights"]
    inputs, file = sorted(study.glob("*.chinput")), audit.path / "weights.settings"
    again = chicago.call(inputs, study / "design", tmp_path, settings=SETTINGS, weights=file)
    assert again.info["calls"] == weights[weights["lower_rss"]]["rescored"]["calls"]
    assert again.info["calls"] != audit.summary["calls"]


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_bare_tables_in_any_order_and_pieces_give_the_same(audit, study, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_GROUP_ROWS", 7001)
    rows = pd.read_parquet(study / "run/table.parquet")
    rows.sort_values("score").to_parquet(tmp_path / "merged.parquet")
    first, second = (study / f"run/replicates/rep{k}/table.parquet" for k in (1, 2))
    pd.read_parquet(first).to_csv(tmp_path / "rep1.csv")
    replicates = ["--replicate", tmp_path / "rep1.csv", "--replicate", second]
    options = ["--design", study / "design", "--settings", study / "settings", "--simulations", 10]
    run(
        "chicago", "audit", tmp_path / "merged.parquet", *replicates, *options, "-o", tmp_path / "a"
    )
    summary = json.loads((tmp_path / "a/audit.json").read_text())
    for name in [*HEADLINES, "rho", "calls"]:
        assert summary[name] == pytest.approx(audit.summary[name], rel=1e-9), name
    own, expected = summary["runs"]["rep1"], audit.summary["runs"]["rep1"]
    assert own["ks"]["D"] == pytest.approx(expected["ks"]["D"], rel=1e-6)
    assert own["noise"] == pytest.approx(expected["noise"])


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_rows_that_r_left_without_scores_are_reported(study, tmp_path):
    rows = pd.read_parquet(study / "run/table.parquet")
    rows.loc[~rows.isBait2bait, ["Tmean", "log.p", "score"]] = np.nan
    rows.to_parquet(tmp_path / "r.parquet")
    summary = chicago.audit(tmp_path / "r.parquet", tmp_path / "audit", settings=SETTINGS).summary
    assert summary["calls"] == (rows.score > 5).sum()
    assert any(f"{rows.score.isna().sum():,}" in note for note in summary["notes"])


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_a_translocation_is_flagged_and_an_amplification_is_not(tmp_path):
    experiment = Experiment(2, ["1", "2", "3", "4"], 2500, 160)
    experiment.translocate(1200, 5000 + 1500)
    experiment.noise[:, 8000:8600] *= 10
    summary = audited(experiment, tmp_path, [experiment.counts()])
    (found,) = summary["translocations"]
    assert (found["chrom1"], found["chrom2"]) == ("1", "3")
    assert abs((found["start1"] + found["end1"]) / 2 - experiment.middle[1200]) < 2e6
    assert abs((found["start2"] + found["end2"]) / 2 - experiment.middle[6500]) < 2e6
    assert statuses(summary)["translocations"] == "look"


@pytest.mark.slow
@pytest.mark.parametrize("alike", [True, False])
@pytest.mark.usefixtures("undrawn")
def test_sampling_explains_the_disagreement_only_of_technical_replicates(tmp_path, alike):
    experiment = Experiment(3)
    pooled = experiment.counts(depth=1.6)
    counts = [half := experiment.rng.binomial(pooled, 0.4), pooled - half]
    if not alike:
        experiment.planted = np.roll(experiment.planted, 1, axis=1)
        counts[1] = experiment.counts()
    summary = audited(experiment, tmp_path, counts)
    excess = summary["replicate_fdr"] - summary["replicate_fdr_from_sampling"]
    assert abs(excess) < 0.06 if alike else excess > 0.2
    assert statuses(summary)["thresholds"] == ("fine" if alike else "look")


@pytest.mark.slow
def test_unsuitable_settings_are_pointed_out_and_names_stay_text(tmp_path):
    experiment = Experiment(4, ["<i>$a$", "b"], 500, 60)
    experiment.baitmap["name"] = "<script>x</script>"
    summary = audited(experiment, tmp_path, [experiment.counts()], maxFragLen=4000)
    assert "do not suit the digest" in summary["verdicts"][-1]["text"]
    page = (tmp_path / "audit/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_null_masses_match_the_plain_average():
    rng = np.random.default_rng(0)
    baits, others, levels = (rng.lognormal(0, 0.6, size) for size in (9, 7, (2, 5)))
    for row, masses in zip(levels, null_masses(baits, others, levels, 4.0), strict=True):
        means = np.einsum("i,j,k", baits, others, row).reshape(-1, 1)
        expected = stats.nbinom.pmf(np.arange(300), 4, 4 / (4 + means)).mean(axis=0)
        np.testing.assert_allclose(masses[:300], expected, rtol=0, atol=1e-9)


@pytest.mark.slow
def test_ks_p_values_are_uniform_under_the_null_and_small_otherwise():
    rng = np.random.default_rng(1)
    baits, others, levels = rng.lognormal(0, 0.4, 50), np.array([0.8, 1.3]), np.linspace(2, 4, 32)
    (null,) = null_masses(baits, others, levels[None], 3.0)

    def p_value(size, scale=1.0):
        means = scale * np.prod([rng.choice(x, 3000) for x in (baits, others, levels)], axis=0)
        counts = rng.negative_binomial(size, size / (size + means))
        return ks_test(np.bincount(counts, minlength=TOP_COUNT + 1), null, 199, rng)[1]

    p_values = [p_value(3) for _ in range(300)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert p_value(1.5) == p_value(3, scale=1.25) == 1 / 200


@given(st.floats(-1, 1), st.floats(-0.1, 0.1))
def test_curvature_is_its_integral(square, cube):
    y = np.polynomial.Polynomial([1, -1, square, cube])
    x = np.linspace(-3, 4, 20_001)
    expected = integrate.trapezoid(np.abs(y.deriv(2)(x)) / (1 + y.deriv()(x) ** 2) ** 1.5, x)
    assert curvature(y.coef.tolist(), -3, 4) == pytest.approx(expected, abs=1e-5)


@given(st.integers(0, 10**6))
def test_rho_is_the_highest_step_that_misses_few(seed):
    rng = np.random.default_rng(seed)
    log_p = -rng.integers(1, 40, 200).astype(float)
    scores = -log_p - rng.exponential(4, 200)
    steps = [top for top in np.unique(log_p) if np.mean(scores[log_p <= top] < 5) <= 0.05]
    assert find_rho(log_p, scores, complete=True)["rows_below_rho"] == np.sum(log_p <= steps[-1])


@given(st.integers(0, 10**6))
def test_the_exact_scan_finds_the_least_disagreement(seed):
    rng = np.random.default_rng(seed)
    scores = np.round(rng.exponential(6, 40) * rng.lognormal(0, 0.5, (3, 40)), 1)
    summary = Agreement.gather([[(np.arange(40), row) for row in scores]]).summary()
    called = scores[..., None] > np.arange(0.05, scores.max(), 0.1)
    values = 1 - called.all(axis=0).sum(axis=0) / called.any(axis=0).sum(axis=0)
    assert summary["minima"]["exact"]["fdr"] == pytest.approx(values.min())
    assert all(found["fdr"] >= values.min() for found in summary["minima"].values())


def test_outliers():
    values = pd.DataFrame({"a": [1, 1.1, 0.9, 1.05, 0.95, 3], "b": [5, 5, 5, 5, 5, 5.01]})
    assert find_outliers(values) == {"5": ["a"]}
    assert find_outliers(values[2:]) == {}


@pytest.mark.slow
def test_cohort(audit, study, tmp_path):
    shutil.copytree(study / "run/replicates", tmp_path / "runs")
    rows = [
        "Sample;Run;Replicates",
        f"both <b>;{study}/run;",
        "one;runs/rep1/table.parquet;",
        f"calls;{study}/run/calls.ibed;runs/rep1/calls.ibed, runs/rep2/calls.ibed",
    ]
    (tmp_path / "sheet.csv").write_text("\r\n".join(rows), "utf-8-sig")
    options = ["--settings", study / "settings", "--simulations", 10, "-o", tmp_path / "out"]
    run("chicago", "audit", "--cohort", tmp_path / "sheet.csv", *options)
    cohort = json.loads((tmp_path / "out/cohort.json").read_text())
    samples, own = cohort["samples"], audit.summary
    assert samples["both <b>"]["fwer_threshold"] == own["fwer_threshold"]
    assert samples["calls"]["replicate_fdr"] == own["replicate_fdr"]
    assert samples["calls"]["curvature"] is None
    curvatures = [own["runs"][name]["distance"]["K"] for name in ("merged", "rep1")]
    assert cohort["mean"]["curvature"] == pytest.approx(np.mean(curvatures))
    assert cohort["IQR"]["curvature"] == pytest.approx(stats.iqr(curvatures))
    line, one = cohort["intercept_on_gradient"]["all"], samples["one"]
    assert line["intercept"] + line["slope"] * one["gradient"] == pytest.approx(one["intercept"])
    assert 'href="samples/both%20%3Cb%3E/report.html"' in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/samples/both <b>/report.html").is_file()
    grid = pd.read_csv(tmp_path / "out/verdicts.tsv", sep="\t", index_col="sample")
    assert grid.loc["both <b>"].to_dict() == statuses(own) == cohort["verdicts"]["both <b>"]
    assert grid.loc["calls", "distance"] == "not checked"
    page = (tmp_path / "out/report.html").read_text()
    assert page.count('<span class="badge') == grid.size == 3 * 8
    assert 'href="samples/one/report.html#input"' in page

    for row, message in (("../up;runs;", "plain file name"), ("x;absent;", "line 5: ")):
        (tmp_path / "sheet.csv").write_text("\n".join([*rows, row]))
        assert message in refusal("chicago", "audit", "--cohort", tmp_path / "sheet.csv", *options)


@pytest.mark.slow
def test_runs_that_cannot_be_audited(inputs, study):
    def refused(*args):
        return refusal("chicago", "audit", *args, "-o", "audit")

    bare = study / "run/table.parquet"
    Experiment(9).write(Path("other"), replicates=0)
    assert "not made with this design" in refused(study / "run", "--design", "other/design")
    assert "not a result of `coolerdiff chicago call`" in refused("design")
    assert "does not hold a" in refused("rep1.chinput")
    assert "all call lists" in refused(bare, "--replicate", study / "run/calls.ibed")
    assert "either RUN" in refused()
    Path("settings").write_text("binsize 30000")
    assert "not 30,000 bp wide" in refused(bare, "--settings", "settings")
    shutil.copytree(study / "run", "cut")
    os.truncate("cut/table.parquet", 5000)
    assert "truncated" in refused("cut")
    assert "truncated" in refused("cut/table.parquet")
    Path("x.Rds").write_bytes(gzip.compress(b"X\n\0\0\0\3\0\4"))
    assert "not an R data file" in refused("x.Rds")
    assert not Path("audit").exists()


def test_a_large_r_object_is_refused_unread(tmp_path):
    (path := tmp_path / "big.RDa").touch()
    os.truncate(path, 50 * 10**9)
    assert "fwrite(get(load(" in refusal("chicago", "audit", path, "-o", tmp_path / "audit")


def test_the_suggested_line_of_r_exports_the_table(data, tmp_path, monkeypatch):
    need(shutil.which("Rscript"), "R")
    path = shutil.copy(data / "chicago/unittest/rep1/rep1.Rds", tmp_path / 'a "b".Rds')
    expected = chicago.audit(path, tmp_path / "direct").summary
    monkeypatch.setattr(robject, "MAX_EXPANDED_BYTES", 300_000)
    line = refusal("chicago", "audit", path, "-o", tmp_path / "audit")
    subprocess.run(["Rscript", "-"], input=line.partition("audit that: ")[2], text=True, check=True)
    summary = chicago.audit(tmp_path / 'a "b".tsv.gz', tmp_path / "audit").summary
    assert [summary[name] for name in HEADLINES] == pytest.approx([expected[n] for n in HEADLINES])

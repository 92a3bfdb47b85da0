"""What the audit concludes: each verdict's limit, its next step, and when it cannot tell."""

from copy import deepcopy

import pandas as pd
import pytest
from chicago.experiment import SETTINGS, Experiment
from matplotlib.figure import Figure

from coolerdiff import chicago
from coolerdiff.chicago.auditing.figures import score_symmetry
from coolerdiff.chicago.auditing.findings import Findings
from coolerdiff.chicago.auditing.judgement import exceeds
from coolerdiff.chicago.auditing.verdicts import RULES, judge

# For each check, a figure of a clean run's audit, and a value that breaks the limit.
BREAKS = {
    "null": (("runs", "rep1", "ks", "typical_D"), 0.21),
    "distance": (("runs", "merged", "distance", "K"), 0.26),
    "noise": (("runs", "merged", "noise", "trend_over_bait_pools"), 0.4),
    "symmetry": (("runs", "merged", "bait_bait", "called_either"), 10_000),
    "thresholds": (("replicates", "fdr"), 0.99),
    "weights": (("weights", "at_rho", "rescored", "jaccard_with_default"), 0.89),
    "translocations": (("translocations",), [{"chrom1": "1", "chrom2": "2", "fold": 9}]),
    "input": (("runs", "merged", "input", "share_of_empty_cells"), 0.51),
}


def verdicts(summary, *changes):
    summary = deepcopy(summary)
    summary["weights"]["lower_rss"] = "at_rho"
    for run in summary["runs"].values():  # The simulated other ends differ only in trans.
        run["noise"]["trend_of_other_end_factors"] = None
    for (*keys, last), value in changes:
        part = summary
        for key in keys:
            part = part[key]
        part[last] = value
    parts = {name: summary[name] for name in ("runs", "replicates", "weights", "translocations")}
    return {verdict.check: verdict for verdict in judge(Findings("merged", **parts))}


@pytest.mark.slow
@pytest.mark.parametrize("check", RULES)
def test_a_verdict_states_its_limit_and_a_look_its_next_step(audit, check):
    before, after = verdicts(audit.summary)[check], verdicts(audit.summary, BREAKS[check])[check]
    assert (before.status, before.next_step) == ("fine", "")
    assert after.status == "look"
    assert after.next_step
    assert any(character.isdigit() for character in before.limit)
    assert before.limit in (audit.path / "report.html").read_text().replace("&#39;", "'")


@pytest.mark.slow
def test_a_replicate_that_breaks_a_limit_alone_needs_a_look(audit):
    found = verdicts(audit.summary, (("runs", "rep2", "distance", "K"), 0.7))["distance"]
    assert found.status == "look"
    assert "rep2 breaks the limit. In rep2: the distance function bends" in found.text
    assert "0.70" in found.text


def test_few_cases_decide_only_what_chance_cannot_explain():
    assert [exceeds(bad, 2, 0.2) for bad in (0, 1)] == [None, None]
    assert exceeds(0, 0, 0.2) is None
    assert [exceeds(bad, 7, 0.5) for bad in (0, 1, 6, 7)] == [False, None, None, True]
    assert [exceeds(bad, 20, 0.2) for bad in (4, 5)] == [False, True]


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_lost_baits_are_put_down_to_their_true_causes(tmp_path):
    experiment = Experiment(6, ["1", "2"], 500, 60)
    counts = experiment.counts()
    counts[:20], counts[20:23] = 0, counts[20:23] // 8
    experiment.write(tmp_path, replicates=0)
    experiment.chinput(counts).to_csv(tmp_path / "a.chinput", sep="\t", index=False)
    run = chicago.call(
        tmp_path / "a.chinput", tmp_path / "design", tmp_path / "run", settings=SETTINGS
    )
    found = chicago.audit(run, tmp_path / "audit", simulations=1).summary["verdicts"][-1]
    assert "20 have no reads in the input, and 3 have fewer reads than minNPerBait" in found["text"]
    assert "baitmap" in found["next_step"]


def test_a_tiny_real_run_is_not_checked_where_nothing_can_be_told(data, tmp_path):
    folder = data / "chicago/unittest"
    run = chicago.call(sorted(folder.glob("input/*.chinput")), folder / "design", tmp_path / "run")
    summary = chicago.audit(run, tmp_path / "audit", simulations=1).summary
    found = {verdict["check"]: verdict for verdict in summary["verdicts"]}
    for check, number in (("translocations", 22), ("thresholds", 2)):
        assert found[check]["status"] == "not checked"
        assert f"number {number}, which is too few" in found[check]["text"]


def test_the_symmetry_plot_has_the_axes_of_its_table():
    pairs = pd.DataFrame({"score": [9.0, 1, 8, 2], "reverse_score": [1.0, 7, 3, 6]})
    score_symmetry(ax := Figure().subplots(), pairs, pairs.to_dict("records"))
    assert [label.xy for label in ax.texts] == list(pairs.itertuples(index=False, name=None))

"""The tests of ``--test`` on counts and scores, against edgeR, statsmodels and planted truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from counts import compare_counts, contrast_of
from edger import stored_edger_p

from coolerdiff.stats.observations import Observations
from coolerdiff.stats.scores import Scores, compare_scores

# For each kind of test: the sheet, the formula, the term, and each sample's planted log2 change.
KINDS = {
    "difference": (
        {"stage": list("aaabbbccc"), "batch": list("xyz" * 3)},
        "~ batch + stage",
        "stage",
        [0, 0, 0, 1, 1, 1, 0.1, 0.1, 0.1],
    ),
    "slope": ({"day": [0, 0, 1, 1, 3, 3, 6, 6]}, None, "day", np.repeat([0, 1, 3, 6], 2) / 6),
    "single_slope": ({"day": [0, 1, 2, 4, 6, 8]}, None, "day", np.array([0, 1, 2, 4, 6, 8]) / 6),
    "interaction": (
        {"genotype": ["wt"] * 6 + ["ko"] * 6, "drug": ["no", "yes"] * 6},
        None,
        "genotype:drug",
        [0] * 6 + [0, 1.5] * 3,
    ),
    "paired_interaction": (
        {
            "genotype": ["wt"] * 9 + ["ko"] * 9,
            "time": list("abc" * 6),
            "donor": np.repeat(list("pqrstu"), 3),
        },
        "~ donor + genotype * time",
        "genotype:time",
        [0] * 9 + [0, 1.5, 0.5] * 3,
    ),
}


def simulate(contrast, planted, seed, n=4000, dispersion=0.01):
    """Counts with changes in a tenth of the rows, and effects of every untested term in all."""
    rng = np.random.RandomState(seed)  # Its stream is frozen, so stored answers stay valid.
    shape = (n, len(planted))
    distance = np.exp(rng.uniform(np.log(2), np.log(100), n)).astype(int)
    offsets = rng.normal(0, 0.15, shape) + rng.normal(0, 0.3, shape[1])
    offsets -= offsets.mean(axis=1, keepdims=True)
    signs = (rng.random_sample(n) < 0.1) * rng.choice([-1, 1], n)
    logs = offsets + (np.log(1500 / distance) + rng.normal(0, 0.4, n))[:, None]
    logs += np.outer(signs * np.log(2), planted)
    for column in contrast.columns:
        if contrast.term and (column,) != contrast.term.columns:
            levels = [column.levels.index(value) for value in column.values]
            logs += rng.normal(0, 0.2, (n, len(column.levels)))[:, levels]
    phi = dispersion * 6 / rng.chisquare(6, (n, 1))
    counts = rng.poisson(np.exp(logs) * rng.gamma(1 / phi, phi, shape))
    return Observations(counts, offsets, distance, np.zeros(n), np.arange(n)), signs


def false_share_and_recall(runs):
    called, signs = (np.concatenate(x) for x in zip(*runs, strict=True))
    return np.mean(signs[called] == 0), np.mean(called[signs != 0])


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_p_follows_edger_and_few_calls_are_false(kind):
    *design, planted = KINDS[kind]
    contrast, runs = contrast_of(*design), []
    for seed in range(4):
        pixels, signs = simulate(contrast, planted, seed)
        outcome = compare_counts(pixels, contrast)
        runs.append((outcome.called(contrast, 0.05)["change"] != "none", signs))
    p = stored_edger_p(pixels.counts, pixels.offsets, contrast.design, contrast.n_tested)
    correlation = np.corrcoef(outcome.neglog10_p, -np.log10(p))[0, 1]
    false, recall = false_share_and_recall(runs)
    print(f"{kind}: correlation {correlation:.3f}, false share {false:.3f}, recall {recall:.2f}")
    assert correlation >= 0.98
    assert false <= 0.07
    assert recall >= 0.4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "effect", "by_level"),
    [
        ("difference", 1, {"b": 1, "c": 0.1}),
        ("slope", 1 / 6, {"1": 1 / 6, "3": 0.5, "6": 1}),
        ("single_slope", 1 / 6, {"4": 4 / 6, "8": 8 / 6}),
        ("interaction", 1.5, {"wt_yes": 0, "ko_no": 0, "ko_yes": 1.5}),
        ("paired_interaction", 1.5, {"wt_b": 0, "ko_a": 0, "ko_b": 1.5, "ko_c": 0.5}),
    ],
)
def test_planted_effects_are_recovered(kind, effect, by_level):
    *design, planted = KINDS[kind]
    contrast = contrast_of(*design)
    pixels, signs = simulate(contrast, planted, 0)
    outcome, signs = compare_counts(pixels, contrast)[signs != 0], signs[signs != 0]
    print(f"{kind}: {np.mean(outcome.effect * signs) / effect:.3f} of the planted effect")
    assert np.mean(outcome.effect * signs) == pytest.approx(effect, rel=0.05)
    for level, change in by_level.items():
        assert np.mean(outcome.effects(contrast)[f"log2fc_{level}"] * signs) == pytest.approx(
            change, abs=0.08
        )


def test_the_effect_is_a_later_less_an_earlier_of_the_levels_own_columns():
    *design, planted = KINDS["difference"]
    contrast = contrast_of(*design)
    outcome = compare_counts(simulate(contrast, planted, 0, n=500)[0], contrast)
    moves = np.column_stack([outcome.by_level, np.diff(outcome.by_level)])
    assert np.abs(moves - outcome.effect[:, None]).min(axis=1).max() < 1e-4


@pytest.mark.parametrize(
    ("columns", "term", "planted"),
    [
        ({"stage": list("abcde")}, "stage", [0, 0, 1.5, 0.5, 0]),
        ({"a": list("xxyy"), "b": list("pqpq")}, "a:b", [0, 0, 0, 2.5]),
    ],
)
def test_groups_without_replicates_are_calibrated_up_to_a_cv_of_5_percent(columns, term, planted):
    contrast, runs = contrast_of(columns, None, term), []
    assert not contrast.replicated
    for seed in range(3):
        pixels, signs = simulate(contrast, planted, seed, dispersion=0.05**2 * 4 / 6)
        runs.append(
            (compare_counts(pixels, contrast).called(contrast, 0.05)["change"] != "none", signs)
        )
    false, recall = false_share_and_recall(runs)
    print(f"{term} without replicates: false share {false:.3f}, recall {recall:.2f}")
    assert false <= 0.07
    assert recall >= 0.7


def test_a_test_of_two_levels_is_their_contrast():
    columns = {"stage": list("aaabbb"), "batch": list("xyzxyz")}
    term = contrast_of(columns, "~ batch + stage", "stage")
    pair = contrast_of(columns, "~ batch + stage", contrasts=[("stage", "a", "b")])
    pixels = simulate(term, [0, 0, 0, 1, 1, 1], 0, n=500)[0]
    first, second = (compare_counts(pixels, own, min_lfc=0.2) for own in (term, pair))
    np.testing.assert_allclose(first.effect, second.effect)
    np.testing.assert_allclose(first.neglog10_p, second.neglog10_p)


def test_the_unit_of_a_slope_scales_its_effect_and_limit_and_nothing_else():
    columns, _, _, planted = KINDS["slope"]
    days, nano = (
        contrast_of({"day": np.array(columns["day"]) * k}, None, "day") for k in (1, 1e-9)
    )
    pixels = simulate(days, planted, 0, n=500)[0]
    first = compare_counts(pixels, days, min_lfc=0.1)
    second = compare_counts(pixels, nano, min_lfc=0.1e9)
    np.testing.assert_allclose(first.effect, second.effect / 1e9, atol=1e-6)
    np.testing.assert_allclose(first.neglog10_p, second.neglog10_p, atol=1e-5)
    assert (first.neglog10_p < compare_counts(pixels, days).neglog10_p + 1e-6).all()


@pytest.mark.parametrize(
    ("kind", "null", "full"),
    [
        ("difference", "batch", "batch + stage"),
        ("slope", "1", "day"),
        ("interaction", "genotype + drug", "genotype * drug"),
        ("paired_interaction", "donor + time", "donor + time + genotype:time"),
    ],
)
@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_the_design_tests_what_the_nested_formulas_do(kind, null, full):
    columns, *design, _ = KINDS[kind]
    contrast = contrast_of(columns, *design)
    y = np.random.default_rng(0).normal(size=len(contrast.design))
    for matrix, formula in (
        (contrast.design[:, : -contrast.n_tested], null),
        (contrast.design, full),
    ):
        theirs = smf.ols(f"y ~ {formula}", pd.DataFrame(columns).assign(y=y)).fit()
        np.testing.assert_allclose(matrix @ np.linalg.lstsq(matrix, y)[0], theirs.fittedvalues)
        assert len(y) - matrix.shape[1] == theirs.df_resid


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_scores_are_tested_under_any_term(kind):
    *design, planted = KINDS[kind]
    contrast = contrast_of(*design)
    pixels, signs = simulate(contrast, planted, 1, n=8000)
    scores = np.log2(pixels.counts + 0.5) - pixels.offsets / np.log(2)
    outcome = compare_scores(Scores(scores, np.log(2) ** -2 / (pixels.counts + 0.5)), contrast, 0.1)
    false, recall = false_share_and_recall(
        [(outcome.called(contrast, 0.05)["change"] != "none", signs)]
    )
    assert false <= 0.07
    assert recall >= 0.3
    last = outcome.by_level[:, -1]
    assert np.mean((last * signs)[signs != 0]) == pytest.approx(planted[-1], abs=0.1)

import numpy as np
import pytest
import statsmodels.api as sm

from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.scores import fit_scores


def two_sides(n):
    return np.column_stack([np.ones(2 * n), np.repeat([0, 1], n)])


def noisy(rng, n_scores, n_samples, sd):
    counting = rng.lognormal(np.log(0.003), 1, (n_scores, 1)) * rng.uniform(0.5, 2, n_samples)
    own = sd * np.sqrt(8 / rng.chisquare(8, (n_scores, 1)))
    return rng.normal(0, np.sqrt(counting + own**2)), counting


@pytest.mark.parametrize("n_tested", [1, 2])
def test_without_replicates_it_is_the_wald_test_of_known_variances(n_tested):
    scores, counting = noisy(np.random.default_rng(0), 5, 3, 0.1)
    design = np.column_stack([np.ones(3), [0, 1, 0], [0, 0, 1]])
    fit = fit_scores(scores, counting, design, 0.1, n_tested)
    for row, variance, found in zip(scores, counting + 0.01, fit.neglog10_p, strict=True):
        model = sm.WLS(row, design, 1 / variance).fit(cov_type="fixed scale")
        wald = model.wald_test(np.eye(3)[-n_tested:], use_f=False, scalar=True)
        assert 10**-found == pytest.approx(wald.pvalue)


@pytest.mark.parametrize("n", [2, 3, 6])
def test_the_false_share_holds_and_large_changes_are_found(n):
    rng = np.random.default_rng(n)
    scores, counting = noisy(rng, 20_000, 2 * n, 0.08)
    scores[:2000, n:] += 0.6
    fit = fit_scores(scores, counting, two_sides(n), assumed_sd=1)
    called = benjamini_hochberg(10**-fit.neglog10_p) < 0.05
    assert called[2000:].sum() / called.sum() < 0.06
    assert called[:2000].mean() > 0.8
    assert fit.biological_sd == pytest.approx(0.085, rel=0.15)
    assert fit.coefficients[:2000].mean() == pytest.approx(0.6, abs=0.01)


def test_a_limit_moves_the_null_hypothesis():
    scores, counting = noisy(np.random.default_rng(1), 5000, 6, 0.05)
    scores[:, 3:] += 0.5
    p = 10 ** -fit_scores(scores, counting, two_sides(3), 0.05, limit=0.5).neglog10_p
    assert np.mean(p < 0.05) == pytest.approx(0.05, abs=0.015)


def test_a_paired_design_gives_the_weighted_least_squares():
    scores, counting = noisy(np.random.default_rng(0), 5, 12, 0.1)
    design = np.column_stack([np.tile(np.eye(4), (3, 1)), np.repeat(np.eye(3)[:, 1:], 4, axis=0)])
    fit = fit_scores(scores, counting, design, 0.1, n_tested=2)
    for row, variance, found in zip(scores, counting + 0.01, fit.all_coefficients, strict=True):
        np.testing.assert_allclose(found, sm.WLS(row, design, 1 / variance).fit().params)


@pytest.mark.parametrize("n_replicates", [1, 3])
def test_levels_that_differ_by_just_the_limit_are_called_by_chance_alone(n_replicates):
    rng, level = np.random.default_rng(0), np.repeat(np.arange(4), n_replicates)
    design = np.column_stack([np.ones(len(level)), np.eye(4)[level][:, 1:]])
    scores = 0.3 * (level >= 2) + rng.normal(0, 0.1, (20_000, len(level)))
    fit = fit_scores(scores, np.full(scores.shape, 0.005), design, 0.005**0.5, 3, limit=0.3)
    assert np.mean(fit.neglog10_p > -np.log10(0.05)) == pytest.approx(0.05, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("true_sd", [0.03, 0.1, 0.15])
def test_a_few_scores_teach_one_another_and_stay_calibrated(true_sd):
    """Twelve rows of two samples against one, whose variances differ as a prior of 8 df has it."""
    rng, design = np.random.default_rng(0), np.array([[1, 0], [1, 0], [1, 1.0]])
    p = []
    for _ in range(500):
        scores = true_sd * np.sqrt(8 / rng.chisquare(8, (12, 1))) * rng.standard_normal((12, 3))
        scores[0, 2] += 6 * true_sd
        p.append(10 ** -fit_scores(scores, np.full((12, 3), 1e-4), design, 0.1).neglog10_p)
    assert np.mean(np.array(p)[:, 1:] < 0.01) < 0.025
    if true_sd == 0.1:  # With the assumed variance alone, half would pass.
        assert np.mean(np.array(p)[:, 0] < 0.05 / 12) > 0.7


@pytest.mark.parametrize("assumed_sd", [0.01, 1])
def test_one_row_gets_students_t_if_the_assumed_sd_has_no_weight(assumed_sd):
    row = np.array([0.1, 0.5, 0.2, 0.9, 0.7, 1.3])
    fit = fit_scores(row[None], np.full((1, 6), 1e-4), two_sides(3), assumed_sd, assumed_df=0)
    assert 10 ** -fit.neglog10_p[0] == pytest.approx(sm.OLS(row, two_sides(3)).fit().pvalues[1])

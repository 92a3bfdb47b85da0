import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from coolerdiff.stats import glm

DESIGN = np.column_stack([np.ones(8), [0, 1] * 4, np.linspace(-1, 1, 8) ** 2, np.arange(8) >= 4])
DONORS = np.column_stack(
    [np.tile(np.eye(4), (2, 1))[:, ::-1], np.linspace(-1, 1, 8) ** 2, DESIGN[:, 3]]
)
either_design = pytest.mark.parametrize("design", [DESIGN, DONORS], ids=["intercept", "donors"])


@pytest.fixture(scope="module")
def pixels():
    rng = np.random.default_rng(0)
    offsets, phi = rng.normal(0, 0.7, (60, 8)), rng.uniform(0.001, 0.5, 60)
    means = np.exp(offsets + rng.uniform(2.5, 9, (60, 1)) + rng.normal(0, 0.5, (60, 4)) @ DESIGN.T)
    return rng.poisson(means * rng.gamma(1 / phi, phi, (8, 60)).T), offsets, phi


@pytest.mark.slow
@either_design
def test_fits_equal_statsmodels(pixels, design):
    counts, offsets, phi = pixels
    fit = glm.fit_glm(counts, offsets, design, phi)
    for p in range(len(counts)):
        family = sm.families.NegativeBinomial(alpha=phi[p])
        theirs = sm.GLM(counts[p], design, family, offset=offsets[p]).fit(tol=1e-13)
        np.testing.assert_allclose(fit.coefficients[p], theirs.params, atol=1e-5)
        assert fit.deviance[p] == pytest.approx(theirs.deviance, abs=1e-6)


@either_design
def test_adjusted_likelihood_differences(pixels, design):
    counts, offsets, phi = pixels
    fit = glm.fit_glm(counts, offsets, design, phi)

    def plain(value):
        weights = fit.means / (1 + value * fit.means)
        information = np.einsum("ka,pk,kb->pab", design, weights, design)
        logs = stats.nbinom.logpmf(counts, 1 / value, 1 / (1 + value * fit.means))
        return logs.sum(axis=1) - np.linalg.slogdet(information)[1] / 2

    ours = [glm.adjusted_likelihood(counts, fit, design, value) for value in (0.01, 0.3)]
    np.testing.assert_allclose(ours[0] - ours[1], plain(0.01) - plain(0.3), atol=1e-5)


def test_an_empty_group_fits_and_has_no_residual_freedom():
    design = np.column_stack([np.ones(6), np.arange(6) >= 3])
    counts = np.array([[0, 0, 0, 40, 50, 60], [0, 1, 0, 40, 50, 60]])
    fit = glm.fit_glm(counts, np.zeros((2, 6)), design, np.full(2, 0.01))
    np.testing.assert_allclose(fit.means[0], [0, 0, 0, 50, 50, 50], atol=1e-4)
    assert glm.residual_df(counts, fit, design).tolist() == [2, 4]


def test_a_donor_without_reads_is_as_if_absent():
    counts = np.array([[0, 9, 30, 14, 0, 20, 41, 12]])
    design, kept = DONORS[:, [0, 1, 2, 3, 5]], counts[0] > 0
    fit = glm.fit_glm(counts, np.zeros((1, 8)), design, np.full(1, 0.01))
    family = sm.families.NegativeBinomial(alpha=0.01)
    theirs = sm.GLM(counts[0, kept], np.delete(design[kept], 3, axis=1), family).fit()
    assert fit.coefficients[0, -1] == pytest.approx(theirs.params[-1], abs=1e-5)
    assert fit.deviance[0] == pytest.approx(theirs.deviance, abs=1e-6)
    assert glm.residual_df(counts, fit, design)[0] == theirs.df_resid

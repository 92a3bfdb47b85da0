import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from coolerdiff.stats import glm

DESIGN = np.column_stack([np.ones(8), [0, 1] * 4, np.linspace(-1, 1, 8) ** 2, np.arange(8) >= 4])


@pytest.fixture(scope="module")
def pixels():
    rng = np.random.default_rng(0)
    offsets, phi = rng.normal(0, 0.7, (60, 8)), rng.uniform(0.001, 0.5, 60)
    means = np.exp(offsets + rng.uniform(2.5, 9, (60, 1)) + rng.normal(0, 0.5, (60, 4)) @ DESIGN.T)
    return rng.poisson(means * rng.gamma(1 / phi, phi, (8, 60)).T), offsets, phi


def test_fits_equal_statsmodels(pixels):
    counts, offsets, phi = pixels
    fit = glm.fit_glm(counts, offsets, DESIGN, phi)
    for p in range(len(counts)):
        family = sm.families.NegativeBinomial(alpha=phi[p])
        theirs = sm.GLM(counts[p], DESIGN, family, offset=offsets[p]).fit(tol=1e-13)
        np.testing.assert_allclose(fit.coefficients[p], theirs.params, atol=1e-5)
        assert fit.deviance[p] == pytest.approx(theirs.deviance, abs=1e-6)


def test_adjusted_likelihood_differences(pixels):
    counts, offsets, phi = pixels
    fit = glm.fit_glm(counts, offsets, DESIGN, phi)

    def plain(value):
        weights = fit.means / (1 + value * fit.means)
        information = np.einsum("ka,pk,kb->pab", DESIGN, weights, DESIGN)
        logs = stats.nbinom.logpmf(counts, 1 / value, 1 / (1 + value * fit.means))
        return logs.sum(axis=1) - np.linalg.slogdet(information)[1] / 2

    ours = [glm.adjusted_likelihood(counts, fit, DESIGN, value) for value in (0.01, 0.3)]
    np.testing.assert_allclose(ours[0] - ours[1], plain(0.01) - plain(0.3), atol=1e-5)


def test_an_empty_group_fits_and_has_no_residual_freedom():
    design = np.column_stack([np.ones(6), np.arange(6) >= 3])
    counts = np.array([[0, 0, 0, 40, 50, 60], [0, 1, 0, 40, 50, 60]])
    fit = glm.fit_glm(counts, np.zeros((2, 6)), design, np.full(2, 0.01))
    np.testing.assert_allclose(fit.means[0], [0, 0, 0, 50, 50, 50], atol=1e-4)
    assert glm.residual_df(counts, fit, design).tolist() == [2, 4]

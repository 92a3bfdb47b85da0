import numpy as np
import pytest
import statsmodels.api as sm
from scipy import ndimage, stats

from coolerdiff.stats.association import _shifts, correlation, difference

N = 600
CHROM, POSITION = np.repeat([0, 1], [400, 200]), 100_000 * np.arange(N)
NOTHING = np.zeros((N, 0))


def smooth(rng, width=8):
    return stats.zscore(ndimage.gaussian_filter1d(rng.normal(size=N), width))


def test_the_effects_are_spearmans_and_a_regressions():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 90))
    y, one = x + z + rng.normal(size=90), np.zeros(90, int)
    found = correlation(x, y, NOTHING[:90], one, POSITION[:90])
    assert found.effect == pytest.approx(stats.spearmanr(x, y).statistic)
    chrom = np.arange(90) // 50
    fit = sm.OLS(y, sm.add_constant(np.c_[x > 0, stats.rankdata(z), chrom])).fit()
    assert difference(x > 0, y, z[:, None], chrom, POSITION[:90]).effect == pytest.approx(
        fit.params[1]
    )


def test_the_shifts_are_those_of_a_plain_loop():
    x, y = np.random.default_rng(1).normal(size=(2, 31))
    sums = np.array([x @ np.roll(y, k) for k in range(31)])
    sd, drawn = _shifts(x, y, NOTHING[:31], np.zeros(0, int))
    assert sd == pytest.approx(np.sqrt(np.mean(sums**2)))
    assert np.unique(drawn.round(9)) == pytest.approx(np.sort(sums[1:]))


def unrelated(kind, rng):
    x, y, z = smooth(rng), smooth(rng), smooth(rng)
    if kind == "confounded":
        return correlation(x + z, y + z, z[:, None], CHROM, POSITION)
    if kind == "noisy in the same stretches":
        loud = np.exp(z)
        return difference(np.abs(x) * loud > 2, y * loud, NOTHING, CHROM, POSITION)
    if kind == "sparse":
        group = np.isin(np.arange(N), rng.choice(N, 6, replace=False))
        return difference(group, 1.0 * (rng.random(N) < 0.05), NOTHING, CHROM, POSITION)
    return correlation(x + 3 * CHROM, y + 3 * CHROM, NOTHING, CHROM, POSITION)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["smooth", "confounded", "noisy in the same stretches", "sparse"])
def test_unrelated_quantities_are_seldom_called_and_the_interval_agrees(kind):
    rng = np.random.default_rng(2)
    _, low, high, p = np.transpose([unrelated(kind, rng) for _ in range(200)])
    assert np.mean(p < 0.05) <= 0.07
    assert np.array_equal(p < 0.05, low * high > 0)


def test_a_planted_difference_is_found_and_covered():
    rng = np.random.default_rng(3)
    groups = [smooth(rng, 2) > 0.5 for _ in range(40)]
    found = [difference(x, smooth(rng, 2) + x, NOTHING, CHROM, POSITION) for x in groups]
    _, low, high, p = np.transpose(found)
    assert np.mean(p < 0.05) >= 0.95
    assert np.mean((low < 1) & (high > 1)) >= 0.9


def test_a_weak_correlation_counts_only_if_x_is_more_than_its_noise():
    x, y = np.random.default_rng(4).normal(size=(2, 5000))
    places = np.zeros((5000, 0)), np.zeros(5000, int), 100_000 * np.arange(5000)
    clear, noisy = (correlation(x, y + 0.12 * x, *places, noise=own) for own in (0.1, 1))
    assert clear.effect == noisy.effect
    assert clear.pvalue < 0.001
    assert noisy.pvalue > 0.1
    assert noisy.high - noisy.low == pytest.approx(2 * 1.96 * 0.1, rel=0.1)


def test_too_few_or_constant_values_are_not_tested():
    x = np.arange(N, dtype=float)
    assert np.isnan(correlation(x, np.ones(N), NOTHING, CHROM, POSITION).pvalue)
    for n in (0, 19):
        assert np.isnan(correlation(x[:n], x[:n], NOTHING[:n], CHROM[:n], POSITION[:n]).pvalue)

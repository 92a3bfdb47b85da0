import numpy as np
import pytest
from counts import compare_counts
from edger import stored_edger_p
from scipy import stats

from coolerdiff.experiment.contrasts import Contrast, Group
from coolerdiff.stats.binomial import BinomialTest
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.noise import Noise
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.pools import Clumps
from coolerdiff.stats.quasi import _log_f_tail


def observe(counts, offsets, distance=None):
    n = len(counts)
    distance = np.full(n, 5) if distance is None else distance
    return Observations(
        counts, np.broadcast_to(offsets, counts.shape), distance, np.zeros(n), np.arange(n)
    )


def experiment(per_group, kind, seed, n=8000, changed_share=0.08):
    """Twofold changes amid biological variation that differs from pixel to pixel."""
    rng = np.random.RandomState(seed)
    shape = (n, 2 * per_group)
    distance = np.exp(rng.uniform(np.log(2), np.log(300), n)).astype(int)
    offsets = rng.normal(0, 0.15, shape) + rng.normal(0, 0.3, shape[1])
    offsets -= offsets.mean(axis=1, keepdims=True)
    is_test, changed = np.arange(shape[1]) >= per_group, rng.random(n) < changed_share
    logs = offsets + (np.log(1500 / distance) + rng.normal(0, 0.4, n))[:, None]
    logs += np.outer(changed * rng.choice([-1, 1], n) * np.log(2), is_test)
    design = np.column_stack([np.ones(shape[1]), is_test])
    if kind == "outliers":
        logs += (rng.random(shape) < 0.01 / per_group) * rng.choice([-1, 1], shape) * np.log(4)
    if kind == "batch":
        batch = np.arange(shape[1]) % per_group >= per_group / 2
        logs += np.outer(rng.normal(0, 0.3, n), batch)
        design = np.insert(design, 1, batch, axis=1)
    phi = 0.01 * 6 / rng.chisquare(6, (n, 1))
    counts = rng.poisson(np.exp(logs) * rng.gamma(1 / phi, phi, shape))
    deep = counts.mean(axis=1) >= 5
    return observe(counts, offsets, distance)[deep], design, changed[deep]


def quasi(pixels, design, min_lfc=0):
    sides = (Group(str(k), tuple(np.flatnonzero(design[:, -1] == k))) for k in (0, 1))
    outcome = compare_counts(pixels, Contrast(*sides, design), min_lfc)
    return outcome.effect, outcome.neglog10_p


def found_and_false(p, changed):
    called = benjamini_hochberg(p) <= 0.05
    return called[changed].mean(), np.sum(called & ~changed) / max(1, called.sum())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["varied", "outliers", "batch"])
@pytest.mark.parametrize("per_group", [2, 3, 6])
def test_replicates_match_edger(per_group, kind):
    ours, theirs, correlations = [], [], []
    for seed in range(6):
        pixels, design, changed = experiment(per_group, kind, seed)
        neglog10_p = quasi(pixels, design)[1]
        ours.append(found_and_false(10**-neglog10_p, changed))
        if seed < 3:
            p = stored_edger_p(pixels.counts, pixels.offsets, design)
            found, false = found_and_false(p, changed)
            # Where edgeR breaks the limit on false calls, it gets the recall that it has within it.
            true = changed[np.argsort(p, kind="stable")].cumsum()
            within = true[true >= 0.93 * np.arange(1, len(p) + 1)].max() / changed.sum()
            theirs.append((min(found, within), false))
            correlations.append(np.corrcoef(neglog10_p, -np.log10(p))[0, 1])
    false, recall = np.mean(ours, axis=0)[1], np.mean(ours[:3], axis=0)[0]
    their_recall, their_false = np.mean(theirs, axis=0)
    print(
        f"false share {false:.3f} (edgeR {their_false:.3f}), "
        f"recall {recall:.3f} (edgeR {their_recall:.3f}), correlation {np.mean(correlations):.3f}"
    )
    assert false <= 0.07
    assert recall >= 0.95 * their_recall
    assert np.mean(correlations) >= 0.98


@pytest.mark.parametrize("per_group", [1, 3])
def test_min_lfc_is_tested_against(per_group):
    """With every change exactly at the limit, half the estimates exceed it, but p is uniform."""
    rng = np.random.default_rng(0)
    is_test = np.arange(2 * per_group) >= per_group
    pixels = observe(rng.poisson(100 * 2.0**is_test, (20_000, 2 * per_group)), 0.0)
    if per_group == 1:
        log2fc, _, scores = BinomialTest.fit(EvenDraw.of(pixels), Noise(), rho=0)(pixels, 1)
    else:
        log2fc, scores = quasi(pixels, np.column_stack([np.ones(len(is_test)), is_test]), 1)
    assert np.mean(log2fc > 1) == pytest.approx(0.5, abs=0.05)
    assert np.mean(10**-scores < 0.05) == pytest.approx(0.05, abs=0.012)


def test_binomial_p_is_the_g_test_with_its_variance_inflated():
    counts = np.array([[0, 50], [30, 31], [200, 10], [7, 3]])
    pixels = observe(counts, np.log([2, 0.5]))
    log2fc, _, scores = BinomialTest.fit(EvenDraw.of(pixels), Noise(1.5), rho=0.002)(pixels, 0)
    n = counts.sum(axis=1)
    g = stats.power_divergence(counts, np.outer(n, [0.8, 0.2]), axis=1, lambda_=0).statistic
    np.testing.assert_allclose(10**-scores, stats.chi2.sf(g / (1.5 + (n - 1) * 0.002), 1))
    assert np.isfinite(log2fc).all()
    assert (np.sign(log2fc) == np.sign(counts[:, 1] - 0.2 * n)).all()


def test_pixels_without_reads_do_not_upset_the_noise_of_two_pools():
    counts = np.random.default_rng(0).poisson(30, (2000, 2))
    counts[::10] = 0
    test = BinomialTest.fit(EvenDraw.of(observe(counts, 0.0)), Noise(pooled=True), rho=None)
    assert np.isfinite(test(observe(counts[1:10], 0.0), 0)).all()


def test_without_replicates_more_reads_never_weaken_a_change():
    counts = np.outer(np.geomspace(10, 1e6, 50), [1, 3])
    test = BinomialTest(1, None, np.array([0.012]), None)
    scores = test(observe(counts, 0.0), 0)[2]
    assert (np.diff(scores) > 0).all()
    # Only the variable pixels are then left in the tail, with four times the variance.
    g = stats.power_divergence(counts[-1], lambda_=0).statistic
    p = 0.01 * stats.chi2.sf(g / (counts[-1].sum() / 4 * 4 * 0.012), 1)
    assert scores[-1] == pytest.approx(-np.log10(p), abs=0.01)


def test_a_pool_of_few_cells_weighs_less_than_one_of_many():
    rng, cells = np.random.default_rng(0), np.array([4, 100, 100] * 2)
    phi = 1 / cells + 1 / 50
    pixels = observe(rng.poisson(200 * rng.gamma(1 / phi, phi, (6000, 6))), 0.0)
    sides, design = (Group("a", (0, 1, 2)), Group("b", (3, 4, 5))), np.repeat(np.tri(2), 3, axis=0)
    known, unknown = (
        compare_counts(pixels, Contrast(*sides, design, cells=own)) for own in (tuple(cells), ())
    )
    assert np.mean(known.neglog10_p > -np.log10(0.05)) == pytest.approx(0.05, abs=0.015)
    assert known.effect.std() < 0.75 * unknown.effect.std()


@pytest.mark.slow
@pytest.mark.parametrize("small", [0, 1])
def test_clumps_of_unequal_size_in_a_small_pool_keep_the_tail_of_p(small):
    rng, depths = np.random.default_rng(0), np.roll([1, 5], small)
    clumps = rng.poisson(4 * depths, (500_000, 2))
    pixels = observe(rng.gamma(clumps, 5).round().astype(int), np.log(depths))
    # Exponential clumps with a mean of 5 reads make φ = 10.
    pools, duplicates = (
        np.mean(BinomialTest(10, own, np.zeros(1), 0)(pixels, 0)[2] > 4)
        for own in (Clumps(np.zeros(3), np.zeros((3, 3))), None)
    )
    assert 0 < pools < 1e-4 < duplicates


def test_noise_sample_does_not_depend_on_how_pixels_are_cut():
    rng = np.random.default_rng(0)
    pixels = observe(rng.poisson(20, (50_000, 2)), 0.0, rng.integers(2, 9, 50_000))
    parts = [EvenDraw.of(pixels[part]) for part in np.array_split(np.arange(50_000), 9)]
    whole = EvenDraw.of(pixels)
    assert len(whole.pixels) < 10_000
    assert whole.weights().sum() == pytest.approx(50_000, rel=0.05)
    np.testing.assert_array_equal(EvenDraw.join(parts).pixels.key, whole.pixels.key)


@pytest.mark.parametrize("n_tested", [1, 4])
def test_f_tail_goes_on_smoothly_where_it_underflows(n_tested):
    f = np.linspace(70, 110, 400) ** 2 / n_tested
    logs = _log_f_tail(f, n_tested, np.full(400, 500))
    assert logs[0] > np.log(1e-300) > logs[-1]
    assert np.abs(np.diff(logs, 2)).max() < 0.02

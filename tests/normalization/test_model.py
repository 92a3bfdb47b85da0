"""The model's formula and the sums of its fit, against dense NumPy."""

import numpy as np
import pytest
from regions import block_of, distances, fit

from coolerdiff import block as blocks
from coolerdiff.normalization import sums
from coolerdiff.normalization.balance import balance, pool
from coolerdiff.normalization.model import Model
from coolerdiff.stats.ratios import centred

N = 200
DISTANCE = distances(N)
UPPER = np.triu(np.ones((N, N)))[..., None]


def planted(n_samples, depth):
    rng = np.random.default_rng(n_samples)
    slopes, levels = rng.normal(0, 0.1, (2, n_samples))
    model = Model.of_contig(N, n_samples)
    model.trend[:] = np.exp(centred(np.outer(np.log1p(np.arange(N)), slopes) + 5 * levels))
    model.bin_factors[:] = np.exp(centred(rng.normal(0, 0.2, (N, n_samples))))
    factors = model.trend[DISTANCE] * model.bin_factors[:, None] * model.bin_factors[None]
    return rng.poisson(depth / (1 + DISTANCE[..., None]) * factors * UPPER), model, factors


def test_factors_follow_the_formula():
    counts, region, factors = planted(3, 50)
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(N)
    region.segment[20:50], region.segment[50:60] = 1, 2
    region.inside[20:50], region.inside[50:60] = [2, 1, 0.5], [0.8, 1.25, 1]
    for own in (slice(20, 50), slice(50, 60)):
        factors[own, own] *= region.inside[own.start]
    model = Model.blank(1000, 1500, 3)
    model.insert(region, 1100)
    np.testing.assert_allclose(model.factors(i + 1100, j + 1100), factors[i, j], rtol=1e-6)
    outside = np.array([[1000, 1100, 1100], [1001, 1300, 9000]])
    assert (model.factors(*outside) == 1).all()

    region.background[:], region.visibility[:] = rng.random((N, 3)), 0.5 + rng.random(N)
    region.signal[:] = 100 / np.arange(1, N + 1)
    model.insert(region, 1100)
    added, scale = region.background[i] * region.background[j], factors[i, j].sum(1, keepdims=True)
    usual = region.signal[j - i] * region.visibility[i] * region.visibility[j]
    spread = usual**2 / 3
    excess = np.maximum(counts[i, j].sum(1) - added.sum(1), 0) - usual
    own = usual + spread / (spread + usual + added.sum(1)) * excess
    for given, signal in ((None, usual), (counts[i, j], own)):
        reads = signal[:, None] * factors[i, j] / scale + added
        expected = scale * reads / reads.sum(1, keepdims=True)
        np.testing.assert_allclose(model.factors(i + 1100, j + 1100, given), expected, rtol=1e-5)


@pytest.mark.parametrize("n_samples", [2, 3])
def test_sums_equal_dense_ones(n_samples, monkeypatch):
    monkeypatch.setattr(blocks, "_VALUES_IN_CACHE", 3000)
    counts, model, factors = planted(n_samples, 50)
    counts[5:9, 30:33, 0] += 200
    model.segment[100:150] = 1
    block, usable = [block_of(counts)], np.random.default_rng(0).random(N) > 0.1

    def by_diagonal(values):
        return np.array([np.trace(values, d) for d in range(N)])

    coverage, counted = sums.coverage(block, N, n_samples), (DISTANCE >= 2)[..., None]
    np.testing.assert_allclose(coverage, (counts * counted).sum(0) + (counts * counted).sum(1))
    kept = counts * np.outer(usable, usable)[..., None]
    reads, _ = sums.diagonal_sums(block, usable, n_samples)
    np.testing.assert_allclose(reads, by_diagonal(kept))

    strata, total = sums.Strata.of(usable, coverage, reads), kept.sum(axis=2, keepdims=True)
    limit = strata.limit[DISTANCE] * np.maximum(1, np.outer(strata.visibility, strata.visibility))
    weight = np.minimum(1, limit[..., None] / np.maximum(total, 1)) ** 2
    assert weight.min() < 0.5
    split = total * factors / factors.sum(axis=2, keepdims=True)
    observed = sums.observed_sums(block, strata, model)
    edges = np.flatnonzero(np.diff(strata.tile.astype(int), prepend=-1))
    tiles = np.add.reduceat(np.add.reduceat(kept * weight * counted, edges, 0), edges, 1)
    np.testing.assert_allclose(observed.by_tile, tiles)
    expected = sums.expected_sums(block, strata, model, robust=False)
    for found, values in ((observed, kept * weight), (expected, split * weight)):
        np.testing.assert_allclose(found.by_diagonal, by_diagonal(values), rtol=1e-5)
        for zone in (sums.NEAR, sums.FAR):
            own = values * counted * (strata.zone[DISTANCE] == zone)[..., None]
            np.testing.assert_allclose(found.by_bin[:, zone], [own.sum(0), own.sum(1)], rtol=1e-5)
        inside = (values * counted)[100:150, 100:150].sum((0, 1))
        np.testing.assert_allclose(found.inside[1, 1], inside, rtol=1e-5)


@pytest.mark.parametrize("n_samples", [2, 5])
def test_planted_factors_are_recovered_and_balanced(n_samples):
    counts, _, factors = planted(n_samples, 5000)
    region, (i, j) = fit(counts), np.triu_indices(N, 2)
    fitted = region.model.factors(i, j)
    assert region.notes["converged"]
    assert np.sqrt(np.mean(np.log(fitted / factors[i, j]) ** 2)) < 0.02

    weights, _ = balance([pool(block_of(counts), region.model, region.usable)], N)
    values = counts[i, j].sum(axis=1) / fitted.sum(axis=1) * weights[i] * weights[j]
    np.testing.assert_allclose(np.bincount(i, values, N) + np.bincount(j, values), 1, atol=0.01)


def test_changed_pixels_do_not_pull_the_trend():
    rng = np.random.default_rng(0)
    means = np.repeat(20_000 / (1 + DISTANCE[..., None]) * UPPER, 2, axis=2)
    means[rng.random((N, N)) < 0.05, 1] *= 4
    trend = np.log(fit(rng.poisson(means)).model.trend)
    assert abs(np.diff(trend[2:100]).mean()) < 0.03  # Plain sums would give 0.14.


@pytest.mark.parametrize("normalize", ["joint", "distance"])
def test_hot_pixels_do_not_pull_the_fit(normalize):
    counts, (i, j) = planted(2, 100)[0], np.triu_indices(N, 2)
    clean = fit(counts, normalize=normalize).model.offsets(i, j)
    counts[np.arange(0, 100, 5), np.arange(100, 200, 5), 1] += 700
    assert np.abs(fit(counts, normalize=normalize).model.offsets(i, j) - clean).mean() < 0.01


def test_a_map_that_cannot_be_balanced_gets_no_wild_weights():
    counts = np.zeros((N, N, 1), int)
    counts[0, 2:30], counts[5, 40] = 1, 1
    block = block_of(counts)
    weights, _ = balance([block._replace(counts=block.counts.astype(np.float32))], N)
    assert not (weights > 100).any()

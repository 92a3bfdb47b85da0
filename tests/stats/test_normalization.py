"""The kernels of the joint fit, against dense NumPy and planted factors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from coolerdiff.block import Block
from coolerdiff.normalization import margins
from coolerdiff.normalization.balance import balance, pool
from coolerdiff.normalization.factors import centred, fit_shares
from coolerdiff.stats import duplicates
from coolerdiff.stats.clusters import touching

N = 200
DISTANCE = np.abs(np.subtract.outer(np.arange(N), np.arange(N)))
UPPER = np.triu(np.ones((N, N)))[..., None]


def block_of(counts):
    i, j = np.nonzero(counts.any(axis=2))
    indptr = np.searchsorted(i, np.arange(len(counts) + 1))
    return Block(0, indptr, j.astype(np.int32), counts[i, j].astype(np.int32))


def planted(n_samples, depth):
    rng = np.random.default_rng(n_samples)
    slopes, levels = rng.normal(0, 0.1, (2, n_samples))
    trend = centred(np.outer(np.log1p(np.arange(N)), slopes) + 5 * levels)
    bins = centred(rng.normal(0, 0.2, (N, n_samples)))
    logs = trend[DISTANCE] + bins[:, None] + bins[None]
    counts = rng.poisson(depth / (1 + DISTANCE[..., None]) * np.exp(logs) * UPPER)
    return counts, trend, bins, logs


@pytest.mark.parametrize("n_samples", [2, 3])
def test_sums_equal_dense_ones(n_samples):
    counts, trend, bins, logs = planted(n_samples, 50)
    counts[5:9, 30, 0] += 200
    blocks, rng = [block_of(counts)], np.random.default_rng(0)
    usable, tile = rng.random(N) > 0.1, (np.arange(N) // 50).astype(np.uint32)
    layout = margins.Layout(
        usable, tile, rng.random((4, 4)), 20, 150, 60 / np.arange(1, N + 1), 1 + rng.random(N)
    )

    def by_bin(values, band):
        return (values * band[..., None]).sum(axis=0) + (values * band[..., None]).sum(axis=1)

    def by_diagonal(values):
        return np.array([np.trace(values, d) for d in range(N)])

    np.testing.assert_allclose(
        margins.coverage(blocks, N, n_samples), by_bin(counts, DISTANCE >= 2)
    )
    kept = counts * np.outer(usable, usable)[..., None]
    np.testing.assert_allclose(
        margins.diagonal_sums(blocks, usable, n_samples)[0], by_diagonal(kept)
    )
    tiles = (kept * (DISTANCE >= 2)[..., None]).reshape(4, 50, 4, 50, -1).sum(axis=(1, 3))
    np.testing.assert_allclose(margins.tile_sums(blocks, layout, trend)[0], tiles)

    due = kept.sum(axis=2, keepdims=True) * np.exp(logs) / np.exp(logs).sum(axis=2, keepdims=True)
    roots = np.sqrt(kept + 0.375) - np.sqrt(due + 0.375)
    misfit = np.sum(4 * roots**2 / (1 + due * 0.07**2), axis=2, keepdims=True)
    limit = n_samples - 1 + 8 * np.sqrt(n_samples - 1)
    trust = (
        np.where(kept.sum(axis=2, keepdims=True) >= 30, limit / np.maximum(misfit, limit), 1) ** 2
    )
    assert trust.min() < 0.5
    due = trust * due + (1 - trust) * kept
    for observed, values in ((True, kept), (False, due)):
        values = values * layout.tile_weights[np.ix_(tile, tile)][..., None]
        total = np.maximum(kept.sum(axis=2), 1)
        values = (
            values
            * np.minimum(
                1,
                layout.ordinary[DISTANCE] * np.outer(layout.visibility, layout.visibility) / total,
            )[..., None]
            ** 3
        )
        sums = margins.fit_sums(blocks, layout, trend, bins, observed)
        np.testing.assert_allclose(sums[0], by_diagonal(values))
        np.testing.assert_allclose(sums[1], by_bin(values, (DISTANCE >= 20) & (DISTANCE <= 150)))


@pytest.mark.parametrize("n_samples", [2, 5])
def test_planted_factors_are_recovered_and_balanced(n_samples):
    counts, _, _, logs = planted(n_samples, 5000)
    blocks, usable = [block_of(counts)], np.ones(N, bool)
    shares = fit_shares(
        blocks,
        usable,
        *margins.diagonal_sums(blocks, usable, n_samples),
        margins.coverage(blocks, N, n_samples),
    )
    fitted = shares.trend[DISTANCE] + shares.bins[:, None] + shares.bins[None]
    assert shares.converged
    assert np.sqrt(np.mean((fitted - logs) ** 2)) < 0.025

    weights, _ = balance([pool(blocks[0], usable, np.exp(shares.trend), np.exp(shares.bins))], N)
    signal = np.triu(counts.sum(axis=2) / np.exp(fitted).sum(axis=2), 2)
    np.testing.assert_allclose((signal + signal.T) @ weights * weights, 1, atol=0.01)


@pytest.mark.parametrize("copies", [1, 3])
def test_duplication_counts_copies_and_not_differences(copies):
    rng = np.random.default_rng(0)
    patches = np.kron(rng.lognormal(0, 0.4, (10, 10, 2)), np.ones((20, 20, 1)))
    counts = copies * rng.poisson(0.6 / copies * patches * UPPER)
    estimate = duplicates.duplication(*duplicates.excess_variance(block_of(counts), N))
    assert estimate == pytest.approx(copies, rel=0.08)


@given(st.integers(0, 1000))
def test_touching_equals_image_labelling(seed):
    image = np.random.default_rng(seed).choice([0, 0, 0, 1, 2], (15, 15))
    i, j = np.nonzero(image)
    first, second = (ndimage.label(image == kind, np.ones((3, 3)))[0][i, j] for kind in (1, 2))
    labels, expected = touching(i, j, image[i, j]), first - second
    assert (np.equal.outer(labels, labels) == np.equal.outer(expected, expected)).all()


def test_changed_pixels_do_not_pull_the_trend():
    rng = np.random.default_rng(0)
    means = np.repeat(20_000 / (1 + DISTANCE[..., None]) * UPPER, 2, axis=2)
    means[rng.random((N, N)) < 0.05, 1] *= 4
    blocks, usable = [block_of(rng.poisson(means))], np.ones(N, bool)
    shares = fit_shares(
        blocks, usable, *margins.diagonal_sums(blocks, usable, 2), margins.coverage(blocks, N, 2)
    )
    assert abs(np.diff(shares.trend[2:100]).mean()) < 0.02  # Plain sums would give 0.14.


def test_a_map_that_cannot_be_balanced_gets_no_wild_weights():
    counts = np.zeros((N, N, 1), int)
    counts[0, 2:30], counts[5, 40] = 1, 1
    block = block_of(counts)
    weights, _ = balance([block._replace(counts=block.counts.astype(np.float32))], N)
    assert not (weights > 100).any()

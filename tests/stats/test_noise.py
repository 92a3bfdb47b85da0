import numpy as np
import pytest
from regions import block_of, distances

from coolerdiff.block import Block, counts_at
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.duplicates import sparse_duplication
from coolerdiff.stats.likeness import misplaced
from coolerdiff.stats.noise import Noise, draw_squares, measure
from coolerdiff.stats.observations import Observations

N = 400


def means(rng, depth=3000, ratio=1):
    """Two maps that differ in depth, in their bins' visibility, and in patches."""
    bins = rng.lognormal(0, 0.15, (N, 2))
    patches = np.kron(rng.lognormal(0, 0.2, (N // 25, N // 25, 2)), np.ones((25, 25, 1)))
    return (depth / (1 + distances(N)))[..., None] * [1, ratio] * bins * bins[:, None] * patches


def squares(counts):
    return measure(draw_squares([block_of(counts)], range(N), np.ones(N, bool), 3000, [0, 1]))


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "ratio"), [(3000, 1), (300, 1), (1000, 10)])
@pytest.mark.parametrize("copies", [1, 3, 20])
def test_copies_of_reads_are_counted_at_any_depth(depth, ratio, copies):
    rng = np.random.default_rng(0)
    noise = Noise.fit(squares(copies * rng.poisson(means(rng, depth, ratio))))
    assert noise.duplication == pytest.approx(copies, rel=0.15)
    assert noise.ratio_variance < 0.012


@pytest.mark.parametrize("cv", [0.1, 0.2, 0.5])
def test_variation_from_pixel_to_pixel_has_no_cap_and_is_not_taken_for_copies(cv):
    rng = np.random.default_rng(0)
    noise = Noise.fit(squares(rng.poisson(means(rng) * rng.gamma(cv**-2, cv**2, (N, N, 2)))))
    assert np.sqrt(noise.ratio_variance / 2) == pytest.approx(cv, rel=0.1)
    assert noise.duplication == 1


def test_lone_changed_pixels_are_not_noise():
    rng = np.random.default_rng(0)
    changed = (rng.random((N, N, 2)) < 0.05) & (distances(N) < 60)[..., None]
    noise = Noise.fit(squares(rng.poisson(means(rng) * np.where(changed, 0.25, 1))))
    assert noise.duplication < 1.15
    assert noise.ratio_variance < Assumed.PIXEL_RATIO_VARIANCE.size


def test_swapping_the_maps_changes_no_digit():
    rng = np.random.default_rng(0)
    counts = rng.poisson(means(rng, ratio=3))
    np.testing.assert_array_equal(squares(counts), squares(counts[..., ::-1]))


@pytest.mark.parametrize("copies", [1, 3])
def test_sparse_pixels_count_copies_and_not_differences_or_piles(copies):
    rng = np.random.default_rng(0)
    patches = np.kron(rng.lognormal(0, 0.4, (N // 20, N // 20, 2)), np.ones((20, 20, 1)))
    counts = copies * rng.poisson(0.2 * patches)
    counts[rng.integers(0, 100, 30), rng.integers(200, N, 30), rng.integers(0, 2, 30)] += 100
    assert sparse_duplication([(block_of(counts), N)]) == pytest.approx(copies, rel=0.1)


def test_pixels_are_looked_up_and_dropped_as_in_a_dense_matrix():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.5, (30, 30, 3)) * np.triu(np.ones((30, 30), int))[..., None]
    whole, (i, j) = block_of(counts), rng.integers(0, 30, (2, 50, 4))
    cut = whole.indptr[11]
    parts = [
        Block(0, whole.indptr[:12], whole.cols[:cut], whole.counts[:cut]),
        Block(11, whole.indptr[11:] - cut, whole.cols[cut:], whole.counts[cut:]),
    ]
    np.testing.assert_array_equal(counts_at(parts, i, j, [2, 0]), counts[i, j][..., [2, 0]])
    counts[i, j] = 0
    for ours, theirs in zip(whole.without(i.ravel(), j.ravel()), block_of(counts), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("kinds", "depths", "donors", "named"),
    [
        ("aaabbb", 1, 0, {}),
        ("aaaaaa", [1, 0.02, 1, 5, 1, 0.1], 0, {}),
        ("aabbbb", 1, 0, {2: 1}),
        ("aababb", [1, 0.3, 1, 5, 1, 0.3], 0, {2: 1, 3: 0}),
        ("aaabbb", 1, 0.6, {}),
    ],
)
def test_only_samples_on_the_wrong_side_are_named(kinds, depths, donors, named):
    rng, n = np.random.default_rng(0), 3000
    offsets = np.broadcast_to(np.log(depths), (n, 6))
    logs = np.outer(rng.normal(0, 0.2, n), [kind == "b" for kind in kinds])
    logs += np.tile(rng.normal(0, donors, (n, 3)), 2) + rng.normal(0, 0.03, (n, 6))
    counts = rng.poisson(100 * np.exp(offsets + logs))
    pixels = Observations(counts, offsets, np.full(n, 5), np.zeros(n), np.arange(n))
    paired = np.eye(6) - np.tile(np.eye(3), (2, 2)) / 2
    assert misplaced(pixels, [(0, 1, 2), (3, 4, 5)], paired if donors else np.eye(6), 1) == named

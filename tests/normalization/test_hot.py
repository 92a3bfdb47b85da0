import numpy as np
from regions import block_of, distances

from coolerdiff.engine import spool
from coolerdiff.normalization.hot import find_hot

N = 400
MEANS = (300 / (1 + distances(N)))[..., None] * np.ones(2)


def hot_in(means, resolution=50_000, copies=1):
    counts = copies * np.random.default_rng(0).poisson(means)
    hot = find_hot([block_of(counts)], np.zeros(N, bool), resolution, copies)
    found = [] if hot is None else zip(hot.bin1, hot.bin2, hot.hot.tolist(), strict=True)
    return {(i, j): samples for i, j, samples in found}


def test_piles_are_found_with_the_samples_that_have_them():
    means = MEANS.copy()
    means[10, 200, 1] = 700
    means[50, 300] = 125, 991
    means[90, 250:252, 0] = 200
    means[0, N - 1, 0] = 1e6
    assert hot_in(means) == {
        (0, N - 1): [True, False],
        (10, 200): [False, True],
        (50, 300): [True, True],
        (90, 250): [True, False],
        (90, 251): [True, False],
    }


def test_loops_peaks_and_translocations_are_not_hot():
    loops = MEANS.copy()
    loops[20, 50, 0] *= 30
    loops[99:102, 299:302, 1] *= np.outer([4, 10, 4], [4, 10, 4])
    assert hot_in(loops) == {}

    heights = np.ones(N)
    heights[5::37] = 30
    assert hot_in(MEANS * np.outer(heights, heights)[..., None]) == {}

    joined = MEANS.copy()
    joined[:100, 300:, 1] += 3000 / np.add.outer(np.arange(100, 0, -1), np.arange(100)) ** 1.5
    assert hot_in(joined) == {}


def test_clumps_and_lone_mappable_bins_are_not_hot():
    assert hot_in(MEANS / 100, copies=25) == {}
    mappable = np.arange(N) % 7 == 0
    assert hot_in(100 * MEANS * np.outer(mappable, mappable)[..., None]) == {}


def test_blocks_on_disk_lose_their_hot_pixels_too(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY", 0)
    blocks = spool.Spool(tmp_path, 3)
    blocks.append(block_of(np.ones((3, 3, 2))))
    blocks.edit(lambda block: block.without(np.array([0]), np.array([2])))
    assert [block.cols.tolist() for block in blocks] == [[0, 1, 1, 2, 2]]
    blocks.close()

"""The factors of baits and other ends, from the proximal pairs.

A cell can hold reads although the design counts no pair in it, because the two round distances
differently. As in R, its infinite ratio is left out of geometric means but not out of medians.
"""

import warnings
from collections.abc import Iterable

import numpy as np

from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import TRANS, Pairs
from coolerdiff.chicago.model.pools import Pools, pool_other_ends
from coolerdiff.chicago.model.replicates import whole

BAITED_SUFFIX = "B2B"


def bait_factors(proximal: Iterable[Pairs], design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Each bait's s_j and each distance bin's refBinMean; NaN where there is none."""
    reads = np.zeros(design.other_ends_per_bin.shape)
    for pairs in proximal:
        if design.settings.baits_apart:
            pairs = pairs[~design.fragments.is_bait[pairs.other]]
        np.add.at(reads, (pairs.bait, pairs.bins(design.settings.bin_size)), pairs.count)
    means = _cell_means(reads, design.other_ends_per_bin)
    levels = _geometric_means(means)
    return _finite_medians(means / levels), levels


def other_end_pools(blocks: Iterable[Pairs], usable: np.ndarray, design: Design) -> Pools:
    """Pool the other ends of the ``usable`` baits. The noisiest get no pool."""
    settings, n = design.settings, len(design.fragments)

    def rows() -> Iterable[Pairs]:
        return (
            pairs if usable[pairs.bait].all() else pairs[usable[pairs.bait]] for pairs in blocks
        )

    farthest = max(int(p.distance.max(initial=-TRANS, where=~p.trans)) for p in rows())
    any_trans = any(pairs.trans.any() for pairs in rows())
    # R gives trans rows a distance one bin beyond the farthest cis row; without any, it takes the
    # farthest cis rows for trans.
    trans_is_near = abs(farthest + settings.bin_size) <= settings.max_distance
    trans_rows, present, proximal = np.zeros(n, np.int64), np.zeros(n, bool), np.zeros(n, bool)
    for pairs in rows():
        trans = pairs.trans if any_trans else pairs.distance == farthest
        np.add.at(trans_rows, pairs.other[trans], 1)
        present[pairs.other] = True
        near = (np.abs(pairs.distance) <= settings.max_distance) | (pairs.trans & trans_is_near)
        proximal[pairs.other[near]] = True
    present &= trans_rows <= np.quantile(trans_rows[present], 1 - settings.noisiest_percent / 100)

    index, is_bait = np.full(n, -1, np.int32), design.fragments.is_bait
    labels: list[str] = []
    for members, size, suffix in (
        (present & ~is_bait, settings.other_end_pool, ""),
        (present & is_bait, settings.baited_end_pool, BAITED_SUFFIX),
    ):
        if members.any():
            pools = pool_other_ends(trans_rows[members], proximal[members], size)
            index[members] = len(labels) + pools.index
            labels += [label + suffix for label in pools.labels]
    return Pools(index, labels)


def other_end_factors(
    proximal: Iterable[Pairs], pools: Pools, bait_factors: np.ndarray, design: Design
) -> np.ndarray:
    """Each pool's s_i."""
    shape = len(pools), design.settings.n_bins
    reads, baits = np.zeros(shape), np.zeros(shape)
    seen = np.zeros(design.baits_per_bin.shape, bool)
    for pairs in proximal:
        bins = pairs.bins(design.settings.bin_size)
        scaled = whole(pairs.count / bait_factors[pairs.bait])
        np.add.at(reads, (pools.index[pairs.other], bins), scaled.astype(float))
        seen[pairs.other, bins] = True
    for column in range(shape[1]):
        others = np.flatnonzero(seen[:, column])
        near_baits = design.baits_per_bin[others, column]
        baits[:, column] = np.bincount(pools.index[others], near_baits, len(pools))
    means = _cell_means(reads, baits)
    baited = np.array([label.endswith(BAITED_SUFFIX) for label in pools.labels])
    ratios = means / _geometric_means(means[~baited])
    # R's join of the two kinds of pool loses the bins without a bait-bait pair.
    ratios[:, ~reads[baited].any(axis=0)] = np.nan
    return np.nan_to_num(_finite_medians(ratios), nan=1)


def _cell_means(reads: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(reads > 0, reads / pairs, np.nan)


def _geometric_means(means: np.ndarray) -> np.ndarray:
    finite = np.isfinite(means)
    with np.errstate(invalid="ignore"):
        return np.exp(np.log(means).sum(axis=0, where=finite) / finite.sum(axis=0))


def _finite_medians(ratios: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Rows of only NaN.
        medians = np.nanmedian(ratios, axis=1)
    return np.where(np.isfinite(medians), medians, np.nan)

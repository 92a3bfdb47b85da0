"""Technical noise: the mean count of a trans pair, by the pools of its two ends."""

from collections.abc import Callable, Iterable

import numpy as np

from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import Pairs
from coolerdiff.chicago.model.pools import Pools, pool_baits


def technical_noise(
    blocks: Callable[[], Iterable[Pairs]], other_pools: Pools, design: Design
) -> tuple[Pools, np.ndarray]:
    """The bait pools, and Tmean by other-end pool and bait pool."""
    fragments, n_baits = design.fragments, len(design.fragments.baits)
    trans_rows, reads = np.zeros(n_baits, np.int64), np.zeros((n_baits, len(other_pools)))
    bait_seen = np.zeros(reads.shape, bool)
    for pairs in blocks():
        pool, trans = other_pools.index[pairs.other], pairs.trans
        trans_rows += np.bincount(pairs.bait[trans], minlength=n_baits)
        np.add.at(reads, (pairs.bait[trans], pool[trans]), pairs.count[trans].astype(float))
        bait_seen[pairs.bait, pool] = True
    bait_pools = pool_baits(trans_rows, bait_seen.sum(axis=1) > 0, design.settings.bait_pool)
    other_seen = np.zeros((len(bait_pools), len(fragments)), bool)
    for pairs in blocks():
        other_seen[bait_pools.index[pairs.bait], pairs.other] = True

    def by_chromosome(members: np.ndarray) -> np.ndarray:
        return np.bincount(fragments.chrom[members], minlength=len(fragments.chromosomes))

    noise = np.zeros((len(other_pools), len(bait_pools)))
    for column, seen in enumerate(other_seen):
        others, in_pool = np.flatnonzero(seen), bait_pools.index == column
        pool, total = other_pools.index[others], reads[in_pool].sum(axis=0)
        for row in np.flatnonzero(total):
            baits, ends = fragments.baits[in_pool & bait_seen[:, row]], others[pool == row]
            possible = len(baits) * len(ends) - by_chromosome(baits) @ by_chromosome(ends)
            # R subtracts the pairs of a fragment with itself, although they were never counted.
            as_in_r = possible - np.count_nonzero(seen[baits] & (other_pools.index[baits] == row))
            noise[row, column] = total[row] / (as_in_r if as_in_r > 0 else possible)
    return bait_pools, noise

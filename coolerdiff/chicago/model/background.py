"""The background model of one data set: its expected counts, and p values against them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coolerdiff.chicago.model.delaporte import log_tail
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.dispersion import dispersion_samples
from coolerdiff.chicago.model.distance import DistanceFunction
from coolerdiff.chicago.model.factors import bait_factors, other_end_factors, other_end_pools
from coolerdiff.chicago.model.noise import technical_noise
from coolerdiff.chicago.model.pairs import Pairs
from coolerdiff.chicago.model.pools import Pools
from coolerdiff.errors import InputError


@dataclass(frozen=True)
class Background:
    """What CHiCAGO estimates.

    Attributes
    ----------
    bait_factors, other_factors
        s_j of each bait, and s_i of each other-end pool.
    levels
        refBinMean of each distance bin.
    noise
        Tmean by other-end pool and bait pool.
    """

    bait_factors: np.ndarray
    other_factors: np.ndarray
    bait_pools: Pools
    other_pools: Pools
    levels: np.ndarray
    decay: DistanceFunction
    noise: np.ndarray
    dispersion_samples: Sequence[float]

    @classmethod
    def fit(cls, blocks: Iterable[Pairs], design: Design) -> "Background":
        """``blocks`` is gone through several times."""
        settings = design.settings
        proximal = [pairs[np.abs(pairs.distance) <= settings.max_distance] for pairs in blocks]
        baits, levels = bait_factors(proximal, design)
        if not np.isfinite(baits).any():
            raise InputError("no bait has reads with an eligible other end; raise maxLBrownEst")
        other_pools = other_end_pools(blocks, np.isfinite(baits), design)

        def kept(rows: Iterable[Pairs]) -> Iterator[Pairs]:
            return (pairs[_covers(pairs, baits, other_pools)] for pairs in rows)

        proximal = list(kept(proximal))
        others = other_end_factors(proximal, other_pools, baits, design)
        bait_pools, noise = technical_noise(lambda: kept(blocks), other_pools, design)
        filled = np.zeros(settings.n_bins, bool)
        for index, pairs in enumerate(proximal):
            filled[pairs.bins(settings.bin_size)] = True
            inside = np.abs(pairs.distance) < settings.max_distance
            proximal[index] = pairs[inside & ~design.fragments.is_bait[pairs.other]]
        levels = np.where(filled, levels, np.nan)
        decay = DistanceFunction.fit(levels, settings.bin_size)
        sizes = dispersion_samples(
            Pairs.join(proximal), baits, others[other_pools.index], decay, design
        )
        return cls(baits, others, bait_pools, other_pools, levels, decay, noise, sizes)

    @property
    def dispersion(self) -> float:
        return float(np.mean(self.dispersion_samples))

    def covers(self, pairs: Pairs) -> np.ndarray:
        """Which rows the model tests: not those of the noisiest other ends."""
        return _covers(pairs, self.bait_factors, self.other_pools)

    def means(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Bmean and Tmean of covered rows."""
        pool, cis = self.other_pools.index[pairs.other], ~pairs.trans
        factors = self.bait_factors[pairs.bait[cis]] * self.other_factors[pool[cis]]
        means = np.zeros(len(pairs))
        means[cis] = factors * self.decay(np.abs(pairs.distance[cis]))
        return means, self.noise[pool, self.bait_pools.index[pairs.bait]]

    def test(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Bmean, Tmean and log p of covered rows."""
        means, noise = self.means(pairs)
        return means, noise, log_tail(pairs.count, means, noise, self.dispersion)


def _covers(pairs: Pairs, bait_factors: np.ndarray, other_pools: Pools) -> np.ndarray:
    return np.isfinite(bait_factors)[pairs.bait] & (other_pools.index[pairs.other] >= 0)

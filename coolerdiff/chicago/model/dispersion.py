"""The size parameter of the negative binomial, given its means."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma

from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.distance import DistanceFunction
from coolerdiff.chicago.model.pairs import Pairs, look_up, pair_keys
from coolerdiff.errors import InputError

# At the upper end the counts are Poisson for all purposes.
SIZE_RANGE = (1e-4, 1e6)


def dispersion_samples(
    plain: Pairs,
    bait_factors: np.ndarray,
    other_factors: np.ndarray,
    decay: DistanceFunction,
    design: Design,
) -> list[float]:
    """The estimate from each subset of baits. ``plain`` holds the proximal non-bait pairs."""
    settings, baits = design.settings, np.unique(plain.bait)
    subsets = [baits]
    if len(baits) > settings.subset_baits:
        rng = np.random.default_rng(settings.seed)
        subsets = [
            np.sort(rng.choice(baits, settings.subset_baits, replace=False))
            for _ in range(settings.subsets)
        ]
    sizes = []
    for subset in subsets:
        rows = plain[np.isin(plain.bait, subset)]
        # As in R, an other end without reads from these baits loses the factor of its pool.
        factors = np.ones(len(other_factors))
        factors[rows.other] = other_factors[rows.other]
        listed = [design.other_ends(bait) for bait in subset]
        if not any(len(others) for others, _ in listed):
            raise InputError("no bait has an eligible other end; raise maxLBrownEst")
        bait = np.repeat(subset, [len(others) for others, _ in listed])
        other, distance = (np.concatenate(column) for column in zip(*listed, strict=True))
        counts = look_up(rows.keys, rows.count, pair_keys(bait, other), 0)
        sizes.append(fit_size(counts, bait_factors[bait] * factors[other] * decay(distance)))
    return sizes


def fit_size(counts: np.ndarray, means: np.ndarray) -> float:
    """The size r of greatest likelihood, where the variance is μ + μ²/r."""
    values, times = np.unique(counts, return_counts=True)
    residuals = means - counts

    def slope(size: float) -> float:
        gain = times @ (digamma(size + values) - digamma(size))
        return gain + np.sum(residuals / (size + means) - np.log1p(means / size))

    return solve_size(slope)


def solve_size(falling: Callable[[float], float]) -> float:
    """The size at which a function crosses 0 from above, or the nearer end of the range."""
    low, high = SIZE_RANGE
    if falling(high) >= 0:
        return high
    if falling(low) <= 0:
        return low
    return float(np.exp(brentq(lambda x: falling(np.exp(x)), *np.log(SIZE_RANGE), xtol=1e-13)))

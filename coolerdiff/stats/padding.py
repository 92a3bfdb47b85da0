"""The prior reads that keep a fold change finite, and the lean that they leave."""

import numpy as np
from scipy import special

# Half a read on the shallowest side, and as much in proportion on the others.
PRIOR_READS = 0.5

# Evenly spaced in 1 / (1 + μ), so that a place among them needs no search.
_STEPS = 400
_MEANS = _STEPS / np.arange(1.0, _STEPS + 1) - 1


def _shortfalls() -> np.ndarray:
    """log(μ + ½) − E log(x + ½), for Poisson counts x with each of the means μ."""
    x = np.arange(2 * _MEANS[0])[:, None]
    chances = np.exp(special.xlogy(x, _MEANS) - _MEANS - special.gammaln(x + 1))
    return np.log(_MEANS + PRIOR_READS) - np.sum(chances * np.log(x + PRIOR_READS), axis=0)


_SHORTFALLS = np.r_[0, _shortfalls(), 0]


def shortfall(least: np.ndarray) -> np.ndarray:
    """How far the log of the shallowest side's padded count falls short, if it expects ``least``.

    The log of a small count is too low on average, so fold changes lean to the deeper side. A side
    that is r times as deep falls short by about 1/r of this.
    """
    place = _STEPS / (1 + least)
    below = np.fmax(place, 0).astype(np.intp)
    return _SHORTFALLS[below] + (place - below) * np.diff(_SHORTFALLS)[below]

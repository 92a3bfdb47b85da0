"""Drawing a sparse map of negative binomial counts, at a cost that follows its non-zero pixels.

A pixel of mean μ is non-zero with a chance below μ. So along a stretch of a row in which every μ
is under some small ceiling, geometric jumps pick candidates with that ceiling as their chance, and
each candidate's count comes from its own distribution's upper tail. This is exact.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coolerdiff.jit import kernel

OUTLIER_FOLD = 4.0
_PIXELS_AT_ONCE = 1 << 20
# Above this ceiling, visiting every pixel is quicker than jumping.
_DENSE = 0.7
_ROOT_SIX = 6**0.5


class Rates(NamedTuple):
    """The mean of pixel (i, j) is bias_i · bias_j · (1 + compartment_i · compartment_j) · level.

    The level is ``trans`` from column ``chrom_stop[i]`` on. Before it, it is ``decay[j - i]``
    times the ``gain`` of those of the row's features ``indptr[i]:indptr[i + 1]`` whose
    ``left:right`` holds j.
    """

    bias: np.ndarray
    compartment: np.ndarray
    decay: np.ndarray
    trans: float
    chrom_stop: np.ndarray
    indptr: np.ndarray
    left: np.ndarray
    right: np.ndarray
    gain: np.ndarray


class Noise(NamedTuple):
    """As in the settings. Samples with equal keys share each pixel's CV, or its batch effect."""

    cv: float
    cv_spread: float
    outliers: float
    batch: float
    cv_key: int
    batch_key: int


def draw_pixels(
    rates: Rates, noise: Noise, rng: np.random.Generator
) -> Iterator[dict[str, np.ndarray]]:
    n = len(rates.bias)
    headroom = rates.bias.max() * np.exp(_ROOT_SIX * noise.batch)
    headroom *= (1 + np.max(rates.compartment**2)) * (OUTLIER_FOLD if noise.outliers else 1)
    ceiling = np.maximum.accumulate(rates.decay[::-1])[::-1].copy()
    row = 0
    while row < n:
        out = np.empty((3, _PIXELS_AT_ONCE + n), np.int64)
        row, size = _draw_rows(row, rates, noise, ceiling, headroom, rng, out)
        yield dict(zip(("bin1_id", "bin2_id", "count"), out[:, :size], strict=True))


@kernel
def _draw_rows(
    first: int,
    rates: Rates,
    noise: Noise,
    ceiling: np.ndarray,
    headroom: float,
    rng: np.random.Generator,
    out: np.ndarray,
) -> tuple[int, int]:
    """Fill ``out`` with whole rows; return the next row and the number of pixels."""
    bias, compartment, decay = rates.bias, rates.compartment, rates.decay
    n, size = len(bias), 0
    for i in range(first, n):
        if size + n > out.shape[1]:
            return i, size
        start = i if bias[i] else n
        while start < n:
            cis = start < rates.chrom_stop[i]
            stop, gain = _stretch(rates, i, start) if cis else (n, rates.trans)
            scale = gain * bias[i]
            chance = scale * headroom * (ceiling[start - i] if cis else 1.0)
            dense = chance > _DENSE
            jump = 0.0 if dense else -1 / np.log1p(-chance)
            j = start - 1
            while chance > 0:
                j += 1 if dense else 1 + int(min(jump * rng.standard_exponential(), n))
                if j >= stop:
                    break
                mean = scale * bias[j] * (1 + compartment[i] * compartment[j])
                mean *= decay[j - i] if cis else 1.0
                if noise.batch:
                    mean *= np.exp(noise.batch * _pixel_effect(i * n + j, noise.batch_key))
                if noise.outliers:
                    mean *= _outlier(rng.random(), noise.outliers)
                if dense:
                    count = _negative_binomial(rng, mean, _dispersion(noise, i * n + j))
                else:
                    tail = chance * (1 - rng.random())
                    if tail >= mean:
                        continue
                    count = _upper_quantile(tail, mean, _dispersion(noise, i * n + j))
                if count:
                    out[0, size], out[1, size], out[2, size] = i, j, count
                    size += 1
            start = stop
    return n, size


@kernel
def _stretch(rates: Rates, i: int, start: int) -> tuple[int, float]:
    """How far from ``start`` the features stay the same and the decay changes little; the gain."""
    stop, gain = min(start + 4 + (start - i) // 2, rates.chrom_stop[i]), 1.0
    for k in range(rates.indptr[i], rates.indptr[i + 1]):
        if start < rates.left[k]:
            stop = min(stop, rates.left[k])
        elif start < rates.right[k]:
            stop, gain = min(stop, rates.right[k]), gain * rates.gain[k]
    return stop, gain


@kernel
def _outlier(luck: float, share: float) -> float:
    return 1.0 if luck >= share else OUTLIER_FOLD if 2 * luck < share else 1 / OUTLIER_FOLD


@kernel
def _dispersion(noise: Noise, pixel: int) -> float:
    if noise.cv_spread:
        return (noise.cv * np.exp(noise.cv_spread * _pixel_effect(pixel, noise.cv_key))) ** 2
    return noise.cv**2


@kernel
def _negative_binomial(rng: np.random.Generator, mean: float, dispersion: float) -> int:
    if dispersion:
        mean *= dispersion * rng.standard_gamma(1 / dispersion)
    return rng.poisson(mean)


@kernel
def _upper_quantile(tail: float, mean: float, dispersion: float) -> int:
    """The largest k for which a negative binomial count has P(count ≥ k) > ``tail``."""
    log_zero = -np.log1p(dispersion * mean) / dispersion if dispersion else -mean
    beyond = -np.expm1(log_zero)
    mass, k = 1 - beyond, 0
    while beyond > tail and mass > 0:
        mass *= mean * (1 + k * dispersion) / ((k + 1) * (1 + mean * dispersion))
        beyond -= mass
        k += 1
    return k


@kernel
def _pixel_effect(pixel: int, key: int) -> float:
    """A triangular variable of SD 1 that depends only on its arguments, by the SplitMix64 hash."""
    x = np.uint64(pixel) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    x ^= x >> np.uint64(31)
    return _ROOT_SIX * (((x >> np.uint64(32)) + (x & np.uint64(0xFFFFFFFF))) / 2.0**32 - 1)

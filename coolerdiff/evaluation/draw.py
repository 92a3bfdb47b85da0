"""Drawing the pixels of one sample, at a cost in proportion to those that get a read.

Where reads are sparse, a row is crossed in exponential jumps under an upper bound on the mean,
and each pixel that is hit keeps its reads with the chance that makes its count exact (thinning).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coolerdiff.jit import kernel

OUTLIER_FOLD = 4.0
_PIXELS_AT_ONCE = 1 << 20
_DENSE = 1.0
_ROOT_3 = math.sqrt(3)


class Rates(NamedTuple):
    """The mean of pixel (i, j) is ``bias[i] * bias[j] * (1 + compartment[i] * compartment[j])``

    times ``trans``, or in cis times ``decay[j - i]`` and the ``strength`` of each box it is in.
    The boxes that cross row i are entries ``box_ptr[i]:box_ptr[i + 1]``.
    """

    chrom_end: np.ndarray
    bias: np.ndarray
    compartment: np.ndarray
    decay: np.ndarray
    trans: float
    box_ptr: np.ndarray
    left: np.ndarray
    right: np.ndarray
    strength: np.ndarray


class Noise(NamedTuple):
    """Variation beyond Poisson. Samples with the same key share that effect, pixel by pixel."""

    cv: float = 0.0
    cv_spread: float = 0.0
    cv_key: int = 0
    outliers: float = 0.0
    batch: float = 0.0
    batch_key: int = 0


def draw_pixels(
    rates: Rates, noise: Noise, rng: np.random.Generator
) -> Iterator[dict[str, np.ndarray]]:
    """The sample's pixels in order, some whole rows at a time."""
    n_bins = len(rates.bias)
    ceiling = np.maximum.accumulate(rates.decay[::-1])[::-1].copy()
    # By the sign of the row's compartment; a bound on what the column and the batch contribute.
    top = np.abs(rates.compartment).max() * np.array([[-1], [1]]) * rates.compartment
    most = (rates.bias * (1 + top.clip(0))).max() * math.exp(_ROOT_3 * noise.batch)
    row = 0
    while row < n_bins:
        out = np.empty((3, _PIXELS_AT_ONCE + n_bins), np.int32)
        row, size = _draw_rows(row, rates, noise, ceiling, most, rng, out)
        yield dict(zip(("bin1_id", "bin2_id", "count"), out[:, :size], strict=True))


@kernel
def _draw_rows(
    i: int,
    rates: Rates,
    noise: Noise,
    ceiling: np.ndarray,
    most: float,
    rng: np.random.Generator,
    out: np.ndarray,
) -> tuple[int, int]:
    chrom_end, bias, compartment, decay, trans, box_ptr, left, right, strength = rates
    n_bins, size = len(bias), 0
    while i < n_bins and size < _PIXELS_AT_ONCE:
        j = i
        while j < n_bins:
            # The next stretch of the row, over which no box begins or ends.
            cis = j < chrom_end[i]
            stop, level = (chrom_end[i], bias[i]) if cis else (n_bins, bias[i] * trans)
            for b in range(box_ptr[i], box_ptr[i + 1]):
                if j < left[b]:
                    stop = min(stop, left[b])
                elif j < right[b]:
                    stop, level = min(stop, right[b]), level * strength[b]
            while j < stop and level > 0:
                bound = level * most * (ceiling[j - i] if cis else 1.0)
                if bound < _DENSE:
                    jump = rng.standard_exponential() / bound
                    if not jump < stop - j:
                        break
                    j += int(jump)
                mean = level * bias[j] * (1 + compartment[i] * compartment[j])
                mean, variance = _vary(mean * decay[j - i] if cis else mean, i, j, noise)
                if bound < _DENSE:
                    count = _sparse_count(mean, variance, -math.expm1(-bound) * rng.random())
                else:
                    if noise.outliers > 0 and rng.random() < noise.outliers:
                        mean *= OUTLIER_FOLD if rng.random() < 0.5 else 1 / OUTLIER_FOLD
                    if variance > 0:
                        mean *= variance * rng.standard_gamma(1 / variance)
                    count = rng.poisson(mean)
                if count:
                    out[0, size], out[1, size], out[2, size] = i, j, min(count, 2**31 - 1)
                    size += 1
                j += 1
            j = stop
        i += 1
    return i, size


@kernel
def _vary(mean: float, i: int, j: int, noise: Noise) -> tuple[float, float]:
    """The pixel's mean in this batch, and its squared biological CV."""
    variance = noise.cv**2
    if noise.batch > 0:
        mean *= math.exp(noise.batch * _ROOT_3 * (2 * _uniform(i, j, noise.batch_key) - 1))
    if noise.cv_spread > 0:
        radius = math.sqrt(-2 * math.log1p(-_uniform(i, j, noise.cv_key)))
        normal = radius * math.cos(2 * math.pi * _uniform(i, j, noise.cv_key + 1))
        variance *= math.exp(2 * noise.cv_spread * (normal - noise.cv_spread))
    return mean, variance


@kernel
def _sparse_count(mean: float, variance: float, tail: float) -> int:
    """The negative binomial count whose upper tail holds the probability ``tail``."""
    if tail >= mean:
        return 0
    log_zero = -math.log1p(mean * variance) / variance if variance > 0 else -mean
    above = -math.expm1(log_zero)
    mass, count = 1 - above, 0
    while tail < above and mass > 1e-18:
        mass *= mean * (1 + count * variance) / ((count + 1) * (1 + mean * variance))
        above -= mass
        count += 1
    return count


@kernel
def _uniform(i: int, j: int, key: int) -> float:
    """A fixed number in [0, 1) for a pixel, by the SplitMix64 finalizer."""
    x = (np.uint64(i) << np.uint64(32)) + np.uint64(j)
    x = (x + np.uint64(key) * np.uint64(0xD1342543DE82EF95)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((x ^ (x >> np.uint64(31))) >> np.uint64(11)) / 2.0**53

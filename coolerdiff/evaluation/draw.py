"""Drawing the pixels of one sample, at a cost in proportion to those that get a read.

Where reads are sparse, a row is crossed in exponential jumps under an upper bound on the mean,
and each pixel that is hit keeps its reads with the chance that makes its count exact (thinning).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coolerdiff.evaluation.means import Rates, stretch
from coolerdiff.jit import allocating_kernel, subkernel

OUTLIER_FOLD = 4.0
_PIXELS_AT_ONCE = 1 << 20
_DENSE = 1.0
_ROOT_3 = math.sqrt(3)


class Noise(NamedTuple):
    """Variation beyond Poisson. Samples with the same key share that effect.

    ``pairs`` is the SD of an effect on each pair of chromosomes; the others act on each pixel.
    """

    cv: float = 0.0
    cv_spread: float = 0.0
    cv_key: int = 0
    outliers: float = 0.0
    batch: float = 0.0
    batch_key: int = 0
    pairs: float = 0.0
    pairs_key: int = 0


def draw_pixels(
    rates: Rates, noise: Noise, rng: np.random.Generator
) -> Iterator[dict[str, np.ndarray]]:
    """The sample's pixels in order, some whole rows at a time."""
    n_bins = len(rates.bias)
    ceiling = np.maximum.accumulate(rates.decay[::-1])[::-1].copy()
    # For each row, a bound on what the column, the batch and the pair of chromosomes contribute.
    strength = np.abs(rates.compartment)
    most = rates.bias.max() * (1 + strength * strength.max())
    most *= math.exp(_ROOT_3 * (noise.batch + noise.pairs))
    row = 0
    while row < n_bins:
        out = np.empty((3, _PIXELS_AT_ONCE + n_bins), np.int32)
        row, size = _draw_rows(row, rates, noise, ceiling, most, rng, out)
        yield dict(zip(("bin1_id", "bin2_id", "count"), out[:, :size], strict=True))


@allocating_kernel
def _draw_rows(
    i: int,
    rates: Rates,
    noise: Noise,
    ceiling: np.ndarray,
    most: np.ndarray,
    rng: np.random.Generator,
    out: np.ndarray,
) -> tuple[int, int]:
    chrom_end, bias, compartment, decay = rates[:4]
    n_bins, size = len(bias), 0
    while i < n_bins and size < _PIXELS_AT_ONCE:
        j = i
        while j < n_bins:
            cis, background = j < chrom_end[i], bias[i] * rates.background
            stop, level = stretch(rates, i, j)
            while j < stop and level > 0:
                bound = most[i] * (level * (ceiling[j - i] if cis else 1.0) + background)
                if bound < _DENSE:
                    jump = rng.standard_exponential() / bound
                    if not jump < stop - j:
                        break
                    j += int(jump)
                mean = level * (1 + compartment[i] * compartment[j])
                if cis:
                    mean *= decay[j - i]
                else:
                    mean *= _factor(noise.pairs, chrom_end[i], chrom_end[j], noise.pairs_key)
                mean, variance = _vary(bias[j] * (mean + background), i, j, noise)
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


@subkernel
def _vary(mean: float, i: int, j: int, noise: Noise) -> tuple[float, float]:
    """The pixel's mean in this batch, and its squared biological CV."""
    variance = noise.cv**2
    mean *= _factor(noise.batch, i, j, noise.batch_key)
    if noise.cv_spread > 0:
        radius = math.sqrt(-2 * math.log1p(-uniform_at(i, j, noise.cv_key)))
        normal = radius * math.cos(2 * math.pi * uniform_at(i, j, noise.cv_key + 1))
        variance *= math.exp(2 * noise.cv_spread * (normal - noise.cv_spread))
    return mean, variance


@subkernel
def _factor(sd: float, i: int, j: int, key: int) -> float:
    """Its log is uniform, so that it has a bound."""
    return math.exp(sd * _ROOT_3 * (2 * uniform_at(i, j, key) - 1)) if sd > 0 else 1.0


@subkernel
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


@subkernel
def uniform_at(i: int, j: int, key: int) -> float:
    """A fixed number in [0, 1) for a pixel, by the SplitMix64 finalizer."""
    x = (np.uint64(i) << np.uint64(32)) + np.uint64(j)
    x = (x + np.uint64(key) * np.uint64(0xD1342543DE82EF95)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((x ^ (x >> np.uint64(31))) >> np.uint64(11)) / 2.0**53

"""The typical size of a loop: the place of the hump in the slope of P(s) (Gassler et al. 2017)."""

import numpy as np

from coolerdiff.stats.scores import Scores
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

# In natural logs of the distance: the step of the slopes, and the SD of the weights of each.
_STEP, _WIDTH = 0.03, 0.25
_BANDS_PER_E = 20
# The slope rises by this much towards a hump, and falls by this much after it.
_RISE, _FALL = 0.02, 0.25
# The top of a hump can be flat, so its place is the centre of what lies within this of the top.
_TOP = 0.1
# The humps farther out are those of compartments and arms. The dip is sought up to the second.
_LONGEST_BP, _FARTHEST_BP = 2_000_000, 5_000_000
_LEAST_READS = 20
# A hump must show in this share of the curves that are drawn with its counting noise.
_DRAWS, _SURE = 60, 0.8


def loop_sizes(
    reads: np.ndarray, pixels: np.ndarray, band: tuple[int, int], resolution: int, phi: float
) -> Scores:
    """One row: log2 of each sample's size in bp, or NaN if its curve has no clear hump.

    ``reads`` and ``pixels`` are by diagonal, and ``phi`` is the duplication of the reads.
    """
    sizes = Scores(*np.full((2, 1, reads.shape[1]), np.nan))
    first = max(band[0], ARTEFACT_DIAGONALS)
    stop = min(band[1] + 1, len(pixels) // 2, _FARTHEST_BP // resolution)
    steps = np.arange(np.log(first), np.log(max(stop, first)), 1 / _BANDS_PER_E)
    edges = np.unique(np.exp(steps).round().astype(np.int64))
    if len(edges) < 2:
        return sizes
    counts, area = (np.add.reduceat(own[: edges[-1]], edges[:-1]) for own in (reads, pixels))
    if (n_bands := int(np.cumprod(counts.min(axis=1) >= _LEAST_READS * phi).sum())) < _BANDS_PER_E:
        return sizes
    counts, area, edges = counts[:n_bands], area[:n_bands], edges[: n_bands + 1]
    x = np.log(edges[:-1] * (edges[1:] - 1.0)) / 2
    grid = np.arange(x[0] + _WIDTH, x[-1] - _WIDTH, _STEP)
    to_slopes = _local_slopes(x, np.diff(np.log(edges - 0.5)), grid)
    noise = np.random.default_rng(0).normal(size=(_DRAWS, n_bands))
    for k, own in enumerate(counts.T):
        curves = np.log(own / area) + np.r_[0 * noise[:1], noise] * np.sqrt(phi / own)
        at = np.array([_hump(slopes, grid + np.log(resolution)) for slopes in curves @ to_slopes.T])
        if np.isfinite(at).mean() >= _SURE:
            # The tests multiply by the duplication themselves.
            sizes.values[0, k], sizes.variance[0, k] = at[0], np.nanvar(at) / phi
    return sizes


def _local_slopes(x: np.ndarray, widths: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The matrix that turns values at ``x`` into the slopes of weighted lines at the ``grid``."""
    weights = widths * np.exp(-0.5 * ((x - grid[:, None]) / _WIDTH) ** 2)
    centred = x - (weights @ x / weights.sum(axis=1))[:, None]
    return weights * centred / np.sum(weights * centred**2, axis=1, keepdims=True)


def _hump(slopes: np.ndarray, grid: np.ndarray) -> float:
    """In log2: the highest hump before the deepest dip."""
    slopes = slopes[: slopes.argmin() + 1]
    rise = slopes - np.minimum.accumulate(slopes)
    clear = (rise >= _RISE) & (slopes - slopes[-1] >= _FALL)
    if not clear.any() or grid[top := np.where(clear, slopes, -np.inf).argmax()] > np.log(
        _LONGEST_BP
    ):
        return np.nan
    above = slopes - (slopes[top] - min(rise[top], _TOP))
    runs = np.cumsum(above <= 0)
    weights = np.maximum(above, 0) * (runs == runs[top])
    return float(weights @ grid[: len(slopes)] / weights.sum() / np.log(2))

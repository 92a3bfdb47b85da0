"""Joint normalization of counts, for one region.

Sample k's expected share of pixel (i, j) is proportional to exp(f_k(j − i) + u_ki + u_kj). Both
f and u sum to zero over the samples, so no sample is special.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from coolerdiff.block import Block
from coolerdiff.normalization import margins
from coolerdiff.normalization.tiles import tile_of_bins, tile_weights
from coolerdiff.stats.background import CLEAN, Marks, background_marks
from coolerdiff.stats.iterate import fixed_point
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS, Smoother, group_sums, usable_pairs

# Bin factors come from this share of the reads, the farthest from the diagonal. Nearer reads
# would let the factors swallow a changed domain.
FAR_SHARE = 0.3
NEARLY_EMPTY = 0.1
# The precision of a normal prior on u: it matters only to bins with a handful of far reads.
_PRIOR = 2.0
# A bin's reads depend on its partners' factors as well, so a full step would overshoot.
_DAMPING = 0.7
# The fit ends when its steps are this small, or this share of a bin factor's sampling error.
_TOLERANCE, _SHARE_OF_ERROR, _MAX_PASSES = 5e-4, 0.05, 50
# Fewer reads than this cannot single out a tile.
_READS_FOR_TILES = 5000
# In a smaller region, the far pixels alone are too few to tell the bins apart.
_SMALL_REGION = 20


@dataclass(frozen=True)
class Shares:
    """The fit: ``trend`` is f by diagonal and ``bins`` is u, in natural logs, a column a sample.

    ``bin_variance`` is the sampling variance of u, summed over the samples, and
    ``background`` is there if the region has reads enough to tell.
    """

    trend: np.ndarray
    bins: np.ndarray
    bin_variance: np.ndarray
    background: Marks | None = None
    converged: bool = True

    @classmethod
    def constant(cls, n_bins: int, depths: np.ndarray) -> "Shares":
        trend = np.tile(centred(np.log(depths)), (n_bins, 1))
        return cls(trend, np.zeros_like(trend), np.zeros(n_bins))


def centred(logs: np.ndarray) -> np.ndarray:
    return logs - np.add.reduce(logs, axis=-1, keepdims=True) / logs.shape[-1]


def nearly_empty(coverage: np.ndarray) -> np.ndarray:
    """Mark, for each bin and sample, under a tenth of the reads of that sample's typical bin.

    In a shallow sample, an empty bin may be chance. It then takes the other samples to tell.
    """
    pooled = coverage.sum(axis=1)
    if not pooled.any():
        return np.ones(coverage.shape, bool)
    typical = float(np.median(pooled[pooled > 0]))
    due = typical * coverage.sum(axis=0) / pooled.sum()
    low = (coverage < NEARLY_EMPTY * due) & (due >= 1 / NEARLY_EMPTY)
    return low | (pooled < NEARLY_EMPTY * typical)[:, None]


def fit_shares(
    blocks: Iterable[Block],
    usable: np.ndarray,
    reads: np.ndarray,
    pixels: np.ndarray,
    coverage: np.ndarray | None,
) -> Shares:
    """Fit f, and u if the bins' ``coverage`` is given, from the ``usable`` bins.

    ``reads`` and ``pixels`` are the result of :func:`margins.diagonal_sums`. ``blocks`` is read
    about ten times.
    """
    n_bins, n_samples = reads.shape
    total = reads.sum(axis=1)
    depth = reads.sum(axis=0) / total.sum()
    # With unequal depths the shallow samples limit what a diagonal can tell: 4pq for two.
    smoother = Smoother.of(total * n_samples**2 / np.sum(1 / depth), pixels)
    n_groups = len(smoother.matrix)

    def trend_step(curve: np.ndarray, seen: np.ndarray, due: np.ndarray) -> np.ndarray:
        # Smoothing the working response converges; adding smoothed residuals does not.
        seen, due = group_sums(smoother.groups, seen), group_sums(smoother.groups, due)
        residual = centred((seen - due) / np.maximum(due, 1e-9))
        step = centred(smoother.matrix @ (curve + residual)) - curve
        return step / np.sqrt(1 + step**2)

    def trend_alone(curve: np.ndarray) -> np.ndarray:
        shares = np.exp(smoother.per_diagonal(curve))
        due = shares * (total / shares.sum(axis=1))[:, None]
        return trend_step(curve, reads, due)

    start = np.tile(centred(np.log(depth)), (n_groups, 1))
    tolerance = max(_TOLERANCE, _SHARE_OF_ERROR * np.sqrt(n_bins / total.sum()))
    rough = _TOLERANCE if coverage is None else 20 * tolerance
    curve, converged = fixed_point(trend_alone, start, rough, _MAX_PASSES)
    trend, no_bins = smoother.per_diagonal(curve), np.zeros(reads.shape)
    if coverage is None:
        return Shares(trend, no_bins, np.zeros(n_bins), converged=converged)

    layout, background = _layout(blocks, usable, coverage.sum(axis=1), total, trend)
    seen_by_diagonal, seen_by_bin = margins.fit_sums(blocks, layout, trend, no_bins, observed=True)
    due_by_bin = seen_by_bin

    def step(both: np.ndarray) -> np.ndarray:
        nonlocal due_by_bin
        curve, bins = both[:n_groups], both[n_groups:]
        due_by_diagonal, due_by_bin = margins.fit_sums(
            blocks, layout, smoother.per_diagonal(curve), bins, observed=False
        )
        excess = seen_by_bin - due_by_bin - _PRIOR * bins
        # Dividing by the mean of seen and due reads makes this nearly the log of their ratio.
        change = _DAMPING * centred(excess / ((seen_by_bin + due_by_bin) / 2 + _PRIOR))
        # A shift common to all bins belongs to the trend.
        change[usable] -= change[usable].mean(axis=0)
        return np.vstack([trend_step(curve, seen_by_diagonal, due_by_diagonal), change])

    both, converged = fixed_point(step, np.vstack([curve, no_bins]), tolerance, _MAX_PASSES)
    trend, bins = smoother.per_diagonal(both[:n_groups]), both[n_groups:]
    baseline = centred(np.median(bins[usable], axis=0))
    bins[usable] -= baseline
    variance = np.sum(1 / (due_by_bin + _PRIOR), axis=1)
    return Shares(trend + 2 * baseline, bins, variance, background, converged)


def _layout(
    blocks: Iterable[Block],
    usable: np.ndarray,
    coverage: np.ndarray,
    total: np.ndarray,
    trend: np.ndarray,
) -> tuple[margins.Layout, Marks | None]:
    """Choose the diagonals for the bin factors, and the weights of the tiles."""
    tile = tile_of_bins(len(usable))
    density = total / np.maximum(usable_pairs(usable), 1)
    # Loops rise above twice the mean, and compartments mostly do not. Only the samples' total
    # enters, so this cannot favour any of them.
    ordinary = 2 * density + np.sqrt(density) + 1
    visibility = np.maximum(1, coverage / coverage[usable].mean())
    layout = margins.Layout(
        usable, tile, np.ones((tile[-1] + 1,) * 2), *_far_band(total), ordinary, visibility
    )
    if usable.sum() < _SMALL_REGION:
        return replace(layout, far=ARTEFACT_DIAGONALS), None
    if total[ARTEFACT_DIAGONALS:].sum() < _READS_FOR_TILES:
        return layout, None
    observed, expected = margins.tile_sums(blocks, layout, trend)
    marks = background_marks(observed, np.bincount(tile, usable))
    far, farthest = layout.far, layout.farthest
    if marks and (excess := marks.largest_excess()):
        clean = np.flatnonzero(CLEAN * density > excess).max(initial=0)
        far, farthest = _far_band(total[: max(clean, 10 * ARTEFACT_DIAGONALS) + 1])
    weights = tile_weights(observed, expected, max(1, round(far / np.sum(tile == 0))))
    return replace(layout, tile_weights=weights, far=far, farthest=farthest), marks


def _far_band(total: np.ndarray) -> tuple[int, int]:
    beyond = np.cumsum(total[ARTEFACT_DIAGONALS:][::-1])[::-1]
    return ARTEFACT_DIAGONALS + int(np.sum(beyond >= FAR_SHARE * beyond[0])) - 1, len(total) - 1

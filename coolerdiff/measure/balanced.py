"""The balanced map of the pooled samples, and its mean by distance."""

import numpy as np

from coolerdiff.measure.boxes import range_sums
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

# A diagonal borrows from those within this share of its distance; a power law is straight there.
_SMOOTHING = 0.1


def balancing_weights(contig: FittedContig) -> np.ndarray:
    """The weight of each bin, or 0 if it is masked."""
    return np.nan_to_num(contig.balanced[0]) * contig.fit.testable


def balanced_band(contig: FittedContig, context: Context, reach: int) -> tuple[int, int]:
    """The diagonals up to ``reach`` that are both tested and balanced."""
    nearest, farthest = context.band(contig.bins.resolution)
    return max(nearest, ARTEFACT_DIAGONALS), min(farthest, reach)


def mean_by_distance(sums: np.ndarray, n_pixels: np.ndarray) -> np.ndarray:
    """The expected value on each diagonal, from its sum and its valid pixels; 0 if it has none."""
    distance = np.arange(len(sums))
    spread = (_SMOOTHING * distance).astype(np.int64)
    near = distance - spread, distance + spread + 1
    return (n_pixels > 0) * range_sums(sums, *near) / np.maximum(range_sums(n_pixels, *near), 1)

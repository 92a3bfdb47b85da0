"""How much of a difference between samples could be random ligation.

Random ligation adds the same number of reads to every pixel. How many is unknown, but it is no more
than the emptiest pixels hold. A finding is safe if it holds both as the samples are and after the
cleaner ones are given so much background that their emptiest pixels match the dirtiest sample's.
"""

import numpy as np

# The distances are cut into this many stretches with equal numbers of pixels. The emptiest is often
# not the last, since the two ends of a chromosome tend to meet.
_STRETCHES = 5
# The mean in trans is rough, so it bounds the background only with this margin.
_TRANS_MARGIN = 1.5
# A curve that is flat throughout would otherwise be drowned in background.
_MOST = 0.9


def emptiest_mean(reads: np.ndarray, pixels: np.ndarray, trans: np.ndarray | None) -> np.ndarray:
    """Each sample's mean count in the emptiest pixels, from its ``reads`` by diagonal.

    ``pixels`` counts those of each diagonal, in one column or in one per sample. ``trans`` is
    the mean count of a trans pixel. Those are usually far emptier, and so hide less real change.
    """
    reached = np.cumsum(pixels.mean(axis=1))
    steps = np.arange(_STRETCHES) * reached[-1] / _STRETCHES
    starts = np.unique(np.searchsorted(reached, steps, side="right"))
    means = np.add.reduceat(reads, starts) / np.add.reduceat(pixels, starts)
    least = means[np.argmin((means / reads.sum(axis=0)).sum(axis=1))]
    return least if trans is None or not trans.all() else np.minimum(least, _TRANS_MARGIN * trans)


def missing_background(emptiest: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The reads to add to each sample's pixels, so that ``emptiest`` over ``mean`` is alike."""
    share = np.minimum(emptiest / mean, _MOST)
    return mean * (share.max() - share) / (1 - share.max())

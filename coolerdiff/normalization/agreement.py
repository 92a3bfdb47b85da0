"""Giving back a change in coverage that only a bin's near, or only its far, contacts show.

Bin factors that are fitted on all reads would spread such a change over the whole row, and so
invent the opposite change in the pixels that kept their reads.
"""

import numpy as np
from scipy import ndimage

from coolerdiff.stats.ratios import along, noise_limit, running_median, size

# Runs of these many bins are looked at, if the contig holds so many such runs.
_WINDOWS, _LEAST_RUNS = (1, 5, 11, 25, 61, 151), 8
# The share that is given back rises from none to all between these numbers of standard
# deviations. Folding moves contacts between near and far all the time, so in maps that differ much
# the standard deviation is large, and the factors stay as balancing would have them.
_DOUBTED, _REJECTED = 2.0, 3.0
# A bin on its own, such as a stripe's anchor, needs this many more.
_LONE_BIN = 2.0
# Replicates differ by about this much, however many reads they have.
_LEAST_SPREAD = 0.02
# If a zone would move the factors by several times their own size, the row has mostly kept its
# reads and only moved them, as folding does. Between these multiples, ever less is given back.
_LOST, _MOVED = 1.2, 2.2


def unshared(
    factors: np.ndarray, near: np.ndarray, far: np.ndarray, misfit: np.ndarray
) -> np.ndarray:
    """The part of the log bin ``factors`` that some zone does not share.

    ``near`` and ``far`` say how the factors would move if they were fitted on that zone
    alone. The part is a fraction of the factors' running median, so it only ever takes them
    back towards 0. ``near`` also moves where the factors merely scatter from bin to bin, so it
    counts only where the near reads show a ``misfit`` to them.
    """
    part = np.zeros(factors.shape)
    for window in (w for w in _WINDOWS if _LEAST_RUNS * w <= len(factors)):
        smooth = running_median(factors, window)
        # A single bin whose far contacts alone differ is a repeat, and best left to balancing.
        for departure, shown in ((near, misfit), (far, far)) if window > 1 else ((far, far),):
            median = running_median(departure, window)
            back = -along(median - np.median(median, axis=0), smooth)
            fraction = np.interp(back, [0, 1, _LOST, _MOVED], [0, 1, 1, 0])
            doubt = np.minimum(_doubt(departure, window), _doubt(shown, window))
            own = (fraction * doubt)[:, None] * smooth
            part = np.where((size(own) > size(part))[:, None], own, part)
    return part


def stands_out(change: np.ndarray, departure: np.ndarray) -> bool:
    """Whether a change is far larger than the contig's usual departures of the far zone."""
    return bool(size(change) > noise_limit(_mean(departure, _WINDOWS[2]), 5))


def _doubt(departure: np.ndarray, window: int) -> np.ndarray:
    mean, stricter = _mean(departure, window), _LONE_BIN * (window == 1)
    limits = [
        max(noise_limit(mean, z), z * _LEAST_SPREAD)
        for z in (_DOUBTED + stricter, _REJECTED + stricter)
    ]
    return np.interp(size(mean), limits, [0, 1])


def _mean(logs: np.ndarray, window: int) -> np.ndarray:
    mean = ndimage.uniform_filter1d(logs, window, axis=0, mode="mirror")
    return mean - np.median(mean, axis=0)

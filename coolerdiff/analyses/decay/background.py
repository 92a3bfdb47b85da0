"""How much of a difference between samples could be random ligation.

Random ligation adds the same number of reads to every pixel. How many is unknown, but it is no more
than the emptiest pixels hold. A finding is safe if it holds both as the samples are and after the
cleaner ones are given so much background that their emptiest pixels match the dirtiest sample's.
"""

from dataclasses import replace

import numpy as np

from coolerdiff.analyses.outcome import Outcome
from coolerdiff.experiment.contrasts import Contrast

# The distances are cut into this many stretches with equal numbers of pixels. The emptiest is often
# not the last, since the two ends of a chromosome tend to meet.
_STRETCHES = 5
# The level in trans is rough, so it bounds the background only with this margin.
_TRANS_MARGIN = 1.5
# A curve that is flat throughout would otherwise be drowned in background.
_MOST = 0.9


def emptiest_level(reads: np.ndarray, pixels: np.ndarray, trans: np.ndarray | None) -> np.ndarray:
    """Each sample's mean count in the emptiest pixels, from its ``reads`` by diagonal.

    ``pixels`` counts those of each diagonal, in one column or in one per sample. ``trans`` is
    the mean count of a trans pixel. Those are usually far emptier, and so hide less real change.
    """
    reached = np.cumsum(pixels.mean(axis=1))
    steps = np.arange(_STRETCHES) * reached[-1] / _STRETCHES
    starts = np.unique(np.searchsorted(reached, steps, side="right"))
    levels = np.add.reduceat(reads, starts) / np.add.reduceat(pixels, starts)
    level = levels[np.argmin((levels / reads.sum(axis=0)).sum(axis=1))]
    return level if trans is None or not trans.all() else np.minimum(level, _TRANS_MARGIN * trans)


def missing_background(level: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The reads to add to each pixel of each sample, so that ``level`` over ``mean`` is alike."""
    share = np.minimum(level / mean, _MOST)
    return mean * (share.max() - share) / (1 - share.max())


def agreed(observed: Outcome, equalized: Outcome, contrast: Contrast) -> Outcome:
    """The observed effect with the larger of the two p values, or 1 if the effects are opposed."""
    alignment = observed.effect * equalized.effect
    if contrast.n_tested > 1:  # The largest difference may be between other levels in each.
        alignment = sum(own * equalized.by_level[name] for name, own in observed.by_level.items())
    weaker = np.minimum(observed.neglog10_p, equalized.neglog10_p)
    return replace(observed, neglog10_p=weaker * (alignment > 0))

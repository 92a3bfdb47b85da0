"""What a test could have found: a change is added to the measured rows, which are tested again."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.scores import Scores

Planted = Callable[[float], Outcome]
"""The test of rows to which a change of this size was added."""

# In log2. The search ends within 2% of the answer.
_SIZES, _HALVINGS = (0.02, 8.0), 8


def found_in_half(planted: Planted, threshold: float) -> float | None:
    """The least change with which half of the rows reach a p of ``threshold``, if any does."""

    def found(size: float) -> bool:
        return bool(np.nanmedian(planted(size).neglog10_p) >= -np.log10(threshold))

    low, high = _SIZES
    if not found(high):
        return None
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if found(middle) else (middle, high)
    return high


def shifted(scores: Scores, contrast: Contrast, size: float) -> Scores:
    """Every other row rises by ``size``, and the rest fall."""
    signs = 1 - 2 * (np.arange(len(scores)) % 2)
    change = np.outer(size * signs, _shape(contrast, scores.values.shape[1]))
    return replace(scores, values=scores.values + change)


def raised(pixels: Observations, contrast: Contrast, size: float) -> Observations:
    """With a gain of ``size``. The scatter grows as that of counts does."""
    fold = np.exp2(size * _shape(contrast, pixels.counts.shape[1]))
    means = pixels.normalized_mean()[:, None] * np.exp(pixels.offsets)
    counts = fold * means + np.sqrt(fold) * (pixels.counts - means)
    return replace(pixels, counts=np.maximum(counts, 0))


def _shape(contrast: Contrast, n_samples: int) -> np.ndarray:
    """What an effect of 1 adds to each sample. That of a slope is over its whole range."""
    if contrast.design is None:
        return np.isin(np.arange(n_samples), contrast.test.members).astype(float)
    tested = contrast.design[:, -1] / (contrast.unit * contrast.slope_range)
    return tested - tested.min()

"""How the samples relate, and which look more like another group than like their own."""

from collections.abc import Sequence

import numpy as np

from coolerdiff.stats.observations import Observations

# Pixels count in full once counting noise is below this variance, which real changes reach.
_SIGNAL_VARIANCE = 0.02
# A sample must be this many times as far from its own group as from another, in squared distance.
_FARTHER = 2
# The gap must also exceed this share of the counting noise, and this many of its standard errors.
_SHARE_OF_NOISE, _ERRORS = 0.2, 5
_LEAST_PIXELS = 100


def principal_components(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From a column per sample: each one's first two components, and their shares of variance."""
    centred = values - values.mean(axis=1, keepdims=True)
    variances, vectors = np.linalg.eigh(centred.T @ centred / len(values))
    variances, vectors = np.maximum(variances[::-1], 0), vectors[:, ::-1][:, :2]
    signs = np.where(vectors[0] > 0, -1, 1)  # The first sample lies at the lower left.
    return vectors * signs * np.sqrt(variances[:2]), variances[:2] / max(variances.sum(), 1e-12)


def misplaced(
    pixels: Observations,
    groups: Sequence[Sequence[int]],
    nuisance: np.ndarray,
    duplication: float,
) -> dict[int, int]:
    """For each such sample, the index of the group that it resembles.

    ``nuisance`` is a square matrix that takes the effects of batches out of a pixel's values.
    """
    expected = np.exp(pixels.offsets) * pixels.normalized_mean()[:, None]
    weights = (_SIGNAL_VARIANCE + np.median(1 / expected, axis=1)) ** -2.0
    weights /= weights.sum()
    if (n_pixels := 1 / (weights @ weights)) < _LEAST_PIXELS:
        return {}
    values = (pixels.counts / expected) @ nuisance.T
    noise = _distances(nuisance * (weights @ (1 / expected)) @ nuisance.T)
    distances = _distances(values.T * weights @ values) - duplication * noise
    # Duplicates may all lie in one sample, so their part of the noise is no evidence.
    doubt = duplication - 1 + duplication * (_SHARE_OF_NOISE + _ERRORS * np.sqrt(2 / n_pixels))

    found = {}
    for home, group in enumerate(groups):
        for k in group if len(group) > 1 else ():
            # The lower median, so that one stray sample does not make its whole group look odd.
            typical = [_lower_median(distances[k], [s for s in own if s != k]) for own in groups]
            away = int(np.argmin(distances[k, typical]))
            own, other = distances[k, typical[home]], max(distances[k, typical[away]], 0)
            margin = doubt * max(noise[k, typical[home]], noise[k, typical[away]])
            if own > max(_FARTHER * other, other + margin):
                found[k] = away
    return found


def _distances(products: np.ndarray) -> np.ndarray:
    return np.add.outer(np.diag(products), np.diag(products)) - 2 * products


def _lower_median(distances: np.ndarray, samples: list[int]) -> int:
    return samples[np.argsort(distances[samples], kind="stable")[(len(samples) - 1) // 2]]

"""Finding the parts of a map that changed, so that the normalization does not learn from them.

The region is cut into a coarse grid of tiles, where a robust fit of the same model is cheap.
"""

import numpy as np

MAX_TILES = 96
# Log ratios of replicates differ by about this much, even between tiles with countless reads.
_LEAST_SPREAD = 0.05
# Weights fall from 1 to their floor between these numbers of standard deviations.
_TRUSTED, _REJECTED = 2.5, 4.5
_LEAST_WEIGHT = 0.02
_ROUNDS = 18


def tile_of_bins(n_bins: int) -> np.ndarray:
    return (np.arange(n_bins) // -(-n_bins // MAX_TILES)).astype(np.uint32)


def tile_weights(observed: np.ndarray, expected: np.ndarray, far: int) -> np.ndarray:
    """A weight for each tile, which is small where the samples depart from the model.

    ``observed`` and ``expected`` have the shape (tiles, tiles, samples). Factors of rows and
    columns are fitted on the tiles at least ``far`` from the diagonal.
    """
    n_tiles = len(observed)
    rows, cols = np.nonzero(observed.sum(axis=2))
    observed, expected = observed[rows, cols], expected[rows, cols]
    total = observed.sum(axis=1, keepdims=True)
    distance = cols - rows
    # Hardly any domain reaches these tiles, so they give the start and the usual spread.
    remote = distance >= min(max(far, distance.max() // 3), distance.max())
    by_distance = (distance == np.arange(n_tiles)[:, None]).astype(float)
    by_tile = (rows == np.arange(n_tiles)[:, None]).astype(float)
    by_tile += cols == np.arange(n_tiles)[:, None]
    trend, factors = np.zeros((2, n_tiles, observed.shape[1]))
    weights, spread = np.ones((len(rows), 1)), _LEAST_SPREAD

    for round_ in range(_ROUNDS):
        fitted = expected * np.exp(trend[distance] + factors[rows] + factors[cols])
        fitted *= total / fitted.sum(axis=1, keepdims=True)
        starting = round_ < _ROUNDS // 3
        is_far = (remote if starting else distance >= far)[:, None]
        if not starting:
            # Square roots give Poisson counts of any size about the same variance.
            residual = 2 * (np.sqrt(observed + 0.375) - np.sqrt(fitted + 0.375))
            spread = _spread(residual[remote], fitted[remote])
            z = np.sqrt(np.mean(residual**2 / (1 + fitted * spread**2), axis=1, keepdims=True))
            weights = np.clip((_REJECTED - z) / (_REJECTED - _TRUSTED), _LEAST_WEIGHT, 1)
        # No tile counts for more than its spread allows, so the many far ones outvote a domain.
        trust = weights / (1 + fitted.min(axis=1, keepdims=True) * spread**2)
        seen, due = trust * observed, trust * fitted
        step = np.log((by_tile @ (seen * is_far) + 1) / (by_tile @ (due * is_far) + 1))
        factors += 0.6 * (step - step.mean(axis=0))
        trend += np.log((by_distance @ seen + 1) / (by_distance @ due + 1))

    grid = np.ones((n_tiles, n_tiles))
    grid[rows, cols] = weights[:, 0]
    return grid


def _spread(residual: np.ndarray, fitted: np.ndarray) -> float:
    """The robust standard deviation of log ratios, beyond counting noise, in the deeper tiles."""
    depth = fitted.min(axis=1)
    deep = depth >= np.quantile(depth, 0.75)
    excess = np.mean((residual[deep] ** 2 / 0.455 - 1) / fitted[deep], axis=1)
    return float(np.sqrt(max(np.median(excess), _LEAST_SPREAD**2)))

"""Plain balancing, as an independent answer."""

import cooler
import numpy as np
from regions import distances


def over_expected(clr, padding=0.0, weights=None):
    weights = clr.bins()["weight"][:].to_numpy() if weights is None else weights
    scale, distance = np.outer(weights, weights), distances(len(weights))
    counts, valid = clr.matrix(balance=False)[:], np.isfinite(scale)
    sums = [np.bincount(distance[valid], x, len(weights)) for x in ((counts * scale)[valid], None)]
    with np.errstate(divide="ignore", invalid="ignore"):
        return (counts + padding) * scale / (sums[0] / sums[1])[distance]


def plain_ice(path, usable, padding=0.5):
    """Observed over expected, balanced on the ``usable`` bins. Other bins would give other sums."""
    clr = cooler.Cooler(str(path))
    counts = clr.matrix(balance=False)[:].astype(np.float32) * (distances(len(usable)) >= 2)
    weights = usable.astype(np.float32)
    for _ in range(60):
        sums = (weights * (counts @ weights))[usable]
        weights[usable] /= (sums / sums.mean()) ** 0.6
    assert sums.std() < 1e-3 * sums.mean()
    return over_expected(clr, padding, np.where(usable, weights, np.nan))

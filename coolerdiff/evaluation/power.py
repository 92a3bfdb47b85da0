"""Planting changes in real maps, and the share of them that is found at each distance."""

from dataclasses import replace

import numpy as np
import pandas as pd

from coolerdiff.evaluation.methods import COUNT
from coolerdiff.evaluation.pair import Pair

LEVELS = (0.5, 0.8)
_LEAST_PLANTED = 10


def plant(pair: Pair, fold: float, share: float, seed: int) -> Pair:
    """Thin a share of the pixels in one map or the other, which keeps the real noise.

    A seed picks the same pixels at each fold, and without regard to their counts.
    """
    rng = np.random.default_rng([seed, pair.bins.resolution])
    chosen = (rng.random(len(pair.rows)) < share) & (pair.distance >= COUNT["ignore_diags"])
    side = rng.integers(2, size=chosen.sum())
    counts, log2fc = pair.counts.copy(), pair.log2fc.copy()
    counts[chosen, side] = rng.binomial(counts[chosen, side], 1 / fold)
    log2fc[chosen] = np.log2(fold) * (1 - 2 * side)
    return replace(pair, counts=counts, log2fc=log2fc)


class Bands:
    """Distances from the first tested diagonal on, in bands that double."""

    def __init__(self, pair: Pair) -> None:
        sizes, stop = np.diff(pair.bins.offsets), pair.distance.max() + 1
        steps = COUNT["ignore_diags"] * 2 ** np.arange(32)
        self._edges = np.append(steps[steps < stop], stop)
        self._resolution = pair.bins.resolution
        self._band = np.searchsorted(self._edges, pair.distance, side="right").astype(np.uint8)
        self._stored = self._sum(None)
        self._reads = self._sum(pair.counts.mean(axis=1))

        # Pairs of bins that both have reads; a gap in the assembly is no lack of power.
        covered = np.zeros(len(pair.bins), bool)
        covered[pair.rows] = covered[pair.cols] = True
        before, at = np.append(0, np.cumsum(covered)), np.flatnonzero(covered)
        end = np.repeat(pair.bins.offsets[1:], sizes)[at]
        self.cells = np.diff([before[np.minimum(at + d, end)].sum() for d in self._edges])

    def recall(self, fold: float, trials: list[tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
        """From the pixels that were planted, and those found, in each trial."""
        planted, found = (sum(map(self._sum, masks)) for masks in zip(*trials, strict=True))
        table = pd.DataFrame(
            {
                "resolution": self._resolution,
                "fold_change": fold,
                "min_dist": self._edges[:-1] * self._resolution,
                "max_dist": self._edges[1:] * self._resolution,
                "mean_count": self._reads / self.cells.clip(1),
                "planted": np.asarray(planted, int),
                "found": np.asarray(found, int),
            }
        )
        # A change in a pixel without reads cannot be planted, and would not be found.
        filled = self._stored / self.cells.clip(1)
        return table.assign(recall=filled * table["found"] / table["planted"])[self.cells > 0]

    def _sum(self, weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._band, weights, len(self._edges) + 1)[1:-1]


def reach(power: pd.DataFrame) -> pd.DataFrame:
    """For each resolution and fold, the distance up to which recall holds each of ``LEVELS``.

    It is NaN if too few changes were planted to tell.
    """
    rows = []
    for (resolution, fold), bands in power.groupby(["resolution", "fold_change"]):
        ends, recall = _pooled(bands)
        row = {"resolution": resolution, "fold_change": fold}
        for level in LEVELS:
            holds = np.logical_and.accumulate(recall >= level)
            row[reach_column(level)] = ends[holds].max(initial=0) if len(ends) else np.nan
        rows.append(row)
    return pd.DataFrame(rows)


def _pooled(bands: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The far end and the recall of the bands, each joined to the next until it holds enough."""
    ends, recall, planted, found = [], [], 0, 0.0
    for band in bands[bands["planted"] > 0].itertuples():
        planted, found = planted + band.planted, found + band.planted * band.recall
        if planted >= _LEAST_PLANTED:
            ends.append(band.max_dist)
            recall.append(found / planted)
            planted, found = 0, 0.0
    return np.array(ends, np.int64), np.array(recall)


def reach_column(level: float) -> str:
    return f"reach_{level * 100:.0f}"

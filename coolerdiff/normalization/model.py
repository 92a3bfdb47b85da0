"""What joint normalization removes from each sample."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Correction:
    """The factors of the bins from ``first`` on, in the precision in which results store them.

    A bin lies in the fitted region ``region_start:region_stop``, or both are 0. A region of n
    bins has n diagonals, so ``log2_trend`` keeps diagonal d in the row of the region's bin d.
    It and ``bin_factors`` have a column a sample.
    """

    first: int
    region_start: np.ndarray
    region_stop: np.ndarray
    log2_trend: np.ndarray
    bin_factors: np.ndarray

    @classmethod
    def blank(cls, first: int, stop: int, n_samples: int) -> "Correction":
        shape = (stop - first, n_samples)
        starts, stops = np.zeros((2, stop - first), np.int32)
        return cls(first, starts, stops, np.zeros(shape), np.ones(shape, np.float32))

    @classmethod
    def join(cls, parts: Sequence["Correction"]) -> "Correction":
        arrays = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)[1:])
        return cls(parts[0].first, *arrays)

    def set_trend(self, start: int, log2_trend: np.ndarray) -> None:
        """Record the region that begins at bin ``start``."""
        rows = slice(start - self.first, start - self.first + len(log2_trend))
        self.region_start[rows], self.region_stop[rows] = start, start + len(log2_trend)
        self.log2_trend[rows] = log2_trend

    def trend_rows(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        return self.region_start[bin1 - self.first] + (bin2 - bin1 - self.first)

    def log_factors(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        """The natural log of each sample's whole factor, for pixels inside fitted regions."""
        logs = self.log2_trend.take(self.trend_rows(bin1, bin2), axis=0) * np.log(2)
        for bins in (bin1, bin2):
            logs += np.log(self.bin_factors.take(bins - self.first, axis=0), dtype=float)
        return logs

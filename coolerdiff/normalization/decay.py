"""Reads by distance, summed over contigs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.stats.trend import distance_groups, group_sums, usable_pairs


@dataclass(frozen=True)
class Decay:
    """A row for each group of diagonals. The columns are sums: of pixels between usable bins, of
    their distances, and of each sample's raw and then normalized reads.
    """

    sums: np.ndarray

    @classmethod
    def of(cls, usable: np.ndarray, reads: np.ndarray, trend: np.ndarray) -> "Decay":
        n, pairs = len(usable), usable_pairs(usable)
        columns = [pairs, pairs * np.arange(n), reads, reads / trend]
        return cls(group_sums(distance_groups(n), np.column_stack(columns)))

    @classmethod
    def empty(cls, n_samples: int) -> "Decay":
        return cls(np.zeros((0, 2 + 2 * n_samples)))

    def __add__(self, other: "Decay") -> "Decay":
        short, long = sorted((self.sums, other.sums), key=len)
        total = long.copy()
        total[: len(short)] += short
        return Decay(total)

    def table(self, tested: np.ndarray, names: list[str], resolution: int) -> pd.DataFrame:
        sums = self.sums[self.sums[:, 0] > 0]
        means = [f"{kind}_{name}" for kind in ("raw", "normalized") for name in names]
        table = pd.DataFrame(sums[:, 2:] / sums[:, :1], columns=means)
        table.insert(0, "dist_bp", (resolution * sums[:, 1] / sums[:, 0]).round().astype(np.int64))
        table.insert(1, "n_pixels", sums[:, 0].astype(np.int64))
        table.insert(2, "n_tested", self._grouped(tested).astype(np.int64))
        return table

    def reach(self, tested: np.ndarray, first_diagonal: int) -> int:
        """The distance in bins up to which most pixels were tested, or 0."""
        (pairs, distances), tested = self.sums[self.sums[:, 0] > 0, :2].T, self._grouped(tested)
        beyond = distances / pairs >= first_diagonal
        enough = np.logical_and.accumulate((tested >= pairs / 2)[beyond])
        return round((distances / pairs)[beyond][enough].max(initial=0))

    def _grouped(self, by_diagonal: np.ndarray) -> np.ndarray:
        sums = group_sums(distance_groups(len(by_diagonal)), by_diagonal)
        return sums[: len(self.sums)][self.sums[:, 0] > 0]

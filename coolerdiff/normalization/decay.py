"""Reads and tests by distance, summed over regions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.stats.trend import distance_groups, group_sums, usable_pairs


@dataclass(frozen=True)
class Decay:
    """A row for each group of diagonals. The columns are sums: of pixels between usable bins, of
    their distances, of tested pixels, and of each sample's raw and then normalized reads.
    """

    sums: np.ndarray

    @classmethod
    def of(
        cls, usable: np.ndarray, tested: np.ndarray, reads: np.ndarray, trend: np.ndarray
    ) -> "Decay":
        n, pairs = len(usable), usable_pairs(usable)
        columns = [pairs, pairs * np.arange(n), tested, reads, reads / np.exp(trend)]
        return cls(group_sums(distance_groups(n), np.column_stack(columns)))

    @classmethod
    def empty(cls, n_samples: int) -> "Decay":
        return cls(np.zeros((0, 3 + 2 * n_samples)))

    def __add__(self, other: "Decay") -> "Decay":
        short, long = sorted((self.sums, other.sums), key=len)
        total = long.copy()
        total[: len(short)] += short
        return Decay(total)

    def table(self, names: list[str], resolution: int) -> pd.DataFrame:
        sums = self.sums[self.sums[:, 0] > 0]
        means = [f"{kind}_{name}" for kind in ("raw", "normalized") for name in names]
        table = pd.DataFrame(sums[:, 3:] / sums[:, :1], columns=means)
        table.insert(0, "dist_bp", (resolution * sums[:, 1] / sums[:, 0]).round().astype(np.int64))
        table.insert(1, "n_pixels", sums[:, 0].astype(np.int64))
        table.insert(2, "n_tested", sums[:, 2].astype(np.int64))
        return table

    def mean_total(self) -> tuple[np.ndarray, np.ndarray]:
        """Distances in bins, and the samples' summed reads in a mean pixel there."""
        sums = self.sums[self.sums[:, 0] > 0]
        raw, _ = np.hsplit(sums[:, 3:], 2)
        return sums[:, 1] / sums[:, 0], raw.sum(axis=1) / sums[:, 0]

    def reach(self, first_diagonal: int) -> int:
        """The distance in bins up to which most pixels were tested, or 0."""
        pairs, distances, tested = self.sums[self.sums[:, 0] > 0, :3].T
        beyond = distances / pairs >= first_diagonal
        enough = np.logical_and.accumulate((tested >= pairs / 2)[beyond])
        return round((distances / pairs)[beyond][enough].max(initial=0))

"""The model: what each sample's counts are divided by, pixel by pixel.

Sample k's offset in pixel (i, j) is f_k(j − i) + u_ki + u_kj: a trend in distance, and a factor
for each bin.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.stats.observations import Observations


@dataclass(frozen=True)
class Model:
    """The factors of the bins from ``first`` on, in the precision in which results store them.

    A bin lies in the fitted region ``region_start:region_stop``, or both are 0. A region of n
    bins has n diagonals, so ``log2_trend`` keeps diagonal d in the row of the region's bin d.
    It, ``bin_factors`` and ``low``, which marks nearly empty bins, have a column per sample.
    ``variance`` is the sampling variance of u, and ``weight`` balances the pooled samples.
    """

    first: int
    region_start: np.ndarray
    region_stop: np.ndarray
    log2_trend: np.ndarray
    bin_factors: np.ndarray
    low: np.ndarray
    testable: np.ndarray
    variance: np.ndarray
    weight: np.ndarray

    @classmethod
    def blank(cls, first: int, stop: int, n_samples: int) -> "Model":
        n, shape = stop - first, (stop - first, n_samples)
        starts, stops = np.zeros((2, n), np.int32)
        by_sample = np.zeros(shape), np.ones(shape, np.float32), np.zeros(shape, bool)
        by_bin = np.zeros(n, bool), np.zeros(n, np.float32), np.full(n, np.nan)
        return cls(first, starts, stops, *by_sample, *by_bin)

    @classmethod
    def join(cls, parts: Sequence["Model"]) -> "Model":
        arrays = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)[1:])
        return cls(parts[0].first, *arrays)

    @classmethod
    def load(
        cls,
        names: Sequence[str],
        regions: Sequence[Sequence[int]],
        trend: pd.DataFrame,
        column: Callable[[str], np.ndarray],
    ) -> "Model":
        """The offsets, from the regions' bins, :meth:`trend_table` and :meth:`bin_columns`."""
        model = cls.blank(0, len(column("weight")), len(names))
        values, row = trend[[f"log2_{name}" for name in names]].to_numpy(float), 0
        for start, stop in regions:
            model.set_trend(start, values[row : row + stop - start])
            row += stop - start
        for k, name in enumerate(names):
            model.bin_factors[:, k] = column(f"factor_{name}")
        return model

    def trend_table(self, names: Sequence[str], regions: list[str], size: int) -> pd.DataFrame:
        rows = np.flatnonzero(self.region_stop)
        distance = self.first + rows - self.region_start[rows]
        region = pd.Categorical.from_codes(np.cumsum(distance == 0) - 1, regions)
        trends = {f"log2_{name}": self.log2_trend[rows, k] for k, name in enumerate(names)}
        return pd.DataFrame(
            {"region": region, "dist": distance, "dist_bp": distance * size} | trends
        )

    def bin_columns(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        factors = {f"factor_{name}": self.bin_factors[:, k] for k, name in enumerate(names)}
        return {"weight": np.where(self.testable, 1.0, np.nan), **factors}

    def set_trend(self, start: int, log2_trend: np.ndarray) -> None:
        """Record the region that begins at bin ``start``."""
        rows = slice(start - self.first, start - self.first + len(log2_trend))
        self.region_start[rows], self.region_stop[rows] = start, start + len(log2_trend)
        self.log2_trend[rows] = log2_trend

    def trend_rows(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        return self.region_start[bin1 - self.first] + (bin2 - bin1 - self.first)

    def offsets(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        """The natural log of each sample's whole factor, for pixels inside fitted regions."""
        logs = self.log2_trend.take(self.trend_rows(bin1, bin2), axis=0) * np.log(2)
        for bins in (bin1, bin2):
            logs += np.log(self.bin_factors.take(bins - self.first, axis=0), dtype=float)
        return logs

    def observe(self, bin1: np.ndarray, bin2: np.ndarray, counts: np.ndarray) -> Observations:
        variance = self.variance[bin1 - self.first] + self.variance[bin2 - self.first]
        keys = (bin1.astype(np.int64) << 32) + bin2
        return Observations(counts, self.offsets(bin1, bin2), bin2 - bin1, variance, keys)

    def factor_ratio(self, contrast: Contrast) -> np.ndarray:
        """log2 of the test side's bin factor over the reference's; NaN where masked."""
        logs, sides = np.log2(self.bin_factors), (contrast.reference, contrast.test)
        reference, test = (logs[:, list(side.members)].mean(axis=1) for side in sides)
        return np.where(self.testable, test - reference, np.nan)


MODEL = Key[Model]("model")

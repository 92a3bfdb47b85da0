"""P(s): the samples' reads in bands of distance that widen by a constant ratio."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.stats.scores import Scores

_PER_DECADE = 8
# A slope is taken over this many bands on either side, which steadies it.
_SLOPE_REACH = 2


@dataclass(frozen=True)
class Bands:
    """Band b holds the diagonals ``edges[b]:edges[b + 1]``. ``reads`` has a column per sample."""

    edges: np.ndarray
    pixels: np.ndarray
    reads: np.ndarray

    @classmethod
    def of(cls, reads: np.ndarray, pixels: np.ndarray, first: int, stop: int) -> "Bands":
        """From ``reads`` and ``pixels`` by diagonal. There must be some in ``first:stop``."""
        ladder = np.round(10 ** np.arange(0, np.log10(stop), 1 / _PER_DECADE)).astype(np.int64)
        # A stub of a last band would hold a few pixels of the chromosome's two ends.
        inner = ladder[(ladder > first) & (ladder * 10 ** (1 / _PER_DECADE) <= stop)]
        starts = np.unique([first, *inner])
        sums = (np.add.reduceat(values[:stop], starts) for values in (pixels, reads))
        return cls(np.append(starts, stop), *sums)

    @property
    def shares(self) -> np.ndarray:
        return self.reads / self.reads.sum(axis=0)

    def scores(
        self, background: np.ndarray | float = 0.0, size_factors: np.ndarray | None = None
    ) -> Scores:
        """log2 of the shares, with ``background`` more reads in each pixel.

        With ``size_factors``, the reads are divided by these, and not by their sum.
        """
        reads = self.reads + 0.5 + self.pixels[:, None] * background
        variance = (self.reads + 0.5) / (reads * np.log(2)) ** 2
        total = reads.sum(axis=0) if size_factors is None else size_factors
        return Scores(np.log2(reads / total), variance)

    def slopes(self) -> np.ndarray:
        """The derivative of log P by log s, with P the mean count of a pixel."""
        x = np.log(middles(self.edges[:-1], self.edges[1:], 1))
        rows = np.arange(len(x))
        low, high = np.maximum(rows - _SLOPE_REACH, 0), np.minimum(rows + _SLOPE_REACH, rows[-1])
        with np.errstate(invalid="ignore", divide="ignore"):
            y = np.log(np.where(self.reads > 0, self.reads, np.nan) / self.pixels[:, None])
            return (y[high] - y[low]) / (x[high] - x[low])[:, None]


def middles(start: np.ndarray, stop: np.ndarray, step: int) -> np.ndarray:
    """The geometric mean of each band's first and last diagonal, which are ``step`` wide."""
    return np.sqrt(np.maximum(start, step / 2) * np.maximum(stop - step, step / 2))

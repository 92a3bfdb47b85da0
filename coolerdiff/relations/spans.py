"""Intervals of all chromosomes on one axis, and sums over those that overlap others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.result.genes import axis_positions
from coolerdiff.stats.rows import Rows


@dataclass(frozen=True)
class Spans(Rows):
    chrom: np.ndarray
    start: np.ndarray
    end: np.ndarray

    @classmethod
    def of(
        cls, table: pd.DataFrame, chromosomes: Chromosomes, start: str = "start", end: str = "end"
    ) -> Self:
        """The rows of a table. An empty interval, such as a TSS, is one base long."""
        names, chrom = pd.Index(list(chromosomes.sizes)), table["chrom"]
        first, stop = (axis_positions(names, chrom, table[own]) for own in (start, end))
        return cls(names.get_indexer(chrom), first, np.maximum(stop, first + 1))

    @classmethod
    def of_bins(cls, bins: Bins) -> Self:
        chrom, start, end = bins.table(0, len(bins))
        names = pd.Categorical.from_codes(chrom, dtype=bins.categories)
        table = pd.DataFrame({"chrom": names, "start": start, "end": end})
        return cls.of(table, Chromosomes(bins.chromsizes))

    @property
    def middle(self) -> np.ndarray:
        return (self.start + self.end) // 2

    def at_least(self, width: int) -> "Spans":
        """With the shorter ones widened on both sides."""
        margin = np.maximum(width - (self.end - self.start), 0) // 2
        return Spans(self.chrom, self.start - margin, self.end + margin)

    def total(self, at: "Spans", values: np.ndarray | float = 1.0) -> np.ndarray:
        """For each of ``at``, the sum of the ``values`` of the spans that overlap it."""

        def before(edges: np.ndarray, limits: np.ndarray) -> np.ndarray:
            order = np.argsort(edges, kind="stable")
            running = np.r_[0, np.cumsum(np.broadcast_to(values, len(self))[order], dtype=float)]
            return running[np.searchsorted(edges[order], limits)]

        return before(self.start, at.end) - before(self.end - 1, at.start)

    def mean(self, at: "Spans", values: np.ndarray) -> np.ndarray:
        """The same for the mean, which is NaN where no span has a value."""
        known = self[np.isfinite(values)]
        n = known.total(at)
        means = known.total(at, values[np.isfinite(values)]) / np.where(n > 0, n, np.nan)
        return means.astype(np.float32).astype(float)  # Equal values stay tied.

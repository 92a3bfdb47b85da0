"""Finding the genes at a locus."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

_SHOWN = 3
# Farther than this, the nearest gene says little about a locus.
_NEAR = 100_000


@dataclass(frozen=True)
class GeneIndex:
    """``genes`` has ``gene``, ``chrom`` and ``tss``. Earlier rows are named first."""

    genes: pd.DataFrame

    @cached_property
    def _sorted(self) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        chroms = pd.Index(self.genes["chrom"].unique())
        keys = axis_positions(chroms, self.genes["chrom"], self.genes["tss"])
        order = np.argsort(keys, kind="stable")
        return chroms, keys[order], order

    def within(self, chrom: pd.Series, start: pd.Series, end: pd.Series) -> pd.DataFrame:
        """Each pair of an ``interval`` and a ``gene`` that starts in it, as row numbers."""
        chroms, keys, order = self._sorted
        first, stop = (
            np.searchsorted(keys, axis_positions(chroms, chrom, x)) for x in (start, end)
        )
        interval = np.repeat(np.arange(len(first)), stop - first)
        step = np.arange(len(interval)) - np.searchsorted(interval, interval)
        return pd.DataFrame({"interval": interval, "gene": order[first[interval] + step]})

    def all_names(self, chrom: pd.Series, start: pd.Series, end: pd.Series) -> list[str]:
        """For each interval, all the genes that start in it, with spaces between."""
        names, (chroms, keys, order) = self.genes["gene"].to_numpy(), self._sorted
        ends = (np.searchsorted(keys, axis_positions(chroms, chrom, x)) for x in (start, end))
        text = cache(lambda first, stop: " ".join(names[order[first:stop]]))
        return list(map(text, *ends))

    def names(self, chrom: pd.Series, start: pd.Series, end: pd.Series) -> list[str]:
        """For each interval, the first genes that start in it, or else the nearest, or nothing."""
        names, (chroms, keys, order) = self.genes["gene"].to_numpy(), self._sorted

        @cache  # Many rows share an interval, which may hold thousands of genes.
        def text(low: int, high: int) -> str:
            first, stop = np.searchsorted(keys, [low, high])
            if first < stop:
                more = f" and {stop - first - _SHOWN:,} more" if stop - first > _SHOWN else ""
                return ", ".join(names[np.sort(order[first:stop])[:_SHOWN]]) + more
            beside = np.arange(max(first - 1, 0), min(first + 1, len(keys)))
            gaps = np.maximum(low - keys[beside], keys[beside] + 1 - high)
            return f"near {names[order[beside[gaps.argmin()]]]}" if any(gaps <= _NEAR) else ""

        return list(map(text, *(axis_positions(chroms, chrom, x).tolist() for x in (start, end))))


def axis_positions(chroms: pd.Index, chrom: pd.Series, position: pd.Series) -> np.ndarray:
    """Positions on one axis, on which the chromosomes lie too far apart to be neighbours."""
    return (chroms.get_indexer(chrom).astype(np.int64) << 40) + position.to_numpy(np.int64)

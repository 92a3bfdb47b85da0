"""Finding the genes at a locus."""

from dataclasses import dataclass
from functools import cached_property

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

    def names(self, chrom: pd.Series, start: pd.Series, end: pd.Series) -> list[str]:
        """For each interval, the first genes that start in it, or else the nearest, or nothing."""
        names, tss = self.genes["gene"].to_numpy(), self.genes["tss"].to_numpy()
        pairs = self.within(chrom, start - _NEAR, end + _NEAR)
        texts = [""] * len(chrom)
        found = np.split(pairs["gene"].to_numpy(), np.flatnonzero(np.diff(pairs["interval"])) + 1)
        for k, genes in zip(pairs["interval"].unique(), found, strict=False):
            gap = np.maximum(start.iat[k] - tss[genes], tss[genes] + 1 - end.iat[k])
            inside = np.sort(genes[gap <= 0])
            more = f" and {len(inside) - _SHOWN:,} more" if len(inside) > _SHOWN else ""
            texts[k] = (
                ", ".join(names[inside[:_SHOWN]]) + more or f"near {names[genes[gap.argmin()]]}"
            )
        return texts


def axis_positions(chroms: pd.Index, chrom: pd.Series, position: pd.Series) -> np.ndarray:
    """Positions on one axis, on which the chromosomes lie too far apart to be neighbours."""
    return (chroms.get_indexer(chrom).astype(np.int64) << 40) + position.to_numpy(np.int64)

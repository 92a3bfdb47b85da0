"""Two cis maps in memory, with the changes that were planted in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coolerdiff.evaluation.zoom import write_mcool
from coolerdiff.io.bins import Bins


@dataclass(frozen=True)
class Pair:
    """Sorted pixels of the upper triangle. ``counts`` has a column for each map."""

    bins: Bins
    rows: np.ndarray
    cols: np.ndarray
    counts: np.ndarray
    log2fc: np.ndarray

    @property
    def distance(self) -> np.ndarray:
        return self.cols - self.rows

    @property
    def changed(self) -> np.ndarray:
        return self.log2fc != 0

    def chromosomes(self) -> Iterator[tuple[slice, int, int]]:
        """For each chromosome with pixels: where they are, its first bin and its size in bins."""
        offsets = self.bins.offsets.tolist()
        edges = np.searchsorted(self.rows, offsets)
        for c in np.flatnonzero(np.diff(edges)):
            yield slice(edges[c], edges[c + 1]), offsets[c], offsets[c + 1] - offsets[c]

    def write(self, paths: Sequence[Path]) -> None:
        for path, counts in zip(paths, self.counts.T, strict=True):
            columns = {"bin1_id": self.rows, "bin2_id": self.cols, "count": counts}
            pixels = {name: values[counts > 0] for name, values in columns.items()}
            write_mcool(path, self.bins, [], [pixels])

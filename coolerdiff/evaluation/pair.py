"""Two small maps of one chromosome in memory, with the changes that were planted in them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coolerdiff.evaluation.files import write_map
from coolerdiff.evaluation.library import CONDITIONS
from coolerdiff.io.bins import Bins


@dataclass(frozen=True)
class Pair:
    """Sorted pixels of the upper triangle. ``counts`` has a column for each map."""

    bins: Bins
    rows: np.ndarray
    cols: np.ndarray
    counts: np.ndarray
    log2fc: np.ndarray

    def write(self, folder: Path) -> list[Path]:
        pixels = {"bin1_id": self.rows, "bin2_id": self.cols}
        return [
            write_map(folder / f"{name}.mcool", self.bins, [pixels | {"count": counts}])
            for name, counts in zip(CONDITIONS, self.counts.T, strict=True)
        ]

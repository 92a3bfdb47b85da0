"""Heatmap tiles in true genome coordinates.

A tile's cells lie on one grid across the genome, but each chromosome's bins start anew. Giving
each bin one cell, as clodius does, would move a chromosome by up to a bin. Here each cell takes the
value of the bin under its centre, and close up a bin is many cells wide.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np

from coolerdiff.higlass.axis import chrom_offsets
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.hdf5 import open_for_reading
from coolerdiff.result.maps import SideMap

TILE_CELLS = 256
# HiGlass chooses cells of one or two screen pixels, until a bin is 32 cells wide.
_HALVINGS = 5


@dataclass(frozen=True)
class Map:
    """An ``.mcool``, of which the ``levels`` are shown.

    Attributes
    ----------
    absent
        The value of a pixel that is not stored.
    trans
        The level that holds the pixels between chromosomes, if only one does.
    side
        Whose map it is, if it is one of a comparison's.
    """

    path: Path
    chromsizes: Mapping[str, int]
    levels: Sequence[int]
    absent: float = 0
    trans: int | None = None
    side: SideMap | None = None
    _weights: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def cell_sizes(self) -> list[float]:
        """The width of a cell at each zoom level."""
        levels = sorted(self.levels, reverse=True)
        return [*levels, *(levels[-1] / 2**k for k in range(1, _HALVINGS + 1))]

    def tile(self, zoom: int, x: int, y: int) -> np.ndarray:
        """A row for each cell along ``y``, and a column for each along ``x``."""
        width = self.cell_sizes[zoom]
        rows, columns = ((k * TILE_CELLS + np.arange(TILE_CELLS) + 0.5) * width for k in (y, x))
        with open_for_reading(self.path) as file:
            values = self._sample(file, max(int(width), min(self.levels)), rows, columns)
            apart = self._chrom(rows)[:, None] != self._chrom(columns)
            if self.trans and apart.any():
                values[apart] = self._sample(file, self.trans, rows, columns)[apart]
        return values

    def _chrom(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(chrom_offsets(self.chromsizes), positions, "right") - 1

    def _bins(self, size: int, positions: np.ndarray) -> np.ndarray:
        """The bin at each position, up to the end of the genome."""
        offsets = chrom_offsets(self.chromsizes)
        chrom = self._chrom(positions := positions[positions < offsets[-1]])
        within = (positions - offsets[chrom]) // size
        return Bins(self.chromsizes, size).offsets[chrom] + within.astype(np.int64)

    def _sample(
        self, file: h5py.File, size: int, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        import cooler  # It is slow to import, and a comparison uses only `stored_levels`.

        values = np.full((TILE_CELLS, TILE_CELLS), np.nan, np.float32)
        down, across = self._bins(size, rows), self._bins(size, columns)
        if not (len(down) and len(across)):
            return values
        group = file[f"resolutions/{size}"]
        spans = slice(down[0], down[-1] + 1), slice(across[0], across[-1] + 1)
        down, across = down - down[0], across - across[0]
        column = self.side.column if self.side else "count"
        stored = cooler.Cooler(group).matrix(column, balance=False, sparse=True)[spans].tocsr()
        part = stored[down][:, across].toarray().astype(np.float32)
        part[part == 0] = self.absent
        if "weight" in group["bins"]:
            if self.side and size not in self._weights:
                self._weights[size] = self.side.weights(group, size)
            weight = self._weights.get(size, group["bins/weight"])
            part *= np.outer(weight[spans[0]][down], weight[spans[1]][across])
        values[: len(down), : len(across)] = part
        return values


def stored_levels(path: Path) -> list[int]:
    with open_for_reading(path) as file:
        return sorted(map(int, file["resolutions"]))

"""What a count test needs to know about each pixel, and an even draw of such pixels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from coolerdiff.stats.rows import Rows

# Noise is learnt in cells of half an octave of abundance by one octave of distance.
N_ABUNDANCES, N_DISTANCES = 64, 32
# How heavy the tails are takes more pixels to learn than how the noise trends.
_VALUES_PER_CELL, _LEAST_PER_CELL, _FEW_PER_CELL = 16_000, 100, 600


@dataclass(frozen=True)
class Observations(Rows):
    """Pixels, or windows of pixels.

    ``counts`` and ``offsets`` have a column a sample. ``factor_variance`` is the sampling
    variance that the bin factors add to a log count, summed over the samples: with two, that of
    their log ratio. ``key`` tells the pixels apart.
    """

    counts: np.ndarray
    offsets: np.ndarray
    distance: np.ndarray
    factor_variance: np.ndarray
    key: np.ndarray

    def mean_count(self) -> np.ndarray:
        return self.counts @ np.full(self.counts.shape[1], 1 / self.counts.shape[1])

    def normalized_mean(self) -> np.ndarray:
        ones = np.ones(self.counts.shape[1])
        return (self.counts @ ones) / (np.exp(self.offsets) @ ones)

    def position(self) -> tuple[np.ndarray, np.ndarray]:
        """Abundance and distance, in units of cells."""
        total = self.counts @ np.ones(self.counts.shape[1])
        abundance = 2 * np.log2(1 + total / self.counts.shape[1])
        return np.minimum(abundance, N_ABUNDANCES - 1), self.octave()

    def octave(self) -> np.ndarray:
        return np.log2(np.maximum(self.distance, 1))

    def cells(self) -> np.ndarray:
        abundance, distance = self.position()
        return abundance.astype(np.int64) * N_DISTANCES + distance.astype(np.int64)


@dataclass(frozen=True)
class EvenDraw:
    """About as many pixels from each cell, so that the rare deep ones are well represented.

    Whether a pixel is drawn depends on its key and on the final size of its cell alone, so
    draws from the parts of a map join into the same draw however the map was cut.
    """

    pixels: Observations
    cell_sizes: np.ndarray

    @classmethod
    def of(cls, pixels: Observations) -> "EvenDraw":
        cells = pixels.cells()
        return cls._thinned(pixels, cells, np.bincount(cells, minlength=N_ABUNDANCES * N_DISTANCES))

    @classmethod
    def join(cls, parts: Iterable["EvenDraw | None"]) -> "EvenDraw | None":
        """None if there is no part. Those that wait take no more memory than the draw itself."""
        held: list[EvenDraw] = []
        for part in filter(None, parts):
            held.append(part)
            if sum(len(draw.pixels) for draw in held[1:]) > len(held[0].pixels):
                held = [cls._joined(held)]
        return cls._joined(held) if held else None

    @classmethod
    def _joined(cls, parts: list["EvenDraw"]) -> "EvenDraw":
        pixels = Observations.join([part.pixels for part in parts])
        return cls._thinned(pixels, pixels.cells(), np.sum([p.cell_sizes for p in parts], axis=0))

    @classmethod
    def _thinned(cls, pixels: Observations, cells: np.ndarray, sizes: np.ndarray) -> "EvenDraw":
        drawn = _uniform(pixels.key) * sizes[cells] < _per_cell(pixels)
        return cls(pixels[drawn], sizes)

    def few(self) -> Observations:
        """A smaller draw of the same kind."""
        sizes = self.cell_sizes[self.pixels.cells()]
        return self.pixels[_uniform(self.pixels.key) * sizes < _FEW_PER_CELL]

    def typical(self) -> Observations:
        """A plain random draw, in which each cell has its true share."""
        places = _uniform(self.pixels.key) * self.cell_sizes.sum()
        return self.pixels[places < _per_cell(self.pixels)]

    def weights(self) -> np.ndarray:
        """How many pixels each drawn one stands for."""
        return np.maximum(1, self.cell_sizes[self.pixels.cells()] / _per_cell(self.pixels))


def _per_cell(pixels: Observations) -> int:
    n_samples = pixels.counts.shape[1]
    return _FEW_PER_CELL if n_samples == 2 else max(_LEAST_PER_CELL, _VALUES_PER_CELL // n_samples)


def _uniform(keys: np.ndarray) -> np.ndarray:
    """A hash of each key onto [0, 1)."""
    x = keys.astype(np.uint64)
    for _ in range(2):
        x = (x ^ (x >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return (x >> np.uint64(11)) / 2.0**53

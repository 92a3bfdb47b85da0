"""A part of the map with its expected values: one contig, or all that lies in trans."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from coolerdiff.jit import kernel
from coolerdiff.measure.balanced import mean_by_distance
from coolerdiff.measure.boxes import Boxes, balanced_signal
from coolerdiff.measure.pixels import RawPixels
from coolerdiff.normalization.contig import FittedContig, Pixels
from coolerdiff.normalization.model import Model
from coolerdiff.stats.trend import usable_pairs

_ANY_DISTANCE = 2**31 - 1
# As in cooler, a bin is masked if its log coverage lies so many median deviations below the median.
# This share of the median is always enough.
_MADS, _WELL_COVERED = 5, 0.7


@dataclass(frozen=True)
class Plane:
    """``pixels(farthest)`` streams those up to each row's diagonal, with bins from ``origin``.

    A normalized count is balanced by the ``weights`` of its bins, which are 0 where masked. Only
    the diagonals of ``band`` count. ``expected`` is their balanced mean; its last value also holds
    farther out.
    """

    origin: int
    pixels: Callable[[np.ndarray], Iterable[Pixels]]
    weights: np.ndarray
    expected: np.ndarray
    band: tuple[int, int]
    n_samples: int

    @classmethod
    def in_cis(cls, contig: FittedContig, weights: np.ndarray, band: tuple[int, int]) -> Self:
        band = band[0], min(band[1], len(contig) - 1)
        sums, weights = np.zeros(len(contig)), weights * _well_covered(contig.fit.model)
        for own in contig.pixels(*band):
            np.add.at(sums, own.bin2 - own.bin1, balanced_signal(own, weights))
        distance = np.arange(len(contig))
        n_pixels = usable_pairs(weights > 0) * (distance >= band[0]) * (distance <= band[1])

        def pixels(farthest: np.ndarray) -> Iterator[Pixels]:
            return contig.pixels(band[0], np.minimum(farthest, band[1]))

        expected, n_samples = mean_by_distance(sums, n_pixels), contig.model.trend.shape[1]
        return cls(contig.start, pixels, weights, expected, band, n_samples)

    @classmethod
    def in_trans(cls, parts: Callable[[], Iterable[RawPixels]], factors: np.ndarray) -> Self:
        """Each sample expects the product of two bins' ``factors``, which are 0 where masked."""
        usable = factors.min(axis=1) > 0
        weights = usable / np.exp(np.log(np.where(usable[:, None], factors, 1)).mean(axis=1))
        shares = factors * weights[:, None]

        def pixels(_: np.ndarray) -> Iterator[Pixels]:
            for part in parts():
                own = part[usable[part.bin1] & usable[part.bin2]]
                yield Pixels(own.bin1, own.bin2, own.counts, shares[own.bin1] * shares[own.bin2])

        return cls(0, pixels, weights, np.ones(1), (0, _ANY_DISTANCE), factors.shape[1])

    def scale(self, pixels: Pixels) -> np.ndarray:
        """What turns each pixel's normalized count into observed over expected."""
        expected = self.expected.take(pixels.bin2 - pixels.bin1, mode="clip")
        balancing = self.weights.take(pixels.bin1) * self.weights.take(pixels.bin2)
        return balancing / np.where(expected > 0, expected, np.inf)

    def areas(self, boxes: Boxes) -> np.ndarray:
        """The number of pixels in each box that count, with reads or without."""
        edges = tuple(np.clip(edge, 0, len(self.weights)).astype(np.int64) for edge in boxes)
        areas = np.zeros(len(boxes.top))
        _add_areas(edges, np.r_[0, np.cumsum(self.weights > 0)], *self.band, areas)
        return areas


def _well_covered(model: Model) -> np.ndarray:
    """Balancing blows up bins that are hard to map, and a mean of ratios would show just them."""
    logs = np.log(np.where(model.testable, model.visibility, 1))
    logs -= np.median(logs[model.testable])
    return logs >= min(-_MADS * np.median(np.abs(logs[model.testable])), np.log(_WELL_COVERED))


@kernel
def _add_areas(
    edges: tuple[np.ndarray, ...],
    running: np.ndarray,
    nearest: int,
    farthest: int,
    areas: np.ndarray,
) -> None:
    top, bottom, left, right = edges
    for box in range(len(top)):
        for i in range(top[box], bottom[box]):
            start, stop = max(left[box], i + nearest), min(right[box], i + farthest + 1)
            if start < stop and running[i + 1] > running[i]:
                areas[box] += running[stop] - running[start]

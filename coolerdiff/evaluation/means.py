"""The mean of every pixel of a simulated map, and its sums, without the map ever being built."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from coolerdiff.io.bins import Bins
from coolerdiff.jit import kernel, subkernel

BOX = ["top", "bottom", "left", "right"]
IGNORED_DIAGONALS = 2  # As in balancing: self-ligation fills them, and not folding.
_LATTICE = 32  # A box is summed over at most this many rows and columns, evenly spaced.
_STEP = 8  # Coverage takes the decay as flat over an eighth of the distance.


class Rates(NamedTuple):
    """A ``MeanMap`` for kernels. The boxes that cross row i are ``box_ptr[i]:box_ptr[i + 1]``."""

    chrom_end: np.ndarray
    bias: np.ndarray
    compartment: np.ndarray
    decay: np.ndarray
    trans: float
    background: float
    box_ptr: np.ndarray
    left: np.ndarray
    right: np.ndarray
    strength: np.ndarray
    band: np.ndarray


@dataclass(frozen=True)
class MeanMap:
    """The mean of pixel (i, j) is ``bias[i] * bias[j] * (folding + background)``.

    The folding is the product of ``decay[j - i]`` in cis or ``trans`` in trans, of
    ``1 + compartment[i] * compartment[j]``, and of the ``strength`` of each box that holds the
    pixel. Boxes are half-open ranges of bins, in the columns ``BOX``. ``band[i, j - i]`` is one
    more factor, on as many diagonals as it has columns.
    """

    bins: Bins
    bias: np.ndarray
    compartment: np.ndarray
    decay: np.ndarray
    trans: float
    boxes: pd.DataFrame
    background: float = 0.0
    band: np.ndarray = field(default_factory=lambda: np.ones((0, 0), np.float32))

    def rates(self) -> Rates:
        top, bottom, left, right = _corners(self.boxes)
        box = np.repeat(np.arange(len(top)), bottom - top)
        rows = np.arange(len(box)) + (bottom - np.cumsum(bottom - top))[box]
        box = box[np.argsort(rows, kind="stable")]
        return Rates(
            chrom_end=np.repeat(self.bins.offsets[1:], np.diff(self.bins.offsets)),
            bias=self.bias,
            compartment=self.compartment,
            decay=self.decay,
            trans=float(self.trans),
            background=float(self.background),
            box_ptr=_running(np.bincount(rows, minlength=len(self.bins))),
            left=left[box],
            right=right[box],
            strength=self.boxes["strength"].to_numpy(float)[box],
            band=self.band,
        )

    def reads(self) -> np.ndarray:
        """The sums in cis and in trans, without the background."""
        return coverage(self.rates(), 0).sum(axis=1) / 2

    def sums(self, boxes: pd.DataFrame) -> np.ndarray:
        """The sum over each box without the background; over a lattice, if the box is large."""
        sums = np.zeros(len(boxes))
        _lattice_sums(self.rates(), np.column_stack(_corners(boxes)), sums)
        return sums


def coverage(rates: Rates, ignored_diagonals: int) -> np.ndarray:
    """Each bin's contacts in cis and in trans, without the background, to within 2%."""
    bias, compartment = rates.bias, rates.compartment
    running = (_running(bias), _running(bias * compartment), _running(rates.decay))
    rows, steps = np.zeros((2, len(bias))), np.zeros((2, 2, len(bias) + 1))
    _add_rows(rates, ignored_diagonals, running, rows, steps)
    plain, signed = steps.cumsum(axis=2)[:, :, :-1]
    return rows + bias * (plain + compartment * signed)


def _corners(boxes: pd.DataFrame) -> list[np.ndarray]:
    return [boxes[name].to_numpy(np.int64) for name in BOX]


def _running(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(values)])


@subkernel
def stretch(rates: Rates, i: int, j: int) -> tuple[int, float]:
    """How far row i runs from column j before its factor changes, and that factor."""
    stop, level = rates.chrom_end[i], rates.bias[i]
    if j >= stop:
        stop, level = len(rates.bias), level * rates.trans
    elif j - i < rates.band.shape[1]:
        stop, level = j + 1, level * rates.band[i, j - i]
    for b in range(rates.box_ptr[i], rates.box_ptr[i + 1]):
        if j < rates.left[b]:
            stop = min(stop, rates.left[b])
        elif j < rates.right[b]:
            stop, level = min(stop, rates.right[b]), level * rates.strength[b]
    return stop, level


@kernel
def _add_rows(
    rates: Rates, ignored: int, running: tuple, rows: np.ndarray, steps: np.ndarray
) -> None:
    """Sum each row. What the columns get from it is noted in ``steps``, as differences."""
    plain, signed, decay = running
    for i in range(len(rates.bias)):
        j, own = min(i + ignored, rates.chrom_end[i]), rates.compartment[i]
        while j < len(rates.bias):
            stop, level = stretch(rates, i, j)
            trans = int(j >= rates.chrom_end[i])
            while j < stop:
                end = stop if trans else min(stop, j + 1 + (j - i) // _STEP)
                value = level if trans else level * (decay[end - i] - decay[j - i]) / (end - j)
                rows[trans, i] += value * (plain[end] - plain[j] + own * (signed[end] - signed[j]))
                steps[0, trans, j] += value
                steps[0, trans, end] -= value
                steps[1, trans, j] += value * own
                steps[1, trans, end] -= value * own
                j = end


@kernel
def _lattice_sums(rates: Rates, boxes: np.ndarray, sums: np.ndarray) -> None:
    for k in range(len(boxes)):
        top, bottom, left, right = boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3]
        nearest = IGNORED_DIAGONALS if right - top > IGNORED_DIAGONALS else 0
        for i in range(top, bottom, 1 + (bottom - top - 1) // _LATTICE):
            stop, level = 0, 0.0
            for j in range(left, right, 1 + (right - left - 1) // _LATTICE):
                cis = j < rates.chrom_end[i]
                if cis and j - i < nearest:
                    continue
                if j >= stop:
                    stop, level = stretch(rates, i, j)
                mean = level * rates.bias[j] * (1 + rates.compartment[i] * rates.compartment[j])
                sums[k] += mean * rates.decay[j - i] if cis else mean

"""The pixels that stand for a row of a user's list, those that surround them, and their reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd

from coolerdiff.block import Block
from coolerdiff.io.bins import Bins
from coolerdiff.jit import first_from, kernel
from coolerdiff.measure.balanced import balancing_weights
from coolerdiff.measure.boxes import Boxes, Reads, pooled_signal, range_sums
from coolerdiff.measure.planes import Plane
from coolerdiff.normalization.contig import FittedContig, Pixels
from coolerdiff.normalization.model import Model
from coolerdiff.stats.rows import Measurements, Rows

# The slopes of a loop reach about this far past its centre, and belong to neither part.
_GAP_BP, _MOST_GAP = 25_000, 2
# The surroundings are so many bins wide, or this part of a long anchor.
_RING_BINS, _RING_PART = 3, 3


class Fault(IntEnum):
    """Why a row is not measured. In lower case, the names are those of the tables."""

    NONE = 0
    UNKNOWN_CHROMOSOME = 1
    BEYOND_CHROMOSOME = 2
    OUTSIDE_FITTED_REGIONS = 3
    MASKED_ANCHOR = 4
    IGNORED_DIAGONALS = 5
    BEYOND_MAX_DIST = 6
    TOO_FEW_READS = 7
    REPEATED = 8


@dataclass(frozen=True)
class WindowReads(Rows):
    """``ratios`` has the pooled samples' mean observed over expected in the ``centre`` and
    ``around`` it, or NaN where that has no valid pixel.
    """

    centre: Reads
    around: Reads
    ratios: np.ndarray


@dataclass(frozen=True)
class Windows(Rows):
    """A box is a row of top, bottom, left and right, in the genome's bins.

    The ``centre`` is the ``anchors`` with any flank, and ``around`` has several boxes a window.
    """

    anchors: np.ndarray
    centre: np.ndarray
    around: np.ndarray

    @classmethod
    def of_pairs(cls, anchors: np.ndarray, flanks: np.ndarray, resolution: int) -> Self:
        """With a ring all around. ``flanks`` are in bins, for the rows and for the columns."""

        def grown(boxes: np.ndarray, margins: np.ndarray) -> np.ndarray:
            return boxes + np.repeat(margins, 2, axis=-1) * [-1, 1, -1, 1]

        centre = grown(anchors, flanks)
        inner = grown(centre, np.full(2, min(_GAP_BP // resolution, _MOST_GAP)))
        widths = np.maximum((anchors[:, 1::2] - anchors[:, ::2]) // _RING_PART, _RING_BINS)
        (top, bottom, left, right), (up, down, before, after) = inner.T, grown(inner, widths).T
        sides = [(up, top, before, right), (up, bottom, right, after)]
        sides += [(bottom, down, left, after), (top, down, before, left)]
        return cls(anchors, centre, np.array(sides).transpose(2, 0, 1))

    @classmethod
    def of_sites(cls, at: np.ndarray, side: int) -> Self:
        """The diamond of contacts across each bin, beside the next such diamond on either side."""
        diamond = at[:, None] + [-side, 0, 1, side + 1]
        return cls(diamond, diamond, np.stack([diamond - side, diamond + side], axis=1))

    @classmethod
    def of_domains(cls, start: np.ndarray, stop: np.ndarray) -> Self:
        """Each square, beside its contacts with as long a stretch on either side."""
        square, length = np.column_stack([start, stop, start, stop]), (stop - start)[:, None]
        beside = [square - length * [1, 1, 0, 0], square + length * [0, 0, 1, 1]]
        return cls(square, square, np.stack(beside, axis=1))

    @property
    def middles(self) -> np.ndarray:
        """The middle bin of both anchors."""
        return (self.anchors[:, ::2] + self.anchors[:, 1::2] - 1) // 2

    @property
    def extents(self) -> np.ndarray:
        """The box that holds all of each window."""
        boxes = np.concatenate([self.centre[:, None], self.around], axis=1)
        return np.where([True, False] * 2, boxes.min(axis=1), boxes.max(axis=1))

    def in_trans(self, bins: Bins) -> np.ndarray:
        return np.not_equal(*bins.chrom_of(self.middles).T)

    def limits(self, model: Model) -> np.ndarray:
        """The box between the fitted contigs of both anchors; an empty one if there is none."""
        at = self.middles - model.first
        inside = ((at >= 0) & (at < len(model.testable))).all(axis=1, keepdims=True)
        ends = (own.take(at, mode="clip") for own in (model.contig_start, model.contig_stop))
        return inside * np.stack(list(ends), axis=2).reshape(-1, 4).astype(np.int64)

    def faults(self, model: Model, bins: Bins, band: tuple[int, int]) -> np.ndarray:
        top, bottom, left, right = self.anchors.T - model.first
        limits, cis = self.limits(model), ~self.in_trans(bins)
        rows, columns = (range_sums(model.testable, *own) for own in ((top, bottom), (left, right)))
        found = {
            Fault.OUTSIDE_FITTED_REGIONS: ~limits[:, 1::2].all(axis=1)
            | (cis & (limits[:, 0] != limits[:, 2])),
            # What is left around a masked anchor says nothing about the loop.
            Fault.MASKED_ANCHOR: rows * columns == 0,
            Fault.IGNORED_DIAGONALS: cis & (right - 1 - top < band[0]),
            Fault.BEYOND_MAX_DIST: cis & (left - bottom + 1 > band[1]),
        }
        return np.select(list(found.values()), list(found), Fault.NONE)

    def within(self, model: Model) -> Self:
        """Cut at the ends of the anchors' contigs."""
        limits = self.limits(model)
        low, high = limits[:, [0, 0, 2, 2]], limits[:, [1, 1, 3, 3]]
        around = self.around.clip(low[:, None], high[:, None])
        return replace(self, centre=self.centre.clip(low, high), around=around)

    def in_contig(self, contig: FittedContig, band: tuple[int, int]) -> WindowReads:
        """The reads on the diagonals of ``band``."""
        own = self.within(contig.model)
        reach = int(np.max(own.extents[:, 3] - own.extents[:, 0], initial=band[0]))
        near = band[0], min(band[1], reach)
        return own.reads(Plane.in_cis(contig, balancing_weights(contig), near))

    def reads(
        self, plane: Plane, also: Callable[[Pixels], None] | None = None, reach: int = 0
    ) -> WindowReads:
        """The pixels are ``also`` handed on, up to the diagonal ``reach`` at least."""
        _, bottom, left, right = self.centre.T
        # Where one anchor holds the other, the rest of it is stored beyond the diagonal.
        mirrored = np.column_stack([left, right, right, np.maximum(bottom, right)])
        parts = np.concatenate([[self.centre, mirrored], self.around.transpose(1, 0, 2)])
        boxes = Boxes(*np.ascontiguousarray(parts.reshape(-1, 4).T) - plane.origin)
        n = plane.n_samples
        sums = np.zeros((len(boxes.top), 2 * n + 1))
        for pixels in plane.pixels(np.maximum(boxes.reach(len(plane.weights)), reach)):
            signal = pooled_signal(pixels)
            values = [pixels.counts, pixels.factors * signal[:, None], signal * plane.scale(pixels)]
            boxes.add(sums, pixels.bin1, pixels.bin2, np.column_stack(values))
            if also:
                also(pixels)
        each = np.column_stack([sums, plane.areas(boxes)]).reshape(len(parts), len(self), 2 * n + 2)
        both = each[:2].sum(axis=0), each[2:].sum(axis=0)
        centre, around = (Reads(own[:, :n], own[:, n : 2 * n]) for own in both)
        ratios = [own[:, -2] / np.where(own[:, -1] > 0, own[:, -1], np.nan) for own in both]
        return WindowReads(centre, around, np.column_stack(ratios))


@dataclass(frozen=True)
class DomainWindows(Measurements):
    """The reads of each domain, and those with its neighbours."""

    name = "domain_windows"
    start: np.ndarray
    reads: WindowReads

    @classmethod
    def of(
        cls, start: np.ndarray, stop: np.ndarray, contig: FittedContig, band: tuple[int, int]
    ) -> Self:
        start, stop = (contig.start + own for own in (start, stop))
        return cls(start, Windows.of_domains(start, stop).in_contig(contig, band))


def place_pairs(
    pairs: pd.DataFrame, bins: Bins, flank_bp: int | None, usual_flank: int
) -> tuple[Windows, np.ndarray, np.ndarray]:
    """A window for each row of numbered BEDPE columns, any fault, and whether its ends swapped.

    Without ``flank_bp``, an anchor no wider than a bin has the ``usual_flank`` in bins.
    """
    a, b = (_anchor_bins(pairs, end, bins, flank_bp, usual_flank) for end in "12")
    faults = np.maximum(a[:, 3], b[:, 3])
    swapped = (a[:, 0] > b[:, 0]) | ((a[:, 0] == b[:, 0]) & (a[:, 1] > b[:, 1]))
    a, b = np.where(swapped[:, None], b, a), np.where(swapped[:, None], a, b)
    anchors, flanks = np.column_stack([a[:, :2], b[:, :2]]), np.column_stack([a[:, 2], b[:, 2]])
    return Windows.of_pairs(anchors, flanks, bins.resolution), faults, swapped


def place_middles(
    chrom: np.ndarray, start: np.ndarray, stop: np.ndarray, bins: Bins
) -> tuple[np.ndarray, np.ndarray]:
    """The bin of each interval's middle, and any fault. ``chrom`` is an index, or -1."""
    middle = (start + stop) // 2
    found = [chrom < 0, middle >= bins.lengths[chrom]]
    faults = np.select(found, [Fault.UNKNOWN_CHROMOSOME, Fault.BEYOND_CHROMOSOME], Fault.NONE)
    return np.where(faults, 0, bins.offsets[chrom] + middle // bins.resolution), faults


def _anchor_bins(
    pairs: pd.DataFrame, end: str, bins: Bins, flank_bp: int | None, usual_flank: int
) -> np.ndarray:
    """For each anchor: its first bin, the bin after its last, its flank, and any fault."""
    chrom, start, stop = (pairs[n + end].to_numpy(np.int64) for n in ("chrom", "start", "end"))
    middle, faults = place_middles(chrom, start, stop, bins)
    size, origin = bins.resolution, bins.offsets[chrom]
    wide = (stop - start > size) & (faults == Fault.NONE)
    first = np.where(wide, origin + start // size, middle)
    last = np.where(wide, origin + (np.minimum(stop, bins.lengths[chrom]) - 1) // size, middle)
    given = np.full(len(wide), min((flank_bp or 0) // size, len(bins)))
    flank = ~wide * usual_flank if flank_bp is None else given
    return np.column_stack([first, last + 1, flank, faults])


def covered(block: Block, boxes: np.ndarray) -> np.ndarray:
    """Mark the block's pixels that lie in any of the ``boxes``."""
    marks = np.zeros(len(block.cols), bool)
    _mark(block.first, block.indptr, block.cols, boxes, marks)
    return marks


@kernel
def _mark(
    first: int, indptr: np.ndarray, cols: np.ndarray, boxes: np.ndarray, marks: np.ndarray
) -> None:
    for k in range(len(boxes)):
        for r in range(max(boxes[k, 0] - first, 0), min(boxes[k, 1] - first, len(indptr) - 1)):
            for p in range(first_from(cols, indptr[r], indptr[r + 1], boxes[k, 2]), indptr[r + 1]):
                if cols[p] >= boxes[k, 3]:
                    break
                marks[p] = True

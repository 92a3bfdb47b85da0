"""The window of pixels that stands for each of the user's features, and its reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.io.bins import Bins
from coolerdiff.measure.boxes import Boxes, Reads, factor_variance, range_sums
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.ratios import centred
from coolerdiff.stats.rows import Measurements

# Noise is learnt from at least this many windows: the features, and copies moved along the
# diagonal, which have the same shape and distance.
_WINDOWS_FOR_NOISE = 6000
REASONS = ("masked_anchor", "ignored_diagonals", "beyond_max_dist", "too_few_reads")


@dataclass(frozen=True)
class WindowSums(Measurements):
    """The ``sums`` have the number of their window as key. Should one not be tested, ``reason``
    gives its place among the ``REASONS``.
    """

    name = "features"
    sums: Observations
    reason: np.ndarray

    def filled(self) -> Observations:
        return self.sums[(self.reason == len(REASONS) - 1) & self.sums.counts.any(axis=1)]


@dataclass(frozen=True)
class Windows:
    """Distinct rectangles of bins; the first ``n_features`` are the user's, the rest are copies.

    A row of ``anchors`` is a box's top, bottom, left and right, and the same row of ``flanks`` says
    how many bins are added around its rows and its columns. ``of_row`` gives the window of each
    row of the user's table. Where that is -1, ``reasons`` says why there is none.
    """

    anchors: np.ndarray
    flanks: np.ndarray
    n_features: int
    of_row: np.ndarray
    reasons: np.ndarray

    @classmethod
    def around(cls, anchors: pd.DataFrame, bins: Bins, flank_bp: int | None) -> "Windows":
        chrom1, chrom2 = anchors["chrom1"].to_numpy(), anchors["chrom2"].to_numpy()
        last_middle = np.maximum(*((anchors[f"start{n}"] + anchors[f"end{n}"]) // 2 for n in "12"))
        reasons = np.select(
            [(chrom1 < 0) | (chrom2 < 0), chrom1 != chrom2, last_middle >= bins.lengths[chrom1]],
            ["unknown_chromosome", "trans", "beyond_chromosome"],
            "",
        ).astype(object)
        placed = reasons == ""
        a, b = (_anchor_bins(anchors[placed], end, bins, flank_bp) for end in "12")
        flipped = ((a[:, 0] > b[:, 0]) | ((a[:, 0] == b[:, 0]) & (a[:, 1] > b[:, 1])))[:, None]
        a, b = np.where(flipped, b, a), np.where(flipped, a, b)
        shapes = np.column_stack([a[:, :2], b[:, :2], a[:, 2], b[:, 2]])
        own, inverse = np.unique(shapes, axis=0, return_inverse=True)
        of_row = np.full(len(anchors), -1)
        of_row[placed] = inverse.ravel()
        windows = np.r_[own, _copies(own, len(bins))]
        return cls(windows[:, :4], windows[:, 4:], len(own), of_row, reasons)

    def boxes(self, keys: np.ndarray, origin: int = 0) -> Boxes:
        """These windows with their flanks, in bins that are counted from ``origin``."""
        top, bottom, left, right = (self.anchors[keys] - origin).T
        down, across = self.flanks[keys].T
        return Boxes(top - down, bottom + down, left - across, right + across)

    def sum(self, contig: FittedContig, band: tuple[int, int]) -> WindowSums:
        """Sum the windows whose centres lie in ``contig``."""
        centres = (self.anchors[:, ::2] + self.anchors[:, 1::2] - 1) // 2 - contig.start
        keys = np.flatnonzero(((centres >= 0) & (centres < len(contig))).all(axis=1))
        top, bottom, left, right = (self.anchors[keys] - contig.start).T
        rows, columns = (
            range_sums(contig.fit.testable, *e) for e in ((top, bottom), (left, right))
        )
        # What is left around a masked anchor says nothing about the loop.
        faults = [rows * columns == 0, right - 1 - top < band[0], left - bottom + 1 > band[1]]
        reason = np.select(faults, range(len(faults)), len(faults))
        boxes = self.boxes(keys, contig.start)
        reads = Reads.within(boxes, contig, band)
        # Where one anchor holds the other, the rest of it is stored beyond the diagonal.
        if (boxes.bottom > boxes.right).any():
            mirrored = Boxes(boxes.left, boxes.right, boxes.right, boxes.bottom)
            reads += Reads.within(mirrored, contig, band)

        # The pixels of a square on the diagonal lie at a third of its side, on average.
        distance = np.maximum(np.abs(left + right - top - bottom) // 2, (right - top) // 3)
        offsets = centred(np.log(np.where(reads.expected > 0, reads.expected, 1)))
        variance = factor_variance(boxes, contig).sum(axis=1) * np.log(2) ** 2
        return WindowSums(Observations(reads.observed, offsets, distance, variance, keys), reason)


def _anchor_bins(anchors: pd.DataFrame, end: str, bins: Bins, flank_bp: int | None) -> np.ndarray:
    """For each anchor: its first bin, the bin after its last, and its flank."""
    chrom, start, stop = (anchors[n + end].to_numpy(np.int64) for n in ("chrom", "start", "end"))
    size, wide = bins.resolution, stop - start > bins.resolution
    first = np.where(wide, start, (start + stop) // 2) // size
    last = np.where(wide, (np.minimum(stop, bins.lengths[chrom]) - 1) // size, first)
    flank = ~wide if flank_bp is None else np.full(len(wide), min(flank_bp // size, len(bins)))
    return np.column_stack([bins.offsets[chrom] + first, bins.offsets[chrom] + last + 1, flank])


def _copies(windows: np.ndarray, n_bins: int) -> np.ndarray:
    """Each window again, moved along the diagonal by whole multiples of its longer side."""
    each_way = _WINDOWS_FOR_NOISE // (2 * max(len(windows), 1))
    steps = np.r_[-each_way:0, 1 : each_way + 1]
    side = (windows[:, 1:4:2] - windows[:, 0:4:2] + 2 * windows[:, 4:]).max(axis=1)
    moved = windows[:, None] + np.outer(side, steps)[..., None] * [1, 1, 1, 1, 0, 0]
    moved = moved[(moved[..., 0] >= 0) & (moved[..., 3] <= n_bins)]
    distinct, first = np.unique(np.r_[windows, moved], axis=0, return_index=True)
    return distinct[first >= len(windows)]

"""Finding stripes in the pooled map, and each sample's reads in and beside them.

A stripe is one arm of its anchor's row: the contacts with the bins down the chromosome, or those
with the bins up it. It is measured against a flank of rows on either side.
"""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np

from coolerdiff.jit import kernel
from coolerdiff.measure.balanced import balancing_weights
from coolerdiff.measure.boxes import Boxes, Reads, pooled_signal, range_sums, row_sums
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.stats.rows import Measurements, Rows
from coolerdiff.stats.scores import Scores

# From the anchor: the stripe's own rows, and where a flank begins and ends. The search takes narrow
# flanks, which seldom hold another stripe; the test takes wide ones, which have more reads.
_CORE_BP, _FLANK_BP = 12_000, (30_000, 60_000, 100_000)
# From the diagonal: where a stripe may begin, and where it may end.
_STARTS_BP = (40_000, 70_000, 120_000)
_ENDS_BP = (240_000, 320_000, 450_000, 640_000, 900_000, 1_280_000, 1_800_000)
# Finer bins are those of a small genome, or of a map with sharper stripes. Coarser ones blur them.
_BINS_BP = (5000, 25_000)
# Pooling by reads is independent of any difference between samples, so its limit can be low. The
# plain mean of the samples is not, but it shows a stripe that only a shallow sample has.
_LEAST_Z = (2.5, 5.0)
_LEAST_MAPPABLE = 1 / 3  # Of the pixels of a stripe, and of each flank.


@dataclass(frozen=True)
class Shape:
    """The sizes above, in bins."""

    core: int
    flank: tuple[int, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]

    @classmethod
    def at(cls, resolution: int, band: tuple[int, int]) -> "Shape":
        """For stripes on the diagonals of ``band``."""
        size = int(np.clip(resolution, *_BINS_BP))
        flank = tuple(max(round(length / size), 2 + k) for k, length in enumerate(_FLANK_BP))
        starts = sorted({max(round(length / size), band[0], 3) for length in _STARTS_BP})
        ends = {min(round(length / size), band[1] + 1) for length in _ENDS_BP}
        long_enough = sorted(end for end in ends if end >= 2 * starts[-1])
        return cls(_CORE_BP // size, flank, tuple(starts), tuple(long_enough))

    def rows(self, wide: bool) -> np.ndarray:
        """Half-open ranges from the anchor: the stripe, the flank before it, and that after."""
        near, far = self.flank[0], self.flank[1 + wide]
        return np.array([(-self.core, self.core + 1), (-far, 1 - near), (near, far + 1)])


@dataclass(frozen=True)
class Anchors(Rows):
    """A stripe runs from ``start`` to before ``end`` bins away from its ``bin``, ``up`` the
    chromosome or down it. In the pooled map it has an ``enrichment`` over both flanks, and stands
    ``z`` standard errors above the higher one.
    """

    bin: np.ndarray
    up: np.ndarray
    start: np.ndarray
    end: np.ndarray
    enrichment: np.ndarray
    z: np.ndarray

    def boxes(self, rows: np.ndarray, near: np.ndarray, far: np.ndarray) -> Boxes:
        """A range of ``rows`` from each anchor, from ``near`` to before ``far`` along its arm."""
        at = self.bin
        down = at + rows[0], at + rows[1], at + near, at + far
        return Boxes(*np.where(self.up, (at - far + 1, at - near + 1, *down[:2]), down))


@dataclass(frozen=True)
class StripeScores(Measurements):
    """Each stripe over ``both`` flanks, and the views in which its change must show too.

    The edge of a changed domain is level with the flank ``before`` or ``after`` it. A changed loop
    is gone once the third of the stripe that holds it is left out.
    """

    name = "stripes"
    anchors: Anchors
    reads: np.ndarray
    both: Scores
    before: Scores
    after: Scores
    without_near: Scores
    without_middle: Scores
    without_far: Scores


def find_anchors(contig: FittedContig, shape: Shape) -> Anchors:
    """The places where a stripe stands out, with the stretch over which it does so most."""
    edges = np.array(shape.starts + shape.ends)
    reads, *signals = _arm_sums(contig, edges)
    weights = balancing_weights(contig)
    usual, mappable = (_arm_totals(x, edges) for x in (_inverse(weights), weights > 0))
    depth = contig.fit.reads.sum(axis=0) + 1.0
    worth = np.array([1, len(depth) ** 2 / (depth.sum() * np.sum(1 / depth))])

    first, last = np.indices((len(shape.starts), len(shape.ends))).reshape(2, -1)
    last += len(shape.starts)
    bins, rows = np.arange(len(contig)), shape.rows(wide=False)

    def sums(by_band: np.ndarray) -> np.ndarray:
        """By part (stripe and flanks), direction, anchor and stretch."""
        running = np.pad(by_band.cumsum(axis=2).cumsum(axis=1), ((0, 0), (1, 0), (1, 0)))
        running = running[..., last] - running[..., first]
        ends = running.take(bins + rows[..., None], axis=1, mode="clip").astype(float)
        return (ends[:, :, 1] - ends[:, :, 0]).swapaxes(0, 1)

    area = np.diff(rows)[:, None, None] * (edges[last] - edges[first])
    enough = (sums(mappable) >= _LEAST_MAPPABLE * area).all(axis=0)
    counting = 1 / np.maximum(sums(reads), 0.5)
    found = []
    for signal, share, least in zip(signals, worth, _LEAST_Z, strict=True):
        # Within a band the decay is taken as flat, which errs alike in a stripe and its flanks.
        expected = usual * signal.sum(axis=(0, 1)) * _inverse(usual.sum(axis=(0, 1)))
        level = np.log(np.maximum(sums(signal) * _inverse(sums(expected)), 1e-9))
        above, variance = level[0] - level[1:], counting / share
        z = above.mean(axis=0) / np.sqrt(variance[0] + variance[1:].sum(axis=0) / 4)
        lesser = (above / np.sqrt(variance[0] + variance[1:])).min(axis=0)
        found.append((z * (enough & (z >= least)), above.mean(axis=0), lesser))

    by_reads, by_samples = (own[0].max(axis=2, keepdims=True) for own in found)
    rank, above, lesser = np.where(by_reads >= by_samples, *found)
    up, at = np.nonzero(_strongest(rank.max(axis=2), shape.flank[0]).T)[::-1]
    best = up, at, rank[up, at].argmax(axis=1)
    start, end = edges[first[best[2]]], edges[last[best[2]]]
    room = np.where(up, at + 1, len(contig) - at)
    return Anchors(at, up == 1, start, np.minimum(end, room), np.exp(above[best]), lesser[best])


def score_stripes(
    anchors: Anchors, contig: FittedContig, shape: Shape, band: tuple[int, int]
) -> StripeScores:
    """The flanks span the stripe's own columns, so that a change in a column cancels."""
    start, end = anchors.start, anchors.end
    thirds = [np.round(start * (end / start) ** (k / 3)).astype(np.int64) for k in (1, 2)]
    # Pieces 1 and 3 straddle the ends of the thirds, so that no loop is in all three views.
    inner = [cut + side * (shape.core + 1) for cut in thirds for side in (-1, 1)]
    cuts = np.maximum.accumulate(np.clip([start, *inner, end], start, end))
    boxes = [
        anchors.boxes(rows, *ends) for rows in shape.rows(wide=True) for ends in pairwise(cuts)
    ]
    reads = Reads.within(Boxes(*np.hstack(boxes)), contig, band)
    parts = [part.split(len(cuts) - 1) for part in reads.split(3)]

    def sums(*pieces: int) -> list[Reads]:
        return [reduce(add, (part[k] for k in pieces)) for part in parts]

    def over_both(*pieces: int) -> Scores:
        own, one, other = (part.scores() for part in sums(*pieces))
        return own - one.mean_with(other)

    own, before, after = sums(0, 1, 2, 3, 4)
    return StripeScores(
        replace(anchors, bin=contig.start + anchors.bin),
        own.observed,
        over_both(0, 1, 2, 3, 4),
        own.scores() - before.scores(),
        own.scores() - after.scores(),
        over_both(2, 3, 4),
        over_both(0, 4),
        over_both(0, 1, 2),
    )


def _inverse(values: np.ndarray) -> np.ndarray:
    return 1 / np.where(values > 0, values, np.inf)


def _arm_totals(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """By direction, bin and band of diagonals: the sum of ``values[i] * values[j]``."""
    bins = np.arange(len(values))[:, None]
    down = range_sums(values, bins + edges[:-1], bins + edges[1:])
    up = range_sums(values, bins + 1 - edges[1:], bins + 1 - edges[:-1])
    return np.array([down, up]) * values[:, None]


def _arm_sums(contig: FittedContig, edges: np.ndarray) -> np.ndarray:
    """The reads, the pooled signal and the samples' plain sum, each as :func:`_arm_totals`."""
    sums = np.zeros((2, len(contig), len(edges) - 1, 3))
    band_of = np.searchsorted(edges, np.arange(edges[-1]), "right") - 1
    for pixels in contig.pixels(edges[0], edges[-1] - 1):
        counts, factors = pixels.counts, pixels.factors
        values = row_sums(counts), pooled_signal(pixels), row_sums(counts / factors)
        _add_to_arms(pixels.bin1, pixels.bin2, values, band_of, sums)
    return np.moveaxis(sums, 3, 0)


@kernel
def _add_to_arms(
    bin1: np.ndarray, bin2: np.ndarray, values: tuple, band_of: np.ndarray, sums: np.ndarray
) -> None:
    for p in range(len(bin1)):
        band = band_of[bin2[p] - bin1[p]]
        for k in range(len(values)):
            sums[0, bin1[p], band, k] += values[k][p]
            sums[1, bin2[p], band, k] += values[k][p]


@kernel
def _strongest(rank: np.ndarray, radius: int) -> np.ndarray:
    """In each row, mark the positive places that have no better marked one within ``radius``.

    This keeps the shoulder of a ridge, where a weaker site lies beside a stronger one.
    """
    marked = np.zeros(rank.shape, np.bool_)
    for row in range(len(rank)):
        for at in np.argsort(-rank[row], kind="mergesort"):
            near = marked[row, max(at - radius, 0) : at + radius + 1]
            marked[row, at] = rank[row, at] > 0 and not near.any()
    return marked

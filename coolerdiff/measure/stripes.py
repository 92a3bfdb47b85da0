"""Finding stripes in the pooled map, and each sample's reads in and beside them.

A stripe is one arm of its anchor's row: the contacts with the bins down the chromosome, or those
with the bins up it. It is measured against a flank of rows on either side.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise, product
from operator import add

import numpy as np

from coolerdiff.jit import kernel
from coolerdiff.measure.balanced import balancing_weights
from coolerdiff.measure.boxes import Boxes, Reads, pooled_signal, range_sums, row_sums
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.stats.rows import Measurements, Rows
from coolerdiff.stats.scores import Scores

# From the anchor: the stripe's own rows, and where a flank begins and ends. The test takes wide
# flanks, for their reads. Those of the search are narrow and touch the stripe: a gap would draw the
# anchor away from the edge of a domain, where most sites are.
_CORE_BP, _SEARCH_BP, _FLANK_BP = 12_000, 50_000, (30_000, 100_000)
# From the diagonal: where a stripe may begin, and where it may end.
_STARTS_BP = (40_000, 70_000, 120_000)
_ENDS_BP = (240_000, 320_000, 450_000, 640_000, 900_000, 1_280_000, 1_800_000)
# Cohesin that is loaded at a site adds to the base of its stripe, and hardly to the rest.
_BASE_BP = (50_000, 170_000)
# Finer bins are those of a small genome, or of a map with sharper stripes. Coarser ones blur them.
_BINS_BP = (5000, 25_000)
# Pooling by reads is independent of any difference between samples, so its limit can be low. The
# plain mean of the samples is not, but it shows a stripe that only a shallow sample has.
_LEAST_Z = (2.5, 5.0)
_LEAST_MAPPABLE = 1 / 3  # Of the pixels of a stripe, and of each flank.
_ANCHORS_AT_ONCE = 500  # So many stay in the processor's cache.


@dataclass(frozen=True)
class Shape:
    """The sizes above, in bins."""

    core: int
    search: int
    flank: tuple[int, int]
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    base: tuple[int, int]

    @classmethod
    def at(cls, resolution: int, band: tuple[int, int]) -> "Shape":
        """For stripes on the diagonals of ``band``."""
        size = int(np.clip(resolution, *_BINS_BP))

        def bins(length: int, least: int) -> int:
            return max(round(length / size), least)

        nearest = max(band[0], 3)
        starts = sorted({bins(length, nearest) for length in _STARTS_BP})
        ends = {min(bins(length, 0), band[1] + 1) for length in _ENDS_BP}
        first = bins(_BASE_BP[0], nearest)
        return cls(
            core=_CORE_BP // size,
            search=bins(_SEARCH_BP, 3),
            flank=(bins(_FLANK_BP[0], 2), bins(_FLANK_BP[1], 4)),
            starts=tuple(starts),
            ends=tuple(sorted(end for end in ends if end >= 2 * starts[-1])),
            base=(first, min(bins(_BASE_BP[1], 2 * first + 2), band[1] + 1)),
        )

    def rows(self, wide: bool) -> np.ndarray:
        """Half-open ranges from the anchor: the stripe, the flank before it, and that after."""
        near, far = self.flank if wide else (self.core + 1, self.search)
        return np.array([(-self.core, self.core + 1), (-far, 1 - near), (near, far + 1)])


@dataclass(frozen=True)
class Anchors(Rows):
    """A stripe runs from ``start`` to before ``end`` bins away from its ``bin``, ``up`` the
    chromosome or down it. In the pooled map it has an ``enrichment`` over both flanks, and stands
    above the higher one by a ``margin`` in log2, which is ``z`` standard errors.
    """

    bin: np.ndarray
    up: np.ndarray
    start: np.ndarray
    end: np.ndarray
    enrichment: np.ndarray
    margin: np.ndarray
    z: np.ndarray

    def boxes(self, rows: np.ndarray, near: np.ndarray, far: np.ndarray) -> Boxes:
        """A range of ``rows`` from each anchor, from ``near`` to before ``far`` along its arm."""
        at = self.bin
        down = at + rows[0], at + rows[1], at + near, at + far
        return Boxes(*np.where(self.up, (at - far + 1, at - near + 1, *down[:2]), down))


@dataclass(frozen=True)
class StripeScores(Measurements):
    """Each stripe over ``both`` flanks, and the views in which its change must show too.

    The edge of a changed domain is level with its ``inner`` flank, which is nearer the diagonal, or
    with its ``outer`` one. A changed loop is gone once the third of the stripe that holds it is
    left out. Balancing spreads any change over its whole rows, and so over the base of the
    ``opposite`` arm too.
    """

    name = "stripes"
    anchors: Anchors
    reads: np.ndarray
    both: Scores
    inner: Scores
    outer: Scores
    without_near: Scores
    without_middle: Scores
    without_far: Scores
    opposite: Scores


@dataclass(frozen=True)
class BaseScores(StripeScores):
    """The same stripes, over their bases alone."""

    name = "stripe_bases"


def measure_stripes(
    contig: FittedContig, shape: Shape, band: tuple[int, int]
) -> tuple[StripeScores, BaseScores]:
    both = _score(Anchors.join(_find_anchors(contig, shape)), contig, shape, band)
    whole, base = (both[rows] for rows in np.split(np.arange(len(both)), 2))
    return whole, BaseScores.from_columns(base.columns())


def _find_anchors(contig: FittedContig, shape: Shape) -> Iterator[Anchors]:
    """Where a stripe stands out: with the stretch over which it does so most, and with its base."""
    stretches = np.array([*product(shape.starts, shape.ends), shape.base])
    edges = np.unique(stretches)
    reads, *signals = _arm_sums(contig, edges)
    weights = balancing_weights(contig)
    usual, mappable = (_arm_totals(x, edges) for x in (_inverse(weights), weights > 0))
    # Within a band the decay is taken as flat, which errs alike in a stripe and its flanks.
    expected = [usual * own.sum(axis=(0, 1)) * _inverse(usual.sum(axis=(0, 1))) for own in signals]
    running = np.pad([mappable, reads, *signals, *expected], ((0, 0), (0, 0), (1, 0), (0, 0)))
    np.cumsum(running, axis=2, out=running)
    depth = contig.fit.reads.sum(axis=0) + 1.0
    worth = 1, float(len(depth) ** 2 / (depth.sum() * np.sum(1 / depth)))
    spans = (edges[:-1, None] >= stretches[:, 0]) & (edges[1:, None] <= stretches[:, 1])
    rows = shape.rows(wide=False)
    area = np.diff(rows)[:, None, None] * np.diff(stretches)[:, 0]

    def search(bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By direction and anchor: the best stretch, and what is found there and in the base."""
        ends = running.take(bins + rows[..., None], axis=2, mode="clip")
        by_band = (ends[:, :, :, 1] - ends[:, :, :, 0]).astype(np.float32)
        mappable, reads, *sums = (by_band @ spans.astype(np.float32)).swapaxes(1, 2)
        searched = (mappable >= _LEAST_MAPPABLE * area).all(axis=0)
        searched[..., -1] = False
        counting = 1 / np.maximum(reads, 0.5)
        by_reads, by_samples = (
            _standing_out(signal * _inverse(usual), counting / share, searched, least)
            for signal, usual, share, least in zip(sums[:2], sums[2:], worth, _LEAST_Z, strict=True)
        )
        first = by_reads[0].max(axis=2) >= by_samples[0].max(axis=2)
        found = np.where(first[..., None], by_reads, by_samples)
        best = found[0].argmax(axis=2)
        both = np.stack([best, np.full_like(best, -1)], axis=-1)
        return best, np.take_along_axis(found, both[None], axis=3)

    parts = np.array_split(np.arange(len(contig)), -(-len(contig) // _ANCHORS_AT_ONCE))
    bests, founds = zip(*map(search, parts), strict=True)
    best, found = np.concatenate(bests, axis=1), np.concatenate(founds, axis=2)
    up, at = np.nonzero(_strongest(found[0, ..., 0], shape.flank[0]).T)[::-1]
    mapped = np.flatnonzero(weights)
    room = 1 + np.where(up, at - mapped.min(initial=len(contig)), mapped.max(initial=0) - at)
    for k, own in enumerate((best[up, at], np.full(len(at), -1))):
        start, end = np.minimum(stretches[own].T, room)
        yield Anchors(at, up == 1, start, end, *found[1:, up, at, k].astype(float))


def _standing_out(
    ratio: np.ndarray, variance: np.ndarray, searched: np.ndarray, least: float
) -> tuple[np.ndarray, ...]:
    """From a stripe's and its flanks' ``ratio``: its rank, enrichment, margin and z."""
    level = np.log(np.maximum(ratio, 1e-9))
    above = level[0] - level[1:]
    z = above.mean(axis=0) / np.sqrt(variance[0] + variance[1:].sum(axis=0) / 4)
    lesser = (above / np.sqrt(variance[0] + variance[1:])).min(axis=0)
    rank = z * (searched & (z >= least))
    return rank, np.exp(above.mean(axis=0)), above.min(axis=0) / math.log(2), lesser


def _score(
    anchors: Anchors, contig: FittedContig, shape: Shape, band: tuple[int, int]
) -> StripeScores:
    """The flanks span the stripe's own columns, so that a change in a column cancels."""
    start, end = anchors.start, anchors.end
    thirds = [np.round(start * (end / start) ** (k / 3)).astype(np.int64) for k in (1, 2)]
    # Pieces 1 and 3 straddle the ends of the thirds, so that no loop is in all three views.
    inner = [cut + side * max(shape.core, 1) for cut in thirds for side in (-1, 1)]
    cuts = np.maximum.accumulate(np.clip([start, *inner, end], start, end))
    turned, base = replace(anchors, up=~anchors.up), np.full((len(anchors), 2), shape.base).T
    boxes = []
    for rows in shape.rows(wide=True):
        boxes += [
            *(anchors.boxes(rows, *ends) for ends in pairwise(cuts)),
            turned.boxes(rows, *base),
        ]
    reads = Reads.within(Boxes(*np.hstack(boxes)), contig, band)
    parts = [part.split(len(cuts)) for part in reads.split(3)]

    def sums(*pieces: int) -> list[Reads]:
        return [reduce(add, (part[k] for k in pieces)) for part in parts]

    def over_both(*pieces: int) -> Scores:
        own, one, other = (part.scores() for part in sums(*pieces))
        return own - one.mean_with(other)

    own, *flanks = sums(0, 1, 2, 3, 4)
    sides, at = Reads.join(flanks).scores(), np.arange(len(anchors))
    return StripeScores(
        replace(anchors, bin=contig.start + anchors.bin),
        own.observed,
        both=over_both(0, 1, 2, 3, 4),
        inner=own.scores() - sides[at + len(at) * ~anchors.up],
        outer=own.scores() - sides[at + len(at) * anchors.up],
        without_near=over_both(2, 3, 4),
        without_middle=over_both(0, 4),
        without_far=over_both(0, 1, 2),
        opposite=over_both(5),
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


def _strongest(rank: np.ndarray, radius: int) -> np.ndarray:
    """In each row, mark the positive places that have no better marked one within ``radius``.

    This keeps the shoulder of a ridge, where a weaker site lies beside a stronger one.
    """
    marked = np.zeros(rank.shape, bool)
    for own, marks in zip(rank, marked, strict=True):
        free = np.ones(len(own), bool)
        for at in np.argsort(-own, kind="stable")[: np.sum(own > 0)].tolist():
            if free[at]:
                marks[at], free[max(at - radius, 0) : at + radius + 1] = True, False
    return marked

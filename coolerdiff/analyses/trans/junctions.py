"""Finding translocations and hot pixels among the trans pixels.

A translocation joins two loci, so around its breakpoints contacts decay as they do in cis. They
fill one quadrant, or two opposite ones if it is reciprocal, and end sharply at the other two.
Centromeres that gather make a round spot instead, and a hot pixel has no raised neighbours.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import ndimage

from coolerdiff.analyses.trans.margins import Margins, TransPixels
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.shards import FINEST
from coolerdiff.stats.rows import Measurements

# A peak has this many times its expected reads, and this many standard deviations more.
_PEAK, _SURE = 2.5, 5.0
# A hot pixel has this many times the contacts of each of its neighbours.
_LONE = 5.0
# Each closer look reads the files, so only the highest peaks get one.
_MOST_LOOKS = 100
# A quadrant is seen as three nested squares, each wider by this share of a trans bin.
_STEP = 0.5
# Contacts fall at least so many times from the first square to the next, and over each edge.
_DECAY, _EDGE = 1.2, 3.0
# Where trans reads are dense, only the first square rises that far. It must then fall this steeply.
_STEEP = 1.5
# A smaller step suffices farther out, and a less sure one in a second group.
_FAINT_EDGE, _FAINTLY_SURE = 1.5, 3.0
# The break is sought within so many of the finest bins of the peak.
_CORNER = 3
# Failing that, it is sought between quadrants of so many squares, which must be full far out.
_WIDE = 4
_CHUNK = 500_000
_AROUND = list(product((-1, 0, 1), repeat=2))


@dataclass(frozen=True)
class Junction:
    """A pixel of ``size`` bp, and which of the groups show the translocation or hot pixel in it.

    A translocation's ``quadrants`` lie before (-1) or after (1) the break on each chromosome.
    """

    bin1: int
    bin2: int
    size: int
    translocation: bool
    found_in: tuple[bool, ...]
    enrichment: float
    quadrants: tuple[tuple[int, int], ...] = ()

    def within(self, bins: Bins) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Its two bins among ``bins``, and the first bins and the stops of their chromosomes."""
        chrom, start, _ = Bins(bins.chromsizes, self.size).locate(np.array([self.bin1, self.bin2]))
        first = bins.offsets[chrom]
        return first + start // bins.resolution, first, bins.offsets[chrom + 1]


@dataclass(frozen=True)
class Looks(Measurements):
    """The trans pixels around which those of the finest resolution were kept."""

    name = "trans_peaks"
    bin1: np.ndarray
    bin2: np.ndarray


class FinePixels(TransPixels):
    name = "trans_peak_pixels"


@dataclass(frozen=True)
class Pooling:
    """The samples of each group, and the factor on their counting variance."""

    groups: Sequence[list[int]]
    duplication: float

    def __call__(self, reads: np.ndarray) -> np.ndarray:
        """Independent reads, with the groups on a first axis in place of the samples' last."""
        return np.stack([reads[..., own].sum(axis=-1) for own in self.groups]) / self.duplication


def find_peaks(pixels: TransPixels, margins: Margins, size: int, pool: Pooling) -> list[Junction]:
    """The hot pixels, and the other pixels that stand out, which may be translocations."""
    usual = pool(margins.expected(pixels.bin1, pixels.bin2)) + 1
    high = pool(pixels.counts) >= _PEAK * usual + _SURE * np.sqrt(usual)
    peaks, high = pixels[high.any(axis=0)], high[:, high.any(axis=0)]
    ratios = []
    for down, right in _AROUND:
        ends = [
            np.clip(x, 0, len(margins.factors) - 1) for x in (peaks.bin1 + down, peaks.bin2 + right)
        ]
        ratios.append(pool(pixels.at(*ends)) / np.maximum(pool(margins.expected(*ends)), 1))
    top = ratios.pop(_AROUND.index((0, 0)))
    hot, highest = (high & (top >= fold * np.max(ratios, axis=0)) for fold in (_LONE, 1))
    shown = np.where(hot.any(axis=0), hot, highest)
    return [
        Junction(
            int(peaks.bin1[k]),
            int(peaks.bin2[k]),
            size,
            not hot[:, k].any(),
            tuple(shown[:, k]),
            top[:, k].max(),
        )
        for k in np.flatnonzero(shown.any(axis=0))
    ]


def around_peaks(zoom: Zoom, margins: Margins, context: Context) -> list[Measurements]:
    """The finest pixels around the highest peaks of any sample, or of all samples together."""
    samples, peaks = list(range(len(context.names))), []
    for shard in zoom.shards:
        pixels = TransPixels.read(shard, context)
        for group in [samples, *([k] for k in samples)] if pixels else []:
            pool = Pooling([group], context.duplication)
            peaks += find_peaks(pixels[margins.usable(pixels)], margins, zoom.resolution, pool)
    chosen: list[Junction] = []
    for peak in sorted(peaks, key=lambda own: -own.enrichment):
        if peak.translocation and len(chosen) < _MOST_LOOKS and _apart(peak, chosen, 1):
            chosen.append(peak)
    if not chosen:
        return []
    (bins, model), sources = _finest(context), context.scratch.load(FINEST)[0].sources
    parts = []
    for rows, cols in (_window(peak, bins, model) for peak in chosen):
        for block in read_blocks(sources, bins, rows[0], rows[-1] + 1, _CHUNK) if len(rows) else []:
            own = FinePixels.of(block, bins)
            parts.append(own[np.isin(own.bin1, rows) & np.isin(own.bin2, cols)])
    fine = [FinePixels.join(parts)] if parts else []
    looks = Looks(*np.array([(peak.bin1, peak.bin2) for peak in chosen]).T)
    return [looks, *(own[np.unique(own.keys, return_index=True)[1]] for own in fine)]


def translocations(
    peaks: list[Junction], bins: Bins, context: Context, pool: Pooling
) -> list[Junction]:
    """Those of the ``peaks`` in ``bins`` that are translocations, each once, at its breakpoints."""
    if (looks := context.store.read(Looks, bins)) is None:
        return []
    found: list[Junction] = []
    pixels, (fine, model) = FinePixels.read(bins, context), _finest(context)
    for peak in sorted(peaks, key=lambda own: -own.enrichment):
        gaps = np.maximum(np.abs(looks.bin1 - peak.bin1), np.abs(looks.bin2 - peak.bin2))
        if gaps.min() <= 1:
            peak = replace(peak, bin1=looks.bin1[gaps.argmin()], bin2=looks.bin2[gaps.argmin()])
            own = _closer_look(peak, pixels, fine, model, pool)
            if own and _apart(own, found, 2 * peak.size // fine.resolution):
                found.append(own)
    return found


def _apart(own: Junction, others: list[Junction], n_bins: int) -> bool:
    return all(max(abs(own.bin1 - j.bin1), abs(own.bin2 - j.bin2)) > n_bins for j in others)


def _finest(context: Context) -> tuple[Bins, Model]:
    shards = context.scratch.load(FINEST)
    models = [context.scratch.load(MODEL.of(shard)) for shard in shards]
    return shards[0].bins, Model.join(models, len(shards[0].bins))


def _step(peak: Junction, bins: Bins) -> int:
    return max(round(_STEP * peak.size / bins.resolution), 2)


def _window(peak: Junction, bins: Bins, model: Model) -> list[np.ndarray]:
    """The finest rows and columns that a closer look takes in."""
    ends = Bins(bins.chromsizes, peak.size).locate(np.array([peak.bin1, peak.bin2]))
    return [
        _usable_around(bins, model.testable, bins.names[chrom], start, end, 5 * _step(peak, bins))
        for chrom, start, end in zip(*ends, strict=True)
    ]


def _closer_look(
    peak: Junction, pixels: TransPixels, bins: Bins, model: Model, pool: Pooling
) -> Junction | None:
    (rows, cols), step = _window(peak, bins, model), _step(peak, bins)
    if not (near := pixels[np.isin(pixels.bin1, rows) & np.isin(pixels.bin2, cols)]):
        return None
    # Masked bins are passed over, so that a break in a centromere still has its neighbours.
    near = TransPixels(
        np.searchsorted(rows, near.bin1), np.searchsorted(cols, near.bin2), near.counts
    )
    showing = Pooling([g for g, has in zip(pool.groups, peak.found_in, strict=True) if has], 1)
    corner, reads = _breakpoints(near, showing), pool(near.counts)
    heights, widths = (pool(model.visibility[x, None] * model.bin_factors[x]) for x in (rows, cols))
    # A misplaced repeat raises one row or column, so the fullest of each does not count.
    for index, weights in ((near.bin1, heights), (near.bin2, widths)):
        fullest = np.argmax(np.bincount(index, reads.sum(axis=0)))
        reads[:, index == fullest], weights[:, fullest] = 0, 0
    wide = _wide_break(near, showing, corner, _WIDE * step)
    for (top, left), far_edge in ((corner, _FAINT_EDGE), (wide, _EDGE)):
        if found := _quadrants(near, reads, (heights, widths), (top, left), step, far_edge):
            place, groups = (int(rows[top]), int(cols[left])), np.any(list(found.values()), axis=0)
            return Junction(
                *place, bins.resolution, True, tuple(groups), peak.enrichment, tuple(found)
            )
    return None


def _quadrants(
    near: TransPixels,
    reads: np.ndarray,
    weights: tuple[np.ndarray, np.ndarray],
    corner: tuple[int, int],
    step: int,
    far_edge: float,
) -> dict[tuple[int, int], np.ndarray]:
    """The quadrants at ``corner`` that look like a junction, with the groups that show it."""
    (heights, widths), (top, left), found = weights, corner, {}
    for down, right in product((1, -1), repeat=2):
        # Bins by their distance from the break; negative beyond the edge of this quadrant.
        by_row = down * (np.arange(heights.shape[1]) - top + 0.5)
        by_col = right * (np.arange(widths.shape[1]) - left + 0.5)
        # The bins beside the break are left out: it may lie in either.
        squares = [(1, 1 + k * step) * 2 for k in (1, 2, 3)]
        for k in (1, 2):
            own, beyond = (1, 1 + k * step), (-1 - k * step, -1)
            squares += [beyond + own, own + beyond]
        sums = []
        for first, stop, begin, end in squares:
            in_rows, in_cols = (by_row > first) & (by_row < stop), (by_col > begin) & (by_col < end)
            area = (heights @ in_rows) * (widths @ in_cols)
            sums.append([reads @ (in_rows[near.bin1] & in_cols[near.bin2]), area])
        inner, middle, outer, *edges = np.array(sums)
        if (groups := _is_corner(inner, middle, outer, edges[:2], edges[2:], far_edge)).any():
            found[down, right] = groups
    return found


def _breakpoints(near: TransPixels, pool: Pooling) -> tuple[int, int]:
    """The first row and column after the break: near the peak, where quadrants differ most."""

    def roots(rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """Square roots keep chance, and a hot pixel, from drawing the corner away."""
        return pool(near.at(rows, cols)).sum(axis=0) ** 0.5

    best = np.argmax(sum(roots(near.bin1 + a, near.bin2 + b) for a, b in _AROUND))
    shifts, sides = np.arange(-_CORNER, _CORNER + 1), np.arange(-_CORNER, _CORNER)
    tops = np.clip(near.bin1[best] + shifts, 0, near.bin1.max())
    lefts = np.clip(near.bin2[best] + shifts, 0, near.bin2.max())
    windows = roots(
        (tops[:, None] + sides)[:, None, :, None], (lefts[:, None] + sides)[None, :, None, :]
    )
    interaction = np.abs(windows @ np.sign(sides + 0.5) @ np.sign(sides + 0.5))
    row, col = np.unravel_index(np.argmax(interaction), interaction.shape)
    return int(tops[row]), int(lefts[col])


def _wide_break(
    near: TransPixels, pool: Pooling, corner: tuple[int, int], reach: int
) -> tuple[int, int]:
    """Where quadrants of ``reach`` bins differ most, along one axis and then along the other.

    A piece that was inverted or inserted at the break draws the peak away from it.
    """
    roots, place = pool(near.counts).sum(axis=0) ** 0.5, list(corner)
    for axis, (own, other) in enumerate(((near.bin1, near.bin2), (near.bin2, near.bin1))):
        beyond = other - place[1 - axis] + 0.5
        across = np.bincount(own, roots * np.sign(beyond) * (np.abs(beyond) < reach))
        steps = ndimage.correlate1d(across, np.repeat([-1, 1], reach), mode="constant")
        place[axis] = int(np.abs(steps).argmax())
    return place[0], place[1]


def _usable_around(
    bins: Bins, testable: np.ndarray, chrom: str, start: int, end: int, more: int
) -> np.ndarray:
    """The tested bins of a range, and so many ``more`` on each side, within the chromosome."""
    first, stop = bins.extent(chrom)
    usable = first + np.flatnonzero(testable[first:stop])
    low, high = np.searchsorted(usable, bins.extent(chrom, start, end))
    return usable[max(low - more, 0) : high + more]


def _is_corner(
    inner: np.ndarray,
    middle: np.ndarray,
    outer: np.ndarray,
    inner_edges: list[np.ndarray],
    edges: list[np.ndarray],
    far_edge: float,
) -> np.ndarray:
    """Which groups show a junction, from the reads and the area of each square, and of those that
    lie over the two edges of the inner and of the middle one. The outer ring must be
    ``far_edge`` times as full as the latter.
    """

    def clears(own: np.ndarray, fold: float, z: float) -> np.ndarray:
        return np.all([_above(own, edge, fold, z) for edge in edges], axis=0)

    decays, lasts = _above(inner, middle - inner, _DECAY, 0), clears(outer - middle, far_edge, 0)
    steep = _above(inner, middle - inner, _STEEP, _SURE)
    steep &= np.all([_above(inner, edge, _EDGE, _SURE) for edge in inner_edges], axis=0)
    sharp = (clears(middle, _EDGE, _SURE) & decays | steep) & lasts
    if not sharp.any():
        return sharp
    # Another group has it too if its step is at least half as large, in logs.
    steps = [middle[0] / middle[1] * edge[1] / (edge[0] + 0.5) for edge in edges]
    return clears(middle, np.sqrt(np.min(steps, axis=0)[sharp].max()), _FAINTLY_SURE) | sharp


def _above(high: np.ndarray, low: np.ndarray, fold: float, z: float) -> np.ndarray:
    """Whether the reads per area of one part are ``fold`` times another's, and surely more."""
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = np.log(high[0] / high[1] * low[1] / (low[0] + 0.5))
        error = np.sqrt(1 / high[0] + 1 / (low[0] + 0.5))
        return (log_ratio >= np.log(fold)) & (log_ratio >= z * error)

"""Stretches whose coverage steps sharply at both ends: the candidates for copy number.

With one of two copies deleted, every pixel that touches the stretch is halved, and those inside
it no more than the others. A bin's upstream contacts then step at the left end alone, and its
downstream contacts at the right end. If only the pixels inside change, it is the other way round.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from coolerdiff.normalization.sums import DOWNSTREAM, UPSTREAM
from coolerdiff.stats.ratios import along, log_ratio, noise_limit, running_median, size

_LEAST_BINS, _LEAST_CONTIG = 3, 20
# Steps are sought between windows of these many bins, and count as far as they exceed this many
# of the contig's own standard deviations, which include its biology.
_WINDOWS, _Z = (4, 10, 25, 60, 150), 2.5
_MAX_EDGES = 40
# An edge moves by up to _SHIFT bins if, with this share of the other side taken off, the step
# between windows of _SHARP bins is larger there by _MARGIN standard deviations.
_SHIFT, _SHARED, _SHARP, _MARGIN = 12, 0.6, 5, 1.5
# Natural logs. Three copies against two are 0.41 apart.
_LEAST_STEP, _LEAST_LEVEL, _LEAST_SCORE = 0.25, 0.15, 0.12
# A stretch is compared with its flanks, unless it takes up more than this share of the contig.
_LOCAL = 1 / 8
# One edge is weak evidence, so a stretch that runs to the end of the contig needs this many bp.
_SHORTEST_AT_END = 2_000_000


@dataclass(frozen=True)
class Stretch:
    """The bins ``start:stop``, and each sample's log ``step`` into them."""

    start: int
    stop: int
    step: np.ndarray

    @property
    def bins(self) -> slice:
        return slice(self.start, self.stop)

    def flanks(self, n_bins: int) -> slice:
        """The stretch with its surroundings."""
        return slice(*_surroundings(self.start, self.stop, n_bins))


class _Edge(NamedTuple):
    """A ``step`` before the bin ``at``, of which the size ``noise`` may be chance."""

    at: int
    step: np.ndarray
    noise: float
    window: int

    @property
    def sure(self) -> float:
        return float(size(self.step)) - self.noise


def find_stretches(
    observed: np.ndarray, expected: np.ndarray, usable: np.ndarray, resolution: int
) -> list[Stretch]:
    """From reads by side, bin and sample: as observed, and as the trend alone splits them."""
    bins = np.flatnonzero(usable)
    if len(bins) < _LEAST_CONTIG:
        return []
    observed, expected = observed[:, bins], expected[:, bins]
    by_side = log_ratio(observed, expected)
    # The outermost bins have no partners on one side.
    by_side[UPSTREAM, :2], by_side[DOWNSTREAM, -2:] = by_side[UPSTREAM, 2], by_side[DOWNSTREAM, -3]
    edges = [_edges(own, other) for own, other in (by_side, by_side[::-1])]
    level = log_ratio(observed.sum(axis=0), expected.sum(axis=0))
    summed = _running_sums(level - np.median(level, axis=0))
    scored = [
        found
        for opening, closing in (edges, edges[::-1])
        for left, right in product([None, *opening], [*closing, None])
        if (found := _score(left, right, opening, closing, summed))
    ]
    chosen: list[Stretch] = []
    for _, own in sorted(scored, key=lambda found: -found[0]):
        start, stop = int(bins[own.start]), int(bins[own.stop - 1]) + 1
        at_end = own.start == 0 or own.stop == len(bins)
        if at_end and (stop - start) * resolution < _SHORTEST_AT_END:
            continue
        if all(start >= other.stop or stop <= other.start for other in chosen):
            chosen.append(Stretch(start, stop, own.step))
    return sorted(chosen, key=lambda stretch: stretch.start)


def _edges(logs: np.ndarray, other: np.ndarray) -> list[_Edge]:
    """The surest steps in one side's log ratio along the bins."""
    n, summed = len(logs), _running_sums(_tamed(logs))
    at, peaks = np.arange(_LEAST_BINS, n - _LEAST_BINS + 1), []
    for window in (w for w in _WINDOWS if w == _WINDOWS[0] or 10 * w <= n):
        steps, error = _steps(summed, at, window)
        # The more windows there are, the larger the largest step that chance makes.
        z = max(_Z, np.sqrt(2 * np.log(n / window)) - 0.7)
        noise = noise_limit(steps, z) * error
        sure = size(steps) - noise
        highest = sure == ndimage.maximum_filter1d(sure, window + 1 | 1)
        found = np.flatnonzero(highest & (sure > _LEAST_SCORE / 2))
        found = found[np.argsort(-sure[found], kind="stable")[:_MAX_EDGES]]
        peaks += [_Edge(int(at[k]), steps[k], noise[k], window) for k in found]
    edges: list[_Edge] = []
    for new in sorted(peaks, key=lambda edge: -edge.sure):
        close = (old for old in edges if abs(new.at - old.at) < max(new.window, old.window))
        if len(edges) < _MAX_EDGES and all(new.step @ old.step <= 0 for old in close):
            edges.append(new)
    # A change in visibility nearby steps on both sides, and can draw an edge away from its place.
    steps, _ = _steps(_running_sums(_tamed(logs - _SHARED * other)), at, _SHARP)
    margin = noise_limit(steps, _MARGIN)
    for index, edge in enumerate(edges):
        own = edge.at - _LEAST_BINS
        near = np.arange(max(own - _SHIFT, 0), min(own + _SHIFT + 1, len(at)))
        rise = along(steps[near] - steps[own], edge.step) * size(edge.step)
        if rise.max() > margin:
            edges[index] = edge._replace(at=int(at[near[rise.argmax()]]))
    return edges


def _tamed(logs: np.ndarray) -> np.ndarray:
    """With single bins held to about three standard deviations from their neighbours."""
    smooth, limit = running_median(logs, 5), 3 * np.median(np.abs(np.diff(logs, axis=0)), axis=0)
    return smooth + np.clip(logs - smooth, -limit, limit)


def _steps(summed: np.ndarray, at: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean after each bin less that before it, and its error over that of whole windows."""
    before, after = np.minimum(at, window), np.minimum(len(summed) - 1 - at, window)
    steps = (summed[at + after] - summed[at]) / after[:, None]
    steps -= (summed[at] - summed[at - before]) / before[:, None]
    return steps, np.sqrt((window / before + window / after) / 2)


def _score(
    left: _Edge | None,
    right: _Edge | None,
    opening: list[_Edge],
    closing: list[_Edge],
    summed: np.ndarray,
) -> tuple[float, Stretch] | None:
    """How well two edges bound one stretch. An edge that is None is the end of the contig."""
    n = len(summed) - 1
    start, stop = left.at if left else 0, right.at if right else n
    if not _LEAST_BINS <= stop - start < n or (left and right and left.step @ right.step >= 0):
        return None
    level = (summed[stop] - summed[start]) / (stop - start)
    if stop - start < _LOCAL * n:
        first, last = _surroundings(start, stop, n)
        flanks = summed[last] - summed[stop] + summed[start] - summed[first]
        level = level - flanks / (last - stop + start - first)
    if (height := float(size(level))) < _LEAST_LEVEL:
        return None
    direction = level / height
    ends = [(edge, sign) for edge, sign in ((left, 1), (right, -1)) if edge]
    steps = [sign * float(along(edge.step, direction)) for edge, sign in ends]
    sure = [step - edge.noise for step, (edge, _) in zip(steps, ends, strict=True)]
    step = sum(steps) / len(steps)
    if min(sure) <= 0 or np.ptp(step * direction) < _LEAST_STEP or height < step / 2:
        return None
    # An edge on the way that would end the stretch, or begin it anew, speaks for two stretches.
    inner = [
        edge.sure
        for edges, sign in ((opening, 1), (closing, -1))
        for edge in edges
        if start + _LEAST_BINS <= edge.at <= stop - _LEAST_BINS and sign * edge.step @ level > 0
    ]
    score = (sum(sure) + min(sure) - max(inner, default=0)) / 2 - (len(sure) == 1) * sure[0] / 4
    if score < _LEAST_SCORE:
        return None
    return score + height / 4, Stretch(start, stop, step * direction)


def _surroundings(start: int, stop: int, n_bins: int) -> tuple[int, int]:
    reach = stop - start + 5 if stop - start < _LOCAL * n_bins else n_bins
    return max(start - reach, 0), min(stop + reach, n_bins)


def _running_sums(values: np.ndarray) -> np.ndarray:
    return np.cumsum(np.pad(values, ((1, 0), (0, 0))), axis=0)

"""One-dimensional loop extrusion (Fudenberg et al. 2016), and the contacts that it makes.

A cohesin lands, and its two legs walk apart until it falls off. A leg waits behind another leg, and
stays for good at a CTCF site that catches it. Both conditions use the same random numbers, so their
maps are equal wherever no edit reaches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.evaluation.draw import uniform_at
from coolerdiff.evaluation.settings import Extrusion
from coolerdiff.evaluation.sites import DOWN, UP
from coolerdiff.io.bins import Bins
from coolerdiff.jit import first_from, kernel, subkernel

STEP_BP = 5000
MAX_PIXELS = 40_000_000
# Two points touch in proportion to (path + this) ** -1.5, as on an ideal chain.
_TOUCH_BP = 15_000
_HELD_LIVES = 4.0  # CTCF shields the cohesin that it holds from WAPL.
_WARM_UP_LIVES = 20
# Contacts are followed so many processivities out, and fade into the decay over the last third.
_REACH, _LEAST_REACH_BP, _MOST_REACH_BP = 5, 2_000_000, 6_000_000
_LOADS_AT_ONCE = 200  # Cells, for which the landings are drawn together.


@dataclass(frozen=True)
class Extruded:
    """``bands`` holds each condition's contacts over the mean of their diagonal, by row and
    diagonal. ``decay_ratio`` is the test condition's mean over that of the reference.
    """

    sites: pd.DataFrame
    bands: tuple[np.ndarray, np.ndarray]
    decay_ratio: np.ndarray


class _Fibre(NamedTuple):
    """By step: the chance that a leg is caught, for the left and the right leg; and whether a leg
    or the end of a chromosome is there.
    """

    hold: np.ndarray
    taken: np.ndarray


def extrude(sites: pd.DataFrame, bins: Bins, model: Extrusion) -> Extruded:
    longest = model.processivity / min(model.amount("wapl") or 1, 1)
    reach = np.clip(_REACH * longest, _LEAST_REACH_BP, _MOST_REACH_BP)
    width = int(min(reach // bins.resolution + 1, np.diff(bins.offsets).max()))
    if len(bins) * width > MAX_PIXELS:
        raise InputError(
            f"extrusion would fill {len(bins) * width:,} pixels, and the limit is {MAX_PIXELS:,}; "
            "raise --resolution, or shorten --chromsizes"
        )
    room = bins.offsets[bins.chrom_of(np.arange(len(bins))) + 1] - np.arange(len(bins))
    inside = np.arange(width) < room[:, None]
    fading = np.clip(3 * (1 - np.arange(width) * bins.resolution / reach), 0, 1).astype(np.float32)
    bands, decays = [], []
    for side in track(range(2), "Extruding", 2):
        band = np.zeros((len(bins), width), np.float32)
        rng = np.random.default_rng([model.seed, 10])
        for left, right in conformations(sites, bins, model, side):
            # A random point stands for each bin, so the mean over cells covers the whole bin.
            points = (np.arange(len(bins)) + rng.random(len(bins))) * bins.resolution / STEP_BP
            add_contacts(band, points, left, right, _TOUCH_BP / STEP_BP)
        decays.append(band.mean(axis=0, where=inside, dtype=float))
        bands.append(np.where(inside, band / decays[-1].astype(np.float32), 1) ** fading)
    return Extruded(sites, (bands[0], bands[1]), decays[1] / decays[0])


def conformations(
    sites: pd.DataFrame, bins: Bins, model: Extrusion, side: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The steps of all left and right legs, for each cell of the reference (0) or test (1) side."""
    n_steps = len(bins) * bins.resolution // STEP_BP + 2
    fibre = _Fibre(np.zeros((2, n_steps)), np.zeros(n_steps, np.bool_))
    fibre.taken[bins.offsets * bins.resolution // STEP_BP] = True
    at, value = sites["position"].to_numpy() // STEP_BP, sites[["reference", "test"]].to_numpy().T
    direction = sites["direction"].to_numpy()
    for leg, way in enumerate((DOWN, UP)):
        np.maximum.at(fibre.hold[leg], at[direction == way], value[side, direction == way])

    # Landings are drawn for the side with more, and thinned for the other.
    life = model.processivity / (2 * STEP_BP) / np.array([1, model.amount("wapl") or 1])
    rate = np.array([1, model.amount("cohesin") or 1]) * STEP_BP / model.cohesin_spacing / life
    weight = np.ones((2, n_steps - 2))
    for own, loads in zip(weight, value[:, direction == 0], strict=True):
        np.add.at(own, at[direction == 0].clip(max=n_steps - 3), loads / STEP_BP)
    weight *= rate[:, None]
    most, pause = weight.max(axis=0), int(np.ceil(life.max()))
    rng = np.random.default_rng([model.seed, 11])
    legs, left_to_live = np.zeros((n_steps, 5), np.int64), np.zeros(n_steps)
    n_bound, n_cells = 0, _WARM_UP_LIVES + model.cells
    for first in range(0, n_cells, _LOADS_AT_ONCE):
        drawn = np.repeat(np.arange(len(most)), rng.poisson(most * pause * _LOADS_AT_ONCE))
        drawn = rng.permutation(drawn)
        kept = rng.random(len(drawn)) * most[drawn] < weight[side, drawn]
        time = np.sort(rng.integers(0, pause * _LOADS_AT_ONCE, len(drawn)))[kept]
        lives = life[side] * rng.standard_exponential(len(drawn))[kept]
        landings = np.column_stack([drawn, rng.integers(2**31, size=len(drawn))])[kept]
        ticks = np.searchsorted(time, np.arange(pause * _LOADS_AT_ONCE + 1))
        for cell in range(min(_LOADS_AT_ONCE, n_cells - first)):
            now = ticks[cell * pause : (cell + 1) * pause + 1]
            n_bound = _advance(fibre, legs, left_to_live, n_bound, now, landings, lives)
            if first + cell >= _WARM_UP_LIVES:
                yield legs[:n_bound, 0].copy(), legs[:n_bound, 1].copy()


@kernel
def _advance(
    fibre: _Fibre,
    legs: np.ndarray,
    left_to_live: np.ndarray,
    n_bound: int,
    ticks: np.ndarray,
    landings: np.ndarray,
    lives: np.ndarray,
) -> int:
    """A row of ``legs`` has a cohesin's two steps, whether each leg is held, and its random key.
    The ``landings`` of tick t are ``ticks[t]:ticks[t + 1]``, each a step and a key.
    """
    hold, taken = fibre
    for t in range(len(ticks) - 1):
        n_kept = 0
        for c in range(n_bound):
            life = left_to_live[c] - (1 / _HELD_LIVES if legs[c, 2] or legs[c, 3] else 1.0)
            if life <= 0:
                taken[legs[c, 0]] = taken[legs[c, 1]] = False
                continue
            for leg in range(2):
                at = legs[c, leg]
                to = at + 2 * leg - 1
                if not (legs[c, 2 + leg] or taken[to]):
                    taken[at], taken[to], legs[c, leg] = False, True, to
                    if hold[leg, to] > 0 and uniform_at(to, leg, legs[c, 4]) < hold[leg, to]:
                        legs[c, 2 + leg] = 1
            for k in range(5):
                legs[n_kept, k] = legs[c, k]
            left_to_live[n_kept] = life
            n_kept += 1
        n_bound = n_kept
        for k in range(ticks[t], ticks[t + 1]):
            at = landings[k, 0]
            if not (taken[at] or taken[at + 1]):
                taken[at] = taken[at + 1] = True
                legs[n_bound, 0], legs[n_bound, 1], legs[n_bound, 4] = at, at + 1, landings[k, 1]
                legs[n_bound, 2] = legs[n_bound, 3] = 0
                left_to_live[n_bound] = lives[k]
                n_bound += 1
    return n_bound


def add_contacts(
    band: np.ndarray, points: np.ndarray, left: np.ndarray, right: np.ndarray, touch: float
) -> None:
    """Add (shortest path + ``touch``) ** -1.5 between the sorted ``points``, by row and diagonal.

    Legs cannot pass each other, so loops nest, and the fibre is a tree of rings. Rings are closed
    from the inside out. Each pair of points is then met once, in the smallest ring around both.
    """
    # A point hangs `depth` below the place `along` its ring, as do the points before `past`.
    (depth, place), past = np.zeros((2, len(points)), np.float32), np.arange(1, len(points) + 1)
    # The closed loops that no other holds yet, and the length that those before each take up.
    bases, shortened = np.zeros((2, len(left) + 1))
    order, state = np.argsort(right), (points.copy(), depth, past, place, bases, shortened)
    _close_rings(band, points, left[order], right[order], touch, state)
    band[:, 0] += np.float32(touch**-1.5)


@kernel
def _close_rings(
    band: np.ndarray,
    points: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    touch: float,
    state: tuple[np.ndarray, ...],
) -> None:
    along, depth, past, place, bases, shortened = state
    n_points, n_closed, stop = len(points), 0, 0
    for c in range(len(right)):
        start, end = left[c] + 0.5, right[c] + 0.5
        while stop < n_points and points[stop] < end:
            along[stop] -= shortened[n_closed]
            stop += 1
        last = end - shortened[n_closed]
        while n_closed and bases[n_closed - 1] > start:
            n_closed -= 1
        base, first = start - shortened[n_closed], first_from(points, 0, n_points, start)
        for i in range(first, stop):
            place[i] = along[i] - base
        _add_ring(band, place, depth, past, first, stop, np.float32(last - base), touch)
        for i in range(first, stop):
            depth[i] += min(along[i] - base, last - along[i])
            along[i], past[i] = base, stop
        bases[n_closed], shortened[n_closed + 1] = start, end - base
        n_closed += 1
    for i in range(n_points):
        place[i] = along[i] - (shortened[n_closed] if i >= stop else 0.0)
    _add_ring(band, place, depth, past, 0, n_points, np.float32(np.inf), touch)


@subkernel
def _add_ring(
    band: np.ndarray,
    place: np.ndarray,
    depth: np.ndarray,
    past: np.ndarray,
    first: int,
    stop: int,
    length: np.float32,
    touch: float,
) -> None:
    for i in range(first, stop):
        near, far = past[i], min(stop, i + band.shape[1])
        row, places, depths = band[i, near - i : far - i], place[near:far], depth[near:far]
        here, own = place[i], depth[i] + np.float32(touch)
        for k in range(far - near):
            apart = places[k] - here
            path = own + depths[k] + min(apart, length - apart)
            row[k] += np.float32(1) / (path * np.sqrt(path))

"""The stripes, loops, boundaries and domains that extrusion made, read off its mean maps."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import signal

from coolerdiff.evaluation.extrusion import Extruded
from coolerdiff.evaluation.genome import boxes, in_bins
from coolerdiff.evaluation.listing import DIAMOND, as_bed, words
from coolerdiff.evaluation.means import BOX, MeanMap
from coolerdiff.evaluation.sites import DOWN, UP
from coolerdiff.evaluation.truth import LEAST_EFFECT, Effects, as_bedpe
from coolerdiff.io.bins import Bins

_STRIPE_BP, _FLANK_BP, _LOOP_BP = (50_000, 500_000), 40_000, 20_000
_LEAST_LOOP = 1.5  # Over its surroundings, in one of the conditions.
_LEAST_BOUNDARY = 0.2  # The prominence of a dip in log2 insulation.
_NAMES = {
    "ctcf_deleted": "deleted site",
    "ctcf_inverted": "inverted site",
    "ctcf_added": "added site",
    "boundaries_deleted": "deleted boundary",
    "boundaries_added": "added boundary",
    "boundaries_moved": "moved boundary",
    "loading": "loading site",
    "fountains": "fountain",
}


def structures(extruded: Extruded, effects: Effects) -> dict[str, pd.DataFrame]:
    """Every structure, changed or not, under the name of its file."""
    bins = effects.reference.bins
    sites = extruded.sites.sort_values("position", kind="stable", ignore_index=True)
    sites["bin"] = sites["position"] // bins.resolution
    ctcf = sites.query("direction != 0")
    listed = as_bed(bins, sites["bin"], sites["bin"] + 1).assign(
        kind=np.where(sites["direction"], "ctcf", "loading"),
        direction=words(sites["direction"], "down", "up"),
        **sites[["reference", "test", "edit"]],
    )
    boundaries, domains = _boundaries(effects, sites.query("edit != 'none'")["bin"].to_numpy())
    return {
        "sites.tsv": listed,
        "stripes.bedpe": _stripes(ctcf, effects),
        "loops.bedpe": _loops(ctcf, effects),
        "boundaries.tsv": boundaries,
        "domains.tsv": domains,
    }


def edits(extruded: Extruded, bins: Bins) -> pd.DataFrame:
    """A box for each edit: the stripe of a site, the contacts across a boundary, or a plume."""
    sites = extruded.sites.query("edit != 'none' and (direction != 0 or edit == 'fountains')")
    sites = sites.query("reference > 0 or edit not in ('ctcf_inverted', 'boundaries_moved')")
    sites = sites[~sites["edit"].str.startswith("boundaries") | (sites["direction"] == DOWN)]
    at, direction = sites["position"].to_numpy() // bins.resolution, sites["direction"].to_numpy()
    near = in_bins(bins, _STRIPE_BP[0])
    plume = at - 3 * near, at - near, at + near, at + 3 * near
    corners = np.where(direction == 0, plume, arms(bins, at, direction)[BOX].to_numpy().T)
    across = _clipped(bins, at, (at - DIAMOND, at, at, at + DIAMOND))[BOX].to_numpy().T
    corners = np.where(sites["edit"].str.startswith("boundaries"), across, corners)
    return boxes("", corners, 1.0).assign(kind=sites["edit"].map(_NAMES).to_numpy())


def arms(
    bins: Bins, at: np.ndarray, direction: np.ndarray, rows: tuple[int, int] = (0, 1)
) -> pd.DataFrame:
    """The boxes of stripes. ``rows`` is a range of bins from the anchor, along the chromosome."""
    near, far = (in_bins(bins, length) for length in _STRIPE_BP)
    down = at + rows[0], at + rows[1], at + near, at + far + 1
    up = at - far, at - near + 1, at + rows[0], at + rows[1]
    return _clipped(bins, at, np.where(direction == DOWN, down, up))


def _clipped(bins: Bins, at: np.ndarray, corners: np.ndarray | tuple) -> pd.DataFrame:
    """Boxes that stay on the chromosomes of the bins ``at``, and are not empty."""
    chrom = bins.chrom_of(at)
    last = np.array([[1], [0], [1], [0]])
    return boxes(
        "", np.clip(corners, bins.offsets[chrom] + 1 - last, bins.offsets[chrom + 1] - last), 1.0
    )


def _sums(effects: Effects, where: pd.DataFrame) -> np.ndarray:
    """For each condition and box, the sum of observed over expected; and then the box's pixels."""
    flat = np.ones(len(effects.reference.decay))
    sides = [replace(side, decay=flat) for side in (effects.reference, effects.test)]
    bias = np.ones(len(sides[0].bias))
    plain = MeanMap(sides[0].bins, bias, 0 * bias, flat, 1.0, where[:0])
    return np.array([replace(side, bias=bias).sums(where) for side in (*sides, plain)])


def _means(sums: np.ndarray) -> np.ndarray:
    return sums[:2] / np.where(sums[2] > 0, sums[2], np.nan)


def _change(effect: np.ndarray, up: str = "gained", down: str = "lost") -> np.ndarray:
    return words(effect * (abs(effect) >= LEAST_EFFECT), up, down)


def _strengths(strength: np.ndarray) -> dict[str, np.ndarray]:
    effect = np.log2(strength[1] / strength[0])
    return {"strength": strength[0], "log2fc": effect, "change": _change(effect)}


def _stripes(ctcf: pd.DataFrame, effects: Effects) -> pd.DataFrame:
    bins = effects.reference.bins
    at, direction = ctcf["bin"].to_numpy(), ctcf["direction"].to_numpy()
    flank = in_bins(bins, _FLANK_BP)
    own, *flanks = (
        _means(_sums(effects, arms(bins, at, direction, rows)))
        for rows in ((0, 1), (-flank - 1, -1), (2, flank + 2))
    )
    return as_bedpe(bins, arms(bins, at, direction)).assign(
        anchor=bins.locate(at)[1] + bins.resolution // 2,
        direction=words(direction, "down", "up"),
        edit=ctcf["edit"].to_numpy(),
        **_strengths(own / np.sqrt(flanks[0] * flanks[1])),
    )


def _loops(ctcf: pd.DataFrame, effects: Effects) -> pd.DataFrame:
    """The pairs of convergent sites that stand out."""
    bins, width = effects.reference.bins, effects.reference.band.shape[1]
    down, up = (np.unique(ctcf["bin"][ctcf["direction"] == way]) for way in (DOWN, UP))
    inner = in_bins(bins, _LOOP_BP)
    outer = 2 * inner + 1
    first, stop = np.searchsorted(up, [down + outer, down + width])
    pairs = [(i, j) for i, a, b in zip(down, first, stop, strict=True) for j in up[a:b]]
    top, left = np.array(pairs, np.int64).reshape(-1, 2).T
    top, left = (ends[bins.chrom_of(top) == bins.chrom_of(left)] for ends in (top, left))
    centre, hole, around = (
        _clipped(bins, top, (top - flank, top + flank + 1, left - flank, left + flank + 1))
        for flank in (0, inner, outer)
    )
    ring = _sums(effects, around) - _sums(effects, hole)
    strength = _means(_sums(effects, centre)) / _means(ring)
    table = as_bedpe(bins, centre).assign(
        log2fc_contact=effects.of_boxes(centre), **_strengths(strength)
    )
    return table[strength.max(axis=0) >= _LEAST_LOOP].reset_index(drop=True)


def _boundaries(effects: Effects, edited: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The dips in either condition's insulation, and the domains between those of the reference."""
    bins = effects.reference.bins
    every = np.arange(len(bins))
    diamonds = _clipped(bins, every, (every - DIAMOND, every, every, every + DIAMOND))
    insulation = np.nan_to_num(np.log2(_means(_sums(effects, diamonds))))
    dips = np.zeros(insulation.shape)
    for own, values in zip(dips, insulation, strict=True):
        at, found = signal.find_peaks(-values, prominence=_LEAST_BOUNDARY, wlen=4 * DIAMOND + 1)
        own[at] = found["prominences"]
    at, delta = np.flatnonzero(dips.any(axis=0)), insulation[1] - insulation[0]
    boundaries = as_bed(bins, at, at + 1).assign(
        strength_reference=dips[0, at],
        strength_test=dips[1, at],
        delta=delta[at],
        planted=np.isin(at, edited[:, None] + np.arange(-2, 4)),
        change=_change(delta[at], "weaker", "stronger"),
    )
    edges = np.union1d(np.flatnonzero(dips[0]), bins.offsets)
    start, stop = edges[:-1], edges[1:]
    effect = effects.of_boxes(boxes("", (start, stop, start, stop), 1.0))
    domains = as_bed(bins, start, stop).assign(log2fc=effect, planted=False, change=_change(effect))
    return boundaries, domains

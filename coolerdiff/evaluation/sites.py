"""The CTCF and loading sites of the extrusion model, and the edits of the test condition."""

import numpy as np
import pandas as pd

from coolerdiff.evaluation.changes import Chooser
from coolerdiff.evaluation.genome import Genome
from coolerdiff.evaluation.settings import Extrusion

DOWN, UP = 1, -1
_LEAST_GAP_BP = 30_000
_HOLD, _PAIR_HOLD, _PAIRED = (0.1, 0.9), (0.85, 0.99), 0.25
# Edits are made at strong sites, as in experiments, and far enough apart not to hide one another.
_STRONG, _APART_BP = 0.6, 1_000_000
_CLEAR_BP = 60_000  # Around a new site there is no other.
_MOVES_BP = (20_000, 80_000)
_BESIDE_BP, _PAIR_BP = 10_000, 20_000
_LOADS_AS_BP = 500_000


def place_sites(genome: Genome, model: Extrusion) -> pd.DataFrame:
    """A row for each site that either condition has.

    ``position`` is in bp along all bins. A CTCF site's ``direction`` is that of its stripe, and it
    stops a share ``reference`` or ``test`` of the cohesins that come from there. A loading site has
    direction 0, and loads as much as so many bp of other chromatin. ``edit`` is the planted kind.
    """
    rng, bins = np.random.default_rng([model.seed, 9]), genome.bins
    length = len(bins) * bins.resolution
    gaps = rng.exponential(model.ctcf_spacing - _LEAST_GAP_BP, length // _LEAST_GAP_BP)
    position = np.cumsum(gaps + _LEAST_GAP_BP).astype(np.int64)
    position = position[position < length - _PAIR_BP]
    paired = rng.random(len(position)) < _PAIRED
    hold = rng.uniform(*_HOLD, int(np.sum(~paired)))
    single = _sites(position[~paired], rng.choice([UP, DOWN], len(hold)), hold, hold)
    ctcf = pd.concat([single, _pairs(position[paired], rng)], ignore_index=True)
    loading = rng.integers(0, length, length // model.loading_spacing)
    rows = [ctcf, _sites(loading, 0, _LOADS_AS_BP, _LOADS_AS_BP)]

    wide = np.flatnonzero(np.diff(position) >= 2 * _CLEAR_BP)
    strong, pairs, clear = (
        _spaced(at, genome, rng)
        for at in (
            ctcf["position"][ctcf["reference"] >= _STRONG].to_numpy(),
            position[paired],
            (position[wide] + position[wide + 1]) // 2,
        )
    )
    choose, free = Chooser(model, rng), np.ones(len(clear), bool)

    def places(kind: str, candidates: np.ndarray) -> np.ndarray:
        chosen = choose.some(kind, free & (candidates >= 0))
        free[chosen] = False
        return candidates[chosen]

    def edited(kind: str, *positions: np.ndarray, removed: bool = True) -> pd.DataFrame:
        chosen = ctcf["position"].isin(np.concatenate(positions))
        ctcf.loc[chosen, "edit"] = kind
        before = ctcf[chosen]
        ctcf.loc[chosen & removed, "test"] = 0.0
        return before

    at = places("boundaries_deleted", pairs)
    edited("boundaries_deleted", at, at + _PAIR_BP)
    at = np.sort(places("boundaries_moved", pairs))
    old = edited("boundaries_moved", at, at + _PAIR_BP)
    move = np.tile(rng.choice([UP, DOWN], len(at)) * rng.integers(*_MOVES_BP, len(at)), 2)
    rows.append(old.assign(reference=0.0, position=old["position"] + move))
    new = _pairs(places("boundaries_added", clear), rng)
    rows.append(new.assign(reference=0.0, edit="boundaries_added"))
    edited("ctcf_deleted", places("ctcf_deleted", strong))
    old = edited("ctcf_inverted", places("ctcf_inverted", strong))
    rows.append(old.assign(reference=0.0, direction=-old["direction"]))
    at = places("ctcf_added", clear)
    hold = rng.uniform(_STRONG, _HOLD[1], len(at))
    rows.append(_sites(at, rng.choice([UP, DOWN], len(at)), 0, hold, "ctcf_added"))
    old = edited("loading", places("loading", strong), removed=False)
    at = (old["position"] + _BESIDE_BP * old["direction"]).to_numpy()
    rows.append(_sites(at, 0, 0, _LOADS_AS_BP, "loading"))
    rows.append(_sites(places("fountains", clear), 0, 0, _LOADS_AS_BP, "fountains"))

    sites = pd.concat(rows, ignore_index=True)
    sites.loc[sites["direction"] != 0, "test"] *= model.amount("ctcf") or 1
    return sites


def _sites(
    position: np.ndarray,
    direction: np.ndarray | int,
    reference: np.ndarray | float,
    test: np.ndarray | float,
    edit: str = "none",
) -> pd.DataFrame:
    table = {"position": position, "direction": direction, "reference": reference, "test": test}
    return pd.DataFrame(table).astype({"reference": float, "test": float}).assign(edit=edit)


def _pairs(position: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Two strong sites back to back, as at most boundaries."""
    hold = rng.uniform(*_PAIR_HOLD, 2 * len(position))
    direction = np.repeat([UP, DOWN], len(position))
    return _sites(np.r_[position, position + _PAIR_BP], direction, hold, hold)


def _spaced(position: np.ndarray, genome: Genome, rng: np.random.Generator) -> np.ndarray:
    """For every other stretch of the genome, one of its positions in a mappable bin, or -1."""
    bins = genome.bins
    chrom = bins.chrom_of(position // bins.resolution)
    along = position - bins.offsets[chrom] * bins.resolution
    stretch, within = np.divmod(position, 2 * _APART_BP)
    fit = (within >= _APART_BP) & (along >= _APART_BP) & (along < bins.lengths[chrom] - _APART_BP)
    fit &= genome.visibility[position // bins.resolution] > 0
    found = np.full(len(bins) * bins.resolution // (2 * _APART_BP) + 1, -1)
    order = rng.permutation(np.flatnonzero(fit))
    found[stretch[order]] = position[order]
    return found

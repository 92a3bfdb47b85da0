"""Choosing where the test condition differs from the reference."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.evaluation.genome import Genome, boxes, in_bins, segment_edges
from coolerdiff.evaluation.settings import Libraries, Realistic
from coolerdiff.io.bins import Bins

COPIES = {"monosomy": 1, "trisomy": 3, "deletion": 1, "gain": 3}
_SMALLEST_DOMAIN = 4  # Bins; a smaller one has hardly a pixel past the ignored diagonals.
_SHIFT = 0.3  # Of a compartment value of 0.25 to 0.75, so that it stays on its side.
_BLOCK_BP = 2_000_000
_COPY_NUMBER_BP = 3_000_000


@dataclass(frozen=True)
class Changes:
    """What is planted.

    Attributes
    ----------
    features
        The genome's, with stripes and trans blocks, and the log2 fold change ``planted`` in each.
    compartment
        Each bin's value in the test condition, before any change of strength.
    segments
        Stretches of bins ``top`` to ``bottom``, of a ``kind`` in ``COPIES``, far or visibility.
    breakpoints
        The first bin after each break of a reciprocal translocation, or nothing.
    """

    features: pd.DataFrame
    compartment: np.ndarray
    segments: pd.DataFrame
    breakpoints: tuple[int, ...]


class Chooser:
    def __init__(self, model: Libraries, rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng

    def some(self, kind: str, eligible: np.ndarray, share: float = 0.25) -> np.ndarray:
        """Places for a kind. A number that the user did not give shrinks to a share of the room."""
        number, room = int(self.model.amount(kind)), int(eligible.sum())
        if self.model.planted.get(kind) is None:
            number = min(number, int(np.ceil(share * room)))
        if number > room:
            raise InputError(
                f"{number:,} {kind} were asked for, but this genome has room for {room:,}; "
                "ask for fewer, or for longer chromosomes"
            )
        return self.rng.choice(np.flatnonzero(eligible), number, replace=False)

    def folds(
        self, kind: str, eligible: np.ndarray, fold: float, share: float = 0.25
    ) -> np.ndarray:
        """A log2 fold change for each candidate: up and down in turn for the chosen, else 0."""
        log2fc, chosen = np.zeros(len(eligible)), self.some(kind, eligible, share)
        log2fc[chosen] = np.log2(fold) * (-1) ** np.arange(len(chosen))
        return log2fc


def plant(genome: Genome, model: Realistic, rng: np.random.Generator) -> Changes:
    """A domain takes part in one kind of change at most, so that none hides another."""
    choose, domains, loops = Chooser(model, rng), genome.domains, genome.loops
    sizes = (domains["bottom"] - domains["top"]).to_numpy()
    free = sizes >= _SMALLEST_DOMAIN
    domains = domains.assign(planted=choose.folds("domains", free, model.domain_fold))
    changed = domains["planted"].to_numpy() != 0
    free &= ~changed

    value = genome.compartment[domains["top"]]
    switched = choose.some("switches", free)
    value[switched], free[switched] = -value[switched], False
    shifted = choose.some("shifts", free)
    value[shifted] += _SHIFT * np.sign(value[shifted]) * np.where(abs(value[shifted]) > 0.5, -1, 1)
    free[shifted] = False

    width = in_bins(genome.bins, model.loop_width)
    striped = choose.folds("stripes", free & (sizes > 3 * width), model.fold)
    free &= striped == 0
    before = np.searchsorted(domains["top"], genome.boundaries["top"])
    crossing = choose.folds("boundaries", free[before] & free[before + 1], model.boundary_fold)

    outside = ~np.repeat(changed, sizes)[loops["bottom"] - 1]
    visible = genome.visibility[loops["top"]] * genome.visibility[loops["left"]] > 0
    features = [
        domains,
        genome.boundaries.assign(planted=crossing),
        loops.assign(planted=choose.folds("loops", outside & visible, model.fold, share=1)),
        _stripes(domains[striped != 0], striped[striped != 0], width, rng),
        _blocks(genome.bins, choose, model.fold),
    ]
    return Changes(
        pd.concat(features, ignore_index=True),
        np.repeat(value, sizes),
        _segments(genome.bins, choose),
        _breakpoints(genome.bins, rng) if model.amount("translocation") else (),
    )


def _stripes(
    domains: pd.DataFrame, planted: np.ndarray, width: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Along either edge of a domain. One condition has the stripe, and the other has none."""
    start, stop = domains["top"].to_numpy(), domains["bottom"].to_numpy()
    along_row = (start, start + width, start + width, stop)
    along_column = (start, stop - width, stop - width, stop)
    corners = np.where(rng.random(len(start)) < 0.5, along_row, along_column)
    return boxes("stripe", corners, 2 ** -planted.clip(max=0)).assign(planted=planted)


def _blocks(bins: Bins, choose: Chooser, fold: float) -> pd.DataFrame:
    edges = segment_edges(bins, _BLOCK_BP, choose.rng)
    whole = np.flatnonzero(np.diff(edges) >= np.median(np.diff(edges)) / 2)
    drawn = choose.rng.choice(whole, (20 * int(choose.model.amount("blocks")), 2))
    row, col = np.unique(np.sort(drawn), axis=0).T
    in_trans = bins.chrom_of(edges[row]) != bins.chrom_of(edges[col])
    pairs = boxes("block", (edges[row], edges[row + 1], edges[col], edges[col + 1]), 1.0)
    planted = choose.folds("blocks", in_trans, fold, share=1)
    return pairs.assign(planted=planted)[planted != 0]


def _segments(bins: Bins, choose: Chooser) -> pd.DataFrame:
    model, rows = choose.model, []
    taken = np.zeros(len(bins), bool)
    for kind in ("monosomy", "trisomy"):
        for chrom in choose.some(kind, ~taken[bins.offsets[:-1]], share=1):
            rows.append((kind, *bins.offsets[chrom : chrom + 2]))
            taken[slice(*rows[-1][1:])] = True
    wanted = [(kind, model.amount(kind)) for kind in ("deletion", "gain", "far", "visibility")]
    wanted += [(("gain", "deletion")[k % 2], _COPY_NUMBER_BP) for k in range(model.copy_number)]
    chrom_end = np.repeat(bins.offsets[1:], np.diff(bins.offsets))
    for kind, length in (item for item in wanted if item[1]):
        size = in_bins(bins, length)
        margin = size // 10 + 1  # So that both of its ends can be seen.
        first = np.flatnonzero(np.arange(len(bins)) + size + 2 * margin <= chrom_end)
        used = np.concatenate([[0], taken.cumsum()])
        first = first[used[first + size + 2 * margin] == used[first]]
        if not len(first):
            raise InputError(
                f"this genome has no room left for a {kind} segment of {length:,.0f} bp; "
                "ask for less, or for longer chromosomes"
            )
        start = choose.rng.choice(first) + margin
        rows.append((kind, start, start + size))
        taken[start : start + size] = True
    table = pd.DataFrame(rows, columns=["kind", "top", "bottom"])
    return table.astype({"top": int, "bottom": int}).sort_values("top", ignore_index=True)


def _breakpoints(bins: Bins, rng: np.random.Generator) -> tuple[int, ...]:
    """In the middle halves of the two longest chromosomes."""
    sizes = np.diff(bins.offsets)
    if len(sizes) < 2:
        raise InputError("a translocation needs two chromosomes")
    chroms = np.sort(np.argsort(-sizes, kind="stable")[:2])
    return tuple(int(bins.offsets[k] + sizes[k] * rng.uniform(0.25, 0.75)) for k in chroms)

"""Differences in copy number, and other runs of bins whose change the model took out."""

from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.model import Model, side_difference
from coolerdiff.normalization.trans import TransModel

_LOST_BINS, _SHIFTED_BINS = 3, 8
# Three copies against two are 0.58 apart.
_SHIFT = 0.45
# Smaller log2 ratios are not listed: whole chromosomes differ by nearly this much in visibility.
_LEAST_RATIO = 0.35
# A region's ratio is believed if it rests on this many reads in each sample.
_LEAST_READS = 200


def copy_number(level: FittedLevel, model: Model, contrast: Contrast) -> pd.DataFrame:
    """Where the sides differ in copy number: ``chrom start end log2_ratio``, in genome order.

    The ratio is relative to most of the genome. It is infinite for a region that one side lacks.
    """
    ratio = side_difference(np.log2(model.copies, dtype=float), contrast)
    ratio[np.abs(ratio) < _LEAST_RATIO / 2] = 0
    for region, own in zip(level.fitted, _region_ratios(level, model, contrast), strict=True):
        ratio[slice(*region["bins"])] += own
    for bins, lacking in level.absent:
        reference, test = (lacking[list(side.members)].all() for side in contrast.sides)
        if reference != test:
            ratio[slice(*bins)] = np.inf if reference else -np.inf
    edges = np.union1d(np.flatnonzero(ratio[1:] != ratio[:-1]) + 1, level.bins.offsets)
    listed = np.abs(ratio[edges[:-1]]) >= _LEAST_RATIO
    first, last = edges[:-1][listed], edges[1:][listed] - 1
    chrom, start, _ = level.bins.locate(first)
    columns = np.array(level.bins.names)[chrom], start, level.bins.locate(last)[2], ratio[first]
    return pd.DataFrame(dict(zip(("chrom", "start", "end", "log2_ratio"), columns, strict=True)))


def _region_ratios(level: FittedLevel, model: Model, contrast: Contrast) -> np.ndarray:
    """Each fitted region's log2 ratio outside its segments, as far as cis and trans both show."""
    regions = level.fitted
    if not regions or "log2_depth" not in regions[0]:
        return np.zeros(len(regions))
    starts, stops = np.array([region["bins"] for region in regions]).T
    ratios, near = (
        side_difference(np.array([region[name] for region in regions]), contrast)
        for name in ("log2_depth", "log2_near_depth")
    )
    ratios, near = (own - _typical(own, stops - starts) for own in (ratios, near))
    # Copies act at every distance. A chromosome that only lost far contacts has folded otherwise.
    ratios[near * np.sign(ratios) < np.abs(ratios) / 2] = 0
    chrom = level.bins.chrom_of(starts)
    reads = np.sum([report.trans for report in level.reports], axis=0).min(axis=1)
    # The trans reads of two chromosomes are the same reads, and those of arms are not kept apart.
    known = (reads[chrom] >= _LEAST_READS) & (np.bincount(chrom)[chrom] == 1)
    if known.sum() > 2:
        terms = TransModel.of(level, model, "joint").chromosomes[chrom[known]]
        trans = side_difference(terms, contrast) / np.log(2)
        trans -= _typical(trans, (stops - starts)[known])
        ratios[known] = np.median([ratios[known], trans, 0 * trans], axis=0)
    enough = np.array([region["least_reads"] >= _LEAST_READS for region in regions])
    return np.where(enough & (np.abs(ratios) >= _LEAST_RATIO / 2), ratios, 0)


def _typical(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted median. If it falls between two values, the one that is nearer to 0."""
    order = np.argsort(values)
    above = np.cumsum(weights[order]) - weights.sum() / 2
    middle = (values[order][np.searchsorted(above, 0, side)] for side in ("left", "right"))
    return float(min(middle, key=abs))


def bin_runs(model: Model, contrast: Contrast, bins: Bins) -> list[dict[str, Any]]:
    """Runs that are ``empty`` on one side only, or that have ``fewer`` reads there throughout."""
    ratio = model.factor_ratio(contrast)
    runs = []
    for side, other, sign in (
        (contrast.reference, contrast.test, 1),
        (contrast.test, contrast.reference, -1),
    ):
        empty = model.low[:, list(side.members)].all(axis=1)
        present = ~model.low[:, list(other.members)].any(axis=1)
        kinds: tuple[tuple[str, Any, Any, int], ...] = (
            ("empty", empty & present, model.low.all(axis=1), _LOST_BINS),
            ("fewer", sign * ratio > _SHIFT, ~model.testable, _SHIFTED_BINS),
        )
        for kind, marked, ignored, least in kinds:
            for first, last in _runs(marked, ignored, model.region_start, least):
                chrom, start, end = bins.locate(model.first + np.array([first, last]))
                place = {"chrom": bins.names[chrom[0]], "start": int(start[0]), "end": int(end[1])}
                runs.append({**place, "side": side.name, "reads": kind})
    return runs


def _runs(
    marked: np.ndarray, ignored: np.ndarray, region: np.ndarray, least: int
) -> list[tuple[int, int]]:
    """First and last bin of each run of ``least`` marked bins; ignored bins do not break one."""
    at = np.flatnonzero(marked)
    rank = np.cumsum(~ignored)[at]
    pieces = np.split(at, np.flatnonzero((np.diff(rank) > 1) | (np.diff(region[at]) != 0)) + 1)
    return [(int(piece[0]), int(piece[-1])) for piece in pieces if len(piece) >= least]

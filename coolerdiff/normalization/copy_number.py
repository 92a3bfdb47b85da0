"""Differences in copy number, and other runs of bins whose change the model took out."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage, special

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.model import Model
from coolerdiff.normalization.trans import TransModel
from coolerdiff.normalization.zoom import Zoom

_LOST_BINS, _SHIFTED_BINS = 3, 8
# Three copies against two are 0.58 apart.
_SHIFT = 0.45
# Smaller log2 ratios are not listed: whole chromosomes differ by nearly this much in visibility.
_LEAST_RATIO = 0.35
# A contig's ratio is believed if it rests on this many reads in each sample.
_LEAST_READS = 200
# Copies act once in cis and in trans. A chromosome that is seen better gains up to twice in cis.
_MOST_IN_CIS = 1.5
# Visibility follows the sequence, and so differs within chromosomes too. A whole one stays within
# this many standard deviations of the factors of their stretches, which have this size in bp or
# this part of a typical contig.
_VISIBILITY_SDS, _STRETCH_BP, _STRETCH_PART = 5, 1_000_000, 0.05
# Only the pixels inside a segment tell copies from visibility. In one no longer than a domain,
# folding changes those by up to this log2 ratio.
_DOMAIN_BP, _DOMAIN_CHANGE = 1_000_000, 0.75


def copy_number(zoom: Zoom, model: Model, contrast: Contrast) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Where the sides differ in copies, and where in coverage that visibility could also explain.

    Both are ``chrom start end log2_ratio``, in genome order. The ratio is relative to most of the
    genome. It is infinite for a contig that one side lacks.
    """
    ratio = contrast.difference(np.log2(model.copies, dtype=float))
    ratio[np.abs(ratio) < _LEAST_RATIO / 2] = 0
    lengths = np.diff(_edges(ratio, zoom))
    short = np.repeat(lengths * zoom.resolution < _DOMAIN_BP, lengths)
    doubtful = short & (np.abs(ratio) < _DOMAIN_CHANGE) & ~model.elsewhere
    copies, coverage = np.where(doubtful, 0, ratio), np.where(doubtful, ratio, 0)
    for contig, own, sure in zip(zoom.fitted, *_contig_ratios(zoom, model, contrast), strict=True):
        (copies if sure else coverage)[slice(*contig["bins"])] += own
    for bins, lacking in zoom.absent:
        reference, test = (lacking[list(side.members)].all() for side in contrast.sides)
        if reference != test:
            copies[slice(*bins)] = np.inf if reference else -np.inf
    return _segments(copies, zoom), _segments(coverage, zoom)


def _edges(ratio: np.ndarray, zoom: Zoom) -> np.ndarray:
    return np.union1d(np.flatnonzero(ratio[1:] != ratio[:-1]) + 1, zoom.bins.offsets)


def _segments(ratio: np.ndarray, zoom: Zoom) -> pd.DataFrame:
    edges = _edges(ratio, zoom)
    listed = np.abs(ratio[edges[:-1]]) >= _LEAST_RATIO
    first, last = edges[:-1][listed], edges[1:][listed] - 1
    chrom, start, _ = zoom.bins.locate(first)
    columns = np.array(zoom.bins.names)[chrom], start, zoom.bins.locate(last)[2], ratio[first]
    return pd.DataFrame(dict(zip(("chrom", "start", "end", "log2_ratio"), columns, strict=True)))


def _contig_ratios(zoom: Zoom, model: Model, contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
    """Each fitted contig's log2 ratio outside its segments, as far as cis and trans both show,
    and whether that is more than visibility can give.
    """
    contigs = zoom.fitted
    if not contigs or "log2_depth" not in contigs[0]:
        return np.zeros(len(contigs)), np.zeros(len(contigs), bool)
    starts, stops = np.array([contig["bins"] for contig in contigs]).T
    ratios, near = (
        contrast.difference(np.array([contig[name] for contig in contigs]))
        for name in ("log2_depth", "log2_near_depth")
    )
    ratios, near = (own - _typical(own, stops - starts) for own in (ratios, near))
    # Copies act at every distance. A chromosome that only lost far contacts has folded otherwise.
    ratios[near * np.sign(ratios) < np.abs(ratios) / 2] = 0
    chrom, cis = zoom.bins.chrom_of(starts), ratios.copy()
    reads = zoom.trans.min(axis=1)
    # The trans reads of two chromosomes are the same reads, and those of arms are not kept apart.
    known = (reads[chrom] >= _LEAST_READS) & (np.bincount(chrom)[chrom] == 1)
    if known.sum() > 2:
        terms = TransModel.of(zoom, model, "joint").chromosomes[chrom[known]]
        trans = contrast.difference(terms) / np.log(2)
        trans -= _typical(trans, (stops - starts)[known])
        ratios[known] = np.median([ratios[known], trans, 0 * trans], axis=0)
    enough = np.array([contig["least_reads"] >= _LEAST_READS for contig in contigs])
    stretch = min(_STRETCH_BP / zoom.resolution, _STRETCH_PART * _typical(*[stops - starts] * 2))
    limit = _VISIBILITY_SDS * _visibility_sd(model, contrast, max(round(stretch), 1))
    sure = np.abs(ratios) > np.maximum(limit, np.abs(cis) / _MOST_IN_CIS)
    return np.where(enough & (np.abs(ratios) >= _LEAST_RATIO / 2), ratios, 0), sure


def _visibility_sd(model: Model, contrast: Contrast, n_bins: int) -> float:
    """How much the log2 ratio of the bin factors varies between stretches of so many bins."""
    ratio = model.factor_ratio(contrast)[model.testable]
    means = ndimage.uniform_filter1d(ratio, n_bins)
    return float(np.median(np.abs(means - np.median(means))) / special.ndtri(0.75))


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
            for first, last in _runs(marked, ignored, model.contig_start, least):
                chrom, start, end = bins.locate(model.first + np.array([first, last]))
                place = {"chrom": bins.names[chrom[0]], "start": int(start[0]), "end": int(end[1])}
                runs.append({**place, "side": side.name, "reads": kind})
    return runs


def _runs(
    marked: np.ndarray, ignored: np.ndarray, contig: np.ndarray, least: int
) -> list[tuple[int, int]]:
    """First and last bin of each run of ``least`` marked bins; ignored bins do not break one."""
    at = np.flatnonzero(marked)
    rank = np.cumsum(~ignored)[at]
    pieces = np.split(at, np.flatnonzero((np.diff(rank) > 1) | (np.diff(contig[at]) != 0)) + 1)
    return [(int(piece[0]), int(piece[-1])) for piece in pieces if len(piece) >= least]

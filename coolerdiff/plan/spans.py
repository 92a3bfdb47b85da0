"""Cutting a run into units of work: spans of whole chromosomes, at one resolution each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Experiment
from coolerdiff.experiment.samples import Genome
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.source import Source
from coolerdiff.plan.survey import sources_at
from coolerdiff.units import format_bp

# Small chromosomes are grouped into spans of so many stored pixels, bins, or chromosomes to fit.
_SPAN_PIXELS, _SPAN_BINS, _SPAN_CHROMOSOMES = 4_000_000, 1_000_000, 500


class Region(NamedTuple):
    """The bins ``start:stop``, which are fitted alone."""

    name: str
    start: int
    stop: int


@dataclass(frozen=True)
class Span:
    """The rows ``first:stop`` of one resolution. ``size`` counts their stored pixels,
    which all lie in the rows ``filled``.
    """

    bins: Bins
    sources: list[Source]
    first: int
    stop: int
    regions: list[Region]
    blacklist: np.ndarray
    size: int
    filled: tuple[int, int]

    @property
    def resolution(self) -> int:
        return self.bins.resolution

    @property
    def label(self) -> str:
        first, last = self.bins.chrom_of(np.array([self.first, self.stop - 1]))
        names = self.bins.names
        chroms = names[first] if first == last else f"{names[first]} to {names[last]}"
        return f"{chroms} at {format_bp(self.resolution)}"

    @property
    def key(self) -> str:
        return f"{self.resolution}-{self.first}"

    def job(self, key: Key, function: Callable[..., Any], *args: Any) -> Job:
        """``function(span, *args)``, whose result is kept under ``key.of(span)``."""
        return Job(key.of(self), self.label, function, (self, *args), self.size)

    def blacklisted(self) -> np.ndarray:
        mask = np.zeros(self.stop - self.first, bool)
        for start, stop in self.blacklist - self.first:
            mask[start:stop] = True
        return mask


FINEST = Key[list[Span]]("finest")
"""The spans of the finest pixels, for a job at another resolution that has to read them."""


def cut_spans(
    experiment: Experiment,
    genome: Genome,
    resolution: int,
    view: pd.DataFrame | None,
    blacklist: pd.DataFrame | None,
) -> list[Span]:
    bins = Bins(genome.chromsizes, resolution)
    sources = sources_at(experiment.samples, resolution)
    sizes = _sizes(sources, bins)
    regions = _regions(bins, view)
    starts = np.array([region.start for region in regions])
    rows = [] if blacklist is None else blacklist[["chrom", "start", "end"]].itertuples(index=False)
    listed = np.array([bins.extent(*row) for row in rows], np.int64).reshape(-1, 2)

    spans = []
    for begin, end in pairwise(_cuts(sizes.tolist(), np.diff(bins.offsets).tolist())):
        first, stop = int(bins.offsets[begin]), int(bins.offsets[end])
        own = regions[slice(*np.searchsorted(starts, [first, stop]))]
        own_listed = listed[(listed[:, 0] >= first) & (listed[:, 0] < stop)]
        size, filled = _stored(sizes, bins, first, stop)
        spans.append(Span(bins, sources, first, stop, own, own_listed, size, filled))
    return spans


def reading(spans: list[Span], sources: list[Source]) -> list[Span]:
    """The same spans of other sources, in which a trans pixel may lie in the other bin's row."""
    bins = spans[0].bins
    sizes, moved = _sizes(sources, bins), []
    for span in spans:
        size, filled = _stored(sizes, bins, span.first, span.stop)
        moved.append(replace(span, sources=sources, size=size, filled=filled))
    return moved


def _sizes(sources: list[Source], bins: Bins) -> np.ndarray:
    return np.sum([source.pixels_by_chromosome(bins.chromsizes) for source in sources], axis=0)


def _stored(sizes: np.ndarray, bins: Bins, first: int, stop: int) -> tuple[int, tuple[int, int]]:
    """A span's ``size`` and ``filled``, from the stored pixels of each chromosome."""
    begin, end = np.searchsorted(bins.offsets, [first, stop])
    return int(sizes[begin:end].sum()), bins.filled(sizes[begin:end], begin)


def _cuts(pixels: Sequence[int], bins: Sequence[int]) -> list[int]:
    cuts, load = [0], 0.0
    for index, (n_pixels, n_bins) in enumerate(zip(pixels, bins, strict=True)):
        more = n_pixels / _SPAN_PIXELS + n_bins / _SPAN_BINS + (n_pixels > 0) / _SPAN_CHROMOSOMES
        if load and load + more > 1:
            cuts.append(index)
            load = 0
        load += more
    return [*cuts, len(pixels)]


def _regions(bins: Bins, view: pd.DataFrame | None) -> list[Region]:
    if view is None:
        edges = bins.offsets.tolist()
        return list(map(Region, bins.names, edges, edges[1:]))
    regions = []
    for chrom, start, end, name in view[["chrom", "start", "end", "name"]].itertuples(index=False):
        first, last = bins.extent(chrom)
        # A bin goes to the region that holds its middle, so neighbours never share one.
        lo, hi = (
            first + (2 * int(x) + bins.resolution) // (2 * bins.resolution) for x in (start, end)
        )
        regions.append(
            Region(name, min(lo, last - 1), last if end >= bins.chromsizes[chrom] else hi)
        )
    return regions

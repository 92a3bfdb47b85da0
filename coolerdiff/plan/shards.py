"""Cutting a run into units of work: shards of whole chromosomes, at one resolution each."""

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

# Small chromosomes are grouped into shards of so many stored pixels, bins, or chromosomes to fit.
_SHARD_PIXELS, _SHARD_BINS, _SHARD_CHROMOSOMES = 4_000_000, 1_000_000, 500


class Contig(NamedTuple):
    """The bins ``start:stop``, which are fitted alone."""

    name: str
    start: int
    stop: int


@dataclass(frozen=True)
class Shard:
    """The rows ``first:stop`` of one resolution. ``size`` counts their stored pixels,
    which all lie in the rows ``filled``.
    """

    bins: Bins
    sources: list[Source]
    first: int
    stop: int
    contigs: list[Contig]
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
        """``function(shard, *args)``, whose result is kept under ``key.of(shard)``."""
        return Job(key.of(self), self.label, function, (self, *args), self.size)

    def blacklisted(self) -> np.ndarray:
        mask = np.zeros(self.stop - self.first, bool)
        for start, stop in self.blacklist - self.first:
            mask[start:stop] = True
        return mask


FINEST = Key[list[Shard]]("finest")
"""The shards of the finest pixels, for a job at another resolution that has to read them."""


def cut_shards(
    experiment: Experiment,
    genome: Genome,
    resolution: int,
    view: pd.DataFrame | None,
    blacklist: pd.DataFrame | None,
) -> list[Shard]:
    bins = Bins(genome.chromsizes, resolution)
    sources = sources_at(experiment.samples, resolution)
    sizes = _sizes(sources, bins)
    contigs = _contigs(bins, view)
    starts = np.array([contig.start for contig in contigs])
    rows = [] if blacklist is None else blacklist[["chrom", "start", "end"]].itertuples(index=False)
    listed = np.array([bins.extent(*row) for row in rows], np.int64).reshape(-1, 2)

    shards = []
    for begin, end in pairwise(_cuts(sizes.tolist(), np.diff(bins.offsets).tolist())):
        first, stop = int(bins.offsets[begin]), int(bins.offsets[end])
        own = contigs[slice(*np.searchsorted(starts, [first, stop]))]
        own_listed = listed[(listed[:, 0] >= first) & (listed[:, 0] < stop)]
        size, filled = _stored(sizes, bins, first, stop)
        shards.append(Shard(bins, sources, first, stop, own, own_listed, size, filled))
    return shards


def reading(shards: list[Shard], sources: list[Source]) -> list[Shard]:
    """The same shards of other sources, in which a trans pixel may lie in the other bin's row."""
    bins = shards[0].bins
    sizes, moved = _sizes(sources, bins), []
    for shard in shards:
        size, filled = _stored(sizes, bins, shard.first, shard.stop)
        moved.append(replace(shard, sources=sources, size=size, filled=filled))
    return moved


def _sizes(sources: list[Source], bins: Bins) -> np.ndarray:
    return np.sum([source.pixels_by_chromosome(bins.chromsizes) for source in sources], axis=0)


def _stored(sizes: np.ndarray, bins: Bins, first: int, stop: int) -> tuple[int, tuple[int, int]]:
    """A shard's ``size`` and ``filled``, from the stored pixels of each chromosome."""
    begin, end = np.searchsorted(bins.offsets, [first, stop])
    return int(sizes[begin:end].sum()), bins.filled(sizes[begin:end], begin)


def _cuts(pixels: Sequence[int], bins: Sequence[int]) -> list[int]:
    cuts, load = [0], 0.0
    for index, (n_pixels, n_bins) in enumerate(zip(pixels, bins, strict=True)):
        more = n_pixels / _SHARD_PIXELS + n_bins / _SHARD_BINS + (n_pixels > 0) / _SHARD_CHROMOSOMES
        if load and load + more > 1:
            cuts.append(index)
            load = 0
        load += more
    return [*cuts, len(pixels)]


def _contigs(bins: Bins, view: pd.DataFrame | None) -> list[Contig]:
    if view is None:
        edges = bins.offsets.tolist()
        return list(map(Contig, bins.names, edges, edges[1:]))
    contigs = []
    for chrom, start, end, name in view[["chrom", "start", "end", "name"]].itertuples(index=False):
        first, last = bins.extent(chrom)
        # A bin goes to the contig that holds its middle, so neighbours never share one.
        lo, hi = (
            first + (2 * int(x) + bins.resolution) // (2 * bins.resolution) for x in (start, end)
        )
        contigs.append(
            Contig(name, min(lo, last - 1), last if end >= bins.chromsizes[chrom] else hi)
        )
    return contigs

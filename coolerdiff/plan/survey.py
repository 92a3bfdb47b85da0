"""A quick look at a few rows of the inputs, before any work is done."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from coolerdiff.block import Block
from coolerdiff.experiment.samples import Genome, Sample, libraries
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.reader import fractional_counts, read_blocks, row_sizes
from coolerdiff.io.cool.source import Source

_CHROMOSOMES, _STRIPES = 3, 6
_PIXELS_FOR_DEPTH = 150_000
_SLICES, _SLICE = 8, 30_000
_AROUND_TEN = range(8, 13)


def sources_at(samples: Sequence[Sample], resolution: int) -> list[Source]:
    return [
        replace(source, summed=True) if k else source
        for sample in samples
        for k, library in enumerate(libraries([sample]))
        if (source := library.source_for(resolution))
    ]


def require_whole_counts(source: Source) -> None:
    """Catch a normalized map at once. The reader checks every pixel later."""
    with source.open() as tables:
        for start in np.linspace(0, source.n_pixels, 4, endpoint=False, dtype=int).tolist():
            counts = tables.counts(start, min(start + 10_000, source.n_pixels))
            if (np.floor(counts) < counts).any():
                raise fractional_counts(source)


def depth_ten_out(samples: Sequence[Sample], genome: Genome, resolution: int) -> float:
    """The mean count of a pixel some ten diagonals out, in rows that have reads."""
    reads = cells = 0.0
    bins = Bins(genome.chromsizes, resolution)
    for block, n_bins, _ in _stripes(sources_at(samples, resolution), bins, _PIXELS_FOR_DEPTH):
        distance = block.cols - block.rows()
        reads += block.counts[(distance >= _AROUND_TEN[0]) & (distance <= _AROUND_TEN[-1])].sum()
        filled = block.first + np.flatnonzero(np.diff(block.indptr))
        cells += sum(int(np.sum(filled + d < n_bins)) for d in _AROUND_TEN)
    if cells:
        return float(reads / cells / len(samples))
    # With no chromosome that long, a coarser resolution would be no better.
    return np.inf if np.diff(bins.offsets).max() <= _AROUND_TEN[-1] else 0.0


def tested_share(sources: list[Source], bins: Bins, min_count: float) -> float:
    """Cis pixels with that mean count, for each stored pixel."""
    deep = stored = 0.0
    for block, _, size in _stripes(sources, bins, _PIXELS_FOR_DEPTH):
        deep += np.count_nonzero(block.counts.sum(axis=1) >= min_count * block.counts.shape[1])
        stored += size
    return deep / max(stored, 1)


def reads(source: Source) -> float:
    """The sum of its counts: exact in a small map, and estimated in a large one."""
    edges = np.linspace(0, source.n_pixels, _SLICES + 1, dtype=int).tolist()
    with source.open() as tables:
        means = [
            (stop - start) * tables.counts(start, min(stop, start + _SLICE)).mean()
            for start, stop in pairwise(edges)
            if start < stop
        ]
    return float(sum(means))


def finest_stripes(
    samples: Sequence[Sample], genome: Genome, budget: int
) -> Iterator[tuple[Block, int]]:
    """Runs of rows at the finest resolution that all can give, with their chromosomes' bins."""
    finest = np.lcm.reduce([min(sample.levels) for sample in libraries(samples)])
    bins = Bins(genome.chromsizes, int(finest))
    for block, n_bins, _ in _stripes(sources_at(samples, bins.resolution), bins, budget):
        yield block, n_bins


def _stripes(sources: list[Source], bins: Bins, budget: int) -> Iterator[tuple[Block, int, int]]:
    """Runs of rows spread over the fullest chromosomes, as blocks of cis pixels.

    Each comes with its chromosome's size in bins, and the number of stored pixels behind it.
    """
    sizes = np.zeros(len(bins.names), np.int64)
    for source in sources:
        sizes += source.pixels_by_chromosome(bins.chromsizes)
    fullest = [c for c in np.argsort(-sizes, kind="stable")[:_CHROMOSOMES] if sizes[c]]
    for chrom in fullest:
        start, stop = bins.offsets[chrom : chrom + 2].tolist()
        reached = np.r_[0, np.cumsum(row_sizes(sources, bins, start, stop))]
        n_stripes = 1 if reached[-1] * len(fullest) <= budget else _STRIPES
        for begin in np.arange(n_stripes) * (reached[-1] / n_stripes):
            end = min(begin + budget / len(fullest) / n_stripes, reached[-1])
            first = start + int(np.searchsorted(reached, begin, side="right")) - 1
            last = start + int(np.searchsorted(reached, end))
            for block in read_blocks(sources, bins, first, last, 2 * budget, cis_only=True):
                stored = reached[block.stop - start] - reached[block.first - start]
                yield block.crop(start, stop), stop - start, stored

"""A quick look at a few rows of the inputs, before any work is done."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from coolerdiff.block import Block
from coolerdiff.experiment.samples import Genome, Sample, libraries
from coolerdiff.io.bins import Bins, chrom_map
from coolerdiff.io.cool.reader import fractional_counts, read_blocks, row_sizes
from coolerdiff.io.cool.source import Source

_CHROMOSOMES, _STRIPES = 3, 6
_PIXELS_FOR_DEPTH = 150_000
_SLICES, _SLICE = 8, 30_000
_AROUND_TEN = range(8, 13)
# Depth is judged in windows of so many rows, which even out chance and the bias of single bins.
_WINDOW = 20
# Along an ordinary map, rows vary a few times in their stored pixels and in their reads. Capture
# enriches a region a hundredfold or more.
_ENRICHED, _SHALLOW = 8, 0.1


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


def depth_ten_out(
    samples: Sequence[Sample], genome: Genome, resolution: int, view: pd.DataFrame | None = None
) -> float:
    """The mean count of a pixel some ten diagonals out, where the reads are.

    Stretches that are far shallower than the place of the median read do not count. After region
    capture, that is all but the captured regions.
    """
    bins, sources = Bins(genome.chromsizes, resolution), sources_at(samples, resolution)
    strata, found = _strata(sources, bins, view), [np.zeros((2, 0))]
    for stretches in strata:
        if stripes := list(_stripes(sources, bins, _PIXELS_FOR_DEPTH, stretches)):
            weight = stretches[:, 2].sum() / max(sum(stored for *_, stored in stripes), 1)
            found += [weight * _ten_out(block, n_bins) for block, n_bins, _ in stripes]
    reads, cells = np.hstack(found)
    if not len(cells):
        # With no region that long, a coarser resolution would be no better.
        longest = max((stop - start for own in strata for start, stop, _ in own), default=0)
        return np.inf if longest <= _AROUND_TEN[-1] else 0.0
    median = np.quantile(reads / cells, 0.5, weights=reads + 1e-9, method="inverted_cdf")
    deep = reads / cells >= _SHALLOW * median
    return float(reads[deep].sum() / cells[deep].sum() / len(samples))


def _ten_out(block: Block, n_bins: int) -> np.ndarray:
    """The reads and the cells some ten diagonals out, in each window of rows that have reads."""
    rows, filled = block.rows(), block.first + np.flatnonzero(np.diff(block.indptr))
    near = (block.cols - rows >= _AROUND_TEN[0]) & (block.cols - rows <= _AROUND_TEN[-1])
    cells = np.bincount(filled // _WINDOW, (filled[:, None] + _AROUND_TEN < n_bins).sum(axis=1))
    reads = np.bincount(rows[near] // _WINDOW, block.counts[near].sum(axis=1), len(cells))
    return np.stack([reads, cells])[:, cells > 0]


def _strata(sources: list[Source], bins: Bins, view: pd.DataFrame | None) -> list[np.ndarray]:
    """The view as stretches (start, stop, stored pixels): the ordinary ones, and the enriched.

    A captured region is so small that stripes spread over the genome would miss it.
    """
    windows = Bins(bins.chromsizes, _WINDOW * bins.resolution)
    sizes = row_sizes(sources, windows, 0, len(windows))
    chrom, start, _ = windows.locate(np.arange(len(windows)))
    edges = np.r_[bins.offsets[chrom] + start // bins.resolution, len(bins)]
    enriched = sizes * np.count_nonzero(sizes) > _ENRICHED * sizes.sum()
    regions = np.array([0, len(bins)])
    if view is not None:
        rows = view[["chrom", "start", "end"]].itertuples(index=False)
        regions = np.sort(np.ravel([bins.extent(*row) for row in rows]))
    cuts = np.unique(np.r_[bins.offsets, regions, edges[1:-1][np.diff(enriched)]])
    stored = np.diff(np.interp(cuts, edges, np.r_[0, np.cumsum(sizes)]))
    stretches = np.column_stack([cuts[:-1], cuts[1:], np.ceil(stored)]).astype(np.int64)
    viewed = np.searchsorted(regions, cuts[:-1], "right") % 2 == 1
    kind = enriched[np.searchsorted(edges, cuts[:-1], "right") - 1]
    return [stretches[viewed & ~kind], stretches[viewed & kind]]


def cis_stripes(sources: list[Source], bins: Bins) -> tuple[list[Block], int]:
    """A sample of rows from the fullest chromosomes, and the stored pixels behind them."""
    stripes = list(_stripes(sources, bins, _PIXELS_FOR_DEPTH))
    return [block for block, *_ in stripes], sum(stored for *_, stored in stripes)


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


def trans_density(sample: Sample, genome: Genome) -> float:
    """A sample's trans reads per square bp: exact in a small map, and estimated in a large one."""
    total = 0.0
    for library in libraries([sample]):
        source = library.levels[max(library.levels)]
        shared = chrom_map(source.bins.chromsizes, genome.chromsizes) >= 0
        edges = np.linspace(0, source.n_pixels, _SLICES + 1, dtype=int).tolist()
        with source.open() as tables:
            for start, stop in filter(lambda ends: ends[0] < ends[1], pairwise(edges)):
                end = min(stop, start + _SLICE)
                one, other = (source.bins.chrom_of(tables.bin_ids(k, start, end)) for k in (1, 2))
                trans = (
                    (one < other) & shared.take(one, mode="clip") & shared.take(other, mode="clip")
                )
                total += (stop - start) * np.mean(tables.counts(start, end) * trans)
    lengths = np.array(list(genome.chromsizes.values()), float)
    return float(2 * total / (lengths.sum() ** 2 - lengths @ lengths))


def finest_stripes(
    samples: Sequence[Sample], genome: Genome, budget: int
) -> Iterator[tuple[Block, int]]:
    """Runs of rows at the finest resolution that all can give, with their chromosomes' bins."""
    finest = np.lcm.reduce([min(sample.levels) for sample in libraries(samples)])
    bins = Bins(genome.chromsizes, int(finest))
    for block, n_bins, _ in _stripes(sources_at(samples, bins.resolution), bins, budget):
        yield block, n_bins


def _stripes(
    sources: list[Source], bins: Bins, budget: int, stretches: np.ndarray | None = None
) -> Iterator[tuple[Block, int, int]]:
    """Runs of rows spread over the fullest chromosomes, or ``stretches``, as blocks of cis pixels.

    Each comes with its chromosome's size in bins, and the number of stored pixels behind it.
    """
    if stretches is None:
        sizes = sum(source.pixels_by_chromosome(bins.chromsizes) for source in sources)
        stretches = np.column_stack([bins.offsets[:-1], bins.offsets[1:], sizes])
    fullest = stretches[np.argsort(-stretches[:, 2], kind="stable")[:_CHROMOSOMES]]
    fullest = fullest[fullest[:, 2] > 0]
    for start, stop, _ in fullest.tolist():
        reached = np.r_[0, np.cumsum(row_sizes(sources, bins, start, stop))]
        if not reached[-1]:
            continue
        n_stripes = 1 if reached[-1] * len(fullest) <= budget else _STRIPES
        for begin in np.arange(n_stripes) * (reached[-1] / n_stripes):
            end = min(begin + budget / len(fullest) / n_stripes, reached[-1])
            first = start + int(np.searchsorted(reached, begin, side="right")) - 1
            last = start + int(np.searchsorted(reached, end))
            for block in read_blocks(sources, bins, first, last, 2 * budget, cis_only=True):
                stored = reached[block.stop - start] - reached[block.first - start]
                yield block.crop(start, stop), stop - start, stored

"""What a sample of rows from the whole genome tells the fit of each contig."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from coolerdiff.block import Block
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.reader import read_blocks, row_sizes
from coolerdiff.normalization.factors import Surroundings
from coolerdiff.normalization.trans import add_trans
from coolerdiff.plan.context import Context
from coolerdiff.plan.shards import Shard
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS, Smoother

# A contig with fewer bins takes the shape of its trend from the genome.
SMALL_CONTIG = 30
# The sample is this many runs of rows, which hold this many stored pixels, or this share of all.
_STRIPES, _PIXELS, _SHARE = 16, 1_000_000, 0.01


@dataclass(frozen=True)
class Overview:
    """All have a column per sample.

    ``coverage`` is the cis reads of a mean bin, and ``trend`` f on the first diagonals. ``trans``
    holds each bin's reads with the sampled rows of earlier chromosomes; a shard reads only its own
    rows, which hold those with later ones. It ends at the last bin that the sample reaches.
    ``trans_mean`` is the mean count of a trans pixel.
    """

    coverage: np.ndarray
    trend: np.ndarray | None
    trans: np.ndarray
    trans_mean: np.ndarray

    def of(self, shard: Shard) -> "Overview":
        """With the ``trans`` of the shard's filled rows."""
        first, stop = shard.filled
        trans = self.trans[first:stop]
        return replace(self, trans=np.pad(trans, [(0, stop - first - len(trans)), (0, 0)]))


def surroundings(
    overview: Overview | None, resolution: int, rows: slice, trans: np.ndarray
) -> Surroundings:
    """For the contig in these ``rows`` of a model, whose own rows hold the reads ``trans``."""
    if overview is None:
        return Surroundings(resolution)
    trend = overview.trend if rows.stop - rows.start < SMALL_CONTIG else None
    by_side = np.stack([overview.trans[rows], trans[rows]])
    return Surroundings(resolution, overview.coverage, trend, by_side)


def look_over(shard: Shard, context: Context) -> Overview:
    """The overview of the zoom that ``shard`` belongs to."""
    bins, n_samples = shard.bins, len(context.names)
    n_rows = max(bins.filled(s.pixels_by_chromosome(bins.chromsizes))[1] for s in shard.sources)
    reached = np.r_[0, np.cumsum(row_sizes(shard.sources, bins, 0, n_rows))]
    trans, labels = np.zeros((len(bins), n_samples)), np.arange(len(bins), dtype=np.int32)
    # The last row gathers all farther diagonals.
    reads, pixels = np.zeros((SMALL_CONTIG + 1, n_samples)), np.zeros(SMALL_CONTIG + 1)
    sampled, reach, rows = 0, 0, np.zeros(len(bins.names))
    for block in _stripes(shard, reached, context):
        sampled += reached[block.stop] - reached[block.first]
        reach = max(reach, int(block.cols.max(initial=-1)) + 1)
        np.add.at(rows, bins.chrom_of(block.first + np.flatnonzero(np.diff(block.indptr))), 1)
        add_trans(block, bins, labels, np.zeros((block.stop - block.first, n_samples)), trans)
        ends = bins.offsets[bins.chrom_of(np.arange(block.first, block.stop)) + 1]
        cis = np.flatnonzero(block.cols < np.repeat(ends, np.diff(block.indptr)))
        distance = np.minimum((block.cols - block.rows())[cis], SMALL_CONTIG)
        pixels += np.bincount(distance, minlength=len(pixels))
        for k in range(n_samples):
            reads[:, k] += np.bincount(distance, block.counts[cis, k], len(pixels))
    scale = 2 * reached[-1] / max(sampled, 1) / len(bins)
    trend = None
    if reads[ARTEFACT_DIAGONALS:-1].any(axis=0).all():
        smoother = Smoother.of(reads[:-1], pixels[:-1])
        trend = smoother.per_diagonal(smoother.fit(reads[:-1])[0])
    coverage = scale * reads[ARTEFACT_DIAGONALS:].sum(axis=0)
    trans = trans[:reach]
    return Overview(coverage, trend, trans, trans.sum(axis=0) / _trans_pixels(rows, trans, bins))


def _trans_pixels(rows: np.ndarray, trans: np.ndarray, bins: Bins) -> float:
    """The pixels between each chromosome's sampled ``rows`` and the later ones that they reach."""
    later = np.unique(bins.chrom_of(np.flatnonzero(trans.any(axis=1))))
    return max(float((np.cumsum(rows) - rows)[later] @ np.diff(bins.offsets)[later]), 1)


def _stripes(shard: Shard, reached: np.ndarray, context: Context) -> Iterator[Block]:
    """Runs of rows, evenly spread over the stored pixels; ``reached`` counts those before a row."""
    budget = max(_PIXELS, _SHARE * reached[-1])
    n_stripes, last = 1 if reached[-1] <= budget else _STRIPES, 0
    for begin in np.arange(n_stripes) * reached[-1] / n_stripes:
        first = max(last, int(np.searchsorted(reached, begin, side="right")) - 1)
        last = int(np.searchsorted(reached, min(begin + budget / n_stripes, reached[-1])))
        if first < last:
            whole = context.settings.whole_counts
            yield from read_blocks(
                shard.sources, shard.bins, first, last, context.chunksize, whole=whole
            )

"""Reading a shard's maps again, and summing the windows of each set."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from coolerdiff.analyses.trans.margins import TransPixels
from coolerdiff.block import Block
from coolerdiff.engine.spool import Spool
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.measure.balanced import balancing_weights
from coolerdiff.measure.planes import Plane
from coolerdiff.measure.windows import covered
from coolerdiff.normalization.contig import ContigFit, FittedContig
from coolerdiff.normalization.hot import HotPixels
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.shards import Shard
from coolerdiff.sets.listed import Items, Listed, PairsOf
from coolerdiff.sets.mean_maps import Frames, MeanMaps
from coolerdiff.stats.sets import PATCH_BINS, Terms

# The expected values are smoothed, so they need diagonals this much farther out.
_MARGIN = 1.15


@dataclass(frozen=True)
class Piles:
    """The sums of some windows. The ``terms`` are by patch, and ``keys`` has each one's set and
    place. For each set, ``ratios`` counts the windows, those of them that have valid pixels in both
    parts, and the pooled observed over expected of their centres and of their surroundings.
    """

    maps: MeanMaps
    keys: np.ndarray
    terms: Terms
    ratios: np.ndarray

    def __add__(self, other: "Piles") -> "Piles":
        keys, terms = Terms.join([self.terms, other.terms]).summed(np.r_[self.keys, other.keys])
        return Piles(self.maps + other.maps, keys, terms, self.ratios + other.ratios)

    def patches(self, sets: np.ndarray) -> Terms:
        """Those of some sets together."""
        own = np.isin(self.keys % len(self.ratios), sets)
        return self.terms[own].summed(self.keys[own] // len(self.ratios))[1]


@dataclass(frozen=True)
class Piling:
    """The pictures have ``side`` cells each way."""

    listed: Listed | PairsOf
    side: int
    rescale: bool
    context: Context

    def nothing(self) -> Piles:
        n_sets, n_samples = len(self.listed.names), len(self.context.names)
        maps, terms = MeanMaps.empty(n_sets, self.side, n_samples), np.zeros((4, 0, n_samples))
        return Piles(maps, np.zeros(0, np.int64), Terms(*terms), np.zeros((n_sets, 4)))

    def in_cis(self, shard: Shard, hot: HotPixels) -> Piles:
        piles, model = self.nothing(), self.context.scratch.load(MODEL.of(shard))
        extents = np.unique(np.column_stack([model.contig_start, model.contig_stop]), axis=0)
        for start, stop in extents[extents[:, 1] > 0].tolist():
            batches = partial(self.listed.batches, start, stop, False)
            if reach := max((self._reach(items) for items in batches()), default=0):
                nearest, farthest = self.context.band(shard.resolution)
                band = nearest, min(farthest, int(_MARGIN * reach))
                with closing(Spool(self.context.scratch.folder, stop - start)) as spool:
                    plane = self._read(shard, model, (start, stop), band, hot, spool)
                    piles = sum((self._add(items, plane, model) for items in batches()), piles)
        return piles

    def in_trans(self, shard: Shard, zoom: Zoom, factors: np.ndarray) -> Piles:
        """``factors`` are those of the trans pixels."""
        piles, model = self.nothing(), zoom.model(self.context.scratch)
        for items in self.listed.batches(shard.first, shard.stop, True):
            boxes = np.r_[self._frames(items), items.windows.extents]
            rows = max(int(boxes[:, 0].min()), shard.first), min(int(boxes[:, 1].max()), shard.stop)

            def parts(
                boxes: np.ndarray = boxes, rows: tuple[int, int] = rows
            ) -> Iterator[TransPixels]:
                for block in read_blocks(shard.sources, shard.bins, *rows, self.context.chunksize):
                    yield TransPixels(block.rows(), block.cols, block.counts)[covered(block, boxes)]

            piles += self._add(items, Plane.in_trans(parts, factors), model)
        return piles

    def _frames(self, items: Items) -> np.ndarray:
        return Frames.around(items.windows, self.side, self.rescale, self.listed.kind == "sites")

    def _reach(self, items: Items) -> int:
        """The farthest diagonal that these windows and their pictures need."""
        boxes = np.r_[self._frames(items), items.windows.extents]
        return int(np.max(boxes[:, 3] - boxes[:, 0]))

    def _read(
        self,
        shard: Shard,
        model: Model,
        extent: tuple[int, int],
        band: tuple[int, int],
        hot: HotPixels,
        spool: Spool,
    ) -> Plane:
        """The contig as ``compare`` saw it. It is balanced here if no maps were written then."""
        (start, stop), rows = extent, slice(extent[0] - model.first, extent[1] - model.first)
        own = Model(0, **{x.name: getattr(model, x.name)[rows] for x in fields(Model)[1:]})
        own = replace(
            own, contig_start=own.contig_start - start, contig_stop=own.contig_stop - start
        )
        balanced = bool(np.isfinite(own.weight).any())
        blocks: Iterable[Block] = read_blocks(
            shard.sources, shard.bins, start, stop, self.context.chunksize, cis_only=True
        )
        for block in blocks:
            block = block.without(hot.bin1, hot.bin2).crop(start, stop)
            spool.append(_copied(block.band(*band, own.testable)) if balanced else block)
        fit = ContigFit(own, own.testable, np.zeros((0, len(self.context.names))))
        contig = FittedContig("", start, shard.bins, spool, fit, model)
        stored = np.nan_to_num(own.weight) * own.testable
        return Plane.in_cis(contig, stored if balanced else balancing_weights(contig), band)

    def _add(self, items: Items, plane: Plane, model: Model) -> Piles:
        piles, windows = self.nothing(), items.windows
        frames = Frames(self._frames(items), windows.limits(model), items.set, items.flipped)
        piles.maps.add_frames(frames, plane)
        reads = windows.reads(
            plane, partial(piles.maps.add_pixels, frames, plane), self._reach(items)
        )
        terms = reads.centre.against(reads.around)
        keys = windows.middles[:, 0] // PATCH_BINS * len(piles.ratios) + items.set
        whole = np.isfinite(reads.ratios).all(axis=1)
        sums = [np.ones(len(whole)), whole, *np.where(whole, reads.ratios.T, 0)]
        ratios = np.column_stack([np.bincount(items.set, own, len(piles.ratios)) for own in sums])
        return Piles(piles.maps, *terms.summed(keys), ratios)


def _copied(block: Block) -> Block:
    """A band is a view of arrays as large as the whole rows, and would keep them in memory."""
    return block._replace(cols=block.cols.copy(), counts=block.counts.copy())

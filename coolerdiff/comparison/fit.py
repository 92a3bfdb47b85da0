"""The first job of a shard: read it once, fit its contigs, and let the analyses measure."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.block import Block
from coolerdiff.comparison.coarsen import SUMMED
from coolerdiff.comparison.noise import SHARD_NOISE, ShardNoise
from coolerdiff.engine.spool import Spool
from coolerdiff.engine.threads import together
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.coarsen import Coarsener
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.normalization.circles import Chromosome
from coolerdiff.normalization.contig import (
    MIN_BINS,
    Absent,
    ContigFit,
    FittedContig,
    Skipped,
    fit_contig,
    why_unfit,
)
from coolerdiff.normalization.decay import Decay
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.overview import Overview, surroundings
from coolerdiff.normalization.tally import Tally
from coolerdiff.normalization.trans import add_trans
from coolerdiff.normalization.zoom import ShardReport
from coolerdiff.plan.context import Context
from coolerdiff.plan.shards import Contig, Shard
from coolerdiff.published.fit import fit_published
from coolerdiff.settings import Settings

# The maps are packed in runs of rows that hold about so many counts.
_VALUES_PER_RUN = 4_000_000

Keepers = list[tuple[Analysis, Callable[[Any], None]]]
"""Each analysis, and the function that stores its measurements."""


def fit_shard(
    shard: Shard,
    context: Context,
    analyses: list[Analysis],
    overview: Overview | None,
    coarser: list[Shard],
) -> ShardReport:
    """On the way, the pixels are summed for the ``coarser`` shards of the same chromosomes."""
    scratch = context.scratch
    with ExitStack() as stack:
        keepers = [(a, stack.enter_context(context.store.keeping(shard))) for a in analyses]
        summers = [
            (
                Coarsener(shard.bins, own.bins),
                stack.enter_context(scratch.appending(SUMMED.of(own))),
            )
            for own in coarser
        ]

        def scanned(block: Block) -> Block:
            for coarsen, append in summers:
                if (summed := coarsen(block)).stop > summed.first:
                    append(summed)
            for analysis, keep in keepers:
                for rows in analysis.scan(block, shard.bins):
                    keep(rows)
            return block

        fit = _ShardFit(shard, context, overview, keepers)
        for contig, blocks in _by_contig(map(scanned, fit.read()), shard, scratch.folder):
            fit.add(contig, blocks)
    return fit.finish()


class _ShardFit:
    """What is known of a shard, as its rows are read and its contigs are fitted."""

    def __init__(
        self, shard: Shard, context: Context, overview: Overview | None, keepers: Keepers
    ) -> None:
        self._shard, self._context, self._overview, self._keepers = (
            shard,
            context,
            overview,
            keepers,
        )
        n_samples = len(context.names)
        self._report = ShardReport(
            Tally.empty(n_samples, len(context.maps)),
            Decay.empty(n_samples),
            np.zeros((len(shard.bins.names), n_samples)),
        )
        self._model, self._listed = Model.blank(*shard.filled, n_samples), shard.blacklisted()
        self._trans_by_row, self._noise = np.zeros(self._model.trend.shape), ShardNoise()

    def read(self) -> Iterator[Block]:
        """The shard's blocks. On the way they are tallied, and their trans reads are summed."""
        shard, context, report = self._shard, self._context, self._report
        if not shard.size:
            return
        bins, whole = shard.bins, context.settings.whole_counts
        if context.scratch.path(SUMMED.of(shard)).exists():
            blocks = context.scratch.load_each(SUMMED.of(shard))
        else:
            blocks = read_blocks(shard.sources, bins, *shard.filled, context.chunksize, whole=whole)
        chroms = np.repeat(np.arange(len(bins.names), dtype=np.int32), np.diff(bins.offsets))
        unmarked = 0
        for block in blocks:
            if unmarked >= _VALUES_PER_RUN:
                report.marks.append((block.first, report.tally.group_pixels.copy()))
                unmarked = 0
            unmarked += block.counts.size
            report.tally.add(block, bins, context.maps)
            by_row = self._trans_by_row[block.first - self._model.first :]
            add_trans(block, bins, chroms, by_row, report.trans)
            yield block
        report.marks.append((shard.filled[1], report.tally.group_pixels.copy()))

    def add(self, contig: Contig, blocks: Spool | None) -> None:
        listed = self._listed[contig.start - self._shard.first : contig.stop - self._shard.first]
        if reason := why_unfit(listed, blocks is not None):
            self._report.skipped[contig.name] = reason
            return
        assert blocks is not None
        try:
            fit = self._fit(contig, blocks, listed)
        except Skipped as skipped:
            self._report.skipped[contig.name] = str(skipped)
            if isinstance(skipped, Absent):
                self._report.absent.append(((contig.start, contig.stop), skipped.lacking))
        else:
            self._measure(contig, blocks, fit)

    def finish(self) -> ShardReport:
        shard, scratch = self._shard, self._context.scratch
        np.add.at(self._report.trans, shard.bins.table(*shard.filled)[0], self._trans_by_row)
        scratch.save(MODEL.of(shard), self._model)
        scratch.save(SHARD_NOISE.of(shard), self._noise)
        return self._report

    def _rows(self, contig: Contig) -> slice:
        return slice(contig.start - self._model.first, contig.stop - self._model.first)

    def _fit(self, contig: Contig, blocks: Spool, listed: np.ndarray) -> ContigFit:
        shard, context, settings = self._shard, self._context, self._context.settings
        if settings.published:
            return fit_published(blocks, listed, context, shard.resolution)
        self._noise.remove_hot(blocks, contig.start, listed, shard, context)
        rows, whole = self._rows(contig), _chromosome(contig, shard.bins, settings)
        around = surroundings(self._overview, shard.resolution, rows, self._trans_by_row)
        fit = fit_contig(blocks, listed, context.names, settings, around, whole)
        if context.size_factors is not None:
            fit.model.trend[:] = context.size_factors
        return fit

    def _measure(self, contig: Contig, blocks: Spool, fit: ContigFit) -> None:
        shard, context, model, report = self._shard, self._context, self._model, self._report
        model.insert(fit.model, contig.start)
        trans_mean = self._overview.trans_mean if self._overview else None
        fitted = FittedContig(contig.name, contig.start, shard.bins, blocks, fit, model, trans_mean)
        notes = {"masked_bins": int(np.sum(~fit.testable)), **fit.notes}
        if context.settings.maps and shard.resolution in context.resolutions:
            model.weight[self._rows(contig)], notes["balance_variance"] = fitted.balanced

        def measure(analysis: Analysis, keep: Callable[[Any], None]) -> None:
            for rows in analysis.measure(fitted, context):
                keep(rows)

        noise = partial(self._noise.add_squares, fitted, context)
        together([*(partial(measure, *keeper) for keeper in self._keepers), noise])
        report.decay += Decay.of(fit.usable, fit.reads, fit.model.trend)
        report.fitted.append({"name": contig.name, "bins": [contig.start, contig.stop]} | notes)


def _chromosome(contig: Contig, bins: Bins, settings: Settings) -> Chromosome | None:
    """The chromosome that the contig is, if any."""
    name = bins.names[int(bins.chrom_of(np.array(contig.start)))]
    if bins.extent(name) != (contig.start, contig.stop):
        return None
    return Chromosome(bins.chromsizes[name], bins.resolution, name in (settings.circular or ()))


def _by_contig(
    blocks: Iterator[Block], shard: Shard, folder: Path
) -> Iterator[tuple[Contig, Spool | None]]:
    """Each contig's own pixels, if any, in its own coordinates. Reads ``blocks`` to the end."""
    block = next(blocks, None)
    for contig in shard.contigs:
        if block is None or block.first >= contig.stop or contig.stop - contig.start < MIN_BINS:
            yield contig, None
            continue
        with closing(Spool(folder, contig.stop - contig.start)) as spool:
            while block is not None:
                if block.stop > contig.start and block.first < contig.stop:
                    spool.append(block.crop(contig.start, contig.stop))
                if block.stop >= contig.stop:
                    break
                block = next(blocks, None)
            yield contig, spool if len(spool) else None
    for _ in blocks:
        pass

"""The first job of a span: read it once, fit its regions, and let the analyses collect."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.block import Block
from coolerdiff.comparison.coarsen import SUMMED, Coarsener
from coolerdiff.comparison.noise import SPAN_NOISE, SpanNoise
from coolerdiff.engine.spool import Spool
from coolerdiff.engine.threads import together
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.normalization.circles import Chromosome
from coolerdiff.normalization.decay import Decay
from coolerdiff.normalization.level import SpanReport
from coolerdiff.normalization.loess import fit_loess
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.overview import Overview, surroundings
from coolerdiff.normalization.region import (
    MIN_BINS,
    Absent,
    FittedRegion,
    RegionFit,
    Skipped,
    fit_region,
    why_unfit,
)
from coolerdiff.normalization.tally import Tally
from coolerdiff.normalization.trans import add_trans
from coolerdiff.plan.context import Context
from coolerdiff.plan.spans import Region, Span
from coolerdiff.settings import Settings

# The maps are packed in runs of rows that hold about so many counts.
_VALUES_PER_RUN = 4_000_000

Keepers = list[tuple[Analysis, Callable[[Any], None]]]
"""Each analysis, and the function that stores its pieces."""


def fit_span(
    span: Span,
    context: Context,
    analyses: list[Analysis],
    overview: Overview | None,
    coarser: list[Span],
) -> SpanReport:
    """On the way, the pixels are summed for the ``coarser`` spans of the same chromosomes."""
    scratch, n_samples = context.scratch, len(context.names)
    with ExitStack() as stack:
        keepers = [(a, stack.enter_context(scratch.appending(a.key(span)))) for a in analyses]
        summers = [
            (
                Coarsener(span, own, n_samples),
                stack.enter_context(scratch.appending(SUMMED.of(own))),
            )
            for own in coarser
        ]

        def scanned(block: Block) -> Block:
            for coarsen, keep in summers:
                if (summed := coarsen(block)).stop > summed.first:
                    keep(summed)
            for analysis, keep in keepers:
                for piece in analysis.scan(block, span.bins):
                    keep(piece)
            return block

        fit = _SpanFit(span, context, overview, keepers)
        for region, blocks in _by_region(map(scanned, fit.read()), span, scratch.folder):
            fit.add(region, blocks)
    return fit.finish()


class _SpanFit:
    """What is known of a span, as its rows are read and its regions are fitted."""

    def __init__(
        self, span: Span, context: Context, overview: Overview | None, keepers: Keepers
    ) -> None:
        self._span, self._context, self._overview, self._keepers = span, context, overview, keepers
        n_samples = len(context.names)
        self._report = SpanReport(
            Tally.empty(n_samples, len(context.groups)),
            Decay.empty(n_samples),
            np.zeros((len(span.bins.names), n_samples)),
        )
        self._model, self._listed = Model.blank(*span.filled, n_samples), span.blacklisted()
        self._trans_by_row, self._noise = np.zeros(self._model.trend.shape), SpanNoise()

    def read(self) -> Iterator[Block]:
        """The span's blocks. On the way they are tallied, and their trans reads are summed."""
        span, context, report = self._span, self._context, self._report
        if not span.size:
            return
        bins, whole = span.bins, context.settings.whole_counts
        if context.scratch.path(SUMMED.of(span)).exists():
            blocks = context.scratch.load_each(SUMMED.of(span))
        else:
            blocks = read_blocks(span.sources, bins, *span.filled, context.chunksize, whole=whole)
        chroms = np.repeat(np.arange(len(bins.names), dtype=np.int32), np.diff(bins.offsets))
        unmarked = 0
        for block in blocks:
            if unmarked >= _VALUES_PER_RUN:
                report.marks.append((block.first, report.tally.group_pixels.copy()))
                unmarked = 0
            unmarked += block.counts.size
            report.tally.add(block, bins, context.groups)
            by_row = self._trans_by_row[block.first - self._model.first :]
            add_trans(block, bins, chroms, by_row, report.trans)
            yield block
        report.marks.append((span.filled[1], report.tally.group_pixels.copy()))

    def add(self, region: Region, blocks: Spool | None) -> None:
        listed = self._listed[region.start - self._span.first : region.stop - self._span.first]
        if reason := why_unfit(listed, blocks is not None):
            self._report.skipped[region.name] = reason
            return
        assert blocks is not None
        try:
            fit = self._fit(region, blocks, listed)
        except Skipped as skipped:
            self._report.skipped[region.name] = str(skipped)
            if isinstance(skipped, Absent):
                self._report.absent.append(((region.start, region.stop), skipped.lacking))
        else:
            self._collect(region, blocks, fit)

    def finish(self) -> SpanReport:
        span, scratch = self._span, self._context.scratch
        np.add.at(self._report.trans, span.bins.table(*span.filled)[0], self._trans_by_row)
        scratch.save(MODEL.of(span), self._model)
        scratch.save(SPAN_NOISE.of(span), self._noise)
        return self._report

    def _rows(self, region: Region) -> slice:
        return slice(region.start - self._model.first, region.stop - self._model.first)

    def _fit(self, region: Region, blocks: Spool, listed: np.ndarray) -> RegionFit:
        span, context, settings = self._span, self._context, self._context.settings
        self._noise.remove_hot(blocks, region.start, listed, span, context)
        rows, whole = self._rows(region), _chromosome(region, span.bins, settings)
        around = surroundings(self._overview, span.resolution, rows, self._trans_by_row)
        fit = fit_region(blocks, listed, context.names, settings, around, whole)
        if context.size_factors is not None:
            fit.model.trend[:] = context.size_factors
        if settings.published:
            return fit_loess(blocks, fit, listed, context, span.resolution)
        return fit

    def _collect(self, region: Region, blocks: Spool, fit: RegionFit) -> None:
        span, context, model, report = self._span, self._context, self._model, self._report
        model.insert(fit.model, region.start)
        level = self._overview.trans_level if self._overview else None
        fitted = FittedRegion(region.name, region.start, span.bins, blocks, fit, model, level)
        notes = {"masked_bins": int(np.sum(~fit.testable)), **fit.notes}
        if context.settings.maps and span.resolution in context.resolutions:
            model.weight[self._rows(region)], notes["balance_variance"] = fitted.balanced

        def collect(analysis: Analysis, keep: Callable[[Any], None]) -> None:
            for piece in analysis.collect(fitted, context):
                keep(piece)

        noise = partial(self._noise.add_squares, fitted, context)
        together([*(partial(collect, *keeper) for keeper in self._keepers), noise])
        report.decay += Decay.of(fit.usable, fit.reads, fit.model.trend)
        report.fitted.append({"name": region.name, "bins": [region.start, region.stop]} | notes)


def _chromosome(region: Region, bins: Bins, settings: Settings) -> Chromosome | None:
    """The chromosome that the region is, if any. The published methods know no circles."""
    name = bins.names[int(bins.chrom_of(np.array(region.start)))]
    if settings.published or bins.extent(name) != (region.start, region.stop):
        return None
    return Chromosome(bins.chromsizes[name], bins.resolution, name in (settings.circular or ()))


def _by_region(
    blocks: Iterator[Block], span: Span, folder: Path
) -> Iterator[tuple[Region, Spool | None]]:
    """Each region's own pixels, if any, in its own coordinates. Reads ``blocks`` to the end."""
    block = next(blocks, None)
    for region in span.regions:
        if block is None or block.first >= region.stop or region.stop - region.start < MIN_BINS:
            yield region, None
            continue
        with closing(Spool(folder, region.stop - region.start)) as spool:
            while block is not None:
                if block.stop > region.start and block.first < region.stop:
                    spool.append(block.crop(region.start, region.stop))
                if block.stop >= region.stop:
                    break
                block = next(blocks, None)
            yield region, spool if len(spool) else None
    for _ in blocks:
        pass

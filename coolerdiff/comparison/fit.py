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
from coolerdiff.normalization.factors import Surroundings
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


def fit_span(
    span: Span,
    context: Context,
    analyses: list[Analysis],
    overview: Overview | None,
    coarser: list[Span],
) -> SpanReport:
    """On the way, the pixels are summed for the ``coarser`` spans of the same chromosomes."""
    scratch, n_samples = context.scratch, len(context.names)
    by_chromosome = np.zeros((len(span.bins.names), n_samples))
    report = SpanReport(
        Tally.empty(n_samples, len(context.groups)), Decay.empty(n_samples), by_chromosome
    )
    model, listed = Model.blank(*span.filled, n_samples), span.blacklisted()
    trans = np.zeros(model.trend.shape)
    noise = SpanNoise()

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

        def fit(region: Region, blocks: Spool, own: np.ndarray) -> None:
            rows = slice(region.start - model.first, region.stop - model.first)
            noise.remove_hot(blocks, region.start, own, span, context)
            around = surroundings(overview, span.resolution, rows, trans)
            found = _fit(region, blocks, own, around, span.bins, context)
            model.insert(found.model, region.start)
            level = overview.trans_level if overview else None
            fitted = FittedRegion(region.name, region.start, span.bins, blocks, found, model, level)
            notes = {"masked_bins": int(np.sum(~found.testable)), **found.notes}
            if context.settings.maps and span.resolution in context.resolutions:
                model.weight[rows], notes["balance_variance"] = fitted.balanced
            collecting = [partial(_collect, *keeper, fitted, context) for keeper in keepers]
            together([*collecting, partial(noise.add_squares, fitted, context)])
            report.decay += Decay.of(found.usable, found.reads, found.model.trend)
            report.fitted.append({"name": region.name, "bins": [region.start, region.stop]} | notes)

        stream = map(scanned, _read(span, context, report, trans))
        for region, blocks in _by_region(stream, span, scratch.folder):
            own = listed[region.start - span.first : region.stop - span.first]
            if reason := why_unfit(own, blocks is not None):
                report.skipped[region.name] = reason
            elif blocks is not None:
                try:
                    fit(region, blocks, own)
                except Skipped as skipped:
                    report.skipped[region.name] = str(skipped)
                    if isinstance(skipped, Absent):
                        report.absent.append(((region.start, region.stop), skipped.lacking))

    np.add.at(by_chromosome, span.bins.table(*span.filled)[0], trans)
    scratch.save(MODEL.of(span), model)
    scratch.save(SPAN_NOISE.of(span), noise)
    return report


def _fit(
    region: Region,
    blocks: Spool,
    listed: np.ndarray,
    around: Surroundings,
    bins: Bins,
    context: Context,
) -> RegionFit:
    settings = context.settings
    whole = _chromosome(region, bins, settings)
    fit = fit_region(blocks, listed, context.names, settings, around, whole)
    if context.size_factors is not None:
        fit.model.trend[:] = context.size_factors
    return fit_loess(blocks, fit, listed, context, bins.resolution) if settings.published else fit


def _collect(
    analysis: Analysis, keep: Callable[[Any], None], region: FittedRegion, context: Context
) -> None:
    for piece in analysis.collect(region, context):
        keep(piece)


def _chromosome(region: Region, bins: Bins, settings: Settings) -> Chromosome | None:
    """The chromosome that the region is, if any. The published methods know no circles."""
    name = bins.names[int(bins.chrom_of(np.array(region.start)))]
    if settings.published or bins.extent(name) != (region.start, region.stop):
        return None
    return Chromosome(bins.chromsizes[name], bins.resolution, name in (settings.circular or ()))


def _read(span: Span, context: Context, report: SpanReport, trans: np.ndarray) -> Iterator[Block]:
    """The span's blocks. On the way they are tallied, and their ``trans`` reads summed by row."""
    if not span.size:
        return
    bins, whole, tally = span.bins, context.settings.whole_counts, report.tally
    chroms = np.repeat(np.arange(len(bins.names), dtype=np.int32), np.diff(bins.offsets))
    if context.scratch.path(SUMMED.of(span)).exists():
        blocks = context.scratch.load_each(SUMMED.of(span))
    else:
        blocks = read_blocks(span.sources, bins, *span.filled, context.chunksize, whole=whole)
    unmarked = 0
    for block in blocks:
        if unmarked >= _VALUES_PER_RUN:
            report.marks.append((block.first, tally.group_pixels.copy()))
            unmarked = 0
        unmarked += block.counts.size
        tally.add(block, bins, context.groups)
        add_trans(block, bins, chroms, trans[block.first - span.filled[0] :], report.trans)
        yield block
    report.marks.append((span.filled[1], tally.group_pixels.copy()))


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

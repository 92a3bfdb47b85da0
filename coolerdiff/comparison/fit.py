"""The first job of a span: read it once, fit its regions, and let the analyses collect."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.block import Block
from coolerdiff.comparison.coarsen import SUMMED, Coarsener
from coolerdiff.comparison.noise import SPAN_NOISE, SpanNoise
from coolerdiff.engine.spool import Spool
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.normalization.circles import Chromosome
from coolerdiff.normalization.decay import Decay
from coolerdiff.normalization.level import SpanReport
from coolerdiff.normalization.loess import fit_loess
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.overview import Overview, surroundings
from coolerdiff.normalization.region import MIN_BINS, Absent, FittedRegion, Skipped, fit_region
from coolerdiff.normalization.tally import Tally
from coolerdiff.normalization.trans import add_trans
from coolerdiff.plan.context import Context
from coolerdiff.plan.spans import Region, Span
from coolerdiff.settings import Settings


def fit_span(
    span: Span,
    context: Context,
    analyses: list[Analysis],
    overview: Overview | None,
    coarser: list[Span],
) -> SpanReport:
    """On the way, the pixels are summed for the ``coarser`` spans of the same chromosomes."""
    settings, scratch, n_samples = context.settings, context.scratch, len(context.names)
    by_chromosome = np.zeros((len(span.bins.names), n_samples))
    report = SpanReport(
        Tally.empty(n_samples, len(context.groups)), Decay.empty(n_samples), by_chromosome
    )
    model, listed = Model.blank(span.first, span.stop, n_samples), span.blacklisted()
    trans = np.zeros(model.trend.shape)
    noise = SpanNoise()

    with ExitStack() as stack:
        keepers = [stack.enter_context(scratch.appending(a.key(span))) for a in analyses]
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
            for analysis, keep in zip(analyses, keepers, strict=True):
                for piece in analysis.scan(block, span.bins):
                    keep(piece)
            return block

        stream = map(scanned, _read(span, context, report, trans))
        for region, blocks in _by_region(stream, span, scratch.folder):
            rows = slice(region.start - span.first, region.stop - span.first)
            around = surroundings(overview, span.resolution, rows, trans)
            noise.remove_hot(blocks, region.start, listed[rows], span, context)
            try:
                whole = _chromosome(region, span.bins, settings)
                fit = fit_region(blocks, listed[rows], context.names, settings, around, whole)
                if context.size_factors is not None:
                    fit.model.trend[:] = context.size_factors
                if settings.published:
                    fit = fit_loess(blocks, fit, listed[rows], context, span.resolution)
            except Skipped as reason:
                report.skipped[region.name] = str(reason)
                if isinstance(reason, Absent):
                    report.absent.append(((region.start, region.stop), reason.lacking))
                continue
            model.insert(fit.model, region.start)
            level = overview.trans_level if overview else None
            fitted = FittedRegion(region.name, region.start, span.bins, blocks, fit, model, level)
            notes = {"masked_bins": int(np.sum(~fit.testable)), **fit.notes}
            if settings.maps and span.resolution in context.resolutions:
                model.weight[rows], notes["balance_variance"] = fitted.balanced
            noise.add_squares(fitted, context)
            for analysis, keep in zip(analyses, keepers, strict=True):
                for piece in analysis.collect(fitted, context):
                    keep(piece)
            report.decay += Decay.of(fit.usable, fit.reads, fit.model.trend)
            report.fitted.append({"name": region.name, "bins": [region.start, region.stop]} | notes)

    np.add.at(by_chromosome, span.bins.chrom_of(np.arange(span.first, span.stop)), trans)
    scratch.save(MODEL.of(span), model)
    scratch.save(SPAN_NOISE.of(span), noise)
    return report


def _chromosome(region: Region, bins: Bins, settings: Settings) -> Chromosome | None:
    """The chromosome that the region is, if any. The published methods know no circles."""
    name = bins.names[int(bins.chrom_of(np.array(region.start)))]
    if settings.published or bins.extent(name) != (region.start, region.stop):
        return None
    return Chromosome(bins.chromsizes[name], bins.resolution, name in (settings.circular or ()))


def _read(span: Span, context: Context, report: SpanReport, trans: np.ndarray) -> Iterator[Block]:
    """The span's blocks. On the way they are tallied, and their ``trans`` reads summed by row."""
    bins, whole = span.bins, context.settings.whole_counts
    chroms = np.repeat(np.arange(len(bins.names), dtype=np.int32), np.diff(bins.offsets))
    if context.scratch.path(SUMMED.of(span)).exists():
        blocks = context.scratch.load_each(SUMMED.of(span))
    else:
        blocks = read_blocks(span.sources, bins, *span.filled, context.chunksize, whole=whole)
    for block in blocks:
        report.tally.add(block, bins, context.groups)
        add_trans(block, bins, chroms, trans[block.first - span.first :], report.trans)
        yield block


def _by_region(blocks: Iterator[Block], span: Span, folder: Path) -> Iterator[tuple[Region, Spool]]:
    """Gather each region's own pixels, in its own coordinates. Reads ``blocks`` to the end."""
    block = next(blocks, None)
    for region in span.regions:
        with closing(Spool(folder)) as spool:
            while block is not None and region.stop - region.start >= MIN_BINS:
                if block.stop > region.start and block.first < region.stop:
                    spool.append(block.crop(region.start, region.stop))
                if block.stop >= region.stop:
                    break
                block = next(blocks, None)
            yield region, spool
    for _ in blocks:
        pass

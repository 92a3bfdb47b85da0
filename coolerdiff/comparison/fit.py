"""The first job of a span: read it once, fit its regions, and keep what later jobs need."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from coolerdiff.block import Block
from coolerdiff.comparison.decay import Decay
from coolerdiff.comparison.plan import Context, Region, Span
from coolerdiff.comparison.region import MIN_BINS, RegionFit, Skipped, fit_region
from coolerdiff.comparison.select import Tested, select
from coolerdiff.comparison.tally import Tally
from coolerdiff.comparison.windows import Windows, sum_windows
from coolerdiff.correction import Correction
from coolerdiff.io.reader import read_blocks
from coolerdiff.io.spool import Spool
from coolerdiff.stats.background import Marks
from coolerdiff.stats.balance import balance, pool
from coolerdiff.stats.observations import NoiseSample, Observations


@dataclass(frozen=True)
class SpanFactors:
    """Everything that is known per bin. ``weight`` balances the pooled samples."""

    correction: Correction
    variance: np.ndarray
    weight: np.ndarray
    testable: np.ndarray
    low: np.ndarray

    @classmethod
    def blank(cls, span: Span, n_samples: int) -> "SpanFactors":
        n = span.stop - span.first
        return cls(
            Correction.blank(span.first, span.stop, n_samples),
            np.zeros(n, np.float32),
            np.full(n, np.nan),
            np.zeros(n, bool),
            np.zeros((n, n_samples), bool),
        )

    def observe(self, tested: Tested) -> Observations:
        bin1, bin2, first = tested.bin1, tested.bin2, self.correction.first
        return Observations(
            tested.counts,
            self.correction.log_factors(bin1, bin2),
            bin2 - bin1,
            self.variance[bin1 - first] + self.variance[bin2 - first],
            (bin1.astype(np.int64) << 32) + bin2,
        )


@dataclass
class SpanReport:
    """The small part of a span's results, which the main process gathers."""

    tally: Tally
    decay: Decay
    fitted: list[dict[str, Any]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    removed: Counter[str] = field(default_factory=Counter)
    n_tested: int = 0
    background: list[Marks] = field(default_factory=list)


def fit_span(span: Span, context: Context, windows: Windows | None) -> SpanReport:
    n_samples, scratch = len(context.names), context.scratch
    report = SpanReport(Tally.empty(n_samples, len(context.groups)), Decay.empty(n_samples))
    factors, listed = SpanFactors.blank(span, n_samples), span.blacklisted()
    noise: list[NoiseSample] = []
    window_sums: list[Observations] = []

    with scratch.writing(span.key("tested")) as path, path.open("wb") as file:
        for region, blocks in _by_region(_read(span, context, report), span, scratch.folder):
            rows = slice(region.start - span.first, region.stop - span.first)
            try:
                if region.stop - region.start < MIN_BINS:
                    raise Skipped(f"fewer than {MIN_BINS} bins")
                if not len(blocks):
                    raise Skipped("no reads")
                band = context.band(span.resolution)
                fit = fit_region(blocks, listed[rows], context.names, context.settings, band[1])
            except Skipped as reason:
                report.skipped[region.name] = str(reason)
                continue
            factors.correction.set_trend(region.start, fit.shares.trend / np.log(2))
            factors.correction.bin_factors[rows] = np.exp(fit.shares.bins)
            factors.variance[rows], factors.testable[rows] = fit.shares.bin_variance, fit.testable
            factors.low[rows] = fit.low & ~listed[rows, None]

            if fit.shares.background is not None:
                report.background.append(fit.shares.background)
            if context.testing:
                chunks = select(blocks, fit, region.start, context.settings, band, report.removed)
                by_diagonal = _keep(chunks, file, factors, noise, len(fit.usable))
                report.n_tested += int(by_diagonal.sum())
                report.decay += Decay.of(fit.usable, by_diagonal, fit.reads, fit.shares.trend)
                if windows is not None:
                    window_sums.append(sum_windows(windows, blocks, region, fit, band))
            notes = {"masked_bins": int(np.sum(~fit.testable)), **fit.notes}
            if context.settings.maps:
                factors.weight[rows], notes["balance_variance"] = _balance(
                    blocks, fit, scratch.folder
                )
            report.fitted.append(
                {"name": region.name, "bins": [region.start, region.stop], **notes}
            )

    scratch.save(span.key("factors"), factors)
    scratch.save(span.key("noise"), noise)
    scratch.save(span.key("windows"), window_sums)
    return report


def _read(span: Span, context: Context, report: SpanReport) -> Iterator[Block]:
    whole = context.settings.counting
    for block in read_blocks(
        span.sources, span.bins, span.first, span.stop, context.chunksize, whole=whole
    ):
        report.tally.add(block, span.bins, context.groups)
        yield block


def _by_region(blocks: Iterator[Block], span: Span, folder: Path) -> Iterator[tuple[Region, Spool]]:
    """Gather each region's own pixels, in its own coordinates. Reads ``blocks`` to the end."""
    block = next(blocks, None)
    for region in span.regions:
        with closing(Spool(folder)) as spool:
            while block is not None and region.stop - region.start >= MIN_BINS:
                if block.stop > region.start:
                    spool.append(block.crop(region.start, region.stop))
                if block.stop >= region.stop:
                    break
                block = next(blocks, None)
            yield region, spool
    for _ in blocks:
        pass


def _keep(
    chunks: Iterable[Tested],
    file: BinaryIO,
    factors: SpanFactors,
    noise: list[NoiseSample],
    n_bins: int,
) -> np.ndarray:
    """Store the tested pixels, add them to the ``noise`` sample, and count them by diagonal."""
    by_diagonal = np.zeros(n_bins)
    for tested in chunks:
        if not len(tested.bin1):
            continue
        pickle.dump(tested, file, protocol=5)
        by_diagonal += np.bincount(tested.bin2 - tested.bin1, minlength=n_bins)
        if tested.scores is None:
            noise.append(NoiseSample.of(factors.observe(tested)))
            if sum(len(part.pixels) for part in noise[1:]) > len(noise[0].pixels):
                noise[:] = [NoiseSample.join(noise)]
    return by_diagonal


def _balance(blocks: Spool, fit: RegionFit, folder: Path) -> tuple[np.ndarray, float]:
    trend, bins = np.exp(fit.shares.trend), np.exp(fit.shares.bins)
    with closing(Spool(folder)) as pooled:
        for block in blocks.drain():
            pooled.append(pool(block, fit.usable, trend, bins))
        return balance(pooled, len(fit.usable))

"""The first job of a span: read it once, fit its regions, and keep what later jobs need."""

import pickle
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from coolerdiff.analyses.features.windows import Windows, sum_windows
from coolerdiff.analyses.pixels.select import Tested, select
from coolerdiff.block import Block
from coolerdiff.engine.spool import Spool
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.normalization.balance import balance, pool
from coolerdiff.normalization.decay import Decay
from coolerdiff.normalization.model import Correction
from coolerdiff.normalization.region import MIN_BINS, RegionFit, Skipped, fit_region
from coolerdiff.normalization.tally import Tally
from coolerdiff.plan.spans import Context, Region, Span
from coolerdiff.stats.background import Marks
from coolerdiff.stats.observations import NoiseSample, Observations

_VALUES_A_CHUNK = 100_000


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

    def record(self, rows: slice, fit: RegionFit) -> None:
        self.correction.set_trend(self.correction.first + rows.start, fit.shares.trend / np.log(2))
        self.correction.bin_factors[rows] = np.exp(fit.shares.bins)
        self.variance[rows] = fit.shares.bin_variance
        self.testable[rows], self.low[rows] = fit.testable, fit.low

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
    settings, scratch, band = context.settings, context.scratch, context.band(span.resolution)
    n_samples = len(context.names)
    report = SpanReport(Tally.empty(n_samples, len(context.groups)), Decay.empty(n_samples))
    factors, listed = SpanFactors.blank(span, n_samples), span.blacklisted()
    window_sums: list[Observations] = []

    with scratch.writing(span.key("tested")) as path, path.open("wb") as file:
        keeper = _Keeper(file, factors)
        for region, blocks in _by_region(_read(span, context, report), span, scratch.folder):
            rows = slice(region.start - span.first, region.stop - span.first)
            try:
                fit = fit_region(blocks, listed[rows], context.names, settings, band[1])
            except Skipped as reason:
                report.skipped[region.name] = str(reason)
                continue
            factors.record(rows, fit)
            if fit.shares.background is not None:
                report.background.append(fit.shares.background)
            if context.testing:
                by_diagonal = np.zeros(len(fit.usable))
                for tested in select(blocks, fit, region.start, settings, band, report.removed):
                    by_diagonal += np.bincount(tested.bin2 - tested.bin1, None, len(by_diagonal))
                    keeper.add(tested)
                report.n_tested += int(by_diagonal.sum())
                report.decay += Decay.of(fit.usable, by_diagonal, fit.reads, fit.shares.trend)
            if windows is not None:
                window_sums.append(sum_windows(windows, blocks, region, fit, band))
            notes = {"masked_bins": int(np.sum(~fit.testable)), **fit.notes}
            if settings.maps:
                factors.weight[rows], variance = _balance(blocks, fit, scratch.folder)
                notes["balance_variance"] = variance
            report.fitted.append({"name": region.name, "bins": [region.start, region.stop]} | notes)
        keeper.flush()

    factors.low[listed] = False
    scratch.save(span.key("factors"), factors)
    scratch.save(span.key("noise"), keeper.noise)
    scratch.save(span.key("windows"), window_sums)
    return report


def _read(span: Span, context: Context, report: SpanReport) -> Iterator[Block]:
    whole = context.settings.counting
    for block in read_blocks(span.sources, span.bins, *span.filled, context.chunksize, whole=whole):
        report.tally.add(block, span.bins, context.groups)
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


class _Keeper:
    """Stores tested pixels in chunks of a worthwhile size, and draws the ``noise`` sample."""

    def __init__(self, file: BinaryIO, factors: SpanFactors) -> None:
        self.noise: list[NoiseSample] = []
        self._file, self._factors = file, factors
        self._held: list[Tested] = []
        self._values = 0

    def add(self, tested: Tested) -> None:
        if not len(tested.bin1):
            return
        if tested.scores is not None:
            pickle.dump(tested, self._file, protocol=5)
            return
        self._held.append(tested)
        self._values += tested.counts.size
        if self._values >= _VALUES_A_CHUNK:
            self.flush()

    def flush(self) -> None:
        if not self._held:
            return
        columns = zip(*((part.bin1, part.bin2, part.counts) for part in self._held), strict=True)
        bin1, bin2, counts = map(np.concatenate, columns)
        tested, self._held, self._values = Tested(bin1, bin2, counts), [], 0
        pickle.dump(tested, self._file, protocol=5)
        self.noise.append(NoiseSample.of(self._factors.observe(tested)))
        if sum(len(part.pixels) for part in self.noise[1:]) > len(self.noise[0].pixels):
            self.noise = [NoiseSample.join(self.noise)]


def _balance(blocks: Spool, fit: RegionFit, folder: Path) -> tuple[np.ndarray, float]:
    trend, bins = np.exp(fit.shares.trend), np.exp(fit.shares.bins)
    with closing(Spool(folder)) as pooled:
        for block in blocks.drain():
            pooled.append(pool(block, fit.usable, trend, bins))
        return balance(pooled, len(fit.usable))

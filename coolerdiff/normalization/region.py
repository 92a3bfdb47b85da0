"""Normalizing one region by the chosen method."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from coolerdiff.engine.spool import Spool
from coolerdiff.io.bins import Bins
from coolerdiff.normalization import margins
from coolerdiff.normalization.balance import balance, pool
from coolerdiff.normalization.factors import Shares, fit_shares, nearly_empty
from coolerdiff.normalization.model import Model
from coolerdiff.settings import Settings
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

MIN_BINS = 5
_MIN_READS = 20


class Skipped(Exception):
    """A region cannot be fitted. The message is the reason, as the summary gives it."""


@dataclass(frozen=True)
class RegionFit:
    """``low`` marks nearly empty bins by sample. Bins not ``usable`` get no balancing weight, and
    those not ``testable`` no test. ``reads`` is by diagonal, and ``notes`` goes into run.json.
    """

    shares: Shares
    low: np.ndarray
    usable: np.ndarray
    testable: np.ndarray
    reads: np.ndarray
    notes: dict[str, Any] = field(default_factory=dict)

    def record(self, model: Model, rows: slice) -> None:
        model.set_trend(model.first + rows.start, self.shares.trend / np.log(2))
        model.bin_factors[rows] = np.exp(self.shares.bins)
        model.variance[rows] = self.shares.bin_variance
        model.testable[rows], model.low[rows] = self.testable, self.low


class Pixels(NamedTuple):
    """Raw counts, and the factors that the model divides them by, with a column per sample."""

    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray
    factors: np.ndarray


@dataclass(frozen=True)
class FittedRegion:
    """What an analysis collects from. ``blocks`` and ``fit`` count bins from the region's
    ``start``; ``bins`` and ``model`` count them over the genome.
    """

    name: str
    start: int
    bins: Bins
    blocks: Spool
    fit: RegionFit
    model: Model

    def __len__(self) -> int:
        return len(self.fit.usable)

    def pixels(self, nearest: int = 0, farthest: int | None = None) -> Iterator[Pixels]:
        """The pixels with reads between testable bins, on these diagonals, in table order."""
        testable = self.fit.testable
        for block in self.blocks:
            band = block.band(nearest, len(self) if farthest is None else min(farthest, len(self)))
            bin1, bin2 = band.rows(), band.cols
            kept = np.flatnonzero(testable[bin1] & testable[bin2])
            bin1, bin2 = bin1[kept], bin2[kept]
            factors = np.exp(self.model.offsets(bin1 + self.start, bin2 + self.start))
            yield Pixels(bin1, bin2, band.counts.take(kept, axis=0), factors)

    @cached_property
    def balanced(self) -> tuple[np.ndarray, float]:
        """Weights that balance the pooled samples, and the variance of their row sums."""
        trend, bins = np.exp(self.fit.shares.trend), np.exp(self.fit.shares.bins)
        with closing(Spool(self.blocks.folder)) as pooled:
            for block in self.blocks:
                pooled.append(pool(block, self.fit.usable, trend, bins))
            return balance(pooled, len(self))


def fit_region(
    blocks: Spool, listed: np.ndarray, names: list[str], settings: Settings
) -> RegionFit:
    """Fit the region whose blacklisted bins are ``listed``, or raise :class:`Skipped`."""
    n_bins = len(listed)
    if n_bins < MIN_BINS:
        raise Skipped(f"fewer than {MIN_BINS} bins")
    if listed.all():
        raise Skipped("every bin blacklisted")
    if not len(blocks):
        raise Skipped("no reads")
    coverage = margins.coverage(blocks, n_bins, len(names))
    coverage[listed] = 0
    _require_reads(coverage.sum(axis=0) / 2, names, settings)
    # The thresholds are in reads; normalized values come in any unit.
    whole = all(np.array_equal(sums, np.round(sums)) for sums in coverage.T)
    low = nearly_empty(coverage if whole else coverage * (1e6 * n_bins / coverage.sum(axis=0)))
    usable = ~low.any(axis=1) & ~listed
    if usable.sum() < MIN_BINS:
        raise Skipped(f"fewer than {MIN_BINS} bins with reads in every sample")
    reads, pixels = margins.diagonal_sums(blocks, usable, len(names))
    _require_reads(reads[ARTEFACT_DIAGONALS:].sum(axis=0), names, settings)

    # The papers remove depth and distance in their own way, afterwards.
    removed = "none" if settings.published and settings.normalize != "joint" else settings.normalize
    if removed in ("joint", "distance"):
        by_bin = coverage if removed == "joint" else None
        shares = fit_shares(blocks, usable, reads, pixels, by_bin)
    elif removed == "depth":
        shares = Shares.constant(n_bins, reads[ARTEFACT_DIAGONALS:].sum(axis=0))
    else:
        shares = Shares.constant(n_bins, np.ones(len(names)))
    return RegionFit(shares, low, usable, usable, reads, {"converged": shares.converged})


def _require_reads(totals: np.ndarray, names: list[str], settings: Settings) -> None:
    if not totals.any():
        raise Skipped("no reads")
    if totals.min() < _MIN_READS if settings.whole_counts else not totals.all():
        few = "too few reads" if totals.min() else "no reads"
        raise Skipped(f"{few} in {names[int(totals.argmin())]}")

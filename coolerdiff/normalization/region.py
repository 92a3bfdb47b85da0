"""Normalizing one region by the chosen method."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from coolerdiff.engine.spool import Spool
from coolerdiff.normalization import margins
from coolerdiff.normalization.factors import Shares, fit_shares, nearly_empty
from coolerdiff.settings import Settings
from coolerdiff.stats import paper
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

MIN_BINS = 5
_MIN_READS, _MIN_PIXELS = 20, 10


class Skipped(Exception):
    """A region cannot be fitted. The message is the reason, as the summary gives it."""


@dataclass(frozen=True)
class PaperPixels:
    """The pixels that a paper method fitted, with their raw and adjusted values."""

    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray
    maps: paper.JointLoess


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
    pixels: PaperPixels | None = None


def fit_region(
    blocks: Spool, listed: np.ndarray, names: list[str], settings: Settings, last_diagonal: int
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

    if settings.normalize == "joint" or (settings.counting and settings.normalize == "distance"):
        by_bin = coverage if settings.normalize == "joint" else None
        shares = fit_shares(blocks, usable, reads, pixels, by_bin)
    elif settings.counting and settings.normalize == "depth":
        shares = Shares.constant(n_bins, reads[ARTEFACT_DIAGONALS:].sum(axis=0))
    else:
        shares = Shares.constant(n_bins, np.ones(len(names)))
    fit = RegionFit(shares, low, usable, usable, reads, {"converged": shares.converged})
    return fit if settings.counting else _fit_loess(blocks, fit, listed, settings, last_diagonal)


def _require_reads(totals: np.ndarray, names: list[str], settings: Settings) -> None:
    if not totals.any():
        raise Skipped("no reads")
    if totals.min() < _MIN_READS if settings.counting else not totals.all():
        few = "too few reads" if totals.min() else "no reads"
        raise Skipped(f"{few} in {names[int(totals.argmin())]}")


def _fit_loess(
    blocks: Spool, fit: RegionFit, listed: np.ndarray, settings: Settings, last_diagonal: int
) -> RegionFit:
    # The paper masks nothing, but a bin without a factor cannot be corrected by it.
    testable = fit.usable if settings.normalize == "joint" else ~listed
    parts = []
    for block in blocks:
        rows = block.rows()
        kept = testable[rows] & testable[block.cols] & (block.cols - rows <= last_diagonal)
        if not settings.include_zeros:
            kept &= (block.counts[:, 0] > 0) & (block.counts[:, 1] > 0)
        parts.append((rows[kept], block.cols[kept], block.counts[kept]))
    bin1, bin2, counts = (np.concatenate(column) for column in zip(*parts, strict=True))
    del parts
    if len(counts) < _MIN_PIXELS or not counts.any(axis=0).all():
        raise Skipped(f"fewer than {_MIN_PIXELS} pixels with reads in both maps")

    values = counts
    if settings.normalize == "joint":
        values = counts / np.exp(fit.shares.bins[bin1] + fit.shares.bins[bin2])
    maps = paper.joint_loess(
        bin2 - bin1,
        values[:, 0],
        values[:, 1],
        span=settings.span,
        pseudocount=1 if settings.include_zeros else 0,
        depth=settings.normalize != "none",
        trend=settings.normalize in ("joint", "distance"),
    )
    half = np.log(2) / 2 * np.pad(maps.trend, (0, len(listed) - len(maps.trend)), mode="edge")
    shares = replace(fit.shares, trend=np.column_stack([-half, half + np.log(maps.scale)]))
    return replace(
        fit,
        shares=shares,
        testable=testable,
        notes={**fit.notes, "span": maps.span},
        pixels=PaperPixels(bin1, bin2, counts, maps),
    )

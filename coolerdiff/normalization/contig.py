"""Normalizing one contig by the chosen method."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from coolerdiff.block import pieces
from coolerdiff.engine.spool import Spool
from coolerdiff.engine.threads import spread
from coolerdiff.io.bins import Bins
from coolerdiff.normalization import sums
from coolerdiff.normalization.balance import balance, pool
from coolerdiff.normalization.circles import Chromosome
from coolerdiff.normalization.factors import Fit, Surroundings
from coolerdiff.normalization.model import Model
from coolerdiff.settings import Settings
from coolerdiff.stats.ratios import centred
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

T = TypeVar("T")
MIN_BINS = 5
_MIN_READS = 20
_NEARLY_EMPTY = 0.1
# These first diagonals hold many reads, and folding changes them least.
_NEAR_DIAGONALS = 3
# A map was cut if it has no read beyond a distance where it should have this many. A cut in bp
# leaves its last diagonals partly filled.
_MISSING, _PARTIAL_DIAGONALS = 50, 2


class Skipped(Exception):
    """A contig cannot be fitted. The message is the reason, as the summary gives it."""


class Absent(Skipped):
    """The samples marked in ``lacking`` do not have the contig at all."""

    def __init__(self, lacking: np.ndarray, names: list[str]) -> None:
        super().__init__(f"the sequence absent in {', '.join(np.array(names)[lacking])}")
        self.lacking = lacking


@dataclass(frozen=True)
class ContigFit:
    """The ``model`` of one contig, whose bins it counts from 0.

    Bins not ``usable`` get no balancing weight. ``reads`` is by diagonal and sample, and ``notes``
    goes into run.json. ``ring`` is each diagonal's distance in bins, if the contig is a circle.
    """

    model: Model
    usable: np.ndarray
    reads: np.ndarray
    notes: dict[str, Any] = field(default_factory=dict)
    ring: np.ndarray | None = None

    @property
    def testable(self) -> np.ndarray:
        return self.model.testable


class Pixels(NamedTuple):
    """Raw counts, and the factors that the model divides them by, with a column per sample."""

    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray
    factors: np.ndarray


@dataclass(frozen=True)
class FittedContig:
    """What an analysis measures. ``blocks`` and ``fit`` count bins from the contig's
    ``start``; ``bins`` and ``model`` count them over the genome. ``trans_mean`` is each sample's
    mean count in the genome's trans pixels, if that is known.
    """

    name: str
    start: int
    bins: Bins
    blocks: Spool
    fit: ContigFit
    model: Model
    trans_mean: np.ndarray | None = None
    _known: dict[Callable, Any] = field(default_factory=dict, init=False)
    _locks: dict[Callable, threading.Lock] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.fit.usable)

    def within(self, band: tuple[int, int]) -> tuple[int, int]:
        """``band``, whose nearest distance also holds across the origin of a circle."""
        if (ring := self.fit.ring) is None:
            return band
        return band[0], min(band[1], int(np.flatnonzero(ring >= band[0]).max(initial=0)))

    def pixels(self, nearest: int, farthest: int | np.ndarray) -> Iterator[Pixels]:
        """The pixels with reads between testable bins, on these diagonals, in table order.

        ``farthest`` is one diagonal for all rows, or one for each.
        """
        reach, testable = np.broadcast_to(farthest, len(self)), self.fit.testable
        near = (own.band(nearest, reach[own.first : own.stop], testable) for own in self.blocks)
        for block in pieces(near):
            factors = self.fit.model.block_factors(block)
            yield Pixels(block.rows(), block.cols, block.counts, factors)

    def once(self, measure: Callable[..., T], *args: Any) -> T:
        """``measure(contig, *args)``, for which several analyses may ask, also at the same time."""
        with self._locks.setdefault(measure, threading.Lock()):
            if measure not in self._known:
                self._known[measure] = measure(self, *args)
        return self._known[measure]

    @property
    def balanced(self) -> tuple[np.ndarray, float]:
        """Weights that balance the pooled samples, and the variance of their row sums."""
        return self.once(FittedContig._balance)

    def _balance(self) -> tuple[np.ndarray, float]:
        pooling = partial(pool, model=self.fit.model, usable=self.fit.usable)
        with closing(Spool(self.blocks.folder, len(self))) as pooled:
            for block in spread(pooling, self.blocks):
                pooled.append(block)
            return balance(pooled, len(self))


def fit_contig(
    blocks: Spool,
    listed: np.ndarray,
    names: list[str],
    settings: Settings,
    around: Surroundings,
    chromosome: Chromosome | None = None,
    plain: bool = False,
) -> ContigFit:
    """Fit the contig whose blacklisted bins are ``listed``, or raise :class:`Skipped`.

    ``chromosome`` is given if the contig is a whole one, and so may be a circle. A ``plain`` fit
    has a trend and bin factors alone. Any other cuts ``blocks`` at the distance at which one of
    the maps was cut.
    """
    n_bins = len(listed)
    if reason := why_unfit(listed, len(blocks) > 0):
        raise Skipped(reason)
    coverage = sums.coverage(blocks, n_bins, len(names))
    coverage[listed] = 0
    if around.coverage is not None:
        lacking = _absent(coverage.sum(axis=0) / 2, around.coverage * np.sum(~listed) / 2)
        if lacking.any():
            raise Absent(lacking, names)
    _require_reads(coverage.sum(axis=0) / 2, names, settings)
    # The thresholds are in reads; normalized values come in any unit.
    whole = np.array_equal(coverage, np.round(coverage))
    low = nearly_empty(coverage if whole else coverage * (1e6 * n_bins / coverage.sum(axis=0)))
    usable = ~low.any(axis=1) & ~listed
    if usable.sum() < MIN_BINS:
        raise Skipped(f"fewer than {MIN_BINS} bins with reads in every sample")
    reads, pixels = sums.diagonal_sums(blocks, usable, len(names))
    _require_reads(reads[ARTEFACT_DIAGONALS:].sum(axis=0), names, settings)
    if not plain and (cut := _cut(reads, pixels)):
        sample, farthest = cut
        blocks.edit(lambda block: block.band(0, farthest, np.ones(n_bins, bool)))
        fit_of_rest = fit_contig(blocks, listed, names, settings, around, chromosome)
        note = {"cut": {"sample": names[sample], "at": farthest * around.resolution}}
        return replace(fit_of_rest, notes=note | fit_of_rest.notes)
    ring = chromosome.ring(reads, usable) if chromosome else None
    around = around if ring is None else replace(around, ring=ring)

    removed = settings.normalize
    if removed in ("joint", "distance"):
        joint, strata = (
            removed == "joint" and len(names) > 1,
            sums.Strata.of(usable, coverage, reads),
        )
        fit = Fit(blocks, strata, pixels, len(names), around, joint and not plain)
        if joint:
            fit.add_bin_factors()
        model, notes = fit.model, _notes(fit, reads[ARTEFACT_DIAGONALS:])
    else:
        model, notes = Model.of_contig(n_bins, len(names)), {"converged": True}
        if removed == "depth":
            model.trend[:] = np.exp(centred(np.log(reads[ARTEFACT_DIAGONALS:].sum(axis=0))))
    model.testable[:], model.low[:] = usable, low & ~listed[:, None]
    return ContigFit(
        model, usable, reads, notes if ring is None else notes | {"circular": True}, ring
    )


def why_unfit(listed: np.ndarray, has_pixels: bool) -> str | None:
    """The reason to skip a contig, if there is one that needs no look at its pixels."""
    if len(listed) < MIN_BINS:
        return f"fewer than {MIN_BINS} bins"
    if listed[0] and listed.all():
        return "every bin blacklisted"
    return None if has_pixels else "no reads"


def _cut(reads: np.ndarray, pixels: np.ndarray) -> tuple[int, int] | None:
    """The sample that was stored only up to a distance, and the last diagonal that it has whole.

    Its bin factors would rest on near reads and the others' on all, and no trend can fall to 0.
    """
    lasts = len(reads) - 1 - np.argmax(reads[::-1] > 0, axis=0)
    for last, sample in sorted(zip(lasts.tolist(), range(len(lasts)), strict=True)):
        before = reads[last // 2 : last + 1].sum(axis=0)
        # The non-empty pixels bound the evidence where reads come in clumps, or are not counts.
        missing = before[sample] / before.sum() * reads[last + 1 :].sum()
        if min(before[sample], missing, pixels[last + 1 :].sum()) >= _MISSING:
            return sample, max(last - _PARTIAL_DIAGONALS, 0)
    return None


def _notes(fit: Fit, reads: np.ndarray) -> dict[str, Any]:
    background = fit.background
    trend = fit.model.trend[ARTEFACT_DIAGONALS:]
    share = np.zeros(reads.shape[1]) if background is None else background.share
    # Each sample's reads in a bin whose factor is 1, background included.
    split = reads.sum(axis=1, keepdims=True) * trend / trend.sum(axis=1, keepdims=True)
    depth = split.sum(axis=0) / (1 - share.clip(0, 0.9))
    notes = {
        "converged": fit.converged,
        "log2_depth": centred(np.log2(depth)).tolist(),
        "log2_near_depth": centred(np.log2(split[:_NEAR_DIAGONALS].sum(axis=0) + 0.5)).tolist(),
        "least_reads": float(reads.sum(axis=0).min()),
    }
    return notes | ({"background": share.tolist()} if background else {})


def nearly_empty(coverage: np.ndarray) -> np.ndarray:
    """Mark, for each bin and sample, under a tenth of the reads of that sample's typical bin.

    In a shallow sample, an empty bin may be chance. It then takes the other samples to tell.
    """
    pooled = coverage.sum(axis=1)
    if not pooled.any():
        return np.ones(coverage.shape, bool)
    typical = float(np.median(pooled[pooled > 0]))
    expected = typical * coverage.sum(axis=0) / pooled.sum()
    low = (coverage < _NEARLY_EMPTY * expected) & (expected >= 1 / _NEARLY_EMPTY)
    return low | (pooled < _NEARLY_EMPTY * typical)[:, None]


def _absent(reads: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Mark the samples that lack a stretch which another has, as a female lacks chromosome Y.

    ``usual`` is what each sample has in so many bins elsewhere; samples lie along the last axis.
    """
    # A stretch that is hard to map is poor in every sample, so the best one sets the mark.
    expected = usual * np.minimum((reads / np.maximum(usual, 1e-9)).max(-1, keepdims=True), 1)
    return (reads < _NEARLY_EMPTY * expected) & (expected >= _MIN_READS)


def _require_reads(totals: np.ndarray, names: list[str], settings: Settings) -> None:
    if not totals.any():
        raise Skipped("no reads")
    if totals.min() < _MIN_READS if settings.whole_counts else not totals.all():
        few = "too few reads" if totals.min() else "no reads"
        raise Skipped(f"{few} in {names[int(totals.argmin())]}")

"""Picking the pixels of a fitted region that are tested."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from coolerdiff.block import lanes
from coolerdiff.engine.spool import Spool
from coolerdiff.jit import kernel
from coolerdiff.normalization.region import PaperPixels, RegionFit
from coolerdiff.settings import Settings
from coolerdiff.stats import paper

_FILTERS = ("masked_bins", "outside_band", "low_count")


@dataclass(frozen=True)
class Scores:
    """Per tested pixel. A method that decides within each region also gives q and the calls."""

    log2fc: np.ndarray
    mean: np.ndarray
    neglog10_p: np.ndarray
    neglog10_q: np.ndarray | None = None
    called: np.ndarray | None = None


@dataclass(frozen=True)
class Tested:
    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray
    scores: Scores | None = None


def select(
    blocks: Spool,
    fit: RegionFit,
    origin: int,
    settings: Settings,
    band: tuple[int, int],
    removed: Counter[str],
) -> Iterator[Tested]:
    """Yield the tested pixels in genome-wide bins, and count what each filter ``removed``."""
    if fit.pixels is not None:
        tested = _test_as_published(fit.pixels, origin, settings, band, fit.notes)
        removed["not_fitted"] += sum(len(block.cols) for block in blocks) - len(fit.pixels.bin1)
        removed["outside_band_or_low_count"] += len(fit.pixels.bin1) - len(tested.bin1)
        yield tested
        return
    n_samples = fit.reads.shape[1]
    for block in blocks:
        tally = np.zeros(len(_FILTERS), np.int64)
        least = float(settings.min_count * n_samples)
        rows, kept = _select(*block, lanes(n_samples), fit.testable, *band, least, tally)
        removed.update(dict(zip(_FILTERS, tally.tolist(), strict=True)))
        yield Tested(rows + origin, block.cols[kept] + origin, block.counts.take(kept, axis=0))


def _test_as_published(
    pixels: PaperPixels,
    origin: int,
    settings: Settings,
    band: tuple[int, int],
    notes: dict[str, Any],
) -> Tested:
    maps, distance = pixels.maps, pixels.bin2 - pixels.bin1
    mean = (maps.first + maps.second) / 2
    eligible = distance >= band[0]
    if settings.method == "hicdiff":
        eligible &= mean >= (settings.min_count or 0)
    kept = np.flatnonzero(eligible)
    p: np.ndarray
    q: np.ndarray
    if len(kept) < 2:
        kept = kept[:0]
        p = q = np.zeros(0)
        called = np.zeros(0, bool)
    elif settings.method == "hicdiff":
        theta = paper.least_change(maps.m[kept]) if settings.min_lfc is None else settings.min_lfc
        p = paper.permutation_test(distance[kept], maps.m[kept], settings.permutations)
        called = (p < settings.alpha) & (np.abs(maps.m[kept]) >= theta)
        p, q = -np.log10(p), np.full(len(kept), np.nan)
        notes["theta"] = theta
    else:
        test = paper.z_test(
            distance[kept], maps.m[kept], maps.first[kept], maps.second[kept], settings.min_count
        )
        kept, p, q = kept[test.tested], test.neglog10_p[test.tested], test.q[test.tested]
        called = (q < settings.fdr) & (np.abs(maps.m[kept]) >= settings.min_lfc)
        q = np.minimum(p, -np.log10(np.maximum(q, 1e-300)))
        notes["min_count"] = test.min_count
    log2fc, mean, p, q = (x.astype(np.float32) for x in (maps.m[kept], mean[kept], p, q))
    scores = Scores(log2fc, mean, p, q, called)
    return Tested(
        pixels.bin1[kept] + origin, pixels.bin2[kept] + origin, pixels.counts[kept], scores
    )


@kernel
def _select(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: np.ndarray,
    testable: np.ndarray,
    nearest: int,
    farthest: int,
    least: float,
    tally: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    rows, kept = np.empty(len(cols), np.int32), np.empty(len(cols), np.int32)
    n = masked = outside = 0
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            total = 0.0
            for k in range(len(samples)):
                total += counts[p, k]
            if not (testable[i] and testable[j]):
                masked += 1
            elif not nearest <= j - i <= farthest:
                outside += 1
            elif total >= least:
                rows[n], kept[n] = i, p
                n += 1
    tally[0], tally[1], tally[2] = masked, outside, len(cols) - masked - outside - n
    return rows[:n], kept[:n]

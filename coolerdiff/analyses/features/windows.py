"""Summing the reads in a window around each of the user's features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.io.bins import Bins
from coolerdiff.jit import kernel
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.stats.observations import Observations

# Noise is learnt from at least this many windows: the features, and copies moved along the
# diagonal, which have the same shape and distance.
_WINDOWS_FOR_NOISE = 6000


@dataclass(frozen=True)
class Windows:
    """Squares that reach ``flank`` bins from their centres, whose sorted ``keys`` are given."""

    keys: np.ndarray
    flank: int

    @classmethod
    def around(cls, anchors: pd.DataFrame, bins: Bins, flank_bp: int | None) -> "Windows":
        flank = 1 if flank_bp is None else min(flank_bp // bins.resolution, len(bins))
        keys = np.unique(feature_keys(anchors, bins))
        keys = keys[keys >= 0]
        copies = _WINDOWS_FOR_NOISE // (2 * max(len(keys), 1))
        shifts = np.arange(-copies, copies + 1) * (2 * flank + 1)
        moved = np.unique(keys[:, None] + (shifts << 32) + shifts)
        return cls(moved[moved >= 0], flank)


def feature_keys(anchors: pd.DataFrame, bins: Bins) -> np.ndarray:
    """``bin1 << 32 | bin2`` of each feature's centre, or -1 if that is in no cis pixel."""
    chrom, pos1, pos2 = (anchors[name].to_numpy(np.int64) for name in ("chrom1", "pos1", "pos2"))
    cis = (chrom >= 0) & (chrom == anchors["chrom2"].to_numpy()) & (pos2 < bins.lengths[chrom])
    bin1, bin2 = (bins.offsets[chrom] + pos // bins.resolution for pos in (pos1, pos2))
    return np.where(cis, (bin1 << 32) + bin2, -1)


def sum_windows(windows: Windows, region: FittedRegion, band: tuple[int, int]) -> Observations:
    """The windows centred in ``region`` on a pixel that may be tested, if they have reads."""
    fit = region.fit
    bin1, bin2 = (windows.keys >> 32) - region.start, (windows.keys & 0xFFFFFFFF) - region.start
    inside = (bin1 >= 0) & (bin2 < len(region))
    # What is left around a masked anchor says nothing about the loop.
    inside[inside] = fit.testable[bin1[inside]] & fit.testable[bin2[inside]]
    inside &= (bin2 - bin1 >= band[0]) & (bin2 - bin1 <= band[1])
    keys, bin1, bin2 = windows.keys[inside], bin1[inside], bin2[inside]
    observed, expected = np.zeros((2, len(keys), fit.reads.shape[1]))
    trend, bins = np.exp(fit.shares.trend), np.exp(fit.shares.bins)
    for block in region.blocks:
        _sum(
            *block, bin1, bin2, windows.flank, fit.testable, *band, trend, bins, observed, expected
        )
    filled = observed.any(axis=1)
    logs = np.log(expected[filled])
    # A window averages the factors of its rows and of its columns.
    variance = fit.shares.bin_variance[bin1] + fit.shares.bin_variance[bin2]
    return Observations(
        observed[filled],
        logs - logs.mean(axis=1, keepdims=True),
        (bin2 - bin1)[filled],
        variance[filled] / (2 * windows.flank + 1),
        keys[filled],
    )


@kernel
def _sum(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    bin1: np.ndarray,
    bin2: np.ndarray,
    flank: int,
    testable: np.ndarray,
    nearest: int,
    farthest: int,
    trend: np.ndarray,
    bins: np.ndarray,
    observed: np.ndarray,
    expected: np.ndarray,
) -> None:
    for w in range(len(bin1)):
        for i in range(
            max(bin1[w] - flank, first), min(bin1[w] + flank + 1, first + len(indptr) - 1)
        ):
            start, stop = indptr[i - first], indptr[i - first + 1]
            for p in range(start + np.searchsorted(cols[start:stop], bin2[w] - flank), stop):
                j = cols[p]
                if j > bin2[w] + flank:
                    break
                if testable[i] and testable[j] and nearest <= j - i <= farthest:
                    total = norm = 0.0
                    for k in range(counts.shape[1]):
                        total += counts[p, k]
                        norm += trend[j - i, k] * bins[i, k] * bins[j, k]
                    for k in range(counts.shape[1]):
                        observed[w, k] += counts[p, k]
                        expected[w, k] += total / norm * trend[j - i, k] * bins[i, k] * bins[j, k]

"""Raw pixels, and picking those of a fitted contig that are tested."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coolerdiff.block import unrolled
from coolerdiff.jit import kernel
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.stats.rows import Measurements


@dataclass(frozen=True)
class RawPixels(Measurements):
    """In table order, with a column of ``counts`` per sample."""

    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray

    @cached_property
    def keys(self) -> np.ndarray:
        return pair_keys(self.bin1, self.bin2)

    def at(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        """The counts of any pixels, with the samples on a last axis."""
        wanted = pair_keys(bin1, bin2)
        rows = np.minimum(np.searchsorted(self.keys, wanted), len(self) - 1)
        return self.counts[rows] * (self.keys[rows] == wanted)[..., None]


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.astype(np.int64) << 32) + second


class Selected(RawPixels):
    """The pixels that are tested. A result keeps them in ``diff.mcool``."""

    name, lasting = "pixels", False


@dataclass(frozen=True)
class Filtered(Measurements):
    """For each contig, how many pixels each filter took out, and how many were left."""

    name = "pixel_filters"
    masked_bins: np.ndarray
    outside_band: np.ndarray
    low_count: np.ndarray
    selected: np.ndarray


def select(contig: FittedContig, band: tuple[int, int], min_count: float) -> Iterator[Measurements]:
    n_samples, tally = contig.fit.reads.shape[1], np.zeros(4, np.int64)
    least, testable = float(min_count * n_samples), contig.fit.testable
    for block in contig.blocks:
        found = np.empty((2, len(block.cols)), np.int32)
        n = _select(*block, unrolled(n_samples), testable, *band, least, tally, found)
        rows, kept = found[:, :n]
        cols, counts = block.cols[kept], block.counts.take(kept, axis=0)
        yield Selected(rows + contig.start, cols + contig.start, counts)
    yield Filtered(*tally[:, None])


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
    found: np.ndarray,
) -> int:
    """Note the row and the place of each selected pixel in ``found``, and return their number."""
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
                found[0, n], found[1, n] = i, p
                n += 1
    for k, number in enumerate((masked, outside, len(cols) - masked - outside - n, n)):
        tally[k] += number
    return n

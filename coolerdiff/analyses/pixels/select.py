"""Picking the pixels of a fitted region that are tested."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from coolerdiff.block import unrolled
from coolerdiff.jit import kernel
from coolerdiff.normalization.region import FittedRegion

_FILTERS = ("masked_bins", "outside_band", "low_count")
# Below this many counts, the cost of a NumPy call is mostly overhead.
_VALUES_PER_BATCH = 100_000


@dataclass(frozen=True)
class Selected:
    """Pixels in genome-wide bins, and how many others each filter ``removed`` beside them."""

    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray
    removed: Counter[str]

    @classmethod
    def join(cls, parts: list["Selected"]) -> "Selected":
        removed: Counter[str] = Counter()
        for part in parts:
            removed.update(part.removed)
        columns = zip(*((part.bin1, part.bin2, part.counts) for part in parts), strict=True)
        bin1, bin2, counts = map(np.concatenate, columns)
        return cls(bin1, bin2, counts, removed)


def select(region: FittedRegion, band: tuple[int, int], min_count: float) -> Iterator[Selected]:
    for block in region.blocks:
        n_samples, tally = block.counts.shape[1], np.zeros(len(_FILTERS), np.int64)
        least, testable = float(min_count * n_samples), region.fit.testable
        rows, kept = _select(*block, unrolled(n_samples), testable, *band, least, tally)
        yield Selected(
            rows + region.start,
            block.cols[kept] + region.start,
            block.counts.take(kept, axis=0),
            Counter(dict(zip(_FILTERS, tally.tolist(), strict=True))),
        )


def batches(parts: Iterable[Selected]) -> Iterator[Selected]:
    """The same pixels, in pieces of a worthwhile size."""
    held, values = [], 0
    for part in parts:
        held.append(part)
        values += part.counts.size
        if values >= _VALUES_PER_BATCH:
            yield Selected.join(held)
            held, values = [], 0
    if held:
        yield Selected.join(held)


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

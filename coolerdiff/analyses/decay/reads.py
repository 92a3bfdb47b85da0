"""A region's raw reads, summed by diagonal and by bin."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from coolerdiff.block import Block, unrolled
from coolerdiff.jit import kernel


class Reads(NamedTuple):
    """Each has a column per sample. ``near`` and ``far`` have a row per bin."""

    by_diagonal: np.ndarray
    near: np.ndarray
    far: np.ndarray


def sum_reads(
    blocks: Iterable[Block],
    usable: np.ndarray,
    n_samples: int,
    nearest: int,
    cut: int,
    ring: np.ndarray | None = None,
) -> Reads:
    """Reads between ``usable`` bins from the diagonal ``nearest`` on; far ones begin at ``cut``.

    On a circle, a diagonal counts at its distance in ``ring``.
    """
    distances = np.arange(len(usable)) if ring is None else np.rint(ring).astype(np.int64)
    sums = np.zeros((3, len(usable), n_samples))
    for block in blocks:
        _add(*block, unrolled(n_samples), usable, distances, nearest, cut, sums)
    return Reads(*sums)


@kernel
def _add(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    usable: np.ndarray,
    distances: np.ndarray,
    nearest: int,
    cut: int,
    sums: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        i = np.uint32(first + r)
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j = np.uint32(cols[p])
            distance = np.uint32(distances[j - i])
            if usable[i] and usable[j] and distance >= nearest:
                part = 1 if distance < cut else 2
                for k in range(len(samples)):
                    sums[0, distance, k] += counts[p, k]
                    sums[part, i, k] += counts[p, k]
                    sums[part, j, k] += counts[p, k]

"""Pooling fragments by their number of trans pairs, as R Chicago does with ``Hmisc::cut2``."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Pools:
    """``index`` is each member's place in ``labels``, or -1 for one that takes no part."""

    index: np.ndarray
    labels: Sequence[str]

    def __len__(self) -> int:
        return len(self.labels)


def group_tops(values: np.ndarray, size: int) -> np.ndarray:
    """The largest member of each quantile group of about ``size`` values."""
    ordered, groups = np.sort(values), max(1, len(values) // size)
    ranks = np.ceil(np.arange(1, groups) * (len(values) / groups)).astype(int)
    return np.unique(np.append(ordered[ranks - 1], ordered[-1]))


def group_bottoms(values: np.ndarray, tops: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return ordered[np.append(0, ordered.searchsorted(tops[:-1], "right"))]


def pool_baits(trans_rows: np.ndarray, present: np.ndarray, size: int) -> Pools:
    tops = group_tops(trans_rows[present], size)
    limits = zip(group_bottoms(trans_rows[present], tops), tops, strict=True)
    labels = [f"[{low},{high}]" for low, high in limits]
    return Pools(np.where(present, tops.searchsorted(trans_rows), -1), labels)


def pool_other_ends(trans_rows: np.ndarray, proximal: np.ndarray, size: int) -> Pools:
    """Pools for all of ``trans_rows``, with limits from those that are ``proximal``.

    R takes the groups' lower limits for inclusive upper ones, which shifts every pool by one
    value. So do we, since published calls depend on it.
    """
    values = trans_rows[proximal]
    if len(values):
        tops = group_tops(values, size)
        breaks = np.unique(np.append(group_bottoms(values, tops), tops[-1]))[1:-1]
    else:
        breaks = values
    limits = [trans_rows.min(), *breaks, trans_rows.max()]
    labels = [f"{'(' if k else '['}{low},{high}]" for k, (low, high) in enumerate(pairwise(limits))]
    return Pools(breaks.searchsorted(trans_rows), labels)

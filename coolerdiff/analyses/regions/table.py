"""The table of regions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.analyses.pixels.calls import Scored
from coolerdiff.io.bins import Bins
from coolerdiff.result.folder import coordinates
from coolerdiff.stats.rows import join_rows, take_rows


@dataclass(frozen=True)
class Tests:
    """Tested tiles, of which a pixel is the smallest. ``effects`` has the log2 fold change and then
    that of each level, and ``reads`` is the normalized mean. Only a pixel has a q value.
    """

    top: np.ndarray
    left: np.ndarray
    side: np.ndarray
    effects: np.ndarray
    reads: np.ndarray
    neglog10_p: np.ndarray
    neglog10_q: np.ndarray
    called: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Tests":
        return take_rows(self, which)

    @classmethod
    def of_pixels(cls, scored: Scored, which: np.ndarray) -> "Tests":
        kept = np.flatnonzero(which)
        effects = np.column_stack([values[kept] for values in (scored.log2fc, *scored.by_level)])
        rest = (x[kept] for x in (scored.mean, scored.neglog10_p, scored.neglog10_q, scored.called))
        bin1, bin2 = scored.pixels.bin1[kept], scored.pixels.bin2[kept]
        return cls(bin1, bin2, np.ones(len(kept), np.int64), effects, *rest)

    @classmethod
    def join(cls, parts: list["Tests"], n_effects: int = 1) -> "Tests":
        whole, real = np.zeros(0, np.int64), np.zeros(0, np.float32)
        effects = np.zeros((0, n_effects), np.float32)
        parts = parts or [cls(whole, whole, whole, effects, real, real, real, np.zeros(0, bool))]
        return join_rows(cls, parts)


def region_table(
    tests: Tests, boxes: np.ndarray, labels: np.ndarray, log2fc: dict[str, np.ndarray], bins: Bins
) -> pd.DataFrame:
    """A row for each label from 0 on, from the ``tests`` that bear it and their ``boxes``."""
    # A called pixel makes the summit if there is one. Rank-based p values tie often; the larger
    # change then does.
    order = np.lexsort((-np.abs(tests.effects[:, 0]), -tests.neglog10_p, ~tests.called, labels))
    firsts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    boxes, summit = boxes[order], tests[order[firsts]]
    low, high = np.minimum.reduceat(boxes, firsts), np.maximum.reduceat(boxes, firsts)
    peak = _extent(bins, boxes[firsts], boxes[firsts])
    return pd.DataFrame(
        {
            **_extent(bins, low, high),
            **log2fc,
            "n_pixels": np.bincount(labels[tests.called], minlength=len(firsts)),
            **{f"summit_{name}": peak[name] for name in ("start1", "end1", "start2", "end2")},
            "summit_log2fc": summit.effects[:, 0],
            "summit_pvalue": 10.0 ** -summit.neglog10_p.astype(float),
            "summit_qvalue": 10.0 ** -summit.neglog10_q.astype(float),
        }
    )


def _extent(bins: Bins, low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    """The six coordinates, from the top and left of one box to the bottom and right of another."""
    last = coordinates(bins, high[:, 1] - 1, high[:, 3] - 1)
    return coordinates(bins, low[:, 0], low[:, 2]) | {end: last[end] for end in ("end1", "end2")}

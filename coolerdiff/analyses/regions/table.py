"""The table of regions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coolerdiff.analyses.pixels.calls import Scored
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.result.folder import coordinates
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.rows import Rows


@dataclass(frozen=True)
class Tests(Rows):
    """Tested tiles, of which a pixel is the smallest. ``reads`` is the normalized mean. Only a
    pixel has a q value. ``unlimited`` is -log10 p without ``--min-lfc``.
    """

    top: np.ndarray
    left: np.ndarray
    side: np.ndarray
    outcome: Outcome
    unlimited: np.ndarray
    reads: np.ndarray
    neglog10_q: np.ndarray
    called: np.ndarray

    @classmethod
    def of_pixels(cls, own: Scored, unlimited: np.ndarray | None = None) -> Self:
        side = np.ones(len(own), np.int64)
        unlimited = own.outcome.neglog10_p if unlimited is None else unlimited
        return cls(
            own.bin1, own.bin2, side, own.outcome, unlimited, own.mean, own.neglog10_q, own.called
        )

    @classmethod
    def none(cls, contrast: Contrast) -> Self:
        whole, real = np.zeros(0, np.int64), np.zeros(0, np.float32)
        outcome = Outcome.untested(0, contrast).single()
        return cls(whole, whole, whole, outcome, real, real, real, np.zeros(0, bool))

    def means(self, labels: np.ndarray) -> Outcome:
        """For each label, the mean of its tests by their reads.

        Neighbours share their noise, so the mean of their errors stands for the error of the mean.
        """
        shares, means = self.reads / np.bincount(labels, self.reads)[labels], {}
        for name, values in self.outcome.columns().items():
            means[name] = np.zeros((labels.max(initial=-1) + 1, *values.shape[1:]))
            np.add.at(means[name], labels, (values.T * shares).T)
        return Outcome.from_columns(means)


def region_columns(
    tests: Tests, boxes: np.ndarray, labels: np.ndarray, bins: Bins
) -> dict[str, Any]:
    """The place and summit of each label from 0 on, from the ``tests`` that bear it."""
    # A called pixel makes the summit if there is one. Rank-based p values tie often; the larger
    # change then does.
    order = np.lexsort(
        (-np.abs(tests.outcome.effect), -tests.outcome.neglog10_p, ~tests.called, labels)
    )
    firsts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    boxes, summit = boxes[order], tests[order[firsts]]
    low, high = np.minimum.reduceat(boxes, firsts), np.maximum.reduceat(boxes, firsts)
    peak = _extent(bins, boxes[firsts], boxes[firsts])
    return {
        **_extent(bins, low, high),
        "n_pixels": np.bincount(labels[tests.called], minlength=len(firsts)),
        **{f"summit_{name}": peak[name] for name in ("start1", "end1", "start2", "end2")},
        "summit_log2fc": summit.outcome.effect,
        "summit_pvalue": 10.0 ** -summit.outcome.neglog10_p.astype(float),
        "summit_qvalue": 10.0 ** -summit.neglog10_q.astype(float),
    }


def _extent(bins: Bins, low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    """The six coordinates, from the top and left of one box to the bottom and right of another."""
    last = coordinates(bins, high[:, 1] - 1, high[:, 3] - 1)
    return coordinates(bins, low[:, 0], low[:, 2]) | {end: last[end] for end in ("end1", "end2")}

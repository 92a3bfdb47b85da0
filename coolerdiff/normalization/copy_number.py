"""Runs of bins whose change the mask or the bin factors took out of the map."""

from typing import Any

import numpy as np

from coolerdiff.comparison.fit import SpanFactors
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins

_LOST_BINS, _SHIFTED_BINS = 3, 8
# Three copies against two are 0.58 apart.
_SHIFT = 0.45


def factor_ratio(factors: SpanFactors, contrast: Contrast) -> np.ndarray:
    """log2 of the test side's bin factor over the reference's; NaN where masked."""
    logs = np.log2(factors.correction.bin_factors)
    reference, test = (
        logs[:, list(g.members)].mean(axis=1) for g in (contrast.reference, contrast.test)
    )
    return np.where(factors.testable, test - reference, np.nan)


def bin_runs(factors: SpanFactors, contrast: Contrast, bins: Bins) -> list[dict[str, Any]]:
    """Runs that are ``empty`` on one side only, or that have ``fewer`` reads there throughout."""
    ratio = factor_ratio(factors, contrast)
    runs = []
    for side, other, sign in (
        (contrast.reference, contrast.test, 1),
        (contrast.test, contrast.reference, -1),
    ):
        empty = factors.low[:, list(side.members)].all(axis=1)
        present = ~factors.low[:, list(other.members)].any(axis=1)
        kinds: tuple[tuple[str, Any, Any, int], ...] = (
            ("empty", empty & present, factors.low.all(axis=1), _LOST_BINS),
            ("fewer", sign * ratio > _SHIFT, ~factors.testable, _SHIFTED_BINS),
        )
        for kind, marked, ignored, least in kinds:
            for first, last in _runs(marked, ignored, factors.correction.region_start, least):
                chrom, start, end = bins.locate(factors.correction.first + np.array([first, last]))
                place = {"chrom": bins.names[chrom[0]], "start": int(start[0]), "end": int(end[1])}
                runs.append({**place, "side": side.name, "reads": kind})
    return runs


def _runs(
    marked: np.ndarray, ignored: np.ndarray, region: np.ndarray, least: int
) -> list[tuple[int, int]]:
    """First and last bin of each run of ``least`` marked bins; ignored bins do not break one."""
    at = np.flatnonzero(marked)
    rank = np.cumsum(~ignored)[at]
    pieces = np.split(at, np.flatnonzero((np.diff(rank) > 1) | (np.diff(region[at]) != 0)) + 1)
    return [(int(piece[0]), int(piece[-1])) for piece in pieces if len(piece) >= least]

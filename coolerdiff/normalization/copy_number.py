"""Runs of bins whose change the mask or the bin factors took out of the map."""

from typing import Any

import numpy as np

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.model import Model

_LOST_BINS, _SHIFTED_BINS = 3, 8
# Three copies against two are 0.58 apart.
_SHIFT = 0.45


def bin_runs(model: Model, contrast: Contrast, bins: Bins) -> list[dict[str, Any]]:
    """Runs that are ``empty`` on one side only, or that have ``fewer`` reads there throughout."""
    ratio = model.factor_ratio(contrast)
    runs = []
    for side, other, sign in (
        (contrast.reference, contrast.test, 1),
        (contrast.test, contrast.reference, -1),
    ):
        empty = model.low[:, list(side.members)].all(axis=1)
        present = ~model.low[:, list(other.members)].any(axis=1)
        kinds: tuple[tuple[str, Any, Any, int], ...] = (
            ("empty", empty & present, model.low.all(axis=1), _LOST_BINS),
            ("fewer", sign * ratio > _SHIFT, ~model.testable, _SHIFTED_BINS),
        )
        for kind, marked, ignored, least in kinds:
            for first, last in _runs(marked, ignored, model.region_start, least):
                chrom, start, end = bins.locate(model.first + np.array([first, last]))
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

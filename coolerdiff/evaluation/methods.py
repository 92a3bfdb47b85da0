"""Each normalization and test, applied to a pair of maps."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.comparison.api import compare
from coolerdiff.comparison.result import Result
from coolerdiff.evaluation import chromor
from coolerdiff.evaluation.baselines import BASELINES, symmetric
from coolerdiff.evaluation.pair import Pair
from coolerdiff.published.paper import joint_loess, permutation_test
from coolerdiff.settings import METHODS

COUNT = METHODS["count"]
ALPHA = METHODS["hicdiff"]["alpha"]


@dataclass(frozen=True)
class Outcome:
    """One value for each pixel of a pair. An untested pixel has an M of NaN and a p of 1."""

    normalization: str
    method: str
    m: np.ndarray
    p: np.ndarray
    called: np.ndarray


def paper_outcomes(pair: Pair) -> Iterator[Outcome]:
    """The permutation test after each normalization that can hold these maps.

    As in the paper's evaluation, a call needs only a small p, and no least fold change.
    """
    too_large = np.diff(pair.bins.offsets).max() > chromor.MAX_BINS
    for name in ("loess", "none", *BASELINES):
        if name == "chromor" and too_large:
            continue
        m, p = np.full(len(pair.rows), np.nan), np.ones(len(pair.rows))
        for part, first, n in pair.chromosomes():
            rows, cols = pair.rows[part] - first, pair.cols[part] - first
            m[part] = _log_ratios(name, rows, cols, pair.counts[part], n)
            if (tested := np.isfinite(m[part])).any():
                p[part][tested] = permutation_test((cols - rows)[tested], m[part][tested])
        yield Outcome(name, "hicdiff", m, p, p < ALPHA)


def count_outcome(pair: Pair, paths: Sequence[Path], scratch: Path) -> Outcome:
    """``compare`` with its defaults, on files that hold the pair."""
    table = compare_quietly(paths, scratch, [pair.bins.resolution]).table()
    start = pair.bins.offsets[pd.Index(pair.bins.names).get_indexer(table["chrom1"])]
    rows, cols = (start + table[c].to_numpy() // pair.bins.resolution for c in ("start1", "start2"))
    n = np.int64(len(pair.bins))
    at = np.searchsorted(pair.rows * n + pair.cols, rows * n + cols)
    m, p, q = np.full(len(pair.rows), np.nan), np.ones(len(pair.rows)), np.ones(len(pair.rows))
    m[at], p[at], q[at] = table["log2fc"], table["pvalue"], table["qvalue"]
    return Outcome(COUNT["normalize"], "count", m, p, q <= COUNT["fdr"])


def compare_quietly(
    paths: Sequence[Path], scratch: Path, resolutions: list[int], names: list[str] | None = None
) -> Result:
    with _silenced(logging.getLogger("coolerdiff.comparison")):
        return compare(
            paths[0],
            paths[1],
            scratch / "result",
            resolutions=resolutions,
            names=names,
            maps=False,
            report=False,
            force=True,
        )


def _log_ratios(
    name: str, rows: np.ndarray, cols: np.ndarray, counts: np.ndarray, n: int
) -> np.ndarray:
    first, second = counts.T
    if name in BASELINES:
        first, second = (
            BASELINES[name](symmetric(rows, cols, own, n))[rows, cols] for own in counts.T
        )
    both = (counts > 0).all(axis=1) & (first > 0) & (second > 0)
    m = np.full(len(rows), np.nan)
    if name == "loess" and both.sum() > 1:
        m[both] = joint_loess((cols - rows)[both], first[both], second[both]).m
    else:
        m[both] = np.log2(second[both] / first[both])
    return m


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)

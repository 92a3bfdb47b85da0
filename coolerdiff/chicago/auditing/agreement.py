"""How well the calls of replicates agree: 1 − Jaccard, which the paper takes for the FDR."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from coolerdiff.chicago.model.pairs import look_up, union
from coolerdiff.chicago.settings import CUTOFF

GRID = np.arange(1, 31)
# A minimum is of no use if it leaves only a handful of the calls.
USEFUL_SHARE = 0.1

Scored = tuple[np.ndarray, np.ndarray]
"""Sorted keys of pairs, and their scores."""


@dataclass(frozen=True)
class Agreement:
    """Each pair's lowest and highest score over the replicates, where above 0; both sorted."""

    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def gather(cls, blocks: Iterable[Sequence[Scored]]) -> "Agreement":
        """Each of ``blocks`` holds the same baits from every replicate."""
        lowest, highest = [np.zeros(0)], [np.zeros(0)]
        for block in blocks:
            positive = [(keys[scores > 0], scores[scores > 0]) for keys, scores in block]
            pairs = union([keys for keys, _ in positive])
            scores = np.array([look_up(*replicate, pairs, 0) for replicate in positive])
            lowest.append(scores.min(axis=0)[scores.all(axis=0)])
            highest.append(scores.max(axis=0))
        return cls(np.sort(np.concatenate(lowest)), np.sort(np.concatenate(highest)))

    def called(self, threshold: ArrayLike) -> list[np.ndarray]:
        """The number of pairs above a threshold in all replicates, and in any."""
        return [len(s) - s.searchsorted(threshold, "right") for s in (self.lowest, self.highest)]

    def fdr(self, threshold: ArrayLike) -> np.ndarray:
        """NaN where nothing is called."""
        in_all, in_any = self.called(threshold)
        return np.where(in_any > 0, 1 - in_all / np.maximum(in_any, 1), np.nan)

    def summary(self, lowest_known: float = 0) -> dict[str, Any]:
        """A list of calls says nothing of the scores below ``lowest_known``."""
        in_all, in_any = self.called(CUTOFF)
        grid = GRID[lowest_known <= GRID]
        steps = np.unique(np.concatenate([[lowest_known], self.lowest, self.highest]))
        # The value is constant between two steps; the middle is safe from rounding.
        middles = ((steps[:-1] + steps[1:]) / 2)[steps[:-1] >= lowest_known]
        useful = middles[self.called(middles)[1] >= USEFUL_SHARE * in_any]
        return {
            "called_in_all": in_all,
            "called_in_any": in_any,
            "fdr": self.fdr(CUTOFF).item(),
            "fdr_by_threshold": dict(zip(grid, self.fdr(grid), strict=True)),
            "minima": {
                "exact": self._best(middles),
                "exact_with_a_tenth_of_the_calls": self._best(useful),
                "L-BFGS-B": self._optimize("L-BFGS-B", lowest_known, {"eps": 1e-3}),
                "Nelder-Mead": self._optimize(
                    "Nelder-Mead", lowest_known, {"initial_simplex": [[CUTOFF], [1.1 * CUTOFF]]}
                ),
            },
        }

    def _best(self, thresholds: np.ndarray) -> dict[str, float] | None:
        if not len(thresholds):
            return None
        values = self.fdr(thresholds)
        return {"threshold": float(thresholds[values.argmin()]), "fdr": float(values.min())}

    def _optimize(self, method: str, low: float, options: dict) -> dict[str, float] | None:
        """From the usual cutoff, with the step sizes of R's ``optim``."""
        if not self.called(CUTOFF)[1]:
            return None

        def objective(x: np.ndarray) -> float:
            return float(np.nan_to_num(self.fdr(x[0]), nan=1))

        found = minimize(objective, [CUTOFF], method=method, bounds=[(low, None)], options=options)
        return {"threshold": float(found.x[0]), "fdr": objective(found.x)}

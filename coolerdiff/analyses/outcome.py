"""From each sample's scores to the last columns of a tested table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.plan.context import Context
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.scores import fit_scores


@dataclass(frozen=True)
class Outcome:
    """One test per row of a table. ``neglog10_p`` is NaN in a row that was not tested."""

    effect: np.ndarray
    neglog10_p: np.ndarray

    def columns(
        self, fdr: float, effect: str = "log2fc", up: Any = "gained", down: Any = "lost"
    ) -> dict[str, np.ndarray]:
        """The effect, ``pvalue``, ``qvalue`` and ``change``, with the FDR over these rows.

        ``up`` and ``down`` name a change: one word, or one for each row.
        """
        p = 10.0**-self.neglog10_p
        tested, q = np.isfinite(p), np.full(len(p), np.nan)
        q[tested] = benjamini_hochberg(p[tested])
        called = q <= fdr
        change = np.select(
            [called & (self.effect > 0), called, tested], [up, down, "none"], "untested"
        )
        return {effect: self.effect, "pvalue": p, "qvalue": q, "change": change}


def compare_scores(
    scores: np.ndarray,
    counting: np.ndarray,
    assumed_sd: float,
    contrast: Contrast,
    context: Context,
) -> Outcome:
    """Test log2 ``scores``, a column per sample, whose variance as Poisson counts is ``counting``.

    ``assumed_sd`` is how much real replicates vary in such a score; it stands in where there are
    none. A row that holds a NaN is not tested.
    """
    design = contrast.design
    if design is None:
        design = np.column_stack([np.ones(2), np.arange(2) == contrast.test.members[0]])
    usable = np.isfinite(scores + counting).all(axis=1)
    variance, limit = context.duplication * counting[usable], context.settings.min_lfc
    fit = fit_scores(scores[usable], variance, design, assumed_sd, limit=limit)
    effect, neglog10_p = np.full((2, len(scores)), np.nan)
    effect[usable], neglog10_p[usable] = fit.coefficients[:, 0], fit.neglog10_p
    return Outcome(effect, neglog10_p)


def side_means(values: np.ndarray, contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
    """The reference's and the test side's mean of ``values``, which has a column per sample."""
    reference, test = (values[:, list(side.members)].mean(axis=1) for side in contrast.sides)
    return reference, test


def count_changes(table: pd.DataFrame, *words: str) -> dict[str, int]:
    """The number of rows with each of these changes, with none, and untested."""
    return {word: int(np.sum(table["change"] == word)) for word in (*words, "none", "untested")}

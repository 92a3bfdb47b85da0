"""From each sample's scores to the last columns of a tested table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.plan.context import Context
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.scores import fit_scores


@dataclass(frozen=True)
class Outcome:
    """One test per row of a table. ``neglog10_p`` is NaN in a row that was not tested.

    Under ``--test``, ``effect`` is the slope or the largest difference, and ``by_level`` gives each
    level against the first.
    """

    effect: np.ndarray
    neglog10_p: np.ndarray
    by_level: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        contrast: Contrast,
        tested: np.ndarray,
        levels: np.ndarray | None,
        neglog10_p: np.ndarray,
    ) -> Self:
        """From the ``tested`` coefficients, and from a value for each level of the term."""
        if contrast.term is None or levels is None:
            return cls(tested[:, 0], neglog10_p)
        size = np.zeros(len(tested))
        for difference in contrast.term.differences:
            size = np.maximum(size, np.abs(tested @ difference))
        # The level farthest from the first gives the sign. That of the difference itself would be
        # a toss-up wherever a change is later undone, as in wild type, knockout and rescue.
        effect = np.copysign(size, tested[np.arange(len(size)), np.abs(tested).argmax(axis=1)])
        names = [level.name for level in contrast.term.levels[1:]]
        return cls(effect, neglog10_p, dict(zip(names, levels.T[1:] - levels.T[0], strict=True)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.effect for part in parts]),
            np.concatenate([part.neglog10_p for part in parts]),
            {name: np.concatenate([p.by_level[name] for p in parts]) for name in parts[0].by_level},
        )

    @classmethod
    def untested(cls, n_rows: int, contrast: Contrast) -> Self:
        """Rows to fill in, with ``outcome[rows] = tested``."""
        by_level = {level.name: np.full(n_rows, np.nan) for level in contrast.levels[1:]}
        return cls(np.full(n_rows, np.nan), np.full(n_rows, np.nan), by_level)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        by_level = {name: values[rows] for name, values in self.by_level.items()}
        return type(self)(self.effect[rows], self.neglog10_p[rows], by_level)

    def __setitem__(self, rows: np.ndarray | slice, tested: Self) -> None:
        self.effect[rows], self.neglog10_p[rows] = tested.effect, tested.neglog10_p
        for name, values in self.by_level.items():
            values[rows] = tested.by_level[name]

    def rows(self, tested: Observations) -> tuple[np.ndarray, ...]:
        """The effect, the mean normalized count, -log10 p, and then the effect of each level."""
        return self.effect, tested.normalized_mean(), self.neglog10_p, *self.by_level.values()

    def effects(self, effect: str = "log2fc") -> dict[str, np.ndarray]:
        """The effect's column, and under ``--test`` one for each level after the first."""
        return {effect: self.effect, **{f"{effect}_{n}": x for n, x in self.by_level.items()}}

    def columns(
        self, fdr: float, effect: str = "log2fc", up: Any = "gained", down: Any = "lost"
    ) -> dict[str, np.ndarray]:
        """The effects, ``pvalue``, ``qvalue`` and ``change``, with the FDR over these rows.

        ``up`` and ``down`` name a change: one word, or one for each row.
        """
        p = 10.0**-self.neglog10_p
        tested, q = np.isfinite(p), np.full(len(p), np.nan)
        q[tested] = benjamini_hochberg(p[tested])
        called = q <= fdr
        change = np.select(
            [called & (self.effect > 0), called, tested], [up, down, "none"], "untested"
        )
        return {**self.effects(effect), "pvalue": p, "qvalue": q, "change": change}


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
    design, term = contrast.design, contrast.term
    if design is None:
        pair = [side.members[0] for side in contrast.sides]
        scores, counting, design = scores[:, pair], counting[:, pair], np.tri(2)
    usable = np.isfinite(scores + counting).all(axis=1)
    scores, variance = scores[usable], context.duplication * counting[usable]
    limit = context.settings.min_lfc / contrast.unit
    fit = fit_scores(scores, variance, design, assumed_sd, contrast.n_tested, limit)
    levels = scores
    if term and contrast.design is not None:
        weights = 1 / (variance + fit.biological_sd**2)
        adjusted = scores - fit.all_coefficients @ term.nuisance.T
        levels = term.sums(weights * adjusted) / term.sums(weights)
    outcome = Outcome.untested(len(usable), contrast)
    outcome[usable] = Outcome.of(contrast, fit.coefficients, levels, fit.neglog10_p)
    return outcome


def side_means(values: np.ndarray, contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
    """The reference's and the test side's mean of ``values``, which has a column per sample."""
    reference, test = (values[:, list(side.members)].mean(axis=1) for side in contrast.sides)
    return reference, test


def changed_side(values: np.ndarray, outcome: Outcome, contrast: Contrast) -> np.ndarray:
    """Each row's mean of ``values`` where its effect leads, starting from the reference.

    That is the test side, or under a test of any difference the level that gives the sign. An
    interaction leads to no one level, so it stays at the reference.
    """
    reference, test = side_means(values, contrast)
    if contrast.term is None or contrast.term.kind == "slope":
        return test
    if contrast.term.kind == "interaction":
        return reference
    means = contrast.term.sums(values) / [len(level.members) for level in contrast.levels]
    farthest = 1 + np.abs(list(outcome.by_level.values())).argmax(axis=0)
    return means[np.arange(len(means)), farthest]


def count_changes(table: pd.DataFrame, *words: str) -> dict[str, int]:
    """The number of rows with each of these changes, with none, and untested."""
    return {word: int(np.sum(table["change"] == word)) for word in (*words, "none", "untested")}

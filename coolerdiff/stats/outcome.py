"""What any test gives, and the one way from there to calls."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.result.tables import DIFFERS
from coolerdiff.stats.courses import Courses, Moves
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.rows import Rows

# A structure's own change shows against every part of its surroundings, by at least this share.
OWN_SHARE = 0.5


@dataclass(frozen=True)
class Outcome(Rows):
    """One test for each row of a table. ``neglog10_p`` is NaN in a row that was not tested.

    Under ``--test``, ``effect`` is the slope or the main move between two levels, and ``by_level``
    has a column for each level after the first, against the first. ``se`` is the effect's standard
    error, and with three or more levels ``level_se`` has that of each level's own value.
    """

    effect: np.ndarray
    se: np.ndarray
    neglog10_p: np.ndarray
    by_level: np.ndarray
    level_se: np.ndarray

    @classmethod
    def of_two(
        cls, effect: np.ndarray, se: np.ndarray, neglog10_p: np.ndarray, as_levels: bool = False
    ) -> Self:
        """Of two sides, which ``--test`` may have named ``as_levels``."""
        column = effect[:, None]
        return cls(effect, se, neglog10_p, column[:, : int(as_levels)].copy(), column[:, :0])

    @classmethod
    def of(
        cls,
        contrast: Contrast,
        tested: np.ndarray,
        covariance: np.ndarray,
        levels: Courses | None,
        neglog10_p: np.ndarray,
    ) -> Self:
        """From the ``tested`` coefficients, and from the values at the levels of the term."""
        if contrast.term is None or levels is None:
            se = np.sqrt(covariance[:, 0, 0])
            return cls.of_two(tested[:, 0], se, neglog10_p, contrast.term is not None)
        differences = contrast.term.differences
        if contrast.can_turn:
            weights = differences[Moves.shown(levels, neglog10_p).pair]
            effect = np.sum(tested * weights, axis=1)
        else:
            size, largest = np.zeros(len(tested)), np.zeros(len(tested), np.int64)
            for k, difference in enumerate(differences):
                own = np.abs(tested @ difference)
                size, largest = np.maximum(size, own), np.where(own > size, k, largest)
            # In an interaction, the level farthest from the first gives the sign.
            farthest = tested[np.arange(len(size)), np.abs(tested).argmax(axis=1)]
            weights, effect = differences[largest], np.copysign(size, farthest)
        se = np.sqrt(np.einsum("ia,iab,ib->i", weights, covariance, weights))
        by_level = levels.values[:, 1:] - levels.values[:, :1]
        return cls(effect, se, neglog10_p, by_level, levels.errors[:, : contrast.n_steps])

    @classmethod
    def untested(cls, n_rows: int, contrast: Contrast) -> Self:
        """Rows to fill in, with ``outcome[rows] = tested``."""
        effect, se, neglog10_p = np.full((3, n_rows), np.nan)
        widths = len(contrast.levels[1:]), contrast.n_steps
        by_level, level_se = (np.full((n_rows, n), np.nan) for n in widths)
        return cls(effect, se, neglog10_p, by_level, level_se)

    def courses(self) -> Courses:
        return Courses(np.pad(self.by_level, [(0, 0), (1, 0)]), self.level_se)

    def between_sides(self) -> np.ndarray:
        """The test side less the reference, which under ``--test`` is the last level's change."""
        return self.by_level[:, -1] if self.by_level.shape[1] else self.effect

    def __setitem__(self, rows: np.ndarray | slice, tested: Self) -> None:
        for own, values in zip(self.columns().values(), tested.columns().values(), strict=True):
            own[rows] = values

    def single(self) -> Self:
        """In the precision in which millions of rows are kept."""
        return self.from_columns({n: x.astype(np.float32) for n, x in self.columns().items()})

    def surviving(self, other: "Outcome", contrast: Contrast, unless: float | None = None) -> Self:
        """With the larger p of this test and of another view of the same rows, and with a p of 1
        where the two effects are opposed.

        A view with few reads would cost most calls. Its p then counts only ``unless`` it shows at
        least that share of the change, and is the one-sided p for a change in the same direction.
        """
        own = self._course(contrast)
        agreement = np.sum(other._course(contrast) * own, axis=1)
        if unless is None:
            limit = other.neglog10_p * (agreement > 0)
        else:
            tail = other.neglog10_p + np.log10(2)
            one_sided = np.where(agreement > 0, tail, -np.log1p(-(10**-tail)) / np.log(10))
            limit = np.where(agreement < unless * np.sum(own**2, axis=1), one_sided, np.inf)
        return replace(self, neglog10_p=np.minimum(self.neglog10_p, limit))

    def set_aside(self, guarded: "Outcome", fdr: float) -> np.ndarray:
        """Mark the rows that this test calls, and the same test with its guard does not."""
        plain, kept = (benjamini_hochberg(10.0**-own.neglog10_p) <= fdr for own in (self, guarded))
        return plain & ~kept

    def effects(self, contrast: Contrast, name: str = "log2fc") -> dict[str, np.ndarray]:
        """The effect's column, and under ``--test`` one for each level after the first."""
        by_level = zip(contrast.levels[1:], self.by_level.T, strict=False)
        return {name: self.effect} | {f"{name}_{level.name}": x for level, x in by_level}

    def called(
        self,
        contrast: Contrast,
        fdr: float,
        effect: str = "log2fc",
        words: tuple[str, str] = ("gained", "lost"),
        q: np.ndarray | None = None,
    ) -> dict[str, Any]:
        """The last columns of a table. The FDR is over these rows, unless ``q`` is given."""
        p = 10.0 ** -self.neglog10_p.astype(float)
        q = benjamini_hochberg(p) if q is None else q
        change = self.changes(contrast, q <= fdr, words)
        tested = {"se": self.se, "pvalue": p, "qvalue": q, "change": change}
        return self.effects(contrast, effect) | tested

    def changes(
        self, contrast: Contrast, called: np.ndarray, words: tuple[str, str] = ("gained", "lost")
    ) -> pd.Categorical:
        """The column ``change``, in which a row that rose and also fell ``differs``."""
        change = changes(self.effect, called, ~np.isnan(self.neglog10_p), words)
        if contrast.can_turn:
            change = change.add_categories(DIFFERS)
        if contrast.can_turn and self.level_se.size:
            change[np.flatnonzero(called)[Moves.of(self[called].courses()).turned]] = DIFFERS
        return change

    def _course(self, contrast: Contrast) -> np.ndarray:
        """The effect or, where several are tested, a value for each level less their mean."""
        if contrast.n_tested == 1:
            return self.effect[:, None]
        levels = np.column_stack([0 * self.effect, self.by_level])
        return levels - levels.mean(axis=1, keepdims=True)


def changes(
    effect: np.ndarray, called: Any, tested: Any = True, words: tuple[str, str] = ("gained", "lost")
) -> pd.Categorical:
    """The column ``change``. The ``words`` name a rise and a fall."""
    codes = np.select([called & (effect > 0), called, tested], [0, 1, 2], 3)
    return pd.Categorical.from_codes(codes, [*words, "none", "untested"])


def count_changes(table: pd.DataFrame, *words: str) -> dict[str, int]:
    """The number of rows with each of these changes, with none, untested, and any that differ."""
    words = (*words, *[DIFFERS] * bool(np.any(table["change"] == DIFFERS)), "none", "untested")
    return {word: int(np.sum(table["change"] == word)) for word in words}

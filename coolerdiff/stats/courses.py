"""What a row did across three or more levels: its one effect, and whether it also turned back.

A move is a later level less an earlier one. Moves are compared by their sure part, which is their
size less two standard errors, so that a level with few reads cannot set the sign.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from coolerdiff.stats.rows import Rows

_ERRORS = 2
# A move back counts from this share of the main move on. If no more than this share is left at the
# last level, the main move was undone.
_SHARE = 1 / 3
# How often noise alone may give a row a move back, or a main move between other levels.
_CHANCE = 0.05
_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Courses(Rows):
    """Each level's value, and its standard error."""

    values: np.ndarray
    errors: np.ndarray

    def neglog10_p(self) -> np.ndarray:
        """That the levels are all alike, by Wald's test."""
        weights = self.errors**-2.0
        mean = np.sum(weights * self.values, axis=1) / weights.sum(axis=1)
        squares = np.sum(weights * (self.values - mean[:, None]) ** 2, axis=1)
        return -np.log10(special.chdtrc(self.values.shape[1] - 1, squares).clip(1e-300))


@dataclass(frozen=True)
class Moves(Rows):
    """``pair`` numbers the two levels of the ``effect``, in the order of ``np.triu_indices``.
    ``turned`` marks the rows that rose and also fell.
    """

    effect: np.ndarray
    pair: np.ndarray
    turned: np.ndarray

    @classmethod
    def of(cls, courses: Courses) -> Self:
        values, errors = courses.values, courses.errors
        step = max(_CELLS_AT_ONCE // values.shape[1] ** 2, 1)
        starts = range(0, max(len(values), 1), step)
        return cls.join(cls._of(values[k : k + step], errors[k : k + step]) for k in starts)

    @classmethod
    def shown(cls, courses: Courses, neglog10_p: np.ndarray) -> Self:
        """The largest of many chance moves is large, and leans by the levels' depths. So a row
        whose test shows nothing gets the move from its first level to its last.
        """
        values, clear = courses.values, neglog10_p > -np.log10(_CHANCE)
        own = cls.of(courses[clear])
        effect, pair = values[:, -1] - values[:, 0], np.full(len(values), values.shape[1] - 2)
        turned = np.zeros(len(values), bool)
        effect[clear], pair[clear], turned[clear] = own.effect, own.pair, own.turned
        return cls(effect, pair, turned)

    @classmethod
    def _of(cls, values: np.ndarray, errors: np.ndarray) -> Self:
        earlier, later = np.triu_indices(values.shape[1], 1)
        moves, squares = values[:, later] - values[:, earlier], errors**2
        se, rows = np.sqrt(squares[:, later] + squares[:, earlier]), np.arange(len(values))
        main = np.argmax(np.abs(moves) - _ERRORS * se, axis=1)
        size, sign = np.abs(moves[rows, main]), np.sign(moves[rows, main])
        against = -sign[:, None] * moves
        back = np.argmax(against - _ERRORS * se, axis=1)
        undone = sign * (values[:, -1] - values[:, 0]) < _SHARE * size
        least = np.maximum(-special.ndtri(_CHANCE / len(later)) * se, _SHARE * size[:, None])
        # Which of a rise and its undoing is larger is a toss-up, so the first of them counts.
        first = undone & (back < main) & (against[rows, back] > _ERRORS * se[rows, back])
        pair = np.where(first, back, main)
        return cls(moves[rows, pair], pair, undone | (against > least).any(axis=1))

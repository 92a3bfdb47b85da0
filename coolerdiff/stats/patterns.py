"""Sorting changed rows by the shape of their course, whatever its size.

Divided by its standard errors and centred, a course is a point on a sphere of radius r. Noise alone
spreads such points evenly. Around a shape they follow the von Mises-Fisher distribution, whose
concentration is about r². A pattern is one such component of a mixture, which also has an even one
for false calls and odd rows. Given r, none of this depends on the rows having been called.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from coolerdiff.stats.courses import Courses

_MOST_PATTERNS, _MOST_ROWS, _CANDIDATES, _ROUNDS = 12, 3000, 60, 12
# A smaller pattern could consist of the false calls.
_LEAST_SHARE, _LEAST_ROWS = 0.04, 2
# Shapes that correlate more than this are one pattern.
_ALIKE = 0.92
# By how many radians the true shapes of one pattern may differ, in each direction.
_SPREADS = (0.07, 0.14, 0.25)
# The search ends after so many further patterns that did not help.
_PATIENCE = 2
# BIC asks too little of a pattern among a handful of rows, so they count as this many.
_FEW = 20


class _Sphere:
    """The rows' centred ``values``, their ``weights``, and their ``radius``."""

    def __init__(self, courses: Courses) -> None:
        self.weights = np.maximum(courses.errors.astype(float), 1e-6) ** -2
        self.total = self.weights.sum(axis=1, keepdims=True)
        values = courses.values.astype(float)
        self.values = values - np.sum(self.weights * values, axis=1, keepdims=True) / self.total
        self.weighted = self.weights * self.values
        self.radius = np.sqrt(np.sum(self.weighted * self.values, axis=1, keepdims=True)) + 1e-9
        self._constants: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    def concentration(self, spread: float) -> tuple[np.ndarray, np.ndarray]:
        """κ, and the log of the mean of exp(κ cos) over the sphere."""
        if spread not in self._constants:
            half = (self.values.shape[1] - 1) / 2
            kappa = 1 / (1 / np.maximum(self.radius**2 - 2 * half + 1, 1) + spread**2)
            mean = np.log(special.ive(half - 1, kappa)) + kappa + special.gammaln(half)
            self._constants[spread] = kappa, mean + (1 - half) * np.log(kappa / 2)
        return self._constants[spread]

    def against(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row and shape: their cosine, and the shape's mean and length in that row."""
        means = self.weights @ shapes.T / self.total
        lengths = np.sqrt(np.maximum(self.weights @ shapes.T**2 - self.total * means**2, 1e-18))
        return self.weighted @ shapes.T / lengths / self.radius, means, lengths

    def odds(self, cosines: np.ndarray, spread: float) -> np.ndarray:
        """The density under each shape, over that of an even spread, which comes last."""
        kappa, mean = self.concentration(spread)
        return np.exp(np.column_stack([kappa * cosines - mean, 0 * mean]))


class Mixture(NamedTuple):
    """``shapes`` are centred, of length 1, and the commonest first. The last of the ``shares`` is
    that of the rows that follow none.
    """

    shapes: np.ndarray
    shares: np.ndarray
    spread: float

    @classmethod
    def fit(cls, parts: Iterable[Courses], n_levels: int) -> "Mixture":
        """Patterns are added one by one, and the Bayesian information criterion says how many."""
        best = own = Mixture(np.zeros((0, n_levels)), np.ones(1), _SPREADS[1])
        if len(courses := _even_sample(parts, n_levels)) < _LEAST_ROWS:
            return best
        rows, most, failures = _Sphere(courses), 0.0, 0
        candidates = _unit(rows.values[:: len(courses) // _CANDIDATES + 1])
        cost = n_levels / 2 * np.log(max(len(courses), _FEW))
        while failures <= _PATIENCE and len(own.shapes) < _MOST_PATTERNS:
            own = own._with_one_of(candidates, rows)._refined(rows)
            kept = own._pruned(rows)
            gain = np.log(kept._densities(rows).sum(axis=1)).sum() - cost * len(kept.shapes)
            failures += 1
            if gain > most + 1:
                best, most, failures = kept, gain, 0
        order = np.argsort(-best.shares[:-1], kind="stable")
        return cls(best.shapes[order], best.shares[np.r_[order, -1]], best.spread)

    def assign(self, courses: Courses) -> np.ndarray:
        """Each row's likeliest shape, or their number if it follows none."""
        return self._densities(_Sphere(courses)).argmax(axis=1)

    def _densities(self, rows: _Sphere) -> np.ndarray:
        return self.shares * rows.odds(rows.against(self.shapes)[0], self.spread)

    def _with_one_of(self, candidates: np.ndarray, rows: _Sphere) -> "Mixture":
        now, share = self._densities(rows).sum(axis=1, keepdims=True), 1 / (len(self.shares) + 1)
        odds = rows.odds(rows.against(candidates)[0], self.spread)[:, :-1]
        chosen = np.log((1 - share) * now + share * odds).sum(axis=0).argmax()
        shares = np.insert((1 - share) * self.shares, -1, share)
        return Mixture(np.vstack([self.shapes, candidates[chosen]]), shares, self.spread)

    def _refined(self, rows: _Sphere) -> "Mixture":
        """Expectation and maximization. A shape is the weighted regression of its rows' values on
        their sizes.
        """
        shapes, shares, spread = self
        for _ in range(_ROUNDS):
            cosines, means, lengths = rows.against(shapes)
            each = {own: shares * rows.odds(cosines, own) for own in _SPREADS}
            fits = {own: np.log(x.sum(axis=1)).sum() for own, x in each.items()}
            spread = max(fits, key=fits.__getitem__)
            belongs = each[spread] / each[spread].sum(axis=1, keepdims=True)
            shares = (belongs.sum(axis=0) + 0.5) / (len(belongs) + 0.5 * len(shares))
            sizes = np.maximum(cosines, 1e-3) * rows.radius / lengths
            pull = (
                (belongs[:, :-1] + 1e-12) * sizes * rows.concentration(spread)[0] / rows.radius**2
            )
            sums = pull.T @ rows.weighted + (pull * sizes * means).T @ rows.weights
            shapes = _unit(sums / ((pull * sizes).T @ rows.weights))
        return Mixture(shapes, shares, spread)

    def _pruned(self, rows: _Sphere) -> "Mixture":
        """Without patterns that are small, or like a larger one at the levels that are precise."""
        sizes = np.bincount(self._densities(rows).argmax(axis=1), minlength=len(self.shares))[:-1]
        weights = np.mean(rows.weights / rows.total, axis=0)
        seen = (self.shapes - (self.shapes @ weights)[:, None]) * np.sqrt(weights)
        seen /= np.linalg.norm(seen, axis=1, keepdims=True) + 1e-12
        alike = np.triu(seen @ seen.T > _ALIKE, 1)
        dropped = sizes < max(_LEAST_SHARE * len(rows.values), _LEAST_ROWS)
        if alike.any() and not dropped.any():
            dropped[min(np.argwhere(alike)[0], key=sizes.__getitem__)] = True
        if not dropped.any():
            return self
        shares = self.shares[np.r_[~dropped, True]]
        rest = Mixture(self.shapes[~dropped], shares / shares.sum(), self.spread)
        return rest._refined(rows)._pruned(rows)


def _unit(shapes: np.ndarray) -> np.ndarray:
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12)


def _even_sample(parts: Iterable[Courses], n_levels: int) -> Courses:
    """Every row, or every second, fourth and so on, however the rows were cut into parts."""
    kept, step, seen = Courses(*np.zeros((2, 0, n_levels))), 1, 0
    for part in parts:
        kept = Courses.join([kept, part[np.arange(-seen % step, len(part), step)]])
        seen += len(part)
        while len(kept) > _MOST_ROWS:
            kept, step = kept[np.arange(0, len(kept), 2)], 2 * step
    return kept

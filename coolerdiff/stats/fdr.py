"""Benjamini-Hochberg, for one array or for more p values than fit in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

_SLAB = 4_000_000
_THINNING = 64


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """The q values of a table. A row whose p is NaN was not tested, and does not count."""
    # statsmodels has this too, but importing it would add half a second to every run.
    order, q = np.argsort(p)[: np.count_nonzero(np.isfinite(p))], np.full(len(p), np.nan)
    bounds = p[order] / (np.arange(1, len(order) + 1) / len(order))
    q[order] = np.minimum(np.minimum.accumulate(bounds[::-1])[::-1], 1)
    return q


def q_of_expected(strength: np.ndarray) -> np.ndarray:
    """The q values of the best of many tests, whose weak ones were not kept.

    ``strength`` is -log10 of the number of unchanged tests that are expected to look as strong.
    """
    return 10.0 ** -fdr_steps(lambda: [strength], weight=1)(strength)


@dataclass(frozen=True)
class Steps:
    """-log10 q as a step function of -log10 p, among so many tests."""

    neglog10_p: np.ndarray
    neglog10_q: np.ndarray
    n_tests: int

    def __call__(self, neglog10_p: np.ndarray) -> np.ndarray:
        # Sorted values are found several times faster.
        order, q = np.argsort(neglog10_p), np.empty(len(neglog10_p))
        q[order] = self.neglog10_q[np.searchsorted(self.neglog10_p, neglog10_p[order], "right") - 1]
        return q


def fdr_steps(parts: Callable[[], Iterable[np.ndarray]], weight: int | None = None) -> Steps:
    """The exact q values of all the -log10 p that ``parts()`` yields, each time it is called.

    The values are sorted one slab at a time, from the weakest up. Each p is multiplied by
    ``weight``, which is by default their number.
    """
    total, thinned = 0, [np.zeros(0)]
    for part in parts():
        total += len(part)
        thinned.append(part[::_THINNING].copy())
    cuts = np.unique(np.sort(np.concatenate(thinned))[:: _SLAB // _THINNING][1:])
    p_steps, q_steps = [np.array([-np.inf])], [np.zeros(1)]
    rank, best = total, 0.0
    for low, high in zip([-np.inf, *cuts], [*cuts, np.inf], strict=True):
        slab = np.concatenate([np.zeros(0), *(v[(v >= low) & (v < high)] for v in parts())])
        slab.sort()
        bounds = np.r_[best, slab + np.log10((rank - np.arange(len(slab))) / (weight or total))]
        np.maximum.accumulate(bounds, out=bounds)
        rises = np.flatnonzero(np.diff(bounds))
        p_steps.append(slab[rises])
        q_steps.append(bounds[rises + 1])
        rank, best = rank - len(slab), bounds[-1]
    return Steps(np.concatenate(p_steps), np.concatenate(q_steps), total)

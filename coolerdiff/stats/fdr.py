"""Benjamini-Hochberg, for one array or for more p values than fit in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

_SLAB = 4_000_000
_THINNING = 64


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """As ``scipy.stats.false_discovery_control``, whose import takes 0.4 s in each process."""
    order = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


@dataclass(frozen=True)
class Steps:
    """-log10 q as a step function of -log10 p."""

    neglog10_p: np.ndarray
    neglog10_q: np.ndarray

    def __call__(self, neglog10_p: np.ndarray) -> np.ndarray:
        # Sorted values are found several times faster.
        order, q = np.argsort(neglog10_p), np.empty(len(neglog10_p))
        q[order] = self.neglog10_q[np.searchsorted(self.neglog10_p, neglog10_p[order], "right") - 1]
        return q


def fdr_steps(parts: Callable[[], Iterable[np.ndarray]]) -> Steps:
    """The exact q values of all the -log10 p that ``parts()`` yields, each time it is called.

    The values are sorted one slab at a time, from the weakest up.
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
        bounds = np.r_[best, slab + np.log10((rank - np.arange(len(slab))) / total)]
        np.maximum.accumulate(bounds, out=bounds)
        rises = np.flatnonzero(np.diff(bounds))
        p_steps.append(slab[rises])
        q_steps.append(bounds[rises + 1])
        rank, best = rank - len(slab), bounds[-1]
    return Steps(np.concatenate(p_steps), np.concatenate(q_steps))

"""Telling a structure's own change from one that it shares with its surroundings."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from coolerdiff.analyses.outcome import Outcome

# A change of its own shows against every part of the surroundings, by at least this share.
_LEAST_AGREEMENT = 0.5


def confirm(outcome: Outcome, against_parts: Iterable[Outcome]) -> Outcome:
    """Test again, where much of a change is gone when measured against one part nearby.

    That part's p value then stands if it is the larger, and p is 1 if its sign is the opposite.
    Asking for significance against every part would be as safe, but each part has few reads.
    """
    own, neglog10_p = _profile(outcome), outcome.neglog10_p
    for other in against_parts:
        agreement = np.sum(_profile(other) * own, axis=1)
        doubt = agreement < _LEAST_AGREEMENT * np.sum(own**2, axis=1)
        limit = np.where(doubt, other.neglog10_p * (agreement > 0), np.inf)
        neglog10_p = np.minimum(neglog10_p, limit)
    return replace(outcome, neglog10_p=neglog10_p)


def _profile(outcome: Outcome) -> np.ndarray:
    """Each row's change as a value per level, less their mean."""
    effects = list(outcome.by_level.values()) if len(outcome.by_level) > 1 else [outcome.effect]
    levels = np.column_stack([0 * outcome.effect, *effects])
    return levels - levels.mean(axis=1, keepdims=True)

"""Does a pair of baits get the same score in both directions?"""

from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.chicago.model.pairs import look_up, pair_keys, split_keys
from coolerdiff.chicago.settings import CUTOFF


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def check_symmetry(keys: np.ndarray, scores: np.ndarray) -> tuple[dict[str, Any], pd.DataFrame]:
    """From the bait-bait rows. The table has each pair that scores at all, the worst first."""
    first, second = split_keys(keys)
    scores = np.nan_to_num(scores)
    reverse = look_up(keys, scores, pair_keys(second, first), np.nan)
    alone = np.isnan(reverse)
    both, once = ~alone & (first < second), alone | (first < second)
    summary = _compare(scores[both], reverse[both]) | {
        "rows_without_reverse": int(alone.sum()),
        "missing_reverse_as_zero": _compare(scores[once], np.nan_to_num(reverse[once])),
    }
    columns = {"baitID": first, "otherEndID": second, "score": scores, "reverse_score": reverse}
    pairs = pd.DataFrame(columns)[both & ((scores > 0) | (reverse > 0))]
    gaps = (pairs["score"] - pairs["reverse_score"]).abs().to_numpy()
    return summary, pairs.iloc[np.argsort(-gaps, kind="stable")]


def _compare(forward: np.ndarray, backward: np.ndarray) -> dict[str, Any]:
    low, high = np.minimum(forward, backward), np.maximum(forward, backward)
    both, either = int((low > CUTOFF).sum()), int((high > CUTOFF).sum())
    return {
        "pairs": len(low),
        "pairs_any_nonzero": int((high > 0).sum()),
        "correlation": _correlation(low[high > 0], high[high > 0]),
        "correlation_both_nonzero": _correlation(low[low > 0], high[low > 0]),
        "called_both": both,
        "called_either": either,
        "reversible_fraction": ratio(both, either),
    }


def _correlation(first: np.ndarray, second: np.ndarray) -> float | None:
    """Pearson's, with each pair in both orientations."""
    if len(first) < 2:
        return None
    mean = (first.mean() + second.mean()) / 2
    first, second = first - mean, second - mean
    return ratio(2 * float(first @ second), float(first @ first + second @ second))

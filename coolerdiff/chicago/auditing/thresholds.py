"""What the score threshold misses, and the thresholds that other error rates would ask for."""

import math
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.chicago.auditing.survey import Survey
from coolerdiff.chicago.auditing.symmetry import ratio
from coolerdiff.chicago.settings import CUTOFF, REPRODUCIBLE_LOG_P

MISSED_AT_RHO = 0.05
FAMILY_ERROR = 0.05


def check_misses(survey: Survey) -> dict[str, Any]:
    """g(ρ) is the share of the rows with log p below ρ whose score is below the cutoff."""
    robust = np.sort(survey.strong["score"][survey.strong["log.p"] < REPRODUCIBLE_LOG_P])
    missed = int((robust < CUTOFF).sum())
    # With more rows than this, too many of them are no calls.
    enough = int((survey.strong["score"] >= CUTOFF).sum() / (1 - MISSED_AT_RHO)) + 2
    log_p, scores = np.zeros(0), np.zeros(0)
    for rows in survey.source.table.chunks("log.p", "score"):
        rows = rows[rows["log.p"] <= (log_p.max() if len(log_p) == enough else 0)]
        log_p, scores = np.append(log_p, rows["log.p"]), np.append(scores, rows["score"])
        if len(log_p) > enough:
            lowest = np.argpartition(log_p, enough)[:enough]
            log_p, scores = log_p[lowest], scores[lowest]
    return {
        "rows_log_p_below_minus10": len(robust),
        "of_which_score_below_5": missed,
        "g_minus10": ratio(missed, len(robust)),
        **find_rho(log_p, scores, complete=len(log_p) < enough),
        "score_threshold_for_fnr_0_2": float(robust[len(robust) // 5]) if len(robust) else None,
    }


def find_rho(log_p: np.ndarray, scores: np.ndarray, complete: bool) -> dict[str, Any]:
    """The highest step of g that is low enough, from all rows or only the most significant."""
    order = np.argsort(log_p)
    log_p = np.append(log_p[order], [0] * complete)
    rows = np.flatnonzero(log_p[1:] > log_p[:-1]) + 1
    shares = np.cumsum(scores[order] < CUTOFF)[rows - 1] / rows
    if not (low := np.flatnonzero(shares <= MISSED_AT_RHO)).size:
        return dict.fromkeys(("rho", "rho_step", "g_at_rho", "rows_below_rho"))
    below = int(rows[low[-1]])
    step = log_p[below - 1 : below + 1]
    return {
        "rho": step.mean(),
        "rho_step": step,
        "g_at_rho": shares[low[-1]],
        "rows_below_rho": below,
    }


def check_family_error(survey: Survey, design_pairs: int | None) -> dict[str, Any]:
    """Bonferroni's threshold for the first distance bin, where a score is nearly −log p."""

    def threshold(tests: int | None) -> float | None:
        return math.log(tests / FAMILY_ERROR) if tests else None

    rows = int(survey.bins[["plain", "bait_bait"]].iloc[0].sum())
    return {
        "first_bin_rows": rows,
        "threshold": threshold(rows),
        "calls": survey.calls_above(threshold(rows)),
        "first_bin_design_pairs": design_pairs,
        "threshold_from_design_pairs": threshold(design_pairs),
    }


def false_negative_rate(strong: pd.DataFrame, scores: np.ndarray) -> float | None:
    """g(−10) if the ``strong`` rows had ``scores``."""
    robust = strong["log.p"].to_numpy() < REPRODUCIBLE_LOG_P
    return ratio(int((scores[robust] < CUTOFF).sum()), int(robust.sum()))

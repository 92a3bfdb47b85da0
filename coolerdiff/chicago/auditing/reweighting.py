"""How well the weights can be fitted to a run's replicates, and what new weights would change."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.chicago.auditing.agreement import Agreement, Scored
from coolerdiff.chicago.auditing.survey import Survey
from coolerdiff.chicago.auditing.symmetry import check_symmetry, ratio
from coolerdiff.chicago.auditing.table import in_step
from coolerdiff.chicago.auditing.thresholds import false_negative_rate
from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.model.weight_fit import CLOSED_BINS, EDGES, MIDDLES, Reproducible, Shared
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.chicago.settings import CUTOFF, REPRODUCIBLE_LOG_P
from coolerdiff.errors import InputError

FITS = ("at_minus10", "at_rho")


def check_weights(
    main: Survey, replicates: Sequence[Survey], fragments: Fragments, rho: float | None
) -> tuple[dict[str, Any], pd.DataFrame]:
    columns = ("key", "span", "log.p")
    shared = Shared.gather(
        [
            (rows["key"].to_numpy(), rows["span"].to_numpy(), rows["log.p"].to_numpy())
            for rows in parts
        ]
        for parts in in_step([survey.source.table for survey in replicates], *columns)
    )
    summary: dict[str, Any] = dict.fromkeys(FITS)
    fitted, tables = {}, []
    for name, threshold in zip(FITS, (REPRODUCIBLE_LOG_P, rho), strict=True):
        if threshold is not None:
            counts = Reproducible.count(shared, fragments, threshold)
            try:
                fitted[name], refusal = counts.fit(), None
            except InputError as error:
                refusal = str(error).partition(";")[0]
            summary[name], table = _describe(counts, fitted.get(name))
            summary[name]["not_fitted_because"] = refusal
            tables.append(table.assign(fit=name))
    if fitted:
        own = _rescored_calls(main, fitted)
        others = [own if s is main else _rescored_calls(s, fitted) for s in replicates]
        for name, weights in fitted.items():
            agreement = Agreement.gather([[calls[name] for calls in others]])
            effect = _effect(main, weights, own[name][0])
            summary[name]["rescored"] = effect | {"fdr": agreement.fdr(CUTOFF).item()}
    summary["lower_rss"] = min(fitted, key=lambda name: summary[name]["RSS"], default=None)
    return summary, pd.concat(tables)


def lack_of_monotonicity(values: np.ndarray) -> float | None:
    """0 for a sequence that only rises or only falls, and 1 for one that ends where it began."""
    travelled = float(np.abs(np.diff(values)).sum())
    return 1 - abs(float(values[-1] - values[0])) / travelled if travelled else None


def _describe(counts: Reproducible, weights: Weights | None) -> tuple[dict[str, Any], pd.DataFrame]:
    observed, usable = counts.observed.sum(axis=0), counts.possible > 0
    share = observed / np.where(usable, counts.possible, np.nan)
    closed, filled = usable & (np.arange(len(share)) < CLOSED_BINS), usable & (observed > 0)
    log_share = np.log(np.where(filled, share, np.nan))
    log_prior = weights.log_prior(MIDDLES) if weights else np.full(len(share), np.nan)
    squares = (log_share - log_prior) ** 2
    summary = {
        "threshold": counts.threshold,
        "reproducible_pairs": observed.sum(),
        "fit_is_meaningful": weights is not None,
        "weights": weights and weights.named(),
        "usable_bins": closed.sum(),
        "empty_bins": (closed & ~filled).sum(),
        "LOM": lack_of_monotonicity(share[closed]),
        "LOM_log_scale_nonempty": lack_of_monotonicity(log_share[closed & filled]),
        "RSS": weights and squares[closed & filled].sum(),
        "RSS_with_open_and_trans_bins": weights and squares[filled].sum(),
        "subsets_without_pairs": (~counts.observed.any(axis=1)).sum(),
        "baits_per_subset": counts.baits,
    }
    table = {
        "bin": [*(f"({a},{b}]" for a, b in pairwise(EDGES)), "beyond", "trans"],
        "middle": MIDDLES,
        "possible": counts.possible,
        "observed": observed,
        "log_share": log_share,
        "log_prior": log_prior,
    }
    return summary, pd.DataFrame(table)


def _rescored_calls(survey: Survey, fitted: Mapping[str, Weights]) -> dict[str, Scored]:
    parts: dict[str, list] = {name: [] for name in fitted}
    for rows in survey.source.table.chunks("key", "span", "log.p"):
        able = rows["log.p"].to_numpy() < -CUTOFF  # A weight can only lower a score.
        keys, span, log_p = (rows[name].to_numpy()[able] for name in ("key", "span", "log.p"))
        for name, weights in fitted.items():
            scores = weights.rescore(log_p, span)
            parts[name].append((keys[scores > CUTOFF], scores[scores > CUTOFF]))
    return {
        name: (np.concatenate([k for k, _ in calls]), np.concatenate([s for _, s in calls]))
        for name, calls in parts.items()
    }


def _effect(main: Survey, weights: Weights, calls: np.ndarray) -> dict[str, Any]:
    def rescore(rows: pd.DataFrame) -> np.ndarray:
        return weights.rescore(rows["log.p"].to_numpy(), rows["span"].to_numpy())

    before = main.strong["key"][main.strong["score"] > CUTOFF].to_numpy()
    common = len(np.intersect1d(before, calls, assume_unique=True))
    symmetry, _ = check_symmetry(main.bait_bait["key"].to_numpy(), rescore(main.bait_bait))
    return {
        "calls": len(calls),
        "jaccard_with_default": ratio(common, len(before) + len(calls) - common),
        "bait_bait_correlation": symmetry["correlation"],
        "reversible_fraction": symmetry["reversible_fraction"],
        "g_minus10": false_negative_rate(main.strong, rescore(main.strong)),
    }

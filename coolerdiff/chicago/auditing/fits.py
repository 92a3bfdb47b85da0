"""The fitted parts of the background: the distance function, and the noise by pool."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

from coolerdiff.chicago.auditing.survey import Survey
from coolerdiff.chicago.model.distance import fit_points, fit_polynomial

# Two pools are in order half of the time, whatever they hold.
MIN_POOLS = 3


def check_distance(survey: Survey) -> tuple[dict[str, Any], pd.DataFrame]:
    settings, levels = survey.source.settings, survey.bins["level"].to_numpy()
    # By default the paper's 10 kb to 1.5 Mb. Other bins move the range of the cubic.
    limits = np.log([settings.bin_size / 2, settings.max_distance])
    x, y = fit_points(levels, settings.bin_size)
    summary, points = _three_fits(x, y, limits)
    if (filled := np.flatnonzero(np.isfinite(levels)))[-1] >= len(filled):
        unshifted = np.log((filled + 0.5) * settings.bin_size)
        summary["with_true_midpoints"] = _three_fits(unshifted, y, limits)[0]
    return summary, points


def _three_fits(
    x: np.ndarray, y: np.ndarray, limits: np.ndarray
) -> tuple[dict[str, Any], pd.DataFrame]:
    cubic, line, intercept = (
        fit_polynomial(x, y, 3).tolist(),
        fit_polynomial(x, y, 1),
        np.mean(x + y),
    )
    fitted = {
        "cubic": Polynomial(cubic)(x),
        "linear": Polynomial(line)(x),
        "theoretical": intercept - x,
    }
    summary = {
        "n_points": len(x),
        "cubic_ascending": cubic,
        "linear_ascending": line,
        "theoretical_c0": intercept,
        **{f"{name}_rss": np.sum((y - values) ** 2) for name, values in fitted.items()},
        "K": curvature(cubic, *limits),
        "K_over_fitted_range": curvature(cubic, x[0], x[-1]),
        "falls_throughout": bool((Polynomial(cubic).deriv()(x) < 0).all()),
    }
    return summary, pd.DataFrame({"log_distance": x, "log_level": y, **fitted})


def curvature(cubic: Sequence[float], low: float, high: float) -> float:
    """∫ |y″| / (1 + y′²)^(3/2) dx, which is the total variation of y′ / √(1 + y′²)."""
    inflection = np.clip(-cubic[2] / (3 * cubic[3]), low, high) if cubic[3] else low
    slopes = Polynomial(cubic).deriv()(np.array([low, inflection, high]))
    return float(np.abs(np.diff(slopes / np.hypot(1, slopes))).sum())


def check_noise(survey: Survey) -> tuple[dict[str, Any], pd.DataFrame]:
    """The table has a row for each pair of pools; the ranks order the pools by trans rows."""
    ends = survey.other_ends.groupby("tlb").agg(
        baited=("isBait2bait", "all"),
        other_ends=("s_i", "size"),
        s_i=("s_i", "first"),
        trans_rows=("trans_rows", "mean"),
    )
    ends = ends.sort_values(["baited", "trans_rows"]).assign(tlb_rank=np.arange(len(ends)))
    baits = survey.baits.groupby("tblb")["trans_rows"].mean().rank(method="first").astype(int) - 1
    pools = survey.pools.join(ends.drop(columns="trans_rows"), on="tlb")
    pools = pools.join(baits.rename("tblb_rank"), on="tblb").sort_values(["tlb_rank", "tblb_rank"])
    plain = pools[~pools["baited"]]
    summary = {
        "mean_lambda": survey.totals["noise"] / survey.totals["rows"],
        "mean_lambda_over_pools": pools["Tmean"].mean(),
        "trans_rows": int(survey.totals["trans_rows"]),
        "mean_trans_rows_per_bait": survey.baits["trans_rows"].mean(),
        "trend_over_other_end_pools": _trend(plain.groupby("tlb_rank")["Tmean"].median()),
        "trend_over_bait_pools": _trend(pools.groupby("tblb_rank")["Tmean"].median()),
        "trend_of_other_end_factors": _trend(ends["s_i"][~ends["baited"]]),
    }
    return summary, pools


def _trend(values: pd.Series) -> float | None:
    """Spearman's correlation of the values with their order."""
    ranks = values.dropna().rank()
    if ranks.nunique() < MIN_POOLS:
        return None
    return float(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1])

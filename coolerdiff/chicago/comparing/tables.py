"""Testing the peaks, and the tables of peaks and of baits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.chicago.comparing.fit import Fit, present
from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.model.pairs import split_keys
from coolerdiff.experiment.columns import listed
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.result.tables import BAITS, DIFFERS, PEAKS, Table
from coolerdiff.stats.counts import CountTest
from coolerdiff.stats.noise import Noise
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.outcome import Outcome


def compare_peaks(
    fit: Fit, peaks: Observations, ordinary: Observations, contrast: Contrast, min_lfc: float
) -> Outcome:
    """Test the peaks that are known in enough samples for the contrast."""
    rows, more = (can_test(present(own), contrast) for own in (peaks, ordinary))
    outcome = Outcome.untested(len(peaks), contrast)
    if rows.any():
        draw = EvenDraw.of(Observations.join([peaks[rows], ordinary[more]]))
        test = CountTest.fit(
            draw, contrast, Noise() if contrast.replicated else Noise(*fit.scatter())
        )
        outcome[rows] = test.outcome(peaks[rows], min_lfc)
    return outcome


def can_test(passed: np.ndarray, contrast: Contrast) -> np.ndarray:
    """For each bait or peak, whether the samples that ``passed`` determine every coefficient."""
    if contrast.design is None:
        return passed[:, contrast.reference.members[0]] & passed[:, contrast.test.members[0]]
    patterns, which = np.unique(passed, axis=0, return_inverse=True)
    ranks = np.linalg.matrix_rank(patterns[:, :, None] * contrast.design)
    return (ranks == contrast.design.shape[1])[which.ravel()]


def peak_table(
    fit: Fit,
    observed: Observations,
    outcome: Outcome,
    contrast: Contrast,
    names: Sequence[str],
    fdr: float,
) -> pd.DataFrame:
    fragments, peaks = fit.design.fragments, fit.peaks
    (bait, first), last = split_keys(peaks.first), split_keys(peaks.last)[1]
    own = fragments.baits[bait]
    peak, inside = peaks.baits_inside(fit.design)
    named = pd.Series(fragments.bait_names[inside], dtype=str).groupby(peak).agg(",".join)
    middle = (fragments.start[first] + fragments.end[last] + 1) // 2
    cis = fragments.chrom[own] == fragments.chrom[first]
    counts = np.where(present(observed), observed.counts, np.nan)
    return _frame(
        PEAKS,
        names,
        [level.name for level in contrast.levels[1:]],
        {
            "baitID": fragments.ids[own],
            "bait_name": fragments.bait_names[bait],
            "first_otherEndID": fragments.ids[first],
            "last_otherEndID": fragments.ids[last],
            **_place(fragments, own, own, "1"),
            **_place(fragments, first, last, "2"),
            "other_end_name": named.reindex(range(len(peaks)), fill_value=".").to_numpy(),
            "distSign": np.where(cis, middle - fragments.middle[own], np.nan),
            "log2_enrichment": np.log2(peaks.reads / peaks.expected),
            "raw_*": counts,
            "normalized_*": counts / np.exp(observed.offsets),
            **outcome.called(contrast, fdr),
        },
    )


def bait_table(
    fit: Fit, peaks: pd.DataFrame, contrast: Contrast, names: Sequence[str], fdr: float
) -> pd.DataFrame:
    """A peak counts for its bait, and for any captured bait among its other ends.

    A bait's p value is Simes' for "any of its peaks changed", and its effect that of the best.
    """
    fragments, capture = fit.design.fragments, fit.shares.capture
    peak, inside = fit.peaks.baits_inside(fit.design)
    captured = capture[inside].any(axis=1)
    peak, inside = peak[captured], inside[captured]
    rows = peaks[["log2fc", "se", "pvalue", "change"]].iloc[np.r_[np.arange(len(peaks)), peak]]
    rows = rows.assign(bait=np.r_[split_keys(fit.peaks.first)[0], inside])
    rows = rows.dropna(subset="pvalue").sort_values("pvalue", kind="stable")
    by_bait, every = rows.groupby("bait"), range(len(capture))
    simes = rows["pvalue"] * by_bait["pvalue"].transform("size") / (by_bait.cumcount() + 1)
    p = simes.groupby(rows["bait"].to_numpy()).min().reindex(every).to_numpy(float)
    effect, se = by_bait[["log2fc", "se"]].first().reindex(every).to_numpy(float).T
    outcome = Outcome.of_two(effect, se, -np.log10(np.maximum(p, np.finfo(float).tiny)))
    called = outcome.called(contrast, fdr)
    if contrast.can_turn:
        turned = (by_bait["change"].first().reindex(every) == DIFFERS).to_numpy()
        called["change"][turned & (called["qvalue"] <= fdr)] = DIFFERS

    words = (*PEAKS.words, *[DIFFERS] * contrast.can_turn)
    reason = np.where(np.isnan(p), "no peak", ".").astype(object)
    for bait in np.flatnonzero(np.isnan(p) & ~can_test(capture > 0, contrast)):
        failed = [name for name, own in zip(names, capture[bait], strict=True) if not own]
        where = "every sample" if len(failed) == len(names) else listed(failed)
        reason[bait] = f"too few reads in {where}"

    def count(baits: pd.Series) -> np.ndarray:
        return np.bincount(baits, minlength=len(capture))

    return _frame(
        BAITS,
        names,
        [],
        {
            "baitID": fragments.ids[fragments.baits],
            "bait_name": fragments.bait_names,
            **_place(fragments, fragments.baits, fragments.baits),
            "log2_capture_*": np.log2(np.where(capture > 0, capture, np.nan)),
            "n_tested": count(rows["bait"]),
            **{f"n_{w}": count(rows["bait"][rows["change"] == w]) for w in words},
            "reason": reason,
            **called,
        },
    )


def _frame(
    table: Table, names: Sequence[str], levels: Sequence[str], columns: dict[str, Any]
) -> pd.DataFrame:
    return pd.DataFrame(table.arranged(columns, names, levels))


def _place(
    fragments: Fragments, first: np.ndarray, last: np.ndarray, side: str = ""
) -> dict[str, np.ndarray]:
    """Zero-based and half-open, from the start of ``first`` to the end of ``last``."""
    return {
        f"chrom{side}": np.array(fragments.chromosomes, object)[fragments.chrom[first]],
        f"start{side}": np.maximum(fragments.start[first] - 1, 0),
        f"end{side}": fragments.end[last],
    }

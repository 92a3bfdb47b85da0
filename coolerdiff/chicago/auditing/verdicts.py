"""Each check's result in plain words.

The paper sets no limits. Those below are rules of thumb, placed by the values that it reports.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from coolerdiff.chicago.auditing.findings import Findings, dig
from coolerdiff.chicago.auditing.translocations import MIN_FOLD

FINE, LOOK, NOT_CHECKED = "fine", "look", "not checked"
MAX_D = 0.2
MAX_CURVATURE = 0.25
MIN_TREND = 0.5
MIN_REVERSIBLE = 0.5
MAX_FNR = 0.2
MAX_EXCESS_FDR = 0.1
MIN_JACCARD = 0.9
MAX_LOST = 0.2
MAX_EMPTY_CELLS = 0.5
_FOUR_CUTTER_LENGTH = 1000

_QUIRKS = {
    "first_fragment": "The map's first fragment is left out of the design, although it is a bait "
    "or lies near one.",
    "cells_without_pairs": "Bait-by-distance cells with reads but, by the design, no pairs: {}. "
    "They raise those baits' factors.",
    "trans_as_near": "The run has no trans pairs or no far ones, so R's stand-in distance for "
    "trans pairs changes which other ends set the pools.",
    "shifted_pools": "Other ends in a lower pool than their quantile group, because R shifts the "
    "limits by one value: {}.",
    "bins_without_bait_bait": "Distance bins that the other-end factors ignore for want of a "
    "bait-bait pair: {}.",
    "bins_after_a_gap": "Distance bins that follow an empty one, and so enter the distance "
    "function at too small a distance: {}.",
    "other_ends_without_factor": "Other ends without proximal reads, which enter the dispersion "
    "without their pool's factor: {}.",
    "rows_without_score": "Rows to which R gave no score, as it does on a single chromosome: {}. "
    "`coolerdiff chicago call` scores them.",
    "inexact_p_values": "Strong interactions whose log p is off by more than 0.1 through R's "
    "rounding: {}. Their order is unreliable; `coolerdiff chicago call` computes them exactly.",
}

Judgement = tuple[str, list[str]]


@dataclass(frozen=True)
class Verdict:
    check: str
    title: str
    status: str
    text: str


def judge(findings: Findings) -> list[Verdict]:
    verdicts = []
    for check, (title, rule) in _RULES.items():
        if findings.calls_only and check not in ("symmetry", "thresholds"):
            status, sentences = NOT_CHECKED, ["This needs the full table, not only the calls."]
        else:
            status, sentences = rule(findings, findings.runs[findings.main])
        text = re.sub(r"(?<= )-(?=\d)", "−", " ".join(sentences))
        verdicts.append(Verdict(check, title, status, text))
    return verdicts


def quirk_notes(findings: Findings) -> list[str]:
    """Those of R Chicago's quirks that touch the main run."""
    counts = findings.runs[findings.main].get("quirks", {})
    notes = [text.format(f"{counts[name]:,}") for name, text in _QUIRKS.items() if counts.get(name)]
    sizes = dig(findings.weights, "at_minus10", "baits_per_subset")
    if dig(findings.weights, "lower_rss") and max(sizes) > 1.5 * min(sizes):
        notes.append(
            f"The weight fit's five subsets hold {min(sizes):,} to {max(sizes):,} baits, yet each "
            "is given a fifth of the possible pairs."
        )
    return notes


def _status(worrying: Any) -> str:
    return LOOK if worrying else FINE


def _null(findings: Findings, run: dict) -> Judgement:
    names = dig(findings.replicates, "names") or [findings.main]
    tests = {name: ks for name in names if (ks := findings.runs[name]["ks"])}
    if not tests:
        known = run["dispersion"] is not None
        return NOT_CHECKED, ["This needs --design." if known else "The dispersion is unknown."]
    name = max(tests, key=lambda name: tests[name]["typical_D"])
    worst = tests[name]
    far = worst["typical_D"] > MAX_D
    sentences = [
        f"The counts {'depart widely from' if far else 'stay near'} the null: the typical gap "
        f"between the two distributions is D = {worst['typical_D']:.2f}"
        + (f" in {name}, the worst replicate." if len(tests) > 1 else "."),
        "The paper's example has 0.08 to 0.23.",
        f"After Bonferroni's correction {worst['bins_rejected']} of {len(worst['bin'])} bins "
        "reject the null; large bins nearly always do, so go by D.",
    ]
    if len(tests) == 1 and not dig(run, "input", "filters", "input"):
        sentences.append("If this run is a merge, its rounded counts inflate D: audit a replicate.")
    return _status(far), sentences


def _distance(findings: Findings, run: dict) -> Judgement:
    fit = run["distance"]
    bent = fit["K"] > MAX_CURVATURE
    sentences = [
        f"The distance function {'bends away from' if bent else 'is close to'} a power law: its "
        f"curvature is {fit['K']:.2f}, against the paper's means of 0.11 in normal cells and 0.27 "
        "in cancer lines.",
        f"A line has the slope {fit['linear_ascending'][1]:.2f}; theory gives −1.",
    ]
    if bent:
        sentences.append("Rearrangements bend it, and so do too few reads at long distances.")
    if not fit["falls_throughout"]:
        sentences.append("In places it rises with distance; wider bins (binsize) may mend that.")
    return _status(bent or not fit["falls_throughout"]), sentences


def _noise(findings: Findings, run: dict) -> Judgement:
    noise = run["noise"]
    trends = {
        "noise across the other-end pools": noise["trend_over_other_end_pools"],
        "noise across the bait pools": noise["trend_over_bait_pools"],
        "the other-end factor across its pools": noise["trend_of_other_end_factors"],
    }
    known = {what: trend for what, trend in trends.items() if trend is not None}
    sentences = [
        f"{what.capitalize()} {'rises as it should' if trend >= MIN_TREND else 'fails to rise'} "
        f"(rank correlation {trend:.2f})."
        for what, trend in known.items()
    ] or [
        "There are too few pools to show a trend; tlb.minProxOEPerBin and "
        "techNoise.minBaitsPerBin set their sizes."
    ]
    sentences.append(
        f"The mean noise is {noise['mean_lambda']:.2g} reads a pair, and a bait has "
        f"{noise['mean_trans_rows_per_bait']:,.0f} trans pairs."
    )
    return _status(min(known.values()) < MIN_TREND) if known else NOT_CHECKED, sentences


def _symmetry(findings: Findings, run: dict) -> Judgement:
    pairs = run["bait_bait"]
    share = pairs["reversible_fraction"]
    if share is None:
        return NOT_CHECKED, ["No pair of baits is called."]
    sentences = [
        f"Of {pairs['called_either']:,} called pairs of baits, {share:.0%} are called in both "
        "directions; the paper found 23% in normal cells and 15% in cancer lines."
    ]
    if pairs["correlation"] is not None:
        sentences.append(f"The two scores correlate at {pairs['correlation']:.2f}.")
    if findings.calls_only:
        sentences.append(
            "From calls alone, a direction that was never tested counts as not called, and the "
            "correlation is unknown."
        )
    if share < MIN_REVERSIBLE:
        sentences.append("To keep only the pairs on which both agree, call with --bait-bait min.")
    return _status(share < MIN_REVERSIBLE), sentences


def _thresholds(findings: Findings, run: dict) -> Judgement:
    missed, fdr = dig(run, "g", "g_minus10"), dig(findings.replicates, "fdr")
    sampling = dig(findings.replicates, "fdr_from_sampling")
    excess = fdr - sampling if None not in (fdr, sampling) else math.nan
    sentences = [f"There are {run['calls']:,} calls at a score of 5."]
    if missed is not None:
        sentences.append(f"They miss {missed:.0%} of the pairs with log p below −10.")
    if (strict := dig(run, "fwer", "threshold")) is not None:
        sentences.append(
            f"A family-wise error of 5% needs a score of {strict:.1f}, which leaves "
            f"{run['fwer']['calls']:,}."
        )
    if fdr is None:
        sentences.append("To compare replicates, give each one's own run with --replicate.")
    elif dig(findings.replicates, "called_in_any"):
        sentences.append(f"Of the calls in any replicate, {fdr:.0%} are not in all (1 − Jaccard).")
        if sampling is not None:
            sentences.append(
                f"Sampling of reads alone would give {sampling:.0%}, so "
                + (
                    "the replicates really differ."
                    if excess > MAX_EXCESS_FDR
                    else "this mostly reflects depth, and overstates the false calls."
                )
            )
        else:
            sentences.append("That overstates the false calls, since true ones are missed too.")
    if findings.calls_only:
        sentences.append("The error rates need the full table.")
        if dig(findings.replicates, "columns_of_one_file"):
            sentences.append("The matrix's columns were taken for replicates.")
    if missed is None and sampling is None:
        return NOT_CHECKED, sentences
    return _status((missed or 0) > MAX_FNR or excess > MAX_EXCESS_FDR), sentences


def _weights(findings: Findings, run: dict) -> Judgement:
    if findings.weights is None:
        return NOT_CHECKED, ["This needs the runs of two replicates (--replicate), and --design."]
    if (best := findings.weights["lower_rss"]) is None:
        reason = findings.weights["at_minus10"]["not_fitted_because"]
        return NOT_CHECKED, [f"The {reason}. Keep the default weights."]
    fit = findings.weights[best]
    overlap = fit["rescored"]["jaccard_with_default"]
    differ = overlap is not None and overlap < MIN_JACCARD
    sentences = [
        f"Weights fitted to these replicates give {fit['rescored']['calls']:,} calls in place of "
        f"{run['calls']:,}" + ("." if overlap is None else f" (Jaccard index {overlap:.2f})."),
        "That is a real change: call again with --weights and the file weights.settings."
        if differ
        else "The weights in use serve about as well.",
        f"The better fit, at log p below {fit['threshold']:.3g}, rests on "
        f"{fit['reproducible_pairs']:,} pairs; {fit['empty_bins']} of its {fit['usable_bins']} "
        "bins are empty.",
    ]
    if (lack := findings.weights["at_minus10"]["LOM"]) is not None:
        sentences.append(
            f"The lack of monotonicity at −10 is {lack:.2f}; the paper found 0.32 in normal cells "
            "and 0.60 in cancer lines."
        )
    return _status(differ), sentences


def _translocations(findings: Findings, run: dict) -> Judgement:
    if findings.translocations is None:
        designed = "baits_in_design" in run["input"]
        return NOT_CHECKED, ["The run has no trans pairs." if designed else "This needs --design."]
    if not findings.translocations:
        return FINE, [f"No two chromosomes have a region of {MIN_FOLD} times the expected contact."]
    named = [
        f"{t['chrom1']} and {t['chrom2']} ({t['fold']:.0f}-fold)" for t in findings.translocations
    ]
    more = f", and {len(named) - 5} more" if len(named) > 5 else ""
    return LOOK, [
        f"Likely translocations join {'; '.join(named[:5])}{more}.",
        "Pairs across a breakpoint are close in the cell but scored as trans, so distrust their "
        "calls, and confirm the breakpoints in uncaptured Hi-C.",
    ]


def _input(findings: Findings, run: dict) -> Judgement:
    facts, settings = run["input"], run["settings"]
    if "baits_in_design" not in facts:
        return NOT_CHECKED, [f"The table has {facts['baits']:,} baits. The rest needs --design."]
    total, length = facts["baits_in_design"], facts["median_fragment_length"]
    sentences = [f"{facts['baits']:,} of the design's {total:,} baits are in the result."]
    outside = facts["share_of_fragments_too_short"] + facts["share_of_fragments_too_long"]
    if few := facts["baits"] < (1 - MAX_LOST) * total:
        sentences.append(f"The rest lack reads; minNPerBait is {settings['minNPerBait']:,}.")
    sentences.append(
        f"The median fragment is {length:,.0f} bp, and {outside:.0%} lie outside minFragLen and "
        "maxFragLen."
    )
    if unsuited := length < _FOUR_CUTTER_LENGTH and settings["maxFragLen"] > 10_000:
        sentences.append(
            "That is a four-base cutter, but the settings are HindIII's: for DpnII, minFragLen 75 "
            "and maxFragLen 1200 are advised."
        )
    elif unsuited := outside > MAX_LOST:
        sentences.append("These limits do not suit the digest.")
    if sparse := facts["share_of_empty_cells"] > MAX_EMPTY_CELLS:
        sentences.append(
            f"{facts['share_of_empty_cells']:.0%} of the bait-by-distance cells are empty, which "
            "inflates the background: raise binsize, or lower maxLBrownEst."
        )
    return _status(few or unsuited or sparse), sentences


_RULES: dict[str, tuple[str, Callable[[Findings, dict], Judgement]]] = {
    "null": ("The null model", _null),
    "distance": ("Distance function", _distance),
    "noise": ("Technical noise", _noise),
    "symmetry": ("Bait-bait symmetry", _symmetry),
    "thresholds": ("Score threshold", _thresholds),
    "weights": ("Weights", _weights),
    "translocations": ("Translocations", _translocations),
    "input": ("Input and settings", _input),
}

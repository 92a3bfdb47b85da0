"""Each check's result in plain words.

The paper sets no limits. Ours are rules of thumb, placed by the values that it reports.
"""

import re
from dataclasses import dataclass

from coolerdiff.chicago.auditing import call_rules, model_rules
from coolerdiff.chicago.auditing.findings import Findings, dig
from coolerdiff.chicago.auditing.judgement import LOOK, Judgement, Rule

RULES = {
    "null": model_rules.NULL,
    "distance": model_rules.DISTANCE,
    "noise": model_rules.NOISE,
    "symmetry": call_rules.SYMMETRY,
    "thresholds": call_rules.THRESHOLDS,
    "weights": call_rules.WEIGHTS,
    "translocations": call_rules.TRANSLOCATIONS,
    "input": model_rules.INPUT,
}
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


@dataclass(frozen=True)
class Verdict:
    """``text`` gives the facts. ``next_step`` is empty unless the status is "look"."""

    check: str
    title: str
    status: str
    text: str
    limit: str
    next_step: str


def judge(findings: Findings) -> list[Verdict]:
    verdicts = []
    for check, rule in RULES.items():
        found = _apply(rule, findings)
        text = re.sub(r"(?<= )-(?=\d)", "−", " ".join(found.sentences))
        limit = f"Look if {rule.limit}."
        verdicts.append(
            Verdict(check, rule.title, found.status, text, limit, " ".join(found.steps))
        )
    return verdicts


def _apply(rule: Rule, findings: Findings) -> Judgement:
    if findings.calls_only and rule.needs_table:
        return Judgement.unchecked("This needs the full table, not only the calls.")
    main = rule.judge(findings, findings.runs[findings.main])
    if main.status == LOOK or not rule.each_replicate:
        return main
    # A merge can hide what is wrong with its parts, whose own calls are published too.
    alone = {name: rule.judge(findings, run) for name, run in findings.runs.items()}
    if not (failing := [name for name, found in alone.items() if found.status == LOOK]):
        return main
    first = alone[failing[0]]
    own = [sentence for sentence in first.sentences if sentence not in main.sentences]
    return Judgement(
        [
            *main.sentences,
            f"But judged alone, {', '.join(failing)} break{'s' * (len(failing) == 1)} the limit.",
            f"In {failing[0]}: {own[0][0].lower()}{own[0][1:]}",
            *own[1:],
        ],
        ["Prefer the merged calls to those of the replicates alone.", *first.steps],
    )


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

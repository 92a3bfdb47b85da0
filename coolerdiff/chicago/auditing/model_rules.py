"""The verdicts on the input and on the background model."""

from itertools import pairwise

from coolerdiff.chicago.auditing.findings import Findings, dig
from coolerdiff.chicago.auditing.fits import MIN_POOLS
from coolerdiff.chicago.auditing.judgement import Judgement, Rule
from coolerdiff.chicago.model.replicates import FILTERS
from coolerdiff.chicago.settings import Settings

MAX_D = 0.2
MAX_CURVATURE = 0.25
MIN_TREND = 0.5
MAX_LOST = 0.2
MAX_EMPTY_CELLS = 0.5

_WIDER_BINS = "call again with a larger binsize, or a smaller maxLBrownEst"
# Why a bait is lost at each step, and what brings it back.
_LOSSES = {
    "input": (
        "no reads in the input",
        "Check that the baitmap is that of this capture panel, and take out the baits that were "
        "not captured.",
    ),
    "length": (
        "reads only outside minFragLen and maxFragLen",
        "Widen minFragLen and maxFragLen.",
    ),
    "bait_reads": (
        "fewer reads than minNPerBait ({minNPerBait:,})",
        "Sequence deeper, or call again with a lower minNPerBait.",
    ),
}
_OTHER_LOSS = "no usable pair near them", "Call again with a larger maxLBrownEst."


def _null(findings: Findings, run: dict) -> Judgement:
    names = dig(findings.replicates, "names") or [findings.main]
    tests = {name: ks for name in names if (ks := findings.runs[name]["ks"])}
    if not tests:
        known = run["dispersion"] is not None
        return Judgement.unchecked(
            "This needs --design." if known else "The dispersion is unknown."
        )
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
    steps = [
        f"If the plot shows D high only at long distances, {_WIDER_BINS}. Otherwise use the scores "
        "to rank pairs, and trust those that every replicate calls."
    ]
    if len(tests) == 1 and not dig(run, "input", "filters", "input"):
        steps.insert(0, "If this run is a merge, its rounded counts inflate D: audit a replicate.")
    return Judgement(sentences, steps * bool(far))


def _distance(findings: Findings, run: dict) -> Judgement:
    fit, steps = run["distance"], []
    bent = fit["K"] > MAX_CURVATURE
    sentences = [
        f"The distance function {'bends away from' if bent else 'is close to'} a power law: its "
        f"curvature is {fit['K']:.2f}, against the paper's means of 0.11 in normal cells and 0.27 "
        "in cancer lines.",
        f"A line has the slope {fit['linear_ascending'][1]:.2f}; theory gives −1.",
    ]
    if bent:
        steps.append(
            f"A curve that levels off at long distances has too few reads there: {_WIDER_BINS}. "
            "For any other bend, look for rearrangements in uncaptured Hi-C."
        )
    if not fit["falls_throughout"]:
        sentences.append("In places it rises with distance.")
        steps.append("Where it rises, distrust the calls; a larger binsize may mend that.")
    return Judgement(sentences, steps)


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
        f"A trend needs {MIN_POOLS} pools that differ, and the run has fewer; tlb.minProxOEPerBin "
        "and techNoise.minBaitsPerBin set their sizes."
    ]
    sentences.append(
        f"The mean noise is {noise['mean_lambda']:.2g} reads per pair, and the mean number of "
        f"trans pairs per bait is {noise['mean_trans_rows_per_bait']:,.0f}."
    )
    step = (
        "The pools may be too small to estimate: call again with tlb.minProxOEPerBin and "
        "techNoise.minBaitsPerBin doubled."
    )
    failing = any(trend < MIN_TREND for trend in known.values())
    return Judgement(sentences, [step] * failing, bool(known))


def _input(findings: Findings, run: dict) -> Judgement:
    facts, settings = run["input"], run["settings"]
    if "baits_in_design" not in facts:
        return Judgement.unchecked(
            f"The table has {facts['baits']:,} baits. The rest needs --design."
        )
    total, length = facts["baits_in_design"], facts["median_fragment_length"]
    sentences = [f"{facts['baits']:,} of the design's {total:,} baits are in the result."]
    steps = []
    if facts["baits"] < total:
        causes, step = _lost_baits(findings, run)
        sentences.append(causes)
        steps += [step] * (facts["baits"] < (1 - MAX_LOST) * total)
    outside = facts["share_of_fragments_too_short"] + facts["share_of_fragments_too_long"]
    sentences.append(
        f"The median fragment is {length:,.0f} bp, and {outside:.0%} lie outside minFragLen and "
        "maxFragLen."
    )
    if facts["four_base_cutter"] and settings["maxFragLen"] >= Settings.max_length:
        sentences.append("That is a four-base cutter, but the settings are HindIII's.")
        steps.append(
            "Make the design and call again with minFragLen 75 and maxFragLen 1200, as advised "
            "for DpnII."
        )
    elif outside > MAX_LOST:
        sentences.append("These limits do not suit the digest.")
        short = facts["share_of_fragments_too_short"] > outside / 2
        wider = "lower minFragLen" if short else "higher maxFragLen"
        steps.append(f"Make the design and call again with a {wider}.")
    if (empty := facts["share_of_empty_cells"]) > MAX_EMPTY_CELLS:
        sentences.append(
            f"{empty:.0%} of the bait-by-distance cells are empty, which inflates the background."
        )
        steps.append(f"To fill the cells, {_WIDER_BINS}.")
    return Judgement(sentences, steps)


def _lost_baits(findings: Findings, run: dict) -> tuple[str, str]:
    """How many baits each step took, and the remedy for the step that took most."""
    # A merge has no filters of its own. It keeps every bait of its fullest replicate.
    filtered = {
        name: other["input"]
        for name, other in findings.runs.items()
        if dig(other, "input", "filters", "input")
    }
    if dig(run, "input", "filters", "input"):
        facts, where = run["input"], "Of the rest,"
    elif filtered:
        name = max(filtered, key=lambda name: filtered[name]["baits"])
        facts, where = filtered[name], f"In {name}, which keeps most,"
    else:
        return (
            "The run does not record whether the rest had no reads or were filtered out.",
            "Run `coolerdiff chicago call` on the chinput files, which counts the baits that each "
            "filter takes.",
        )
    left = [facts["baits_in_design"], *(facts["filters"][step]["baits"] for step in FILTERS)]
    lost: dict[tuple[str, str], int] = {}
    for step, (before, after) in zip(FILTERS, pairwise(left), strict=True):
        loss = _LOSSES.get(step, _OTHER_LOSS)
        lost[loss] = lost.get(loss, 0) + before - after
    causes = [
        f"{n:,} {'has' if n == 1 else 'have'} {cause.format(**run['settings'])}"
        for (cause, _), n in lost.items()
        if n
    ]
    return f"{where} {', and '.join(causes)}.", max(lost, key=lost.__getitem__)[1]


NULL = Rule("The null model", f"a replicate's typical D is above {MAX_D}", _null)
DISTANCE = Rule(
    "Distance function",
    f"the curvature is above {MAX_CURVATURE}, or the function rises anywhere",
    _distance,
    each_replicate=True,
)
NOISE = Rule(
    "Technical noise", f"a rank correlation is below {MIN_TREND}", _noise, each_replicate=True
)
INPUT = Rule(
    "Input and settings",
    f"over {MAX_LOST:.0%} of the baits or fragments are lost, over {MAX_EMPTY_CELLS:.0%} of the "
    "bait-by-distance cells are empty, or a four-base cutter has HindIII's settings",
    _input,
    each_replicate=True,
)

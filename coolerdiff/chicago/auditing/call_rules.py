"""The verdicts on the calls: their symmetry, their threshold, their weights, and those in trans."""

from coolerdiff.chicago.auditing.findings import Findings, dig
from coolerdiff.chicago.auditing.judgement import MIN_CASES, Judgement, Rule, exceeds
from coolerdiff.chicago.auditing.translocations import MIN_FOLD, MIN_PAIRS

MIN_REVERSIBLE = 0.5
MAX_FNR = 0.2
MAX_EXCESS_FDR = 0.1
MIN_JACCARD = 0.9
# A window's pairs are judged against those of all other windows, which must outnumber them.
MIN_TRANS_PAIRS = 10 * MIN_PAIRS

_TOO_FEW = "which is too few to tell."


def _symmetry(findings: Findings, run: dict) -> Judgement:
    pairs = run["bait_bait"]
    either, both = pairs["called_either"], pairs["called_both"]
    lopsided = exceeds(either - both, either, 1 - MIN_REVERSIBLE)
    if lopsided is None:
        return Judgement.unchecked(f"The called pairs of baits number {either}, {_TOO_FEW}")
    sentences = [
        f"Of {either:,} called pairs of baits, {both / either:.0%} are called in both "
        "directions; the paper found 23% in normal cells and 15% in cancer lines."
    ]
    if pairs["correlation"] is not None:
        sentences.append(f"The two scores correlate at {pairs['correlation']:.2f}.")
    if findings.calls_only:
        sentences.append(
            "From calls alone, a direction that was never tested counts as not called, and the "
            "correlation is unknown."
        )
    step = "To keep only the pairs on which both directions agree, call with --bait-bait min."
    return Judgement(sentences, [step] * lopsided)


def _thresholds(findings: Findings, run: dict) -> Judgement:
    sentences, steps = [f"There are {run['calls']:,} calls at a score of 5."], []
    misses_many = None
    if findings.calls_only:
        sentences.append("The error rates need the full table.")
    else:
        g = run["g"]
        strong = g["rows_log_p_below_minus10"]
        misses_many = exceeds(g["of_which_score_below_5"], strong, MAX_FNR)
        if misses_many is None:
            sentences.append(
                f"What they miss is judged by the pairs with log p below −10. These number "
                f"{strong}, {_TOO_FEW}"
            )
        else:
            sentences.append(
                f"They miss {g['g_minus10']:.0%} of the {strong:,} pairs with log p below −10."
            )
        if misses_many:
            lower = g["score_threshold_for_fnr_0_2"]
            steps.append(
                "The weights hold back strong, distant pairs: call again with --weights fit"
                + (f", or with --cutoff {lower:.1f}." if lower >= 1 else ".")
            )
    if (strict := dig(run, "fwer", "threshold")) is not None:
        sentences.append(
            f"A family-wise error of 5% needs a score of {strict:.1f}, which leaves "
            f"{run['fwer']['calls']:,}."
        )
    agreement = _agreement(findings)
    return Judgement(
        [*sentences, *agreement.sentences], [*steps, *agreement.steps], misses_many is not None
    )


def _agreement(findings: Findings) -> Judgement:
    if findings.replicates is None:
        return Judgement.unchecked("To compare replicates, give each one's run with --replicate.")
    fdr, called = findings.replicates["fdr"], findings.replicates["called_in_any"]
    if called < MIN_CASES:
        return Judgement.unchecked(f"The replicates' own calls number {called}, {_TOO_FEW}")
    sentences = [f"Of the calls in any replicate, {fdr:.0%} are not in all (1 − Jaccard)."]
    if findings.replicates.get("columns_of_one_file"):
        sentences.append("The matrix's columns were taken for replicates.")
    if (sampling := findings.replicates.get("fdr_from_sampling")) is None:
        sentences.append("That overstates the false calls, since true ones are missed too.")
        return Judgement.unchecked(*sentences)
    differ = bool(fdr - sampling > MAX_EXCESS_FDR)
    sentences.append(
        f"Sampling of reads alone would give {sampling:.0%}, so "
        + (
            "the replicates really differ."
            if differ
            else "this mostly reflects depth, and overstates the false calls."
        )
    )
    step = (
        "Find what differs between the replicates with `coolerdiff chicago compare`, and rely on "
        "the pairs that peakmatrix.txt shows in all of them."
    )
    return Judgement(sentences, [step] * differ)


def _weights(findings: Findings, run: dict) -> Judgement:
    if findings.weights is None:
        return Judgement.unchecked(
            "This needs the runs of two replicates (--replicate), and --design."
        )
    if (best := findings.weights["lower_rss"]) is None:
        reason = findings.weights["at_minus10"]["not_fitted_because"]
        return Judgement.unchecked(f"The {reason}. Keep the default weights.")
    fit = findings.weights[best]
    calls, overlap = fit["rescored"]["calls"], fit["rescored"]["jaccard_with_default"]
    if (most := max(calls, run["calls"])) < MIN_CASES:
        return Judgement.unchecked(f"Under either weights the calls number {most}, {_TOO_FEW}")
    differ = bool(overlap < MIN_JACCARD)
    sentences = [
        f"Weights fitted to these replicates give {calls:,} calls in place of {run['calls']:,} "
        f"(Jaccard index {overlap:.2f}).",
        "That is a real change." if differ else "The weights in use serve about as well.",
        f"The better fit, at log p below {fit['threshold']:.3g}, rests on "
        f"{fit['reproducible_pairs']:,} pairs; {fit['empty_bins']} of its {fit['usable_bins']} "
        "bins are empty.",
    ]
    if (lack := findings.weights["at_minus10"]["LOM"]) is not None:
        sentences.append(
            f"The lack of monotonicity at −10 is {lack:.2f}; the paper found 0.32 in normal cells "
            "and 0.60 in cancer lines."
        )
    step = "Call again with --weights and the file weights.settings, which is beside this page."
    return Judgement(sentences, [step] * differ)


def _translocations(findings: Findings, run: dict) -> Judgement:
    if findings.translocations is None:
        designed = "baits_in_design" in run["input"]
        return Judgement.unchecked(
            "The run has no trans pairs." if designed else "This needs --design."
        )
    if not findings.translocations:
        pairs = run["noise"]["trans_rows"]
        if pairs < MIN_TRANS_PAIRS:
            return Judgement.unchecked(
                f"The run's trans pairs number {pairs:,}, which is too few to tell; it takes "
                f"{MIN_TRANS_PAIRS}."
            )
        return Judgement([f"Among {pairs:,} trans pairs, no two regions stand out."])
    named = [
        f"{t['chrom1']} and {t['chrom2']} ({t['fold']:.0f}-fold)" for t in findings.translocations
    ]
    more = f", and {len(named) - 5} more" if len(named) > 5 else ""
    step = (
        "Pairs across a breakpoint are close in the cell but scored as trans, so set their calls "
        "aside, and confirm the breakpoints in uncaptured Hi-C."
    )
    return Judgement([f"Likely translocations join {'; '.join(named[:5])}{more}."], [step])


SYMMETRY = Rule(
    "Bait-bait symmetry",
    f"under {MIN_REVERSIBLE:.0%} of the called pairs of baits are called in both directions",
    _symmetry,
    each_replicate=True,
    needs_table=False,
)
THRESHOLDS = Rule(
    "Score threshold",
    f"the calls miss over {MAX_FNR:.0%} of the pairs with log p below −10, or the replicates "
    f"disagree on {MAX_EXCESS_FDR:.0%} more of their calls than sampling explains",
    _thresholds,
    each_replicate=True,
    needs_table=False,
)
WEIGHTS = Rule(
    "Weights",
    f"the calls before and after fitting have a Jaccard index below {MIN_JACCARD}",
    _weights,
)
TRANSLOCATIONS = Rule(
    "Translocations",
    f"two regions share {MIN_PAIRS} pairs or more, and {MIN_FOLD} times the expected number",
    _translocations,
)

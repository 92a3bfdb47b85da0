"""All checks, on a run and its replicates whose full tables are at hand."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.chicago.auditing.agreement import Agreement
from coolerdiff.chicago.auditing.findings import Findings
from coolerdiff.chicago.auditing.fits import check_distance, check_noise
from coolerdiff.chicago.auditing.inputs import check_input, check_quirks
from coolerdiff.chicago.auditing.null import ALPHA, Proximal, check_null, typical_distance
from coolerdiff.chicago.auditing.reweighting import check_weights
from coolerdiff.chicago.auditing.sampling import resampled_agreement
from coolerdiff.chicago.auditing.sources import AuditedRun
from coolerdiff.chicago.auditing.survey import Survey
from coolerdiff.chicago.auditing.symmetry import check_symmetry
from coolerdiff.chicago.auditing.table import in_step
from coolerdiff.chicago.auditing.thresholds import check_family_error, check_misses
from coolerdiff.chicago.auditing.translocations import TransMap
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import SLACK, TRANS
from coolerdiff.chicago.settings import CUTOFF, DESIGN_SETTINGS
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError

logger = logging.getLogger(__name__)

WORST_PAIRS = 5


def examine(
    main: AuditedRun, replicates: Sequence[AuditedRun], simulations: int, seed: int
) -> Findings:
    design, rng = main.design, np.random.default_rng(seed)
    findings, surveys = Findings(main.name), {}
    for source in track(list({s.name: s for s in [main, *replicates]}.values()), "Checking runs"):
        logger.debug("Checking %s", source.name)
        surveys[source.name] = survey = Survey.take(source)
        if design:
            _require_match(survey, design)
        findings.runs[source.name] = _examine_run(survey, design, simulations, rng, findings)

    head, others = surveys[main.name], [surveys[source.name] for source in replicates]
    pairs = findings.table("bait_bait", main.name).head(WORST_PAIRS).drop(columns="run")
    if design:
        for column, name in (("baitID", "bait_name"), ("otherEndID", "other_end_name")):
            baits = design.fragments.bait_of[design.fragments.find(pairs[column].to_numpy())]
            pairs[name] = design.fragments.bait_names[baits]
    findings.runs[main.name]["bait_bait"]["worst_pairs"] = pairs.to_dict("records")

    if len(others) > 1:
        logger.debug("Comparing the replicates")
        findings.replicates = _compare(others, rng, findings)
        if design:
            logger.debug("Fitting the weights")
            rho = findings.runs[main.name]["g"]["rho"]
            findings.weights, table = check_weights(head, others, design.fragments, rho)
            findings.add("weights", table)
    findings.suggest_thresholds(head.calls_above)
    if design and (trans := TransMap.count(head, design.fragments)):
        table, findings.trans_map = trans.scan(), trans
        findings.add("translocations", table)
        findings.translocations = table[table["flagged"]].drop(columns="flagged").to_dict("records")
    return findings


def _examine_run(
    survey: Survey,
    design: Design | None,
    simulations: int,
    rng: np.random.Generator,
    findings: Findings,
) -> dict[str, Any]:
    name, rows = survey.source.name, survey.bait_bait
    result: dict[str, Any] = {
        "path": str(survey.source.path),
        "rows": survey.totals["rows"],
        "calls": survey.calls_above(CUTOFF),
        "dispersion": survey.dispersion,
        "settings": survey.source.settings.named(),
    }
    for check, (summary, table) in {
        "distance": check_distance(survey),
        "noise": check_noise(survey),
        "bait_bait": check_symmetry(rows["key"].to_numpy(), rows["score"].to_numpy()),
    }.items():
        result[check] = summary
        if check != "bait_bait" or name == findings.main:
            findings.add(check, table, name)
    proximal = Proximal.count(survey, design) if design else None
    result["g"] = check_misses(survey)
    first_bin = int(proximal.possible[:, 0].sum()) if proximal else None
    result["fwer"], result["ks"] = check_family_error(survey, first_bin), None
    if proximal and (tests := check_null(survey, proximal, simulations, rng)) is not None:
        findings.add("null", tests, name)
        result["ks"] = {
            "typical_D": typical_distance(tests),
            "bins_rejected": (tests["p_bonferroni"] < ALPHA).sum(),
            "simulations": simulations,
            **tests.drop(columns=["start", "end"]).to_dict("list"),
        }
    result["input"] = check_input(survey, design, proximal)
    result["quirks"] = check_quirks(survey, design, proximal)
    if filters := survey.source.filters:
        findings.add("filters", pd.DataFrame(filters).T.reset_index(names="filter"), name)
    return result


def _compare(
    replicates: Sequence[Survey], rng: np.random.Generator, findings: Findings
) -> dict[str, Any]:
    findings.agreement = agreement = Agreement.gather(
        [(rows["key"].to_numpy(), rows["score"].to_numpy()) for rows in parts]
        for parts in in_step([survey.source.table for survey in replicates], "key", "score")
    )
    findings.resampled = resampled = resampled_agreement(replicates, rng)
    return {
        "names": [survey.source.name for survey in replicates],
        "fdr_from_sampling": resampled and resampled.fdr(CUTOFF).item(),
        **agreement.summary(),
    }


def _require_match(survey: Survey, design: Design) -> None:
    fragments, source = design.fragments, survey.source
    problem = f"{source.path} was not made with this design"
    for ids in (survey.baits.index, survey.other_ends.index):
        if (unknown := ids[fragments.find(ids.to_numpy()) < 0]).size:
            raise InputError(f"{problem}: fragment {unknown[0]} is not in the rmap; check --design")
    baited = survey.baits.index.union(survey.other_ends.index[survey.other_ends["isBait2bait"]])
    if (unknown := baited[~fragments.is_bait[fragments.find(baited.to_numpy())]]).size:
        raise InputError(f"{problem}: bait {unknown[0]} is not in the baitmap; check --design")
    rows = next(source.table.chunks("baitID", "otherEndID", "span"))
    ends = [fragments.find(rows[name].to_numpy()) for name in ("baitID", "otherEndID")]
    gaps = np.abs(np.abs(fragments.distance(*ends)) - rows["span"].fillna(TRANS))
    if (gaps > SLACK).any():
        raise InputError(f"{problem}: its distances are not those of the rmap; check --design")
    own, used = source.settings.named(), design.settings.named()
    for name in DESIGN_SETTINGS:
        if own[name] != used[name]:
            raise InputError(f"{problem}: its {name} is {own[name]}, not {used[name]}")

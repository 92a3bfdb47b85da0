"""What the filters took, whether the settings suit the digest, and which of R's quirks matter."""

from typing import Any

import numpy as np

from coolerdiff.chicago.auditing.null import Proximal
from coolerdiff.chicago.auditing.survey import Survey
from coolerdiff.chicago.model.delaporte import log_tail
from coolerdiff.chicago.model.design import Design

_WRONG_LOG_P = 0.1


def check_input(survey: Survey, design: Design | None, proximal: Proximal | None) -> dict[str, Any]:
    summary: dict[str, Any] = {"baits": len(survey.baits), "filters": survey.source.filters}
    if design and proximal:
        fragments, possible = design.fragments, proximal.possible > 0
        summary |= {
            "baits_in_design": len(fragments.baits),
            "median_fragment_length": np.median(fragments.length),
            "four_base_cutter": fragments.of_four_cutter,
            "share_of_fragments_too_short": np.mean(fragments.length < design.settings.min_length),
            "share_of_fragments_too_long": np.mean(fragments.length > design.settings.max_length),
            "share_of_empty_cells": 1 - proximal.cells.sum(where=possible) / max(possible.sum(), 1),
        }
    return summary


def check_quirks(
    survey: Survey, design: Design | None, proximal: Proximal | None
) -> dict[str, int]:
    """How many things each of R Chicago's quirks touches in this run."""
    bins, ends = survey.bins, survey.other_ends
    filled = np.flatnonzero(bins["level"].notna())
    tops = ends.groupby("tlb")["trans_rows"].transform("max")
    highest = ends.groupby("isBait2bait")["trans_rows"].transform("max")
    cis_reach = np.flatnonzero(bins["plain"] + bins["bait_bait"]).max() + 1
    all_near = survey.totals["rows"] - survey.totals["trans_rows"] == bins.iloc[:, 1:].sum().sum()
    found = {
        "trans_as_near": int(
            not survey.totals["trans_rows"] or (all_near and cis_reach < len(bins))
        ),
        "shifted_pools": ((ends["trans_rows"] == tops) & (tops < highest)).sum(),
        "bins_without_bait_bait": ((bins["plain"] > 0) & (bins["bait_bait"] == 0)).sum(),
        "bins_after_a_gap": (filled != np.arange(len(filled))).sum(),
        "rows_without_score": survey.totals["unscored"],
    }
    if survey.dispersion is not None:
        rows = survey.strong.dropna(subset=["Bmean", "Tmean"])
        counts, means, noise = (rows[name].to_numpy() for name in ("N", "Bmean", "Tmean"))
        exact = log_tail(counts, means, noise, survey.dispersion)
        found["inexact_p_values"] = (np.abs(exact - rows["log.p"]) > _WRONG_LOG_P).sum()
    if design and proximal:
        fragments, first = design.fragments, design.first_fragment
        retained = fragments.find(survey.baits.index.to_numpy())
        eligible = np.zeros(len(fragments), bool)
        for bait in fragments.bait_of[retained]:
            eligible[design.other_ends(bait)[0]] = True
        counted = fragments.is_bait[first] or (
            design.fits_length[first] and np.isin(design.near(first)[0], retained).any()
        )
        found |= {
            "first_fragment": int(counted),
            "cells_without_pairs": (proximal.cells & (proximal.possible == 0)).sum(),
            "other_ends_without_factor": (eligible & ~proximal.seen).sum()
            * (ends["s_i"] != 1).any(),
        }
    return {name: int(count) for name, count in found.items()}

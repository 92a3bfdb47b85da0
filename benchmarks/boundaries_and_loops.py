"""False share and recall of boundaries, domains and loops, against simulated truth.

    python benchmarks/boundaries_and_loops.py [--seeds 8] [--only designs|depths|nulls]

Boundaries and loops come from loop extrusion. It has no edit that changes a whole domain, so
domains are painted. Exits with 1 if

- a design that is promised to hold has a mean false share above 0.07, or one that the seeds cannot
  tell from 0.10;
- three times the reads lose a fifth of the boundaries that a depletion of cohesin weakened; or
- splits of libraries that differ only as people do have calls more often than chance explains.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import stats

import coolerdiff
from coolerdiff.evaluation.simulation import Simulation
from coolerdiff.evaluation.truth import LEAST_EFFECT
from coolerdiff.result.tables import TABLES, UNCHANGED

SIZE, LENGTH, FDR = 10_000, 40_000_000, 0.05
MOST_FALSE, TOO_FALSE = 0.07, 0.10
# As deep as a human map of 600 million reads.
PAINTED = {"chromsizes": [LENGTH], "resolution": SIZE, "zooms": SIZE, "reads": 8e6, "trans": 0}
EXTRUDED = PAINTED | {"model": "extrusion", "cells": 500}
# Each model's options, and the tables that it judges.
MODELS = [
    (
        EXTRUDED | {"plant": "boundaries_deleted=5,boundaries_added=5,ctcf_deleted=5"},
        ["boundaries", "loops"],
    ),
    (PAINTED | {"plant": "boundaries=10,domains=8,loops=40", "loop_width": 30_000}, ["domains"]),
]
DESIGNS = {
    "2 v 2": {"replicates": 2},
    "6 v 6": {"replicates": 6},
    "3 v 3, batch": {"replicates": 3, "batch": 0.2},
    "1 v 1": {"replicates": 1},
    "1 v 1, depths 1:10": {"replicates": 1, "depth_ratio": 0.1},
    "1 v 1, variation 0.1": {"replicates": 1, "variation": 0.1},
}
UNPROMISED = ["1 v 1, variation 0.1"]
# Under extrusion these have few calls, so that one is a large share. They get twice the seeds.
FEW_CALLS = ["1 v 1", "1 v 1, depths 1:10"]
QUICK = {"maps": False, "report": False, "force": True}


def near(found: pd.DataFrame, truth: pd.DataFrame, ends: list[str], slack: int) -> np.ndarray:
    """For each found row and each true one, whether they overlap at all of these ends."""
    overlap = np.ones((len(found), len(truth)), bool)
    for end in ends:
        start, stop = (found[name + end].to_numpy()[:, None] for name in ("start", "end"))
        overlap &= start < truth["end" + end].to_numpy() + slack
        overlap &= stop > truth["start" + end].to_numpy() - slack
    return overlap


def moved(made: Simulation, kind: str, calls: pd.DataFrame, window: int) -> np.ndarray:
    """The true change of what each call is about."""

    def of(*edges: pd.Series) -> np.ndarray:
        inside = (x.clip(k % 2 * SIZE, LENGTH - SIZE + k % 2 * SIZE) for k, x in enumerate(edges))
        corners = dict(zip(("start1", "end1", "start2", "end2"), inside, strict=True))
        return made.log2fc(pd.DataFrame({"chrom1": "chr1", "chrom2": "chr1", **corners}))

    if kind == "loops":
        centre, around = (
            of(calls["start1"] - by, calls["end1"] + by, calls["start2"] - by, calls["end2"] + by)
            for by in (calls["width"] // 2 - SIZE // 2, 5 * SIZE)
        )
        return centre - around
    start, end = calls["start"], calls["end"]
    if kind == "boundaries":
        return of(start - window, start, end, end + window)
    length, reach = end - start, np.maximum(3 * (end - start), 300 * SIZE)
    before = of(start - length - reach, start - length, start, end)
    after = of(start, end, end + length, end + length + reach)
    # Near an end of the chromosome, the other side has most of the surroundings.
    share = np.clip((start - length) / reach, 0, 1), np.clip((LENGTH - end - length) / reach, 0, 1)
    around = np.average(np.nan_to_num([before, after]), axis=0, weights=share)
    return of(start, end, start, end) - around


def score(made: Simulation, result: coolerdiff.Result, kind: str) -> dict[str, float]:
    """A call is true if it was planted, or truly moved that way."""
    table, truth, effect = getattr(result, kind)(), made.structures[kind], TABLES[kind].effect
    calls = table[~table["change"].isin(UNCHANGED)]
    sign, planted = np.sign(calls[effect].to_numpy()), (truth["change"] != "none").to_numpy()
    if kind != "loops":
        planted = truth["planted"].to_numpy() & (planted | (kind == "domains"))
    ends, slack = {"boundaries": ([""], 2), "domains": ([""], -5), "loops": (["1", "2"], 1)}[kind]
    hits = near(calls, truth, ends, slack * SIZE) & (np.outer(sign, truth[effect]) > 0) & planted
    change = moved(made, kind, calls, result.findings("boundaries")["window"])
    true = hits.any(axis=1) | (change * sign >= LEAST_EFFECT)
    # An edit moves many loops a little. Their recall is over those that changed twofold.
    planted = planted & ((truth[effect].abs() >= 1) | (kind != "loops"))
    return {
        "calls": len(calls),
        "false": np.sum(~true) / max(len(calls), 1),
        "planted": hits.any(axis=1).sum(),
        "recall": hits.any(axis=0)[planted].mean(),
    }


def trials(models: list, names: list[str], seed: int, folder: Path) -> Iterator[dict]:
    for model, kinds in models:
        for name in names:
            options = DESIGNS[name]
            made = coolerdiff.simulate(folder / "maps", **model, **options, seed=seed, force=True)
            result = coolerdiff.compare(
                samples=made.sheet,
                design="~ batch + condition" if "batch" in options else "~ condition",
                contrast=("condition", "reference", "test"),
                output=folder / "out",
                analyses="boundaries,loops" if "loops" in kinds else "boundaries",
                resolutions=SIZE,
                **QUICK,
            )
            yield from ({"table": x, "design": name} | score(made, result, x) for x in kinds)


def designs(seeds: range, folder: Path) -> bool:
    rows = [row for seed in seeds for row in trials(MODELS, list(DESIGNS), seed, folder)]
    for seed in seeds:
        rows += trials(MODELS[:1], FEW_CALLS, seed + len(seeds), folder)
    runs = pd.DataFrame(rows).groupby(["table", "design"], sort=False)
    table = runs.mean().sort_index(level=0, sort_remaining=False)
    margin = runs["false"].agg(lambda own: stats.t.ppf(0.95, len(own) - 1) * own.sem())
    table["false below"] = table["false"] + margin
    print(table.round(3).to_string())
    promised = table.drop(UNPROMISED, level="design")
    return ((promised["false"] <= MOST_FALSE) & (promised["false below"] < TOO_FALSE)).all()


def depths(seeds: range, folder: Path) -> bool:
    weaker = []
    for per_mb in (10_000, 33_000, 100_000, 330_000):
        options = EXTRUDED | {"reads": per_mb * LENGTH // 10**6, "plant": "cohesin=0.1"}
        made = coolerdiff.simulate(folder / "maps", **options, seed=seeds[0], force=True)
        sides = made.reference, made.test
        result = coolerdiff.compare(*sides, folder / "out", analyses="boundaries", **QUICK)
        weaker.append((own := result.findings("boundaries"))["weaker"])
        print(f"{per_mb:,} reads a Mb: {own['weaker']} of {own['found']} boundaries are weaker")
    return weaker[-1] > 0 and all(deep >= 0.8 * shallow for shallow, deep in pairwise(weaker))


def nulls(seeds: range, folder: Path) -> bool:
    """Five sets of 14 libraries, whose structures vary three times as much as in replicates."""
    options = EXTRUDED | {"chromsizes": "15Mb", "reads": 1.5e6, "plant": "none", "variation": 0.15}
    options |= {"replicates": 7, "distance_bias": 0.2, "force": True}
    kinds, runs = ["boundaries", "domains", "loops"], []
    for seed in seeds[:5]:
        made = coolerdiff.simulate(folder / "maps", **options, seed=seed)
        rng = np.random.default_rng(seed)
        for n in (2, 3) * 4:
            sides = rng.choice(made.reference + made.test, (2, n), replace=False).tolist()
            result = coolerdiff.compare(
                *sides, folder / "out", analyses="boundaries,loops", resolutions=SIZE, **QUICK
            )
            runs.append([getattr(result, kind)()["qvalue"].min() <= FDR for kind in kinds])
    hit = np.sum(runs, axis=0)
    print(f"Of {len(runs)} null splits, so many have a call:", *map("{} {}".format, kinds, hit))
    return hit.max() <= stats.binom.ppf(0.95, len(runs), FDR)


PARTS: dict[str, Callable] = {part.__name__: part for part in (designs, depths, nulls)}


@click.command(help=__doc__)
@click.option("--seeds", default=8, type=click.IntRange(2))
@click.option("--first-seed", default=0)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True)
def main(seeds: int, first_seed: int, only: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        chosen = range(first_seed, first_seed + seeds)
        held = [PARTS[name](chosen, Path(folder)) for name in only or PARTS]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()

"""Stripes and domain changes in maps made by loop extrusion, against their truth.

    python benchmarks/stripes.py [--seeds 3] [--only deleted]
    python benchmarks/stripes.py --stripepy PATH/TO/stripepy

Exits with 1 if a false share is above 0.07.
"""

import io
import os
import resource
import subprocess
import sys
import tempfile
from functools import lru_cache
from pathlib import Path
from unittest.mock import patch

import click
import cooler
import numpy as np
import pandas as pd

import coolerdiff
from coolerdiff.analyses.stripes import CLEAR_ENRICHMENT, CLEAR_Z
from coolerdiff.evaluation import simulation
from coolerdiff.evaluation.truth import LEAST_EFFECT
from coolerdiff.result.tables import DOMAIN_CHANGES, UNCHANGED

SIZE, MEGABASES, MOST_FALSE = 10_000, 60, 0.07
SLACK = 25_000
GENOME = {"model": "extrusion", "chromsizes": f"{MEGABASES}Mb", "resolution": SIZE, "zooms": SIZE}
GENOME |= {"trans": 0, "depth_ratio": 1, "cells": 1000}
# Each experiment's edits, and its runs as replicates and thousands of reads a Mb.
EXPERIMENTS = {
    "deleted": ("ctcf_deleted=16", [(2, 33), (2, 100), (1, 100), (3, 100)]),
    "loading": ("loading=16", [(2, 100), (2, 330)]),
    "fountains": ("fountains=16", [(2, 100)]),
    "layout": (
        "boundaries_deleted=6,boundaries_moved=6,boundaries_added=6",
        [(2, 330), (1, 330), (2, 1000), (1, 1000)],
    ),
}


def at_sites(stripes: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """For each stripe and each CTCF site, whether they have one anchor and direction."""
    close = np.abs(np.subtract.outer(stripes["anchor"].array, truth["anchor"].array)) <= SLACK
    return close & np.equal.outer(stripes["direction"].to_numpy(), truth["direction"].to_numpy())


def score_stripes(made: simulation.Simulation, table: pd.DataFrame) -> dict:
    """A call is true if the stripe of a site there, or its own rows, truly moved that way."""
    truth, calls = made.structures["stripes"], table[~table["change"].isin(UNCHANGED)]
    sign = np.sign(calls["log2fc"].to_numpy())
    hits = at_sites(calls, truth) & (np.outer(sign, truth["log2fc"]) >= LEAST_EFFECT)
    flanks = []
    for first, stop in ((-9, -4), (4, 9)):  # From the two edges of the stripe's rows, in bins.
        moved = calls.copy()
        for end, way in (("1", "down"), ("2", "up")):
            for edge, by in (("start", first), ("end", stop)):
                moved[edge + end] += by * SIZE * (calls["direction"] == way)
                moved[edge + end] = moved[edge + end].clip(0, MEGABASES * 10**6 - SIZE)
        flanks.append(made.log2fc(moved))
    own = (made.log2fc(calls) - np.mean(flanks, axis=0)) * sign >= LEAST_EFFECT
    edited = (truth["edit"] != "none").to_numpy()
    return {
        ("stripes", "calls"): len(calls),
        ("stripes", "false"): np.sum(~hits.any(axis=1) & ~own),
        ("stripes", "found"): hits.any(axis=0)[edited].sum(),
        ("stripes", "edits"): edited.sum(),
    }


def score_layout(made: simulation.Simulation, table: pd.DataFrame) -> dict:
    """A call is false unless the true insulation dips where it says, and on that side alone.

    It is also counted if an edit of another kind caused it: where a deleted boundary had a
    neighbour, the dip truly shifts.
    """
    sites, dips, row = made.structures["sites"], made.structures["boundaries"], {}

    def near(places: pd.Series, others: pd.Series, bins: float) -> np.ndarray:
        apart = np.subtract.outer(places.to_numpy(float), others.to_numpy())
        return (np.abs(apart) <= bins * SIZE).any(axis=1)

    for word, edit in zip(DOMAIN_CHANGES.words, ("deleted", "added", "moved"), strict=True):
        calls = table[table["change"] == word]
        own = sites[(sites["edit"] == f"boundaries_{edit}") & (sites["direction"] == "down")]
        true, named = np.ones((2, len(calls)), bool)
        for role, other in (("reference", "test"), ("test", "reference")):
            if len(edited := own["start"][own[role] > 0] - SIZE):
                at, n_edits = calls[f"boundary_{role}"], len(edited)
                has, lacks = (dips["start"][dips[f"strength_{x}"] > 0] for x in (role, other))
                alone = has[~near(has, lacks, 1 if word == "shifted" else 3)]
                true &= near(at, alone, 2)
                named &= near(at, edited, 4)
        row |= {(word, "calls"): len(calls), (word, "false"): np.sum(~true & ~named)}
        row |= {(word, "found"): named.sum(), (word, "edits"): n_edits}
        row[word, "other edit"] = np.sum(true & ~named)
    return row


def score_regions(made: simulation.Simulation, regions: pd.DataFrame) -> dict:
    """The loading sites that a gained region spans, within 500 kb of the diagonal."""
    new = made.structures["sites"].query("kind == 'loading' and edit != 'none'")["start"]
    near = regions.query("log2fc > 0 and start2 - end1 < 500_000")
    spanned = [((near["start1"] - SLACK <= at) & (near["end2"] + SLACK >= at)).any() for at in new]
    return {("regions", "found"): sum(spanned), ("regions", "edits"): len(new)}


def trials(name: str, seed: int, folder: Path) -> dict:
    plant, runs = EXPERIMENTS[name]
    rows, first = {}, []
    extrude = simulation.extrude
    once = lru_cache(lambda: extrude(*first[:3]))  # The folding does not depend on the reads.
    for replicates, depth in runs:
        with patch.object(simulation, "extrude", lambda *args: first.extend(args) or once()):
            options = {"replicates": replicates, "reads": depth * 1000 * MEGABASES, "seed": seed}
            made = coolerdiff.simulate(
                folder / "maps", **GENOME, **options, plant=plant, force=True
            )
        more = {"layout": ",boundaries", "deleted": ""}.get(name, ",pixels")
        result = coolerdiff.compare(
            made.reference,
            made.test,
            folder / "out",
            analyses="stripes" + more,
            resolutions=[SIZE, 4 * SIZE] if more == ",pixels" else SIZE,
            maps=False,
            report=False,
            force=True,
        )
        row = score_stripes(made, result.stripes())
        if name == "layout":
            row |= score_layout(made, result.domain_changes())
        elif more:
            row |= score_regions(made, pd.concat(map(result.regions, result.resolutions)))
        label = name, f"{replicates} v {replicates}", f"{depth},000"
        for (table, count), n in row.items():
            rows.setdefault((*label, table), {})[count] = n
    return rows


def timed(*command: object) -> tuple[str, float]:
    """A command's output and its CPU seconds. StripePy is told to send no usage report."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    env = os.environ | {"STRIPEPY_NO_TELEMETRY": "1"}
    done = subprocess.run(list(map(str, command)), env=env, check=True, capture_output=True)
    return done.stdout.decode(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def beside_stripepy(stripepy: str, depth: int, folder: Path) -> list[dict]:
    """StripePy gets one balanced map, and we get its two halves."""
    options = {"replicates": 1, "reads": depth * 500 * MEGABASES, "plant": "none", "force": True}
    made = coolerdiff.simulate(folder / "maps", **GENOME, **options)
    halves = [f"{path}::resolutions/{SIZE}" for path in made.reference + made.test]
    cooler.merge_coolers(whole := str(folder / "whole.cool"), halves, 10**7)
    cooler.balance_cooler(cooler.Cooler(whole), store=True, tol=1e-3)
    quick = ["--analyses", "stripes", "--no-maps", "--no-report", "-f", "-o", folder / "out"]
    seconds = timed(sys.executable, "-m", "coolerdiff", "compare", *halves, "-r", SIZE, *quick)[1]
    ours = coolerdiff.Result(folder / "out").stripes()
    higher = ours[["enrichment_reference", "enrichment_test"]].max(axis=1)
    found = {"coolerdiff": (ours[(ours["z"] >= CLEAR_Z) & (higher >= CLEAR_ENRICHMENT)], seconds)}
    for name, weights in (("StripePy, raw", []), ("StripePy, balanced", ["-n", "weight"])):
        seconds = timed(stripepy, "call", whole, SIZE, "-f", "-o", folder / "s.hdf5", *weights)[1]
        table = pd.read_table(
            io.StringIO(timed(stripepy, "view", "--with-header", folder / "s.hdf5")[0])
        )
        anchor, arm = ((table["start" + end] + table["end" + end]) // 2 for end in "12")
        found[name] = (
            table.assign(anchor=anchor, direction=np.where(arm > anchor, "down", "up")),
            seconds,
        )
    rows = []
    for name, (table, seconds) in found.items():
        hits = at_sites(table, made.structures["stripes"])
        rows.append({"reads a Mb": depth * 1000, "caller": name, "sites": hits.shape[1]})
        rows[-1] |= {"true": hits.any(axis=0).sum(), "false": np.sum(~hits.any(axis=1))}
        rows[-1]["CPU s"] = round(seconds, 1)
    return rows


@click.command(help=__doc__)
@click.option("--seeds", default=3)
@click.option("--first-seed", default=0)
@click.option("--only", type=click.Choice(list(EXPERIMENTS)), multiple=True)
@click.option("--stripepy")
def main(seeds: int, first_seed: int, only: tuple[str, ...], stripepy: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if stripepy:
            rows = [x for n in (100, 330) for x in beside_stripepy(stripepy, n, Path(folder))]
            return print(pd.DataFrame(rows).to_string(index=False))
        parts = [
            pd.DataFrame(trials(name, seed, Path(folder))).T
            for name in only or EXPERIMENTS
            for seed in range(first_seed, first_seed + seeds)
        ]
    table = pd.concat(parts).groupby(level=[0, 1, 2, 3], sort=False).sum()
    table["recall"] = table["found"] / table["edits"]
    table["false share"] = table["false"] / table["calls"].clip(lower=1)
    print(table.round(3).to_string())
    sys.exit(bool(table["false share"].max() > MOST_FALSE))


if __name__ == "__main__":
    main()

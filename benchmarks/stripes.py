"""Stripes and domain changes in maps made by loop extrusion, against their truth.

    python benchmarks/stripes.py [--seeds 3] [--only deleted]
    python benchmarks/stripes.py --stripepy PATH/TO/stripepy
    python benchmarks/stripes.py --time

Exits with 1 if a false share is above 0.07, over all runs with replicates or all without.
"""

import io
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import click
import cooler
import numpy as np
import pandas as pd

import coolerdiff
from coolerdiff.analyses.sites import Sites
from coolerdiff.analyses.stripes import CLEAR_ENRICHMENT, CLEAR_Z, Stripes
from coolerdiff.evaluation import simulation
from coolerdiff.evaluation.truth import LEAST_EFFECT
from coolerdiff.result.tables import DOMAIN_CHANGES, UNCHANGED

SIZE, MEGABASES, MOST_FALSE = 10_000, 60, 0.07
SLACK = 25_000
GENOME = {"resolution": SIZE, "zooms": SIZE, "trans": 0, "depth_ratio": 1, "force": True}
EXTRUSION = {"model": "extrusion", "cells": 1000}


class Experiment(NamedTuple):
    """Each of the ``runs`` has a number of replicates, and thousands of reads a Mb."""

    plant: str
    runs: Sequence[tuple[int, int]]
    analyses: str = "stripes"
    megabases: int = MEGABASES
    repeats: int = 1
    model: dict = EXTRUSION


EXPERIMENTS = {
    "deleted": Experiment("ctcf_deleted=20", [(2, 33), (2, 100), (1, 100)]),
    "inverted": Experiment("ctcf_inverted=20", [(2, 100)]),
    "loading": Experiment("loading=20", [(2, 100), (2, 330)], "stripes,pixels"),
    "fountains": Experiment("fountains=16", [(2, 100)], "stripes,pixels"),
    "cohesin": Experiment("cohesin=0.5", [(2, 100)]),
    "small": Experiment("ctcf_deleted=1", [(2, 1000), (1, 1000)], "stripes,boundaries,loops", 3, 5),
    "layout": Experiment(
        "boundaries_deleted=6,boundaries_moved=6,boundaries_added=6",
        [(2, 330), (1, 330)],
        "stripes,boundaries",
    ),
    "no stripe": Experiment(
        "domains=12,boundaries=12,loops=60,switches=4,visibility=2Mb,deletion=2Mb",
        [(2, 330), (1, 330)],
        model={},
    ),
}


def at_sites(stripes: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """For each stripe and each CTCF site, whether they have one anchor and direction."""
    close = (
        np.abs(np.subtract.outer(stripes["anchor"].to_numpy(), truth["anchor"].to_numpy())) <= SLACK
    )
    return close & np.equal.outer(stripes["direction"].to_numpy(), truth["direction"].to_numpy())


def score_stripes(made: simulation.Simulation, table: pd.DataFrame) -> dict:
    """A call is true if the stripe of a site there, or its own rows, truly moved that way.

    An edit is found if a true call has its anchor and direction, and the edit's sign.
    """
    truth, calls = made.structures["stripes"], table[~table["change"].isin(UNCHANGED)]
    sign = np.sign(calls["log2fc"].to_numpy())
    hits = at_sites(calls, truth) & (np.outer(sign, truth["log2fc"]) >= LEAST_EFFECT)
    flanks = []
    for first, stop in ((-9, -4), (4, 9)):  # From the two edges of the stripe's rows, in bins.
        moved = calls.copy()
        for end, way in (("1", "down"), ("2", "up")):
            for edge, by in (("start", first), ("end", stop)):
                moved[edge + end] += by * SIZE * (calls["direction"] == way)
                moved[edge + end] = moved[edge + end].clip(
                    0, made.effects.reference.bins.lengths[0] - SIZE
                )
        flanks.append(made.log2fc(moved))
    own = (made.log2fc(calls) - np.mean(flanks, axis=0)) * sign >= LEAST_EFFECT
    true, edited = hits.any(axis=1) | own, (truth["edit"] != "none").to_numpy()
    sites = made.structures["sites"].query("kind == 'ctcf'")
    implied = np.outer(sign, np.where(sites["test"] > 0, 1, -1)) > 0
    return {
        ("stripes", "calls"): len(calls),
        ("stripes", "false"): np.sum(~true),
        ("stripes", "found"): (at_sites(calls, truth) & implied)[true].any(axis=0)[edited].sum(),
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


def simulated(
    own: Experiment, replicates: int, depth: float, folder: Path, **options: object
) -> simulation.Simulation:
    sizes = {"chromsizes": f"{own.megabases}Mb", "reads": depth * 1000 * own.megabases}
    options = GENOME | own.model | sizes | options
    return coolerdiff.simulate(folder / "maps", plant=own.plant, replicates=replicates, **options)


def trials(name: str, seed: int, folder: Path) -> dict:
    own, rows, first = EXPERIMENTS[name], {}, []
    extrude = simulation.extrude
    once = lru_cache(lambda: extrude(*first[:3]))  # The folding does not depend on the reads.
    for replicates, depth in own.runs:
        with patch.object(simulation, "extrude", lambda *args: first.extend(args) or once()):
            made = simulated(own, replicates, depth, folder, seed=seed)
        result = coolerdiff.compare(
            made.reference,
            made.test,
            folder / "out",
            analyses=own.analyses,
            resolutions=[SIZE, 4 * SIZE] if "pixels" in own.analyses else SIZE,
            maps=False,
            report=False,
            force=True,
        )
        if own.model:
            row = score_stripes(made, result.stripes())
        else:
            row = {("stripes", "calls"): np.sum(~result.stripes()["change"].isin(UNCHANGED))}
        row["stripes", "tested"] = len(result.stripes())
        if name == "layout":
            row |= score_layout(made, result.domain_changes())
        if name == "small":
            for table in (result.boundaries, result.loops):
                row[table.__name__, "calls"] = np.sum(~table()["change"].isin(UNCHANGED))
        if "pixels" in own.analyses:
            row |= score_regions(made, pd.concat(map(result.regions, result.resolutions)))
        label = name, f"{replicates} v {replicates}", f"{depth:,},000"
        for (table, count), n in row.items():
            rows.setdefault((*label, table), {})[count] = n
    return rows


def share_of_time(folder: Path) -> str:
    """The CPU time of the steps that stripes add to a ``compare`` with all its defaults."""
    made, seconds = simulated(EXPERIMENTS["deleted"], 2, 330, folder, zooms=None), []

    def clocked(step: Callable) -> Callable:
        def run(*args: object) -> object:
            start = time.process_time()
            done = step(*args)
            done = list(done) if isinstance(done, Iterator) else done
            seconds.append(time.process_time() - start)
            return done

        return run

    for owner, name in ((Stripes, "measure"), (Stripes, "test"), (Sites, "conclude")):
        setattr(owner, name, clocked(getattr(owner, name)))
    start = time.process_time()
    coolerdiff.compare(made.reference, made.test, folder / "out", nproc=1)
    whole = time.process_time() - start
    added = sum(seconds)
    return f"{added:.2f} of {whole:.1f} CPU s, which is {added / (whole - added):.1%} more"


def timed(*command: object) -> tuple[str, float]:
    """A command's output and its CPU seconds. StripePy is told to send no usage report."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    env = os.environ | {"STRIPEPY_NO_TELEMETRY": "1"}
    done = subprocess.run(list(map(str, command)), env=env, check=True, capture_output=True)
    return done.stdout.decode(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def beside_stripepy(stripepy: str, depth: int, folder: Path) -> list[dict]:
    """StripePy gets one balanced map, and we get its two halves."""
    made = simulated(Experiment("none", [], megabases=20), 1, depth / 2, folder)
    halves = [f"{path}::resolutions/{SIZE}" for path in made.reference + made.test]
    cooler.merge_coolers(whole := str(folder / "whole.cool"), halves, 10**7)
    cooler.balance_cooler(cooler.Cooler(whole), store=True, tol=1e-3)
    quick = ["--analyses", "stripes", "--no-maps", "--no-report", "-f", "-o", folder / "out"]
    seconds = timed(sys.executable, "-m", "coolerdiff", "compare", *halves, "-r", SIZE, *quick)[1]
    ours = coolerdiff.Result(folder / "out").stripes()
    higher = ours[["enrichment_reference", "enrichment_test"]].max(axis=1)
    clear = ours[(ours["z"] >= CLEAR_Z) & (higher >= CLEAR_ENRICHMENT)]
    found = {"coolerdiff, clear": (clear, seconds), "coolerdiff, all rows": (ours, seconds)}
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
@click.option("--first-seed", default=10)
@click.option("--only", type=click.Choice(list(EXPERIMENTS)), multiple=True)
@click.option("--stripepy")
@click.option("--time", "timing", is_flag=True)
def main(
    seeds: int, first_seed: int, only: tuple[str, ...], stripepy: str | None, timing: bool
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if timing:
            return print(share_of_time(Path(folder)))
        if stripepy:
            rows = [x for n in (100, 330) for x in beside_stripepy(stripepy, n, Path(folder))]
            return print(pd.DataFrame(rows).to_string(index=False))
        parts = [
            pd.DataFrame(trials(name, first_seed + k, Path(folder))).T
            for name in only or EXPERIMENTS
            for k in range(seeds * EXPERIMENTS[name].repeats)
        ]
    table = pd.concat(parts).groupby(level=[0, 1, 2, 3], sort=False).sum(min_count=1)
    table["recall"] = table["found"] / table["edits"]
    totals = table.dropna(subset="false").groupby(level=[3, 1])[["calls", "false"]].sum()
    for own in (table, totals):
        own["false share"] = own["false"] / own["calls"].clip(lower=1)
        print(own.round(3).to_string(na_rep=""))
    sys.exit(bool(totals["false share"].max() > MOST_FALSE))


if __name__ == "__main__":
    main()

"""Boundaries, domains and loops on public maps, and beside cooltools.

    COOLERDIFF_TEST_DATA=... python benchmarks/boundaries_and_loops_peers.py

Exits with 1 if a promised figure is missed. It needs cooltools.
"""

import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import cooler
import cooltools
import numpy as np
import pandas as pd
import pybigtools
from boundaries_and_loops import near
from scipy import ndimage, stats

import coolerdiff

DATA = Path(os.environ["COOLERDIFF_TEST_DATA"], "hic")
CELLS = "gm12878_imr90_chr1_100kb"
NULLS = [
    ("cortex_1Mb", "MG_21yr_190305 MG_29yr_190315", "MG_21yr_190315 MG_29yr_190305"),
    ("hct116_chr22_100kb", "r1 r4", "r2 r5"),
    (CELLS, "GM12878_1 IMR90_1", "GM12878_2 IMR90_2"),
    (CELLS, "GM12878_1", "GM12878_2"),
    (CELLS, "IMR90_1", "IMR90_2"),
    ("gm12878_chr22_50kb", "primary", "replicate"),
]
QUICK = {"maps": False, "report": False}


def files(folder: str, *sides: str) -> list[list[Path]]:
    return [[DATA / folder / f"{name}.cool" for name in side.split()] for side in sides]


def merged(uris: list, scratch: Path) -> cooler.Cooler:
    cooler.merge_coolers(str(scratch / "merged.cool"), list(map(str, uris)), mergebuf=10**7)
    pooled = cooler.Cooler(str(scratch / "merged.cool"))
    cooler.balance_cooler(pooled, cis_only=True, store=True)
    return pooled


def dots(pooled: cooler.Cooler) -> pd.DataFrame:
    return cooltools.dots(pooled, cooltools.expected_cis(pooled), max_loci_separation=2_000_000)


def called(result: coolerdiff.Result, *sides: list[Path]) -> int:
    counts = {kind: result.findings(kind) for kind in ("boundaries", "domains")}
    calls = {kind: n["found"] - n["none"] - n["untested"] for kind, n in counts.items()}
    names = " against ".join(", ".join(path.stem for path in side) for side in sides)
    print(names, *(f"{calls[k]} of {n['found']} {k}" for k, n in counts.items()), sep="; ")
    return calls["boundaries"]


def boundaries(scratch: Path) -> Iterator[bool]:
    for null in NULLS:
        sides = files(*null)
        yield called(coolerdiff.compare(*sides, analyses="boundaries", **QUICK), *sides) <= 3
    sides = files(CELLS, "GM12878_1 GM12878_2", "IMR90_1 IMR90_2")
    result = coolerdiff.compare(*sides, analyses="boundaries", **QUICK)
    yield called(result, *sides) >= 120
    reference, test = (
        cooltools.insulation(merged(side, scratch), [10**6]).set_index("start")[
            "log2_insulation_score_1000000"
        ]
        for side in sides
    )
    with pybigtools.open(result.path / "tracks/insulation_delta.bw") as file:
        track = pd.Series({start: value for start, _, value in file.records("chr1")})
    at_boundaries = result.boundaries().set_index("start")["delta"]
    for name, ours in (("all bins", track), ("boundaries", at_boundaries)):
        print(f"Correlation with cooltools at {name}: {(r := ours.corr(test - reference)):.3f}")
        yield r >= 0.9


def simulated_loops(scratch: Path) -> Iterator[bool]:
    for width in (10_000, 20_000, 30_000):
        options = {"chromsizes": "30Mb", "resolution": 10_000, "zooms": 10_000, "reads": 3e6}
        made = coolerdiff.simulate(
            scratch / str(width), **options, trans=0, replicates=1, loops=30, loop_width=width
        )
        uris = [f"{path}::resolutions/10000" for path in (*made.reference, *made.test)]
        ours = coolerdiff.compare(*uris, analyses="loops", at="loops=10kb", **QUICK).loops()
        theirs, truth = dots(merged(uris, scratch)), made.structures["loops"]
        for name, table in (("dots", theirs), ("coolerdiff", ours)):
            hits = near(table, truth, ["1", "2"], 10_000)
            false = np.sum(~hits.any(axis=1))
            print(f"{width} bp, {name}: {hits.any(axis=0).sum()} of {len(truth)}, {false} false")
        shared = near(theirs, ours, ["1", "2"], 20_000).any(axis=1)
        print(f"  {shared.sum()} of the {len(theirs)} dots are ours too")
        yield shared.mean() >= 0.9


def foxp1(scratch: Path) -> Iterator[bool]:
    """These libraries hold duplicate reads, which dots takes for peaks. A dot is borne out if the
    eight pixels around it, which took no part in its test, are enriched too.
    """
    sides = files("foxp1_5kb", "GM12878", "IMR90")
    result = coolerdiff.compare(*sides, analyses="boundaries,loops", **QUICK)
    print("FOXP1:", *(line for line in result.summary().splitlines() if line[:1] == "*"), sep="\n")
    pooled, phi = merged([side[0] for side in sides], scratch), result.info["duplication"]
    theirs, counts = dots(pooled), pooled.matrix(balance=False)[:]
    weights = pooled.bins()["weight"][:].to_numpy()
    balanced = np.nan_to_num(pooled.matrix()[:])
    i, j = (theirs[name].to_numpy() // pooled.binsize for name in ("start1", "start2"))
    eight = (9 * ndimage.uniform_filter(balanced, 3) - balanced)[i, j] / (weights[i] * weights[j])
    p = stats.poisson.sf(eight / phi - 1, 8 * theirs["la_exp.donut.value"] / phi)
    borne_out = stats.false_discovery_control(p) <= 0.05
    shared = near(theirs, result.loops(), ["1", "2"], 20_000).any(axis=1)
    print(f"  {shared.sum()} of the {len(theirs)} dots are ours too")
    print(f"  {shared[borne_out].sum()} of the {borne_out.sum()} that are borne out")
    yield shared[borne_out].mean() >= 0.9

    # The same map with its peaks smoothed away, and with reads as clumped as the real ones.
    distance = np.abs(np.subtract.outer(*[np.arange(len(counts))] * 2))
    valid = np.isfinite(np.outer(weights, weights))
    usual = (np.bincount(distance.ravel(), balanced.ravel()) / np.bincount(distance[valid]))[
        distance
    ]
    smooth = ndimage.gaussian_filter(np.nan_to_num(balanced / usual), 8)
    means = np.triu(np.nan_to_num(usual * smooth / np.outer(weights, weights)))
    rng, paths = np.random.default_rng(0), [scratch / "a.cool", scratch / "b.cool"]
    for path in paths:
        drawn = rng.negative_binomial(means / 2 / (phi - 1) + 1e-12, 1 / phi)
        i, j = np.nonzero(drawn)
        pixels = pd.DataFrame({"bin1_id": i, "bin2_id": j, "count": drawn[i, j]})
        cooler.create_cooler(str(path), pooled.bins()[["chrom", "start", "end"]][:], pixels)
    ours = coolerdiff.compare(*paths, analyses="loops", **QUICK).loops()
    print(f"  Without any loops: {len(dots(merged(paths, scratch)))} dots, and {len(ours)} of ours")
    yield len(ours) <= 1


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        parts = (boundaries, simulated_loops, foxp1)
        held = [check for part in parts for check in part(Path(folder))]
    sys.exit(not all(held))

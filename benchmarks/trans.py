"""Trans contacts, copy number and translocations, on simulated maps with planted changes.

    python benchmarks/trans.py [SEEDS]

It exits with 1 if a figure passes its bound.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import coolerdiff

SIZE = 100_000
GENOME = {"chromsizes": "60Mb,50Mb,40Mb,30Mb,30Mb", "resolution": SIZE, "zooms": SIZE}
EVENTS = ("monosomy=1", "trisomy=1", "deletion=10Mb", "gain=5Mb")
TABLES = ("scaling", "compartments", "boundaries", "domains", "calls", "regions", "trans")


def run(folder: Path, plant: str, replicates: int, seed: int, reads: float, **options):
    sim = coolerdiff.simulate(
        folder / "maps",
        plant=plant,
        replicates=replicates,
        reads=reads,
        distance_bias=0,
        seed=seed,
        force=True,
        **GENOME,
    )
    options |= {"resolutions": SIZE, "maps": False, "report": False}
    return sim, coolerdiff.compare(sim.reference, sim.test, **options)


def called(table: pd.DataFrame) -> pd.DataFrame:
    return table[~table["change"].isin(["none", "untested"])] if "change" in table else table


def blocks(folder: Path, replicates: int, seed: int) -> dict[str, float]:
    sim, result = run(folder, "blocks=20", replicates, seed, 2e7, analyses="trans")
    calls, truth = called(result.trans()), sim.truth
    near = truth.merge(calls, on=["chrom1", "chrom2"], suffixes=("", "_call"))
    for end in "12":
        near = near.query(f"start{end}_call < end{end} and start{end} < end{end}_call")
    found = near.query("log2fc * log2fc_call > 0")
    true = len(found.drop_duplicates(["chrom1", "chrom2", "start1_call", "start2_call"]))
    return {
        "false_share": 1 - true / len(calls) if len(calls) else 0,
        "recall": len(found.drop_duplicates(list(truth.columns[:6]))) / len(truth),
        "translocations": result.findings("rearrangements")["translocations"],
    }


def copy_number(folder: Path, event: str, replicates: int, seed: int) -> dict[str, float]:
    sim, result = run(folder, event, replicates, seed, 8e6)
    (truth,), found = sim.structures["segments"].itertuples(), result.copy_number()
    ends = (found[["start", "end"]] - [truth.start, truth.end]).abs().max(axis=None) / SIZE
    return {
        "segments": len(found),
        "ends_off": ends,
        "ratio_off": (found["log2_ratio"] - np.log2(truth.copies / 2)).abs().max(),
        "calls": sum(len(called(getattr(result, name)())) for name in TABLES),
    }


def translocation(folder: Path, replicates: int, seed: int) -> dict[str, float]:
    sim, result = run(folder, "translocation=0.5", replicates, seed, 8e6, analyses="trans")
    truth, found = sim.structures["rearrangements"].iloc[0], result.rearrangements()
    found, starts = found[found["kind"] == "translocation"], ["start1", "start2"]
    off = (found[starts] - truth[starts].astype(int)).abs().max(axis=None) / SIZE
    return {"listed": len(found), "bins_off": off, "calls": len(called(result.trans()))}


def main(seeds: int) -> int:
    sound = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for replicates in (1, 2, 3):
            runs = pd.DataFrame([blocks(folder, replicates, seed) for seed in range(seeds)])
            print(f"Blocks, {replicates} per side:", runs.mean().round(3).to_dict(), flush=True)
            sound &= runs["false_share"].mean() <= 0.07
        for event in EVENTS:
            runs = pd.DataFrame([copy_number(folder, event, 1 + k % 2, k) for k in range(seeds)])
            print(f"{event}, at worst:", runs.max().round(2).to_dict(), flush=True)
            sound &= (runs["segments"] == 1).all() and (runs.max() <= [1, 3, 0.15, 20]).all()
        runs = pd.DataFrame([translocation(folder, 1 + k % 2, k) for k in range(2 * seeds)])
        print("Translocation:", runs.to_dict("list"))
        sound &= (runs["listed"] == 1).all() and runs["bins_off"].max() <= 2
    return int(not sound)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 4))

"""The size that the summary says half of the rows would show, against planted changes.

    python benchmarks/detectable.py [SEEDS]

Maps without a change give the stated size. The same genome then gets changes of several sizes, and
a planted row is found if its p value would make it a call all alone. Exits with 1 if the size at
which half are found is more than a third away from the stated one.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from boundaries_and_loops import GENOME, SIZE, near

import coolerdiff
from coolerdiff.result.tables import BOUNDARIES, DOMAINS, LOOPS, Table

FDR, MOST_OFF = 0.05, 4 / 3
PLANTED = "boundaries=8,domains=8,loops=40"
# The log2 of each planted fold, over the stated size. A table's effect is somewhat less than that.
STEPS = 0.8, 1.3, 2
FOLDS = {"fold": LOOPS, "boundary_fold": BOUNDARIES, "domain_fold": DOMAINS}
# The ends by which a row is matched to the truth, and the bins by which they may miss it.
MATCH = {LOOPS.name: (["1", "2"], 1), BOUNDARIES.name: ([""], 2), DOMAINS.name: ([""], -10)}
TABLES = FOLDS.values()


def run(folder: Path, **options: object) -> tuple[coolerdiff.Result, dict[str, pd.DataFrame]]:
    made = coolerdiff.simulate(folder / "maps", **GENOME, **options, loop_width=30_000, force=True)
    quick = {"analyses": "boundaries,loops", "maps": False, "report": False, "force": True}
    result = coolerdiff.compare(made.reference, made.test, folder / "out", **quick)
    return result, made.structures


def planted_rows(result: coolerdiff.Result, truth: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Whether each was `found`, and their mean `size`, which no choice of rows has inflated."""
    rows, (ends, slack) = result.read(table).dropna(subset="pvalue"), MATCH[table.name]
    truth = truth[truth.get("planted", truth["change"] != "none")]
    own, planted = np.nonzero(near(rows, truth, ends, slack * SIZE))
    effects = rows[table.effect].to_numpy()[own] * np.sign(truth[table.effect].to_numpy()[planted])
    found = (rows["pvalue"].to_numpy()[own] <= FDR / len(rows)) & (effects > 0)
    return pd.DataFrame({"table": table.name, "found": found, "size": effects.mean()})


def found_in_half(rows: pd.DataFrame) -> float:
    """NaN, if that lies outside the steps."""
    steps = rows.groupby("step")[["found", "size"]].mean()
    return float(np.interp(0.5, steps["found"].cummax(), steps["size"], np.nan, np.nan))


def main(seeds: int) -> int:
    ratios = []
    for replicates in (1, 3):
        stated, parts = [], []
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                design = {"replicates": replicates, "seed": seed}
                null = run(Path(folder), plant="none", **design)[0]
                sizes = {x.name: null.findings(x.owner)[x.sizes]["found_in_half"] for x in TABLES}
                stated.append(sizes)
                for step in STEPS:
                    folds = {name: 2 ** (step * sizes[x.name]) for name, x in FOLDS.items()}
                    result, truth = run(Path(folder), plant=PLANTED, **folds, **design)
                    parts += [
                        planted_rows(result, truth[x.name], x).assign(step=step) for x in TABLES
                    ]
        for name, rows in pd.concat(parts, ignore_index=True).groupby("table"):
            said = np.mean([own[name] for own in stated])
            ratios.append((size := found_in_half(rows)) / said)
            print(
                f"{replicates} per side, {name}: stated {said:.2f}, "
                f"half of {len(rows)} planted found at {size:.2f}",
                flush=True,
            )
    return int(not np.all(np.abs(np.log(ratios)) <= np.log(MOST_OFF)))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 2))

"""False share and recall of boundaries, domains and loops, against planted truth.

    python benchmarks/boundaries_and_loops.py [--seeds 3]

Exits with 1 if a design that is promised to hold has a mean false share above 0.07.
"""

import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

import coolerdiff
from coolerdiff.evaluation.truth import LEAST_EFFECT

SIZE, MOST_FALSE = 10_000, 0.07
# As deep as a human map of 600 million reads.
GENOME = {"chromsizes": "40Mb", "resolution": SIZE, "zooms": SIZE, "reads": 8e6, "trans": 0}
PLANTED = {"plant": "boundaries=10,domains=8,loops=40", "loop_width": 30_000}
DESIGNS = {
    "2 v 2": {"replicates": 2},
    "3 v 3": {"replicates": 3},
    "6 v 6": {"replicates": 6},
    "3 v 3, batch": {"replicates": 3, "batch": 0.2},
    "1 v 1": {"replicates": 1},
    "1 v 1, depths 1:10": {"replicates": 1, "depth_ratio": 0.1},
    "1 v 1, variation 0.1": {"replicates": 1, "variation": 0.1},
}
UNPROMISED = ["1 v 1, variation 0.1"]


def near(found: pd.DataFrame, truth: pd.DataFrame, ends: list[str], slack: int) -> np.ndarray:
    """For each found row and each true one, whether they overlap at all of these ends."""
    overlap = np.ones((len(found), len(truth)), bool)
    for end in ends:
        start, stop = (found[name + end].to_numpy()[:, None] for name in ("start", "end"))
        overlap &= start < truth["end" + end].to_numpy() + slack
        overlap &= stop > truth["start" + end].to_numpy() - slack
    return overlap


def rectangles(rows: pd.DataFrame, *edges: pd.Series) -> pd.DataFrame:
    corners = dict(zip(("start1", "end1", "start2", "end2"), edges, strict=True))
    return pd.DataFrame({"chrom1": rows["chrom"], "chrom2": rows["chrom"], **corners})


def trial(options: dict, seed: int, folder: Path) -> dict:
    """A call on a boundary or a domain is true if its own pixels truly moved that way."""
    made = coolerdiff.simulate(folder / "maps", **GENOME, **PLANTED, **options, seed=seed)
    result = coolerdiff.compare(
        samples=made.sheet,
        design="~ batch + condition" if "batch" in options else "~ condition",
        contrast=("condition", "reference", "test"),
        output=folder / "out",
        analyses="boundaries,loops",
        resolutions=SIZE,
        maps=False,
        report=False,
    )
    row, window = {}, result.findings("boundaries")["window"]
    for kind, ends, slack in (("boundaries", [""], 2), ("domains", [""], -5), ("loops", "12", 1)):
        table, truth = getattr(result, kind)(), made.structures[kind]
        calls = table[~table["change"].isin(["none", "untested"])]
        effect = "delta" if kind == "boundaries" else "log2fc"
        sign = np.sign(calls[effect].to_numpy())
        same = sign[:, None] == np.sign(truth[effect].to_numpy())
        hits = near(calls, truth, list(ends), slack * SIZE) & same
        if kind == "loops":
            planted, true = truth["change"] != "none", hits.any(axis=1)
            found = near(table, truth, list(ends), slack * SIZE)
            row["loops", "found"] = found.any(axis=0).mean()
            row["loops", "no loop"] = 1 - found.any(axis=1).mean()
        else:
            start, end = calls["start"], calls["end"]
            diamond = (start - window).clip(lower=0), start, end, end + window
            box = diamond if kind == "boundaries" else (start, end, start, end)
            moved = made.log2fc(rectangles(calls, *box))
            planted = truth["planted"].to_numpy()
            true = (hits & planted).any(axis=1) | (moved * sign >= LEAST_EFFECT)
        row[kind, "calls"] = len(calls)
        row[kind, "false"] = np.sum(~true) / max(len(calls), 1)
        row[kind, "recall"] = hits.any(axis=0)[planted].mean()
    return row


@click.command(help=__doc__)
@click.option("--seeds", default=3)
def main(seeds: int) -> None:
    means = {}
    for name, options in DESIGNS.items():
        rows = []
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                rows.append(trial(options, seed, Path(folder)))
        means[name] = pd.DataFrame(rows).mean()
    table = pd.DataFrame(means).T
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    print(table.round(3).to_string())
    sys.exit(bool(table.drop(UNPROMISED).xs("false", axis=1, level=1).max(axis=None) > MOST_FALSE))


if __name__ == "__main__":
    main()

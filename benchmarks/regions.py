"""The false share and recall of regions, on simulated maps with planted changes.

    python benchmarks/regions.py [SEEDS]

It exits with 1 if a design's mean false share passes its bound.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import coolerdiff

BOUND = 0.07
# Samples per side, the variation between them, the batch effect, and whether the bound applies.
DESIGNS = [
    (2, 0.05, 0, True),
    (3, 0.05, 0, True),
    (6, 0.05, 0, True),
    (3, 0.05, 0.1, True),
    (3, 0.15, 0, True),
    (1, 0.05, 0, True),
    (1, 0.10, 0, False),
]
SIZE = 40_000


def overlaps(regions: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """For each region and each planted change, whether they meet and agree in sign."""

    def outer(compare: np.ufunc, own: str, other: str) -> np.ndarray:
        return compare.outer(regions[own].to_numpy(), truth[other].to_numpy())

    meets = outer(np.equal, "chrom1", "chrom1") & (outer(np.multiply, "log2fc", "log2fc") > 0)
    for end in "12":
        meets &= outer(np.less, f"start{end}", f"end{end}")
        meets &= outer(np.greater, f"end{end}", f"start{end}")
    return meets


def one_run(folder: Path, replicates: int, cv: float, batch: float, seed: int) -> dict[str, float]:
    sim = coolerdiff.simulate(
        folder / "maps",
        plant="domains=6,stripes=6,loops=80",
        replicates=replicates,
        chromsizes="60Mb,40Mb",
        resolution=SIZE,
        zooms=SIZE,
        reads=8e6,
        cv=cv,
        batch=batch,
        seed=seed,
    )
    regions = coolerdiff.compare(
        output=folder / "out",
        samples=sim.sheet,
        design="~ batch + condition" if batch else None,
        contrast=("condition", "reference", "test"),
        resolutions=SIZE,
        analyses="pixels",
        maps=False,
        report=False,
    ).regions()
    meets = overlaps(regions, sim.truth)
    # A planted change takes its reads from its surroundings, which then truly change too.
    moved = np.sign(regions["log2fc"]) * sim.log2fc(regions) >= 0.1
    false = ~meets.any(axis=1) & ~moved
    return {
        "regions": len(regions),
        "false_share": false.sum() / max(len(regions), 1),
        "recall": meets.any(axis=0).mean(),
    }


def main(seeds: int) -> int:
    broken = False
    for replicates, cv, batch, bounded in DESIGNS:
        runs = []
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(one_run(Path(folder), replicates, cv, batch, seed))
        mean = pd.DataFrame(runs).mean()
        broken |= bounded and mean["false_share"] > BOUND
        print(
            f"{replicates} per side, CV {cv}, batch {batch}:", mean.round(3).to_dict(), flush=True
        )
    return int(broken)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 5))

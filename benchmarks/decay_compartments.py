"""False calls and recall of the analyses of decay and compartments.

    python benchmarks/decay_compartments.py simulated [--seeds 5]
    python benchmarks/decay_compartments.py public "$COOLERDIFF_TEST_DATA"

The second needs cooltools. Each exits with 1 if a promised figure is missed.
"""

import logging
import sys
import tempfile
from pathlib import Path

import click
import cooler
import numpy as np
import pandas as pd

import coolerdiff
from coolerdiff.stats.bands import middles

QUICK = {"analyses": "decay,compartments", "maps": False, "report": False}
GENOME = {"chromsizes": "50Mb,30Mb", "resolution": "100kb", "zooms": "100kb", "reads": 3e6}
PLANTED = "decay,switches=6,shifts=6"
MOST_FALSE = 0.07
# Label, samples a side, and what differs from the simulator's defaults. Bounds hold where it says.
DESIGNS = [
    ("2 v 2", 2, {}, True),
    ("3 v 3", 3, {}, True),
    ("6 v 6", 6, {}, True),
    ("4 v 4 with a batch", 4, {"batch": 0.2}, True),
    ("3 v 3, variation 0.15", 3, {"variation": 0.15}, True),
    ("1 v 1", 1, {}, True),
    ("1 v 1, variation 0.08", 1, {"variation": 0.08}, True),
    ("1 v 1, variation 0.1", 1, {"variation": 0.1}, False),
    ("1 v 1, variation 0.15", 1, {"variation": 0.15}, False),
]
NULLS = [
    ("depths of 1:10", {"plant": "none", "depth_ratio": 0.1}),
    ("30% background", {"plant": "background=0.3"}),
    ("30% background, no trans", {"plant": "background=0.3", "trans": 0}),
    ("domains and loops", {"plant": "domains,loops,boundaries,stripes"}),
    ("deletion and gain", {"plant": "deletion,gain"}),
    ("strength × 0.8", {"plant": "strength"}),
]


@click.group()
def main() -> None:
    logging.getLogger("coolerdiff").setLevel(logging.ERROR)


def called(table: pd.DataFrame) -> pd.Series:
    return ~table["change"].isin(["none", "untested"])


def counts(result: coolerdiff.Result) -> dict:
    tables = result.scaling(), result.compartments(), result.compartment_strength()
    return {k: called(t).sum() for k, t in zip(("bands", "bins", "strength"), tables, strict=True)}


def trial(replicates: int, seed: int, **options) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        options = GENOME | {"plant": PLANTED, "distance_bias": 0} | options
        made = coolerdiff.simulate(f"{folder}/maps", replicates=replicates, seed=seed, **options)
        result = coolerdiff.compare(
            samples=made.sheet,
            design="~ batch + condition" if "batch" in options else None,
            contrast=("condition", "reference", "test"),
            phasing_track=made.phasing_track,
            output=f"{folder}/out",
            at={"compartments": 100_000},
            **QUICK,
        )
        truth = made.structures["compartments"]
        bins = truth.merge(result.compartments(), "left", ["chrom", "start"], suffixes=("_0", ""))
        bins["change"] = bins["change"].fillna("untested")
        planted = bins["change_0"] != "none"
        right = called(bins) & planted & (bins["delta"] * bins["delta_0"] > 0)

        bands, curve = result.scaling(), made.structures["decay"]
        distance = middles(bands["dist_min"], bands["dist_max"], 100_000)
        true = np.interp(distance, curve["dist"], curve["log2fc"])
        moved = true * np.sign(bands["log2fc"]) > 0.02
        return counts(result) | {
            "bins_false": 1 - right.sum() / called(bins).sum() if called(bins).any() else 0,
            "bins_recall": right.sum() / max(planted.sum(), 1),
            "switch_recall": right[bins["change_0"].str.contains("_to_")].mean(),
            "bands_false": (~moved[called(bands)]).mean() if called(bands).any() else 0,
            "bands_recall": (called(bands) & moved)[np.abs(true) > 0.25].mean(),
        }


def mean_of(seeds: int, replicates: int, options: dict) -> pd.Series:
    return pd.DataFrame([trial(replicates, seed, **options) for seed in range(seeds)]).mean()


@main.command()
@click.option("--seeds", default=5)
def simulated(seeds: int) -> None:
    planted = pd.DataFrame({label: mean_of(seeds, n, own) for label, n, own, _ in DESIGNS}).T
    print(
        planted.round(3).to_string(), end="\n\nMean calls when only this is planted:\n", flush=True
    )
    nulls = {f"{label}, {n} v {n}": mean_of(seeds, n, own) for label, own in NULLS for n in (1, 3)}
    print(pd.DataFrame(nulls).T[["bands", "bins", "strength"]].round(1).to_string())
    promised = planted[[bound for *_, bound in DESIGNS]]
    sys.exit(int(promised[["bins_false", "bands_false"]].to_numpy().max() > MOST_FALSE))


CELLS, CORTEX, HCT = "gm12878_imr90_chr1_100kb", "cortex_1Mb", "hct116_chr22_100kb"
AUXIN = "hct116_auxin_chr1_500kb"
BATCHES = ["21yr_181218", "21yr_190305", "21yr_190315", "29yr_190305", "29yr_190315"]
# Folder, the two sides, and the fewest and most bins that may be called.
PUBLIC = {
    "GM12878 v IMR90": (CELLS, "GM12878_1 GM12878_2", "IMR90_1 IMR90_2", 253, np.inf),
    "Astro v MG": (
        CORTEX,
        *(" ".join(f"{kind}_{batch}" for batch in BATCHES) for kind in ("Astro", "MG")),
        800,
        np.inf,
    ),
    "Auxin": (AUXIN, "HIC001 HIC002 HIC004", "HIC008 HIC009 HIC012", 0, np.inf),
    "Null: MG": (CORTEX, "MG_21yr_190305 MG_29yr_190315", "MG_21yr_190315 MG_29yr_190305", 0, 10),
    "Null: HCT116": (HCT, "r1 r4", "r2 r5", 0, 10),
    "Null: both cell types": (CELLS, "GM12878_1 IMR90_1", "GM12878_2 IMR90_2", 0, 10),
    "Null: GM12878": (CELLS, "GM12878_1", "GM12878_2", 0, 20),
    "Null: IMR90": (CELLS, "IMR90_1", "IMR90_2", 0, 20),
    "Null: GM12878 chr22": ("gm12878_chr22_50kb", "primary", "replicate", 0, 20),
}


def eigenvector_correlation(path: Path, table: pd.DataFrame) -> float:
    """With the one of cooltools' first three eigenvectors that is nearest, on chromosome 1."""
    from cooltools.api.eigdecomp import cis_eig

    clr = cooler.Cooler(str(path))
    weights = cooler.balance_cooler(clr, cis_only=True)[0][slice(*clr.extent("chr1"))]
    matrix = clr.matrix(balance=False).fetch("chr1") * np.outer(weights, weights)
    scores = table.query("chrom == 'chr1'")[f"score_{path.stem}"].reset_index(drop=True)
    return max(abs(scores.corr(pd.Series(v))) for v in cis_eig(matrix, 3, clip_percentile=99.9)[1])


@main.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def public(data: Path) -> None:
    missed = False
    for label, (folder, *sides, least, most) in PUBLIC.items():
        paths = [[data / "hic" / folder / f"{name}.cool" for name in s.split()] for s in sides]
        gc = data / "annotation/hg19_gc_100kb.tsv.gz"
        result = coolerdiff.compare(*paths, phasing_track=gc, **QUICK)
        found, table = counts(result), result.compartments()
        print(f"{label}: {found['bins']} of {table['pvalue'].count()} bins, ", end="")
        print(f"{found['bands']} bands, strength {result.compartment_strength()['change'].item()}")
        missed |= not least <= found["bins"] <= most
        if label.startswith("Null"):
            missed |= found["bands"] + found["strength"] > 0
        elif folder != CORTEX:
            r = [eigenvector_correlation(path, table) for side in paths for path in side]
            print(f"  correlation with cooltools: {min(r):.3f} to {max(r):.3f}")
            missed |= min(r) < 0.9
        if label == "GM12878 v IMR90":
            theirs = pd.read_table(data / "hic" / CELLS / "dchic.tsv.gz").query("padj <= 0.05")
            both = theirs.merge(table, on=["chrom", "start"])
            same = called(both) & (both["delta"] * (both["IMR90"] - both["GM12878"]) > 0)
            print(f"  {same.sum()} of dcHiC's {len(theirs)} calls are ours, with its sign")
            missed |= same.sum() < 0.9 * len(theirs)
    sys.exit(int(missed))


if __name__ == "__main__":
    main()

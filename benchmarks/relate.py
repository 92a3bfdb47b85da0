"""`coolerdiff relate` on real changes and on unrelated tracks.

    python benchmarks/relate.py DATA [--keep FOLDER]

DATA is the folder of the public data. With --keep, the comparisons are made only once. The script
fails if it misses a target.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from scipy import ndimage, stats

import coolerdiff

LARGEST_Q, MOST_FALSE = 0.001, 0.07
CELLS, N_TRACKS = ("GM12878", "IMR90"), 200


def compared(folder: Path, reference: list[Path], test: list[Path], **options) -> coolerdiff.Result:
    if not folder.exists():
        coolerdiff.compare(reference, test, folder, maps=False, report=False, **options)
    return coolerdiff.Result(folder)


def related(result: coolerdiff.Result, **options) -> coolerdiff.Relations:
    output = result.path.with_suffix(".related")
    return coolerdiff.relate(result, output, links=False, report=False, force=True, **options)


def described(row: pd.Series) -> str:
    return "{effect:.2f} ({low:.2f} to {high:.2f}), p {pvalue:.2g}, q {qvalue:.2g}".format(**row)


def smooth_tracks(result: coolerdiff.Result) -> dict[str, pd.DataFrame]:
    """Noise that is smoothed over 1 to 30 bins. Every other track is skewed, as a signal is."""
    rng, tracks = np.random.default_rng(0), {}
    bins = cooler.binnify(pd.Series(result.chromsizes), min(result.resolutions))
    for k, width in enumerate(np.geomspace(1, 30, N_TRACKS)):
        values = stats.zscore(ndimage.gaussian_filter1d(rng.normal(size=len(bins)), width))
        tracks[f"t{k}"] = bins.assign(value=np.exp(values) if k % 2 else values)
    return tracks


def real(data: Path, folder: Path) -> bool:
    def maps(name: str, pattern: str) -> list[Path]:
        return sorted(data.glob(f"hic/{name}*/{pattern}.cool"))

    genes = {"genes": data / "annotation/hg19_gene_symbols.bed.gz"}
    gm, imr = (maps("gm12878_imr90", f"{cell}_*") for cell in CELLS)
    auxin, coarse = maps("hct116_auxin", "*"), genes | {"analyses": "compartments,boundaries"}
    ch12 = maps("ch12", "wt"), maps("ch12", "mutant")
    results = {
        "cell types": compared(folder / "cells", gm, imr, resolutions="100kb", **coarse),
        "auxin": compared(folder / "auxin", auxin[:3], auxin[3:], **coarse),
        "CTCF mutant": compared(folder / "ch12", *ch12, analyses="boundaries,loops,stripes"),
        "cortex": compared(
            folder / "cortex", maps("cortex", "Astro*"), maps("cortex", "MG*"), **coarse
        ),
    }
    peaks = {
        name: [next(data.glob(f"function/{cell}_{name}*")) for cell in CELLS]
        for name in ("expressed", "H3K27ac", "CTCF")
    }
    asked = "structure == 'compartments' and statistic == 'correlation'"
    follow = related(results["cell types"], peaks=peaks).table.query(asked).set_index("feature")
    for name, row in follow.iterrows():
        print(f"GM12878 and IMR90, compartments and {name}: {described(row)}")
    follow = follow.loc[["expressed", "H3K27ac"]]
    met = ((follow["effect"] > 0) & (follow["qvalue"] < LARGEST_Q)).all()

    # The assumed bias of a library was set on the first two pairs.
    pairs = {CELLS[0]: gm, CELLS[1]: imr}
    pairs |= {
        f"HCT116 {a} and {b}": [auxin[a], auxin[b]] for a, b in ((0, 1), (0, 2), (3, 4), (3, 5))
    }
    gc = pd.read_table(data / "annotation/hg19_gc_100kb.tsv.gz")
    features = {"peaks": peaks, "track": {"GC": gc}}
    features["expression"] = data / "function/hct116_auxin.deseq2.txt.gz"
    for name, (one, other) in pairs.items():
        size = cooler.Cooler(str(one)).binsize
        result = compared(folder / name, [one], [other], resolutions=size, **coarse)
        table = related(result, **features).table.dropna(subset="pvalue")
        print(
            f"Replicates, {name}: of {len(table)} answers, {(table['pvalue'] < 0.05).sum()} have p "
            f"below 0.05, and {(table['relation'] != 'none').sum()} are called"
        )

    found = related(results["auxin"], expression=features["expression"])
    joined = found.genes()[["compartment_delta", "expression_log2fc"]].dropna()
    naive = stats.spearmanr(joined)
    print(f"Auxin, compartments and expression: {described(found.table.query(asked).iloc[0])}")
    print(f"  as {len(joined):,} independent genes: {naive.statistic:.2f}, p {naive.pvalue:.2g}")

    for name, result in results.items():
        table = related(result, track=smooth_tracks(result)).table.dropna(subset="pvalue")
        false = (table["pvalue"] < 0.05).groupby([table["structure"], table["group"]]).mean()
        print(f"{N_TRACKS} unrelated tracks, {name}: {false.mean():.1%} of the answers at p 0.05")
        print("  " + ", ".join(f"{' '.join(key)} {own:.1%}" for key, own in false.items()))
        met &= false.max() <= MOST_FALSE
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (work := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        sys.exit(not real(arguments.data, work))

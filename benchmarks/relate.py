"""`coolerdiff relate` on real changes and on unrelated tracks, and its cost on a whole genome.

    python benchmarks/relate.py real DATA [--keep FOLDER]
    python benchmarks/relate.py speed [--keep FOLDER]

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
from measure import COOLERDIFF, measure
from scipy import ndimage, stats

import coolerdiff
from coolerdiff.result import tables

LARGEST_Q, MOST_FALSE, CPU, MEMORY = 0.001, 0.07, 20, 10**9
CELLS, N_TRACKS = ("GM12878", "IMR90"), 200
CHROMSIZES = pd.Series({f"chr{k + 1}": (220 - 8 * k) * 10**6 for k in range(24)})
SIZE, N_GENES, N_PEAKS = 25_000, 60_000, 200_000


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


def places(rng: np.random.Generator, n: int, width: int, step: int = 1) -> pd.DataFrame:
    chrom = rng.choice(len(CHROMSIZES), n, p=CHROMSIZES / CHROMSIZES.sum())
    start = rng.integers((CHROMSIZES.to_numpy()[chrom] - 2 * 10**6) // step) * step
    order = np.lexsort((start, chrom))
    rows = pd.DataFrame({"chrom": CHROMSIZES.index[chrom], "start": start, "end": start + width})
    return rows.iloc[order].reset_index(drop=True)


def write_genome(folder: Path) -> None:
    """Two maps out to 1 Mb are compared. The tables of structures are filled with random rows."""
    rng, bins = np.random.default_rng(0), cooler.binnify(CHROMSIZES, SIZE)
    one, distance = np.divmod(np.arange(len(bins) * 42), 42)
    chrom = np.append(bins["chrom"].cat.codes, [-1] * 42)
    one, distance = (own[chrom[one] == chrom[one + distance]] for own in (one, distance))
    for name in "ab":
        counts = rng.poisson(600 / (distance + 1))
        pixels = pd.DataFrame({"bin1_id": one, "bin2_id": one + distance, "count": counts})
        cooler.create_cooler(str(folder / f"{name}.cool"), bins, pixels, ordered=True)
    sides = [folder / "a.cool"], [folder / "b.cool"]
    result = compared(
        folder / "genome", *sides, analyses="pixels", resolutions=SIZE, max_dist="1Mb"
    )
    sizes = {"compartments": 30_000, "boundaries": 10_000, "domains": 10_000}
    for name, n in (sizes | {"loops": 30_000, "stripes": 30_000}).items():
        table = tables.TABLES[name]
        rows = places(rng, n, {"compartments": 4, "domains": 12}.get(name, 1) * SIZE, SIZE)
        far = rows.assign(start=rows["start"] + 12 * SIZE, end=rows["end"] + 12 * SIZE)
        known = dict(rows.join(rows.add_suffix("1")).join(far.add_suffix("2")).items())
        known |= {"anchor": rows["start"], "phased": 1}
        known["change"] = rng.choice([*table.words[:2], "none"], n, p=[0.1, 0.1, 0.8])
        filler = {"int": lambda n: 1, "text": lambda n: "."}
        columns = {
            column: known.get(column, filler.get(kind, rng.standard_normal)(n))
            for column, kind in table.types(result.samples).items()
        }
        pd.DataFrame(columns).to_csv(result.path_of(table), sep="\t", index=False)
    ids = [f"ENSG{k:011}" for k in range(N_GENES)]
    bare = {"sep": "\t", "header": False, "index": False}
    places(rng, N_GENES, 9000).assign(a=ids, b=0, c="+").to_csv(folder / "genes.bed", **bare)
    names = ["baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj"]
    pd.DataFrame(rng.random((N_GENES, 6)), ids, names).to_csv(folder / "deseq2.csv")
    peaks = places(rng, N_PEAKS, 400).assign(a=".", b=0, c=".", d=5.5, e=-1, f=3.5, g=200)
    for name, kept in (("wt", peaks.index % 10 != 0), ("ko", peaks.index % 10 != 1)):
        peaks[kept].to_csv(folder / f"{name}.narrowPeak", **bare)


def speed(folder: Path) -> bool:
    if not (folder / "ko.narrowPeak").exists():
        # In another process: a child's peak memory counts that of its parent.
        measure(sys.executable, __file__, "write", "--keep", folder)
    run = [*COOLERDIFF, "relate", folder / "genome", "--genes", folder / "genes.bed", "-f"]
    run += ["--peaks", f"CTCF={folder / 'wt.narrowPeak'},{folder / 'ko.narrowPeak'}"]
    run += ["--expression", folder / "deseq2.csv", "-o", folder / "function"]
    print(f"{N_GENES:,} genes and {N_PEAKS:,} peaks: {(cost := measure(*run, '--no-links'))}")
    linked = measure(*run)
    size = (folder / "function/links.bedpe").stat().st_size
    print(f"With links: {linked}, {size / 1e9:.2f} GB of text")
    print(*(line for line in linked.log.splitlines() if "Links" in line))
    return cost.cpu < CPU and max(cost.memory, linked.memory) < MEMORY


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=["real", "speed", "write"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    if (arguments.part == "real") != bool(arguments.data):
        parser.error("DATA goes with real, which needs it")
    with tempfile.TemporaryDirectory() as scratch:
        (work := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        if arguments.part == "write":
            write_genome(work)
        else:
            sys.exit(not (real(arguments.data, work) if arguments.data else speed(work)))

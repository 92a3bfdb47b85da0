"""The tests of whole sets: their false calls, their power, and pileups beside cooltools'.

    python benchmarks/sets.py [--work FOLDER] [SECTION ...]

`nulls`, `rao`, `agreement` and `refusal` need COOLERDIFF_TEST_DATA. `agreement` needs cooltools.
The other sections are `power`, `libraries` and `features`.
Results and simulated maps in --work are reused.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import cooler
import numpy as np
import pandas as pd

import coolerdiff
from coolerdiff.result.tables import UNCHANGED

DATA = Path(os.environ.get("COOLERDIFF_TEST_DATA", "."))
BEDPE = ["chrom1", "start1", "end1", "chrom2", "start2", "end2"]
SIZE = 10_000
STRUCTURES = "decay,compartments,boundaries,loops,stripes"
# The folder, the bin size, and the libraries of each side.
NULLS = {
    "batches, 3 v 3": ("hct116_chr22_100kb", 100_000, "r1 r2 r3", "r4 r5 r6"),
    "batches, 1 v 1": ("hct116_chr22_100kb", 100_000, "r1", "r4"),
    "mixed batches, 2 v 2": ("hct116_chr22_100kb", 100_000, "r1 r4", "r2 r5"),
    "biosamples, 2 v 1": ("hct116_auxin_chr1_500kb", 500_000, "HIC001 HIC002", "HIC004"),
    "GM12878, deep": ("gm12878_chr22_50kb", 50_000, "primary", "replicate"),
    "IMR90": ("gm12878_imr90_chr1_100kb", 100_000, "IMR90_1", "IMR90_2"),
    "hESC, depths 1:6": ("hesc_chr12_40kb", 40_000, "r1", "r2"),
    "clones": ("runx1_tiled_2kb", 8000, "stem_1", "stem_2"),
}
CELL_TYPES = "gm12878_imr90_chr1_100kb", 100_000, "GM12878_1 GM12878_2", "IMR90_1 IMR90_2"


def compare(folder: Path, sides: list, size: int, analyses: str, **options) -> coolerdiff.Result:
    if folder.exists():
        return coolerdiff.Result(folder)
    quick = {"resolutions": size, "analyses": analyses, "maps": False, "report": False}
    return coolerdiff.compare(*sides, folder, **quick | options)


def public(work: Path, folder: str, size: int, *sides: str) -> coolerdiff.Result:
    paths = [[DATA / "hic" / folder / f"{name}.cool" for name in own.split()] for own in sides]
    return compare(work / "-".join([folder, *sides]), paths, size, STRUCTURES)


def pairs(chrom, first: np.ndarray, second: np.ndarray, size: int) -> pd.DataFrame:
    columns = chrom, first * size, (first + 1) * size, chrom, second * size, (second + 1) * size
    return pd.DataFrame(dict(zip(BEDPE, columns, strict=True)))


def nulls(work: Path) -> None:
    """Sets of 10 to 1,000 rows: random pairs and sites, and draws from the result's structures."""
    rng, shares, wholes = np.random.default_rng(0), {}, []
    for name, case in NULLS.items():
        result, size = public(work, *case), case[1]
        usable = result.bins().locate(np.flatnonzero(result.model().testable))[1] // size
        chrom, sizes = next(iter(result.chromsizes)), np.geomspace(10, 1000, 50).astype(int)
        labels = [f"set{k}" for k, n in enumerate(sizes) for _ in range(n)]
        p: dict[str, list] = {}
        for _ in range(4):
            at = rng.choice(usable, len(labels))
            rows = pairs(chrom, at, at + rng.integers(5, 50, len(at)), size).assign(set=labels)
            lists = {"pairs": rows, "sites": rows.iloc[:, [0, 1, 2, 6]]}
            for kind in ("boundaries", "domains"):
                own = getattr(result, kind)().iloc[:, :3]
                draws = (own.sample(frac=rng.uniform(0.3, 1), random_state=rng) for _ in sizes)
                lists[kind] = pd.concat(x.assign(set=f"set{k}") for k, x in enumerate(draws))
            for kind, rows in lists.items():
                rows = rows.rename(columns=lambda x: x.rstrip("1")) if kind == "sites" else rows
                options = {"by": "set", "rescale": kind == "domains", "report": False}
                p.setdefault(kind, []).extend(
                    coolerdiff.pileup(result, rows, **options).sets().pvalue
                )
        shares[name] = {kind: (pd.Series(own).dropna() < 0.05).mean() for kind, own in p.items()}
        wholes.append(result.overall().assign(case=name))
    print("Share of 200 sets with p < 0.05:", pd.DataFrame(shares).T.round(3), sep="\n")
    called = (rows := pd.concat(wholes))[~rows["change"].isin(UNCHANGED)]
    print(f"overall.tsv: {len(called)} of {len(rows)} rows called")
    print(called[["case", "structure", "subset", "log2fc", "qvalue"]].to_string())


def rao_loops() -> pd.DataFrame:
    """Those of 500 kb or more in IMR90 that GM12878 lacks, within 100 kb."""
    own, other = (
        pd.read_table(DATA / f"function/{name}_loops.txt.gz").iloc[:, :6].set_axis(BEDPE, axis=1)
        for name in ("IMR90", "GM12878")
    )
    apart = [abs(own[x].to_numpy()[:, None] - other[x].to_numpy()) for x in ("start1", "start2")]
    alone = np.maximum(*apart).min(axis=1) > 100_000
    return own[alone & (own["start2"] - own["start1"] >= 500_000)]


def rao(work: Path) -> None:
    result, loops, lists = public(work, *CELL_TYPES), rao_loops(), []
    table = coolerdiff.pileup(result, loops, report=False).sets()
    print(table.loc[0, ["n", "log2fc", "low", "high", "qvalue", "change"]].to_dict())
    for megabases in (*range(-20, 0), *range(1, 21)):
        moved = loops.copy()
        moved[["start1", "end1", "start2", "end2"]] += megabases * 10**6
        lists.append(moved[moved["start1"] >= 0].assign(moved=f"{megabases:+} Mb"))
    moved = coolerdiff.pileup(result, pd.concat(lists), by="moved", report=False).sets()
    print(f"Moved by 1 to 20 Mb: p < 0.05 in {(moved['pvalue'] < 0.05).sum()} of {len(moved)}")


def looped(rng: np.random.Generator, n_loops: int, n_bins: int) -> tuple:
    """A band of 1.5 Mb with domains: its pixels, their means, and the loops' fold and places."""
    i, step = np.indices((n_bins, 150)).reshape(2, -1)
    i, j = (own[i + step < n_bins] for own in (i, i + step))
    domain = np.cumsum(rng.random(n_bins) < 0.02)
    means = np.where(domain[i] == domain[j], 1.6, 1) / (1.0 + j - i)
    first = np.linspace(20, n_bins - 120, n_loops).astype(int)
    second, shape = first + rng.integers(15, 80, n_loops), np.zeros((n_bins, 150))
    for down, right in np.indices((5, 5)).reshape(2, -1).T - 2:
        shape[first + down, second + right - first - down] = np.exp(-(down**2 + right**2) / 2)
    return i, j, means, shape[i, j - i], (first, second)


def power(work: Path) -> None:
    """Loops with a fivefold peak lose 15% of their contact. 80% of the cis reads are in the band.

    Each library has its own bin biases, and its loops vary as a whole by 2% and singly by 10%.
    """
    n_bins, found = 6000, []
    bins = cooler.binnify(pd.Series({"chr1": n_bins * SIZE}), SIZE)
    for seed in range(10):
        rng, paths = np.random.default_rng(seed), []
        i, j, means, shape, places = looped(rng, 200, n_bins)
        for k, kept in enumerate((1, 1, 0.85, 0.85)):
            bias = rng.lognormal(0, 0.1, n_bins)
            fold = kept * rng.lognormal(0, 0.02) * rng.lognormal(0, 0.1, n_bins)[i]
            own = means * bias[i] * bias[j] * (1 + 4 * shape) * np.where(shape > 0.3, fold, 1)
            counts = rng.poisson(own * 0.8 * 33_000 * 60 / own.sum())
            pixels = pd.DataFrame({"bin1_id": i, "bin2_id": j, "count": counts})[counts > 0]
            paths.append(work / f"weaker{seed}-{k}.cool")
            if not paths[-1].exists():
                cooler.create_cooler(str(paths[-1]), bins, pixels, ordered=True)
        result = compare(work / f"weaker{seed}", [paths[:2], paths[2:]], SIZE, "loops")
        listed = coolerdiff.pileup(result, pairs("chr1", *places, SIZE), report=False).sets()
        found += [listed[:1].assign(by="pileup"), result.overall()[:1].assign(by="overall.tsv")]
        found[-1]["single"] = (result.loops()["change"] == "lost").sum()
    table = pd.concat(found).assign(weaker=lambda x: x["change"] == "weaker")
    print(
        table.groupby("by").agg({"weaker": "sum", "n": "mean", "log2fc": "mean", "single": "mean"})
    )


def libraries(work: Path) -> None:
    """One simulated genome, whose two maps differ in depth, background or duplicates alone."""
    genome = {"chromsizes": "40Mb,30Mb", "resolution": 20_000, "zooms": 20_000, "replicates": 1}
    genome |= {"reads": "12M", "depth_ratio": 1, "distance_bias": 0}
    folders = {"same": "none", "background": "background=0.3"}
    for name, plant in folders.items():
        if not (work / name).exists():
            coolerdiff.simulate(work / name, plant=plant, **genome)
    cases = {name: sorted((work / name).glob("*.mcool")) for name in folders}
    reference, test = cases.pop("same")
    clr, rng = cooler.Cooler(f"{test}::resolutions/20000"), np.random.default_rng(0)
    pixels = clr.pixels()[:]
    few = rng.binomial(pixels["count"], 0.1)
    for name, counts in {"depth": few, "duplicates": few + rng.poisson(2.0 * few)}.items():
        own = pixels.assign(count=counts)[counts > 0]
        cooler.create_cooler(str(work / f"{name}.cool"), clr.bins()[:], own, ordered=True)
        cases[name] = [reference, work / f"{name}.cool"]
    for name, maps in cases.items():
        table = compare(work / f"out-{name}", maps, 20_000, f"{STRUCTURES},trans").overall()
        print(f"{name}: {(~table['change'].isin(UNCHANGED)).sum()} of {len(table)} rows called")
        shown = table[table["subset"].isin(["all", "in trans"])]
        print(
            shown[["structure", "subset", "n", "log2fc", "pvalue"]].round(3).to_string(index=False)
        )


def features(work: Path) -> None:
    """The loops that were found in the demo's simulation, given as --features."""
    made = coolerdiff.simulate(work / "demo", distance_bias=0.1, force=True)
    sides = [made.reference, made.test]
    loops = compare(work / "found", sides, 20_000, "loops").loops()
    table = compare(work / "fed", sides, 20_000, "pixels", features=loops[BEDPE]).features()
    planted = made.structures["loops"].query("log2fc != 0")
    near = loops.reset_index().merge(planted, on="chrom1", suffixes=("", "_true"))
    near = near.query("abs(start1 - start1_true) < 70_000 and abs(start2 - start2_true) < 70_000")
    changed = loops.index.isin(near["index"])
    for column in ("qvalue_contact", "qvalue"):
        called = table[column].to_numpy() <= 0.05
        print(f"{column}: {called[~changed].sum()} of {np.sum(~changed)} unchanged loops, ", end="")
        print(f"{called[changed].sum()} of {changed.sum()} changed")


def agreement(work: Path) -> None:
    import cooltools

    ch12 = public(work, "ch12_ctcf_mutant_10kb", SIZE, "wt", "mutant")
    cells = public(work, *CELL_TYPES)
    loops = rao_loops().assign(chrom1="chr1", chrom2="chr1")
    for result, rows in ((ch12, ch12.loops()), (ch12, ch12.boundaries()), (cells, loops)):
        size, r = result.resolution, []
        rows = rows.iloc[:, : 6 if "chrom2" in rows else 3]
        piles = coolerdiff.pileup(result, rows, window=10 * size, report=False)
        for sample, found in zip(result.info["samples"], piles.maps().values(), strict=True):
            cooler.fileops.cp(sample["path"], str(work / "balanced.cool"), overwrite=True)
            cooler.balance_cooler(clr := cooler.Cooler(str(work / "balanced.cool")), store=True)
            rows = rows.astype({name: str for name in rows if name.startswith("chrom")})
            stack = cooltools.pileup(
                clr, rows, expected_df=cooltools.expected_cis(clr), flank=10 * size
            )
            wanted = pd.Series(np.nanmean(stack, axis=0).ravel())
            r.append(round(float(wanted.corr(pd.Series(found.ravel()))), 4))
        print(f"{len(rows)} rows of {rows.shape[1]} columns at {size:,} bp: r = {r}")


def refusal(work: Path) -> None:
    result = public(work, *CELL_TYPES)
    at, started = np.random.default_rng(0).integers(0, 240_000_000, 200_000), time.process_time()
    try:
        coolerdiff.pileup(
            result, pairs_of=pd.DataFrame({"chrom": "chr1", "start": at, "end": at + 20})
        )
    except coolerdiff.InputError as error:
        print(f"After {time.process_time() - started:.1f} CPU s: {error}")


if __name__ == "__main__":
    sections = [nulls, rao, power, libraries, features, agreement, refusal]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path)
    parser.add_argument("sections", nargs="*")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (work := given.work or Path(folder)).mkdir(exist_ok=True)
        for name in given.sections or [own.__name__ for own in sections]:
            print(f"\n{name}", flush=True)
            {own.__name__: own for own in sections}[name](work)

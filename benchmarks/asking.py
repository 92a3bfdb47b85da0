"""The cost of `retest`, `pileup`, `relate` and `pool`: at the usual input, and at ten times that.

These are sections of speed.py.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cooler
import h5py
import numpy as np
import pandas as pd
from bench import COOLER, Bench
from measure import COOLERDIFF, Cost, apart, measure, python

import coolerdiff
from coolerdiff.result import tables

CHROMSIZES = pd.Series({f"chr{k + 1}": (220 - 8 * k) * 10**6 for k in range(24)})
_SIZE = 25_000
_GROUPS, _PEER_GROUPS = 20, 2
# cooler needs 50 ms to write a cell, so the others are copies of this many. Neither program caches.
_DISTINCT = 101
_PUPPY = """
import sys, cooler, cooltools, pandas as pd
from coolpuppy import coolpup
clr, pairs = cooler.Cooler(sys.argv[2]), pd.read_table(sys.argv[1])
coolpup.pileup(clr, pairs, "bedpe", expected_df=cooltools.expected_cis(clr), mindist=0)
"""


def grown(run: Callable[[int], Cost], from_python: Callable[[], Cost]) -> Cost:
    """``run(times)`` at ten times the usual input, and at that input, whose cost is returned."""
    run(1)  # It may compile kernels.
    usual = run(1)
    print(f"usual: {usual}\nfrom Python: {from_python()}", flush=True)
    large = run(10)
    print(f"ten times: {large}; {large.cpu / usual.cpu:.1f} times the time and ", end="")
    print(f"{large.memory / usual.memory:.1f} times the memory; target 10 at most", flush=True)
    return usual


def retest(bench: Bench) -> None:
    """The small study, and ten such chromosomes. `genome` times it against its target."""
    new = bench.work / "retested"

    def run(times: int) -> Cost:
        print(f"  compare: {bench.compare(bench.small_study(times), '-r', '20kb')}")
        return measure(*COOLERDIFF, "retest", bench.out, "--fdr", 0.01, "-fo", new)

    grown(run, lambda: python("retest", bench.out, new, fdr=0.01, force=True))


def pileup(bench: Bench) -> None:
    """100,000 pairs in 4 samples of 100 Mb at 10 kb. coolpuppy's map is balanced beforehand."""
    maps = bench.simulate("piled", "--chromsizes 60Mb,40Mb -r 10kb --zooms 10kb --reads 5M", 2)
    bench.compare(maps, "-r", "10kb", "--analyses", "decay", "--no-maps")
    listed, piles = bench.work / "pairs-1.bedpe", bench.work / "piles"

    def run(times: int) -> Cost:
        apart(write_pairs, own := bench.work / f"pairs-{times}.bedpe", 100_000 * times)
        return measure(*COOLERDIFF, "pileup", bench.out, own, "-fo", piles)

    ours = grown(run, lambda: python("pileup", bench.out, listed, piles, force=True))
    measure(*COOLER, "cp", "-w", f"{maps[0]}::resolutions/10000", one := bench.work / "one.cool")
    measure(*COOLER, "balance", "-p", 1, one)
    theirs = measure(sys.executable, "-c", _PUPPY, listed, one)
    print(f"coolpuppy, on one of the four samples: {theirs}")
    print(f"{theirs.cpu / ours.cpu:.0f} times as fast; target 10, within 1 GB")


def relate(bench: Bench) -> None:
    """60,000 genes and 200,000 peaks, beside 110,000 structures on a genome of human size."""
    folder, new = bench.work / "related-1", bench.work / "function"

    def run(times: int, links: str = "--no-links") -> Cost:
        if not (own := bench.work / f"related-{times}").exists():
            apart(write_structures, own, times)
        given = "--genes", own / "genes.bed", "--expression", own / "deseq2.csv"
        peaks = "--peaks", f"CTCF={own / 'wt.narrowPeak'},{own / 'ko.narrowPeak'}"
        return measure(*COOLERDIFF, "relate", own / "genome", *given, *peaks, links, "-fo", new)

    options = {"genes": folder / "genes.bed", "expression": folder / "deseq2.csv"}
    options |= {"peaks": {"CTCF": [folder / f"{name}.narrowPeak" for name in ("wt", "ko")]}}
    grown(run, lambda: python("relate", folder / "genome", new, links=False, force=True, **options))
    print("target 20 CPU s and 1 GB for the usual input")
    linked, size = run(1, "--links"), (new / "links.bedpe").stat().st_size
    print(f"usual, with links: {linked}; {size / 1e9:.2f} GB of text")


def pool(bench: Bench) -> None:
    """10,000 cells of 20,000 reads at 1 Mb, in a .scool, into 20 groups.

    `cooler merge` is timed on two of the groups, whose pixels must be the same as ours.
    """
    folder = bench.work / "cells-1"

    def run(times: int) -> Cost:
        if not (own := bench.work / f"cells-{times}").exists():
            apart(write_cells, own, 10_000 * times)
        cells = own / "cells.scool", "--cells", own / "cells.tsv", "--by", "group"
        return measure(*COOLERDIFF, "pool", *cells, "-fo", own / "pools")

    paths, options = (folder / "cells.scool", folder / "pools"), {"cells": folder / "cells.tsv"}
    ours = grown(run, lambda: python("pool", *paths, by="group", force=True, **options))
    cells, theirs = pd.read_table(folder / "cells.tsv"), 0.0
    for group, members in list(cells.groupby("group")["cell"])[:_PEER_GROUPS]:
        uris = (f"{folder}/cells.scool::/cells/{cell}" for cell in members)
        theirs += measure(*COOLER, "merge", folder / "merged.cool", *uris).cpu
        both = (cooler.Cooler(f"{folder}/{name}.cool") for name in ("merged", f"pools/{group}"))
        np.testing.assert_array_equal(*(own.pixels()[:] for own in both))
    theirs *= _GROUPS / _PEER_GROUPS
    print(f"cooler merge: about {theirs:.0f} CPU s for all groups")
    print(f"{theirs / ours.cpu:.1f} times as fast; target 5, within 1 GB")


def write_pairs(path: Path, n: int) -> None:
    rng, columns = np.random.default_rng(0), {}
    chrom, first = rng.choice(["chr1", "chr2"], n), rng.integers(20, 3700, n)
    for end, at in (("1", first), ("2", first + rng.integers(25, 200, n))):
        columns |= {f"chrom{end}": chrom, f"start{end}": at * 10**4, f"end{end}": (at + 1) * 10**4}
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False)


def places(rng: np.random.Generator, n: int, width: int, step: int = 1) -> pd.DataFrame:
    chrom = rng.choice(len(CHROMSIZES), n, p=CHROMSIZES / CHROMSIZES.sum())
    start = rng.integers((CHROMSIZES.to_numpy()[chrom] - 2 * 10**6) // step) * step
    order = np.lexsort((start, chrom))
    rows = pd.DataFrame({"chrom": CHROMSIZES.index[chrom], "start": start, "end": start + width})
    return rows.iloc[order].reset_index(drop=True)


def write_structures(folder: Path, times: int) -> None:
    """Two maps out to 1 Mb are compared. The tables of structures are filled with random rows."""
    folder.mkdir()
    rng, bins = np.random.default_rng(0), cooler.binnify(CHROMSIZES, _SIZE)
    one, distance = np.divmod(np.arange(len(bins) * 42), 42)
    chrom = np.append(bins["chrom"].cat.codes, [-1] * 42)
    one, distance = (own[chrom[one] == chrom[one + distance]] for own in (one, distance))
    for name in "ab":
        counts = rng.poisson(600 / (distance + 1))
        pixels = pd.DataFrame({"bin1_id": one, "bin2_id": one + distance, "count": counts})
        cooler.create_cooler(str(folder / f"{name}.cool"), bins, pixels, ordered=True)
    options = {"analyses": "pixels", "resolutions": _SIZE, "max_dist": "1Mb", "maps": False}
    result = coolerdiff.compare(folder / "a.cool", folder / "b.cool", folder / "genome", **options)
    sizes = {"compartments": 30_000, "boundaries": 10_000, "domains": 10_000}
    for name, n in (sizes | {"loops": 30_000, "stripes": 30_000}).items():
        table = tables.TABLES[name]
        rows = places(rng, n, {"compartments": 4, "domains": 12}.get(name, 1) * _SIZE, _SIZE)
        far = rows.assign(start=rows["start"] + 12 * _SIZE, end=rows["end"] + 12 * _SIZE)
        known = dict(rows.join(rows.add_suffix("1")).join(far.add_suffix("2")).items())
        known |= {"anchor": rows["start"], "phased": 1}
        known["change"] = rng.choice([*table.words[:2], "none"], n, p=[0.1, 0.1, 0.8])
        filler = {"int": lambda n: 1, "text": lambda n: "."}
        columns = {
            column: known.get(column, filler.get(kind, rng.standard_normal)(n))
            for column, kind in table.types(result.samples).items()
        }
        pd.DataFrame(columns).to_csv(result.path_of(table), sep="\t", index=False)
    n_genes = 60_000 * times
    ids = [f"ENSG{k:011}" for k in range(n_genes)]
    bare = {"sep": "\t", "header": False, "index": False}
    places(rng, n_genes, 9000).assign(a=ids, b=0, c="+").to_csv(folder / "genes.bed", **bare)
    names = ["baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj"]
    pd.DataFrame(rng.random((n_genes, 6)), ids, names).to_csv(folder / "deseq2.csv")
    peaks = places(rng, 200_000 * times, 400).assign(a=".", b=0, c=".", d=5.5, e=-1, f=3.5, g=200)
    for name, kept in (("wt", peaks.index % 10 != 0), ("ko", peaks.index % 10 != 1)):
        peaks[kept].to_csv(folder / f"{name}.narrowPeak", **bare)


def simulate_cell(rng: np.random.Generator, n_bins: int, reads: int) -> pd.DataFrame:
    """Depths are log-normal, and distances follow a power law."""
    reads = int(reads * rng.lognormal(-0.125, 0.5))
    first = rng.integers(n_bins, size=reads)
    second = first + np.exp(rng.uniform(-3, np.log(n_bins / 10), reads)).astype(int)
    keys, counts = np.unique((first * n_bins + second)[second < n_bins], return_counts=True)
    return pd.DataFrame({"bin1_id": keys // n_bins, "bin2_id": keys % n_bins, "count": counts})


def write_cells(folder: Path, n: int) -> None:
    folder.mkdir()
    rng, bins = np.random.default_rng(0), cooler.binnify(CHROMSIZES, 1_000_000)
    names = [f"c{k}" for k in range(n)]
    drawn = {name: simulate_cell(rng, len(bins), 20_000) for name in names[:_DISTINCT]}
    cooler.create_scool(str(folder / "cells.scool"), bins, drawn, ordered=True)
    with h5py.File(folder / "cells.scool", "r+") as file:
        for k in range(_DISTINCT, n):
            cell, model = file["cells"].create_group(names[k]), file["cells"][names[k % _DISTINCT]]
            cell.attrs.update(model.attrs)
            for own in ("pixels", "indexes"):
                model.copy(own, cell)
            for shared in ("chroms", "bins/chrom", "bins/start", "bins/end"):
                cell[shared] = file[shared]
    table = pd.DataFrame({"cell": names, "group": [f"g{k % _GROUPS}" for k in range(n)]})
    table.to_csv(folder / "cells.tsv", sep="\t", index=False)

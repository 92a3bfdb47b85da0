"""Speed and memory, side by side with other programs. docs/performance.md has the results.

    python benchmarks/speed.py [--work FOLDER] [SECTION ...]

All sections take two hours and 30 GB of disk. `paper` and `edger` need R with data.table and
edgeR, `cooltools` needs cooltools, and `pileup` coolpuppy.
Simulated inputs in --work are reused.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import asking
from bench import COOLER, DRAFT, GENOME, PAIR, SMALL, STUDY, Bench, levels, sizes, steps
from measure import COOLERDIFF, disk_use, measure, python

from coolerdiff import Result

HERE = Path(__file__).parent


def startup(bench: Bench) -> None:
    print(f"--help: {min(measure(*COOLERDIFF, '--help').wall for _ in range(5)):.2f} s")


def demo(bench: Bench) -> None:
    """A first run compiles the kernels, and a second one finds them."""
    with tempfile.TemporaryDirectory() as cache:
        command = "env", f"NUMBA_CACHE_DIR={cache}", *COOLERDIFF, "demo", "-fo", f"{cache}/demo"
        first, second = measure(*command), measure(*command)
    print(f"first: {first}\nsecond: {second}\n{first.wall / second.wall:.2f} times; target 2")


def pair(bench: Bench) -> None:
    """The machine's speed drifts, so the programs take turns, and each one's best run counts."""
    maps = bench.rewritten(bench.simulate("pair", PAIR))
    ours = partial(bench.compare, maps, "-r", "10kb")
    programs = {
        "merge": partial(measure, *COOLER, "merge", bench.work / "merged.cool", *maps),
        "floor": partial(
            measure, sys.executable, HERE / "floor.py", *maps, bench.work / "floor.h5"
        ),
        "pixels": partial(ours, "--analyses", "pixels"),
        "all": ours,
        "all, -p 2": partial(ours, "-p", 2),
        "all, from Python": partial(
            python, "compare", *maps, bench.work / "python", resolutions="10kb", force=True
        ),
    }
    targets = {"pixels": "; target 0.22", "all": "; target 0.33"}
    rounds = [{name: run() for name, run in programs.items()} for _ in range(5)]
    best = {name: min((own[name] for own in rounds), key=lambda c: c.wall) for name in programs}
    print(sizes(maps))
    for name, cost in best.items():
        print(f"{name}: {cost}; {cost.cpu / best['merge'].cpu:.3f} of merge{targets.get(name, '')}")
        if " jobs in " in cost.log:
            print(f"  {steps(cost)}")
    print(f"-p 2: {best['all'].wall / best['all, -p 2'].wall:.2f} times as fast; target 1.7")


def cooltools(bench: Bench) -> None:
    """What a lab would run instead. It finds the structures in each map, and tests nothing."""
    maps, spent = bench.rewritten(bench.simulate("pair", PAIR)), Counter()
    fine, coarse, out = (bench.work / name for name in ("fine.cool", "coarse.cool", "tool"))
    tools = (sys.executable, "-m", "cooltools")
    for path in maps:
        shutil.copyfile(path, fine)
        commands = [
            (*COOLER, "balance", "-p", 1, fine),
            (*COOLER, "coarsen", "-k", 10, "-o", coarse, fine),
            (*COOLER, "balance", "-p", 1, coarse),
            (*tools, "expected-cis", "-o", out, fine),
            (*tools, "dots", "--max-loci-separation", 3_000_000, "-o", f"{out}.dots", fine, out),
            (*tools, "eigs-cis", "-o", out, coarse),
            (*tools, "insulation", "-o", out, fine, 100_000),
        ]
        for command in commands:
            spent[command[3]] += measure(*command).cpu
    ours, total = bench.best(maps, "-r", "10kb"), spent.total()
    print(", ".join(f"{name} {cpu:.0f}" for name, cpu in spent.items()), f"= {total:.0f} CPU s")
    print(f"compare: {ours}; {total / ours.cpu:.1f} times as fast")
    print(f"  without balancing, {(total - spent['balance']) / ours.cpu:.1f} times")


def paper(bench: Bench) -> None:
    maps = bench.simulate("small", SMALL)
    theirs = measure("Rscript", HERE / "paper.R", *bench.as_text(maps), bench.work / "r.csv")
    print(f"{sizes(maps)}\nR: {theirs}")
    for options in (
        "--method hiccompare --no-maps --no-report",
        "--method hiccompare",
        "--method count",
    ):
        ours = bench.best(bench.rewritten(maps), "-r", "10kb", *options.split())
        print(f"{options}: {ours}; {theirs.cpu / ours.cpu:.0f} times as fast")


def edger(bench: Bench) -> None:
    cases = [bench.rewritten(bench.simulate("replicated", SMALL, 2))]
    if data := os.environ.get("COOLERDIFF_TEST_DATA"):
        cases.append(sorted(Path(data, "hic/gm12878_imr90_chr1_100kb").glob("*.cool")))
    for maps in cases:
        theirs = measure("Rscript", HERE / "edger.R", *bench.as_text(maps), bench.work / "r.csv")
        options = "-r", levels(maps[0])[0].binsize, "--no-maps"
        ours = bench.best(maps, *options)
        print(f"{sizes(maps)}; {Result(bench.out).level()['tested']:,} tested\nedgeR: {theirs}")
        print(f"compare: {ours}; {theirs.cpu / ours.cpu:.1f} times as fast; target 8")
        print(f"  {steps(ours)}")
        alike = bench.best(maps, *options, "--analyses", "pixels", "--no-report")
        print(f"pixels alone, no report: {alike}; {theirs.cpu / alike.cpu:.1f} times as fast")


def growth(bench: Bench) -> None:
    """A small study, and the same with ten times as much of one thing."""

    def show(name: str, maps: list[Path], n_genes: int = 6000) -> None:
        cost = bench.best(maps, "-r", "20kb", "--genes", bench.genes(maps[0], n_genes))
        loops = Result(bench.out).findings("loops")["found"]
        print(f"{name}: {cost}; {sizes(maps[:1])}, {len(maps)} samples, {loops:,} loops")

    many = bench.simulate("growth", f"{STUDY} --chromsizes 100Mb --reads 20M --loops 50", 20)
    small = bench.small_study()
    show("small", small)
    show("pixels", bench.small_study(10))
    show("samples", many)
    show("genes", small, 60_000)
    looped = f"{STUDY} --chromsizes 100Mb --reads 20M --loops 4000"
    show("loops", bench.simulate("growth-loops", looped, 2))


def contigs(bench: Bench) -> None:
    if data := os.environ.get("COOLERDIFF_TEST_DATA"):
        path = Path(data, "hic/formats/manycontigs.1.cool")
        print(f"{path.name}: {bench.best([path, path])}")
    bench.work.mkdir(parents=True, exist_ok=True)
    lengths = bench.work / "draft.sizes"
    lengths.write_text("".join(f"contig{k}\t200000\n" for k in range(10_000)))
    maps = bench.simulate("draft", f"--chromsizes {lengths} {DRAFT}")
    cost = bench.compare(maps, "-r", "10kb")
    fitted = len(Result(bench.out).level()["fitted"])
    print(f"{sizes(maps)}, {fitted:,} contigs fitted: {cost}\n  {steps(cost)}")


def genome(bench: Bench) -> None:
    """At all its resolutions: a first run, the same at other thresholds, and its page."""
    maps = bench.simulate("genome", GENOME)
    every = ("-r", ",".join(str(level.binsize) for level in levels(maps[0])))
    first = bench.compare(maps, *every, watch=True)
    finest = Result(bench.out).level(5000)
    trans = finest["removed"]["trans"] / (sum(finest["removed"].values()) + finest["tested"])
    print(f"{sizes(maps)} at 5 kb, {trans:.0%} of their union trans; {bench.calls():,} calls")
    print(f"compare: {first}; target 1 GB\n  {steps(first)}")
    whole, kept = disk_use(bench.out), disk_use(bench.out / "measurements")
    print(f"disk: {first.disk / 1e9:.1f} GB at the peak, {whole / 1e9:.2f} at the end; target 3.5")
    print(f"  maps {disk_use(bench.out / 'normalized') / 1e9:.2f} GB", end="; ")
    print(f"the measurements add {kept / (whole - kept):.1%}; target 10%", flush=True)
    genes, new = bench.genes(maps[0], 60_000), bench.out.with_name("retested")
    for options in (("--fdr", 0.01), ("--min-lfc", 0.5, "--genes", genes)):
        cost = measure(*COOLERDIFF, "-v", "retest", bench.out, *options, "-o", new, "--force")
        print(f"retest {options[0]}: {cost}; {cost.cpu / first.cpu:.0%}; target 15%")
        print(f"  {steps(cost)}", flush=True)
    cost = measure(*COOLERDIFF, "share", new, "-o", page := new / "page.html")
    print(f"share: {cost}; {page.stat().st_size / 1e6:.1f} MB", flush=True)
    shutil.rmtree(new)
    two = bench.compare(maps, *every, "-p", 2)
    print(f"-p 2: {two}; {first.wall / two.wall:.2f} times as fast")


def replicated_genome(bench: Bench) -> None:
    maps = bench.simulate("genome-3v3", f"{GENOME} --zooms 5kb", 3)
    print(f"{sizes(maps)}: {bench.compare(maps, '-r', '5kb')}; {bench.calls():,} calls")


def fine(bench: Bench) -> None:
    maps = bench.simulate("fine", "--chromsizes 248Mb -r 1kb --zooms 1kb --reads 250M --trans 0")
    print(f"{sizes(maps)}: {bench.compare(maps, '-r', '1kb')}")


SECTIONS = (
    startup,
    demo,
    pair,
    cooltools,
    paper,
    edger,
    growth,
    contigs,
    genome,
    replicated_genome,
    fine,
    asking.retest,
    asking.pileup,
    asking.relate,
    asking.pool,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    by_name = {section.__name__: section for section in SECTIONS}
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(by_name))
    parser.add_argument("--work", type=Path, help="where to keep the inputs; by default, nowhere")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(by_name):
        parser.error(f"no section {unknown.pop()}")
    with tempfile.TemporaryDirectory() as temporary:
        for name in arguments.sections or by_name:
            print(f"\n== {name}", flush=True)
            by_name[name](Bench(arguments.work or Path(temporary)))

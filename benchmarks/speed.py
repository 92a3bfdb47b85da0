"""Speed and memory, side by side with other programs. docs/performance.md has the results.

    python benchmarks/speed.py [--work FOLDER] [SECTION ...]

All sections take over an hour and 30 GB of disk. `paper` and `edger` need R with data.table
and edgeR. Simulated inputs in --work are reused.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import cooler
from measure import COOLERDIFF, Cost, disk_use, measure

from coolerdiff import Result

HERE = Path(__file__).parent
COOLER = (sys.executable, "-m", "cooler")
HUMAN_MB = (248, 242, 198, 190, 182, 171, 159, 145, 138, 134, 135, 133, 114, 107, 102, 90, 83, 80)
HUMAN_MB += (59, 64, 47, 51, 156, 57)
PAIR = "--chromsizes 248Mb,47Mb -r 10kb --zooms 10kb --reads 245M --trans 0 --loops 1000"
SMALL = "--chromsizes 47Mb -r 10kb --zooms 10kb --reads 22M --trans 0"
STUDY = "-r 20kb --zooms 20kb --trans 0 --loop-width 20000"
DRAFT = "-r 10kb --zooms 10kb --reads 40M --trans 0.05 --plant none"
GENOME = (
    f"--chromsizes {','.join(f'{size}Mb' for size in HUMAN_MB)} -r 5kb --reads 800M --trans 0.08 "
    "--depth-ratio 0.9 --loops 30000 --domains 300"
)


class Bench:
    def __init__(self, work: Path) -> None:
        self.work = work
        self.out = work / "runs" / "out"

    def simulate(self, name: str, options: str, replicates: int = 1) -> list[Path]:
        """The reference maps, then the test maps."""
        folder = self.work / name
        if not folder.exists():
            measure(
                *COOLERDIFF, "simulate", "-o", folder, "--replicates", replicates, *options.split()
            )
        return sorted(folder.glob("*.mcool"))

    def compare(self, maps: list[Path], *options: object, watch: bool = False) -> Cost:
        shutil.rmtree(self.out, ignore_errors=True)
        sides = (
            ",".join(map(str, side)) for side in (maps[: len(maps) // 2], maps[len(maps) // 2 :])
        )
        command = (*COOLERDIFF, "-v", "compare", *sides, "-o", self.out, *options)
        return measure(*command, watch=self.out.parent if watch else None)

    def best(self, maps: list[Path], *options: object) -> Cost:
        """The first run may compile kernels."""
        return min((self.compare(maps, *options) for _ in range(3)), key=lambda cost: cost.cpu)

    def rewritten(self, maps: list[Path]) -> list[Path]:
        """The finest level of each map as cooler itself stores it, which is slower to read."""
        for path in maps:
            if not path.with_suffix(".cool").exists():
                measure(*COOLER, "merge", path.with_suffix(".cool"), levels(path)[0].uri)
        return [path.with_suffix(".cool") for path in maps]

    def as_text(self, maps: list[Path]) -> list[Path]:
        texts = [self.work / f"{path.stem}.tsv" for path in maps]
        for path, text in zip(maps, texts, strict=True):
            levels(path)[0].pixels()[:].to_csv(text, sep="\t", index=False)
        return texts

    def genes(self, path: Path, number: int) -> Path:
        """A BED file of so many genes, evenly spread over a map's first chromosome."""
        (chrom, length), bed = next(levels(path)[0].chromsizes.items()), self.work / "genes.bed"
        starts = (k * (length - 20_000) // number for k in range(number))
        lines = (f"{chrom}\t{at}\t{at + 20_000}\tgene{k}\t0\t+\n" for k, at in enumerate(starts))
        bed.write_text("".join(lines))
        return bed

    def calls(self) -> int:
        level = Result(self.out).level(Result(self.out).resolutions[0])
        return level["gained"] + level["lost"]


def levels(path: Path) -> list[cooler.Cooler]:
    found = (cooler.Cooler(f"{path}::{group}") for group in cooler.fileops.list_coolers(str(path)))
    return sorted(found, key=lambda level: level.binsize)


def sizes(maps: list[Path]) -> str:
    return (
        ", ".join(f"{levels(path)[0].info['nnz'] / 1e6:.1f}" for path in maps) + " million pixels"
    )


def steps(cost: Cost) -> str:
    timed = [line.split() for line in cost.log.splitlines() if " jobs in " in line]
    parts = [f"{' '.join(words[:-7]).rstrip(':')} {float(words[-2]):.1f} s" for words in timed]
    return ", ".join(
        [*parts, f"start-up and checks {cost.wall - sum(float(w[-2]) for w in timed):.1f} s"]
    )


def startup(bench: Bench) -> None:
    print(f"--help: {min(measure(*COOLERDIFF, '--help').wall for _ in range(5)):.2f} s")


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
    }
    rounds = [{name: run() for name, run in programs.items()} for _ in range(5)]
    best = {name: min((own[name] for own in rounds), key=lambda c: c.wall) for name in programs}
    print(sizes(maps))
    for name, cost in best.items():
        print(f"{name}: {cost}; {cost.cpu / best['merge'].cpu:.3f} of merge")
        if " jobs in " in cost.log:
            print(f"  {steps(cost)}")
    print(f"-p 2: {best['all'].wall / best['all, -p 2'].wall:.2f} times as fast")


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
        ours = bench.best(maps, "-r", levels(maps[0])[0].binsize, "--no-maps")
        print(f"{sizes(maps)}; {Result(bench.out).level()['tested']:,} tested\nedgeR: {theirs}")
        print(f"compare: {ours}; {ours.cpu / theirs.cpu:.2f} of edgeR\n  {steps(ours)}")


def growth(bench: Bench) -> None:
    """A small study, and the same with ten times as much of one thing."""

    def show(name: str, maps: list[Path], n_genes: int = 6000) -> None:
        cost = bench.best(maps, "-r", "20kb", "--genes", bench.genes(maps[0], n_genes))
        loops = Result(bench.out).findings("loops")["found"]
        print(f"{name}: {cost}; {sizes(maps[:1])}, {len(maps)} samples, {loops:,} loops")

    many = bench.simulate("growth", f"{STUDY} --chromsizes 100Mb --reads 20M --loops 50", 20)
    small = many[:2] + many[20:22]
    show("small", small)
    larger = f"{STUDY} --chromsizes {','.join(['100Mb'] * 10)} --reads 200M --loops 500"
    show("pixels", bench.simulate("growth-pixels", larger, 2))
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
    def per_pixel(cost: Cost, maps: list[Path]) -> float:
        return 1e9 * cost.cpu / sum(level.info["nnz"] for path in maps for level in levels(path))

    small = bench.simulate("pair", PAIR)
    unit = per_pixel(bench.best(small, "-r", "10kb"), small)
    maps = bench.simulate("genome", GENOME)
    every = ("-r", ",".join(str(level.binsize) for level in levels(maps[0])))
    one = bench.compare(maps, *every, watch=True)
    finest = Result(bench.out).level(5000)
    trans = finest["removed"]["trans"] / (sum(finest["removed"].values()) + finest["tested"])
    print(
        f"{sizes(maps)} at 5 kb, {trans:.0%} of their union trans\n"
        f"{bench.calls():,} calls; -r {every[1]}"
    )
    print(f"-p 1: {one}\n  {steps(one)}")
    print(
        f"{per_pixel(one, maps):.0f} ns a stored pixel, "
        f"{per_pixel(one, maps) / unit:.2f} of the pair's"
    )
    print(
        f"disk: {one.disk / 1e9:.1f} GB at the peak, {disk_use(bench.out) / 1e9:.1f} GB at the end"
    )
    print(f"  {one.log.splitlines()[0].split('. ')[-1]}")
    two = bench.compare(maps, *every, "-p", 2)
    print(f"-p 2: {two}; {one.wall / two.wall:.2f} times as fast")


def retest(bench: Bench) -> None:
    """The genome at all its resolutions: a first run, the same at another FDR, and its page."""
    maps = bench.simulate("genome", GENOME)
    first = bench.compare(maps, "-r", ",".join(str(own.binsize) for own in levels(maps[0])))
    whole, kept = disk_use(bench.out), disk_use(bench.out / "measurements")
    print(f"compare: {first}\n  {steps(first)}")
    print(f"{whole / 1e9:.2f} GB, to which the measurements add {kept / (whole - kept):.1%}")
    genes, new = bench.genes(maps[0], 60_000), bench.out.with_name("retested")
    for options in (("--fdr", 0.01), ("--min-lfc", 0.5, "--genes", genes)):
        cost = measure(*COOLERDIFF, "-v", "retest", bench.out, *options, "-o", new, "--force")
        print(
            f"retest {options[0]}: {cost}; {cost.cpu / first.cpu:.1%}\n  {steps(cost)}", flush=True
        )
    cost = measure(*COOLERDIFF, "share", new, "-o", page := new / "page.html")
    print(f"share: {cost}; {page.stat().st_size / 1e6:.1f} MB")


def replicated_genome(bench: Bench) -> None:
    maps = bench.simulate("genome-3v3", f"{GENOME} --zooms 5kb", 3)
    print(f"{sizes(maps)}: {bench.compare(maps, '-r', '5kb')}; {bench.calls():,} calls")


def fine(bench: Bench) -> None:
    maps = bench.simulate("fine", "--chromsizes 248Mb -r 1kb --zooms 1kb --reads 250M --trans 0")
    print(f"{sizes(maps)}: {bench.compare(maps, '-r', '1kb')}")


SECTIONS = (
    startup,
    pair,
    cooltools,
    paper,
    edger,
    growth,
    contigs,
    genome,
    retest,
    replicated_genome,
    fine,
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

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
    maps = bench.rewritten(bench.simulate("pair", PAIR))
    merge = measure(*COOLER, "merge", bench.work / "merged.cool", *maps)
    floor = measure(sys.executable, HERE / "floor.py", *maps, bench.work / "floor.h5")
    print(f"{sizes(maps)}\ncooler merge: {merge}")
    print(f"floor: {floor}; {floor.cpu / merge.cpu:.2f} of merge")
    for analyses in (("--analyses", "pixels"), ()):
        ours = bench.best(maps, "-r", "10kb", *analyses)
        print(f"compare {' '.join(analyses)}: {ours}; {ours.cpu / merge.cpu:.2f} of merge")
        print(f"  {steps(ours)}")
    two = bench.compare(maps, "-r", "10kb", "-p", 2)
    print(f"two processes: {ours.wall / two.wall:.2f} times as fast")


def cooltools(bench: Bench) -> None:
    """What a lab would run instead. It finds the structures in each map, and tests nothing."""
    maps, total = bench.rewritten(bench.simulate("pair", PAIR)), 0.0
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
        total += sum(measure(*command).cpu for command in commands)
    ours = bench.best(maps, "-r", "10kb")
    print(f"cooltools: {total:.0f} CPU s\ncompare: {ours}; {total / ours.cpu:.1f} times as fast")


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


def samples(bench: Bench) -> None:
    maps = bench.simulate("many", "--chromsizes 60Mb,40Mb -r 40kb --zooms 40kb --reads 20M", 20)
    for n in (5, 10, 20):
        cost = bench.best(maps[:n] + maps[20 : 20 + n])
        print(f"{2 * n} samples: {cost}; {cost.cpu / (2 * n):.2f} CPU s a sample")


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
    print(f"one process: {one}\n  {steps(one)}")
    print(
        f"{per_pixel(one, maps):.0f} ns a stored pixel, "
        f"{per_pixel(one, maps) / unit:.2f} of the pair's"
    )
    print(
        f"disk: {one.disk / 1e9:.1f} GB at the peak, {disk_use(bench.out) / 1e9:.1f} GB at the end"
    )
    print(f"  {one.log.splitlines()[0].split('. ')[-1]}")
    two = bench.compare(maps, *every, "-p", 2)
    print(f"two processes: {two}; {one.wall / two.wall:.2f} times as fast")


def replicated_genome(bench: Bench) -> None:
    maps = bench.simulate("genome-3v3", f"{GENOME} --zooms 5kb", 3)
    print(f"{sizes(maps)}: {bench.compare(maps, '-r', '5kb')}; {bench.calls():,} calls")


def fine(bench: Bench) -> None:
    maps = bench.simulate("fine", "--chromsizes 248Mb -r 1kb --zooms 1kb --reads 250M --trans 0")
    print(f"{sizes(maps)}: {bench.compare(maps, '-r', '1kb')}")


SECTIONS = (startup, pair, cooltools, paper, edger, samples, genome, replicated_genome, fine)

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

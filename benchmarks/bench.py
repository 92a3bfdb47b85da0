"""The simulated inputs of the speed benchmark, and running `compare` on them."""

import shutil
import sys
from pathlib import Path

import cooler
from measure import COOLERDIFF, Cost, measure

from coolerdiff import Result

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

    def small_study(self, times: int = 1) -> list[Path]:
        """2 against 2 samples of so many chromosomes."""
        sizes = ",".join(["100Mb"] * times)
        options = f"{STUDY} --chromsizes {sizes} --reads {20 * times}M --loops {50 * times}"
        return self.simulate(f"study-{times}", options, 2)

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

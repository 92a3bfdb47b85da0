"""Time the capture Hi-C commands.

    python benchmarks/chicago_speed.py design RMAP BAITMAP
    python benchmarks/chicago_speed.py genome FOLDER [--scale 0.1]
    python benchmarks/chicago_speed.py compare FOLDER [--scale 0.1]

``genome`` simulates a promoter capture experiment of a human genome's size, calls it and audits
it. At full scale FOLDER needs 12 GB. ``compare`` compares three such replicates with three in
which one loop of each bait is three times as strong, and needs 4 GB.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
from isal import igzip
from pyarrow import csv

FRAGMENTS, BAITS, CHROMOSOMES = 840_000, 22_000, 24
NEAR = 550  # Fragments on either side of a bait that are drawn one by one.
FAR_READS, TRANS_READS = 700, 880


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("rmap", type=Path)
@click.argument("baitmap", type=Path)
def design(rmap: Path, baitmap: Path) -> None:
    """CPU time of `design`, start-up aside: the median of five runs."""
    from coolerdiff.chicago import design

    times = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            design(rmap, baitmap, Path(folder, "design"))
            times.append(time.process_time() - start)
    print(f"design: {statistics.median(times):.2f} CPU s (first run {times[0]:.2f})")


@main.command()
@click.argument("folder", type=Path)
@click.option("--scale", default=1.0, help="Share of the fragments and baits.")
def genome(folder: Path, scale: float) -> None:
    """CPU time and peak memory of `call` and `audit`. Inputs already in FOLDER are reused."""
    inputs = [folder / f"rep{k}.chinput" for k in (1, 2)]
    if not all(path.exists() for path in inputs):
        simulate(folder, inputs, scale)
    for name in ("run", "audit"):
        shutil.rmtree(folder / name, ignore_errors=True)
    measure("call", *inputs, "--design", folder / "design", "-o", folder / "run")
    size = sum(path.stat().st_size for path in (folder / "run").rglob("*"))
    print(f"result folder: {size / 1e9:.2f} GB")
    measure("audit", folder / "run", "-o", folder / "audit")


@main.command()
@click.argument("folder", type=Path)
@click.option("--scale", default=1.0, help="Share of the fragments and baits.")
def compare(folder: Path, scale: float) -> None:
    """CPU time and peak memory of `compare`, 3 against 3. Inputs already in FOLDER are reused."""
    sides = [[folder / f"{side}{k}.chinput.gz" for k in (1, 2, 3)] for side in "ab"]
    if not all(path.exists() for side in sides for path in side):
        simulate(folder, sides[0], scale, changed=sides[1])
    lists = (",".join(map(str, side)) for side in sides)
    measure("compare", *lists, "--design", folder / "design", "-o", folder / "changes", "--force")


def measure(*args: object) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "coolerdiff", "chicago", *map(str, args)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{args[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{args[0]}: {usage.ru_utime + usage.ru_stime:.0f} CPU s, "
        f"{time.perf_counter() - start:.0f} s in all, {peak / 1e9:.2f} GB",
        flush=True,
    )


def simulate(folder: Path, inputs: list[Path], scale: float, changed: Sequence[Path] = ()) -> None:
    rng = np.random.default_rng(0)
    shares = np.linspace(5, 1, CHROMOSOMES)
    sizes = (FRAGMENTS * scale * shares / shares.sum()).round().astype(int)
    offsets, chrom = np.append(0, sizes.cumsum()), np.repeat(np.arange(CHROMOSOMES), sizes)
    n, lengths = len(chrom), rng.geometric(1 / 3650, len(chrom)) + 10
    end = lengths.cumsum() - np.append(0, lengths.cumsum())[offsets[chrom]]
    rmap = pd.DataFrame({"chrom": chrom + 1, "start": end - lengths + 1, "end": end})
    rmap["id"] = rmap.index + 1
    baits = np.sort(rng.choice(n, round(BAITS * scale), replace=False))
    (folder / "design").mkdir(parents=True, exist_ok=True)
    for name, table in (("rmap", rmap), ("baitmap", rmap.iloc[baits].assign(name=baits))):
        table.to_csv(folder / "design" / f"genome.{name}", sep="\t", header=False, index=False)

    middle, strengths = end - (lengths - 1) // 2, rng.lognormal(-0.06, 0.35, len(baits))
    visible = np.repeat(np.arange(n), 1 + rng.poisson(2, n))
    loops = baits[:, None] + rng.geometric(1 / 60, (len(baits), 7)) * rng.choice([-1, 1], (1, 7))

    def draw(bait: int, strength: float, partners: np.ndarray, gain: float) -> np.ndarray:
        first, stop = offsets[chrom[bait]], offsets[chrom[bait] + 1]
        near = np.arange(max(first, bait - NEAR), min(stop, bait + NEAR))
        means = strength * 6e5 / np.maximum(np.abs(middle[near] - middle[bait]), 10_000)
        heights = np.isin(near, partners) + (gain - 1) * (near == partners[0])
        means = means * rng.gamma(4, 1 / 4, len(near)) + heights * (4 * means + 8)
        # A density of 1/d, as near the bait.
        steps = NEAR * (sizes[0] / NEAR + 1) ** rng.random(rng.poisson(2 * FAR_READS * strength))
        far = bait + steps.astype(int) * rng.choice([-1, 1], len(steps))
        trans = rng.choice(visible, rng.poisson(TRANS_READS * strength))
        reads = [np.repeat(near, rng.poisson(means)), far[(far >= first) & (far < stop)], trans]
        other, counts = np.unique(np.concatenate(reads), return_counts=True)
        return np.stack([np.full(len(other), bait), other, counts])

    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    for path in (*inputs, *changed):
        rows, gain = 0, 3 if path in changed else 1
        with (igzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
            file.write(b"baitID\totherEndID\tN\totherEndLen\tdistSign\n")
            for group in np.array_split(np.arange(len(baits)), max(1, len(baits) // 200)):
                bait, other, counts = np.hstack(
                    [draw(baits[k], strengths[k], loops[k], gain) for k in group]
                )
                distance = pa.array(middle[other] - middle[bait], mask=chrom[other] != chrom[bait])
                text = distance.cast(pa.string()).fill_null("NA")
                columns = [bait + 1, other + 1, counts, lengths[other] - 1, text]
                csv.write_csv(pa.table(columns, list("abcde")), file, options)
                rows += len(bait)
        print(f"{path.name}: {len(baits):,} baits, {n:,} fragments, {rows:,} rows", flush=True)


if __name__ == "__main__":
    main()

"""False share and power of `count` on the realistic simulator, beside `hiccompare`.

    python benchmarks/calibration.py [--seeds 3] [--resolutions 5kb,25kb] [-o runs.tsv]

The grid is depth x resolution x biological CV x replicates. Depth is given as the reads that a
human genome would have. With replicates, `hiccompare` gets each condition's pooled map.
Exits with 1 if a promised figure is missed.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import click
import pandas as pd

import coolerdiff
from coolerdiff.evaluation.files import write_map
from coolerdiff.evaluation.metrics import true_at_false_share
from coolerdiff.io.reader import read_blocks
from coolerdiff.io.samples import open_samples
from coolerdiff.units import parse_bp

GENOMES = {"5kb": (18e6, 12e6), "25kb": (48e6, 32e6), "100kb": (120e6, 80e6)}
HUMAN_BP = 3.1e9
FDR, MOST_FALSE = 0.05, 0.07
UNREPLICATED_CV = 0.05  # Without replicates, calibration is promised up to this.
CELL = ["replicates", "cv", "resolution", "depth"]


def trial(replicates: int, cv: float, resolution: str, depth: float, seed: int) -> dict:
    """One simulated experiment. `best_*` are true calls at the threshold that makes 5% false."""
    sizes, size = GENOMES[resolution], parse_bp(resolution)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        made = coolerdiff.simulate(
            folder / "maps",
            chromsizes=[int(length) for length in sizes],
            resolution=size,
            coarser="none",
            reads=depth * sum(sizes) / HUMAN_BP,
            replicates=replicates,
            cv=cv,
            seed=seed,
        )
        quick = {"resolutions": size, "maps": False, "report": False}
        ours = coolerdiff.compare(made.reference, made.test, folder / "count", **quick)
        pooled = [pool(made.reference, folder / "a.mcool"), pool(made.test, folder / "b.mcool")]
        theirs = coolerdiff.compare(*pooled, folder / "z", method="hiccompare", **quick)
        row = {}
        for name, result in (("count", ours), ("hiccompare", theirs)):
            score, table = made.truth.score(result), result.table()
            changed = made.truth.changed(table, size)
            row[f"true_{name}"], row[f"false_share_{name}"] = score.true, score.false_share
            # hiccompare adjusts within diagonals, so its p and q rank differently.
            ranks = ["pvalue"] if name == "count" else ["pvalue", "qvalue"]
            row[f"best_{name}"] = max(
                true_at_false_share(table[rank].to_numpy(), changed, FDR) for rank in ranks
            )
    return row


def pool(paths: list[Path], path: Path) -> Path:
    if len(paths) == 1:
        return paths[0]
    sources = [sample.finest for sample in open_samples(paths)]
    bins = sources[0].bins
    chunks = (
        {"bin1_id": block.rows(), "bin2_id": block.cols, "count": block.counts.sum(axis=1)}
        for block in read_blocks(sources, bins, 0, len(bins), 1_000_000)
    )
    return write_map(path, bins, chunks)


def misses(cells: pd.DataFrame) -> pd.DataFrame:
    promised = (cells["replicates"] > 1) | (cells["cv"] <= UNREPLICATED_CV)
    too_false = promised & (cells["false_share_count"] > MOST_FALSE)
    return cells[too_false | (cells["best_count"] <= cells["best_hiccompare"])]


@click.command(help=__doc__)
@click.option("--seeds", default=3)
@click.option("--replicates", default="1,2")
@click.option("--cvs", default="0,0.05,0.1,0.2")
@click.option("--resolutions", default=",".join(GENOMES))
@click.option("--depths", default="1e8,1e9,1e10")
@click.option("-o", "--output", type=Path, help="Also write every run to this table.")
def main(
    seeds: int, replicates: str, cvs: str, resolutions: str, depths: str, output: Path | None
) -> None:
    lists = zip((int, float, str, float), (replicates, cvs, resolutions, depths), strict=True)
    rows = []
    for cell in itertools.product(*(map(kind, text.split(",")) for kind, text in lists)):
        for seed in range(seeds):
            rows.append(dict(zip(CELL, cell, strict=True)) | trial(*cell, seed))
        if output:
            pd.DataFrame(rows).to_csv(output, sep="\t", index=False)
    cells = pd.DataFrame(rows).groupby(CELL, sort=False, as_index=False).mean().round(3)
    click.echo(cells.to_string(index=False))
    if len(missed := misses(cells)):
        click.echo(f"\nMissed:\n{missed.to_string(index=False)}")
        sys.exit(1)


if __name__ == "__main__":
    main()

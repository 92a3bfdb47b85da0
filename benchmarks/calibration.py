"""False share and power of `count` on the realistic simulator, beside `hiccompare`.

    python benchmarks/calibration.py [--seeds 3] [--resolutions 5kb,25kb] [-o runs.tsv]

The grid is depth x resolution x biological CV x replicates. Depth is given as the reads that a
human genome would have. With replicates, `hiccompare` gets each condition's pooled map.
`hiccompare` runs on the first seed. Where the FDR is promised, `count` gets seeds until 0.05 and
0.10 are four standard errors apart.
Exits with 1 if a cell breaks one of the bounds in `misses`.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

import coolerdiff
from coolerdiff.evaluation.simulation import Simulation
from coolerdiff.evaluation.zoom import write_mcool
from coolerdiff.experiment.samples import open_samples
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.units import parse_bp

GENOMES = {"5kb": (7e6, 5e6), "25kb": (21e6, 14e6), "100kb": (54e6, 36e6)}
HUMAN_BP = 3.1e9
FDR, MOST_FALSE = 0.05, 0.07
MOST_ERROR, MOST_SEEDS = 0.0125, 60
UNREPLICATED_CV = 0.05  # Without replicates, calibration is promised up to this.
# With 160 reads a bin neither method finds more than a few pixels, and their order is chance.
TOO_SPARSE = ("5kb", 1e8)
# From this depth on, a threefold change of a typical loop is over five SDs of counting noise.
AMPLE_DEPTH, LEAST_FOUND = 1e10, 0.7
DEEP = 15  # hiccompare does better on pixels with this mean count, so that is shown too.
CELL = ["replicates", "cv", "resolution", "depth"]


def trial(
    replicates: int, cv: float, resolution: str, depth: float, seed: int, rival: bool = True
) -> dict:
    """One simulated experiment. `best_*` are true calls at the threshold that makes 5% false."""
    sizes, size = GENOMES[resolution], parse_bp(resolution)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        made = coolerdiff.simulate(
            folder / "maps",
            chromsizes=[int(length) for length in sizes],
            resolution=size,
            zooms=size,
            reads=round(depth * sum(sizes) / HUMAN_BP),
            replicates=replicates,
            cv=cv,
            variation=min(cv, 0.05),  # The CV is of pixels. Structures vary as in bulk replicates.
            trans=0,  # Trans pixels are not tested, and would only take time.
            loops=100,
            domains=2 + int(sum(sizes) / 20e6),
            copy_number=1,
            seed=seed,
        )
        quick = {"resolutions": size, "analyses": "pixels", "maps": False, "report": False}
        ours = coolerdiff.compare(made.reference, made.test, folder / "count", **quick)
        row = scored("count", ours, made, size)
        if not rival:
            return row
        pooled = [pool(made.reference, folder / "a.mcool"), pool(made.test, folder / "b.mcool")]
        theirs = coolerdiff.compare(*pooled, folder / "z", method="hiccompare", **quick)
        row |= scored("hiccompare", theirs, made, size)
        ranked, other = (candidates(result, made, size) for result in (ours, theirs))
    deep = other[other.filter(like="normalized_").mean(axis=1) >= DEEP]
    return row | {
        "best_count": most_true(ranked, "pvalue"),
        # hiccompare adjusts within diagonals, so its p and q rank differently.
        "best_hiccompare": max(most_true(other, "pvalue"), most_true(other, "qvalue")),
        "best_hiccompare_deep": most_true(deep, "pvalue"),
    }


def scored(name: str, result: coolerdiff.Result, made: Simulation, resolution: int) -> dict:
    score = made.score(result.calls(), resolution)
    row = {"true": score.true_calls, "false_share": score.false_share}
    return {
        f"{k}_{name}": x for k, x in (row | {"calls": score.calls, "found": score.found}).items()
    }


def candidates(result: coolerdiff.Result, made: Simulation, resolution: int) -> pd.DataFrame:
    """The tested pixels, and whether each would be a `true` call."""
    table = result.table()
    return table.assign(true=made.is_true(table, resolution))


def most_true(table: pd.DataFrame, column: str) -> int:
    """The most true calls that any threshold on `column` gives while at most 5% are false."""
    by_threshold = table.groupby(column)["true"].agg(["sum", "size"]).cumsum()
    allowed = by_threshold["sum"] >= (1 - FDR) * by_threshold["size"]
    return int(by_threshold["sum"][allowed].to_numpy().max(initial=0))


def pool(paths: list[Path], path: Path) -> Path:
    if len(paths) == 1:
        return paths[0]
    sources = [sample.finest for sample in open_samples(paths)]
    bins = sources[0].bins
    chunks = (
        {"bin1_id": block.rows(), "bin2_id": block.cols, "count": block.counts.sum(axis=1)}
        for block in read_blocks(sources, bins, 0, len(bins), 1_000_000)
    )
    write_mcool(path, bins, [], chunks)
    return path


def summarized(runs: list[dict]) -> pd.DataFrame:
    """The means of each cell, and the standard `error` of its false share."""
    by_cell = pd.DataFrame(runs).groupby(CELL, sort=False)
    seeds, calls = by_cell.size(), by_cell["calls_count"].sum().clip(lower=1)
    # A few seeds may agree by luck, but no share is more exact than a binomial.
    error = np.fmax(by_cell["false_share_count"].sem(), np.sqrt(FDR * (1 - FDR) / calls))
    return by_cell.mean().assign(seeds=seeds, error=error).reset_index()


def is_sparse(cells: pd.DataFrame) -> pd.Series:
    return (cells["resolution"] == TOO_SPARSE[0]) & (cells["depth"] <= TOO_SPARSE[1])


def is_promised(cells: pd.DataFrame) -> pd.Series:
    return (cells["replicates"] > 1) | (cells["cv"] <= UNREPLICATED_CV)


def needs_seeds(cells: pd.DataFrame) -> pd.Series:
    """With next to no calls it would take hundreds, so the sparsest cells get no more."""
    return is_promised(cells) & ~is_sparse(cells) & (cells["error"] > MOST_ERROR)


def misses(cells: pd.DataFrame) -> pd.DataFrame:
    bound = np.where(is_sparse(cells), FDR + 3 * cells["error"], MOST_FALSE)
    too_false = is_promised(cells) & (cells["false_share_count"] > bound)
    beaten = ~is_sparse(cells) & (cells["best_count"] <= cells["best_hiccompare"])
    ample = (cells["depth"] >= AMPLE_DEPTH) & (cells["cv"] <= UNREPLICATED_CV)
    return cells[
        needs_seeds(cells) | too_false | beaten | (ample & (cells["found_count"] < LEAST_FOUND))
    ]


@click.command(help=__doc__)
@click.option("--seeds", default=3, help="The least number for each cell.")
@click.option("--designs", default="1:0,1:0.05,1:0.1,1:0.2,2:0.05,2:0.2", help="REPLICATES:CV")
@click.option("--resolutions", default=",".join(GENOMES))
@click.option("--depths", default="1e8,1e9,1e10")
@click.option("-o", "--output", type=Path, help="Also write every run to this table.")
def main(seeds: int, designs: str, resolutions: str, depths: str, output: Path | None) -> None:
    lists = (text.split(",") for text in (designs, resolutions, depths))
    rows: list[dict] = []
    for design, resolution, depth in itertools.product(*lists):
        replicates, cv = design.split(":")
        cell, own = (int(replicates), float(cv), resolution, float(depth)), []
        while len(own) < seeds or (len(own) < MOST_SEEDS and needs_seeds(summarized(own)).any()):
            run = trial(*cell, seed=len(own), rival=not own)
            own.append(dict(zip(CELL, cell, strict=True)) | run)
        rows += own
        if output:
            pd.DataFrame(rows).to_csv(output, sep="\t", index=False)
    cells = summarized(rows)
    click.echo(cells.round(3).to_string(index=False))
    if len(missed := misses(cells)):
        click.echo(f"\nMissed:\n{missed.round(3).to_string(index=False)}")
        sys.exit(1)


if __name__ == "__main__":
    main()

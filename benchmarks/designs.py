"""How the cost of a comparison grows with the samples, paired by donor and not.

    python benchmarks/designs.py [--samples 6,20,40,60]

The maps are one simulated chromosome, and only pixels are tested. Exits with 1 if pairing makes a
run more than 1.5 times as slow, or if the cost per sample more than doubles along the list.
"""

import sys
import tempfile
import time
from pathlib import Path

import click
import pandas as pd

import coolerdiff

MOST_FOR_PAIRING, MOST_GROWTH = 1.5, 2
FORMULAS = {"unpaired": "~ condition", "paired": "~ donor + condition"}


def cost(sheet: pd.DataFrame, formula: str) -> tuple[float, int]:
    """CPU seconds, and the pixels tested."""
    started = time.process_time()
    result = coolerdiff.compare(
        samples=sheet,
        design=formula,
        contrast=("condition", "reference", "test"),
        resolutions="25kb",
        analyses="pixels",
        maps=False,
        report=False,
    )
    return time.process_time() - started, result.level()["tested"]


@click.command()
@click.option("--samples", default="6,20,40,60", show_default=True)
def main(samples: str) -> None:
    sizes = sorted(map(int, samples.split(",")))
    with tempfile.TemporaryDirectory() as folder:
        made = coolerdiff.simulate(
            Path(folder, "maps"),
            chromsizes=[25_000_000],
            resolution=25_000,
            zooms=25_000,
            reads=3_000_000,
            replicates=sizes[-1] // 2,
            trans=0,
        )
        sheet = pd.DataFrame(
            {"sample": f"{side}{donor}", "path": path, "condition": side, "donor": f"d{donor}"}
            for donor, pair in enumerate(zip(made.reference, made.test, strict=True))
            for side, path in zip(("reference", "test"), pair, strict=True)
        )
        cost(sheet[:4], FORMULAS["paired"])  # Imports and compiled kernels are loaded once.
        rows = {}
        for n in sizes:
            costs = {name: cost(sheet[:n], formula) for name, formula in FORMULAS.items()}
            rows[n] = {name: own[0] for name, own in costs.items()} | {"tested": costs["paired"][1]}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("samples")
    click.echo(f"CPU seconds\n{table.round(1)}")
    per_sample = table["paired"] / table.index
    slow = (table["paired"] > MOST_FOR_PAIRING * table["unpaired"]).any()
    sys.exit(int(slow or per_sample.iloc[-1] > MOST_GROWTH * per_sample.iloc[0]))


if __name__ == "__main__":
    main()

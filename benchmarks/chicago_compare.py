"""Recall, false calls and CPU time of `chicago compare`. Exits with 1 if a bound is broken.

python benchmarks/chicago_compare.py $COOLERDIFF_TEST_DATA/chicago
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
from measure import COOLERDIFF, measure

from coolerdiff import chicago

# The simulator belongs to the tests.
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from chicago.conditions import SHAPES, Conditions, score

LEAST_RECALL, MOST_FALSE, MOST_NULL_CALLS = {3: 0.9, 2: 0.75}, 0.07, 3
# Of Chicdiff 0.6 on the same files, with the CHiCAGO runs that it needs.
CHICDIFF_CPU = {3: 95, 2: 80}
Finding = tuple[str, bool]


@click.command()
@click.argument("data", type=Path)
@click.option("--seeds", default=3, help="Simulations of each shape of peak.")
def main(data: Path, seeds: int) -> None:
    kept = []
    with tempfile.TemporaryDirectory() as name:
        for findings in (stored(data, Path(name)), simulated(seeds, Path(name))):
            for text, holds in findings:
                print(text if holds else f"{text}  BROKEN", flush=True)
                kept.append(holds)
    sys.exit(not all(kept))


def stored(data: Path, folder: Path) -> Iterator[Finding]:
    design, source = data / "simulated/design", data / "two_conditions"
    truth = pd.read_csv(source / "truth.tsv", sep="\t")
    a, b = ([source / f"{side}{k}.chinput.gz" for k in (1, 2, 3)] for side in "ab")
    yield null("a1 against a2, a3", a[:1], a[1:], design)
    mouse = sorted(data.glob("unittest/input/*.chinput"))
    yield null("two mouse replicates", mouse[:1], mouse[1:], data / "unittest/design")
    halved = halve(a[1:], folder)
    yield null("30 baits halved, a1 against a2, a3", a[:1], halved, design, most=0)
    yield null("30 baits halved, a1 against a2", a[:1], halved[:1], design, most=0)
    for n in (3, 2):
        sides = (",".join(map(str, side[:n])) for side in (a, b))
        cost = measure(
            *COOLERDIFF, "chicago", "compare", *sides, "--design", design, "-fo", folder / "out"
        )
        peaks = chicago.Comparison(folder / "out").interactions()
        yield accuracy("stored", n, *score(peaks, truth))
        yield f"stored, {n} v {n}: {cost}", cost.cpu <= CHICDIFF_CPU[n] / 5


def simulated(seeds: int, folder: Path) -> Iterator[Finding]:
    """Means over the seeds, since the false share of one run scatters by some 1.5 points."""
    for number, shape in enumerate(SHAPES):
        scores: dict[int, list] = {3: [], 2: [], 1: []}
        for seed in range(number * seeds, (number + 1) * seeds):
            world, own = Conditions(seed, shape, baits=200, fragments=2500), folder / str(seed)
            paths = world.save(own, **{f"s{k}": world.sample(k >= 3) for k in range(6)})
            for n, found in scores.items():
                result = chicago.compare(paths[:n], paths[3 : 3 + n], own / "design", report=False)
                found.append(score(result.interactions(), world.truth))
        yield from (accuracy(shape, n, *np.mean(found, axis=0)) for n, found in scores.items())


def accuracy(name: str, n: int, recall: float, false: float) -> Finding:
    holds = n == 1 or (recall >= LEAST_RECALL[n] and false <= MOST_FALSE)
    return f"{name}, {n} v {n}: recall {recall:.3f}, false {false:.3f}", holds


def null(
    name: str, a: list[Path], b: list[Path], design: Path, most: int = MOST_NULL_CALLS
) -> Finding:
    peaks = chicago.compare(a, b, design, report=False).info["peaks"]
    calls = peaks["gained"] + peaks["lost"]
    return f"{name}: {calls} calls of {peaks['tested']:,} peaks", calls <= most


def halve(paths: list[Path], folder: Path) -> list[Path]:
    """Copies in which every tenth bait keeps half of its reads."""
    rng, baits = np.random.default_rng(0), None
    for path in paths:
        rows = pd.read_csv(path, sep="\t", comment="#", dtype={"distSign": "Int64"})
        baits = rows["baitID"].unique()[::10] if baits is None else baits
        rows["N"] = rng.binomial(rows["N"], np.where(rows["baitID"].isin(baits), 0.5, 1))
        rows.to_csv(folder / path.stem, sep="\t", index=False, na_rep="NA")
    return [folder / path.stem for path in paths]


if __name__ == "__main__":
    main()

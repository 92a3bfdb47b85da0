"""Noisy maps, hot pixels and bad samples, made from the public data.

Run it with COOLERDIFF_TEST_DATA set. It prints each figure, and fails if one breaks its bound.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cooler
import numpy as np
import pandas as pd

import coolerdiff

DATA = Path(os.environ["COOLERDIFF_TEST_DATA"], "hic")
AUXIN, CELLS = "hct116_auxin_chr1_500kb", "gm12878_imr90_chr1_100kb"
FOLDER = tempfile.TemporaryDirectory()
rng = np.random.default_rng(0)
broken: list[str] = []


def maps(folder: str, names: str) -> list[Path]:
    return [DATA / folder / f"{name}.cool" for name in names.split()]


def altered(source: Path, counts: Callable[[pd.DataFrame], np.ndarray]) -> Path:
    clr = cooler.Cooler(str(source))
    pixels = clr.pixels()[:]
    pixels["count"] = counts(pixels)
    path = Path(tempfile.mkdtemp(dir=FOLDER.name), f"altered_{source.name}")
    cooler.create_cooler(str(path), clr.bins()[:].iloc[:, :3], pixels[pixels["count"] > 0])
    return path


def compare(reference: Path | list[Path], test: Path | list[Path], size: int = 0):
    size = size or cooler.Cooler(str(np.ravel(reference)[0])).binsize
    quick = {"analyses": "pixels", "maps": False, "report": False, "nproc": 1}
    return coolerdiff.compare(reference, test, resolutions=size, **quick)


def check(label: str, value: float, low: float, high: float, more: str = "") -> None:
    print(f"{label:48}{value:10.4g}  in [{low:g}, {high:g}]  {more}", flush=True)
    if not low <= value <= high:
        broken.append(label)


def described(result: coolerdiff.Result) -> str:
    level = result.level()
    return f"φ {level['duplication']:.2f}, CV {level['pixel_cv']:.1%}, {level['hot_pixels']} hot"


def called(result: coolerdiff.Result) -> set[tuple[int, int]]:
    calls = result.calls()
    return set(zip(calls["start1"], calls["start2"], strict=True))


def noisy_pairs() -> None:
    pair = maps("gm12878_chr22_50kb", "primary replicate")
    changes = {
        "half of the reads duplicates": (pair, lambda p: p["count"] + rng.poisson(p["count"])),
        "counts times 3": (pair, lambda p: 3 * p["count"]),
        "a CV of 20% per pixel": (
            pair[:1] * 2,
            lambda p: rng.poisson(p["count"] * rng.gamma(25, 1 / 25, len(p))),
        ),
    }
    pairs = {"as it is": pair}
    pairs |= {label: [altered(s, how) for s in own] for label, (own, how) in changes.items()}
    for label, own in pairs.items():
        result = compare(*own)
        check(f"Calls, GM12878, {label}", len(result.calls()), 0, 20, described(result))

    coarse = [Path(FOLDER.name, name) for name in ("r1.cool", "r2.cool")]
    for source, path in zip(maps("hesc_chr12_40kb", "r1 r2"), coarse, strict=True):
        cooler.coarsen_cooler(str(source), str(path), 10, chunksize=10**7)
    result = compare(*coarse)
    check("Calls, hESC summed to 400 kb", len(result.calls()), 0, 20, described(result))
    for pools in (
        maps("cortex_1Mb", "MG_21yr_190315 MG_29yr_190315"),
        maps("cell_cycle_trans_1Mb", "1CDX1_pool1 1CDX1_pool2"),
    ):
        result = compare(*pools)
        share = len(result.calls()) / result.level()["tested"]
        check(f"Share called, pools of {pools[0].parent.name}", share, 0, 0.03, described(result))


def hot_pixels() -> None:
    def with_piles(pixels: pd.DataFrame) -> np.ndarray:
        counts = pixels["count"].to_numpy().copy()
        far = np.flatnonzero(pixels["bin2_id"] - pixels["bin1_id"] > 100)
        counts[rng.choice(far, 20, replace=False)] += np.geomspace(300, 30_000, 20).astype(int)
        return counts

    reference, test = maps(AUXIN, "HIC001 HIC008")
    before, after = compare(reference, test), compare(reference, altered(test, with_piles))
    ratio = len(after.calls()) / len(before.calls())
    check("Calls with 20 hot pixels, over those without", ratio, 0.95, 1.05, described(after))


def bad_samples() -> None:
    untreated, treated = maps(AUXIN, "HIC001 HIC002 HIC004"), maps(AUXIN, "HIC008 HIC009 HIC012")
    failed = altered(
        maps(AUXIN, "HIC002")[0], lambda p: rng.binomial(p["count"], 1400 / p["count"].sum())
    )
    before = compare(untreated, treated)
    first, second = called(before), called(compare(untreated, [*treated, failed]))
    check("Jaccard index with a failed library", len(first & second) / len(first | second), 0.95, 1)
    check("Samples named, rightly labelled", len(before.level()["closer_to"]), 0, 0)
    named = compare([*untreated, treated[0]], treated[1:]).level()["closer_to"]
    check("Only the sample on the wrong side is named", list(named) == ["HIC008"], 1, 1)


def unequal_depth() -> None:
    def thinned(path: Path) -> Path:
        return altered(path, lambda p: rng.binomial(p["count"], 0.1))

    first, second = maps("gm12878_chr22_50kb", "primary replicate")
    batches = maps("hct116_chr22_100kb", "r1 r4 r2 r5")
    for label, result in {
        "1 against 1": compare(first, thinned(second)),
        "2 against 2": compare(batches[:2], [thinned(path) for path in batches[2:]]),
    }.items():
        table = result.table()
        bands = np.log2((table["start2"] - table["start1"]) // result.resolution).astype(int)
        means = table["log2fc"].groupby(bands).agg(["mean", "size"]).query("size >= 300")["mean"]
        check(f"Largest mean log2fc of a band at 1:10, {label}", means.abs().max(), 0, 0.05)


if __name__ == "__main__":
    for part in (noisy_pairs, hot_pixels, bad_samples, unequal_depth):
        part()
    sys.exit(f"Out of bounds: {'; '.join(broken)}" if broken else 0)

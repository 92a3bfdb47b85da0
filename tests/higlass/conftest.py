from dataclasses import dataclass

import maps
import numpy as np
import pandas as pd
import pytest

import coolerdiff

# Not in the order of their names, and no whole number of bins long.
CHROMSIZES = {
    'z <b>&amp;"1': 1_507_000,
    "a.'2'": 903_000,
    "<img src=x onerror=alert(1)>": 1_204_000,
}
NAMES = ["<i>wt&amp; {test} 1.0", 'ko "x" <script>\'']
FIRST, SECOND, THIRD = CHROMSIZES
GENES = pd.DataFrame(
    [
        (FIRST, 310_000, 345_000, "Sox2", "+"),
        (THIRD, 560_000, 625_000, "<b>odd</b>", "-"),
        (SECOND, 700_000, 720_000, "Quiet1", "+"),
    ],
    columns=["chrom", "start", "end", "name", "strand"],
)


@dataclass(frozen=True)
class Change:
    """A square of 6 by 6 bins, whose first bins are ``row`` and ``column`` of a chromosome."""

    chrom: int
    row: int
    column: int
    fold: float

    def position(self, bin_in_chrom):
        """Where a bin starts on HiGlass' axis."""
        return sum(list(CHROMSIZES.values())[: self.chrom]) + bin_in_chrom * maps.RESOLUTION


CHANGES = [Change(0, 30, 50, 4), Change(0, 90, 98, 1 / 5), Change(1, 20, 28, 1 / 5)]
CHANGES += [Change(2, 60, 75, 10)]


@pytest.fixture(scope="session")
def changes():
    return CHANGES


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    means = maps.intensity(CHROMSIZES, depth=8000)
    firsts = np.cumsum([0, *(-(-size // maps.RESOLUTION) for size in CHROMSIZES.values())])
    changed = means.copy()
    for change in CHANGES:
        row, column = firsts[change.chrom] + np.array([change.row, change.column])
        changed[row : row + 6, column : column + 6] *= change.fold
    return [
        maps.write_cool(folder / f"{seed}.cool", maps.sparse(maps.draw(mean, seed)), CHROMSIZES)
        for seed, mean in enumerate([means, changed])
    ]


@pytest.fixture(scope="session")
def result(pair, tmp_path_factory):
    """Planted changes, under names that look like markup, in a folder that has been moved."""
    folder = tmp_path_factory.mktemp("result")
    options = {"names": NAMES, "resolutions": [10_000, 20_000], "report": False}
    coolerdiff.compare(*pair, folder / "first", genes=GENES, **options)
    return coolerdiff.Result((folder / "first").rename(folder / "moved & <renamed> 1.0"))


@pytest.fixture(scope="session")
def quiet_result(pair, tmp_path_factory):
    """No calls, and no maps."""
    folder = tmp_path_factory.mktemp("quiet") / "out"
    return coolerdiff.compare(*pair, folder, min_lfc=8, maps=False, report=False)

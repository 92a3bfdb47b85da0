"""Calls and normalized maps of public data, beside each map's own balancing by cooler.

``pytest -rP`` prints the figures.
"""

import importlib.util
import shutil
from typing import NamedTuple

import cooler
import numpy as np
import pytest
from ice import over_expected, plain_ice
from regions import distances
from support import need

import coolerdiff

pytestmark = pytest.mark.slow
# The folder, its two maps, and the distance up to which a call is near.
PAIRS = [
    ("gm12878_imr90_chr1_100kb", "GM12878_1 IMR90_1", 1_000_000),
    ("hct116_auxin_chr1_500kb", "HIC001 HIC008", 5_000_000),
    ("foxp1_5kb", "GM12878 IMR90", 100_000),
]


class Pair(NamedTuple):
    result: coolerdiff.Result
    balanced: list[cooler.Cooler]
    normalized: list[cooler.Cooler]
    near: int


@pytest.fixture(scope="module", params=PAIRS, ids=lambda pair: pair[0])
def pair(request, data, tmp_path_factory):
    (folder, names, near), here = request.param, tmp_path_factory.mktemp("ice")
    paths = [
        shutil.copyfile(data / "hic" / folder / f"{n}.cool", here / f"{n}.cool")
        for n in names.split()
    ]
    balanced = [cooler.Cooler(str(path)) for path in paths]
    # A bin that is masked in one map alone would itself change the insulation around it.
    masked = np.isnan(sum(cooler.balance_cooler(clr, tol=1)[0] for clr in balanced))
    for clr in balanced:
        cooler.balance_cooler(
            clr, mad_max=0, blacklist=np.flatnonzero(masked), store=True, tol=1e-4
        )
    size = balanced[0].binsize
    result = coolerdiff.compare(
        *paths, here / "out", resolutions=size, analyses="pixels", report=False
    )
    normalized = [cooler.Cooler(f"{path}::resolutions/{size}") for path in result.maps.values()]
    return Pair(result, balanced, normalized, near)


def test_calls_have_the_size_that_balanced_maps_show(pair):
    table = pair.result.table().sort_values("pvalue", ignore_index=True)
    calls = table[(table["qvalue"] <= 0.05) | (table.index < 200)]
    i, j = (calls[f"start{n}"].to_numpy() // pair.result.resolution for n in "12")
    reference, test = (over_expected(clr, 0.5)[i, j] for clr in pair.balanced)
    calls = calls.assign(ice=np.log2(test / reference)).dropna(subset="ice")
    top, near = calls.nsmallest(200, "pvalue"), calls[calls.start2 - calls.start1 <= pair.near]
    size = top["log2fc"].abs().median() / top["ice"].abs().median()
    unsupported = np.mean(near["ice"] * np.sign(near["log2fc"]) < 0.2)
    print(f"{len(pair.result.calls())} calls; the top 200 are {size:.2f} times ICE's size")
    print(f"{unsupported:.1%} of {len(near)} near ones lack ICE's support")
    assert 1 / 1.1 <= size <= 1.1
    assert len(near) >= 20 and unsupported <= 0.02


def test_normalized_maps_are_balanced(pair):
    for clr in pair.normalized:
        matrix = clr.matrix()[:]
        sums = np.nansum(matrix * (distances(len(matrix)) >= 2), axis=0)
        low, high = np.quantile(sums[sums > 0], [0.01, 0.99])
        print(f"98% of the row sums lie between {low:.2f} and {high:.2f}")
        assert low >= 0.85 and high <= 1.18


@pytest.mark.cooltools
@pytest.mark.filterwarnings("ignore::FutureWarning:cooltools")
def test_insulation_and_compartments_change_as_in_balanced_maps(pair):
    need(importlib.util.find_spec("cooltools"), "cooltools")
    import cooltools

    window = 10 * pair.result.resolution
    scores = [
        cooltools.insulation(clr, [window])[f"log2_insulation_score_{window}"].to_numpy()
        for clr in (*pair.balanced, *pair.normalized)
    ]
    changes = np.array([scores[1] - scores[0], scores[3] - scores[2]])
    ice, ours = changes[:, np.isfinite(changes).all(axis=0)]
    correlation, spread = np.corrcoef(ice, ours)[0, 1], ours.std() / ice.std()
    print(f"insulation: correlation {correlation:.3f}, at {spread:.2f} times ICE's spread")
    assert correlation >= 0.9 and spread <= 1.25

    if sum(pair.result.chromsizes.values()) < 10_000_000:
        return
    vectors = [cooltools.eigs_cis(clr, n_eigs=1)[1]["E1"].to_numpy() for clr in pair.balanced]
    strengths = []
    for clr, vector in zip((*pair.balanced, *pair.normalized), 2 * vectors, strict=True):
        vector = vector * np.sign(np.nansum(vector * vectors[0]))
        low, high = np.nanquantile(vector, [0.2, 0.8])
        matrix = np.where(distances(len(vector)) >= 3, over_expected(clr), np.nan)
        strengths.append([np.nanmean(matrix[np.ix_(k, k)]) for k in (vector < low, vector > high)])
    print(f"like with like, by ICE and normalized: {np.round(strengths, 2).tolist()}")
    ice, ours = np.diff(np.log(strengths), axis=0)[::2]
    np.testing.assert_allclose(ours, ice, atol=0.04)


@pytest.mark.parametrize("libraries", ["1 1", "1 2", "2 1", "2 2", "12 12"])
def test_no_block_of_the_diagonal_departs_from_balanced_maps(data, tmp_path, libraries):
    sides = [
        [data / "hic" / "gm12878_imr90_chr1_100kb" / f"{line}_{n}.cool" for n in numbers]
        for line, numbers in zip(("GM12878", "IMR90"), libraries.split(), strict=True)
    ]
    result = coolerdiff.compare(
        *sides, tmp_path / "out", resolutions=100_000, analyses="pixels", report=False, maps=False
    )
    table, usable = result.table(), np.isfinite(result.bin_column("log2_factor_ratio", 100_000))
    i, j = (table[f"start{n}"].to_numpy() // 100_000 for n in "12")
    reference, test = (
        np.mean([plain_ice(p, usable)[i, j] for p in side], axis=0) for side in sides
    )
    table = table.assign(ice=np.log2(test / reference), block=i // 40)
    inside = table[table["start2"] // 4_000_000 == table["block"]].groupby("block")
    blocks = inside[["log2fc", "ice"]].median()[inside.size() >= 50]
    worst = (blocks["log2fc"] - blocks["ice"]).abs().max()
    top = table.nsmallest(200, "pvalue")
    size = top["log2fc"].abs().median() / top["ice"].abs().median()
    print(f"{len(blocks)} blocks are within {worst:.2f}; the top 200 are {size:.2f} times ICE's")
    domain = table.query("start1 >= 187e6 and start2 < 191e6")[["log2fc", "ice"]].median()
    print(f"chr1:187-191 Mb reads {domain['log2fc']:.2f}, and {domain['ice']:.2f} by ICE")
    assert abs(domain["log2fc"] - domain["ice"]) <= 0.2
    assert len(blocks) >= 50 and worst <= 0.2
    assert 1 / 1.1 <= size <= 1.1

"""What ``compare`` makes of pools of single cells."""

import numpy as np
import pandas as pd
import pytest
from maps import draw, intensity, sparse, write_cool

import coolerdiff
from coolerdiff.experiment.contrasts import Contrast, Group
from coolerdiff.experiment.sheet import Sheet
from coolerdiff.experiment.study import ask
from coolerdiff.result.tables import TABLES
from coolerdiff.stats.pools import pool_weights, pooled_variance
from coolerdiff.stats.scores import Scores

QUICK = {"maps": False, "report": False}


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Two random pools of each of two types."""
    folder = tmp_path_factory.mktemp("pools")
    paths = [write_cool(folder / f"{k}.cool", sparse(draw(intensity(), k))) for k in range(4)]
    columns = {"sample": ["a1", "a2", "b1", "b2"], "path": list(map(str, paths))}
    return pd.DataFrame(columns | {"type": list("aabb"), "cells": 20, "pool_of": list("aabb")})


def compared(sheet):
    return coolerdiff.compare(
        samples=sheet, contrast=("type", "a", "b"), resolutions="20kb", analyses="pixels", **QUICK
    )


@pytest.mark.slow
def test_the_summary_says_what_random_pools_do_not_show(sheet):
    assert "may not hold for another donor" in compared(sheet).summary()
    assert "another donor" not in compared(sheet.drop(columns="pool_of")).summary()
    assert "pool --split" in compared(sheet[::2]).summary()


@pytest.mark.slow
def test_beside_true_replicates_random_pools_are_summed_again(sheet, tmp_path):
    result = compared(sheet.assign(pool_of=["a", "a", "", ""]))
    assert list(result.samples) == ["a", "b1", "b2"]
    assert "summed into one sample: a (2 files)" in result.summary()
    again = coolerdiff.retest(result, tmp_path / "again", report=False)
    pd.testing.assert_frame_equal(again.table(), result.table())


@pytest.mark.parametrize(("pool_of", "ratio"), [(list("aabb"), 5), ([""] * 4, 3)])
def test_only_random_pools_weigh_as_their_cells(sheet, pool_of, ratio):
    read = Sheet.read(sheet.assign(cells=[10, 10, 50, 50], pool_of=pool_of))
    weights = pool_weights(ask(read, (None, [("type", "a", "b")], None)).contrasts)
    assert weights / weights[0] == pytest.approx([1, 1, ratio, ratio])


def test_rows_of_zeros_do_not_make_pools_look_quieter():
    values = np.random.default_rng(0).normal(0, 3, (200, 2))
    contrast = Contrast(Group("a", (0,)), Group("b", (1,)), cells=(10, 50))
    plain, padded = (
        pooled_variance(Scores(own, np.ones_like(own)), contrast)[0][:200]
        for own in (values, np.vstack([values, 0 * values]))
    )
    assert padded == pytest.approx(plain)


@pytest.mark.parametrize(
    ("cells", "counted"),
    [([3, 40, 5, 6], (3, 40, 5, 6)), (["HeLa", "293", "K562", "K562"], ()), ([10**6] * 4, ())],
)
def test_cell_lines_and_bulk_libraries_are_no_pools(sheet, cells, counted):
    assert Sheet.read(sheet.assign(cells=cells)).n_cells == counted


def calls(result):
    tables = (x for x in TABLES.values() if (result.path / x.at(result.resolution)).exists())
    return {x.name: int(result.read(x)["qvalue"].le(0.05).sum()) for x in tables if x.effect}


def test_two_pools_are_recognized_without_a_sheet(data):
    pair = (data / f"hic/cortex_1Mb/Astro_21yr_{batch}.cool" for batch in (190305, 190315))
    result = coolerdiff.compare(*pair, resolutions="1Mb", **QUICK)
    assert "pools of single cells" in result.summary()
    assert max(calls(result).values()) <= 20


@pytest.mark.slow
@pytest.mark.parametrize(
    ("share", "split", "most"), [(1 / 2, None, 0), (1 / 6, None, 1), (1 / 6, 2, 1)]
)
def test_random_splits_of_one_type_seldom_give_calls(data, tmp_path, share, split, most):
    cells, runs = pd.read_csv(data / "single_cells/cortex_cells.tsv", sep="\t"), []
    for seed in range(20):
        own, folder = cells[cells["cell_type"] == ["Astro", "MG"][seed % 2]], tmp_path / str(seed)
        first = np.random.default_rng(seed).permutation(len(own)) < share * len(own)
        own = own.assign(side=np.where(first, "a", "b"))
        coolerdiff.pool(
            data / "single_cells/cortex.scool", folder, cells=own, by="side", split=split
        )
        result = coolerdiff.compare(
            samples=folder / "samples.tsv", contrast=("side", "a", "b"), resolutions="1Mb", **QUICK
        )
        runs.append(calls(result))
    with_calls = pd.DataFrame(runs).gt(0).sum()
    print(with_calls.to_dict())
    assert with_calls.max() <= most

"""A corner of the grid in benchmarks/calibration.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

grid = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks/calibration.py"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("replicates", "cv", "resolution", "depth"),
    [(1, 0.05, "25kb", 1e9), (1, 0.05, "100kb", 1e8), (2, 0.2, "100kb", 1e8)],
)
def test_count_is_calibrated_and_beats_hiccompare(replicates, cv, resolution, depth):
    runs = pd.DataFrame([grid.trial(replicates, cv, resolution, depth, seed) for seed in range(3)])
    mean = runs.mean()
    assert mean["false_share_count"] <= grid.MOST_FALSE
    assert mean["true_count"] > 50
    assert mean["best_count"] > max(mean["best_hiccompare"], mean["best_hiccompare_deep"])


@pytest.mark.slow
def test_two_noisy_maps_fool_hiccompare_and_not_count():
    mean = pd.DataFrame([grid.trial(1, 0.2, "25kb", 1e9, seed) for seed in range(3)]).mean()
    assert mean["false_share_hiccompare"] > 0.2
    assert mean["false_share_count"] <= grid.MOST_FALSE
    assert mean["true_count"] > 3 * mean["true_hiccompare"]


def test_most_true_takes_the_best_threshold_and_does_not_split_ties():
    true = [False] + [True] * 25 + [True, False]
    assert grid.most_true(pd.DataFrame({"p": range(28), "true": true}), "p") == 26
    assert grid.most_true(pd.DataFrame({"p": [*range(27), 26], "true": true}), "p") == 25
    assert grid.most_true(pd.DataFrame({"p": [0, 1], "true": [False, True]}), "p") == 0


@pytest.mark.parametrize(
    ("changes", "missed"),
    [
        ({}, False),
        ({"false_share_count": 0.08}, True),
        ({"error": 0.03}, True),
        ({"false_share_count": 0.08, "error": 0.03, "depth": 1e8}, False),
        ({"false_share_count": 0.2, "error": 0.03, "depth": 1e8}, True),
        ({"false_share_count": 0.3, "cv": 0.1}, False),
        ({"false_share_count": 0.08, "cv": 0.2, "replicates": 2}, True),
        ({"best_hiccompare": 9}, True),
        ({"best_hiccompare": 9, "depth": 1e8}, False),
        ({"found_count": 0.5}, True),
        ({"found_count": 0.5, "depth": 1e9}, False),
    ],
)
def test_a_cell_is_missed_only_if_it_breaks_a_bound(changes, missed):
    cell = {"replicates": 1, "cv": 0.05, "resolution": "5kb", "depth": 1e10, "error": 0.005}
    cell |= {"false_share_count": 0.05, "found_count": 0.9, "best_count": 9, "best_hiccompare": 1}
    assert len(grid.misses(pd.DataFrame([cell | changes]))) == missed

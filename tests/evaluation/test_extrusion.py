import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csgraph

import coolerdiff
from coolerdiff.errors import InputError
from coolerdiff.evaluation.extrusion import STEP_BP, add_contacts, conformations
from coolerdiff.evaluation.settings import Extrusion
from coolerdiff.io.bins import Bins

SMALL = {"model": "extrusion", "resolution": "20kb", "zooms": "20kb", "replicates": 1}
SMALL |= {"chromsizes": "16Mb", "reads": "100k", "cells": 500}


def sites(*rows):
    return pd.DataFrame(
        rows, columns=["position", "direction", "reference", "test"], dtype=float
    ).astype({"position": int})


def cells(table, side=0, lengths=(3_000_000,), **options):
    bins = Bins({f"chr{k}": n for k, n in enumerate(lengths)}, 10_000)
    return list(conformations(table, bins, Extrusion(**options), side))


@pytest.mark.parametrize("seed", range(4))
def test_contacts_follow_the_shortest_path(seed):
    left, right = cells(sites(), cells=10, cohesin_spacing="80kb", seed=seed)[-1]
    points = np.sort(np.random.default_rng(seed).uniform(0, 600, 150))
    nodes = np.r_[points, left + 0.5, right + 0.5]
    graph = np.abs(np.subtract.outer(nodes, nodes))
    legs = len(points) + np.arange(len(left))
    graph[legs, legs + len(left)] = 1e-7
    path = csgraph.shortest_path(graph, directed=False)
    band = np.zeros((len(points), 60), np.float32)
    add_contacts(band, points, left, right, 3.0)
    for d in range(60):
        expected = (np.diagonal(path[:150, :150], d) + 3) ** -1.5
        np.testing.assert_allclose(band[: 150 - d, d], expected, rtol=1e-3)


def test_cohesins_have_the_number_and_lifetime_asked_for():
    options = {"lengths": [200_000_000], "cohesin_spacing": "10Mb", "processivity": "200kb"}
    options |= {"cells": 300, "plant": "cohesin=0.5,wapl=0.5"}
    for side, number, size in ((0, 20, 200_000), (1, 10, 400_000)):
        found = cells(sites(), side, **options)
        assert np.mean([len(left) for left, _ in found]) == pytest.approx(number, rel=0.1)
        loops = np.concatenate([right - left for left, right in found])
        assert loops.mean() * STEP_BP == pytest.approx(size, rel=0.1)


def test_a_site_stops_cohesin_from_one_side_and_a_chromosome_s_end_from_both():
    table = sites((1_000_000, 1, 1, 0))
    step, end = 1_000_000 // STEP_BP, 2_000_000 // STEP_BP
    held = []
    for side in range(2):
        found = cells(table, side, lengths=[2_000_000, 1_000_000], cells=300)
        left, right = np.concatenate(found, axis=1)
        assert not np.any((left <= end) & (right >= end))
        held.append([np.sum(left == step), np.sum(right == step)])
    assert held[0][0] > 150
    assert max(held[0][1], *held[1]) < 15


@pytest.mark.slow
def test_edits_change_their_own_stripes_and_nothing_far_away(tmp_path):
    plant = "ctcf_deleted=1,ctcf_inverted=1,ctcf_added=1"
    made = coolerdiff.simulate(tmp_path / "sim", **SMALL, plant=plant)
    stripes = made.structures["stripes"]
    changes = stripes.query("edit != 'none'").groupby("edit")["change"].agg(sorted).to_dict()
    assert changes == {
        "ctcf_added": ["gained"],
        "ctcf_deleted": ["lost"],
        "ctcf_inverted": ["gained", "lost"],
    }
    edited = stripes.query("edit != 'none'")["anchor"].to_numpy()
    far = np.abs(np.subtract.outer(stripes["anchor"].to_numpy(), edited)).min(axis=1) > 1_500_000
    assert far.sum() > 10
    assert stripes["log2fc"][far].abs().max() < 0.03
    assert "1 deleted site" in made.summary()
    assert (made.path / "truth/sites.tsv").exists()


def test_edited_boundaries_change_insulation(tmp_path):
    plant = "boundaries_deleted=2,boundaries_added=2"
    truth = coolerdiff.simulate(tmp_path / "sim", **SMALL, plant=plant).truth
    assert (truth.query("kind == 'deleted boundary'")["log2fc"] > 0.1).tolist() == [True] * 2
    assert (truth.query("kind == 'added boundary'")["log2fc"] < -0.1).tolist() == [True] * 2


@pytest.mark.slow
@pytest.mark.parametrize("plant", ["cohesin=0.1", "ctcf=0.1"])
def test_depletion_weakens_the_short_loops(tmp_path, plant):
    made = coolerdiff.simulate(tmp_path / "sim", **SMALL, plant=plant)
    short = made.structures["loops"].query("strength > 1.5 and start2 - start1 < 400_000")
    assert short["change"].eq("lost").mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plant": "loops=3"}, "not loops"),
        ({"loops": 3}, "does not use --loops"),
        ({"plant": "ctcf_deleted=50"}, "has room for"),
        ({"chromsizes": "3000Mb", "resolution": "5kb"}, "the limit is"),
    ],
)
def test_what_cannot_be_extruded_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        coolerdiff.simulate(tmp_path / "sim", **SMALL | options)

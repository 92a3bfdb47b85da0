"""A circular chromosome whose decay alone changes has no changed pixel."""

import numpy as np
import pytest
from maps import draw, sparse, write_cool

import coolerdiff
from coolerdiff.normalization.circles import Chromosome
from coolerdiff.stats.trend import usable_pairs

LENGTH = 1_994_000
QUICK = {"resolutions": 10_000, "maps": False, "report": False, "analyses": "pixels,decay"}


def around(length):
    middles = np.arange(-(-length // 10_000)) + 0.5
    linear = np.abs(np.subtract.outer(middles, middles))
    return np.minimum(linear, length / 10_000 - linear)


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("circle"), []
    for seed, slope in enumerate((-0.8, -0.8, -1.5, -1.5)):
        means = (around(LENGTH) + 1) ** slope
        means *= 4e6 / means.sum()
        if seed > 1:
            means[5:8, 190:193] *= 3
        paths.append(
            write_cool(folder / f"{seed}.cool", sparse(draw(means, seed)), {"chr": LENGTH})
        )
    return paths[:2], paths[2:]


@pytest.mark.slow
@pytest.mark.parametrize("circular", [None, "Chr"])
def test_only_a_true_change_across_the_origin_is_called(sides, circular):
    result = coolerdiff.compare(*sides, circular=circular, **QUICK)
    calls = result.calls()
    planted = calls["start1"].between(50_000, 70_000) & calls["start2"].between(1.9e6, 1.92e6)
    assert planted.sum() == 9
    assert len(calls) <= 10
    assert ("Taken to be circular" in result.summary()) == (circular is None)
    assert result.table()["start2"].sub(result.table()["start1"]).max() == 1_970_000
    decay = result.scaling()
    assert decay["dist_max"].max() <= LENGTH / 2 + 20_000
    assert (np.diff(decay["log2fc"]) < 0.1).all()


def test_clustered_telomeres_make_no_circle():
    usable, distance = np.ones(200, bool), np.arange(200)
    for touching, found in ((0, False), (0.3, False), (1, True)):
        density = 500 / (1 + distance) + touching * 500 / (201 - distance)
        reads = (density * usable_pairs(usable))[:, None]
        assert (Chromosome(200_000, 1000, False).ring(reads, usable) is not None) == found
        assert Chromosome(200 * 10**6, 10**6, False).ring(reads, usable) is None
        assert Chromosome(200_000, 1000, True).ring(reads, usable)[-1] == 1


def test_bad_names_and_methods_are_refused(sides):
    with pytest.raises(coolerdiff.InputError, match="'plasmid', which is no chromosome"):
        coolerdiff.compare(*sides, circular=["plasmid"], **QUICK)
    with pytest.raises(coolerdiff.InputError, match="does not use --circular"):
        coolerdiff.compare(sides[0][0], sides[1][0], circular="chr", method="hicdiff")

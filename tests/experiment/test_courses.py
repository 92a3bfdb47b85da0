"""A row's word, effect and pattern, from counts with planted courses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from counts import adjusted_rand_index, compare_counts, contrast_of

from coolerdiff.analyses.patterns import Patterns, names_of
from coolerdiff.analyses.pixels.calls import Scored, add_to_bins, net_change, no_sums
from coolerdiff.result.tables import BOUNDARIES, PIXELS
from coolerdiff.stats.courses import Courses, Moves
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.patterns import Mixture
from coolerdiff.stats.scores import Scores, compare_scores

HOURS = [0, 1, 2, 4, 8]
SHAPES = {
    "early": [0, 0.9, 1, 1, 1],
    "late": [0, 0, 0, 0.1, 1],
    "transient": [0, 0.2, 1, 0.2, 0],
    "steady": [0, 0.25, 0.5, 0.75, 1],
}
# The libraries of the second level have a tenth of the others' reads.
DEPTHS = np.array([1, 0.1, 1, 1, 1])


def planted(shapes, seed, replicates=2, n=4000):
    """A fifth of the rows follow one of ``shapes``, 2- to 4-fold. The others have the kind -1."""
    rng = np.random.default_rng(seed)
    contrast = contrast_of({"hour": np.repeat(HOURS, replicates)}, term="hour")
    kinds = np.where(rng.random(n) < 0.2, rng.integers(len(shapes), size=n), -1)
    logs = np.vstack([shapes, np.zeros(len(HOURS))])[kinds] * rng.uniform(1, 2, (n, 1))
    offsets = np.tile(np.log(np.repeat(DEPTHS, replicates)), (n, 1))
    means = rng.lognormal(np.log(60), 0.5, (n, 1)) * np.exp(offsets)
    means *= np.repeat(np.exp2(logs - logs.mean(axis=1, keepdims=True)), replicates, axis=1)
    counts = rng.poisson(means * rng.gamma(400, 1 / 400, means.shape))
    pixels = Observations(counts, offsets, rng.integers(2, 100, n), np.zeros(n), np.arange(n))
    return compare_counts(pixels, contrast), contrast, kinds


def sorted_into_patterns(outcome, contrast, called):
    return Patterns.of([outcome[called]], PIXELS, contrast).column(outcome, called)[called]


@pytest.mark.slow
@pytest.mark.parametrize("replicates", [1, 2])
def test_planted_patterns_are_recovered_and_named(replicates):
    shapes = np.array(list(SHAPES.values()))
    outcome, contrast, kinds = planted(np.r_[shapes, -shapes], replicates, replicates)
    called = outcome.called(contrast, 0.05)["qvalue"] <= 0.05
    found = sorted_into_patterns(outcome, contrast, called)
    index = adjusted_rand_index(found, kinds[called])
    print(f"{replicates} a level: {called.sum()} calls, adjusted Rand index {index:.2f}")
    assert index >= 0.8
    commonest = pd.crosstab(kinds[called], found).idxmax(axis=1).loc[0:]
    assert list(commonest) == [f"{when}_{word}" for word in ("gain", "loss") for when in SHAPES]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_noise_makes_no_pattern(seed):
    outcome, contrast, kinds = planted([SHAPES["late"]], seed)
    called = outcome.called(contrast, 0.05)["qvalue"] <= 0.05
    assert set(sorted_into_patterns(outcome, contrast, called)) <= {"late_gain", "other"}
    by_chance = (kinds < 0) & (outcome.neglog10_p > 1.5)
    assert by_chance.sum() > 50
    assert set(sorted_into_patterns(outcome, contrast, by_chance)) == {"other"}


def test_patterns_do_not_depend_on_how_the_rows_were_cut():
    rng = np.random.default_rng(0)
    values = np.array(list(SHAPES.values()))[rng.integers(4, size=7000)]
    rows = Courses(values + rng.normal(0, 0.1, values.shape), np.full(values.shape, 0.1))
    parts = [rows[own] for own in np.split(np.arange(7000), [0, 11, 3333, 6001])]
    np.testing.assert_array_equal(Mixture.fit([rows], 5).shapes, Mixture.fit(parts, 5).shapes)


def test_a_word_describes_the_course():
    shapes = np.array(list(SHAPES.values()))
    outcome, contrast, kinds = planted(np.r_[shapes, -shapes], 5)
    change = np.asarray(outcome.called(contrast, 0.05)["change"])
    for kind, word in enumerate(["gained"] * 2 + ["differs", "gained"] + ["lost"] * 2):
        own = (kinds == kind) & (change != "none")
        assert np.mean(change[own] == word) >= 0.95
        assert np.mean((outcome.effect[own] > 0) == (kind < 4)) >= 0.98
    for word, sign in (("gained", 1), ("lost", -1)):
        own = outcome[change == word]
        assert (sign * own.effect > 0).all()
        assert (sign * own.between_sides() > 0).all()


@pytest.mark.parametrize(
    ("counts", "rises", "turned"),
    [
        ([12, 4, 3, 9, 19, 15, 76], True, False),
        ([12, 4, 0.2, 9, 19, 15, 76], True, False),
        ([100, 30, 104], False, True),
        ([100, 30, 96], False, True),
        ([100, 30, 400], True, True),
        ([1000, 250, 300], False, False),
    ],
)
def test_the_noisiest_level_does_not_set_the_sign(counts, rises, turned):
    counts = np.array([counts], float)
    move = Moves.of(Courses(np.log2(counts), counts**-0.5 / np.log(2)))
    assert (move.effect[0] > 0, move.turned[0]) == (rises, turned)


def test_patterns_in_time_are_named_by_their_shape():
    shapes = {
        "steady_gain": HOURS,
        "transient_loss_at_1": [0, -1, 0, 0, 0],
        "transient_loss_at_4": [0, 0, -0.3, -1, 0],
        "gain_then_loss": [0, 1, 0.5, -1, -1],
        "loss_then_gain": [0, -1, -1, 1, 1.5],
        "midway_loss": [0, 0, -0.5, -1, -1],
    }
    term = contrast_of({"hour": HOURS}, term="hour").term
    assert names_of(np.array(list(shapes.values())), term, PIXELS) == list(shapes)


def test_patterns_of_groups_name_the_groups():
    term = contrast_of({"type": ["wt", "ko", "rescue", "het"]}, term="type").term
    shapes = np.array([[0, 1, 0, 0.1], [1, 0, 1, 0.2], [1, 0, 0, 0], [0, 1, 0, 0.3]])
    names = ["high_in_ko", "low_in_ko_and_het", "high_in_wt", "high_in_ko_b"]
    assert names_of(shapes, term, PIXELS) == names
    assert names_of(shapes[:1], term, BOUNDARIES) == ["weak_in_ko"]


@pytest.mark.parametrize(
    "asked", [{"contrasts": [("group", "a", "c")]}, {"term": "group"}], ids=["contrast", "term"]
)
def test_sides_are_adjusted_as_the_change_is(asked):
    """The batch is larger than the change, and is spread unevenly over the groups."""
    sheet = pd.DataFrame({"group": list("aaabbccc"), "batch": list("xxyxyxyy")})
    contrast = contrast_of(sheet, "~ batch + group", **asked)
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.1, (5, 8)) + np.array(3 * (sheet["batch"] == "y"))
    reference, test = contrast.adjusted_means(values)
    fitted = smf.ols("y ~ batch + group", sheet.assign(y=values[0])).fit()
    assert test[0] - reference[0] == pytest.approx(fitted.params["group[T.c]"])
    outcome = compare_scores(Scores(values, rng.uniform(0.01, 0.1, (5, 8))), contrast, 0.1)
    reference, test = contrast.adjusted_means(values, outcome.between_sides())
    np.testing.assert_allclose(test - reference, outcome.between_sides())
    np.testing.assert_allclose(reference, 1.5, atol=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_a_bin_has_the_move_of_its_pixels_together(sign):
    """One bin holds the changed pixels, and another the rest."""
    outcome, contrast, kinds = planted(sign * np.array([SHAPES["transient"]]), 0)
    bins, unused = (kinds < 0).astype(int), np.zeros(len(kinds))
    by_bin = no_sums(contrast, 2)
    add_to_bins(
        by_bin, Scored(bins, bins, unused, outcome, unused, unused, unused > 0), 0, contrast
    )
    changed, others = net_change(by_bin)
    assert changed == pytest.approx(sign * 1.5, abs=0.1)
    assert abs(others) < 0.05

"""The parts of the model, each against a plain version or a library's."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from coolerdiff.chicago.model.delaporte import log_tail
from coolerdiff.chicago.model.design import Design, Fragments
from coolerdiff.chicago.model.dispersion import SIZE_RANGE, fit_size
from coolerdiff.chicago.model.pools import group_tops, pool_other_ends
from coolerdiff.chicago.model.weight_fit import MIDDLES, SUBSETS, Reproducible
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.chicago.settings import Settings
from coolerdiff.errors import InputError


def tail(count, mean, noise, size):
    return log_tail(np.array([count], np.int32), np.array([mean]), np.array([noise]), size)[0]


def fragments_of(lengths, baits, names=("b", "a")):
    ends = np.cumsum(lengths, axis=1)
    chrom = np.repeat(np.arange(len(ends)), ends.shape[1])
    ids, baits = np.arange(ends.size) + 1, np.array(sorted(baits))
    return Fragments(names, chrom, (ends - lengths + 1).ravel(), ends.ravel(), ids, baits, baits)


@given(
    st.integers(1, 150),
    st.floats(-12, 4).map(np.exp),
    st.floats(-12, 4).map(np.exp),
    st.floats(-1, 6).map(np.exp),
)
def test_tail_is_the_sum_of_the_convolved_masses(count, mean, noise, size):
    k = np.arange(8000)
    masses = stats.nbinom.logpmf(k, size, size / (size + mean))
    tails = np.logaddexp.accumulate(masses[::-1])[::-1]
    terms = stats.poisson.logpmf(k, noise) + tails[np.maximum(count - k, 0)]
    # scipy's masses lose digits when the mean is tiny beside the size.
    assert tail(count, mean, noise, size) == pytest.approx(logsumexp(terms), rel=1e-7, abs=1e-10)


@pytest.mark.parametrize("count", [1, 2, 7, 60])
@pytest.mark.parametrize("mean", [0.01, 3.0, 80.0])
def test_tail_of_either_part_alone(count, mean):
    assert tail(count, 0.0, mean, 2.5) == pytest.approx(stats.poisson.logsf(count - 1, mean))
    expected = stats.nbinom.logsf(count - 1, 2.5, 2.5 / (2.5 + mean))
    assert tail(count, mean, 0.0, 2.5) == pytest.approx(expected)


def test_tail_keeps_falling_far_below_the_smallest_float():
    values = [tail(count, 0.5, 0.01, 3.0) for count in (1000, 1001, 100_000)]
    assert values[1] - values[0] == pytest.approx(np.log(0.5 / 3.5), abs=0.01)
    assert -np.inf < values[2] < -100_000


def test_size_maximizes_the_likelihood():
    rng = np.random.default_rng(0)
    means = rng.lognormal(0, 1, 3000)
    counts = rng.negative_binomial(3, 3 / (3 + means))
    best = minimize_scalar(
        lambda r: -stats.nbinom.logpmf(counts, r, r / (r + means)).sum(), bounds=(0.1, 50)
    )
    assert fit_size(counts, means) == pytest.approx(best.x, rel=1e-4)
    assert fit_size(np.round(means), means) == SIZE_RANGE[1]


def test_pools_are_shifted_as_in_r():
    values = np.array([0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 5, 9])
    assert group_tops(values, 4).tolist() == [0, 1, 9]
    pools = pool_other_ends(np.append(values, 30), np.arange(13) < 12, 4)
    assert pools.index.tolist() == [0] * 8 + [1] * 2 + [2] * 3
    assert pools.labels == ["[0,1]", "(1,2]", "(2,30]"]


@given(st.integers(0, 10**6), st.booleans())
def test_design_tables_match_a_loop_over_all_pairs(seed, remove_adjacent):
    rng = np.random.default_rng(seed)
    fragments = fragments_of(rng.integers(1, 12, (2, 15)), rng.choice(30, 8, replace=False))
    design = Design(fragments, Settings(3, 9, 30, 10, remove_adjacent))
    npb, nbpb, bins = np.zeros((8, 3), int), np.zeros((30, 3), int), np.full((8, 30), -1)
    middle = (fragments.start + fragments.end) // 2
    first = 15  # Of the chromosome whose name sorts first.
    for (bait, at), other in product(enumerate(fragments.baits), range(30)):
        gap = abs(middle[at] - middle[other])
        if at // 15 == other // 15 and gap < 30 and abs(at - other) > remove_adjacent:
            nbpb[other, gap // 10] += at != first
            if (
                other != first
                and other not in fragments.baits
                and 3 <= fragments.length[other] <= 9
            ):
                npb[bait, gap // 10] += 1
                bins[bait, other] = gap // 10
    np.testing.assert_array_equal(design.other_ends_per_bin, npb)
    np.testing.assert_array_equal(design.baits_per_bin, nbpb)
    np.testing.assert_array_equal(design.eligible_bin(*np.indices(bins.shape)), bins)


@pytest.mark.parametrize("weights", [Weights.of(Settings()), Weights(12, -0.9, -12, -5)])
def test_mean_eta_matches_the_sum_of_every_term(weights):
    fragments = fragments_of(np.full((2, 9000), 3000), range(0, 18_000, 1500))
    total, length = 0, 27e6
    for position in length * np.arange(1, 7) / 6:
        short = min(position, length - position)
        total += 2 * weights.eta(3000.0 * np.arange(1, max(1, short // 3000) + 1)).sum()
        total += weights.eta(short + 3000 * np.arange((length - 2 * short) // 3000 + 1)).sum()
    expected = 2 * total / (12 * (2 * 18_000 - 13) / 2)
    assert weights.mean_eta(fragments) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("name", ["MT", "chrM", "chrMT"])
def test_mitochondrial_names_are_treated_alike(name):
    fragments = fragments_of(np.full((2, 50), 3000), [10, 60], ("1", name))
    assert fragments.nuclear.tolist() == [True, False]


def test_weight_fit_recovers_the_prior():
    truth, possible = Weights(30, -2.4, -12, -4), np.full(len(MIDDLES), 5e8)
    rng, prior = np.random.default_rng(0), np.exp(truth.log_prior(MIDDLES))
    observed = rng.binomial(10**8, prior, (SUBSETS, len(MIDDLES)))
    fitted = Reproducible(-10, observed, possible, np.ones(SUBSETS)).fit()
    np.testing.assert_allclose(fitted.log_prior(MIDDLES), np.log(prior), atol=0.03)


def test_weights_that_rise_with_distance_are_refused():
    observed = np.tile(np.arange(len(MIDDLES)) * 100, (SUBSETS, 1))
    with pytest.raises(InputError, match="do not grow rarer"):
        Reproducible(-10, observed, np.full(len(MIDDLES), 5e6), np.ones(SUBSETS)).fit()

"""The parts of ``chicago compare``, against plain versions and known factors."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from coolerdiff.chicago.comparing.peaks import best_windows, log_likelihood_ratio
from coolerdiff.chicago.comparing.shares import CENTRES, N_CIS, Shares
from coolerdiff.chicago.formats.design_folder import open_design
from coolerdiff.chicago.model.pairs import TRANS, Pairs


def plain_ratio(reads, mean, extra):
    size = mean**2 / extra
    best, null = (stats.nbinom.logpmf(reads, size, size / (size + m)) for m in (reads, mean))
    return best - null


def test_the_evidence_is_a_log_likelihood_ratio():
    assert log_likelihood_ratio(30.0, 8.0, 16.0) == pytest.approx(plain_ratio(30, 8, 16))
    poisson = stats.poisson.logpmf(9, 9) - stats.poisson.logpmf(9, 0.1)
    assert log_likelihood_ratio(9.0, 0.1, 0.0) == pytest.approx(poisson, rel=1e-4)


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 10**6))
def test_the_windows_are_the_best_of_all_choices(seed):
    rng, n, width = np.random.default_rng(seed), 16, 4
    mean, breaks = rng.uniform(1, 4, n), rng.random(n) < 0.15
    counts = rng.poisson(mean * rng.choice([1, 6], n)).astype(np.int32)
    noise = mean * rng.random(n)
    brownian = mean - noise

    def gain(first, stop):
        reads, expected = counts[first:stop].sum(), mean[first:stop].sum()
        extra = (np.sum(brownian[first:stop] ** 2) + noise[first:stop].sum() ** 2) / 4
        high = (counts > mean)[[first, stop - 1]].all() and reads > expected
        allowed = high and reads >= 10 and not breaks[first + 1 : stop].any()
        return plain_ratio(reads, expected, extra) - 3 if allowed else -np.inf

    @cache
    def best(first):
        stops = range(first + 1, min(first + width, n) + 1)
        return max(best(first + 1), *(gain(first, s) + best(s) for s in stops)) if stops else 0

    start, evidence = best_windows(
        counts, brownian, noise, np.full(n, 3.0), breaks, 4.0, width, 10.0
    )
    last = np.flatnonzero(start >= 0)
    assert (start[last][1:] > last[:-1]).all()
    assert evidence[last] - 3 == pytest.approx([gain(start[k], k + 1) for k in last])
    assert np.sum(evidence[last] - 3) == pytest.approx(best(0))


@pytest.mark.parametrize("exponents", [(0, 0, 1), (1, 0, 0), (1, 1, 0)])
def test_the_shares_follow_known_factors_although_most_cells_are_empty(study, exponents):
    design, rng = open_design(study / "design", {}), np.random.default_rng(0)
    fragments, n = design.fragments, len(design.fragments.baits)
    capture = rng.lognormal(0, 0.4, (n, 2)) * [1, 0.2]
    decay = np.append(CENTRES, 1e6)[:, None] ** np.array([-0.5, -0.7]) * [5e3, 5e4]
    reads = rng.poisson(capture[:, None] * decay).astype(float)
    assert (reads[..., 1] == 0).mean() > 0.4
    visibility = np.ones((len(fragments), 2))
    shares = Shares.fit(
        reads, np.ones((n, 2), bool), np.ones(n), visibility, np.full(2, TRANS), design
    )

    def error(pairs, expected):
        found = shares.of(pairs, pairs.count, np.zeros(len(pairs)))
        return np.log(found[:, 1] / found[:, 0] * expected[:, 0] / expected[:, 1])

    def at(other, step):
        return Pairs(bait, other, np.ones(len(bait)), np.full(len(bait), int(CENTRES[step])))

    bait, second = rng.integers(n, size=(2, 3000))
    for step in (4, N_CIS // 3):
        plain = np.full(len(bait), fragments.is_bait.argmin())
        misfit = error(at(plain, step), capture[bait] * decay[step])
        assert abs(misfit.mean()) < 0.07
        assert misfit.std() < 0.15

    own, other = (capture[end] / [1, 0.2] for end in (bait, second))
    means = np.prod(np.stack([own, other, own + other], axis=2) ** exponents, axis=2)
    means *= decay[10] * [1, 0.2]
    shares = shares.with_bait_pairs(pairs := at(fragments.baits[second], 10), rng.poisson(means))
    assert error(pairs, means).std() < 0.2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coolerdiff.published import loess, paper


def smoother_matrix(x, span):
    rows = []
    for centre in x:
        gaps = np.abs(x - centre)
        radius = np.sort(gaps)[int(span * len(x)) - 1]
        weights = np.clip(1 - (gaps / radius) ** 3, 0, 1) ** 3 if radius else 1.0 * (gaps == 0)
        design = np.column_stack([np.ones(len(x)), x - centre])
        rows.append(np.linalg.pinv(design * np.sqrt(weights)[:, None])[0] * np.sqrt(weights))
    return np.array(rows)


@pytest.mark.slow
@given(st.integers(0, 1000), st.sampled_from([0.03125, 0.125, 0.5, 0.875]))
def test_sums_by_diagonal_give_the_fit_of_the_pixels(seed, span):
    rng = np.random.default_rng(seed)
    distance = rng.geometric(0.08, 128)
    m = np.sin(distance / 8) + rng.normal(size=128)
    matrix = smoother_matrix(distance.astype(float), span)
    diagonals = loess.Diagonals.of(distance, m)
    fitted = np.interp(distance, diagonals.distance, loess.loess(diagonals, span))
    np.testing.assert_allclose(fitted, matrix @ m, atol=1e-8)
    gcv = 128 * np.sum((m - matrix @ m) ** 2) / (127 * (128 - np.trace(matrix)) ** 2)
    assert loess.gcv(diagonals, span) == pytest.approx(gcv)


def test_many_diagonals_are_interpolated_closely(monkeypatch):
    rng = np.random.default_rng(0)
    distance = np.exp(rng.uniform(0, np.log(12_000), 400_000)).astype(int)
    diagonals = loess.Diagonals.of(distance, np.log1p(distance) / 9 + rng.normal(size=400_000))
    on_grid = loess.loess(diagonals, 0.05)
    monkeypatch.setattr(loess, "_FIT_POINTS", 10**6)
    assert 0 < np.abs(on_grid - loess.loess(diagonals, 0.05)).max() < 1e-3


def test_permutation_p_is_the_share_of_the_stratum():
    rng = np.random.default_rng(0)
    distance, m = rng.integers(0, 21, 3000), rng.normal(size=3000).round(1)
    stratum = np.minimum(distance, 18)
    shares = [np.mean(np.abs(m[stratum == s]) >= abs(x)) for s, x in zip(stratum, m, strict=True)]
    np.testing.assert_allclose(paper.permutation_test(distance, m), shares)
    drawn = paper.permutation_test(distance, m, permutations=20_000)
    assert 0 < np.abs(drawn - shares).max() < 0.02
    assert (drawn == paper.permutation_test(distance, m, permutations=20_000)).all()

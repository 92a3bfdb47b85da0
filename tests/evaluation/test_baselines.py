import cooler
import numpy as np
import pytest
from scipy import sparse, stats

from coolerdiff import InputError
from coolerdiff.evaluation import chromor
from coolerdiff.evaluation.baselines import ice, kr, scn, symmetric
from coolerdiff.evaluation.metrics import auc, confusion
from coolerdiff.evaluation.paper_model import draw_pair
from coolerdiff.evaluation.settings import Paper


@pytest.fixture(params=[0, 1, 2])
def matrix(request):
    """A map of the paper's model, with an empty bin."""
    pair = draw_pair(Paper(seed=request.param))
    return symmetric(
        pair.rows, pair.cols, pair.counts[:, 0] * (pair.rows != 7) * (pair.cols != 7), 100
    )


def test_ice_and_kr_give_equal_row_sums_and_agree(matrix):
    for balanced in (ice(matrix), kr(matrix)):
        np.testing.assert_allclose(balanced.sum(axis=1), np.arange(100) != 7, atol=1e-5)
    np.testing.assert_allclose(ice(matrix).toarray(), kr(matrix).toarray(), rtol=1e-4)


def test_ice_and_kr_equal_the_balancing_of_cooler_on_a_real_map(data):
    real = cooler.Cooler(str(data / "hic/hct116_chr22_100kb/r1.cool"))
    weights, _ = cooler.balance_cooler(real, ignore_diags=1, tol=1e-12, max_iters=1000)
    weights = np.nan_to_num(weights)
    dense = real.matrix(balance=False)[:] * np.outer(weights > 0, weights > 0).astype(float)
    np.fill_diagonal(dense, 0)
    for method in (ice, kr):
        balanced = method(sparse.csr_array(dense)).toarray()
        np.testing.assert_allclose(balanced, dense * np.outer(weights, weights), rtol=1e-4)


@pytest.mark.slow
def test_scn_gives_unit_rows_and_columns_as_scaling_them_in_turn_does(matrix):
    filled = np.ix_(*[np.arange(100) != 7] * 2)
    result, plain = scn(matrix).toarray()[filled], matrix.toarray()[filled]
    for axis in (0, 1):
        np.testing.assert_allclose(np.linalg.norm(result, axis=axis), 1, atol=1e-5)
    for axis in (0, 1) * 15_000:
        plain /= np.sqrt((plain**2).sum(axis=axis, keepdims=True))
    np.testing.assert_allclose(result, plain, atol=2e-3)


@pytest.mark.parametrize("mean", [0.05, 3, 1e5])
def test_haar_fisz_inverts_exactly(mean):
    counts = np.random.default_rng(0).poisson(mean, 1024)
    back = chromor.inverse_haar_fisz(chromor.haar_fisz(counts))
    np.testing.assert_allclose(back, counts, rtol=1e-10, atol=1e-9)


def test_haar_fisz_steadies_the_variance_and_shrinkage_removes_noise():
    mean = np.repeat([10, 1000, 50, 200], 1024)
    counts = np.random.default_rng(0).poisson(mean)
    np.testing.assert_allclose(chromor.haar_fisz(counts).reshape(4, -1).std(axis=1), 1, atol=0.1)
    smooth = chromor.denoise(counts[:4000])
    assert np.std(smooth - mean[:4000]) < np.std(counts - mean) / 2


def test_chromor_refuses_a_map_too_large_to_hold():
    with pytest.raises(InputError, match="dense"):
        chromor.chromor(sparse.csr_array((50_000, 50_000)))


def test_auc_is_the_mann_whitney_statistic_with_ties():
    rng = np.random.default_rng(0)
    changed = rng.random(500) < 0.2
    p = (rng.random(500) ** (1 + changed)).round(1)
    wins = stats.mannwhitneyu(p[~changed], p[changed]).statistic
    assert auc(p, changed) == pytest.approx(wins / changed.sum() / (~changed).sum())


def test_the_measures_of_a_small_table():
    called, changed = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [3, 1, 2, 4], axis=1).astype(bool)
    expected = {
        "tpr": 0.6,
        "fpr": 0.2,
        "fdr": 0.25,
        "precision": 0.75,
        "accuracy": 0.7,
        "f1": 2 / 3,
    }
    expected["mcc"] = np.corrcoef(called, changed)[0, 1]
    assert confusion(called, changed) == pytest.approx(expected)

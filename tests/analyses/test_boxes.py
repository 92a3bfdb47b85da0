import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from coolerdiff.measure.boxes import Boxes, Reads


@given(st.integers(0, 10**6), st.integers(0, 400))
def test_sums_are_those_of_dense_slices_however_the_stream_is_cut(seed, cut):
    rng = np.random.default_rng(seed)
    matrix = rng.random((30, 30, 2)) * np.triu(rng.random((30, 30)) < 0.5)[..., None]
    i, j = np.nonzero(matrix[..., 0])
    boxes = Boxes(*rng.integers(-5, 36, (4, 50)))
    whole, parts = np.zeros((2, 50, 2))
    boxes.add(whole, i, j, matrix[i, j])
    for part in (slice(cut), slice(cut, None)):
        boxes.add(parts, i[part], j[part], matrix[i, j][part])
    slices = [matrix[a:b, c:d].sum(axis=(0, 1)) for a, b, c, d in np.maximum(boxes, 0).T]
    np.testing.assert_allclose(whole, slices)
    np.testing.assert_array_equal(whole, parts)


def test_a_squared_score_is_the_poisson_deviance():
    observed = np.array([[3.0, 5, 15, 20, 30]])
    reads = Reads(observed, np.full((1, 5), 10.0))
    deviance = 2 * special.kl_div(observed, 10)
    assert reads.scores().values ** 2 / reads.scores().variance == pytest.approx(deviance, rel=0.05)

"""Duplicates and clusters, against planted truth and image labelling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from regions import block_of
from scipy import ndimage

from coolerdiff.stats import duplicates
from coolerdiff.stats.clusters import touching

N = 200
UPPER = np.triu(np.ones((N, N)))[..., None]


@pytest.mark.parametrize("copies", [1, 3])
def test_duplication_counts_copies_and_not_differences(copies):
    rng = np.random.default_rng(0)
    patches = np.kron(rng.lognormal(0, 0.4, (10, 10, 2)), np.ones((20, 20, 1)))
    counts = copies * rng.poisson(0.6 / copies * patches * UPPER)
    estimate = duplicates.duplication(*duplicates.excess_variance(block_of(counts), N))
    assert estimate == pytest.approx(copies, rel=0.08)


@given(st.integers(0, 1000))
def test_touching_equals_image_labelling(seed):
    image = np.random.default_rng(seed).choice([0, 0, 0, 1, 2], (15, 15))
    i, j = np.nonzero(image)
    first, second = (ndimage.label(image == kind, np.ones((3, 3)))[0][i, j] for kind in (1, 2))
    labels, expected = touching(i, j, image[i, j]), first - second
    assert (np.equal.outer(labels, labels) == np.equal.outer(expected, expected)).all()

"""Clusters, against image labelling."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from coolerdiff.published.regions import touching


@given(st.integers(0, 1000))
def test_touching_equals_image_labelling(seed):
    image = np.random.default_rng(seed).choice([0, 0, 0, 1, 2], (15, 15))
    i, j = np.nonzero(image)
    first, second = (ndimage.label(image == kind, np.ones((3, 3)))[0][i, j] for kind in (1, 2))
    labels, expected = touching(i, j, image[i, j]), first - second
    assert (np.equal.outer(labels, labels) == np.equal.outer(expected, expected)).all()

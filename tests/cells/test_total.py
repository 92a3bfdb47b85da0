import tempfile
from collections import Counter

import numpy as np
import pytest

from coolerdiff.cells.total import Total
from coolerdiff.io.bins import Bins


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_bins", [1, 64, 100_000_000])
def test_the_total_is_the_plain_sum_across_batches_and_spills(monkeypatch, n_bins, seed):
    monkeypatch.setattr("coolerdiff.cells.total._BATCH", 150)
    monkeypatch.setattr("coolerdiff.io.cool.sorter._AT_ONCE", 400)
    rng, expected = np.random.default_rng(seed), Counter()
    places = np.r_[0, n_bins - 1, rng.integers(n_bins, size=30)]
    with tempfile.TemporaryFile() as file:
        total = Total(Bins({"chr1": n_bins}, 1), file)
        for _ in range(40):
            i, j = rng.choice(places, (2, size := rng.integers(1, 100)))
            # With many bins, the larger counts do not fit beside their places.
            counts = rng.integers(rng.choice([2, 512, 514, 2**31]), size=size)
            total.add(i, j, counts)
            for a, b, count in zip(i, j, counts, strict=True):
                expected[min(a, b), max(a, b)] += count
        found = [row for piece in total.pixels() for row in zip(*piece, strict=True)]
    assert found == [(*pair, count) for pair, count in sorted(expected.items()) if count]
    assert total.reads == expected.total()

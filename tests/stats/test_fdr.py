import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from coolerdiff.stats import fdr


@pytest.mark.parametrize("slab", [128, 4_000_000])
@pytest.mark.parametrize("decimals", [1, 12])
def test_q_values_equal_statsmodels(monkeypatch, slab, decimals):
    monkeypatch.setattr(fdr, "_SLAB", slab)
    rng = np.random.default_rng(0)
    scores = -np.log10(rng.random(5000) ** rng.choice([1, 8], 5000, p=[0.9, 0.1])).round(decimals)
    expected = multipletests(10**-scores, method="fdr_bh")[1]
    steps = fdr.fdr_steps(lambda: np.array_split(scores, 7))
    np.testing.assert_allclose(10 ** -steps(scores), expected)
    np.testing.assert_allclose(fdr.benjamini_hochberg(10**-scores), expected)

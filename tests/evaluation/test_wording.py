"""The headline of an evaluation."""

from types import SimpleNamespace

import pandas as pd
import pytest

from coolerdiff.evaluation.wording import verdict


def said(planted, found, null_calls=0, fdr=0.0):
    """Of 4-fold changes at 2 Mb, in bands of distance that double."""
    power = pd.DataFrame({"planted": planted, "found": found, "resolution": 2_000_000})
    power = power.assign(fold_change=4.0, max_dist=8_000_000 * 2 ** power.index.to_numpy())
    power["recall"] = power["found"] / power["planted"]
    null = pd.DataFrame({"resolution": [2_000_000], "calls": null_calls})
    metrics = pd.DataFrame({"resolution": [2_000_000], "method": "count", "fdr": fdr})
    return verdict(metrics, SimpleNamespace(power=power, null=null))


@pytest.mark.parametrize(
    ("planted", "found", "expected"),
    [
        ([5, 7, 4], [5, 7, 4], "can detect 4-fold changes in 2 Mb bins up to 16 Mb apart"),
        ([2, 0, 3], [2, 0, 3], "Too few changes were planted at 2 Mb"),
        ([20, 20], [3, 0], "At no resolution tried are half"),
    ],
)
def test_few_planted_changes_are_not_taken_for_a_lack_of_power(planted, found, expected):
    assert expected in said(planted, found)


def test_maps_that_are_not_replicates_get_no_claim():
    text = said([50], [50], null_calls=300, fdr=0.75)
    assert "300 pixels are called with nothing planted, and 75%" in text
    assert "can detect" not in text
    assert "can detect" in said([50], [50], null_calls=1, fdr=0.15)

"""The change that half of the rows would show, against changes that are drawn afresh."""

import numpy as np
import pytest
from maps import draw, intensity, sparse, write_cool
from scipy import stats

import coolerdiff
from coolerdiff.experiment.contrasts import Contrast, Group
from coolerdiff.result.tables import PIXELS
from coolerdiff.stats.power import found_in_half, shifted
from coolerdiff.stats.scores import Scores, compare_scores

PAIR = Contrast(Group("a", (0,)), Group("b", (1,)), None)


def planted_in(sd, limit=0):
    values = np.random.default_rng(0).normal(0, sd, (4000, 2))
    scores = Scores(values, np.full(values.shape, sd**2))
    return lambda size: compare_scores(shifted(scores, PAIR, size), PAIR, 0, limit=limit)


def test_with_a_known_variance_it_is_the_normal_quantile():
    error = 0.1 * np.sqrt(2)
    plain, limited = (found_in_half(planted_in(0.1, limit), 1e-4) for limit in (0, 0.5))
    assert plain == pytest.approx(error * stats.norm.isf(1e-4 / 2), rel=0.04)
    assert limited == pytest.approx(0.5 + error * stats.norm.isf(1e-4), rel=0.04)
    assert found_in_half(planted_in(3), 1e-4) is None


@pytest.mark.slow
@pytest.mark.parametrize("per_side", [1, 2])
def test_half_of_the_pixels_show_the_gain_that_the_summary_names(tmp_path, per_side):
    genome = {"chr1": 3_000_000}
    means = intensity(genome, 1500)

    def compared(test_means):
        paths = [
            write_cool(tmp_path / f"{k}.cool", sparse(draw(own, k)), genome)
            for k, own in enumerate([means] * per_side + [test_means] * per_side)
        ]
        options = {"resolutions": "10kb", "analyses": "pixels", "maps": False, "report": False}
        return coolerdiff.compare(paths[:per_side], paths[per_side:], **options)

    null = compared(means)
    said, tested = null.info["resolutions"]["10000"][PIXELS.sizes], null.table()
    fold = 2 ** said["found_in_half"]
    sentence = (
        f"A {fold:.1f}-fold gain would be found in half of the {len(tested):,} tested pixels."
    )
    assert sentence in null.summary()

    chosen = tested.sample(200, random_state=0)[["start1", "start2"]]
    raised = means.copy()
    raised[tuple(chosen.to_numpy().T // 10_000)] *= fold
    result = compared(raised)
    found = result.table().merge(chosen)["pvalue"] <= 0.05 / len(tested)
    print(f"{fold:.2f}-fold: {found.mean():.2f} found")
    assert 0.35 <= found.mean() <= 0.65
    median = 2 ** result.calls()["log2fc"].abs().median()
    assert f"The median call is a {median:.1f}-fold change." in result.summary()

import numpy as np
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

from coolerdiff.experiment.contrasts import two_sides
from coolerdiff.stats.scores import compare_scores
from coolerdiff.stats.sets import Terms

PAIR = two_sides(["a", "b"], 1)


def drawn(rng, n_rows, reads, fold=1.0, depths=(1, 0.2)):
    """The samples' score, from rows whose centres have about so many ``reads``."""
    means = rng.lognormal(0, 0.7, (n_rows, 1)) * reads * np.array(depths)
    observed = rng.poisson(means * [1, fold]), rng.poisson(4 * means)
    expected = tuple(
        x.sum(axis=1, keepdims=True) * np.array(depths) / sum(depths) for x in observed
    )
    return observed, Terms.of_reads(*observed, expected).score(PAIR, 1)


@pytest.mark.parametrize("reads", [0.3, 5])
def test_the_change_is_the_odds_ratio_of_mantel_and_haenszel(reads):
    (centre, around), scores = drawn(np.random.default_rng(0), 5000, reads, 0.7, (1, 1))
    tables = np.array([centre[:, ::-1].T, around[:, ::-1].T])[..., (centre + around).any(axis=1)]
    wanted = StratifiedTable(tables).logodds_pooled / np.log(2)
    assert np.diff(scores.values[0])[0] == pytest.approx(wanted, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("n_rows", "reads"), [(5, 50), (40, 3), (1000, 0.3)])
def test_counting_noise_alone_keeps_the_level_at_unequal_depth(n_rows, reads):
    rng = np.random.default_rng(1)
    each = [compare_scores(drawn(rng, n_rows, reads)[1], PAIR, 0) for _ in range(300)]
    assert np.mean([own.neglog10_p[0] > -np.log10(0.05) for own in each]) <= 0.05
    assert abs(np.mean([own.effect[0] for own in each])) < 0.04

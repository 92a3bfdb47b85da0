"""Each kind of change, measured on dense mean maps as an analyst would, against its truth."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from evaluation.dense import dense, observed_over_expected, whole

import coolerdiff
from coolerdiff.evaluation import listing
from coolerdiff.evaluation.changes import plant
from coolerdiff.evaluation.genome import build_genome
from coolerdiff.evaluation.realistic import conditions, sample_means
from coolerdiff.evaluation.settings import Realistic
from coolerdiff.evaluation.truth import Effects

SIZE = 50_000
ONE = {"chromsizes": "30Mb", "resolution": SIZE}
TWO = {"chromsizes": "20Mb,10Mb", "resolution": SIZE}
CLEAN = {"cv": 0, "bin_bias": 0, "distance_bias": 0, "depth_ratio": 1}


def study(**options):
    model, rng = Realistic(**CLEAN | options), np.random.default_rng(0)
    genome = build_genome(model, rng)
    changes = plant(genome, model, rng)
    sides = conditions(genome, changes, model)
    tables = listing.structures(genome, changes, sides, Effects.between(*sides), model)

    def sample(side, replicate=0):
        return dense(sample_means(sides[side], genome, changes, model, side, replicate))

    truth = {name.partition(".")[0]: table for name, table in tables.items()}
    return SimpleNamespace(sample=sample, sides=sides, **truth)


def ratio(made):
    with np.errstate(invalid="ignore"):
        return whole(made.sample(1)) / whole(made.sample(0))


def scores(matrix, is_a):
    far = np.where(abs(np.subtract.outer(*[np.arange(len(matrix))] * 2)) > 30, matrix, np.nan)
    with_a, with_b = (pd.DataFrame(far[:, own]).mean(axis=1) for own in (is_a, ~is_a))
    return np.log2(with_a / with_b).to_numpy()


def by_reads(matrix):
    """Near pixels hold more of the reads of a diamond or a domain."""
    return matrix / (0.5 + abs(np.subtract.outer(*[np.arange(len(matrix))] * 2)))


def insulation(matrix, made):
    edges, weighted = made.boundaries["start"] // SIZE, by_reads(matrix)
    return np.log2([np.nanmean(weighted[max(k - 10, 0) : k, k : k + 10]) for k in edges])


@pytest.fixture(scope="module")
def default():
    made = study(**ONE)
    made.maps = [observed_over_expected(made.sample(side)) for side in (0, 1)]
    return made


def test_changes_of_folding_keep_each_bins_coverage(default):
    before, after = (whole(dense(side)).sum(axis=0) for side in default.sides)
    np.testing.assert_allclose(after, before, 0.02)


def test_boundaries_and_domains_change_as_balanced_maps_show(default):
    before, after = (insulation(own, default) for own in default.maps)
    np.testing.assert_allclose(after - before, default.boundaries["delta"], atol=0.15)
    assert set(default.boundaries.query("planted")["change"]) == {"stronger", "weaker"}
    spans = default.domains[["start", "end"]].to_numpy() // SIZE
    weighted = map(by_reads, default.maps)
    before, after = ([np.nanmean(own[a:b, a:b]) for a, b in spans] for own in weighted)
    np.testing.assert_allclose(
        np.log2(after) - np.log2(before), default.domains["log2fc"], atol=0.15
    )
    assert set(default.domains.query("planted")["change"]) == {"gained", "lost"}


def test_compartments_switch_and_shift_as_listed(default):
    truth = default.compartments
    before, after = (scores(own, truth["score_reference"].to_numpy() > 0) for own in default.maps)
    assert truth["score_reference"].corr(pd.Series(before)) > 0.95
    assert truth["delta"].corr(pd.Series(after - before)) > 0.9
    switched = truth["score_reference"] * truth["score_test"] < 0
    assert truth["change"].isin(["A_to_B", "B_to_A"]).equals(switched)
    shifted = truth[truth["change"].str.startswith("more")]
    assert len(shifted) and switched.any()
    assert (shifted["delta"] > 0).equals(shifted["change"] == "more_A")


def test_some_unchanged_loops_lie_in_changed_domains(default):
    inside = default.loops.query("in_changed_domain")
    assert len(inside) >= 2
    assert (inside["change"] == "none").all()
    assert inside["log2fc_contact"].abs().median() > 0.1


def test_the_decay_changes_as_listed_and_most_near_1_mb():
    made = study(**ONE, plant="decay")
    maps = (np.triu(made.sample(side), 2) for side in (0, 1))
    truth = made.decay.query("100_000 <= dist < 20_000_000")
    before, after = ([own.trace(k) / own.sum() for k in truth["dist"] // SIZE] for own in maps)
    np.testing.assert_allclose(np.log2(after) - np.log2(before), truth["log2fc"], atol=0.03)
    assert truth.set_index("dist")["log2fc"].idxmin() == pytest.approx(1e6, rel=0.15)


def test_strength_scales_all_scores():
    made = study(**ONE, plant="strength=0.7")
    is_a = made.compartments["score_reference"].to_numpy() > 0
    before, after = (scores(observed_over_expected(made.sample(k)), is_a) for k in (0, 1))
    assert np.nanstd(after) / np.nanstd(before) == pytest.approx(0.7, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "inside", "near", "far", "trans"),
    [
        ("deletion=4Mb", 0.5, 0.5, 0.5, 0.5),
        ("gain=4Mb", 1.5, 1.5, 1.5, 1.5),
        ("visibility=4Mb", 0.36, 0.6, 0.6, 0.6),
        ("far=4Mb", 1, 1, 0.5, 1),
    ],
)
def test_a_segment_scales_its_contacts(kind, inside, near, far, trans):
    made = study(chromsizes="25Mb,2Mb", resolution=SIZE, plant=kind)
    ((a, b),), folds = made.segments[["start", "end"]].to_numpy() // SIZE, ratio(made)
    rest = np.setdiff1d(np.arange(500), np.arange(a, b))
    distant = rest[(rest < a - 60) | (rest > b + 60)]
    usual = np.nanmedian(folds[np.ix_(rest, rest)])
    parts = [folds[a : a + 50, a : a + 50], folds[a : a + 9, a - 9 : a], folds[a:b, distant]]
    assert [np.nanmedian(part) / usual for part in parts] == pytest.approx([inside, near, far])
    assert np.nanmedian(folds[a:b, 500:]) / np.nanmedian(folds[rest, 500:]) == pytest.approx(trans)


def test_whole_chromosomes_scale_once_in_cis_and_as_a_product_in_trans():
    made = study(chromsizes="5Mb,5Mb,5Mb", resolution=SIZE, plant="monosomy,trisomy")
    copies = made.segments.set_index("chrom")["copies"].reindex(["chr1", "chr2", "chr3"]).fillna(2)
    assert sorted(copies) == [1, 2, 3]
    expected = np.outer(copies, copies) / 4
    np.fill_diagonal(expected, copies / 2)
    folds = np.nanmedian(ratio(made).reshape(3, 100, 3, 100), axis=(1, 3))
    np.testing.assert_allclose(folds / folds[copies.to_numpy() == 2].max() * 1.5, expected)


def test_a_translocation_decays_from_its_junctions_as_cis_does():
    made = study(**TWO, plant="translocation=0.4")
    a, b = made.rearrangements.loc[0, ["start1", "start2"]] // SIZE + [0, 400]
    before, after = made.sample(0), made.sample(1)
    gained = after / np.nanmedian(ratio(made)[:100, :100]) - before
    for quadrant in (gained[a - 40 : a, b : b + 40], gained[a : a + 40, b - 40 : b]):
        assert quadrant.trace() / 40 == pytest.approx(0.2 * np.diag(before, 40).mean(), rel=0.35)
    assert abs(gained[a - 40 : a, b - 40 : b]).max() < 1e-9
    assert np.nanmedian(
        gained[:a, a:400] / np.where(before, before, np.nan)[:a, a:400]
    ) == pytest.approx(-0.2)


def test_the_trans_share_and_the_background_of_the_test_side():
    made = study(**TWO, plant="trans=0.4")
    shares = [own[:400, 400:].sum() / own.sum() for own in map(made.sample, (0, 1))]
    assert shares == pytest.approx([0.15, 0.4], abs=0.002)
    made = study(**TWO, plant="background=0.2")
    added = made.sample(1) - 0.8 * made.sample(0)
    assert added.sum() == pytest.approx(0.2 * Realistic.reads, rel=0.01)
    assert np.diag(added, 2).mean() == pytest.approx(added[:400, 400:].mean(), rel=0.05)


@pytest.mark.parametrize(("options", "same_batch"), [({"cv": 0.05}, 1), ({"batch": 0.1}, 0)])
def test_replicates_vary_in_their_structures_as_bulk_ones_do(options, same_batch):
    made = study(**ONE, plant="none", **options)
    maps = [observed_over_expected(made.sample(0, k)) for k in range(3)]
    is_a = made.compartments["score_reference"].to_numpy() > 0
    for measure, low, high in (
        (lambda own: scores(own, is_a), 0.03, 0.07),
        (lambda own: insulation(own, made), 0.025, 0.045),
    ):
        first, second, third = (measure(own) * np.log(2) / np.sqrt(2) for own in maps)
        print(f"SD {np.nanstd(first - second):.3f}")
        assert low < np.nanstd(first - second) < high
        assert (np.nanstd(first - third) > low) == same_batch


def test_the_files_list_everything_and_come_with_an_annotation(tmp_path):
    made = coolerdiff.simulate(
        tmp_path / "s", **TWO, zooms=SIZE, reads=10_000, plant="blocks=3,loops"
    )
    assert made.truth["kind"].value_counts().to_dict() == {"loop": 60, "block": 3}
    assert made.truth.eval("chrom1 != chrom2").equals(made.truth["kind"] == "block")
    np.testing.assert_allclose(made.log2fc(made.truth), made.truth["log2fc"])
    loops = pd.read_table(made.path / "truth/loops.bedpe")
    assert (loops["change"] != "none").sum() == 60 < len(loops)
    score = pd.read_table(made.path / "truth/compartments.tsv")["score_reference"]
    assert score.corr(pd.read_table(made.phasing_track, header=None)[3]) > 0.6
    genes = pd.read_table(made.genes, header=None)
    assert (genes[1] < genes[2]).all()
    assert (
        np.mean(score[genes[1] // SIZE + 400 * (genes[0] == "chr2")] > 0) > np.mean(score > 0) + 0.1
    )


def test_naming_loops_or_domains_plants_nothing_else():
    assert Realistic(loops=0).planted == {"loops": 0, "domains": None}
    assert Realistic(plant=" Decay = 0.5, none", domains=2).planted == {"decay": 0.5, "domains": 2}

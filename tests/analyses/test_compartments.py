import re
import tracemalloc

import numpy as np
import pandas as pd
import plaid
import pybigtools
import pytest
from maps import contents, dense, draw
from plaid import DISTANCE, SIZE, N, means, pattern, track
from scipy import stats
from support import refusal, run

import coolerdiff
from coolerdiff.block import Block
from coolerdiff.measure.compartments.eigenvector import find_pattern
from coolerdiff.measure.compartments.expected import fit_expected
from coolerdiff.measure.compartments.scores import score_bins

STATES = pattern()
STRETCH = np.cumsum(np.diff(STATES, prepend=STATES[0]) != 0)
CHANGED = STATES * np.select([STRETCH == 4, STRETCH == 9, STRETCH == 14], [-1, -1, 0.3], 1)
GC = track(0.4 + 0.02 * STATES + np.random.default_rng(0).normal(0, 0.02, N))


def block_of(*matrices):
    counts = np.stack([np.triu(own) for own in matrices], axis=-1).astype(np.int32)
    i, j = np.nonzero(counts.sum(axis=-1))
    return Block(
        0, np.searchsorted(i, np.arange(len(counts) + 1)), j.astype(np.int32), counts[i, j]
    )


def over_expected(matrix):
    return matrix / np.array([np.diagonal(matrix, d).mean() for d in range(N)])[DISTANCE]


def called(result):
    return result.compartments().query("change not in ['none', 'untested']")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    sides = [means(STATES)] * 2, [means(CHANGED, strength=0.4)] * 2
    return plaid.write(tmp_path_factory.mktemp("maps"), sides)


@pytest.fixture(scope="module")
def result(paths, tmp_path_factory):
    output = tmp_path_factory.mktemp("compartments") / "out"
    return plaid.compare(paths, output, phasing_track=GC, report=True)


def test_sums_equal_those_of_the_dense_matrix():
    counts = [draw(means(STATES, depth=50), 0), draw(means(STATES, background=0.3), 1)]
    blocks, testable = [block_of(*counts)], np.arange(N) % 17 > 0
    rows, columns = np.arange(N) // 30, np.arange(N) % 3
    used = np.outer(testable, testable) * (DISTANCE >= 5)
    for expected in fit_expected(blocks, testable, 2, 5):
        sums = expected.sums(blocks, rows, columns)
        weights = expected.by_distance[DISTANCE] * np.outer(expected.by_bin, expected.by_bin)
        for k in range(2):
            visibility, background = expected.visibility[:, k], expected.background[:, k]
            fitted = expected.decay[DISTANCE, k] * np.outer(visibility, visibility)
            observed = used * (counts[k] + np.outer(background, background))
            assert fitted.sum(axis=1) == pytest.approx(observed.sum(axis=1), rel=0.01)
            ratios = weights * observed / np.where(fitted > 0, fitted, 1)
            top, bottom = (np.eye(8)[rows].T @ x @ np.eye(3)[columns] for x in (ratios, weights))
            assert sums.ratio[..., k] == pytest.approx(top / bottom, rel=1e-3)


def test_the_counting_variance_is_that_of_repeated_draws():
    blocks = [block_of(*(draw(means(STATES, depth=100), seed) for seed in range(20)))]
    expected = fit_expected(blocks, np.ones(N, bool), 20, 10)[0]
    scores = score_bins(blocks, expected, STATES, np.arange(N) // 140)
    assert scores.values.var(axis=1, ddof=1).mean() == pytest.approx(scores.variance.mean(), 0.1)


@pytest.mark.slow
def test_planted_changes_get_their_names(result):
    table = result.compartments()
    for stretch, word in ((4, "A_to_B"), (9, "B_to_A"), (14, "more_B")):
        assert set(table["change"][stretch == STRETCH]) == {word}
    assert np.sum(table["change"][CHANGED == STATES] != "none") <= 5
    assert np.corrcoef(table["score_reference"], STATES)[0, 1] > 0.98
    assert list(table)[:7] == [
        *("chrom", "start", "end", "score_reference", "score_test", "delta", "score_a0")
    ]
    with pybigtools.open(str(result.path / "tracks/compartments_delta.bw")) as file:
        assert [row[2] for row in file.records("chr1")] == pytest.approx(table["delta"], abs=1e-5)


@pytest.mark.slow
def test_a_switch_does_not_move_its_neighbours(tmp_path):
    switched = np.where(STRETCH == 10, -0.3 * STATES, STATES)
    sides = [means(STATES, depth=50_000)], [means(switched, depth=50_000)]
    table = plaid.compare(plaid.write(tmp_path, sides), tmp_path / "out").compartments()
    assert table["delta"][STRETCH != 10].abs().max() < 0.12
    assert table["delta"][STRETCH == 10].abs().min() > 1


@pytest.mark.slow
def test_strength_is_tested_apart_from_the_bins(tmp_path):
    sides = [means(STATES)] * 2, [means(STATES, strength=0.35)] * 2
    result = plaid.compare(plaid.write(tmp_path, sides), tmp_path / "out", phasing_track=GC)
    strength = result.compartment_strength().iloc[0]
    low, *_, high = np.split(np.argsort(STATES), 5)
    far = np.where(DISTANCE >= 20, over_expected(means(STATES)), np.nan)
    bb, aa, ab = (np.nanmean(far[np.ix_(*own)]) for own in ((low, low), (high, high), (low, high)))
    planted = (aa + bb) / (2 * ab)
    assert strength["strength_reference"] == pytest.approx(planted, rel=0.06)
    assert strength["change"] == "weaker"
    assert "Overall they are weaker" in result.summary()
    assert len(called(result)) <= 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "other", [{"background": 0.5}, {"exponent": 1.3}, {"depth": 12.0}], ids=lambda own: str(*own)
)
def test_background_decay_and_depth_change_nothing(other, tmp_path):
    sides = [means(STATES)] * 3, [means(STATES, **other)] * 3
    result = plaid.compare(plaid.write(tmp_path, sides), tmp_path / "out")
    assert len(called(result)) <= 2
    assert result.compartment_strength()["change"].item() == "none"
    said = re.search("not called, since .* the strength of the compartments", result.summary())
    assert bool(said) == ("background" in other)


@pytest.mark.slow
def test_a_hot_pixel_is_no_change(tmp_path):
    hot = means(STATES)
    hot[20, 200] = hot[200, 20] = 3000
    assert called(
        plaid.compare(plaid.write(tmp_path, ([means(STATES)], [hot])), tmp_path / "o")
    ).empty


def test_arms_are_not_taken_for_compartments_even_without_a_track():
    counts = draw(means(STATES, strength=0.25, arms=0.8), 0)
    blocks = [block_of(counts)]
    expected = fit_expected(blocks, np.ones(N, bool), 1, 10)[0]
    found = find_pattern(blocks, expected, np.full(N, np.nan))
    plain = over_expected(counts)
    assert abs(np.corrcoef(np.linalg.eigh(plain - 1)[1][:, -1], STATES)[0, 1]) < 0.5
    assert abs(np.corrcoef(found.values, STATES)[0, 1]) > 0.9
    assert found.correlation(np.full(N, np.nan)) == 0


@pytest.mark.slow
def test_arms_that_separate_move_no_score(tmp_path):
    uneven = np.where((np.arange(N) < 100) & (STRETCH % 4 == 1), 1, STATES)  # One arm is mostly A.
    sides = [[means(uneven, 0.3, depth=5000, arms=arms)] * 2 for arms in (0.4, 0.8)]
    result = plaid.compare(plaid.write(tmp_path, sides), tmp_path / "out")
    assert called(result).empty
    assert result.compartments()["score_test"].corr(pd.Series(uneven)) ** 2 > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("depth", [600, 15])
def test_a_side_without_compartments_switches_no_bin(depth, tmp_path):
    sides = [means(STATES)] * 2, [means(STATES, 0, depth)] * 2
    paths = plaid.write(tmp_path, sides)
    result = plaid.compare(paths, tmp_path / "out", phasing_track=GC, report=depth == 600)
    table = result.compartments()
    assert set(table["change"]) == {"untested"}
    assert abs(table["score_test"].corr(table["score_reference"])) < 0.3
    assert result.compartment_strength()["change"].item() == "weaker"
    assert "hardly any compartments on chr1 in b0, b1" in result.summary()


@pytest.mark.slow
def test_a_switch_needs_a_clear_compartment_on_both_sides(tmp_path):
    faded = np.where(STRETCH == 10, 0.04 * STATES, STATES)
    sides = [means(STATES, depth=50_000)], [means(faded, depth=50_000)]
    result = plaid.compare(plaid.write(tmp_path, sides), tmp_path / "out", phasing_track=GC)
    own = result.compartments()[STRETCH == 10]
    assert (own["score_reference"] * own["score_test"] < 0).any()
    assert set(own["change"]) == {"more_B"}


@pytest.mark.slow
def test_tiny_shifts_are_not_called_however_sure(tmp_path):
    shifted = STATES + 0.05 * np.isin(STRETCH, (3, 8, 13))
    sides = [means(STATES, depth=200_000)] * 2, [means(shifted, depth=200_000)] * 2
    table = plaid.compare(plaid.write(tmp_path, sides), tmp_path / "out").compartments()
    assert (table["delta"].abs() / table["se"])[shifted != STATES].median() > 5
    assert set(table["change"]) == {"none"}


@pytest.mark.slow
def test_strength_gets_students_t_since_people_differ_widely(tmp_path):
    people = [means(STATES, strength) for strength in (0.4, 0.52, 0.6, 0.72)]
    result = plaid.compare(plaid.write(tmp_path, (people[:2], people[2:])), tmp_path / "out")
    row = result.compartment_strength().iloc[0]
    logs = np.log2(row.filter(regex="strength_[ab]").to_numpy(float))
    se = np.sqrt((logs[:2].var(ddof=1) + logs[2:].var(ddof=1)) / 2)
    assert row["se"] == pytest.approx(se, rel=0.01)
    p = sum(stats.t.sf((abs(row["log2fc"]) - edge) / se, 2) for edge in (0.05, -0.05))
    assert row["pvalue"] == pytest.approx(p, rel=0.1)
    assert row["change"] == "none"


@pytest.mark.slow
@pytest.mark.parametrize("phased", [True, False])
def test_a_that_fades_into_b_from_the_ends_is_found(phased, tmp_path):
    fading = 4 * np.abs(np.arange(N) / N - 0.45) - 1
    changed = np.where(np.arange(N) // 10 == 21, -0.6, fading)
    genes = track(fading + np.random.default_rng(0).normal(0, 0.5, N)) if phased else None
    paths = plaid.write(tmp_path, ([means(fading)] * 2, [means(changed)] * 2))
    result = plaid.compare(paths, tmp_path / "out", phasing_track=genes)
    table = result.compartments()
    r = table["score_reference"].corr(pd.Series(fading))
    assert (r if phased else abs(r)) > 0.9
    assert set(table["change"][210:220]) == {"A_to_B" if phased else "switched"}
    assert len(called(result)) <= 12


def test_arms_alone_are_no_compartments():
    blocks = [block_of(draw(means(STATES, strength=0, arms=0.5), 0))]
    expected = fit_expected(blocks, np.ones(N, bool), 1, 10)[0]
    assert find_pattern(blocks, expected, np.full(N, np.nan)) is None


@pytest.mark.slow
def test_users_pick_a_component(tmp_path):
    other = pattern(5)
    both = means(STATES, 0.3) * np.exp(0.5 * np.outer(other, other))
    paths = plaid.write(tmp_path, ([both], [both]))
    for k, planted in ((None, other), (2, STATES)):
        result = plaid.compare(paths, tmp_path / str(k), component=k and {"1": k})
        scores = result.compartments()["score_test"]
        assert abs(scores.corr(pd.Series(planted))) > 0.85
        used = result.findings("compartments")["component"]["chr1"]
        with pybigtools.open(str(result.path / f"tracks/compartments_component_{used}.bw")) as file:
            assert scores.corr(pd.Series([row[2] for row in file.records("chr1")])) > 0.9


@pytest.mark.slow
def test_users_flip_a_chromosome(result, tmp_path):
    flipped = coolerdiff.retest(result, tmp_path / "out", flip="chr1", report=False)
    table, other = result.compartments(), flipped.compartments()
    assert other["score_test"].tolist() == pytest.approx(-table["score_test"])
    assert set(other["change"][STRETCH == 4]) == {"B_to_A"}
    assert flipped.saddle()["ratio_test"].tolist() == result.saddle()["ratio_test"][::-1].tolist()
    assert "The sign is flipped on chr1." in flipped.summary()
    assert "not 'chr7'" in refusal("retest", result.path, "--flip", "chr7", "-o", tmp_path / "a")


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrong",
    ["component=chr1=6", "component=2", "component=chr1=1,chr1=2", "component=x=1", "flip=x"],
)
def test_a_wrong_choice_is_refused(paths, wrong, tmp_path):
    said = refusal("compare", paths[0][0], paths[1][0], f"--{wrong}", "-o", tmp_path / "out")
    assert f"--{wrong.partition('=')[0]} takes" in said


@pytest.mark.slow
def test_the_summary_gives_sizes(result):
    table, said = result.compartments(), result.summary()
    assert f"correlate at {table['score_reference'].corr(table['score_test']):.2f}." in said
    assert f"compartment score by {called(result)['delta'].abs().median():.2f}." in said


def test_the_track_chooses_among_patterns():
    other = pattern(5)
    blocks = [block_of(draw(means(STATES, 0.3) * np.exp(0.45 * np.outer(other, other)), 0))]
    expected = fit_expected(blocks, np.ones(N, bool), 1, 10)[0]
    found = find_pattern(blocks, expected, -GC["GC"].to_numpy())
    signed = found.values * found.correlation(-GC["GC"].to_numpy())
    assert np.corrcoef(signed, STATES)[0, 1] < -0.85


@pytest.mark.slow
@pytest.mark.parametrize("values", [None, np.random.default_rng(1).random(N)], ids=["no", "noise"])
def test_a_is_never_guessed(paths, values, tmp_path):
    given = None if values is None else track(values)
    result = plaid.compare(paths, tmp_path / "out", phasing_track=given)
    table = result.compartments()
    assert set(table["change"][STRETCH == 4]) == {"switched"}
    assert set(table["change"]) == {"switched", "shifted", "none"}
    assert not table["phased"].any()
    assert ("give --phasing-track" if given is None else "not told from B") in result.summary()
    saddle = result.saddle()["ratio_test"]
    assert saddle.tolist() == pytest.approx(saddle[::-1].tolist(), rel=1e-5)


@pytest.mark.slow
def test_gene_density_names_the_compartments(paths, tmp_path):
    start = SIZE * np.repeat(np.arange(N), np.random.default_rng(0).poisson(np.exp(STATES)))
    genes = pd.DataFrame(
        {"chrom": "1", "start": start, "end": start + 9, "name": range(len(start))}
    )
    result = plaid.compare(paths, tmp_path / "out", genes=genes)
    assert set(result.compartments()["change"][STRETCH == 4]) == {"A_to_B"}
    assert "A_to_B" in set(result.genes()["compartment_change"])


@pytest.mark.slow
def test_swapping_the_sides_flips_signs_and_labels(paths, result, tmp_path):
    swapped = plaid.compare(paths[::-1], tmp_path / "out", phasing_track=GC)
    table, other = result.compartments(), swapped.compartments()
    assert other["delta"].tolist() == pytest.approx(-table["delta"], abs=1e-5)
    assert other["score_test"].tolist() == pytest.approx(table["score_reference"], abs=1e-5)
    assert other["qvalue"].tolist() == pytest.approx(table["qvalue"], rel=1e-3)
    flips = {"A_to_B": "B_to_A", "B_to_A": "A_to_B", "more_A": "more_B", "more_B": "more_A"}
    assert other["change"].tolist() == table["change"].replace(flips).tolist()
    assert swapped.compartment_strength()["change"].item() == "stronger"


@pytest.mark.slow
def test_chunks_make_no_difference(paths, result, tmp_path):
    again = plaid.compare(paths, tmp_path / "out", phasing_track=GC, chunksize=3000)
    assert contents(again.path) == contents(result.path)


@pytest.mark.slow
def test_samples_may_be_named_like_the_sides(paths, tmp_path):
    pair = paths[0][0], paths[1][0]
    table = plaid.compare(pair, tmp_path / "out", names="test,reference").compartments()
    assert table["score_sample_test"].equals(table["score_reference"])


@pytest.mark.slow
def test_maps_without_compartments_are_skipped(result, tmp_path):
    domain = np.where(np.outer(*[(np.arange(N) >= 50) & (np.arange(N) < 75)] * 2), 3, 1)
    flat = plaid.compare(plaid.write(tmp_path, [[means(STATES, 0) * domain]] * 2), tmp_path / "out")
    assert "skipped: no chromosome shows compartments at 100 kb" in flat.summary()
    assert len(flat.scaling())
    for table in ("compartments", "compartment_strength", "saddle"):
        empty, full = (getattr(own, table)().dtypes for own in (flat, result))
        assert empty.equals(full[~full.index.str.contains("_[ab]1")])
    assert "shows compartments" in refusal("plot", "saddle", flat.path, "-o", tmp_path / "a.png")


@pytest.mark.slow
def test_a_wrong_track_stops_the_run_before_any_work(paths, tmp_path):
    GC.assign(chrom="NC_000001").to_csv(tmp_path / "gc.tsv", sep="\t", index=False)
    given = paths[0][0], paths[1][0], "--phasing-track", tmp_path / "gc.tsv"
    assert "no chromosome of" in refusal("compare", *given, "-o", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["gc.tsv"]


@pytest.mark.slow
def test_memory_is_linear_in_the_bins():
    n, rng = 20_000, np.random.default_rng(0)
    states = np.repeat(np.sign(STATES), -(-n // N))[:n]
    i, j = np.sort(rng.integers(0, n, (2, 600_000)), axis=0)
    i, j = np.divmod(
        np.unique((i * n + j)[(states[i] == states[j]) | (rng.random(len(i)) < 0.4)]), n
    )
    starts = np.searchsorted(i, np.arange(n + 1))
    blocks = [Block(0, starts, j.astype(np.int32), np.ones((len(i), 1), np.int32))]
    expected = fit_expected(blocks, np.ones(n, bool), 1, 10)[0]
    expected.sums(blocks, *np.zeros((2, n), np.int64))  # Compiling takes memory too.
    tracemalloc.start()
    found = find_pattern(blocks, expected, states)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.corrcoef(found.values * found.correlation(states), states)[0, 1] > 0.9
    assert peak < n * n / 10


@pytest.mark.slow
def test_the_report_and_the_plots(result, tmp_path):
    from matplotlib.figure import Figure

    page = (result.path / "report.html").read_text()
    assert "went from A to B" in page
    assert "A is where the phasing track is higher" in page
    image = coolerdiff.plot.saddle(result, Figure().subplots()).images[0].get_array()
    assert image[:6, :6].mean() < 0 < image[:6, -6:].mean()
    ax = coolerdiff.plot.compartments(result, Figure().subplots(), region="1:5M-9M")
    shown = ax.lines[0].get_ydata()[::3]
    assert list(shown) == result.compartments()["score_reference"][50:90].tolist()
    run("plot", "compartments", result.path, "-o", tmp_path / "a.svg")
    assert "towards B" in (tmp_path / "a.svg").read_text()


@pytest.mark.slow
@pytest.mark.cooltools
def test_scores_follow_the_eigenvector_of_cooltools(data, tmp_path):
    import cooler
    from cooltools.api.eigdecomp import cis_eig

    pair = [data / f"hic/hct116_auxin_chr1_500kb/HIC00{n}.cool" for n in (1, 8)]
    gc = data / "annotation/hg19_gc_100kb.tsv.gz"
    table = plaid.compare(
        pair, tmp_path / "o", resolutions="500kb", phasing_track=gc
    ).compartments()
    assert table["phased"].all()
    for path in pair:
        weights = cooler.balance_cooler(cooler.Cooler(str(path)))[0]
        matrix = (dense(path) * np.outer(weights, weights))[: len(table), : len(table)]
        vector = pd.Series(cis_eig(matrix, 1, clip_percentile=99.9)[1][0])
        assert abs(table[f"score_{path.stem}"].corr(vector)) > 0.9

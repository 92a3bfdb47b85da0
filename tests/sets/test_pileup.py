import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from folded import scaled
from maps import RESOLUTION, draw, intensity, sparse, write_cool
from regions import distances

import coolerdiff
from coolerdiff.cli import cli
from coolerdiff.errors import InputError

pytestmark = pytest.mark.slow

SIZES = {"chr1": 3_000_000, "chr2": 1_500_000}
BEDPE = ["chrom1", "start1", "end1", "chrom2", "start2", "end2"]
FADING = [(at, at + 25 + at // 10) for at in range(15, 250, 40)]
STEADY = [(at, at + 49 - at // 12) for at in range(33, 240, 40)]
BETWEEN = [(at, 320 + at // 3) for at in range(20, 280, 30)]
DOMAINS = [(320, 345), (370, 410)]
MASKED = 151


def place(at):
    chrom, at = ("chr1", at) if at < 300 else ("chr2", at - 300)
    return chrom, at * RESOLUTION, (at + 1) * RESOLUTION


def pairs(places, **more):
    return pd.DataFrame([place(i) + place(j) for i, j in places], columns=BEDPE).assign(**more)


def sites(places, **more):
    return pd.DataFrame(map(place, places), columns=["chrom", "start", "end"]).assign(**more)


def dots(places):
    return [(i - 1, i + 2, j - 1, j + 2) for i, j in places]


def means(fading):
    folded = scaled(intensity(SIZES, 3000), 2.5, *dots(STEADY))
    folded = scaled(folded, fading, *dots(FADING + BETWEEN), *((*x, *x) for x in DOMAINS))
    folded[MASKED] = folded[:, MASKED] = 0
    return folded


def compared(folder, matrices, **options):
    paths = [write_cool(folder / f"m{k}.cool", sparse(m), SIZES) for k, m in enumerate(matrices)]
    quick = {"resolutions": RESOLUTION, "analyses": "decay", "maps": False, "report": False}
    half = len(paths) // 2
    return coolerdiff.compare(paths[:half], paths[half:], folder / "out", **quick | options)


@pytest.fixture(scope="module")
def matrices():
    return [draw(means(fold), seed) for seed, fold in enumerate((3, 3, 1.5, 1.5))]


@pytest.fixture(scope="module")
def result(tmp_path_factory, matrices):
    return compared(tmp_path_factory.mktemp("sets"), matrices)


def pileup(result, rows=None, **options):
    return coolerdiff.pileup(result, rows, **{"report": False} | options)


def both_kinds():
    return pd.concat([pairs(FADING, pattern="fading"), pairs(STEADY, pattern="steady")])


def test_each_set_gets_its_planted_change_and_the_sets_are_compared(result):
    piles = pileup(result, pd.concat([both_kinds(), pairs(BETWEEN, pattern="far")]), by="pattern")
    table = piles.sets().set_index("set")
    assert table["change"].to_dict() == {"fading": "weaker", "far": "weaker", "steady": "none"}
    assert (table["low"] < [-1, -1, 0]).all() and (table["high"] > [-1, -1, 0]).all()
    assert table["enrichment_reference"].tolist() == pytest.approx([3, 3, 2.5], rel=0.1)
    assert table["enrichment_test"].tolist() == pytest.approx([1.5, 1.5, 2.5], rel=0.1)
    between = pileup(result, both_kinds(), by="pattern").between_sets()
    assert between[["set", "against", "change"]].values.tolist() == [["fading", "steady", "weaker"]]
    assert between["log2fc"][0] == pytest.approx(-1, abs=0.1)


def over_expected(matrix):
    """Of one chromosome: balanced, and divided by the mean of each diagonal."""
    distance, covered = distances(len(matrix)), matrix.any(axis=0)
    balanced = np.where((distance >= 2) & np.outer(covered, covered), matrix, np.nan)
    for _ in range(60):
        sums = np.nansum(balanced, axis=0) + 1e-9
        balanced /= np.sqrt(np.outer(sums, sums))
    means = [np.nanmean(balanced.diagonal(d)) for d in range(2, len(matrix))]
    return balanced / np.array([1, 1, *means])[distance]


def test_mean_maps_match_a_dense_pileup_whichever_end_comes_first(result, matrices):
    piles = pileup(result, pairs([*FADING[:3], *(own[::-1] for own in FADING[3:])]))
    for found, matrix in zip(piles.maps().values(), matrices, strict=True):
        ratios = over_expected(matrix[:300, :300])
        wanted = np.nanmean([ratios[i - 10 : i + 11, j - 10 : j + 11] for i, j in FADING], axis=0)
        assert np.corrcoef(found.ravel(), wanted.ravel())[0, 1] >= 0.99
        assert found[10, 10] == pytest.approx(wanted[10, 10], rel=0.08)
    assert piles.ratio()[10, 10] == pytest.approx(0.5, abs=0.06)
    assert piles.offsets[[0, -1]].tolist() == [-100_000, 100_000]


def test_dropped_rows_are_counted_with_their_reasons(result):
    odd = pairs([FADING[0], (MASKED, 190), (40, 41), (10, 60), (10, 60)])
    odd.loc[3, ["chrom1", "chrom2"]], odd.loc[4, ["start2", "end2"]] = "chrUn", 9_000_000
    row = pileup(result, pd.concat([pairs(FADING), odd])).sets().iloc[0]
    assert (row["n"], row["n_dropped"]) == (len(FADING), 5)
    assert row["dropped_reason"] == (
        "1 unknown_chromosome, 1 beyond_chromosome, 1 masked_anchor, 1 ignored_diagonals, "
        "1 repeated"
    )


def test_the_pairs_of_sites_are_those_that_a_list_would_give(result):
    at = np.sort(np.random.default_rng(0).choice(450, 60, replace=False))
    strands = dict(zip(at, np.random.default_rng(1).choice(["+", "-"], 60), strict=True))
    wanted = [(i, j) for i in at for j in at if 15 <= j - i <= 60 and (i < 300) == (j < 300)]
    ends = {f"strand{k + 1}": [strands[own[k]] for own in wanted] for k in (0, 1)}
    listed = pileup(result, pairs(wanted, **ends), by="strand", flip=True)
    options = {"by": "strand", "flip": True, "min_dist": "150kb", "max_dist": "600kb"}
    made = pileup(result, pairs_of=sites(at, strand=list(strands.values())), **options)
    assert made.sets()["set"].tolist() == ["convergent", "tandem", "divergent"]
    assert made.sets()["n"][0] == sum(strands[i] + strands[j] == "+-" for i, j in wanted)
    columns = ["n", "log2fc", "pvalue", "enrichment_m0"]
    pd.testing.assert_frame_equal(made.sets()[columns], listed.sets()[columns], rtol=1e-3)
    assert made.ratio("tandem") == pytest.approx(listed.ratio("tandem"))


def test_sites_are_flipped_and_domains_rescaled(result, matrices):
    ends = sites([stop for _, stop in DOMAINS], strand="-")
    plain, flipped = (pileup(result, ends, flip=flip) for flip in (False, True))
    assert flipped.sets()["change"].tolist() == ["weaker"]
    assert flipped.ratio() == pytest.approx(plain.ratio()[::-1, ::-1], nan_ok=True)
    assert flipped.ratio() != pytest.approx(plain.ratio(), nan_ok=True)
    rows = [("chr2", place(start)[1], place(stop)[1]) for start, stop in DOMAINS]
    domains = pileup(result, pd.DataFrame(rows), rescale=True)
    assert domains.sets()["change"].tolist() == ["weaker"]
    for found, matrix in zip(domains.maps().values(), matrices, strict=True):
        ratios, (start, stop) = over_expected(matrix[300:, 300:]), np.transpose(DOMAINS) - 300
        after = [np.nanmean(ratios[a:b, b : 2 * b - a]) for a, b in zip(start, stop, strict=True)]
        assert found[20:40, 40:].mean() == pytest.approx(np.mean(after), rel=0.05)


@pytest.mark.parametrize(
    ("by", "names"),
    [
        ("distance", ["200 kb to 500 kb"]),
        ("Score", ["score 0 to 2", "score 3 to 5", "score 6 to 8", "score 9 to 11"]),
        ("kind", ["=a", "no value"]),
    ],
)
def test_any_column_makes_sets(result, by, names):
    rows = both_kinds().assign(score=range(12), kind=["=a", None] * 6)
    assert pileup(result, rows, by=by).sets()["set"].tolist() == names


def test_depth_background_and_duplicates_call_nothing(tmp_path):
    folded = means(3)
    dirty = 2 * draw(0.15 * (folded + 3 * (folded > 0)), 1)
    piles = pileup(compared(tmp_path, [draw(folded, 0), dirty]), pairs(FADING + STEADY + BETWEEN))
    assert piles.sets()["set"].tolist() == ["all, in cis", "all, in trans"]
    assert (piles.sets()["pvalue"] > 0.05).all()


def test_moved_maps_are_named_again(tmp_path, matrices):
    (tmp_path / "old").mkdir()
    compared(tmp_path / "old", matrices[1:3])
    before = pileup(tmp_path / "old/out", pairs(FADING)).sets()
    new = shutil.move(tmp_path / "old", tmp_path / "new")
    with pytest.raises(InputError, match="give --maps with the folder"):
        pileup(new / "out", pairs(FADING))
    with pytest.raises(InputError, match="is not the map that was compared as m0"):
        pileup(new / "out", pairs(FADING), maps=[new / "m1.cool", new / "m0.cool"])
    pd.testing.assert_frame_equal(pileup(new / "out", pairs(FADING), maps=new).sets(), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give either"),
        ({"rows": pairs(FADING), "by": "colour"}, "has no column 'colour'"),
        ({"rows": pairs(FADING), "by": "strand"}, "strand1 and strand2"),
        ({"rows": pairs(FADING), "resolution": "40kb"}, "was fitted at 10 kb"),
        ({"rows": pairs(FADING), "max_dist": "1Mb"}, "only with --pairs-of"),
        ({"rows": pairs([(MASKED, 190)])}, "could be piled up: 1 masked_anchor"),
        ({"rows": sites([50]), "by": "distance"}, "give --pairs-of"),
        ({"pairs_of": pairs(FADING)}, "holds pairs already"),
        ({"pairs_of": sites(np.arange(30_000) % 300)}, "limit is 50,000,000; lower --max-dist"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(result, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        pileup(result, output=tmp_path / "piles", **options)
    assert not list(tmp_path.iterdir())


def test_the_command_writes_a_report_in_which_names_stay_text(result, tmp_path):
    rows = both_kinds().replace({"fading": "<b>$x/..", "steady": "sets"})
    rows.to_csv(listed := tmp_path / "loops.tsv", sep="\t", index=False)
    arguments = ["pileup", result.path, listed, "--by", "pattern", "-o", tmp_path / "piles"]
    done = CliRunner().invoke(cli, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    assert "<b>$x/.. (6 pairs): weaker in m2, m3 (-" in done.output
    page = (tmp_path / "piles/report.html").read_text()
    assert "&lt;b&gt;$x" in page and "<b>$x" not in page and "looks stronger on that side" in page
    assert len(list((tmp_path / "piles/figures").glob("*.pdf"))) == 3

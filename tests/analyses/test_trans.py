import re

import cooler
import numpy as np
import pandas as pd
import pytest
from maps import contents, draw, intensity, sparse, split, thin, write_cool
from statsmodels.stats.multitest import multipletests

import coolerdiff

pytestmark = pytest.mark.slow

SIZES = {f"chr{k}": 1_000_000 for k in range(1, 6)}
QUICK = {"resolutions": "10kb", "analyses": "trans", "maps": False, "report": False}


def background():
    """Five chromosomes of 100 bins, with 4 reads in a trans pixel."""
    return intensity(SIZES, 4000)


def write_pair(folder, test_means, reference_means=None, seed=0):
    means = background() if reference_means is None else reference_means, test_means
    return [
        write_cool(folder / f"{name}.cool", sparse(draw(own, seed + k)), SIZES)
        for k, (name, own) in enumerate(zip(("wt", "ko"), means, strict=True))
    ]


def junction(means, row, col):
    """Joins what lies before ``row`` on chr1 to what lies after ``col`` on chr3."""
    distance = np.add.outer(row - np.arange(row), np.arange(300 - col))
    means[:row, col:300] += 1000 / distance
    return means


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """A gained block, a hot pixel, a translocation, and half of chr5, on the test side."""
    folder, means = tmp_path_factory.mktemp("trans"), junction(background(), 43, 262)
    means[120:130, 340:350] *= 2.5
    means[172, 322] += 3000
    means[400:] *= 0.5
    means[:400, 400:] *= 0.5
    pair = write_pair(folder, means)
    options = {"resolutions": "10kb,50kb", "at": "trans=50kb", "analyses": "trans,pixels"}
    return coolerdiff.compare(*pair, folder / "out", maps=False, **options), pair, options


def test_a_block_is_called_and_nothing_else(changed):
    table = changed[0].trans()
    calls = table[table["change"] != "none"]
    assert calls[["chrom1", "start1", "chrom2", "start2"]].to_numpy().tolist() == [
        ["chr2", row, "chr4", col] for row in (200_000, 250_000) for col in (400_000, 450_000)
    ]
    assert calls["log2fc"].mean() == pytest.approx(np.log2(2.5), abs=0.15)
    expected = multipletests(table["pvalue"], method="fdr_bh")[1]
    np.testing.assert_allclose(table["qvalue"], expected, rtol=1e-4)


def test_a_translocation_is_listed_once_and_apart_from_a_hot_pixel(changed):
    table = changed[0].rearrangements()
    assert table[["kind", "side", "chrom1", "start1", "chrom2", "start2"]].to_numpy().tolist() == [
        ["translocation", "test", "chr1", 430_000, "chr3", 620_000],
        ["hot_pixel", "test", "chr2", 700_000, "chr4", 200_000],
    ]
    assert "chr1:430,000 with chr3:620,000 in ko" in changed[0].summary()
    pairs = changed[0].chromosome_pairs().set_index(["chrom1", "chrom2"])["change"]
    assert pairs.pop(("chr1", "chr3")) == "untested"
    assert list(pairs) == ["none"] * 9


def test_a_monosomy_is_named_and_marks_its_rows(changed):
    result = changed[0]
    (segment,) = result.copy_number().itertuples()
    assert (segment.chrom, segment.start, segment.end) == ("chr5", 0, 1_000_000)
    assert segment.log2_ratio == pytest.approx(-1, abs=0.1)
    assert "chr5 seems to have 0.5" in result.summary()
    for table in (result.trans(), result.table()):
        assert ((table["copy_number"] != 0) == (table["chrom2"] == "chr5")).all()


def test_trans_pixels_share_diff_mcool_with_the_cis_ones(changed):
    result = changed[0]
    stored = cooler.Cooler(f"{result.diff_path}::resolutions/50000").pixels(join=True)[:]
    across = stored["chrom1"] != stored["chrom2"]
    np.testing.assert_allclose(stored["count"][across], result.trans()["log2fc"], rtol=1e-6)
    assert len(result.table(resolution="50kb")) == np.sum(~across) == result.level(50_000)["tested"]
    assert stored.equals(stored.sort_values(["chrom1", "start1", "chrom2", "start2"]))


def test_a_bin_size_of_its_own_gets_a_level_of_its_own(changed):
    result = coolerdiff.compare(*changed[1], **QUICK)
    assert result.findings("trans")["resolution"] == 100_000
    assert result.resolutions == [10_000]
    stored = cooler.Cooler(f"{result.diff_path}::resolutions/100000").pixels()[:]
    np.testing.assert_allclose(stored["count"], result.trans()["log2fc"], rtol=1e-6)


def test_neither_the_chunks_nor_the_order_of_the_sides_matter(changed, monkeypatch):
    result, pair, options = changed
    options = options | {"maps": False, "report": False}
    monkeypatch.setattr("coolerdiff.plan.shards._SHARD_PIXELS", 50_000)
    assert contents(
        (again := coolerdiff.compare(*pair, chunksize=9000, **options)).path
    ) == contents(result.path), again
    swapped = coolerdiff.compare(*pair[::-1], **options)
    np.testing.assert_allclose(swapped.trans()["log2fc"], -result.trans()["log2fc"], atol=1e-4)
    assert list(swapped.rearrangements()["side"]) == ["reference"] * 2


def test_the_figures_are_drawn(changed, tmp_path):
    page = (changed[0].path / "report.html").read_text()
    assert all(f'id="{name}"' in page for name in ("trans", "copy-number", "rearrangements"))
    for kind in ("trans", "copy-number"):
        coolerdiff.plot.save(kind, changed[0], tmp_path / f"{kind}.svg")
    assert "Copy number" in (tmp_path / "copy-number.svg").read_text()


def test_a_round_spot_and_a_flat_block_are_no_translocations(tmp_path):
    means, offsets = background(), np.arange(-20, 20) + 0.5
    means[30:70, 230:270] *= 1 + 30 / np.hypot(offsets[:, None], offsets)
    means[120:140, 340:360] *= 6
    result = coolerdiff.compare(*write_pair(tmp_path, means), **QUICK)
    assert result.rearrangements().empty
    assert set(result.trans().query("change == 'gained'")["chrom1"]) == {"chr1", "chr2"}


def test_a_translocation_is_found_where_trans_reads_are_dense(tmp_path):
    means = np.where(background() == 4, 55, background())
    pair = write_pair(tmp_path, junction(means.copy(), 50, 260), means)
    found = coolerdiff.compare(*pair, **QUICK, at="trans=100kb").rearrangements()
    assert found[["side", "start1", "start2"]].to_numpy().tolist() == [["test", 500_000, 600_000]]


def with_hubs():
    """Four chromosomes have a band that begins sharply and fades, and all bands meet."""
    active = np.zeros(500)
    for start in (70, 130, 210, 350):
        active[start : start + 20] = 4 * np.exp(-np.arange(20) / 10)
    return np.where(background() == 4, 4 * (1 + np.outer(active, active)), background())


@pytest.mark.parametrize("row", [None, 43, 90], ids=["alone", "with a junction", "joined to one"])
def test_hubs_are_no_translocations_and_hide_none(tmp_path, row):
    means = junction(with_hubs(), row, 262) if row else with_hubs()
    result = coolerdiff.compare(*write_pair(tmp_path, means, with_hubs()), **QUICK, at="trans=20kb")
    found = result.rearrangements()[["side", "start1", "start2"]].to_numpy().tolist()
    assert found == ([["test", row * 10_000, 620_000]] if row else [])


def test_a_translocation_among_three_chromosomes_is_no_hub(tmp_path):
    means, places = background(), np.arange(500)
    for one, other in ((43, 262), (262, 430), (430, 43)):
        before, after = places[one // 100 * 100 : one], places[other : other // 100 * 100 + 100]
        joined = 1000 / np.add.outer(one - before, after - other)
        means[np.ix_(before, after)] += joined
        means[np.ix_(after, before)] += joined.T
    found = coolerdiff.compare(*write_pair(tmp_path, means), **QUICK).rearrangements()
    assert sorted(found["chrom1"].astype(str) + found["chrom2"].astype(str)) == [
        *("chr1chr3", "chr1chr5", "chr3chr5")
    ]


def test_random_ligations_lose_no_enriched_pixel_and_hide_no_gain(tmp_path):
    reference = background()
    reference[20:40, 220:240] *= 4
    means = reference + 4 * (background() == 4)
    means[120:130, 340:350] += 12
    result = coolerdiff.compare(*write_pair(tmp_path, means, reference), **QUICK, at="trans=50kb")
    calls = result.trans().query("change != 'none'")
    assert calls[["chrom1", "change"]].to_numpy().tolist() == [["chr2", "gained"]] * 4
    assert 10 <= (n := result.findings("trans")["set_aside"]) <= 20
    assert f"random ligation could explain it: {n} trans pixels" in result.summary()


@pytest.mark.parametrize(("cis", "spread"), [(2, 0), (1, 0.25)], ids=["twice in cis", "in bins"])
def test_a_chromosome_that_is_seen_better_has_coverage_and_no_copies(tmp_path, cis, spread):
    seen = np.repeat(np.random.default_rng(0).lognormal(0, spread, 50), 10)
    seen[400:] *= 1.6 / seen[400:].mean()
    means = background() * np.outer(seen, seen)
    means[400:, 400:] /= 1.6 ** (2 - cis)
    result = coolerdiff.compare(*write_pair(tmp_path, means), **QUICK)
    assert result.copy_number().empty
    assert re.search(r"Coverage: ko has 1\.[567] times the reads on chr5", result.summary())
    coolerdiff.plot.save("copy-number", result, tmp_path / "coverage.svg")


def test_a_chromosome_that_only_lost_far_contacts_keeps_its_copies(tmp_path):
    reference = np.where(background() == 4, 0, background())
    means, places = reference.copy(), np.arange(100)
    means[400:, 400:] *= np.clip(5 / (abs(places - places[:, None]) + 1), 0.25, 1)
    assert coolerdiff.compare(*write_pair(tmp_path, means, reference), **QUICK).copy_number().empty


def test_a_shared_translocation_and_another_trans_share_make_no_call(tmp_path):
    weaker = np.where(background() == 4, 3, background())
    pair = write_pair(tmp_path, junction(weaker, 43, 262), junction(background(), 43, 262))
    result = coolerdiff.compare(*pair, **QUICK)
    assert list(result.rearrangements()["side"]) == ["both"]
    assert np.sum(result.trans()["change"] != "none") <= 2


def test_a_chromosome_that_one_side_lacks_is_absent_and_not_scaled_up(tmp_path):
    means = background()
    means[400:] /= 330
    means[:400, 400:] /= 330
    pair = write_pair(tmp_path, means)
    result = coolerdiff.compare(*pair, **QUICK | {"maps": True})
    assert result.copy_number().to_numpy().tolist() == [["chr5", 0, 1_000_000, -np.inf]]
    assert "chr5 is absent in ko" in result.summary()
    raw, scaled = (
        cooler.Cooler(str(uri)).matrix(balance=False).fetch("chr5").sum()
        for uri in (pair[1], f"{result.maps['ko']}::resolutions/10000")
    )
    assert scaled == pytest.approx(raw, rel=0.2)


@pytest.mark.parametrize(
    ("sizes", "reason"),
    [({"chr1": 10**6}, "only one chromosome"), (SIZES, "no contacts between chromosomes")],
)
def test_maps_without_trans_pixels_skip_the_test(sizes, reason, tmp_path):
    means = intensity(sizes, 4000)
    means[means == 4] = 0
    pair = [write_cool(tmp_path / f"{k}.cool", sparse(draw(means, k)), sizes) for k in (0, 1)]
    result = coolerdiff.compare(*pair, **QUICK)
    assert reason in result.summary()
    assert result.trans().empty
    assert list(result.chromosome_pairs())[-3:] == ["pvalue", "qvalue", "change"]


def test_a_slope_over_several_maps(tmp_path):
    paths = []
    for day in range(5):
        means = background()
        means[120:130, 340:350] *= 2 ** (0.4 * day)
        paths.append(write_cool(tmp_path / f"{day}.cool", sparse(draw(means, day)), SIZES))
    sheet = pd.DataFrame({"sample": list("abcde"), "path": paths, "day": range(5)})
    result = coolerdiff.compare(samples=sheet, term="day", numeric="day", **QUICK)
    calls = result.trans().query("change != 'none'")
    assert len(calls) == 4
    assert calls["log2fc"].mean() == pytest.approx(0.4, abs=0.06)


@pytest.mark.parametrize("share", [0.5, 1 / 11])
def test_halves_of_a_fly_library_agree_but_for_a_planted_block(data, tmp_path, share):
    first, second = split(data / "hic/fly_100kb/4DNFI8DRD739_bin100kb.cool", tmp_path, share)

    def in_block(table):
        chroms = (table["chrom1"] == "chr2L") & (table["chrom2"] == "chr3R")
        return (
            chroms & table["start1"].between(10e6, 11.9e6) & table["start2"].between(20e6, 21.9e6)
        )

    test = thin(second, tmp_path / "test.cool", lambda pixels: 1 - 0.5 * in_block(pixels))
    result = coolerdiff.compare(first, test, **QUICK | {"resolutions": "100kb"})
    calls = result.trans().query("change != 'none'")
    assert np.sum(~in_block(calls)) <= 2
    assert share < 0.5 or list(calls["change"][in_block(calls)]).count("lost") >= 10
    assert result.copy_number().empty
    assert "translocation" not in set(result.rearrangements()["kind"])


@pytest.mark.parametrize("at", [None, "trans=1Mb"])
def test_a_real_translocation_with_an_inversion_at_its_break_is_found(data, tmp_path, at):
    pair = split(data / "hic/translocation_100kb/t4_11.cool", tmp_path, 0.5)
    table = coolerdiff.compare(*pair, **QUICK | {"resolutions": "100kb"}, at=at).rearrangements()
    (found,) = table.query("kind == 'translocation'").itertuples()
    assert (found.chrom1, found.chrom2, found.side) == ("chr11", "chr4", "both")
    assert [found.start1, found.start2] == pytest.approx([118.35e6, 88e6], abs=100_000)


def test_a_small_segment_of_the_sox2_course_is_called_coverage(data, tmp_path):
    names = ["B", "Ba", "D2", "D4", "D6", "D8", "PSC"]
    paths = [data / f"hic/sox2_stages_5kb/{name}.cool" for name in names]
    sheet = pd.DataFrame({"sample": names, "path": paths, "day": [0, 1, 2, 4, 6, 8, 10]})
    options = QUICK | {"resolutions": "5kb", "output": tmp_path / "out"}
    result = coolerdiff.compare(samples=sheet, term="day", numeric="day", **options)
    assert result.copy_number().empty
    assert "1.4 times the reads on Sox2:125,000-180,000" in result.summary()

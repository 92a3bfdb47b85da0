import folded
import numpy as np
import pandas as pd
import plaid
import pytest
from chicago.conditions import Conditions, called, compared
from statsmodels.stats.multitest import multipletests
from support import refusal, run

import coolerdiff
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.relations import links
from coolerdiff.relations.features import Peaks
from coolerdiff.relations.spans import Spans


def bed(start, width=200, chrom="chr1"):
    return pd.DataFrame({"chrom": chrom, "start": start, "end": np.asarray(start) + width})


def annotation(start):
    return bed(start).assign(name=[f"G{k}" for k in range(len(start))], strand="+")


def answer(found, structure, feature, measure, group="all"):
    asked = (structure, feature, measure, group)
    table = found.table.set_index(["structure", "feature", "measure", "group"])
    return table.sort_index().loc[[asked]].iloc[0]


@pytest.fixture(scope="module")
def switched(tmp_path_factory):
    """Compartments that change, and genes, peaks and tracks that follow them."""
    folder, rng = tmp_path_factory.mktemp("relate"), np.random.default_rng(0)
    before = plaid.pattern()
    delta = np.repeat(rng.choice([-1.0, 0, 0, 1], plaid.N // 3), 3)
    sides = [[plaid.means(own)] * 2 for own in (before, before + delta)]
    genes = annotation(np.sort(rng.integers(0, 23_900_000, 700)))
    result = plaid.compare(
        plaid.write(folder, sides), folder / "out", phasing_track=plaid.track(before), genes=genes
    )
    log2fc = delta[genes["start"] // plaid.SIZE] + rng.normal(0, 0.5, len(genes))
    pd.DataFrame({"gene": genes["name"], "logFC": log2fc}).to_csv(folder / "de.csv", index=False)
    start = 10_000 * rng.choice(2390, 1200, replace=False)
    for name, sign in (("wt", 1), ("ko", -1)):
        kept = start[delta[start // plaid.SIZE] != sign]
        bed(kept).to_csv(folder / f"{name}.bed", sep="\t", header=False, index=False)
    return folder, result, delta


@pytest.mark.slow
def test_expression_peaks_and_tracks_follow_the_compartments(switched, tmp_path):
    folder, result, delta = switched
    level = np.random.default_rng(1).lognormal(0, 0.3, (2, plaid.N))
    tracks = {"ATAC": [plaid.track(level[0]), plaid.track(50 * level[1] * 2**-delta)]}
    found = coolerdiff.relate(
        result,
        tmp_path / "f",
        expression=folder / "de.csv",
        peaks={"K27": (folder / "wt.bed", folder / "ko.bed")},
        track=tracks | {"noise": plaid.track(level[0])},
        report=False,
    )
    expected = {
        ("expression", "change", "all"): "follows",
        ("expression", "size", "changed"): "higher",
        ("K27", "change", "all"): "follows",
        ("K27", "gained_peaks", "more_A"): "higher",
        ("K27", "lost_peaks", "more_B"): "higher",
        ("ATAC", "change", "all"): "opposes",
        ("noise", "signal", "all"): "none",
    }
    assert {k: answer(found, "compartments", *k)["relation"] for k in expected} == expected
    size = answer(found, "compartments", "ATAC", "change", "more_B")
    assert size["low"] < 1 < size["high"]
    assert "700 of the maps' 700 genes joined" in found.summary()
    joined = found.genes().merge(pd.read_csv(folder / "de.csv"))
    assert len(joined) == 700
    np.testing.assert_allclose(joined["expression_log2fc"], joined["logFC"], rtol=1e-6)
    assert answer(found, "compartments", "expression", "change")["n"] == len(
        set(joined.dropna(subset="compartment_delta")["tss"] // plaid.SIZE)
    )


@pytest.mark.slow
def test_the_command_draws_each_answer_and_can_turn_the_fold_change(switched, tmp_path):
    folder, result, _ = switched
    options = ["--expression", folder / "de.csv", "--fold-change", "reference/test"]
    printed = run("relate", result.path, *options, "-o", tmp_path / "f").stdout
    assert "expression opposes the shift towards A" in printed
    assert "was taken as a0, a1 over b0, b1, as you said" in printed
    figures = {path.stem for path in (tmp_path / "f/figures").iterdir()}
    assert figures == {f"compartments.expression.{x}" for x in ("correlation", "size", "change")}
    assert (tmp_path / "f/report.html").read_text().count("<img") == 3


@pytest.mark.slow
def test_each_pattern_is_a_group(tmp_path):
    """Genes rise where the compartments move early, and fall where they move late."""
    rng, before = np.random.default_rng(0), plaid.pattern()
    moves = np.repeat(rng.random(plaid.N // 3) < 0.25, 3)[:, None]
    courses = moves * np.where(before[:, None] < 0, [0, 1, 1], [0, 0, -1])
    paths, _ = plaid.write(tmp_path, [[plaid.means(before + own) for own in courses.T] * 2, []])
    sheet = pd.DataFrame({"sample": list("abcdef"), "path": paths, "day": [0, 2, 6] * 2})
    genes = annotation(np.sort(rng.integers(0, 23_900_000, 700)))
    options = {"samples": sheet, "term": "day", "phasing_track": plaid.track(before)}
    result = plaid.compare((None, None), tmp_path / "out", genes=genes, **options)
    log2fc = courses[genes["start"] // plaid.SIZE, -1] + rng.normal(0, 0.5, len(genes))
    expression = pd.DataFrame({"gene": genes["name"], "logFC": log2fc})
    found = coolerdiff.relate(result, tmp_path / "f", expression=expression, report=False)
    own = found.table.query("measure == 'change'").set_index("pattern")
    own = own.loc[["early_shift_to_A", "late_shift_to_B"]]
    assert own["relation"].tolist() == ["higher", "lower"]
    assert own["effect"].tolist() == pytest.approx([1, -1], abs=0.3)


@pytest.mark.slow
def test_a_slope_is_related_as_its_column_rises(switched, tmp_path):
    folder, result, _ = switched
    sheet = pd.DataFrame(result.info["samples"])[["name", "path"]].assign(day=[9, 8, 1, 0])
    sheet = sheet.rename(columns={"name": "sample"})
    options = {"samples": sheet, "term": "day", "numeric": ["day"], "report": False}
    slope = coolerdiff.retest(result, tmp_path / "slope", **options)
    found = coolerdiff.relate(slope, tmp_path / "f", expression=folder / "de.csv", report=False)
    assert answer(found, "compartments", "expression", "change")["relation"] == "opposes"
    assert "taken as the rise of expression as day rises" in found.summary()


@pytest.mark.slow
def test_a_link_has_the_finest_pixel_with_enough_reads(tmp_path):
    maps = folded.write_maps(tmp_path, *[folded.with_domains([0, 300], depth=100)] * 2)
    options = {"analyses": "pixels", "resolutions": "10kb,20kb,40kb", "maps": False}
    result = coolerdiff.compare(*maps, tmp_path / "out", report=False, **options)
    genes, sites = annotation([1_005_000]), np.arange(105_000, 2_000_000, 10_000)
    peaks = {"a": bed(sites)}
    table = coolerdiff.relate(
        result, tmp_path / "f", peaks=peaks, genes=genes, report=False
    ).links()
    expected = np.full((len(sites), 3), np.nan)
    for size in result.resolutions:
        ends = np.sort(np.c_[sites, np.full(len(sites), 1_005_000)] // size * size)
        pixels = result.table(resolution=size).set_index(["start1", "start2"])
        pixels = pixels.reindex(list(map(tuple, ends)))
        reads = pixels.filter(like="raw_").sum(axis=1)
        wanted = np.isnan(expected[:, 0]) | ((expected[:, 2] < 100) & (size <= 25_000))
        wanted &= pixels["pvalue"].notna().to_numpy()
        expected[wanted] = np.c_[np.full(len(sites), size), pixels["pvalue"], reads][wanted]
    assert set(table["resolution"].dropna()) == {10_000, 20_000, 40_000}
    np.testing.assert_allclose(table[["resolution", "pvalue"]], expected[:, :2], rtol=1e-5)


@pytest.mark.slow
def test_bad_input_gets_one_line_and_writes_nothing(switched, tmp_path, monkeypatch):
    folder, result, _ = switched
    (tmp_path / "far.bed").write_text("chr1\t100\t200\nchr1\t30000000\t30000100\n")
    monkeypatch.setattr(links, "MAX_LINKS", 100)
    peaks = f"a={folder / 'wt.bed'}"
    for options, cause in [
        ([], "give --expression"),
        (["--peaks", f"a={tmp_path / 'far.bed'}"], "another assembly"),
        (["--peaks", "a=one.bed,two.bed,three.bed"], "NAME=FILE"),
        (["--peaks", f"x/{peaks}"], "NAME=FILE"),
        (["--peaks", peaks, "--track", peaks], "the name a is taken"),
        (["--peaks", peaks], "--no-links"),
    ]:
        assert cause in refusal("relate", result.path, *options, "-o", tmp_path / "f")
    assert "not a result" in refusal("relate", folder, "--peaks", peaks, "-o", tmp_path / "f")
    assert not (tmp_path / "f").exists()


def test_sums_over_overlaps_equal_a_plain_loop():
    rng, chromosomes = np.random.default_rng(2), Chromosomes({"a": 99, "b": 99})
    one, other = (
        bed(rng.integers(0, 60, 80), rng.integers(1, 9, 80), rng.choice(["a", "b"], 80))
        for _ in range(2)
    )
    values = rng.normal(size=80)
    expected = [
        values[(one["chrom"] == chrom) & (one["start"] < end) & (one["end"] > start)].sum()
        for chrom, start, end in other.itertuples(index=False)
    ]
    found = Spans.of(one, chromosomes).total(Spans.of(other, chromosomes), values)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_peaks_that_overlap_are_shared():
    sides = [bed([0, 1000, 2000]), bed([100, 150, 1200])]
    peaks = Peaks.read("x", sides, Chromosomes({"chr1": 9000}))
    assert peaks.table["start"].tolist() == [0, 1000, 1200, 2000]
    assert peaks.status.tolist() == [0, -1, 1, -1]


@pytest.mark.slow
def test_loops_get_classes_and_links_are_their_pixels(tmp_path, monkeypatch):
    starts, flat = np.arange(20, 780, 16), folded.with_domains([0, 820], depth=600)
    lost = np.random.default_rng(3).random(len(starts)) < 0.4
    boxes = np.c_[starts, starts + 1, starts + 24, starts + 25]
    sides = [folded.scaled(flat, 4, *own) for own in (boxes, boxes, boxes[~lost], boxes[~lost])]
    maps = folded.write_maps(tmp_path, *sides)
    result = folded.compare(maps[:2], maps[2:], "pixels,loops", output=tmp_path / "out")
    genes, sites = annotation(10_000 * starts + 5000), 10_000 * (starts + 24) + 5000
    monkeypatch.setattr(links, "_PAIRS_AT_ONCE", 77)
    peaks = {"CTCF": (bed(sites), bed(sites[~lost]))}
    found = coolerdiff.relate(result, tmp_path / "f", peaks=peaks, genes=genes, report=False)

    assert "relative to other contacts at the same distance" in found.summary()
    assert answer(found, "loops", "CTCF", "lost_peaks", "lost")["relation"] == "higher"
    assert answer(found, "loops", "CTCF", "change")["relation"] == "follows"
    loops = found.loops()
    assert len(loops) == len(starts)
    assert set(loops["class"] + " " + loops["with_CTCF"]) == {"promoter-CTCF one"}

    piles = coolerdiff.pileup(result, found.path / "loops.bedpe", by="class", report=False).sets()
    assert piles[["set", "n"]].to_numpy().tolist() == [["promoter-CTCF", len(starts)]]

    table = found.links()
    assert len(table) == np.sum(np.abs(sites + 100 - genes[["start"]].to_numpy()) <= 1_000_000)
    planted = table[table["start2"] - table["start1"] == 240_000]
    assert planted["change"].eq("lost").tolist() == lost.tolist()
    assert planted["peak_change"].eq("lost").tolist() == lost.tolist()
    ends = np.sort(table[["start1", "start2"]] // 10_000 * 10_000, axis=1)
    pixels = result.table().set_index(["start1", "start2"]).reindex(list(map(tuple, ends)))
    np.testing.assert_allclose(table["pvalue"], pixels["pvalue"], rtol=1e-5)
    once = table[~pixels.index.duplicated()].dropna(subset="pvalue")
    q = multipletests(once["pvalue"], method="fdr_bh")[1]
    np.testing.assert_allclose(once["qvalue"], q, rtol=1e-5)


@pytest.mark.slow
def test_a_capture_comparison_is_related_by_bait(tmp_path):
    world = Conditions(changed=0.4)
    result = compared(world, tmp_path, *([world.sample(dose) for _ in range(2)] for dose in (0, 1)))
    by_bait = result.interactions().groupby("bait_name")["log2fc"].mean()
    by_bait.index = by_bait.index.str.removesuffix(",x")
    noise = np.random.default_rng(4).normal(0, 0.2, len(by_bait))
    gained = called(result).query("change == 'gained' and chrom1 == chrom2")
    peaks = bed((gained["start2"] + gained["end2"]) // 2, 2, gained["chrom2"])
    found = coolerdiff.relate(
        result,
        tmp_path / "f",
        expression=(by_bait + noise).rename_axis("gene").to_frame(),
        peaks={"up": peaks},
        report=False,
    )
    assert answer(found, "baits", "expression", "change")["relation"] == "follows"
    assert answer(found, "other_ends", "up", "peaks", "gained")["relation"] == "higher"
    near = gained.assign(
        start2=peaks["start"], gene=gained["bait_name"].str.removesuffix(",x")
    ).query("abs(distSign) < 990_000")
    near = near.merge(found.links(), on=["gene", "start2"])
    assert len(near) > 20
    np.testing.assert_allclose(near["log2fc_x"], near["log2fc_y"], rtol=1e-6)


@pytest.mark.slow
def test_real_expression_and_acetylation_follow_the_compartments(data, tmp_path):
    cells, maps = ("GM12878", "IMR90"), data / "hic/gm12878_imr90_chr1_100kb"
    result = coolerdiff.compare(
        *([maps / f"{cell}_{k}.cool" for k in (1, 2)] for cell in cells),
        tmp_path / "out",
        genes=data / "annotation/hg19_gene_symbols.bed.gz",
        analyses="compartments",
        resolutions="100kb",
        maps=False,
        report=False,
    )
    peaks = {
        name: [next(data.glob(f"function/{cell}_{name}*")) for cell in cells]
        for name in ("expressed", "H3K27ac")
    }
    found = coolerdiff.relate(result, tmp_path / "f", peaks=peaks, links=False, report=False)
    for name in peaks:
        own = answer(found, "compartments", name, "change")
        assert own["effect"] > 0
        assert own["qvalue"] < 0.001

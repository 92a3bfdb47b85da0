"""Whole runs from a sheet: ``--test``, groups without replicates, and technical replicates."""

import re
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from counts import adjusted_rand_index
from maps import contents, dense, draw, intensity, sparse, split, thin, write_cool
from matplotlib.figure import Figure
from support import refusal, run

import coolerdiff
from coolerdiff import plot
from coolerdiff.io.text.tables import load_table

DAYS, GENOTYPES = (0, 2, 6), ("+/+", "-/-")
SIZES = {"chr1": 1_200_000}
# The corner of each planted block, and its log2 change by day and genotype. They lie far enough out
# to hold little of their bins' reads, whose sum the normalization keeps equal.
RISING, PASSING, RESPONDING = (10, 55), (30, 80), (62, 105)
PLANTED = {
    RISING: lambda day, genotype: day / 4,
    PASSING: lambda day, genotype: -1.5 * (day == 2),
    RESPONDING: lambda day, genotype: day / 4 * (genotype == "-/-"),
}


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("course"), []
    for day in DAYS:
        for genotype in GENOTYPES * 2:
            means = intensity(SIZES, depth=6000 + 450 * len(rows))
            for (i, j), change in PLANTED.items():
                means[i : i + 3, j : j + 3] *= 2 ** change(day, genotype)
            name = f"s{len(rows)}"
            path = write_cool(folder / f"{name}.cool", sparse(draw(means, len(rows))), SIZES)
            rows.append((name, str(path), day, genotype))
    return pd.DataFrame(rows, columns=["sample", "path", "day", "genotype"])


@pytest.fixture(scope="module")
def any_day(sheet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    sheet[::-1].to_csv(folder / "sheet.csv", index=False)
    options = "--design", "~ genotype + day", "--test", "day"
    run("compare", "--samples", folder / "sheet.csv", *options, "-o", folder / "out")
    return coolerdiff.Result(folder / "out")


@pytest.fixture
def pixels(compare):
    return lambda *sides, **options: compare(*sides, analyses="pixels", **options)


def block(table, corner):
    rows, columns = (table[f"start{k}"] // 10_000 - x for k, x in zip("12", corner, strict=True))
    return table[rows.between(0, 2) & columns.between(0, 2)]


@pytest.mark.slow
def test_any_difference_finds_a_change_that_is_undone(any_day):
    calls = any_day.calls()
    passing = block(calls, PASSING)
    assert len(passing) == len(block(calls, RISING)) == 9
    assert (passing["log2fc"] < 0).all()
    assert (passing["change"] == "differs").all()
    assert (block(calls, RISING)["change"] == "gained").all()
    assert passing[["log2fc_2", "log2fc_6"]].mean().tolist() == pytest.approx([-1.5, 0], abs=0.2)
    assert len(calls) <= 27 + 4
    pd.testing.assert_frame_equal(
        block(any_day.table(), PASSING)[["log2fc", "log2fc_2"]].reset_index(drop=True),
        passing[["log2fc", "log2fc_2"]].reset_index(drop=True),
        check_dtype=False,
    )
    assert {path.stem for path in (any_day.path / "normalized").iterdir()} == {"0", "2", "6"}


@pytest.mark.slow
def test_the_summary_record_and_report_say_how_the_sheet_was_read(any_day):
    page = (any_day.path / "report.html").read_text()
    for text in (any_day.summary(), page):
        assert "Any difference among the 3 levels of day" in text
        assert "day was read as 3 labels: 0, 2, 6. If they are amounts" in text
        assert "--numeric day" in text
    assert "Across the levels" in page
    assert "principal components, from" in page
    assert ">neither<" not in page
    assert any_day.info["columns"]["genotype"]["levels"] == ["-/-", "+/+"]


@pytest.mark.slow
def test_the_plot_follows_the_calls_across_the_levels(any_day, tmp_path):
    ax = plot.levels(any_day, Figure().subplots())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "2", "6"]
    lost = next(line for line in ax.lines if line.get_label().startswith("transient_loss"))
    assert lost.get_ydata() == pytest.approx([0, -1.5, 0], abs=0.25)
    run("plot", "levels", any_day.path, "-o", tmp_path / "levels.png")
    missing = refusal(
        "plot", "levels", any_day.path, "--table", "features", "-o", tmp_path / "x.png"
    )
    assert "without the analysis of features" in missing


@pytest.mark.slow
def test_tables_maps_and_counts_tell_one_course(any_day):
    calls, regions, zoom = any_day.calls(), any_day.regions(), any_day.level()
    for corner, word, sign in ((RISING, "gained", 1), (PASSING, "differs", -1)):
        top, left = (10_000 * (x + 1) for x in corner)
        own = regions.query(f"start1 <= {top} < end1 and start2 <= {left} < end2")
        assert own["change"].tolist() == [word]
        assert sign * own["log2fc"].item() > 1
        assert (sign * block(any_day.table(), corner)["log2fc"] > 1).all()
    assert {word: zoom[word] for word in set(calls["change"])} == dict(
        calls["change"].value_counts()
    )
    assert f"Another {zoom['differs']} both rose and fell" in any_day.summary()


@pytest.mark.slow
def test_each_pattern_has_its_curve(any_day):
    calls, patterns = any_day.calls(), any_day.patterns().query("table == 'pixels'")
    assert set(block(calls, PASSING)["pattern"]) == {"transient_loss"}
    assert dict(patterns[["pattern", "n"]].to_numpy()) == dict(calls["pattern"].value_counts())
    passing = patterns.set_index("pattern").loc["transient_loss", ["mean_0", "mean_2", "mean_6"]]
    assert passing.tolist() == pytest.approx([0, -1.5, 0], abs=0.25)
    assert "pattern" in any_day.loops()


@pytest.mark.slow
def test_a_pileup_groups_by_pattern(any_day, tmp_path):
    calls = any_day.path / "calls.10000.bedpe"
    piles = coolerdiff.pileup(any_day, calls, tmp_path / "piles", by="pattern", report=False)
    passing = piles.sets().set_index("set").loc["transient_loss"]
    assert passing["change"] == "differs"
    assert passing["log2fc_2"] < -0.5 < passing["log2fc_6"]
    assert "both up and down across the levels of day" in piles.summary()
    assert "% in the main move between two levels" in piles.summary()


@pytest.mark.slow
def test_plots_show_the_levels_that_are_named(any_day):
    def legend(figure, **options):
        ax = figure(any_day, Figure().subplots(), **options)
        return [text.get_text() for text in ax.get_legend().get_texts() if "day" in text.get_text()]

    for figure in (plot.decay, plot.scaling, plot.insulation):
        assert legend(figure) == ["day 0", "day 2", "day 6"]
        assert legend(figure, levels="6,2") == ["day 6", "day 2"]
    ax = plot.md(any_day, Figure().subplots(), levels=["6", "2"])
    (turned,) = (line for line in ax.lines if line.get_label() == "differs")
    assert ax.get_ylabel() == "M: log2(day 2 / day 6)"
    assert np.median(turned.get_ydata()) == pytest.approx(-1.5, abs=0.3)
    for levels, words in (("2", "at least two"), ("0,7", "no level '7'")):
        with pytest.raises(coolerdiff.InputError, match=words):
            plot.md(any_day, levels=levels)


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1, 86_400])
def test_a_slope_is_per_unit_of_its_column(sheet, pixels, unit):
    result = pixels(samples=sheet.assign(day=sheet["day"] * unit), term="day", numeric="day")
    rising = block(result.calls(), RISING)
    assert len(rising) == 9
    assert rising["log2fc"].mean() * unit == pytest.approx(1 / 4, rel=0.1)
    assert "more contact as day rises" in result.summary()


@pytest.mark.slow
def test_an_interaction_finds_only_what_responds_differently(sheet, pixels):
    features = pd.DataFrame([("chr1", 630_000, 640_000, "chr1", 1_060_000, 1_070_000)])
    result = pixels(samples=sheet, term="genotype:day", numeric="day", features=features)
    calls = result.calls()
    assert len(block(calls, RESPONDING)) == 9
    assert len(block(calls, RISING)) == len(block(calls, PASSING)) == 0
    assert result.table()["pvalue"].lt(0.05).mean() == pytest.approx(0.05, abs=0.01)
    for table in (block(calls, RESPONDING), result.features()):
        assert table["log2fc"].mean() == pytest.approx(1 / 4, rel=0.15)
        assert table[["log2fc_+/+_6", "log2fc_-/-_6"]].mean().tolist() == pytest.approx(
            [0, 1.5], abs=0.2
        )
    assert len(plot.levels(result, Figure().subplots()).get_legend().get_lines()) >= 2


@pytest.mark.slow
def test_groups_without_replicates_are_compared_as_two_maps_are(sheet, pixels):
    single = sheet[::4]
    alone = pixels(single["path"][8], single["path"][0])
    result = pixels(samples=single, contrast=("day", 6, 0))
    pd.testing.assert_frame_equal(result.table(), alone.table())
    assert "in no contrast: s4" in result.summary()

    among = pixels(samples=single, term="day")
    assert len(block(among.calls(), PASSING)) >= 8
    assert "Without replicates" in among.summary()
    assert "scatter around the slope" in pixels(samples=single, term="day", numeric="day").summary()


@pytest.mark.slow
def test_rows_of_one_sample_are_summed(sheet, pixels, tmp_path):
    whole = sheet[:4]
    first, second = split(whole["path"][1], tmp_path, 0.3)
    # A map that stores both triangles is rewritten before it is read.
    both = pd.DataFrame(dense(second)).stack().rename_axis(["bin1_id", "bin2_id"])
    write_cool(
        second, both.reset_index(name="count"), SIZES, symmetric_upper=False, triucheck=False
    )
    lanes = whole.iloc[[0, 1, 2, 3, 1]].assign(
        path=[*whole["path"].replace(whole["path"][1], first), second]
    )
    summed, plain = (pixels(samples=x, contrast=("genotype", *GENOTYPES)) for x in (lanes, whole))
    assert contents(summed.path) == contents(plain.path)
    assert "summed as technical replicates: s1 (2 files)" in summed.summary()
    assert "Test:      genotype -/- (s1, s3)" in summed.summary()
    assert summed.maps["-/-"].name == "minus_minus.mcool"


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 4], ids=["replicates", "single"])
def test_several_contrasts_get_a_wide_table_and_a_page(sheet, tmp_path, step):
    days = sheet[::step].assign(day=lambda x: x["day"].map({0: "0", 2: "2 #<b>", 6: "6"}))
    contrasts = [("day", "0", "2 #<b>"), ("day", "0", "6")]
    out = tmp_path / "out"
    results = coolerdiff.compare_contrasts(days, contrasts, out, analyses="pixels", maps=False)
    wide, place = load_table(out / "contrasts.10000.bedpe"), ["start1", "start2"]
    assert len(wide) == len(pd.concat(r.calls() for r in results).drop_duplicates(place))
    for result in results:
        name, own = result.path.name, wide[place].merge(result.table())
        np.testing.assert_allclose(wide[f"log2fc_{name}"], own["log2fc"], rtol=1e-6)
        np.testing.assert_allclose(wide[f"qvalue_{name}"], own["qvalue"], rtol=1e-5)
        assert np.sum(wide[f"change_{name}"] != "none") == len(result.calls())
    assert (block(wide, PASSING)["change_2 #<b>_vs_0"] == "lost").sum() >= 8
    assert "Left out of this contrast" in results[1].summary()

    page = (out / "report.html").read_text()
    links = {out / unquote(link) for link in re.findall(r'<a href="([^"#]+)"', page)}
    assert links == {result.path / "report.html" for result in results}
    assert "day 6 against day 0" in page
    assert "<b>" not in page


@pytest.mark.slow
def test_given_size_factors_are_all_that_is_removed(tmp_path, compare):
    """The test side has half the contacts per cell, in cis and in trans."""
    cells, sides = np.array([1.0, 3.0, 4.0, 2.0]), ["wt", "wt", "ko", "ko"]
    paths = [
        write_cool(tmp_path / f"{k}.cool", sparse(draw(intensity(depth=1000 * amount), k)))
        for k, amount in enumerate(cells * [1, 1, 0.5, 0.5])
    ]
    table = {"sample": list("abcd"), "path": paths, "side": sides, "size_factor": 1e6 * cells}
    options = {"samples": pd.DataFrame(table), "contrast": ("side", "wt", "ko")}
    result = compare(**options, normalize="given", report=True)
    assert result.table()["log2fc"].median() == pytest.approx(-1, abs=0.03)
    np.testing.assert_allclose(result.scaling()["log2fc"][:8], -1, atol=0.03)
    reference, test = (dense(f"{path}::resolutions/10000") for path in result.maps.values())
    for part in (np.s_[:150, :150], np.s_[:150, 150:]):
        assert test[part].sum() / reference[part].sum() == pytest.approx(0.5, rel=0.02)
    assert "divided by its size_factor" in result.summary()
    assert "size_factor" in refusal(
        "compare", *paths[:2], "--normalize", "given", "-o", tmp_path / "o"
    )


@pytest.mark.slow
def test_a_switch_that_is_undone_differs(tmp_path, compare):
    options = {"chromsizes": "20Mb", "resolution": "100kb", "zooms": "100kb", "reads": 2e6}
    made = coolerdiff.simulate(tmp_path / "sim", plant="switches=3", replicates=4, **options)
    paths = [*made.reference[:2], *made.test[:2], *made.reference[2:]]
    table = {"sample": list("abcdef"), "path": paths, "group": np.repeat(["wt", "ko", "rescue"], 2)}
    options = {"analyses": "compartments", "phasing_track": made.phasing_track, "maps": False}
    found = compare(samples=pd.DataFrame(table), term="group", **options).compartments()
    both = made.structures["compartments"].merge(found, on=["chrom", "start"])
    switched = both[both["change_x"].isin(["A_to_B", "B_to_A"])]
    assert (switched["change_y"] == "differs").mean() >= 0.8
    towards = np.where(switched["change_x"] == "B_to_A", "more_A_in_ko", "more_B_in_ko")
    assert (switched["pattern"] == towards).mean() >= 0.8
    assert switched["delta_rescue"].abs().mean() < 0.2 * switched["delta_ko"].abs().mean()


@pytest.mark.slow
def test_options_that_do_not_go_together(sheet, tmp_path):
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    given = "compare", "-o", tmp_path / "out", "--samples", tmp_path / "sheet.csv", "--test", "day"
    assert "not both" in refusal(*given, "--contrast", "day", 0, 2, "--contrast", "day", 0, 6)
    assert "--min-lfc is a limit on one effect" in refusal(*given, "--min-lfc", 1)
    assert "need a sample sheet" in refusal(*given[:3], *sheet["path"][:2], "--test", "day")
    with pytest.raises(coolerdiff.InputError, match="with term"):
        coolerdiff.compare(samples=sheet, test="day")


@pytest.fixture
def hct116(data):
    names = [f"r{k}" for k in range(1, 7)]
    paths = [data / f"hic/hct116_chr22_100kb/{name}.cool" for name in names]
    return pd.DataFrame({"sample": names, "path": paths, "batch": list("111222")})


@pytest.mark.parametrize("groups", ["abcabc", "abcbca", "abccab"])
def test_made_up_groups_of_real_replicates_give_few_calls(hct116, pixels, groups):
    options = {"design": "~ batch + group", "term": "group", "resolutions": "100kb", "maps": False}
    result = pixels(samples=hct116.assign(group=list(groups)), **options)
    print(f"{groups}: {len(result.calls())} calls of {result.level()['tested']:,}")
    assert result.level()["tested"] > 10_000
    assert len(result.calls()) <= 10


def test_a_slope_planted_in_real_replicates_is_recovered(hct116, pixels, tmp_path):
    """One pixel in a hundred rises, and one falls, by 0.25 per day. Reads are thinned for that."""

    def sign(table):
        code = (table["start1"] // 100_000 * 37 + table["start2"] // 100_000 * 11) % 100
        return (code == 0) * 1 - (code == 50)

    days = [0, 2, 4] * 2
    paths = [
        thin(
            path,
            tmp_path / path.name,
            lambda table, day=day: 2 ** (0.25 * (day - 2) * sign(table) - 0.5 * abs(sign(table))),
            seed,
        )
        for seed, (path, day) in enumerate(zip(hct116["path"], days, strict=True))
    ]
    options = {"design": "~ batch + day", "term": "day", "numeric": "day", "resolutions": "100kb"}
    result = pixels(samples=hct116.assign(path=paths, day=days), maps=False, **options)
    table, calls = result.table(), result.calls()
    slope, false = np.mean((table["log2fc"] * sign(table))[sign(table) != 0]), sign(calls) == 0
    print(f"slope {slope:.3f}; {false.sum()} of {len(calls)} calls are false")
    assert slope == pytest.approx(0.25, rel=0.1)
    assert false.mean() <= 0.07


def test_patterns_planted_in_real_replicates_are_recovered(hct116, pixels, tmp_path):
    """One pixel in twenty is thinned to a third, on one day or on two."""
    thinned = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1], [0, 0, 1], [0, 1, 0], [0] * 3])

    def kind(table):
        code = (table["start1"] // 100_000 * 37 + table["start2"] // 100_000 * 11) % 120
        return np.where(code % 20, 6, code // 20)

    days = [0, 1, 2] * 2
    paths = [
        thin(path, tmp_path / path.name, lambda x, day=day: 3.0 ** -thinned[kind(x), day], seed)
        for seed, (path, day) in enumerate(zip(hct116["path"], days, strict=True))
    ]
    options = {"design": "~ batch + day", "term": "day", "resolutions": "100kb", "maps": False}
    calls = pixels(samples=hct116.assign(path=paths, day=days), **options).calls()
    index = adjusted_rand_index(calls["pattern"], kind(calls))
    print(f"{len(calls)} calls, {calls['pattern'].nunique()} patterns, index {index:.2f}")
    assert index >= 0.8

import shutil
from xml.etree import ElementTree

import cooler
import maps
import numpy as np
import pytest
from support import refusal, run

import coolerdiff
from coolerdiff import plot
from coolerdiff.present.changes import MD
from coolerdiff.present.reading import Scope

pytestmark = pytest.mark.slow

KINDS = ["md", "map", "decay", "volcano"]


def line(ax, label):
    (found,) = [line for line in ax.lines if line.get_label().startswith(label)]
    return found.get_xydata()[np.isfinite(found.get_xydata()).all(axis=1)].T


def test_the_md_curve_is_the_planted_bias(result, ax):
    distance, curve = line(plot.md(result, ax, show="before", region="chr2"), "fitted curve")
    near = distance < 600_000
    np.testing.assert_allclose(curve[near], 1 + 0.2 * np.log2(1 + distance[near] / 1e4), atol=0.08)


def test_before_normalization_is_the_ratio_of_raw_counts(pair, result, tmp_path):
    paper = coolerdiff.compare(*pair, tmp_path / "out", resolutions="10kb", method="hicdiff")
    for own, tolerance in ((paper, 1e-3), (result, 0.05)):
        table = own.table()
        deep = (table["raw_wt"] > 50) & (table["raw_ko"] > 50)
        before = MD.of(Scope(own, 10_000)).before
        raw = np.log2(table["raw_ko"] / table["raw_wt"])
        np.testing.assert_allclose(before[deep], raw[deep], atol=tolerance)


def test_md_shows_the_calls_and_a_flat_median(result, ax):
    plot.md(result.path, ax)
    for label, log2fc in (("gained", 2), ("lost", -2)):
        x, y = line(ax, label)
        assert (np.abs(x - 300_000) <= 20_000).all()
        np.testing.assert_allclose(y, log2fc, atol=0.6)
    assert np.abs(line(ax, "median")[1]).mean() < 0.03


def test_volcano_shows_the_calls(result, ax):
    calls = result.calls().query("log2fc < 0").sort_values("log2fc")
    x, y = line(plot.volcano(result, ax), "lost")
    np.testing.assert_allclose(np.sort(x), calls["log2fc"])
    np.testing.assert_allclose(y[np.argsort(x)], -np.log10(calls["pvalue"]))


def test_decay_is_the_planted_power_law(result, ax):
    distance, count = line(plot.decay(result, ax), "reference: wt")
    np.testing.assert_allclose(count[:50], 3000 / (1 + distance[:50] / 1e4), rtol=0.04)
    ax.clear()
    distance, ratio = line(plot.decay(result, ax, show="relative"), "test: ko")
    slope = np.polyfit(np.log2(1 + distance[:50] / 1e4), ratio[:50], 1)[0]
    assert slope == pytest.approx(0.1, abs=0.01)


def test_a_map_has_the_loss_in_blue_at_its_place(result, ax):
    (image,) = plot.map(result, ax, region="chr2:100kb-400kb", region2="chr2:450kb-700kb").images
    assert list(image.get_extent()) == [450_000, 700_000, 400_000, 100_000]
    red, _, blue, _ = image.to_rgba(image.get_array()).transpose(2, 0, 1)
    assert np.argwhere(blue - red > 0.42).tolist() == [[10, 5], [10, 6], [11, 5], [11, 6]]
    (box,) = ax.collections[0].get_paths()
    assert box.get_extents().bounds == (500_000, 200_000, 20_000, 20_000)


def test_a_map_opens_at_the_strongest_region_and_the_sides_share_a_scale(result, ax):
    reference = plot.map(result, ax, show="reference").images[0]
    test = plot.map(result, ax.figure.add_subplot(), show="test").images[0]
    assert reference.get_clim() == test.get_clim()
    assert list(test.get_extent()) == [310_000, 720_000, 420_000, 10_000]
    stored = cooler.Cooler(f"{result.maps['ko']}::resolutions/10000").matrix(field="count_raw")
    depth = 2 ** result.level()["fitted"][0]["log2_depth"][1]
    np.testing.assert_allclose(test.get_array(), stored[1:42, 31:72] / depth, rtol=1e-5)


def test_a_long_range_takes_a_coarser_resolution(pair, tmp_path, ax, monkeypatch):
    both = coolerdiff.compare(*pair, tmp_path / "out", resolutions="10kb,50kb", report=False)
    monkeypatch.setattr("coolerdiff.present.figures.maps.MOST_BINS", 100)
    assert both.resolution == 10_000
    assert plot.map(both, ax, region="chr1").images[0].get_array().shape == (30, 30)
    with pytest.raises(coolerdiff.InputError, match="150 bins"):
        plot.map(both, ax, region="chr1", resolution="10kb")


@pytest.mark.parametrize(
    ("kind", "name", "magic"),
    [
        ("md", "f.pdf", b"%PDF"),
        ("map", "f.PNG", b"\x89PNG"),
        ("decay", "f.svg", b"<?xml"),
        ("volcano", "f.png", b"\x89PNG"),
    ],
)
def test_the_command_draws_from_a_moved_result(result, tmp_path, kind, name, magic):
    run("plot", kind, shutil.copytree(result.path, tmp_path / "moved"), "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(magic)


@pytest.mark.parametrize("kind", ["md", "volcano", "map"])
def test_a_result_without_tests_or_maps_is_drawn(untested, tmp_path, kind):
    run("plot", kind, untested.path, "-o", tmp_path / "f.svg")
    expected = "chr1 (kb)" if kind == "map" else "No pixel was tested"
    assert expected in (tmp_path / "f.svg").read_text()


def test_names_stay_text_in_figures(pair, tmp_path):
    chrom, names = r"$\nope{$ <&>", ["_a $x^$ <b>&", "'b' $1.0$"]
    sizes = dict(zip([chrom, "chr2"], maps.CHROMSIZES.values(), strict=True))
    files = [
        maps.write_cool(tmp_path / p.name, cooler.Cooler(str(p)).pixels()[:], sizes) for p in pair
    ]
    odd = coolerdiff.compare(
        *files, tmp_path / "out", names=names, resolutions="10kb", report=False
    )
    for kind in KINDS:
        plot.save(kind, odd, tmp_path / f"{kind}.svg")
        text = "".join(ElementTree.parse(tmp_path / f"{kind}.svg").getroot().itertext())
        assert all(name in text for name in names)
        assert (chrom in text) == (kind == "map")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["md", "-r", "7kb"], "no resolution 7 kb"),
        (["md", "--range", "chr9"], "chr9"),
        (["md", "--dpi", "0"], "--dpi"),
        (["map", "--range2", "chr1"], "only with --range"),
        (["map", "--range", "chr1", "--range2", "chr2"], "one chromosome"),
        (["map", "--limit", "nan"], "--limit"),
        (["map", "--show", "test"], "--no-maps"),
        (["decay", "--show", "after"], "--show"),
    ],
)
def test_bad_options_are_refused(untested, tmp_path, args, cause):
    assert cause in refusal("plot", *args, untested.path, "-o", tmp_path / "f.png")
    assert not list(tmp_path.iterdir())


def test_bad_paths_are_refused(result, tmp_path):
    figure = tmp_path / "f.png"
    assert "not a result" in refusal("plot", "md", tmp_path, "-o", figure)
    assert ".pdf" in refusal("plot", "md", result.path, "-o", tmp_path / "f.docx")
    figure.write_text("mine")
    assert "--force" in refusal("plot", "volcano", result.path, "-o", figure)
    assert figure.read_text() == "mine"
    run("plot", "volcano", result.path, "-o", figure, "-f")
    assert figure.read_bytes().startswith(b"\x89PNG")

"""The maps as they are drawn, and the locus figure."""

import cooler
import maps
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from support import refusal, run

import coolerdiff
from coolerdiff import plot
from coolerdiff.higlass.bigwig import write_bigwig

pytestmark = pytest.mark.slow

CHANGE = "Change at 10 kb,\nrelative to distance"
GTF = """\
chr1\tx\texon\t300001\t304000\t.\t+\t.\tgene_id "E1.4"; transcript_id "t"; gene_name "Sox";
chr1\tx\texon\t340001\t350000\t.\t+\t.\tgene_id "E1.4"; transcript_id "t"; gene_name "Sox";
"""


def rows_of(figure):
    return {ax.get_ylabel(): ax for ax in figure.axes}


@pytest.fixture(scope="module")
def annotated(pair, tmp_path_factory):
    folder = tmp_path_factory.mktemp("locus")
    (genes := folder / "genes.gtf").write_text(GTF)
    return coolerdiff.compare(*pair, folder / "out", resolutions="10kb", genes=genes, report=False)


def test_each_side_is_drawn_with_its_own_decay(annotated, pair):
    """The samples differ in decay by a factor of two, which the tested change leaves out."""
    drawn = {
        show: plot.map(annotated, plt.Figure().subplots(), show=show, region="chr2").images[0]
        for show in ("reference", "test", "ratio", "log2fc", "both")
    }
    drawn = {name: image.get_array().filled(np.nan) for name, image in drawn.items()}
    raw = [cooler.Cooler(str(path)).matrix(balance=False).fetch("chr2") for path in pair]
    expected = np.array([[np.diag(x, k).sum() / np.triu(x, 2).sum() for x in raw] for k in (3, 40)])
    expected = np.log2(expected[:, 1] / expected[:, 0])
    assert expected[1] - expected[0] > 0.5
    for k, own in zip((3, 40), expected, strict=True):
        sums = [np.nansum(np.diag(drawn[side], k)) for side in ("reference", "test")]
        assert np.log2(sums[1] / sums[0]) == pytest.approx(own, abs=0.05)
        assert np.nanmean(np.diag(drawn["ratio"], k)) == pytest.approx(own, abs=0.12)
        assert np.nanmean(np.diag(drawn["log2fc"], k)) == pytest.approx(0, abs=0.12)
    np.testing.assert_array_equal(np.triu(drawn["both"]), np.triu(drawn["reference"]))
    np.testing.assert_array_equal(np.tril(drawn["both"], -1), np.tril(drawn["test"], -1))


def test_the_locus_panel_puts_a_change_above_its_loci_and_tracks_below(pair, tmp_path):
    genes = pd.DataFrame({"chrom": "chr1", "start": [200_000, 205_000], "end": 260_000})
    genes = genes.assign(name=["$Abc", "Twin"], strand=["+", "-"])
    own = coolerdiff.compare(*pair, tmp_path / "out", resolutions="10kb", genes=genes, report=False)
    track, bins = tmp_path / "ctcf.bw", np.arange(0, 1_000_000, 1000)
    sizes = {"1": own.chromsizes["chr1"]}
    write_bigwig(track, sizes, 0 * bins, bins, bins + 1000, 7.0 * (bins == 300_000))
    figure = plot.locus(own, region="chr1:100k-900k", tracks=track, limit=2)
    rows = {ax.get_ylabel(): ax for ax in figure.axes}
    assert list(rows)[:3] == ["reference:\nwt", "test:\nko", CHANGE]
    assert list(rows)[-2:] == ["ctcf", "Genes"]

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = np.asarray(canvas.buffer_rgba())[::-1].astype(int)
    for middle, gained in ((365_000, True), (635_000, False)):
        x, y = rows[CHANGE].transData.transform((middle, 150_000)).astype(int)
        assert (picture[y, x, 0] - picture[y, x, 2] > 100) == gained
    values, edges, _ = rows["ctcf"].patches[0].get_data()
    assert values.max() == 7 and edges[values.argmax()] == pytest.approx(300_000, abs=1000)
    names = {text.get_text(): text.get_position()[1] for text in rows["Genes"].texts}
    assert set(names) == {r"\$Abc→", "←Twin"} and len(set(names.values())) == 2

    run("plot", "map", own.path, "-o", tmp_path / "a.svg", "--track", track, "--show", "log2fc")
    assert "ctcf" in (tmp_path / "a.svg").read_text()
    arguments = "plot", "map", own.path, "-o", tmp_path / "b.png"
    assert "one range" in refusal(*arguments, "--triangle", "--range2", "chr1")
    assert "bigWig" in refusal(*arguments, "--track", own.path / "run.json")
    write_bigwig(track, {"chr1": 5_555_555}, 0 * bins, bins, bins + 1000, 1.0 * bins)
    assert "another assembly" in refusal(*arguments, "--track", track)


@pytest.mark.parametrize("name", ["sox", "E1", "E1.4"])
def test_a_gene_brings_its_exons_and_its_row_of_the_maps(annotated, name):
    rows = rows_of(plot.locus(annotated, gene=name, colors={"ko": "#123456"}))
    exons = [own[:, 0].tolist() for own in rows["Genes"].collections[1].get_segments()]
    assert exons == [[300_000, 304_000], [340_000, 350_000]]
    lines = {line.get_label(): line for line in rows["Contacts of\nSox"].lines}
    square = plot.map(annotated, plt.Figure().subplots(), show="test", region="chr1").images[0]
    shown = lines["ko"].get_ydata()
    expected = square.get_array().filled(np.nan)[30, : len(shown)]
    np.testing.assert_allclose(shown[shown > square.norm.vmin], expected[shown > square.norm.vmin])
    assert to_hex(lines["ko"].get_color()) == "#123456"
    calls = annotated.calls().query("chrom1 == 'chr1'")
    calls = calls[(calls[["start1", "start2"]] == 300_000).any(axis=1)]
    marked = sum(len(lines[word].get_xdata()) for word in ("gained", "lost") if word in lines)
    assert marked == len(calls)


def test_files_of_one_name_share_their_scale_and_take_the_sides_colours(annotated, tmp_path):
    bins, sizes = np.arange(0, 1_000_000, 1000), {"chr1": annotated.chromsizes["chr1"]}
    for name, height in (("a", 2.0), ("b", 9.0)):
        write_bigwig(tmp_path / f"{name}.bw", sizes, 0 * bins, bins, bins + 1000, 0 * bins + height)
    peaks = pd.DataFrame({"chrom": "1", "start": [150_000, 950_000], "end": [170_000, 960_000]})
    ends = {"chrom1": "1", "start1": [200_000], "end1": 210_000}
    arcs = pd.DataFrame(ends | {"chrom2": "1", "start2": 600_000, "end2": 610_000})
    figure = plot.locus(
        annotated,
        region="chr1:100k-900k",
        show="both",
        tracks=f"CTCF={tmp_path}/a.bw,{tmp_path}/b.bw",
        peaks={"Sites": peaks},
        arcs={"Mine": arcs},
    )
    rows = rows_of(figure)
    assert rows["CTCF,\nwt"].get_ylim() == rows["CTCF,\nko"].get_ylim() == (0, 9)
    assert len({rows[f"CTCF,\n{x}"].patches[0].get_facecolor() for x in ("wt", "ko")}) == 2
    assert len(rows["Sites"].collections[0].get_paths()) == 1
    x = rows["Mine"].lines[0].get_xdata()
    assert (np.nanmin(x), np.nanmax(x)) == pytest.approx((205_000, 605_000))
    assert rows["test:\nko"].yaxis_inverted() and not rows["reference:\nwt"].yaxis_inverted()


def test_the_levels_that_are_named_are_drawn_and_by_default_all(pair, tmp_path):
    sheet = pd.DataFrame({"sample": list("abc"), "stage": ["x", "y", "z"]})
    pixels = cooler.Cooler(str(pair[0])).pixels()[:]
    pixels["count"] = np.random.default_rng(0).poisson(pixels["count"])
    sheet["path"] = [*map(str, pair), str(maps.write_cool(tmp_path / "c.cool", pixels))]
    own = coolerdiff.compare(
        samples=sheet, output=tmp_path / "out", term="stage", resolutions="10kb", report=False
    )
    assert list(rows_of(plot.locus(own)))[:4] == ["stage x", "stage y", "stage z", CHANGE]
    assert list(rows_of(plot.locus(own, levels="z,y")))[:3] == ["stage z", "stage y", CHANGE]
    run("plot", "map", own.path, "-o", tmp_path / "a.svg", "--levels", "y,z")
    text = (tmp_path / "a.svg").read_text()
    assert "stage y" in text and "stage x" not in text


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("--gene Pax", "no gene Pax"),
        ("--gene Sox --viewpoint chr2:5000", "outside the range"),
        ("--levels wt,het", "no level 'het', only wt, ko"),
        ("--show both --levels wt", "two --levels"),
        ("--color wt=gren", "NAME=COLOR"),
        ("--color het=red", "the names are wt, ko"),
        ("--cmap reds", "such as Reds"),
    ],
)
def test_bad_options_of_the_locus_are_refused(annotated, tmp_path, args, cause):
    assert cause in refusal(
        "plot", "locus", annotated.path, "-o", tmp_path / "a.png", *args.split()
    )


@pytest.mark.parametrize("kind", ["locus", "map", "md", "scaling"])
def test_a_figure_saved_from_python_has_editable_text_and_uncovered_data(annotated, tmp_path, kind):
    made = getattr(plot, kind)(annotated)
    made.figure.savefig(tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/Type3" not in content and b"FontFile2" in content
    made.figure.draw_without_rendering()
    for ax in (ax for ax in made.figure.axes if ax.get_legend()):
        assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)
    plt.close("all")

import base64
import io
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import maps
import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import coolerdiff
from coolerdiff.comparison.answer import write_report
from coolerdiff.present.headline import what_changed
from coolerdiff.present.reading import Scope
from coolerdiff.present.similarity import Similarity
from coolerdiff.result.wording import abbreviations

SMALL = {"chr1": 600_000}


class Page(HTMLParser):
    """A report's tags, its text, the text of its charts, and its heatmaps."""

    def __init__(self, result):
        super().__init__()
        self.tags, self.words, self.charts, self.heatmaps = [], [], {}, []
        self.source = (result.path / "report.html").read_text("utf-8")
        self.feed(self.source)
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, attrs := dict(attrs)))
        if tag in ("img", "image"):
            content = base64.b64decode(attrs["src" if tag == "img" else "href"].split(",")[1])
            if tag == "img":
                self.charts[attrs["alt"]] = "".join(ElementTree.fromstring(content).itertext())
            else:
                self.heatmaps.append(np.array(Image.open(io.BytesIO(content))).astype(int))

    def handle_data(self, data):
        self.words.append(data)


def library(path, means, seed, chromsizes=SMALL):
    return maps.write_cool(path, maps.sparse(maps.draw(means, seed)), chromsizes)


def components(page):
    """The last chart of principal components, which is that of the finest pixels."""
    return [chart for title, chart in page.charts.items() if "principal components" in title][-1]


def test_the_report_tells_the_result(result):
    page = Page(result)
    assert f"13 of {len(result.table()):,} tested pixels changed: 9 gained and 4 lost" in page.text
    assert "contact in ko, compared with wt" in page.text
    assert page.text.count("Pixels: ") == 1
    assert re.search(r"apart\. A \S+ gain would be found in half of the \S+ tested pix", page.text)
    assert re.search(r"1 chr1:200,000-230,000 chr1:500,000-530,000 [34]\.\d-fold gain", page.text)
    assert re.search(r"2 chr2:200,000-220,000 chr2:500,000-520,000 [34]\.\d-fold loss", page.text)
    tested = result.table()["chrom1"].value_counts()
    assert f"chr1 {tested['chr1']:,} 9 0 chr2 {tested['chr2']:,} 0 4" in page.text
    assert "There are no replicates" in page.text
    assert len(page.charts) >= 10


def test_the_box_on_a_heatmap_holds_the_change(result):
    page = Page(result)
    boxes = [attrs for tag, attrs in page.tags if tag == "rect"]
    assert len(page.heatmaps) == len(boxes) == 6
    for index, sign in ((2, 1), (5, -1)):
        x, y, width, height = (int(float(value)) for value in boxes[index].values())
        redness = sign * (page.heatmaps[index][..., 0] - page.heatmaps[index][..., 2])
        assert redness[y : y + height, x : x + width].min() > 100


@pytest.mark.slow
def test_the_page_stands_alone_and_is_repeatable(result, tmp_path):
    page = Page(result)
    anchors = {f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs}
    links = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    assert all(link in anchors or link.startswith("data:") for link in links)
    assert "<script" not in page.source and ".partial" not in page.source
    moved = shutil.copytree(result.path, tmp_path / "moved")
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight"}):
        write_report(moved)
    assert (moved / "report.html").read_text("utf-8") == page.source


def test_nothing_tested(untested):
    page = Page(untested)
    assert "Pixels: none had enough reads to be tested" in page.text
    assert untested.info["warnings"][0] in page.text
    assert f"Too few reads {untested.level()['removed']['low_count']:,}" in page.text


@pytest.mark.slow
def test_no_calls_between_a_map_and_itself(pair, tmp_path):
    twin = shutil.copy(pair[0], tmp_path / "twin.cool")
    page = Page(coolerdiff.compare(pair[0], twin, tmp_path / "out", resolutions="10kb"))
    assert "No difference was found." in page.text
    assert "no distance gained or lost contacts" in page.text
    assert "MD plot before normalization" in page.charts
    assert not page.heatmaps


@pytest.mark.slow
@pytest.mark.parametrize("method", ["hicdiff", "hiccompare"])
def test_paper_methods_without_maps(pair, tmp_path, method):
    own = coolerdiff.compare(*pair, tmp_path / "out", resolutions="10kb", method=method, maps=False)
    page = Page(own)
    assert f"by the method {method}" in page.text
    assert " nan" not in page.text and "most power near the diagonal" not in page.text
    assert ("twice its standard deviation" in page.text) == (method == "hicdiff")
    assert "Dispersion by mean count" not in page.charts
    assert len(page.heatmaps) == page.text.count("log2 change") > 0


NO_CALLS = {"tested": 9, "gained": 0, "lost": 0, "regions": 0}


@pytest.mark.parametrize(
    ("level", "analyses", "said"),
    [
        ({}, {"loops": {"gained": 0, "lost": 0, "none": 5}, "trans": {"skipped": "why"}}, []),
        ({"features": {"gained": 3, "lost": 2, "none": 9}}, {}, ["5 of your features"]),
        ({"regions": 1}, {}, ["1 region"]),
        ({}, {"boundaries": {"stronger": 0, "weaker": 2, "none": 5}}, ["2 boundaries"]),
        ({}, {"trans": {"pairs": {"lost": 1, "none": 2}}}, ["1 pair of chromosomes"]),
        ({}, {"copy_number": {"segments": 1}}, ["copy number"]),
        ({}, {"rearrangements": {"strongest": [{"side": "both"}]}}, []),
    ],
)
def test_the_headline_names_any_change_at_any_resolution(level, analyses, said):
    record = {"leading_resolution": 1, "resolutions": {"1": NO_CALLS, "2": NO_CALLS | level}}
    assert what_changed(record | {"analyses": analyses}) == said


def test_the_page_opens_with_the_sides_and_what_changed(result):
    text = Page(result).text
    opening = re.search(
        r"The reference is wt , and the test is ko \..*?The maps differ in (.*?)\.", text
    )
    assert opening[1].startswith("the decay of contact") and opening[1].endswith("and 13 pixels")
    assert "No difference was found" not in text


@pytest.mark.slow
def test_without_normalization_no_curve_is_said_to_be_removed(pair, tmp_path):
    options = {"resolutions": "10kb", "analyses": "pixels", "maps": False, "normalize": "none"}
    page = Page(coolerdiff.compare(*pair, tmp_path / "out", **options))
    assert "this run removed nothing" in page.text and "orange" not in page.text
    assert "fitted curve" not in "".join(page.charts.values())


def test_long_names_lose_what_they_share():
    names = [f"2024_lab_HCT116_{own}.hg38.mapq_30.1000" for own in ("wt_1", "wt_12", "auxin_1")]
    assert list(abbreviations(names).values()) == ["wt_1", "wt_12", "auxin_1"]
    for hard in (["x" * 40, "x" * 40 + "_2"], [f"{'a' * 20}{k}{'b' * 20}" for k in "12"]):
        assert len(set(filter(None, abbreviations(hard).values()))) == 2


@pytest.mark.slow
def test_features(pair, tmp_path):
    rows = [
        ("chr1", at, at + 10_000, "chr1", at + 300_000, at + 310_000) for at in (210_000, 10**6)
    ]
    loops = pd.DataFrame(rows, columns=["chrom1", "start1", "end1", "chrom2", "start2", "end2"])
    loops["name"] = ["my loop", "other"]
    page = Page(coolerdiff.compare(*pair, tmp_path / "out", resolutions="10kb", features=loops))
    assert "Features at 10 kb: 1 gained, 0 lost, 1 not called" in page.text
    assert "chr1:210,000-220,000 chr1:510,000-520,000 my loop" in page.text


@pytest.mark.slow
def test_a_deletion_and_a_skipped_chromosome_are_listed(tmp_path):
    sizes = {"chr1": 1_000_000, "chrM": 10_000}
    means = maps.intensity(sizes, depth=2000.0)
    present = np.arange(len(means)) // 10 != 4
    files = [
        library(tmp_path / "wt.cool", means, 0, sizes),
        library(tmp_path / "ko.cool", means * np.outer(present, present), 1, sizes),
    ]
    page = Page(coolerdiff.compare(*files, tmp_path / "out", resolutions="10kb"))
    assert "chr1:400,000-500,000 nearly none in ko" in page.text
    assert re.search(r"Skipped at 10 kb, with [^:]+: chrM\.", page.text)


@pytest.mark.slow
@pytest.mark.parametrize("n_samples", [4, 120])
def test_replicates_resemble_their_own_side(tmp_path, n_samples):
    rng, half = np.random.default_rng(0), n_samples // 2
    sides = [maps.intensity(SMALL, 3000.0) * rng.lognormal(0, 0.3, (60, 60)) for _ in range(2)]
    files = [library(tmp_path / f"s{k}.cool", sides[k // half], k) for k in range(n_samples)]
    own = coolerdiff.compare(files[:half], files[half:], tmp_path / "out", resolutions="10kb")
    similarity = Similarity.of(Scope(own, 10_000))
    side = np.array([int(name[1:]) // half for name in similarity.names])
    assert np.array_equal(similarity.correlation > 0.7, side[:, None] == side)
    assert abs(np.corrcoef(similarity.components.points[:, 0], side)[0, 1]) > 0.99
    page = Page(own)
    assert "variation between replicates" in page.text
    assert "PC1" in components(page)
    assert f"s{n_samples - 1} test" in page.text


@pytest.mark.slow
def test_many_contigs_are_summed(tmp_path):
    sizes = {f"contig{k}": 150_000 for k in range(60)}
    means = maps.intensity(sizes, 2000.0)
    changed = means.copy()
    changed[59 * 15 + 2, 59 * 15 + 8] *= 5
    files = [
        library(tmp_path / f"{k}.cool", own, k, sizes) for k, own in enumerate([means, changed])
    ]
    page = Page(coolerdiff.compare(*files, tmp_path / "out", resolutions="10kb", fdr=1e-4))
    assert "contig59 91 1 0 20 more 1,820 0 0" in page.text


@pytest.mark.slow
def test_names_stay_text(tmp_path):
    chrom, condition = "<svg/onload=x> $\\bad{$ &amp;", ["<u>$a^$", '_"b" {{ 7*7 }}']
    names = ["<script>x", 'a" onerror="x', "&lt; $_$ 'c'", "_d. e 細胞"]
    means = maps.intensity(SMALL, 3000.0)
    changed = means.copy()
    changed[10:13, 30:33] *= 4
    paths = [
        library(tmp_path / f"{k}.cool", own, k, {chrom: 600_000})
        for k, own in enumerate([means, means, changed, changed])
    ]
    sheet = pd.DataFrame({"sample": names, "path": paths, "condition": np.repeat(condition, 2)})
    page = Page(
        coolerdiff.compare(
            samples=sheet,
            contrast=("condition", *condition),
            output=tmp_path / "out",
            resolutions="10kb",
        )
    )
    assert all(name in page.text for name in [chrom, *names, *condition])
    assert all(name in components(page) for name in condition)
    assert not {tag for tag, _ in page.tags} & {"script", "u"}
    assert not [key for _, attrs in page.tags for key in attrs if key.startswith("on")]


@pytest.mark.slow
def test_the_report_loads_no_slow_module():
    code = "import sys, coolerdiff.present.document; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cooler", "scipy.stats", "matplotlib.pyplot", "coolerdiff.comparison"} & set(loaded)

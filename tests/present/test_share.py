"""The page of ``share``: what it holds, and how it behaves in a browser."""

import base64
import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import refusal, run

import coolerdiff
from coolerdiff import plot
from coolerdiff.sharing import run as sharing

pytestmark = pytest.mark.slow

HOSTILE = "</script><b>X"


@pytest.fixture(scope="module")
def result(pair, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    genes = pd.DataFrame({"chrom": "chr1", "start": [210_000, 900_000], "end": [230_000, 950_000]})
    genes.assign(name=["Sox2", HOSTILE]).to_csv(folder / "genes.tsv", sep="\t", index=False)
    return coolerdiff.compare(
        *pair, folder / "out", resolutions="10kb", genes=folder / "genes.tsv", report=False
    )


@pytest.fixture(scope="module")
def page(result):
    run("share", result.path, "-o", path := result.path.parent / "page.html", "--gene", "sox2")
    return path


def inflated(text):
    return zlib.decompress(base64.b64decode(text))


def held(path):
    found = re.findall(r'id="(\w+)-data">([^<]*)<', path.read_text())
    return {name: json.loads(inflated(text)) for name, text in found}


def test_it_holds_every_call_and_no_path(result, page):
    data = held(page)
    (pixels,) = [own for own in data["tables"] if own["name"] == "pixels"]
    calls = result.calls()
    assert len(calls) > 0
    assert sorted(zip(*pixels["places"][1::3], strict=True)) == sorted(
        zip(calls["start1"], calls["start2"], strict=True)
    )
    assert result.path.parent.name not in page.read_text() + json.dumps(data)
    assert any("genes.tsv" in note for note in result.info["input_notes"])


def test_a_tile_holds_the_change_of_each_pixel(result, page):
    index = held(page)["index"]
    shades = np.frombuffer(inflated(index["tiles"]["10000 0 0"]["maps"]), np.uint8)
    shades, values = shades.reshape(3, index["reach"], -1)[2], index["panels"]["10000"][2]["values"]
    drawn = plot.map(result, Figure().subplots(), region="chr1").images[0].get_array()
    i, j = np.triu_indices(len(drawn))
    shown = np.array([np.nan, *values])[shades[j - i, (i + j) // 2]]
    expected = drawn.filled(np.nan)[i, j].clip(values[0], values[-1])
    np.testing.assert_allclose(shown, expected, atol=0.6 * (values[1] - values[0]))


def test_tables_that_do_not_fit_lose_their_weakest_rows(result, page, tmp_path, monkeypatch):
    whole = re.search(r'id="tables-data">([^<]*)<', page.read_text())[1]
    monkeypatch.setattr(sharing, "_TABLE_ROOM", int(0.8 * len(whole)))
    cut = held(coolerdiff.share(result, tmp_path / "a.html"))["tables"]
    assert any(len(own["places"][0]) < own["total"] for own in cut)
    for own, full in zip(cut, held(page)["tables"], strict=True):
        assert own["places"][1] == full["places"][1][: len(own["places"][1])]


def test_what_cannot_be_shared_is_refused(result, tmp_path, monkeypatch):
    arguments = "share", result.path, "-o", tmp_path / "a.html"
    assert "no gene Pax6" in refusal(*arguments, "--gene", "Pax6")
    assert "no chromosome" in refusal(*arguments, "--range", "chr9:1-2")
    assert ".html" in refusal("share", result.path, "-o", tmp_path / "a.pdf")
    monkeypatch.setattr(sharing, "_ROOM", 20_000)
    assert "too large" in refusal(*arguments, "--range", "chr1")
    assert not list(tmp_path.iterdir())


def test_a_colleague_searches_pans_and_zooms(browser, result, page):
    tab, seen = browser.new_page(), []
    tab.on("pageerror", seen.append)
    tab.on("request", lambda request: seen.append(request.url))
    tab.goto(page.as_uri())
    tab.wait_for_selector("#rows *")

    def search(text):
        tab.fill("#query", text)
        tab.press("#query", "Enter")
        return tab.inner_text("#said")

    def view():
        return [int(tab.get_attribute("#maps", f"data-{end}")) for end in ("start", "end")]

    assert HOSTILE in search(HOSTILE) and not tab.query_selector("main b")
    assert "no gene or place" in search("Pax6")
    assert "chr1:200,000-230,000" in search("1:200k-0.23 Mb")
    calls = result.calls().query("chrom1 == 'chr1' and 200_000 <= start1 < 230_000")
    assert tab.locator("#rows-pixels tbody tr").count() == min(len(calls), 12) > 0
    assert "Sox2 lies at chr1:210,000-230,000" in search("SOX2")
    assert "Sox2" in tab.inner_text("#rows-genes")
    tab.wait_for_function(
        """() => { const c = document.getElementById("maps");
        const [r, , b] = c.getContext("2d").getImageData(300, 42 + c.width / 6, 1, 1).data;
        return r + b < 300; }"""
    )

    before = view()
    tab.click("#in")
    start, end = view()
    assert end - start == (before[1] - before[0]) / 2
    tab.locator("#maps").scroll_into_view_if_needed()
    box = tab.locator("#maps").bounding_box()
    tab.mouse.move(box["x"] + 600, max(box["y"], 0) + 100)
    tab.mouse.down()
    tab.mouse.move(box["x"] + 400, max(box["y"], 0) + 100)
    assert view()[0] - start == pytest.approx(200 / box["width"] * (end - start), rel=0.01)
    assert seen == [page.as_uri()]
    tab.close()

"""The viewer in headless Chromium, which may reach no host but the viewer's own."""

import gc
import io
import re
import shutil
from contextlib import ExitStack, contextmanager
from xml.etree import ElementTree

import cooler
import maps
import numpy as np
import pytest
from higlass._tileset_registry import TilesetRegistry
from matplotlib.figure import Figure
from matplotlib.image import imread
from support import need

import coolerdiff
from coolerdiff import plot
from coolerdiff.higlass.scripts import SCRIPTS, cached_scripts
from coolerdiff.higlass.server import serving
from coolerdiff.higlass.viewconf import all_tracks

BIN = maps.RESOLUTION
DRAWN = """(tracks) => window.higlass && tracks.every(([view, uid]) => {
    let track;
    try { track = higlass.getTrackObject(view, uid); } catch { return false; }
    return track?.tilesetInfo && track.visibleAndFetchedTiles().length
        && track.areAllVisibleTilesLoaded() && !track.renderingTiles?.size;
})"""
GEOMETRY = """([view, uid]) => {
    const track = higlass.getTrackObject(view, uid);
    const canvas = document.querySelector("#higlass canvas").getBoundingClientRect();
    return {left: canvas.x + track.position[0], top: canvas.y + track.position[1],
            size: track.dimensions, x: track.xScale().domain(), y: track.yScale().domain()};
}"""
# Without a graphics card, painting takes nearly all the time. So it waits until a test looks.
PAINT_ON_DEMAND = """document.addEventListener("load", () => {
    if (!window.PIXI || window.paint) return;
    let last;
    PIXI.Renderer = class extends PIXI.Renderer {
        constructor(options) { super({...options, antialias: false, resolution: 1}); }
        render(stage) { last = () => super.render(stage); }
    };
    window.paint = () => last();
}, true)"""


@pytest.fixture(scope="module")
def scripts():
    need(shutil.which("npm"), "npm")
    return cached_scripts()


class Viewer:
    def __init__(self, page):
        self.page = page

    def settle(self):
        """Wait until every track has drawn, and take a picture."""
        self.page.wait_for_function("() => window.higlass")
        tracks = [
            [view["uid"], track["uid"]]
            for view in self.page.evaluate("higlass.getViewConfig()")["views"]
            for track in all_tracks({"views": [view]})
            if track["type"] != "chromosome-labels"
        ]
        # HiGlass asks for new tiles only after a pause, so the old ones may pass the first look.
        for _ in range(2):
            self.page.wait_for_function(DRAWN, arg=tracks, polling=100)
            self.page.wait_for_timeout(400)
        self.page.evaluate("paint()")
        self.picture = imread(io.BytesIO(self.page.screenshot()))[..., :3]

    def arrive(self, x, view="diff"):
        self.page.wait_for_function(
            "([view, x]) => higlass.getLocation(view).xDomain"
            ".every((end, k) => Math.abs(end - x[k]) < 100)",
            arg=[view, x],
        )

    def zoom(self, window):
        """Go to a window on the diagonal."""
        self.page.evaluate("(at) => { higlass.zoomTo('diff', ...at, ...at, 50); }", window)
        self.arrive(window)
        self.settle()

    def search(self, text):
        self.page.fill("#search input", text)
        self.page.press("#search input", "Enter")

    def shows(self, text):
        """Wait until the view has come to rest where the search box reads ``text``."""
        self.page.wait_for_function("(text) => document.forms.search.text.value == text", arg=text)

    def spot(self, track, x, y, view="diff"):
        at = self.geometry(track, view)
        return (
            at["left"] + np.interp(x, at["x"], [0, at["size"][0]]),
            at["top"] + np.interp(y, at["y"], [0, at["size"][1]]),
        )

    def hover(self, x, y, view="diff"):
        self.page.mouse.move(*self.spot(f"{view}-map", x, y, view), steps=2)
        return self.page.inner_text(".track-mouseover-menu").split("\n")[:3]

    def bar(self, x):
        """The colour of the net change: red bars rise from the zero line, blue ones hang."""
        zero = self.geometry("diff-net-change")["size"][1] / 6  # The name stands above the bars.
        above, below = (self.colour("diff-net-change", x, below_middle=zero + k) for k in (-3, 3))
        return {("red", "pale"): "red", ("pale", "blue"): "blue", ("pale", "pale"): "pale"}[
            above, below
        ]

    def geometry(self, track, view="diff"):
        return self.page.evaluate(GEOMETRY, [view, track])

    def colour(self, track, x, y=None, below_middle=0):
        """The colour at genome coordinates, or for a 1D track, near its middle line."""
        at = self.geometry(track)
        column = at["left"] + np.interp(x, at["x"], [0, at["size"][0]])
        row = at["size"][1] / 2 if y is None else np.interp(y, at["y"], [0, at["size"][1]])
        red, green, blue = self.picture[int(at["top"] + row + below_middle), int(column)]
        if abs(red - blue) > 0.2:
            return "red" if red > blue else "blue"
        return "grey" if np.allclose([red, green, blue], 0xDD / 255, atol=0.005) else "pale"


def corner(change):
    colour = "red" if change.fold > 1 else "blue"
    return change.position(change.row), change.position(change.column), colour


@contextmanager
def opened(browser, url, files=None, expect_errors=False):
    """A page that gets ``files`` by their URL, and whose other outside requests are blocked."""
    errors, files, site = [], files or {}, url.partition("?")[0]

    def outside(route):
        if route.request.url in files:
            headers = {"Access-Control-Allow-Origin": "*", "Content-Type": "text/javascript"}
            route.fulfill(body=files[route.request.url], headers=headers)
        else:
            errors.append(f"request to {route.request.url}")
            route.abort()

    def logged(line):
        # A search for something unknown is answered with an error code.
        if line.type == "error" and "/find?" not in line.location["url"]:
            errors.append(line.text)

    with browser.new_page(viewport={"width": 1200, "height": 760}) as page:
        page.set_default_timeout(90_000)
        page.add_init_script(PAINT_ON_DEMAND)
        page.route(lambda address: address in files or not address.startswith(site), outside)
        page.on("console", logged)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(url)
        yield Viewer(page)
    assert bool(errors) == expect_errors, errors


@pytest.fixture(scope="module")
def viewer(browser, scripts, result):
    """One page for many tests. Each begins by going where it needs to be."""
    with serving(result, port=0, offline=True) as url, opened(browser, url) as viewer:
        viewer.settle()
        viewer.page.wait_for_selector("body[data-ready]")
        yield viewer


def test_the_page_says_who_is_who_and_names_stay_text(viewer, result):
    page = viewer.page
    assert page.inner_text("h1") == f"From {result.reference} to {result.test}"
    assert page.inner_text("#sides") == f"Reference: {result.reference}. Test: {result.test}."
    label = page.evaluate("higlass.getTrackObject('test', 'test-map').labelText.text")
    assert label == f"Test: {result.test} · 10 kb"
    assert page.locator("img, h1 *, #places b, body script").count() == 0
    assert page.evaluate("higlass.getTrackObject('diff', 'diff-axis-left').dimensions[1]") > 200
    scales = [
        page.evaluate(f"higlass.getTrackObject('{side}', '{side}-map').valueScale.domain()")
        for side in ("reference", "test")
    ]
    assert scales[0] == scales[1]


def test_planted_changes_are_drawn_where_they_are(viewer, changes):
    """The second chromosome starts 0.7 of a bin off the genome's grid."""
    for change in changes[2:]:
        row, column, colour = corner(change)
        window = [row - 11 * BIN, column + 9 * BIN]  # The colour bar stands left of the square.
        viewer.zoom(window)
        # The first and the last bin of the square, and the bins just outside it.
        for step, expected in ((-0.35, "pale"), (0.35, colour), (5.65, colour), (6.35, "pale")):
            at = step * BIN
            assert viewer.colour("diff-map", row + at, column + 3 * BIN) == expected
            assert viewer.colour("diff-map", row + 3 * BIN, column + at) == expected
            if change.fold > 1:  # The loss lies so near the diagonal that its two bars merge.
                assert viewer.bar(column + at) == expected
        assert viewer.colour("diff-map", column + BIN / 2, column + BIN / 2) == "grey"
        # No outline runs between neighbouring calls.
        left, top = map(int, viewer.spot("diff-map", column + 2 * BIN, row + 2.5 * BIN))
        assert np.ptp(viewer.picture[top, left - 2 : left + 3], axis=0).max() < 0.2
        for view in ("reference", "test"):
            viewer.arrive(window, view)

    viewer.page.uncheck("#outlines")  # From afar, they cover the squares.
    viewer.zoom([0, 380 * BIN])
    viewer.page.check("#outlines")
    for change in changes:
        row, column, colour = corner(change)
        assert viewer.colour("diff-map", row + 3 * BIN, column + 3 * BIN) == colour
        assert viewer.colour("diff-map", column + 3 * BIN, row + 3 * BIN) == colour
        assert viewer.colour("diff-map", column + 12 * BIN, row + 3 * BIN) == "pale"


def test_a_tooltip_gives_the_pixel_and_its_value_as_dump_does(viewer, result, changes):
    change, chrom = changes[2], list(result.chromsizes)[changes[2].chrom]
    viewer.zoom([change.position(10), change.position(40)])
    pixels = result.table(chrom).set_index(["start1", "start2"])
    for row, column in ((19.9, 28.1), (20.1, 28.1), (25.9, 34.1)):
        *bins, value = viewer.hover(change.position(column), change.position(row))
        y, x = int(row) * BIN, int(column) * BIN
        assert bins == [f"{chrom}:{at:,}-{at + BIN:,}" for at in (x, y)]
        assert float(value.split()[-1]) == pytest.approx(pixels["log2fc"][y, x], abs=0.002)
    assert viewer.hover(change.position(20.5), change.position(20.5))[2] == "not tested"
    said = viewer.hover(change.position(28.5), change.position(20.5), "test")[2]
    stored = plot.map(result, Figure().subplots(), show="test", region=chrom, resolution=BIN)
    stored = stored.images[0].get_array()
    assert float(said.removeprefix("contacts: ")) == pytest.approx(stored[20, 28], rel=0.01)


def test_the_search_box_and_the_address_follow_the_view_and_move_it(viewer, result, changes):
    page, (first, second, _) = viewer.page, result.chromsizes
    typed = f"{second}:100,000-400,000 & {second}:500,000-800,000"
    viewer.search(typed.replace(",000", "k"))
    viewer.shows(typed)
    viewer.arrive([changes[2].position(10), changes[2].position(40)])
    address = page.url

    viewer.search("sox2")
    viewer.settle()
    assert viewer.geometry("diff-map")["x"][1] < result.chromsizes[first]
    assert page.locator("#marks svg").count() == 3
    page.go_back()
    viewer.shows(typed)

    page.evaluate("(range) => { location.hash = encodeURIComponent(range); }", f"{second}:0-500k")
    viewer.shows(f"{second}:0-500,000")
    viewer.search("Sox")
    page.wait_for_selector("#said:has-text('There is no gene or chromosome Sox.')")
    page.goto("about:blank")
    page.goto(address)
    viewer.shows(typed)


def test_a_saved_picture_has_names_a_legend_outlines_and_a_background(viewer, result, changes):
    viewer.zoom([changes[3].position(50), changes[3].position(90)])
    saved = {}
    for kind in ("svg", "png"):
        with viewer.page.expect_download() as download:
            viewer.page.click(f"[data-save={kind}]")
        assert re.fullmatch(
            rf"From_[\w-]+_500000-900000\.{kind}", download.value.suggested_filename
        )
        saved[kind] = download.value.path().read_bytes()
    drawing = ElementTree.fromstring(saved["svg"])
    text = " ".join(" ".join(drawing.itertext()).split())
    for said in (f"Reference: {result.reference} · 10 kb", f"more contacts in {result.test}"):
        assert said in text
    assert "b>odd" in text
    assert [own for own in drawing.iter() if own.get("stroke") == "#67001f" and own.get("d")]
    picture = imread(io.BytesIO(saved["png"]))
    assert picture[..., 3].min() == 1
    assert (picture[..., 0] - picture[..., 2] > 0.4).mean() > 0.05


def test_a_listed_place_is_marked_and_stays_in_view_in_another_layout(viewer, result, changes):
    page, loss = viewer.page, changes[2]
    page.select_option("#places [name=name]", "genes")
    page.wait_for_selector("#places li:has-text('<b>odd</b>')")
    page.select_option("#places [name=name]", "regions")
    page.fill("#places input", f"lost {list(result.chromsizes)[loss.chrom]}")
    page.wait_for_selector(f"#count:has-text('1 of 1 that fit, among {len(result.regions())}')")
    page.click("#places .loss")
    spot = loss.position(loss.row + 3), loss.position(loss.column + 3)
    viewer.settle()
    assert viewer.colour("diff-map", *spot) == "blue"
    box = page.locator("#marks path").last.bounding_box()
    left, top = viewer.spot("diff-map", *spot[::-1])
    assert 0 < left - box["x"] < box["width"] < 60
    assert 0 < top - box["y"] < box["height"] < 60

    page.evaluate("document.forms.choices.resolution.value = 20000")
    with page.expect_navigation():
        page.select_option("[name=layout]", "band")
    page.wait_for_selector("body[data-ready]")
    viewer.settle()
    # In a band, a pixel lies above the middle of its anchors, at half of their distance.
    at = viewer.geometry("diff-map")
    height = (spot[1] - spot[0]) / 2 * at["size"][0] / np.ptp(at["x"])
    assert 10 < height < at["size"][1]
    assert (
        viewer.colour("diff-map", np.mean(spot), below_middle=at["size"][1] / 2 - height) == "blue"
    )
    assert page.locator("#marks svg").count() == 3
    assert page.input_value("#places input").startswith("lost ")
    with page.expect_navigation():
        page.go_back()
    page.wait_for_selector("body[data-ready]")


def test_a_map_says_that_it_loads_until_its_tiles_come(viewer):
    page = viewer.page
    viewer.zoom([0, 300 * BIN])
    page.wait_for_selector("#loading text", state="detached")
    page.evaluate(
        """() => { const stock = fetch, held = new Promise((done) => (window.release = done));
        window.fetch = (...given) => held.then(() => stock(...given)); }"""
    )
    page.evaluate("() => { higlass.zoomTo('diff', 3e6, 3.1e6, 3e6, 3.1e6, 50); }")
    page.wait_for_selector("#loading text")
    page.evaluate("release()")
    page.wait_for_selector("#loading text", state="detached")


def test_no_calls_and_a_lost_server_are_said(browser, scripts, quiet_result):
    from_cdn = {script.url: scripts[script.name] for script in SCRIPTS}
    with ExitStack() as server:
        url = server.enter_context(serving(quiet_result, port=0))
        with opened(browser, url, from_cdn, expect_errors=True) as viewer:
            viewer.settle()
            viewer.page.wait_for_selector("#count:has-text('Nothing was called')")
            assert not viewer.page.is_visible("#waiting") and not viewer.page.is_visible("#lost")
            server.close()
            viewer.page.evaluate("() => { higlass.zoomTo('diff', 3e6, 3.1e6, 3e6, 3.1e6, 50); }")
            viewer.page.wait_for_selector("#lost:has-text('connection to the viewer is lost')")


@pytest.mark.parametrize("altered", [False, True])
def test_scripts_that_are_blocked_or_altered_give_advice(browser, scripts, result, altered):
    files = {script.url: scripts[script.name] + b" " for script in SCRIPTS if altered}
    with serving(result, port=0) as url, opened(browser, url, files, expect_errors=True) as viewer:
        assert viewer.page.inner_text("#waiting h2") == "HiGlass did not load"
        assert "--offline" in viewer.page.inner_text("#waiting")


@contextmanager
def in_jupyter(browser, result):
    """Runs the widget's own front end, with a stand-in for the notebook's connection."""
    widget = result.view()
    gc.collect()
    assert "timeout(120000)" in widget._esm

    def answer(request):
        if request["type"] == "tileset_info":
            return {request["tilesetUid"]: TilesetRegistry.get(request["tilesetUid"]).info()}
        names = request["tileIds"]
        return dict(TilesetRegistry.get(name.split(".")[0]).tiles([name])[0] for name in names)

    body = "\n".join(line for line in widget._esm.splitlines() if not line.startswith("import "))
    module = f"const v4 = () => crypto.randomUUID();\n{body}"
    run = """async ([url, viewconf]) => {
        const handlers = new Set();
        const client = {
            on: (_, handler) => handlers.add(handler),
            off: (_, handler) => handlers.delete(handler),
            send: async ({id, payload}) => {
                const message = {id, payload: await answer(payload)};
                [...handlers].forEach((handler) => handler(message));
            },
        };
        const state = {_viewconf: viewconf, _plugin_urls: [], _tileset_client: "", location: []};
        const model = {get: (key) => state[key], set() {}, save_changes() {},
                       on: (event, handler) => { window[event] = handler; },
                       widget_manager: {get_model: () => client}};
        const stock = hglib;
        window.hglib = {...stock, viewer: async (...args) => {
            return window.higlass = await stock.viewer(...args);
        }};
        document.body.innerHTML = '<div id="higlass"></div>';
        await (await import(url)).default.render({model, el: document.body.firstChild});
        // On a busy machine, HiGlass can miss the last move until the user makes another.
        const component = higlass.getComponent();
        setInterval(() => component.iterateOverTracks().forEach(({viewId, trackId}) =>
            component.getTrackObject(viewId, trackId)?.refreshTiles?.()), 3000);
        const shadow = document.body.firstChild.shadowRoot;
        const find = document.querySelector.bind(document);
        document.querySelector = (what) =>
            what.endsWith("canvas") ? shadow.querySelector("canvas") : find(what);
    }"""
    with serving(result, port=0, offline=True) as url:
        # The viewer's page lends HiGlass' scripts, and is itself kept from starting.
        site = url.partition("?")[0]
        files = {f"{site}static/viewer.js": "", f"{site}widget.js": module}
        with opened(browser, url, files) as viewer:
            viewer.page.expose_function("answer", answer)
            viewer.page.evaluate(run, [f"{site}widget.js", widget._viewconf])
            viewer.settle()
            widget.send = lambda text: viewer.page.evaluate("(m) => window['msg:custom'](m)", text)
            yield widget, viewer


def test_the_jupyter_widget_draws_the_same_view(browser, scripts, result, changes):
    with in_jupyter(browser, result) as (_, viewer):
        row, column, _ = corner(changes[3])
        viewer.zoom([row - 10 * BIN, column + 15 * BIN])
        assert viewer.colour("diff-map", row + 3 * BIN, column + 3 * BIN) == "red"
        assert viewer.bar(column + 3 * BIN) == "red"
        assert viewer.geometry("diff-map")["size"][1] > 250


def test_in_jupyter_a_list_leads_to_a_change_whose_tooltip_is_right(
    browser, scripts, pair, changes, tmp_path
):
    plain = [shutil.copy(path, tmp_path) for path in pair]  # Names like HTML get no tooltips.
    for one in map(cooler.Cooler, plain):
        cooler.rename_chroms(one, dict(zip(one.chromnames, ("chrX", "chr2", "chr1"), strict=True)))
    result = coolerdiff.compare(*plain, resolutions=BIN, analyses="pixels", report=False)
    with in_jupyter(browser, result) as (widget, viewer):
        (menu, terms), rows = widget.lists.children[0].children, widget.lists.children[1]
        assert (menu.value, len(rows.options)) == ("regions", len(result.regions()))
        terms.value = "lost chr2:0-900k"
        assert (rows.value, len(rows.options)) == (None, 1)
        rows.index = 0
        viewer.arrive(rows.value.window(BIN)[0])
        viewer.settle()
        row, column, _ = corner(changes[2])
        where, value, *_ = viewer.hover(column + 2.5 * BIN, row + 2.5 * BIN)
        assert re.fullmatch(r"Position: chr2:30\d\.?\d*k & chr2:22\d\.?\d*k", where)
        pixels = result.table("chr2").set_index(["start1", "start2"])["log2fc"]
        shown = float(value.split()[-1].replace("−", "-"))
        assert shown == pytest.approx(pixels[220_000, 300_000], abs=0.002)

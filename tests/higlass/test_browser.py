"""The viewer in headless Chromium, which may reach no host but the viewer's own."""

import gc
import io
import shutil
from contextlib import contextmanager

import maps
import numpy as np
import pytest
from higlass._tileset_registry import TilesetRegistry
from matplotlib.image import imread
from playwright.sync_api import sync_playwright
from support import need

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
# Without a graphics card, smoothing edges takes most of the time.
NO_SMOOTHING = """{
    const stock = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, options) {
        return stock.call(this, kind, {...options, antialias: false});
    };
}"""


@pytest.fixture(scope="module")
def scripts():
    need(shutil.which("npm"), "npm")
    return cached_scripts()


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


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
            self.page.wait_for_function(DRAWN, arg=tracks)
            self.page.wait_for_timeout(400)
            self.page.evaluate("new Promise((done) => requestAnimationFrame(() => done()))")
        self.picture = imread(io.BytesIO(self.page.screenshot()))[..., :3]

    def arrive(self, x, view="diff"):
        self.page.wait_for_function(
            "([view, x]) => higlass.getLocation(view).xDomain"
            ".every((end, k) => Math.abs(end - x[k]) < 100)",
            arg=[view, x],
        )

    def zoom(self, window):
        """Go to a window on the diagonal, and return the heatmap's zoom level there."""
        self.page.evaluate("(at) => { higlass.zoomTo('diff', ...at, ...at, 50); }", window)
        self.arrive(window)
        self.settle()
        return self.page.evaluate("higlass.getTrackObject('diff', 'diff-map').zoomLevel")

    def bar(self, x):
        """The colour of the net change: red bars rise from the middle line, blue ones hang."""
        above, below = (self.colour("diff-net-change", x, below_middle=k) for k in (-1.5, 1.5))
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
    errors, files = [], files or {}

    def outside(route):
        if route.request.url in files:
            headers = {"Access-Control-Allow-Origin": "*", "Content-Type": "text/javascript"}
            route.fulfill(body=files[route.request.url], headers=headers)
        else:
            errors.append(f"request to {route.request.url}")
            route.abort()

    with browser.new_page(viewport={"width": 1200, "height": 640}) as page:
        page.set_default_timeout(90_000)
        page.add_init_script(NO_SMOOTHING)
        page.route(lambda address: address in files or not address.startswith(url), outside)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(url)
        yield Viewer(page)
    assert bool(errors) == expect_errors, errors


def test_planted_changes_are_drawn_where_they_are(browser, scripts, result, changes):
    assert result.resolution == BIN
    with serving(result, port=0, offline=True) as url, opened(browser, url) as viewer:
        viewer.settle()
        for change in changes[1:]:
            row, column, colour = corner(change)
            middle = (row + column) // 2 + 3 * BIN
            window = [middle - 30 * BIN, middle + 30 * BIN]
            assert viewer.zoom(window) == 1
            # The first and the last bin of the square, and the bins just outside it.
            for step, expected in ((-0.8, "pale"), (0.7, colour), (5.3, colour), (6.8, "pale")):
                at = step * BIN
                assert viewer.colour("diff-map", row + at, column + 3 * BIN) == expected
                assert viewer.colour("diff-map", row + 3 * BIN, column + at) == expected
                assert viewer.bar(column + at) == expected
            assert viewer.colour("diff-map", middle + BIN / 2, middle + BIN / 2) == "grey"
            for view in ("reference", "test"):
                viewer.arrive(window, view)

        assert viewer.zoom([0, 380 * BIN]) == 0
        for change in changes:
            row, column, colour = corner(change)
            assert viewer.colour("diff-map", row + 3 * BIN, column + 3 * BIN) == colour
            assert viewer.colour("diff-map", column + 3 * BIN, row + 3 * BIN) == colour
            assert viewer.colour("diff-map", column + 12 * BIN, row + 3 * BIN) == "pale"
            assert viewer.bar(column + 2.5 * BIN) == colour
            assert viewer.bar(column + 12 * BIN) == "pale"


def test_names_stay_text_and_the_controls_work(browser, scripts, result, changes):
    from_cdn = {script.url: scripts[script.name] for script in SCRIPTS}
    with serving(result, port=0) as url, opened(browser, url, from_cdn) as viewer:
        page = viewer.page
        viewer.settle()
        assert page.inner_text("h1") == f"{result.test} against {result.reference}"
        label = page.evaluate("higlass.getTrackObject('test', 'test-map').labelText.text")
        assert label == result.test
        at = viewer.geometry("diff-map")
        page.mouse.move(at["left"] + 100, at["top"] + 100, steps=3)
        assert page.locator("img, h1 *, #places b, body script").count() == 0

        loss = changes[2]
        page.locator("#places .loss", has_text=list(result.chromsizes)[loss.chrom]).first.click()
        page.wait_for_selector(".marker", state="attached")
        viewer.settle()
        spot = loss.position(loss.row + 3), loss.position(loss.column + 3)
        assert viewer.colour("diff-map", *spot) == "blue"

        before = viewer.geometry("diff-map")["x"]
        page.evaluate("document.forms.choices.resolution.value = 20000")
        with page.expect_navigation():
            page.select_option("[name=layout]", "band")
        viewer.settle()
        viewer.arrive(before)
        viewer.zoom([spot[0] - 100 * BIN, spot[0] + 100 * BIN])
        assert page.evaluate("higlass.getTrackObject('diff', 'diff-map').zoomLevel") == 0
        # In a band, a pixel lies above the middle of its anchors, at half of their distance.
        at = viewer.geometry("diff-map")
        height = (spot[1] - spot[0]) / 2 * at["size"][0] / np.ptp(at["x"])
        below = at["size"][1] / 2 - height
        assert viewer.colour("diff-map", np.mean(spot), below_middle=below) == "blue"


def test_a_result_without_calls_or_maps_opens(browser, scripts, quiet_result):
    with serving(quiet_result, port=0, offline=True) as url, opened(browser, url) as viewer:
        viewer.settle()
        assert "Nothing was called" in viewer.page.inner_text("#places")
        assert not viewer.page.is_visible("#waiting")


@pytest.mark.parametrize("altered", [False, True])
def test_scripts_that_are_blocked_or_altered_give_advice(browser, scripts, result, altered):
    files = {script.url: scripts[script.name] + b" " for script in SCRIPTS if altered}
    with serving(result, port=0) as url, opened(browser, url, files, expect_errors=True) as viewer:
        assert viewer.page.inner_text("#waiting h2") == "HiGlass did not load"
        assert "--offline" in viewer.page.inner_text("#waiting")


def test_the_jupyter_widget_draws_the_same_view(browser, scripts, result, changes):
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
        const model = {get: (key) => state[key], set() {}, on() {}, save_changes() {},
                       widget_manager: {get_model: () => client}};
        const stock = hglib;
        window.hglib = {...stock, viewer: async (...args) => {
            return window.higlass = await stock.viewer(...args);
        }};
        document.body.innerHTML = '<div id="higlass"></div>';
        await (await import(url)).default.render({model, el: document.body.firstChild});
        const shadow = document.body.firstChild.shadowRoot;
        document.querySelector = () => shadow.querySelector("canvas");
    }"""
    with serving(result, port=0, offline=True) as url:
        # The viewer's page lends HiGlass' scripts, and is itself kept from starting.
        files = {f"{url}static/viewer.js": "", f"{url}widget.js": module}
        with opened(browser, url, files) as viewer:
            viewer.page.expose_function("answer", answer)
            viewer.page.evaluate(run, [f"{url}widget.js", widget._viewconf])
            viewer.settle()
            row, column, _ = corner(changes[3])
            assert viewer.colour("diff-map", row + 3 * BIN, column + 3 * BIN) == "red"
            assert viewer.bar(column + 3 * BIN) == "red"
            assert viewer.geometry("diff-map")["size"][1] > 250

"""The viewer's page and HiGlass' tile API. No request names a file, so none can reach one."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, render_template, request

from coolerdiff.errors import CoolerdiffError, describe
from coolerdiff.higlass.axis import chrom_sizes_text
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.scripts import SCRIPTS
from coolerdiff.higlass.tiles import Tileset
from coolerdiff.result.wording import direction
from coolerdiff.units import format_bp

logger = logging.getLogger(__name__)

# Any other name in a request means that some web site has pointed its own name at this machine.
_LOCAL_NAMES = {"127.0.0.1", "localhost", "::1"}


def create_app(
    source: Catalog,
    resolution: int | str | None = None,
    layout: str | None = None,
    scripts: Mapping[str, bytes] | None = None,
) -> Flask:
    """The web app. With ``scripts`` it serves HiGlass itself; without, the page asks a CDN."""
    source.scene(resolution, layout)
    app = Flask(__name__, template_folder="page", static_folder="page/static")
    # PixiJS compiles shaders with eval, and HiGlass styles inline. Inline scripts stay forbidden.
    outside = "" if scripts else " ".join(script.url for script in SCRIPTS)
    policy = (
        f"default-src 'self' data: blob:; script-src 'self' 'unsafe-eval' {outside}; "
        "worker-src blob:; style-src 'self' 'unsafe-inline'; connect-src * data: blob:"
    )

    @app.before_request
    def refuse_other_hosts() -> None:
        if urlsplit(f"//{request.host}").hostname not in _LOCAL_NAMES:
            abort(403)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["X-Content-Type-Options"] = "nosniff"
        # The next result that is served on this port has the same addresses.
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(CoolerdiffError)
    def explain(error: CoolerdiffError) -> Response:
        return Response(describe(error), 400, mimetype="text/plain")

    @app.get("/")
    def page() -> str:
        chosen = request.args.get("resolution", resolution), request.args.get("layout", layout)
        return render_template(
            "index.html", offline=bool(scripts), direction=direction, **_page(source, *chosen)
        )

    @app.get("/scripts/<name>")
    def script(name: str) -> Response:
        return Response((scripts or {}).get(name) or abort(404), mimetype="text/javascript")

    @app.get("/api/v1/<endpoint>/")
    @app.get("/<int:size>/api/v1/<endpoint>/")
    def api(endpoint: str, size: int | None = None) -> Any:
        return (_ENDPOINTS.get(endpoint) or abort(404))(source.tilesets(size))

    return app


def _page(source: Catalog, resolution: int | str | None, layout: str | None) -> dict[str, Any]:
    scene = source.scene(resolution, layout)
    layout = layout or next(iter(source.layouts), None)
    places = [
        asdict(place) | {"window": place.window(scene.resolution, layout)} for place in scene.places
    ]
    resolutions = {}
    if result := source.result:
        for size in result.resolutions:
            calls = result.level(size)["gained"] + result.level(size)["lost"]
            resolutions[size] = f"{format_bp(size)} ({calls:,} call{'s' * (calls != 1)})"
    return {
        "scene": scene,
        "scripts": SCRIPTS,
        "result": result,
        "resolutions": resolutions,
        "layouts": source.layouts,
        "layout": layout,
        "data": {"viewconf": scene.viewconf, "resolution": scene.resolution, "places": places},
    }


def _tileset_info(tilesets: Mapping[str, Tileset]) -> dict[str, Any]:
    return {
        uid: tilesets[uid].info() | {"name": uid, "datatype": tilesets[uid].datatype}
        if uid in tilesets
        else {"error": "No such tileset"}
        for uid in request.args.getlist("d")
    }


def _tiles(tilesets: Mapping[str, Tileset]) -> dict[str, Any]:
    by_tileset = defaultdict(list)
    for tile_id in request.args.getlist("d"):
        by_tileset[tile_id.partition(".")[0]].append(tile_id)
    tiles: dict[str, Any] = {}
    for uid, tile_ids in by_tileset.items():
        try:
            tiles.update(tilesets[uid].tiles(tile_ids))
        except Exception as error:  # One request serves many tracks; the others must still draw.
            logger.warning("No tiles of %r: %s", uid, describe(error))
            tiles |= {tile_id: {"error": "This tile could not be read"} for tile_id in tile_ids}
    return tiles


def _chrom_sizes(tilesets: Mapping[str, Tileset]) -> Response:
    tileset = tilesets.get(request.args.get("id", "")) or abort(404)
    return Response(chrom_sizes_text(tileset.chromsizes), mimetype="text/tab-separated-values")


def _list_tilesets(tilesets: Mapping[str, Tileset]) -> dict[str, Any]:
    """What HiGlass' dialog for adding a track offers."""
    wanted = request.args.getlist("dt")
    results = [
        {"uuid": uid, "name": uid, "datatype": tileset.datatype, "project_name": "This result"}
        for uid, tileset in tilesets.items()
        if not wanted or tileset.datatype in wanted
    ]
    return {"count": len(results), "results": results}


_ENDPOINTS = {
    "tileset_info": _tileset_info,
    "tiles": _tiles,
    "chrom-sizes": _chrom_sizes,
    "tilesets": _list_tilesets,
}

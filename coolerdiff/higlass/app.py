"""The viewer's page and HiGlass' tile API. No request names a file, so none can reach one."""

import hmac
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, cast
from urllib.parse import urlsplit

from flask import Flask, Response, abort, render_template, request
from isal import igzip

from coolerdiff.errors import CoolerdiffError, describe
from coolerdiff.higlass.axis import chrom_sizes_text
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.places import MAX_PLACES, Place, ordered, places_of
from coolerdiff.higlass.scripts import SCRIPTS
from coolerdiff.higlass.tiles import Tileset
from coolerdiff.higlass.viewconf import for_own_tiles
from coolerdiff.io.bins import Bins
from coolerdiff.result import wording
from coolerdiff.result.maps import shown_sides
from coolerdiff.result.record import ROLES, Record, n_calls, side_name
from coolerdiff.units import format_bp

logger = logging.getLogger(__name__)

# Any other name in a request means that some web site has pointed its own name at this machine.
_LOCAL_NAMES = {"127.0.0.1", "localhost", "::1"}


def create_app(
    source: Catalog,
    resolution: int | str | None = None,
    layout: str | None = None,
    scripts: Mapping[str, bytes] | None = None,
    token: str | None = None,
    levels: Sequence[str] | str = (),
) -> Flask:
    """The web app. With ``scripts`` it serves HiGlass itself; without, the page asks a CDN.

    With a ``token``, only requests that carry it get anything of the result. It travels in
    addresses and not in a cookie, which the browser would also send to every other local port.
    """
    source.scene(resolution, layout, levels)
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

    @app.before_request
    def refuse_strangers() -> tuple[str, int] | None:
        given = (request.view_args or {}).pop("token", None) or request.args.get("token", "")
        is_open = token is None or request.endpoint in ("static", "script")
        if is_open or hmac.compare_digest(given.strip().encode(), str(token).encode()):
            return None
        return render_template("locked.html", wrong=bool(given)), 403

    @app.after_request
    def compress(response: Response) -> Response:
        # Close up, a tile repeats each value many times, and it may have to pass an ssh tunnel.
        if response.is_json and "gzip" in request.accept_encodings:
            response.data = igzip.compress(response.data, 1)
            response.content_encoding = "gzip"
        return response

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "no-referrer"
        # The next result that is served on this port has the same addresses.
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(CoolerdiffError)
    def explain(error: CoolerdiffError) -> Response:
        return Response(describe(error), 400, mimetype="text/plain")

    @app.get("/")
    def page() -> str:
        asked = request.args
        chosen = asked.get("resolution", resolution), asked.get("layout", layout)
        shown = (asked.getlist("level") or levels) if chosen[1] in (None, "band") else ()
        values = _page(source, token, *chosen, shown)
        return render_template("index.html", offline=bool(scripts), **values)

    @app.get("/scripts/<name>")
    def script(name: str) -> Response:
        return Response((scripts or {}).get(name) or abort(404), mimetype="text/javascript")

    @app.get("/api/v1/<endpoint>/")
    @app.get("/<token>/<int:size>/api/v1/<endpoint>/")
    def api(endpoint: str, size: int | None = None) -> Any:
        return (_ENDPOINTS.get(endpoint) or abort(404))(source.tilesets(size))

    @app.get("/<token>/<int:size>/find")
    def find(size: int) -> dict[str, Any]:
        search = source.search(source.resolution(size))
        found = search.find(
            request.args.get("text", ""), "exact" in request.args, "mark" in request.args
        )
        return _with_window(found.place, size, found.marked) | {"note": found.note}

    @app.get("/<token>/<int:size>/list")
    def listed(size: int) -> dict[str, Any]:
        rows = source.entries(request.args.get("name", ""), source.resolution(size))
        search, first = source.search(size), max(request.args.get("first", 0, int), 0)
        fitting = search.filter(rows, request.args.get("filter", ""))
        page = ordered(fitting, request.args.get("order", ""), search.bins)[first:][:MAX_PLACES]
        shown = []
        for k, own in enumerate(page["resolution"]):  # A row opens where it was called.
            own = int(own) if source.result and own in source.result.resolutions else size
            (place,) = places_of(page[k : k + 1], Bins(search.bins.chromsizes, own))
            shown.append(_with_window(place, own) | {"resolution": own})
        return {"all": len(rows), "fitting": len(fitting), "places": shown}

    return app


def _with_window(place: Place, size: int, marked: bool = True) -> dict[str, Any]:
    window = place.window(size) if marked else (place.x, place.y)
    return asdict(place) | {"window": window, "marked": marked}


def _page(
    source: Catalog,
    token: str | None,
    resolution: int | str | None,
    layout: str | None,
    levels: Sequence[str] | str,
) -> dict[str, Any]:
    scene, record = source.scene(resolution, layout, levels), cast(Record, source.record)
    compared = "reference" in record
    resolutions = {}
    if result := source.result:
        for size in result.resolutions:
            calls = n_calls(result.level(size))
            resolutions[size] = f"{format_bp(size)} ({calls:,} call{'s' * (calls != 1)})"
    layout = layout or next(iter(source.layouts), None)
    shown = [own["name"] for own in shown_sides(result, levels)] if result else []
    return {
        "levels": {name: name in shown for name in source.levels if layout == "band"},
        "title": wording.title_in_order(record) if compared else scene.title,
        "sides": {role: side_name(record[role], in_full=True) for role in ROLES if compared},
        "direction": wording.direction(record) if compared else "",
        "scene": scene,
        "scripts": SCRIPTS,
        "result": result,
        "resolutions": resolutions,
        "layouts": source.layouts,
        "layout": layout,
        "listings": source.listings(scene.resolution),
        "data": {
            "viewconf": for_own_tiles(scene.viewconf, scene.files),
            "root": f"{token or 'open'}/{scene.resolution}/",
            "resolution": scene.resolution,
            "chromosomes": list(scene.chromsizes.items()),
        },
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

"""Filling in the layouts of ``higlass_views/``, which are viewconfs with blanks."""

import copy
import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

Viewconf = dict[str, Any]
Track = dict[str, Any]

_HERE = Path(__file__).parent
# A wheel carries the layouts inside the package; a checkout has them beside it.
_LAYOUTS = _HERE / "views" if (_HERE / "views").is_dir() else _HERE.parents[1] / "higlass_views"
_AXIS_PX = 24
_GENE_TRACK = {
    "type": "gene-annotations",
    "server": "/api/v1",
    "tilesetUid": "genes",
    "height": 52,
    "options": {
        "name": "Genes",
        "labelPosition": "hidden",
        "plusStrandColor": "#1f2933",
        "minusStrandColor": "#52606d",
        "fontSize": 10,
        "geneAnnotationHeight": 8,
    },
}


def load_layout(name: str, tilesets: Collection[str], names: Mapping[str, str]) -> Viewconf:
    """The layout ``higlass_views/<name>.json``.

    Parameters
    ----------
    tilesets
        The ``tilesetUid`` values that exist. Tracks of any other are left out.
    names
        Text for the blanks in the tracks' names, such as ``{reference}``.
    """
    viewconf = json.loads((_LAYOUTS / f"{name}.json").read_text("utf-8"))
    for view in viewconf["views"]:
        view["tracks"] = {side: _keep(row, tilesets) for side, row in view["tracks"].items()}
    present = {track["uid"] for track in all_tracks(viewconf)}
    locked = viewconf.get("valueScaleLocks", {}).get("locksByViewUid", ())
    if any(key.partition(".")[2] not in present for key in locked):
        del viewconf["valueScaleLocks"]
    for track in all_tracks(viewconf):
        if "name" in track["options"]:
            track["options"]["name"] = track["options"]["name"].format_map(names)
    return viewconf


def stack_maps(viewconf: Viewconf, names: Mapping[str, str]) -> None:
    """In the band layout, put these tilesets' maps in place of the two sides', on one scale."""
    (view,) = viewconf["views"]
    first, _, *rest = view["tracks"]["top"]
    maps = [copy.deepcopy(first) | {"uid": f"{uid}-map", "tilesetUid": uid} for uid in names]
    for track, name in zip(maps, names.values(), strict=True):
        track["options"]["name"] = name
    view["tracks"]["top"] = [*maps, *rest]
    locked = {f"{view['uid']}.{x['uid']}": {"view": view["uid"], "track": x["uid"]} for x in maps}
    viewconf["valueScaleLocks"] = {
        "locksByViewUid": dict.fromkeys(locked, "contacts"),
        "locksDict": {"contacts": {"uid": "contacts", **locked}},
    }


def all_tracks(viewconf: Viewconf) -> Iterator[Track]:
    """The tracks that show a tileset, including those inside combined tracks."""
    for view in viewconf["views"]:
        for row in view["tracks"].values():
            for track in row:
                yield from (part for part in track.get("contents", [track]) if "tilesetUid" in part)


def set_options(viewconf: Viewconf, tileset: str, **options: Any) -> None:
    """Set options on every track that draws the data of ``tileset``."""
    for track in all_tracks(viewconf):
        if track["tilesetUid"] == tileset and track["type"] != "chromosome-labels":
            track["options"].update(options)


def move_to(viewconf: Viewconf, x: Collection[int], y: Collection[int]) -> None:
    """Make every view open at these ranges of HiGlass' genome-wide axis."""
    for view in viewconf["views"]:
        view["initialXDomain"], view["initialYDomain"] = list(x), list(y)


def add_vertical_axes(viewconf: Viewconf) -> None:
    """Give each square map a copy of its axis on the left."""
    for view in viewconf["views"]:
        tracks = view["tracks"]
        for axis in _axes(view)[:1] if tracks.get("center") else []:
            upright = copy.deepcopy(axis) | {"uid": f"{axis['uid']}-left", "width": _AXIS_PX}
            upright.pop("height", None)
            tracks.setdefault("left", [upright])


def for_own_tiles(viewconf: Viewconf, tilesets: Collection[str]) -> Viewconf:
    """A copy that suits the tiles of ``tiles.py``. The stored one suits a higlass-server."""
    viewconf = copy.deepcopy(viewconf)
    own = [track for track in all_tracks(viewconf) if track.get("server") == "/api/v1"]
    for options in (track.setdefault("options", {}) for track in own):
        # Our zoom levels are not those of the file, and our rectangles are single edges.
        options.pop("maxZoom", None)
        options.pop("minSquareSize", None)
        options["labelShowResolution"] = False
    for view in viewconf["views"] if "genes" in tilesets else []:
        for axis in _axes(view)[:1]:
            top = view["tracks"]["top"]
            genes = copy.deepcopy(_GENE_TRACK) | {"uid": f"{view['uid']}-genes"}
            top.insert(1 if axis is top[0] else top.index(axis), genes)
    return viewconf


def _axes(view: dict[str, Any]) -> list[Track]:
    return [t for t in view["tracks"].get("top", []) if t["type"] == "chromosome-labels"]


def guard_tooltips(viewconf: Viewconf, chromosomes: Collection[str]) -> None:
    """HiGlass pastes chromosome names into tooltips as HTML, so names like HTML get none."""
    if any("<" in name or "&" in name for name in chromosomes):
        for track in all_tracks(viewconf):
            track["options"]["showTooltip"] = False


def _keep(tracks: list[Track], tilesets: Collection[str]) -> list[Track]:
    for track in tracks:
        if "contents" in track:
            track["contents"] = _keep(track["contents"], tilesets)
    return [t for t in tracks if t.get("contents") or t.get("tilesetUid") in tilesets]

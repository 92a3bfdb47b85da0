"""Filling in the layouts of ``higlass_views/``, which are viewconfs with blanks."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

Viewconf = dict[str, Any]
Track = dict[str, Any]

_HERE = Path(__file__).parent
# A wheel carries the layouts inside the package; a checkout has them beside it.
_LAYOUTS = _HERE / "views" if (_HERE / "views").is_dir() else _HERE.parents[1] / "higlass_views"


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

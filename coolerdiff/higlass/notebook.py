"""The viewer's maps as a Jupyter widget, through higlass-python."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import higlass
import ipywidgets
from higlass._widget import HiGlassWidget

from coolerdiff.engine.folder import PathLike
from coolerdiff.higlass.axis import chrom_sizes_text
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.places import MAX_PLACES, places_of
from coolerdiff.higlass.tiles import Tileset
from coolerdiff.higlass.viewconf import all_tracks, for_own_tiles


class _Widget(HiGlassWidget):
    # higlass-python drops a tile that takes 3 s, which leaves maps blank on a busy machine.
    _esm = str(HiGlassWidget._esm).replace("timeout(3000)", "timeout(120000)")
    # Its registry holds tilesets weakly, and their source owns temporary files.
    keep_alive: object = None
    lists: ipywidgets.Widget


class _Registered(higlass.Tileset):
    def __init__(self, tileset: Tileset) -> None:
        self.tileset = tileset
        # Making a track is higlass-python's public way to register a tileset.
        self.uid = self.track("heatmap").tilesetUid

    def info(self) -> Any:
        return self.tileset.info()

    def tiles(self, tile_ids: Sequence[str], /) -> Any:
        return self.tileset.tiles(tile_ids)


def _lists(shown: _Widget, source: Catalog, size: int, layout: str | None) -> ipywidgets.Widget:
    """A menu of the lists, a filter, and the rows. Choosing a row moves the view there."""
    search = source.search(size)
    menu = ipywidgets.Dropdown(options=list(source.listings(size).lists))
    terms = ipywidgets.Text(placeholder="Filter: chr2:20M-40M lost")
    rows = ipywidgets.Select(rows=8, layout={"width": "auto"})

    def fill(_: object = None) -> None:
        fitting = search.filter(source.entries(menu.value, size), terms.value)
        places = places_of(fitting[:MAX_PLACES], search.bins)
        rows.index = None  # Or new options would choose their first row.
        rows.options = [(f"{place.label}: {place.detail}", place) for place in places]

    def go(_: object) -> None:
        if rows.value is not None:
            x, y = rows.value.window(size, layout)
            shown.zoom_to(shown._viewconf["views"][-1]["uid"], *x, *y)

    if menu.options:
        fill()
    menu.observe(fill, "value")
    terms.observe(fill, "value")
    rows.observe(go, "value")
    terms.disabled = not menu.options
    return ipywidgets.VBox([ipywidgets.HBox([menu, terms]), rows])


def widget(
    folder: PathLike,
    *,
    resolution: int | str | None = None,
    layout: str | None = None,
    levels: Sequence[str] | str = (),
) -> Any:
    """The views of ``coolerdiff view``, with tiles sent through the notebook's own connection.

    Parameters
    ----------
    folder
        A result or its folder.
    resolution, layout, levels
        As in :func:`coolerdiff.view`.
    """
    source = Catalog(folder)
    scene = source.scene(resolution, layout, levels)
    viewconf = for_own_tiles(scene.viewconf, scene.files)
    tilesets = {uid: _Registered(tileset) for uid, tileset in source.tilesets(resolution).items()}
    for track in all_tracks(viewconf):
        if track["server"] == "/api/v1":
            track.update(server="jupyter", tilesetUid=tilesets[track["tilesetUid"]].uid)
    viewconf["trackSourceServers"] = []
    # The search box wants a server. The path that HiGlass appends ends up behind the "#".
    sizes = f"data:,{quote(chrom_sizes_text(scene.chromsizes))}#"
    for view in viewconf["views"]:
        view["genomePositionSearchBox"] = {"chromInfoServer": sizes, "chromInfoId": "result"}
    shown = _Widget(viewconf, plugin_urls=[])
    shown.keep_alive = source, tilesets
    shown.lists = _lists(
        shown, source, scene.resolution, layout or next(iter(source.layouts), None)
    )
    return shown

"""The viewer's maps as a Jupyter widget, through higlass-python."""

import copy
from collections.abc import Sequence
from typing import Any

import higlass

from coolerdiff.higlass.source import Source
from coolerdiff.higlass.tiles import Tileset
from coolerdiff.higlass.viewconf import all_tracks
from coolerdiff.io.folder import PathLike


class _Registered(higlass.Tileset):
    def __init__(self, tileset: Tileset) -> None:
        self.tileset = tileset
        # Making a track is higlass-python's public way to register a tileset.
        self.uid = self.track("heatmap").tilesetUid

    def info(self) -> Any:
        return self.tileset.info()

    def tiles(self, tile_ids: Sequence[str], /) -> Any:
        return self.tileset.tiles(tile_ids)


def widget(
    folder: PathLike, *, resolution: int | str | None = None, layout: str | None = None
) -> Any:
    """The views of ``coolerdiff view``, with tiles sent through the notebook's own connection.

    Parameters
    ----------
    folder
        A result or its folder.
    resolution, layout
        As in :func:`coolerdiff.view`.
    """
    source = Source(folder)
    viewconf = copy.deepcopy(source.scene(resolution, layout).viewconf)
    tilesets = {uid: _Registered(tileset) for uid, tileset in source.tilesets(resolution).items()}
    for track in all_tracks(viewconf):
        if track["server"] == "/api/v1":
            track.update(server="jupyter", tilesetUid=tilesets[track["tilesetUid"]].uid)
    viewconf["trackSourceServers"] = []
    shown = higlass.Viewconf(**viewconf).widget()
    # higlass-python drops a tile that takes 3 s, which leaves maps blank on a busy machine.
    shown._esm = str(shown._esm).replace("timeout(3000)", "timeout(120000)")
    # Its registry holds tilesets weakly, and the source owns their temporary files.
    shown.keep_alive = source, tilesets
    return shown

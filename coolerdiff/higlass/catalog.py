"""The scenes that a folder offers: the stored one, and for a comparison many more."""

import json
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.higlass.listings import Listings
from coolerdiff.higlass.scene import Scene, inside
from coolerdiff.higlass.search import Search
from coolerdiff.higlass.tiles import Tileset, open_tilesets
from coolerdiff.higlass.tracks import Tracks
from coolerdiff.io.bins import Bins
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import PIXELS, REGIONS, STRIPES
from coolerdiff.units import parse_bp


class Catalog:
    """A folder to view. Tracks of resolutions that it does not store go to a temporary folder."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / File.VIEWCONF).is_file():
            ResultFolder(folder)  # It says best what else the folder is.
        self.stored = Scene.read(self.folder)
        self.record = _record(self.folder)
        self.result = ResultFolder(folder) if self.record.get("kind") == "compare" else None
        self._tilesets = {self.stored.resolution: open_tilesets(self.stored, self.result)}
        self._lists: dict[tuple[str, int], pd.DataFrame] = {}
        self._searches: dict[int, Search] = {}
        self._temporary = tempfile.TemporaryDirectory(prefix="coolerdiff-")
        self._lock = threading.Lock()

    @property
    def layouts(self) -> tuple[str, ...]:
        """The layouts on offer, the stored one first."""
        return () if self.result is None else self._tracks(self.stored.resolution).layouts

    @property
    def levels(self) -> list[str]:
        """Those among which the bands can choose."""
        tracks = self.result and self._tracks(self.stored.resolution)
        return [own["name"] for own in tracks.levels.values()] if tracks else []

    def resolution(self, wanted: int | str | None) -> int:
        if wanted is None or parse_bp(wanted) == self.stored.resolution:
            return self.stored.resolution
        if self.result is None:
            raise InputError(f"{self.folder} can be viewed at one resolution only")
        return self.result.bins(wanted).resolution

    def scene(
        self,
        resolution: int | str | None = None,
        layout: str | None = None,
        levels: Sequence[str] | str = (),
    ) -> Scene:
        size = self.resolution(resolution)
        if layout is not None and layout not in self.layouts:
            offer = f"only {', '.join(self.layouts)}" if self.layouts else "only its own"
            raise InputError(f"{self.folder} has no layout {layout!r}, {offer}")
        if levels and not self.levels:
            raise InputError(f"{self.folder} has no maps of three or more levels to choose from")
        if size == self.stored.resolution and layout in (None, *self.layouts[:1]) and not levels:
            return self.stored
        return self._tracks(size).scene(layout, levels)

    def tilesets(self, resolution: int | str | None = None) -> dict[str, Tileset]:
        size = self.resolution(resolution)
        with self._lock:
            if size not in self._tilesets:
                tracks = self._tracks(size)
                tracks.write()
                self._tilesets[size] = open_tilesets(tracks.scene(), self.result)
        return self._tilesets[size]

    def listings(self, size: int) -> Listings:
        if self.result is not None:
            return Listings.of_comparison(self.result, size)
        if self.record.get("kind") in ("chicago call", "chicago compare"):
            return Listings.of_capture(self.folder, self.record)
        return Listings()

    def entries(self, name: str, size: int) -> pd.DataFrame:
        if (name, size) not in self._lists:
            if name not in (lists := self.listings(size).lists):
                raise InputError(f"{self.folder} has no list of {name}")
            self._lists[name, size] = lists[name]()
        return self._lists[name, size]

    def search(self, size: int) -> Search:
        if size not in self._searches:
            listings, bins = self.listings(size), Bins(self.stored.chromsizes, size)
            self._searches[size] = Search(bins, listings.names(), listings.named)
        return self._searches[size]

    def close(self) -> None:
        self._temporary.cleanup()

    def _tracks(self, size: int) -> Tracks:
        assert self.result is not None
        tables = [self.folder / file.at(size) for file in (PIXELS, REGIONS)]
        tables += [self.folder / STRIPES.file] * bool(self.result.findings("stripes"))
        for path in (*Tracks(self.result, size, self.folder).shared_files.values(), *tables):
            inside(self.folder, path)
        if size == self.stored.resolution:
            return Tracks(self.result, size, self.folder / File.TRACKS)
        return Tracks(self.result, size, Path(self._temporary.name, str(size)))


def _record(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / File.RECORD).read_text("utf-8")))
    except (FileNotFoundError, ValueError, TypeError):
        return {}

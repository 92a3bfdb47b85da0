"""Tiles of a scene's files, for the server and for Jupyter.

clodius draws a bin in the cell of the genome-wide grid where the bin starts. So in a heatmap each
chromosome sits up to one bin to the left of its true place, and the calls and bars, whose files
hold true coordinates, are moved here by the same amount.
"""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pybigtools
from clodius.tiles import cooler
from clodius.tiles.format import format_dense_tile

from coolerdiff.errors import InputError
from coolerdiff.higlass.axis import chrom_offsets
from coolerdiff.higlass.scene import Scene

Tile = tuple[str, Any]

# HiGlass redraws every bar of a tile on each move, also those off the screen.
_TILE_SIZE = 256
# clodius keeps its open coolers in a global table, and fills it without a lock.
_COOLER_LOCK = threading.RLock()


class Tileset:
    """A file that answers HiGlass' two requests. A tile's id is ``uid.zoom.x[.y]``."""

    datatype: str
    tile: Callable[..., Any]

    def __init__(self, path: Path, scene: Scene) -> None:
        self.path = str(path.absolute())
        self.chromsizes = scene.chromsizes
        self.offsets = chrom_offsets(scene.chromsizes)
        self.shifts = self.offsets % scene.resolution

    def info(self) -> dict[str, Any]:
        raise NotImplementedError

    def tiles(self, tile_ids: Sequence[str]) -> list[Tile]:
        # After the position, HiGlass may name a way to aggregate; there is only one here.
        return [(n, self.tile(*map(int, filter(str.isdigit, n.split(".")[1:])))) for n in tile_ids]


class Matrix(Tileset):
    datatype = "matrix"

    def __init__(self, path: Path, scene: Scene) -> None:
        super().__init__(path, scene)
        self.close()  # A run with --force may have replaced a file that clodius still holds.

    def info(self) -> dict[str, Any]:
        with _COOLER_LOCK:
            return cooler.tileset_info(self.path)

    def tiles(self, tile_ids: Sequence[str]) -> list[Tile]:
        with _COOLER_LOCK:
            return cooler.tiles(self.path, list(tile_ids))

    def close(self) -> None:
        with _COOLER_LOCK:
            if opened := cooler.mats.pop(self.path, None):
                opened[0].close()


class Rectangles(Tileset):
    """A bed2ddb. clodius 0.22 prints a line to standard output whenever it reads one."""

    datatype = "2d-rectangle-domains"

    def info(self) -> dict[str, Any]:
        [info] = self._query("SELECT max_length, tile_size, max_zoom, max_width FROM tileset_info")
        return info | {"min_pos": [0, 0], "max_pos": [info["max_length"]] * 2}

    def tile(self, zoom: int, x: int, y: int) -> list[dict[str, Any]]:
        width = self.info()["max_width"] / 2**zoom
        # A rectangle just past the tile's far edges may be moved into it.
        reach = width + int(self.shifts.max())
        rectangles = self._query(
            "SELECT fromX AS xStart, toX AS xEnd, fromY AS yStart, toY AS yEnd, importance, uid "
            "FROM intervals WHERE toX > ? AND fromX < ? AND toY > ? AND fromY < ? "
            "AND zoomLevel <= ?",
            (x * width, x * width + reach, y * width, y * width + reach, zoom),
        )
        for start, end in (("xStart", "xEnd"), ("yStart", "yEnd")):
            chrom = np.searchsorted(self.offsets, [r[start] for r in rectangles], "right") - 1
            for rectangle, shift in zip(rectangles, self.shifts[chrom].tolist(), strict=True):
                rectangle[start] -= shift
                rectangle[end] -= shift
        return rectangles

    def _query(self, query: str, values: Sequence[float] = ()) -> list[dict[str, Any]]:
        # Immutable, so that SQLite takes no locks, which network file systems may refuse.
        uri = f"{Path(self.path).as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query, values)]


class Bars(Tileset):
    """A bigWig. clodius 0.20 lets these drift along the genome, and fails under pandas 3."""

    datatype = "vector"

    def __init__(self, path: Path, scene: Scene) -> None:
        super().__init__(path, scene)
        with pybigtools.open(self.path) as file:
            self._stored = set(file.chroms())

    def info(self) -> dict[str, Any]:
        length = int(self.offsets[-1])
        max_zoom = ((length - 1) // _TILE_SIZE).bit_length()
        return {
            "min_pos": [0],
            "max_pos": [length],
            "max_width": _TILE_SIZE << max_zoom,
            "tile_size": _TILE_SIZE,
            "max_zoom": max_zoom,
        }

    def tile(self, zoom: int, x: int) -> dict[str, Any]:
        """The mean over each of a tile's cells, or 0 where there is no value."""
        step = 1 << (self.info()["max_zoom"] - zoom)
        edges = (x * _TILE_SIZE + np.arange(_TILE_SIZE + 1)) * step
        knots, *integrals = self._integrals
        total, covered = (np.diff(np.interp(edges, knots, integral)) for integral in integrals)
        means = np.divide(total, covered, out=np.zeros(_TILE_SIZE), where=covered > 0)
        return format_dense_tile(means.astype(np.float32))

    @cached_property
    def _integrals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ends of all intervals, with the sum of values and of covered bases up to each."""
        parts = [np.zeros((1, 3))]
        with pybigtools.open(self.path) as file:
            for name, at in zip(self.chromsizes, self.offsets - self.shifts, strict=False):
                if name in self._stored:
                    records = np.fromiter(file.records(name), np.dtype((float, 3)))
                    parts.append(records + np.array([at, at, 0]))
        start, end, value = np.concatenate(parts).T
        # A chromosome's last cell may also be the first of the next one, which then wins.
        start = np.minimum.accumulate(start[::-1])[::-1]
        end = np.minimum(end, np.append(start[1:], np.inf))
        total, covered = (
            np.append(0, np.repeat(np.cumsum(part), 2)[:-1])
            for part in (value * (end - start), end - start)
        )
        return np.column_stack([start, end]).ravel(), total, covered


_KINDS = {".mcool": Matrix, ".bed2ddb": Rectangles, ".bw": Bars}


def open_tilesets(scene: Scene) -> dict[str, Tileset]:
    """The tileset of each of the scene's files, checked to be readable."""
    tilesets: dict[str, Tileset] = {}
    for uid, path in scene.files.items():
        try:
            tilesets[uid] = _KINDS[path.suffix](path, scene)
            tilesets[uid].info()
        except (OSError, KeyError, ValueError, sqlite3.Error, pybigtools.BBIReadError) as error:
            raise InputError(f"{path} cannot be shown: {error}") from error
    return tilesets

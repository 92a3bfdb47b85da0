"""Tiles of a scene's files, for the server and for Jupyter.

clodius draws a bin in the cell of the genome-wide grid where the bin starts. So in a heatmap each
chromosome sits up to one bin to the left of its true place, and the calls and bars, whose files
hold true coordinates, are moved here by the same amount.
"""

import sqlite3
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pybigtools
from clodius.tiles import bed2ddb, cooler
from clodius.tiles.format import format_dense_tile

from coolerdiff.errors import InputError
from coolerdiff.higlass.axis import chrom_offsets
from coolerdiff.higlass.scene import Scene

Tile = tuple[str, Any]

_TILE_SIZE = 1024
# clodius keeps its open coolers in a global table, and fills it without a lock.
_COOLER_LOCK = threading.RLock()


class Tileset:
    """A file that answers HiGlass' two requests. A tile's id is ``uid.zoom.x[.y]``."""

    datatype = ""

    def __init__(self, path: Path, scene: Scene) -> None:
        self.path = str(path.absolute())
        self.chromsizes = scene.chromsizes
        self.offsets = chrom_offsets(scene.chromsizes)
        self.shifts = self.offsets % scene.resolution

    def info(self) -> dict[str, Any]:
        raise NotImplementedError

    def tiles(self, tile_ids: Sequence[str]) -> list[Tile]:
        raise NotImplementedError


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
    datatype = "2d-rectangle-domains"

    def info(self) -> dict[str, Any]:
        return bed2ddb.tileset_info(self.path)

    def tiles(self, tile_ids: Sequence[str]) -> list[Tile]:
        tiles = [tile for tile_id in tile_ids for tile in bed2ddb.tiles(self.path, [tile_id])]
        for _, rectangles in tiles:
            for start, end in (("xStart", "xEnd"), ("yStart", "yEnd")):
                chrom = np.searchsorted(self.offsets, [r[start] for r in rectangles], "right") - 1
                for rectangle, shift in zip(rectangles, self.shifts[chrom].tolist(), strict=True):
                    rectangle[start] -= shift
                    rectangle[end] -= shift
        return tiles


class Bars(Tileset):
    """A bigWig. clodius 0.20 lets these drift along the genome, and fails under pandas 3."""

    datatype = "vector"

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

    def tiles(self, tile_ids: Sequence[str]) -> list[Tile]:
        return [(name, self._tile(*map(int, name.split(".")[1:3]))) for name in tile_ids]

    def _tile(self, zoom: int, x: int) -> dict[str, Any]:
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
            stored = file.chroms()
            for name, at in zip(self.chromsizes, self.offsets - self.shifts, strict=False):
                if name in stored:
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
        except (OSError, KeyError, ValueError, sqlite3.Error) as error:
            raise InputError(f"{path} cannot be shown: {error}") from error
    return tilesets

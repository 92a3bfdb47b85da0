"""Tiles of a scene's files, for the server and for Jupyter. All are in true coordinates."""

import base64
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.higlass.axis import chrom_indices, chrom_offsets
from coolerdiff.higlass.matrix import Map, stored_levels
from coolerdiff.higlass.scene import Scene
from coolerdiff.io.bigwig import BigWig
from coolerdiff.io.text.tables import load_table
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import SideMap, sides_named

Tile = tuple[str, Any]

# HiGlass redraws every bar of a tile on each move, also those off the screen.
_TILE_SIZE = 256
# HiGlass draws no more genes than this in a tile.
_GENES_PER_TILE = 50
# HiGlass pastes names into tooltips and exports as HTML, so it gets signs that only look alike.
_AS_TEXT = str.maketrans({"<": "\N{FULLWIDTH LESS-THAN SIGN}", "&": "\N{FULLWIDTH AMPERSAND}"})


class Tileset:
    """A file that answers HiGlass' two requests. A tile's id is ``uid.zoom.x[.y]``."""

    datatype: str
    tile: Callable[..., Any]

    def __init__(self, path: Path, scene: Scene) -> None:
        self.path = path.absolute()
        self.chromsizes = scene.chromsizes
        self.offsets = chrom_offsets(scene.chromsizes)

    def info(self) -> dict[str, Any]:
        """That of a track along the genome."""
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
        # After the position, HiGlass may name a way to aggregate; there is only one here.
        return [(n, self.tile(*map(int, filter(str.isdigit, n.split(".")[1:])))) for n in tile_ids]


class Matrix(Tileset):
    datatype = "matrix"

    def __init__(self, path: Path, scene: Scene, result: ResultFolder | None) -> None:
        super().__init__(path, scene)
        stored, trans = stored_levels(path), None
        is_change = result is not None and path == result.diff_path
        if result is not None and is_change:
            stored, trans = result.resolutions, result.findings("trans")
        # Finer bins would put other tests, or none, under the calls.
        levels = [size for size in stored if size >= scene.resolution]
        absent = np.nan if is_change else 0
        sides = [SideMap(result, own) for own in sides_named(result)] if result else []
        side = next((own for own in sides if own.path == path), None)
        apart = trans["resolution"] if trans else None
        self.map = Map(path, scene.chromsizes, levels, absent, apart, side)

    def info(self) -> dict[str, Any]:
        """``bin_size`` and ``trans_bin_size`` are for the viewer's page."""
        return {
            "resolutions": self.map.cell_sizes,
            "min_pos": [0, 0],
            "max_pos": [int(self.offsets[-1])] * 2,
            "chromsizes": [[name.translate(_AS_TEXT), n] for name, n in self.chromsizes.items()],
            "bin_size": min(self.map.levels),
            "trans_bin_size": self.map.trans,
        }

    def tile(self, zoom: int, x: int, y: int) -> dict[str, Any]:
        return _dense_tile(self.map.tile(zoom, x, y).ravel())


class Rectangles(Tileset):
    """A bed2ddb. clodius 0.22 prints a line to standard output whenever it reads one."""

    datatype = "2d-rectangle-domains"

    def info(self) -> dict[str, Any]:
        [info] = self._query("SELECT max_length, tile_size, max_zoom, max_width FROM tileset_info")
        return info | {"min_pos": [0, 0], "max_pos": [info["max_length"]] * 2}

    def tile(self, zoom: int, x: int, y: int) -> list[dict[str, Any]]:
        """The edges of the rectangles, less those between neighbours, which would hide the map."""
        width = self.info()["max_width"] / 2**zoom
        left, right, top, bottom = x * width, (x + 1) * width, y * width, (y + 1) * width
        rectangles = self._query(
            "SELECT DISTINCT fromX, toX, fromY, toY FROM intervals "
            "WHERE toX >= ? AND fromX <= ? AND toY >= ? AND fromY <= ? AND zoomLevel <= ?",
            (left, right, top, bottom, zoom),
        )
        edges: Counter[tuple[int, ...]] = Counter()
        for x0, x1, y0, y1 in (row.values() for row in rectangles):
            edges.update([(x0, x1, y0, y0), (x0, x1, y1, y1), (x0, x0, y0, y1), (x1, x1, y0, y1)])
        # HiGlass draws only rectangles, so an edge is one that is a base thick.
        return [
            {"xStart": x0, "xEnd": max(x1, x0 + 1), "yStart": y0, "yEnd": max(y1, y0 + 1)}
            | {"uid": f"{x0}-{x1}-{y0}-{y1}"}
            for (x0, x1, y0, y1), n in edges.items()
            if n == 1 and x1 >= left and x0 <= right and y1 >= top and y0 <= bottom
        ]

    def _query(self, query: str, values: Sequence[float] = ()) -> list[dict[str, Any]]:
        # Immutable, so that SQLite takes no locks, which network file systems may refuse.
        uri = f"{self.path.as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query, values)]


class Bars(Tileset):
    """A bigWig. clodius 0.20 lets these drift along the genome, and fails under pandas 3."""

    datatype = "vector"

    def __init__(self, path: Path, scene: Scene) -> None:
        super().__init__(path, scene)
        self._file = BigWig(self.path)

    def tile(self, zoom: int, x: int) -> dict[str, Any]:
        """The mean over each of a tile's cells, or 0 where there is no value."""
        step = 1 << (self.info()["max_zoom"] - zoom)
        edges = (x * _TILE_SIZE + np.arange(_TILE_SIZE + 1)) * step
        knots, *integrals = self._integrals
        total, covered = (np.diff(np.interp(edges, knots, integral)) for integral in integrals)
        means = np.divide(total, covered, out=np.zeros(_TILE_SIZE), where=covered > 0)
        return _dense_tile(means.astype(np.float32))

    @cached_property
    def _integrals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ends of all intervals, with the sum of values and of covered bases up to each."""
        parts = [np.zeros((1, 3))]
        for name, at in zip(self.chromsizes, self.offsets, strict=False):
            parts.append(self._file.intervals(name) + np.array([at, at, 0]))
        start, end, value = np.concatenate(parts).T
        total, covered = (
            np.append(0, np.repeat(np.cumsum(part), 2)[:-1])
            for part in (value * (end - start), end - start)
        )
        return np.column_stack([start, end]).ravel(), total, covered


class Genes(Tileset):
    """A BED file of genes. Zoomed out, a tile has those with the highest score."""

    datatype = "gene-annotation"

    def tile(self, zoom: int, x: int) -> list[dict[str, Any]]:
        genes, width = self._genes, self.info()["max_width"] / 2**zoom
        first, last = (genes["offset"] + genes[name] for name in ("start", "end"))
        tile = []
        for gene in genes[(last > x * width) & (first < (x + 1) * width)][
            :_GENES_PER_TILE
        ].itertuples():
            chrom, name = (text.translate(_AS_TEXT) for text in (gene.chrom, gene.name))
            ends = [str(gene.start), str(gene.end)]
            # HiGlass draws no gene without a strand. The whole gene stands for its one exon.
            strand = "-" if gene.strand == "-" else "+"
            fields = [chrom, *ends, name, gene.score, strand, "", "", "", "", *ends, *ends]
            tile.append(
                {"xStart": gene.offset + gene.start, "xEnd": gene.offset + gene.end}
                | {"chrOffset": gene.offset, "importance": gene.score}
                | {"uid": str(gene.Index), "fields": fields}
            )
        return tile

    @cached_property
    def _genes(self) -> pd.DataFrame:
        genes = load_table(self.path).rename(columns={"#chrom": "chrom"})
        genes["offset"] = self.offsets[chrom_indices(self.chromsizes, genes["chrom"])]
        return genes.iloc[np.lexsort((genes["start"] - genes["end"], -genes["score"]))]


_KINDS: dict[str, Callable[[Path, Scene], Tileset]] = {
    ".bed2ddb": Rectangles,
    ".bw": Bars,
    ".bed": Genes,
}


def open_tilesets(scene: Scene, result: ResultFolder | None) -> dict[str, Tileset]:
    """The tileset of each of the scene's files, checked to be readable."""
    tilesets: dict[str, Tileset] = {}
    kinds = _KINDS | {".mcool": lambda path, scene: Matrix(path, scene, result)}
    for uid, path in scene.files.items():
        try:
            tilesets[uid] = kinds[path.suffix](path, scene)
            tilesets[uid].info()
        except (OSError, KeyError, ValueError, sqlite3.Error) as error:
            raise InputError(f"{path} cannot be shown: {error}") from error
    return tilesets


def _dense_tile(values: np.ndarray) -> dict[str, Any]:
    known = values[~np.isnan(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else ("NaN", "NaN")
    dense = base64.b64encode(values.astype("<f4").tobytes()).decode()
    return {"dense": dense, "dtype": "float32", "size": 1, "min_value": low, "max_value": high}

"""Writing rectangles as bed2ddb, the SQLite file from which clodius serves 2D annotations.

``clodius aggregate bedpe`` writes such files too, but this writer is 17 times as fast. clodius
also gives random identifiers, and splits chromosome names at spaces.
"""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coolerdiff.higlass.axis import chrom_indices, chrom_offsets

BEDPE = ("chrom1", "start1", "end1", "chrom2", "start2", "end2")
TILE_SIZE = 1024
# How many more rectangles a tile gains at each step of zooming in.
PER_TILE = 250
# A tile spans some 400 screen pixels, so with this many rectangles across each can be seen.
_DISTINCT_ACROSS = 192

# clodius makes position_index an R-tree, which takes longer to fill than a thousand tiles take to
# find by a scan. A view answers the same queries.
_SCHEMA = """
CREATE TABLE tileset_info (
    zoom_step INT, max_length INT, assembly TEXT, chrom_names TEXT, chrom_sizes TEXT,
    tile_size REAL, max_zoom INT, max_width REAL, header TEXT, version TEXT
);
CREATE TABLE intervals (
    id INTEGER PRIMARY KEY, zoomLevel INT, importance REAL,
    fromX INT, toX INT, fromY INT, toY INT, chrOffset INT, uid TEXT, fields TEXT
);
CREATE VIEW position_index (id, rFromX, rToX, rFromY, rToY)
    AS SELECT id, fromX, toX, fromY, toY FROM intervals;
"""
_INSERT = "INSERT INTO intervals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


def write_bed2ddb(
    path: Path, chromsizes: Mapping[str, int], pairs: pd.DataFrame, importance: np.ndarray
) -> None:
    """Write one rectangle a row of ``pairs``, which has the six BEDPE columns.

    Zoomed out, HiGlass shows only the rectangles of greatest ``importance``.
    """
    offsets = chrom_offsets(chromsizes)
    max_zoom = (int(offsets[-1]) // TILE_SIZE).bit_length()
    order = np.argsort(-importance, kind="stable")
    x_offset, y_offset = (
        offsets[chrom_indices(chromsizes, pairs[name])][order] for name in ("chrom1", "chrom2")
    )
    x0, x1 = (x_offset + pairs[name].to_numpy(np.int64)[order] for name in ("start1", "end1"))
    y0, y1 = (y_offset + pairs[name].to_numpy(np.int64)[order] for name in ("start2", "end2"))
    zoom = first_zooms(x0, y0, np.median(x1 - x0) if len(pairs) else 0, max_zoom)
    text = [pa.array(pairs[name]).cast(pa.string()) for name in BEDPE]
    fields = pc.binary_join_element_wise(*text, "\t").take(order).to_numpy(zero_copy_only=False)
    columns = [zoom, importance[order], x0, x1, y0, y1, x_offset, order, fields]
    sizes = "\t".join(map(str, chromsizes.values()))
    info = (int(offsets[-1]) + 1, "\t".join(chromsizes), sizes, TILE_SIZE, max_zoom)
    path.unlink(missing_ok=True)
    # Without locks, which network file systems may refuse, and without a journal.
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?nolock=1", uri=True)) as database:
        database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {_SCHEMA}")
        database.execute(
            "INSERT INTO tileset_info VALUES (1, ?, NULL, ?, ?, ?, ?, ?, '', 1)",
            (*info, TILE_SIZE << max_zoom),
        )
        database.executemany(_INSERT, zip(*(column.tolist() for column in columns), strict=True))
        database.commit()


def first_zooms(x: np.ndarray, y: np.ndarray, width: float, max_zoom: int) -> np.ndarray:
    """The zoom level at which each rectangle appears, given their corners, most important first."""
    zooms = np.zeros(len(x), np.int64)
    waiting = np.arange(len(x))
    for zoom in range(max_zoom):
        tile_width = TILE_SIZE << (max_zoom - zoom)
        if not len(waiting) or tile_width <= _DISTINCT_ACROSS * width:
            break
        tiles = pd.Series((x[waiting] // tile_width << zoom) + y[waiting] // tile_width)
        waiting = waiting[tiles.groupby(tiles, sort=False).cumcount().to_numpy() >= PER_TILE]
        zooms[waiting] += 1
    return zooms

"""Stretches of the maps and tracks along the diagonal, at one byte a pixel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from coolerdiff.io.tracks import read_bigwig_range
from coolerdiff.present.figures.maps import CONTACTS, Panel, map_panels, panel_names
from coolerdiff.present.heatmap import Window
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES
from coolerdiff.result.tables import BOUNDARIES, COMPARTMENTS
from coolerdiff.sharing.packing import numbers, packed

WIDTH, REACH = 256, 160
"""A tile has so many bins along the diagonal, and so many away from it."""
# The eye tells no more shades apart, and more would not compress. The byte 0 is a masked pixel.
_SHADES = 49
# The page opens a place with this many bins in view.
_VIEW = 240
_OVERVIEW_TILES = 40
_TRACKS = {"Compartment score": COMPARTMENTS, "Insulation score": BOUNDARIES}


class Tile(NamedTuple):
    size: int
    chrom: str
    number: int


Place = tuple[str, int, int]


def tiles_around(result: ResultFolder, place: Place) -> list[list[Tile]]:
    """Those of the finest bins that show a place whole, and then those of its surroundings."""
    chrom, start, end = place
    fitting = [size for size in result.resolutions if end - start <= REACH * size]
    # Bins that are empty beyond a few diagonals show nothing.
    filled = [x for x in fitting if result.level(x).get("enough_reads_to", np.inf) >= 10 * x]
    fine = (filled or fitting or result.resolutions[-1:])[0]
    sizes = [fine, *[size for size in result.resolutions if size >= 4 * fine][:1]]
    margins = (max(_VIEW * size - (end - start), 0) // 2 for size in sizes)
    return [
        _covering(result, size, (chrom, start - margin, end + margin))
        for size, margin in zip(sizes, margins, strict=True)
    ]


def overview(result: ResultFolder) -> list[Tile]:
    """The whole genome, at the finest bins that make few tiles of it."""
    for size in result.resolutions:
        fitted = [own["bins"][0] for own in result.level(size)["fitted"]]
        bins = result.bins(size)
        chroms = dict.fromkeys(bins.names[k] for k in bins.chrom_of(np.array(fitted, int)))
        tiles = [own for x in chroms for own in _covering(result, size, (x, 0, 2**62))]
        if len(tiles) <= max(_OVERVIEW_TILES, len(chroms)):
            return tiles[:_OVERVIEW_TILES]
    return []


def _covering(result: ResultFolder, size: int, place: Place) -> list[Tile]:
    chrom, start, end = place
    last = (min(end, result.chromsizes[chrom]) - 1) // size // WIDTH
    return [Tile(size, chrom, k) for k in range(max(start, 0) // size // WIDTH, last + 1)]


@dataclass
class Atlas:
    """The tiles of one resolution share the colour scales of the first that has contacts."""

    result: ResultFolder
    tiles: dict[Tile, dict[str, Any]] = field(default_factory=dict)
    panels: dict[int, list[Panel]] = field(default_factory=dict)

    def add(self, tiles: Sequence[Tile], room: int) -> bool:
        """All of them, if the atlas then stays within ``room`` letters, or none."""
        new, used = {}, sum(own["letters"] for own in self.tiles.values())
        for tile in (own for own in tiles if own not in self.tiles):
            new[tile] = self._read(tile)
            if (used := used + new[tile]["letters"]) > room:
                return False
        self.tiles |= new
        return True

    def described(self) -> dict[str, Any]:
        chroms = {name: k for k, name in enumerate(self.result.chromsizes)}
        return {
            "width": WIDTH,
            "reach": REACH,
            "view": _VIEW,
            "panels": {size: list(map(_described, own)) for size, own in self.panels.items()},
            "tracks": [title for title, _ in self._tracks()],
            "tiles": {f"{size} {chroms[x]} {k}": own for (size, x, k), own in self.tiles.items()},
        }

    def _read(self, tile: Tile) -> dict[str, Any]:
        result, bins = self.result, self.result.bins(tile.size)
        origin, stop = bins.extent(tile.chrom)
        first = origin + tile.number * WIDTH
        rows = first, min(first + WIDTH, stop)
        window = Window(bins, tile.chrom, rows, rows).band(REACH + 2)
        panels = map_panels(result, window, panel_names(result, (), ()), [], None, None)
        if tile.size not in self.panels or _is_blank(self.panels[tile.size][0]):
            self.panels[tile.size] = panels
        # Row d, column k holds the pixel of distance d whose first bin is k - d // 2.
        distance, along = np.ogrid[:REACH, first - window.rows[0] : first - window.rows[0] + WIDTH]
        bin1, n = along - distance // 2, window.rows[1] - window.rows[0]
        inside = (bin1 >= 0) & (bin1 + distance < n)
        shades = np.zeros((len(panels), REACH, WIDTH), np.uint8)
        for out, own, scale in zip(shades, panels, self.panels[tile.size], strict=True):
            values = own.picture.values[bin1[inside], (bin1 + distance)[inside]]
            share = np.ma.filled(scale.picture.norm(np.ma.masked_invalid(values)), np.nan)
            if own.quantity == CONTACTS:  # An empty pixel lies below its own tile's scale.
                share[values < own.picture.norm.vmin] = 0
            out[inside] = np.nan_to_num(1 + (share.clip(0, 1) * (_SHADES - 1)).round())
        start, end = (at - origin for at in (rows[0], rows[1]))
        place = tile.chrom, start * tile.size, end * tile.size, end - start
        tracks = [
            [numbers(read_bigwig_range(path, bins, *place).round(2)) for path in paths]
            for _, paths in self._tracks()
        ]
        maps = packed(shades.tobytes())
        return {"maps": maps, "tracks": tracks, "letters": len(maps) + 8 * WIDTH * len(tracks)}

    def _tracks(self) -> Iterator[tuple[str, list[Any]]]:
        for title, table in _TRACKS.items():
            if self.result.findings(table.owner):
                yield title, [self.result.path / table.track.format(role) for role in ROLES]


def _is_blank(panel: Panel) -> bool:
    values = panel.picture.values
    return len(np.unique(values[np.isfinite(values)])) < 2


def _described(panel: Panel) -> dict[str, Any]:
    steps, norm = np.linspace(0, 1, _SHADES), panel.picture.norm
    colours: list[Any] = [panel.picture.colours.get_bad(), *panel.picture.colours(steps)]
    return {
        "title": panel.title.replace(r"\$", "$"),
        "quantity": panel.quantity.replace(r"\$", "$"),
        "colours": list(map(to_hex, colours)),
        "values": numbers(norm.inverse(steps)),
    }

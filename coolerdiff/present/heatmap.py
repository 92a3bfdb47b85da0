"""Dense windows of a result's maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import NullLocator

from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.chunks import read_range
from coolerdiff.io.cool.hdf5 import open_for_reading
from coolerdiff.present import marks
from coolerdiff.present.style import INK, LOST
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import SideMap
from coolerdiff.result.record import ROLES, Side

_UNTESTED = "#d2d2d2"
CHANGE_COLOURS = LinearSegmentedColormap.from_list(
    "change", [LOST, "white", "#b2182b"], 255
).with_extremes(bad=_UNTESTED)
_CONTACT_COLOURS = LinearSegmentedColormap.from_list(
    "contact", ["white", "#ffeda0", "#feb24c", "#f03b20", "#990026", "black"]
).with_extremes(bad=_UNTESTED)
_PIXELS_AT_ONCE = 1 << 21
# A window around a region shows at least this many bins a side, and at most that many.
_LEAST_BINS, _MOST_BINS = 41, 161


@dataclass(frozen=True)
class Window:
    """Half-open ranges of genome-wide bins, both on ``chrom``.

    Pixels further than ``reach`` bins from the diagonal are not shown, and set no colour scale.
    """

    bins: Bins
    chrom: str
    rows: tuple[int, int]
    columns: tuple[int, int]
    reach: int | None = None

    @classmethod
    def around(cls, bins: Bins, region: Any) -> "Window":
        """A square that holds a row of the regions table, or at least its summit."""
        first, stop = bins.extent(region.chrom1)
        boxes = [
            bins.extent(region.chrom1, region.start1, region.end1),
            bins.extent(region.chrom1, region.start2, region.end2),
        ]
        wanted = max(_LEAST_BINS, *(3 * (high - low) // 2 for low, high in boxes))
        side = min(wanted, _MOST_BINS, stop - first)
        centres = [(low + high) // 2 for low, high in boxes]
        if wanted > _MOST_BINS:
            summit = region.summit_start1, region.summit_start2
            centres = [first + start // bins.resolution for start in summit]
        row, column = (int(np.clip(at - side // 2, first, stop - side)) for at in centres)
        return cls(bins, region.chrom1, (row, row + side), (column, column + side))

    def bp(self) -> tuple[int, int, int, int]:
        """Start and end of the rows, then of the columns, as if the last bin were whole."""
        first, size = self.bins.extent(self.chrom)[0], self.bins.resolution
        top, bottom, left, right = ((at - first) * size for at in (*self.rows, *self.columns))
        return top, bottom, left, right

    def overlapping(self, regions: pd.DataFrame) -> pd.DataFrame:
        top, bottom, left, right = self.bp()
        rows = (regions["end1"] > top) & (regions["start1"] < bottom)
        columns = (regions["end2"] > left) & (regions["start2"] < right)
        return regions[(regions["chrom1"] == self.chrom) & rows & columns]

    def band(self, reach: int) -> "Window":
        """The pixels within ``reach`` bins of the diagonal whose middle lies in these rows."""
        first, stop = self.bins.extent(self.chrom)
        extent = max(self.rows[0] - reach // 2, first), min(self.rows[1] + reach // 2, stop)
        return Window(self.bins, self.chrom, extent, extent, reach)

    def read(self, group: h5py.Group, column: str, absent: float) -> np.ndarray:
        """A column of a cooler's pixels, on both sides of the diagonal."""
        shape = (self.rows[1] - self.rows[0], self.columns[1] - self.columns[0])
        matrix = np.full(shape, absent, np.float32)
        _fill(matrix, group, column, self.rows, self.columns)
        if self.rows == self.columns:
            matrix = np.where(np.tri(len(matrix), dtype=bool), matrix.T, matrix)
        else:
            _fill(matrix.T, group, column, self.columns, self.rows)
        if self.reach is not None:
            far = np.tri(len(matrix), k=-self.reach - 1, dtype=bool)
            matrix[far | far.T] = np.nan
        return matrix

    def product(self, by_bin: np.ndarray) -> np.ndarray:
        """Of each pixel's two bins."""
        by_bin = by_bin.astype(np.float32)
        return np.outer(by_bin[slice(*self.rows)], by_bin[slice(*self.columns)])


def _fill(
    matrix: np.ndarray,
    group: h5py.Group,
    column: str,
    rows: tuple[int, int],
    columns: tuple[int, int],
) -> None:
    """Copy the stored pixels, which all lie on or above the diagonal."""
    last = min(rows[1], columns[1])
    if last <= rows[0]:
        return
    offsets = read_range(group["indexes/bin1_offset"], rows[0], last + 1)
    for start in range(offsets[0], offsets[-1], _PIXELS_AT_ONCE):
        stop = min(start + _PIXELS_AT_ONCE, offsets[-1])
        bin2 = read_range(group["pixels/bin2_id"], start, stop)
        kept = np.flatnonzero((bin2 >= columns[0]) & (bin2 < columns[1]))
        row = np.searchsorted(offsets, start + kept, side="right") - 1
        values = read_range(group["pixels"][column], start, stop)
        matrix[row, bin2[kept] - columns[0]] = values[kept]


@dataclass(frozen=True)
class Heatmap:
    values: np.ndarray
    colours: Colormap
    norm: Normalize

    def rgba(self) -> np.ndarray:
        return self.colours(self.norm(self.values), bytes=True)


def change_map(result: ResultFolder, window: Window, limit: float | None = None) -> Heatmap:
    """The tested log2 fold changes."""
    size = window.bins.resolution
    with result.open_diff(size) as group:
        values = window.read(group, "count", np.nan)
    values *= window.product(result.bin_column("weight", size))
    return _around_zero(values, limit, result.slope_range)


def ratio_map(result: ResultFolder, window: Window, limit: float | None = None) -> Heatmap:
    """log2 of the test side's map over the reference's, wherever either has a read."""
    (one, one_worth), (other, other_worth) = (
        _read_side(result, window, result.info[role]) for role in ROLES
    )
    # One read, shared by the sides' depths, keeps a zero finite and favours neither.
    prior = one_worth * other_worth / (one_worth + other_worth)
    values = np.log2((other * other_worth + prior) / (one * one_worth + prior))
    return _around_zero(np.where(one + other > 0, values, np.nan), limit)


def _around_zero(values: np.ndarray, limit: float | None, slope_range: float = 1) -> Heatmap:
    if limit is None:
        sizes = np.abs(values[np.isfinite(values)]) * slope_range
        limit = max(np.ceil(2 * np.quantile(sizes, 0.99)) / 2, 1) if len(sizes) else 1
        limit = float(f"{limit / slope_range:.2g}")
    return Heatmap(values, CHANGE_COLOURS, Normalize(-limit, limit))


def balanced(result: ResultFolder, window: Window, side: Side) -> np.ndarray:
    """A side's or a level's contacts, with its own decay."""
    return np.multiply(*_read_side(result, window, side))


def _read_side(result: ResultFolder, window: Window, side: Side) -> tuple[np.ndarray, np.ndarray]:
    """The counts, and what one count is worth in each pixel."""
    if not result.maps:
        raise InputError(f"{result.path} was made with --no-maps, so only log2fc can be shown")
    own, size = SideMap(result, side), window.bins.resolution
    with open_for_reading(own.path) as file:
        group = file[f"resolutions/{size}"]
        return window.read(group, own.column, 0), window.product(own.weights(group, size))


def contact_maps(
    result: ResultFolder, window: Window, sides: Sequence[Side], cmap: str | None = None
) -> list[Heatmap]:
    """The :func:`balanced` maps of these sides, on one scale."""
    if cmap is not None and cmap not in colormaps:
        raise InputError(f"--cmap must name a colour map of matplotlib, such as Reds, not {cmap}")
    colours = colormaps[cmap].with_extremes(bad=_UNTESTED) if cmap else _CONTACT_COLOURS
    matrices = [balanced(result, window, side) for side in sides]
    filled = np.concatenate([matrix[matrix > 0] for matrix in matrices])
    low, high = np.quantile(filled, [0.01, 0.99]) if len(filled) else (1, 1)
    low = min(low, high / 4)
    # A logarithmic scale would take an empty pixel for a masked one.
    return [Heatmap(np.maximum(own, low / 2), colours, LogNorm(low, high)) for own in matrices]


def draw_heatmap(ax: Axes, heatmap: Heatmap, window: Window, quantity: str) -> None:
    top, bottom, left, right = window.bp()
    image = draw_image(ax, heatmap, window)
    position_axis(ax, "x", window, left, right)
    position_axis(ax, "y", window, bottom, top)
    ax.spines[:].set_visible(True)
    add_colour_bar(ax, image, quantity, (1.03, 0, 0.04, 1))


def draw_image(ax: Axes, heatmap: Heatmap, window: Window, **options: Any) -> AxesImage:
    top, bottom, left, right = window.bp()
    return ax.imshow(
        heatmap.values,
        cmap=heatmap.colours,
        norm=heatmap.norm,
        extent=(left, right, bottom, top),
        interpolation="none" if max(heatmap.values.shape) <= 500 else "antialiased",
        **options,
    )


def position_axis(ax: Axes, which: str, window: Window, first: int, last: int) -> None:
    unit, name = (1e6, "Mb") if max(window.bp()) >= 2e6 else (1e3, "kb")
    marks.scale(ax, which, first, last, False, lambda bp: f"{bp / unit:,.9g}")
    ax.set(**{f"{which}label": f"{marks.label(window.chrom)} ({name})"})


def add_colour_bar(
    ax: Axes, image: AxesImage, quantity: str, box: tuple[float, float, float, float]
) -> Colorbar:
    bar = ax.figure.colorbar(image, cax=ax.inset_axes(box), label=quantity)
    if isinstance(image.norm, LogNorm):
        marks.scale(bar.ax, "y", *bar.ax.get_ylim(), True)
    bar.ax.yaxis.set_minor_locator(NullLocator())
    return bar


def outline_regions(ax: Axes, regions: pd.DataFrame) -> PolyCollection:
    corners = [("start2", "start1"), ("end2", "start1"), ("end2", "end1"), ("start2", "end1")]
    boxes = np.stack([regions[list(corner)].to_numpy() for corner in corners], axis=1)
    outlines = PolyCollection(list(boxes), facecolors="none", edgecolors=INK, linewidths=0.6)
    ax.add_collection(outlines, autolim=False)
    return outlines

"""The locus panel: maps as triangles, above the tracks and genes of the same range."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.transforms import Affine2D

from coolerdiff.engine.folder import PathLike
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.tracks import read_bigwig_range
from coolerdiff.present import heatmap, marks
from coolerdiff.present.heatmap import Heatmap, Window
from coolerdiff.present.style import INK, MUTED, PALETTE, literal
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES
from coolerdiff.result.tables import BOUNDARIES, COMPARTMENTS, GENES

Row = tuple[float, Callable[[Axes], None]]
"""A height in inches, and how to draw in it."""

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM, _GAP, _TRACK = 7.2, 1.5, 1.0, 0.1, 0.5, 0.14, 0.55
# A pixel lies above the middle of its two loci, at half of their distance.
_ROTATION = Affine2D.from_values(0.5, 0.5, 0.5, -0.5, 0, 0)
_STEPS = 1200
_A, _B = "#e08214", "#8073ac"
_GENE_LANES, _GENE_POINTS = 4, 7
# Of a letter's height, as the mean over the capitals and digits in genes' names.
_LETTER_WIDTH = 0.7


def draw_locus(
    result: ResultFolder,
    window: Window,
    maps: dict[str, tuple[Heatmap, str, str]],
    regions: pd.DataFrame | None,
    tracks: Sequence[PathLike],
    max_dist: int | None,
) -> Figure:
    """``maps`` has each panel's picture, title and quantity."""
    start, end = window.bp()[:2]
    reach = min(max_dist or (end - start) // 2, end - start)
    height = max(_WIDTH * reach / 2 / (end - start), _TRACK)
    rows: list[Row] = [
        (height, partial(_triangle, window, reach, *own, regions if name == "log2fc" else None))
        for name, own in maps.items()
    ]
    rows += _result_tracks(result, window)
    for path in tracks:
        title = marks.label(Path(path).stem)
        rows.append(
            (
                _TRACK,
                partial(
                    _bars,
                    *_read(path, window, Chromosomes.from_record(result.info)),
                    title,
                    (INK, MUTED),
                    None,
                ),
            )
        )
    if (result.path / GENES.track).exists():
        rows.append((0.22 * _GENE_LANES, partial(_genes, result.gene_track(), window)))

    width, top = _LEFT + _WIDTH + _RIGHT, _BOTTOM + sum(own + _GAP for own, _ in rows) - _GAP
    figure = Figure(figsize=(width, whole := top + _TOP))
    for own, draw in rows:
        ax = figure.add_axes((_LEFT / width, (top - own) / whole, _WIDTH / width, own / whole))
        draw(ax)
        ax.set_xlim(start, end)
        ax.xaxis.set_visible(False)
        ax.spines[["top", "right", "bottom"]].set_visible(False)
        ax.yaxis.label.set(rotation=0, ha="right", va="center")
        ax.yaxis.set_label_coords(-0.065, 0.5)
        top -= own + _GAP
    ax.xaxis.set_visible(True)
    ax.spines["bottom"].set_visible(True)
    heatmap.position_axis(ax, "x", window, start, end)
    return figure


def _triangle(
    window: Window,
    reach: int,
    picture: Heatmap,
    title: str,
    quantity: str,
    regions: pd.DataFrame | None,
    ax: Axes,
) -> None:
    rotated = _ROTATION + ax.transData
    image = heatmap.draw_image(ax, picture, window, transform=rotated, aspect="auto")
    if regions is not None:
        start, end = window.bp()[:2]
        outlines = heatmap.outline_regions(ax, regions)
        outlines.set_transform(rotated)
        outlines.set_clip_path(
            Polygon([(start, start), (end, start), (end, end)], transform=rotated)
        )
    ax.set(ylim=(0, reach / 2), ylabel=title.replace(": ", ":\n", 1))
    ax.set_yticks([reach / 2], [marks.length(reach)], fontsize=7)
    heatmap.add_colour_bar(ax, image, quantity, (1.02, 0, 0.015, 1)).ax.yaxis.label.set(size=7)


def _result_tracks(result: ResultFolder, window: Window) -> list[Row]:
    rows: list[Row] = []
    if result.findings("compartments"):
        sides = [_read(result.path / COMPARTMENTS.track.format(role), window) for role in ROLES]
        limit = np.nanmax(np.abs([values for _, values in sides]), initial=0.1)
        for role, side in zip(ROLES, sides, strict=True):
            rows.append((_TRACK, partial(_bars, *side, f"Compartments,\n{role}", (_A, _B), limit)))
    if result.findings("boundaries"):
        rows.append((1.4 * _TRACK, partial(_insulation, result, window)))
    return rows


def _read(
    path: PathLike, window: Window, maps: Chromosomes | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The edges of even steps across the window, and a bigWig's mean in each."""
    start, end = window.bp()[:2]
    end = min(end, window.bins.chromsizes[window.chrom])
    values = read_bigwig_range(path, window.bins, window.chrom, start, end, _STEPS, maps)
    return np.linspace(start, end, len(values) + 1), values


def _bars(
    edges: np.ndarray,
    values: np.ndarray,
    title: str,
    colours: tuple[str, str],
    limit: float | None,
    ax: Axes,
) -> None:
    values = np.nan_to_num(values)
    for colour, part in zip(colours, (values.clip(min=0), values.clip(max=0)), strict=True):
        ax.stairs(part, edges, fill=True, color=colour, linewidth=0)
    low, high = (-limit, limit) if limit else (min(values.min(), 0), max(values.max(), 0))
    _value_axis(ax, title, low, high if high > low else 1)


def _insulation(result: ResultFolder, window: Window, ax: Axes) -> None:
    for role, colour in zip(ROLES, PALETTE, strict=False):
        edges, values = _read(result.path / BOUNDARIES.track.format(role), window)
        ax.plot((edges[1:] + edges[:-1]) / 2, values, color=colour, linewidth=1, label=role)
    _value_axis(ax, "Insulation", *ax.get_ylim())
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7, handlelength=1)


def _value_axis(ax: Axes, title: str, low: float, high: float) -> None:
    marks.scale(ax, "y", low, high, False)
    ax.locator_params("y", nbins=3)
    ax.tick_params(labelsize=7)
    ax.set_ylabel(title)


def _genes(genes: pd.DataFrame, window: Window, ax: Axes) -> None:
    """The genes that rank highest get a lane and a name. The others share the lowest lane."""
    start, end = window.bp()[:2]
    genes = genes[
        (genes["chrom"] == window.chrom) & (genes["end"] > start) & (genes["start"] < end)
    ]
    genes = genes.iloc[np.lexsort((genes["start"] - genes["end"], -genes["score"]))]
    letter = (end - start) * _LETTER_WIDTH * _GENE_POINTS / (72 * _WIDTH)
    taken: list[list[tuple[float, float]]] = [[] for _ in range(_GENE_LANES - 1)]
    lanes = []
    for gene in genes.itertuples():
        text = {"+": "{}→", "-": "←{}"}.get(gene.strand, "{}").format(gene.name)
        half = (len(text) + 1) * letter / 2
        middle = (max(gene.start, start) + min(gene.end, end)) / 2
        middle = min(max(middle, start + half), end - half)
        left, right = min(gene.start, middle - half), max(gene.end, middle + half)
        free = (k for k, own in enumerate(taken) if all(b < left or a > right for a, b in own))
        lanes.append(lane := next(free, len(taken)))
        if lane < len(taken):
            taken[lane].append((left, right))
            ax.text(
                middle, lane - 0.2, literal(text), ha="center", size=_GENE_POINTS, style="italic"
            )
    colours = [INK if lane < len(taken) else MUTED for lane in lanes]
    # Even the shortest gene gets a width that can be seen.
    ends = np.maximum(genes["end"], genes["start"] + letter / 5)
    ax.hlines(lanes, genes["start"], ends, colours, linewidth=3)
    ax.set(ylim=(_GENE_LANES - 0.6, -0.8), yticks=[], ylabel="Genes")
    ax.spines["left"].set_visible(False)

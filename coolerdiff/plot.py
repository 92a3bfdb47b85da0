"""Figures of a result. Each function draws on one matplotlib axis, and returns it."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from coolerdiff.chicago.comparing.figures import bait
from coolerdiff.engine.folder import PathLike, adopt_figure, staged_file
from coolerdiff.errors import InputError, check_range
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.present import heatmap, marks
from coolerdiff.present.canvas import axis, check_panel, open_result
from coolerdiff.present.changes import MD, draw_volcano
from coolerdiff.present.charts import draw_decay
from coolerdiff.present.figures.boundaries import insulation
from coolerdiff.present.figures.compartments import compartment_scores, compartments, saddle
from coolerdiff.present.figures.copy_number import copy_number
from coolerdiff.present.figures.decay import scaling
from coolerdiff.present.figures.genes import genes
from coolerdiff.present.figures.levels import levels
from coolerdiff.present.figures.loops import pileup
from coolerdiff.present.figures.tables import figure_of
from coolerdiff.present.figures.trans import trans
from coolerdiff.present.heatmap import Window
from coolerdiff.present.locus import draw_locus
from coolerdiff.present.reading import Scope
from coolerdiff.present.settings import DPI, FORMATS, LEVEL_TABLES, PANELS
from coolerdiff.present.style import drawing, literal
from coolerdiff.result import wording
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Role
from coolerdiff.result.tables import PLOTS
from coolerdiff.units import format_bp, parse_bp

__all__ = [
    "bait",
    "boundaries",
    "compartment_scores",
    "compartments",
    "copy_number",
    "decay",
    "domains",
    "genes",
    "insulation",
    "levels",
    "locus",
    "loops",
    "map",
    "md",
    "pileup",
    "saddle",
    "save",
    "scaling",
    "stripes",
    "trans",
    "volcano",
]

MOST_BINS = 4000

boundaries, domains = figure_of("boundaries"), figure_of("domains")
loops, stripes = figure_of("loops"), figure_of("stripes")


def md(
    result: PathLike,
    ax: Axes | None = None,
    *,
    show: str = "after",
    region: str | None = None,
    resolution: int | str | None = None,
) -> Axes:
    """The MD plot: the log2 fold change of the tested pixels against their distance.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    show
        ``"before"`` normalization, with the fitted curve, or ``"after"`` it, with the calls.
    region
        Only pixels with both ends in a range, such as ``"chr5"`` or ``"chr5:10M-30M"``.
    resolution
        By default, the one with the most calls.
    """
    check_panel("md", show)
    changes = MD.of(Scope.of(open_result(result), region, resolution))
    changes.draw(ax := axis(ax), show)
    return ax


def volcano(
    result: PathLike,
    ax: Axes | None = None,
    *,
    region: str | None = None,
    resolution: int | str | None = None,
) -> Axes:
    """The p value of the tested pixels against their log2 fold change, with the calls.

    The parameters are those of :func:`md`.
    """
    scope = Scope.of(open_result(result), region, resolution)
    draw_volcano(ax := axis(ax), scope)
    return ax


def decay(
    result: PathLike,
    ax: Axes | None = None,
    *,
    show: str = "raw",
    resolution: int | str | None = None,
) -> Axes:
    """Each sample's mean count against distance.

    Parameters
    ----------
    result, ax, resolution
        As for :func:`md`.
    show
        ``"raw"`` or ``"normalized"`` counts, or ``"relative"``: the raw curves at equal depth,
        as log2 ratios to their mean.
    """
    check_panel("decay", show)
    folder = open_result(result)
    table = folder.decay(resolution)
    draw_decay(ax := axis(ax), folder, table, show)
    return ax


def map(
    result: PathLike,
    ax: Axes | None = None,
    *,
    show: str = "log2fc",
    region: str | None = None,
    region2: str | None = None,
    resolution: int | str | None = None,
    limit: float | None = None,
    outline: bool = True,
) -> Axes:
    """A heatmap with its colour bar. Masked and untested pixels are grey.

    Parameters
    ----------
    result, ax
        As for :func:`md`.
    show
        ``"log2fc"``, or the normalized map of the ``"reference"`` or the ``"test"`` side. Those
        two have the same colour scale.
    region, region2
        The rows and, if they differ, the columns. By default the surroundings of the strongest
        region, or without calls the longest chromosome.
    resolution
        By default the one with the most calls, or a coarser one if the range needs it.
    limit
        The log2 fold change at the ends of the colour scale; by default chosen from the data.
    outline
        Whether to draw a box around each called region, above the diagonal.
    """
    folder = open_result(result)
    window = _window(folder, region, region2, resolution)
    picture, title, quantity = _map_panel(folder, window, show, limit)
    heatmap.draw_heatmap(ax := axis(ax), picture, window, quantity)
    ax.set_title(title)
    if outline and show == "log2fc":
        regions = folder.regions(window.bins.resolution)
        heatmap.outline_regions(ax, window.overlapping(regions))
    return ax


def locus(
    result: PathLike,
    *,
    region: str | None = None,
    show: Sequence[str] | str = (),
    tracks: Sequence[PathLike] | PathLike = (),
    max_dist: int | str | None = None,
    resolution: int | str | None = None,
    limit: float | None = None,
    outline: bool = True,
) -> Figure:
    """The maps as triangles, above the compartments, insulation, your tracks and the genes.

    Parameters
    ----------
    result, resolution, limit, outline
        As for :func:`map`.
    region
        A range such as ``"chr5:10M-14M"``. By default, around the strongest region.
    show
        The maps, from the top down, as for :func:`map`. By default, all.
    tracks
        bigWig files, each drawn under its file's name.
    max_dist
        The distance at which the triangles are cut off. By default, half of the range.

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = coolerdiff.plot.locus("out/", region="chr5:10M-14M", tracks=["ctcf.bw"])
    >>> figure.savefig("locus.pdf")
    """
    folder = open_result(result)
    if region is None:
        around = _window(folder, None, None, resolution)
        start, *_, end = around.bp()
        margin = 2 * (around.columns[0] - around.rows[0]) * around.bins.resolution // 3
        region = f"{around.chrom}:{max(start - margin, 0)}-{end + margin}"
    window = _window(folder, region, None, resolution)
    maps = {name: _map_panel(folder, window, name, limit) for name in _panels("map", folder, show)}
    regions = window.overlapping(folder.regions(window.bins.resolution)) if outline else None
    files = [tracks] if isinstance(tracks, str | os.PathLike) else tracks
    reach = None if max_dist is None else parse_bp(max_dist)
    return draw_locus(folder, window, maps, regions, files, reach)


def save(
    kind: str,
    result: PathLike,
    output: PathLike,
    *,
    show: Sequence[str] | str = (),
    dpi: int = DPI,
    force: bool = False,
    **options: Any,
) -> None:
    """Write a figure to a file, as ``coolerdiff plot`` does.

    Parameters
    ----------
    kind
        The name of a function of this module, such as ``"md"`` or ``"saddle"``.
    result
        A result or its folder.
    output
        A file name that ends in ``.pdf``, ``.png`` or ``.svg``.
    show
        The panels, from left to right; by default all that the plot has.
    dpi
        Dots per inch of a PNG, and of the dense layers in a PDF or SVG.
    force
        Replace the file if it exists.
    **options
        For the function of that kind.
    """
    functions: dict[str, Any] = {name: globals()[name] for name in __all__ if name != "save"}
    functions |= {name: figure_of(name) for name in PLOTS}
    kind = kind.replace("-", "_")
    if kind not in functions:
        raise InputError(f"the plot must be one of {', '.join(functions)}, not {kind}")
    extension = Path(output).suffix.lower().removeprefix(".")
    if extension not in FORMATS:
        raise InputError(f"{output} must end in one of .{', .'.join(FORMATS)}")
    check_range("--dpi", dpi, 30, 1200)
    if kind == "bait":  # Of a capture comparison, which has neither resolutions nor panels.
        with staged_file(output, force=force) as stage, drawing():
            figure = Figure(figsize=(9.6, 3.6), layout="constrained")
            bait(result, figure.subplots(), **options)
            figure.savefig(stage.path, format=extension, dpi=dpi)
        adopt_figure(output, result)
        return
    folder = open_result(result)
    if kind == "locus":  # It has several axes, and makes its own figure.
        with staged_file(output, force=force) as stage, drawing():
            figure = locus(folder.path, show=show, **options)
            figure.savefig(stage.path, format=extension, dpi=dpi, bbox_inches="tight")
        return adopt_figure(output, folder.path)
    panels = [{"show": name} for name in _panels(kind, folder, show)] or [{}]
    with staged_file(output, force=force) as stage, drawing():
        height = {"map": 3.9, "pileup": 4.4}.get(kind, 3.6)
        along = kind in PLOTS and (PLOTS[kind][1].ranged or "" in PLOTS[kind][1].wide)
        width = 9.6 if along else 4.8 * len(panels)
        figure = Figure(figsize=(width, height), layout=ConstrainedLayoutEngine(wspace=0.07))
        for ax, panel in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            functions[kind](folder, ax, **panel, **options)
        if kind != "map":
            figure.suptitle(_heading(kind, folder, options), fontsize="medium", fontweight="bold")
        figure.savefig(stage.path, format=extension, dpi=dpi, bbox_inches="tight")
    adopt_figure(output, folder.path)


def _panels(kind: str, result: ResultFolder, show: Sequence[str] | str) -> Sequence[str]:
    usual = ("log2fc",) if kind == "map" and not result.maps else PANELS.get(kind, ())
    return [show] if isinstance(show, str) else show or usual


def _map_panel(
    result: ResultFolder, window: Window, show: str, limit: float | None
) -> tuple[heatmap.Heatmap, str, str]:
    """A map, its title, and the quantity that its colours show."""
    check_panel("map", show)
    if limit is not None and not 0 < limit < math.inf:
        raise InputError(f"--limit must be above 0, not {limit}")
    if show == "log2fc":
        title, quantity = (
            f"Change at {format_bp(window.bins.resolution)}",
            wording.quantity(result.info),
        )
        return heatmap.change_map(result, window, limit), title, literal(quantity)
    title = marks.side_label(result, cast(Role, show))
    return heatmap.contact_maps(result, window)[show], title, "normalized contacts"


def _heading(kind: str, result: ResultFolder, options: dict[str, Any]) -> str:
    found = result.findings(PLOTS[kind][0].owner) if kind in PLOTS else None
    size = (found or {}).get("resolution") or result.bins(options.get("resolution")).resolution
    place = f", {marks.label(options['region'])}" if options.get("region") else ""
    # Other analyses have bin sizes of their own.
    sized = LEVEL_TABLES[options.get("table", "pixels")].by_resolution
    return literal(wording.title(result.info)) + place + f", {format_bp(size)}" * sized


def _window(
    result: ResultFolder, region: str | None, region2: str | None, resolution: int | str | None
) -> Window:
    bins, sizes = result.bins(resolution), result.chromsizes
    if region is not None:
        rows, columns = (parse_range(text, sizes) for text in (region, region2 or region))
    elif region2 is not None:
        raise InputError("--range2 is used only with --range")
    else:
        for best in result.strongest_regions(1, bins.resolution).itertuples():
            return Window.around(bins, best)
        longest = max(sizes, key=sizes.__getitem__)
        rows = columns = (longest, 0, sizes[longest])
    if rows[0] != columns[0]:
        raise InputError("both ranges must be on one chromosome; `plot trans` shows trans pixels")
    coarser = [size for size in result.resolutions if size > bins.resolution]
    for size in [bins.resolution, *(coarser if resolution is None else [])]:
        bins = result.bins(size)
        window = Window(bins, rows[0], bins.extent(*rows), bins.extent(*columns))
        side = max(stop - start for start, stop in (window.rows, window.columns))
        if side <= MOST_BINS:
            return window
    raise InputError(
        f"that range of {rows[0]} has {side:,} bins of {format_bp(bins.resolution)}, and a map "
        f"shows at most {MOST_BINS:,}; give a shorter --range or a coarser --resolution"
    )

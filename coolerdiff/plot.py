"""Figures of a result. Each function draws on one matplotlib axis, and returns it."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from coolerdiff.chicago.comparing.figures import bait
from coolerdiff.engine.folder import PathLike, adopt_figure, staged_file
from coolerdiff.errors import InputError, check_range
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, check_panel, open_result
from coolerdiff.present.changes import MD, draw_volcano
from coolerdiff.present.charts import draw_decay
from coolerdiff.present.figures.boundaries import insulation
from coolerdiff.present.figures.compartments import (
    compartment_scores,
    compartments,
    saddle,
    saddle_panels,
)
from coolerdiff.present.figures.copy_number import copy_number
from coolerdiff.present.figures.decay import scaling
from coolerdiff.present.figures.genes import genes
from coolerdiff.present.figures.levels import levels
from coolerdiff.present.figures.loops import pileup
from coolerdiff.present.figures.maps import map, panel_names
from coolerdiff.present.figures.overall import overall
from coolerdiff.present.figures.tables import figure_of
from coolerdiff.present.figures.trans import trans
from coolerdiff.present.locus.figure import locus
from coolerdiff.present.reading import Scope
from coolerdiff.present.settings import DPI, FORMATS, LEVEL_TABLES, PANELS
from coolerdiff.present.style import PaperFigure, drawing, literal
from coolerdiff.result import wording
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Levels, shown_sides
from coolerdiff.result.tables import PLOTS
from coolerdiff.units import format_bp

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
    "overall",
    "pileup",
    "saddle",
    "save",
    "scaling",
    "stripes",
    "trans",
    "volcano",
]

F = TypeVar("F", bound=Callable[..., Axes])
_MOST_ABREAST = 4

boundaries, domains = figure_of("boundaries"), figure_of("domains")
loops, stripes = figure_of("loops"), figure_of("stripes")


def md(
    result: PathLike,
    ax: Axes | None = None,
    *,
    show: str = "after",
    region: str | None = None,
    resolution: int | str | None = None,
    levels: Levels = (),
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
    levels
        Levels of ``--test``. The last is drawn against the first.
    """
    check_panel("md", show)
    changes = MD.of(Scope.of(open_result(result), region, resolution), levels)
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
    levels: Levels = (),
) -> Axes:
    """Each sample's mean count against distance.

    Parameters
    ----------
    result, ax, resolution
        As for :func:`md`.
    show
        ``"raw"`` or ``"normalized"`` counts, or ``"relative"``: the raw curves at equal depth,
        as log2 ratios to their mean.
    levels
        The levels of ``--test`` whose samples are drawn; by default all.
    """
    check_panel("decay", show)
    folder = open_result(result)
    table = folder.decay(resolution)
    draw_decay(ax := axis(ax), folder, table, show, levels)
    return ax


def _in_our_style(draw: F) -> F:
    """On a figure of its own, a plot looks as the command's does. Your axis keeps your style."""

    @wraps(draw)
    def styled(result: PathLike, ax: Axes | None = None, *more: Any, **options: Any) -> Axes:
        with drawing() if ax is None else nullcontext():
            return draw(result, ax, *more, **options)

    return cast(F, styled)


_FUNCTIONS = {name: globals()[name] for name in __all__ if name not in ("locus", "save")}
globals().update({name: _in_our_style(draw) for name, draw in _FUNCTIONS.items()})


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
    functions = _FUNCTIONS | {"locus": locus} | {name: figure_of(name) for name in PLOTS}
    kind = kind.replace("-", "_")
    if kind not in functions:
        raise InputError(f"the plot must be one of {', '.join(functions)}, not {kind}")
    extension = Path(output).suffix.lower().removeprefix(".")
    if extension not in FORMATS:
        raise InputError(f"{output} must end in one of .{', .'.join(FORMATS)}")
    check_range("--dpi", dpi, 30, 1200)
    with staged_file(output, force=force) as stage, drawing():
        if kind == "bait":  # Of a capture comparison, which has neither resolutions nor panels.
            figure = cast(Figure, bait(result, _axes(1, 9.6, 3.6)[0], **options).figure)
        else:
            figure = _figure(kind, functions[kind], open_result(result), show, options)
        figure.savefig(stage.path, format=extension, dpi=dpi)
    adopt_figure(output, result)


def _figure(
    kind: str, draw: Any, result: ResultFolder, show: Sequence[str] | str, options: dict[str, Any]
) -> Figure:
    show = [show] if isinstance(show, str) else show
    if kind == "locus":
        return locus(result, show=show, **options)
    if kind == "map":
        show = panel_names(result, show, options.get("levels", ()))
    if kind == "saddle":
        show = show or saddle_panels(result, options.get("levels", ()))
    panels = [{"show": name} for name in show or PANELS.get(kind, ())] or [{}]
    along = kind in PLOTS and (PLOTS[kind][1].ranged or "" in PLOTS[kind][1].wide)
    along |= kind == "pileup" and len(shown_sides(result, options.get("levels", ()))) > 3
    axes = _axes(len(panels), 9.6 if along else 4.8, {"map": 3.9, "pileup": 4.4}.get(kind, 3.6))
    for ax, panel in zip(axes, panels, strict=True):
        draw(result, ax, **panel, **options)
    figure = cast(Figure, ax.figure)
    if kind != "map":
        figure.suptitle(_heading(kind, result, options), fontsize="medium", fontweight="bold")
    return figure


def _axes(n: int, width: float, height: float) -> list[Axes]:
    """A new figure's panels, each of this size, in rows of equal length."""
    n_rows = -(-n // _MOST_ABREAST)
    n_columns = -(-n // n_rows)
    size, layout = (width * n_columns, height * n_rows), ConstrainedLayoutEngine(wspace=0.07)
    figure = PaperFigure(figsize=size, layout=layout)
    grid = figure.add_gridspec(n_rows, n_columns)
    return [figure.add_subplot(grid[k]) for k in range(n)]


def _heading(kind: str, result: ResultFolder, options: dict[str, Any]) -> str:
    found = result.findings(PLOTS[kind][0].owner) if kind in PLOTS else None
    size = (found or {}).get("resolution") or result.bins(options.get("resolution")).resolution
    place = f", {marks.label(options['region'])}" if options.get("region") else ""
    # Other analyses have bin sizes of their own.
    sized = LEVEL_TABLES[options.get("table", "pixels")].by_resolution
    return literal(wording.title(result.info)) + place + f", {format_bp(size)}" * sized

"""The maps of a range: which panels there are, and the square figure of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import split_names
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.present import heatmap, marks
from coolerdiff.present.canvas import axis, check_panel, open_result
from coolerdiff.present.heatmap import Heatmap, Window
from coolerdiff.present.style import literal
from coolerdiff.result import wording
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import shown_sides, sides_named
from coolerdiff.result.record import ROLES, Side
from coolerdiff.units import format_bp

MOST_BINS = 4000
CONTACTS = "balanced contacts"


@dataclass(frozen=True)
class Panel:
    """``quantity`` is what the colours show."""

    picture: Heatmap
    title: str
    quantity: str


def panel_names(
    result: ResultFolder, show: Sequence[str] | str, levels: Sequence[str] | str
) -> list[str]:
    """The ``levels`` and then what is to ``show``. By default, each map and the change."""
    show, named = [show] if isinstance(show, str) else show, split_names(levels) or ()
    if (show and set(show) != {"log2fc"}) or not result.maps:
        return list(show or ["log2fc"])
    if show:
        return [*named, *show]
    sides = [own["name"] for own in shown_sides(result, levels)] if result.levels else ROLES
    return [*(named or sides), "log2fc"]


def map_panels(
    result: ResultFolder,
    window: Window,
    names: Sequence[str],
    sides: Sequence[Side],
    limit: float | None,
    cmap: str | None,
) -> list[Panel]:
    """A panel for each name. The contact maps share their scale with those of all ``sides``."""
    if limit is not None and not 0 < limit < math.inf:
        raise InputError(f"--limit must be above 0, not {limit}")
    own = [name for name in names if name not in ("log2fc", "ratio")]
    wanted = sides_named(result, own) if own else []
    scaled = [*wanted, *(side for side in sides if side not in wanted)]
    pictures = iter(heatmap.contact_maps(result, window, scaled, cmap) if own else [])
    panels, size = [], format_bp(window.bins.resolution)
    for name in names:
        if name == "log2fc":
            title = f"Change at {size}" + ", relative to distance" * result.by_distance
            picture = heatmap.change_map(result, window, limit)
            panels.append(Panel(picture, title, literal(wording.quantity(result.info))))
        elif name == "ratio":
            picture = heatmap.ratio_map(result, window, limit)
            ratio = " / ".join(marks.label(result.side_name(role)) for role in ROLES[::-1])
            panels.append(Panel(picture, f"Ratio of the maps at {size}", f"log2({ratio})"))
        else:
            title = marks.level_label(result, wanted[own.index(name)])
            panels.append(Panel(next(pictures), title, CONTACTS))
    return panels


def called_boxes(result: ResultFolder, window: Window) -> pd.DataFrame:
    """The regions and the stripes that changed in this window."""
    regions, stripes = result.regions(window.bins.resolution), result.changed_stripes()
    called = [own for own in (regions, stripes) if len(own)]
    return window.overlapping(pd.concat(called, join="inner") if called else regions)


def two_of(result: ResultFolder, levels: Sequence[str] | str) -> Sequence[str]:
    """The two maps of the panel ``both``."""
    if len(named := split_names(levels) or ROLES) != 2:
        raise InputError(f"--show both takes two --levels, not {len(named)}")
    return named


def map(
    result: PathLike,
    ax: Axes | None = None,
    *,
    show: str = "log2fc",
    region: str | None = None,
    region2: str | None = None,
    levels: Sequence[str] | str = (),
    resolution: int | str | None = None,
    limit: float | None = None,
    cmap: str | None = None,
    outline: bool = True,
) -> Axes:
    """A heatmap with its colour bar. Masked and untested pixels are grey.

    Parameters
    ----------
    result, ax
        As for :func:`md`.
    show
        The balanced map of the ``"reference"`` side, of the ``"test"`` side, or of a level, each
        with its own decay; ``"both"`` sides, one in each triangle; the tested ``"log2fc"``, which
        is relative to distance; or the plain ``"ratio"`` of the two maps.
    region, region2
        The rows and, if they differ, the columns. By default the surroundings of the strongest
        region, or without calls the longest chromosome.
    levels
        Those whose maps share the colour scale; by default all, up to eight.
    resolution
        By default the one with the most calls, or a coarser one if the range needs it.
    limit
        The log2 fold change at the ends of the colour scale; by default chosen from the data.
    cmap
        The name of a matplotlib colour map, for the contacts.
    outline
        Whether to draw a box around each called region and stripe, above the diagonal.
    """
    folder = open_result(result)
    if show not in (own["name"] for own in sides_named(folder)):
        check_panel("map", show)
    window = window_of(folder, region, region2, resolution)
    names = two_of(folder, levels) if show == "both" else [show]
    panel, *other = map_panels(folder, window, names, shown_sides(folder, levels), limit, cmap)
    if other:
        if window.rows != window.columns:
            raise InputError("--show both needs a range on the diagonal; give --range alone")
        values = panel.picture.values
        values = np.where(np.tri(len(values), k=-1, dtype=bool), other[0].picture.values, values)
        title = f"Above, {panel.title}\nBelow, {other[0].title}"
        panel = Panel(replace(panel.picture, values=values), title, CONTACTS)
    heatmap.draw_heatmap(ax := axis(ax), panel.picture, window, panel.quantity)
    ax.set_title(panel.title)
    if outline and show == "log2fc":
        heatmap.outline_regions(ax, called_boxes(folder, window))
    return ax


def window_of(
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

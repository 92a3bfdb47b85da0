"""The rows that show contacts: triangles, arcs and a virtual 4C."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from matplotlib.transforms import Affine2D

from coolerdiff.present import heatmap, marks
from coolerdiff.present.figures.maps import CONTACTS, Panel
from coolerdiff.present.heatmap import Window
from coolerdiff.present.locus.stack import SMALL, TRACK, WIDTH, Row, legend_beside, value_axis
from coolerdiff.present.reading import Scope
from coolerdiff.present.style import CALL_COLOURS, INK, MUTED
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Side

# A pixel lies above the middle of its two loci, at half of their distance.
_ROTATION = Affine2D.from_values(0.5, 0.5, 0.5, -0.5, 0, 0)
# A profile of more bins is smoothed, so that it has about this many independent points.
_PROFILE_POINTS = 100


def triangle(
    panel: Panel,
    window: Window,
    reach: int,
    shown: int,
    boxes: pd.DataFrame | None = None,
    hanging: bool = False,
) -> Row:
    """The map of a ``window`` up to the distance ``reach``, in a figure of ``shown`` bp."""

    def draw(ax: Axes) -> None:
        rotated = _ROTATION + ax.transData
        image = heatmap.draw_image(ax, panel.picture, window, transform=rotated, aspect="auto")
        if boxes is not None:
            start, end = window.bp()[:2]
            outlines = heatmap.outline_regions(ax, boxes)
            outlines.set_transform(rotated)
            corners = [(start, start), (end, start), (end, end)]
            outlines.set_clip_path(Polygon(corners, transform=rotated))
            outlines.set_clip_box(ax.bbox)
        ax.set_ylim(*((reach / 2, 0) if hanging else (0, reach / 2)))
        ax.set_yticks([reach / 2], [marks.length(reach)])
        if not hanging:
            bar = heatmap.add_colour_bar(ax, image, "", (1.015, 0.08, 0.015, 0.84))
            bar.set_label(_wrapped(panel.quantity), size=SMALL)
            bar.ax.tick_params(labelsize=SMALL)

    title = panel.title.replace(": ", ":\n", 1).replace(", relative", ",\nrelative")
    title = title.replace(" maps at", " maps\nat")
    return Row(title, max(WIDTH * reach / 2 / shown, TRACK), draw, 0.02 if hanging else 0.14)


def _wrapped(text: str) -> str:
    """In two lines, which fit beside a low row."""
    spaces = [k for k, letter in enumerate(text) if letter == " "]
    at = min(spaces, key=lambda k: abs(2 * k - len(text)), default=len(text))
    return f"{text[:at]}\n{text[at + 1 :]}"


def arcs(title: str, pairs: pd.DataFrame, window: Window, colour: str | None) -> Row:
    """The pairs with an end in view, coloured by their ``change`` unless a colour is given."""
    start, end = window.bp()[:2]
    pairs = pairs[(pairs["chrom1"] == window.chrom) & (pairs["chrom2"] == window.chrom)]
    ends = np.sort([(pairs[f"start{k}"] + pairs[f"end{k}"]).to_numpy() / 2 for k in "12"], axis=0)
    inside = ((ends >= start) & (ends < end)).any(axis=0)
    tested = "change" in pairs and colour is None
    change = pairs["change"].to_numpy(object) if tested else np.full(len(pairs), "")

    def draw(ax: Axes) -> None:
        angles = np.append(np.linspace(0, np.pi, 60), np.nan)
        longest = min(np.ptp(ends[:, inside], axis=0).max(initial=1), end - start)
        others = ~np.isin(change, list(CALL_COLOURS))
        kinds = [("not called" * tested, MUTED if tested else colour or INK, others, 0.8)]
        kinds += [(word, own, change == word, 1.5) for word, own in CALL_COLOURS.items()]
        for name, own, chosen, width in kinds:
            if (rows := ends[:, inside & chosen]).size:
                middle, radius = rows.mean(axis=0)[:, None], np.ptp(rows, axis=0)[:, None] / 2
                x = middle + radius * np.cos(angles)
                y = np.sqrt(np.minimum(2 * radius / longest, 1)) * np.sin(angles)
                ax.plot(x.ravel(), y.ravel(), color=own, linewidth=width, label=name)
        ax.set(ylim=(1.05, 0), yticks=[])
        legend_beside(ax)

    return Row(title, 1.2 * TRACK, draw)


def profile(
    result: ResultFolder,
    window: Window,
    viewpoint: tuple[str, int],
    sides: Sequence[tuple[Side, str]],
) -> Row:
    """A virtual 4C: each side's row of its map, at the named place. A side has a colour."""
    title = f"Contacts of\n{marks.label(viewpoint[0])}"
    return Row(title, 2.2 * TRACK, partial(_profile, result, window, viewpoint[1], sides))


def _profile(
    result: ResultFolder, window: Window, at: int, sides: Sequence[tuple[Side, str]], ax: Axes
) -> None:
    size, (start, end) = window.bins.resolution, window.bp()[:2]
    row = replace(window, rows=window.bins.extent(window.chrom, at, at + 1))
    x, at = np.arange(start, end, size) + size / 2, at // size * size
    width = len(x) // _PROFILE_POINTS // 2 * 2 + 1
    # The viewpoint's neighbours would set the scale, and flatten all else.
    far, highest = np.abs(x - at) > max(3 * size, (end - start) / 25), 0.0
    for side, colour in sides:
        values = pd.Series(heatmap.balanced(result, row, side)[0])
        values = values.rolling(width, 1, center=True).mean().where(values.notna()).to_numpy()
        ax.plot(x, values, color=colour, linewidth=1, label=marks.label(side["name"]))
        highest = np.nanmax(values[far], initial=highest)
    ax.axvline(at + size / 2, color=INK, linewidth=0.6, linestyle=":")
    calls = Scope(result, size, (window.chrom, start, end)).calls()
    calls = calls[(calls["start1"] == at) | (calls["start2"] == at)]
    other, above = calls["start1"] + calls["start2"] - at + size / 2, ax.get_xaxis_transform()
    for word, colour in CALL_COLOURS.items():
        if len(own := other[calls["change"] == word]):
            (dots,) = ax.plot(own, 0 * own + 1.04, "v", color=colour, ms=4, mew=0, label=word)
            dots.set(transform=above, clip_on=False)
    value_axis(ax, 0, 1.1 * highest)
    smoothed = f", mean of {width} bins" * (width > 1)
    ax.text(0.005, 0.97, CONTACTS + smoothed, transform=ax.transAxes, size=SMALL, va="top")
    legend_beside(ax)

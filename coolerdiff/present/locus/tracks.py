"""The rows with a value or a mark along the chromosome."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.tracks import read_bigwig_range
from coolerdiff.present import marks
from coolerdiff.present.heatmap import Window
from coolerdiff.present.locus.stack import TRACK, Row, legend_beside, value_axis
from coolerdiff.present.style import MUTED, word_colours
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import track_of
from coolerdiff.result.record import Side
from coolerdiff.result.tables import BOUNDARIES, COMPARTMENTS
from coolerdiff.result.wording import described

_STEPS = 1200
_A, _B = "#e08214", "#8073ac"
# Fewer bins than this show no compartments, but a block.
_LEAST_BINS = 6


def in_view(rows: pd.DataFrame, window: Window) -> pd.DataFrame:
    start, end = window.bp()[:2]
    return rows[(rows["chrom"] == window.chrom) & (rows["end"] > start) & (rows["start"] < end)]


def compartments(result: ResultFolder, window: Window, sides: Sequence[Side]) -> Iterator[Row]:
    """Each side's mean score, on one scale."""
    if not result.findings("compartments"):
        return
    rows = in_view(result.compartments(), window)
    if rows["delta"].count() < _LEAST_BINS:
        return
    columns = ([COMPARTMENTS.of_sample("score", name) for name in own["samples"]] for own in sides)
    scores = [rows[own].mean(axis=1).to_numpy() for own in columns]
    limit, edges = np.nanmax(np.abs(scores), initial=0.1), rows[["start", "end"]].to_numpy().ravel()
    for k, (side, own) in enumerate(zip(sides, scores, strict=True)):
        # Every other step is the gap between two bins, which a view can leave.
        values = np.column_stack([own, 0 * own]).ravel()[:-1]
        title = f"Compartments,\n{marks.label(side['name'])}"
        draw = partial(_bars, edges, values, (_A, _B), (-limit, limit))
        yield Row(title, 0.8 * TRACK, draw, 0.07 if k else 0.14)


def insulation(
    result: ResultFolder, window: Window, colours: Sequence[tuple[Side, str]]
) -> Iterator[Row]:
    """That of each side or level, with the boundaries that changed."""
    sides = [(own, c) for own, c in colours if track_of(result, BOUNDARIES, own).exists()]
    if not sides or not (found := result.findings("boundaries")):
        return

    def draw(ax: Axes) -> None:
        for side, colour in sides:
            path = track_of(result, BOUNDARIES, side)
            edges, values = _read(path, window, step=found["resolution"])
            name = marks.label(side["name"])
            ax.plot((edges[1:] + edges[:-1]) / 2, values, color=colour, linewidth=1, label=name)
        rows, below = in_view(result.changed(BOUNDARIES), window), ax.get_xaxis_transform()
        for word, colour in word_colours(BOUNDARIES).items():
            if len(at := rows[rows["change"] == word][["start", "end"]].mean(axis=1)):
                (dots,) = ax.plot(at, 0 * at - 0.04, "^", color=colour, ms=4, mew=0)
                dots.set(transform=below, clip_on=False, label=described(word, "boundary"))
        value_axis(ax, *ax.get_ylim())
        legend_beside(ax)

    yield Row("Insulation", 1.4 * TRACK, draw)


def signals(
    files: Sequence[tuple[str, PathLike, str]], window: Window, maps: Chromosomes
) -> Iterator[Row]:
    """bigWig files on one scale, each with a title and a colour."""
    read = [_read(path, window, maps) for _, path, _ in files]
    every = np.concatenate([values for _, values in read])
    limits = np.nanmin(every, initial=0), np.nanmax(every, initial=0)
    for k, ((title, _, colour), own) in enumerate(zip(files, read, strict=True)):
        yield Row(title, TRACK, partial(_bars, *own, (colour, MUTED), limits), 0.07 if k else 0.14)


def peaks(title: str, rows: pd.DataFrame, window: Window, colour: str) -> Row:
    def draw(ax: Axes) -> None:
        own, (start, end) = in_view(rows, window), window.bp()[:2]
        # Even the narrowest peak gets a width that can be seen.
        widths = np.maximum(own["end"] - own["start"], (end - start) / 600)
        ax.broken_barh(list(zip(own["start"], widths, strict=True)), (0, 1), color=colour, lw=0)
        ax.set(ylim=(0, 1), yticks=[])

    return Row(title.replace("\n", " "), 0.13, draw, 0.08)


def _read(
    path: PathLike, window: Window, maps: Chromosomes | None = None, step: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The edges of even steps of at least ``step`` bp, and a bigWig's mean in each."""
    (start, end), length = window.bp()[:2], window.bins.chromsizes[window.chrom]
    start, end = start // step * step, min(-(-end // step) * step, length)
    steps = min(-((start - end) // step), _STEPS)
    values = read_bigwig_range(path, window.bins, window.chrom, start, end, steps, maps)
    return np.linspace(start, end, len(values) + 1), values


def _bars(
    edges: np.ndarray,
    values: np.ndarray,
    colours: tuple[str, str],
    limits: tuple[float, float],
    ax: Axes,
) -> None:
    values = np.nan_to_num(values)
    for colour, part in zip(colours, (values.clip(min=0), values.clip(max=0)), strict=True):
        ax.stairs(part, edges, fill=True, color=colour, linewidth=0)
    value_axis(ax, *limits)

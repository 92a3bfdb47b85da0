"""Charts of a result's small tables: decay, dispersion, p values and calls by distance."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.present import marks
from coolerdiff.present.style import CALL_COLOURS, INK, MUTED
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Levels
from coolerdiff.result.tables import DIFFERS

_DECAY_TITLES = {
    "raw": "Before normalization",
    "normalized": "After normalization",
    "relative": "Relative to the samples' mean, at equal depth",
}
_DISTANCE = "distance between the two loci"
# A ratio of fewer reads than this is mostly counting noise.
_LEAST_READS = 100


def draw_decay(
    ax: Axes, result: ResultFolder, table: pd.DataFrame, show: str, levels: Levels = ()
) -> None:
    ax.set_title(_DECAY_TITLES[show])
    ax.set(xlabel=_DISTANCE, ylabel="log2 ratio" if show == "relative" else "mean reads in a pixel")
    table = table[table["dist_bp"] > 0]
    kind = "normalized" if show == "normalized" else "raw"
    means = table[[f"{kind}_{name}" for name in result.samples]].to_numpy(float)
    distance = table["dist_bp"].to_numpy(float)
    if show == "relative":
        values = _relative(means * table[["n_pixels"]].to_numpy(float))
    else:
        values = np.where(means > 0, means, np.nan)
    drawn = distance[np.isfinite(values).any(axis=1)]
    if not len(drawn):
        return marks.say_empty(ax, "Too few reads")
    low, high = np.nanmin(values), np.nanmax(values)
    marks.scale(ax, "x", drawn[0] / 1.15, drawn[-1] * 1.15, True, marks.length)
    if show == "relative":
        limit = max(0.25, -1.1 * low, 1.1 * high)
        marks.scale(ax, "y", -limit, limit, False)
        ax.axhline(0, color=INK, linewidth=0.6)
    else:
        marks.scale(ax, "y", low / 1.5, high * 1.5, True)
    marks.sample_lines(ax, result, distance, values, levels)
    marks.add_legend(ax)


def _relative(reads: np.ndarray) -> np.ndarray:
    """log2 of each sample's share of its reads at a distance, less the mean over samples."""
    enough = (reads > 0) & (reads.mean(axis=1, keepdims=True) >= _LEAST_READS)
    with np.errstate(invalid="ignore", divide="ignore"):
        logs = np.where(enough, np.log2(reads / reads.sum(axis=0)), np.nan)
        return logs - (np.nansum(logs, axis=1) / enough.sum(axis=1))[:, None]


def draw_dispersion(ax: Axes, table: pd.DataFrame) -> None:
    ax.set_title("Variation between libraries")
    ax.set(xlabel="mean reads in a pixel", ylabel="coefficient of variation")
    table = table[table["mean_count"] > 0]
    if table.empty:
        return marks.say_empty(ax, "Too few reads")
    count, cv, distance = (table[name].to_numpy(float) for name in ("mean_count", "cv", "dist_bp"))
    low, high = count.min() / 1.3, count.max() * 1.3
    marks.scale(ax, "x", low, high, True)
    marks.scale(ax, "y", 0, 1.2 * max(cv.max(), 0.15), False, "{:.0%}".format)
    counts = np.geomspace(low, high)
    ax.plot(counts, counts**-0.5, "--", color=MUTED, linewidth=1, label="counting noise")
    cut = float(f"{np.median(distance):.1g}")
    for own, colour, words in (
        (distance < cut, "#cc79a7", "under"),
        (distance >= cut, INK, "from"),
    ):
        if own.any():
            title = f"extra variation, {words} {marks.length(cut)} apart"
            ax.plot(count[own], cv[own], "o", markersize=3, color=colour, label=title)
    marks.add_legend(ax)


def draw_p_values(ax: Axes, histogram: list[int]) -> None:
    ax.set_title("p values")
    ax.set(xlabel="p value", ylabel="share of tested pixels")
    shares = np.array(histogram) / sum(histogram)
    marks.scale(ax, "x", 0, 1, False)
    marks.scale(ax, "y", 0, 1.05 * shares.max(), False, lambda share: f"{100 * share:g}%")
    ax.stairs(shares, np.linspace(0, 1, len(shares) + 1), fill=True, color=MUTED)
    ax.axhline(1 / len(shares), color=INK, linewidth=1, linestyle="--", label="if nothing changed")
    marks.add_legend(ax)


def draw_call_distances(ax: Axes, calls: pd.DataFrame, n_calls: int, resolution: int) -> None:
    """``calls`` may be a sample of all ``n_calls``."""
    ax.set_title("Calls by distance")
    ax.set(xlabel=_DISTANCE, ylabel="pixels")
    distance, change = calls["distance"].to_numpy(), calls["change"].to_numpy()
    low, high = distance.min(), distance.max()
    span = np.array([min(low, max(low // 2, 1)), 2 * high])
    edges = marks.diagonal_edges(span, 16, True)
    tallest = 1.0
    for name, colour in CALL_COLOURS.items():
        if not (own := change == name).any() and name == DIFFERS:
            continue
        counts = np.histogram(np.maximum(distance[own], 0.4), edges)[0] * n_calls / len(calls)
        heights, filled = counts * (-1 if name == "lost" else 1), name != DIFFERS
        ax.stairs(heights, edges * resolution, fill=filled, color=colour, label=name)
        tallest = max(tallest, counts.max())
    marks.scale(ax, "x", edges[0] * resolution, edges[-1] * resolution, True, marks.length)
    limit = max(1.05 * tallest, 2.6)
    marks.scale(ax, "y", -limit, limit, False, lambda count: marks.number(abs(count)))
    ax.axhline(0, color=INK, linewidth=0.6)
    marks.add_legend(ax)

"""Fold changes against distance (the MD plot) and against significance (the volcano plot)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.present import marks
from coolerdiff.present.reading import Scope
from coolerdiff.present.style import INK, PALETTE, literal
from coolerdiff.result.maps import Between, Levels, end_sides, ratio_name
from coolerdiff.result.wording import quantity

NOTHING_TESTED = "No pixel was tested"
_COLUMNS, _ROWS = 140, 110
_MOST_CURVES = 25
_LEAST_FOR_MEDIAN = 30
# Smaller p values underflow in the table of calls.
_MOST_NEGLOG10_P = 300


@dataclass(frozen=True)
class MD:
    """Pixels' log2 fold changes, with and without what normalization removed.

    ``curves`` has the fitted curve of the largest regions, from the main diagonal on.
    """

    scope: Scope
    distance: np.ndarray
    before: np.ndarray
    after: np.ndarray
    curves: list[np.ndarray]
    calls: pd.DataFrame
    ratio: str

    @classmethod
    def of(cls, scope: Scope, levels: Levels = ()) -> "MD":
        """Of the two sides, or of the first and the last of the ``levels``."""
        result, pair = scope.result, end_sides(scope.result, levels)
        stored, named = (Between.of(result, pair, "log2fc", stems) for stems in (True, False))
        pixels, calls = scope.pixels(list(stored.signs)), scope.calls(*named.signs)
        trend = scope.trend_ratio(pair)
        column = partial(result.bin_column, resolution=scope.resolution)
        bin1, bin2, distance = pixels["bin1_id"], pixels["bin2_id"], pixels["distance"]
        fitted = [region["bins"] for region in result.level(scope.resolution)["fitted"]]
        starts, stops = np.array(fitted, np.int64).reshape(-1, 2).T
        first_rows = np.cumsum(stops - starts) - (stops - starts)
        region = np.searchsorted(starts, bin1, side="right") - 1
        first, second = (
            np.mean([np.log2(column(f"factor_{name}")) for name in own["samples"]], axis=0)
            for own in pair
        )
        by_bin = np.nan_to_num(second - first)
        removed = trend[first_rows[region] + distance] + by_bin[bin1] + by_bin[bin2]

        reach = np.zeros(len(starts), np.int64)
        np.maximum.at(reach, region, distance + 1)
        sizes = np.bincount(region, minlength=len(starts))
        largest = [k for k in np.argsort(-sizes, kind="stable")[:_MOST_CURVES] if sizes[k]]
        curves = [trend[first_rows[k] :][: reach[k]] for k in largest]
        after, calls = stored(pixels), calls.assign(m=named(calls))
        return cls(scope, distance, after + removed, after, curves, calls, ratio_name(result, pair))

    def draw(self, ax: Axes, show: str) -> None:
        unchanged = self.scope.result.info["settings"]["normalize"] == "none"
        ax.set_title("Without normalization" if unchanged else f"{show.capitalize()} normalization")
        ax.set(xlabel="D: distance between the two loci", ylabel=f"M: log2({literal(self.ratio)})")
        if not len(self.distance):
            return marks.say_empty(ax, NOTHING_TESTED)
        # The papers' axis is linear. The count test makes most calls near the diagonal.
        log = self.scope.result.info["settings"]["method"] == "count"
        size, called = self.scope.resolution, self.calls["distance"].to_numpy()
        edges = marks.diagonal_edges(np.concatenate([self.distance, called]), _COLUMNS, log)
        levels = np.linspace(*self._range(), _ROWS + 1)
        marks.scale(ax, "x", edges[0] * size, edges[-1] * size, log, marks.length)
        marks.scale(ax, "y", levels[0], levels[-1], False)

        counts = marks.grid_counts(self.distance, getattr(self, show), edges, levels)
        # Each distance has its own scale, since far more pixels lie at some than at others.
        marks.shade(ax, edges * size, levels, (counts / np.maximum(counts.max(axis=0), 8)) ** 0.7)
        ax.axhline(0, color=INK, linewidth=0.6)
        if show == "before" and not unchanged:
            self._draw_curves(ax, edges)
        elif show == "after":
            m, change = (self.calls[name].to_numpy() for name in ("m", "change"))
            marks.mark_calls(ax, np.maximum(called, 0.4 * log) * size, m, change)
            centres = (edges[1:] + edges[:-1]) / 2 * size
            ax.plot(centres, _medians(counts, levels), color=PALETTE[1], label="median")
        marks.add_legend(ax)

    def _range(self) -> tuple[float, float]:
        """One range for both panels, that holds every call."""
        low, high = np.quantile([self.before, self.after], [0.0005, 0.9995])
        log2fc = self.calls["m"].to_numpy()
        low, high = log2fc.min(initial=min(low, -0.5)), log2fc.max(initial=max(high, 0.5))
        return low - 0.04 * (high - low), high + 0.04 * (high - low)

    def _draw_curves(self, ax: Axes, edges: np.ndarray) -> None:
        diagonals = np.unique(np.concatenate([np.ceil(edges[:-1] - 0.5), edges[1:] - 0.5]).round())
        diagonals = diagonals[diagonals >= self.distance.min()].astype(np.intp)
        values = np.full((len(self.curves), len(diagonals) + 1), np.nan)
        for row, curve in zip(values, self.curves, strict=True):
            own = diagonals[diagonals < len(curve)]
            row[: len(own)] = curve[own]
        x = np.append(np.maximum(diagonals, edges[0]), np.nan) * self.scope.resolution
        single = len(self.curves) == 1
        ax.plot(
            np.tile(x, len(values)),
            values.ravel(),
            color=PALETTE[1],
            linewidth=1.7 if len(self.curves) <= 3 else 0.9,
            label="fitted curve" if single else "fitted curves",
        )


def _medians(counts: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The median of each column of a histogram."""
    below = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(axis=0)]).T
    return np.array(
        [np.interp(c[-1] / 2, c, levels) if c[-1] >= _LEAST_FOR_MEDIAN else np.nan for c in below]
    )


def draw_volcano(ax: Axes, scope: Scope) -> None:
    ax.set(xlabel=literal(quantity(scope.result.info)), ylabel="−log10 p")
    pixels, calls = scope.pixels(["count", "neglog10_p"]), scope.calls()
    if not len(pixels["count"]):
        return marks.say_empty(ax, NOTHING_TESTED)
    x, y = pixels["count"], np.minimum(pixels["neglog10_p"], _MOST_NEGLOG10_P)
    log2fc = calls["log2fc"].to_numpy()
    strength = -np.log10(np.maximum(calls["pvalue"].to_numpy(), 10.0**-_MOST_NEGLOG10_P))
    width = 1.05 * max(np.abs(x).max(), np.abs(log2fc).max(initial=0.5 / scope.result.slope_range))
    height = 1.04 * max(y.max(), strength.max(initial=1))
    xs, ys = np.linspace(-width, width, _COLUMNS + 1), np.linspace(0, height, _ROWS + 1)
    marks.scale(ax, "x", -width, width, False)
    marks.scale(ax, "y", 0, height, False)
    density = np.log1p(marks.grid_counts(x, y, xs, ys))
    marks.shade(ax, xs, ys, density / density.max())
    marks.mark_calls(ax, log2fc, strength, calls["change"].to_numpy())
    marks.add_legend(ax)

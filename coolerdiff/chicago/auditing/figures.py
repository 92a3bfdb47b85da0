"""The figures of the audit. Each function draws on the axes that it is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter

from coolerdiff.chicago.auditing.translocations import TransMap
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.chicago.settings import CUTOFF
from coolerdiff.present import marks
from coolerdiff.present.style import GAINED, INK, LOST, MUTED, PALETTE, literal

_MAX_POINTS = 100_000
_MAX_LABELS, _AXIS_CHARACTERS = 8, 66


def null_distances(ax: Axes, tests: pd.DataFrame, main: str) -> None:
    names = tests["run"].unique()
    for name, rows in tests.groupby("run", sort=False):
        style: dict[str, Any] = {"color": MUTED} if name == main and len(names) > 1 else {}
        ax.plot((rows["start"] + rows["end"]) / 2e3, rows["D"], label=literal(name), **style)
    ax.set(xlabel="Distance (kb)", ylabel="Kolmogorov-Smirnov D", ylim=(0, None))
    if len(names) <= _MAX_LABELS:
        marks.add_legend(ax, ax.lines, list(map(literal, names)))


def distance_fits(ax: Axes, points: pd.DataFrame) -> None:
    kb = np.exp(points["log_distance"]) / 1e3
    ax.loglog(kb, np.exp(points["log_level"]), ".", color=INK, markersize=4, label="observed")
    for column, label, color in (
        ("cubic", "cubic", GAINED),
        ("linear", "linear", LOST),
        ("theoretical", "1/d", PALETTE[0]),
    ):
        ax.plot(kb, np.exp(points[column]), color=color, linewidth=1, label=label)
    ax.set(xlabel="Distance (kb)", ylabel="Reads a pair")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    marks.add_legend(ax)


def noise_by_pool(ax: Axes, pools: pd.DataFrame, column: str, label: str) -> None:
    groups = [rows for _, rows in pools.dropna(subset="Tmean").groupby(f"{column}_rank")]
    if groups:
        ax.boxplot([rows["Tmean"] for rows in groups], medianprops={"color": GAINED})
    _pool_axis(ax, [rows[column].iloc[0] for rows in groups], label)
    ax.set(ylabel="Technical noise λ")


def other_end_factors(ax: Axes, pools: pd.DataFrame) -> None:
    ends = pools.drop_duplicates("tlb")
    ax.bar(np.arange(len(ends)) + 1, ends["s_i"], color=np.where(ends["baited"], GAINED, LOST))
    _pool_axis(ax, ends["tlb"].tolist(), "Other-end pool (trans pairs; B2B: a bait)")
    ax.set(ylabel="Other-end factor")


def _pool_axis(ax: Axes, names: Sequence[str], label: str) -> None:
    widest = max((len(name.removesuffix("B2B")) for name in names), default=1)
    step = 1 + len(names) * (widest + 1) // _AXIS_CHARACTERS
    labels = [literal(name).replace("B2B", "\nB2B") for name in names]
    ax.set_xticks(np.arange(len(names))[::step] + 1, labels[::step], fontsize=7)
    ax.set_title(label, fontsize=9)


def score_symmetry(ax: Axes, pairs: pd.DataFrame, worst: Sequence[dict[str, Any]]) -> None:
    """The pairs come worst first, so a cut takes only those that hide on the diagonal."""
    x, y = (pairs[name][:_MAX_POINTS] for name in ("score", "reverse_score"))
    ax.plot([*x, *y], [*y, *x], ".", color=INK, markersize=4, alpha=0.4, markeredgewidth=0)
    ax.axline((0, 0), slope=1, color=LOST, linewidth=0.8)
    ax.axhline(CUTOFF, color=PALETTE[1], linewidth=0.8)
    ax.axvline(CUTOFF, color=PALETTE[1], linewidth=0.8)
    for number, pair in enumerate(worst, 1):
        point = pair["score"], pair["reverse_score"]
        ax.plot(*point, "o", color=GAINED, markersize=3.5)
        ax.annotate(str(number), point, (3, 3), textcoords="offset points", color=GAINED)
    ax.set(xlabel="Score", ylabel="Reverse score")


def disagreement(ax: Axes, scan: pd.DataFrame) -> None:
    ax.plot(scan["threshold"], scan["replicate_fdr"], color=INK, label="observed")
    if "from_sampling" in scan:
        ax.plot(scan["threshold"], scan["from_sampling"], "--", color=LOST, label="sampling alone")
    ax.axvline(CUTOFF, color=PALETTE[1], linewidth=0.8)
    ax.set(xlabel="Score threshold", ylabel="1 − Jaccard between replicates", ylim=(0, 1.02))
    marks.add_legend(ax)


def calls_left(ax: Axes, scan: pd.DataFrame) -> None:
    scan = scan[scan["threshold"] >= CUTOFF - 2]  # Below that, chance dwarfs the rest.
    ax.plot(scan["threshold"], scan["calls"], color=INK)
    ax.axvline(CUTOFF, color=PALETTE[1], linewidth=0.8)
    ax.set(xlabel="Score threshold", ylabel="Calls", ylim=(0, None))
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))


def weight_curve(ax: Axes, bins: pd.DataFrame, fitted: Weights | None, used: Weights) -> None:
    ax.semilogx(bins["middle"] / 1e3, bins["log_share"], "o", color=INK, markersize=3.5)
    distances = np.geomspace(1e4, 2e7, 100)
    for weights, label, color in ((fitted, "fitted", GAINED), (used, "in use", MUTED)):
        if weights:
            ax.plot(distances / 1e3, weights.log_prior(distances), color=color, label=label)
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.set(xlabel="Distance (kb)", ylabel="log share of reproducible pairs")
    marks.add_legend(ax)


def trans_heatmap(ax: Axes, trans: TransMap, flagged: Sequence[dict[str, Any]]) -> None:
    observed, expected = trans.windows()
    # The added pairs keep sparse windows from looking extreme.
    fold = np.where(expected > 0, np.log2((observed + 5) / (expected + 5)), np.nan)
    image = ax.imshow(fold, cmap="RdBu_r", norm=Normalize(-4, 4))
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.6)
    bar.set_label("log2 observed / expected trans pairs")
    bins = trans.bins
    wide = np.diff(bins.offsets) > len(bins) / 70
    middles = (bins.offsets[:-1] + bins.offsets[1:] - 1)[wide] / 2
    names = [literal(name.removeprefix("chr")) for name in np.array(bins.names)[wide]]
    ax.set_xticks(middles, names, fontsize=6, rotation=90 * (len(names) > 12))
    ax.set_yticks(middles, names, fontsize=6)
    ax.tick_params(length=0)
    ax.set_facecolor("#e4e7eb")
    for draw in (ax.hlines, ax.vlines):
        draw(bins.offsets - 0.5, -0.5, len(bins) - 0.5, color=MUTED, linewidth=0.4)
    side = max(4, len(bins) / 40)
    for place in flagged:
        y, x = (bins.extent(place[f"chrom{k}"], place[f"start{k}"])[0] - side / 2 for k in "12")
        ax.add_patch(Rectangle((x, y), side, side, fill=False, edgecolor="black"))


def call_distances(ax: Axes, distances: pd.DataFrame) -> None:
    for name, rows in distances.groupby("run", sort=False):
        edges = np.append(rows["start"], rows["end"].iloc[-1]) / 1e3
        ax.stairs(rows["calls"], edges, label=literal(name))
    ax.set(xscale="log", xlabel="Distance (kb)", ylabel="Cis calls")
    if distances["run"].nunique() <= _MAX_LABELS:
        marks.add_legend(ax, ax.patches, list(map(literal, distances["run"].unique())))


def intercept_on_gradient(ax: Axes, samples: pd.DataFrame, line: dict[str, Any] | None) -> None:
    outlying = samples["outlier_in"] != ""
    ax.scatter(samples["gradient"], samples["intercept"], 16, np.where(outlying, GAINED, INK))
    for row in samples[outlying].dropna(subset="gradient").itertuples():
        point = row.gradient, row.intercept
        ax.annotate(literal(row.sample), point, (4, 3), textcoords="offset points", color=GAINED)
    if line:
        ends = samples["gradient"].agg(["min", "max"])
        ax.plot(ends, line["intercept"] + line["slope"] * ends, color=LOST, linewidth=0.8)
    ax.locator_params(nbins=5)
    ax.set(xlabel="Gradient of the linear distance fit", ylabel="Its intercept")

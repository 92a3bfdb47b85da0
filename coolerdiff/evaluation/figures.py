"""The figures of an evaluation, each as the source of an image."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from coolerdiff.evaluation.ledger import ROC_GRID
from coolerdiff.evaluation.power import LEVELS
from coolerdiff.evaluation.wording import LABELS
from coolerdiff.present import marks
from coolerdiff.present.page import embed, panel
from coolerdiff.present.style import GAINED, INK, MUTED, PALETTE
from coolerdiff.units import format_bp

_COLOURS = dict(zip(LABELS, PALETTE, strict=True))
_MEDIAN_GROUPS = 40


def roc_figure(fold: float, curves: dict[str, list]) -> str:
    figure, ax = panel(height=3.6)
    ax.plot([0, 1], [0, 1], color=MUTED, lw=0.8, ls=":")
    for name, own in curves.items():
        # ICE and KR have the same limit, so one would hide the other.
        dashes = "--" if name == "kr" else "-"
        mean = np.append(0, np.mean(own, axis=0))
        ax.plot(np.append(0, ROC_GRID), mean, dashes, color=_COLOURS[name], label=LABELS[name])
    ax.set(title=f"{fold:g}-fold", xlabel="False positive rate", ylabel="True positive rate")
    marks.add_legend(ax)
    return embed(figure, "svg")


def md_figure(name: str, points: pd.DataFrame) -> str:
    figure, ax = panel(3.6, 2.6)
    same, changed = points[~points["changed"]], points[points["changed"]]
    ax.plot(same["d"], same["m"], ".", ms=1.5, color=MUTED, alpha=0.5)
    ax.plot(changed["d"], changed["m"], ".", ms=2.5, color=GAINED)
    ax.axhline(0, color=INK, lw=0.6, ls=":")
    if len(same):
        groups = same["d"].rank(method="min") * _MEDIAN_GROUPS // (len(same) + 1)
        medians = same[["d", "m"]].groupby(groups).median()
        ax.plot(medians["d"], medians["m"], color=INK, lw=1.3)
    ax.set(title=LABELS[name], xlabel="D, distance in bins", ylabel="M, log2 ratio", ylim=(-5, 5))
    return embed(figure)


def power_figure(resolution: int, power: pd.DataFrame) -> str:
    figure, ax = panel()
    folds = power.groupby("fold_change")
    shades = colormaps["viridis"](np.linspace(0.85, 0, len(folds)))
    for (fold, bands), shade in zip(folds, shades, strict=True):
        middle = np.sqrt(bands["min_dist"].astype(float) * bands["max_dist"])
        ax.plot(middle, bands["recall"], "o-", ms=3, color=shade, label=f"{fold:g}-fold")
    for level in LEVELS:
        ax.axhline(level, color=MUTED, lw=0.8, ls=":")
    ax.set(title=f"{format_bp(resolution)} bins", xscale="log", ylim=(-0.03, 1.03))
    ax.set(xlabel="Distance", ylabel="Changes found")
    ax.xaxis.set_major_formatter(FuncFormatter(lambda distance, _: format_bp(distance)))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    marks.add_legend(ax)
    return embed(figure, "svg")

"""Figures of P(s)."""

import numpy as np
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, check_panel, open_result, require_findings
from coolerdiff.present.style import GAINED, INK, LOST, MUTED
from coolerdiff.result.folder import ResultFolder
from coolerdiff.stats.bands import middles

# Each panel's title, and the label of its y axis.
_PANELS = {
    "probability": ("Contact probability, P(s)", "relative to the highest"),
    "slope": ("Slope of P(s)", "d log P / d log s"),
    "log2fc": ("Change by distance", "log2(test / reference)"),
}


def scaling(
    result: PathLike | ResultFolder, ax: Axes | None = None, *, show: str = "probability"
) -> Axes:
    """How contact falls with distance in each sample, and where the sides differ.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    show
        The contact ``"probability"`` P(s), its ``"slope"``, or each band's tested ``"log2fc"``.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.scaling("out/", show="slope")
    """
    check_panel("scaling", show)
    folder = open_result(result)
    size, table = require_findings(folder, "decay")["resolution"], folder.scaling()
    ax, (title, quantity) = axis(ax), _PANELS[show]
    ax.set_title(title)
    ax.set(xlabel="distance between the two loci", ylabel=quantity)
    distance = middles(table["dist_min"].to_numpy(), table["dist_max"].to_numpy(), size)
    marks.scale(ax, "x", distance[0] / 1.15, distance[-1] * 1.15, True, marks.length)
    if show == "log2fc":
        log2fc, equalized = table[["log2fc", "equal_background_log2fc"]].to_numpy().T
        _draw_changes(ax, distance, log2fc, equalized, table["change"].to_numpy())
    elif show == "slope":
        _draw_samples(ax, folder, distance, table.filter(regex="^slope_").to_numpy(), log=False)
    else:
        density = table.filter(regex="^share_").to_numpy() / table[["n_pixels"]].to_numpy().clip(1)
        values = np.where(density > 0, density, np.nan) / np.nanmax(density.mean(axis=1))
        _draw_samples(ax, folder, distance, values, log=True)
    return ax


def _draw_samples(
    ax: Axes, result: ResultFolder, distance: np.ndarray, values: np.ndarray, log: bool
) -> None:
    if not np.isfinite(values).any():
        return marks.say_empty(ax, "Too few reads")
    low, high = np.nanmin(values), np.nanmax(values)
    marks.scale(ax, "y", *((low / 1.5, high * 1.5) if log else (low - 0.1, high + 0.1)), log)
    marks.sample_lines(ax, result, distance, values)
    marks.add_legend(ax)


def _draw_changes(
    ax: Axes, distance: np.ndarray, log2fc: np.ndarray, equalized: np.ndarray, change: np.ndarray
) -> None:
    limit = 1.1 * np.nanmax(np.abs([*log2fc, *equalized, 0.25]))
    marks.scale(ax, "y", -limit, limit, False)
    ax.axhline(0, color=INK, linewidth=0.6)
    ax.plot(distance, log2fc, color=INK, linewidth=1.2, label="observed")
    ax.plot(distance, equalized, "--", color=MUTED, linewidth=1.2, label="at equal background")
    for word, colour in (("gained", GAINED), ("lost", LOST)):
        if (own := change == word).any():
            ax.plot(distance[own], log2fc[own], "o", color=colour, markersize=5, label=word)
    marks.add_legend(ax)

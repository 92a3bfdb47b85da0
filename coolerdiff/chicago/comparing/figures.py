"""The figures of a comparison. Each function draws on the axes that it is given."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from coolerdiff.chicago.comparing.result import Comparison
from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis
from coolerdiff.present.style import CALL_COLOURS, INK, MUTED, PALETTE, literal
from coolerdiff.result.record import ROLES, side_name
from coolerdiff.result.tables import PEAKS
from coolerdiff.units import parse_bp

_SHADES = {word: (colour, 0.3) for word, colour in CALL_COLOURS.items()} | {"none": (MUTED, 0.2)}
_LEAST_FLANK, _MARGIN = 50_000, 1.25
_MOST_DOTS, _MOST_NAMES = 20_000, 12


def bait(
    result: PathLike,
    ax: Axes | None = None,
    *,
    bait: int | str | None = None,
    flank: int | str | None = None,
) -> Axes:
    """One bait of a capture Hi-C comparison: the test side above, and the reference mirrored below.

    Parameters
    ----------
    result
        A result of ``chicago compare``, or its folder.
    ax
        Where to draw; by default on a new pyplot figure.
    bait
        Its ID or name. By default, the bait of the most significant peak.
    flank
        The bp shown on each side. By default, as far as its changed peaks, or else all its peaks.

    Returns
    -------
    Axes
        With each other end's normalized reads, the background as a line, and the peaks shaded.

    Examples
    --------
    >>> coolerdiff.plot.bait("changes", bait="SOX2", flank="500kb")
    """
    folder = result if isinstance(result, Comparison) else Comparison(result)
    row = folder.bait(bait)
    profile = folder.profile(row["baitID"]).dropna(subset="distSign")
    if profile.empty:
        raise InputError(f"bait {row['baitID']} has too few reads in every sample to be drawn")
    peaks, in_trans = _peaks_of(row, folder.interactions())
    changed = peaks[peaks["change"].isin(PEAKS.words)]
    farthest = (changed if len(changed) else peaks)[["left", "right"]].abs().max(axis=None)
    if flank is None:
        reach = max(_MARGIN * farthest, _LEAST_FLANK) if len(peaks) else 10 * _LEAST_FLANK
        reach = min(reach, _MARGIN * profile["distSign"].abs().max())
    elif not (reach := parse_bp(flank)):
        raise InputError("--flank must be above 0")
    profile = profile[profile["distSign"].abs() <= reach]
    peaks = peaks[(peaks["right"] > -reach) & (peaks["left"] < reach)]

    ax, x, top = axis(ax), profile["distSign"].to_numpy(), 1.0
    # Baited other ends have a background of their own, which would hide the trend.
    trend = profile["background"].rolling(5, center=True, min_periods=1).median().to_numpy()
    for role, sign, colour in zip(ROLES, (-1, 1), PALETTE, strict=False):
        side = folder.info[role]
        reads = np.nan_to_num(profile[f"normalized_{side['name']}"].to_numpy())
        ax.vlines(x, 0, sign * reads, color=colour, linewidth=0.9)
        ax.plot(x, sign * trend, color=INK, linewidth=0.6)
        name, height = marks.label(side_name(side)), 0.5 + 0.46 * sign
        ax.text(
            0.01, height, name, transform=ax.transAxes, color=colour, va="center", weight="bold"
        )
        top = max(top, reads.max(initial=0))
    pad = reach / 250  # So that a peak of one fragment can be seen.
    for peak in peaks[peaks["change"].isin(_SHADES)].itertuples():
        colour, alpha = _SHADES[peak.change]
        ax.axvspan(peak.left - pad, peak.right + pad, color=colour, alpha=alpha, lw=0, zorder=0)
    ax.axhline(0, color=INK, linewidth=0.6)
    marks.scale(ax, "x", -reach, reach, False, marks.length)
    marks.scale(ax, "y", -1.15 * top, 1.15 * top, False, lambda y: marks.number(abs(y)))
    ax.set(xlabel="Distance from the bait", ylabel="Normalized reads per sample")
    where = f"{marks.label(row['chrom'])}:{row['start']:,}, bait {row['baitID']}"
    unseen = f"; changes in trans: {in_trans}" if in_trans else ""
    ax.set_title(f"{marks.label(row['bait_name'])} ({where}{unseen})")
    keys = [
        Patch(color=colour, alpha=alpha, lw=0, label=change.replace("none", "peak, not called"))
        for change, (colour, alpha) in _SHADES.items()
        if (peaks["change"] == change).any()
    ]
    if keys:
        ax.legend(handles=keys, loc="lower right", ncols=3, fontsize="small", borderaxespad=0.1)
    return ax


def _peaks_of(bait: pd.Series, peaks: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """A bait's cis peaks with their extent from it, and the number of its changes in trans.

    A peak that it shares with another bait may be listed under that one.
    """
    own = peaks["baitID"] == bait["baitID"]
    shared = (peaks["first_otherEndID"] <= bait["baitID"]) & (
        bait["baitID"] <= peaks["last_otherEndID"]
    )
    middle = (bait["start"] + bait["end"]) // 2
    peaks = peaks.assign(
        left=peaks["start2"].where(own, peaks["start1"]) - middle,
        right=peaks["end2"].where(own, peaks["end1"]) - middle,
    )[own | shared]
    trans = peaks["distSign"].isna()
    return peaks[~trans], int(peaks["change"][trans].isin(list(CALL_COLOURS)).sum())


def changes(
    ax: Axes, x: pd.Series, peaks: pd.DataFrame, label: str, effect: str, lengths: bool = False
) -> None:
    """The fold change of the tested peaks against ``x``, on a log scale."""
    peaks = peaks.assign(x=x).dropna(subset=["x", "pvalue"])
    if peaks.empty:
        marks.say_empty(ax, "No peak was tested")
        return
    limit, called = 1.1 * peaks["log2fc"].abs().max() or 1, peaks["change"] != "none"
    text = marks.length if lengths else marks.number
    marks.scale(ax, "x", peaks["x"].min() / 1.3, peaks["x"].max() * 1.3, True, text)
    marks.scale(ax, "y", -limit, limit, False)
    rest = peaks[~called][:: 1 + len(peaks) // _MOST_DOTS]
    ax.plot(rest["x"], rest["log2fc"], ".", color=MUTED, markersize=3.5, markeredgewidth=0)
    marks.mark_calls(ax, *(peaks[name][called].to_numpy() for name in ("x", "log2fc", "change")))
    ax.axhline(0, color=INK, linewidth=0.6)
    ax.set(xlabel=label, ylabel=literal(effect))
    marks.add_legend(ax)


def p_values(ax: Axes, peaks: pd.DataFrame) -> None:
    ax.stairs(*np.histogram(peaks["pvalue"].dropna(), 20, (0, 1)), fill=True, color=MUTED)
    ax.set(xlabel="p value", ylabel="Peaks", xlim=(0, 1))


def decays(ax: Axes, result: Comparison) -> None:
    distances, samples = np.array(result.info["decay_distances"]), result.info["samples"]
    near = distances <= max(2 * result.info["settings"]["maxLBrownEst"], distances[4])
    for k, sample in enumerate(samples):
        name = marks.label(sample["name"]) if len(samples) <= _MOST_NAMES else None
        style = "--" if k >= len(PALETTE) else "-"
        ax.plot(
            distances[near], np.array(sample["log2_decay"], float)[near], style, lw=1.2, label=name
        )
    marks.scale(ax, "x", distances[0], distances[near][-1], True, marks.length)
    limit = max(0.5, 1.4 * np.abs(ax.get_ylim()).max())
    ax.set(xlabel="Distance", ylabel="log2 share of the background", ylim=(-limit, limit))
    marks.add_legend(ax)

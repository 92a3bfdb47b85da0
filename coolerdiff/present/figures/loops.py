"""The pileups of loops."""

import numpy as np
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.heatmap import CHANGE_COLOURS
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Levels, at_least_two, role_of, shown_sides
from coolerdiff.units import format_bp

# The space between two pileups, as a share of their side.
_GAP = 0.08


def pileup(result: PathLike | ResultFolder, ax: Axes | None = None, *, levels: Levels = ()) -> Axes:
    """The mean map around the gained, the lost and the other loops: each side, and their ratio.

    Parameters
    ----------
    result
        A result or its folder. It need not have normalized maps.
    ax
        Where to draw; by default on a new pyplot figure.
    levels
        The levels of ``--test`` to draw; by default all, up to eight.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.pileup("out/").figure.savefig("pileup.pdf")
    """
    folder = open_result(result)
    require_findings(folder, "loops")
    ax, table = axis(ax), folder.pileups().query("n_loops > 0")
    if table.empty:
        marks.say_empty(ax, "No loops were tested")
        return ax
    columns = {
        f"oe_{role_of(folder, own) or 'level_' + own['name']}": own
        for own in shown_sides(folder, at_least_two(folder, levels))
    }
    if levels and not set(columns) <= set(table):
        raise InputError(f"{folder.path} has pileups of its first and last level only")
    columns = {name: own for name, own in columns.items() if name in table}
    rows, side, sides = {}, table["offset1"].nunique(), list(columns.values())
    for change, own in table.groupby("change", sort=False):
        means = own[list(columns)].to_numpy().T.reshape(-1, side, side)
        # A cell without reads gets the deepest colour, where a masked one is grey.
        logs = np.log2(np.maximum(means, 2.0**-10))
        name = "not called" if change == "none" else change
        rows[f"{name}\n({own['n_loops'].iloc[0]:,})"] = *logs, logs[-1] - logs[0]
    centres = np.abs([panel[side // 2, side // 2] for panels in rows.values() for panel in panels])
    limit = float(np.clip(np.ceil(2 * np.nanmax(centres)) / 2, 1, 3))
    step = 1 + _GAP
    for row, panels in enumerate(rows.values()):
        for column, values in enumerate(panels):
            extent = (column * step, column * step + 1, row * step + 1, row * step)
            image = ax.imshow(values, CHANGE_COLOURS, extent=extent, interpolation="none")
            image.set_clim(-limit, limit)
    ax.set(xlim=(0, (len(sides) + 1) * step - _GAP), ylim=(len(rows) * step - _GAP, 0))
    names = [own["name"] if folder.levels else role_of(folder, own) for own in sides]
    names.append(f"{names[-1]} / {names[0]}")
    marks.name_ticks(ax, (step * np.arange(len(names)) + 0.5).tolist(), names)
    ax.set_yticks(step * np.arange(len(rows)) + 0.5, list(rows))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set_title(f"Within {format_bp(table['offset1'].max())} of loops")
    bar = ax.inset_axes((1.04, 0, 0.04, 1))
    ax.figure.colorbar(image, cax=bar, label="log2 observed / expected", ticks=[-limit, 0, limit])
    return ax

"""The pileups of loops."""

import numpy as np
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.heatmap import CHANGE_COLOURS
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES
from coolerdiff.units import format_bp

# The space between two pileups, as a share of their side.
_GAP = 0.08


def pileup(result: PathLike | ResultFolder, ax: Axes | None = None) -> Axes:
    """The mean map around the gained, the lost and the other loops: each side, and their ratio.

    Parameters
    ----------
    result
        A result or its folder. It need not have normalized maps.
    ax
        Where to draw; by default on a new pyplot figure.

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
    rows, side = {}, table["offset1"].nunique()
    for change, own in table.groupby("change", sort=False):
        means = own[[f"oe_{role}" for role in ROLES]].to_numpy().T.reshape(2, side, side)
        # A cell without reads gets the deepest colour, where a masked one is grey.
        reference, test = np.log2(np.maximum(means, 2.0**-10))
        name = "not called" if change == "none" else change
        rows[f"{name}\n({own['n_loops'].iloc[0]:,})"] = reference, test, test - reference
    centres = np.abs([panel[side // 2, side // 2] for panels in rows.values() for panel in panels])
    limit = float(np.clip(np.ceil(2 * np.nanmax(centres)) / 2, 1, 3))
    step = 1 + _GAP
    for row, panels in enumerate(rows.values()):
        for column, values in enumerate(panels):
            extent = (column * step, column * step + 1, row * step + 1, row * step)
            image = ax.imshow(values, CHANGE_COLOURS, extent=extent, interpolation="none")
            image.set_clim(-limit, limit)
    ax.set(xlim=(0, 3 * step - _GAP), ylim=(len(rows) * step - _GAP, 0))
    ax.set_xticks(step * np.arange(3) + 0.5, [*ROLES, "test / reference"])
    ax.set_yticks(step * np.arange(len(rows)) + 0.5, list(rows))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set_title(f"Within {format_bp(table['offset1'].max())} of loops")
    bar = ax.inset_axes((1.04, 0, 0.04, 1))
    ax.figure.colorbar(image, cax=bar, label="log2 observed / expected", ticks=[-limit, 0, limit])
    return ax

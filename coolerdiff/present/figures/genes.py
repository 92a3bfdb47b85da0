"""The figure of genes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.style import GAINED, INK, LOST, MUTED, PALETTE
from coolerdiff.result.folder import ResultFolder

_NAMED = 10
# The room that a letter of a name takes, and a line, as parts of the axes.
_LETTER, _LINE = 0.009, 0.055


def genes(result: PathLike | ResultFolder, ax: Axes | None = None) -> Axes:
    """Each tested gene's score along the genome, with the leading genes of the first loci named.

    Parameters
    ----------
    result
        A result or its folder.
    ax
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> coolerdiff.plot.genes("out/")
    """
    folder = open_result(result)
    require_findings(folder, "genes")
    table, ax = folder.genes(), axis(ax)
    ax.set_title("Change at each promoter")
    if "change" in table:  # Formats 1 and 2 did not test genes.
        table = table[table["change"] != "untested"]
    if table.empty:
        marks.say_empty(ax, "No gene was tested")
        return ax
    present = set(table["chrom"].unique())
    sizes = pd.Series({name: bp for name, bp in folder.chromsizes.items() if name in present})
    table = table.assign(x=table["chrom"].map(sizes.cumsum() - sizes) + table["tss"])
    marks.scale(ax, "y", 0, 1.3 * max(table["score"].max(), 1), False)
    ax.set(ylabel="score")
    if len(sizes) > 1:
        ax.set(xlim=(0, sizes.sum()), xlabel="chromosome")
        marks.chromosome_axis(ax, "x", list(sizes.index), np.r_[0, sizes.cumsum()])
    else:
        marks.scale(ax, "x", 0, sizes.sum(), False, lambda bp: f"{bp / 1e6:.9g}")
        ax.set(xlabel=f"{marks.label(sizes.index[0])} (Mb)")
    _draw_genes(ax, table)
    called = table[table["n_changes"] > 0]
    _name(ax, called.drop_duplicates("locus" if "locus" in table else "gene")[:_NAMED])
    return ax


def _draw_genes(ax: Axes, table: pd.DataFrame) -> None:
    what = table.get("what", table["compartment_change"].str.replace("_", " ")).astype(str)
    called = table["n_changes"] > 0
    to_a, to_b = (called & what.str.match(f"(more|. to) {side}") for side in "AB")
    size = float(np.clip(7 - 1.1 * np.log10(len(table) + 1), 2, 5))
    for label, colour, own in (
        ("not called", MUTED, ~called),
        ("other change", PALETTE[1], called & ~to_a & ~to_b),
        ("towards A", GAINED, to_a),
        ("towards B", LOST, to_b),
    ):
        if n := int(own.sum()):
            x, y, text = table["x"][own], table["score"][own], f"{label} ({n:,})"
            dots = ax.plot(x, y, "o", color=colour, ms=size, mew=0, label=text)
            dots[0].set(alpha=0.8, rasterized=n > 300, clip_on=False)
    marks.add_legend(ax)


def _name(ax: Axes, leaders: pd.DataFrame) -> None:
    """Above its dot, unless the name of a better one is in the way."""
    taken: list[tuple[float, float, float]] = []
    for row in leaders.itertuples():
        name = marks.label(row.gene)
        x, y = (ax.transScale + ax.transLimits).transform((row.x, row.score))
        half = _LETTER * len(name) / 2
        x = np.clip(x, half, 1 - half)
        if all(abs(x - a) > half + room or abs(y - b) > _LINE for a, b, room in taken):
            taken.append((x, y, half))
            style = {"ha": "center", "size": 8, "style": "italic", "color": INK}
            ax.text(x, y + 0.02, name, style, transform=ax.transAxes)

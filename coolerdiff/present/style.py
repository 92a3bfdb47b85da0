"""The look that all figures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from coolerdiff.present.settings import DPI
from coolerdiff.result.tables import DIFFERS, Table

GAINED, LOST, INK, MUTED = "#c5302c", "#2166ac", "#1f2933", "#9aa5b1"
# Of a row that rose and also fell.
TURNED = "#7b3294"
CALL_COLOURS = {"gained": GAINED, "lost": LOST, DIFFERS: TURNED}
# Okabe and Ito's colours, which stay distinct under colour blindness.
PALETTE = ("#009e73", "#e69f00", "#0072b2", "#cc79a7", "#56b4e9", "#d55e00", "#000000")

_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#52606d",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Left to itself, matplotlib measures every tick to place a title.
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "xtick.color": "#52606d",
    "ytick.color": "#52606d",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "coolerdiff",
}


@contextmanager
def drawing() -> Iterator[None]:
    """Make and save figures inside this block. The user's matplotlibrc has no say there."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        defaults: dict[Any, Any] = dict(dict.items(matplotlib.rcParamsDefault))
        del defaults["backend"], defaults["interactive"]
        matplotlib.rcParams.update(defaults | _SETTINGS)
        yield


class PaperFigure(Figure):
    """It is saved as ``coolerdiff plot`` saves it: with text that can be edited, and uncut."""

    def savefig(self, *args: Any, **options: Any) -> None:
        usual: dict[str, Any] = {"dpi": DPI, "bbox_inches": "tight"}
        with drawing():
            super().savefig(*args, **usual | options)


def word_colours(table: Table) -> dict[str, str]:
    """For a table's rise, its fall, and both."""
    return dict(zip((*table.words[:2], DIFFERS), CALL_COLOURS.values(), strict=True))


def level_colours(n: int) -> list[str]:
    """Two sides are green and orange. More levels run from dark to light, in their order."""
    if n <= 2:
        return list(PALETTE[:n])
    return [to_hex(own) for own in matplotlib.colormaps["viridis"](np.linspace(0, 0.9, n))]


def literal(text: object) -> str:
    """A name as a label, kept from being read as a formula between dollar signs."""
    return str(text).replace("$", r"\$")

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from coolerdiff.errors import InputError
from coolerdiff.present.settings import DPI, LEVEL_TABLES, PANELS
from coolerdiff.result.tables import PLOTS

_range = click.option(
    "--range", "region", metavar="RANGE", help="Draw this range, such as chr5 or chr5:10M-30M."
)
_levels = click.option(
    "--levels", metavar="LIST", help="The levels to draw.  [default: up to eight]"
)
_pair = click.option(
    "--levels", metavar="FROM,TO", help="Draw the change between these two levels."
)
_resolution = click.option(
    "-r", "--resolution", metavar="BP", help="The bin size.  [default: the one with the most calls]"
)


@click.group(short_help="Draw a figure of a result, as PDF, PNG or SVG.")
def plot() -> None:
    """Draw a figure of a result folder. The ending of the output chooses PDF, PNG or SVG."""


_LOCUS_ONLY = ("gene", "viewpoint", "tracks", "peaks", "arcs", "genes", "colors", "max_dist")


def _map_kind(options: dict[str, Any]) -> str:
    """Squares or triangles. The options of the other are taken out."""
    if not (options.pop("triangle") or any(options[name] for name in _LOCUS_ONLY)):
        for name in _LOCUS_ONLY:
            del options[name]
        return "map"
    if options.pop("region2"):
        raise InputError("--range2 is for square maps; a triangle has one range")
    return "locus"


def _figure(kind: str, summary: str, *own: Callable[..., Any]) -> None:
    def command(**options: Any) -> None:
        from coolerdiff.plot import save

        save(_map_kind(options) if kind == "map" else kind, **options)

    show = click.option(
        "--show",
        multiple=True,
        type=click.Choice(panels := PANELS.get("map" if kind == "locus" else kind, ())),
        help="Draw only this panel. Repeat it for several.",
    )
    parameters = [
        click.argument("result", type=click.Path(path_type=Path)),
        click.option(
            "-o",
            "--output",
            required=True,
            type=click.Path(path_type=Path),
            help="The .pdf, .png or .svg file to write.",
        ),
        *([show] if panels else []),
        *own,
        *([] if kind.replace("-", "_") in (*PLOTS, "bait") else [_resolution]),
        click.option("--dpi", default=DPI, show_default=True, help="Dots per inch."),
        click.option("-f", "--force", is_flag=True, help="Replace the file if it exists."),
    ]
    for parameter in reversed(parameters):
        command = parameter(command)
    plot.command(kind, help=summary)(command)


_figure("md", "Fold change against distance, before and after normalization.", _range, _pair)
_figure(
    "levels",
    "What changed under --test, across the levels.",
    click.option(
        "--table",
        type=click.Choice(LEVEL_TABLES),
        default="pixels",
        show_default=True,
        help="The table whose changed rows are drawn.",
    ),
    _levels,
)
_figure(
    "bait",
    "One bait of `chicago compare`, with the two sides mirrored.",
    click.option(
        "--bait",
        metavar="ID|NAME",
        help="The bait to draw.  [default: that of the strongest change]",
    ),
    click.option(
        "--flank",
        metavar="BP",
        help="How far to look to each side.  [default: as far as its changes]",
    ),
)
_figure("volcano", "Significance against fold change.", _range)
_figure("decay", "Each sample's mean count against distance.", _levels)
for _, _plot in PLOTS.values():
    _own = [_range] * _plot.ranged + [_pair if _plot.name == "trans" else _levels] * _plot.levelled
    _figure(_plot.name.replace("_", "-"), _plot.summary, *_own)


def _files(name: str, text: str) -> Callable[..., Any]:
    """The option of files that may have a name. It can be repeated."""
    variable = name.removesuffix("s") + "s"
    return click.option(f"--{name}", variable, multiple=True, metavar="[NAME=]FILES", help=text)


_MAPS = (
    _range,
    _levels,
    click.option(
        "--limit",
        type=float,
        help="The log2 fold change at the ends of the colour scale.  [default: from the data]",
    ),
    click.option("--cmap", metavar="NAME", help="A matplotlib colour map for the contacts."),
    click.option(
        "--outline/--no-outline", default=True, show_default=True, help="Box the called regions."
    ),
)
_LOCUS = (
    click.option("--gene", metavar="NAME", help="Draw around this gene, and its contacts."),
    click.option(
        "--viewpoint", metavar="GENE|POSITION", help="Draw its contacts, as a virtual 4C."
    ),
    _files("track", "bigWig files. Those of one name share a scale: CTCF=wt.bw,ko.bw."),
    _files("peaks", "Peaks or other intervals."),
    _files("arcs", "A BEDPE file, drawn as arcs."),
    click.option("--genes", metavar="FILE", help="The genes to draw.  [default: the result's]"),
    click.option(
        "--color",
        "colors",
        multiple=True,
        metavar="NAME=COLOR",
        help="The colour of a level, or of a name's files.",
    ),
    click.option(
        "--max-dist",
        metavar="BP",
        help="Cut the triangles off at this distance.  [default: half the range, or less]",
    ),
)
_figure(
    "locus",
    "The maps as triangles, above the loops, tracks and genes of a gene or a range.",
    *_MAPS,
    *_LOCUS,
)
_figure(
    "map",
    "Square heatmaps of each side and of the change.\n\nWithout --range, of the strongest region. "
    "An option of `plot locus` draws that figure.",
    *_MAPS,
    click.option(
        "--range2",
        "region2",
        metavar="RANGE",
        help="The range of the columns.  [default: that of the rows]",
    ),
    click.option("--triangle", is_flag=True, help="Draw as `plot locus` does."),
    *_LOCUS,
)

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
_resolution = click.option(
    "-r", "--resolution", metavar="BP", help="The bin size.  [default: the one with the most calls]"
)


@click.group(short_help="Draw a figure of a result, as PDF, PNG or SVG.")
def plot() -> None:
    """Draw a figure of a result folder. The ending of the output chooses PDF, PNG or SVG."""


def _map_kind(options: dict[str, Any]) -> str:
    """Squares or triangles. The options of the other are taken out."""
    if not (options.pop("triangle") or options["tracks"] or options["max_dist"]):
        del options["tracks"], options["max_dist"]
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
        type=click.Choice(PANELS.get(kind, ())),
        help="Draw only this panel. Repeat it for several.  [default: all]",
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
        *([show] if kind in PANELS else []),
        *own,
        *([] if kind.replace("-", "_") in (*PLOTS, "bait") else [_resolution]),
        click.option("--dpi", default=DPI, show_default=True, help="Dots per inch."),
        click.option("-f", "--force", is_flag=True, help="Replace the file if it exists."),
    ]
    for parameter in reversed(parameters):
        command = parameter(command)
    plot.command(kind, help=summary)(command)


_figure("md", "Fold change against distance, before and after normalization.", _range)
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
_figure("decay", "Each sample's mean count against distance.")
for _, _plot in PLOTS.values():
    _figure(_plot.name.replace("_", "-"), _plot.summary, *[_range] * _plot.ranged)
_figure(
    "map",
    "Heatmaps of both sides and their difference.\n\nWithout --range, of the strongest region.",
    _range,
    click.option(
        "--range2",
        "region2",
        metavar="RANGE",
        help="The range of the columns.  [default: that of the rows]",
    ),
    click.option(
        "--limit",
        type=float,
        help="The log2 fold change at the ends of the colour scale.  [default: from the data]",
    ),
    click.option(
        "--outline/--no-outline", default=True, show_default=True, help="Box the called regions."
    ),
    click.option("--triangle", is_flag=True, help="Stack the maps above the tracks and genes."),
    click.option(
        "--track",
        "tracks",
        multiple=True,
        type=click.Path(path_type=Path),
        help="Draw this bigWig below the triangles. Repeat it for several.",
    ),
    click.option(
        "--max-dist",
        metavar="BP",
        help="Cut the triangles off at this distance.  [default: half the range]",
    ),
)

from pathlib import Path
from typing import Any

import click


@click.command(short_help="Write one HTML file of a result, to send to a colleague.")
@click.argument("result", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The .html to write."
)
@click.option(
    "--range", "region", multiple=True, metavar="RANGE", help="Add the maps of this range."
)
@click.option("--gene", multiple=True, metavar="NAME", help="Add the maps around this gene.")
@click.option("-f", "--force", is_flag=True, help="Replace the file if it exists.")
def share(result: Path, output: Path, **options: Any) -> None:
    """Write RESULT as one page under 20 MB, which opens with no Python and no server.

    Any gene or place can be searched in it. It has the maps around the leading changes, and
    around each --range and --gene.

    \b
      coolerdiff share out/ -o result.html --gene SOX2 --range chr8:127M-129M
    """
    from coolerdiff.sharing.run import share as run

    size = run(result, output, **options).stat().st_size
    click.echo(f"Wrote {output} ({size / 1e6:.1f} MB). Any web browser opens it.")

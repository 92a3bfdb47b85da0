from pathlib import Path
from typing import Any

import click

from coolerdiff.higlass.settings import HOST, LAYOUTS, PORT


@click.command(short_help="Show a result in HiGlass.")
@click.argument("result", type=click.Path(path_type=Path))
@click.option(
    "-r",
    "--resolution",
    metavar="BP",
    help="The bin size of the calls, and the finest that the maps show.  "
    "[default: the one with the most calls]",
)
@click.option("--layout", type=click.Choice(LAYOUTS), help="The layout to open with.")
@click.option(
    "--levels", default="", metavar="LIST", help="The levels to show.  [default: up to eight]"
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help=f"The port on {HOST}.  [default: {PORT}, or a free one]",
)
@click.option(
    "--offline", is_flag=True, help="Serve HiGlass itself too, from a cache that npm fills once."
)
@click.option("--browser", is_flag=True, help="Open the address in the web browser.")
@click.option(
    "--token/--no-token",
    default=True,
    show_default=True,
    help="Put a secret into the address, so that this machine's other users cannot open it.",
)
def view(result: Path, **options: Any) -> None:
    """Show the folder RESULT in HiGlass, at an address on this machine, until Ctrl-C."""
    from coolerdiff.higlass import server

    server.view(result, **options)

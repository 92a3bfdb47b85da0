import os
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
    help="Of the calls, and the finest of the maps.  [default: the one with the most calls]",
)
@click.option("--layout", type=click.Choice(LAYOUTS), help="The layout to open with.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help=f"Port on {HOST}.  [default: {PORT}, or a free one]",
)
@click.option(
    "--offline", is_flag=True, help="Serve HiGlass itself too, from a cache that npm fills once."
)
@click.option("--browser", is_flag=True, help="Open the address in the web browser.")
def view(result: Path, **options: Any) -> None:
    """Show the folder RESULT in HiGlass, at an address on this machine, until Ctrl-C."""
    # clodius opens the maps itself, and HDF5 refuses a file that it cannot lock, as on Lustre.
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")
    from coolerdiff.higlass import server

    server.view(result, **options)

from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options


@click.command(short_help="Normalize any number of maps jointly, without a test.")
@click.argument("samples", nargs=-1, required=True)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The folder to write the new maps to."
)
@click.option(
    "--store",
    metavar="NAME",
    help="Add pixels/NAME and bins/NAME_weight to each input, at each resolution. HiGlass and "
    "cooltools read only `count`, so use -o for them. A name that is taken needs --force.",
)
@_options.names
@_options.settings_of("normalize")
def normalize(samples: tuple[str, ...], **options: Any) -> None:
    """Normalize SAMPLES jointly. Each is a .cool, an .mcool or a cooler URI."""
    from coolerdiff.comparison.normalize import normalize as run
    from coolerdiff.experiment.contrasts import as_list

    uris = [uri for listed in samples for uri in as_list(listed)]
    click.echo(run(uris, **_options.given(options)).summary())

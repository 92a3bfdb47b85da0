"""Options that several commands share."""

from pathlib import Path

import click

output_folder = click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="Folder to write."
)
force = click.option(
    "-f", "--force", is_flag=True, help="Replace an earlier output that coolerdiff made."
)

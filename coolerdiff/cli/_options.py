"""Options that several commands share."""

from pathlib import Path
from typing import Any

import click

output_folder = click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="Folder to write."
)
force = click.option(
    "-f", "--force", is_flag=True, help="Replace an earlier output that coolerdiff made."
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

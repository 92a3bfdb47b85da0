"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

output_folder = click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="Folder to write."
)
force = click.option(
    "-f", "--force", is_flag=True, help="Replace an earlier output that coolerdiff made."
)


def terms(command: Callable) -> Callable:
    """``--test``, ``--numeric`` and ``--labels``, which go with a sample sheet."""
    for option in (
        click.option("--labels", metavar="COLUMNS", help="Columns that name groups, as 1.1 may."),
        click.option("--numeric", metavar="COLUMNS", help="Columns that are amounts, as ages are."),
        click.option(
            "--test",
            "term",
            metavar="TERM",
            help="Instead of --contrast: any difference among a column's levels, its slope if it "
            "is numeric, or an interaction such as genotype:treatment.",
        ),
    ):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

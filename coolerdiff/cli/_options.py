"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

output_folder = click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The folder to write."
)
force = click.option(
    "-f", "--force", is_flag=True, help="Replace an earlier output that coolerdiff made."
)
contrasts = click.option(
    "--contrast",
    "contrasts",
    nargs=3,
    multiple=True,
    metavar="COLUMN REFERENCE TEST",
    help="Compare two levels of a column of the sheet. If you give this several times, each "
    "comparison gets a subfolder.",
)


def terms(command: Callable) -> Callable:
    """``--test``, ``--numeric`` and ``--labels``, which go with a sample sheet."""
    for option in (
        click.option(
            "--labels",
            metavar="COLUMNS",
            help="Read these columns of the sheet as names of groups.",
        ),
        click.option(
            "--numeric",
            metavar="COLUMNS",
            help="Read these columns of the sheet as numbers, such as days.",
        ),
        click.option(
            "--test",
            "term",
            metavar="TERM",
            help="In place of --contrast, test for any difference among a column's levels, for its "
            "slope if it is numeric, or for an interaction such as genotype:treatment.",
        ),
    ):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

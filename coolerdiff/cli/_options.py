"""Options that several commands share."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from coolerdiff.errors import flag
from coolerdiff.options import options_of
from coolerdiff.result.files import File
from coolerdiff.settings import Execution, Settings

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


names = click.option(
    "--names", metavar="LIST", help="The samples' names, in order.  [default: the files' names]"
)
design = click.option(
    "--design",
    metavar="FORMULA",
    help="What to allow for, such as '~ batch + condition'.  [default: only what is tested]",
)


def settings_of(name: str) -> Callable:
    """The options that the settings give to this command. One that is left out is None."""

    def decorate(command: Callable) -> Callable:
        for own in reversed(list(options_of(name, Settings, Execution))):
            kind, text, names = own.metadata["kind"], own.metadata["text"], [flag(own.name)]
            how: dict[str, Any] = {"metavar": kind} if isinstance(kind, str) else {"type": kind}
            if kind is bool:
                how = {"flag_value": not own.default}
                if own.default:
                    names, text = [f"--no-{own.name}"], f"Do not {text[0].lower()}{text[1:]}"
            elif name != "retest" or own.default is not None:
                shown = own.metadata["shown"] or own.default
                text += f"  [default: {shown}]" if shown else ""
            if isinstance(kind, tuple):
                how = {"type": click.Choice(kind, case_sensitive=False)}
            names = [*filter(None, [own.metadata["short"]]), *names, own.name]
            command = click.option(*names, default=None, help=text, **how)(command)
        return command

    return decorate


def show(results: Sequence[Any], output: Path) -> None:
    """Print each result's summary, and where to go on."""
    for result in results:
        folder = output if len(results) == 1 else output / result.path.name
        written = result.info["settings"]["report"]
        report = f"Report: {folder / File.REPORT}\n" if written else ""
        click.echo(
            f"\n{result.summary()}\n\n{report}Browse: coolerdiff view {shlex.quote(str(folder))}"
        )
    if len(results) > 1 and written:
        click.echo(f"\nAll contrasts: {output / File.REPORT}")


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

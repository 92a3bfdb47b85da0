import shlex
from pathlib import Path

import click

from coolerdiff.cli import _options
from coolerdiff.evaluation.settings import DEMO_FOLDER
from coolerdiff.result.files import File


@click.command(short_help="Simulate a small experiment, compare it, and say how to view it.")
@click.option(
    "-o",
    "--output",
    default=DEMO_FOLDER,
    show_default=True,
    type=click.Path(path_type=Path),
    help="The folder to write.",
)
@_options.force
def demo(output: Path, force: bool) -> None:
    """Simulate two replicates of two conditions, and compare them. Nothing is downloaded."""
    from coolerdiff.evaluation.demo import demo as run

    done = run(output, force=force)
    click.echo(
        f"\n{done.summary()}\n\nMaps and truth: {done.simulation.path}\n"
        f"Report: {output / File.REPORT}\nBrowse: coolerdiff view {shlex.quote(str(output))}"
    )

from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _fields, _options
from coolerdiff.evaluation.settings import OnReplicates, OnSimulated


@click.command(short_help="Measure what your maps can detect, or repeat the paper's experiment.")
@click.argument("first", metavar="[REP1]", required=False)
@click.argument("second", metavar="[REP2]", required=False)
@_options.output_folder
@_options.force
@_fields.options_of("resolutions", maps=OnReplicates, paper=OnSimulated)
def evaluate(output: Path, **options: Any) -> None:
    """Plant changes, and measure how well each normalization and test finds them.

    With two replicates, or one map that is split at random, the report says at which resolution,
    up to what distance and from what fold a change is found. With no map, this is the experiment
    of the HiCdiff paper. An option marked (maps) needs maps, and one marked (paper) must have none.

    \b
      coolerdiff evaluate wt1.mcool wt2.mcool -o power/
      coolerdiff evaluate -o paper/
    """
    from coolerdiff.evaluation.run import evaluate as run

    done = run(output=output, **_options.given(options))
    click.echo(f"{done.summary()}\n\nReport: {output / 'report.html'}")

import shlex
from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _fields, _options
from coolerdiff.evaluation.settings import DEFAULT_MODEL, MODELS


@click.command(short_help="Simulate Hi-C maps with known changes.")
@_options.output_folder
@_options.force
@click.option(
    "--model",
    type=click.Choice(list(MODELS), case_sensitive=False),
    help="realistic paints domains and loops, extrusion makes them with cohesin and CTCF, and "
    f"paper is the simulation of the HiCdiff paper.  [default: {DEFAULT_MODEL}]",
)
@_fields.options_of("resolution", **MODELS)
def simulate(output: Path, **options: Any) -> None:
    """Write .mcool files of two conditions, samples.tsv, and the changes in truth.bedpe.

    \b
      coolerdiff simulate -o sim/ --replicates 3 --cv 0.1
      coolerdiff simulate -o sim/ --chromsizes hg38.sizes -r 5kb --reads 500M --loops 5000
      coolerdiff simulate -o sim/ --model extrusion -r 10kb --plant ctcf_deleted=10
      coolerdiff simulate -o sim/ --model paper --fold 4
    """
    from coolerdiff.evaluation.simulation import simulate as run

    done = run(output, **_options.given(options))
    sides = (shlex.quote(",".join(map(str, side))) for side in (done.reference, done.test))
    click.echo(f"{done.summary()}\nCompare: coolerdiff compare {' '.join(sides)} -o out/")

from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options


@click.command(short_help="Ask another question of a result, without reading the maps again.")
@click.argument("result", type=click.Path(path_type=Path))
@_options.output_folder
@click.option(
    "--samples",
    metavar="SHEET",
    help="A new sheet for the same samples, as with their batches. Its paths are not read.",
)
@_options.design
@_options.contrasts
@_options.terms
@_options.settings_of("retest")
def retest(result: Path, output: Path, contrasts: tuple[Any, ...], **options: Any) -> None:
    """Test the measurements of RESULT again, and write a whole new result.

    Whatever you do not give stays as it was.

    \b
      coolerdiff retest out/ --fdr 0.01 --min-lfc loops=0.5,compartments=1 -o strict/
      coolerdiff retest out/ --contrast day 0 4 --design '~ batch + day' -o day4/
      coolerdiff retest out/ --genes genes.gtf.gz -o named/
    """
    from coolerdiff.comparison.retest import retest as run

    results = run(result, output, contrast=contrasts, **_options.given(options))
    _options.show(results if isinstance(results, list) else [results], output)

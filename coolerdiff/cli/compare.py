from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options


@click.command(short_help="Normalize two conditions jointly, and call what changed.")
@click.argument("reference", required=False)
@click.argument("test", required=False)
@_options.output_folder
@_options.names
@click.option(
    "--samples", metavar="SHEET", help="A sheet with the columns sample and path, and any others."
)
@_options.design
@_options.contrasts
@_options.terms
@_options.settings_of("compare")
def compare(output: Path, contrasts: tuple[tuple[str, str, str], ...], **options: Any) -> None:
    """Find what changed from REFERENCE to TEST.

    Each is a .cool, an .mcool or a cooler URI, or a comma-separated list of replicates.
    Fold changes are log2(TEST / REFERENCE).

    \b
      coolerdiff compare wt.mcool ko.mcool -o out/
      coolerdiff compare wt1.mcool,wt2.mcool ko1.mcool,ko2.mcool -o out/
      coolerdiff compare --samples samples.tsv --design '~ batch + condition' \\
                         --contrast condition wt ko -o out/
      coolerdiff compare --samples samples.tsv --test day --numeric day -o out/
    """
    from coolerdiff.comparison import api

    options = _options.given(options)
    single = {"reference", "names", "term"} & set(options)
    if len(contrasts) > 1 and "samples" in options and not single:
        results = api.compare_contrasts(contrasts=contrasts, output=output, **options)
    else:
        results = [api.compare(output=output, contrast=next(iter(contrasts), None), **options)]
    _options.show(results, output)

from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options


@click.command(short_help="Sum single cells into samples for compare.")
@click.argument("source", required=False, type=click.Path(path_type=Path))
@click.option(
    "--cells",
    metavar="TABLE",
    type=click.Path(path_type=Path),
    help="A table with a row for each cell: its name, and the columns of --by.",
)
@click.option("--by", metavar="COLUMNS", help="The columns whose values make a group.")
@click.option(
    "--split",
    type=int,
    metavar="N",
    help="Deal the cells of each group that has no replicate into N random pools. These measure "
    "the sampling of cells, and not how donors differ.",
)
@click.option(
    "--replicate",
    metavar="COLUMNS",
    help="The columns of --by that tell replicates apart.  "
    "[default: those called donor, batch, replicate or sample]",
)
@click.option("--seed", type=int, help="Decides the random pools.  [default: 0]")
@click.option(
    "-r",
    "--resolution",
    metavar="BP",
    help="The bin size.  [default: the finest that all cells can be summed to]",
)
@_options.output_folder
@_options.force
def pool(source: Path | None, cells: Path | None, **options: Any) -> None:
    """Write a cooler for each group of cells, and samples.tsv for compare.

    SOURCE is a .scool file, or a table with each cell's cooler in the column `path`.

    \b
      coolerdiff pool cells.scool --cells cells.tsv --by cell_type,donor -o pools/
      coolerdiff pool paths.tsv --by cell_type --split 3 -o pools/
    """
    if source is None:
        source, cells = cells, None
    if source is None:
        raise click.UsageError("give a .scool file, or a table with a path for each cell")
    from coolerdiff.cells.run import pool as run

    done = run(source, cells=cells, **_options.given(options))
    click.echo(done.summary())
    click.echo(f"Wrote {done.sheet}. Beside it, cells.tsv says what became of each cell.", err=True)

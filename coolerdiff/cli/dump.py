from pathlib import Path

import click


@click.command(short_help="Print the tested pixels of a result as TSV.")
@click.argument("result", type=click.Path(path_type=Path))
@click.option(
    "--range",
    "region",
    metavar="RANGE",
    help="Print only this range, such as chr5 or chr5:10M-30M.",
)
@click.option(
    "-r", "--resolution", metavar="BP", help="The bin size.  [default: the one with the most calls]"
)
def dump(result: Path, region: str | None, resolution: str | None) -> None:
    """Print the tested pixels of the folder RESULT, with the columns of its calls."""
    from coolerdiff.io.text.tables import append_table
    from coolerdiff.result.folder import ResultFolder

    with click.open_file("-", "wb") as stdout:
        for index, table in enumerate(ResultFolder(result).table_chunks(region, resolution)):
            append_table(table, stdout, header=index == 0)
        stdout.flush()

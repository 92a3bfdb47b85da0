from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options


@click.command(short_help="Convert .hic, HiC-Pro or sparse text to .mcool.")
@click.argument("source", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The .mcool.")
@click.option("-r", "--resolution", metavar="BP", help="Finest bin size.  [default: the file's]")
@click.option("--chrom", metavar="NAME", help="The chromosome of three-column text.")
@click.option(
    "--chromsizes", metavar="FILE", help="Names and lengths.  [default: up to the text's last bin]"
)
@click.option("--bins", metavar="BED", help="HiC-Pro's bins.  [default: beside the matrix]")
@_options.force
def convert(**options: Any) -> None:
    """Write the raw counts of SOURCE as a multi-resolution cooler.

    \b
    SOURCE is a Juicer .hic file, a HiC-Pro .matrix, or text (gzipped or not) with rows of
      start1 start2 count
      chrom start1 start2 count
      chrom1 start1 end1 chrom2 start2 end2 count
    """
    from coolerdiff.io.convert.run import convert as run

    click.echo(f"Wrote {run(**options)}", err=True)

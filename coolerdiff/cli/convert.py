from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options


@click.command(short_help="Convert .hic, HiC-Pro or text to .mcool.")
@click.argument("source", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The .mcool.")
@click.option("-r", "--resolution", metavar="BP", help="Finest bin size.  [default: the file's]")
@click.option("--chrom", metavar="NAME", help="The chromosome of text that names none.")
@click.option(
    "--chromsizes", metavar="FILE", help="Names and lengths.  [default: up to the text's last bin]"
)
@click.option("--bins", metavar="BED", help="HiC-Pro's bins.  [default: beside the matrix]")
@click.option("--assembly", metavar="NAME", help="The genome's name.  [default: the .hic file's]")
@_options.force
def convert(**options: Any) -> None:
    """Write the raw counts of SOURCE as a multi-resolution cooler.

    \b
    SOURCE is a Juicer .hic file, a HiC-Pro .matrix, a dense matrix, or text with rows of
      start1 start2 count
      chrom start1 start2 count
      chrom1 mid1 chrom2 mid2 count
      chrom1 start1 end1 chrom2 start2 end2 count
    """
    from coolerdiff.io.convert.run import convert as run

    click.echo(f"Wrote {run(**options)}", err=True)

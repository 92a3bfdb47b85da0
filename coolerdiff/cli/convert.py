from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options


@click.command(short_help="Convert .hic, HiC-Pro or text to .mcool.")
@click.argument("source", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    help="The .mcool file to write.",
)
@click.option(
    "-r",
    "--resolution",
    metavar="BP",
    help="The finest bin size to write.  [default: that of SOURCE]",
)
@click.option("--chrom", metavar="NAME", help="The chromosome, if the text does not name one.")
@click.option(
    "--chromsizes",
    metavar="FILE",
    help="A table of the chromosomes' names and lengths.  "
    "[default: each ends at its last bin with a contact]",
)
@click.option(
    "--bins", metavar="BED", help="The bins of a HiC-Pro matrix.  [default: the BED file beside it]"
)
@click.option(
    "--assembly", metavar="NAME", help="The name of the genome.  [default: that in the .hic file]"
)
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

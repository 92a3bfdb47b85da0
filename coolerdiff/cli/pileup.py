from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options
from coolerdiff.result.files import File


@click.command(
    short_help="Average the maps around your loops, sites or domains, and test each set."
)
@click.argument("result", type=click.Path(path_type=Path))
@click.argument("rows", metavar="[LIST]", required=False, type=click.Path(path_type=Path))
@_options.output_folder
@click.option(
    "--pairs-of",
    metavar="BED",
    type=click.Path(path_type=Path),
    help="In place of LIST, pair these sites with one another.",
)
@click.option(
    "--by",
    metavar="COLUMN",
    help="Make a set of each value of this column, or go by distance or by strand.",
)
@click.option("--rescale", is_flag=True, help="Stretch every row to one size, as for domains.")
@click.option("--flip", is_flag=True, help="Turn round the pictures of rows on the minus strand.")
@click.option(
    "-r",
    "--resolution",
    metavar="BP",
    help="Any bin size that the result was fitted at.  [default: the finest]",
)
@click.option(
    "--window",
    metavar="BP",
    help="How far a picture reaches to each side.  [default: 10 bins, or 20 for sites]",
)
@click.option(
    "--flank",
    metavar="BP",
    help="The margin around a pair's anchors that counts as its centre.  [default: up to 10 kb]",
)
@click.option("--min-dist", metavar="BP", help="For --pairs-of.  [default: 10 bins]")
@click.option("--max-dist", metavar="BP", help="For --pairs-of.  [default: 200 bins]")
@click.option("--fdr", type=float, help="The false discovery rate.  [default: that of the result]")
@click.option(
    "--maps",
    metavar="LIST",
    help="If the input maps have moved: their folder, or their paths in the order of the samples.",
)
@click.option("--chrom-alias", metavar="FILE", help="Match chromosomes by this table of names.")
@click.option(
    "--no-report", "report", flag_value=False, default=None, help="Write no report and no figures."
)
@_options.force
@click.option("-p", "--nproc", type=int, help="The number of cores to use.  [default: 1]")
def pileup(result: Path, rows: Path | None, output: Path, **options: Any) -> None:
    """Pile up the maps of RESULT around the rows of LIST, and test each set of rows as a whole.

    LIST is a BEDPE of pairs, in cis or in trans, or a BED of sites or domains. A list that was
    called in one side's maps looks stronger on that side, even if nothing changed.

    \b
      coolerdiff pileup out/ loops.bedpe --by class -o piles/
      coolerdiff pileup out/ --pairs-of ctcf.bed --by strand -o pairs/
      coolerdiff pileup out/ domains.bed --rescale -o domains/
    """
    from coolerdiff.sets.run import pileup as run

    piles = run(result, rows, output, **_options.given(options))
    written = f"\n\nReport: {output / File.REPORT}" * (options["report"] is None)
    click.echo(f"\n{piles.summary()}{written}")

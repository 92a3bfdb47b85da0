from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _options
from coolerdiff.result.files import File


@click.command(short_help="Test whether the folding changed with expression, peaks or tracks.")
@click.argument("result", type=click.Path(path_type=Path))
@click.option(
    "--expression",
    metavar="TABLE",
    help="The result of DESeq2, edgeR or limma, by symbol or by id. TABLE::NAME names the column "
    "of log2 fold changes.",
)
@click.option(
    "--fold-change",
    type=click.Choice(["test/reference", "reference/test"]),
    help="Which way round that table is.  [default: test/reference, unless its columns of samples "
    "show the reverse]",
)
@click.option(
    "--peaks",
    metavar="NAME=FILE[,FILE]",
    multiple=True,
    help="BED, narrowPeak or broadPeak: one file, or the reference's and the test side's. You may "
    "give this several times.",
)
@click.option(
    "--track", metavar="NAME=FILE[,FILE]", multiple=True, help="Likewise, bigWig or bedGraph."
)
@click.option(
    "--genes", metavar="FILE", help="An annotation.  [default: the result's genes, or its baits]"
)
@click.option("--chrom-alias", metavar="FILE", help="Other names of the chromosomes.")
@click.option(
    "--links/--no-links", default=True, help="Test each promoter with each peak within 1 Mb."
)
@click.option("--report/--no-report", default=True, help="Draw the figures and the report.")
@_options.output_folder
@_options.force
def relate(result: Path, output: Path, **options: Any) -> None:
    """Relate the changes in RESULT, of compare or chicago compare, to expression and binding.

    \b
      coolerdiff relate out/ --expression deseq2.tsv -o function/
      coolerdiff relate out/ --peaks CTCF=wt.narrowPeak,ko.narrowPeak --track ATAC=atac.bw -o ctcf/
    """
    from coolerdiff.relations.run import relate as run

    click.echo(run(result, output, **options).summary())
    if options["report"]:
        click.echo(f"\nReport: {output / File.REPORT}")

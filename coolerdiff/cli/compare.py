import shlex
from pathlib import Path
from typing import Any

import click

from coolerdiff.cli import _comparison, _options
from coolerdiff.cli._comparison import COUNT, HICDIFF
from coolerdiff.result.files import File
from coolerdiff.settings import ANALYSES


@click.command(short_help="Normalize two conditions jointly, and call what changed.")
@click.argument("reference", required=False)
@click.argument("test", required=False)
@_options.output_folder
@_options.force
@click.option("--samples", metavar="SHEET", help="A table of sample, path and covariates.")
@click.option("--design", metavar="FORMULA", help="Such as '~ batch + condition'.")
@click.option(
    "--contrast",
    "contrasts",
    nargs=3,
    multiple=True,
    metavar="COLUMN REFERENCE TEST",
    help="What to compare in the sheet. Given several times, each gets a subfolder.",
)
@_options.terms
@click.option("--genes", metavar="FILE", help="GTF, GFF3 or BED: name and rank the genes affected.")
@click.option(
    "--analyses",
    metavar="LIST",
    help=f"Some of {', '.join(ANALYSES)}.  [default: all that the maps can support]",
)
@click.option(
    "--at",
    metavar="LIST",
    help="Bin sizes of analyses, as in compartments=100kb,loops=5kb.  [default: by depth]",
)
@click.option(
    "--phasing-track",
    metavar="FILE",
    help="Tells A from B: a table, bedGraph or bigWig of GC or activity, or a FASTA.  "
    "[default: gene density, with --genes]",
)
@click.option("--window", metavar="BP", help="Size of the insulation diamond.  [default: 10 bins]")
@click.option(
    "--domains", metavar="BED", help="Domains to test.  [default: between the boundaries]"
)
@_comparison.fitting
@click.option(
    "--ignore-diags",
    type=int,
    help="Diagonals that are not tested.  "
    f"[default: {COUNT['ignore_diags']}; {HICDIFF['ignore_diags']} in the paper methods]",
)
@click.option(
    "--min-count",
    type=float,
    help=f"Least mean count a sample for a pixel to be tested.  [default: {COUNT['min_count']}; "
    "hicdiff: none; hiccompare: the 10th percentile]",
)
@click.option("--fdr", type=float, help=f"Largest q of a call.  [default: {COUNT['fdr']}]")
@click.option(
    "--min-lfc",
    type=float,
    help="count tests against log2 fold changes up to this; the paper methods require it.  "
    f"[default: {COUNT['min_lfc']}; hicdiff: 2 SD]",
)
@click.option("--alpha", type=float, help=f"hicdiff: p of a call.  [default: {HICDIFF['alpha']}]")
@click.option("--permutations", type=int, help="hicdiff: draws for each p.  [default: exact]")
@click.option(
    "--dispersion", type=float, help="count without replicates: rho.  [default: estimated]"
)
@click.option("--features", metavar="BEDPE", help="Also test these loops, each as one sum.")
@click.option("--flank", metavar="BP", help="Summed on each side of a feature.  [default: one bin]")
@click.option("--no-maps", is_flag=True, help="Do not write normalized/.")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@_comparison.execution
def compare(
    output: Path,
    contrasts: tuple[tuple[str, str, str], ...],
    no_maps: bool,
    no_report: bool,
    **options: Any,
) -> None:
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

    options = _options.given(options) | {"maps": not no_maps, "report": not no_report}
    single = {"reference", "names", "term"} & set(options)
    if len(contrasts) > 1 and "samples" in options and not single:
        results = api.compare_contrasts(contrasts=contrasts, output=output, **options)
    else:
        results = [api.compare(output=output, contrast=next(iter(contrasts), None), **options)]
    for result in results:
        folder = output if len(results) == 1 else output / result.path.name
        report = "" if no_report else f"Report: {folder / File.REPORT}\n"
        click.echo(
            f"\n{result.summary()}\n\n{report}Browse: coolerdiff view {shlex.quote(str(folder))}"
        )
    if len(results) > 1 and not no_report:
        click.echo(f"\nAll contrasts: {output / File.REPORT}")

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
@click.option(
    "--samples", metavar="SHEET", help="A sheet with the columns sample and path, and any others."
)
@click.option(
    "--design",
    metavar="FORMULA",
    help="What to allow for, such as '~ batch + condition'.  [default: only what is tested]",
)
@_options.contrasts
@_options.terms
@click.option(
    "--genes",
    metavar="FILE",
    help="Rank the genes of this GTF, GFF3, BED or other table by what changed at them.",
)
@click.option(
    "--analyses",
    metavar="LIST",
    help=f"Run only some of {', '.join(ANALYSES)}.  [default: all that the maps can support]",
)
@click.option(
    "--at",
    metavar="LIST",
    help="The bin sizes of analyses, as in compartments=100kb,loops=5kb.  "
    "[default: chosen from the depth of the maps]",
)
@click.option(
    "--phasing-track",
    metavar="FILE",
    help="Tell the A compartment from B by this table, bedGraph or bigWig of GC content or "
    "activity, by the density of these peaks, or by the genome's FASTA file.  "
    "[default: gene density, if you give --genes]",
)
@click.option(
    "--window",
    metavar="BP",
    help="How far the insulation score looks to each side.  [default: 10 bins]",
)
@click.option(
    "--domains",
    metavar="BED",
    help="Test these domains.  [default: those between the boundaries that are found]",
)
@_comparison.fitting
@click.option(
    "--ignore-diags",
    type=int,
    help="The number of diagonals, from the main one, that are not tested.  "
    f"[default: {COUNT['ignore_diags']}, or {HICDIFF['ignore_diags']} with a published method]",
)
@click.option(
    "--min-count",
    type=float,
    help="Test only pixels with a mean of at least this many reads per sample. By default, hicdiff "
    f"tests all, and hiccompare leaves out the lowest tenth.  [default: {COUNT['min_count']}]",
)
@click.option(
    "--fdr", type=float, help=f"The false discovery rate of the calls.  [default: {COUNT['fdr']}]"
)
@click.option(
    "--min-lfc",
    type=float,
    help="Call only changes that are larger than this, in log2. By default, hicdiff takes twice "
    f"the standard deviation of the changes.  [default: {COUNT['min_lfc']}]",
)
@click.option(
    "--alpha",
    type=float,
    help=f"With hicdiff, call p values below this.  [default: {HICDIFF['alpha']}]",
)
@click.option(
    "--permutations",
    type=int,
    help="With hicdiff, estimate each p value from this many random draws.  "
    "[default: compute it exactly]",
)
@click.option(
    "--dispersion",
    type=float,
    help="Without replicates, how much two libraries differ beyond counting noise, from 0 to 1.  "
    "[default: estimated from the maps]",
)
@click.option(
    "--features",
    metavar="BEDPE",
    help="Also test these loops, stripes or domains, each as one sum.",
)
@click.option(
    "--flank",
    metavar="BP",
    help="Add this margin to each side of a feature's anchors.  "
    "[default: one bin, or none if the anchor is wider than a bin]",
)
@click.option("--no-maps", is_flag=True, help="Do not write the normalized maps.")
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

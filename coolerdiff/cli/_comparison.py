"""The options that ``compare`` and ``normalize`` share."""

from collections.abc import Callable

import click

from coolerdiff.settings import METHODS, NORMALIZATIONS, Execution, Settings

COUNT, HICDIFF = METHODS["count"], METHODS["hicdiff"]


def _together(*options: Callable) -> Callable:
    def decorate(command: Callable) -> Callable:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


fitting = _together(
    click.option(
        "-r",
        "--resolutions",
        metavar="LIST",
        help="The bin sizes of the pixels, such as 10kb,50kb, or 10000N for a ladder from 10 kb. "
        "Any multiple of a stored size works.  [default: the finest with enough reads, and all "
        "coarser ones]",
    ),
    click.option(
        "--names", metavar="LIST", help="The samples' names, in order.  [default: the files' names]"
    ),
    click.option(
        "--method",
        type=click.Choice(list(METHODS), case_sensitive=False),
        default=Settings.method,
        show_default=True,
        help="count controls the false discovery rate and uses replicates. hicdiff and hiccompare "
        "are the published methods for two maps.",
    ),
    click.option(
        "--normalize",
        type=click.Choice(NORMALIZATIONS, case_sensitive=False),
        help="What to remove before the test. joint removes differences in depth, decay, the "
        "visibility of bins and copy number. given divides by the sheet's size_factor alone.  "
        f"[default: {COUNT['normalize']}, or {HICDIFF['normalize']} with a published method]",
    ),
    click.option(
        "--view",
        metavar="BED",
        help="Use only these stretches, such as arms, and normalize each alone.",
    ),
    click.option(
        "--blacklist", metavar="BED", help="Leave out every bin that these intervals touch."
    ),
    click.option(
        "--chrom-alias",
        metavar="FILE",
        help="Match chromosomes between the maps and all other files by this table, which has the "
        "names of one chromosome in each row, as UCSC's chromAlias.txt.",
    ),
    click.option(
        "--circular",
        metavar="LIST",
        help="Measure distance round the origin of these chromosomes.  "
        "[default: the small ones whose maps look circular]",
    ),
    click.option(
        "--max-dist",
        metavar="BP",
        help="Test only contacts up to this distance. The published methods also fit only "
        "those.  [default: no limit]",
    ),
    click.option(
        "--span",
        type=float,
        help="The share of the pixels in each window of a published method's loess fit.  "
        "[default: chosen by cross-validation]",
    ),
    click.option(
        "--include-zeros",
        is_flag=True,
        help="With a published method, keep the pixels that are empty in one map.",
    ),
)

execution = _together(
    click.option(
        "-p",
        "--nproc",
        default=Execution.nproc,
        show_default=True,
        help="The number of cores to use.",
    ),
    click.option(
        "-c",
        "--chunksize",
        default=Execution.chunksize,
        show_default=True,
        help="The number of pixels that are read at a time.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."),
    click.option("--resume", is_flag=True, help="Reuse the finished work of a killed run."),
)

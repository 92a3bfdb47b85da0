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
        help="Such as 10000, 10kb,50kb, or 10000N for a ladder. Multiples of a stored size are "
        "summed up.  [default: the finest with enough reads, and all coarser]",
    ),
    click.option("--names", metavar="LIST", help="Sample names, in order.  [default: file stems]"),
    click.option(
        "--method",
        type=click.Choice(list(METHODS), case_sensitive=False),
        default=Settings.method,
        show_default=True,
        help="count is calibrated. The others are the published methods, for two maps.",
    ),
    click.option(
        "--normalize",
        type=click.Choice(NORMALIZATIONS, case_sensitive=False),
        help="What to remove: joint is depth, distance and bin effects; given is the sheet's "
        "size_factor alone.  "
        f"[default: {COUNT['normalize']}; {HICDIFF['normalize']} in the paper methods]",
    ),
    click.option("--view", metavar="BED", help="Regions that are each fitted alone."),
    click.option("--blacklist", metavar="BED", help="Bins to leave out."),
    click.option(
        "--circular",
        metavar="LIST",
        help="Chromosomes whose distance runs round the origin.  [default: those that look so]",
    ),
    click.option(
        "--max-dist", metavar="BP", help="Test only this far out; paper methods fit only there."
    ),
    click.option("--span", type=float, help="Paper methods: the loess span.  [default: by GCV]"),
    click.option(
        "--include-zeros", is_flag=True, help="Paper methods: keep pixels that are 0 in one map."
    ),
)

execution = _together(
    click.option(
        "-p", "--nproc", default=Execution.nproc, show_default=True, help="Number of processes."
    ),
    click.option(
        "-c",
        "--chunksize",
        default=Execution.chunksize,
        show_default=True,
        help="Pixels read at a time.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--resume", is_flag=True, help="Reuse the finished work of a killed run."),
)

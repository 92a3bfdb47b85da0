import shlex
from pathlib import Path
from typing import Any

import click

from coolerdiff.chicago import settings
from coolerdiff.cli._options import contrasts, force, given, output_folder, terms
from coolerdiff.result.files import File

_PATH = click.Path(path_type=Path)
_DEFAULTS = settings.Settings()

_settings_file = click.option(
    "--settings",
    type=_PATH,
    metavar="FILE",
    help="A CHiCAGO settings file, with a name and a value on each line.",
)


def _design_option(flag: str, name: str, meaning: str) -> Any:
    default = _DEFAULTS.named()[name]
    if name in settings.FOUR_CUTTER:
        default = f"{default}, or {settings.FOUR_CUTTER[name]} for a four-base cutter"
    return click.option(flag, name, metavar="BP", help=f"{meaning} ({name}).  [default: {default}]")


@click.group(short_help="Capture Hi-C: call interactions, audit a run, or compare conditions.")
def chicago() -> None:
    """Call capture Hi-C interactions by the CHiCAGO model, audit a run, or compare conditions."""


@chicago.command(short_help="Write the npb, nbpb and poe files.")
@click.argument("rmap", type=_PATH)
@click.argument("baitmap", type=_PATH)
@output_folder
@_settings_file
@_design_option("--min-frag-len", "minFragLen", "The shortest other end")
@_design_option("--max-frag-len", "maxFragLen", "The longest other end")
@_design_option("--max-dist", "maxLBrownEst", "The range in which the background is fitted")
@_design_option("--bin-size", "binsize", "The width of the distance bins")
@click.option("--keep-adjacent", is_flag=True, help="Count the fragments next to a bait too.")
@force
def design(
    rmap: Path, baitmap: Path, output: Path, keep_adjacent: bool, force: bool, **options: Any
) -> None:
    """Write a design folder for RMAP and BAITMAP, which `call` and R Chicago both accept."""
    from coolerdiff.chicago import designing
    from coolerdiff.chicago.formats.settings_file import given_settings

    chosen = given_settings(options.pop("settings"))
    chosen |= given(options)
    if keep_adjacent:
        chosen["removeAdjacent"] = False
    designing.design(rmap, baitmap, output, settings=chosen, force=force)


@chicago.command(short_help="Call interactions.")
@click.argument("counts", nargs=-1, required=True)
@click.option(
    "--design",
    required=True,
    type=_PATH,
    metavar="DIR",
    help="The folder with the rmap and the baitmap.",
)
@output_folder
@_settings_file
@click.option(
    "--names",
    metavar="A,B,...",
    help="The replicates' names, in order.  [default: the files' names]",
)
@click.option(
    "--weights",
    default=settings.WEIGHTS,
    show_default=True,
    metavar="default|fit|FILE",
    help="Take the distance weights from the settings, fit them to the replicates, or read "
    "them from another settings file.",
)
@click.option(
    "--bait-bait",
    type=click.Choice(settings.BAIT_BAIT_CHOICES),
    default=settings.BAIT_BAIT,
    show_default=True,
    help="Export each direction of a pair of baits with its own score, the higher or the lower.",
)
@click.option(
    "--cutoff",
    default=settings.CUTOFF,
    show_default=True,
    help="Export the pairs with at least this score.",
)
@click.option(
    "--seed",
    type=int,
    help="The seed for the random subsets of baits that give the dispersion.  "
    f"[default: brownianNoise.seed, or {settings.SEED}]",
)
@click.option("--tsv", is_flag=True, help="Write the full tables as text too.")
@force
def call(counts: tuple[str, ...], names: str | None, **options: Any) -> None:
    """Call interactions in the merged replicates COUNTS, and in each alone.

    A replicate is a chinput file, gzipped or not, or a cooler whose bins are the rmap's fragments.
    """
    from coolerdiff.chicago import calling

    calling.call(counts, names=None if names is None else names.split(","), **options)


@chicago.command(short_help="Find the peaks that differ between conditions.")
@click.argument("reference", required=False)
@click.argument("test", required=False)
@click.option(
    "--design",
    type=_PATH,
    metavar="DIR",
    help="The folder with the rmap and the baitmap. A folder of `call` brings its own.",
)
@output_folder
@_settings_file
@click.option(
    "--names", metavar="LIST", help="The samples' names, in order.  [default: the files' names]"
)
@click.option(
    "--samples", metavar="SHEET", help="A sheet with the columns sample and path, and any others."
)
@click.option(
    "--formula",
    metavar="FORMULA",
    help="What to allow for, such as '~ donor + cell'.  [default: only what is tested]",
)
@contrasts
@terms
@click.option(
    "--fdr", default=settings.FDR, show_default=True, help="The false discovery rate of the calls."
)
@click.option(
    "--min-lfc", default=0.0, help="Call only changes that are larger than this, in log2."
)
@click.option(
    "--min-count",
    type=float,
    default=settings.MIN_COUNT,
    show_default=True,
    help="Test only peaks with a mean of at least this many reads per sample.",
)
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@force
def compare(
    output: Path, contrasts: tuple[tuple[str, str, str], ...], no_report: bool, **options: Any
) -> None:
    """Find the peaks of each bait that changed from REFERENCE to TEST.

    Each is a chinput file, a cooler whose bins are the rmap's fragments or a folder of `call`, or
    a comma-separated list of replicates. Fold changes are log2(TEST / REFERENCE).

    \b
      coolerdiff chicago compare a1.chinput,a2.chinput b1.chinput,b2.chinput \\
                                 --design design/ -o out/
      coolerdiff chicago compare cd4_run/ mono_run/ -o out/
      coolerdiff chicago compare --samples sheet.tsv --formula '~ donor + cell' \\
                                 --contrast cell CD4 Mono --design design/ -o out/
    """
    from coolerdiff.chicago.comparing import api

    options = given(options) | {"output": output, "report": not no_report}
    if (
        len(contrasts) > 1
        and "samples" in options
        and not {"reference", "names", "term"} & set(options)
    ):
        results = api.compare_contrasts(contrasts=contrasts, **options)
    else:
        results = [api.compare(contrast=next(iter(contrasts), None), **options)]
    for result in results:
        folder = output if len(results) == 1 else output / result.path.name
        report = "" if no_report else f"Report: {folder / File.REPORT}\n"
        click.echo(
            f"\n{result.summary()}\n\n{report}Browse: coolerdiff view {shlex.quote(str(folder))}"
        )


@chicago.command(short_help="Check a run, or a cohort of runs.")
@click.argument("run", required=False, type=_PATH)
@click.option(
    "--replicate",
    "replicates",
    multiple=True,
    type=_PATH,
    metavar="RUN",
    help="The run of one replicate alone. Give this once per replicate, unless RUN is a folder "
    "of `call`, which holds its own.",
)
@click.option(
    "--cohort",
    type=_PATH,
    metavar="SHEET",
    help="Audit all runs of this sheet. It has the columns sample and run, and may have "
    "replicates and design.",
)
@click.option(
    "--design", type=_PATH, metavar="DIR", help="The folder with the rmap and the baitmap."
)
@output_folder
@_settings_file
@click.option(
    "--simulations",
    default=settings.SIMULATIONS,
    show_default=True,
    help="The number of simulations behind the p value of each distance bin.",
)
@click.option(
    "--seed", default=settings.SEED, show_default=True, help="The seed of the simulations."
)
@force
def audit(
    run: Path | None, replicates: tuple[Path, ...], cohort: Path | None, **options: Any
) -> None:
    """Check how well CHiCAGO's model, threshold and weights suit RUN, and write a report.

    RUN is a folder of `call`, an .Rds or .RDa file of R Chicago, or its full table as text or
    Parquet. An ibed file or a peak matrix allows only a few checks.
    """
    if (run is None) == (cohort is None) or (cohort and replicates):
        raise click.UsageError("give either RUN, with any --replicate, or --cohort")
    from coolerdiff import chicago as api

    if cohort:
        api.audit_cohort(cohort, **options)
    elif run:
        api.audit(run, replicates=replicates, **options)

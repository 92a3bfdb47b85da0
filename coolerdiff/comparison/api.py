"""``compare`` and ``compare_contrasts``, as Python users call them."""

import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from coolerdiff.comparison.result import Result
from coolerdiff.comparison.run import run_comparison
from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Experiment, Maps, from_lists
from coolerdiff.experiment.study import read_study
from coolerdiff.io.text.reader import TableLike
from coolerdiff.plan.inputs import Inputs
from coolerdiff.settings import Execution, Resolutions, Settings, split_options


def compare(
    reference: Maps | None = None,
    test: Maps | None = None,
    output: PathLike | None = None,
    *,
    names: Sequence[str] | str | None = None,
    samples: TableLike | None = None,
    design: str | None = None,
    contrast: Sequence[str] | None = None,
    term: str | None = None,
    numeric: Sequence[str] | str | None = None,
    labels: Sequence[str] | str | None = None,
    resolutions: Resolutions | None = None,
    analyses: Sequence[str] | str | None = None,
    at: Mapping[str, int | str] | str | None = None,
    genes: TableLike | None = None,
    phasing_track: TableLike | None = None,
    window: int | str | None = None,
    domains: TableLike | None = None,
    method: str = Settings.method,
    normalize: str | None = None,
    view: TableLike | None = None,
    blacklist: TableLike | None = None,
    chrom_alias: TableLike | None = None,
    circular: Sequence[str] | str | None = None,
    max_dist: int | str | None = None,
    span: float | None = None,
    include_zeros: bool | None = None,
    ignore_diags: int | None = None,
    min_count: float | None = None,
    fdr: float | None = None,
    alpha: float | None = None,
    min_lfc: float | None = None,
    dispersion: float | None = None,
    permutations: int | None = None,
    features: TableLike | None = None,
    flank: int | str | None = None,
    maps: bool = Settings.maps,
    report: bool = Settings.report,
    force: bool = Execution.force,
    resume: bool = Execution.resume,
    nproc: int = Execution.nproc,
    chunksize: int = Execution.chunksize,
    scheduler: Any = None,
) -> Result:
    """Normalize Hi-C maps jointly, and find what changed from the reference to the test side.

    An option that is None has the default of the method, which ``coolerdiff compare -h`` gives.

    Parameters
    ----------
    reference, test
        A path, a cooler URI or a ``cooler.Cooler``, or a list of them for replicates.
        Fold changes are log2(test / reference).
    output
        The folder to write. Without it, the files last as long as the result; see ``Result.save``.
    names
        Names for the samples, the reference ones first. By default, the files' stems.
    samples, design, contrast
        Instead of the two sides: a sample sheet; a formula such as ``"~ batch + condition"``;
        and a column of the sheet with its reference and test level.
    term
        Instead of ``contrast``, as ``--test`` on the command line: a column, for any difference
        among its levels or for its slope, or an interaction such as ``"genotype:treatment"``.
    numeric, labels
        Columns of the sheet that are numbers, or labels, whatever they look like.
    resolutions
        Bin sizes: a number, a list, or text such as ``"10kb,50kb"`` or ``"10000N"``.
    analyses
        Some of ``"pixels"``, ``"decay"``, ``"compartments"``, ``"boundaries"``, ``"loops"`` and
        ``"trans"``. By default, all that the maps can support.
    at
        Bin sizes of the analyses, such as ``{"compartments": "100kb"}``. By default, by depth.
    genes
        A GTF, GFF3, BED or other table, for a ranking of genes and their names beside the top hits.
    phasing_track
        What tells A from B: a table or bigWig of GC or activity, peaks, or a genome's FASTA.
    window, domains
        The size of the insulation diamond in bp, and a BED file of your own domains to test.
    method
        ``"count"``, or the published ``"hicdiff"`` or ``"hiccompare"``.
    normalize
        What to remove: ``"joint"`` (depth, decay, visibility and copy number), ``"distance"``,
        ``"depth"``, ``"given"`` (the sheet's ``size_factor`` alone) or ``"none"``.
    view, blacklist
        BED files or DataFrames: regions that are each fitted alone; bins to leave out.
    chrom_alias
        A table with the names of one chromosome in each row, as UCSC's ``chromAlias.txt``. It
        matches the chromosomes of the maps to one another, and to those of every other file.
    circular
        Chromosomes whose distance runs round the origin, besides those whose maps show it.
    max_dist, ignore_diags, min_count
        Which pixels are tested: the largest distance in bp, the number of diagonals left out, and
        the least mean count per sample.
    span, include_zeros, permutations, alpha
        For the published methods: the loess span, whether to keep pixels that are empty in one
        map, the number of draws for each p value, and the p value of a call.
    fdr, min_lfc
        The false discovery rate of the calls, and the log2 fold change that they must exceed.
    dispersion
        Without replicates, how much libraries vary beyond counting noise. By default, estimated.
    features, flank
        A BEDPE file or DataFrame of rectangles to test, and the margin in bp around each anchor.
    maps, report
        Whether to write ``normalized/``, and ``report.html``.
    force, resume
        Replace an earlier result; reuse the finished work of an interrupted run.
    nproc, chunksize, scheduler
        The number of cores, of pixels read at a time, and a Dask client or its address.

    Returns
    -------
    Result
        Its methods give the summary, and each table as a DataFrame.

    Examples
    --------
    >>> result = coolerdiff.compare("wt.mcool", "ko.mcool", resolutions="50kb")
    >>> result.regions().head()
    """
    settings, execution = split_options(locals())
    if samples is not None:
        if reference is None and test is not None:
            raise InputError("test is the test side's maps; name what a sheet tests with term")
        if reference is not None or names is not None:
            raise InputError("--samples names the samples itself; give no other files or --names")
        contrasts = [contrast] if contrast else []
        experiment = read_study(samples, design, contrasts, term, numeric, labels).open()
    elif any(option is not None for option in (design, contrast, term, numeric, labels)):
        raise InputError(
            "--design, --contrast, --test, --numeric and --labels need a sample sheet, "
            "given with --samples"
        )
    elif reference is None or test is None:
        raise InputError("give a reference and a test map, or a sample sheet with --samples")
    else:
        experiment = from_lists(reference, test, names)
    if output is not None:
        return _run(experiment, settings, execution, output)[0]
    if resume or scheduler is not None:
        raise InputError("resume and scheduler need a folder that lasts; name it as output")
    folder = tempfile.TemporaryDirectory(prefix="coolerdiff-")
    (result,) = _run(experiment, settings, execution, Path(folder.name, "result"))
    weakref.finalize(result, folder.cleanup)
    return result


def compare_contrasts(
    samples: TableLike,
    contrasts: Sequence[Sequence[str]],
    output: PathLike,
    *,
    design: str | None = None,
    numeric: Sequence[str] | str | None = None,
    labels: Sequence[str] | str | None = None,
    resolutions: Resolutions | None = None,
    analyses: Sequence[str] | str | None = None,
    at: Mapping[str, int | str] | str | None = None,
    genes: TableLike | None = None,
    phasing_track: TableLike | None = None,
    window: int | str | None = None,
    domains: TableLike | None = None,
    method: str = Settings.method,
    normalize: str | None = None,
    view: TableLike | None = None,
    blacklist: TableLike | None = None,
    chrom_alias: TableLike | None = None,
    circular: Sequence[str] | str | None = None,
    max_dist: int | str | None = None,
    span: float | None = None,
    include_zeros: bool | None = None,
    ignore_diags: int | None = None,
    min_count: float | None = None,
    fdr: float | None = None,
    alpha: float | None = None,
    min_lfc: float | None = None,
    dispersion: float | None = None,
    permutations: int | None = None,
    features: TableLike | None = None,
    flank: int | str | None = None,
    maps: bool = Settings.maps,
    report: bool = Settings.report,
    force: bool = Execution.force,
    resume: bool = Execution.resume,
    nproc: int = Execution.nproc,
    chunksize: int = Execution.chunksize,
    scheduler: Any = None,
) -> list[Result]:
    """Make several comparisons within one sample sheet, which is normalized once.

    Parameters
    ----------
    contrasts
        For each, a column of the sheet with its reference and test level. The other parameters
        are those of :func:`compare`.

    Returns
    -------
    list of Result
        One for each contrast, in a subfolder of ``output``.

    Examples
    --------
    >>> coolerdiff.compare_contrasts("sheet.tsv", [("day", "0", "2"), ("day", "0", "4")], "out/")
    """
    settings, execution = split_options(locals())
    study = read_study(samples, design, contrasts, None, numeric, labels)
    return _run(study.open(), settings, execution, output)


def _run(
    experiment: Experiment, settings: Settings, execution: Execution, output: PathLike
) -> list[Result]:
    run_comparison(Inputs.check(experiment, settings), execution, output)
    return [Result(Path(output, contrast.folder).resolve()) for contrast in experiment.contrasts]

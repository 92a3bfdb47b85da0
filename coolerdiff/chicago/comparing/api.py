"""``chicago.compare`` and ``chicago.compare_contrasts``, as Python users call them."""

import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from coolerdiff.chicago.comparing.result import Comparison
from coolerdiff.chicago.comparing.run import Options, Plan, run_comparison
from coolerdiff.chicago.comparing.samples import find_counts
from coolerdiff.chicago.formats.counts import distinct_names
from coolerdiff.chicago.settings import FDR, MIN_COUNT
from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Maps, as_list, split_names, two_sides
from coolerdiff.experiment.samples import check_names
from coolerdiff.experiment.study import Names, read_study
from coolerdiff.io.text.reader import TableLike


def compare(
    reference: Maps | None = None,
    test: Maps | None = None,
    design: PathLike | None = None,
    output: PathLike | None = None,
    *,
    names: Sequence[str] | str | None = None,
    samples: TableLike | None = None,
    formula: str | None = None,
    contrast: Sequence[str] | None = None,
    term: str | None = None,
    numeric: Sequence[str] | str | None = None,
    labels: Sequence[str] | str | None = None,
    settings: PathLike | Mapping[str, Any] | None = None,
    fdr: float = FDR,
    min_lfc: float = 0,
    min_count: float = MIN_COUNT,
    report: bool = True,
    force: bool = False,
) -> Comparison:
    """Find the peaks of each bait that changed from the reference to the test side.

    Parameters
    ----------
    reference, test
        A chinput file, a cooler whose bins are the rmap's fragments, or a folder of :func:`call`,
        which stands for its replicates; or a list of these. Fold changes are test over reference.
    design
        The folder with the rmap and baitmap. A folder of :func:`call` brings its own.
    output
        The folder to write. Without it, the files last as long as the result.
    names
        Names for the samples, the reference ones first. By default, those of their files.
    samples, formula, contrast
        Instead of the two sides: a sample sheet; a formula such as ``"~ donor + cell"``; and a
        column of the sheet with its reference and test level.
    term
        Instead of ``contrast``, as ``--test`` on the command line: a column, for any difference
        among its levels or for its slope, or an interaction such as ``"genotype:treatment"``.
    numeric, labels
        Columns of the sheet that are numbers, or labels, whatever they look like.
    settings
        A CHiCAGO settings file, or values by R's names, such as ``{"minNPerBait": 100}``.
    fdr, min_lfc
        The false discovery rate over the peaks, and the log2 fold change that a call must exceed.
    min_count
        The least mean count per sample of a peak.
    report
        Whether to write ``report.html``.
    force
        Replace an earlier result.

    Returns
    -------
    Comparison
        Its methods give the summary, and each table as a DataFrame.

    Examples
    --------
    >>> result = chicago.compare("a1.chinput,a2.chinput", "b1.chinput,b2.chinput", "design")
    >>> result.interactions().nsmallest(10, "qvalue")
    """
    if samples is not None:
        if any(given is not None for given in (reference, test, names)):
            raise InputError("--samples names the samples itself; give no other files or --names")
        plan = _from_sheet(samples, formula, [contrast] if contrast else [], term, numeric, labels)
    elif any(given is not None for given in (formula, contrast, term, numeric, labels)):
        raise InputError(
            "--formula, --contrast, --test, --numeric and --labels need a sample sheet, "
            "given with --samples"
        )
    else:
        plan = _from_sides(reference, test, split_names(names))
    options = Options(design, settings, fdr, min_lfc, min_count, report, force)
    if output is not None:
        return run_comparison(plan, options, output)[0]
    folder = tempfile.TemporaryDirectory(prefix="coolerdiff-")
    (result,) = run_comparison(plan, options, Path(folder.name, "result"))
    weakref.finalize(result, folder.cleanup)
    return result


def compare_contrasts(
    samples: TableLike,
    contrasts: Sequence[Sequence[str]],
    output: PathLike,
    *,
    design: PathLike | None = None,
    formula: str | None = None,
    numeric: Sequence[str] | str | None = None,
    labels: Sequence[str] | str | None = None,
    settings: PathLike | Mapping[str, Any] | None = None,
    fdr: float = FDR,
    min_lfc: float = 0,
    min_count: float = MIN_COUNT,
    report: bool = True,
    force: bool = False,
) -> list[Comparison]:
    """Make several comparisons within one sample sheet, all of the same peaks.

    Parameters
    ----------
    contrasts
        For each, a column of the sheet with its reference and test level. The other parameters
        are those of :func:`compare`.

    Returns
    -------
    list of Comparison
        One for each contrast, in a subfolder of ``output``.

    Examples
    --------
    >>> wanted = [("cell", "CD4", "Mono"), ("cell", "CD4", "B")]
    >>> chicago.compare_contrasts("sheet.tsv", wanted, "changes", design="design")
    """
    plan = _from_sheet(samples, formula, contrasts, None, numeric, labels)
    options = Options(design, settings, fdr, min_lfc, min_count, report, force)
    return run_comparison(plan, options, output)


def _from_sides(reference: Maps | None, test: Maps | None, names: Sequence[str] | None) -> Plan:
    first, second = (
        [file for uri in as_list([] if side is None else side) for file in find_counts(uri)]
        for side in (reference, test)
    )
    if not first or not second:
        raise InputError("give a reference and a test side, or a sample sheet with --samples")
    files = first + second
    names = distinct_names([_named_like(file.path) for file in files]) if names is None else names
    if len(names) != len(files):
        raise InputError(f"there are {len(files)} samples but {len(names)} names")
    check_names(names, "sample")
    return Plan(names, [[file] for file in files], [two_sides(names, len(first))])


def _named_like(path: Path) -> Path:
    """A run's replicate is named as if its chinput lay in the run, which tells it from others."""
    if path.is_dir() and path.parent.name == "replicates":
        return path.parents[1] / f"{path.name}.chinput"
    return path


def _from_sheet(
    samples: TableLike,
    formula: str | None,
    contrasts: Sequence[Sequence[str]],
    term: str | None,
    numeric: Names,
    labels: Names,
) -> Plan:
    try:
        study = read_study(samples, formula, contrasts, term, numeric, labels)
    except InputError as error:  # Here, --design is the design folder.
        raise InputError(str(error).replace("--design", "--formula")) from None
    files = [[file for uri in paths for file in find_counts(uri)] for paths in study.sheet.paths]
    return Plan(study.sheet.names, files, study.contrasts, study.sheet)

"""``compare`` and ``compare_contrasts``, as Python users call them."""

import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coolerdiff.comparison.result import Result
from coolerdiff.comparison.run import run_comparison
from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Experiment, Maps, from_lists
from coolerdiff.experiment.study import read_study
from coolerdiff.io.text.reader import TableLike
from coolerdiff.options import takes
from coolerdiff.plan.inputs import Inputs
from coolerdiff.settings import Execution, Settings, split_options


@takes("compare", Settings, Execution)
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
    **options: Any,
) -> Result:
    """Normalize Hi-C maps jointly, and find what changed from the reference to the test side.

    A file may also be a DataFrame. A list may also be a text with commas, and one with names, such
    as ``at`` or ``min_lfc``, a dict. ``scheduler`` may be a Dask client.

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
    **options

    Returns
    -------
    Result
        Its methods give the summary, and each table as a DataFrame.

    Examples
    --------
    >>> result = coolerdiff.compare("wt.mcool", "ko.mcool", resolutions="50kb")
    >>> result.regions().head()
    """
    given, execution = split_options("compare", options)
    settings = Settings(**given).completed()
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
    if execution.resume or execution.scheduler is not None:
        raise InputError("resume and scheduler need a folder that lasts; name it as output")
    folder = tempfile.TemporaryDirectory(prefix="coolerdiff-")
    (result,) = _run(experiment, settings, execution, Path(folder.name, "result"))
    weakref.finalize(result, folder.cleanup)
    return result


@takes("compare", Settings, Execution)
def compare_contrasts(
    samples: TableLike,
    contrasts: Sequence[Sequence[str]],
    output: PathLike,
    *,
    design: str | None = None,
    numeric: Sequence[str] | str | None = None,
    labels: Sequence[str] | str | None = None,
    **options: Any,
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
    given, execution = split_options("compare", options)
    settings = Settings(**given).completed()
    study = read_study(samples, design, contrasts, None, numeric, labels)
    return _run(study.open(), settings, execution, output)


def _run(
    experiment: Experiment, settings: Settings, execution: Execution, output: PathLike
) -> list[Result]:
    run_comparison(Inputs.check(experiment, settings), execution, output)
    return [Result(Path(output, contrast.folder).resolve()) for contrast in experiment.contrasts]

"""``normalize``: joint normalization without a test."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coolerdiff.comparison import pipeline
from coolerdiff.comparison.checks import left_out
from coolerdiff.comparison.record import run_record
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Experiment, Maps, as_list, split_names
from coolerdiff.experiment.samples import open_samples, refuse_repeats
from coolerdiff.io.text.records import write_json
from coolerdiff.normalization import maps
from coolerdiff.normalization.store import ColumnStore
from coolerdiff.options import takes
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.resolutions import stored_resolutions
from coolerdiff.present.summary import skipped
from coolerdiff.result.files import File
from coolerdiff.settings import Execution, Settings, split_options
from coolerdiff.units import format_bp


@dataclass(frozen=True)
class Normalized:
    """``maps`` are the files written under the output folder; ``notes`` say what was skipped."""

    resolutions: list[int]
    maps: Mapping[str, Path]
    column: str | None
    notes: list[str]

    def summary(self) -> str:
        lines = [f"Normalized at {', '.join(map(format_bp, self.resolutions))}."]
        lines += [f"  {name}: {path}" for name, path in self.maps.items()]
        if self.column:
            lines += [
                f"Each input now has pixels/{self.column} and bins/{self.column}_weight. Read them "
                f'with clr.matrix(field="{self.column}", balance="{self.column}_weight").',
                "HiGlass and cooltools read only `count`; -o makes the files for them.",
            ]
        return "\n".join([*lines, *(f"- {note}" for note in self.notes)])


@takes("normalize", Settings, Execution)
def normalize(
    samples: Maps,
    output: PathLike | None = None,
    *,
    store: str | None = None,
    names: Sequence[str] | str | None = None,
    **options: Any,
) -> Normalized:
    """Normalize any number of Hi-C maps jointly.

    Parameters
    ----------
    samples
        Paths, cooler URIs or ``cooler.Cooler`` objects.
    output
        A folder for ``normalized/<name>.mcool``, the trends and ``run.json``.
    store
        Add ``pixels/<store>`` and ``bins/<store>_weight`` to each input, at each resolution.
        The other parameters are those of :func:`compare`.

    Returns
    -------
    Normalized
        The resolutions, and the files that were written.

    Examples
    --------
    >>> coolerdiff.normalize(["wt.mcool", "ko.mcool"], "maps/").maps["wt"]
    """
    given, execution = split_options("normalize", options)
    settings = Settings(**given).completed()
    if not settings.published and settings.max_dist is not None:
        raise InputError("--method count fits at all distances, so it does not use --max-dist")
    if output is None and store is None:
        raise InputError("say where the result goes: -o FOLDER, or --store NAME for the inputs")
    if output is None and execution.resume:
        raise InputError("--resume needs -o")
    if not (uris := as_list(samples)):
        raise InputError("give at least one map")
    experiment = Experiment(open_samples(uris, split_names(names)), [])
    refuse_repeats(experiment.samples)
    if store is not None and settings.resolutions is None:
        settings = replace(settings, resolutions=stored_resolutions(experiment.samples))
    inputs = Inputs.check(experiment, settings)

    with ExitStack() as stack:
        # The folder comes first here, and so appears last: a run with a folder is finished.
        if output is not None:
            stage = stack.enter_context(
                staged_folder(
                    output, force=execution.force, inputs=inputs.paths(), resume=execution.resume
                )
            )
        columns = None
        if store is not None:
            columns = ColumnStore(store, inputs, execution.force, stack, more=output is not None)
            stage = columns.any_stage() if output is None else stage
        with pipeline.normalized(inputs, [], execution, stage) as (runner, context, zooms):
            record = run_record("normalize", inputs, zooms)
            if output is not None:
                runner.run("Packing", maps.packing_jobs(zooms, context))
                runner.run("Writing coolers", maps.map_jobs(zooms, context))
                write_json(record, context.output() / File.RECORD)
                pipeline.publish(context, stage)
        if columns is not None:
            columns.write(zooms, context)

    written = experiment.names if output is not None else []
    return Normalized(
        [zoom.resolution for zoom in zooms],
        {name: Path(output or "", File.MAP.at(name)) for name in written},
        store,
        [*skipped(record), *left_out(record), *inputs.notes, *(columns.notes() if columns else [])],
    )

"""``compare``: the steps of a comparison, in order."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff.analyses.features.analysis import write_features
from coolerdiff.analyses.pixels.calls import assemble_diff, call_level
from coolerdiff.analyses.pixels.score import learn_noise, score_span
from coolerdiff.comparison import pipeline
from coolerdiff.comparison.checks import find_warnings
from coolerdiff.comparison.inputs import Inputs
from coolerdiff.comparison.pipeline import OUTPUT
from coolerdiff.comparison.record import contrast_record, run_record, write_record
from coolerdiff.comparison.result import Result
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.engine.jobs import Job, Runner
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Contrast, Experiment, from_lists, from_sheet
from coolerdiff.io.text.tables import write_table
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.spans import Context
from coolerdiff.settings import Execution, Settings, split_options
from coolerdiff.units import format_bp


def compare(
    reference: Any = None,
    test: Any = None,
    output: PathLike | None = None,
    *,
    names: Sequence[str] | str | None = None,
    samples: PathLike | pd.DataFrame | None = None,
    design: str | None = None,
    contrast: Sequence[str] | None = None,
    **options: Any,
) -> Result:
    """Normalize Hi-C maps jointly, test each pixel, and write a result folder.

    Parameters
    ----------
    reference, test
        A path, a cooler URI or a ``cooler.Cooler``, or a list of them for replicates.
        Fold changes are log2(test / reference).
    output
        The folder to write.
    names
        Names for the samples, the reference ones first. By default, the files' stems.
    samples, design, contrast
        Instead of the two sides: a sample sheet; a formula such as ``"~ batch + condition"``;
        and a column of the sheet with its reference and test level.
    **options
        The options of the command, as listed in :class:`Settings` and :class:`Execution`.
    """
    settings, execution = split_options(options)
    if output is None:
        raise InputError("name the folder to write, as output")
    if samples is not None:
        if reference is not None or test is not None or names is not None:
            raise InputError("--samples names the samples itself; give no other files or --names")
        experiment = from_sheet(samples, design, [contrast] if contrast else [])
    elif design is not None or contrast is not None:
        raise InputError("--design and --contrast need a sample sheet, given with --samples")
    elif reference is None or test is None:
        raise InputError("give a reference and a test map, or a sample sheet with --samples")
    else:
        experiment = from_lists(reference, test, names)
    return _run(experiment, settings, execution, output, samples)[0]


def compare_contrasts(
    samples: PathLike | pd.DataFrame,
    contrasts: Sequence[Sequence[str]],
    output: PathLike,
    *,
    design: str | None = None,
    **options: Any,
) -> list[Result]:
    """Like :func:`compare` with a sheet, but normalize once and write a subfolder a contrast."""
    settings, execution = split_options(options)
    return _run(from_sheet(samples, design, contrasts), settings, execution, output, samples)


def _run(
    experiment: Experiment, settings: Settings, execution: Execution, output: PathLike, sheet: Any
) -> list[Result]:
    inputs = Inputs.check(experiment, settings)
    paths = inputs.paths() + ([Path(sheet)] if isinstance(sheet, str | os.PathLike) else [])
    with (
        staged_folder(
            output, force=execution.force, inputs=paths, resume=execution.resume
        ) as stage,
        pipeline.start(inputs, execution, stage) as (runner, context),
    ):
        levels = pipeline.fit_levels(inputs, runner, context)
        _test(experiment.contrasts, levels, runner, context)
        _write(inputs, levels, runner, context)
        _illustrate(experiment.contrasts, runner, context)
        pipeline.publish(context.scratch, stage)
    return [Result(Path(output, contrast.folder).resolve()) for contrast in experiment.contrasts]


def _test(
    contrasts: list[Contrast],
    levels: list[FittedLevel],
    runner: Runner,
    context: Context,
) -> None:
    pairs = [(index, level) for index in range(len(contrasts)) for level in levels]
    jobs = [
        _level_job("noise", index, level, learn_noise, context, contrasts[index], OUTPUT)
        for index, level in pairs
    ]
    tests = runner.run("Estimating noise", jobs)
    jobs = [
        Job(
            span.key("score", index),
            span.label,
            score_span,
            (span, context, index, test),
            report.n_tested,
        )
        for (index, level), test in zip(pairs, tests, strict=True)
        for span, report in zip(level.spans, level.reports, strict=True)
        if test is not None and report.n_tested
    ]
    runner.run("Testing", jobs)


def _write(inputs: Inputs, levels: list[FittedLevel], runner: Runner, context: Context) -> None:
    contrasts, scratch = inputs.experiment.contrasts, context.scratch
    jobs = [
        _level_job(
            "call", index, level, call_level, context, index, contrast, OUTPUT / contrast.folder
        )
        for index, contrast in enumerate(contrasts)
        for level in levels
    ]
    findings = runner.run("Calling and packing", jobs + pipeline.packing_jobs(levels, context))
    jobs = pipeline.map_jobs(levels, context)
    for index, contrast in enumerate(contrasts):
        args = (levels, context, index, contrast, OUTPUT / contrast.folder / "diff.mcool")
        jobs.append(Job(f"assemble-diff-{index}", "diff.mcool", assemble_diff, args))
    runner.run("Writing coolers", jobs)

    for index, contrast in enumerate(contrasts):
        folder = scratch.path(OUTPUT / contrast.folder)
        own = findings[index * len(levels) : (index + 1) * len(levels)]
        record = contrast_record(inputs, levels, contrast, own)
        for level in levels:
            decay = level.decay.table(context.names, level.resolution)
            write_table(decay, folder / "qc" / f"decay.{level.resolution}.tsv")
            if inputs.features is not None:
                counts = write_features(inputs.features, level, context, contrast, folder)
                record["resolutions"][str(level.resolution)]["features"] = counts
        write_record(record | {"warnings": find_warnings(record, inputs)}, folder)
    if len(contrasts) > 1:
        _share_files(inputs, levels, scratch.path(OUTPUT))


def _share_files(inputs: Inputs, levels: list[FittedLevel], top: Path) -> None:
    """Link the trends and maps into each contrast's folder, so that it stands alone."""
    contrasts = inputs.experiment.contrasts
    for contrast in contrasts:
        names = [f"trend.{level.resolution}.tsv" for level in levels]
        if inputs.settings.maps:
            names += [f"normalized/{g.name}.mcool" for g in (contrast.reference, contrast.test)]
        for name in names:
            pipeline.link(top / name, top / contrast.folder / name)
    folders = [contrast.folder for contrast in contrasts]
    write_record(run_record("contrasts", inputs, levels) | {"contrasts": folders}, top)


def _illustrate(contrasts: list[Contrast], runner: Runner, context: Context) -> None:
    jobs = []
    for index, contrast in enumerate(contrasts):
        folder = context.scratch.path(OUTPUT / contrast.folder)
        jobs.append(Job(f"tracks-{index}", "the tracks", _write_tracks, (folder,)))
        if context.settings.report:
            jobs.append(Job(f"report-{index}", "the report", _write_report, (folder,), 1))
    runner.run("Drawing", jobs)


def _write_tracks(folder: Path) -> None:
    from coolerdiff.higlass.tracks import write_tracks

    write_tracks(folder)


def _write_report(folder: Path) -> None:
    from coolerdiff.report.document import write_report

    write_report(folder)


def _level_job(step: str, index: int, level: FittedLevel, function: Any, *args: Any) -> Job:
    label = f"the genome at {format_bp(level.resolution)}"
    # A whole genome in one job should not be the last to start.
    return Job(
        f"{step}-{index}-{level.resolution}", label, function, (level, *args), 1e9 + level.n_tested
    )

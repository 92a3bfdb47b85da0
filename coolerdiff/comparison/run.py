"""The steps of a comparison, in order."""

import warnings
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff.analyses.protocol import Analysis, save_table
from coolerdiff.analyses.registry import ANALYSES
from coolerdiff.comparison import pipeline
from coolerdiff.comparison.record import Finding, contrast_record, run_record
from coolerdiff.comparison.several import write_overview
from coolerdiff.comparison.sheet_record import sheet_notes
from coolerdiff.comparison.summary import finding_lines
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.engine.jobs import Job, Runner
from coolerdiff.engine.scratch import Key
from coolerdiff.errors import IncompleteResult, Unsupported
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.text.records import write_json
from coolerdiff.normalization import maps
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Record
from coolerdiff.settings import Execution


def run_comparison(inputs: Inputs, execution: Execution, output: PathLike) -> None:
    analyses: list[Analysis] = []
    skipped: dict[type[Analysis], str] = {}
    for kind in ANALYSES:
        try:
            analyses += filter(None, [kind.plan(inputs)])
        except Unsupported as reason:
            skipped[kind] = str(reason)
    with (
        staged_folder(
            output, force=execution.force, inputs=inputs.paths(), resume=execution.resume
        ) as stage,
        pipeline.normalized(inputs, analyses, execution, stage) as (runner, context, levels),
    ):
        mapped = [level for level in levels if level.resolution in inputs.resolutions]
        findings = _test(analyses, levels, runner, context, maps.packing_jobs(mapped, context))
        files = [job for analysis in analyses for job in analysis.assemble(levels, context)]
        runner.run("Writing coolers", maps.map_jobs(mapped, context) + files)
        for contrast, found in zip(context.contrasts, findings, strict=True):
            found += [
                (kind, None, _skip(kind, why, context, contrast)) for kind, why in skipped.items()
            ]
            _conclude(
                contrast_record(inputs, mapped, contrast, found), analyses, context.output(contrast)
            )
        if len(context.contrasts) > 1:
            _share_files(inputs, mapped, context)
        failures = _illustrate(runner, context)
        pipeline.publish(context, stage)
    for failure in failures:
        warnings.warn(failure, IncompleteResult, stacklevel=1)


def write_report(folder: Path) -> None:
    from coolerdiff.report.document import write_document

    result = ResultFolder(folder)
    sections = [section for kind in ANALYSES if (section := kind.section(result))]
    notes = [*sheet_notes(result.info), *result.info.get("input_notes", [])]
    write_document(result, finding_lines(result.info), sections, notes)


def _test(
    analyses: list[Analysis],
    levels: list[FittedLevel],
    runner: Runner,
    context: Context,
    alongside: list[Job],
) -> list[list[Finding]]:
    """Each contrast's findings. The jobs ``alongside`` keep the other workers busy."""
    work = [(a, level) for a in analyses for level in levels if level.resolution in a.resolutions]
    for jobs in zip_longest(*(a.prepare(level, context) for a, level in work), fillvalue=[]):
        runner.run("Testing", list(chain(*jobs)))
    context.scratch.delete(key for analysis, level in work for key in analysis.spent(level))
    tests = [
        level.job(Key("test").of(analysis.name, contrast), _test_one, analysis, context, contrast)
        for contrast in context.contrasts
        for analysis, level in work
    ]
    found = iter(runner.run("Calling and packing", tests + alongside))
    context.scratch.delete(a.key(span) for a, level in work for span in level.spans)
    return [
        [(type(analysis), level.resolution, next(found)) for analysis, level in work]
        for _ in context.contrasts
    ]


def _test_one(
    level: FittedLevel, analysis: Analysis, context: Context, contrast: Contrast
) -> dict[str, Any]:
    try:
        return analysis.test(level, context.testing(level.resolution, contrast), contrast)
    except Unsupported as reason:
        return _skip(type(analysis), str(reason), context, contrast)


def _skip(
    kind: type[Analysis], reason: str, context: Context, contrast: Contrast
) -> dict[str, Any]:
    for file, columns in kind.headers(context.names).items():
        save_table(pd.DataFrame(columns=columns), file, context, contrast)
    return {"skipped": reason}


def _conclude(record: Record, analyses: list[Analysis], folder: Path) -> None:
    write_json(record, folder / File.RECORD)
    result = ResultFolder(folder)
    for analysis in analyses:
        if (found := analysis.conclude(result)) is not None:
            record["analyses"].setdefault(analysis.name, {}).update(found)
            write_json(record, folder / File.RECORD)
            result = ResultFolder(folder)


def _share_files(inputs: Inputs, levels: list[FittedLevel], context: Context) -> None:
    """Link the trends and maps into each contrast's folder, so that it stands alone."""
    for contrast in context.contrasts:
        names = [File.TREND.at(level.resolution) for level in levels]
        if inputs.settings.maps:
            names += [File.MAP.at(side.stem) for side in (contrast.reference, contrast.test)]
        for name in names:
            pipeline.link(context.output() / name, context.output(contrast) / name)
    record = run_record("contrasts", inputs, levels)
    record["contrasts"] = [contrast.folder for contrast in context.contrasts]
    write_json(record, context.output() / File.RECORD)


def _illustrate(runner: Runner, context: Context) -> list[str]:
    """No failure here may cost the finished tables, so it becomes a warning of the result."""
    jobs: list[Job] = []
    for contrast in context.contrasts:
        folder = context.output(contrast)
        jobs.append(Job(Key("tracks").of(contrast), "the tracks", _write_tracks, (folder,)))
        if context.settings.report:
            jobs.append(Job(Key("report").of(contrast), "the report", write_report, (folder,), 1))
    if len(context.contrasts) > 1:
        names = [contrast.folder for contrast in context.contrasts]
        arguments = context.output(), names, context.settings.report
        jobs.append(Job(Key("overview"), "the table of all contrasts", write_overview, arguments))
    # matplotlib's settings and fonts belong to the whole process.
    causes = runner.without_threads().attempt("Drawing", jobs)
    failures = list(
        dict.fromkeys(f"The tables are whole, but one step failed: {c}" for c in causes)
    )
    for contrast in context.contrasts if failures else []:
        record = ResultFolder(context.output(contrast)).info
        record["warnings"] += failures
        with context.scratch.writing(context.output(contrast) / File.RECORD) as path:
            write_json(record, path)
    return failures


def _write_tracks(folder: Path) -> None:
    from coolerdiff.higlass.tracks import write_tracks

    write_tracks(folder)

"""The steps of a comparison, in order."""

from itertools import chain, zip_longest
from pathlib import Path

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.registry import ANALYSES
from coolerdiff.comparison import pipeline
from coolerdiff.comparison.record import contrast_record, run_record
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.engine.jobs import Job, Runner
from coolerdiff.engine.scratch import Key
from coolerdiff.io.text.records import write_json
from coolerdiff.normalization import maps
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.settings import Execution


def run_comparison(inputs: Inputs, execution: Execution, output: PathLike) -> None:
    analyses = [planned for kind in ANALYSES if (planned := kind.plan(inputs))]
    with (
        staged_folder(
            output, force=execution.force, inputs=inputs.paths(), resume=execution.resume
        ) as stage,
        pipeline.normalized(inputs, analyses, execution, stage) as (runner, context, levels),
    ):
        _analyse(inputs, analyses, levels, runner, context)
        if len(context.contrasts) > 1:
            _share_files(inputs, levels, context)
        _illustrate(runner, context)
        pipeline.publish(context, stage)


def write_report(folder: Path) -> None:
    from coolerdiff.report.document import write_document

    result = ResultFolder(folder)
    write_document(result, [section for kind in ANALYSES if (section := kind.section(result))])


def _analyse(
    inputs: Inputs,
    analyses: list[Analysis],
    levels: list[FittedLevel],
    runner: Runner,
    context: Context,
) -> None:
    work = [(a, level) for a in analyses for level in levels if level.resolution in a.resolutions]
    for jobs in zip_longest(*(a.prepare(level, context) for a, level in work), fillvalue=[]):
        runner.run("Testing", list(chain(*jobs)))
    tests = [
        level.job(Key("test").of(analysis.name, contrast), analysis.test, context, contrast)
        for contrast in context.contrasts
        for analysis, level in work
    ]
    findings = iter(runner.run("Calling and packing", tests + maps.packing_jobs(levels, context)))
    files = [job for analysis in analyses for job in analysis.assemble(levels, context)]
    runner.run("Writing coolers", maps.map_jobs(levels, context) + files)
    for contrast in context.contrasts:
        own = [(level.resolution, next(findings)) for _, level in work]
        record = contrast_record(inputs, levels, contrast, own)
        write_json(record, context.output(contrast) / File.RECORD)


def _share_files(inputs: Inputs, levels: list[FittedLevel], context: Context) -> None:
    """Link the trends and maps into each contrast's folder, so that it stands alone."""
    for contrast in context.contrasts:
        names = [File.TREND.at(level.resolution) for level in levels]
        if inputs.settings.maps:
            names += [File.MAP.at(side.name) for side in (contrast.reference, contrast.test)]
        for name in names:
            pipeline.link(context.output() / name, context.output(contrast) / name)
    record = run_record("contrasts", inputs, levels)
    record["contrasts"] = [contrast.folder for contrast in context.contrasts]
    write_json(record, context.output() / File.RECORD)


def _illustrate(runner: Runner, context: Context) -> None:
    jobs: list[Job] = []
    for contrast in context.contrasts:
        folder = context.output(contrast)
        jobs.append(Job(Key("tracks").of(contrast), "the tracks", _write_tracks, (folder,)))
        if context.settings.report:
            jobs.append(Job(Key("report").of(contrast), "the report", write_report, (folder,), 1))
    runner.run("Drawing", jobs)


def _write_tracks(folder: Path) -> None:
    from coolerdiff.higlass.tracks import write_tracks

    write_tracks(folder)

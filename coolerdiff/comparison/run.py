"""The steps of a comparison, in order: measure the maps, and then answer from the measurements."""

from functools import partial

from coolerdiff.analyses.protocol import Analysis, analysis_of
from coolerdiff.comparison import pipeline
from coolerdiff.comparison.answer import Answers, warn_of
from coolerdiff.comparison.checks import map_warnings
from coolerdiff.comparison.measured import Measured
from coolerdiff.comparison.record import run_record
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.errors import Unsupported
from coolerdiff.normalization import maps
from coolerdiff.plan.inputs import Inputs
from coolerdiff.published.analysis import Published
from coolerdiff.result.tables import GENES, PIXELS, TABLES
from coolerdiff.settings import Execution, Settings


def run_comparison(inputs: Inputs, execution: Execution, output: PathLike) -> None:
    analyses: list[Analysis] = []
    skipped: dict[str, str] = {}
    for kind in _asked_for(inputs.settings):
        try:
            analyses += filter(None, [kind.plan(inputs)])
        except Unsupported as reason:
            skipped[kind.name] = str(reason)
    with (
        staged_folder(
            output, force=execution.force, inputs=inputs.paths(), resume=execution.resume
        ) as stage,
        pipeline.normalized(inputs, analyses, execution, stage) as (runner, context, zooms),
    ):
        measured = Measured(zooms, analyses, skipped, inputs.pairs, context.size_factors)
        runner.run("Storing", measured.jobs(context))
        measured.save(context)
        mapped = [zoom for zoom in zooms if zoom.resolution in inputs.resolutions]
        answers = Answers(measured, inputs.experiment, runner, context)
        findings = answers.test(maps.packing_jobs(mapped, context), maps.map_jobs(mapped, context))
        record = run_record("compare", inputs, mapped)
        failures = answers.write(record, findings, partial(map_warnings, inputs=inputs))
        pipeline.publish(context, stage)
    warn_of(failures)


def _asked_for(settings: Settings) -> list[type[Analysis]]:
    if settings.published:
        return [Published, analysis_of(GENES.owner)]
    # The tables of pixels and regions are written in any case, since diff.mcool goes with them.
    words = {"", PIXELS.analysis, *settings.analyses}
    asked = {table.owner: None for table in TABLES.values() if table.analysis in words}
    unasked = {table.owner for table in TABLES.values() if table.analysis not in words}
    return [analysis_of(owner) for owner in asked if owner not in unasked]

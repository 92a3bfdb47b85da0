"""The steps that ``compare`` and ``normalize`` share."""

import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.comparison.coarsen import SUMMED, summable
from coolerdiff.comparison.fit import fit_span
from coolerdiff.comparison.noise import with_noise
from coolerdiff.engine.folder import Stage, require_space
from coolerdiff.engine.jobs import Job, Runner, open_runner, share_cores
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.experiment.samples import Genome
from coolerdiff.io.cool.reader import is_aligned
from coolerdiff.io.cool.restack import restack
from coolerdiff.io.cool.source import Source, find_sources
from coolerdiff.normalization import maps
from coolerdiff.normalization.level import FittedLevel, SpanReport
from coolerdiff.normalization.overview import SMALL_REGION, Overview, look_over
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.space import disk_space
from coolerdiff.plan.spans import FINEST, Span, reading
from coolerdiff.settings import Execution
from coolerdiff.units import format_bp

logger = logging.getLogger(__name__)


@contextmanager
def normalized(
    inputs: Inputs, analyses: Sequence[Analysis], execution: Execution, stage: Stage
) -> Iterator[tuple[Runner, Context, list[FittedLevel]]]:
    """Start the workers, and fit every resolution."""
    scratch = Scratch.claim(stage.scratch, inputs.identity(analyses))
    sizes = {*inputs.resolutions, *(size for analysis in analyses for size in analysis.resolutions)}
    levels = [inputs.spans(size) for size in sorted(sizes)]
    done = sum(path.stat().st_size for path in scratch.folder.rglob("*"))
    mapped = [spans for spans in levels if spans[0].resolution in inputs.resolutions]
    cores = share_cores(execution.nproc, [span.size for spans in mapped for span in spans])
    needed = disk_space(inputs, mapped, cores[0])
    require_space(stage.scratch, needed - done)
    experiment = inputs.experiment
    context = Context(
        inputs.settings.without_tables(),
        experiment.names,
        experiment.groups,
        experiment.contrasts,
        inputs.resolutions,
        inputs.duplication,
        execution.chunksize,
        scratch,
        experiment.size_factors(inputs.settings),
        inputs.pairs,
    )
    with open_runner(scratch, *cores, execution.scheduler) as runner:
        shown = ", ".join(map(format_bp, inputs.resolutions))
        logger.info(
            f"Normalizing at {shown}. This needs about {needed / 1e6:,.0f} MB of disk space."
        )
        levels = _aligned(levels, inputs.genome, runner, context)
        scratch.save(FINEST, next(s for s in levels if s[0].resolution == inputs.resolutions[0]))
        fitted = _fit(levels, analyses, runner, context, experiment.samples[0].finest.assembly)
        yield runner, with_noise(context, fitted), fitted


def link(source: Path | str, target: Path | str) -> None:
    """Give a file a second name; copy it where the file system has no hard links."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    Path(target).unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def publish(context: Context, stage: Stage) -> None:
    """The scratch folder stays whole, so that a run killed even now can resume."""
    shutil.copytree(context.output(), stage.path, copy_function=link, dirs_exist_ok=True)


def _fit(
    levels: list[list[Span]],
    analyses: Sequence[Analysis],
    runner: Runner,
    context: Context,
    assembly: str,
) -> list[FittedLevel]:
    """Fit the levels that read the files, and then those that were summed up meanwhile."""
    finer = summable(levels, context.resolutions)
    overviews = _overviews(levels, runner, context)

    def jobs(spans: list[Span], overview: Overview | None) -> Iterator[Job]:
        size = spans[0].resolution
        own = [analysis for analysis in analyses if size in analysis.resolutions]
        coarser = [other for other in levels if finer.get(other[0].resolution) == size]
        for k, span in enumerate(spans):
            args = context, own, overview and overview.of(span), [other[k] for other in coarser]
            job = span.job(Key[SpanReport]("fit"), fit_span, *args)
            yield replace(job, spends=[SUMMED.of(span)])

    def fit(summed: bool) -> list[FittedLevel]:
        due = [k for k, spans in enumerate(levels) if (spans[0].resolution in finer) == summed]
        work = [job for k in due for job in jobs(levels[k], overviews[k])]
        reports = iter(runner.run("Normalizing", work))
        return [FittedLevel(levels[k], [next(reports) for _ in levels[k]], assembly) for k in due]

    fitted = fit(summed=False)
    mapped = [level for level in fitted if level.resolution in context.resolutions]
    runner.expect(maps.packing_jobs(mapped, context))
    return sorted(fitted + (fit(summed=True) if finer else []), key=lambda level: level.resolution)


def _overviews(levels: list[list[Span]], runner: Runner, context: Context) -> list[Overview | None]:
    """One for each level, unless the method has no use for it or the genome is a single region."""
    first = levels[0][0]
    alone = len(first.bins.names) == 1 and all(
        region.stop - region.start >= SMALL_REGION for region in levels[-1][0].regions
    )
    if context.settings.published or alone:
        return [None] * len(levels)
    jobs = [spans[0].job(Key[Overview]("overview"), look_over, context) for spans in levels]
    return list(runner.run("Sampling", jobs))


def _aligned(
    levels: list[list[Span]], genome: Genome, runner: Runner, context: Context
) -> list[list[Span]]:
    """The spans, reading rewritten copies of the sources that cannot be streamed as they are."""
    odd = {
        str(s): s for spans in levels for s in spans[0].sources if not is_aligned(s, spans[0].bins)
    }
    jobs = [
        Job(Key[Source]("restack").of(n), name, _restack, (source, genome, context, n))
        for n, (name, source) in enumerate(odd.items())
    ]
    copies = dict(zip(odd, runner.run("Reordering", jobs), strict=True))
    aligned = []
    for spans in levels:
        sources = [copies.get(str(source), source) for source in spans[0].sources]
        aligned.append(reading(spans, sources) if copies else spans)
    return aligned


def _restack(source: Source, genome: Genome, context: Context, number: int) -> Source:
    key = Key[bytes]("restacked").of(number)
    with context.scratch.writing(key) as path:
        restack(source, genome.chromsizes, path, context.settings.whole_counts)
    copy = find_sources(context.scratch.path(key))[source.bins.resolution]
    return replace(copy, summed=source.summed)

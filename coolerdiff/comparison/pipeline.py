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
from coolerdiff.comparison.fit import fit_shard
from coolerdiff.comparison.noise import with_noise
from coolerdiff.engine.folder import Stage, require_space
from coolerdiff.engine.jobs import Job, Runner, open_runner, share_cores
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.experiment.samples import Genome
from coolerdiff.io.cool.reader import is_aligned
from coolerdiff.io.cool.restack import restack
from coolerdiff.io.cool.source import Source, find_sources
from coolerdiff.normalization import maps
from coolerdiff.normalization.overview import SMALL_CONTIG, Overview, look_over
from coolerdiff.normalization.zoom import ShardReport, Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.shards import FINEST, Shard, reading
from coolerdiff.plan.space import disk_space
from coolerdiff.settings import Execution
from coolerdiff.stats.pools import pool_weights
from coolerdiff.units import format_bp

logger = logging.getLogger(__name__)


@contextmanager
def normalized(
    inputs: Inputs, analyses: Sequence[Analysis], execution: Execution, stage: Stage
) -> Iterator[tuple[Runner, Context, list[Zoom]]]:
    """Start the workers, and fit every resolution."""
    scratch = Scratch.claim(stage.scratch, inputs.identity(analyses))
    sizes = {*inputs.resolutions, *(size for analysis in analyses for size in analysis.resolutions)}
    zooms = [inputs.shards(size) for size in sorted(sizes)]
    done = sum(path.stat().st_size for path in scratch.folder.rglob("*"))
    mapped = [shards for shards in zooms if shards[0].resolution in inputs.resolutions]
    cores = share_cores(execution.nproc, [shard.size for shards in mapped for shard in shards])
    needed = disk_space(inputs, mapped, cores[0])
    require_space(stage.scratch, needed - done)
    experiment = inputs.experiment
    context = Context(
        inputs.settings.without_files(),
        experiment.names,
        experiment.groups,
        inputs.resolutions,
        execution.chunksize,
        scratch,
        experiment.size_factors(inputs.settings),
        inputs.pairs,
        pool_weights(experiment.contrasts),
    )
    with open_runner(scratch, *cores, execution.scheduler) as runner:
        shown = ", ".join(map(format_bp, inputs.resolutions))
        logger.info(
            f"Normalizing at {shown}. This needs about {needed / 1e6:,.0f} MB of disk space."
        )
        zooms = aligned(zooms, inputs.genome, runner, context)
        scratch.save(FINEST, next(s for s in zooms if s[0].resolution == inputs.resolutions[0]))
        fitted = _fit(zooms, analyses, runner, context, experiment.samples[0].finest.assembly)
        yield runner, context, [with_noise(zoom, context) for zoom in fitted]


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
    zooms: list[list[Shard]],
    analyses: Sequence[Analysis],
    runner: Runner,
    context: Context,
    assembly: str,
) -> list[Zoom]:
    """Fit the zooms that read the files, and then those that were summed up meanwhile."""
    finer = summable(zooms, context.resolutions)
    overviews = _overviews(zooms, runner, context)

    def jobs(shards: list[Shard], overview: Overview | None) -> Iterator[Job]:
        size = shards[0].resolution
        own = [analysis for analysis in analyses if size in analysis.resolutions]
        coarser = [other for other in zooms if finer.get(other[0].resolution) == size]
        for k, shard in enumerate(shards):
            args = context, own, overview and overview.of(shard), [other[k] for other in coarser]
            job = shard.job(Key[ShardReport]("fit"), fit_shard, *args)
            yield replace(job, consumes=[SUMMED.of(shard)])

    def fit(summed: bool) -> list[Zoom]:
        due = [k for k, shards in enumerate(zooms) if (shards[0].resolution in finer) == summed]
        work = [job for k in due for job in jobs(zooms[k], overviews[k])]
        reports = iter(runner.run("Normalizing", work))
        means = [overview.trans_mean if overview else None for overview in overviews]
        return [Zoom(zooms[k], [next(reports) for _ in zooms[k]], assembly, means[k]) for k in due]

    fitted = fit(summed=False)
    mapped = [zoom for zoom in fitted if zoom.resolution in context.resolutions]
    runner.expect(maps.packing_jobs(mapped, context))
    return sorted(fitted + (fit(summed=True) if finer else []), key=lambda zoom: zoom.resolution)


def _overviews(zooms: list[list[Shard]], runner: Runner, context: Context) -> list[Overview | None]:
    """One for each zoom, unless the method has no use for it or the genome is a single contig."""
    first = zooms[0][0]
    alone = len(first.bins.names) == 1 and all(
        contig.stop - contig.start >= SMALL_CONTIG for contig in zooms[-1][0].contigs
    )
    if context.settings.published or alone:
        return [None] * len(zooms)
    jobs = [shards[0].job(Key[Overview]("overview"), look_over, context) for shards in zooms]
    return list(runner.run("Sampling", jobs))


def aligned(
    zooms: list[list[Shard]], genome: Genome, runner: Runner, context: Context
) -> list[list[Shard]]:
    """The shards, reading rewritten copies of the sources that cannot be streamed as they are."""
    odd = {
        str(s): s
        for shards in zooms
        for s in shards[0].sources
        if not is_aligned(s, shards[0].bins)
    }
    jobs = [
        Job(Key[Source]("restack").of(n), name, _restack, (source, genome, context, n))
        for n, (name, source) in enumerate(odd.items())
    ]
    copies = dict(zip(odd, runner.run("Reordering", jobs), strict=True))
    streamed = []
    for shards in zooms:
        sources = [copies.get(str(source), source) for source in shards[0].sources]
        streamed.append(reading(shards, sources) if copies else shards)
    return streamed


def _restack(source: Source, genome: Genome, context: Context, number: int) -> Source:
    key = Key[bytes]("restacked").of(number)
    with context.scratch.writing(key) as path:
        restack(source, genome.chromsizes, path, context.settings.whole_counts)
    copy = find_sources(context.scratch.path(key))[source.bins.resolution]
    return replace(copy, summed=source.summed)

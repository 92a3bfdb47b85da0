"""The steps that ``compare`` and ``normalize`` share: fitting, and writing maps."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from coolerdiff.analyses.features.windows import Windows
from coolerdiff.analyses.pixels.regions import write_trend
from coolerdiff.comparison.fit import fit_span
from coolerdiff.comparison.inputs import Inputs
from coolerdiff.comparison.space import disk_space
from coolerdiff.engine.folder import Stage, require_space
from coolerdiff.engine.jobs import Job, Runner, open_executor
from coolerdiff.engine.scratch import Scratch
from coolerdiff.experiment.samples import Genome
from coolerdiff.io.cool.reader import is_aligned
from coolerdiff.io.cool.restack import restack
from coolerdiff.io.cool.source import Source, find_sources
from coolerdiff.normalization import maps
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.spans import Context, Span
from coolerdiff.settings import Execution
from coolerdiff.units import format_bp

logger = logging.getLogger(__name__)

OUTPUT = Path("output")
"""The key, within the scratch folder, of what becomes the result."""


@contextmanager
def start(inputs: Inputs, execution: Execution, stage: Stage) -> Iterator[tuple[Runner, Context]]:
    scratch = Scratch.claim(stage.scratch, inputs.identity())
    done = sum(path.stat().st_size for path in scratch.folder.rglob("*"))
    needed = disk_space(inputs, execution.nproc)
    require_space(stage.scratch, needed - done)
    experiment = inputs.experiment
    # The tables have been read, and workers do not need them.
    settings = replace(inputs.settings, view=None, blacklist=None, features=None)
    testing = bool(experiment.contrasts)
    context = Context(
        settings,
        experiment.names,
        experiment.groups,
        testing,
        inputs.duplication,
        execution.chunksize,
        scratch,
    )
    with open_executor(execution.nproc, execution.scheduler) as executor:
        logger.info(
            "Normalizing at %s. This needs up to %s MB of disk space.",
            ", ".join(format_bp(spans[0].resolution) for spans in inputs.levels),
            f"{needed / 1e6:,.0f}",
        )
        yield Runner(scratch, executor), context


def fit_levels(inputs: Inputs, runner: Runner, context: Context) -> list[FittedLevel]:
    levels = _aligned(inputs, runner, context)
    jobs = []
    for spans in levels:
        windows = None
        if inputs.features is not None:
            windows = Windows.around(inputs.features.anchors, spans[0].bins, context.settings.flank)
        jobs += [Job(s.key("fit"), s.label, fit_span, (s, context, windows), s.size) for s in spans]
    reports = iter(runner.run("Normalizing", jobs))
    assembly = inputs.experiment.samples[0].finest.assembly
    return [FittedLevel(spans, [next(reports) for _ in spans], assembly) for spans in levels]


def packing_jobs(levels: list[FittedLevel], context: Context) -> list[Job]:
    """Write the trend tables, and pack the maps."""
    jobs = []
    for level in levels:
        name = f"trend.{level.resolution}.tsv"
        jobs.append(Job(name, name, write_trend, (level, context, OUTPUT / name)))
        if not context.settings.maps:
            continue
        depths, dtypes = maps.Depths.of(level, context), maps.map_dtypes(level)
        positions = np.zeros(len(context.groups), np.int64)
        for span, report in zip(level.spans, level.reports, strict=True):
            args = (span, context, depths, positions.tolist(), dtypes)
            jobs.append(Job(span.key("pack"), span.label, maps.pack_span, args, span.size))
            positions += report.tally.group_pixels
    return jobs


def map_jobs(levels: list[FittedLevel], context: Context) -> list[Job]:
    jobs = []
    for index, group in enumerate(context.groups if context.settings.maps else []):
        name = Path("normalized", f"{group.name}.mcool")
        args = (levels, context, index, OUTPUT / name)
        jobs.append(Job(f"assemble-map-{index}", str(name), maps.assemble_map, args, 1))
    return jobs


def link(source: Path | str, target: Path | str) -> None:
    """Give a file a second name; copy it where the file system has no hard links."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    Path(target).unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def publish(scratch: Scratch, stage: Stage) -> None:
    """The scratch folder stays whole, so that a run killed even now can resume."""
    shutil.copytree(scratch.path(OUTPUT), stage.path, copy_function=link, dirs_exist_ok=True)


def _aligned(inputs: Inputs, runner: Runner, context: Context) -> list[list[Span]]:
    """The spans, reading rewritten copies of the sources that cannot be streamed as they are."""
    odd = {
        str(source): source
        for spans in inputs.levels
        for source in spans[0].sources
        if not is_aligned(source, spans[0].bins)
    }
    jobs = [
        Job(f"restack-{n}", name, _restack, (source, inputs.genome, context, f"restacked-{n}"))
        for n, (name, source) in enumerate(odd.items())
    ]
    copies = dict(zip(odd, runner.run("Reordering", jobs), strict=True))
    levels = []
    for spans in inputs.levels:
        sources = [copies.get(str(source), source) for source in spans[0].sources]
        levels.append([replace(span, sources=sources) for span in spans])
    return levels


def _restack(source: Source, genome: Genome, context: Context, key: str) -> Source:
    with context.scratch.writing(key) as path:
        restack(source, genome.chromsizes, path, context.settings.counting)
    return find_sources(context.scratch.path(key))[source.bins.resolution]

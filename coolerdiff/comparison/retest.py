"""``retest``: a whole new result from the measurements of an earlier one."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from coolerdiff.analyses.genes import Genes
from coolerdiff.analyses.pixels.diff import tested_pixels
from coolerdiff.comparison import pipeline
from coolerdiff.comparison.answer import Answers, warn_of
from coolerdiff.comparison.measured import Measured, restore_model
from coolerdiff.comparison.record import covariates, fits, provenance
from coolerdiff.comparison.result import Result
from coolerdiff.comparison.stored import Stored
from coolerdiff.engine.folder import PathLike, require_space, staged_folder
from coolerdiff.engine.jobs import open_runner, share_cores
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.errors import InputError
from coolerdiff.experiment.columns import listed
from coolerdiff.experiment.contrasts import Experiment, split_names
from coolerdiff.experiment.study import Names
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.aliases import with_aliases
from coolerdiff.io.text.genes import read_genes
from coolerdiff.io.text.reader import TableLike
from coolerdiff.options import takes
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import paths_of
from coolerdiff.plan.shards import FINEST, Shard
from coolerdiff.result.files import File
from coolerdiff.result.record import Record
from coolerdiff.settings import Execution, Settings, split_options

# What a record says of the maps and of how they were read. All else is found anew.
_KEPT = (
    *("kind", "failed_samples", "chromosomes", "chromosomes_left_out", "viewed_chromosomes"),
    *("chromosome_aliases", "stored_resolution", "input_notes"),
)
# A retest holds this many times its diff.mcool on disk: that file, its parts, and their scores.
_SPACE = 4


@takes("retest", Settings, Execution)
def retest(
    result: PathLike,
    output: PathLike,
    *,
    samples: TableLike | None = None,
    design: str | None = None,
    contrast: Sequence[str] | Sequence[Sequence[str]] | None = None,
    term: str | None = None,
    numeric: Names = None,
    labels: Names = None,
    **options: Any,
) -> Result | list[Result]:
    """Test the measurements of a result again, without opening the maps.

    Whatever is not given stays as it was in ``result``.

    Parameters
    ----------
    result
        A result or its folder, which may also hold several contrasts.
    output
        The folder to write. Files that do not change are linked to those of ``result``.
    samples
        A new sheet for the same samples, such as one with their batches. Its paths are not read.
    design, contrast, term, numeric, labels
        As for :func:`compare`. ``contrast`` may also be a list of several.
    **options

    Returns
    -------
    Result
        Or a list of them, if there are several contrasts.

    Examples
    --------
    >>> strict = coolerdiff.retest("out/", "strict/", fdr=0.01, min_lfc={"loops": 0.5})
    """
    given, execution = split_options("retest", options)
    stored = Stored.open(Path(result))
    folder, record, measured = stored.folder, stored.record, stored.measured
    contrasts = [contrast] if contrast and isinstance(contrast[0], str) else contrast
    changed = {"design": design, "contrasts": contrasts or None, "term": term}
    changed |= {"numeric": split_names(numeric), "labels": split_names(labels)}
    changed = {name: value for name, value in changed.items() if value is not None}
    experiment, settings = stored.experiment(samples, changed), stored.settings(given)
    if settings.published and (changed or samples is not None):
        raise InputError(
            f"--method {settings.method} fits one pair in one order; run compare again"
        )
    experiment.check(settings)

    run: Any = {key: record[key] for key in _KEPT} | provenance("retest")  # type: ignore[literal-required]
    if "genes" in given:
        measured = _with_genes(measured, run, given["genes"], given.get("chrom_alias"))
    elif "chrom_alias" in given:
        raise InputError("in a retest, --chrom-alias is used only with --genes")
    maps, notes = _maps(folder, experiment) if given.get("maps", True) else ({}, [])
    settings = replace(settings, maps=bool(maps))
    mapped = [zoom for zoom in measured.zooms if zoom.resolution in settings.resolutions]
    run |= {"settings": vars(settings), "resolutions": fits(mapped)}
    run["samples"] = [
        own | {"covariates": covariates(experiment, k)} for k, own in enumerate(record["samples"])
    ]

    inputs = [folder, *paths_of(samples, given.get("genes"), given.get("chrom_alias"))]
    with staged_folder(output, force=execution.force, inputs=inputs) as stage:
        size = (folder / File.DIFF).stat().st_size
        require_space(stage.scratch, _SPACE * size * len(experiment.contrasts))
        context = stored.context(settings, experiment, execution, Scratch(stage.scratch))
        shutil.copytree(
            folder / File.MEASUREMENTS, context.store.folder, copy_function=pipeline.link
        )
        for name, path in (
            maps | {n: folder / n for n in map(File.TREND.at, context.resolutions)}
        ).items():
            pipeline.link(path, context.output() / name)
        if "genes" in given:
            measured.save(context)
        context.scratch.save(FINEST, mapped[0].shards)
        shards = [shard for zoom in measured.zooms for shard in zoom.shards]
        cores = share_cores(execution.nproc, [shard.size for shard in shards])
        with open_runner(context.scratch, *cores, execution.scheduler) as runner:
            runner.run(
                "Reading", [s.job(Key("restore"), _restore, folder, context) for s in shards]
            )
            answers = Answers(measured, experiment, runner, context)
            failures = answers.write(run, answers.test(), lambda _: record["map_warnings"], notes)
        pipeline.publish(context, stage)
    warn_of(failures)
    results = [Result(Path(output, own.folder).resolve()) for own in experiment.contrasts]
    return results if len(results) > 1 else results[0]


def _with_genes(
    measured: Measured, run: Record, source: TableLike, alias: TableLike | None
) -> Measured:
    """With other genes. The notes of the ``run`` on the earlier ones give way to theirs."""
    chromosomes = with_aliases(Chromosomes.from_record(run), alias)
    genes = read_genes(source, chromosomes)
    stale = [note for own in measured.analyses if isinstance(own, Genes) for note in own.notes]
    run["input_notes"] = [x for x in run["input_notes"] if x not in stale] + chromosomes.notes
    others = [own for own in measured.analyses if not isinstance(own, Genes)]
    others = [own.with_genes(genes, run["chromosomes"]) for own in others]
    return replace(measured, analyses=[*others, Genes([], genes, chromosomes.notes)])


def _maps(folder: Path, experiment: Experiment) -> tuple[dict[str, Path], list[str]]:
    """The file to link for each normalized map; or none, with a note if others were written."""
    written: dict[tuple[str, ...], Path] = {}
    for place in (folder.parent, folder):  # The folder of several contrasts has all their maps.
        record = (
            json.loads(path.read_text("utf-8")) if (path := place / File.RECORD).exists() else {}
        )
        if place == folder or folder.name in record.get("contrasts", ()):
            files = {
                tuple(names): place / File.MAP.at(stem) for stem, names in record["maps"].items()
            }
            written |= {names: file for names, file in files.items() if file.exists()}
    wanted = {tuple(experiment.names[k] for k in own.members): own for own in experiment.groups}
    if missing := [group.name for names, group in wanted.items() if names not in written]:
        note = (
            f"This result has no normalized maps, because none was written of {listed(missing)}. "
            "For those, run compare with this contrast."
        )
        return {}, [note] * bool(written)
    return {
        File.MAP.at(own.stem): written[tuple(experiment.names[k] for k in own.members)]
        for own in experiment.groups
    }, []


def _restore(shard: Shard, folder: Path, context: Context) -> None:
    restore_model(shard, context.store)
    if shard.resolution in context.resolutions and not context.settings.published:
        with context.store.keeping(shard) as keep:
            for pixels in tested_pixels(folder / File.DIFF, shard, context.names):
                keep(pixels)

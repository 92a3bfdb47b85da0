"""``pileup``: from a result and a list to the folder with their tests and pictures."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from coolerdiff.analyses.question import Question
from coolerdiff.analyses.sets import SetScore, SetTests, kept_in_trans
from coolerdiff.analyses.trans.margins import Margins
from coolerdiff.comparison import pipeline
from coolerdiff.comparison.measured import restore_model
from coolerdiff.comparison.record import provenance
from coolerdiff.comparison.stored import Stored
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.engine.jobs import Runner, open_runner, share_cores
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.errors import InputError, check_range
from coolerdiff.experiment.contrasts import Maps
from coolerdiff.experiment.samples import Genome, Sample, libraries
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.aliases import with_aliases
from coolerdiff.io.text.files import TableLike, source_name
from coolerdiff.io.text.records import write_json
from coolerdiff.normalization.hot import HotPixels
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.inputs import paths_of
from coolerdiff.plan.shards import reading
from coolerdiff.plan.store import Store
from coolerdiff.plan.survey import sources_at
from coolerdiff.result.compared import read_record
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.sets.listed import Layout, Listed, PairsOf, read_list, reasons
from coolerdiff.sets.piling import Piles, Piling
from coolerdiff.sets.result import BETWEEN, MAPS, SETS, Pileup
from coolerdiff.sets.sources import reopen
from coolerdiff.settings import Execution
from coolerdiff.stats.sets import at_equal_background
from coolerdiff.units import format_bp, parse_bp

# In bins: the reach of a picture, the range of distances for --pairs-of, and the cells into which
# a rescaled row is stretched.
_WINDOW, _SITE_WINDOW, _LEAST_WINDOW, _MOST_WINDOW = 10, 20, 4, 100
_NEAREST, _FARTHEST = 10, 200
_RESCALED = 20
_MOST_VALUES = 25_000_000
# What the record of a pileup takes over from that of the comparison.
_KEPT = ("samples", "reference", "test", "design", "term", "columns", "replicated")

Length = int | str | None


def pileup(
    result: PathLike | ResultFolder,
    rows: TableLike | None = None,
    output: PathLike | None = None,
    *,
    pairs_of: TableLike | None = None,
    by: str | None = None,
    rescale: bool = False,
    flip: bool = False,
    resolution: Length = None,
    window: Length = None,
    flank: Length = None,
    min_dist: Length = None,
    max_dist: Length = None,
    fdr: float | None = None,
    maps: Maps | None = None,
    chrom_alias: TableLike | None = None,
    report: bool = True,
    force: bool = False,
    nproc: int = 1,
) -> Pileup:
    """Average the maps of a result around the rows of a list, and test each set of rows.

    A list that was called in one side's maps looks stronger on that side, even if nothing changed.

    Parameters
    ----------
    result
        A result of :func:`compare`, or its folder. Its input maps are read again.
    rows
        A BEDPE of pairs, in cis or in trans, or a BED of sites or domains.
    output
        The folder to write. By default it is a temporary one, which goes with the ``Pileup``.
    pairs_of
        In place of ``rows``, a BED whose sites are paired with one another.
    by
        What makes the sets: a column, ``"distance"`` or ``"strand"``.
    rescale
        Stretch every row to the same size, as for domains.
    flip
        Turn round the pictures of rows on the minus strand.
    resolution
        Any bin size that the result was fitted at. By default the finest.
    window
        How far a picture reaches to each side. By default 10 bins, or 20 for sites.
    flank
        The margin around a pair's anchors that counts as its centre. By default up to 10 kb.
    min_dist, max_dist
        The range of distances for ``pairs_of``. By default 10 to 200 bins.
    fdr
        By default that of the result.
    maps
        If the input maps have moved: their folder, or their paths in the order of the samples.
    chrom_alias, force, nproc
        As for :func:`compare`.
    report
        Write ``report.html`` and the figures.

    Returns
    -------
    Pileup

    Examples
    --------
    >>> piles = coolerdiff.pileup("out/", "loops.bedpe", "piles/", by="class")
    >>> piles.sets()
    """
    source = pairs_of if rows is None else rows
    if source is None or (rows is not None and pairs_of is not None):
        raise InputError("give either a list of pairs or sites, or --pairs-of with one of sites")
    if pairs_of is None and (min_dist, max_dist) != (None, None):
        raise InputError("--min-dist and --max-dist are used only with --pairs-of")
    if rescale and (pairs_of is not None or window is not None):
        raise InputError("--rescale goes neither with --pairs-of nor with --window")
    execution = Execution(force=force, nproc=nproc)
    stored = _stored(Path(result.path if isinstance(result, ResultFolder) else result))
    record, experiment = stored.record, stored.experiment()
    settings = replace(stored.settings({"fdr": fdr} if fdr is not None else {}), min_lfc=0)
    zoom, samples = _zoom(stored, resolution), reopen(record, maps)
    chromosomes = with_aliases(Chromosomes.from_record(record), chrom_alias)
    table, size = read_list(source, chromosomes), zoom.resolution
    sites = len(table.places) == 3 and pairs_of is None
    if sites and flank is not None:
        raise InputError("--flank is used only with pairs")
    reach = _bins(window, size, _SITE_WINDOW if sites else _WINDOW)
    check_range(f"--window, in bins of {format_bp(size)},", reach, _LEAST_WINDOW, _MOST_WINDOW)

    temporary = tempfile.TemporaryDirectory(prefix="coolerdiff-") if output is None else None
    output = Path(temporary.name, "pileup") if temporary else Path(output or "")
    inputs = [stored.folder, *paths_of(source, chrom_alias, *(x.uri for x in libraries(samples)))]
    with staged_folder(output, force=force, inputs=inputs) as stage:
        context = stored.context(settings, experiment, execution, Scratch(stage.scratch))
        store = Store(stored.folder / File.MEASUREMENTS, context.scratch)
        for shard in zoom.shards:
            restore_model(shard, store)
        question = Question(context, experiment.contrasts[0], zoom)
        flank = None if flank is None else parse_bp(flank)
        layout = Layout(zoom.bins, question.model(), context.band(size), reach, flank, by, flip)
        listed: Listed | PairsOf
        if pairs_of is None:
            listed = Listed.of(table, rescale, layout)
        else:
            listed = PairsOf.of(table, _band(min_dist, max_dist, layout), layout)
        piling = Piling(listed, 3 * _RESCALED if rescale else 2 * reach + 1, rescale, context)
        if len(listed.names) * piling.side**2 * len(samples) > _MOST_VALUES:
            raise InputError(
                "the mean maps would be too large; give fewer sets or a smaller --window"
            )
        hot = store.read(HotPixels, zoom.bins) or HotPixels.none(len(samples))
        cores = share_cores(nproc, [shard.size for shard in zoom.shards])
        with open_runner(context.scratch, *cores, None) as runner:
            piles = _pile(piling, samples, zoom, hot, runner)
        if not piles.ratios.any():
            why = reasons(listed.dropped.sum(axis=0)) or "no two sites lie within the distances"
            raise InputError(f"nothing in {source_name(source)} could be piled up: {why}")
        _write_tables(piles, piling, question)
        _write_maps(piles, piling, question)
        about = {"result": stored.folder, "list": source_name(source), "kind": listed.kind}
        about |= {"by": by, "resolution": size, "rescale": rescale, "fdr": settings.fdr}
        run = {key: value for key, value in record.items() if key in _KEPT} | provenance("pileup")
        run |= {"kind": "pileup", "pileup": about, "input_notes": chromosomes.notes}
        write_json(run, context.output() / File.RECORD)
        if report:
            from coolerdiff.sets.figures import write_report

            write_report(Pileup(context.output()))
        pipeline.publish(context, stage)
    done = Pileup(output)
    vars(done)["_temporary"] = temporary
    return done


def _stored(path: Path) -> Stored:
    read_record(path, "compare")  # Of several contrasts, one must be named.
    stored = Stored.open(path)
    if (method := stored.record["settings"]["method"]) != "count":
        raise InputError(f"{path} was made by --method {method}; pileup needs the default method")
    return stored


def _zoom(stored: Stored, resolution: Length) -> Zoom:
    zooms = {zoom.resolution: zoom for zoom in stored.measured.zooms}
    if (size := min(zooms) if resolution is None else parse_bp(resolution)) not in zooms:
        raise InputError(
            f"the result was fitted at {', '.join(map(format_bp, sorted(zooms)))}; for "
            f"{format_bp(size)}, run compare with that size in -r"
        )
    return zooms[size]


def _bins(length: Length, size: int, usual: int) -> int:
    return usual if length is None else round(parse_bp(length) / size)


def _band(min_dist: Length, max_dist: Length, layout: Layout) -> tuple[int, int]:
    """The diagonals of the pairs, among those that the result tested."""
    size, longest = layout.bins.resolution, int(np.diff(layout.bins.offsets).max())
    nearest = max(_bins(min_dist, size, _NEAREST), layout.band[0], 1)
    farthest = min(_bins(max_dist, size, _FARTHEST), layout.band[1], longest)
    if nearest > farthest:
        raise InputError(
            f"no pair lies from {format_bp(nearest * size)} to {format_bp(farthest * size)} apart; "
            "change --min-dist or --max-dist"
        )
    return nearest, farthest


def _pile(
    piling: Piling, samples: list[Sample], zoom: Zoom, hot: HotPixels, runner: Runner
) -> Piles:
    shards, context = reading(zoom.shards, sources_at(samples, zoom.resolution)), piling.context
    jobs = [shard.job(Key("cis"), piling.in_cis, hot) for shard in shards]
    if piling.listed.trans.any() and zoom.tally.trans.all():
        (shards,) = pipeline.aligned([shards], Genome(zoom.bins.chromsizes, {}), runner, context)
        factors = Margins.of(zoom, context).factors
        jobs += [shard.job(Key("trans"), piling.in_trans, zoom, factors) for shard in shards]
    elif piling.listed.trans.all():
        raise InputError("the pairs lie in trans, and not all of the maps have contacts there")
    return sum(runner.run("Piling up", jobs), piling.nothing())


def _score(piles: Piles, sets: np.ndarray, piling: Piling, question: Question) -> SetScore:
    """The enrichment of some sets together."""
    _, n_whole, centre, around = piles.ratios[sets].sum(axis=0)
    patches, pooled = piles.patches(sets), np.log2(centre / around) if centre * around else np.nan
    if piling.listed.kind == "sites":
        return SetScore.of(patches.inverted(), -pooled, question)
    score = SetScore.of(patches, pooled, question)
    if not (n_whole and piling.listed.trans[sets].all()):
        return score
    level, kept = np.array([around / n_whole]), kept_in_trans(question.zoom)
    return SetScore([*score.views, at_equal_background(score.views[0], level, kept)])


def _write_tables(piles: Piles, piling: Piling, question: Question) -> None:
    listed, numbers = piling.listed, np.arange(len(piles.ratios))
    scores = [_score(piles, numbers[[k]], piling, question) for k in numbers]
    values, sizes = np.array([own.values for own in scores]), piles.ratios[:, 0].astype(np.int64)
    tests = SetTests.join(own.test(SETS, question) for own in scores)
    sides = question.sides("enrichment", values, tests.outcome)
    columns: dict[str, Any] = {"enrichment_*": values, **sides}
    columns = {name: np.exp2(own) for name, own in columns.items()}
    columns |= {"set": listed.names, "n": sizes, "n_dropped": listed.dropped.sum(axis=1)}
    columns["dropped_reason"] = [reasons(own) or "." for own in listed.dropped]
    question.write(SETS, columns | tests.called(SETS, question))

    tested, between = numbers[np.isfinite(tests.outcome.effect)], []
    for k in tested[: len(tested) if len(tested) > 2 else len(tested) - 1]:
        others = tested[tested != k]
        against = listed.names[others[0]] if len(others) == 1 else "the others"
        difference = scores[k] - _score(piles, others, piling, question)
        between.append((listed.names[k], against, difference.test(BETWEEN, question)))
    if not between:
        question.write(BETWEEN)
        return
    names, against_each, each = zip(*between, strict=True)
    called = SetTests.join(each).called(BETWEEN, question)
    question.write(BETWEEN, {"set": names, "against": against_each} | called)


def _write_maps(piles: Piles, piling: Piling, question: Question) -> None:
    steps = np.arange(piling.side) - (piling.side - 1) / 2
    np.savez(
        question.path(MAPS),
        maps=piles.maps.means(mirrored=piling.listed.kind != "pairs"),
        sets=np.array(piling.listed.names, str),
        samples=np.array(question.context.names, str),
        offsets=steps / _RESCALED if piling.rescale else steps * question.bins.resolution,
    )

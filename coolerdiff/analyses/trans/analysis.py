"""Pairs of bins on different chromosomes, and whole pairs of chromosomes, are tested."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.patterns import Patterns
from coolerdiff.analyses.pixels.calls import TRANS_PIXELS, PixelTests, Scored
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.analyses.trans.junctions import Junction, around_peaks
from coolerdiff.analyses.trans.margins import Margins, TransPixels
from coolerdiff.analyses.trans.scoring import TransFit, learn_noise, pair_table
from coolerdiff.block import Block
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.errors import Unsupported
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.tables import append_table
from coolerdiff.normalization.contig import MIN_BINS
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan import survey
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.resolutions import sizes_on_offer
from coolerdiff.result.folder import coordinates
from coolerdiff.result.tables import CHROMOSOME_PAIRS, DIFFERS, TRANS, UNCHANGED
from coolerdiff.stats.fdr import fdr_steps
from coolerdiff.stats.outcome import Outcome, count_changes
from coolerdiff.stats.rows import Measurements
from coolerdiff.units import format_bp

# With this many reads per sample, a twofold change stands out among thousands of pixels.
_READS = 100
# With fewer than this in the mean, next to no pixel could be tested.
_LEAST_READS = 1
# At most this share of the genome lies on chromosomes that have too few bins to be fitted.
_LEFT_OUT = 0.05

JUNCTIONS = Key[list[Junction]]("junctions")
_PAIRS = Key[tuple[pd.DataFrame, int, int] | None]("chromosome-pairs")
_SCORES = Key[tuple[TransPixels, PixelTests]]("trans-scores")


@dataclass(frozen=True)
class Trans(Analysis):
    name = "trans"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        samples, genome = inputs.experiment.samples, inputs.genome
        if len(genome.chromsizes) < 2:
            raise Unsupported("the maps share only one chromosome")
        densities = [survey.trans_density(sample, genome) for sample in samples]
        if not min(densities):
            who = f"{samples[densities.index(0)].name} has" if max(densities) else "the maps have"
            raise Unsupported(f"{who} no contacts between chromosomes")
        density = np.mean(densities)
        if cls.name in (inputs.settings.at or {}):
            size = inputs.bin_size(cls.name, 0, 0)
            if density * size**2 < _LEAST_READS:
                raise Unsupported(f"the maps have too few trans reads at {format_bp(size)}")
            return cls([size])
        lengths = np.sort(list(genome.chromsizes.values()))
        short = lengths[np.searchsorted(np.cumsum(lengths), _LEFT_OUT * lengths.sum())]
        finest, *coarser = sizes_on_offer(inputs.resolutions, genome)
        sizes = [finest, *(size for size in coarser if MIN_BINS * size <= short)]
        return cls([next((size for size in sizes if density * size**2 >= _READS), sizes[-1])])

    def scan(self, block: Block, bins: Bins) -> Iterator[TransPixels]:
        yield TransPixels.of(block, bins)

    def look_again(self, zoom: Zoom, context: Context) -> list[Measurements]:
        return around_peaks(zoom, Margins.of(zoom, context), context) if _fitted(zoom) else []

    def prepare(self, question: Question) -> list[list[Job]]:
        return [[question.job(_PAIRS, _score)]]

    def test(self, question: Question) -> dict[str, Any]:
        scratch, bins = question.context.scratch, question.bins
        if (scored := scratch.load(_PAIRS.of(question))) is None:
            raise Unsupported("fewer than two chromosomes could be normalized")
        pairs, pairs_aside, unguarded = scored
        question.save(pairs, CHROMOSOME_PAIRS.file)
        changes: Counter[str] = Counter()
        by_chromosome, effects = np.zeros(len(bins.names), np.int64), []
        keys = [TRANS_PIXELS.of(question.contrast, shard) for shard in question.zoom.shards]
        outcomes = (own.outcome[own.called] for own in map(scratch.load, keys))
        patterns = Patterns.of(outcomes, TRANS, question.contrast)
        with scratch.opened(question.path(TRANS.file)) as file:
            for shard, own in zip(question.zoom.shards, map(scratch.load, keys), strict=True):
                q = 10.0 ** -own.neglog10_q.astype(float)
                called = question.called(TRANS, own.outcome, q, patterns)
                table = question.frame(TRANS, coordinates(bins, own.bin1, own.bin2) | called)
                append_table(question.marked(table), file, header=shard.first == 0)
                by_chromosome += np.bincount(table["chrom1"].cat.codes, minlength=len(bins.names))
                changes.update(count_changes(table, *TRANS.words))
                effects.append(own.outcome.effect[~table["change"].isin(UNCHANGED)])
        question.note_sizes(TRANS, np.concatenate(effects), changes.total(), None)
        changed = pairs[~pairs["change"].isin(UNCHANGED)]
        changed = changed.sort_values("log2fc", key=abs, ascending=False)
        return {
            **changes,
            "pairs_set_aside": pairs_aside,
            "set_aside": unguarded - changes["gained"] - changes["lost"] - changes[DIFFERS],
            "by_chromosome": by_chromosome,
            "pairs": count_changes(pairs, *CHROMOSOME_PAIRS.words),
            "strongest": changed[["chrom1", "chrom2", "change"]][:1].to_dict("records"),
        }


def _fitted(zoom: Zoom) -> bool:
    """Whether two chromosomes were."""
    return len({zoom.bins.chrom_of(contig["bins"][0]) for contig in zoom.fitted}) > 1


def _score(question: Question) -> tuple[pd.DataFrame, int, int] | None:
    """Test everything, and leave the pixels where the writer of ``diff.mcool`` finds them.

    Gives what :func:`pair_table` does, and how many pixels would be called if no ligation were
    random.
    """
    context, contrast, shards = question.context, question.contrast, question.zoom.shards
    if not _fitted(question.zoom):
        return None
    scratch, fit = context.scratch, TransFit.of(question)
    scratch.save(JUNCTIONS.of(contrast), fit.junctions)

    def kept(least: float) -> Iterator[TransPixels]:
        for shard in shards:
            pixels = fit.kept(TransPixels.read(shard, context))
            yield pixels[pixels.counts.mean(axis=1) >= least]

    test = learn_noise(kept(context.settings.min_count), fit, question)
    keys = [_SCORES.of(contrast, shard) for shard in shards]
    unguarded: list[np.ndarray] = []
    for key, pixels in zip(keys, kept(context.settings.min_count), strict=True):
        observed, outcome = fit.margins.observe(pixels), Outcome.untested(0, contrast)
        if test and pixels:
            plain, other = (
                test.outcome(own, question.limit(TRANS))
                for own in (observed, fit.margins.observe(pixels, fit.random))
            )
            outcome = plain.surviving(other, contrast)
            unguarded.append(plain.neglog10_p.astype(np.float32))
        scratch.save(key, (pixels, PixelTests.of(outcome, observed)))
    steps = fdr_steps(lambda: (scratch.load(key)[1].outcome.neglog10_p for key in keys))
    for key, shard in zip(keys, shards, strict=True):
        scored = Scored.of(*scratch.load(key), steps, context.settings.fdr)
        scratch.save(TRANS_PIXELS.of(contrast, shard), scored)
    steps = fdr_steps(lambda: unguarded)
    n_calls = sum(int(np.sum(10.0 ** -steps(own) <= context.settings.fdr)) for own in unguarded)
    return *pair_table(kept(0), fit, question), n_calls

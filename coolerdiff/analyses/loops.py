"""Testing each loop's enrichment over its surroundings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import Unsupported
from coolerdiff.io.text.tables import for_browsers
from coolerdiff.measure.balanced import balanced_band
from coolerdiff.measure.boxes import Boxes
from coolerdiff.measure.loops.find import Shape, find_loops
from coolerdiff.measure.loops.reads import PILEUP_MOVES, LoopReads, Snippets, measure_loops
from coolerdiff.measure.loops.strips import reach, strips
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.model import Model
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import coordinates
from coolerdiff.result.tables import DIFFERS, LOOPS, PILEUPS, UNCHANGED
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.outcome import OWN_SHARE, Outcome, count_changes
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.scores import Scores
from coolerdiff.units import format_bp

# Loops of animals are about 20 kb wide: finer bins only spread their reads, and coarser ones hide
# them. Those of small genomes are smaller in proportion.
_SMALLEST_BIN, _LARGEST_BIN, _BINS_PER_CHROMOSOME = 5000, 25_000, 2000
# With these reads in a pooled pixel ten diagonals out, a twofold loop shows three times as far.
_POOLED_DEPTH = 10


@dataclass(frozen=True)
class Loops(Analysis):
    name = "loops"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        longest = max(inputs.genome.chromsizes.values())
        smallest = min(_SMALLEST_BIN, longest // _BINS_PER_CHROMOSOME)
        size = inputs.bin_size(cls.name, smallest, _POOLED_DEPTH / len(inputs.experiment.samples))
        if size > _LARGEST_BIN and cls.name not in (inputs.settings.at or {}):
            limit = format_bp(_LARGEST_BIN)
            if inputs.resolutions[0] > _LARGEST_BIN:
                raise Unsupported(f"it needs bins of {limit} or less")
            raise Unsupported(f"the maps have too few reads for bins of {limit} or less")
        return cls([size])

    def measure(self, contig: FittedContig, context: Context) -> Iterator[Measurements]:
        shape, asked = Shape.at(contig.bins.resolution), context.settings.max_dist is not None
        band = balanced_band(contig, context, reach(contig, asked))
        if band[1] - band[0] > 2 * shape.outer:
            found = find_loops(strips(contig, band, shape.outer, context.duplication), shape)
            yield from measure_loops(*found, contig, shape, band)

    def test(self, question: Question) -> dict[str, Any]:
        if (loops := question.read(LoopReads)) is None:
            raise Unsupported("no region has room for a loop and its surroundings")
        model = question.model()
        table = question.write(LOOPS, _columns(loops, model, question))
        question.save(for_browsers(table[~table["change"].isin(UNCHANGED)]), LOOPS.track)
        question.save(_pileups(table["change"], model, question), PILEUPS.file)
        return {"found": len(table)} | count_changes(table, *LOOPS.words)


def _columns(loops: LoopReads, model: Model, question: Question) -> dict[str, Any]:
    def test(scores: Scores, least: float = 0) -> Outcome:
        return question.test(LOOPS, scores, Assumed.LOOP_SD.size, least)

    contact = loops.centre.scores(loops.factor_variance)
    relative = (contact - loops.ring.scores()).values
    contact = contact.where(question.enough(loops.centre.observed))
    enrichment = contact - loops.ring.scores()
    # At the edge of a domain that changed, the ring is part inside and part outside. The loop then
    # follows one of the two quadrants.
    views = [contact - quadrant.scores() for quadrant in (loops.inward, loops.outward)]
    pairs, shift = Peaks.of(model).additive(Boxes.around(loops.bin1, loops.bin2, loops.flank))
    if len(pairs):
        views.append(replace(enrichment, values=enrichment.values.copy()))
        views[-1].values[pairs] -= shift / np.log(2)
    outcome = test(enrichment, Assumed.LOOP_LEAST_CHANGE.size)
    for view in views:
        outcome = outcome.surviving(test(view), question.contrast, unless=OWN_SHARE)
    sides = question.sides("enrichment", relative, outcome)
    return {
        **coordinates(question.bins, loops.bin1, loops.bin2),
        **{name: loops.enrichment * np.exp2(own) for name, own in sides.items()},
        "log2fc_contact": test(contact).effect,
        "width": (2 * loops.flank + 1) * question.bins.resolution,
        "raw_*": loops.centre.observed,
        **question.called(LOOPS, outcome),
    }


def _pileups(change: pd.Series, model: Model, question: Question) -> pd.DataFrame:
    """For each kind of loop and each cell, the mean observed over expected of both sides, and then
    of the levels between them.
    """
    contrast, n_cells = question.contrast, PILEUP_MOVES.shape[1]
    kinds = np.array([*LOOPS.words, *[DIFFERS] * contrast.can_turn, "none"])
    groups = [*contrast.sides, *contrast.levels[1:-1]]
    member, done = change.to_numpy(str) == kinds[:, None], 0
    sums, valid = np.zeros((2, len(kinds), n_cells, len(groups)))
    for snippets in question.context.store.batches(Snippets, *question.zoom.shards):
        ratios = snippets.over_expected(model, [own.members for own in groups])
        for k, own in enumerate(member[:, done : done + len(snippets)]):
            sums[k] += np.nansum(ratios[own], axis=0)
            valid[k] += np.isfinite(ratios[own]).sum(axis=0)
        done += len(snippets)
    means = (sums / np.where(valid, valid, np.nan)).reshape(-1, len(groups))
    labels = (np.repeat(values, n_cells) for values in (kinds, member.sum(axis=1)))
    offsets = np.tile(PILEUP_MOVES * question.bins.resolution, len(kinds))
    names = [*PILEUPS.types([]), *(f"oe_level_{own.name}" for own in groups[2:])]
    return pd.DataFrame(dict(zip(names, (*labels, *offsets, *means.T), strict=True)))

"""Testing each bin's compartment score, and the strength of the compartments."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import Unsupported
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.io.tracks import read_track
from coolerdiff.measure.compartments import saddle
from coolerdiff.measure.compartments.contig import BinScores, Saddles, measure_compartments
from coolerdiff.measure.compartments.expected import LEAST_BINS
from coolerdiff.measure.compartments.scores import at_equal_strength
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import intervals
from coolerdiff.result.tables import COMPARTMENT_STRENGTH, COMPARTMENTS, SADDLE, UNCHANGED, Table
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.outcome import Outcome, count_changes
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.scores import Scores
from coolerdiff.units import format_bp

# Unless --at asks for them, compartments are sought only in a genome with a chromosome this long.
_SHORTEST = 4_000_000
# Bins have 100 kb, or less where the longest chromosome would have fewer than 400 of them.
_USUAL_BIN, _USUAL_BINS, _FINEST_BIN, _COARSEST_BIN = 100_000, 400, 20_000, 2_500_000
# So many reads ten diagonals out give a bin some 200 reads at long range.
_READS = 3
# How background is spread over the bins is known only roughly, and so is what it does to a score.
_DOUBT = 0.3
_GENE_DENSITY = "gene density"


@dataclass(frozen=True)
class Compartments(Analysis):
    """``track`` has a ``value`` or NaN for each bin, and ``phasing`` says what it is."""

    name = "compartments"
    track: pd.DataFrame
    phasing: str | None

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        source, sizes = inputs.settings.phasing_track, dict(inputs.genome.chromsizes)
        try:
            size = _bin_size(inputs)
        except Unsupported:
            if source is not None:  # A wrong file is worth knowing of even so.
                read_track(source, inputs.chromosomes, inputs.resolutions[-1])
            raise
        if source is not None:
            track = read_track(source, inputs.chromosomes, size)
            return cls([size], pd.DataFrame({"value": track.values}), track.name)
        plan = cls([size], pd.DataFrame({"value": np.full(len(Bins(sizes, size)), np.nan)}), None)
        return plan if inputs.genes is None else plan.with_genes(inputs.genes, sizes)

    def with_genes(self, genes: pd.DataFrame, chromsizes: dict[str, int]) -> Self:
        if self.phasing not in (None, _GENE_DENSITY):
            return self
        bins = Bins(chromsizes, self.resolutions[0])
        first = bins.offsets[pd.Index(bins.names).get_indexer(genes["chrom"])]
        density = np.bincount(first + genes["tss"].to_numpy() // bins.resolution, None, len(bins))
        return replace(self, track=pd.DataFrame({"value": 1.0 * density}), phasing=_GENE_DENSITY)

    def measure(self, contig: FittedContig, context: Context) -> Iterator[Measurements]:
        track = self.track["value"].to_numpy()[contig.start :][: len(contig)]
        yield from measure_compartments(contig, context, track)

    def test(self, question: Question) -> dict[str, Any]:
        found, saddles = question.read(BinScores), question.read(Saddles)
        if found is None or saddles is None:
            size = format_bp(question.bins.resolution)
            raise Unsupported(f"no chromosome shows compartments at {size}")
        contigs = [found[found.contig == start] for start in saddles.contig]
        track = self.track["value"].to_numpy()
        correlations = np.array([own.pattern.correlation(track[own.bin]) for own in contigs])
        table = _test_bins(contigs, correlations, question)
        strength = _test_strength(saddles, correlations, question)
        names = {own["bins"][0]: own["name"] for own in question.zoom.fitted}
        scored = {
            names[start]: abs(r) for start, r in zip(saddles.contig, correlations, strict=True)
        }
        shown = ["strength_reference", "strength_test", "log2fc", "qvalue", "change"]
        return {
            "bins": count_changes(table, *COMPARTMENTS.words),
            "strength": strength[shown].dropna(axis=1).iloc[0].to_dict(),
            "phasing": self.phasing,
            "correlation": scored,
            "left_out": [name for name in names.values() if name not in scored],
        }


def _bin_size(inputs: Inputs) -> int:
    if Compartments.name in (inputs.settings.at or {}):
        return inputs.bin_size(Compartments.name, 0, 0)
    longest = max(inputs.genome.chromsizes.values())
    if longest < _SHORTEST:
        raise Unsupported(f"no chromosome is as long as {format_bp(_SHORTEST)}")
    smallest = int(np.clip(longest // _USUAL_BINS, _FINEST_BIN, _USUAL_BIN))
    size = inputs.bin_size(Compartments.name, smallest, _READS)
    if size > min(_COARSEST_BIN, longest / LEAST_BINS):
        raise Unsupported("the maps have too few reads, or too few bins")
    return size


def _compare(table: Table, both: list[Scores], sd: float, question: Question) -> Outcome:
    """A change must hold as the samples are, and at equal background."""
    observed, equalized = (question.test(table, scores, sd) for scores in both)
    return observed.surviving(equalized, question.contrast)


def _test_bins(
    contigs: list[BinScores], correlations: np.ndarray, question: Question
) -> pd.DataFrame:
    contrast, bins = question.contrast, np.concatenate([own.bin for own in contigs])
    sides = np.zeros((len(question.context.names), len(contrast.groups)))
    for column, group in enumerate(contrast.groups):
        sides[list(group.members), column] = 1 / len(group.members)
    observed = Scores.join(at_equal_strength(own.observed, sides) for own in contigs)
    equalized = Scores.join(at_equal_strength(own.equalized, sides) for own in contigs)
    r = np.repeat(correlations, list(map(len, contigs)))
    for scores in (observed, equalized):
        scores.values[r < 0] *= -1
    equalized.variance[:] += (_DOUBT * (equalized.values - observed.values)) ** 2

    spread = Assumed.COMPARTMENT_SD_SHARE.size * float(np.nanstd(observed.values))
    sd = max(spread, Assumed.COMPARTMENT_SD.size)
    outcome = _compare(COMPARTMENTS, [observed, equalized], sd, question)
    called, (reference, test) = (
        question.called(COMPARTMENTS, outcome),
        contrast.side_means(observed.values),
    )
    changed = _changed_side(observed.values, outcome, contrast)
    crossed = (reference * changed < 0) & (changed * outcome.effect > 0)
    called["change"] = np.select(
        [called["change"].isin(UNCHANGED), r == 0, crossed],
        [
            called["change"],
            np.where(crossed, "switched", "shifted"),
            np.where(outcome.effect > 0, "B_to_A", "A_to_B"),
        ],
        called["change"],
    )
    question.save_tracks(COMPARTMENTS, bins, reference, test, outcome.effect)
    columns = {"score_*": observed.values, "phased": (r != 0).astype(np.int64)}
    columns |= intervals(question.bins, bins) | question.sides("score", observed.values)
    return question.write(COMPARTMENTS, columns | called)


def _changed_side(values: np.ndarray, outcome: Outcome, contrast: Contrast) -> np.ndarray:
    """Each row's mean of ``values`` where its effect leads, starting from the reference.

    That is the test side, or under a test of any difference the level that gives the sign. An
    interaction leads to no one level, so it stays at the reference.
    """
    reference, test = contrast.side_means(values)
    if contrast.term is None or contrast.term.kind == "slope":
        return test
    if contrast.term.kind == "interaction":
        return reference
    means = contrast.term.sums(values) / [len(level.members) for level in contrast.levels]
    return means[np.arange(len(means)), 1 + np.abs(outcome.by_level).argmax(axis=1)]


def _test_strength(saddles: Saddles, correlations: np.ndarray, question: Question) -> pd.DataFrame:
    observed, equalized = saddles.of_genome(correlations)
    filled = np.nonzero(observed.weight)
    ratios = {"ratio_*": observed.ratio[filled], **question.sides("ratio", observed.ratio[filled])}
    question.write(SADDLE, {"class1": filled[0], "class2": filled[1], **ratios})
    with np.errstate(invalid="ignore", divide="ignore"):
        both = [saddle.strength(own) for own in (observed, equalized)]
    logs = both[0].values
    sd = Assumed.STRENGTH_SD.size + Assumed.STRENGTH_SD_SHARE.size * abs(float(logs.mean()))
    outcome = _compare(COMPARTMENT_STRENGTH, both, sd, question)
    columns = {"strength_*": logs, **question.sides("strength", logs)}
    columns = {name: 2**values for name, values in columns.items()}
    return question.write(
        COMPARTMENT_STRENGTH, columns | question.called(COMPARTMENT_STRENGTH, outcome)
    )

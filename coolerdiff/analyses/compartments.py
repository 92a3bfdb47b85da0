"""Testing each bin's compartment score, and the strength of the compartments."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import InputError, Unsupported
from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.tracks import read_track
from coolerdiff.measure.compartments import saddle
from coolerdiff.measure.compartments.contig import BinScores, Saddles, measure_compartments
from coolerdiff.measure.compartments.expected import LEAST_BINS
from coolerdiff.measure.compartments.scores import at_equal_strength, lacking
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import intervals
from coolerdiff.result.tables import (
    COMPARTMENT_STRENGTH,
    COMPARTMENTS,
    COMPONENTS,
    DIFFERS,
    SADDLE,
    UNCHANGED,
    Table,
)
from coolerdiff.result.wording import some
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


class Phased(NamedTuple):
    """For each contig: how each component ``fits`` the track, the ``r`` of the chosen one, whether
    the user ``flipped`` it, and the sign that makes A positive.
    """

    contigs: dict[str, BinScores]
    fits: list[np.ndarray]
    r: np.ndarray
    flipped: np.ndarray
    signs: np.ndarray


@dataclass(frozen=True)
class Compartments(Analysis):
    """``track`` has a ``value`` or NaN for each bin, and ``phasing`` says what it is. ``chosen``
    has the index of the component that the user chose for a contig.
    """

    name = "compartments"
    track: pd.DataFrame
    phasing: str | None
    chosen: dict[str, int]

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        source, sizes = inputs.settings.phasing_track, dict(inputs.genome.chromsizes)
        names = list(sizes if inputs.view is None else inputs.view["name"])
        _named(inputs.settings.flip or (), names, "flip")
        numbers = inputs.settings.component or {}
        chosen = {name: numbers[x] - 1 for x, name in _named(numbers, names, "component").items()}
        try:
            size = _bin_size(inputs)
        except Unsupported:
            if source is not None:  # A wrong file is worth knowing of even so.
                read_track(source, inputs.chromosomes, inputs.resolutions[-1])
            raise
        if source is not None:
            track = read_track(source, inputs.chromosomes, size)
            return cls([size], pd.DataFrame({"value": track.values}), track.name, chosen)
        blank = pd.DataFrame({"value": np.full(len(Bins(sizes, size)), np.nan)})
        plan = cls([size], blank, None, chosen)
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
        yield from measure_compartments(contig, context, track, self.chosen.get(contig.name))

    def test(self, question: Question) -> dict[str, Any]:
        found, saddles = question.read(BinScores), question.read(Saddles)
        if found is None or saddles is None:
            size = format_bp(question.bins.resolution)
            raise Unsupported(f"no chromosome shows compartments at {size}")
        contigs, fits, r, flipped, signs = self.phased(found, saddles, question)
        table, aside, lacks = _test_bins(contigs, signs, r != 0, question)
        strength, strength_aside = _test_strength(saddles, signs * (r != 0), question)
        _save_components(list(contigs.values()), fits, question)
        shown = ["strength_reference", "strength_test", "log2fc", "qvalue", "change"]
        return {
            "bins": count_changes(table, *COMPARTMENTS.words),
            "set_aside": aside,
            "strength_set_aside": bool(strength_aside),
            **_likeness(table),
            "strength": strength[shown].dropna(axis=1).iloc[0].to_dict(),
            "phasing": self.phasing,
            "correlation": dict(zip(contigs, np.abs(r), strict=True)),
            "component": {name: int(own.pattern.chosen[0]) + 1 for name, own in contigs.items()},
            "flipped": list(compress(contigs, flipped)),
            "lacking": lacks,
            "left_out": [x["name"] for x in question.zoom.fitted if x["name"] not in contigs],
        }

    def phased(self, found: BinScores, saddles: Saddles, question: Question) -> Phased:
        names = {own["bins"][0]: own["name"] for own in question.zoom.fitted}
        contigs = {names[start]: found[found.contig == start] for start in saddles.contig}
        track, given = self.track["value"].to_numpy(), question.context.settings.flip or ()
        flip = list(_named(given, list(names.values()), "flip").values())
        fits = [own.pattern.correlations(track[own.bin]) for own in contigs.values()]
        chosen = (int(own.pattern.chosen[0]) for own in contigs.values())
        r = np.array([own[k] for own, k in zip(fits, chosen, strict=True)])
        flipped = np.isin(list(contigs), flip)
        return Phased(contigs, fits, r, flipped, np.where((r < 0) != flipped, -1, 1))


def strength_test(logs: np.ndarray) -> tuple[float, float, float]:
    """The assumed SD, the least change, and the weight of that SD beside replicates.

    People differ in strength far more than cultures do, so replicates alone say by how much.
    """
    size = abs(float(np.nan_to_num(logs.mean())))
    sd = Assumed.STRENGTH_SD.size + Assumed.STRENGTH_SD_SHARE.size * size
    return sd, Assumed.STRENGTH_LEAST_CHANGE.size, 0


def _named(given: Collection[str], contigs: list[str], option: str) -> dict[str, str]:
    """The contig that each of the user's names means."""
    twins = Chromosomes(dict.fromkeys(contigs, 0)).match(given)
    if unknown := [name for name in given if name not in twins]:
        raise InputError(f"--{option} takes some of {some(contigs)}, not {unknown[0]!r}")
    return twins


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


def _compare(
    table: Table, both: list[Scores], question: Question, *test: float
) -> tuple[Outcome, int]:
    """A change must hold as the samples are, and at equal background. Counts those that do not."""
    observed, equalized = (question.test(table, scores, *test) for scores in both)
    outcome = observed.surviving(equalized, question.contrast)
    return outcome, int(observed.set_aside(outcome, question.context.settings.fdr).sum())


def _test_bins(
    contigs: dict[str, BinScores], signs: np.ndarray, phased: np.ndarray, question: Question
) -> tuple[pd.DataFrame, int, dict[str, list[str]]]:
    """The table, how many calls were set aside, and the untested contigs on which a side lacks
    compartments.
    """
    contrast, parts = question.contrast, list(contigs.values())
    sides = np.zeros((len(question.context.names), len(contrast.groups)))
    for column, group in enumerate(contrast.groups):
        sides[list(group.members), column] = 1 / len(group.members)
    lacks = np.array([lacking(own.observed, sides) for own in parts])
    compared = lacks.sum(axis=1) == 0
    observed, equalized = (
        Scores.join(
            at_equal_strength(scores, sides) if alike else scores
            for scores, alike in zip(view, compared, strict=True)
        )
        for view in zip(*((own.observed, own.equalized) for own in parts), strict=True)
    )
    signs, phased, compared = (np.repeat(x, [*map(len, parts)]) for x in (signs, phased, compared))
    for scores in (observed, equalized):
        scores.values[signs < 0] *= -1
    equalized.variance[:] += (_DOUBT * (equalized.values - observed.values)) ** 2

    spread = Assumed.COMPARTMENT_SD_SHARE.size * float(np.nanstd(observed.values))
    sd, least = max(spread, Assumed.COMPARTMENT_SD.size), Assumed.COMPARTMENT_LEAST_CHANGE.size
    both = [scores.where(compared) for scores in (observed, equalized)]
    outcome, aside = _compare(COMPARTMENTS, both, question, sd, least)
    called = question.called(COMPARTMENTS, outcome)
    reference, test = contrast.adjusted_means(observed.values, outcome.between_sides())
    # An interaction leads to no one level.
    changed = reference if contrast.term and contrast.term.kind == "interaction" else test
    clear = np.minimum(abs(reference), abs(changed)) > np.fmax(
        least,
        outcome.se * contrast.slope_range / 2**0.5,  # That of one side's score.
    )
    crossed = clear & (reference * changed < 0) & (changed * outcome.effect > 0)
    called["change"] = np.select(
        [called["change"].isin([*UNCHANGED, DIFFERS]), ~phased, crossed],
        [
            called["change"],
            np.where(crossed, "switched", "shifted"),
            np.where(outcome.effect > 0, "B_to_A", "A_to_B"),
        ],
        called["change"],
    )
    bins = np.concatenate([own.bin for own in parts])
    question.save_tracks(COMPARTMENTS, bins, reference, test, outcome.effect)
    columns = {"score_*": observed.values, "phased": phased.astype(np.int64)}
    columns |= intervals(question.bins, bins) | question.sides("score", observed.values, outcome)
    without = {
        group.name: [name for name, lack in zip(contigs, own, strict=True) if lack]
        for group, own in zip(contrast.groups, lacks.T, strict=True)
        if own.any()
    }
    return question.write(COMPARTMENTS, columns | called), aside, without


def _likeness(table: pd.DataFrame) -> dict[str, float]:
    """The spread and the correlation of the two sides' scores, where they were tested."""
    sides = table.loc[table["change"] != "untested", ["score_reference", "score_test"]]
    if len(sides) < LEAST_BINS:
        return {}
    return {"sides_correlation": float(sides.corr().iloc[0, 1]), "spread": sides.std().mean()}


def _save_components(contigs: list[BinScores], fits: list[np.ndarray], question: Question) -> None:
    """A track of each, to choose from. It rises with the phasing track, where it follows that."""
    values = np.full((len(question.bins), COMPONENTS), np.nan)
    for own, r in zip(contigs, fits, strict=True):
        known = own.pattern.tile >= 0
        values[own.bin[known]] = own.pattern.components[known] * np.where(r < 0, -1, 1)
    for k, component in enumerate(values.T, 1):
        question.save_track(component, COMPARTMENTS.track.format(f"component_{k}"))


def _test_strength(
    saddles: Saddles, signs: np.ndarray, question: Question
) -> tuple[pd.DataFrame, int]:
    observed, equalized = saddles.of_genome(signs)
    filled = np.nonzero(observed.weight)
    ratios = {"ratio_*": observed.ratio[filled], **question.sides("ratio", observed.ratio[filled])}
    question.write(SADDLE, {"class1": filled[0], "class2": filled[1], **ratios})
    both = [saddle.strength(own) for own in (observed, equalized)]
    logs = both[0].values
    outcome, aside = _compare(COMPARTMENT_STRENGTH, both, question, *strength_test(logs))
    columns = {"strength_*": logs, **question.sides("strength", logs, outcome)}
    columns = {name: 2**values for name, values in columns.items()}
    columns |= question.called(COMPARTMENT_STRENGTH, outcome)
    return question.write(COMPARTMENT_STRENGTH, columns), aside

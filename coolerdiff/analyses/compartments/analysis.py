"""Testing each bin's compartment score, and the strength of the compartments."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.compartments import saddle, wording
from coolerdiff.analyses.compartments.expected import LEAST_BINS, Sums
from coolerdiff.analyses.compartments.measure import Measured, measure
from coolerdiff.analyses.compartments.scores import Scores
from coolerdiff.analyses.decay.background import agreed
from coolerdiff.analyses.outcome import (
    Outcome,
    changed_side,
    compare_scores,
    count_changes,
    side_means,
)
from coolerdiff.analyses.protocol import Analysis, save_table, save_track
from coolerdiff.errors import Unsupported
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.io.tracks import read_track
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES, Record, findings
from coolerdiff.units import format_bp

# Unless --at asks for them, compartments are sought only in a genome with a chromosome this long.
_SHORTEST = 4_000_000
# Bins have 100 kb, or less where the longest chromosome would have fewer than 400 of them.
_USUAL_BIN, _USUAL_BINS, _FINEST_BIN, _COARSEST_BIN = 100_000, 400, 20_000, 2_500_000
# So many reads ten diagonals out give a bin some 200 reads at long range.
_READS = 3
# Real replicates vary by up to this share of the scores' spread, or of the log2 strength, and the
# variation that is assumed is never below the floor.
_BIN_SHARE, _BIN_FLOOR, _STRENGTH_SHARE, _STRENGTH_FLOOR = 0.11, 0.12, 0.05, 0.03


@dataclass(frozen=True)
class Compartments(Analysis[Measured]):
    """``track`` has a value or NaN for each bin, and ``phasing`` says what it is."""

    name = "compartments"
    track: np.ndarray
    phasing: str | None

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if not inputs.asks_for(cls.name):
            return None
        source, sizes = inputs.settings.phasing_track, inputs.genome.chromsizes
        try:
            bins = Bins(sizes, _bin_size(inputs))
        except Unsupported:
            if source is not None:  # A wrong file is worth knowing of even so.
                read_track(source, inputs.chromosomes, inputs.resolutions[-1])
            raise
        if source is not None:
            track = read_track(source, inputs.chromosomes, bins.resolution)
            return cls([bins.resolution], track.values, track.name)
        if inputs.genes is not None:
            return cls([bins.resolution], _gene_density(inputs.genes, bins), "gene density")
        return cls([bins.resolution], np.full(len(bins), np.nan), None)

    def collect(self, region: FittedRegion, context: Context) -> Iterator[Measured]:
        if found := measure(region, context, self.track[region.start :][: len(region)]):
            yield found

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        if not (regions := list(self.pieces(context, *level.spans))):
            raise Unsupported(f"no chromosome shows compartments at {format_bp(level.resolution)}")
        ids = np.concatenate([own.start + np.arange(len(own.scores[0].values)) for own in regions])
        table = _bin_table(regions, ids, level.bins, context, contrast)
        save_table(table, File.COMPARTMENTS, context, contrast)
        for part in (*ROLES, "delta"):
            values = np.full(len(level.bins), np.nan)
            values[ids] = table[part if part == "delta" else f"score_{part}"]
            save_track(values, File.COMPARTMENT_TRACK.at(part), level.bins, context, contrast)

        saddles = [saddle.joined(own) for own in zip(*(r.saddles for r in regions), strict=True)]
        save_table(_saddle_table(saddles[0], context, contrast), File.SADDLE, context, contrast)
        strength = _strength_table(saddles, context, contrast)
        save_table(strength, File.COMPARTMENT_STRENGTH, context, contrast)
        correlations = {region.name: region.correlation for region in regions}
        shown = ["strength_reference", "strength_test", "log2fc", "qvalue", "change"]
        return {
            "bins": count_changes(table, *wording.CHANGES),
            "strength": strength[shown].dropna(axis=1).iloc[0].to_dict(),
            "phasing": self.phasing,
            "correlation": correlations,
            "left_out": [own["name"] for own in level.fitted if own["name"] not in correlations],
        }

    @classmethod
    def headers(cls, samples: list[str]) -> dict[File, list[str]]:
        tested = ["pvalue", "qvalue", "change"]
        scores = _names("score", samples)
        leading = ["chrom", "start", "end", *scores[:2], "delta", *scores[2:]]
        return {
            File.COMPARTMENTS: [*leading, "phased", *tested],
            File.COMPARTMENT_STRENGTH: [*_names("strength", samples), "log2fc", *tested],
            File.SADDLE: ["class1", "class2", *_names("ratio", samples)],
        }

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        return [wording.sentence(record)] if findings(record, cls.name) else []

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        from coolerdiff.analyses.compartments.figures import section

        return section(result) if result.findings(cls.name) else None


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


def _gene_density(genes: pd.DataFrame, bins: Bins) -> np.ndarray:
    first = bins.offsets[pd.Index(bins.names).get_indexer(genes["chrom"])]
    ids = first + genes["tss"].to_numpy() // bins.resolution
    return np.bincount(ids, minlength=len(bins)).astype(float)


def _names(prefix: str, samples: list[str]) -> list[str]:
    """The columns of both sides and then of each sample, which may be named like a side."""
    own = (f"sample_{name}" if name in ROLES else name for name in samples)
    return [f"{prefix}_{name}" for name in (*ROLES, *own)]


def _columns(
    prefix: str, values: np.ndarray, context: Context, contrast: Contrast
) -> dict[str, np.ndarray]:
    columns = (*side_means(values, contrast), *values.T)
    return dict(zip(_names(prefix, context.names), columns, strict=True))


def _compare(both: list[Scores], sd: float, context: Context, contrast: Contrast) -> Outcome:
    observed, equalized = (compare_scores(*scores, sd, contrast, context) for scores in both)
    return agreed(observed, equalized, contrast)


def _bin_table(
    regions: list[Measured], ids: np.ndarray, bins: Bins, context: Context, contrast: Contrast
) -> pd.DataFrame:
    both = [
        Scores(*map(np.concatenate, zip(*parts, strict=True)))
        for parts in zip(*(region.scores for region in regions), strict=True)
    ]
    sd = max(_BIN_SHARE * float(np.nanstd(both[0].values)), _BIN_FLOOR)
    outcome = _compare(both, sd, context, contrast)
    phased = np.concatenate([np.full(len(r.scores[0].values), r.correlation > 0) for r in regions])
    reference, test = side_means(both[0].values, contrast)
    changed = changed_side(both[0].values, outcome, contrast)
    crossed = (reference * changed < 0) & (changed * outcome.effect > 0)
    unnamed = np.where(crossed, "switched", "shifted")
    up = np.where(phased, np.where(crossed, "B_to_A", "more_A"), unnamed)
    down = np.where(phased, np.where(crossed, "A_to_B", "more_B"), unnamed)
    chrom, start, end = bins.locate(ids)
    return pd.DataFrame(
        {
            "chrom": pd.Categorical.from_codes(chrom, bins.names),
            "start": start,
            "end": end,
            "score_reference": reference,
            "score_test": test,
            "delta": outcome.effect,
            **_columns("score", both[0].values, context, contrast),
            "phased": phased.astype(np.int64),
            **outcome.columns(context.settings.fdr, "delta", up, down),
        }
    )


def _saddle_table(sums: Sums, context: Context, contrast: Contrast) -> pd.DataFrame:
    filled = np.nonzero(sums.weight)
    ratios = _columns("ratio", sums.ratio[filled], context, contrast)
    return pd.DataFrame({"class1": filled[0], "class2": filled[1], **ratios})


def _strength_table(saddles: list[Sums], context: Context, contrast: Contrast) -> pd.DataFrame:
    with np.errstate(invalid="ignore", divide="ignore"):
        both = [saddle.strength(own) for own in saddles]
    sd = _STRENGTH_FLOOR + _STRENGTH_SHARE * abs(float(both[0].values.mean()))
    outcome = _compare(both, sd, context, contrast)
    logs = _columns("strength", both[0].values, context, contrast)
    tested = outcome.columns(context.settings.fdr, up="stronger", down="weaker")
    return pd.DataFrame({name: 2**values for name, values in logs.items()} | tested)

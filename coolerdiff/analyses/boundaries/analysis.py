"""Testing the insulation at each boundary."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.boundaries.insulation import Insulation, choose_scale, measure_insulation
from coolerdiff.analyses.outcome import compare_scores, count_changes, side_means
from coolerdiff.analyses.protocol import Analysis, save_table, save_track
from coolerdiff.analyses.surroundings import confirm
from coolerdiff.errors import Unsupported
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import Chart, Hits, Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Record, findings
from coolerdiff.result.wording import direction
from coolerdiff.units import format_bp

# In log2 per sample, where there are no replicates. Bulk replicates vary by 0.04 to 0.06.
_ASSUMED_SD = 0.07
# In log2, as the least prominence. Balancing moves a score this far when only others change.
_LEAST_CHANGE = 0.1
NO_DIAMOND = "no region has room for the insulation window"


@dataclass(frozen=True)
class Boundaries(Analysis[Insulation]):
    name = "boundaries"
    window: int

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if not inputs.asks_for(cls.name):
            return None
        size, window = choose_scale(inputs)
        return cls([size], window)

    def collect(self, region: FittedRegion, context: Context) -> Iterator[Insulation]:
        if insulation := measure_insulation(region, self.window, context):
            yield insulation

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        if not (parts := list(self.pieces(context, *level.spans))):
            raise Unsupported(NO_DIAMOND)
        bins = level.bins
        scores, variance = np.full((2, len(bins), len(context.names)), np.nan)
        for part in parts:
            rows = slice(part.start, part.start + len(part.scores))
            scores[rows], variance[rows] = part.scores, part.variance
        reference, test = side_means(scores, contrast)
        for name, track in {
            "reference": reference,
            "test": test,
            "delta": test - reference,
        }.items():
            save_track(track, File.INSULATION_TRACK.at(name), bins, context, contrast)

        at = np.concatenate([part.start + part.boundaries for part in parts])
        compare = partial(
            compare_scores, assumed_sd=_ASSUMED_SD, contrast=contrast, context=context
        )
        # Inside a domain that changed as a whole, a boundary's score moves but its dip does not.
        flanks = np.clip([at - self.window, at + self.window], 0, len(bins) - 1)
        dip = scores[at] - scores[flanks].mean(axis=0)
        of_dip = compare(dip, variance[at] + variance[flanks].sum(axis=0) / 4)
        outcome = confirm(compare(scores[at], variance[at]), [of_dip])
        notable = np.abs(outcome.effect / contrast.unit) >= _LEAST_CHANGE
        outcome = replace(outcome, neglog10_p=outcome.neglog10_p * notable)
        chrom, start, end = bins.locate(at)
        table = pd.DataFrame(
            {
                "chrom": pd.Categorical.from_codes(chrom, bins.names),
                "start": start,
                "end": end,
                "insulation_reference": reference[at],
                "insulation_test": test[at],
                "delta": outcome.effect,
                "prominence": np.concatenate([part.prominence for part in parts]),
                **{f"score_{name}": scores[at, k] for k, name in enumerate(context.names)},
                **outcome.columns(context.settings.fdr, "delta", up="weaker", down="stronger"),
            }
        )
        save_table(table, File.BOUNDARIES, context, contrast)
        scale = {"resolution": bins.resolution, "window": self.window * bins.resolution}
        return scale | {"found": len(table)} | count_changes(table, "stronger", "weaker")

    @classmethod
    def headers(cls, samples: list[str]) -> dict[File, list[str]]:
        leading = [
            "chrom",
            "start",
            "end",
            "insulation_reference",
            "insulation_test",
            "delta",
            "prominence",
        ]
        scores = [f"score_{name}" for name in samples]
        return {File.BOUNDARIES: [*leading, *scores, "pvalue", "qvalue", "change"]}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        if not (n := findings(record, cls.name)):
            return []
        size = format_bp(n["resolution"])
        if not n["found"]:
            return [f"No boundaries were found at {size}."]
        return [
            f"Boundaries: of {n['found']:,} found at {size}, {n['stronger']:,} became stronger and "
            f"{n['weaker']:,} weaker {direction(record)}."
        ]

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        if not (n := result.findings(cls.name)) or not n["found"]:
            return None
        from coolerdiff.analyses.boundaries import figures

        table = result.load(File.BOUNDARIES)
        text = (
            "A bin's insulation score is the log2 of the contact that crosses it within "
            f"{format_bp(n['window'])} on each side, relative to a typical bin. Boundaries are the "
            "dips of the mean score. One is stronger if less contact crosses it "
            f"{direction(result.info)}."
        )
        charts = [
            Chart(
                "Insulation at each boundary",
                partial(figures.boundaries, result),
                "Each dot is a boundary. Those below the line are stronger on the test side.",
            ),
            Chart(
                "Insulation around the largest change",
                partial(figures.insulation, result),
                "Both sides' scores, with the boundaries and the domains (shaded) that changed.",
            ),
        ]
        hits = Hits.changed("The boundaries that changed most", table, "delta", File.BOUNDARIES)
        shown = charts if len(hits.rows) else []
        return Section(cls.name, "Boundaries", [*cls.summary(result.info), text], shown, [hits])

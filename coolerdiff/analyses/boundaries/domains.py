"""Testing each domain as the sum of its reads: the user's domains, or those between boundaries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.boundaries.analysis import NO_DIAMOND
from coolerdiff.analyses.boundaries.insulation import choose_scale, measure_insulation
from coolerdiff.analyses.boxes import Boxes, Reads, factor_variance, range_sums
from coolerdiff.analyses.outcome import Outcome, compare_scores, count_changes
from coolerdiff.analyses.protocol import Analysis, save_table
from coolerdiff.errors import Unsupported
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import read_domains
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

# In log2 per sample, where there are no replicates. Bulk replicates vary by 0.01 to 0.05 in a
# domain's sum, and by about twice that in its ratio to distant contacts.
_ASSUMED_SD, _ASSUMED_RATIO_SD = 0.05, 0.09
# In log2. A smaller change in the sum is never called, and one below the second size may come from
# changes at its boundaries alone, which balancing passes on to the domain.
_LEAST_CHANGE, _SMALL_CHANGE = 0.08, 0.25
# Distant contacts begin past the usual neighbour: so many bins away, or the domain's own length.
_DISTANT_BINS = 100
# In log2. Two loops near the diagonal leave a dip nearly this deep between them, inside one domain.
_EDGE_PROMINENCE = 0.2
# A shorter stretch has next to no pixels beyond the ignored diagonals.
_LEAST_BINS = 4


class DomainSums(NamedTuple):
    """Half-open ranges of the genome's bins; ``rows`` says where they stand in the user's list.

    The reads lie ``inside`` a domain, or join it to ``distant`` bins on either side. ``excess`` is
    the mean log2 change in its bins' coverage that the model left in, and balancing would remove.
    """

    rows: np.ndarray
    extents: np.ndarray
    inside: Reads
    distant: Reads
    factor_variance: np.ndarray
    excess: np.ndarray


@dataclass(frozen=True)
class Domains(Analysis[DomainSums]):
    """``extents`` has the bins of the ``listed`` domains. Without a list, ``window`` finds them."""

    name = "domains"
    window: int = 0
    listed: pd.DataFrame | None = None
    extents: np.ndarray | None = None

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        settings, chromsizes = inputs.settings, inputs.genome.chromsizes
        if not inputs.asks_for("boundaries"):
            return None
        if settings.domains is None:
            size, window = choose_scale(inputs)
            return cls([size], window)
        listed = read_domains(settings.domains, inputs.chromosomes)
        # A sum needs no depth in any one pixel, and fine bins follow the domains' ends best.
        size = inputs.bin_size("boundaries", 0, 0)
        return cls([size], listed=listed, extents=_nearest_bins(listed, Bins(chromsizes, size)))

    def collect(self, region: FittedRegion, context: Context) -> Iterator[DomainSums]:
        if self.extents is not None:
            middle = self.extents.mean(axis=1) - region.start
            rows = np.flatnonzero((middle >= 0) & (middle < len(region)))
            extents = self.extents[rows] - region.start
            if not len(rows):
                return
        elif insulation := measure_insulation(region, self.window, context):
            edges = insulation.boundaries[insulation.prominence >= _EDGE_PROMINENCE]
            extents = between(edges, region.fit.testable, self.window)
            rows = np.zeros(0, np.int64)
        else:
            return
        start, stop = extents.T
        squares, gap = Boxes(start, stop, start, stop), np.maximum(stop - start, _DISTANT_BINS)
        distant = (
            (start - 3 * gap, start - gap, start, stop),
            (start, stop, stop + gap, stop + 3 * gap),
        )
        reads = Reads.within(
            Boxes(*np.hstack([squares, *distant])), region, context.band(region.bins.resolution)
        )
        inside, before, after = reads.split(3)
        variance = factor_variance(squares, region)
        logs = np.log2(region.fit.model.excess)
        excess = np.column_stack([range_sums(own, start, stop) for own in logs.T])
        excess /= np.maximum(range_sums(region.fit.testable, start, stop), 1)[:, None]
        yield DomainSums(rows, region.start + extents, inside, before + after, variance, excess)

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        if not (parts := list(self.pieces(context, *level.spans))):
            outside = "none of the domains lies in a fitted region"
            raise Unsupported(NO_DIAMOND if self.listed is None else outside)
        if self.listed is None:
            first, stop = np.concatenate([part.extents for part in parts]).T
            chrom, start, _ = level.bins.locate(first)
            names = pd.Categorical.from_codes(chrom, level.bins.names)
            table = pd.DataFrame({"chrom": names, "start": start})
            table["end"], rows = level.bins.locate(stop - 1)[2], np.arange(len(first))
        else:
            table = self.listed[["chrom", "start", "end"]]
            rows = np.concatenate([part.rows for part in parts])
        raw = np.full((len(table), len(context.names)), np.nan)
        raw[rows] = np.concatenate([part.inside.observed for part in parts])
        outcome = Outcome.untested(len(table), contrast)
        outcome[rows] = _compare(parts, context, contrast)
        columns = {
            "log2fc": outcome.effect,
            **({} if self.listed is None else {"name": self.listed["name"]}),
            **{f"raw_{name}": raw[:, k] for k, name in enumerate(context.names)},
            **outcome.columns(context.settings.fdr),
        }
        table = table.join(pd.DataFrame(columns))
        save_table(table, File.DOMAINS, context, contrast)
        found = {"resolution": level.resolution, "given": self.listed is not None}
        return found | {"found": len(table)} | count_changes(table, "gained", "lost")

    @classmethod
    def headers(cls, samples: list[str]) -> dict[File, list[str]]:
        raw = [f"raw_{name}" for name in samples]
        return {
            File.DOMAINS: ["chrom", "start", "end", "log2fc", *raw, "pvalue", "qvalue", "change"]
        }

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        if not (n := findings(record, cls.name)) or not n["found"]:
            return []
        source = "that you gave" if n["given"] else "between the boundaries"
        size = format_bp(n["resolution"])
        untested = f"; {n['untested']:,} could not be tested at {size}" if n["untested"] else ""
        return [
            f"Domains: of {n['found']:,} {source}, {n['gained']:,} gained and {n['lost']:,} lost "
            f"contact within themselves {direction(record)}{untested}."
        ]

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        if not (text := cls.summary(result.info)):
            return None
        from coolerdiff.analyses.boundaries import figures

        table = result.load(File.DOMAINS)
        named = {"name": "Name"} if "name" in table else {}
        hits = Hits.changed("The domains that changed most", table, "log2fc", File.DOMAINS, **named)
        chart = Chart(
            "Change within each domain",
            partial(figures.domains, result),
            "Each dot is a domain, tested as the sum of all contacts within it.",
        )
        return Section(cls.name, "Domains", text, [chart] if len(hits.rows) else [], [hits])


def _compare(parts: list[DomainSums], context: Context, contrast: Contrast) -> Outcome:
    """The change in each domain's sum. If it is small, distant contacts give its p value.

    A long domain holds most of its bins' reads, so the bin factors take up most of its change: one
    that doubled reads about +0.2, and its other contacts -0.35. Their ratio shows it far better.
    """
    inside, distant = Reads.join([p.inside for p in parts]), Reads.join([p.distant for p in parts])
    enough = inside.observed.mean(axis=1, keepdims=True) >= context.settings.min_count
    scores = np.where(enough, inside.log2_ratio(), np.nan)
    variance = inside.variance() + np.concatenate([part.factor_variance for part in parts])
    outcome = compare_scores(scores, variance, _ASSUMED_SD, contrast, context)
    if context.settings.min_lfc:
        return outcome
    excess = np.concatenate([part.excess for part in parts])
    balanced = compare_scores(scores - 2 * excess, variance, _ASSUMED_SD, contrast, context)
    scores = scores - excess - distant.log2_ratio()
    variance = inside.variance() + distant.variance()
    ratio = compare_scores(scores, variance, _ASSUMED_RATIO_SD, contrast, context)
    small = (np.abs(balanced.effect / contrast.unit) < _SMALL_CHANGE) & np.isfinite(ratio.effect)
    clear = ratio.effect * np.sign(outcome.effect) >= _SMALL_CHANGE * abs(contrast.unit)
    of_ratio = ratio.neglog10_p * clear
    notable = np.abs(outcome.effect / contrast.unit) >= _LEAST_CHANGE
    return replace(outcome, neglog10_p=np.where(small, of_ratio, outcome.neglog10_p) * notable)


def between(boundaries: np.ndarray, testable: np.ndarray, window: int) -> np.ndarray:
    """The stretches that begin or end at a boundary. A long run of masked bins ends one too."""
    inside = np.ones(len(testable), bool)
    inside[boundaries] = False
    gaps = _runs(~testable)
    for start, stop in gaps[2 * (gaps[:, 1] - gaps[:, 0]) >= window]:
        inside[start:stop] = False
    start, stop = (stretches := _runs(inside)).T
    bounded = np.isin(start - 1, boundaries) | np.isin(stop, boundaries)
    return stretches[bounded & (stop - start >= _LEAST_BINS)]


def _runs(marked: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def _nearest_bins(domains: pd.DataFrame, bins: Bins) -> np.ndarray:
    """The bins whose middles lie in each domain; -1 on a chromosome that the maps lack."""
    chrom = pd.Index(bins.names).get_indexer(domains["chrom"])[:, None]
    edges = (domains[["start", "end"]].to_numpy() + bins.resolution // 2) // bins.resolution
    return np.where(chrom < 0, -1, np.minimum(bins.offsets[chrom] + edges, bins.offsets[chrom + 1]))

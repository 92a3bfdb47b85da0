"""Testing each domain as the sum of its reads: the user's domains, or those between boundaries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import Unsupported
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import read_domains
from coolerdiff.measure.boxes import Boxes, Reads, factor_variance
from coolerdiff.measure.insulation import NO_DIAMOND, choose_scale, measure_insulation
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import intervals
from coolerdiff.result.tables import DOMAINS
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.outcome import Outcome, count_changes
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.scores import Scores

# Distant contacts begin past the usual neighbour: so many bins away, or the domain's own length.
_DISTANT_BINS = 100
# In log2. Two loops near the diagonal leave a dip nearly this deep between them, inside one domain.
_EDGE_PROMINENCE = 0.2
# A shorter stretch has next to no pixels beyond the ignored diagonals.
_LEAST_BINS = 4


@dataclass(frozen=True)
class DomainSums(Measurements):
    """The bins ``start:stop``; ``row`` says where they stand in the user's list, if there is one.

    The reads lie ``inside`` a domain, or join it to ``distant`` bins on either side.
    """

    name = "domains"
    row: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    inside: Reads
    distant: Reads
    factor_variance: np.ndarray


@dataclass(frozen=True)
class Domains(Analysis):
    """``listed`` has the user's domains with their bins. Without a list, ``window`` finds them."""

    name = "domains"
    window: int = 0
    listed: pd.DataFrame | None = None

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        if inputs.settings.domains is None:
            size, window = choose_scale(inputs)
            return cls([size], window)
        listed = read_domains(inputs.settings.domains, inputs.chromosomes)
        # A sum needs no depth in any one pixel, and fine bins follow the domains' ends best.
        size = inputs.bin_size(DOMAINS.analysis, 0, 0)
        first, stop = _nearest_bins(listed, Bins(inputs.genome.chromsizes, size)).T
        return cls([size], listed=listed.assign(first_bin=first, stop_bin=stop))

    def measure(self, contig: FittedContig, context: Context) -> Iterator[DomainSums]:
        if self.listed is not None:
            extents = self.listed[["first_bin", "stop_bin"]].to_numpy() - contig.start
            rows = np.flatnonzero(
                (extents.mean(axis=1) >= 0) & (extents.mean(axis=1) < len(contig))
            )
            if not len(rows):
                return
            start, stop = extents[rows].T
        elif insulation := contig.once(measure_insulation, self.window, context):
            edges = np.flatnonzero(insulation.prominence >= _EDGE_PROMINENCE)
            start, stop = between(edges, contig.fit.testable, self.window).T
            rows = np.full(len(start), -1)
        else:
            return
        squares, gap = Boxes(start, stop, start, stop), np.maximum(stop - start, _DISTANT_BINS)
        distant = (
            (start - 3 * gap, start - gap, start, stop),
            (start, stop, stop + gap, stop + 3 * gap),
        )
        reads = Reads.within(
            Boxes(*np.hstack([squares, *distant])), contig, context.band(contig.bins.resolution)
        )
        inside, before, after = reads.split(3)
        place, variance = (
            (contig.start + start, contig.start + stop),
            factor_variance(squares, contig),
        )
        yield DomainSums(rows, *place, inside, before + after, variance)

    def test(self, question: Question) -> dict[str, Any]:
        if (found := question.read(DomainSums)) is None:
            outside = "none of the domains lies in a fitted region"
            raise Unsupported(NO_DIAMOND if self.listed is None else outside)
        if self.listed is None:
            places, rows = intervals(question.bins, found.start, found.stop), np.arange(len(found))
        else:
            places, rows = dict(self.listed.reset_index(drop=True)), found.row
        n_rows = len(places["start"])
        raw = np.full((n_rows, len(question.context.names)), np.nan)
        outcome = Outcome.untested(n_rows, question.contrast)
        raw[rows], outcome[rows] = found.inside.observed, _compare(found, question)
        table = question.write(DOMAINS, places | {"raw_*": raw} | question.called(DOMAINS, outcome))
        counts = count_changes(table, *DOMAINS.words)
        return {"given": self.listed is not None, "found": n_rows} | counts


def _compare(found: DomainSums, question: Question) -> Outcome:
    """The change in each domain's sum. If it is small, distant contacts give its p value.

    A long domain holds most of its bins' reads, so the bin factors take up most of its change: one
    that doubled reads about +0.2, and its other contacts -0.35. Their ratio shows it far better.
    """
    sd, unit, least = (
        Assumed.DOMAIN_SD.size,
        question.contrast.unit,
        Assumed.DOMAIN_SMALL_CHANGE.size,
    )
    scores = found.inside.scores(found.factor_variance).where(
        question.enough(found.inside.observed)
    )
    outcome = question.test(DOMAINS, scores, sd)
    if question.limit(DOMAINS):
        return outcome
    scores = Scores(scores.values, found.inside.scores().variance)
    ratio = question.test(DOMAINS, scores - found.distant.scores(), Assumed.DOMAIN_RATIO_SD.size)
    small = (np.abs(outcome.effect / unit) < least) & np.isfinite(ratio.effect)
    of_ratio = ratio.neglog10_p * (ratio.effect * np.sign(outcome.effect) >= least * abs(unit))
    notable = np.abs(outcome.effect / unit) >= Assumed.DOMAIN_LEAST_CHANGE.size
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

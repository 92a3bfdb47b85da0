"""Testing each domain against its surroundings: the user's, or those between boundaries."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import Unsupported
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import read_domains
from coolerdiff.measure.boxes import Boxes, Reads
from coolerdiff.measure.insulation import NO_DIAMOND, choose_scale, measure_insulation
from coolerdiff.measure.windows import DomainWindows
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import intervals
from coolerdiff.result.tables import DOMAINS
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.outcome import Outcome, count_changes
from coolerdiff.stats.rows import Measurements

# The surroundings span so many of the domain's lengths on each side, or so many bins if more.
_DISTANT_LENGTHS, _DISTANT_BINS = 3, 300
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

    def measure(self, contig: FittedContig, context: Context) -> Iterator[Measurements]:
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
        band = context.band(contig.bins.resolution)
        reads = Reads.within(_boxes(start, stop, len(contig), band[1]), contig, band)
        inside, before, after = reads.split(3)
        yield DomainSums(rows, contig.start + start, contig.start + stop, inside, before + after)
        yield DomainWindows.of(start, stop, contig, band)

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
        outcome, contact = Outcome.untested(n_rows, question.contrast), np.full(n_rows, np.nan)
        # A domain holds most of its bins' reads, so balancing moves most of its change to their
        # other contacts: the sum of one that doubled reads +0.2, and its surroundings -0.4.
        inside = found.inside.scores().where(question.enough(found.inside.observed))
        sd, least = Assumed.DOMAIN_SD.size, Assumed.DOMAIN_LEAST_CHANGE.size
        outcome[rows] = question.test(DOMAINS, inside - found.distant.scores(), sd, least)
        raw[rows], contact[rows] = found.inside.observed, question.test(DOMAINS, inside, sd).effect
        columns = {"log2fc_contact": contact, "raw_*": raw} | question.called(DOMAINS, outcome)
        table = question.write(DOMAINS, places | columns)
        counts = count_changes(table, *DOMAINS.words)
        return {"given": self.listed is not None, "found": n_rows} | counts


def _boxes(start: np.ndarray, stop: np.ndarray, n_bins: int, farthest: int) -> Boxes:
    """The domains, and then their contacts with the bins before them, and with those after.

    The nearest of these follow the boundaries and the neighbours. So one length of the domain is
    left out on each side, or half of the room if that is less.
    """
    room = np.minimum(np.maximum(start, n_bins - stop), min(farthest, n_bins))
    gap = np.minimum(stop - start, room // 2)
    reach = gap + np.maximum(_DISTANT_LENGTHS * (stop - start), _DISTANT_BINS)
    before, after = (
        (start - reach, start - gap, start, stop),
        (start, stop, stop + gap, stop + reach),
    )
    return Boxes(*np.hstack([(start, stop, start, stop), before, after]))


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

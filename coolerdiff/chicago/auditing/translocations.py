"""Finding translocations: places where two chromosomes touch as if they were one.

Pairs are counted rather than reads, so that one strong interaction cannot pass for a region.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import pdtrc

from coolerdiff.chicago.auditing.survey import Survey
from coolerdiff.chicago.model.design import Fragments
from coolerdiff.io.bins import Bins

# Compartments and the clustering of centromeres give up to some threefold.
MIN_FOLD = 5
MIN_PAIRS = 50
FAMILY_ERROR = 1e-3
_MIN_BIN, _GENOME_BINS, _MAX_CHROMOSOMES = 500_000, 2000, 100
# Visibility is drawn towards the usual by this many pairs, since few may be left to judge it by.
_PRIOR_PAIRS = 5
_COLUMNS = [
    "chrom1", "start1", "end1", "chrom2", "start2", "end2", "pairs", "expected", "fold", "flagged"
]  # fmt: skip


@dataclass(frozen=True)
class TransMap:
    """Trans pairs between fixed bins, with both directions summed."""

    bins: Bins
    observed: np.ndarray
    expected: np.ndarray

    @classmethod
    def count(cls, survey: Survey, fragments: Fragments) -> "TransMap | None":
        """None for a run without trans pairs."""
        lengths = np.where(fragments.nuclear, fragments.chrom_lengths, 0)
        chosen = np.sort(np.argsort(-lengths, kind="stable")[:_MAX_CHROMOSOMES])
        chosen = chosen[lengths[chosen] > 0]
        size = max(_MIN_BIN, int(round(lengths[chosen].sum() / _GENOME_BINS, -5)))
        bins = Bins({fragments.chromosomes[k]: int(lengths[k]) for k in chosen}, size)
        n = len(bins)
        first_bin = np.full(len(lengths), n)  # Other contigs go to one more bin, which is cut off.
        first_bin[chosen] = bins.offsets[:-1]
        bin_of = np.minimum(first_bin[fragments.chrom] + (fragments.middle - 1) // size, n)

        def place(ids: pd.Series | pd.Index) -> np.ndarray:
            return bin_of[fragments.find(ids.to_numpy())]

        observed = np.zeros((n + 1, n + 1))
        for rows in survey.source.table.chunks("baitID", "otherEndID", "span"):
            trans = rows["span"].isna()
            np.add.at(observed, (place(rows["baitID"][trans]), place(rows["otherEndID"][trans])), 1)
        observed, chrom = observed[:n, :n], bins.chrom_of(np.arange(n))
        if not observed.any():
            return None
        baits = np.bincount(place(survey.baits.index), survey.baits["s_j"], n + 1)[:n]
        ends = np.bincount(place(survey.other_ends.index), minlength=n + 1)[:n]
        expected = _expect(observed, np.outer(baits, ends) * (chrom[:, None] != chrom), bins)
        return cls(bins, observed + observed.T, expected + expected.T)

    def windows(self) -> tuple[np.ndarray, np.ndarray]:
        """Observed and expected in 2 × 2 bins, cut short where a chromosome ends."""
        chrom = self.bins.chrom_of(np.arange(len(self.bins)))
        goes_on = (np.diff(chrom) == 0).astype(float)
        joined = sparse.diags_array([np.ones(len(chrom)), goes_on], offsets=[0, 1])
        return joined @ self.observed @ joined.T, joined @ self.expected @ joined.T

    def scan(self) -> pd.DataFrame:
        """The most enriched window of each pair of chromosomes, the strongest first."""
        observed, expected = self.windows()
        chance = np.where(observed > 0, pdtrc(np.maximum(observed - 1, 0), expected), 1)
        fold = observed / np.maximum(expected, 1)
        flagged = (fold >= MIN_FOLD) & (observed >= MIN_PAIRS)
        flagged &= chance * np.count_nonzero(expected) / 2 < FAMILY_ERROR
        # A flagged window comes before any other, and one of few pairs last.
        rank = (observed - expected) / np.sqrt(expected + 1) + flagged * observed.max()
        bins, rows = self.bins, []
        for pair in combinations(range(len(bins.names)), 2):
            first, second = (slice(*bins.offsets[k : k + 2]) for k in pair)
            block = rank[first, second]
            corner = np.unravel_index(block.argmax(), block.shape)
            at, where = (first.start + corner[0], second.start + corner[1]), []
            for k, index in zip(pair, corner, strict=True):
                end = min((index + 2) * bins.resolution, bins.lengths[k])
                where += [bins.names[k], index * bins.resolution, end]
            if observed[at]:
                rows.append([*where, int(observed[at]), expected[at], fold[at], flagged[at]])
        table = pd.DataFrame(rows, columns=_COLUMNS).astype({"flagged": bool})
        return table.sort_values(["flagged", "fold"], ascending=False, ignore_index=True)


def _expect(observed: np.ndarray, prior: np.ndarray, bins: Bins) -> np.ndarray:
    """Scale ``prior`` by how visible each row and column is to the *other* chromosomes.

    An amplified region is high against all of them, and is absorbed. A translocation is high
    against one, and so has no say in its own expectation.
    """
    expected = prior * observed.sum() / prior.sum()
    for _ in range(5):  # The overall level, with excesses cut off.
        capped = np.minimum(observed, 2 * expected + 3 * np.sqrt(expected) + 1)
        expected *= capped.sum() / expected.sum()
    for axis in (0, 1):
        sums = (np.add.reduceat(cells, bins.offsets[:-1], axis) for cells in (observed, expected))
        seen, due = (part.sum(axis, keepdims=True) - part + _PRIOR_PAIRS for part in sums)
        expected *= np.repeat(seen / due, np.diff(bins.offsets), axis)
    return expected

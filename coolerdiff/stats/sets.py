"""One score for each sample from a whole set of rows, such as all loops.

The score is Mantel and Haenszel's ratio: the reads of the rows' centres over those of their
surroundings, against the same in the pooled samples. It stays right when single rows have next to
no reads. The samples are then the replicates, and never the rows.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.rows import Rows
from coolerdiff.stats.scores import Scores
from coolerdiff.units import format_bp

_LN2 = np.log(2)
# Keeps the logarithm of a sample without a read finite.
_PRIOR_READS = 0.25
# With less than this in the mean sample, in units of reads, a score is far from normal.
_LEAST_INFORMATION = 3
# Rows within so many bins may share reads, or the errors of their bins' factors.
PATCH_BINS = 24


@dataclass(frozen=True)
class Terms(Rows):
    """What each row, or each patch of rows, adds to its set, with a column per sample.

    The ratio is the sum of ``above`` over that of ``below``. Divided by the product of these sums,
    ``counting`` gives the variance of its logarithm as Poisson counts, and ``spread`` the variance
    that single rows add by differing between libraries.
    """

    above: np.ndarray
    below: np.ndarray
    counting: np.ndarray
    spread: np.ndarray

    @classmethod
    def of_reads(
        cls, centre: np.ndarray, around: np.ndarray, expected: tuple[np.ndarray, np.ndarray]
    ) -> Self:
        """From the reads of both parts, and those ``expected`` if the samples did not differ."""
        total = expected[0] + expected[1]
        share = expected[0] / np.where(total > 0, total, 1)
        information = (centre + around) * share * (1 - share)
        return cls._weighted(centre * (1 - share), around * share, information)

    @classmethod
    def of_scores(cls, scores: Scores) -> Self:
        """From log2 values, as a weighted mean. Rows that hold NaN add nothing."""
        known = np.isfinite(scores.values + scores.variance).all(axis=1, keepdims=True)
        half = np.where(known, scores.values - scores.values.mean(axis=1, keepdims=True), 0) / 2
        variance = np.where(known, scores.variance, 1) * _LN2**2
        size = known / variance.mean(axis=1, keepdims=True)
        return cls._weighted(size * 2**half, size / 2**half, size**2 * variance, size + 0 * half)

    @classmethod
    def of_tables(cls, tables: np.ndarray) -> Self:
        """For the odds ratio of reads by row, by two classes each way, and by sample."""
        (a, b), (c, d) = tables.transpose(1, 2, 0, 3)
        total = np.maximum(a + b + c + d, 1)
        counting = (a * d * (b + c) + b * c * (a + d)) / total**2
        return cls._weighted(a * d / total, b * c / total, counting, np.sqrt(a * b * c * d) / total)

    @classmethod
    def _weighted(
        cls,
        above: np.ndarray,
        below: np.ndarray,
        counting: np.ndarray,
        size: np.ndarray | None = None,
    ) -> Self:
        """However deep a row is, it tells no more than its variation between libraries allows."""
        size, sd = counting if size is None else size, Assumed.SET_ROW_SD.size * _LN2
        weight = 1 / (1 + sd**2 * size.mean(axis=1, keepdims=True))
        return cls(weight * above, weight * below, weight**2 * counting, (sd * weight * size) ** 2)

    def summed(self, keys: np.ndarray) -> tuple[np.ndarray, Self]:
        """The distinct ``keys``, and the sum of the rows that have each."""
        distinct, place = np.unique(keys, return_inverse=True)
        return distinct, self.from_columns(
            {
                name: np.column_stack([np.bincount(place, own, len(distinct)) for own in values.T])
                for name, values in self.columns().items()
            }
        )

    def inverted(self) -> "Terms":
        return Terms(self.below, self.above, self.counting, self.spread)

    def score(self, contrast: Contrast, duplication: float) -> Scores:
        """One row, from the patches of a set. It holds NaN if they have too few reads.

        The variance is raised if the patches disagree about the tested effect more than it allows.
        That covers rows that share reads, and a set whose rows changed both ways.
        """
        above, below = (own.sum(axis=0) + _PRIOR_READS for own in (self.above, self.below))
        if np.mean(above + below) / 2 < _LEAST_INFORMATION:
            return Scores(*np.full((2, 1, len(above)), np.nan))
        counting = duplication * (self.counting.sum(axis=0) + _PRIOR_READS)
        variance = (counting + self.spread.sum(axis=0)) / (above * below)
        weights = _effect_weights(contrast, len(above))
        pulls = (self.above / above - self.below / below) @ weights.T
        scatter = np.sum(pulls**2) * len(self) / max(len(self) - 1, 1)
        variance *= max(1.0, scatter / np.sum(weights**2 * variance))
        # The tests multiply by the duplication themselves.
        return Scores(np.log2(above / below)[None], variance[None] / duplication / _LN2**2)


def _effect_weights(contrast: Contrast, n_samples: int) -> np.ndarray:
    """The weight of each sample in each tested effect."""
    if contrast.design is None:
        return contrast.difference(np.eye(n_samples))[None]
    return np.linalg.pinv(contrast.design)[-contrast.n_tested :]


def library_sd(log2_enrichment: np.ndarray) -> float:
    """How much real libraries differ in a set. A poorer one blurs enrichments in proportion."""
    size = abs(float(np.nan_to_num(np.mean(log2_enrichment))))
    return float(np.hypot(Assumed.SET_SD.size, Assumed.SET_SD_SHARE.size * size))


def at_equal_background(scores: Scores, around: np.ndarray, kept: np.ndarray) -> Scores:
    """The log2 enrichments, if all but the share ``kept`` of each sample's reads were random.

    ``around`` is the observed over expected of each row's surroundings.
    """
    signal = kept * around[:, None]
    centre = signal * 2**scores.values
    values = np.log2((centre + 1 - kept) / (signal + 1 - kept))
    return Scores(values, scores.variance * (centre / (centre + 1 - kept)) ** 2)


def by_length(lengths: np.ndarray) -> pd.Categorical:
    """Classes such as "200 kb to 500 kb", each of which holds its lower end."""
    edges = [0, *(step * 10**power for power in range(3, 10) for step in (1, 2, 5))]
    names = [f"{format_bp(low)} to {format_bp(high)}" for low, high in pairwise(edges)]
    codes = np.searchsorted(edges[:-1], lengths, side="right") - 1
    return pd.Categorical.from_codes(codes, [f"under {format_bp(edges[1])}", *names[1:]])

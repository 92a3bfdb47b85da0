"""Do the counts follow the negative binomial null? A discrete Kolmogorov-Smirnov test by bin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaln

from coolerdiff.chicago.auditing.survey import Survey
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import SLACK

ALPHA = 0.05
# Counts from here on form one class.
TOP_COUNT = 4000
_DISTANCES_PER_BIN = 32
_GRID = 0.01
_LOG_MEANS = (-40, 20)
_NEGLIGIBLE = 1e-9
_DRAWS_AT_ONCE = 1000


@dataclass(frozen=True)
class Proximal:
    """A run's rows against the design's pairs.

    Attributes
    ----------
    histogram
        The number of eligible pairs by design bin and count, zeros included.
    cells
        Whether each retained bait has a plain row in each distance bin.
    possible
        The retained baits' rows of the npb file.
    seen
        Whether each fragment is the other end of a proximal plain row.
    """

    histogram: np.ndarray
    cells: np.ndarray
    possible: np.ndarray
    seen: np.ndarray

    @classmethod
    def count(cls, survey: Survey, design: Design) -> "Proximal":
        fragments, settings = design.fragments, design.settings
        histogram = np.zeros((settings.n_bins, TOP_COUNT + 1), np.int64)
        cells = np.zeros(design.other_ends_per_bin.shape, bool)
        seen = np.zeros(len(fragments), bool)
        for rows in survey.source.table.chunks("baitID", "otherEndID", "span", "N"):
            rows = rows[rows["span"] <= settings.max_distance + 2 * SLACK]
            bait = fragments.bait_of[fragments.find(rows["baitID"].to_numpy())]
            other, span = fragments.find(rows["otherEndID"].to_numpy()), rows["span"].to_numpy(int)
            bins, counts = design.eligible_bin(bait, other), rows["N"].to_numpy()
            np.add.at(histogram, (bins[bins >= 0], np.minimum(counts[bins >= 0], TOP_COUNT)), 1)
            plain = ~fragments.is_bait[other] & (span <= settings.max_distance)
            cells[bait[plain], (span[plain] - 1) // settings.bin_size] = True
            seen[other[plain & (span < settings.max_distance)]] = True
        retained = fragments.bait_of[fragments.find(survey.baits.index.to_numpy())]
        possible = design.other_ends_per_bin[retained]
        histogram[:, 0] = possible.sum(axis=0) - histogram.sum(axis=1)
        return cls(histogram, cells[retained], possible, seen)


def check_null(
    survey: Survey, proximal: Proximal, simulations: int, rng: np.random.Generator
) -> pd.DataFrame | None:
    """One row for each distance bin that has pairs."""
    if survey.dispersion is None or not proximal.histogram.any():
        return None
    size, ends = survey.source.settings.bin_size, survey.other_ends
    bins = np.flatnonzero(proximal.histogram.any(axis=1))
    distances = size * (bins[:, None] + (np.arange(_DISTANCES_PER_BIN) + 0.5) / _DISTANCES_PER_BIN)
    factors = survey.baits["s_j"].to_numpy(), ends["s_i"][~ends["isBait2bait"]].to_numpy()
    rows = []
    for index, null in zip(
        bins, null_masses(*factors, survey.decay(distances), survey.dispersion), strict=True
    ):
        counts = proximal.histogram[index]
        statistic, p = ks_test(counts, null, simulations, rng)
        rows.append(
            {
                "bin": index + 1,
                "start": index * size,
                "end": (index + 1) * size,
                "pairs": counts.sum(),
                "D": statistic,
                "p": p,
                "p_bonferroni": min(1, p * len(bins)),
                "nonzero_pairs": counts[1:].sum(),
                "D_nonzero": _distance(counts[1:], null[1:]) if counts[1:].any() else np.nan,
            }
        )
    return pd.DataFrame(rows)


def typical_distance(tests: pd.DataFrame) -> float:
    """The median of D over the pairs, so that bins of a few pairs have little say."""
    return float(np.quantile(tests["D"], 0.5, weights=tests["pairs"], method="inverted_cdf"))


def ks_test(
    counts: np.ndarray, null: np.ndarray, simulations: int, rng: np.random.Generator
) -> tuple[float, float]:
    """D between a histogram and the null's masses, and its Monte Carlo p value at that size."""
    classes = min(np.searchsorted(np.cumsum(null), 1 - _NEGLIGIBLE) + 1, len(null) - 1)
    counts, null = (np.append(x[:classes], x[classes:].sum()) for x in (counts, null))
    statistic, as_large = float(_distance(counts, null)), 0
    for done in range(0, simulations, _DRAWS_AT_ONCE):
        draws = rng.multinomial(
            counts.sum(), null / null.sum(), min(_DRAWS_AT_ONCE, simulations - done)
        )
        as_large += int(np.sum(_distance(draws, null) >= statistic - 1e-12))
    return statistic, (1 + as_large) / (1 + simulations)


def null_masses(
    bait_factors: np.ndarray, other_factors: np.ndarray, levels: np.ndarray, size: float
) -> Iterator[np.ndarray]:
    """For each row of ``levels``, the negative binomial masses averaged over all products.

    A genome has 10¹¹ products. Their logarithms add, so their distribution on a grid is a
    convolution; spreading each value by cubic interpolation keeps the error below 10⁻⁷.
    """
    (bait_at, baits), (other_at, others) = _spread(bait_factors), _spread(other_factors)
    both, spreads = np.convolve(baits, others), [_spread(row) for row in levels]
    first, stop = min(at for at, _ in spreads), max(at + len(w) for at, w in spreads) + len(both)
    means = np.exp(_GRID * (bait_at + other_at + np.arange(first, stop)))[:, None]
    k = np.arange(TOP_COUNT)
    masses = k * np.log(means / (means + size))
    masses += gammaln(k + size) - gammaln(size) - gammaln(k + 1)
    masses -= size * np.log1p(means / size)
    np.exp(np.maximum(masses, -100, out=masses), out=masses)
    for at, weights in spreads:
        weights = np.convolve(both, weights)
        mass = np.maximum(weights @ masses[at - first :][: len(weights)], 0)
        yield np.append(mass, max(0, 1 - mass.sum()))


def _spread(values: np.ndarray) -> tuple[int, np.ndarray]:
    """The first grid point, and the weights from there that average a smooth function of log."""
    position = np.log(np.clip(values, *np.exp(_LOG_MEANS))) / _GRID
    below = np.floor(position).astype(int)
    t, first = position - below, int(below.min())
    lagrange = [
        -t * (t - 1) * (t - 2) / 6,
        (t + 1) * (t - 1) * (t - 2) / 2,
        -(t + 1) * t * (t - 2) / 2,
        (t + 1) * t * (t - 1) / 6,
    ]
    points = (below - first) + np.arange(4)[:, None]
    return first - 1, np.bincount(points.ravel(), np.ravel(lagrange)) / len(values)


def _distance(counts: np.ndarray, null: np.ndarray) -> np.ndarray:
    """The largest gap between the two distribution functions, for each row of ``counts``."""
    observed = np.cumsum(counts, axis=-1)
    return np.abs(observed / observed[..., -1:] - np.cumsum(null) / null.sum()).max(axis=-1)

"""Fitting the weights to the pairs that are significant in every replicate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.model.pairs import look_up, split_keys
from coolerdiff.chicago.model.weights import Weights, fragment_spacing
from coolerdiff.errors import InputError

EDGES = np.array([0, 31_250, 62_500, 125_000, 250_000, 500_000, *range(10**6, 17 * 10**6, 10**6)])
CLOSED_BINS = len(EDGES) - 1
# After the closed bins come the open one and trans, where the prior is at its floor.
MIDDLES = np.append((EDGES[:-1] + EDGES[1:]) / 2, [np.nan, np.nan])
SUBSETS = 5
_START = np.array([58, -4, -14.6, -8])

Tested = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Rows of one replicate: sorted keys of bait and other-end ID, unsigned distances, and log p."""


@dataclass(frozen=True)
class Shared:
    """The pairs that every replicate holds, each with the largest of its log p values."""

    bait_id: np.ndarray
    distance_bin: np.ndarray
    log_p: np.ndarray

    @classmethod
    def gather(cls, blocks: Iterable[Sequence[Tested]]) -> "Shared":
        """Each of ``blocks`` holds the same baits from every replicate."""
        parts = []
        for (keys, distance, log_p), *others in blocks:
            for other_keys, _, other_log_p in others:
                log_p = np.maximum(log_p, look_up(other_keys, other_log_p, keys, 0))
            kept = log_p < 0
            distance = distance[kept]
            bins = np.where(np.isnan(distance), CLOSED_BINS + 1, EDGES[1:].searchsorted(distance))
            parts.append((split_keys(keys[kept])[0], bins.astype(np.int8), log_p[kept]))
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Reproducible:
    """Counts by distance bin. ``observed`` and ``baits`` have an entry for each subset of baits."""

    threshold: float
    observed: np.ndarray
    possible: np.ndarray
    baits: np.ndarray

    @classmethod
    def count(cls, shared: Shared, fragments: Fragments, threshold: float) -> "Reproducible":
        baits, strong = np.unique(shared.bait_id), shared.log_p < threshold
        limits = np.linspace(baits[0], baits[-1], SUBSETS + 1)[1:-1] if len(baits) else baits
        observed = np.zeros((SUBSETS, len(MIDDLES)), np.int64)
        cells = limits.searchsorted(shared.bait_id[strong]), shared.distance_bin[strong]
        np.add.at(observed, cells, 1)
        sizes = np.bincount(limits.searchsorted(baits), minlength=SUBSETS)
        return cls(threshold, observed, _possible(fragments, len(baits)), sizes)

    def fit(self) -> Weights:
        """The median of each parameter over the subsets."""
        way_out = "use the default weights, or a file of weights from deeper data"
        filled = np.count_nonzero(self.observed.any(axis=1))
        if filled <= SUBSETS // 2:
            total = self.observed.sum()
            found = (
                f"the {total:,} reproducible pairs lie in only {filled} of {SUBSETS} sets of baits"
                if total
                else "there are no reproducible pairs"
            )
            raise InputError(
                f"weights cannot be fitted: {found} (log p below {self.threshold:.3g} in every "
                f"replicate); {way_out} (--weights)"
            )
        weights = Weights(*np.median([self.fit_subset(k) for k in range(SUBSETS)], axis=0).tolist())
        if not weights.falling:
            raise InputError(
                "weights cannot be fitted: reproducible pairs do not grow rarer with distance; "
                f"{way_out} (--weights)"
            )
        return weights

    def fit_subset(self, subset: int) -> np.ndarray:
        """Nelder-Mead from R's start and with its first simplex, and once more from the result."""
        best = _START
        for _ in range(2):
            simplex = best + 0.1 * np.abs(best).max() * np.eye(5, 4, -1)
            options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-8, "maxfev": 2000}
            best = minimize(self.deviance, best, (subset,), "Nelder-Mead", options=options).x
        return best

    def deviance(self, parameters: np.ndarray, subset: int) -> float:
        """Minus the binomial log likelihood of one subset."""
        hits = self.observed[subset]
        # As in R, each subset gets a fifth of the possible pairs, whatever its share of the baits.
        misses = np.maximum(self.possible // SUBSETS - hits, 0)
        log_prior = np.minimum(Weights(*parameters).log_prior(MIDDLES), -1e-15)
        return -float(hits @ log_prior + misses @ np.log1p(-np.exp(log_prior)))


def _possible(fragments: Fragments, n_baits: int) -> np.ndarray:
    """The expected number of pairs in each bin, were baits and fragments spread evenly."""
    lengths = fragments.chrom_lengths[fragments.nuclear].astype(float)
    genome, low, high = lengths.sum(), EDGES[:-1], EDGES[1:]
    room = np.maximum(0, lengths[:, None] - (low + 1 + high) / 2).sum(axis=0)
    beyond = np.sum(np.maximum(0, lengths - EDGES[-1] - 1) ** 2)
    areas = np.append(2 * (high - low - 1) * room, [beyond, genome**2 - lengths @ lengths])
    return areas * n_baits / (genome * fragment_spacing(fragments))

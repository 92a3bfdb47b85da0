"""Joint normalization and the two tests of the HiCdiff paper and of HiCcompare."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from coolerdiff.published.loess import Diagonals, choose_span, loess
from coolerdiff.stats.fdr import benjamini_hochberg

# Diagonals beyond this share of the range are too short to stand alone, and are pooled.
_SINGLE_DIAGONALS = 0.85


@dataclass(frozen=True)
class JointLoess:
    """Two maps after joint normalization.

    ``trend[d]`` is f(d) in log2, ``scale`` is what the second map was divided by, and ``m``,
    ``first`` and ``second`` are the adjusted log ratio and values of each pixel.
    """

    trend: np.ndarray
    scale: float
    span: float | None
    m: np.ndarray
    first: np.ndarray
    second: np.ndarray


def joint_loess(
    distance: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    *,
    span: float | None = None,
    pseudocount: float = 0,
    depth: bool = True,
    trend: bool = True,
) -> JointLoess:
    """Scale ``second`` to the total of ``first``, and remove the loess of M on ``distance``.

    Values must be positive unless there is a ``pseudocount``. The span is by GCV unless given.
    """
    scale = float(second.sum(dtype=float) / first.sum(dtype=float)) if depth else 1.0
    first, second = first + float(pseudocount), second / scale + pseudocount
    m = np.log2(second / first)
    curve = np.zeros(distance.max() + 1)
    if trend:
        diagonals = Diagonals.of(distance, m)
        span = choose_span(diagonals) if span is None else span
        curve = np.interp(np.arange(len(curve)), diagonals.distance, loess(diagonals, span))
        half = np.exp2(curve / 2)[distance]
        first *= half
        second /= half
        m -= curve[distance]
    return JointLoess(curve, scale, span if trend else None, m, first, second)


def permutation_test(
    distance: np.ndarray, m: np.ndarray, permutations: int | None = None, seed: int = 0
) -> np.ndarray:
    """HiCdiff's p: the share of a pixel's stratum whose \\|M\\| is at least its own.

    With ``permutations``, that share is estimated from so many draws, as the paper does.
    """
    last_single = int(np.ceil(_SINGLE_DIAGONALS * distance.max()))
    rng = np.random.default_rng(seed)
    p = np.empty(len(m))
    for members in _strata(np.minimum(distance, last_single + 1)):
        # Rounding keeps tied ratios, such as 2/1 and 4/2, tied.
        size = np.abs(m[members]).round(12)
        drawn = np.sort(size if permutations is None else rng.choice(size, permutations))
        as_large = len(drawn) - np.searchsorted(drawn, size)
        p[members] = (
            as_large / len(size) if permutations is None else (1 + as_large) / (1 + len(drawn))
        )
    return p


def least_change(m: np.ndarray) -> float:
    """HiCdiff's θ: the \\|M\\| that a call must reach."""
    return 2 * float(np.std(m, ddof=1))


@dataclass(frozen=True)
class ZTest:
    """HiCcompare's test. Pixels that are not ``tested`` have p and q of 1."""

    tested: np.ndarray
    min_count: float
    neglog10_p: np.ndarray
    q: np.ndarray


def z_test(
    distance: np.ndarray,
    m: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    min_count: float | None = None,
) -> ZTest:
    """Standardize M over the pixels with enough reads, and adjust p within each diagonal."""
    abundance = (first + second) / 2
    if min_count is None:
        min_count = float(np.ceil(np.quantile(abundance, 0.1)))
    tested = (abundance >= min_count) & (first >= 1) & (second >= 1)
    m = m[tested]
    spread = m.std(ddof=1) if len(m) > 1 else 0.0
    neglog10_p = np.zeros(len(distance))
    if spread > 1e-12:
        log_p = special.log_ndtr(-np.abs(m - m.mean()) / spread) + np.log(2)
        neglog10_p[tested] = np.maximum(0, -log_p / np.log(10))

    present = np.flatnonzero(np.bincount(distance))
    last_single = present[int(np.ceil(_SINGLE_DIAGONALS * len(present))) - 1]
    q = np.ones(len(distance))
    for members in _strata(np.minimum(distance, last_single + 1)):
        members = members[tested[members]]
        q[members] = benjamini_hochberg(10.0 ** -neglog10_p[members])
    return ZTest(tested, min_count, neglog10_p, q)


def _strata(labels: np.ndarray) -> list[np.ndarray]:
    # The smallest type lets NumPy use a radix sort.
    order = np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)

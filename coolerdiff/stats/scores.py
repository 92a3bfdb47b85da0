"""A weighted, moderated F test of scores that are made from sums of reads.

Score i of sample k has the variance σ_i²(v_ik + τ²). The counting variance v is known from the
reads. The biological variance τ² is shared by all scores, and σ_i² varies around 1 as a scaled
inverse chi-squared, as in limma (Smyth 2004). Without replicates, τ is assumed and σ_i is 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.stats.courses import Courses
from coolerdiff.stats.glm import split_blocks
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.rows import Rows

# Fewer scores than this cannot teach τ. The assumed one then stands in, with little weight, and
# the other scores correct it. They count by half, since their variances are not all alike.
_LEAST_FOR_PRIOR, ASSUMED_DF, _FROM_OTHERS = 30, 4.0, 0.5
# More scores than this would not improve the estimate of τ.
_MOST_FOR_PRIOR = 4000
_PRIOR_DFS = np.geomspace(2, 200, 40)
# Variances beyond these quantiles are pulled in, so that a few wild scores do not set the prior.
_WINSOR = (0.05, 0.95)
# In log2; the candidates for τ run from nothing to more than any real sample varies.
_SD_RANGE, _HALVINGS = (1e-4, 4.0), 12


@dataclass(frozen=True)
class Scores(Rows):
    """Values in log2, and their variance as Poisson counts, with a column per sample."""

    values: np.ndarray
    variance: np.ndarray

    def __sub__(self, other: "Scores") -> "Scores":
        """The log2 ratio of two sums that share no reads."""
        return Scores(self.values - other.values, self.variance + other.variance)

    def mean_with(self, other: "Scores") -> "Scores":
        """The mean of two scores that share no reads."""
        return Scores((self.values + other.values) / 2, (self.variance + other.variance) / 4)

    def where(self, kept: np.ndarray) -> "Scores":
        """With NaN in the other rows, which are then not tested."""
        return Scores(np.where(kept[:, None], self.values, np.nan), self.variance)


def compare_scores(
    scores: Scores,
    contrast: Contrast,
    assumed_sd: float,
    duplication: float = 1,
    limit: float = 0,
    assumed_df: float = ASSUMED_DF,
    relative: np.ndarray | float = 1,
) -> Outcome:
    """Test each row that holds no NaN, against changes of at most ``limit``.

    ``assumed_sd`` is how much real replicates vary in such a score, and ``duplication`` the factor
    by which reads that come in clumps raise the counting variance.
    """
    design, term = contrast.design, contrast.term
    values, variance = scores.values, duplication * scores.variance
    if design is None:
        pair = [side.members[0] for side in contrast.sides]
        values, variance, design = values[:, pair], variance[:, pair], np.tri(2)
    usable = np.isfinite(values + variance).all(axis=1)
    values, variance = values[usable], variance[usable]
    limit /= contrast.unit
    fit = fit_scores(
        values, variance, design, assumed_sd, contrast.n_tested, limit, assumed_df, relative
    )
    levels = None
    if term and contrast.design is not None:
        weights = 1 / (variance + relative * fit.biological_sd**2)
        adjusted = values - fit.all_coefficients @ term.nuisance.T
        total = term.sums(weights)
        levels = Courses(term.sums(weights * adjusted) / total, np.sqrt(fit.scale[:, None] / total))
    outcome = Outcome.untested(len(usable), contrast)
    outcome[usable] = Outcome.of(contrast, fit.coefficients, fit.covariance, levels, fit.neglog10_p)
    return outcome


@dataclass(frozen=True)
class ScoreFit:
    """For each score: the tested coefficients, their covariance and -log10 p.
    ``biological_sd`` is τ, and ``scale`` σ².
    """

    coefficients: np.ndarray
    covariance: np.ndarray
    neglog10_p: np.ndarray
    biological_sd: float
    all_coefficients: np.ndarray
    scale: np.ndarray


def fit_scores(
    scores: np.ndarray,
    counting: np.ndarray,
    design: np.ndarray,
    assumed_sd: float,
    n_tested: int = 1,
    limit: float = 0,
    assumed_df: float = ASSUMED_DF,
    relative: np.ndarray | float = 1,
) -> ScoreFit:
    """Test the last ``n_tested`` columns of ``design`` on each row of ``scores``.

    ``counting`` is v. p is for an effect larger than ``limit``. Where the rows are few,
    ``assumed_sd`` weighs as much as ``assumed_df`` more replicates. With none of those, a single
    row gets Student's t test, which holds however much the replicates vary. ``relative`` is each
    sample's factor for τ².
    """
    df = design.shape[0] - design.shape[1]
    learn = df > 0 and len(scores) >= _LEAST_FOR_PRIOR
    sd = biological_sd(scores, counting, design, relative) if learn else assumed_sd
    weights = 1 / (counting + relative * sd**2)
    coefficients, covariance, squares = _least_squares(scores, weights, design)
    scale, total_df = np.ones(len(scores)), np.inf
    if df:
        prior, prior_df = (
            _prior(squares / df, df) if learn else _small_prior(squares, df, assumed_df)
        )
        total_df = prior_df + df
        # Replicates may agree by luck, but no score is more exact than its reads.
        scale = np.maximum((prior_df * prior + squares) / total_df, (counting * weights).mean(1))
    tested = coefficients[:, -n_tested:]
    covariance = covariance[:, -n_tested:, -n_tested:] * scale[:, None, None]
    if n_tested == 1:
        size, error = np.abs(tested[:, 0]), np.sqrt(covariance[:, 0, 0])
        p = special.stdtr(total_df, (limit - size) / error)
        p += special.stdtr(total_df, (-limit - size) / error)
    else:
        wald = np.sum(tested * np.linalg.solve(covariance, tested[..., None])[..., 0], axis=1)
        # Of all effects within the limit, the hardest to tell from a change has half of the levels
        # at either end.
        edge = np.broadcast_to(limit * (np.arange(n_tested) % 2 == 0), tested.shape)
        shift = np.sum(edge * np.linalg.solve(covariance, edge[..., None])[..., 0], axis=1)
        p = _tail(wald, n_tested, total_df, shift)
    return ScoreFit(tested, covariance, -np.log10(np.clip(p, 1e-300, 1)), sd, coefficients, scale)


def _tail(wald: np.ndarray, n_tested: int, df: float, shift: np.ndarray) -> np.ndarray:
    """Of an F, or with a known variance of a chi-squared, whose noncentrality is ``shift``."""
    from scipy import stats  # Its import is slow, and only a test of several effects needs it.

    shift = np.maximum(shift, 1e-12)  # At 0, scipy's noncentral F is not the central one.
    if np.isinf(df):
        return stats.ncx2.sf(wald, n_tested, shift)
    return stats.ncf.sf(wald / n_tested, n_tested, df, shift)


def _least_squares(
    scores: np.ndarray, weights: np.ndarray, design: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's coefficients, the unscaled covariance of those that follow the blocks, and the
    weighted residual squares. Blocks are swept out as in :mod:`coolerdiff.stats.glm`.
    """
    blocks, others = split_blocks(design)
    totals, weighted = weights @ blocks, weights * scores
    means = weighted @ blocks / totals
    sums = np.tensordot(weights, others[:, :, None] * blocks[:, None, :], 1)
    centres = sums / totals[:, None, :]
    products = np.tensordot(weights, others[:, :, None] * others[:, None, :], 1)
    covariance = np.linalg.inv(products - sums @ centres.transpose(0, 2, 1))
    pull = weighted @ others - np.einsum("iab,ib->ia", sums, means)
    slopes = np.einsum("iab,ib->ia", covariance, pull)
    coefficients = np.hstack([means - np.einsum("iab,ia->ib", centres, slopes), slopes])
    squares = np.sum(weights * (scores - coefficients @ design.T) ** 2, axis=1)
    return coefficients, covariance, squares


def biological_sd(
    scores: np.ndarray, counting: np.ndarray, design: np.ndarray, relative: np.ndarray | float = 1
) -> float:
    """The τ at which the median of the residual squares is that of a chi-squared."""
    some = slice(None, None, -(-len(scores) // _MOST_FOR_PRIOR))
    expected = special.chdtri(design.shape[0] - design.shape[1], 0.5)
    low, high = _SD_RANGE
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        weights = 1 / (counting[some] + relative * middle**2)
        squares = _least_squares(scores[some], weights, design)[2]
        low, high = (middle, high) if np.median(squares) > expected else (low, middle)
    return float(high)


def _small_prior(squares: np.ndarray, df: int, assumed_df: float) -> tuple[np.ndarray, float]:
    """For each of a few scores: the assumed scale of 1, averaged with what the others show."""
    prior_df = assumed_df + _FROM_OTHERS * df * max(len(squares) - 1, 0)
    total = assumed_df + _FROM_OTHERS * (squares.sum() - squares)
    return total / (prior_df or 1), prior_df


def _prior(variance: np.ndarray, df: int) -> tuple[float, float]:
    """The scale and degrees of freedom of σ², from the mean and spread of the log variances."""
    observed = np.log(np.clip(variance, *np.quantile(variance, _WINSOR)) + 1e-12)
    levels = np.clip(np.linspace(0.0025, 0.9975, 200), *_WINSOR)
    expected = np.log(special.fdtri(df, _PRIOR_DFS[:, None], levels))
    best = int(np.argmin(np.abs(expected.var(axis=1) - observed.var())))
    # A prior cannot know more than the scores that it was learnt from.
    prior_df = min(float(_PRIOR_DFS[best]), len(variance) * df / 4)
    return float(np.exp(observed.mean() - expected[best].mean())), prior_df

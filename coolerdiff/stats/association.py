"""Whether two quantities go together along the genome, where neighbours are not independent.

Both are first freed of their chromosome's mean and of what must be matched. Shifting one of them
round each chromosome then keeps its neighbours together and breaks only their alignment. That
null takes all stretches to be equally noisy, so a jackknife over blocks of the genome must agree.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft, special

from coolerdiff.stats.assumed import Assumed

LEAST_PLACES = 20
_LEVEL, _DRAWS = 0.95, 10_000
_BLOCK_BP, _LEAST_BLOCKS = 10_000_000, 20
# A shift by less than this share of a chromosome keeps much of a true association.
_LEAST_SHIFT = 0.02
# What is matched enters as a polynomial, with a further degree for so many places.
_PLACES_A_DEGREE, _HIGHEST_DEGREE = 100, 3


class Association(NamedTuple):
    """``low`` and ``high`` bound the 95% interval, which leaves out 0 where p is below 0.05."""

    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan
    pvalue: float = np.nan


def correlation(
    x: np.ndarray,
    y: np.ndarray,
    matched: np.ndarray,
    chrom: np.ndarray,
    position: np.ndarray,
    noise: float = 0.0,
) -> Association:
    """Spearman's partial correlation. The other arguments are those of :func:`difference`.

    ``noise`` is the typical standard error of x. That part of x is the libraries' own, and may go
    with y all along the genome, however many places there are.
    """
    spread = np.median(np.abs(x - np.median(x))) / special.ndtri(0.75) if len(x) else 0
    bias = Assumed.NOISE_CORRELATION_SD.size * (noise / spread if noise < spread else noise > 0)
    x, y = _ranks(np.c_[x, y]).T
    found = _associate(x, y, matched, chrom, position, standard=True, bias=bias)
    return found._replace(low=np.maximum(found.low, -1), high=np.minimum(found.high, 1))


def difference(
    group: np.ndarray, y: np.ndarray, matched: np.ndarray, chrom: np.ndarray, position: np.ndarray
) -> Association:
    """How much higher ``y`` is in the ``group`` than at other places that are alike in ``matched``.

    The places are in the genome's order. All is NaN if they are too few, or if nothing varies.
    """
    return _associate(group.astype(float), y, matched, chrom, position, standard=False)


def _associate(
    x: np.ndarray,
    y: np.ndarray,
    matched: np.ndarray,
    chrom: np.ndarray,
    position: np.ndarray,
    standard: bool,
    bias: float = 0.0,
) -> Association:
    starts = np.flatnonzero(np.diff(chrom)) + 1
    if (free := len(x) - len(starts) - 1) < LEAST_PLACES - 1:
        return Association()
    both = np.c_[x, y]
    left, basis = _residuals(both, matched, chrom)
    if basis.shape[1] > free / 2 or (left.std(axis=0) <= 1e-9 * np.abs(both).max(axis=0)).any():
        return Association()
    x, y = (left / left.std(axis=0) if standard else left).T
    effect = x @ y / (x @ x)

    span = sum(map(np.ptp, np.split(position, starts)))
    n_blocks = min(len(x), max(_LEAST_BLOCKS, int(span // _BLOCK_BP)))
    se, df = _jackknife(x, y, np.arange(len(x)) * n_blocks // len(x))
    sd, drawn = (own / (x @ x) for own in _shifts(x, y, basis, starts))
    se, sd = np.hypot([se, sd], bias)
    drawn += bias * np.random.default_rng(1).standard_normal(_DRAWS)
    # The normal tail reaches beyond the last shift, and the shifts know when a few places decide.
    tails = [
        np.mean(np.abs(drawn) >= abs(effect) * (1 - 1e-9)),
        2 * special.ndtr(-abs(effect) / sd) if sd else 1,
        2 * special.stdtr(df, -abs(effect) / se) if se else 0,
    ]
    margin = max(
        np.quantile(np.abs(drawn), _LEVEL),
        special.ndtri((1 + _LEVEL) / 2) * sd,
        special.stdtrit(df, (1 + _LEVEL) / 2) * se,
    )
    return Association(effect, effect - margin, effect + margin, max(tails))


def _ranks(columns: np.ndarray) -> np.ndarray:
    """From about -1 to 1, with 0 for a missing value."""
    return (2 * pd.DataFrame(columns).rank(pct=True) - 1).fillna(0).to_numpy()


def _residuals(
    values: np.ndarray, matched: np.ndarray, chrom: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What the chromosome and ``matched`` do not explain, and an orthonormal basis of that."""
    degree, ranks = np.clip(len(values) // _PLACES_A_DEGREE, 1, _HIGHEST_DEGREE), _ranks(matched)
    columns = pd.DataFrame(np.hstack([values, *(ranks ** (k + 1) for k in range(degree))]))
    centred = (columns - columns.groupby(chrom).transform("mean")).to_numpy()
    values, terms = np.hsplit(centred, [values.shape[1]])
    basis, sizes, _ = np.linalg.svd(terms, full_matrices=False)
    basis = basis[:, sizes > 1e-6]
    return values - basis @ (basis.T @ values), basis


def _jackknife(x: np.ndarray, y: np.ndarray, block: np.ndarray) -> tuple[float, float]:
    """The standard error of the slope, from leaving out each block in turn.

    Its degrees of freedom are Satterthwaite's: they are few if a few blocks carry the variance.
    """
    xy, xx = np.bincount(block, x * y), np.bincount(block, x * x)
    slopes = (xy.sum() - xy) / np.maximum(xx.sum() - xx, 1e-12 * xx.sum())
    squares, n = (slopes - slopes.mean()) ** 2, len(slopes)
    df = 2 * n * squares.mean() ** 2 / squares.var() if squares.var() else n
    return np.sqrt((n - 1) * squares.mean()), min(df, n - 1)


def _shifts(
    x: np.ndarray, y: np.ndarray, basis: np.ndarray, starts: np.ndarray
) -> tuple[float, np.ndarray]:
    """The exact SD of x·y when each chromosome's y is shifted at random, and some such sums.

    A shifted y lies partly in the ``basis``, where x has nothing. So it is scaled up until the rest
    is on average as large as y, as in Freedman and Lane's test.
    """
    variance, lost, drawn, rng = 0.0, 0.0, np.zeros(_DRAWS), np.random.default_rng(0)
    for own in np.split(np.vstack([y, x, basis.T]), starts, axis=1):
        if (n := own.shape[1]) > 1:
            spectra = fft.rfft(own)
            sums = fft.irfft(spectra[1:].conj() * spectra[0], n)
            least = max(1, int(_LEAST_SHIFT * n))
            variance += np.mean(sums[0] ** 2)
            lost += np.sum(sums[1:] ** 2) / n
            drawn += sums[0, rng.integers(least, n - least + 1, _DRAWS)]
    scale = 1 / np.sqrt(1 - lost / (y @ y))
    return scale * np.sqrt(variance), scale * drawn

"""The noise of maps that sum few cells.

One fold of one cell gives many reads, in neighbouring pixels. So a sum varies φ times as much as
independent reads would, and φ grows with the area of the sum: in real pools from 5 for one pixel to
40 for 16 × 16. No one number holds for all tables, so each learns φ from its own rows. Without
replicates, that takes the typical row to be unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.noise import CUT, CUT_MEAN, CUT_SD, CUT_SLOPE
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.scores import Scores

# A test without replicates takes its variance as known, so an estimate gets this many errors more.
_MARGIN = 2.0
# The error of the log of the median of n squared normals, times √n.
_MEDIAN_ERROR = 2.33
_LEAST_ROWS, _LEAST_FOR_SHARE, _STEPS = 10, 100, 30


@dataclass(frozen=True)
class Clumps:
    """log φ as a plane over abundance and distance, which together tell the area of a sum."""

    coefficients: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, pixels: Observations, squares: np.ndarray) -> Self:
        """From each pixel's squared z under counting noise. Changed pixels are cut off."""
        x = _predictors(pixels)
        inverse = np.linalg.pinv(x.T @ x, hermitian=True)
        coefficients = inverse @ x.sum(axis=0) * np.log1p(squares.mean())
        for _ in range(_STEPS):
            cut = np.minimum(squares / np.exp(np.maximum(x @ coefficients, 0)), CUT)
            coefficients += inverse @ (x.T @ (cut / CUT_MEAN - 1))
        return cls(coefficients, inverse * (CUT_SD / CUT_SLOPE) ** 2)

    def __call__(self, pixels: Observations) -> np.ndarray:
        x = _predictors(pixels)
        error = np.sqrt(np.abs(np.sum(x @ self.covariance * x, axis=1)))
        return np.exp(x @ self.coefficients + _MARGIN * error)


def _predictors(pixels: Observations) -> np.ndarray:
    return np.column_stack([np.ones(len(pixels)), *pixels.position()])


def relative_variance(contrast: Contrast) -> np.ndarray:
    """How much each sample varies beside the others. More cells take away only the part that comes
    from their sampling, and not the part from their donor, which random pools lack.
    """
    donor = 0 if contrast.random_pools else 1 / Assumed.DONOR_CELLS.size
    variance = 1 / np.array(contrast.cells or [1]) + donor
    return variance / variance.mean()


def pool_weights(contrasts: Sequence[Contrast]) -> np.ndarray | None:
    """Each pool's weight in a mean on which places are chosen, or None if the samples count alike.

    A plain mean would choose the noise of the smallest pool, and a test there would find it again.
    A mean that is weighted by precision is uncorrelated with the differences between the pools.
    """
    return next((1 / relative_variance(own) for own in contrasts if own.cells), None)


def pooled_variance(scores: Scores, contrast: Contrast) -> tuple[np.ndarray, np.ndarray | float]:
    """The variance of each score from the sampling of both reads and cells, and each sample's
    factor for the variance that is left for replicates to show.
    """
    # A score less itself is 0 in every sample, and would make the noise look smaller.
    usable = np.isfinite(scores.values + scores.variance).all(axis=1) & scores.values.any(axis=1)
    n, counting = int(usable.sum()), scores.variance
    if not n or (not contrast.replicated and n < _LEAST_ROWS):
        cells = np.array(contrast.cells or Assumed.POOL_CELLS.size)
        return counting + Assumed.CELL_SD.size**2 / cells, 1
    by_row, design, margin = counting.mean(axis=1, keepdims=True), contrast.design, 1.0
    by_sample = np.median((counting / by_row)[usable], axis=0)
    if contrast.cells:
        by_sample = relative_variance(contrast)
    samples = list(range(len(by_sample)))
    if design is None or not contrast.replicated:
        samples = [k for group in contrast.groups for k in group.members]
        design, margin = np.ones((len(samples), 1)), np.exp(_MARGIN * _MEDIAN_ERROR / np.sqrt(n))
    values = (scores.values / np.sqrt(by_row * by_sample))[usable][:, samples]
    weighted = design / np.sqrt(by_sample[samples, None])
    squares = np.linalg.lstsq(weighted, values.T, rcond=None)[1]
    phi = np.median(squares) / special.chdtri(design.shape[0] - design.shape[1], 0.5)
    if not contrast.replicated or n < _LEAST_FOR_SHARE:
        return np.maximum(margin * phi * by_row * by_sample, counting), 1
    # Only a share of the variance falls with a row's reads. The rest is alike in all rows.
    shares, typical = np.linspace(1, 0, 21), np.median(by_row[usable]) / by_row[usable]
    misfit = np.log((squares[:, None] + 1e-12) / (shares + (1 - shares) * typical)).var(axis=0)
    share = shares[misfit.argmin()]
    return max(share * phi, 1) * counting, by_sample

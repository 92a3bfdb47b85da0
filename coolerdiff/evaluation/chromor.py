"""ChromoR's correction: wavelet denoising of a map after the Haar-Fisz transform.

This is a re-implementation from the method's description, not checked against the R package.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from coolerdiff.errors import InputError

MAX_BINS = 2000
_UNSHRUNK_LEVELS = 3


def chromor(matrix: sparse.csr_array) -> sparse.csr_array:
    """Denoise the diagonal, and apart from it the upper triangle. The result is dense."""
    n = matrix.shape[0]
    if n > MAX_BINS:
        raise InputError(f"ChromoR needs a dense map, of {MAX_BINS:,} bins at most, not {n:,}")
    dense, upper = matrix.toarray(), np.triu_indices(n, 1)
    half = np.zeros((n, n))
    half[upper] = denoise(dense[upper])
    return sparse.csr_array(half + half.T + np.diag(denoise(dense.diagonal())))


def denoise(counts: np.ndarray) -> np.ndarray:
    size = 1 << max(len(counts) - 1, 3).bit_length()
    stable = haar_fisz(np.pad(counts, (0, size - len(counts))))
    smooth = _shrink(_decompose(stable), _cross_validate(stable))
    return inverse_haar_fisz(smooth)[: len(counts)].clip(0)


def haar_fisz(counts: np.ndarray) -> np.ndarray:
    """Make Poisson counts nearly normal, of variance 1. The length must be a power of two."""
    smooth, details = counts.astype(float), []
    while len(smooth) > 1:
        smooth, detail = _split(smooth)
        details.append(detail / np.sqrt(np.where(smooth > 0, smooth, 1)))
    for detail in reversed(details):
        smooth = _join(smooth, detail)
    return smooth


def inverse_haar_fisz(values: np.ndarray) -> np.ndarray:
    smooth, details = values, []
    while len(smooth) > 1:
        smooth, detail = _split(smooth)
        details.append(detail)
    for detail in reversed(details):
        smooth = _join(smooth, detail * np.sqrt(smooth.clip(0)))
    return smooth


def _split(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (values[::2] + values[1::2]) / 2, (values[::2] - values[1::2]) / 2


def _join(smooth: np.ndarray, detail: np.ndarray) -> np.ndarray:
    return np.column_stack([smooth + detail, smooth - detail]).ravel()


def _decompose(values: np.ndarray) -> list[np.ndarray]:
    """The orthonormal Haar transform: the smooth part, then the details from coarse to fine."""
    parts = [values]
    for _ in range(max(len(values).bit_length() - 1 - _UNSHRUNK_LEVELS, 1)):
        parts[:1] = _split(parts[0] * np.sqrt(2))
    return parts


def _shrink(coefficients: list[np.ndarray], threshold: float) -> np.ndarray:
    """Soft thresholding."""
    smooth, *details = coefficients
    for detail in details:
        smooth = _join(smooth, detail - detail.clip(-threshold, threshold)) / np.sqrt(2)
    return smooth


def _cross_validate(values: np.ndarray) -> float:
    """Nason's twofold rule: the threshold at which even and odd points best predict each other."""
    even, odd = values[::2], values[1::2]
    halves = [
        (_decompose(even), (odd + np.roll(odd, 1)) / 2),
        (_decompose(odd), (even + np.roll(even, -1)) / 2),
    ]

    def error(threshold: float) -> float:
        return sum(np.sum((_shrink(own, threshold) - other) ** 2) for own, other in halves)

    # The search ends at the universal threshold, with the noise taken from the finest details.
    noise = max(float(np.std(even - odd)) / np.sqrt(2), 1.0)
    universal = noise * np.sqrt(2 * np.log(len(values)))
    best = minimize_scalar(error, bounds=(0, universal), options={"xatol": universal / 100}).x
    return float(best / np.sqrt(1 - np.log(2) / np.log(len(values))))

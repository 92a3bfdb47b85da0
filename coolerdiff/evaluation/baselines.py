"""The single-map normalizations that the HiCdiff paper compares with joint loess.

Each takes a symmetric sparse matrix and returns one. Empty rows stay empty.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from coolerdiff.errors import InputError
from coolerdiff.evaluation.chromor import chromor

MAX_PIXELS = 200_000_000
_TOLERANCE = 1e-6
_ROUNDS = 2000
_NEWTON_STEPS = 100
# Knight and Ruiz keep each Newton step's factors within these limits.
_LEAST_STEP, _MOST_STEP = 0.1, 3.0


def symmetric(rows: np.ndarray, cols: np.ndarray, values: np.ndarray, n: int) -> sparse.csr_array:
    """The full matrix of an upper triangle."""
    if len(rows) > MAX_PIXELS:
        raise InputError(f"the map has {len(rows):,} pixels, and the limit is {MAX_PIXELS:,}")
    upper = sparse.csr_array((values.astype(float), (rows, cols)), shape=(n, n))
    upper.eliminate_zeros()
    return sparse.csr_array(upper + sparse.triu(upper, 1).T)


def ice(matrix: sparse.csr_array) -> sparse.csr_array:
    """Iterative correction to row sums of 1.

    This is cooler's iteration, without its filters. ``cooler.balance_cooler`` itself counts the
    main diagonal twice, so it gives equal row sums only if that diagonal is left out.
    """
    return _scale(matrix, _iterate(matrix))


def kr(matrix: sparse.csr_array) -> sparse.csr_array:
    """Row sums of 1 by Knight and Ruiz: Newton steps, each solved by conjugate gradients."""
    filled = matrix.sum(axis=1) > 0
    core = matrix[filled][:, filled]
    x = 1 / np.sqrt(core.sum(axis=1))
    for _ in range(_NEWTON_STEPS):
        sums = x * (core @ x)
        if np.abs(sums - 1).max(initial=0) < _TOLERANCE:
            break
        x *= _newton_step(core, x, sums)
    weights = np.zeros(len(filled))
    weights[filled] = x
    return _scale(matrix, weights)


def scn(matrix: sparse.csr_array) -> sparse.csr_array:
    """Rows and columns of unit Euclidean length.

    Scaling them in turn is Sinkhorn's iteration on the squared matrix. That has one limit, which
    is symmetric, so it is found here with one weight a bin.
    """
    return _scale(matrix, np.sqrt(_iterate(matrix.power(2), damping=0.5)))


BASELINES: dict[str, Callable[[sparse.csr_array], sparse.csr_array]] = {
    "ice": ice,
    "kr": kr,
    "scn": scn,
    "chromor": chromor,
}


def _iterate(matrix: sparse.csr_array, damping: float = 1.0) -> np.ndarray:
    """Weights that give row sums of 1: divide each by its row's sum, again and again.

    A full step overshoots on a row whose diagonal outweighs the rest, and can swing for ever;
    so once a round brings no gain, half steps are taken.
    """
    filled = matrix.sum(axis=1) > 0
    weights, error = filled.astype(float), np.inf
    if not filled.any():
        return weights
    for _ in range(_ROUNDS):
        sums = (weights * (matrix @ weights))[filled]
        weights /= np.sqrt(sums.mean())
        sums /= sums.mean()
        last, error = error, np.abs(sums - 1).max()
        if error < _TOLERANCE:
            break
        if error > 0.99 * last:
            damping = 0.5
        weights[filled] /= sums**damping
    return weights


def _newton_step(matrix: sparse.csr_array, x: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Solve (XAX + diag(sums)) y = sums + 1 roughly, stopping where y would leave its limits."""
    y, residual = np.ones(len(x)), 1 - sums
    direction = residual / sums
    size = residual @ direction
    enough = size * min(0.01, size)
    for _ in range(len(x)):
        image = x * (matrix @ (x * direction)) + sums * direction
        length = size / (direction @ image)
        with np.errstate(divide="ignore"):
            room = np.min(np.where(direction < 0, y - _LEAST_STEP, _MOST_STEP - y) / abs(direction))
        if not 0 < length < room:
            return y + room * direction
        y += length * direction
        residual -= length * image
        last, size = size, residual @ (residual / sums)
        if size <= enough:
            break
        direction = residual / sums + size / last * direction
    return y


def _scale(matrix: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    diagonal = sparse.diags_array(weights)
    return sparse.csr_array(diagonal @ matrix @ diagonal)

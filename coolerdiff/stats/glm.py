"""Negative binomial GLMs with a log link, one for each pixel, by Newton's method.

A design begins with columns of 0 and 1 that put each sample into one block: an intercept, or the
donors of a paired design. Their part of X'WX is diagonal, so they are swept out by centring the
other columns within blocks, and the work grows with the samples and not with their cube.
"""

import math
from dataclasses import dataclass

import numpy as np

from coolerdiff.jit import kernel, subkernel

_TOLERANCE, _MAX_STEPS, _MAX_HALVINGS = 1e-7, 40, 20
_RIDGE = 1e-10
# A mean below this, with a count of zero, is on its way to zero: it has no residual.
_VANISHED = 1e-4
# The log mean of a block without reads. Newton's method would walk there one unit at a time.
_EMPTY = -30.0
# With weights of 0 and 1, a pivot is either about 1 or about the root of the ridge.
_LEAST_PIVOT = 1e-3


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray
    means: np.ndarray
    deviance: np.ndarray


def fit_glm(
    counts: np.ndarray, offsets: np.ndarray, design: np.ndarray, dispersion: np.ndarray
) -> Fit:
    """Fit log μ = offsets + design·β to each row of ``counts``; variance is μ + dispersion·μ².

    ``dispersion`` has a value for each row, or for each count.
    """
    counts, offsets = np.ascontiguousarray(counts, float), np.ascontiguousarray(offsets, float)
    phi = np.array(dispersion[:, None] if dispersion.ndim == 1 else dispersion, float, order="C")
    (n_rows, n_samples), n_terms = counts.shape, design.shape[1]
    fitted = np.empty((n_rows, n_terms)), np.empty(counts.shape), np.empty(n_rows)
    (order, edges, others), room = (
        _blocked(design),
        (*np.empty((6, n_samples)), *np.empty((2, n_terms))),
    )
    _fit(counts, offsets, order, edges, others, phi, _factors(edges, others), room, fitted)
    return Fit(*fitted)


def residual_df(counts: np.ndarray, fit: Fit, design: np.ndarray) -> np.ndarray:
    """Residual degrees of freedom, less those of groups with no reads, which always fit."""
    df = np.full(len(counts), design.shape[0] - design.shape[1])
    vanished = (counts == 0) & (fit.means < _VANISHED)
    affected = np.flatnonzero(vanished.any(axis=1))
    left = ~vanished[affected]
    df[affected] = left.sum(axis=1) - np.sum(_pivots(left, design) > _LEAST_PIVOT, 1)
    return df


def adjusted_likelihood(
    counts: np.ndarray, fit: Fit, design: np.ndarray, dispersion: np.ndarray | float
) -> np.ndarray:
    """Cox and Reid's adjusted profile log likelihood of ``dispersion``, up to a constant."""
    pivots = _pivots(fit.means / (1 + dispersion * fit.means), design)
    phi = np.full(len(design), dispersion, float)
    likelihood = np.zeros(len(counts))
    _add_likelihood(np.ascontiguousarray(counts, float), fit.means, phi, likelihood)
    return likelihood - np.log(pivots).sum(axis=1)


def covariance(weights: np.ndarray, design: np.ndarray, n_last: int) -> np.ndarray:
    """For each row of ``weights``, the part of (X'WX)⁻¹ that belongs to the last columns."""
    if n_last == 1:
        return _pivots(weights, design)[:, -1:, None] ** -2.0
    products = np.einsum("ik,ka,kb->iab", weights, design, design, optimize=True)
    return np.linalg.inv(products + _RIDGE * np.eye(design.shape[1]))[:, -n_last:, -n_last:]


def split_blocks(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of the blocks, and the others."""
    (covered,) = np.nonzero((np.cumsum(design, axis=1) == 1).all(axis=0))
    if not len(covered) or not np.isin(design[:, : covered[0] + 1], (0, 1)).all():
        raise ValueError("a design must begin with an intercept, or with a column for each block")
    return design[:, : covered[0] + 1], design[:, covered[0] + 1 :]


def _blocked(design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The samples in the order of their blocks; in that order, the blocks' edges and the others."""
    blocks, others = split_blocks(design)
    order = np.argsort(blocks.argmax(axis=1), kind="stable")
    edges = np.r_[0, np.cumsum(blocks.sum(axis=0))].astype(np.uint64)
    return order, edges, np.array(others[order], float, order="C")


def _factors(edges: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, ...]:
    """Room for what :func:`_factorize` finds."""
    n_blocks, n_others = len(edges) - 1, others.shape[1]
    return np.empty(n_blocks), np.empty((n_blocks, n_others)), np.empty((n_others, n_others))


def _pivots(weights: np.ndarray, design: np.ndarray) -> np.ndarray:
    """For each row of ``weights``, the diagonal of the Cholesky factor of the whole X'WX."""
    (order, edges, others), pivots = _blocked(design), np.empty((len(weights), design.shape[1]))
    ordered = np.ascontiguousarray(weights.take(order, axis=1), float)
    _find_pivots(ordered, edges, others, _factors(edges, others), pivots)
    return pivots


@kernel
def _fit(
    counts: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    others: np.ndarray,
    dispersion: np.ndarray,
    factors: tuple[np.ndarray, ...],
    room: tuple[np.ndarray, ...],
    fitted: tuple[np.ndarray, ...],
) -> None:
    (totals, centres, lower), (coefficients, means, deviances) = factors, fitted
    y, offset, mu, weights, pull, phi, step, beta = room
    n_samples, n_terms = len(y), len(beta)
    for pixel in range(len(counts)):
        for k in range(n_samples):
            y[k], offset[k] = counts[pixel, order[k]], offsets[pixel, order[k]]
            phi[k] = dispersion[pixel, min(order[k], dispersion.shape[1] - 1)]
            # The first step, from zero, is weighted least squares on the logs.
            weights[k] = (y[k] + 0.5) / (1 + phi[k] * (y[k] + 0.5))
            pull[k] = weights[k] * (math.log(y[k] + 0.5) - offset[k])
        for a in range(n_terms):
            beta[a] = 0
        for n_steps in range(_MAX_STEPS + 1):
            _factorize(edges, others, weights, totals, centres, lower)
            gain = _solve(edges, others, pull, totals, centres, lower, step)
            for b in range(0 if n_steps else len(totals)):
                reads = 0.0
                for k in range(edges[b], edges[b + 1]):
                    reads += y[k]
                step[b] = step[b] if reads else _EMPTY
            # Near the optimum a full step is safe, and the logs of the deviance can be spared.
            careful = n_steps > 0 and gain > 0.5
            before = _deviance(y, mu, phi) if careful else 0.0
            for _ in range(_MAX_HALVINGS):
                for a in range(n_terms):
                    beta[a] += step[a]
                _means(edges, others, beta, offset, mu)
                if not careful or _deviance(y, mu, phi) <= before:
                    break
                for a in range(n_terms):
                    beta[a] -= step[a]
                    step[a] /= 2
            if n_steps and gain < _TOLERANCE:
                break
            for k in range(n_samples):
                shrink = 1 / (1 + phi[k] * mu[k])
                weights[k] = mu[k] * (1 + phi[k] * y[k]) * shrink * shrink
                pull[k] = (y[k] - mu[k]) * shrink
        deviances[pixel] = _deviance(y, mu, phi)
        for a in range(n_terms):
            coefficients[pixel, a] = beta[a]
        for k in range(n_samples):
            means[pixel, order[k]] = mu[k]


@subkernel
def _means(
    edges: np.ndarray, others: np.ndarray, beta: np.ndarray, offset: np.ndarray, mu: np.ndarray
) -> None:
    n_blocks = len(edges) - 1
    for b in range(n_blocks):
        for k in range(edges[b], edges[b + 1]):
            eta = offset[k] + beta[b]
            for a in range(others.shape[1]):
                eta += others[k, a] * beta[n_blocks + a]
            mu[k] = math.exp(min(max(eta, -100.0), 100.0))


@subkernel
def _deviance(y: np.ndarray, mu: np.ndarray, phi: np.ndarray) -> float:
    half = 0.0
    for k in range(len(y)):
        if y[k] > 0:
            half += y[k] * math.log(y[k] / mu[k])
        half -= (y[k] + 1 / phi[k]) * math.log((1 + phi[k] * y[k]) / (1 + phi[k] * mu[k]))
    return max(2 * half, 0.0)


@subkernel
def _factorize(
    edges: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    centres: np.ndarray,
    lower: np.ndarray,
) -> None:
    """Each block's weight and mean of the other columns, and the Cholesky factor of the rest."""
    for b in range(len(totals)):
        total = _RIDGE
        for k in range(edges[b], edges[b + 1]):
            total += weights[k]
        totals[b] = total
        for a in range(len(lower)):
            value = 0.0
            for k in range(edges[b], edges[b + 1]):
                value += weights[k] * others[k, a]
            centres[b, a] = value / total
    for a in range(len(lower)):
        for c in range(a + 1):
            value = 0.0
            for b in range(len(totals)):
                first, second = centres[b, a], centres[b, c]
                for k in range(edges[b], edges[b + 1]):
                    value += weights[k] * (others[k, a] - first) * (others[k, c] - second)
            for d in range(c):
                value -= lower[a, d] * lower[c, d]
            lower[a, c] = math.sqrt(max(value, 0.0) + _RIDGE) if a == c else value / lower[c, c]


@subkernel
def _solve(
    edges: np.ndarray,
    others: np.ndarray,
    pull: np.ndarray,
    totals: np.ndarray,
    centres: np.ndarray,
    lower: np.ndarray,
    out: np.ndarray,
) -> float:
    """Solve X'WX·out = X'pull, and return the fall in deviance that such a step promises."""
    n_blocks, gain = len(totals), 0.0
    for b in range(n_blocks):
        value = 0.0
        for k in range(edges[b], edges[b + 1]):
            value += pull[k]
        out[b] = value / totals[b]
        gain += out[b] * value
    for a in range(len(lower)):
        value = 0.0
        for b in range(n_blocks):
            for k in range(edges[b], edges[b + 1]):
                value += (others[k, a] - centres[b, a]) * pull[k]
        for c in range(a):
            value -= lower[a, c] * out[n_blocks + c]
        out[n_blocks + a] = value / lower[a, a]
        gain += out[n_blocks + a] ** 2
    for a in range(len(lower) - 1, -1, -1):
        for c in range(a + 1, len(lower)):
            out[n_blocks + a] -= lower[c, a] * out[n_blocks + c]
        out[n_blocks + a] /= lower[a, a]
        for b in range(n_blocks):
            out[b] -= centres[b, a] * out[n_blocks + a]
    return gain


@kernel
def _find_pivots(
    weights: np.ndarray,
    edges: np.ndarray,
    others: np.ndarray,
    factors: tuple[np.ndarray, ...],
    pivots: np.ndarray,
) -> None:
    totals, centres, lower = factors
    for pixel in range(len(weights)):
        _factorize(edges, others, weights[pixel], totals, centres, lower)
        for b in range(len(totals)):
            pivots[pixel, b] = math.sqrt(totals[b])
        for a in range(len(lower)):
            pivots[pixel, len(totals) + a] = lower[a, a]


@kernel
def _add_likelihood(
    counts: np.ndarray, means: np.ndarray, phi: np.ndarray, values: np.ndarray
) -> None:
    for k in range(counts.shape[1]):
        size, base = 1 / phi[k], math.lgamma(1 / phi[k])
        for pixel in range(len(counts)):
            y, mu = counts[pixel, k], means[pixel, k]
            values[pixel] += math.lgamma(y + size) - base + y * math.log(phi[k] * mu)
            values[pixel] -= (y + size) * math.log1p(phi[k] * mu)

"""Negative binomial GLMs with a log link, one for each pixel, by Newton's method."""

import math
from dataclasses import dataclass

import numpy as np

from coolerdiff.jit import kernel

_TOLERANCE, _MAX_STEPS, _MAX_HALVINGS = 1e-7, 40, 20
_RIDGE = 1e-10
# A mean below this, with a count of zero, is on its way to zero: it has no residual.
_VANISHED = 1e-4


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray
    means: np.ndarray
    deviance: np.ndarray


def fit_glm(
    counts: np.ndarray, offsets: np.ndarray, design: np.ndarray, dispersion: np.ndarray
) -> Fit:
    """Fit log μ = offsets + design·β to each row of ``counts``; variance is μ + dispersion·μ²."""
    counts, design = np.ascontiguousarray(counts, float), np.ascontiguousarray(design, float)
    offsets = np.ascontiguousarray(offsets, float)
    return Fit(*_fit(counts, offsets, design, np.ascontiguousarray(dispersion, float)))


def residual_df(counts: np.ndarray, fit: Fit, design: np.ndarray) -> np.ndarray:
    """Residual degrees of freedom, less those of groups with no reads, which always fit."""
    df = np.full(len(counts), design.shape[0] - design.shape[1])
    vanished = (counts == 0) & (fit.means < _VANISHED)
    affected = np.flatnonzero(vanished.any(axis=1))
    patterns, which = np.unique(vanished[affected], axis=0, return_inverse=True)
    left = [(~gone).sum() - np.linalg.matrix_rank(design * ~gone[:, None]) for gone in patterns]
    df[affected] = np.array(left, np.int64)[which]
    return df


def adjusted_likelihood(
    counts: np.ndarray, fit: Fit, design: np.ndarray, dispersion: float
) -> np.ndarray:
    """Cox and Reid's adjusted profile log likelihood of ``dispersion``, up to a constant."""
    counts, design = np.ascontiguousarray(counts, float), np.ascontiguousarray(design, float)
    return _adjusted_likelihood(counts, fit.means, design, dispersion)


@kernel
def _fit(
    counts: np.ndarray, offsets: np.ndarray, design: np.ndarray, dispersion: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_samples, n_terms = design.shape
    coefficients, means = np.zeros((len(counts), n_terms)), np.empty(counts.shape)
    deviances = np.empty(len(counts))
    weights, pull = np.empty(n_samples), np.empty(n_samples)
    step, work = np.empty(n_terms), np.empty((n_terms, n_terms))
    for pixel in range(len(counts)):
        y, offset, beta, mu = counts[pixel], offsets[pixel], coefficients[pixel], means[pixel]
        phi = dispersion[pixel]
        # Start from weighted least squares on the logs.
        for k in range(n_samples):
            weights[k] = (y[k] + 0.5) / (1 + phi * (y[k] + 0.5))
            pull[k] = weights[k] * (math.log(y[k] + 0.5) - offset[k])
        _factorize(design, weights, work)
        _solve(design, pull, work, beta)
        _means(design, beta, offset, mu)
        for _ in range(_MAX_STEPS):
            for k in range(n_samples):
                shrink = 1 / (1 + phi * mu[k])
                weights[k] = mu[k] * (1 + phi * y[k]) * shrink * shrink
                pull[k] = (y[k] - mu[k]) * shrink
            _factorize(design, weights, work)
            gain = _solve(design, pull, work, step)
            # Near the optimum a full step is safe, and the logs of the deviance can be spared.
            careful = gain > 0.5
            before = _deviance(y, mu, phi) if careful else 0.0
            for _ in range(_MAX_HALVINGS):
                for a in range(n_terms):
                    beta[a] += step[a]
                _means(design, beta, offset, mu)
                if not careful or _deviance(y, mu, phi) <= before:
                    break
                for a in range(n_terms):
                    beta[a] -= step[a]
                    step[a] /= 2
            if gain < _TOLERANCE:
                break
        deviances[pixel] = _deviance(y, mu, phi)
    return coefficients, means, deviances


@kernel
def _means(design: np.ndarray, beta: np.ndarray, offset: np.ndarray, mu: np.ndarray) -> None:
    for k in range(len(mu)):
        eta = offset[k]
        for a in range(len(beta)):
            eta += design[k, a] * beta[a]
        mu[k] = math.exp(min(max(eta, -100.0), 100.0))


@kernel
def _deviance(y: np.ndarray, mu: np.ndarray, phi: float) -> float:
    half = 0.0
    for k in range(len(y)):
        if y[k] > 0:
            half += y[k] * math.log(y[k] / mu[k])
        half -= (y[k] + 1 / phi) * math.log((1 + phi * y[k]) / (1 + phi * mu[k]))
    return max(2 * half, 0.0)


@kernel
def _factorize(design: np.ndarray, weights: np.ndarray, lower: np.ndarray) -> None:
    """The Cholesky factor of X'WX."""
    for a in range(len(lower)):
        for b in range(a + 1):
            value = 0.0
            for k in range(len(weights)):
                value += design[k, a] * design[k, b] * weights[k]
            for c in range(b):
                value -= lower[a, c] * lower[b, c]
            lower[a, b] = math.sqrt(max(value, 0.0) + _RIDGE) if a == b else value / lower[b, b]


@kernel
def _solve(design: np.ndarray, pull: np.ndarray, lower: np.ndarray, out: np.ndarray) -> float:
    """Solve X'WX·out = X'pull, and return the fall in deviance that such a step promises."""
    gain = 0.0
    for a in range(len(out)):
        value = 0.0
        for k in range(len(pull)):
            value += design[k, a] * pull[k]
        for b in range(a):
            value -= lower[a, b] * out[b]
        out[a] = value / lower[a, a]
        gain += out[a] ** 2
    for a in range(len(out) - 1, -1, -1):
        for b in range(a + 1, len(out)):
            out[a] -= lower[b, a] * out[b]
        out[a] /= lower[a, a]
    return gain


@kernel
def _adjusted_likelihood(
    counts: np.ndarray, means: np.ndarray, design: np.ndarray, phi: float
) -> np.ndarray:
    n_samples, n_terms = design.shape
    values, size = np.zeros(len(counts)), 1 / phi
    weights, lower = np.empty(n_samples), np.empty((n_terms, n_terms))
    base = math.lgamma(size)
    for pixel in range(len(counts)):
        for k in range(n_samples):
            y, mu = counts[pixel, k], means[pixel, k]
            values[pixel] += math.lgamma(y + size) - base + y * math.log(phi * mu)
            values[pixel] -= (y + size) * math.log1p(phi * mu)
            weights[k] = mu / (1 + phi * mu)
        _factorize(design, weights, lower)
        for a in range(n_terms):
            values[pixel] -= math.log(lower[a, a])
    return values

"""The upper tail of a negative binomial Y plus a Poisson Z, in log space.

    P(Y + Z ≥ n) = P(Z ≥ n) + Σ_{k<n} P(Z = k) P(Y ≥ n − k)

Every term is positive, so the result keeps its relative accuracy however small it is.
"""

from math import exp, expm1, lgamma, log, log1p

import numpy as np

from coolerdiff.jit import allocating_kernel

_EPSILON = 2.0**-52
_NEGLIGIBLE_LOG = -40.0
_TINY = 1e-300


@allocating_kernel
def log_tail(counts: np.ndarray, means: np.ndarray, noise: np.ndarray, size: float) -> np.ndarray:
    """log P(Y + Z ≥ count) for counts from 1. Y has ``means`` and ``size``; Z has ``noise``."""
    result = np.empty(len(counts))
    for row in range(len(counts)):
        n, mu, lam = counts[row], means[row], noise[row]
        if mu < _EPSILON and lam > 0:
            value = _log_poisson_tail(n, lam)
        elif n == 1:
            value = log(-expm1(-lam - size * log1p(mu / size)))
        else:
            value = _log_sum_tail(n, mu, lam, size)
        result[row] = min(value, 0.0)
    return result


@allocating_kernel
def _log_sum_tail(n: int, mu: float, lam: float, size: float) -> float:
    x = mu / (mu + size)
    mass = lgamma(n + size) - lgamma(size) - lgamma(n + 1.0) + n * log(x) - size * log1p(mu / size)
    # P(Y ≥ n) is the regularized incomplete beta function I_x(n, size).
    if x < (n + 1.0) / (n + size + 2.0):
        tail = mass + log(_beta_fraction(float(n), size, x))
    else:
        tail = log1p(-exp(mass) * n / size * _beta_fraction(size, float(n), size / (mu + size)))
    if lam == 0:
        return tail
    poisson = -lam
    total = poisson + tail
    for k in range(1, n):
        poisson += log(lam / k)
        # From here on, all of Z's remaining mass is below twice this term.
        if k > 2 * lam and poisson < total + _NEGLIGIBLE_LOG:
            return total
        mass += log((n - k + 1) / ((n - k + size) * x))
        tail = np.logaddexp(tail, mass)
        total = np.logaddexp(total, poisson + tail)
    return np.logaddexp(total, _log_poisson_tail(n, lam))


@allocating_kernel
def _log_poisson_tail(n: int, lam: float) -> float:
    if n == 1:
        return log(-expm1(-lam))
    mass = n * log(lam) - lam - lgamma(n + 1.0)
    term, total, k = 1.0, 0.0, float(n)
    if n > lam:
        while term > total * _EPSILON:
            total += term
            k += 1
            term *= lam / k
        return mass + log(total)
    while k > 0 and term > total * _EPSILON:
        term *= k / lam
        total += term
        k -= 1
    return log1p(-exp(mass) * total)


@allocating_kernel
def _beta_fraction(a: float, b: float, x: float) -> float:
    """1 / (1 + d₁ / (1 + d₂ / (1 + …))), the incomplete beta function's, by Lentz's method."""
    value, c, d = 1.0, 1.0, 0.0
    for step in range(1, 1_000_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        coefficient = top * x / ((a + step - 1) * (a + step))
        d = 1 / ((1 + coefficient * d) or _TINY)
        c = (1 + coefficient / c) or _TINY
        value *= c * d
        if step % 2 and not abs(c * d - 1) > 4 * _EPSILON:  # NaN ends it too.
            break
    return 1 / value

"""The prior probability of an interaction, by distance, and the scores that follow from it."""

from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import expit, log_expit

from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.settings import WEIGHT_SETTINGS, Settings

_EXACT_TERMS = 1000
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(64)


@dataclass(frozen=True)
class Weights:
    """π(d) = σ(γ) + (σ(δ) − σ(γ)) η(d), with η(d) = σ(α + β log d). A distance of NaN is trans."""

    alpha: float
    beta: float
    gamma: float
    delta: float

    @classmethod
    def of(cls, settings: Settings) -> "Weights":
        return cls(settings.alpha, settings.beta, settings.gamma, settings.delta)

    def named(self) -> dict[str, float]:
        return dict(zip(WEIGHT_SETTINGS, astuple(self), strict=True))

    @property
    def falling(self) -> bool:
        return self.beta < 0 and self.gamma <= self.delta

    def eta(self, distance: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.fmax(expit(self.alpha + self.beta * np.log(distance)), 0)

    def log_prior(self, distance: np.ndarray) -> np.ndarray:
        return self._log_mixture(self.eta(distance))

    def score(self, log_p: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
        return np.maximum(log_prior - log_expit(self.delta) - log_p, 0)

    def rescore(self, log_p: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return self.score(log_p, self.log_prior(distance))

    def log_mean_prior(self, fragments: Fragments) -> float:
        """The normalizer of ``log.w``, which cancels in the score."""
        return float(self._log_mixture(np.array(self.mean_eta(fragments))))

    def mean_eta(self, fragments: Fragments) -> float:
        """η averaged over all possible pairs, were the fragments and baits evenly spaced."""
        n, n_baits = len(fragments), len(fragments.baits)
        baits = np.bincount(fragments.chrom[fragments.baits], minlength=len(fragments.nuclear))
        step, total = fragment_spacing(fragments), 0.0
        for chrom in np.flatnonzero(baits * fragments.nuclear):
            length = fragments.chrom_lengths[chrom]
            position = length * np.arange(1, baits[chrom] + 1) / baits[chrom]
            short = np.minimum(position, length - position)
            both_sides = np.maximum(1, np.floor(short / step + 1e-10))
            one_side = np.floor((length - 2 * short) / step + 1e-10) + 1
            total += 2 * self._sum_eta(np.full(len(short), step), step, both_sides)
            total += self._sum_eta(short, step, one_side)
        return total / (n_baits * (2 * n - n_baits - 1) / 2)

    def _sum_eta(self, first: np.ndarray, step: float, terms: np.ndarray) -> float:
        """Σ η(first + k step) over k < terms, and over all rows."""
        k = np.arange(min(_EXACT_TERMS, terms.max()))
        head = self.eta(first[:, None] + step * k).sum(where=k < terms[:, None])
        # Further out η is smooth on the scale of a step, so the Euler-Maclaurin formula holds.
        long = terms > _EXACT_TERMS
        start, stop = first[long] + step * _EXACT_TERMS, first[long] + step * terms[long]
        low, high = np.log(start - step / 2), np.log(stop - step / 2)
        nodes = np.exp((low + high)[:, None] / 2 + (high - low)[:, None] / 2 * _NODES)
        integral = (self.eta(nodes) * nodes) @ _NODE_WEIGHTS * (high - low) / (2 * step)
        bend = self.eta(stop) - self.eta(stop - step) - self.eta(start) + self.eta(start - step)
        return float(head + np.sum(integral - bend / 24))

    def _log_mixture(self, eta: np.ndarray) -> np.ndarray:
        far, near = expit(self.gamma), expit(self.delta)
        return np.log(np.maximum(far + (near - far) * eta, np.finfo(float).tiny))


def fragment_spacing(fragments: Fragments) -> float:
    """The genome's length over its number of fragments."""
    return float(fragments.chrom_lengths[fragments.nuclear].sum() / len(fragments))

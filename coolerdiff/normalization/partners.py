"""A guess at how a bin's reads follow its partners' factors, which saves passes over the pixels."""

import numpy as np
from scipy import fft

from coolerdiff.normalization.sums import Strata
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS


class Partners:
    """Means over each bin's partners, if its contacts depended on distance and visibility alone."""

    def __init__(self, strata: Strata, reads: np.ndarray) -> None:
        """``reads`` is by diagonal and sample."""
        self._n, self._length = len(reads), fft.next_fast_len(2 * len(reads), real=True)
        decay = reads.sum(axis=1) / np.arange(self._n, 0, -1)
        decay[:ARTEFACT_DIAGONALS] = 0
        # The real part is the transform of the decay mirrored to both sides.
        self._decay = fft.rfft(decay, self._length).real[:, None]
        self._weights = (strata.usable * strata.visibility)[:, None]
        self._totals = np.maximum(self._sum(np.ones((self._n, 1))), 1e-9)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.where(self._weights > 0, self._sum(values) / self._totals, 0)

    def _sum(self, values: np.ndarray) -> np.ndarray:
        spectrum = fft.rfft(self._weights * values, self._length, axis=0) * self._decay
        return fft.irfft(spectrum, self._length, axis=0)[: self._n]

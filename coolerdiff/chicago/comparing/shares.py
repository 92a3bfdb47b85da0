"""Each sample's expected share of a pair's reads, fitted to the reads outside the peaks.

    share of sample k ∝ capture[bait, k] · decay[distance, k] · visibility[other end, k]

These are the factors of CHiCAGO's background, but not its estimates. Those skip empty cells, so
they overrate a shallow sample or a weakly captured bait, and the excess would pass for a change.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import Pairs

# Half-octaves of distance from 1 kb, up to the longest chromosome. One more class is for trans.
_NEAREST, _PER_OCTAVE, N_CIS = 1000, 2, 43
CENTRES = _NEAREST * 2 ** ((np.arange(N_CIS) + 0.5) / _PER_OCTAVE)
# Classes are joined until they hold this many reads per sample, for an error of about 2%.
_READS_PER_STEP = 2000
# A bait's reads at one distance vary by some 7% between samples however many they are, which is
# the error of this many. So the few fragments beside a bait do not outvote all the others.
_READS_PER_CELL = 200
_SWEEPS = 30
# How a pair of baits follows their capture, unless the data say otherwise: see `_capture_terms`.
_EITHER_END, _PRIOR_PRECISION = np.array([0.0, 0.0, 1.0]), 10.0


@dataclass(frozen=True)
class Shares:
    """The arrays have a column per sample.

    Attributes
    ----------
    capture
        Of each bait, relative to the sample's usual bait; 0 where the bait failed the filters.
    strength
        Each bait's pooled factor; 0 if it has none.
    decay
        The shares of a usual bait in each class of distance, and ``depth`` those over all of cis.
    visibility
        Of each other end.
    reach
        The distance of the sample's farthest pair. A file that was cut at some distance, or to
        cis, says nothing of the pairs beyond.
    bait_error, decay_error
        The variance that counting leaves in a log ratio of two samples, by bait and by class.
    """

    design: Design
    capture: np.ndarray
    strength: np.ndarray
    decay: np.ndarray
    depth: np.ndarray
    visibility: np.ndarray
    reach: np.ndarray
    bait_error: np.ndarray
    decay_error: np.ndarray
    exponents: np.ndarray

    @classmethod
    def fit(
        cls,
        reads: np.ndarray,
        passed: np.ndarray,
        strength: np.ndarray,
        visibility: np.ndarray,
        reach: np.ndarray,
        design: Design,
    ) -> "Shares":
        """``reads`` is by bait, class of distance and sample, and divided by the visibility."""
        n_samples, totals = reads.shape[2], reads.sum(axis=2, keepdims=True)
        weights = 1 / (1 + totals / n_samples / _READS_PER_CELL)
        weights[:, distance_class(reach.min()) : N_CIS] = 0
        reads, totals = reads * weights, totals * weights
        steps = _steps(totals.sum(axis=(0, 2)) / n_samples)
        heads = np.flatnonzero(np.diff(steps, prepend=-1))
        near = slice(int(distance_class(np.array(design.settings.max_distance))) + 1)
        by_bait, by_step = reads[:, near].sum(axis=1), np.add.reduceat(reads.sum(axis=0), heads)
        overall = reads[:, :N_CIS].sum(axis=(0, 1)) + 1
        # One read, dealt out as all others are, keeps the factors of empty cells finite.
        prior = overall / overall.sum()
        capture, decay = passed.astype(float), np.tile(prior, (len(heads), 1))
        for _ in range(_SWEEPS):
            scale = totals[..., 0] / np.maximum(capture @ decay[steps].T, 1e-300)
            expected = np.add.reduceat(scale.T @ capture, heads) * decay
            decay *= (by_step + prior) / (expected + decay)
            decay /= decay.sum(axis=1, keepdims=True)
            scale = totals[..., 0] / np.maximum(capture @ decay[steps].T, 1e-300)
            capture = passed * (by_bait + prior) / (scale[:, near] @ decay[steps][near] + prior)
            usual = capture.sum(axis=0) / passed.sum(axis=0)
            capture, decay = capture / usual, decay * usual
            decay /= decay.sum(axis=1, keepdims=True)
        in_cis = totals.sum(axis=(0, 2))[:N_CIS]
        return cls(
            design,
            capture,
            np.nan_to_num(strength),
            _smooth(decay, steps, in_cis),
            in_cis @ decay[steps[:N_CIS]] / max(in_cis.sum(), 1e-300),
            visibility,
            reach,
            2 * np.mean(1 / (by_bait + 1), axis=1),
            2 * np.mean(1 / (by_step + 1), axis=1)[steps],
            _EITHER_END,
        )

    def with_bait_pairs(self, pairs: Pairs, counts: np.ndarray) -> "Shares":
        """Learn, from pairs of baits outside the peaks, how their reads follow the two captures."""
        complete = ((self.capture[pairs.bait] > 0) & self._reached(pairs)).all(axis=1)
        pairs, counts = pairs[complete], counts[complete]
        terms, base = self._capture_terms(pairs), self._decay_at(pairs)
        base = np.log(base * self.visibility[pairs.other])
        totals, exponents = counts.sum(axis=1, keepdims=True), _EITHER_END
        weights = 1 / (1 + totals / counts.shape[1] / _READS_PER_CELL)
        for _ in range(6):  # Newton's method, for a multinomial regression.
            shares = softmax(base + terms @ exponents, axis=1)
            centred = terms - (shares[..., None] * terms).sum(axis=1, keepdims=True)
            slope = np.einsum("pk,pka->a", weights * counts, centred)
            bend = np.einsum("pk,pka,pkb->ab", weights * totals * shares, centred, centred)
            slope -= _PRIOR_PRECISION * (exponents - _EITHER_END)
            exponents = exponents + np.linalg.solve(bend + _PRIOR_PRECISION * np.eye(3), slope)
        return replace(self, exponents=exponents)

    def of(self, pairs: Pairs, background: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The shares of pooled ``pairs``, whose pooled ``background`` includes ``noise``.

        A library's random ligations add to its background, but not to its true contacts. So the
        reads above the background are dealt out as if its noise were in step with its depth.
        """
        shares = self._decay_at(pairs)
        noisy = (noise / np.maximum(background, 1e-300))[:, None]
        contacts = np.maximum(shares - noisy * self.decay[N_CIS], 0) + noisy * self.depth
        excess = np.maximum(1 - background / pairs.count, 0)[:, None]
        shares += excess * (contacts / contacts.sum(axis=1, keepdims=True) - shares)

        capture, baited = self.capture[pairs.bait], self.design.fragments.is_bait[pairs.other]
        both = np.exp(self._capture_terms(pairs[baited]) @ self.exponents)
        capture[baited] = np.where(capture[baited] > 0, both, 0)
        shares *= capture * self.visibility[pairs.other] * self._reached(pairs)
        return shares / shares.sum(axis=1, keepdims=True)

    def error(self, pairs: Pairs) -> np.ndarray:
        return self.bait_error[pairs.bait] + self.decay_error[distance_class(pairs.span)]

    def _reached(self, pairs: Pairs) -> np.ndarray:
        return np.abs(pairs.distance)[:, None] <= self.reach

    def _decay_at(self, pairs: Pairs) -> np.ndarray:
        at = np.log(np.maximum(np.abs(pairs.distance), 1))
        shares = np.column_stack([np.interp(at, np.log(CENTRES), y) for y in self.decay[:N_CIS].T])
        shares[pairs.trans] = self.decay[N_CIS]
        return shares

    def _capture_terms(self, pairs: Pairs) -> np.ndarray:
        """For pairs of baits, the log capture of the bait, of the other end, and of either.

        A read is caught by either end, but pipelines differ in which bait they list it under.
        """
        ends = pairs.bait, self.design.fragments.bait_of[pairs.other]
        own, other = (self.capture[end] for end in ends)
        either = own * self.strength[ends[0], None] + other * self.strength[ends[1], None]
        terms = np.stack([own, other, either], axis=2)
        return np.log(np.where(terms > 0, terms, 1))


def distance_class(span: np.ndarray) -> np.ndarray:
    """The class of each unsigned distance, which is NaN in trans."""
    octaves = np.log2(np.maximum(span, _NEAREST) / _NEAREST)
    return np.nan_to_num(octaves * _PER_OCTAVE, nan=N_CIS).astype(np.intp)


def _steps(reads: np.ndarray) -> np.ndarray:
    """Number the classes, so that those with one number hold enough reads. Trans stays alone."""
    steps, held = np.zeros(N_CIS + 1, np.intp), 0.0
    for k in range(1, N_CIS):
        held += reads[k - 1]
        full = min(held, reads[k:N_CIS].sum()) >= _READS_PER_STEP
        steps[k], held = steps[k - 1] + full, held * (not full)
    steps[N_CIS] = steps[N_CIS - 1] + 1
    return steps


def _smooth(decay: np.ndarray, steps: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """From steps to classes: straight lines in log distance, between the steps' mean distances."""
    at, cis, reads = np.log(CENTRES), steps[:N_CIS], reads + 1e-9
    middles = np.bincount(cis, reads * at) / np.bincount(cis, reads)
    curves = np.column_stack([np.interp(at, middles, column) for column in decay[:-1].T])
    return np.vstack([curves, decay[-1]])

"""The expected counts of one simulated sample: the shared folding under its own biases."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from coolerdiff.evaluation.genome import Genome, bounded_normal
from coolerdiff.evaluation.sampling import Noise, Rates
from coolerdiff.evaluation.settings import Realistic
from coolerdiff.evaluation.truth import rows_of

CONDITIONS = ("reference", "test")
_DECAY, _SHOULDER_BP = 1.1, 5000
_COMPARTMENT_STRENGTH = 0.3
_DEPTH_JITTER = 0.2


@dataclass(frozen=True)
class Library:
    """``condition`` is 0 for the reference and 1 for the test; ``replicate`` counts from 0."""

    condition: int
    replicate: int

    @property
    def batch(self) -> int:
        return self.replicate % 2

    def rng(self, seed: int, purpose: int) -> np.random.Generator:
        """A stream of its own, so that adding replicates leaves the others as they were."""
        return np.random.default_rng([seed, purpose, self.condition, self.replicate])


def noise_of(library: Library, model: Realistic) -> Noise:
    keys = np.random.default_rng([model.seed, 4]).integers(2**62, size=3).tolist()
    sizes = map(float, (model.cv, model.cv_spread, model.outliers, model.batch))
    return Noise(*sizes, keys[2], keys[library.batch])  # type: ignore[call-arg,arg-type]


def rates_of(library: Library, genome: Genome, model: Realistic) -> Rates:
    bins, rng = genome.bins, library.rng(model.seed, 1)
    batch_rng = np.random.default_rng([model.seed, 3, library.batch])
    bias = genome.visibility * genome.copies**library.condition
    bias *= np.exp(model.bin_bias * bounded_normal(rng, len(bins)))
    bias *= np.exp(model.batch * bounded_normal(batch_rng, len(bins)))
    reads = model.reads * model.depth_ratio**library.condition
    if model.replicates > 1:
        reads *= 1 + rng.uniform(-_DEPTH_JITTER, _DEPTH_JITTER)
    decay = _decay(library, genome, model.distance_bias, rng)

    features = genome.features
    owner, rows = rows_of(features["top"].to_numpy(), features["bottom"].to_numpy())
    order = np.argsort(rows, kind="stable")
    owner, rows = owner[order], rows[order]
    left = np.maximum(features["left"].to_numpy()[owner], rows)
    right = features["right"].to_numpy()[owner]
    half = features["log2fc"].to_numpy() * (library.condition - 0.5)
    gain = (features["strength"].to_numpy() * np.exp2(half))[owner]

    compartment = genome.compartment * np.sqrt(_COMPARTMENT_STRENGTH)
    cis, trans = _totals(bins.offsets, bias, compartment, decay)
    reached, summed = np.r_[0, np.cumsum(decay)], np.r_[0, np.cumsum(bias)]
    # What features add, taking the bias as even along each of their rows.
    cis += np.sum(
        (gain - 1)
        * (bias * (1 + compartment**2))[rows]
        * (summed[right] - summed[left])
        / (right - left)
        * (reached[right - rows] - reached[left - rows])
    )
    share = model.trans if trans > 0 else 0
    decay *= reads * (1 - share) / cis if cis > 0 else 0
    return Rates(
        bias,
        compartment,
        decay,
        reads * share / trans if share else 0.0,
        np.repeat(bins.offsets[1:], np.diff(bins.offsets)),
        np.searchsorted(rows, np.arange(len(bins) + 1)),
        left,
        right,
        gain,
    )


def _decay(library: Library, genome: Genome, size: float, rng: np.random.Generator) -> np.ndarray:
    """A power law, with a tilt and a bump that lean opposite ways in the two conditions."""
    n = int(np.diff(genome.bins.offsets).max())
    distance = np.maximum(np.arange(n), 0.4) * genome.bins.resolution + _SHOULDER_BP
    decades = np.log10(distance / 1e6)
    tilt, bump = library.condition - 0.5 + rng.normal(0, 0.25, 2)
    bias = tilt * decades / 2 + bump * np.exp(-2 * (decades + 0.5) ** 2)
    return distance**-_DECAY * np.exp(size * bias)


def _totals(
    offsets: np.ndarray, bias: np.ndarray, compartment: np.ndarray, decay: np.ndarray
) -> tuple[float, float]:
    """The sums of the rates without features: in cis, and in trans at a level of 1."""
    cis = trans = 0.0
    for values in (bias, bias * compartment):
        parts = np.split(values, offsets[1:-1])
        for part in parts:
            size = fft.next_fast_len(2 * len(part), real=True)
            products = fft.irfft(np.abs(fft.rfft(part, size)) ** 2, size)[: len(part)]
            cis += products @ decay[: len(part)]
        sums = np.array([part.sum() for part in parts])
        trans += sums[1:] @ np.cumsum(sums)[:-1]
    return cis, trans

"""The samples of the realistic model: each one's depth, biases and noise on a shared genome."""

from collections.abc import Iterator

import numpy as np

from coolerdiff.evaluation.draw import Noise, Rates, draw_pixels
from coolerdiff.evaluation.genome import Genome, log_normal
from coolerdiff.evaluation.settings import Realistic

_PILOT_READS = 200_000
_STEEPER_BEYOND_BP = 3_000_000


def sample_pixels(
    genome: Genome, model: Realistic, is_test: bool, replicate: int
) -> Iterator[dict[str, np.ndarray]]:
    """One sample. It does not depend on how many others are drawn."""
    rng = np.random.default_rng([model.seed, 1 + is_test, replicate])
    reads = model.reads * (model.depth_ratio if is_test else 1)
    rates = _scaled(sample_rates(genome, model, is_test, rng), reads, model.trans, rng)
    keys = np.random.default_rng([model.seed, 3]).integers(2**62, size=3).tolist()
    noise = Noise(
        model.cv, model.cv_spread, keys[2], model.outliers, model.batch, keys[replicate % 2]
    )
    return draw_pixels(rates, noise, rng)


def sample_rates(
    genome: Genome, model: Realistic, is_test: bool, rng: np.random.Generator
) -> Rates:
    """The sample's mean map, at an arbitrary depth."""
    bins, boxes = genome.bins, genome.features
    sizes = np.diff(bins.offsets)
    bias = genome.visibility * log_normal(rng, model.bin_bias, len(bins))
    strength = boxes["strength"].to_numpy()
    if is_test:
        bias, strength = bias * genome.copies, strength * 2 ** boxes["log2fc"].to_numpy()

    distance = (np.arange(sizes.max()) + 0.5) * bins.resolution
    decay = 1 / (distance * np.sqrt(1 + distance / _STEEPER_BEYOND_BP))
    # From -1 at 10 kb to 1 at 100 Mb. A tilt and a wave, partly the condition's own.
    x = np.log10(distance) / 2 - 3
    tilt, wave = (0.5 if is_test else -0.5) + 0.25 * rng.standard_normal(2)
    decay *= 2 ** (model.distance_bias * (tilt * x + wave * np.sin(np.pi * x) / 2))

    heights = (boxes["bottom"] - boxes["top"]).to_numpy()
    box = np.repeat(np.arange(len(boxes)), heights)
    rows = np.arange(len(box)) + (boxes["bottom"].to_numpy() - np.cumsum(heights))[box]
    box = box[np.argsort(rows, kind="stable")]
    return Rates(
        chrom_end=np.repeat(bins.offsets[1:], sizes),
        bias=bias,
        compartment=genome.compartment,
        decay=decay,
        trans=1.0,
        box_ptr=np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=len(bins)))]),
        left=boxes["left"].to_numpy()[box],
        right=boxes["right"].to_numpy()[box],
        strength=strength[box],
    )


def _scaled(rates: Rates, reads: float, trans: float, rng: np.random.Generator) -> Rates:
    """Set the depth in cis and in trans, to about 0.2%, from a small pilot draw."""
    n_bins = len(rates.bias)
    cis_size = np.cumsum(rates.decay)[rates.chrom_end - np.arange(n_bins) - 1].sum()
    trans_size = int((n_bins - rates.chrom_end).sum())
    trans = trans if trans_size else 0.0
    pilot = rates._replace(
        decay=rates.decay * _PILOT_READS / cis_size,
        trans=_PILOT_READS / trans_size if trans else 0.0,
    )
    drawn = np.zeros(2)
    for pixels in draw_pixels(pilot, Noise(), rng):
        in_trans = pixels["bin2_id"] >= rates.chrom_end[pixels["bin1_id"]]
        drawn += np.bincount(in_trans, pixels["count"], 2)
    cis_scale, trans_scale = reads * np.array([1 - trans, trans]) / drawn.clip(1)
    return rates._replace(decay=pilot.decay * cis_scale, trans=float(pilot.trans * trans_scale))

"""The realistic model: the two conditions' mean maps, and each sample's departures from them.

A pixel's mean is the product of the decay 1 / (s·√(1 + s / 3 Mb)), or a flat level in trans;
compartments of about 2.5 Mb; domains of about 700 kb; loops; and the two bins' visibility. At a
``variation`` of 0.05, the SD of a compartment score is 0.05 and that of a boundary's insulation
0.04, in natural logs, as between bulk replicates.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from coolerdiff.evaluation.changes import COPIES, Changes
from coolerdiff.evaluation.draw import Noise, draw_pixels
from coolerdiff.evaluation.extrusion import Extruded
from coolerdiff.evaluation.genome import Genome, boxes, in_bins, log_normal
from coolerdiff.evaluation.means import IGNORED_DIAGONALS, MeanMap, coverage
from coolerdiff.evaluation.settings import Realistic
from coolerdiff.io.bins import Bins

_STEEPER_BEYOND_BP = 3_000_000
_DECAY_CHANGE_BP, _DECAY_CHANGE_DECADES = 1_000_000, 0.4  # As when cohesin is lost or kept longer.
_FAR_BP, _FAR_FOLD = 3_000_000, 0.5
_VISIBILITY_FOLD = 0.6
_BALANCING_ROUNDS = 10  # Each about halves what is left.
_STRONGEST_COMPARTMENT = 0.9  # At 1, A and B would never touch.
# SDs between samples, in units of --variation. At 0.05, compartment scores vary by about 0.05
# and insulation by 0.04 (natural logs), as between bulk replicates.
_SD = {"domain": 1.0, "boundary": 0.4, "loop": 2.0, "stripe": 2.0, "block": 1.0}
_SD_STRENGTH, _SD_DECAY, _SD_CHROMOSOME_PAIR = 0.25, 0.5, 0.5
_SD_EXTRUSION, _SITE_BP = 0.5, 100_000
_BATCH_ON_STRUCTURES = 0.5  # Of its SD on pixels.


def conditions(
    genome: Genome, changes: Changes, model: Realistic, extruded: Extruded | None = None
) -> tuple[MeanMap, MeanMap]:
    """How the reference and the test condition fold, before anything technical."""
    bins, features = genome.bins, changes.features
    distance = _distances(bins)
    decay = 1 / (distance * np.sqrt(1 + distance / _STEEPER_BEYOND_BP))
    reference = MeanMap(bins, np.ones(len(bins)), genome.compartment, decay, 1.0, features)
    bump = np.exp(-0.5 * (np.log10(distance / _DECAY_CHANGE_BP) / _DECAY_CHANGE_DECADES) ** 2)
    test = replace(
        reference,
        compartment=_bounded(changes.compartment * np.sqrt(model.amount("strength") or 1)),
        decay=decay * (model.amount("decay") or 1) ** bump,
        boxes=features.assign(strength=features["strength"] * 2 ** features["planted"]),
    )
    if extruded:
        reference = replace(reference, band=extruded.bands[0])
        ratio = extruded.decay_ratio.take(np.arange(len(decay)), mode="clip")
        test = replace(test, band=extruded.bands[1], decay=test.decay * ratio)
    reference, test = (_with_trans_share(side, model.trans) for side in (reference, test))
    far = changes.segments.query("kind == 'far'")
    thinned = [_far_contacts(bins, *ends) for ends in zip(far["top"], far["bottom"], strict=True)]
    return reference, _with_boxes(_rebalanced(test, reference), thinned)


def sample_means(
    folding: MeanMap, genome: Genome, changes: Changes, model: Realistic, side: int, replicate: int
) -> MeanMap:
    """One sample of the reference (0) or test (1) side. It does not depend on the others."""
    rng = np.random.default_rng([model.seed, 1 + side, replicate])
    batch = np.random.default_rng([model.seed, 4, replicate % 2])
    means = _varied(folding, genome, model.structure_sd, rng)
    means = _varied(means, genome, _BATCH_ON_STRUCTURES * model.batch, batch)
    means = replace(
        means,
        bias=means.bias * genome.visibility * log_normal(rng, model.bin_bias, len(genome.bins)),
        decay=means.decay * distance_bias(genome.bins, model, side, 0.25 * rng.standard_normal(2)),
    )
    means = _with_trans_share(means, (side and model.amount("trans")) or model.trans)
    if side:
        means = _rearranged(means, changes, model.amount("translocation"))
    reads = model.reads * model.depth_ratio**side
    return _at_depth(means, reads, side * model.amount("background"))


def sample_pixels(
    means: MeanMap, model: Realistic, side: int, replicate: int
) -> Iterator[dict[str, np.ndarray]]:
    """The reads of that sample."""
    rng = np.random.default_rng([model.seed, 7 + side, replicate])
    keys = np.random.default_rng([model.seed, 3]).integers(2**62, size=3).tolist()
    noise = Noise(
        cv=model.cv,
        cv_spread=model.cv_spread,
        cv_key=keys[2],
        outliers=model.outliers,
        batch=model.batch,
        batch_key=keys[replicate % 2],
        pairs=_SD_CHROMOSOME_PAIR * model.structure_sd,
        pairs_key=int(rng.integers(2**62)),
    )
    return draw_pixels(means.rates(), noise, rng)


def distance_bias(bins: Bins, model: Realistic, side: int, own: np.ndarray) -> np.ndarray:
    """A tilt and a wave: the side's, plus a sample's ``own`` two."""
    x = np.log10(_distances(bins)) / 2 - 3  # From -1 at 10 kb to 1 at 100 Mb.
    tilt, wave = side - 0.5 + own
    return 2 ** (model.distance_bias * (tilt * x + wave * np.sin(np.pi * x) / 2))


def _distances(bins: Bins) -> np.ndarray:
    return (np.arange(np.diff(bins.offsets).max()) + 0.5) * bins.resolution


def _bounded(compartment: np.ndarray) -> np.ndarray:
    return compartment.clip(-_STRONGEST_COMPARTMENT, _STRONGEST_COMPARTMENT)


def _with_boxes(means: MeanMap, more: list[pd.DataFrame]) -> MeanMap:
    return replace(means, boxes=pd.concat([means.boxes, *more], ignore_index=True))


def _with_trans_share(means: MeanMap, share: float) -> MeanMap:
    """Scaled to one read in all."""
    cis, trans = replace(means, trans=1.0).reads()
    share = share if len(means.bins.names) > 1 and trans > 0 else 0.0
    decay = means.decay * (1 - share) / (cis or 1)
    return replace(means, decay=decay, trans=share and share / trans)


def _rebalanced(test: MeanMap, reference: MeanMap) -> MeanMap:
    """A fragment end ligates once, so what a bin gains in one place it loses elsewhere."""
    target = coverage(reference.rates(), IGNORED_DIAGONALS).sum(axis=0)
    rates, covered = test.rates(), target > 1e-9 * target.max()
    for _ in range(_BALANCING_ROUNDS):
        now = coverage(rates, IGNORED_DIAGONALS).sum(axis=0)
        step = np.sqrt(np.divide(target, now, out=np.ones(len(now)), where=covered))
        rates = rates._replace(bias=rates.bias * step)
    return replace(test, bias=rates.bias)


def _far_contacts(bins: Bins, start: int, stop: int) -> pd.DataFrame:
    """A box for each row: its pixels that touch the stretch and are far from the diagonal."""
    chrom = bins.chrom_of(np.array([start]))[0]
    rows = np.arange(bins.offsets[chrom], stop)
    left = np.maximum(rows + in_bins(bins, _FAR_BP), start)
    right = np.where(rows < start, stop, bins.offsets[chrom + 1])
    return boxes("far", (rows, rows + 1, left, right), _FAR_FOLD)[left < right]


def _varied(means: MeanMap, genome: Genome, sd: float, rng: np.random.Generator) -> MeanMap:
    """The same structures, each a little stronger or weaker."""
    sizes = genome.domains["bottom"] - genome.domains["top"]
    compartment = means.compartment * log_normal(rng, _SD_STRENGTH * sd, 1)
    compartment += np.repeat(sd * rng.standard_normal(len(sizes)), sizes)
    decades = np.arange(2, 10, 0.5)
    curve = _SD_DECAY * sd * rng.standard_normal(len(decades))
    decay = means.decay * np.exp(np.interp(np.log10(_distances(means.bins)), decades, curve))
    spread = sd * means.boxes["kind"].map(_SD).astype(float).fillna(0)
    strength = means.boxes["strength"] * np.exp(spread * rng.standard_normal(len(spread)))
    return replace(
        means,
        compartment=_bounded(compartment),
        decay=decay,
        boxes=means.boxes.assign(strength=strength),
        band=_varied_band(means, sd, rng),
    )


def _varied_band(means: MeanMap, sd: float, rng: np.random.Generator) -> np.ndarray:
    """Raised to a power near 1, which varies with the sample and with the places of both ends."""
    n_bins, width = means.band.shape
    if not (sd and width):
        return means.band
    place = np.arange(n_bins + width) // in_bins(means.bins, _SITE_BP)
    own = sd * (_SD_EXTRUSION / 2 * rng.standard_normal() + rng.standard_normal(place[-1] + 1))
    ends = sliding_window_view(own.astype(np.float32)[place], width)[:n_bins]
    return means.band ** (1 + ends + ends[:, :1])


def _rearranged(means: MeanMap, changes: Changes, cells: float) -> MeanMap:
    """With the test side's copy number, visibility and translocation."""
    bias, more = means.bias.copy(), []
    for kind, start, stop in changes.segments.itertuples(index=False):
        if kind == "visibility":
            bias[start:stop] *= _VISIBILITY_FOLD
        elif kind in COPIES:
            # Both ends of a contact inside the segment lie on one copy, so it scales only once.
            bias[start:stop] *= COPIES[kind] / 2
            more.append(boxes(kind, ([start], [stop], [start], [stop]), 2 / COPIES[kind]))
    if changes.breakpoints:
        more += _translocation(means, np.array(changes.breakpoints), cells / 2)
    return _with_boxes(replace(means, bias=bias), more)


def _translocation(means: MeanMap, breaks: np.ndarray, share: float) -> list[pd.DataFrame]:
    """In this share of the copies, two chromosomes have swapped what follows their breaks."""
    chroms = means.bins.chrom_of(breaks)
    first, last = means.bins.offsets[chroms], means.bins.offsets[chroms + 1]
    found = [boxes("break", (first, breaks, breaks, last), 1 - share)]
    # The decay from a junction is laid down in boxes that grow by an eighth each.
    steps = np.unique(np.geomspace(1, (last - first).max() + 1, 80).round().astype(int)) - 1
    near, far = np.meshgrid(steps[:-1], steps[:-1]), np.meshgrid(steps[1:], steps[1:])
    distance = (np.sum([*near, *far], axis=0) // 2).clip(max=len(means.decay) - 1)
    strength = 1 + share * means.decay[distance].ravel() / means.trans
    for signs in ((-1, 1), (1, -1)):
        corners = []
        for k, sign in enumerate(signs):
            ends = breaks[k] + sign * np.array([near[k].ravel(), far[k].ravel()])
            corners += list(np.sort(ends, axis=0).clip(first[k], last[k]))
        found.append(boxes("junction", corners, strength).query("top < bottom and left < right"))
    return found


def _at_depth(means: MeanMap, reads: float, background: float) -> MeanMap:
    """With this many reads, of which a share are random ligations that ignore distance."""
    scale = reads * (1 - background) / (means.reads().sum() or 1)
    # A map without trans pixels keeps none.
    sums = np.add.reduceat(means.bias, [0] if means.trans else means.bins.offsets[:-1])
    pairs = ((sums**2).sum() + (means.bias**2).sum()) / 2
    return replace(
        means,
        decay=means.decay * scale,
        trans=means.trans * scale,
        background=reads * background / (pairs or 1),
    )

"""Choosing the part of real maps that ``evaluate`` works on, and copying it out."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.evaluation.methods import COUNT
from coolerdiff.evaluation.pair import Pair
from coolerdiff.evaluation.zoom import write_mcool
from coolerdiff.experiment.samples import Genome, Sample, open_samples
from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import match_names
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.io.cool.writer import Pixels
from coolerdiff.plan.resolutions import default_resolutions, requested_resolutions
from coolerdiff.plan.survey import sources_at
from coolerdiff.units import format_bp

MAX_PIXELS = 150_000_000
_USUAL_PIXELS = 4_000_000
_MOST_RESOLUTIONS = 6
_LEAST_BINS = 50
_READ_AT_ONCE = 1_000_000


def choose_resolutions(
    samples: Sequence[Sample], genome: Genome, wanted: tuple | None
) -> list[int]:
    if wanted:
        return requested_resolutions(wanted, samples, genome)
    offered = default_resolutions(samples, genome, COUNT["min_count"])
    chosen = offered[:1]
    while len(chosen) < _MOST_RESOLUTIONS:
        last = chosen[-1]
        size = next((size for size in offered if 2 * last <= size <= 5 * last), 2 * last)
        if max(genome.chromsizes.values()) < _LEAST_BINS * size:
            break
        chosen.append(size)
    return chosen


def choose_chromosomes(
    samples: Sequence[Sample], genome: Genome, resolution: int, wanted: tuple | None
) -> dict[str, int]:
    """By default, as many ordinary chromosomes as the budget holds, and at least one."""
    names, lengths = list(genome.chromsizes), np.array(list(genome.chromsizes.values()))
    sources = sources_at(samples, resolution)
    stored = np.max([source.pixels_by_chromosome(genome.chromsizes) for source in sources], axis=0)
    pixels = np.minimum(stored, (lengths / resolution + 1) ** 2 / 2)
    if wanted:
        asked = [str(name).strip() for name in wanted]
        found = match_names(asked, names)
        if missing := [name for name in asked if name not in found]:
            raise InputError(f"--chroms names {missing[0]}, which is not a chromosome of the maps")
        chosen = sorted({names.index(name) for name in found.values()})
    elif stored.any():
        # Contigs, and a Y chromosome of few reads, would speak badly for the genome.
        long = (stored > 0) & (lengths >= lengths[stored > 0].max() / 10)
        density = stored / lengths
        ordinary = np.flatnonzero(long & (density >= np.median(density[long]) / 8))
        ordinary = ordinary[np.argsort(pixels[ordinary], kind="stable")]
        fit = np.searchsorted(np.cumsum(pixels[ordinary]), _USUAL_PIXELS)
        chosen = sorted(ordinary[: max(fit, 1)])
    else:
        chosen = []
    if not stored[chosen].any():
        raise InputError("the chromosomes to be used hold no reads")
    if (total := pixels[chosen].sum()) > MAX_PIXELS:
        raise InputError(
            f"these chromosomes hold up to {total:,.0f} pixels at {format_bp(resolution)}, and the "
            f"limit is {MAX_PIXELS:,}; give fewer --chroms or coarser --resolutions"
        )
    return {names[c]: int(lengths[c]) for c in chosen}


def extract(
    samples: Sequence[Sample],
    chromsizes: dict[str, int],
    resolutions: list[int],
    seed: int,
    paths: Sequence[Path],
) -> int:
    """Write the cis pixels of two maps, or of the random halves of one, as two .mcool files.

    They also hold the finest resolution that the maps share, which is returned, because
    ``compare`` looks for duplicated reads there.
    """
    bins = Bins(chromsizes, math.lcm(*(min(sample.levels) for sample in samples)))
    if any(size % bins.resolution for size in resolutions):
        bins = Bins(chromsizes, math.gcd(*resolutions))
    for side, path in enumerate(paths):
        chunks = _cis_pixels(samples[side % len(samples)], bins)
        halved = _half(chunks, side, seed) if len(samples) == 1 else chunks
        write_mcool(path, bins, resolutions, halved)
    return bins.resolution


def load_pair(paths: Sequence[Path], resolution: int) -> Pair:
    sources = sources_at(open_samples(paths), resolution)
    bins = sources[0].bins
    blocks = read_blocks(sources, bins, 0, len(bins), _READ_AT_ONCE)
    parts = zip(*((block.rows(), block.cols, block.counts) for block in blocks), strict=True)
    rows, cols, counts = map(np.concatenate, parts)
    return Pair(bins, rows, cols, counts.astype(np.int32), np.zeros(len(rows), np.float32))


def _cis_pixels(sample: Sample, bins: Bins) -> Iterator[Pixels]:
    sources = sources_at([sample], bins.resolution)
    for name in bins.names:
        first, stop = bins.extent(name)
        for b in read_blocks(sources, bins, first, stop, _READ_AT_ONCE, cis_only=True, whole=True):
            yield {"bin1_id": b.rows(), "bin2_id": b.cols, "count": b.counts[:, 0].astype(np.int32)}


def _half(chunks: Iterator[Pixels], side: int, seed: int) -> Iterator[Pixels]:
    """With the same seed, the two sides add up to the map."""
    rng = np.random.default_rng(seed)
    for pixels in chunks:
        drawn = rng.binomial(pixels["count"], 0.5).astype(np.int32)
        half = {**pixels, "count": pixels["count"] - drawn if side else drawn}
        yield {name: values[half["count"] > 0] for name, values in half.items()}

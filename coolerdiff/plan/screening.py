"""Checks of the samples themselves, before any work: copies, failed libraries and noise."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Experiment
from coolerdiff.experiment.samples import Genome, Sample, libraries
from coolerdiff.plan import survey
from coolerdiff.stats.duplicates import sparse_duplication
from coolerdiff.stats.noise import Noise, Pair, draw_squares, measure
from coolerdiff.stats.shared_reads import sharing_pair

# A library has failed if it has under this share of a good sample's reads, and also under this
# many per chromosome. The first pair of limits is for a library that is nothing beside the others,
# the second for one that is nothing in itself.
_FAILED = ((1 / 200, 50_000), (1 / 20, 2_000))
# Stored pixels that are read to find suspected copies, and to confirm one.
_PIXELS_TO_SUSPECT, _PIXELS_TO_CONFIRM = 100_000, 4_000_000
_PIXELS_FOR_SHARING = 300_000
_PIXELS_FOR_NOISE, _LEAST_PIXELS_FOR_NOISE, _SQUARES_PER_OCTAVE = 1_200_000, 300_000, 4000
# With replicates the noise of pairs only sets a floor, so among many samples some will do.
_FEW_SAMPLES, _MOST_PAIRS = 4, 8
# If the squares leave a larger relative error in φ, the sparse pixels know better.
_PRECISE = 0.1


def refuse_copies(samples: Sequence[Sample], genome: Genome) -> None:
    """A copy of a library would pass for a perfect replicate, in whatever file it is stored."""
    maps = [replace(library, others=()) for library in libraries(samples)]
    if len(maps) < 3:
        return
    seen: dict[bytes, Sample] = {}
    for own, digest in zip(maps, _digests(maps, genome, _PIXELS_TO_SUSPECT), strict=True):
        twin = seen.setdefault(digest, own)
        if twin is not own and len(set(_digests([twin, own], genome, _PIXELS_TO_CONFIRM))) == 1:
            raise InputError(
                f"{own.uri} is a copy of {twin.uri}: they hold the same counts, and a copy would "
                "pass for a perfect replicate; give each library once"
            )


def refuse_shared_reads(experiment: Experiment, genome: Genome) -> None:
    """Replicates that hold the same reads would make the noise look smaller than it is."""
    groups = {tuple(g.members) for contrast in experiment.contrasts for g in contrast.groups}
    for members in sorted(own for own in groups if len(own) > 1):
        samples = [experiment.samples[k] for k in members]
        stripes = survey.finest_stripes(samples, genome, _PIXELS_FOR_SHARING)
        if found := sharing_pair(block for block, _ in stripes):
            raise InputError(
                f"{samples[found[0]].uri} and {samples[found[1]].uri} share reads, as a library "
                f"and its subsample or merged map do: they vary only {max(found[2], 0):.0%} as "
                "much as counting noise, and are no replicates; give each read once"
            )


def without_failed(experiment: Experiment, genome: Genome) -> tuple[Experiment, dict[str, int]]:
    """The experiment without the samples that have too few reads, and the reads of those."""
    samples = experiment.samples
    reads = np.array([sum(survey.reads(own.finest) for own in libraries([s])) for s in samples])
    # The upper quartile is a good sample even if half of them failed.
    good = np.argsort(reads, kind="stable")[-1 - (len(reads) - 1) // 4]
    pixels = samples[good].finest.pixels_by_chromosome(genome.chromsizes)
    n_chromosomes = np.sum(pixels >= pixels.max() / 20)
    limit = max(min(share * reads[good], least * n_chromosomes) for share, least in _FAILED)
    failed = {s.name: round(n) for s, n in zip(samples, reads, strict=True) if n < limit}
    if not failed:
        return experiment, failed
    try:
        return experiment.only(np.flatnonzero(reads >= limit).tolist()), failed
    except InputError as error:
        names = ", ".join(f"{name} ({n:,} reads)" for name, n in failed.items())
        raise InputError(
            f"too few reads to use in {names}, where {samples[good].name} has about "
            f"{float(f'{reads[good]:.2g}'):,.0f}; with that left out, {error}"
        ) from None


def noise_pairs(samples: Sequence[Sample]) -> list[Pair]:
    """The pairs of samples in which noise is measured: all of a few, or neighbours in depth."""
    # Not by position, so that the order does not matter.
    ranked = sorted(range(len(samples)), key=lambda k: (samples[k].finest.n_pixels, samples[k].uri))
    pairs = list(combinations(ranked, 2) if len(samples) <= _FEW_SAMPLES else pairwise(ranked))
    picks = np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_PAIRS)).round().astype(int)
    return [pairs[k] for k in picks]


def duplications(samples: Sequence[Sample], genome: Genome) -> dict[Pair, float]:
    """φ of those pairs, at the finest resolution that both samples can give."""
    budget = _PIXELS_FOR_NOISE if len(samples) == 2 else _LEAST_PIXELS_FOR_NOISE
    return {
        pair: _duplication([samples[k] for k in pair], genome, budget)
        for pair in noise_pairs(samples)
    }


def _duplication(pair: list[Sample], genome: Genome, budget: int) -> float:
    stripes = [own for own in survey.finest_stripes(pair, genome, budget) if len(own[0].cols)]
    if not stripes:
        return 1.0
    squares, per_octave = [], _SQUARES_PER_OCTAVE * 4 // (3 + len(stripes))
    for block, n_bins in stripes:
        rows, usable = range(block.first, block.stop), np.bincount(block.cols, None, n_bins) > 0
        squares.append(measure(draw_squares([block], rows, usable, per_octave, [0, 1])))
    noise = Noise.fit(np.concatenate(squares))
    if noise.error > _PRECISE * noise.duplication:
        noise = Noise.fit(np.concatenate(squares), sparse_duplication(stripes))
    return noise.duplication


def _digests(maps: Sequence[Sample], genome: Genome, budget: int) -> list[bytes]:
    digests = [hashlib.sha256() for _ in maps]
    for block, _ in survey.finest_stripes(maps, genome, budget):
        for digest, counts in zip(digests, block.counts.T, strict=True):
            digest.update(counts.astype(float).tobytes())
    return [digest.digest() for digest in digests]

"""Checks of the samples themselves, before any work: copies, failed libraries and noise."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Contrast, Experiment
from coolerdiff.experiment.samples import Genome, Sample, libraries
from coolerdiff.plan import survey
from coolerdiff.stats.duplicates import sparse_duplication
from coolerdiff.stats.noise import Noise, Pair, draw_squares, measure

# A library has failed if it has under this share of a good sample's reads, and also under this
# many per chromosome. The first pair of limits is for a library that is nothing beside the others,
# the second for one that is nothing in itself.
_FAILED = ((1 / 200, 50_000), (1 / 20, 2_000))
# Stored pixels that are read to find suspected copies, and to confirm one.
_PIXELS_TO_SUSPECT, _PIXELS_TO_CONFIRM = 100_000, 4_000_000
_PIXELS_FOR_NOISE, _LEAST_PIXELS_FOR_NOISE, _SQUARES_PER_OCTAVE = 1_200_000, 300_000, 4000
# With replicates the noise of pairs only sets a floor, so a few of them will do.
_MOST_PAIRS = 4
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


def noise_pairs(samples: Sequence[Sample], contrast: Contrast) -> list[Pair]:
    """The pairs of samples in which a contrast's noise is measured: replicates, if it has any."""
    groups = [group.members for group in contrast.groups if len(group.members) > 1]
    groups = groups or [tuple(group.members[0] for group in contrast.groups)]

    def rank(k: int) -> tuple[int, str]:  # Not by position, so that the order does not matter.
        return samples[k].finest.n_pixels, samples[k].uri

    pairs = [pair for members in groups for pair in pairwise(sorted(members, key=rank))]
    pairs.sort(key=lambda pair: rank(pair[0]))
    picks = np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_PAIRS)).round().astype(int)
    return [pairs[k] for k in picks]


def duplications(experiment: Experiment, genome: Genome) -> dict[int, dict[Pair, float]]:
    """φ of each contrast's pairs, at the finest resolution that both samples can give."""
    samples = experiment.samples
    pairs = {contrast.key: noise_pairs(samples, contrast) for contrast in experiment.contrasts}
    distinct = {pair for own in pairs.values() for pair in own}
    found = {}
    for pair in distinct:
        budget = _PIXELS_FOR_NOISE if len(samples) == 2 else _LEAST_PIXELS_FOR_NOISE
        found[pair] = _duplication([samples[k] for k in pair], genome, budget)
    return {key: {pair: found[pair] for pair in own} for key, own in pairs.items()}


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

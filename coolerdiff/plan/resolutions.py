"""Choosing the resolutions of a run."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice, takewhile
from typing import Any

import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.experiment.samples import Genome, Sample, libraries
from coolerdiff.io.bins import zoomed_out
from coolerdiff.plan.survey import depth_ten_out
from coolerdiff.units import format_bp, parse_bp

# `cooler zoomify` ends its ladders at one tile.
_LADDER_BINS = 256


def stored_resolutions(samples: Sequence[Sample]) -> list[int]:
    """Resolutions that some sample stores, and that every sample stores or can sum up to."""
    samples = libraries(samples)
    stored = sorted({size for sample in samples for size in sample.levels})
    shared = [size for size in stored if all(sample.source_for(size) for sample in samples)]
    if not shared:
        common = math.lcm(*(min(sample.levels) for sample in samples))
        offers = "; ".join(dict.fromkeys(_offer(sample) for sample in samples))
        raise InputError(f"the samples share no resolution ({offers}); try -r {common}")
    return shared


def default_resolutions(
    samples: Sequence[Sample], genome: Genome, min_count: float, view: pd.DataFrame | None = None
) -> list[int]:
    """The finest stored one that is deep enough, the coarser ones, and what zooming out needs."""
    chosen = stored_resolutions(samples)
    while len(chosen) > 1 and depth_ten_out(samples, genome, chosen[0], view) < min_count:
        chosen.pop(0)
    return zoomed_out(chosen, genome.chromsizes)


def requested_resolutions(wanted: Any, samples: Sequence[Sample], genome: Genome) -> list[int]:
    if isinstance(wanted, str):
        wanted = wanted.split(",")
    elif not hasattr(wanted, "__iter__"):
        wanted = [wanted]
    coarsest = math.ceil(sum(genome.chromsizes.values()) / _LADDER_BINS)
    sizes: set[int] = set()
    for item in wanted:
        text = str(item).strip()
        is_ladder = text[-1:] in ("N", "n") or (text[-1:] in ("B", "b") and text[:-1].isdigit())
        size = parse_bp(text[:-1] if is_ladder else text)
        if not 0 < size < 2**31:
            raise InputError(f"{text} is not a resolution; give sizes such as 10000 or 10kb")
        sizes.add(size)
        if is_ladder:
            sizes.update(takewhile(lambda step: step <= coarsest, _ladder(size, text[-1].upper())))
    if not sizes:
        raise InputError("the list of resolutions is empty")
    for size in sorted(sizes):
        for sample in libraries(samples):
            if sample.source_for(size) is None:
                raise InputError(
                    f"{_offer(sample)}, and {format_bp(size)} is not a multiple of a stored size"
                )
    return sorted(sizes)


def better_resolution(
    depth: Callable[[int], float], genome: Genome, sparse: int, min_count: float
) -> int | None:
    """The first step up a ladder from ``sparse`` that can be tested ten diagonals out."""
    coarsest = max(genome.chromsizes.values()) / 10
    steps = takewhile(lambda size: size <= coarsest, islice(_ladder(sparse, "N"), 1, None))
    return next((size for size in steps if depth(size) >= min_count), None)


def sizes_on_offer(resolutions: list[int], genome: Genome) -> list[int]:
    """Bin sizes for an analysis: the run's own, and round multiples where those leave a gap."""
    coarsest = max(genome.chromsizes.values()) / 10
    steps = takewhile(lambda size: size <= coarsest, _ladder(resolutions[0], "N"))
    more = [step for step in steps if not any(step / 1.5 < own < step * 1.7 for own in resolutions)]
    return sorted(resolutions + more)


def _ladder(start: int, style: str) -> Iterator[int]:
    if style == "B":
        return (start * 2**power for power in count())
    return (start * step * 10**power for power in count() for step in (1, 2, 5))


def _offer(sample: Sample) -> str:
    return f"{sample.name} has {', '.join(map(format_bp, sample.levels))}"

"""Maps with planted compartments, made without the product's simulator."""

import numpy as np
import pandas as pd
from maps import draw, sparse, write_cool

import coolerdiff

SIZE, N = 100_000, 240
CHROMSIZES = {"chr1": SIZE * N - 123}
DISTANCE = np.abs(np.subtract.outer(np.arange(N), np.arange(N)))


def pattern(seed=0):
    """Stretches of 5 to 14 bins that are A (positive) and B by turns."""
    rng = np.random.default_rng(seed)
    levels = rng.uniform(0.6, 1.2, N) * (-1) ** np.arange(N)
    return np.repeat(levels, rng.integers(5, 15, N))[:N]


def means(states, strength=0.6, depth=600.0, exponent=1.0, background=0.0, arms=0.0):
    """``background`` is in units of the other reads, and ``arms`` like ``strength``."""
    arm = np.where(np.arange(N) < 0.45 * N, 1, -1)
    logs = strength * np.outer(states, states) + arms * np.outer(arm, arm)
    folded = np.exp(logs) / (1 + DISTANCE) ** exponent
    return depth * (folded + background * folded[DISTANCE >= 2].mean())


def write(folder, sides, seed=0):
    """One cooler for each matrix of means in the two lists, with visibility of its own."""
    rng, paths = np.random.default_rng(seed), ([], [])
    for own, side, name in zip(paths, sides, "ab", strict=True):
        for k, expected in enumerate(side):
            visibility = rng.lognormal(0, 0.15, N)
            counts = draw(expected * np.outer(visibility, visibility), rng)
            own.append(write_cool(folder / f"{name}{k}.cool", sparse(counts), CHROMSIZES, SIZE))
    return paths


def track(values):
    start = SIZE * np.arange(N)
    end = np.minimum(start + SIZE, CHROMSIZES["chr1"])
    return pd.DataFrame({"chrom": "chr1", "start": start, "end": end, "GC": values})


def compare(paths, output, **options):
    quick = {"analyses": "decay,compartments", "maps": False, "report": False, "resolutions": SIZE}
    return coolerdiff.compare(*paths, output, **quick | options)

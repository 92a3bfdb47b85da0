"""What the two conditions of the realistic model have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.evaluation.means import BOX
from coolerdiff.evaluation.settings import Realistic, whole
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import read_chromsizes

MAX_BINS = 20_000_000
_COMPARTMENT_BP = 2_500_000
_DOMAIN_BP = 700_000
_BP_A_LOOP = 300_000
_LOOP_SPANS_BP = (60_000, 1_500_000)
_VISIBILITY_SD = 0.2
_UNMAPPABLE = 0.01


@dataclass(frozen=True)
class Genome:
    """Arrays have one value a bin, and tables are boxes as ``MeanMap`` takes them.

    Attributes
    ----------
    compartment
        Above 0 in A, and the same throughout a domain.
    boundaries
        Each is the box of contacts between the two domains that it parts.
    """

    bins: Bins
    visibility: np.ndarray
    compartment: np.ndarray
    domains: pd.DataFrame
    boundaries: pd.DataFrame
    loops: pd.DataFrame


def build_genome(model: Realistic, rng: np.random.Generator) -> Genome:
    bins = Bins(_chromsizes(model.chromsizes), model.resolution)
    if len(bins) > MAX_BINS:
        raise InputError(
            f"this genome has {len(bins):,} bins, and the limit is {MAX_BINS:,}; raise --resolution"
        )
    visibility = log_normal(rng, _VISIBILITY_SD, len(bins))
    visibility[rng.random(len(bins)) < _UNMAPPABLE] = 0
    edges = segment_edges(bins, _DOMAIN_BP, rng)
    start, stop = edges[:-1], edges[1:]
    sign = (-1) ** np.searchsorted(segment_edges(bins, _COMPARTMENT_BP, rng), start, "right")
    neighbours = boxes("boundary", (start[:-1], stop[:-1], start[1:], stop[1:]), 1.0)
    return Genome(
        bins,
        visibility,
        np.repeat(sign * rng.uniform(0.25, 0.75, len(start)), stop - start),
        boxes("domain", (start, stop, start, stop), rng.uniform(1.5, 2.3, len(start))),
        neighbours[~np.isin(start[1:], bins.offsets)],
        _loops(bins, model, edges, rng),
    )


def boxes(kind: str, corners: Any, strength: Any) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(BOX, corners, strict=True)) | {"kind": kind, "strength": strength})


def in_bins(bins: Bins, length: float) -> int:
    return max(round(length / bins.resolution), 1)


def log_normal(rng: np.random.Generator, sd: float, size: int) -> np.ndarray:
    """Cut at 2.5 SD, because the largest factor sets the cost of drawing reads."""
    return np.exp(sd * rng.standard_normal(size).clip(-2.5, 2.5))


def _chromsizes(given: Any) -> dict[str, int]:
    if isinstance(given, Mapping | pd.Series):
        sizes = {str(name): whole(length) for name, length in given.items()}
    elif isinstance(given, Path) or (isinstance(given, str) and Path(given[:255]).exists()):
        sizes = dict(read_chromsizes(given))
    else:
        lengths = given if isinstance(given, list | tuple) else str(given).split(",")
        try:
            sizes = {f"chr{k}": whole(length) for k, length in enumerate(lengths, 1)}
        except InputError:
            raise InputError(
                f"--chromsizes {given} is neither a file nor lengths such as 40Mb,30Mb"
            ) from None
    if not sizes or min(sizes.values()) < 1:
        raise InputError("--chromsizes needs lengths of 1 or more")
    return sizes


def segment_edges(bins: Bins, typical_bp: int, rng: np.random.Generator) -> np.ndarray:
    """Edges that cut each chromosome into pieces of log-normal size."""
    typical = max(typical_bp / bins.resolution, 6)
    sizes = np.ceil(typical * log_normal(rng, 0.45, int(4 * len(bins) / typical) + 1))
    edges = np.cumsum(sizes).astype(np.int64)
    return np.union1d(edges[edges < len(bins)], bins.offsets)


def _loops(
    bins: Bins, model: Realistic, edges: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Loops lie on a grid of their own width, so that no two overlap. Each domain holds one."""
    width = in_bins(bins, model.loop_width)
    cell = width * bins.resolution
    nearest = max(_LOOP_SPANS_BP[0] / cell, 3)
    farthest = max(_LOOP_SPANS_BP[1] / cell, 20)
    sizes = np.diff(edges)
    inner = np.column_stack([edges[:-1] + sizes // 4, edges[1:] - sizes // 4]) // width
    inner = inner[inner[:, 1] - inner[:, 0] >= nearest]
    number = int(bins.lengths.sum()) // max(_BP_A_LOOP, 2 * cell) - len(inner)
    number = max(number, 2 * int(model.amount("loops")) + 20)
    rows = rng.integers(0, len(bins) // width + 1, number)
    spans = np.exp(rng.uniform(np.log(nearest), np.log(farthest), number)).astype(np.int64)
    corners = width * np.unique(np.vstack([inner, np.column_stack([rows, rows + spans])]), axis=0)
    top, left = corners[bins.chrom_of(corners[:, 0]) == bins.chrom_of(corners[:, 1] + width - 1)].T
    top, left = top[left + width <= len(bins)], left[left + width <= len(bins)]
    return boxes("loop", (top, top + width, left, left + width), rng.uniform(2, 4, len(top)))

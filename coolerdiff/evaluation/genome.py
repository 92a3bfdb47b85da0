"""What the samples of the realistic model have in common, and what is changed between them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.evaluation.settings import Realistic, whole
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import read_chromsizes

MAX_BINS = 20_000_000
_COMPARTMENT_BP = 2_500_000
_COMPARTMENT_STRENGTH = 0.55
_DOMAIN_BP = 700_000
_BP_A_LOOP = 300_000
_LOOP_SPANS_BP = (60_000, 1_500_000)
_COPY_NUMBER_BP = 3_000_000
_VISIBILITY_SD = 0.2
_UNMAPPABLE = 0.01


@dataclass(frozen=True)
class Genome:
    """Arrays have one value a bin.

    Attributes
    ----------
    compartment
        Contacts are multiplied by ``1 + compartment[i] * compartment[j]``.
    copies
        Copy number of the test condition over that of the reference.
    features
        Loops and domains, as half-open boxes of bins ``top, bottom, left, right``, with their
        ``kind``, their ``strength`` in the reference, and the ``log2fc`` of the test condition.
    """

    bins: Bins
    visibility: np.ndarray
    compartment: np.ndarray
    copies: np.ndarray
    features: pd.DataFrame


def build_genome(model: Realistic, rng: np.random.Generator) -> Genome:
    bins = Bins(_chromsizes(model.chromsizes), model.resolution)
    if len(bins) > MAX_BINS:
        raise InputError(
            f"this genome has {len(bins):,} bins, and the limit is {MAX_BINS:,}; raise --resolution"
        )
    visibility = log_normal(rng, _VISIBILITY_SD, len(bins))
    visibility[rng.random(len(bins)) < _UNMAPPABLE] = 0
    sizes = np.diff(_segments(bins, _COMPARTMENT_BP, rng))
    compartment = (-1) ** np.arange(len(sizes)) * rng.uniform(0.6, 1, len(sizes))
    domains = _domains(bins, model, rng)
    loops = _loops(bins, model, visibility, domains, rng)
    return Genome(
        bins,
        visibility,
        np.repeat(_COMPARTMENT_STRENGTH * compartment, sizes),
        _copies(bins, model.copy_number, rng),
        pd.concat([domains, loops], ignore_index=True),
    )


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


def _segments(bins: Bins, typical_bp: int, rng: np.random.Generator) -> np.ndarray:
    """Edges that cut each chromosome into pieces of log-normal size."""
    typical = max(typical_bp / bins.resolution, 6)
    sizes = np.ceil(typical * log_normal(rng, 0.45, int(4 * len(bins) / typical) + 1))
    edges = np.cumsum(sizes).astype(np.int64)
    return np.union1d(edges[edges < len(bins)], bins.offsets)


def _changes(
    eligible: np.ndarray, number: int, fold: float, what: str, rng: np.random.Generator
) -> np.ndarray:
    """A log2 fold change for each candidate: gains and losses in turn for the chosen, else 0."""
    if number > eligible.sum():
        raise InputError(
            f"{what} is {number:,}, but this genome has room for {eligible.sum():,}; "
            "ask for fewer, or for longer chromosomes"
        )
    log2fc = np.zeros(len(eligible))
    chosen = rng.choice(np.flatnonzero(eligible), number, replace=False)
    log2fc[chosen] = np.log2(fold) * (-1) ** np.arange(number)
    return log2fc


def _domains(bins: Bins, model: Realistic, rng: np.random.Generator) -> pd.DataFrame:
    edges = _segments(bins, _DOMAIN_BP, rng)
    start, stop = edges[:-1], edges[1:]
    return pd.DataFrame(
        {
            "top": start,
            "bottom": stop,
            "left": start,
            "right": stop,
            "kind": "domain",
            "strength": rng.uniform(1.5, 2.3, len(start)),
            "log2fc": _changes(
                stop - start >= 4, model.domains, model.domain_fold, "--domains", rng
            ),
        }
    )


def _loops(
    bins: Bins,
    model: Realistic,
    visibility: np.ndarray,
    domains: pd.DataFrame,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Loops lie on a grid of their own width, so that no two overlap."""
    width = max(round(model.loop_width / bins.resolution), 1)
    cell = width * bins.resolution
    number = max(int(bins.lengths.sum()) // max(_BP_A_LOOP, 2 * cell), 2 * model.loops + 20)
    nearest = max(_LOOP_SPANS_BP[0] / cell, 3)
    farthest = max(_LOOP_SPANS_BP[1] / cell, 20)
    rows = rng.integers(0, len(bins) // width + 1, number)
    spans = np.exp(rng.uniform(np.log(nearest), np.log(farthest), number)).astype(np.int64)
    corners = width * np.unique(np.column_stack([rows, rows + spans]), axis=0)
    top, left = corners[bins.chrom_of(corners[:, 0]) == bins.chrom_of(corners[:, 1] + width - 1)].T
    top, left = top[left + width <= len(bins)], left[left + width <= len(bins)]

    # Inside a changed domain, a loop's own change could cancel or hide.
    in_changed = np.repeat(domains["log2fc"].to_numpy() != 0, domains["bottom"] - domains["top"])
    eligible = ~in_changed[top + width - 1] & (visibility[top] * visibility[left] > 0)
    return pd.DataFrame(
        {
            "top": top,
            "bottom": top + width,
            "left": left,
            "right": left + width,
            "kind": "loop",
            "strength": rng.uniform(2, 4, len(top)),
            "log2fc": _changes(eligible, model.loops, model.fold, "--loops", rng),
        }
    )


def _copies(bins: Bins, number: int, rng: np.random.Generator) -> np.ndarray:
    sizes = np.diff(_segments(bins, _COPY_NUMBER_BP, rng))
    direction = _changes(sizes > 0, number, 2, "--copy-number", rng)
    return np.repeat(1 + direction / 2, sizes)

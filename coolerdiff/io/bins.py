"""Fixed-size bins over a list of chromosomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from coolerdiff.io.chromosomes import match_names

# HiGlass shows a whole genome with ease once it is four tiles of 256 bins wide.
_ZOOMED_OUT_BINS = 1024


@dataclass(frozen=True)
class Bins:
    chromsizes: Mapping[str, int]
    resolution: int

    @cached_property
    def names(self) -> list[str]:
        return list(self.chromsizes)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.fromiter(self.chromsizes.values(), np.int64, len(self.chromsizes))

    @cached_property
    def offsets(self) -> np.ndarray:
        """The first bin of each chromosome, and then the number of bins."""
        return np.concatenate([[0], np.cumsum(-(-self.lengths // self.resolution))])

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.chromsizes)}

    @cached_property
    def categories(self) -> pd.CategoricalDtype:
        """The type of a column of chromosomes."""
        return pd.CategoricalDtype(self.names)

    @property
    def key(self) -> int:
        return self.resolution

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def chrom_of(self, bin_ids: np.ndarray) -> np.ndarray:
        """The index of each bin's chromosome."""
        return np.searchsorted(self.offsets, bin_ids, side="right") - 1

    def locate(self, bin_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Chromosome index, start and end of each bin."""
        chrom = self.chrom_of(bin_ids)
        start = (bin_ids - self.offsets[chrom]) * self.resolution
        return chrom, start, np.minimum(start + self.resolution, self.lengths[chrom])

    def table(self, first: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As :meth:`locate`, but much faster, for all of the bins ``first:stop``."""
        sizes = np.diff(self.offsets.clip(first, stop))
        start = np.arange(first, stop) - np.repeat(self.offsets[:-1], sizes)
        start *= self.resolution
        end, last = start + self.resolution, self.offsets[1:] - 1
        inside = (last >= first) & (last < stop) & (sizes > 0)
        end[last[inside] - first] = self.lengths[inside]
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), start, end

    def filled(self, pixels: np.ndarray, begin: int = 0) -> tuple[int, int]:
        """The bins from the first chromosome that has ``pixels`` to the end of the last one.

        ``pixels`` gives their number for the chromosomes from ``begin`` on.
        """
        full = begin + np.flatnonzero(pixels)
        ends = (full[0], full[-1] + 1) if len(full) else (begin, begin)
        return int(self.offsets[ends[0]]), int(self.offsets[ends[1]])

    def extent(self, chrom: str, start: int = 0, end: int | None = None) -> tuple[int, int]:
        """The bins that overlap a range, as a half-open pair."""
        offset = int(self.offsets[self._index[chrom]])
        end = self.chromsizes[chrom] if end is None else min(end, self.chromsizes[chrom])
        return offset + min(start, end) // self.resolution, offset - (-end // self.resolution)


def zoomed_out(resolutions: list[int], chromsizes: Mapping[str, int]) -> list[int]:
    """Sorted ``resolutions``, and the coarser ones that HiGlass needs to show the whole genome."""
    levels = list(resolutions)
    while sum(chromsizes.values()) > _ZOOMED_OUT_BINS * levels[-1]:
        levels.append(2 * levels[-1])
    return levels


def chrom_map(own: Mapping[str, int], target: Mapping[str, int]) -> np.ndarray:
    """For each chromosome of ``own``, its index in ``target``, or -1."""
    if list(own) == list(target):
        return np.arange(len(own))
    position = {name: index for index, name in enumerate(own)}
    twins = match_names(target, list(own))
    indices = np.full(len(own), -1)
    for index, name in enumerate(target):
        if name in twins and (indices[position[twins[name]]] < 0 or twins[name] == name):
            indices[position[twins[name]]] = index
    return indices


def bin_map(own: Bins, bins: Bins) -> np.ndarray:
    """For each bin of ``own``, the same bin in ``bins``, or -1."""
    ids = np.arange(len(own))
    chrom = own.chrom_of(ids)
    twin = chrom_map(own.chromsizes, bins.chromsizes)[chrom]
    return np.where(twin >= 0, ids - own.offsets[chrom] + bins.offsets[twin], -1)

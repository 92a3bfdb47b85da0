"""The restriction fragments and baits of an experiment, and which of them are near each other.

A fragment is known by its index in the map, and a bait by its index among the baits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coolerdiff.chicago.model.pairs import TRANS, Pairs
from coolerdiff.chicago.settings import FOUR_CUTTER, Settings

_MITOCHONDRIAL = {"m", "mt", "chrm", "chrmt"}


@dataclass(frozen=True)
class Fragments:
    """An rmap and a baitmap, both in the order of their IDs.

    Attributes
    ----------
    chrom
        Each fragment's index in ``chromosomes``; it never falls.
    start, end
        One-based and inclusive.
    baits
        The fragment of each bait.
    """

    chromosomes: Sequence[str]
    chrom: np.ndarray
    start: np.ndarray
    end: np.ndarray
    ids: np.ndarray
    baits: np.ndarray
    bait_names: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def offsets(self) -> np.ndarray:
        """The first fragment of each chromosome, and then the number of fragments."""
        return np.searchsorted(self.chrom, np.arange(len(self.chromosomes) + 1))

    @cached_property
    def chrom_lengths(self) -> np.ndarray:
        return self.end[self.offsets[1:] - 1]

    @cached_property
    def nuclear(self) -> np.ndarray:
        """Whether each chromosome is not the mitochondrial one."""
        return np.array([name.lower() not in _MITOCHONDRIAL for name in self.chromosomes])

    @cached_property
    def name_rank(self) -> np.ndarray:
        """Each chromosome's place when the names are sorted as text, as CHiCAGO's files are."""
        return np.argsort(np.argsort(np.array(self.chromosomes)))

    @cached_property
    def length(self) -> np.ndarray:
        """CHiCAGO's fragment length, which is one short of the number of bases."""
        return (self.end - self.start).astype(np.int32)

    @cached_property
    def mean_length(self) -> float:
        return float(self.length.mean()) + 1

    @cached_property
    def of_four_cutter(self) -> bool:
        """Whether the limits for a four-base cutter suit: they lose under a fifth as too long."""
        return bool(np.quantile(self.length, 0.8) <= FOUR_CUTTER["maxFragLen"])

    @cached_property
    def middle(self) -> np.ndarray:
        """Midpoints as in chinput files, with halves rounded up."""
        return ((self.start + self.end + 1) // 2).astype(np.int32)

    @cached_property
    def bait_of(self) -> np.ndarray:
        """Each fragment's index among the baits, or -1."""
        index = np.full(len(self), -1, np.int32)
        index[self.baits] = np.arange(len(self.baits))
        return index

    @cached_property
    def is_bait(self) -> np.ndarray:
        return self.bait_of >= 0

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The fragment of each ID, or -1."""
        return self._by_id.take(ids.astype(np.int64) - (self.ids[0] - 1), mode="clip")

    def distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The ``distSign`` from each ``first`` fragment to its ``second``."""
        cis = self.chrom[first] == self.chrom[second]
        return np.where(cis, self.middle[second] - self.middle[first], TRANS)

    def pairs(self, bait: np.ndarray, other: np.ndarray, count: np.ndarray) -> Pairs:
        return Pairs(bait, other, count, self.distance(self.baits[bait], other))

    def same_as(self, other: "Fragments") -> bool:
        """Whether the fragments and baits are the same, whatever the baits are called."""
        parts = ("chromosomes", "chrom", "start", "end", "ids", "baits")
        return all(np.array_equal(getattr(self, part), getattr(other, part)) for part in parts)

    @cached_property
    def _by_id(self) -> np.ndarray:
        index = np.full(self.ids[-1] - self.ids[0] + 3, -1, np.int32)
        index[self.ids - self.ids[0] + 1] = np.arange(len(self))
        return index


@dataclass(frozen=True)
class Design:
    """Fragments under settings: what CHiCAGO keeps in its npb, nbpb and poe files."""

    fragments: Fragments
    settings: Settings

    @cached_property
    def first_fragment(self) -> int:
        """chicagoTools' leftward scans stop short of this fragment, so it is near nothing."""
        return int(self.fragments.offsets[self.fragments.name_rank.argmin()])

    @cached_property
    def fits_length(self) -> np.ndarray:
        length = self.fragments.length
        return (length >= self.settings.min_length) & (length <= self.settings.max_length)

    def near(self, fragment: int) -> tuple[np.ndarray, np.ndarray]:
        """The fragments near one, leftwards and then rightwards, and their distances."""
        chrom = self.fragments.chrom[fragment]
        first, stop = self.fragments.offsets[chrom : chrom + 2]
        middle, reach = self._middle[fragment], self.settings.max_distance - 1
        low, high = first + self._middle[first:stop].searchsorted(
            [middle - reach, middle + reach + 1]
        )
        gap = 1 + self.settings.remove_adjacent
        others = np.concatenate(
            [np.arange(fragment - gap, low - 1, -1), np.arange(fragment + gap, high)]
        )
        return others, np.abs(self._middle[others] - middle)

    def other_ends(self, bait: int) -> tuple[np.ndarray, np.ndarray]:
        """A bait's rows of the poe file: its eligible other ends, and their distances."""
        others, distances = self.near(self.fragments.baits[bait])
        eligible = self._may_be_other_end[others]
        return others[eligible], distances[eligible]

    def eligible_bin(self, bait: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The distance bin of each pair if the poe file lists it, or else -1."""
        fragment = self.fragments.baits[bait]
        distance = np.abs(self._middle[other] - self._middle[fragment])
        listed = (
            self._may_be_other_end[other]
            & (self.fragments.chrom[other] == self.fragments.chrom[fragment])
            & (distance < self.settings.max_distance)
            & (np.abs(other - fragment) > self.settings.remove_adjacent)
        )
        return np.where(listed, distance // self.settings.bin_size, -1)

    @cached_property
    def other_ends_per_bin(self) -> np.ndarray:
        """The npb file: baits by distance bins."""
        size, n_bins = self.settings.bin_size, self.settings.n_bins
        baits = range(len(self.fragments.baits))
        return np.array([np.bincount(self.other_ends(b)[1] // size, None, n_bins) for b in baits])

    @cached_property
    def baits_per_bin(self) -> np.ndarray:
        """The nbpb file: fragments by distance bins."""
        baits = self.fragments.baits
        table = np.zeros(
            (len(self.fragments), self.settings.n_bins), np.min_scalar_type(len(baits))
        )
        for fragment in baits[baits != self.first_fragment]:
            others, distances = self.near(fragment)
            table[others, distances // self.settings.bin_size] += 1
        return table

    @cached_property
    def _middle(self) -> np.ndarray:
        """Unlike chinput files, design files round halves down."""
        return (self.fragments.start + self.fragments.end) // 2

    @cached_property
    def _may_be_other_end(self) -> np.ndarray:
        may = self.fits_length & ~self.fragments.is_bait
        may[self.first_fragment] = False
        return may

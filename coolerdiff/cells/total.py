"""The sum of many sparse maps, in bounded memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.hdf5 import open_for_writing
from coolerdiff.io.cool.sorter import Sorter, Triplets
from coolerdiff.io.cool.writer import write_level
from coolerdiff.jit import allocating_kernel

_BATCH = 1_500_000


class Total:
    """Sums batches of pixels in memory, and leaves it to a :class:`Sorter` to merge the batches."""

    def __init__(self, bins: Bins, file: IO[bytes]) -> None:
        self.reads = 0
        self._bins = bins
        self._sorter = Sorter(len(bins), file)
        # Row, column and count fit one integer, which NumPy sorts many times faster than pairs.
        self._bin_bits = len(bins).bit_length()
        self._count_bits = 63 - 2 * self._bin_bits
        self._held: list[np.ndarray] = []
        self._n_held = 0

    def add(self, i: np.ndarray, j: np.ndarray, counts: np.ndarray) -> None:
        """Add pixels in any order and either triangle. All three are int64."""
        self.reads += int(counts.sum())
        if counts.max() >> self._count_bits:
            self._sorter.add(np.minimum(i, j), np.maximum(i, j), counts)
            return
        places = np.minimum(i, j) << self._bin_bits | np.maximum(i, j)
        self._held.append(places << self._count_bits | counts)
        self._n_held += len(counts)
        if self._n_held >= _BATCH:
            self._flush()

    def pixels(self) -> Iterator[Triplets]:
        """The pixels that have reads, in a cooler's order."""
        self._flush()
        for i, j, counts in self._sorter.sorted():
            places, counts = _summed(i << self._bin_bits | j, counts.astype(np.int64))
            yield *self._unpacked(places), counts

    def write(self, path: Path, assembly: str, metadata: dict[str, Any]) -> None:
        """Write a cooler of one resolution."""
        dtypes = {"count": np.int32 if self.reads < 2**31 else np.int64}
        with open_for_writing(path, "w") as file:
            levels = file.create_group("resolutions")
            with write_level(file, self._bins, dtypes, assembly, metadata) as level:
                for i, j, counts in self.pixels():
                    level.add_pixels({"bin1_id": i, "bin2_id": j, "count": counts})
            # A .cool holds its one level at the top.
            file.attrs.update(level.group.attrs)
            for name in list(level.group):
                file.move(f"{level.group.name}/{name}", name)
            del file[levels.name]

    def _flush(self) -> None:
        if not self._held:
            return
        packed = np.concatenate(self._held)
        self._held, self._n_held = [], 0
        packed.sort()
        counts = packed & (1 << self._count_bits) - 1
        packed >>= self._count_bits
        places, counts = _summed(packed, counts)
        self._sorter.add(*self._unpacked(places), counts)

    def _unpacked(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return places >> self._bin_bits, places & (1 << self._bin_bits) - 1


@allocating_kernel
def _summed(places: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of the sorted ``places`` that has reads, once, and its sum. Both are overwritten."""
    n, total, last = 0, 0, -1
    for k in range(len(places)):
        place, count = places[k], counts[k]
        if count:
            new = place != last  # No branch, because it could not be predicted.
            n, total, last = n + new, total * (not new) + count, place
            places[n - 1], counts[n - 1] = place, total
    return places[:n], counts[:n]

"""Counts that wait on disk, so that memory does not grow with the number of samples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import feather

from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.model.pairs import Pairs, look_up, split_keys, union


@dataclass(frozen=True)
class CountsOnDisk:
    """The blocks of one sample, or of all samples pooled."""

    folder: Path
    n_blocks: int
    fragments: Fragments

    @classmethod
    def write(cls, folder: Path, blocks: Iterable[Pairs], fragments: Fragments) -> "CountsOnDisk":
        folder.mkdir()
        n_blocks = 0
        for pairs in blocks:
            # Steps between other ends are small, and so compress far better than they do.
            step = np.diff(pairs.other, prepend=np.int32(0))
            table = pa.table({"bait": pairs.bait, "step": step, "count": pairs.count})
            feather.write_feather(table, folder / str(n_blocks), compression="zstd")
            n_blocks += 1
        return cls(folder, n_blocks, fragments)

    def __iter__(self) -> Iterator[Pairs]:
        for block in range(self.n_blocks):
            table = feather.read_table(self.folder / str(block), use_threads=False)
            bait, step, count = (column.to_numpy() for column in table.columns)
            yield self.fragments.pairs(bait, step.cumsum(dtype=np.int32), count)


def add_up(parts: Sequence[Pairs], fragments: Fragments) -> Pairs:
    """The sum of several samples' counts in one block."""
    key_sets = [pairs.keys for pairs in parts]
    keys = union(key_sets)
    total = np.zeros(len(keys), np.int32)
    for pairs, own in zip(parts, key_sets, strict=True):
        total[keys.searchsorted(own)] += pairs.count
    return fragments.pairs(*split_keys(keys), total)


def counts_at(parts: Sequence[Pairs], wanted: Pairs) -> np.ndarray:
    """The counts of the ``wanted`` pairs, with a column per sample."""
    keys = wanted.keys
    return np.column_stack([look_up(pairs.keys, pairs.count, keys, 0) for pairs in parts])

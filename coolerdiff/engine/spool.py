"""Blocks that are read many times: in memory while they fit, and on disk after that."""

import pickle
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from coolerdiff.block import Block
from coolerdiff.engine.threads import checkpoint, spread

MEMORY = 450_000_000
# A part has this many counts, and so many pixels for each bin that its own sums cost little.
_PART_VALUES, _PART_PIXELS_PER_BIN = 4_000_000, 128


class Spool:
    """The pixels of a region of ``n_bins``, in parts that threads can work on at the same time.

    The pixels alone decide where a part ends, and not the blocks in which they came.
    """

    def __init__(self, folder: Path, n_bins: int) -> None:
        self.folder, self._n_bins = folder, n_bins
        # A block on disk is known by its position in the file.
        self._parts: list[list[Block | int]] = []
        self._room = self._bytes = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._edits: list[Callable[[Block], Block]] = []

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def append(self, block: Block) -> None:
        while len(block.cols):
            if self._room <= 0:
                self._parts.append([])
                self._room = max(
                    _PART_VALUES // block.counts.shape[1], _PART_PIXELS_PER_BIN * self._n_bins
                )
            n_rows = len(block.indptr) - 1
            cut = min(int(np.searchsorted(block.indptr, self._room)), n_rows)
            head, block = block.part(0, cut), block.part(cut, n_rows)
            self._room -= len(head.cols)
            self._parts[-1].append(self._store(head))

    def edit(self, change: Callable[[Block], Block]) -> None:
        """Change every block, one at a time. Those on disk are changed as they are read."""
        for part in self._parts:
            for index, block in enumerate(part):
                if isinstance(block, Block):
                    part[index] = change(block)
        self._edits.append(change)

    def parts(self) -> list[Iterator[Block]]:
        return [map(self._load, part) for part in self._parts]

    def __iter__(self) -> Iterator[Block]:
        for part in self.parts():
            yield from part

    def close(self) -> None:
        self._parts = []
        if self._file is not None:
            self._file.close()
            self._file = None

    def _store(self, block: Block) -> Block | int:
        self._bytes += block.cols.nbytes + block.counts.nbytes
        if self._bytes <= MEMORY:
            return block
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        position = self._file.tell()
        pickle.dump(block, self._file, protocol=5)
        return position

    def _load(self, stored: Block | int) -> Block:
        checkpoint()
        if isinstance(stored, Block):
            return stored
        assert self._file is not None
        with self._lock:
            self._file.seek(stored)
            block = pickle.load(self._file)
        for change in self._edits:
            block = change(block)
        return block


def add_up(
    add: Callable[..., None], blocks: Iterable[Block], *shapes: Sequence[int]
) -> list[np.ndarray]:
    """Arrays of these shapes, to which ``add(block, *arrays)`` has added every block.

    A spool's parts are summed apart and then in order, so that the number of threads cannot
    change even the rounding.
    """
    parts = blocks.parts() if isinstance(blocks, Spool) else [blocks]
    each = spread(partial(_add_part, add, shapes), parts or [[]])
    totals = next(each)
    for sums in each:
        for total, own in zip(totals, sums, strict=True):
            total += own
    return totals


def _add_part(
    add: Callable[..., None], shapes: Sequence[Sequence[int]], blocks: Iterable[Block]
) -> list[np.ndarray]:
    sums = [np.zeros(shape) for shape in shapes]
    for block in blocks:
        add(block, *sums)
    return sums

"""Blocks that are read many times: in memory while they fit, and on disk after that."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from coolerdiff.block import Block

MEMORY = 450_000_000


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._held: list[Block] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._n_spilled = 0
        self._edits: list[Callable[[Block], Block]] = []

    def __len__(self) -> int:
        return len(self._held) + self._n_spilled

    def append(self, block: Block) -> None:
        if not len(block.cols):
            return
        self._bytes += block.cols.nbytes + block.counts.nbytes
        if self._bytes <= MEMORY:
            self._held.append(block)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        pickle.dump(block, self._file, protocol=5)
        self._n_spilled += 1

    def edit(self, change: Callable[[Block], Block]) -> None:
        """Change every block, one at a time. Those on disk are changed as they are read."""
        for index, block in enumerate(self._held):
            self._held[index] = change(block)
        self._edits.append(change)

    def __iter__(self) -> Iterator[Block]:
        yield from self._held
        if self._file is not None:
            self._file.seek(0)
            for _ in range(self._n_spilled):
                block = pickle.load(self._file)
                for change in self._edits:
                    block = change(block)
                yield block

    def close(self) -> None:
        self._held, self._n_spilled = [], 0
        if self._file is not None:
            self._file.close()
            self._file = None

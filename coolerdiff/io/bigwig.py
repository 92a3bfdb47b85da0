"""Reading bigWig files (Kent et al. 2010) into arrays.

The libraries that do this need a compiler on some systems, and give one Python tuple per interval.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import isal_zlib

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.text.files import open_bytes

MAGIC = 0x888FFC26
_BYTE_ORDERS: dict[bytes, Any] = {struct.pack(order + "I", MAGIC): order for order in "<>"}
SECTION = struct.Struct("<IIIIIBBH")
NODE = struct.Struct("<?xH")
BEDGRAPH, _VARIABLE_STEP, _FIXED_STEP = 1, 2, 3
_FIELDS = [("start", "<u4"), ("end", "<u4"), ("value", "<f4")]
ITEMS = {
    BEDGRAPH: np.dtype(_FIELDS),
    _VARIABLE_STEP: np.dtype(_FIELDS[::2]),
    _FIXED_STEP: np.dtype(_FIELDS[2:]),
}
# The bytes before the root of the tree of chromosomes, and before that of the sections.
_CHROM_TREE_HEAD, _INDEX_HEAD = 32, 48
_SECTIONS_AT_ONCE = 1000


def is_bigwig(path: PathLike) -> bool:
    with open_bytes(path) as file:
        return file.read(4) in _BYTE_ORDERS


class BigWig:
    """``chromsizes`` are those that the file names."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._sections: dict[str, list[tuple[int, int]]] = defaultdict(list)
        with self._open() as file:
            self._order = order = _BYTE_ORDERS[file.read(4)]
            tree, index, self._compressed = _read(file, order + "4xQ8xQ20xI")
            file.seek(tree)
            (width,) = _read(file, order + "8xI")
            chroms = list(_leaves(file, tree + _CHROM_TREE_HEAD, f"{order}{width}s", "II"))
            names = {number: name.rstrip(b"\0").decode() for name, number, _ in chroms}
            self.chromsizes = {names[number]: length for _, number, length in chroms}
            for number, place, size in _leaves(file, index + _INDEX_HEAD, order + "I12x", "QQ"):
                self._sections[names[number]].append((place, size))

    def intervals(self, chrom: str) -> np.ndarray:
        """Rows of start, end and value; none if the file lacks the chromosome."""
        return np.concatenate([np.zeros((0, 3)), *self.batches(chrom)])

    def batches(self, chrom: str) -> Iterator[np.ndarray]:
        """The same in pieces, for a track of any size."""
        sections = self._sections.get(chrom, [])
        for first in range(0, len(sections), _SECTIONS_AT_ONCE):
            some = sections[first : first + _SECTIONS_AT_ONCE]
            with self._open() as file:
                yield np.concatenate([self._section(file, *own) for own in some])

    def _section(self, file: IO[bytes], place: int, size: int) -> np.ndarray:
        file.seek(place)
        data = isal_zlib.decompress(file.read(size)) if self._compressed else file.read(size)
        _, first, _, step, span, kind, _, n = struct.unpack_from(
            self._order + SECTION.format[1:], data
        )
        items = np.frombuffer(data, ITEMS[kind].newbyteorder(self._order), n, SECTION.size)
        start = first + step * np.arange(n) if kind == _FIXED_STEP else items["start"]
        end = items["end"] if kind == BEDGRAPH else start + span
        return np.column_stack([start, end, items["value"].astype(float)])

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        damage = (
            struct.error,
            isal_zlib.error,
            ValueError,
            KeyError,
            OverflowError,
            RecursionError,
        )
        try:
            with Path(self.path).open("rb") as file:
                yield file
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        except damage:  # type: ignore[misc]
            raise InputError(f"{self.path} is truncated, or is not a bigWig file") from None


def _read(file: IO[bytes], layout: str) -> tuple:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _leaves(file: IO[bytes], place: int, key: str, value: str) -> Iterator[tuple]:
    """The keys and values of a tree. Its other nodes hold keys and the places of their children."""
    file.seek(place)
    is_leaf, n = _read(file, key[0] + NODE.format[1:])
    layout = struct.Struct(key + (value if is_leaf else "Q"))
    for item in [layout.unpack(file.read(layout.size)) for _ in range(n)]:
        yield from [item] if is_leaf else _leaves(file, item[-1], key, value)

"""Juicer's ``.hic`` files. hictkpy reads the pixels; the file's index says where any are."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError, require
from coolerdiff.io.bins import Bins
from coolerdiff.io.convert.contacts import Contacts
from coolerdiff.io.cool.sorter import Triplets
from coolerdiff.units import format_bp

_PIXELS_AT_ONCE = 3_000_000
# On the high side. It sizes the first query of a matrix; what that returns sizes the next.
_PIXELS_PER_BYTE = 2


@dataclass(frozen=True)
class _Index:
    """``matrices`` has the bytes of each pair of chromosomes that the file holds."""

    genome: str
    resolutions: list[int]
    matrices: dict[tuple[str, str], int]


def from_hic(path: Path, resolution: int | None) -> Contacts:
    with _reading(path):
        index = _read_index(path)
    if not index.resolutions:
        raise InputError(
            f"{path} has only restriction fragments, and no bins of a fixed size; make it again "
            "with `juicer_tools pre -r`, or load the reads with `cooler cload pairs`"
        )
    if resolution is not None and resolution not in index.resolutions:
        raise InputError(f"{path} stores only {', '.join(map(format_bp, index.resolutions))}")
    hictkpy = require("hictkpy", "reading .hic files", "hic")
    with _reading(path):
        file = hictkpy.File(path, resolution or min(index.resolutions))
    bins = Bins(file.chromosomes(), file.resolution())

    def chunks() -> Iterator[Triplets]:
        for (rows, columns), size in track(index.matrices.items(), "Reading"):
            if rows in bins.chromsizes and columns in bins.chromsizes:  # "All" is an overview.
                with _reading(path):
                    yield from _matrix(file, bins, rows, columns, size)

    coarser = tuple(size for size in index.resolutions if size % bins.resolution == 0)
    # Juicer stores the path of a chromsizes file where it was given one in place of a name.
    return Contacts(bins, chunks(), coarser, Path(index.genome).name)


def _matrix(file: Any, bins: Bins, rows: str, columns: str, n_bytes: int) -> Iterator[Triplets]:
    """The pixels of a pair of chromosomes, in stripes that fit in memory."""
    size, height, width = bins.resolution, bins.chromsizes[rows], bins.chromsizes[columns]
    start, step = 0, height / size * _PIXELS_AT_ONCE / max(_PIXELS_PER_BYTE * n_bytes, 1)
    while start < height:
        end = min(start + int(np.ceil(step)) * size, height)
        ranges = f"{rows}\t{start}\t{end}", f"{columns}\t{start * (rows == columns)}\t{width}"
        pixels = file.fetch(*ranges, count_type="float64", query_type="BED").to_arrow()
        i, j, counts = (pixels[name].to_numpy() for name in ("bin1_id", "bin2_id", "count"))
        if not (np.isfinite(counts) & (counts >= 0)).all():
            raise ValueError(f"{rows} has negative or NaN counts")
        yield i.astype(np.int64), j.astype(np.int64), counts
        start, step = end, min(step * min(2, _PIXELS_AT_ONCE / max(len(pixels), 1)), height)


def _read_index(path: Path) -> _Index:
    """The header and the master index, which hictkpy does not show. Without the index, a draft
    genome would take a query for each of its millions of pairs of contigs.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:

        def number(kind: str = "i") -> int:
            return int(struct.unpack(f"<{kind}", data.read(struct.calcsize(kind)))[0])

        def word() -> str:
            end = data.find(b"\0")
            if end < 0:
                raise ValueError("a name has no end")
            return data.read(end + 1 - data.tell())[:-1].decode(errors="replace")

        _, version, footer, genome = word(), number(), number("q"), word()
        wide = "q" if version > 8 else "i"
        data.read(16 * (version > 8))  # Where the normalization vectors are.
        for _ in range(2 * number()):  # Attributes and their values.
            word()
        names = [(word(), number(wide))[0] for _ in range(number())]
        resolutions = sorted(number() for _ in range(number()))
        data.seek(footer)
        number(wide)
        entries = [(word(), number("q"), number()) for _ in range(number())]
    # A matrix's blocks follow it, up to the next one.
    edges = np.sort([footer, *(place for _, place, _ in entries)])
    sizes = dict(zip(edges.tolist(), np.diff(edges).tolist(), strict=False))
    pairs = sorted((sorted(map(int, key.split("_"))), sizes[place]) for key, place, _ in entries)
    return _Index(genome, resolutions, {(names[a], names[b]): size for (a, b), size in pairs})


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, LookupError, OverflowError, struct.error) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error

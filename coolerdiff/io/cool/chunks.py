"""HDF5's shuffle and gzip filters, run outside HDF5.

The streams are those of the zlib inside HDF5. zlib-ng reads them several times faster, most of all
in cooler's small chunks, and ISA-L writes them fastest. Any process can compress a chunk that
another one stores.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, takewhile

import h5py
import numpy as np
from isal import isal_zlib
from zlib_ng import zlib_ng

from coolerdiff.jit import kernel

CHUNK = 32768
# What begins a stream (RFC 1950), and in it a block of so many plain bytes (RFC 1951).
_ZLIB_HEADER, _STORED_BLOCK = b"\x78\x01", struct.pack("<BHH", 0, CHUNK, CHUNK ^ 0xFFFF)
# Among 256 random bytes, 162 ± 5 differ.
_NOISE = 150

Piece = bytes | np.ndarray | tuple[bytes, int]
"""One compressed chunk; or values that do not fill one, as they are or from :func:`compact`."""


def read_range(dataset: h5py.Dataset, start: int, stop: int) -> np.ndarray:
    """``dataset[start:stop]``, in native byte order."""
    dtype = dataset.dtype
    plist = dataset.id.get_create_plist()
    filters = [plist.get_filter(i)[0] for i in range(plist.get_nfilters())]
    usual = filters == [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
    if usual and dtype.isnative and dtype.itemsize in (4, 8) and start < stop:
        size = dataset.chunks[0]
        first, last = start // size, -(-stop // size)
        read = dataset.id.read_direct_chunk
        try:
            stored = [read((index * size,)) for index in range(first, last)]
        except RuntimeError:  # A chunk that was never written holds the fill value.
            stored = []
        if stored and not any(skipped_filters for skipped_filters, _ in stored):
            values = inflate([chunk for _, chunk in stored], size, dtype)
            return values[start - first * size : stop - first * size]
    return dataset[start:stop].astype(dtype.newbyteorder("="), copy=False)


def inflate(chunks: list[bytes], size: int, dtype: np.dtype) -> np.ndarray:
    """The values of stored chunks, each of which holds ``size``."""
    width = dtype.itemsize
    values = np.empty((len(chunks), size), f"u{width}")
    batch = max(1, CHUNK // size)
    for at in range(0, len(chunks), batch):
        some = chunks[at : at + batch]
        try:
            data = b"".join([zlib_ng.decompress(c, bufsize=size * width + 1) for c in some])
            planes = np.frombuffer(data, np.uint8).reshape(len(some), width, size)
        except (zlib_ng.error, ValueError) as error:  # type: ignore[misc]
            raise OSError(f"a chunk cannot be decompressed ({error})") from error
        _unshuffle(planes, values[at : at + batch], (0,) * width)
    return values.reshape(-1).view(dtype)


def deflate(values: np.ndarray) -> bytes:
    """One stored chunk. Fewer than ``CHUNK`` values are padded, as HDF5 expects."""
    bits = values.view(f"u{values.itemsize}")
    # The bins of a genome that is mostly empty give many such chunks.
    if len(bits) == CHUNK and bits[0] == bits[-1] and bits.min() == bits.max():
        return _repeated(bits[:1].tobytes())
    return _deflate(bits, floats=values.dtype.kind == "f")


@lru_cache
def _repeated(value: bytes) -> bytes:
    return _deflate(np.frombuffer(bytearray(value * CHUNK), f"u{len(value)}"))


def _deflate(bits: np.ndarray, floats: bool = False) -> bytes:
    planes = np.zeros((bits.itemsize, CHUNK), np.uint8)
    _shuffle(bits, planes, (0,) * bits.itemsize)
    # The low bytes of floats are noise. Trying to compress them would take most of the time.
    noisy = list(takewhile(_is_noise, planes[:-1])) if floats else []
    rest = isal_zlib.compress(planes[len(noisy) :].data, 1, wbits=-15)
    stored = chain.from_iterable((_STORED_BLOCK, plane.data) for plane in noisy)
    return b"".join([_ZLIB_HEADER, *stored, rest, zlib_ng.adler32(planes.data).to_bytes(4)])


def _is_noise(plane: np.ndarray) -> bool:
    return len(set(plane[:: CHUNK // 256].tobytes())) >= _NOISE


def compact(piece: Piece) -> Piece:
    """The piece in a form that takes little space while it waits on disk."""
    return (deflate(piece), len(piece)) if isinstance(piece, np.ndarray) else piece


class Packer:
    """Cuts the values of a column into chunks, when they begin at row ``position``."""

    def __init__(self, position: int = 0) -> None:
        self._room = CHUNK - position % CHUNK
        self._held: list[np.ndarray] = []

    def add(self, values: np.ndarray) -> Iterator[Piece]:
        while len(values) >= self._room:
            head = values[: self._room]
            whole = np.concatenate([*self._held, head]) if self._held else head
            values, self._held, self._room = values[self._room :], [], CHUNK
            yield deflate(whole) if len(whole) == CHUNK else whole
        if len(values):
            self._held.append(values.copy())
            self._room -= len(values)

    def rest(self) -> Iterator[np.ndarray]:
        if self._held:
            yield np.concatenate(self._held)


class Column:
    """A new dataset that grows by values, or by the pieces of consecutive packers."""

    def __init__(self, group: h5py.Group, name: str, dtype: np.dtype) -> None:
        self.dataset = group.create_dataset(
            name,
            shape=(0,),
            maxshape=(None,),
            dtype=dtype,
            chunks=(CHUNK,),
            shuffle=True,
            compression="gzip",
            compression_opts=1,
        )
        self._dtype = dtype
        self._packer = Packer()
        self._size = 0

    def append(self, piece: Piece) -> None:
        if isinstance(piece, bytes):
            self._store(piece, CHUNK)
        elif isinstance(piece, tuple):
            self.append(inflate([piece[0]], CHUNK, self._dtype)[: piece[1]])
        else:
            for chunk in self._packer.add(np.ascontiguousarray(piece, self._dtype)):
                self.append(chunk)

    def close(self) -> None:
        for values in self._packer.rest():
            self._store(deflate(values), len(values))

    def _store(self, chunk: bytes, n_values: int) -> None:
        self.dataset.id.set_extent((self._size + n_values,))
        self.dataset.id.write_direct_chunk((self._size,), chunk)
        self._size += n_values


# ``width`` is a tuple with an entry for each byte. The compiler knows its length, and so unrolls.


@kernel
def _shuffle(values: np.ndarray, planes: np.ndarray, width: tuple[int, ...]) -> None:
    for i in range(len(values)):
        for byte in range(len(width)):
            planes[byte, i] = values[i] >> np.uint64(8 * byte)


@kernel
def _unshuffle(planes: np.ndarray, values: np.ndarray, width: tuple[int, ...]) -> None:
    for chunk in range(len(planes)):
        own, out = planes[chunk], values[chunk]
        for i in range(len(out)):
            value = np.uint64(0)
            for byte in range(len(width)):
                value |= np.uint64(own[byte, i]) << np.uint64(8 * byte)
            out[i] = value

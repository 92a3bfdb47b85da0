"""Opening a file as text: gzipped or not, in the encodings of spreadsheets, or from a pipe."""

import gzip
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd
from isal import igzip, isal_zlib

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError

TableLike: TypeAlias = PathLike | pd.DataFrame

MAX_LINE, MAX_PIPED_BYTES = 1_000_000, 8_000_000_000
# The encoding is learnt from so many bytes.
_HEAD = 1 << 23
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_NOT_TEXT = {
    (b"PK\3\4",): "an Excel workbook (.xlsx) or another zip archive; save the table as text",
    (b"\xd0\xcf\x11\xe0",): "an Excel workbook (.xls); save the table as text",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "compressed, but not by gzip; unpack it",
    (b"\xeb\xf2\x89\x87", b"\x87\x89\xf2\xeb"): "a bigBed file; convert it with bigBedToBed",
    (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26"): "a bigWig file, and a text table is needed",
    (b"\x43\x27\x41\x1a", b"\x1a\x41\x27\x43"): "a 2bit file; convert it with twoBitToFa",
    (b"\x89HDF",): "an HDF5 file, and a text table is needed",
    (b"X\n\0\0", b"RDX"): "an R object; save the table with write.table",
}


@dataclass(frozen=True)
class _Piped(os.PathLike):
    """A copy of what came through a pipe, which messages call by the pipe's name."""

    name: str
    copy: str

    def __fspath__(self) -> str:
        return self.copy

    def __str__(self) -> str:
        return self.name


def source_name(source: TableLike) -> str:
    return "the table" if isinstance(source, pd.DataFrame) else str(source)


def is_pipe(source: TableLike) -> bool:
    return not isinstance(source, pd.DataFrame) and Path(source).is_fifo()


@contextmanager
def rereadable(source: Any, max_bytes: int = MAX_PIPED_BYTES) -> Iterator[Any]:
    """``source`` itself or, if it is a pipe, a copy that can be opened several times."""
    if not is_pipe(source):
        yield source
        return
    with Path(source).open("rb") as pipe, tempfile.NamedTemporaryFile(prefix="coolerdiff-") as copy:
        while data := pipe.read(_HEAD):
            if copy.write(data) and copy.tell() > max_bytes:
                raise too_large(source, max_bytes)
        copy.flush()
        yield _Piped(str(source), copy.name)


def too_large(source: TableLike, max_bytes: int) -> InputError:
    limit = f"{max_bytes / 1e9:g} GB" if max_bytes >= 1e9 else f"{max_bytes / 1e6:g} MB"
    return InputError(f"{source_name(source)} is too large: it is beyond the limit of {limit}")


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """A file's content, unzipped if it is gzipped."""
    if is_pipe(path):
        raise InputError(f"{path} is a pipe, and this input is read twice; save it to a file")
    try:
        with Path(path).open("rb") as file:
            yield igzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, gzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]
        raise InputError(f"{path} is a truncated or damaged gzip file") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def open_text(source: TableLike) -> Iterator[IO[str]]:
    """A DataFrame reads as its tab-separated text, with its index if that holds names."""
    if isinstance(source, pd.DataFrame):
        name = source.index.name
        labelled = name not in source.columns if name else source.index.inferred_type == "string"
        yield io.StringIO(source.to_csv(sep="\t", index=labelled), newline=None)
        return
    from charset_normalizer import from_bytes

    with open_bytes(source) as file:
        head = file.read(_HEAD)
        head += b"" if b"\0" in head else file.readline(MAX_LINE)  # End on a whole character.
    for marks, kind in _NOT_TEXT.items():
        if head.startswith(marks):
            raise InputError(f"{source} is {kind}")
    # The library's scores are for prose, so our own order chooses among the encodings that fit.
    found = from_bytes(head, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    encoding = min((own.encoding for own in found), key=_ENCODINGS.index)
    try:
        with open_bytes(source) as file:
            yield io.TextIOWrapper(file, encoding.replace("utf_8", "utf_8_sig"))
    except UnicodeDecodeError:
        raise InputError(f"{source} mixes encodings or is damaged; save it as UTF-8 text") from None

"""Opening HDF5 on any file system, and so that a full disk is an ordinary error."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import h5py


def open_for_reading(path: Path) -> h5py.File:
    """HDF5 refuses a file that it cannot lock, as on Lustre and some NFS. Reading needs no lock."""
    try:
        return h5py.File(path, "r")
    except OSError as error:
        if isinstance(error, BlockingIOError) or "unable to lock" not in str(error).lower():
            raise
    return h5py.File(path, "r", locking=False)


@contextmanager
def open_for_writing(path: Path, mode: Literal["w", "r+"]) -> Iterator[h5py.File]:
    """After a failed write, HDF5 cannot close its file and crashes the process at exit.

    So the failure is kept from it, and raised once the file is closed.
    """
    with _Forgiving(path, "w+" if mode == "w" else "r+") as raw:
        try:
            with h5py.File(raw, mode) as file:
                yield file
        finally:
            if raw.failure is not None:
                raise raw.failure


class _Forgiving(io.FileIO):
    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while len(rest) and self.failure is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error.with_traceback(None)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error.with_traceback(None)
            return 0

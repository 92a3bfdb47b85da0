"""The intermediate files of one run, which let a killed run resume."""

import hashlib
import json
import pickle
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from coolerdiff.engine.threads import checkpoint
from coolerdiff.errors import CoolerdiffError, InputError

T = TypeVar("T")
_IDENTITY = "identity.json"
# NFS remembers for up to a minute that a file was absent.
_PATIENCE_SECONDS = 70


@dataclass(frozen=True)
class Key(Generic[T]):
    """The name of a scratch file that holds values of one type."""

    name: str

    def of(self, *parts: Any) -> "Key[T]":
        """The file for one shard, resolution or contrast: anything with a ``key``, or a label."""
        return Key("-".join([self.name, *(str(getattr(part, "key", part)) for part in parts)]))


@dataclass(frozen=True)
class Scratch:
    """Files appear under their key only when they are complete."""

    folder: Path

    @classmethod
    def claim(cls, parent: Path, identity: Mapping[str, Any]) -> "Scratch":
        """The folder in ``parent`` for the run that ``identity`` describes.

        It is named after the identity, so a worker that outlives its run cannot feed another.
        """
        text = json.dumps(identity, sort_keys=True, default=str)
        for earlier in parent.glob(f"*/{_IDENTITY}"):
            then, now = json.loads(earlier.read_text()), json.loads(text)
            if changed := [key for key in now if now[key] != then.get(key)]:
                raise InputError(
                    f"cannot resume: {', '.join(changed)} changed since the interrupted run; "
                    "run without --resume to start afresh"
                )
        scratch = cls(parent / hashlib.sha256(text.encode()).hexdigest()[:16])
        scratch.folder.mkdir(exist_ok=True)
        for unfinished in scratch.folder.glob("*.tmp"):
            unfinished.unlink()
        with scratch.writing(Key(_IDENTITY)) as path:
            path.write_text(text)
        return scratch

    def path(self, key: Key | Path) -> Path:
        return self.folder / key.name if isinstance(key, Key) else key

    def names(self) -> set[str]:
        """The files that are there. Listing the folder makes NFS ask its server again."""
        return {path.name for path in self.folder.iterdir()}

    def wait_for(self, keys: Iterable[Key]) -> None:
        """Return once this node sees the files that other nodes have written."""
        missing, deadline = list(keys), time.monotonic() + _PATIENCE_SECONDS
        while missing := [key for key in missing if not self.path(key).exists()]:
            if time.monotonic() > deadline:
                raise CoolerdiffError(
                    f"{self.path(missing[0])} was written by a worker, but is not to be seen "
                    "here; put the output on a disk that all nodes share"
                )
            self.names()
            time.sleep(0.1)

    @contextmanager
    def writing(self, key: Key | Path) -> Iterator[Path]:
        checkpoint()
        draft = self.folder / f"{uuid.uuid4().hex}.tmp"
        yield draft
        self.path(key).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.path(key))

    @contextmanager
    def opened(self, key: Key | Path) -> Iterator[BinaryIO]:
        with self.writing(key) as path, path.open("wb") as file:
            yield file

    @contextmanager
    def appending(self, key: Key[T]) -> Iterator[Callable[[T], None]]:
        """A function that stores one value after another, for :meth:`load_each`."""
        with self.opened(key) as file:
            yield lambda value: pickle.dump(value, file, protocol=5)

    def save(self, key: Key[T], value: T) -> None:
        with self.appending(key) as keep:
            keep(value)

    def delete(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self.path(key).unlink(missing_ok=True)

    def load(self, key: Key[T]) -> T:
        (value,) = self.load_each(key)
        return value

    def load_each(self, key: Key[T]) -> Iterator[T]:
        with self.path(key).open("rb") as file:
            while file.peek(1):
                checkpoint()
                yield pickle.load(file)

"""The intermediate files of one run, which let a killed run resume."""

import hashlib
import json
import pickle
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coolerdiff.errors import InputError

_IDENTITY = "identity.json"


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
        with scratch.writing(_IDENTITY) as path:
            path.write_text(text)
        return scratch

    def path(self, key: str | Path) -> Path:
        return self.folder / key

    @contextmanager
    def writing(self, key: str | Path) -> Iterator[Path]:
        draft = self.folder / f"{uuid.uuid4().hex}.tmp"
        yield draft
        self.path(key).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.path(key))

    def save(self, key: str, value: Any) -> None:
        with self.writing(key) as path, path.open("wb") as file:
            pickle.dump(value, file, protocol=5)

    def load(self, key: str) -> Any:
        with self.path(key).open("rb") as file:
            return pickle.load(file)

    def load_each(self, key: str) -> Iterator[Any]:
        """The values that were pickled one after the other into a file."""
        with self.path(key).open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)

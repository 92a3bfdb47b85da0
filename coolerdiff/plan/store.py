"""Keeping measurements as they are made, and reading them again."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.io.parquet import ColumnWriter, read_columns
from coolerdiff.stats.rows import Measurements

M = TypeVar("M", bound=Measurements)
# Below this many values, a NumPy call is mostly overhead. Far more would fall out of the cache.
_BATCH_VALUES = 300_000
_TEMPORARY = Key[Any]("measured")


@dataclass(frozen=True)
class Store:
    """Each kind of measurement has a subfolder, with a Parquet file for each part of the run:
    a shard, or the bins of a resolution. The kinds that are not ``lasting`` stay in the scratch.
    """

    folder: Path
    scratch: Scratch

    def path(self, name: str, part: Any) -> Path:
        return self.folder / name / f"{getattr(part, 'key', part)}.parquet"

    @contextmanager
    def keeping(self, part: Any) -> Iterator[Callable[[Measurements], None]]:
        """A function that stores measurements of any kind, each kind in the order given."""
        held: dict[type, list[Measurements]] = {}
        sizes: dict[type, int] = {}
        writers: dict[type, Callable[[Any], None]] = {}

        def flush(kind: type[Measurements]) -> None:
            if kind not in writers:
                writers[kind] = stack.enter_context(self._writing(kind, part))
            parts, _ = held.pop(kind), sizes.pop(kind)
            writers[kind](kind.join(parts) if len(parts) > 1 else parts[0])

        def keep(rows: Measurements) -> None:
            held.setdefault(kind := type(rows), []).append(rows)
            sizes[kind] = sizes.get(kind, 0) + sum(x.size for x in rows.columns().values())
            if sizes[kind] >= _BATCH_VALUES:
                flush(kind)

        with ExitStack() as stack:
            yield keep
            for kind in list(held):
                flush(kind)

    def save(self, part: Any, *each: Measurements) -> None:
        with self.keeping(part) as keep:
            for rows in each:
                keep(rows)

    def batches(self, kind: type[M], *parts: Any) -> Iterator[M]:
        """What was kept of these parts, in pieces that suit the processor's cache."""
        for part in parts:
            if kind.lasting and (path := self.path(kind.name, part)).exists():
                yield from map(kind.from_columns, read_columns(path))
            elif not kind.lasting and self.scratch.path(_TEMPORARY.of(kind.name, part)).exists():
                yield from self.scratch.load_each(_TEMPORARY.of(kind.name, part))

    def read(self, kind: type[M], *parts: Any) -> M | None:
        """All of it, or None if nothing was kept, not even an empty table."""
        batches = list(self.batches(kind, *parts))
        return kind.join(batches) if batches else None

    def discard_temporary(self) -> None:
        self.scratch.delete(Key(n) for n in self.scratch.names() if n.startswith(_TEMPORARY.name))

    @contextmanager
    def _writing(self, kind: type[Measurements], part: Any) -> Iterator[Callable[[Any], None]]:
        if not kind.lasting:
            with self.scratch.appending(_TEMPORARY.of(kind.name, part)) as keep:
                yield keep
            return
        with (
            self.scratch.writing(self.path(kind.name, part)) as path,
            closing(ColumnWriter(path, 2 * _BATCH_VALUES)) as writer,
        ):
            yield lambda rows: writer.add(rows.columns())

"""One cell, and what became of it."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path


class Status(StrEnum):
    """Every cell that the table or the ``.scool`` names ends with exactly one."""

    POOLED = "pooled"
    EMPTY = "empty"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    UNLISTED = "unlisted"
    UNLABELLED = "unlabelled"
    CONFLICTING = "conflicting"


class Doubling(StrEnum):
    """The ways in which a cell can be there twice."""

    ROW = "row"
    NAME = "name"
    PIXELS = "pixels"


@dataclass(eq=False)
class Cell:
    """The map is at ``group`` of the file ``path``. ``labels`` are its values of ``--by``."""

    name: str
    path: Path | None
    group: str
    labels: tuple[str, ...] = ()
    status: Status = Status.POOLED
    sample: str | None = None
    reads: int | None = None
    doubled: set[Doubling] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, status: Status, note: str = "") -> None:
        """The first reason stands."""
        if self.status == Status.POOLED:
            self.status, self.sample = status, None
        if note:
            self.notes.append(note)

    def double(self, way: Doubling, note: str) -> None:
        self.doubled.add(way)
        self.notes.append(note)

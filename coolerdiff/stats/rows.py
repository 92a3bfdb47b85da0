"""Dataclasses whose fields are arrays with the same rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class Rows:
    """Each field is an array, or other ``Rows``."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, which: np.ndarray) -> Self:
        """The rows that ``which`` lists or marks."""
        rows = np.flatnonzero(which) if which.dtype == bool else which
        return self.from_columns({n: x.take(rows, axis=0) for n, x in self.columns().items()})

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        """The rows of all ``parts``, one after the other."""
        each = [part.columns() for part in parts]
        return cls.from_columns({n: np.concatenate([own[n] for own in each]) for n in each[0]})

    def columns(self) -> dict[str, np.ndarray]:
        """Every array by its name. Those of nested rows have names such as ``inside.observed``."""
        columns: dict[str, np.ndarray] = {}
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), Rows):
                columns |= {f"{field.name}.{name}": x for name, x in value.columns().items()}
            else:
                columns[field.name] = value
        return columns

    @classmethod
    def from_columns(cls, columns: Mapping[str, np.ndarray], prefix: str = "") -> Self:
        def value(name: str, kind: Any) -> Any:
            return columns[name] if kind is np.ndarray else kind.from_columns(columns, f"{name}.")

        return cls(*(value(prefix + field.name, field.type) for field in fields(cls)))


@dataclass(frozen=True)
class Measurements(Rows):
    """What a result keeps of the maps: places, and each sample's counts or scores there.

    They are stored under ``measurements/<name>/``, with a column for each field, so these names
    are part of the result's format. Bins are counted over the whole genome.
    """

    name: ClassVar[str]
    lasting: ClassVar[bool] = True

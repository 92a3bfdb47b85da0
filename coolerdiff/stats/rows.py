"""Dataclasses whose fields are arrays with the same rows."""

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, TypeVar

import numpy as np

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Rows = TypeVar("Rows", bound="DataclassInstance")


def take_rows(whole: Rows, which: np.ndarray) -> Rows:
    """The rows that ``which`` lists or marks."""
    rows = np.flatnonzero(which) if which.dtype == bool else which
    return type(whole)(*(getattr(whole, f.name).take(rows, axis=0) for f in fields(whole)))


def join_rows(kind: type[Rows], parts: Sequence[Rows]) -> Rows:
    """The rows of all ``parts``, one after the other."""
    return kind(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(kind)))

"""Files that the user gives under a name, as in ``--peaks CTCF=wt.bed,ko.bed``."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from coolerdiff.engine.folder import PathLike, expand_home
from coolerdiff.io.text.files import TableLike

Named: TypeAlias = Mapping[str, TableLike | Sequence[TableLike]] | Sequence[PathLike] | PathLike
"""Paths, texts such as ``"CTCF=wt.bw,ko.bw"``, or the same as ``{"CTCF": ["wt.bw", "ko.bw"]}``."""


def named_files(given: Named) -> Iterator[tuple[str, list[TableLike]]]:
    """A file without a name is called by its stem."""
    if isinstance(given, Mapping):
        for name, x in given.items():
            yield name, [x] if isinstance(x, str | os.PathLike | pd.DataFrame) else list(x)
        return
    for own in [given] if isinstance(given, str | os.PathLike) else given:
        text = os.fspath(own)
        name, _, files = text.partition("=")
        if not files or _exists(text):
            name, files = stem(text), text
        yield name, list(map(expand_home, [files] if _exists(files) else files.split(",")))


def stem(file: TableLike) -> str:
    if isinstance(file, pd.DataFrame):
        return "table"
    return expand_home(os.fspath(file).removesuffix(".gz")).stem


def _exists(path: str) -> bool:
    return os.path.exists(expand_home(path))  # noqa: PTH110 (pathlib raises on a long name)

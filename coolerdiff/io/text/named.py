"""Files that the user gives under a name, as in ``--peaks CTCF=wt.bed,ko.bed``."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from coolerdiff.engine.folder import PathLike, expand_home
from coolerdiff.errors import InputError
from coolerdiff.io.text.files import TableLike

Named: TypeAlias = Mapping[str, TableLike | Sequence[TableLike]] | Sequence[TableLike] | PathLike
"""Paths, texts such as ``"CTCF=wt.bw,ko.bw"``, or the same as ``{"CTCF": ["wt.bw", "ko.bw"]}``."""


def named_files(given: Named) -> Iterator[tuple[str, list[TableLike]]]:
    """A file without a name is called by its stem."""
    if isinstance(given, Mapping):
        for name, x in given.items():
            yield name, [x] if isinstance(x, str | os.PathLike | pd.DataFrame) else list(x)
        return
    for own in [given] if isinstance(given, str | os.PathLike) else given:
        if not isinstance(own, str) or _exists(own):
            yield stem(own), [own]
            continue
        name, is_named, files = own.partition("=")
        if not is_named:
            name, files = stem(own.split(",")[0]), own
        if not all(each := [files] if _exists(files) else files.split(",")):
            raise InputError(f"a file's name is missing in {own!r}")
        yield name, list(map(expand_home, each))


def stem(file: TableLike) -> str:
    if isinstance(file, pd.DataFrame):
        return "table"
    return Path(os.fspath(file).removesuffix(".gz")).stem


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (pathlib raises on a long name)

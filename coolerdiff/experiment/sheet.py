"""Reading a sample sheet."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import expand_home
from coolerdiff.errors import InputError
from coolerdiff.experiment.columns import Covariates
from coolerdiff.experiment.samples import MAX_SAMPLES
from coolerdiff.io.text.cells import Table
from coolerdiff.io.text.files import is_pipe
from coolerdiff.io.text.reader import Fields, TableLike, column_key, is_comment, read_table
from coolerdiff.io.text.tables import unguarded

MAX_SHEET_BYTES = 2_000_000
# A sample of more cells than this is a bulk library.
_MOST_CELLS = 100_000
_REQUIRED = ("sample", "path")
_FILE_NAME = re.compile(r"\S\.[a-z]\w*(::.*)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """The samples of a sheet. A sample with several ``paths`` has technical replicates.

    ``unused`` names those of its samples that the run does not read, and ``commented_out`` the
    comments that look like samples.
    """

    source: TableLike
    names: list[str]
    paths: list[list[str]]
    covariates: Covariates
    commented_out: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()

    @classmethod
    def read(
        cls, source: TableLike, numeric: Collection[str] = (), labels: Collection[str] = ()
    ) -> Self:
        rows = read_sheet(source)
        sheet = cls._of(rows, numeric, labels)
        return replace(sheet, source=source, commented_out=rows.attrs["commented_out"])

    @classmethod
    def _of(cls, rows: pd.DataFrame, numeric: Collection[str], labels: Collection[str]) -> Self:
        by_sample = rows.groupby("sample", sort=False)
        names, paths = list(rows["sample"].unique()), list(by_sample["path"].agg(list))
        cells, mixed = {}, {}
        for column in rows.columns[2:]:
            values = [list(dict.fromkeys(own)) for own in by_sample[column].agg(list)]
            if column_key(column) == "cells" and _counts(list(rows[column])):
                values = [[str(sum(map(int, own)))] for own in by_sample[column].agg(list)]
            cells[column] = [", ".join(own) for own in values]
            if differing := [n for n, own in zip(names, values, strict=True) if len(own) > 1]:
                mixed[column] = differing[0]
        return cls("", names, paths, Covariates(names, cells, numeric, labels, mixed))

    @property
    def n_cells(self) -> tuple[int, ...]:
        """The column ``cells``, if it counts the cells of pools."""
        return _counts(self._column("cells"))

    @property
    def pool_of(self) -> list[str]:
        """The group of cells from which each sample was drawn at random, or else its own name."""
        given = self._column("poolof") or self.names
        return [own or name for own, name in zip(given, self.names, strict=True)]

    def with_pools_summed(self) -> Self:
        """The random pools of one group become the technical replicates of one sample."""
        own = self.covariates
        whole = self._of(
            pd.DataFrame({"sample": self.pool_of, "path": self.paths, **own.cells}),
            own.numeric,
            own.labels,
        )
        paths = [list(chain(*each)) for each in whole.paths]
        return replace(self, names=whole.names, paths=paths, covariates=whole.covariates)

    def _column(self, key: str) -> Sequence[str]:
        return next((x for name, x in self.covariates.cells.items() if column_key(name) == key), ())

    def only(self, kept: Sequence[int]) -> Self:
        """These samples, in this order."""
        names, paths = [self.names[k] for k in kept], [self.paths[k] for k in kept]
        cells = {name: [own[k] for k in kept] for name, own in self.covariates.cells.items()}
        mixed = {column: name for column, name in self.covariates.mixed.items() if name in names}
        covariates = replace(self.covariates, samples=names, cells=cells, mixed=mixed)
        unused = (*self.unused, *(name for name in self.names if name not in names))
        return replace(self, names=names, paths=paths, covariates=covariates, unused=unused)

    def size_factors(self) -> np.ndarray:
        """The column ``size_factor``, scaled to a geometric mean of 1."""
        named = [name for name in self.covariates.cells if column_key(name) == "sizefactor"]
        if len(named) != 1:
            raise InputError("--normalize given needs one column called size_factor in the sheet")
        factors = np.array(self.covariates.amounts(named[0]).numbers)
        if (factors <= 0).any():
            raise InputError(f"the {named[0]} of {self.names[factors.argmin()]} must be above 0")
        return factors / np.exp(np.log(factors).mean())


def read_sheet(source: TableLike) -> pd.DataFrame:
    """The columns ``sample`` and ``path``, then the covariates, all as text.

    Relative paths start from the sheet's folder. ``attrs`` holds what was ``commented_out``.
    """
    table = read_table(
        source,
        "a header with the columns sample and path",
        is_header=lambda fields: set(_REQUIRED) <= set(map(column_key, fields)),
        has_row_names=_has_row_names,
        max_bytes=MAX_SHEET_BYTES,
        keep_comments=True,
    )
    names = [key if (key := column_key(name)) in _REQUIRED else name for name in table.header or []]
    commented_out: list[str] = []
    if not isinstance(source, pd.DataFrame):
        table, commented_out = _without_comments(table, names)
    table.refuse(
        (table.cells.iloc[:, len(names) :] != "").any(axis=1),
        "there are more fields than column names",
    )
    sheet = table.cells[[k for k, name in enumerate(names) if name]]
    sheet.columns = pd.Index([name for name in names if name])
    if (repeated := sheet.columns.str.casefold().duplicated()).any():
        raise InputError(f"{table.source} has two columns called {sheet.columns[repeated][0]}")
    if sheet.empty:
        raise InputError(f"{table.source} lists no samples")
    sheet = sheet.apply(unguarded)
    for column in _REQUIRED:
        table.refuse(sheet[column] == "", f"the {column} is missing")
    if len(sheet) > MAX_SAMPLES:
        raise InputError(f"there are {len(sheet):,} samples, and the limit is {MAX_SAMPLES:,}")
    if (again := sheet["path"].duplicated()).any():
        line = again.idxmax()
        raise table.fault(line, f"{sheet['path'][line]} is listed twice; give each file once")

    folder = Path() if isinstance(source, pd.DataFrame) or is_pipe(source) else Path(source).parent
    places = (uri.partition("::") for uri in sheet["path"])
    paths = [f"{folder / expand_home(path)}{colons}{group}" for path, colons, group in places]
    covariates = [name for name in sheet.columns if name not in _REQUIRED]
    # A Mac may save an accent as a separate character, which must not make another level.
    levels = {name: sheet[name].str.normalize("NFC") for name in covariates}
    sheet = pd.DataFrame({**sheet, **levels})
    sheet = sheet.assign(path=paths)[[*_REQUIRED, *covariates]].reset_index(drop=True)
    sheet.attrs["commented_out"] = tuple(commented_out)
    return sheet


def _counts(values: Sequence[str]) -> tuple[int, ...]:
    """Nothing, unless all are numbers of cells: such a column may also name cell lines."""
    counts = tuple(int(x) if x.isdecimal() and len(x) < 20 else 0 for x in values)
    return counts if counts and 0 < min(counts) <= _MOST_CELLS else ()


def _has_row_names(header: Fields, rows: list[Fields]) -> bool:
    """Whether the files are named one column to the right of the header's ``path``."""
    places = [k + 1 for k, name in enumerate(header) if column_key(name) == "path"]
    return any(all(_FILE_NAME.search("".join(row[k : k + 1])) for row in rows) for k in places)


def _without_comments(table: Table, names: list[str]) -> tuple[Table, list[str]]:
    """The rows that are samples, and the names in the comments that look like samples.

    A row that names a file and begins with ``#4`` is mouse number 4. Any other ``#`` is a comment.
    """
    first = table.cells[0].astype(str)
    marked = first.map(is_comment).astype(bool)
    names_a_file = table.cells[names.index("path")].map(_FILE_NAME.search).astype(bool)
    numbered = marked & names_a_file & first.str.match(r"#\d")
    if numbered.any() and first[~marked].str.match(r"\d").any():
        raise table.fault(
            numbered.idxmax(),
            f"{first[numbered.idxmax()]} may be a name, or a row made a comment; "
            "rename it without the #, or delete the row",
        )
    comments = marked & ~numbered
    dropped = table.cells[names.index("sample")][comments & names_a_file]
    return replace(table, cells=table.cells[~comments]), list(dropped)

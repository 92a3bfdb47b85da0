"""What the folders of all comparisons share, of maps and of capture Hi-C."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from coolerdiff.engine.folder import PathLike, expand_home
from coolerdiff.errors import InputError
from coolerdiff.io.text.tables import load_table
from coolerdiff.result.files import File
from coolerdiff.result.record import FORMAT_VERSION, Record, Role, Side, side_name, slope_range
from coolerdiff.result.tables import UNCHANGED, Table


def read_record(
    path: PathLike, *kinds: str, hint: str = "", newest: int = FORMAT_VERSION
) -> Record:
    """The ``run.json`` of a folder, which must be of one of these kinds."""
    try:
        record = json.loads(Path(path, File.RECORD).read_text("utf-8"))
        newer, kind = record["format_version"] > newest, record["kind"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a result of `coolerdiff {kinds[0]}`{hint}") from None
    if newer:
        raise InputError(f"{path} was written by a newer coolerdiff; upgrade to read it")
    if kind == "contrasts" and kind not in kinds and "compare" in kinds:
        folders = ", ".join(str(Path(path, name)) for name in record["contrasts"])
        raise InputError(f"{path} holds several comparisons; name one of {folders}")
    if kind not in kinds:
        raise InputError(f"{path} is the output of `coolerdiff {kind}`, not of `{kinds[0]}`")
    return record


class Compared:
    """Who was compared, and the tables of what changed."""

    kind: str

    def __init__(self, path: PathLike) -> None:
        path = expand_home(str(Path(path)))
        self.path, self.info = path.absolute(), read_record(path, self.kind)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def samples(self) -> list[str]:
        return [sample["name"] for sample in self.info["samples"]]

    @property
    def reference(self) -> str:
        """The name of the reference side: a sample or a condition."""
        return self.info["reference"]["name"]

    @property
    def test(self) -> str:
        return self.info["test"]["name"]

    @property
    def side_samples(self) -> tuple[list[str], list[str]]:
        return self.info["reference"]["samples"], self.info["test"]["samples"]

    def side_name(self, role: Role) -> str:
        return side_name(self.info[role])

    @property
    def levels(self) -> list[Side]:
        """The levels of ``--test``, in their order. A contrast of two sides has none."""
        return self.info["term"]["levels"] if "term" in self.info else []

    @property
    def slope_range(self) -> float:
        """What makes a slope a change over its column's whole range. For other effects it is 1."""
        return slope_range(self.info)

    def path_of(self, table: Table, resolution: int | str | None = None) -> Path:
        return self.path / table.file

    def read(self, table: Table, resolution: int | str | None = None) -> pd.DataFrame:
        """The table of an analysis. It has no rows if the data could not support that."""
        return load_table(self._existing(self.path_of(table, resolution)), types=self._types(table))

    def changed(
        self, table: Table, resolution: int | str | None = None, columns: Sequence[str] = ()
    ) -> pd.DataFrame:
        """The called rows of a table, or some of their columns. The others are never all held."""
        path = self._existing(self.path_of(table, resolution))
        return load_table(path, columns, self._types(table), leaving=UNCHANGED)

    def _types(self, table: Table) -> dict[str, str]:
        return table.types(self.samples, [level["name"] for level in self.levels[1:]])

    def _existing(self, file: Path | str) -> Path:
        if not (path := self.path / file).exists():
            name = path.relative_to(self.path)
            raise InputError(f"{self.path} was made without the analysis that writes {name}")
        return path

"""The changed rows of a table, each with its value at every level."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.io.text.tables import column_names
from coolerdiff.present.settings import LEVEL_TABLES
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Levels, at_least_two, sides_named
from coolerdiff.result.tables import NO_PATTERN, Table

# A heatmap has fewer dots than this, and a mean needs no more.
_MOST_ROWS = 5000


@dataclass(frozen=True)
class Courses:
    """``values`` has a row per item, or an even sample of them, and a column per level.

    The first level is 0. ``pattern`` is each of those rows', and ``sizes`` counts all rows.
    """

    result: ResultFolder
    table: Table
    values: np.ndarray
    pattern: np.ndarray
    sizes: pd.Series

    @classmethod
    def of(cls, result: ResultFolder, table: str, resolution: int | str | None = None) -> Self:
        if not result.levels:
            raise InputError(f"{result.path} was made without --test, so it has only two sides")
        if table not in LEVEL_TABLES:
            raise InputError(f"--table must be one of {', '.join(LEVEL_TABLES)}, not {table}")
        described = LEVEL_TABLES[table]
        if not (path := result.path_of(described, resolution)).exists():
            raise InputError(f"{result.path} was made without the analysis of {table}")
        header, effect = column_names(path), described.effect
        columns = [f"{effect}_{level['name']}" for level in result.levels[1:]]
        rows = pd.DataFrame(columns=[effect, *columns], dtype=float)
        # In format 2, the table of an analysis that was skipped has no columns for the levels.
        if set(columns) <= set(header):
            words = [name for name in ("change", "pattern") if name in header]
            rows = result.changed(described, resolution, [effect, *columns, *words])
        if "pattern" not in rows:  # Two levels make none, and format 2 had none.
            rows["pattern"] = np.where(rows[effect] > 0, *described.words[:2])
        sizes = rows["pattern"].value_counts()
        sizes = sizes.iloc[np.lexsort((sizes.index, -sizes, sizes.index == NO_PATTERN))]
        shown = rows[:: len(rows) // _MOST_ROWS + 1]
        values = np.pad(shown[columns].to_numpy(float), [(0, 0), (1, 0)])
        return cls(result, described, values, shown["pattern"].to_numpy(), sizes)

    def shown(self, levels: Levels = ()) -> list[int]:
        """The columns of these levels; by default all."""
        names = at_least_two(self.result, levels)
        return list(map(self.result.levels.index, sides_named(self.result, names)))

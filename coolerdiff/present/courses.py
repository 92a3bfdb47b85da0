"""The changed rows of a table, each with its value at every level."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.io.text.tables import column_names
from coolerdiff.present.settings import LEVEL_TABLES
from coolerdiff.result.folder import ResultFolder

# A heatmap has fewer dots than this, and a median needs no more.
_MOST_ROWS = 5000


@dataclass(frozen=True)
class Courses:
    """``values`` has a row per item, or an even sample of them, and a column per level.

    The first level is 0. ``rising`` marks the rows whose effect is positive.
    """

    result: ResultFolder
    table: str
    effect: str
    values: np.ndarray
    rising: np.ndarray
    n_changed: int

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
        columns = [effect, *(f"{effect}_{level['name']}" for level in result.levels[1:])]
        changed = np.zeros((0, len(columns)))
        # In format 2, the table of an analysis that was skipped has no columns for the levels.
        if set(columns) <= set(header):
            rows = result.changed(
                described, resolution, columns + ["change"] * ("change" in header)
            )
            changed = rows[columns].to_numpy(np.float32)
        shown = changed[:: len(changed) // _MOST_ROWS + 1]
        values = np.column_stack([np.zeros(len(shown)), shown[:, 1:]])
        return cls(result, table, effect, values, shown[:, 0] > 0, len(changed))

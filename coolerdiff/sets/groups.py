"""Dealing the rows of a list into sets."""

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.io.text.columns import Columns
from coolerdiff.io.text.reader import column_key
from coolerdiff.result.tables import ALL
from coolerdiff.result.wording import some

MOST_SETS = 60
UNSTRANDED = "unstranded"
# Numbers with more values than this are cut into so many classes.
_MOST_NUMBERS, _QUANTILES = 10, 4
_MISSING = "no value"


def whole(n_rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(n_rows, int), [ALL])


def find(table: Columns, name: str) -> int | None:
    """The column that is called so, in any spelling. One without a header is ``column7``."""
    labels = [table.label(k) for k in range(len(table.names))]
    if name in labels:
        return labels.index(name)
    keys, key = list(map(column_key, labels)), column_key(name)
    return next((keys.index(own) for own in (key, f"column{key}") if own in keys), None)


def by_column(table: Columns, column: int | None, name: str) -> pd.Categorical:
    """Each value is a set, but many numbers are cut at their quartiles."""
    if column is None:
        labels = ", ".join(table.label(k) for k in range(len(table.names)))
        raise InputError(
            f"{table.table.source} has no column {name!r}; --by takes distance, strand, or one of "
            f"{labels}"
        )
    cells = table.text(column)
    numbers = pd.to_numeric(cells, errors="coerce")
    if numbers.isna().sum() > (cells == "").sum():
        names, order = cells, sorted(set(cells), key=lambda text: (len(text) > 0, text))
    elif numbers.nunique() > _MOST_NUMBERS:
        ranks = numbers.rank(method="max", pct=True)
        ends = numbers.groupby(np.ceil(_QUANTILES * ranks)).agg(["min", "max"])
        order = [f"{table.label(column)} {low:.4g} to {high:.4g}" for low, high in ends.to_numpy()]
        names = np.ceil(_QUANTILES * ranks).map(dict(zip(ends.index, order, strict=True)))
    else:
        names = numbers.map(lambda number: f"{number:.12g}").where(cells != "")
        order = [f"{number:.12g}" for number in np.unique(numbers.dropna())]
    order = list(dict.fromkeys([*filter(None, order), _MISSING]))
    return few(pd.Categorical(names.where(cells != "", _MISSING), order), name)


def few(sets: pd.Categorical, by: str) -> pd.Categorical:
    """Without empty sets. Too many are refused."""
    sets = sets.remove_unused_categories()
    if len(sets.categories) > MOST_SETS:
        raise InputError(
            f"--by {by} would make {len(sets.categories):,} sets ({some(list(sets.categories))}), "
            f"and the limit is {MOST_SETS}; group by a column with fewer values"
        )
    return sets


def orientations(first: np.ndarray, second: np.ndarray) -> pd.Categorical:
    """From the strand of each pair's earlier site, and of its later one."""
    found = [(first == ".") | (second == "."), first == second, first == "+"]
    names = np.select(found, [UNSTRANDED, "tandem", "convergent"], "divergent")
    return pd.Categorical(names, ["convergent", "tandem", "divergent", UNSTRANDED])

"""Reading the best of a table of calls, which may be too large to hold."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from coolerdiff.io.text.intervals import BEDPE
from coolerdiff.io.text.tables import column_names, table_batches

SIGNS = {"gained": 1, "lost": -1}


def change_columns(path: Path) -> list[str]:
    """Those that :func:`with_change` needs."""
    return ["log2fc", *["change"] * ("change" in column_names(path))]


def with_change(calls: pd.DataFrame) -> pd.DataFrame:
    """With fewer than three levels a table of calls has no such column, since its sign says all."""
    if "change" in calls:
        return calls
    return calls.assign(change=np.where(calls["log2fc"] > 0, *SIGNS))


def strongest_calls(path: Path, limit: int) -> dict[str, pa.Table]:
    """The ``limit`` gains and the ``limit`` losses with the smallest p, of a table of any size."""
    with table_batches(path, (*BEDPE, *change_columns(path), "pvalue", "qvalue")) as reader:
        kept = dict.fromkeys(SIGNS, reader.schema.empty_table())
        for batch in reader:
            for uid, sign in SIGNS.items():
                own = batch.filter(np.sign(batch["log2fc"].to_numpy()) == sign)
                kept[uid] = pa.Table.from_batches([*kept[uid].to_batches(), own])
                if len(kept[uid]) > 4 * limit:
                    kept[uid] = _best(kept[uid], limit)
    return {uid: _best(table, limit) for uid, table in kept.items()}


def best_calls(path: Path, limit: int) -> pd.DataFrame:
    """The :func:`strongest_calls` of both signs, best first, with their ``change``."""
    signs = strongest_calls(path, limit).values()
    rows = with_change(pd.concat([own.to_pandas() for own in signs]))
    return rows.iloc[np.lexsort((-rows["log2fc"].abs(), rows["pvalue"]))].reset_index(drop=True)


def _best(table: pa.Table, limit: int) -> pa.Table:
    if len(table) <= limit:
        return table
    p, size = table["pvalue"].to_numpy(), np.abs(table["log2fc"].to_numpy())
    rows = np.flatnonzero(p <= np.partition(p, limit)[limit])
    return table.take(rows[np.lexsort((-size[rows], p[rows]))[:limit]])

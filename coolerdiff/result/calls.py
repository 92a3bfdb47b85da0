"""Reading the best of a table of calls, which may be too large to hold."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from coolerdiff.io.text.intervals import BEDPE
from coolerdiff.io.text.tables import table_batches

SIGNS = {"gained": 1, "lost": -1}


def strongest_calls(path: Path, p_column: str, limit: int) -> dict[str, pa.Table]:
    """The ``limit`` gains and the ``limit`` losses with the smallest p, of a table of any size."""
    with table_batches(path, (*BEDPE, "log2fc", p_column)) as reader:
        kept = dict.fromkeys(SIGNS, reader.schema.empty_table())
        for batch in reader:
            for uid, sign in SIGNS.items():
                own = batch.filter(np.sign(batch["log2fc"].to_numpy()) == sign)
                kept[uid] = pa.Table.from_batches([*kept[uid].to_batches(), own])
                if len(kept[uid]) > 4 * limit:
                    kept[uid] = _best(kept[uid], p_column, limit)
    return {uid: _best(table, p_column, limit) for uid, table in kept.items()}


def best_calls(path: Path, limit: int) -> pd.DataFrame:
    """The :func:`strongest_calls` of both signs, best first, with ``qvalue`` and ``change``."""
    signs = strongest_calls(path, "qvalue", limit).items()
    rows = pd.concat([own.to_pandas().assign(change=word) for word, own in signs])
    return rows.iloc[np.lexsort((-rows["log2fc"].abs(), rows["qvalue"]))].reset_index(drop=True)


def _best(table: pa.Table, p_column: str, limit: int) -> pa.Table:
    if len(table) <= limit:
        return table
    p, size = table[p_column].to_numpy(), np.abs(table["log2fc"].to_numpy())
    rows = np.flatnonzero(p <= np.partition(p, limit)[limit])
    return table.take(rows[np.lexsort((-size[rows], p[rows]))[:limit]])

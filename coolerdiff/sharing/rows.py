"""The rows of a result's tables, as the page lists them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.result import wording
from coolerdiff.result.calls import best_calls
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES, n_calls
from coolerdiff.result.tables import GENES, PIXELS, TABLES, UNCHANGED, Table
from coolerdiff.sharing.packing import numbers, packed_json
from coolerdiff.units import format_bp

_MOST_ROWS = 160_000


def ranked_tables(result: ResultFolder) -> Iterator[tuple[Table, pd.DataFrame, int]]:
    """Each table with places, and how many rows it has. What changed comes first."""
    for table in TABLES.values():
        if not (table.has_places or table is GENES) or not result.path_of(table).exists():
            continue
        if table is PIXELS:
            rows = best_calls(result.path_of(table), _MOST_ROWS // 2)
            total = n_calls(result.level())
        else:
            total = len(rows := result.read(table))
        if table is GENES:
            rows = rows.assign(start=rows["tss"], end=rows["tss"] + 1)
        elif table.effect and "qvalue" in rows:  # The others are in their order of rank.
            quiet = rows["change"].isin(UNCHANGED)
            rows = rows.iloc[np.lexsort((-rows[table.effect].abs(), rows["qvalue"], quiet))]
        if len(rows):
            yield table, rows, total


def packed_tables(
    result: ResultFolder, tables: list[tuple[Table, pd.DataFrame, int]], room: int
) -> str:
    """In at most ``room`` letters. To fit, the longest tables lose their last rows."""
    most = _MOST_ROWS
    listed = [_listed(result, table, rows[:most], total) for table, rows, total in tables]
    while len(text := packed_json(listed)) > room:
        most = int(0.95 * room / len(text) * min(most, max(len(rows) for _, rows, _ in tables)))
        for column in (x for own in listed for x in (*own["places"], *own["columns"])):
            del column[most:]
    return text


def _listed(result: ResultFolder, table: Table, rows: pd.DataFrame, total: int) -> dict[str, Any]:
    shown = {"name": "Name"} | ({} if table.effect else {"change": "Change"}) | dict(table.shown)
    if table.sides:
        shown |= {f"{table.sides}_{role}": result.side_name(role) for role in ROLES}
    if table.effect:
        shown |= {"change": "Change", table.effect: wording.effect_heading(result.info, table)}
    shown = {
        name: x
        for name, x in (shown | {"pattern": "Pattern", "qvalue": "q"}).items()
        if name in rows
    }
    chroms, places = pd.Index(list(result.chromsizes)), []
    for end in [""] if "chrom" in rows else "12":
        places.append(chroms.get_indexer(rows[f"chrom{end}"].astype(str)).tolist())
        places += [rows[name + end].astype(np.int64).tolist() for name in ("start", "end")]
    title = table.title or table.name.capitalize()
    return {
        "name": table.name,
        "title": title + f" at {format_bp(result.resolution)}" * table.by_resolution,
        "total": total,
        "places": places,
        "headings": list(shown.values()),
        "columns": [_cells(rows[name]) for name in shown],
        "change": list(shown).index("change") if "change" in shown else None,
    }


def _cells(column: pd.Series) -> list[Any]:
    if not pd.api.types.is_numeric_dtype(column):
        return column.astype(object).where(column.notna(), "").replace("nan", "").tolist()
    whole = (column.dropna() % 1 == 0).all()
    return [None if pd.isna(x) else int(x) for x in column] if whole else numbers(column)

"""How large a table's calls are, and what it could have shown."""

from typing import Any

import numpy as np

from coolerdiff.result.record import Record
from coolerdiff.result.tables import Table


def fold(log2: float) -> str:
    """One decimal, or as many as it takes to show a small change."""
    decimals = 1 if log2 > 0.2 else 1 - int(np.floor(np.log10(2**log2 - 1 + 1e-9)))
    return f"{2**log2:.{decimals}f}-fold"


def sizes(findings: dict[str, Any], table: Table, record: Record) -> str:
    """Sentences to follow the table's counts, from the ``findings`` of its owner."""
    median, over = (findings.get(table.sizes) or {}).get("median"), _over(record)
    text = ""
    if median and _in_log2(table):
        text = f"The median call is a {fold(median)} change{over}."
    elif median:
        text = f"The median call moves the {table.quantity} by {median:.2f}{over}."
    return f"{text} {power(findings, table, record)}".strip()


def power(findings: dict[str, Any], table: Table, record: Record) -> str:
    """What would have been found, where little was."""
    if "found_in_half" not in (own := findings.get(table.sizes) or {}):
        return ""
    size, word, over = own["found_in_half"], own["planted"], _over(record)
    rows = f"half of the {own['tested']:,} tested {table.nouns[-1].removeprefix('of your ')}"
    if size is None:
        return f"No change of any likely size would be found in {rows}."
    if _in_log2(table):
        return f"A {fold(size)} {word}{over} would be found in {rows}."
    return f"A {word} of {size:.2g} in the {table.quantity}{over} would be found in {rows}."


def _in_log2(table: Table) -> bool:
    return "log2" in table.effect + table.quantity


def _over(record: Record) -> str:
    term = record.get("term")
    numeric = term and any(record["columns"][x]["read_as"] == "numbers" for x in term["columns"])
    return " over the whole range" if numeric else ""

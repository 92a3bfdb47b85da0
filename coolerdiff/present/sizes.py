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
    own, parts = findings.get(table.sizes) or {}, []
    in_log2 = "log2" in table.effect + table.quantity
    term = record.get("term")
    numeric = term and any(record["columns"][x]["read_as"] == "numbers" for x in term["columns"])
    span = " over the whole range" if numeric else ""
    if in_log2 and own.get("median"):
        parts.append(f"The median call is a {fold(own['median'])} change{span}.")
    elif own.get("median"):
        parts.append(f"The median call moves the {table.quantity} by {own['median']:.2f}{span}.")
    if "found_in_half" in own:
        size, word = own["found_in_half"], own["planted"]
        rows = f"half of the {own['tested']:,} tested {table.nouns[-1].removeprefix('of your ')}"
        if size is None:
            parts.append(f"No change of any likely size would be found in {rows}.")
        elif in_log2:
            parts.append(f"A {fold(size)} {word}{span} would be found in {rows}.")
        else:
            parts.append(
                f"A {word} of {size:.2g} in the {table.quantity}{span} would be found in {rows}."
            )
    return " ".join(parts)

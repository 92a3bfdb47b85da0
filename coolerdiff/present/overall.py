"""What is said of a set, or of a structure as a whole."""

from collections.abc import Mapping
from typing import Any

from coolerdiff.result.record import Record
from coolerdiff.result.wording import direction

Row = Mapping[Any, Any]
SINGLE_MAPS = (
    "Without replicates, the test assumes that the two libraries differ no more than real "
    "replicates of one protocol do."
)


def size_in_words(row: Row, record: Record) -> str:
    """Such as "-15%, 95% interval -20% to -9%". A slope's is that over its whole range."""
    span = record["term"]["span"] if "term" in record else 1
    low, size, high = (_percent(span * row[name]) for name in ("low", "log2fc", "high"))
    return f"{size}{' over the whole range' * (span != 1)}, 95% interval {low} to {high}"


def change_in_words(row: Row, record: Record) -> str:
    if row["change"] == "untested":
        return "too few reads for a test"
    called = f"{row['change']} {direction(record)}"
    verdict = "no significant change" if row["change"] == "none" else called
    return f"{verdict} ({size_in_words(row, record)}, q = {row['qvalue']:.2g})"


def set_in_words(row: Row, prefix: str, record: Record) -> str:
    """The change, and both sides' values from the columns with this ``prefix``."""
    if row["change"] == "untested":
        return change_in_words(row, record) if row["n"] else "nothing to test"
    values = f"{prefix} {row[f'{prefix}_reference']:.2f} to {row[f'{prefix}_test']:.2f}"
    return f"{change_in_words(row, record)}; {values}"


def _percent(log2fc: float) -> str:
    change = 2 ** min(log2fc, 30) - 1
    return f"{change:+.1%}" if abs(change) < 0.1 else f"{change:+.0%}"

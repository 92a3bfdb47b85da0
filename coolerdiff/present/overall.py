"""What is said of a set, or of a structure as a whole."""

from collections.abc import Mapping
from typing import Any

from coolerdiff.result.record import ROLES, Record, findings, side_name, slope_range
from coolerdiff.result.tables import ALL, OVERALL, UNCHANGED
from coolerdiff.result.wording import can_turn, direction, verdict
from coolerdiff.units import format_bp

Row = Mapping[Any, Any]
# How a sentence begins, unless it counts the rows, and what the value is.
_STRUCTURES = {
    "loops": ("", "enrichment"),
    "decay": ("loops are", "typical size"),
    "stripes": ("", "enrichment"),
    "boundaries": ("", "insulation"),
    "domains": ("", "enrichment"),
    "compartments": ("compartments are", "strength"),
}
SINGLE_MAPS = (
    "Without replicates, the test assumes that the two libraries differ no more than real "
    "replicates of one protocol do."
)


def size_in_words(row: Row, record: Record) -> str:
    """Such as "-15%, 95% interval -20% to -9%"."""
    size = _percent(slope_range(record) * row["log2fc"])
    return f"{size}{_extent(record)}, 95% interval {_interval(row, record)}"


def _extent(record: Record) -> str:
    """What a size stands for, where that is not the one side against the other."""
    if can_turn(record):
        return " in the main move between two levels"
    return " over the whole range" * (slope_range(record) != 1)


def change_in_words(row: Row, record: Record) -> str:
    if row["change"] == "untested":
        return "too few reads for a test"
    called = verdict(row["change"], record)
    told = "no significant change" if row["change"] == "none" else called
    return f"{told} ({size_in_words(row, record)}, q = {row['qvalue']:.2g})"


def set_in_words(row: Row, prefix: str, record: Record) -> str:
    """The change, and both sides' values from the columns with this ``prefix``."""
    if row["change"] == "untested":
        return change_in_words(row, record) if row["n"] else "nothing to test"
    return f"{change_in_words(row, record)}; {prefix} {_values(row, prefix, record)}"


def _percent(log2fc: float) -> str:
    change = 2 ** min(log2fc, 30) - 1
    return f"{change:+.1%}" if abs(change) < 0.0995 else f"{change:+.0%}"


def lines(record: Record) -> list[str]:
    """The summary's first lines: one for each structure that changed, and one for the others."""
    told, unchanged = [], []
    for structure, (subject, value) in _STRUCTURES.items():
        rows = [own for own in _rows(record) if own["structure"] == structure]
        if not rows or rows[0]["change"] == "untested":
            continue
        whole, *parts = rows
        if whole["change"] != "none":
            who = subject or f"the {whole['n']:,} {structure} are"
            size = f"{size_in_words(whole, record)}; {value} {_values(whole, 'value', record)}"
            change = f"{who} {verdict(whole['change'], record)} ({size})."
            told.append(change + _parts(parts, record))
        elif differing := _parts(parts, record):
            told.append(f"{label(whole)} changed only in part {direction(record)}.{differing}")
        else:
            doubt = " (too small or unsure for a call)" * (whole["low"] * whole["high"] > 0)
            unchanged.append(f"{label(whole)} {_interval(whole, record)}{doubt}")
    if unchanged:
        intervals = f"with 95% intervals{_extent(record)}: {'; '.join(unchanged)}"
        told.append(f"no significant change, {intervals}.")
    return [f"Overall: {line}" for line in told]


def label(row: Row) -> str:
    """Such as "loops, 200 kb to 500 kb"."""
    name = "loop size" if row["structure"] == "decay" else row["structure"]
    return name if row["subset"] == ALL else f"{name}, {row['subset']}"


def changed(record: Record) -> list[str]:
    """Phrases for the report's first sentence."""
    called = dict.fromkeys(x["structure"] for x in _rows(record) if x["change"] not in UNCHANGED)
    return ["the size of the loops" if x == "decay" else f"the strength of the {x}" for x in called]


def _rows(record: Record) -> list[Row]:
    return (findings(record, OVERALL.owner) or {}).get("rows", [])


def _interval(row: Row, record: Record) -> str:
    return " to ".join(_percent(slope_range(record) * row[end]) for end in ("low", "high"))


def _values(row: Row, prefix: str, record: Record) -> str:
    first, last = (
        format_bp(float(f"{x:.2g}")) if row.get("structure") == "decay" else f"{x:.2f}"
        for x in (row[f"{prefix}_{role}"] for role in ROLES)
    )
    if "term" not in record:
        return f"{first} to {last}"
    return f"{first} in {side_name(record['reference'])}, {last} in {side_name(record['test'])}"


def _parts(rows: list[Row], record: Record) -> str:
    """The subsets that changed most, and the one that surely changed least."""
    tested = sorted((x for x in rows if x["change"] != "untested"), key=lambda x: -abs(x["log2fc"]))
    if not (called := [own for own in tested if own["change"] != "none"]):
        return ""
    whole = slope_range(record)
    most, least = called[0], min(tested, key=lambda own: max(-own["low"], own["high"]))
    text = f" Most: {most['subset']} ({_percent(whole * most['log2fc'])})"
    if least["high"] < most["low"] or least["low"] > most["high"]:
        text += f"; least: {least['subset']} ({_percent(whole * least['log2fc'])})"
    return f"{text}."

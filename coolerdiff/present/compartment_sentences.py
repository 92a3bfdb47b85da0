"""What the summary and the report say of compartments."""

from typing import Any

from coolerdiff.result.record import ROLES, Record, side_name
from coolerdiff.result.tables import COMPARTMENTS, DIFFERS
from coolerdiff.result.wording import some, verdict
from coolerdiff.units import format_bp

CHANGES = {
    "A_to_B": "went from A to B",
    "B_to_A": "went from B to A",
    "more_A": "became more A",
    "more_B": "became more B",
    "switched": "switched",
    "shifted": "shifted",
    DIFFERS: "moved one way and back",
}


def sentence(found: dict[str, Any], record: Record) -> str:
    counts, size = COMPARTMENTS.counted(found), format_bp(found["resolution"])
    changed = sum(counts[word] for word in CHANGES)
    among = f"of {changed + counts['none']:,} bins of {size}"
    kinds = ", ".join(f"{counts[word]:,} {verb}" for word, verb in CHANGES.items() if counts[word])
    bins = f"{changed:,} {among} changed ({kinds})" if changed else f"none {among} changed"
    if not changed + counts["none"]:
        bins = "no bin could be tested"
    naming = _naming(found) if counts["switched"] + counts["shifted"] else ""
    rest = found["left_out"]
    unscored = f"No compartments could be scored on {some(rest)}." if rest else ""
    parts = [f"Compartments: {bins}.", _likeness(found, record), *_lacking(found, record)]
    parts += [_strength(found["strength"], record), naming, _flipped(found), unscored]
    return " ".join(filter(None, parts))


def method(found: dict[str, Any]) -> str:
    return (
        "A bin's score is log2 of its long-range contact with A over that with B. All samples are "
        "scored against one eigenvector and brought to the same strength, which is tested apart. "
        "Strength is (AA + BB) / (AB + BA), in the fifth of the bins at either end. "
        + (_naming(found) or f"A is where {found['phasing']} is higher.")
        + f" {_flipped(found)}".rstrip()
        + (" A chromosome needs enough bins and reads, and a plaid." if found["left_out"] else "")
    )


def _likeness(found: dict[str, Any], record: Record) -> str:
    if "sides_correlation" not in found:
        return ""
    whose = "the first and the last level" if "term" in record else "the two sides"
    r = found["sides_correlation"]
    return (
        f"The scores of {whose} have an SD of {found['spread']:.2f} and correlate at "
        f"{r:.{3 if r > 0.99 else 2}f}."
    )


def _lacking(found: dict[str, Any], record: Record) -> list[str]:
    labels = {record[role]["name"]: side_name(record[role]) for role in ROLES}
    return [
        f"There are hardly any compartments on {some(names)} in {labels.get(side, side)}, so bins "
        "are not compared there."
        for side, names in found.get("lacking", {}).items()
    ]


def _flipped(found: dict[str, Any]) -> str:
    return f"The sign is flipped on {some(found['flipped'])}." if found.get("flipped") else ""


def _strength(found: dict[str, Any], record: Record) -> str:
    if found["change"] == "untested":
        return "Their strength could not be measured."
    values = f"{found['strength_reference']:.2f} to {found['strength_test']:.2f}"
    if "term" in record:
        first, last = side_name(record["reference"]), side_name(record["test"])
        values = (
            f"{found['strength_reference']:.2f} in {first}, {found['strength_test']:.2f} in {last}"
        )
    if found["change"] == "none":
        return f"Their strength did not change significantly ({values})."
    return f"Overall they are {verdict(found['change'], record)} (strength {values})."


def _naming(found: dict[str, Any]) -> str:
    """Why A is not told from B, where it is not."""
    if found["phasing"] is None:
        return "To tell A from B, give --phasing-track or --genes."
    if not (names := [name for name, r in found["correlation"].items() if not r]):
        return ""
    return f"A is not told from B on {some(names)}, where {found['phasing']} does not follow them."

"""What a comparison asked, and what its sign means, in words."""

import re
from collections.abc import Sequence
from itertools import takewhile

from coolerdiff.result.record import ROLES, Record, TermRecord, by_distance, side_name
from coolerdiff.result.tables import DIFFERS, DOMAINS, Table

_SHOWN = 4
# Two names of this length fit into a title, or side by side into a legend.
LONGEST_NAME = 26
# What a row that differs is called before a noun.
VARYING = "varying"


def some(names: Sequence[str]) -> str:
    """The first few of these names, and how many more there are."""
    more = f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more


def short(name: str, most: int) -> str:
    """A name, shortened in the middle, since sample names tend to differ at either end."""
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def abbreviations(names: Sequence[str]) -> dict[str, str]:
    """Long names lose the words with which all begin or end, as a pipeline's files have them."""
    if len(names) < 2 or max(map(len, names)) <= LONGEST_NAME:
        return {name: name for name in names}
    words = [re.split(r"(?<=[-_. ])(?=[^-_. ])|(?<=[^-_. ])(?=[-_. ])", name) for name in names]
    head = _shared_length(words)
    tail = _shared_length([own[head:][::-1] for own in words])
    cores = ["".join(own[head : len(own) - tail]).strip("-_. ") for own in words]
    for brief in ([short(core, LONGEST_NAME) for core in cores], cores):
        if all(brief) and len(set(brief)) == len(names):
            return dict(zip(names, brief, strict=True))
    return {name: name for name in names}


def _shared_length(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))


def label_sides(record: Record) -> None:
    """Give a ``label`` to the sides that go by their samples' names, if those are long."""
    brief = abbreviations([name for role in ROLES for name in record[role]["samples"]])
    for side in (record[role] for role in ROLES):
        by_samples = side["name"] in (*ROLES, *side["samples"]) and "column" not in side
        if by_samples and any(brief[name] != name for name in side["samples"]):
            label = side_name({"name": ROLES[0], "samples": [brief[x] for x in side["samples"]]})
            first, more = brief[side["samples"][0]], len(side["samples"]) - 1
            side["label"] = f"{first} and {more} more" if more and len(label) > 40 else label


def calling_rule(record: Record) -> str:
    """What hicdiff asks of a call."""
    settings = record["settings"]
    least = settings["min_lfc"]
    size = "twice its standard deviation on that chromosome" if least is None else f"{least:g}"
    return (
        f"Calls have p < {settings['alpha']:g} and an absolute log2 fold change of at least {size}"
    )


def least_changes(record: Record) -> str:
    """What ``--min-lfc`` asks of a call, unless :func:`calling_rule` says it."""
    settings = record["settings"]
    if not (limits := settings["min_lfc"]) or settings["method"] == "hicdiff":
        return ""
    if isinstance(limits, dict):
        sizes = ", ".join(f"{size:g} for {name}" for name, size in limits.items())
    else:
        sizes = f"{limits:g}"
    return f"A call also needs a log2 change beyond {sizes}, and a smaller one reads as no change."


def title_in_order(record: Record) -> str:
    """A title that names the reference first, for maps that stand in that order."""
    if "term" in record:
        return title(record)
    return f"From {side_name(record['reference'])} to {side_name(record['test'])}"


def title(record: Record) -> str:
    """Such as "batch 2 against batch 1", or "Slope over day"."""
    term = record.get("term")
    if term is None:
        return f"{side_name(record['test'])} against {side_name(record['reference'])}"
    columns = " and ".join(term["columns"])
    return {
        "difference": f"Any difference among the {len(term['levels'])} levels of {columns}",
        "slope": f"Slope over {columns}",
        "interaction": f"Interaction of {columns}",
    }[term["kind"]]


def direction(record: Record) -> str:
    """What follows a word such as "gained" or "stronger": "in condition ko", "as day rises"."""
    term = record.get("term")
    if term is None or (term["kind"] == "difference" and len(term["levels"]) == 2):
        return f"in {side_name(record['test'])}"
    columns = " and ".join(term["columns"])
    return {
        "difference": f"relative to {side_name(record['reference'])}",
        "slope": f"as {columns} rises",
        "interaction": f"in the interaction of {columns}",
    }[term["kind"]]


def can_turn(record: Record) -> bool:
    """Whether the test is of any difference among three or more levels, with its effect the main
    move. Up to format 2, that was the largest difference.
    """
    term = record.get("term")
    among = term is not None and term["kind"] == "difference" and len(term["levels"]) > 2
    return among and record["format_version"] > 2


def verdict(change: str, record: Record) -> str:
    """What follows "is": "stronger in condition ko"."""
    if change == DIFFERS:
        return f"both up and down across the levels of {record['term']['columns'][0]}"
    return f"{change} {direction(record)}"


def described(change: str, noun: str) -> str:
    """Such as "weaker boundary"."""
    return f"{VARYING if change == DIFFERS else change} {noun}"


def ratio(record: Record) -> str:
    """What ``log2fc`` is the logarithm of."""
    term = record.get("term")
    if term is None or (term["kind"] == "difference" and len(term["levels"]) == 2):
        return "test / reference"
    return {
        "difference": "later / earlier level" if can_turn(record) else "largest ratio",
        "slope": f"fold change per unit of {term['columns'][0]}",
        "interaction": "ratio of ratios" + _per_unit(record),
    }[term["kind"]]


def quantity(record: Record) -> str:
    """What ``log2fc`` holds, as the label of an axis."""
    if "term" not in record or record["term"]["kind"] == "difference":
        return f"log2({ratio(record)})"
    return f"log2 {_change(record)}{_per_unit(record)}"


def measured(record: Record, table: Table) -> str:
    """What changed, in words. Up to format 2, a domain was tested by its sum."""
    return "contact" if table is DOMAINS and record["format_version"] < 3 else table.quantity


def effect_heading(record: Record, table: Table) -> str:
    """What a table's effect holds, with its unit."""
    if table.effect == "log2fc":
        return quantity(record)
    order = ", later less earlier level" * can_turn(record)
    sense = " (lower is stronger)" * (table.words[1] == "stronger")
    return f"{_change(record)} in {table.quantity}{_per_unit(record)}{order}{sense}"


def _change(record: Record) -> str:
    interaction = "term" in record and record["term"]["kind"] == "interaction"
    return "difference of differences" if interaction else "change"


def _per_unit(record: Record) -> str:
    columns = record["term"]["columns"] if "term" in record else []
    numeric = [name for name in columns if record["columns"][name]["read_as"] == "numbers"]
    return f" per unit of {' and '.join(numeric)}" * bool(numeric)


def meaning(record: Record) -> str:
    """What the effect is, and what gained means, in whole sentences."""
    term = record.get("term")
    if term is None or (term["kind"] == "difference" and len(term["levels"]) == 2):
        reference, test = side_name(record["reference"]), side_name(record["test"])
        return f"Gained means more contact in {test} than in {reference}."
    column = term["columns"][0]
    if can_turn(record):
        return (
            "The effect is a row's main move between two levels, the later less the earlier. "
            f"Gained means more contact in {side_name(record['test'])} than in "
            f"{side_name(record['reference'])}, and a row that both rose and fell differs."
        )
    if term["kind"] == "difference":
        return (
            "The effect is the largest difference between two levels. Gained means more contact "
            f"than in {side_name(record['reference'])}, at the level that differs most from it."
        )
    if term["kind"] == "slope":
        return (
            f"The effect is the change per unit of {column}. Gained means more contact as "
            f"{column} rises."
        )
    steps = [_step(record, term, k) for k in range(len(term["columns"]))]
    return (
        "The effect is a difference of differences. Gained means that the change in contact "
        f"{steps[-1]} becomes more positive {', and more so '.join(steps[-2::-1])}."
    )


def _step(record: Record, term: TermRecord, k: int) -> str:
    column = term["columns"][k]
    if record["columns"][column]["read_as"] == "numbers":
        return f"per unit of {column}"
    levels = record["columns"][column]["levels"]
    if len(levels) == 2:
        return f"from {column} {levels[0]} to {levels[1]}"
    return f"from {column} {levels[0]} to another level"


def relative_to(record: Record) -> str:
    """What the normalization has made every gain relative to."""
    return "A gain is relative to other contacts at the same distance." * by_distance(record)


def without_replicates(record: Record) -> str:
    """What a call stands for if there is one map per condition."""
    if record["settings"]["method"] != "count":
        return "Without replicates, a call describes these libraries, not the conditions."
    return (
        "Without replicates, the FDR covers the noise within these libraries, but not the "
        "variation between cultures or donors, so a call may not hold for the conditions."
    )

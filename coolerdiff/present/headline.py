"""The report's first sentence: what changed, over all analyses and resolutions."""

from coolerdiff.present import overall
from coolerdiff.present.sentences import found
from coolerdiff.result.record import Record, findings
from coolerdiff.result.tables import REGIONS, TABLES, Table


def what_changed(record: Record) -> list[str]:
    """Phrases such as "12 loops", those about the whole first. Empty only if nothing changed."""
    joined = (findings(record, "rearrangements") or {}).get("strongest", [])
    counts = [(table.nouns, _changed(record, table)) for table in TABLES.values() if table.effect]
    wholes = [*overall.changed(record), *(x[0] for x, n in counts if n and len(x) == 1)]
    return [
        *dict.fromkeys(wholes),
        *["copy number"] * bool((findings(record, "copy_number") or {}).get("segments")),
        *["a likely translocation"] * any(own["side"] != "both" for own in joined),
        *(f"{n:,} {nouns[n > 1]}" for nouns, n in counts if n and len(nouns) > 1),
    ]


def was_tested(record: Record) -> bool:
    """Whether anything was tested and found unchanged, in a result without a change."""
    counts = (own for table in TABLES.values() if table.effect for own in _counts(record, table))
    zooms = record["resolutions"].values()
    return any(own["tested"] for own in zooms) or any(own["none"] for own in counts)


def _counts(record: Record, table: Table) -> list[dict[str, int]]:
    """The leading resolution comes first."""
    sizes = [None, *map(int, record["resolutions"])] if table.by_resolution else [None]
    if table is REGIONS:
        return [{"changed": found(record, table, size)["regions"], "none": 0} for size in sizes]
    return [table.counted(found(record, table, size)) for size in sizes]


def _changed(record: Record, table: Table) -> int:
    """The leading resolution speaks for the others, unless it found nothing."""
    return next(filter(None, (sum(n.values()) - n["none"] for n in _counts(record, table))), 0)

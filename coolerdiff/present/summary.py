"""The closing summary of a run, as text."""

from coolerdiff.present import sentences
from coolerdiff.result import wording
from coolerdiff.result.design import heading, sheet_notes
from coolerdiff.result.record import Record, n_calls, other_warnings
from coolerdiff.result.tables import DIFFERS, TABLES
from coolerdiff.units import format_bp


def summarize(record: Record) -> str:
    """From the ``run.json`` of a comparison."""
    lines = [f"! {line}" for line in record.get("sample_warnings", [])]
    lines += [""] if lines else []
    sense = " ".join(filter(None, [wording.meaning(record), wording.relative_to(record)]))
    lines += [*heading(record), sense, _rule(record), ""]
    if found := finding_lines(record):
        lines += [*(f"* {line}" for line in found), ""]
    turning = any(DIFFERS in own for own in record["resolutions"].values())
    counts = ["tested", "gained", "lost", *[DIFFERS] * turning, "regions"]
    rows = [["resolution", *counts, "enough reads to", ""]]
    for key, zoom in record["resolutions"].items():
        leads = int(key) == record["leading_resolution"] and len(record["resolutions"]) > 1
        rows.append(
            [
                format_bp(int(key)),
                *(f"{zoom.get(name):,}" for name in counts),
                format_bp(zoom["enough_reads_to"]) if zoom["enough_reads_to"] else "-",
                "<- most calls" if leads and n_calls(zoom) else "",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if "pixels" in record["settings"].get("analyses", ["pixels"]):
        lines += ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
    notes = [*sheet_notes(record), *record.get("input_notes", [])]
    notes += [*skipped(record), *other_warnings(record)]
    if not record["replicated"]:
        notes.append(wording.without_replicates(record))
    return "\n".join([*lines, "", *(f"- {note}" for note in notes)]).rstrip()


def finding_lines(record: Record) -> list[str]:
    """What each analysis found, and then why any was skipped."""
    skips = [
        f"The analysis of {name} was skipped: {own['skipped']}."
        for name, own in record.get("analyses", {}).items()
        if "skipped" in own
    ]
    lines = [line for table in TABLES.values() for line in sentences.lines(record, table)]
    return lines + sentences.patterns(record) + skips


def skipped(record: Record) -> list[str]:
    """One line for each reason, with the finest resolution at which a region met it."""
    first: dict[str, tuple[str, int]] = {}
    for key, zoom in record["resolutions"].items():
        for name, reason in zoom["skipped"].items():
            first.setdefault(name, (reason, int(key)))
    finest = min(map(int, record["resolutions"]))
    by_reason: dict[str, list[str]] = {}
    for name, (reason, size) in first.items():
        label = name if size == finest else f"{name} (at {format_bp(size)})"
        by_reason.setdefault(reason, []).append(label)
    return [
        f"Skipped, with {reason}: {wording.some(names)}." for reason, names in by_reason.items()
    ]


def _rule(record: Record) -> str:
    settings = record["settings"]
    if settings["method"] == "hicdiff":
        return f"{wording.calling_rule(record)}, by hicdiff, which controls no FDR."
    rule = f"Calls are at an FDR of {settings['fdr']:g} by the method {settings['method']}."
    return f"{rule} {wording.least_changes(record)}".rstrip()

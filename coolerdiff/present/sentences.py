"""What the summary and the report say of each table."""

from collections.abc import Callable
from typing import Any

import numpy as np

from coolerdiff.present import compartment_sentences, overall
from coolerdiff.present.sizes import fold, sizes
from coolerdiff.result.files import File
from coolerdiff.result.record import ROLES, Record, findings, side_name, slope_range
from coolerdiff.result.tables import (
    COMPARTMENTS,
    COPY_NUMBER,
    DIFFERS,
    FEATURES,
    NO_PATTERN,
    OVERALL,
    PIXELS,
    REARRANGEMENTS,
    REGIONS,
    TABLES,
    TRANS,
    Table,
)
from coolerdiff.result.wording import can_turn, direction
from coolerdiff.units import format_bp

Found = dict[str, Any]
# A change that equal background shrinks by more than this, in log2, is quoted both ways.
_NOTABLE = 0.2
_COVERAGE_NAMED, _FEW_GENES = 4, 10
_WITH_PATTERNS = (
    "compartments",
    "boundaries",
    "domains",
    "loops",
    "stripes",
    "regions",
    "features",
)


def found(record: Record, table: Table, resolution: int | None = None) -> Found:
    """The findings of the table's owner, by default at the leading resolution; or nothing."""
    if not table.by_resolution:
        return findings(record, table.owner) or {}
    size = resolution or record["leading_resolution"]
    return {**record["resolutions"][str(size)], "resolution": size}


def lines(record: Record, table: Table, resolution: int | None = None) -> list[str]:
    """The table's lines in the summary. Of features, those of each resolution, or of one."""
    if table is OVERALL:
        return overall.lines(record)
    every = table is FEATURES and not resolution
    each = [found(record, table, int(x)) for x in record["resolutions"]] if every else []
    texts = []
    for own in filter(None, each or [found(record, table, resolution)]):
        if counts := _counts(own, table, record):
            parts = counts, _turned(own, table), sizes(own, table, record)
            texts.append(" ".join(filter(None, parts)))
    return texts


def patterns(record: Record) -> list[str]:
    """The commonest pattern of each table, at the leading resolution."""
    first: dict[str, str] = {}
    for row in record.get("patterns", []):
        table = TABLES[row["table"]]
        leads = not table.by_resolution or row["resolution"] == record["leading_resolution"]
        if leads and table.name in _WITH_PATTERNS and row["pattern"] != NO_PATTERN:
            first.setdefault(table.name, f"{row['pattern']} ({row['n']:,} {table.nouns[-1]})")
    text = f"Patterns: the commonest are {', '.join(first.values())}. {File.PATTERNS} has all."
    return [text] * bool(first)


def _turned(own: Found, table: Table) -> str:
    n = own.get("regions_differ") if table is REGIONS else table.counted(own)[DIFFERS]
    told = table.has_places and table.effect and table is not COMPARTMENTS
    return f"Another {n:,} both rose and fell." if n and told else ""


def _counts(own: Found, table: Table, record: Record) -> str:
    if table.name in _SENTENCES:
        return _SENTENCES[table.name](own, record)
    if table.sentence and not own["found"]:
        return f"No {table.nouns[-1]} were found at {format_bp(own['resolution'])}."
    return table.sentence and f"{table.title}: {filled(table.sentence, own, record)}"


def method(record: Record, table: Table) -> str:
    own = found(record, table)
    if table.name == "compartments":
        return compartment_sentences.method(own)
    return filled(table.method, own, record)


class _Length(int):
    """A number that the format ``bp`` shows as a length."""

    def __format__(self, spec: str) -> str:
        return format_bp(int(self)) if spec == "bp" else super().__format__(spec)


def filled(text: str, own: Found, record: Record) -> str:
    values = {name: _Length(x) if isinstance(x, int) else x for name, x in own.items()}
    size = format_bp(own.get("resolution") or 0)
    return text.format_map(values | {"size": size, "direction": direction(record)})


def _decay(own: Found, record: Record) -> str:
    term, text = record.get("term"), "no distance gained or lost contacts significantly"
    whole = slope_range(record)
    if own["largest"]:
        text = "contacts " + ", and those ".join(_band(band, whole) for band in own["largest"])
        if term:
            when = "between two levels" if can_turn(record) else direction(record)
            text += f", {when}" + " over the whole range" * (whole != 1)
    reference, test = own["trans_share"].values()
    first, last = ("first level", "last") if term else ("reference", "test")
    trans = f" Trans reads make up {reference:.0%} of the {first} and {test:.0%} of the {last}."
    aside = _set_aside(own["set_aside"], whole) if own.get("set_aside") else ""
    return f"Decay: {text}.{aside}{trans if reference or test else ''}"


def _set_aside(bands: dict[str, Any], whole: float) -> str:
    near, far = (_about(bands[name]) for name in ("dist_min", "dist_max"))
    verb = "rose" if bands["log2fc"] > 0 else "fell"
    return (
        f" Contacts at {near} to {far} {verb} up to {fold(whole * abs(bands['log2fc']))}, "
        "but were not called, since unequal random ligation could explain that."
    )


def _band(band: dict[str, float], whole: float) -> str:
    size, safe = (whole * abs(band[name]) for name in ("log2fc", "equal_background"))
    verb = "rose" if band["log2fc"] > 0 else "fell"
    text = f"at {_about(band['distance'])} {verb} {fold(size)}"
    return text if size - safe < _NOTABLE else f"{text} ({fold(safe)} at equal background)"


def _about(length: float) -> str:
    return format_bp(float(f"{length:.2g}"))


def _domains(n: Found, record: Record) -> str:
    source = "that you gave" if n["given"] else "between the boundaries"
    size = format_bp(n["resolution"])
    untested = f"; {n['untested']:,} could not be tested at {size}" if n["untested"] else ""
    return bool(n["found"]) * (
        f"Domains: of {n['found']:,} {source}, {n['gained']:,} gained and {n['lost']:,} lost "
        f"strength {direction(record)}{untested}."
    )


def _domain_changes(n: Found, record: Record) -> str:
    return bool(n["found"]) * (
        f"Domain changes: {n['merged']:,} merged, {n['split']:,} split and {n['shifted']:,} had a "
        f"boundary shifted {direction(record)}."
    )


def _sites(own: Found, record: Record) -> str:
    first = [f"{x['chrom']}:{x['start']:,}-{x['end']:,} ({x['what']})" for x in own["first"]]
    return bool(first) * f"Sites: {own['found']:,} changed, led by {' and '.join(first)}."


def _regions(own: Found, record: Record) -> str:
    if not own["regions"] or (gained := own.get("regions_gained")) is None:
        return ""
    lost = own["regions"] - gained - own.get("regions_differ", 0)
    return (
        f"Regions: at {format_bp(own['resolution'])}, {gained:,} gained and "
        f"{lost:,} lost contact {direction(record)}."
    )


def _pixels(own: Found, record: Record) -> str:
    return bool(own.get(PIXELS.sizes)) * (
        f"Pixels: at {format_bp(own['resolution'])}, {own['gained']:,} gained and "
        f"{own['lost']:,} lost contact {direction(record)}."
    )


def _features(own: Found, _: Record) -> str:
    if not (n := own.get("features")):
        return ""
    return (
        f"Features at {format_bp(own['resolution'])}: {n['gained']:,} gained, {n['lost']:,} lost, "
        f"{n['none']:,} not called, {n['untested']:,} untested."
    )


def _trans(own: Found, record: Record) -> str:
    n, pairs = sum(TRANS.counted(own).values()), own["pairs"]
    what = f"pairs of {format_bp(own['resolution'])} bins"
    if not n:
        text = "Trans: no pair of bins could be tested."
    elif n == own["none"]:
        text = f"Trans: none of {n:,} {what} changed."
    else:
        text = (
            f"Trans: of {n:,} {what}, {own['gained']:,} gained and {own['lost']:,} lost "
            f"contact {direction(record)}."
        )
    for best in own["strongest"]:
        changed = pairs["gained"] + pairs["lost"] + pairs.get(DIFFERS, 0)
        text += (
            f" {changed:,} of {changed + pairs['none']:,} pairs of chromosomes changed, "
            f"most of all {best['chrom1']} with {best['chrom2']} ({best['change']})."
        )
    return text


def _some_of(parts: list[str], total: int, table: Table) -> str:
    more = total - len(parts)
    return "; ".join(parts + [f"{table.file} lists {more:,} more"] * bool(more))


def _copy_number(own: Found, record: Record) -> str:
    parts = _some_of([_segment(x, record) for x in own["longest"]], own["segments"], COPY_NUMBER)
    copies = parts and f"Copy number: {parts}. This is not counted as a change in folding."
    return " ".join(filter(None, [copies, _coverage(own, record)]))


def _coverage(own: Found, record: Record) -> str:
    if not (named := own.get("coverage", [])[:_COVERAGE_NAMED]):
        return ""
    parts = [f"{2 ** x['log2_ratio']:.2g} times the reads on {_place(x, record)}" for x in named]
    more = own["coverage_segments"] - len(named)
    return (
        f"Coverage: {side_name(record['test'])} has {'; '.join(parts)}"
        + f"; and {more:,} more {'differs' if more == 1 else 'differ'}" * bool(more)
        + ". The maps cannot tell whether visibility or copy number is the cause. "
        "The normalization took it out."
    )


def _place(segment: Found, record: Record) -> str:
    chrom, start, end = (segment[key] for key in ("chrom", "start", "end"))
    if end - start < record["chromosomes"][chrom]:
        return f"{chrom}:{start:,}-{end:,}"
    return f"chromosome {chrom}" if chrom.isdigit() else chrom


def _segment(segment: Found, record: Record) -> str:
    """JSON keeps an infinite ratio as null."""
    place, ratio = _place(segment, record), segment["log2_ratio"]
    if ratio is None or np.isinf(ratio):
        lacking = record["reference"] if segment["gained"] else record["test"]
        return f"{place} is absent in {side_name(lacking)}"
    return (
        f"{place} seems to have {2**ratio:.2g} times as many copies in {side_name(record['test'])}"
    )


def _rearrangements(own: Found, record: Record) -> str:
    sides = {role: f"in {side_name(record[role])}" for role in ROLES} | {"both": "on both sides"}
    parts = [
        f"{row['chrom1']}:{row['start1']:,} with {row['chrom2']}:{row['start2']:,} "
        + sides.get(row["side"], f"in {row['found_in']}")
        for row in own["strongest"]
    ]
    listed = _some_of(parts, own["translocations"], REARRANGEMENTS)
    return listed and f"Likely translocations: {listed}."


def _genes(own: Found, record: Record) -> str:
    if "loci" not in own:  # Format 2 did not test genes.
        led = f", led by {', '.join(own['first'])}" * bool(own["first"])
        return (
            f"Genes: {own['changed']:,} of {own['genes']:,} have a change at their promoter{led}."
        )
    if not (tested := own["changed"] + own["none"]):
        return f"Genes: none of the {own['genes']:,} promoters could be tested."
    n, first = own["changed"], "; ".join(map(_locus, own["first_loci"]))
    if not n:
        parts = [f"Genes: no large change was found at the {tested:,} tested promoters."]
    elif n == 1:
        parts = [f"Genes: 1 of {tested:,} has a large change at its promoter: {first}."]
    else:
        loci = "1 locus:" if own["loci"] == 1 else f"{own['loci']:,} loci, led by"
        parts = [
            f"Genes: {n:,} of {tested:,} have a large change at their promoter.",
            f"They lie in {loci} {first}.",
        ]
    if 0 < own["lesser"] <= max(tested / 5, _FEW_GENES):  # Of most genes, that would say nothing.
        which = " more" if n else f", led by {', '.join(own['first'])}"
        parts.append(f"A smaller or less certain change lies at {own['lesser']:,}{which}.")
    if own["untested"]:
        parts.append(f"Another {own['untested']:,} could not be tested.")
    return " ".join(parts)


def _locus(own: Found) -> str:
    more = f" and {own['n_genes'] - 1:,} more" * (own["n_genes"] > 1)
    place = f"{own['chrom']}:{own['start'] / 1e6:.9g}M-{own['end'] / 1e6:.9g}M"
    return f"{own['lead_gene']}{more} ({place}, {own['what'].partition(';')[0]})"


# For the tables whose sentence is no mere template. An empty one is left out.
_SENTENCES: dict[str, Callable[[Found, Record], str]] = {
    "decay": _decay,
    "compartments": compartment_sentences.sentence,
    "domains": _domains,
    "domain_changes": _domain_changes,
    "sites": _sites,
    "regions": _regions,
    "pixels": _pixels,
    "features": _features,
    "trans": _trans,
    "copy_number": _copy_number,
    "rearrangements": _rearrangements,
    "genes": _genes,
}

"""The content of ``run.json``. docs/outputs.md says what each key means."""

from typing import Any, Literal, NotRequired, TypedDict

FORMAT_VERSION = 3
Role = Literal["reference", "test"]
ROLES: tuple[Role, Role] = ("reference", "test")
_NAMED = 3


class Side(TypedDict):
    """A level of a sheet has the ``stem`` of its files' names, and its ``column`` if it has one.

    A side whose samples have long names has a shorter ``label``.
    """

    name: str
    samples: list[str]
    column: NotRequired[str]
    stem: NotRequired[str]
    label: NotRequired[str]


class ColumnRecord(TypedDict):
    read_as: str
    levels: list[str]
    guessed: bool


class TermRecord(TypedDict):
    """For each level, ``parts`` gives the level of each column that it combines, and ``positions``
    its place along the last column. ``span`` is the product of the numeric columns' ranges.
    """

    kind: str
    columns: list[str]
    levels: list[Side]
    parts: list[list[str]]
    positions: list[float]
    span: float


class SampleRecord(TypedDict):
    name: str
    path: str
    cis_reads: float
    trans_reads: float
    covariates: dict[str, str]
    stored_pixels: list[int]
    summed: NotRequired[list[str]]
    baits: NotRequired[int]
    log2_decay: NotRequired[list[float]]


class ZoomRecord(TypedDict, total=False):
    """One resolution. The keys after the first two are those of a comparison."""

    fitted: list[dict[str, Any]]
    skipped: dict[str, str]
    tested: int
    gained: int
    lost: int
    differs: int
    regions: int
    regions_gained: int
    regions_differ: int
    hot_pixels: int
    duplication: float
    pixel_cv: float
    pooled: bool
    closer_to: dict[str, str]
    p_histogram: list[int]
    bin_runs: list[dict[str, Any]]
    enough_reads_to: int
    excess_background: float
    removed: dict[str, int]
    features: dict[str, int]


class Record(TypedDict, total=False):
    """The keys from ``reference`` on are those of a comparison, from ``fdr`` on of capture Hi-C."""

    format_version: int
    kind: str
    command: str
    versions: dict[str, str]
    samples: list[SampleRecord]
    settings: dict[str, Any]
    chromosomes: dict[str, int]
    chromosomes_left_out: dict[str, list[str]]
    viewed_chromosomes: list[str]
    chromosome_aliases: dict[str, str]
    stored_resolution: int
    input_notes: list[str]
    resolutions: dict[str, ZoomRecord]
    contrasts: list[str]
    question: dict[str, Any]
    maps: dict[str, list[str]]
    assumed: dict[str, dict[str, Any]]
    reference: Side
    test: Side
    design: str | None
    term: TermRecord
    columns: dict[str, ColumnRecord]
    not_compared: list[str]
    not_read: list[str]
    commented_out: list[str]
    replicated: bool
    random_pools: list[str]
    duplication: float
    leading_resolution: int
    failed_samples: dict[str, int]
    sample_warnings: list[str]
    map_warnings: list[str]
    warnings: list[str]
    analyses: dict[str, dict[str, Any]]
    patterns: list[dict[str, Any]]
    fdr: float
    peaks: dict[str, Any]
    baits: dict[str, int]
    decay_distances: list[float]


def side_name(side: Side, in_full: bool = False) -> str:
    """A side's name, or its samples if the user gave it none. ``in_full`` gives both."""
    name, samples = side["name"], side["samples"]
    if "label" in side and not in_full:
        return side["label"]
    if name not in ROLES or "column" in side:
        named = f"{side['column']} {name}" if "column" in side else name
        return f"{named} ({', '.join(samples)})" if in_full and samples != [name] else named
    if in_full or len(samples) <= _NAMED:
        return ", ".join(samples)
    return f"{samples[0]} and {len(samples) - 1} more"


def n_calls(zoom: ZoomRecord) -> int:
    """The pixels that changed in any way."""
    return zoom["gained"] + zoom["lost"] + zoom.get("differs", 0)


def slope_range(record: Record) -> float:
    """What makes a slope a change over its column's whole range. For other effects it is 1."""
    return record["term"]["span"] if "term" in record else 1.0


def by_distance(record: Record) -> bool:
    """Whether the samples' difference in decay was taken out of the changes."""
    return record["settings"]["normalize"] in ("joint", "distance")


def findings(record: Record, analysis: str) -> dict[str, Any] | None:
    """What an analysis found, or None if it was skipped or not asked for."""
    own = record.get("analyses", {}).get(analysis)
    return None if own is None or "skipped" in own else own


def closer_to(record: Record) -> dict[str, str]:
    """The samples that resemble another group more than their own, at any resolution."""
    zooms = record["resolutions"].values()
    return {name: group for own in zooms for name, group in own.get("closer_to", {}).items()}


def other_warnings(record: Record) -> list[str]:
    """The warnings that are not about single samples."""
    return [line for line in record["warnings"] if line not in record.get("sample_warnings", [])]

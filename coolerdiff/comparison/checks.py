"""What looks wrong with the data, in plain words."""

from typing import Any

from coolerdiff.normalization.background import NOTABLE
from coolerdiff.plan.inputs import Inputs, enough_reads
from coolerdiff.plan.resolutions import better_resolution
from coolerdiff.result.record import LevelRecord, Record, side_name
from coolerdiff.result.wording import some
from coolerdiff.settings import Settings
from coolerdiff.units import format_bp

_NOTABLE_DUPLICATION = 1.3
# A resolution whose tests end before this diagonal sees little more than the diagonal itself.
_USEFUL_REACH = 5


def left_out(record: Record) -> list[str]:
    names = list(dict.fromkeys(n for own in record["chromosomes_left_out"].values() for n in own))
    return [f"Left out, because not every sample has them: {some(names)}."] if names else []


def find_warnings(record: Record, inputs: Inputs) -> list[str]:
    leading = record["resolutions"][str(record["leading_resolution"])]
    return [
        *left_out(record),
        *_sparse(record, inputs),
        *_duplicates(record["duplication"]),
        *_background(record, leading["excess_background"]),
        *_lost_bins(leading["bin_runs"]),
        *_unconverged(record),
    ]


def _sparse(record: Record, inputs: Inputs) -> list[str]:
    settings, samples = inputs.settings, inputs.experiment.samples
    levels = {int(key): level for key, level in record["resolutions"].items()}
    sparse = [size for size, level in levels.items() if _lacks_reads(level, size, settings)]
    if not sparse or not inputs.asks_for("pixels"):
        return []
    better = better_resolution(samples, inputs.genome, sparse[-1], enough_reads(settings))
    advice = f"use {format_bp(better)} (-r {better})" if better else "no coarser one has enough"
    return [f"Too sparse to test much at {some(list(map(format_bp, sparse)))}: {advice}."]


def _lacks_reads(level: LevelRecord, size: int, settings: Settings) -> bool:
    """Whether tests end early for want of reads, and not for --max-dist or short regions."""
    useful = _USEFUL_REACH
    if settings.max_dist:
        if settings.max_dist // size < settings.ignore_diags:
            return False
        useful = min(useful, settings.max_dist // size)
    has_room = any(r["bins"][1] - r["bins"][0] > 2 * _USEFUL_REACH for r in level["fitted"])
    starved = level["tested"] == 0 and any("reads" in why for why in level["skipped"].values())
    return level["enough_reads_to"] < useful * size and (has_room or starved)


def _duplicates(duplication: float) -> list[str]:
    if duplication < _NOTABLE_DUPLICATION:
        return []
    return [
        f"Counts vary {duplication:.1f} times as much as independent reads would, so a library "
        "probably holds duplicate reads. The test allows for this, at some cost in power."
    ]


def _background(record: Record, excess: float) -> list[str]:
    if abs(excess) < NOTABLE / 2:
        return []
    noisy = side_name(record["test" if excess > 0 else "reference"])
    return [
        f"Unequal background: {noisy} seems to have more random ligations, by about "
        f"{abs(excess):.0%} of its cis reads. Fold changes and maps are corrected for this, "
        "but weak contacts are harder to test."
    ]


def _lost_bins(runs: list[dict[str, Any]]) -> list[str]:
    meanings = {
        "empty": "Nearly empty in {} only, as after a deletion, and so not tested: {}.",
        "fewer": "Far fewer reads in {} at all distances, as after a change in copy number. The "
        "normalization took this out: {}.",
    }
    places: dict[tuple[str, str], list[str]] = {}
    for run in sorted(runs, key=lambda run: run["start"] - run["end"]):
        place = f"{run['chrom']}:{run['start']:,}-{run['end']:,}"
        places.setdefault((run["reads"], run["side"]), []).append(place)
    return [meanings[kind].format(side, some(own)) for (kind, side), own in sorted(places.items())]


def _unconverged(record: Record) -> list[str]:
    names = [
        f"{region['name']} at {format_bp(int(key))}"
        for key, level in record["resolutions"].items()
        for region in level["fitted"]
        if not region["converged"] and level["tested"]
    ]
    return [f"The normalization did not converge on {some(names)}."] if names else []

"""What looks wrong with the data, in plain words."""

import math
from typing import Any

from coolerdiff.experiment.samples import Genome
from coolerdiff.normalization.background import NOTABLE
from coolerdiff.plan.inputs import Inputs, enough_reads
from coolerdiff.plan.resolutions import better_resolution
from coolerdiff.result.files import File
from coolerdiff.result.record import Record, ZoomRecord, closer_to, findings, side_name
from coolerdiff.result.tables import TABLES
from coolerdiff.result.wording import some
from coolerdiff.settings import Settings
from coolerdiff.stats.noise import CLUMPED
from coolerdiff.units import format_bp

# Twice what replicates of bulk Hi-C vary by.
_NOTABLE_CV = 0.15
# A resolution whose tests end before this diagonal sees little more than the diagonal itself.
_USEFUL_REACH = 5
# Any second look at a test costs a few calls at the edge of significance.
_NOTABLE_CALLS = 5


def left_out(record: Record) -> list[str]:
    names = list(dict.fromkeys(n for own in record["chromosomes_left_out"].values() for n in own))
    return [f"Left out, because not every sample has them: {some(names)}."] if names else []


def sample_warnings(record: Record) -> list[str]:
    """What is wrong with single samples. These lines lead the summary and the report."""
    lines = [
        f"{name} was left out: it has only {reads:,} reads, far fewer than the other samples."
        for name, reads in record["failed_samples"].items()
    ]
    by_group: dict[str, list[str]] = {}
    for name, group in closer_to(record).items():
        by_group.setdefault(group, []).append(name)
    for group, names in by_group.items():
        verb, own = ("is", "its") if len(names) == 1 else ("are", "their")
        other = f"the samples of {group}" if "term" in record else f"the other side ({group})"
        lines.append(
            f"{some(names)} {verb} closer to {other} than to {own} own. Check the labels, and "
            "whether the design lacks a batch: as it stands, real differences count as noise."
        )
    return lines


def map_warnings(record: Record, inputs: Inputs) -> list[str]:
    """Those that take a look at the maps. They hold for any contrast."""
    return [
        *left_out(record),
        *_cut_short(inputs.genome),
        *_cut_at_a_distance(record),
        *_circles(record, inputs.settings),
        *_sparse(record, inputs),
    ]


def find_warnings(record: Record) -> list[str]:
    leading = record["resolutions"][str(record["leading_resolution"])]
    return [
        *record["sample_warnings"],
        *record["map_warnings"],
        *_partly_used(record),
        *_noise(record),
        *_hot_pixels(record),
        *_background(record, leading["excess_background"]),
        *_set_aside(record),
        *_lost_bins([run for run in leading["bin_runs"] if not _is_segment(run, record)]),
        *_unconverged(record),
    ]


def _cut_short(genome: Genome) -> list[str]:
    ends = [f"{name}:{at:,}-{genome.chromsizes[name]:,}" for name, at in genome.cut_short.items()]
    return [f"Not tested, because some maps end before it: {some(ends)}."] if ends else []


def _cut_at_a_distance(record: Record) -> list[str]:
    zooms = record["resolutions"].values()
    cuts = [contig["cut"] for zoom in zooms for contig in zoom["fitted"] if "cut" in contig]
    if not cuts:
        return []
    names = some(list(dict.fromkeys(cut["sample"] for cut in cuts)))
    return [
        f"The contacts of {names} seem to have been cut at a distance, so those beyond "
        f"{format_bp(max(cut['at'] for cut in cuts))} were compared in no sample."
    ]


def _circles(record: Record, settings: Settings) -> list[str]:
    fitted = (contig for zoom in record["resolutions"].values() for contig in zoom["fitted"])
    names = list(dict.fromkeys(contig["name"] for contig in fitted if contig.get("circular")))
    if not names or len(names) <= len(settings.circular or ()):
        return []
    return [f"Taken to be circular, since its two ends touch like neighbours: {some(names)}."]


def _sparse(record: Record, inputs: Inputs) -> list[str]:
    settings, enough = inputs.settings, enough_reads(inputs.settings)
    zooms = {int(key): zoom for key, zoom in record["resolutions"].items()}
    sparse = [size for size, zoom in zooms.items() if _lacks_reads(zoom, size, settings)]
    # After region capture the genome as a whole lacks reads, but the captured part does not.
    sparse = [size for size in sparse if not enough <= inputs.depth(size) < math.inf]
    if not sparse or "pixels" not in settings.analyses:
        return []
    better = better_resolution(inputs.depth, inputs.genome, sparse[-1], enough)
    advice = f"use {format_bp(better)} (-r {better})" if better else "no coarser one has enough"
    return [f"Too sparse to test much at {some(list(map(format_bp, sparse)))}: {advice}."]


def _lacks_reads(zoom: ZoomRecord, size: int, settings: Settings) -> bool:
    """Whether tests end early for want of reads, and not for --max-dist or short contigs."""
    useful = _USEFUL_REACH
    if settings.max_dist:
        if settings.max_dist // size < settings.ignore_diags:
            return False
        useful = min(useful, settings.max_dist // size)
    has_room = any(r["bins"][1] - r["bins"][0] > 2 * _USEFUL_REACH for r in zoom["fitted"])
    starved = zoom["tested"] == 0 and any("reads" in why for why in zoom["skipped"].values())
    return zoom["enough_reads_to"] < useful * size and (has_room or starved)


def _partly_used(record: Record) -> list[str]:
    """``--dispersion`` is about counts, and a reader might take it to hold for scores too."""
    others = [
        table.name
        for table in TABLES.values()
        if table.options and "dispersion" not in table.options and findings(record, table.owner)
    ]
    if record["settings"]["dispersion"] is None or not others:
        return []
    return [f"--dispersion acts on the tests of counts, and not on {', '.join(others)}."]


def _noise(record: Record) -> list[str]:
    lines = []
    if record["duplication"] >= CLUMPED:
        lines.append(
            f"Counts vary {record['duplication']:.1f} times as much as independent reads would, "
            "even in weak pixels. So reads come in clumps: duplicate reads, multiplied counts or "
            "pools of few cells. The tests allow for this."
        )
    # At coarser resolutions, real differences between compartments also change pixel by pixel.
    size, zoom = next(iter(record["resolutions"].items()))
    estimated = not record["replicated"] and record["settings"]["dispersion"] is None
    if estimated and zoom["pixel_cv"] >= _NOTABLE_CV:
        lines.append(
            f"The maps are noisy: at {format_bp(int(size))}, each varies by "
            f"{zoom['pixel_cv']:.0%} from one pixel to the next, beyond counting noise. The tests "
            "allow for this, so only large changes are called."
        )
    return lines


def _hot_pixels(record: Record) -> list[str]:
    size, zoom = max(record["resolutions"].items(), key=lambda item: item[1]["hot_pixels"])
    if not (n := zoom["hot_pixels"]):
        return []
    return [
        f"{n:,} hot {'pixel was' if n == 1 else 'pixels were'} left out at {format_bp(int(size))}: "
        f"lone piles of reads, as from repeats. See {File.HOT_PIXELS.at(int(size))}."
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


def _set_aside(record: Record) -> list[str]:
    """The calls that were lost to a second test, which allows for more random ligations."""
    plaid, trans = (findings(record, name) or {} for name in ("compartments", "trans"))
    parts = [
        f"{n:,} {noun}"
        for own, noun in ((plaid, "compartment bins"), (trans, "trans pixels"))
        if (n := own.get("set_aside", 0)) >= _NOTABLE_CALLS
    ]
    if n := trans.get("pairs_set_aside"):
        parts.append(f"{n:,} {'pair' if n == 1 else 'pairs'} of chromosomes")
    if plaid.get("strength_set_aside"):
        parts.append("the strength of the compartments")
    said = "Different, but not called, since unequal random ligation could explain it"
    return [f"{said}: {', '.join(parts)}."] if parts else []


def _is_segment(run: dict[str, Any], record: Record) -> bool:
    """Whether the summary's line on copies and coverage has this run of fewer reads already."""
    found = findings(record, "copy_number") or {}
    named = found.get("longest", []) + found.get("coverage", [])
    return run["reads"] == "fewer" and any(
        own["chrom"] == run["chrom"] and own["start"] < run["end"] and run["start"] < own["end"]
        for own in named
    )


def _lost_bins(runs: list[dict[str, Any]]) -> list[str]:
    meanings = {
        "empty": "Nearly empty in {} only, as after a deletion, and so not tested: {}.",
        "fewer": "Far fewer reads in {} at all distances, from lower visibility or fewer copies. "
        "The normalization took this out: {}.",
    }
    places: dict[tuple[str, str], list[str]] = {}
    for run in sorted(runs, key=lambda run: run["start"] - run["end"]):
        place = f"{run['chrom']}:{run['start']:,}-{run['end']:,}"
        places.setdefault((run["reads"], run["side"]), []).append(place)
    return [meanings[kind].format(side, some(own)) for (kind, side), own in sorted(places.items())]


def _unconverged(record: Record) -> list[str]:
    names = [
        f"{contig['name']} at {format_bp(int(key))}"
        for key, zoom in record["resolutions"].items()
        for contig in zoom["fitted"]
        if not contig["converged"] and zoom["tested"]
    ]
    advice = (
        "Some bins there probably have too few reads, so read its calls with care. Use a coarser "
        "-r, leave poor stretches out with --blacklist, or use --normalize distance."
    )
    return [f"The normalization did not converge on {some(names)}. {advice}"] if names else []

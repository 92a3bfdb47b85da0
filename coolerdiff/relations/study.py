"""What ``relate`` needs of a comparison: its sides, its genes, and the places that it tested."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from coolerdiff.chicago.comparing.result import Comparison
from coolerdiff.engine.folder import PathLike, expand_home
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.intervals import read_chromsizes
from coolerdiff.io.text.located import BED
from coolerdiff.relations.spans import Spans
from coolerdiff.result import tables
from coolerdiff.result.compared import read_record
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import Table

# A boundary or an anchor is placed to within a bin.
SITE_BINS = 3
_CAPTURE_BIN = 5000
CHANGED = "changed"


class Kind(NamedTuple):
    """The words for a structure. ``rise`` is what a positive effect means, and ``words`` are the
    groups of places that rose and that fell.
    """

    name: str
    title: str
    places: str
    rise: str = "gain in strength"
    words: tuple[str, str] = ("gained", "lost")


_KINDS = [
    Kind(
        "compartments", "Compartments", "compartment bins", "shift towards A", ("more A", "more B")
    ),
    Kind("boundaries", "Boundaries", "boundaries", words=("stronger", "weaker")),
    Kind("domains", "Domains", "domains", "gain of contact within"),
    Kind("loops", "Loops", "loop anchors"),
    Kind("stripes", "Stripes", "stripe anchors"),
    Kind("features", "Your features", "anchors of your features", "gain of contact"),
]
_BAITS = Kind("baits", "Baits", "baits", "gain of contact")
_OTHER_ENDS = Kind("other_ends", "Other ends", "other ends", "gain of contact")


class Group(NamedTuple):
    """Places that were called: one of the kind's ``words``, or ``CHANGED`` in any way."""

    word: str
    pattern: str = ""


@dataclass(frozen=True)
class Structure:
    """The distinct places of one table, in the genome's order.

    ``noise`` is the typical standard error of an ``effect``. ``matched`` has a column for each
    thing that makes a place's change larger or easier to call.
    """

    kind: Kind
    sites: Spans
    effect: np.ndarray
    noise: float
    groups: dict[Group, np.ndarray]
    matched: np.ndarray

    @classmethod
    def of(cls, kind: Kind, rows: pd.DataFrame, chromosomes: Chromosomes, width: int = 0) -> Self:
        """``rows`` have a place, an ``effect``, its ``se``, a ``change`` and a ``pattern`` or NaN.

        Other columns are matched. A place is in the groups of all its rows, and has their means.
        """
        called = rows["change"] != "none"
        one_way = called & (rows["change"] != "differs")
        groups = {
            Group(kind.words[0]): one_way & (rows["effect"] > 0),
            Group(kind.words[1]): one_way & (rows["effect"] < 0),
            Group(CHANGED): called,
        }
        for pattern in sorted(rows["pattern"][called].dropna().unique()):
            groups[Group(CHANGED, str(pattern))] = called & (rows["pattern"] == pattern)
        spans = Spans.of(rows, chromosomes).at_least(width)
        ends = np.c_[spans.middle, spans.start]
        _, first, place = np.unique(ends, axis=0, return_index=True, return_inverse=True)
        place, numbers = place.ravel(), rows.drop(columns=[*BED, "change", "pattern"])
        means = numbers.groupby(place).mean()
        groups = {group: np.bincount(place, own) > 0 for group, own in groups.items()}
        effect, se = means.pop("effect").to_numpy(), means["se"].dropna()
        noise = se.median() if len(se) else np.inf  # Results before format 3 have no se.
        return cls(kind, spans[first], effect, noise, groups, means.to_numpy(float))


@dataclass(frozen=True)
class Study:
    result: ResultFolder | Comparison
    chromosomes: Chromosomes
    fdr: float
    genes: pd.DataFrame | None
    structures: list[Structure]


def open_study(path: PathLike) -> Study:
    folder = expand_home(os.fspath(path))
    if read_record(folder, ResultFolder.kind, Comparison.kind)["kind"] == Comparison.kind:
        return _of_capture(Comparison(folder))
    return _of_maps(ResultFolder(folder))


def _of_maps(result: ResultFolder) -> Study:
    @cache
    def visibility(size: int) -> tuple[Spans, np.ndarray]:
        model = result.model(size)
        return Spans.of_bins(result.bins(size)), np.where(model.testable, model.visibility, np.nan)

    def coverage(sites: Spans, size: int) -> np.ndarray:
        bins, values = visibility(min(result.resolutions, key=lambda own: abs(own - size)))
        return bins.mean(sites, values)

    chromosomes = Chromosomes.from_record(result.info)
    structures = [
        structure
        for kind in _KINDS
        for structure in _structure(result, kind, chromosomes, coverage)
    ]
    genes = result.genes() if result.findings("genes") else None
    fdr = result.info["settings"]["fdr"] or 0.05
    return Study(result, chromosomes, fdr, genes, structures)


def _structure(
    result: ResultFolder,
    kind: Kind,
    chromosomes: Chromosomes,
    coverage: Callable[[Spans, int], np.ndarray],
) -> Iterator[Structure]:
    if not result.path_of(table := tables.TABLES[kind.name]).exists():
        return
    rows = result.read(table)
    rows = rows[(rows["change"] != "untested") & rows[table.effect].notna()]
    if "phased" in table.types([]) and not rows["phased"].all():
        chromosomes.note(
            f"{(rows['phased'] == 0).sum():,} compartment bins were left out, because A was not "
            "told from B there. For that, give compare or retest --genes."
        )
        rows = rows[rows["phased"] == 1]
    if rows.empty:
        return
    size = bin_size(result, table)
    sign = -1 if table is tables.BOUNDARIES else 1  # Their delta is that of what crosses them.
    sides = [f"{table.sides}_reference", f"{table.sides}_test"]
    shared = {
        "effect": sign * rows[table.effect],
        "change": rows["change"],
        "pattern": rows.get("pattern", np.nan),
        "se": rows.get("se", np.nan),
        "copy_number": rows.get("copy_number", np.nan),
        "level": rows[sides].mean(axis=1) if table.sides else np.nan,
    }
    anchors = _anchors(rows, table, chromosomes)
    edges = pd.concat([own[["start", "end"]] for own in anchors], axis=1)
    shared["length"] = edges.max(axis=1) - edges.min(axis=1)
    places = pd.concat([own.assign(**shared) for own in anchors], ignore_index=True)
    width = 0 if table is tables.COMPARTMENTS else SITE_BINS * size
    places["coverage"] = coverage(Spans.of(places, chromosomes).at_least(width), size)
    yield Structure.of(kind, places, chromosomes, width)


def bin_size(result: ResultFolder, table: Table) -> int:
    return (result.findings(table.owner) or {}).get("resolution", result.resolution)


def _anchors(rows: pd.DataFrame, table: Table, chromosomes: Chromosomes) -> list[pd.DataFrame]:
    """The interval of each row, its one ``anchor``, or its two ends."""
    if "anchor" in table.types([]):
        rows = rows.assign(chrom=rows["chrom1"], start=rows["anchor"], end=rows["anchor"])
    ends = [""] if {"chrom", "anchor"} & set(table.types([])) else ["1", "2"]
    anchors = [anchor(rows, end) for end in ends]
    twins = chromosomes.match(pd.concat(anchors)["chrom"].unique())  # Features keep their spelling.
    return [own.assign(chrom=own["chrom"].map(twins)) for own in anchors]


def anchor(rows: pd.DataFrame, end: str) -> pd.DataFrame:
    """``chrom``, ``start`` and ``end`` of the end ``"1"`` or ``"2"`` of pairs."""
    return pd.DataFrame({name: rows[name + end] for name in BED})


def _of_capture(result: Comparison) -> Study:
    sizes = read_chromsizes(result.path / File.TRACKS / "chrom.sizes")
    chromosomes, baits, peaks = Chromosomes(sizes, {}, _CAPTURE_BIN), result.baits(), tested(result)
    baits["capture"] = baits.filter(like="log2_capture_").mean(axis=1)
    capture = peaks["baitID"].map(baits.set_index("baitID")["capture"])
    shared = {"effect": peaks["log2fc"], "change": peaks["change"], "se": peaks["se"]}
    shared |= {"capture": capture, "level": peaks["log2_enrichment"]}
    shared |= {"length": peaks["distSign"].abs(), "pattern": peaks.get("pattern", np.nan)}
    counted = {"n": peaks.groupby("baitID")["se"].transform("size")}
    ends = {
        _BAITS: anchor(peaks, "1").assign(**shared, **counted),
        _OTHER_ENDS: anchor(peaks, "2").assign(**shared, width=peaks["end2"] - peaks["start2"]),
    }
    structures = [Structure.of(kind, own, chromosomes) for kind, own in ends.items() if len(own)]
    fdr = result.info["fdr"]
    return Study(result, chromosomes, fdr, _genes_of(baits), structures)


def tested(result: Comparison) -> pd.DataFrame:
    return result.interactions().query("change != 'untested'")


def _genes_of(baits: pd.DataFrame) -> pd.DataFrame:
    """Baitmaps list several genes, or transcripts such as SOX2-001."""

    def names(text: str) -> list[str]:
        return list(dict.fromkeys(re.sub(r"-\d{3}$", "", x) for x in re.split(r"[,;| ]+", text)))

    middle = (baits["start"] + baits["end"]) // 2
    genes = baits.assign(gene=baits["bait_name"].fillna("").map(names), tss=middle, gene_id="")
    genes = genes.explode("gene", ignore_index=True)
    genes = genes[~genes["gene"].isin(["", ".", "NA", "nan"])].reset_index(drop=True)
    return genes[["gene", "chrom", "tss", "gene_id", "baitID", "n_tested", "n_gained", "n_lost"]]

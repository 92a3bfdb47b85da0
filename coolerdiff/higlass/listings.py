"""The lists beside the maps, made from a folder's own tables, strongest first."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.higlass.places import as_pairs, entries
from coolerdiff.higlass.scene import inside
from coolerdiff.io.text.tables import load_table
from coolerdiff.result import wording
from coolerdiff.result.calls import best_calls, with_change
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import (
    BAITS,
    COMPARTMENTS,
    GENES,
    PEAKS,
    PIXELS,
    REGIONS,
    TABLES,
    TRANS,
    UNCHANGED,
    Table,
)

_MOST_PIXELS = 20_000
_NO_NAMES = pd.DataFrame(columns=["name", "chrom", "start", "end"])


@dataclass(frozen=True)
class Listings:
    """How to make each list, by its name, and the table of named loci that can be searched for."""

    lists: dict[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    names: Callable[[], pd.DataFrame] = _NO_NAMES.copy
    named: str = ""

    @classmethod
    def of_comparison(cls, result: ResultFolder, size: int) -> "Listings":
        def made(table: Table) -> pd.DataFrame:
            inside(result.path, result.path_of(table, size))
            rows = result.changed(table, size)
            return (
                _LISTS[table.name](result, rows)
                if table.name in _LISTS
                else _changed(result, rows, table)
            )

        lists = {"regions": partial(regions, result, size)}
        if _has_rows(inside(result.path, result.path_of(PIXELS, size))):
            lists["pixels"] = partial(pixels, result, size)
            if not result.level(size)["regions"]:
                del lists["regions"]
        for table in sorted(TABLES.values(), key=lambda table: table is not GENES):
            listed = table.title and (table.has_places or table is GENES)
            if listed and _has_rows(result.path_of(table, size)):
                name = "trans pixels" if table is TRANS else table.name.replace("_", " ")
                lists[name] = partial(made, table)
        if not (result.path / GENES.track).exists():
            return cls(dict(lists))
        return cls(dict(lists), result.gene_track, "gene")

    @classmethod
    def of_capture(cls, folder: Path, record: dict[str, Any]) -> "Listings":
        if record["kind"] == "chicago call":
            lists = {
                "baits": lambda: best_of_baits(_load(folder, "calls.bedpe")),
                "calls": lambda: capture_calls(_load(folder, "calls.bedpe")),
            }
            return cls(lists, lambda: _bait_names(_baitmap(folder, record["design"])), "bait")
        lists = {"peaks": lambda: capture_peaks(_load(folder, PEAKS.file), record)}
        return cls(lists, lambda: _bait_names(_load(folder, BAITS.file)), "bait")


def regions(result: ResultFolder, size: int, most: int | None = None) -> pd.DataFrame:
    return _tested(result, result.strongest_regions(most, size), REGIONS)


def pixels(result: ResultFolder, size: int, most: int = _MOST_PIXELS) -> pd.DataFrame:
    """At ``most`` so many of each sign."""
    return _tested(result, best_calls(result.path_of(PIXELS, size), most), PIXELS)


def capture_calls(calls: pd.DataFrame) -> pd.DataFrame:
    calls = calls.sort_values("score", ascending=False, kind="stable")
    pairs = zip(calls["score"], calls["count"], strict=True)
    return _baited(
        calls, [f"score {score:.1f} · {n:,} reads" for score, n in pairs], size=calls["count"]
    )


def best_of_baits(calls: pd.DataFrame) -> pd.DataFrame:
    """A pair of two baits is stored once, and counts for both."""
    ends = {f"{name}{k}": f"{name}{3 - k}" for name in ("chrom", "start", "end") for k in (1, 2)}
    ends |= {"bait_name": "other_end_name", "other_end_name": "bait_name"}
    turned = calls[calls["other_end_name"] != "."].rename(columns=ends)
    calls = pd.concat([calls, turned], ignore_index=True)
    calls = calls.sort_values("score", ascending=False, kind="stable")
    return capture_calls(calls.drop_duplicates(["chrom1", "start1"]))


def capture_peaks(peaks: pd.DataFrame, record: Any) -> pd.DataFrame:
    peaks = peaks[~peaks["change"].isin(UNCHANGED)].sort_values("pvalue", kind="stable")
    unit = wording.quantity(record)
    details = [f"{x.change} · {unit} {x.log2fc:+.3g} · {_certainty(x)}" for x in peaks.itertuples()]
    return _baited(peaks, details, effect=peaks["log2fc"], change=peaks["change"])


def _baited(table: pd.DataFrame, details: list[str], **fields: Any) -> pd.DataFrame:
    labels, whole = [], []
    for row, detail in zip(table.itertuples(), details, strict=True):
        labels.append(f"{row.bait_name} ({row.chrom1}:{row.start1 / 1e6:.2f}M)")
        away = f"{abs(row.start2 + row.end2 - row.start1 - row.end1) / 2e3:,.0f} kb"
        whole.append(
            f"{detail} · {away if row.chrom1 == row.chrom2 else f'trans, to {row.chrom2}'}"
        )
    named = table.filter(["bait_name", "other_end_name", "baitID"]).astype(str)
    return entries(table, labels, whole, names=list(map(" ".join, named.to_numpy())), **fields)


def _baitmap(folder: Path, design: str) -> pd.DataFrame:
    table = pd.read_table(
        inside(folder, folder / design / "design.baitmap"),
        names=["chrom", "start", "end", "baitID", "bait_name"],
        dtype={"chrom": str, "bait_name": str},
        quoting=csv.QUOTE_NONE,
        na_filter=False,
    )
    return table.assign(start=(table["start"] - 1).clip(0))


def _bait_names(baits: pd.DataFrame) -> pd.DataFrame:
    """A bait answers to its ID, its name, and each gene or transcript (SOX2-001) in that name."""
    parts = baits["bait_name"].str.split(r"[,;| ]", regex=True).explode()
    genes = parts.str.replace(r"-\d{3}$", "", regex=True)
    names = pd.concat([baits["bait_name"], parts, genes, baits["baitID"].astype(str)])
    return baits[["chrom", "start", "end"]].join(names.rename("name")).drop_duplicates()


def _changed(result: ResultFolder, rows: pd.DataFrame, table: Table) -> pd.DataFrame:
    order = np.lexsort((-rows[table.effect].abs(), rows["pvalue"]))
    return _tested(result, rows.iloc[order], table)


def _compartments(result: ResultFolder, bins: pd.DataFrame) -> pd.DataFrame:
    """Neighbouring bins that changed in the same way are one entry."""
    own, before = bins[["chrom", "change", "start"]], bins[["chrom", "change", "end"]].shift()
    turns = np.sign(bins["delta"]).diff().to_numpy() != 0
    runs = bins.groupby((turns | (own.to_numpy() != before.to_numpy()).any(axis=1)).cumsum())
    firsts = bins.columns.intersection(["chrom", "start", "change", "pattern"])
    rules = dict.fromkeys(firsts, "first") | {"end": "last", "delta": "mean"}
    return _changed(result, runs.agg(rules | {"pvalue": "min", "qvalue": "min"}), COMPARTMENTS)


def _tested(result: ResultFolder, table: pd.DataFrame, kind: Table) -> pd.DataFrame:
    table, effect, unit = as_pairs(table), kind.effect, wording.effect_heading(result.info, kind)
    table = with_change(table)  # The regions of format 1 had none.
    details = [
        f"{row.change.replace('_', ' ')} · {_certainty(row)}\n{unit} {size:+.3g}"
        for row, size in zip(table.itertuples(), table[effect], strict=True)
    ]
    named = [table[x].fillna("") for x in table if x.casefold() in ("name", "pattern")]
    ends = zip(*(result.gene_names(table, end) for end in "12"), strict=True)
    genes = [" × ".join(filter(None, dict.fromkeys(pair))) for pair in ends]
    lines = zip(*named, details, genes, strict=True)
    details = ["\n".join(map(str, filter(None, own))) for own in lines]
    names = _names(result, table, *named)
    size = (result.findings(kind.owner) or {}).get("resolution") or 0
    fields = {"change": table["change"], "names": names, "resolution": size}
    return entries(table, _loci(table), details, table[effect], **fields)


def _names(result: ResultFolder, table: pd.DataFrame, *more: pd.Series) -> list[str]:
    """What the filter finds a row by: the genes that are shown, and those that are only counted."""
    genes = (result.gene_names(table, end, every) for end in "12" for every in (False, True))
    return [" ".join(map(str, own)) for own in zip(*more, *genes, strict=True)]


def _genes(result: ResultFolder, genes: pd.DataFrame) -> pd.DataFrame:
    """Each gene with a change, at its changed contact or else at its promoter."""
    genes = genes[genes["n_changes"] > 0]
    own = as_pairs(genes.assign(start=genes["tss"], end=genes["tss"] + 1))
    paired = ~genes["contact_change"].isin(UNCHANGED)
    if "what" in genes:
        paired &= genes["what"].str.contains("loop|contact")
    for name in ("chrom", "start", "end"):
        own[f"{name}2"] = genes[f"partner_{name}"].where(paired, own[name])

    def changes(row: Any) -> Iterator[str]:
        if "what" in genes:  # Format 2 did not test genes.
            yield from (*row.what.split("; "), f"locus {row.locus:.0f}", _certainty(row))
            return
        if row.compartment_change not in UNCHANGED:
            yield row.compartment_change.replace("_", " ")
        if row.contact_change not in UNCHANGED:
            yield f"{row.contact_change} {row.contact_kind}"
        if row.boundary_change not in UNCHANGED:
            yield f"{row.boundary_change} boundary {abs(row.boundary_distance) / 1e3:,.0f} kb away"

    details = [" · ".join(changes(row)) for row in genes.itertuples()]
    named = genes.filter(["gene", "gene_id"]).astype(str).to_numpy()
    sizes = genes.get("contact_resolution", pd.Series(result.resolutions[0], genes.index))
    return entries(
        own,
        genes["gene"],
        details,
        change=genes.get("what", details),
        names=list(map(" ".join, named)),
        size=genes["score"],
        resolution=sizes.where(paired, 0).fillna(0),
    )


def _segments(result: ResultFolder, table: pd.DataFrame) -> pd.DataFrame:
    table = as_pairs(table.iloc[np.argsort(table["start"] - table["end"], kind="stable")])
    ratios = table["log2_ratio"]
    return entries(table, _loci(table), map("log2 {:+.2f}".format, ratios), ratios)


def _rearrangements(result: ResultFolder, table: pd.DataFrame) -> pd.DataFrame:
    details = table["kind"].str.replace("_", " ") + " in " + table["found_in"].astype(str)
    return entries(table, _loci(table), details, change=details)


def _sites(result: ResultFolder, sites: pd.DataFrame) -> pd.DataFrame:
    details = zip(sites["what"], result.gene_names(sites), strict=True)
    return entries(
        sites,
        _loci(as_pairs(sites)),
        ("\n".join(filter(None, own)) for own in details),
        change=sites["what"],
        names=_names(result, as_pairs(sites)),
        size=sites["n_changes"],
    )


_LISTS = {
    "sites": _sites,
    "genes": _genes,
    "compartments": _compartments,
    "copy_number": _segments,
    "rearrangements": _rearrangements,
}


def _loci(table: pd.DataFrame) -> Iterator[str]:
    """Each row's anchors, in a form that the search box reads."""
    for row in table.itertuples():
        first, second = (
            f"{start / 1e6:.9g}M–{end / 1e6:.9g}M"
            for start, end in ((row.start1, row.end1), (row.start2, row.end2))
        )
        second = second if row.chrom1 == row.chrom2 else f"{row.chrom2}:{second}"
        yield f"{row.chrom1}:{first}" + f" × {second}" * (first != second)


def _certainty(row: Any) -> str:
    name, value = ("q", row.qvalue) if row.qvalue >= 0 else ("p", row.pvalue)
    return f"{name} = {value:.1g}" if value else f"{name} ≈ 0"


def _load(folder: Path, name: str) -> pd.DataFrame:
    return load_table(inside(folder, folder / name))


def _has_rows(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(file.readline() and file.readline())

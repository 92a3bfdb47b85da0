"""A design folder: an rmap and a baitmap, and perhaps the three tables that follow from them."""

import logging
import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from coolerdiff.chicago.formats.maps import read_fragments, write_maps
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.settings import DESIGN_SETTINGS, FOUR_CUTTER, Settings
from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.text.reader import MAX_LINE, open_text

logger = logging.getLogger(__name__)

_BAITS_AT_ONCE, _ROWS_AT_ONCE = 1000, 50_000


def open_design(folder: PathLike, given: Mapping[str, Any], advise: bool = False) -> Design:
    """The design under the ``given`` settings and those of the npb file's header.

    The tables are computed anew, which is quicker than reading them. With ``advise``, limits
    that neither fixes follow the digest; otherwise they are R's, as in a run that R made.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"--design must be a folder with an rmap and a baitmap; {folder} is not")
    rmap, baitmap, npb = (
        _find(folder, suffix, name, given)
        for suffix, name in (
            ("rmap", "rmapfile"),
            ("baitmap", "baitmapfile"),
            ("npb", "nperbinfile"),
        )
    )
    if rmap is None or baitmap is None:
        raise InputError(f"{folder} has no {'.baitmap' if rmap else '.rmap'} file")
    stored = _header(npb) if npb else {}
    settings = Settings().updated(stored | dict(given))
    own, theirs = settings.named(), settings.updated(stored).named()
    for name in stored:
        if own[name] != theirs[name]:
            raise InputError(
                f"{name} is set to {own[name]}, but {npb} was made with {theirs[name]}; drop the "
                "setting, or make a new design with `coolerdiff chicago design`"
            )
    design = Design(read_fragments(rmap, baitmap, settings), settings)
    if advise:
        design = suit_digest(design, {*stored, *given})
        hind_iii = "maxFragLen" not in given and design.settings.max_length == Settings.max_length
        if hind_iii and design.fragments.of_four_cutter:
            logger.warning(
                "The fragments are a four-base cutter's, but %s fixes HindIII's maxFragLen; "
                "`coolerdiff chicago design` makes a design with the advised limits",
                npb,
            )
    if npb and not _agrees(npb, design):
        logger.warning(
            "%s does not follow from the rmap and baitmap, and is not used; R Chicago would use it "
            "and get other numbers",
            npb,
        )
    return design


def suit_digest(design: Design, fixed: Collection[str]) -> Design:
    """For a four-base cutter, take the advised value of each length limit that is not ``fixed``."""
    advised = {name: value for name, value in FOUR_CUTTER.items() if name not in fixed}
    limits = design.settings.named() | advised
    if (
        not (advised and design.fragments.of_four_cutter)
        or limits["minFragLen"] > limits["maxFragLen"]
    ):
        return design
    logger.info(
        "The fragments are a four-base cutter's, so using the advised %s (see --settings)",
        " and ".join(f"{name} {value}" for name, value in advised.items()),
    )
    return Design(design.fragments, design.settings.updated(advised))


def write_design(folder: Path, stem: str, design: Design) -> None:
    """All five files, as chicagoTools writes them."""
    fragments, named = design.fragments, design.settings.named()
    paths = {kind: folder / f"{stem}.{kind}" for kind in ("rmap", "baitmap", "npb", "nbpb", "poe")}
    write_maps(paths["rmap"], paths["baitmap"], fragments)
    distances = {name: named[name] for name in ("maxLBrownEst", "binsize")}
    maps = {"rmapfile": paths["rmap"].name, "baitmapfile": paths["baitmap"].name}
    header = {name: named[name] for name in ("minFragLen", "maxFragLen")} | distances
    header |= {"removeb2b": True, "removeAdjacent": named["removeAdjacent"]} | maps

    rank = fragments.name_rank[fragments.chrom]
    order, baits = (np.argsort(r, kind="stable") for r in (rank, rank[fragments.baits]))
    bait_ids = fragments.ids[fragments.baits]

    def pairs(some: np.ndarray) -> list[np.ndarray]:
        others, gaps = zip(*map(design.other_ends, some), strict=True)
        owners = np.repeat(bait_ids[some], list(map(len, others)))
        return [owners, fragments.ids[np.concatenate(others)], np.concatenate(gaps)]

    _write(paths["npb"], header, [[bait_ids[baits], *design.other_ends_per_bin[baits].T]])
    _write(paths["poe"], header, map(pairs, _batches(baits, _BAITS_AT_ONCE)))
    near_baits = (
        [fragments.ids[rows], *design.baits_per_bin[rows].T]
        for rows in _batches(order, _ROWS_AT_ONCE)
    )
    _write(paths["nbpb"], distances | maps, near_baits)


def _batches(items: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(items, range(size, len(items), size))


def _write(path: Path, header: Mapping[str, Any], pieces: Iterable[list[np.ndarray]]) -> None:
    options = csv.WriteOptions(include_header=False, delimiter="\t")
    with path.open("wb") as file:
        fields = "\t".join(f"{name}={value}" for name, value in header.items())
        file.write(f"#\t{fields}\n".encode())
        for columns in pieces:
            csv.write_csv(pa.table(columns, list(map(str, range(len(columns))))), file, options)


def _find(folder: Path, suffix: str, setting: str, given: Mapping[str, Any]) -> Path | None:
    if setting in given:
        named = Path(given[setting])
        # Settings travel with their design, and the path in them is often another machine's.
        for path in (folder / named, folder / named.name, named):
            if path.is_file():
                return path
        raise InputError(f"{setting} is set to {named}, which does not exist")
    found = sorted(
        path
        for path in folder.iterdir()
        if path.name.lower().removesuffix(".gz").endswith(f".{suffix}") and path.name[0] != "."
    )
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise InputError(f"{folder} has several .{suffix} files ({names}); set {setting} to one")
    return found[0] if found else None


def _header(npb: Path) -> dict[str, str]:
    with open_text(npb) as file:
        fields = dict(re.findall(r"(\w+)=([\w.+]+)", file.readline(MAX_LINE)))
    if "binsize" not in fields:
        raise InputError(f"{npb} lacks the header with its settings; remove it, or make it again")
    return {name: fields[name] for name in DESIGN_SETTINGS if name in fields}


def _agrees(npb: Path, design: Design) -> bool:
    with open_text(npb) as file, warnings.catch_warnings(action="ignore"):
        try:
            stored = np.loadtxt(file, np.int64, ndmin=2)
        except ValueError:
            return False
    own = np.column_stack([design.fragments.ids[design.fragments.baits], design.other_ends_per_bin])
    return stored.shape == own.shape and np.array_equal(stored[stored[:, 0].argsort()], own)

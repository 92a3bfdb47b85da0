"""The map of each side or level as it is drawn: balanced, and with its own decay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import split_names
from coolerdiff.io.cool.chunks import read_range
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES, Side, side_name
from coolerdiff.result.tables import Table
from coolerdiff.result.wording import LONGEST_NAME, short, some

_MOST_LEVELS = 8
Levels = Sequence[str] | str
"""The names of some levels or sides, also as one text with commas."""


@dataclass(frozen=True)
class SideMap:
    """A pixel's value is that of its ``column``, times the :meth:`weights` of its two bins.

    The ``count`` of a normalized map has the decay of all samples, which would hide a change in
    the length of loops. So the raw reads are shown, at equal depth within each chromosome.
    """

    result: ResultFolder
    side: Side

    @property
    def path(self) -> Path:
        return self.result.path / File.MAP.at(self.side.get("stem", self.side["name"]))

    @property
    def column(self) -> str:
        return "count_raw" if self.result.by_distance else "count"

    def weights(self, group: h5py.Group, resolution: int) -> np.ndarray:
        """For the whole genome. ``group`` is that resolution of the file."""
        weights = read_range(group["bins/weight"], 0, len(group["bins/weight"])).astype(float)
        if self.result.by_distance:
            members = np.isin(self.result.samples, self.side["samples"])
            reads = np.log2([max(own["cis_reads"], 1) for own in self.result.info["samples"]])
            for contig in self.result.level(resolution)["fitted"]:
                depths = np.exp2(contig.get("log2_depth", reads - reads.mean()))
                weights[slice(*contig["bins"])] /= np.sqrt(depths[members].sum())
        return weights


def sides_named(result: ResultFolder, names: Sequence[str] = ()) -> list[Side]:
    """These levels or sides, of which the latter also go by their roles; by default, all."""
    sides = result.levels or [result.info[role] for role in ROLES]
    known = {own["name"]: own for own in sides} | {role: result.info[role] for role in ROLES}
    if unknown := [name for name in names if name not in known]:
        offer = some([own["name"] for own in sides])
        raise InputError(f"{result.path} has no level {unknown[0]!r}, only {offer}")
    return [known[name] for name in names] or sides


def shown_sides(result: ResultFolder, levels: Levels = ()) -> list[Side]:
    """The levels that were named. By default all, or as many as fit, evenly spaced."""
    sides = sides_named(result, split_names(levels or ()) or ())
    chosen = np.linspace(0, len(sides) - 1, min(len(sides), _MOST_LEVELS)).round().astype(int)
    return sides if levels else [sides[k] for k in chosen]


def at_least_two(result: ResultFolder, levels: Levels) -> list[str]:
    """The names, for a figure that compares them."""
    names = list(split_names(levels or ()) or ())
    if len({own["name"] for own in sides_named(result, names)}) < 2:
        raise InputError("this plot compares levels, so --levels must name at least two")
    return names


def end_sides(result: ResultFolder, levels: Levels = ()) -> tuple[Side, Side]:
    """The first and the last of these levels; by default the reference and the test side."""
    sides = sides_named(result, at_least_two(result, levels))
    return sides[0], sides[-1]


def role_of(result: ResultFolder, side: Side) -> str:
    """Empty for a level between the first and the last."""
    return next((role for role in ROLES if result.info[role]["name"] == side["name"]), "")


def ratio_name(result: ResultFolder, pair: Sequence[Side]) -> str:
    """Such as "test / reference", or with levels "day 6 / day 2"."""
    names = (side_name(own) if result.levels else role_of(result, own) for own in pair[::-1])
    return " / ".join(short(name, LONGEST_NAME) for name in names)


def track_of(result: ResultFolder, table: Table, side: Side) -> Path:
    role = role_of(result, side)
    return result.path / (table.track.format(role) if role else table.level_track(side["stem"]))


@dataclass(frozen=True)
class Between:
    """The change from one side or level to another, as a sum of a table's columns."""

    signs: Mapping[str, float]

    @classmethod
    def of(
        cls, result: ResultFolder, pair: Sequence[Side], effect: str, stems: bool = False
    ) -> Self:
        """Columns are named after the levels, or in ``diff.mcool`` after their ``stems``."""
        signs: dict[str, float] = {}
        for side, sign in zip(pair, (-1, 1), strict=True):
            name = side.get("stem") if stems else side["name"]
            if role_of(result, side) != "reference":
                column = f"{effect}_{name}" if result.levels else "count" if stems else effect
                signs[column] = signs.get(column, 0) + sign
        return cls(signs or {effect: 0})

    def __call__(self, rows: Any) -> np.ndarray:
        return np.sum([sign * np.asarray(rows[x], float) for x, sign in self.signs.items()], axis=0)

"""The map of each side or level as it is drawn: balanced, and with its own decay."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import split_names
from coolerdiff.io.cool.chunks import read_range
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES, Side
from coolerdiff.result.wording import some

_MOST_LEVELS = 8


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


def shown_sides(result: ResultFolder, levels: Sequence[str] | str = ()) -> list[Side]:
    """The levels that were named. By default all, or as many as fit, evenly spaced."""
    sides = sides_named(result, split_names(levels) or ())
    chosen = np.linspace(0, len(sides) - 1, min(len(sides), _MOST_LEVELS)).round().astype(int)
    return sides if levels else [sides[k] for k in chosen]

"""Expression, peaks and tracks, and what each says about a list of places."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.files import TableLike
from coolerdiff.io.text.gff import chained, extents
from coolerdiff.io.text.intervals import read_intervals
from coolerdiff.io.tracks import read_track
from coolerdiff.relations.spans import Spans

EXPRESSION, SIZE = "expression", "size"
_PER = 100_000
# Added to both sides of a track's ratio, as a share of each side's mean.
_PSEUDOCOUNT = 0.05


class Reading(NamedTuple):
    """A value or NaN for each place. A change has the ``baseline`` that it must be matched for."""

    measure: str
    label: str
    values: np.ndarray
    baseline: np.ndarray | None = None


class Feature(Protocol):
    @property
    def name(self) -> str: ...

    def at(self, sites: Spans) -> tuple[Reading, list[Reading]]:
        """What may follow a structure's change, and what may be higher where that was called."""


@dataclass(frozen=True)
class Genes:
    promoters: Spans
    log2fc: np.ndarray
    mean: np.ndarray
    name: str = EXPRESSION

    def at(self, sites: Spans) -> tuple[Reading, list[Reading]]:
        level = pd.Series(self.mean).rank(pct=True).to_numpy()
        change, size, baseline = (
            self.promoters.mean(sites, own) for own in (self.log2fc, np.abs(self.log2fc), level)
        )
        signed = Reading("change", "log2 fold change of expression", change, baseline)
        sized = Reading(SIZE, "absolute log2 fold change of expression", size, baseline)
        return signed, [sized, signed]


@dataclass(frozen=True)
class Peaks:
    """Peaks that overlap are one. With two sides, ``status`` is 1 if gained and -1 if lost."""

    name: str
    table: pd.DataFrame
    spans: Spans
    status: np.ndarray | None

    @classmethod
    def read(cls, name: str, sources: Sequence[TableLike], chromosomes: Chromosomes) -> Self:
        sides = [read_intervals(own, chromosomes)[["chrom", "start", "end"]] for own in sources]
        rows = pd.concat(sides, ignore_index=True)
        spans = Spans.of(rows, chromosomes)
        runs = chained(spans.chrom, spans.start, spans.end - 1)
        table = extents(rows, runs)
        has = [np.bincount(own, None, len(table)) > 0 for own in np.split(runs, [len(sides[0])])]
        status = has[1].astype(float) - has[0] if len(sides) == 2 else None
        return cls(name, table, Spans.of(table, chromosomes), status)

    def at(self, sites: Spans) -> tuple[Reading, list[Reading]]:
        def density(measure: str, kind: str, counted: np.ndarray | float) -> Reading:
            values = self.spans.total(sites, counted) * _PER / (sites.end - sites.start)
            return Reading(measure, f"number of {kind}{self.name} peaks per 100 kb", values)

        every = density("peaks", "", 1.0)
        if self.status is None:
            return every, [every]
        label = f"net gain of {self.name} peaks"
        return Reading("change", label, self.spans.mean(sites, self.status), every.values), [
            every,
            density("gained_peaks", "gained ", self.status > 0),
            density("lost_peaks", "lost ", self.status < 0),
        ]

    def summary(self) -> str:
        kinds = ""
        if self.status is not None:
            gained, lost = np.sum(self.status > 0), np.sum(self.status < 0)
            kinds = f": {gained:,} only on the test side (gained) and {lost:,} only in the "
            kinds += "reference (lost)"
        return f"{self.name} has {len(self.table):,} peaks on the maps' chromosomes{kinds}."


@dataclass(frozen=True)
class Track:
    name: str
    bins: Spans
    sides: list[np.ndarray]

    @classmethod
    def read(
        cls, name: str, sources: Sequence[TableLike], chromosomes: Chromosomes, bins: Bins
    ) -> Self:
        sides = [read_track(x, chromosomes, bins.resolution, phasing=False).values for x in sources]
        return cls(name, Spans.of_bins(bins), sides)

    def at(self, sites: Spans) -> tuple[Reading, list[Reading]]:
        means = [self.bins.mean(sites, own) for own in self.sides]
        level = Reading("signal", f"{self.name} signal", np.mean(means, axis=0))
        if len(means) == 1:
            return level, [level]
        scales = [np.nanmean(own) for own in self.sides]
        # Rounding leaves tiny negative means in a track of counts.
        if all(np.nanmin(own) > -1e-6 * x for own, x in zip(self.sides, scales, strict=True)):
            means = [
                np.log2(x / scale + _PSEUDOCOUNT) for x, scale in zip(means, scales, strict=True)
            ]
            label = f"log2 fold change of {self.name}"
        else:
            label = f"change of {self.name}"
        change = Reading("change", label, means[1] - means[0], np.mean(means, axis=0))
        return change, [level, change]

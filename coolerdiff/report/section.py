"""An analysis' part of the report: a few sentences, its charts, and its strongest rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from coolerdiff.result.folder import ResultFolder

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LISTED = 15


@dataclass(frozen=True)
class Chart:
    """``title`` is for those who cannot see the picture. A ``wide`` chart fills the line."""

    title: str
    draw: Callable[["Axes"], Any]
    caption: str
    wide: bool = False


@dataclass(frozen=True)
class Hits:
    """Rows of a BED-like or BEDPE table, best first. ``shown`` gives the heading of each column
    that follows their place, and ``file`` holds them all.
    """

    title: str
    rows: pd.DataFrame
    shown: dict[str, str]
    file: str

    @classmethod
    def changed(
        cls, title: str, table: pd.DataFrame, effect: str, file: str, **more: str
    ) -> "Hits":
        """The called rows of a tested table that changed most."""
        called = table[~table["change"].isin(["none", "untested"])]
        rows = called.sort_values(effect, key=abs, ascending=False, kind="stable")[:LISTED]
        return cls(
            title, rows, more | {"change": "Change", effect: "log2 change", "qvalue": "q"}, file
        )

    def places(self, result: ResultFolder) -> list[list[tuple[str, str]]]:
        """For each row, its locus or its two loci, each with the genes there."""
        rows = self.rows.to_dict("records")
        places: list[list[tuple[str, str]]] = [[] for _ in rows]
        for end in (end for end in ("", "1", "2") if f"start{end}" in self.rows):
            for own, row, genes in zip(
                places, rows, result.gene_names(self.rows, end), strict=True
            ):
                chrom, first, last = (row[name + end] for name in ("chrom", "start", "end"))
                own.append((f"{chrom}:{first:,}-{last:,}", genes))
        return places


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    text: Sequence[str]
    charts: Sequence[Chart] = ()
    hits: Sequence[Hits] = ()

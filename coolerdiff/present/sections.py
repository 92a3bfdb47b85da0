"""Each table's part of the report: a few sentences, its charts, and its strongest rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.present import sentences
from coolerdiff.present.courses import Courses
from coolerdiff.present.figures.compartments import saddle_panels
from coolerdiff.present.figures.levels import draw_heatmap, draw_lines
from coolerdiff.present.figures.tables import figure_of
from coolerdiff.present.marks import length
from coolerdiff.present.settings import LEVEL_TABLES
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES
from coolerdiff.result.tables import COMPARTMENTS, TABLES, Plot, Table
from coolerdiff.result.wording import effect_heading, meaning, quantity

LISTED = 15


@dataclass(frozen=True)
class Chart:
    """``title`` is for those who cannot see the picture. A ``wide`` chart fills the line."""

    title: str
    draw: Callable[[Axes], Any]
    caption: str
    wide: bool = False


@dataclass(frozen=True)
class Hits:
    """Rows of a table, best first. ``shown`` gives the heading of each column that follows their
    place, and ``file`` holds them all.
    """

    title: str
    rows: pd.DataFrame
    shown: dict[str, str]
    file: str

    @classmethod
    def of(cls, result: ResultFolder, table: Table) -> "Hits":
        file, shown = table.at(result.resolution), dict(table.shown)
        rows = result.changed(table)
        if table.name in _CHOICES:
            title, choose = _CHOICES[table.name]
            rows = choose(rows)
        else:
            noun = table.nouns[-1].removeprefix("of your ")
            title = (
                f"The largest {'' if noun.startswith('changes') else 'changes among the '}{noun}"
            )
        if result.levels:
            shown |= {x: result.side_name(r) for r in ROLES if (x := f"{table.sides}_{r}") in shown}
        if table.name == "genes" and "term" in result.info:
            shown["compartment_delta"] = f"Its {effect_heading(result.info, COMPARTMENTS)}"
            shown["contact_log2fc"] = f"Its {quantity(result.info)}"
        if table.effect:
            rows = rows.sort_values(table.effect, key=abs, ascending=False, kind="stable")
            shown = {column: "Name" for column in rows if column.casefold() == "name"} | shown
            shown |= {
                "change": "Change",
                table.effect: effect_heading(result.info, table),
                **({"pattern": "Pattern"} if "pattern" in rows else {}),
                "qvalue": "q",
            }
        return cls(title, rows[:LISTED], shown, file)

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


def sections(result: ResultFolder) -> Iterator[Section]:
    if result.levels:
        yield _levels(result)
    for table in TABLES.values():
        if table.title and (lines := sentences.lines(result.info, table, result.resolution)):
            found = sentences.found(result.info, table)
            if found.get("found", 1):
                yield _section(result, table, [*lines, sentences.method(result.info, table)])


def _section(result: ResultFolder, table: Table, text: list[str]) -> Section:
    charts = [
        Chart(
            plot.summary.removesuffix(".") + f": {panel}" * bool(panel),
            partial(figure_of(plot.name), result, **({"show": panel} if panel else {})),
            caption,
            panel in plot.wide,
        )
        for plot in table.plots
        for panel, caption in _captions(result, table, plot).items()
    ]
    # A row is listed by its place, or by columns that say what it is.
    own = [x for x in TABLES.values() if x.owner == table.owner and result.path_of(x).exists()]
    hits = [Hits.of(result, x) for x in own if x.shown or x.has_places]
    anchor = table.name.replace("_", "-")
    return Section(anchor, table.title, list(filter(None, text)), charts, hits)


def _captions(result: ResultFolder, table: Table, plot: Plot) -> Mapping[str, str]:
    """Where a plot of two sides looks otherwise with more levels, so do its captions."""
    if len(result.levels) < 3:
        return plot.captions
    if plot.name == "saddle":
        change = {"log2fc": "Red corners on the diagonal mean a stronger plaid at the last level."}
        return dict.fromkeys(saddle_panels(result), plot.captions["test"]) | change
    if plot.name in ("compartment_scores", "boundaries", "domains", "loops", "stripes"):
        return {"": f"Each line is a changed {table.nouns[0]}. The band holds half of the others."}
    return plot.captions


def _summits(bins: pd.DataFrame) -> pd.DataFrame:
    """The bin that changed most in each run of changed bins, so that a list shows many loci."""
    turns = np.sign(bins["delta"]).diff() != 0
    runs = (turns | (bins["start"] != bins["end"].shift())).cumsum()
    return bins.loc[bins["delta"].abs().groupby(runs).idxmax()]


def _leaders(genes: pd.DataFrame) -> pd.DataFrame:
    """The first gene of each locus, with its boundary and its contact in words."""
    genes = genes[genes["n_changes"] > 0]
    genes = genes.drop_duplicates("locus" if "locus" in genes else "gene")[:LISTED]

    def placed(change: pd.Series, distance: pd.Series) -> list[str]:
        words = change.str.replace("none", "not called")
        return [
            f"{word}, {length(abs(bp))} away" if np.isfinite(bp) else "nan"
            for word, bp in zip(words, distance.astype(float), strict=True)
        ]

    partner = (genes["partner_start"] + genes["partner_end"]) / 2
    return genes.assign(
        boundary=placed(genes["boundary_change"], genes["boundary_distance"]),
        stripe_change=genes.get("stripe_change", "untested"),  # Format 2 had no stripes.
        contact=placed(genes["contact_change"], partner - genes["tss"]),
    )


_CHOICES: dict[str, tuple[str, Callable[[pd.DataFrame], pd.DataFrame]]] = {
    "compartments": ("The largest changes, one bin for each run of changed bins", _summits),
    "copy_number": (
        "The longest segments",
        lambda rows: rows.iloc[np.argsort(rows["start"] - rows["end"], kind="stable")],
    ),
    "rearrangements": ("Breakpoints", lambda rows: rows[rows["kind"] == "translocation"]),
    "sites": ("The first sites", lambda rows: rows),
    "loci": ("The first loci", lambda rows: rows),
    "genes": ("The leading genes", _leaders),
}


def _levels(result: ResultFolder) -> Section:
    """The changed rows of every table, across the levels of ``--test``."""
    charts = []
    for key, table in LEVEL_TABLES.items():
        if result.path_of(table).exists() and len((own := Courses.of(result, key)).sizes):
            name = key.replace("_", " ")
            charts += [
                Chart(
                    f"The mean course of the changed {name}",
                    partial(draw_lines, courses=own),
                    "A line is the mean of its rows, and its band holds the middle half.",
                ),
                Chart(
                    f"A heatmap of the changed {name} by level",
                    partial(draw_heatmap, courses=own),
                    "Each row, less its mean, in the groups of the lines.",
                ),
            ]
    names = [level["name"] for level in result.levels]
    first, last = map(result.side_name, ROLES)
    text = [
        f"The levels are, in their order: {', '.join(names)}. {meaning(result.info)}",
        f"The tables give each level against {first}, in columns such as log2fc_{names[-1]}. "
        f"Wherever this page shows two sides, they are {first} and {last}.",
    ]
    if charts and "patterns" in result.info:
        text.append(
            "Each table's changed rows are sorted into patterns by the shape of their course, and "
            "a level counts by its precision. Rows that follow no common shape are called other. "
            "The column pattern has each row's, and patterns.tsv the curves."
        )
    if not charts:
        text.append("Nothing changed significantly, so there is no course to draw.")
    return Section("levels", "Across the levels", text, charts)

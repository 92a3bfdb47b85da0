"""Finding a gene, and the row of genes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.files import TableLike
from coolerdiff.io.text.genes import exon_ranges, read_genes
from coolerdiff.present.heatmap import Window
from coolerdiff.present.locus.stack import SMALL, WIDTH, Row
from coolerdiff.present.locus.tracks import in_view
from coolerdiff.present.style import GAINED, INK, MUTED, literal
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import GENES

_MOST_LANES, _LANE = 5, 0.25
# Of a letter's height, as the mean over the capitals and digits in genes' names.
_LETTER_WIDTH = 0.7


def genes_of(result: ResultFolder, source: TableLike | None) -> pd.DataFrame | None:
    """Those of a file, or else those that the result was given. ``score`` is their rank there."""
    track = result.gene_track() if (result.path / GENES.track).exists() else None
    if source is not None:
        genes = read_genes(source, Chromosomes.from_record(result.info))
    elif (result.path / File.GIVEN_GENES).exists():
        genes = pd.read_parquet(result.path / File.GIVEN_GENES)
    elif track is not None:  # Formats 1 and 2 kept no exons.
        tss = track["start"].where(track["strand"] != "-", track["end"] - 1)
        genes = track.assign(gene=track["name"], gene_id="", exons="", tss=tss)
    else:
        return None
    scores = {} if track is None else track.groupby("name")["score"].max()
    return genes.assign(score=genes["gene"].map(scores).fillna(0))


def find_gene(genes: pd.DataFrame | None, name: str) -> Any:
    """The row of this symbol or id, in any letter case, and with or without the id's version."""
    if genes is None:
        raise InputError(f"the result was made without genes; to find {name}, give --genes")
    ids = genes["gene_id"].str.replace(r"\.\d+$", "", regex=True)
    for column in (genes["gene"], genes["gene_id"], ids):
        for found in (column == name, column.str.casefold() == name.casefold()):
            if len(rows := genes[found]) > 1:
                places = ", ".join(f"{x.chrom}:{x.start:,}" for x in rows[:3].itertuples())
                raise InputError(f"{len(rows)} genes are named {name} ({places}); give --range")
            if len(rows):
                return next(rows.itertuples())
    raise InputError(f"there is no gene {name}; the genes have names like {genes['gene'].iloc[0]}")


def gene_row(genes: pd.DataFrame, window: Window, chosen: Any) -> Row:
    """The ``chosen`` gene and those that rank highest get a name. The rest share a grey lane."""
    start, end = window.bp()[:2]
    genes = in_view(genes, window)
    first = genes.index != getattr(chosen, "Index", None)
    genes = genes.iloc[np.lexsort((genes["start"] - genes["end"], -genes["score"], first))]
    letter = (end - start) * _LETTER_WIDTH * SMALL / (72 * WIDTH)
    taken: list[list[tuple[float, float]]] = [[] for _ in range(_MOST_LANES - 1)]
    placed = []
    for gene in genes.itertuples():
        text = {"+": "{}→", "-": "←{}"}.get(gene.strand, "{}").format(gene.gene)
        half = (len(text) + 1) * letter / 2
        middle = (max(gene.start, start) + min(gene.end, end)) / 2
        middle = min(max(middle, start + half), end - half)
        left, right = min(gene.start, middle - half), max(gene.end, middle + half)
        free = (k for k, own in enumerate(taken) if all(b < left or a > right for a, b in own))
        if (lane := next(free, len(taken))) < len(taken):
            taken[lane].append((left, right))
        placed.append((gene, lane, middle, text))
    n_lanes = max((lane for _, lane, *_ in placed), default=0) + 1

    def draw(ax: Axes) -> None:
        lines, boxes = [], []
        for gene, lane, middle, text in placed:
            named, marked = lane < len(taken), gene == chosen
            colour = GAINED if marked else INK if named else MUTED
            lines.append((lane, gene.start, gene.end, colour))
            exons = exon_ranges(gene.start, gene.exons) if gene.exons else [(gene.start, gene.end)]
            # Even the shortest exon gets a width that can be seen.
            boxes += [(lane, a, max(b, a + letter / 10), colour) for a, b in exons]
            if named:
                label = ax.text(middle, lane - 0.22, literal(text), ha="center", size=SMALL)
                label.set(style="italic", color=colour, weight="bold" if marked else "normal")
        for own, width in ((lines, 0.6), (boxes, 5)):
            if own:
                ax.hlines(*zip(*own, strict=True), linewidth=width)  # type: ignore[arg-type]
        ax.set(ylim=(n_lanes - 0.6, -0.75), yticks=[])

    return Row("Genes", _LANE * (n_lanes + 0.15), draw)

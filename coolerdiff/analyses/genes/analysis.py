"""The tables of genes and loci, made from the finished tables of the other analyses."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from coolerdiff.analyses.genes.exports import gene_track, write_ranks
from coolerdiff.analyses.genes.loci import compartment_runs, locus_table, with_loci
from coolerdiff.analyses.genes.promoters import Kind, pixel_size
from coolerdiff.analyses.genes.table import gene_table, ranked
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.io.text.tables import write_table
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.genes import GeneIndex
from coolerdiff.result.tables import (
    BOUNDARIES,
    COMPARTMENTS,
    GENES,
    LOCI,
    LOOPS,
    STRIPES,
    UNCHANGED,
)
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.outcome import count_changes

_NAMED = 3
_WHOLE = ("boundary_distance", "contact_resolution", "partner_start", "partner_end")
# Each kind's table, how its rows meet the promoters, and its least change.
_SOURCES = {
    "compartment": (COMPARTMENTS, Kind.in_bins, Assumed.GENE_LEAST_CHANGE),
    "boundary": (BOUNDARIES, Kind.nearest, Assumed.GENE_LEAST_MEAN_CHANGE),
    "stripe": (STRIPES, Kind.at_anchor, Assumed.GENE_LEAST_MEAN_CHANGE),
    "loop": (LOOPS, Kind.at_either_end, Assumed.GENE_LEAST_CHANGE),
}


@dataclass(frozen=True)
class Genes(Analysis):
    """``notes`` say what the reader of the ``genes`` dropped or guessed."""

    name = "genes"
    genes: pd.DataFrame
    notes: list[str]

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        return None if inputs.genes is None else cls([], inputs.genes, inputs.gene_notes)

    def conclude(self, result: ResultFolder) -> dict[str, Any]:
        genes, settings = self.genes, result.info["settings"]
        if viewed := result.info["viewed_chromosomes"]:
            genes = genes[genes["chrom"].isin(viewed)].reset_index(drop=True)
        index = GeneIndex(genes)
        found, runs = _at_promoters(index, result)
        sizes = (own["resolution"].max() for own in found.values() if len(own))
        size = int(max(sizes, default=result.resolutions[0]))
        table = gene_table(index, found, size, settings["fdr"] or settings["alpha"])
        table = with_loci(ranked(table), size, runs)
        loci = locus_table(table, size, result.chromsizes)

        written = table.astype(dict.fromkeys(_WHOLE, "Int64"))
        write_table(result.marked(written), result.path / GENES.file)
        write_table(result.marked(loci), result.path / LOCI.file)
        (result.path / File.TRACKS).mkdir(exist_ok=True)
        write_table(gene_track(genes, table["score"]), result.path / GENES.track)
        write_ranks(table[table["change"] != "untested"], "score", result.path / File.GENE_RANKS)
        bins = found.get("compartment", pd.DataFrame(columns=["phased"]))
        phased = table[table.index.isin(bins.index[bins["phased"] == 1])]
        write_ranks(phased, "compartment_delta", result.path / File.GENE_COMPARTMENT_RANKS)
        named = loci[["chrom", "start", "end", "what", "lead_gene", "n_genes"]][:_NAMED]
        lesser = table["gene"][table.index.isin(_at_calls(found)) & (table["change"] == "none")]
        return count_changes(table, "changed") | {
            "resolution": size,
            "genes": len(table),
            "loci": len(loci),
            "lesser": len(lesser),
            "first": list((loci["lead_gene"] if len(loci) else lesser)[:_NAMED]),
            "first_loci": named.to_dict("records"),
        }


def _at_calls(found: dict[str, pd.DataFrame]) -> list[int]:
    """The genes at which a structure's own table has a call, however small."""
    tested = (own[own["p"].notna()] for own in found.values() if len(own))
    return [gene for own in tested for gene in own.index[~own["change"].isin(UNCHANGED)]]


def _at_promoters(
    index: GeneIndex, result: ResultFolder
) -> tuple[dict[str, pd.DataFrame], pd.Series]:
    """The genes' rows of each kind, and their stretches of changed compartment."""
    found, runs = {}, pd.Series(dtype=float)
    for name, (table, join, least) in _SOURCES.items():
        if own := result.findings(table.owner):
            # A slope's least change is that over its whole range.
            kind = Kind(index, own["resolution"], least.size / result.slope_range)
            rows = result.read(table).rename(columns={table.effect: "effect"})
            found[name] = join(kind, rows).assign(resolution=kind.size)
            if table is COMPARTMENTS:
                runs = compartment_runs(index, rows, kind.least)
    if size := pixel_size(result):
        kind = Kind(index, size, Assumed.GENE_LEAST_PIXEL_CHANGE.size / result.slope_range)
        found["pixel"] = kind.in_row_of_map(result).assign(resolution=size)
    return found, runs

"""A ranked table of genes, made from the finished tables of the other analyses."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from coolerdiff.analyses.genes.table import gene_table, gene_track
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.io.text.tables import write_table
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import BOUNDARIES, COMPARTMENTS, GENES, Table

_NAMED = 5
_WHOLE = dict.fromkeys(("boundary_distance", "partner_start", "partner_end"), "Int64")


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
        def rows(table: Table) -> pd.DataFrame | None:
            return own if result.findings(table.owner) and len(own := result.read(table)) else None

        genes, finest = self.genes, result.resolutions[0]
        if viewed := result.info["viewed_chromosomes"]:
            genes = genes[genes["chrom"].isin(viewed)].reset_index(drop=True)
        contacts = {"region": (result.regions(finest), finest)}
        if loops := result.findings("loops"):
            contacts = {"loop": (result.loops(), loops["resolution"])} | contacts
        table = gene_table(genes, rows(COMPARTMENTS), rows(BOUNDARIES), contacts)
        write_table(result.marked(table.astype(_WHOLE)), result.path / GENES.file)
        (result.path / File.TRACKS).mkdir(exist_ok=True)
        write_table(gene_track(genes, table), result.path / GENES.track)
        changed = table["gene"][table["n_changes"] > 0]
        return {"genes": len(table), "changed": len(changed), "first": list(changed[:_NAMED])}

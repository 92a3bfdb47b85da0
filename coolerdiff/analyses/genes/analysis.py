"""A ranked table of genes, made from the finished tables of the other analyses."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from coolerdiff.analyses.genes.table import gene_table, gene_track
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.io.text.tables import write_table
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import LISTED, Hits, Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Record, findings

_NAMED = 5
_SOURCES = ("compartments", "boundaries", "loops", "pixels")
_WHOLE = dict.fromkeys(("boundary_distance", "partner_start", "partner_end"), "Int64")


@dataclass(frozen=True)
class Genes(Analysis[None]):
    name = "genes"
    genes: pd.DataFrame

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if (genes := inputs.genes) is None:
            return None
        if inputs.view is not None:
            genes = genes[genes["chrom"].isin(inputs.view["chrom"])].reset_index(drop=True)
        return cls([], genes)

    def conclude(self, result: ResultFolder) -> dict[str, Any]:
        def rows(analysis: str, file: File) -> pd.DataFrame | None:
            return table if result.findings(analysis) and len(table := result.load(file)) else None

        finest = result.resolutions[0]
        contacts = {"region": (result.regions(finest), finest)}
        if loops := result.findings("loops"):
            contacts = {"loop": (result.load(File.LOOPS), loops["resolution"])} | contacts
        compartments = rows("compartments", File.COMPARTMENTS)
        table = gene_table(self.genes, compartments, rows("boundaries", File.BOUNDARIES), contacts)
        write_table(result.marked(table.astype(_WHOLE)), result.path / File.GENES)
        (result.path / File.TRACKS).mkdir(exist_ok=True)
        write_table(gene_track(self.genes, table), result.path / File.GENE_TRACK)
        changed = table["gene"][table["n_changes"] > 0]
        return {"genes": len(table), "changed": len(changed), "first": list(changed[:_NAMED])}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        if not (found := findings(record, cls.name)):
            return []
        asked = [name for name in _SOURCES if name in record["settings"]["analyses"]]
        if not any(name == "pixels" or findings(record, name) for name in asked):
            return ["Genes: none was ranked, since no analysis of single loci was run."]
        if not found["changed"]:
            return [f"Genes: no change was found at any of the {found['genes']:,} promoters."]
        return [
            f"Genes: {found['changed']:,} of {found['genes']:,} have a change at their promoter, "
            f"led by {', '.join(found['first'])}."
        ]

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        if not result.findings(cls.name):
            return None
        table = result.load(File.GENES)
        shown = {
            "gene": "Gene",
            "compartment_change": "Compartment",
            "compartment_delta": "Its change",
            "boundary_change": "Nearest boundary",
            "contact_change": "Loop or region",
            "contact_log2fc": "Its log2fc",
            "partner_genes": "Genes at its other end",
        }
        method = (
            "Genes are ranked by how much changed where they start: their compartment, a boundary "
            "beside them, and their strongest loop or region. The ranking suggests what to follow "
            "up. It is not a test, and says nothing about expression."
        )
        hits = Hits("The first genes", table[table["n_changes"] > 0][:LISTED], shown, File.GENES)
        return Section("genes", "Genes", [*cls.summary(result.info), method], hits=[hits])

"""Joining the tables of the analyses into one row per gene, and ranking those rows."""

import numpy as np
import pandas as pd

from coolerdiff.result.genes import GeneIndex, axis_positions

KINDS = {"compartment": "delta", "boundary": "delta", "contact": "log2fc"}
"""What may change at a gene, and the name of its effect."""

_UNCHANGED = ("none", "untested")
_PREFERENCE = ["unchanged", "order", "qvalue", "size"]
# A boundary is placed to within a bin, and insulates the promoters right beside it.
_BOUNDARY_BINS = 2
# A region whose side is longer than this in bp, and than one bin, is about no one gene.
_LONGEST_ANCHOR = 100_000


def gene_table(
    genes: pd.DataFrame,
    compartments: pd.DataFrame | None,
    boundaries: pd.DataFrame | None,
    contacts: dict[str, tuple[pd.DataFrame, int]],
) -> pd.DataFrame:
    """``contacts`` has the table of each kind of contact, loops first, with its bin size."""
    index = GeneIndex(genes)
    parts = [
        _compartment(index, compartments),
        _boundary(genes, boundaries),
        _contact(index, contacts),
    ]
    table = pd.concat([genes.filter(["gene", "chrom", "tss", "strand", "gene_id"]), *parts], axis=1)
    beside = table["boundary_distance"].abs() <= _BOUNDARY_BINS * table.pop("boundary_bin")
    sizes = {}
    for kind, effect in KINDS.items():
        table[f"{kind}_change"] = table[f"{kind}_change"].fillna("untested")
        changed = ~table[f"{kind}_change"].isin(_UNCHANGED) & (beside | (kind != "boundary"))
        # Effects of different kinds have different units, so each counts by its percentile.
        # The largest effects among contacts are those of the fewest reads, so these count by q.
        size = -table["contact_qvalue"] if kind == "contact" else table[f"{kind}_{effect}"].abs()
        sizes[kind] = size.astype(float).where(changed).rank(pct=True)
    percentiles = pd.DataFrame(sizes)
    table["n_changes"], table["score"] = percentiles.count(axis=1), percentiles.sum(axis=1)
    best_q = table[["compartment_qvalue", "contact_qvalue"]].min(axis=1)
    return table.iloc[np.lexsort((best_q, -table["score"]))].reset_index(drop=True)


def gene_track(genes: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The genes as BED rows, with their score in ``table`` on that format's scale."""
    keys = ["gene", "chrom", "tss", "strand"]
    rows = genes.merge(table[[*keys, "score"]].drop_duplicates(keys), how="left", on=keys)
    rows["score"] = (1000 * rows["score"] / (rows["score"].max() or 1)).round().astype(int)
    rows = rows.iloc[np.lexsort((rows["start"], pd.factorize(rows["chrom"])[0]))]
    rows = rows[["chrom", "start", "end", "gene", "score", "strand"]]
    return rows.rename(columns={"chrom": "#chrom", "gene": "name"})


def _prefixed(rows: pd.DataFrame, kind: str, genes: pd.DataFrame, *more: str) -> pd.DataFrame:
    """The columns of one kind, from ``rows`` whose index is that of the genes."""
    table = rows.reindex(genes.index, columns=[*more, KINDS[kind], "qvalue", "change"])
    return table.astype({"change": object}).add_prefix(f"{kind}_")


def _compartment(index: GeneIndex, bins: pd.DataFrame | None) -> pd.DataFrame:
    rows = pd.DataFrame()
    if bins is not None:
        pairs = index.within(bins["chrom"], bins["start"], bins["end"])
        rows = bins.iloc[pairs["interval"]].set_index(pairs["gene"])
    return _prefixed(rows, "compartment", index.genes, "score_reference", "score_test")


def _boundary(genes: pd.DataFrame, boundaries: pd.DataFrame | None) -> pd.DataFrame:
    rows = pd.DataFrame()
    if boundaries is not None and (with_genes := boundaries["chrom"].isin(genes["chrom"])).any():
        boundaries = boundaries[with_genes]
        chroms, width = pd.Index(genes["chrom"].unique()), boundaries["end"] - boundaries["start"]
        middles = axis_positions(chroms, boundaries["chrom"], boundaries["start"] + width // 2)
        order, tss = np.argsort(middles), axis_positions(chroms, genes["chrom"], genes["tss"])
        nearest = order[pd.Index(middles[order]).get_indexer(tss, method="nearest")]
        rows = boundaries.assign(bin=width).iloc[nearest].set_index(genes.index)
        rows = rows.assign(distance=middles[nearest] - tss)[rows["chrom"] == genes["chrom"]]
    return _prefixed(rows, "boundary", genes, "distance", "bin")


def _contact(index: GeneIndex, contacts: dict[str, tuple[pd.DataFrame, int]]) -> pd.DataFrame:
    """The most certain changed loop, or else region, at a promoter; or else any loop."""
    ends = [pd.DataFrame(columns=["gene", *_PREFERENCE], dtype=float)]
    for order, (kind, (table, size)) in enumerate(contacts.items()):
        for own, other in ("12", "21"):
            start, end = table[f"start{own}"], table[f"end{own}"]
            # A promoter at the edge of a bin is as near to an anchor in the next one.
            pairs = index.within(table[f"chrom{own}"], start - size // 2, end + size // 2)
            rows = table.iloc[pairs["interval"]].assign(gene=pairs["gene"].to_numpy(), kind=kind)
            rows = rows[rows[f"end{own}"] - rows[f"start{own}"] <= max(_LONGEST_ANCHOR, size)]
            partner = {f"partner_{name}": rows[name + other] for name in ("chrom", "start", "end")}
            ranks = {"unchanged": rows["change"].isin(_UNCHANGED), "size": -rows["log2fc"].abs()}
            ends.append(rows.assign(**partner, **ranks, order=order))
    best = pd.concat([part for part in ends if len(part)] or ends[:1])
    best = best.sort_values(_PREFERENCE).drop_duplicates("gene").set_index("gene")
    place = ["partner_chrom", "partner_start", "partner_end"]
    if len(best):
        best["partner_genes"] = index.names(*(best[name] for name in place))
    table = _prefixed(best, "contact", index.genes, "kind", *place, "partner_genes")
    return table.rename(columns=lambda name: name.replace("contact_partner", "partner"))

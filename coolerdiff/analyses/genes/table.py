"""One test for each gene, from those of the structures at its promoter, and the genes' order."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from coolerdiff.analyses.genes.evidence import q_by_bin
from coolerdiff.analyses.genes.promoters import PARTNER
from coolerdiff.result.genes import GeneIndex, axis_positions
from coolerdiff.result.tables import DIFFERS, UNCHANGED
from coolerdiff.result.wording import VARYING

KINDS = ("compartment", "boundary", "stripe", "loop", "pixel")
_NUMBERS = ["effect", "qvalue", "p", "score"]
_SHOWN = {
    "compartment": ("delta", ["score_reference", "score_test"]),
    "boundary": ("delta", ["distance"]),
    "stripe": ("log2fc", []),
    "contact": ("log2fc", ["kind", "resolution", *PARTNER, "partner_genes"]),
}


def gene_table(
    index: GeneIndex, found: Mapping[str, pd.DataFrame], bin_size: int, fdr: float
) -> pd.DataFrame:
    """A row for each gene, in their order. ``found`` has what ``Kind`` gives for some ``KINDS``.

    Genes within one bin of ``bin_size`` share their evidence, and count once.
    """
    genes = index.genes
    parts = {kind: _for_all(found.get(kind, pd.DataFrame()), genes) for kind in KINDS}
    each = _by_kind(parts, "p")
    each = np.minimum(each * np.isfinite(each).sum(axis=1, keepdims=True), 1)
    best = np.arange(len(genes)), np.nan_to_num(each, nan=np.inf).argmin(axis=1)
    p, chroms = each[best], pd.Index(genes["chrom"].unique())
    bins, tested = axis_positions(chroms, genes["chrom"], genes["tss"] // bin_size), np.isfinite(p)
    # A short list of genes must not make a call that the structure's own table did not.
    called = ~np.isin(_by_kind(parts, "change"), UNCHANGED)
    q = np.where(tested, np.fmax(q_by_bin(p, bins), _by_kind(parts, "qvalue")[best]), np.nan)
    changed = called[best] & (q <= fdr)
    # Another kind has changed too if it would have made the call alone.
    passed = called & (each <= fdr * pd.Series(changed[tested]).groupby(bins[tested]).mean().mean())
    passed[best] = True
    passes = dict(zip(KINDS, (passed & changed[:, None]).T, strict=True))

    parts["contact"] = _contact(index, parts, passes)
    passes["contact"] = passes["loop"] | passes["pixel"]
    table = pd.concat(
        [
            genes.filter(["gene", "chrom", "tss", "strand", "gene_id"]),
            *(_shown(kind, parts[kind]) for kind in _SHOWN),
        ],
        axis=1,
    )
    words = [_words(kind, parts[kind]).where(passes[kind], "") for kind in _SHOWN]
    return table.assign(
        what=["; ".join(filter(None, own)) for own in zip(*words, strict=True)],
        n_changes=np.sum([passes[kind] for kind in _SHOWN], axis=0),
        score=np.nansum([parts[kind]["score"] for kind in _SHOWN], axis=0),
        pvalue=p,
        qvalue=q,
        change=np.select([changed, tested], ["changed", "none"], "untested"),
    )


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Called genes first, and untested ones last."""
    order = np.lexsort((table["pvalue"], -table["score"], table["change"] != "changed"))
    return table.iloc[order]


def _for_all(rows: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reindex(genes.index, columns=rows.columns.union([*_NUMBERS, "change"]))
    return rows.assign(
        change=rows["change"].astype(object).where(rows["change"].notna(), "untested")
    )


def _by_kind(parts: Mapping[str, pd.DataFrame], column: str) -> np.ndarray:
    return np.column_stack([parts[kind][column] for kind in KINDS])


def _contact(
    index: GeneIndex, parts: Mapping[str, pd.DataFrame], passes: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """The loop, unless only the pixel was tested, or it alone changed by enough."""
    loop, pixel = (parts[kind].assign(kind=kind) for kind in ("loop", "pixel"))
    of_loop = loop["p"].notna() & (passes["loop"] | ~passes["pixel"])
    chosen = [own for own in (loop[of_loop], pixel[~of_loop & pixel["p"].notna()]) if len(own)]
    rows = pd.concat(chosen) if chosen else pd.DataFrame()
    if len(rows):
        rows["partner_genes"] = index.names(*(rows[name] for name in PARTNER))
    return _for_all(rows, index.genes)


def _shown(kind: str, rows: pd.DataFrame) -> pd.DataFrame:
    effect, more = _SHOWN[kind]
    rows = rows.reindex(columns=[*more, "effect", "qvalue", "change"])
    rows = rows.rename(columns={"effect": effect})
    return rows.rename(columns=lambda x: x if x.startswith("partner") else f"{kind}_{x}")


def _words(kind: str, rows: pd.DataFrame) -> pd.Series:
    """Such as "B to A", "weaker boundary" or "gained loop"."""
    change = rows["change"].astype(str).str.replace("_", " ").replace(DIFFERS, VARYING)
    if kind == "compartment":
        return change.replace({x: f"{x} compartment" for x in ("switched", "shifted", VARYING)})
    if kind == "contact" and "kind" in rows:
        return change + np.where(rows["kind"] == "loop", " loop", " contact")
    return change + f" {kind}"

"""The genes as genome browsers and tools for gene sets take them."""

from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.io.text.tables import append_table


def gene_track(genes: pd.DataFrame, score: pd.Series) -> pd.DataFrame:
    """The genes as BED rows, with their ``score`` on that format's scale."""
    rows = genes.assign(score=(1000 * score / (score.max() or 1)).round().astype(int))
    rows = rows.iloc[np.lexsort((rows["start"], pd.factorize(rows["chrom"])[0]))]
    rows = rows[["chrom", "start", "end", "gene", "score", "strand"]]
    return rows.rename(columns={"chrom": "#chrom", "gene": "name"})


def write_ranks(table: pd.DataFrame, column: str, path: Path) -> None:
    """GSEA's RNK format: no header, each name once, and the largest value first."""
    rows = table[["gene", column]].dropna().drop_duplicates("gene")
    with path.open("wb") as file:
        append_table(rows.sort_values(column, ascending=False, kind="stable"), file, header=False)

"""Joining the called genes of one place into a locus."""

import numpy as np
import pandas as pd

from coolerdiff.result.genes import GeneIndex
from coolerdiff.result.tables import LOCI, UNCHANGED

# Called promoters belong together if their bins lie no farther apart than this.
_GAP_BINS = 2


def with_loci(table: pd.DataFrame, bin_size: int, runs: pd.Series) -> pd.DataFrame:
    """The ranked genes with their ``locus``, numbered by its first gene.

    ``runs`` is what :func:`compartment_runs` gives.
    """
    called = table[table["change"] == "changed"].sort_values(["chrom", "tss"])
    run = runs.reindex(called.index, fill_value=0)
    near = (called["tss"] // bin_size).diff() <= _GAP_BINS
    # One stretch may move towards A, and the next towards B. Genes between them join the first.
    last = run.where(run != 0).groupby(((~near) | _new_chrom(called)).cumsum()).ffill().shift()
    joined = ((run != 0) & (run == run.shift())) | (near & ~(run * last < 0))
    place = (~joined | _new_chrom(called)).cumsum().reindex(table.index)
    number = pd.Series(pd.factorize(place)[0] + 1, table.index, "Int64")
    table = table.copy()
    table.insert(table.columns.get_loc("compartment_score_reference"), "locus", number[number > 0])
    return table


def compartment_runs(index: GeneIndex, bins: pd.DataFrame, least: float) -> pd.Series:
    """For each gene in a stretch of called bins that all moved one way by more than ``least``, the
    number of that stretch, with the sign of the move.
    """
    bins = bins[~bins["change"].isin(UNCHANGED) & (bins["effect"].abs() > least)]
    sign = np.sign(bins["effect"])
    new = _new_chrom(bins) | (bins["start"] != bins["end"].shift()) | (sign != sign.shift())
    pairs = index.within(bins["chrom"], bins["start"], bins["end"])
    return pd.Series((sign * new.cumsum()).to_numpy()[pairs["interval"]], pairs["gene"])


def locus_table(table: pd.DataFrame, bin_size: int, chromsizes: dict[str, int]) -> pd.DataFrame:
    """A row for each locus of the ranked genes. Its numbers are those of its first gene."""
    called = table[table["locus"].notna()]
    groups, rows = called.groupby("locus"), called.drop_duplicates("locus").set_index("locus")
    end = (groups["tss"].max() // bin_size + 1) * bin_size
    rows = rows.assign(
        start=groups["tss"].min() // bin_size * bin_size,
        end=np.minimum(end, rows["chrom"].map(chromsizes).astype(np.int64)),
        what=groups["what"].agg(lambda own: "; ".join(dict.fromkeys("; ".join(own).split("; ")))),
        n_genes=groups.size(),
        genes=groups["gene"].agg(",".join),
        lead_gene=rows["gene"],
    )
    return rows.reset_index()[list(LOCI.types([]))]


def _new_chrom(rows: pd.DataFrame) -> pd.Series:
    return rows["chrom"] != rows["chrom"].shift()

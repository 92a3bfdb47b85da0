"""Marking the rows of a table that lie in a segment of changed copy number."""

import numpy as np
import pandas as pd

from coolerdiff.io.chromosomes import match_names
from coolerdiff.result.genes import axis_positions

COLUMN = "copy_number"


def mark_segments(table: pd.DataFrame, segments: pd.DataFrame) -> pd.DataFrame:
    """With the log2 ratio of the segment that holds the middle of either locus of a row, or 0."""
    ends = [end for end in ("", "1", "2") if f"chrom{end}" in table and f"start{end}" in table]
    if COLUMN in table or not (ends or "tss" in table):
        return table
    ratio, chroms = np.zeros(len(table)), pd.Index(segments["chrom"].unique())
    starts, stops = (
        axis_positions(chroms, segments["chrom"], segments[x]) for x in ("start", "end")
    )
    for end in (ends or [""]) if len(segments) else []:
        limits = [f"start{end}", f"end{end}"] if ends else ["tss"]
        chrom = table[f"chrom{end}"].astype(str)  # The user's own rows keep their spelling.
        chrom = chrom.map(match_names(chrom.unique(), list(chroms)))
        middle = axis_positions(chroms, chrom, table[limits].astype(np.int64).mean(axis=1))
        found = np.searchsorted(starts, middle, "right") - 1
        inside = (found >= 0) & (middle < stops[found])
        ratio[inside] = segments["log2_ratio"].to_numpy()[found[inside]]
    table = table.copy(deep=False)
    at = table.columns.get_loc("se") if {"se", "change"} <= set(table) else table.shape[1]
    table.insert(at, COLUMN, ratio)
    return table

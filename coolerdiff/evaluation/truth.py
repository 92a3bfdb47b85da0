"""The changes that were planted, and how a list of calls measures up to them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.io.bins import Bins

_KEYS = ["chrom1", "bin1", "bin2"]


@dataclass(frozen=True)
class Score:
    """A call is true if its pixel overlaps a change of the same sign.

    Attributes
    ----------
    false_share
        Of the calls; 0 if there are none.
    recall
        Share of the changed pixels that are called, whether or not they had reads enough.
    found
        Share of the planted loops, domains or cells that hold a true call.
    """

    calls: int
    true_calls: int
    false_share: float
    recall: float
    found: float


def truth_table(bins: Bins, boxes: pd.DataFrame) -> pd.DataFrame:
    """As BEDPE, the boxes of bins (``top, bottom, left, right``) whose ``log2fc`` is not 0."""
    boxes = boxes[boxes["log2fc"] != 0].sort_values(["top", "left"])
    table = {}
    for side, first, stop in (("1", "top", "bottom"), ("2", "left", "right")):
        chrom, start, _ = bins.locate(boxes[first].to_numpy())
        table["chrom" + side] = np.array(bins.names)[chrom]
        table["start" + side] = start
        table["end" + side] = bins.locate(boxes[stop].to_numpy() - 1)[2]
    return pd.DataFrame(table | {name: boxes[name].to_numpy() for name in ("kind", "log2fc")})


def changed_pixels(truth: pd.DataFrame, resolution: int) -> pd.DataFrame:
    """A row for each pixel and each ``change`` (a row number of ``truth``) that it overlaps."""
    top, left = (truth[name].to_numpy() // resolution for name in ("start1", "start2"))
    height = -(-truth["end1"].to_numpy() // resolution) - top
    width = -(-truth["end2"].to_numpy() // resolution) - left
    area = height * width
    change = np.repeat(np.arange(len(truth)), area)
    down, across = np.divmod(np.arange(len(change)) - (area.cumsum() - area)[change], width[change])
    pixels = pd.DataFrame(
        {
            "chrom1": truth["chrom1"].to_numpy()[change],
            "bin1": top[change] + down,
            "bin2": left[change] + across,
            "change": change,
            "sign": np.sign(truth["log2fc"].to_numpy())[change],
        }
    )
    return pixels[pixels["bin1"] <= pixels["bin2"]]


def is_true(truth: pd.DataFrame, table: pd.DataFrame, resolution: int) -> np.ndarray:
    """For each row of a table of pixels, whether it overlaps a change of its own sign."""
    hits = _hits(changed_pixels(truth, resolution), table, resolution)
    return np.isin(np.arange(len(table)), hits["row"])


def score(truth: pd.DataFrame, calls: pd.DataFrame, resolution: int) -> Score:
    changed = changed_pixels(truth, resolution)
    hits = _hits(changed, calls, resolution)
    true_calls = hits["row"].nunique()
    return Score(
        calls=len(calls),
        true_calls=true_calls,
        false_share=(len(calls) - true_calls) / max(len(calls), 1),
        recall=true_calls / len(changed.drop_duplicates(_KEYS)) if len(truth) else np.nan,
        found=hits["change"].nunique() / len(truth) if len(truth) else np.nan,
    )


def _hits(changed: pd.DataFrame, table: pd.DataFrame, resolution: int) -> pd.DataFrame:
    pixels = pd.DataFrame(
        {
            "chrom1": table["chrom1"].to_numpy(object),
            "bin1": table["start1"].to_numpy(np.int64) // resolution,
            "bin2": table["start2"].to_numpy(np.int64) // resolution,
            "sign": np.sign(table["log2fc"].to_numpy(float)),
            "row": np.arange(len(table)),
        }
    )
    return pixels.astype({"chrom1": str}).merge(changed.astype({"chrom1": str}))

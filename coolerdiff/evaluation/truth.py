"""The changes that were planted, and how a list of calls measures up to them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.evaluation.genome import boxes as as_boxes
from coolerdiff.evaluation.means import MeanMap
from coolerdiff.io.bins import Bins

_KEYS = ["chrom1", "bin1", "bin2"]
# Rebalancing moves nearly every pixel a little. A call on less than this log2 counts as false.
LEAST_EFFECT = 0.1
_DISTANCES, _ROWS = 60, 2000  # The pixels from which a map's decay is taken.


@dataclass(frozen=True)
class Score:
    """A call is true if its pixel overlaps a change of the same sign, or truly moved that way.

    Attributes
    ----------
    false_share
        Of the calls; 0 if there are none.
    recall
        Share of the pixels of planted cis changes that are called, however few reads they had.
    found
        Share of the planted cis changes that hold a true call.
    """

    calls: int
    true_calls: int
    false_share: float
    recall: float
    found: float


@dataclass(frozen=True)
class Effects:
    """The true log2 fold change of any rectangle, relative to the usual one at its distance."""

    reference: MeanMap
    test: MeanMap

    @classmethod
    def between(cls, reference: MeanMap, test: MeanMap) -> Self:
        (diagonals, before), (_, after) = by_distance(reference), by_distance(test)
        # What rebalancing adds to the ratio of the decays changes slowly with distance.
        known = reference.decay / test.decay
        usual = np.array([np.median(b / a) for b, a in zip(before, after, strict=True)])
        rest = np.interp(np.arange(len(known)), diagonals, usual / known[diagonals])
        trans = reference.trans / np.median(test.bias) ** 2
        return cls(reference, replace(test, decay=test.decay * known * rest, trans=trans))

    def of_boxes(self, boxes: pd.DataFrame) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # Trans boxes of a map that has no trans contacts.
            return np.log2(self.test.sums(boxes) / self.reference.sums(boxes))

    def of_bedpe(self, table: pd.DataFrame) -> np.ndarray:
        bins, corners = self.reference.bins, []
        for side in "12":
            chrom = pd.Index(bins.names).get_indexer(table["chrom" + side].astype(str))
            start, end = (table[name + side].to_numpy(np.int64) for name in ("start", "end"))
            if ((chrom < 0) | (start < 0) | (start >= bins.lengths[chrom])).any():
                raise InputError("this table has rows outside the simulated genome")
            stop = -(-np.minimum(end, bins.lengths[chrom]) // bins.resolution)
            corners += [bins.offsets[chrom] + start // bins.resolution, bins.offsets[chrom] + stop]
        upper = np.where(corners[0] <= corners[2], corners, corners[2:] + corners[:2])
        return self.of_boxes(as_boxes("", upper, 1.0))


def by_distance(means: MeanMap) -> tuple[np.ndarray, list[np.ndarray]]:
    """Some diagonals, and for each the means of evenly spaced pixels."""
    diagonals = np.unique(np.geomspace(1, len(means.decay), _DISTANCES).astype(int)) - 1
    every = np.arange(len(means.bins))
    room = means.bins.offsets[means.bins.chrom_of(every) + 1] - every
    possible = (np.flatnonzero(room > diagonal) for diagonal in diagonals)
    rows = [own[:: 1 + len(own) // _ROWS].copy() for own in possible]  # A view would keep them all.
    sizes, top = np.array([len(own) for own in rows]), np.concatenate(rows)
    left = top + np.repeat(diagonals, sizes)
    values = means.sums(as_boxes("", (top, top + 1, left, left + 1), 1.0))
    return diagonals, np.split(values, sizes.cumsum()[:-1])


def as_bedpe(bins: Bins, boxes: pd.DataFrame) -> pd.DataFrame:
    table = {}
    for side, first, stop in (("1", "top", "bottom"), ("2", "left", "right")):
        chrom, start, _ = bins.locate(boxes[first].to_numpy())
        table["chrom" + side] = np.array(bins.names)[chrom]
        table["start" + side] = start
        table["end" + side] = bins.locate(boxes[stop].to_numpy() - 1)[2]
    return pd.DataFrame(table)


def truth_table(bins: Bins, boxes: pd.DataFrame) -> pd.DataFrame:
    """As BEDPE, the boxes whose ``log2fc`` is not 0."""
    boxes = boxes[boxes["log2fc"] != 0].sort_values(["top", "left"], ignore_index=True)
    return as_bedpe(bins, boxes).join(boxes[["kind", "log2fc"]])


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


def is_true(
    truth: pd.DataFrame, table: pd.DataFrame, resolution: int, effects: Effects | None = None
) -> np.ndarray:
    """For each row of a table of cis pixels, whether it would be a true call."""
    hits = _hits(changed_pixels(truth, resolution), table, resolution)
    true = np.isin(np.arange(len(table)), hits["row"])
    if effects is not None:
        ends = {f"end{k}": table[f"start{k}"] + resolution for k in "12"}
        effect = effects.of_bedpe(table.assign(chrom2=table["chrom1"], **ends))
        true |= effect * np.sign(table["log2fc"].to_numpy(float)) >= LEAST_EFFECT
    return true


def score(
    truth: pd.DataFrame, calls: pd.DataFrame, resolution: int, effects: Effects | None = None
) -> Score:
    changed = changed_pixels(truth, resolution)
    hits = _hits(changed, calls, resolution)
    true_calls = int(is_true(truth, calls, resolution, effects).sum())
    n_pixels = len(changed.drop_duplicates(_KEYS))
    return Score(
        calls=len(calls),
        true_calls=true_calls,
        false_share=(len(calls) - true_calls) / max(len(calls), 1),
        recall=hits["row"].nunique() / n_pixels if len(truth) else np.nan,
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

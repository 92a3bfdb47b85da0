"""What one pass over a table tells: its model, and the few rows that the checks look at."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from coolerdiff.chicago.auditing.sources import AuditedRun
from coolerdiff.chicago.model.delaporte import log_tail
from coolerdiff.chicago.model.dispersion import solve_size
from coolerdiff.chicago.model.distance import DistanceFunction
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.chicago.settings import CUTOFF, REPRODUCIBLE_LOG_P
from coolerdiff.errors import InputError

_SCORED = ["key", "span", "log.p", "score"]
_MODEL = ["N", "isBait2bait", "refBinMean", "s_j", "s_i", "tlb", "tblb", "Tmean", "Bmean"]


@dataclass(frozen=True)
class Survey:
    """The digest of one run.

    Attributes
    ----------
    totals
        Counts and sums over all rows.
    baits, other_ends
        The factor, pool and trans rows of each, by ID.
    pools
        Tmean of each ``tlb`` and ``tblb`` that occur together.
    bins
        The ``level`` (refBinMean) of each distance bin, and its plain and bait-bait rows.
    bait_bait, strong
        The rows of two baits; those that reach the cutoff, or the log p of a reproducible pair.
    scores
        Those above 0, sorted.
    """

    source: AuditedRun
    totals: Counter
    baits: pd.DataFrame
    other_ends: pd.DataFrame
    pools: pd.DataFrame
    bins: pd.DataFrame
    bait_bait: pd.DataFrame
    strong: pd.DataFrame
    scores: np.ndarray
    dispersion: float | None

    @classmethod
    def take(cls, source: AuditedRun) -> "Survey":
        settings, size = source.settings, source.table.largest_id + 1
        totals: Counter = Counter()
        parts = defaultdict(list)
        seen, trans_rows = np.zeros(size, bool), np.zeros(size, np.int32)
        bin_rows, dispersion = np.zeros((2, settings.n_bins), np.int64), source.dispersion
        for rows in source.table.chunks(*_SCORED, *_MODEL):
            bait, other, span, score, baited = (
                rows[name].to_numpy()
                for name in ("baitID", "otherEndID", "span", "score", "isBait2bait")
            )
            trans, near = np.isnan(span), np.flatnonzero(span <= settings.max_distance)
            totals.update(
                rows=len(rows),
                trans_rows=int(trans.sum()),
                unscored=int(np.isnan(score).sum()),
                noise=rows["Tmean"].sum(),
            )
            starts = np.flatnonzero(np.diff(bait, prepend=-1))
            parts["baits"].append(
                _pick(rows, starts, "baitID", "s_j", "tblb").assign(
                    reads=np.add.reduceat(rows["N"].to_numpy(np.int64), starts),
                    trans_rows=np.add.reduceat(trans, starts, dtype=np.int64),
                )
            )
            new = np.flatnonzero(~seen[other])
            new = new[np.unique(other[new], return_index=True)[1]]
            parts["other_ends"].append(_pick(rows, new, "otherEndID", "s_i", "tlb", "isBait2bait"))
            seen[other] = True
            np.add.at(trans_rows, other[trans], np.int32(1))

            tlb, tblb = (rows[name].cat.codes.to_numpy(np.int64) for name in ("tlb", "tblb"))
            examples = _one_row_each(tlb * (tblb.max() + 1) + tblb)
            parts["pools"].append(_pick(rows, examples, "tlb", "tblb", "Tmean"))
            bins = np.maximum(span[near] - 1, 0).astype(int) // settings.bin_size
            np.add.at(bin_rows, (baited[near].astype(int), bins), 1)
            levels = pd.DataFrame({"bin": bins, "level": rows["refBinMean"].to_numpy()[near]})
            parts["levels"].append(levels.groupby("bin")["level"].agg(["min", "max"]))

            strong = (score >= CUTOFF) | (rows["log.p"].to_numpy() < REPRODUCIBLE_LOG_P)
            parts["strong"].append(_pick(rows, strong, *_SCORED, "N", "Bmean", "Tmean"))
            parts["bait_bait"].append(_pick(rows, baited, *_SCORED))
            parts["scores"].append(pd.Series(score[score > 0]))
            dispersion = dispersion or _recover_dispersion(rows)

        whole = {name: pd.concat(parts.pop(name)) for name in list(parts)}
        how = {"s_j": "first", "tblb": "first", "reads": "sum", "trans_rows": "sum"}
        other_ends = whole["other_ends"].set_index("otherEndID").sort_index()
        by_bin = {"level": _levels(whole["levels"], source), "plain": bin_rows[0]}
        return cls(
            source,
            totals,
            whole["baits"].groupby("baitID").agg(how),
            other_ends.assign(trans_rows=trans_rows[other_ends.index]),
            whole["pools"].drop_duplicates(["tlb", "tblb"], ignore_index=True),
            pd.DataFrame(by_bin | {"bait_bait": bin_rows[1]}),
            whole["bait_bait"].reset_index(drop=True),
            whole["strong"].reset_index(drop=True),
            np.sort(whole["scores"].to_numpy()),
            dispersion,
        )

    @cached_property
    def decay(self) -> DistanceFunction:
        return DistanceFunction.fit(self.bins["level"].to_numpy(), self.source.settings.bin_size)

    @cached_property
    def weights(self) -> Weights | None:
        """Those of the settings, if the table's scores follow from them."""
        weights, rows = Weights.of(self.source.settings), self.strong.dropna(subset="score")
        scores = weights.rescore(rows["log.p"].to_numpy(), rows["span"].to_numpy())
        return weights if np.allclose(scores, rows["score"], atol=1e-3) else None

    def calls_above(self, threshold: float | None) -> int | None:
        if threshold is None:
            return None
        return len(self.scores) - int(self.scores.searchsorted(threshold, "right"))


def _pick(rows: pd.DataFrame, which: np.ndarray, *columns: str) -> pd.DataFrame:
    return pd.DataFrame({name: np.asarray(rows[name].array[which]) for name in columns})


def _one_row_each(codes: np.ndarray) -> np.ndarray:
    rows = np.full(codes.max() + 1, -1)
    rows[codes] = np.arange(len(codes))
    return rows[rows >= 0]


def _levels(extremes: pd.DataFrame, source: AuditedRun) -> np.ndarray:
    extremes = extremes.groupby("bin").agg({"min": "min", "max": "max"})
    if (extremes["max"] > extremes["min"] * (1 + 1e-6)).any():
        raise InputError(
            f"the distance bins of {source.path} are not {source.settings.bin_size:,} bp wide; "
            "give the run's binsize and maxLBrownEst with --settings, or its --design"
        )
    levels = extremes["min"].reindex(range(source.settings.n_bins)).to_numpy()
    return np.where(levels > 0, levels, np.nan)


def _recover_dispersion(rows: pd.DataFrame) -> float | None:
    """A bare table does not hold the dispersion, but the p value of a single read fixes it."""
    single = rows[(rows["N"] == 1) & (rows["Bmean"] > 0) & (rows["log.p"] < 0)]
    if single.empty:
        return None
    row = single.iloc[[np.abs(np.log(single["Bmean"].to_numpy())).argmin()]]
    count, mean, noise, log_p = (row[c].to_numpy() for c in ("N", "Bmean", "Tmean", "log.p"))
    return solve_size(lambda size: log_p[0] - log_tail(count, mean, noise, size)[0])

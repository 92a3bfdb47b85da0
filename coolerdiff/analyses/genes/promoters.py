"""For each kind of structure, the row of its table that speaks for each promoter."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.analyses.genes.evidence import Evidence
from coolerdiff.io.cool.chunks import CHUNK, read_range
from coolerdiff.result.folder import ResultFolder, coordinates
from coolerdiff.result.genes import GeneIndex, axis_positions
from coolerdiff.result.tables import PIXELS
from coolerdiff.stats.outcome import changes

PARTNER = ["partner_chrom", "partner_start", "partner_end"]
# A boundary is placed to within a bin, and insulates the promoters right beside it: those within
# two bins of its middle, or within one where bins are as long as this in bp.
_BESIDE = 100_000
# Nearer pixels tell how compact the promoter's own surroundings are, and name no partner.
_NEAREST_BINS = 3
# Enhancers seldom act from farther away than this, in bp.
_FARTHEST = 2_000_000
# Pixels are taken at the finest resolution that has enough reads this far out.
_WANTED_REACH = 500_000
# An effect that may be 0 keeps this share of its size, since GSEA orders tied genes by chance.
_UNSURE_SHARE = 0.01
# A pixel is one contact, where the other structures are means of many.
_PIXEL_WEIGHT = 0.5
_AT_ONCE = 16 * CHUNK


@dataclass(frozen=True)
class Kind:
    """The test of one kind of structure, whose table has bins of ``size`` bp.

    Its methods take rows with ``effect se pvalue qvalue change``, and return one for each gene that
    has any, under the gene's number. Two columns are new: ``p`` against the ``least`` change, and
    ``score``, the sure part of the effect.
    """

    index: GeneIndex
    size: int
    least: float

    def in_bins(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The row whose interval holds the promoter."""
        return self._best(self._at_genes(rows, rows["chrom"], rows["start"], rows["end"]))

    def nearest(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The nearest row, with its ``distance``. It is a test of the gene only if it is close."""
        genes = self.index.genes
        rows = rows[rows["chrom"].isin(genes["chrom"])]
        if rows.empty:
            return pd.DataFrame()
        chroms = pd.Index(genes["chrom"].unique())
        middles = axis_positions(chroms, rows["chrom"], (rows["start"] + rows["end"]) // 2)
        order, tss = np.argsort(middles), axis_positions(chroms, genes["chrom"], genes["tss"])
        nearest = order[pd.Index(middles[order]).get_indexer(tss, method="nearest")]
        rows = rows.iloc[nearest].set_index(genes.index).assign(distance=middles[nearest] - tss)
        rows = self._best(rows[rows["chrom"] == genes["chrom"]])
        far = rows["distance"].abs() > np.clip(_BESIDE, self.size, 2 * self.size)
        rows.loc[far, ["p", "score"]] = np.nan
        return rows

    def at_anchor(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The best of the stripes whose ``anchor`` is at the promoter."""
        anchor = rows["anchor"]
        return self._best(
            self._at_genes(rows, rows["chrom1"], anchor - self.size, anchor + self.size)
        )

    def at_either_end(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The best of the loops at the promoter, with its other end."""
        rows, half = _from_both_ends(rows), self.size // 2
        # A promoter at the edge of a bin is as near to an anchor in the next one.
        start, end = rows["start"] - half, rows["end"] + half
        return self._best(self._at_genes(rows, rows["chrom"], start, end))

    def in_row_of_map(self, result: ResultFolder) -> pd.DataFrame:
        """The best of the tested pixels between the promoter's bin and those within its reach."""
        bins, genes = result.bins(self.size), self.index.genes

        def bin_at(chrom: pd.Series, position: pd.Series) -> np.ndarray:
            first = bins.offsets[pd.Index(bins.names).get_indexer(chrom)]
            return first + position.to_numpy() // self.size

        wanted = np.zeros(len(bins), bool)
        wanted[bin_at(genes["chrom"], genes["tss"])] = True
        parts = [self._best(rows) for rows in _pixels(result, self.size, wanted)]
        if not parts:
            return pd.DataFrame()
        rows = pd.concat(parts)
        rows = self._best(rows.assign(n_tests=rows["n_tests"].groupby(level=0).transform("sum")))
        own, other = rows.index.to_numpy(), rows["other"].to_numpy()
        columns = ["chrom1", "start1", "chrom2", "start2", *["change"] * (len(result.levels) > 2)]
        calls = result.changed(PIXELS, self.size, columns)
        first, second = (bin_at(calls[f"chrom{end}"], calls[f"start{end}"]) for end in "12")
        keys = np.minimum(own, other) * len(bins) + np.maximum(own, other)
        call = pd.Index(first * len(bins) + second).get_indexer(keys)
        rows["score"] *= _PIXEL_WEIGHT
        rows["change"] = changes(rows["effect"].to_numpy(), call >= 0)
        if "change" in calls:
            rows["change"] = np.append(calls["change"].to_numpy(str), "none")[call]
        rows = _seen_from(rows.assign(**coordinates(bins, own, other)), "1", "2")
        return self._at_genes(rows, rows["chrom"], rows["start"], rows["end"])

    def _at_genes(self, rows: pd.DataFrame, *intervals: pd.Series) -> pd.DataFrame:
        pairs = self.index.within(*intervals)
        return rows.iloc[pairs["interval"]].set_axis(pairs["gene"].to_numpy())

    def _best(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Of the rows that share an index, that of least p, which pays for all that were tested."""
        evidence = Evidence.of(rows)
        p = evidence.p_beyond(self.least)
        if "n_tests" not in rows:
            rows = rows.assign(n_tests=rows["pvalue"].notna().groupby(level=0).transform("sum"))
        order = np.lexsort((-evidence.size, p, rows.index))
        best = order[~rows.index[order].duplicated()]
        n_tests = np.maximum(rows["n_tests"].to_numpy()[best], 1)
        score = np.maximum(evidence[best].sure_size(n_tests), _UNSURE_SHARE * evidence.size[best])
        return rows.iloc[best].assign(p=np.minimum(p[best] * n_tests, 1), score=score.round(9))


def pixel_size(result: ResultFolder) -> int | None:
    """The resolution at which partners are sought. Depth chooses it, and not what was found."""
    reach = {
        size: min(result.level(size)["enough_reads_to"], _WANTED_REACH)
        for size in result.resolutions
        if result.level(size)["tested"] and _NEAREST_BINS * size <= _FARTHEST
    }
    return max(reach, key=reach.__getitem__, default=None)


def _pixels(result: ResultFolder, size: int, wanted: np.ndarray) -> Iterator[pd.DataFrame]:
    """The tested pixels that could name a partner, in pieces, under each ``wanted`` end's bin."""
    bins = result.bins(size)
    with result.open_diff(size) as group:
        stored = group["pixels"]
        n_pixels = len(stored["bin1_id"])
        for at in range(0, n_pixels, _AT_ONCE):
            span = at, min(at + _AT_ONCE, n_pixels)
            bin1, bin2 = (
                read_range(stored[f"bin{end}_id"], *span).astype(np.int64) for end in "12"
            )
            near = (bin2 - bin1 >= _NEAREST_BINS) & (bin2 - bin1 <= _FARTHEST // size)
            near &= bin2 < bins.offsets[bins.chrom_of(bin1) + 1]
            first, second = (np.flatnonzero(near & wanted[own]) for own in (bin1, bin2))
            if not len(kept := np.r_[first, second]):
                continue
            effect, se, p, q = (
                read_range(stored[name], *span)[kept].astype(float)
                for name in ("count", "se", "neglog10_p", "neglog10_q")
            )
            columns: dict[str, Any] = {"effect": effect, "se": se, "pvalue": 10**-p}
            columns |= {"qvalue": 10**-q, "other": np.r_[bin2[first], bin1[second]]}
            yield pd.DataFrame(columns, np.r_[bin1[first], bin2[second]])


def _from_both_ends(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([_seen_from(rows, *ends) for ends in ("12", "21")], ignore_index=True)


def _seen_from(rows: pd.DataFrame, own: str, other: str) -> pd.DataFrame:
    names = ("chrom", "start", "end")
    renamed = {x + own: x for x in names} | {x + other: f"partner_{x}" for x in names}
    return rows.rename(columns=renamed)

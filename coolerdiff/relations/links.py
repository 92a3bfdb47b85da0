"""Each pair of a promoter and a peak near it, with the test of the contact that joins them.

That contact has been tested already, under the result's design. Only the FDR is new.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.chicago.comparing.result import Comparison
from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.chunks import read_range
from coolerdiff.io.text.intervals import BEDPE
from coolerdiff.io.text.tables import append_table
from coolerdiff.relations.features import Peaks
from coolerdiff.relations.spans import Spans
from coolerdiff.relations.study import Study, anchor, tested
from coolerdiff.result.folder import STORED_ZERO, ResultFolder
from coolerdiff.result.genes import GeneIndex
from coolerdiff.result.tables import DIFFERS
from coolerdiff.result.wording import can_turn
from coolerdiff.stats.courses import Courses, Moves
from coolerdiff.stats.fdr import fdr_steps
from coolerdiff.stats.outcome import changes

LINKS, REACH, MAX_LINKS = "links.bedpe", 1_000_000, 20_000_000
# A pixel with fewer reads than this, in all samples, cannot show a twofold change. A larger one is
# then taken, while its bins still tell one element from the next.
_ENOUGH_READS, _LARGEST_FOR_READS = 100, 25_000
_TEST = ["log2fc", "se", "neglog10_p", "resolution", "turned"]
_EXPRESSION = ["expression_log2fc", "expression_qvalue"]
_COLUMNS = [*BEDPE, "gene", "log2fc", "se", "pvalue", "qvalue", "change", "resolution"]
_COLUMNS += ["peaks", "peak_change", *_EXPRESSION]
_PAIRS_AT_ONCE, _PIXELS_AT_ONCE = 200_000, 2_000_000


@dataclass(frozen=True)
class _Pairs:
    """Each of the ``genes`` with each of the ``peaks`` in its rows ``first:stop``."""

    genes: pd.DataFrame
    peaks: pd.DataFrame
    first: np.ndarray
    stop: np.ndarray

    def __len__(self) -> int:
        return int(np.sum(self.stop - self.first))

    def batches(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The numbers of some pairs, of their genes and of their peaks."""
        ends = np.cumsum(self.stop - self.first)
        for at in range(0, ends[-1], _PAIRS_AT_ONCE):
            pair = np.arange(at, min(at + _PAIRS_AT_ONCE, ends[-1]))
            gene = np.searchsorted(ends, pair, "right")
            yield pair, gene, self.stop[gene] - (ends[gene] - pair)


def write_links(path: Path, study: Study, genes: pd.DataFrame, sets: Sequence[Peaks]) -> list[str]:
    """Returns a sentence on what was found, if there were pairs."""
    path.write_text("\t".join(_COLUMNS) + "\n")
    if not sets or genes.empty:
        return []
    genes = _sorted(genes, study, "tss", "tss")
    peaks = _sorted(_listed(sets), study, "start", "end")
    reach = (np.searchsorted(peaks["axis"], genes["axis"] + step) for step in (-REACH, REACH + 1))
    if (n_links := len(pairs := _Pairs(genes, peaks, *reach))) > MAX_LINKS:
        raise InputError(
            f"the genes and peaks make {n_links:,} links, and the limit is {MAX_LINKS:,}; give "
            "fewer of them, or --no-links"
        )
    result = study.result
    tests, of_pair = (
        _interactions(result, pairs) if isinstance(result, Comparison) else _pixels(result, pairs)
    )
    strength = tests["neglog10_p"].to_numpy(float)[_used(of_pair, len(tests))]
    steps = fdr_steps(lambda: [strength])

    promoters = genes.assign(chrom1=genes["chrom"], start1=genes["tss"], end1=genes["tss"] + 1)
    promoters = promoters.reindex(columns=["chrom1", "start1", "end1", "gene", *_EXPRESSION])
    ends = peaks.rename(columns={own: own + "2" for own in ("chrom", "start", "end")})
    counts, together = Counter[str](), 0
    with path.open("ab") as file:
        for pair, gene, peak in pairs.batches():
            parts = promoters.iloc[gene], ends.iloc[peak], tests.reindex(of_pair[pair])
            rows = pd.concat([own.reset_index(drop=True) for own in parts], axis=1)
            own, known = rows["neglog10_p"].to_numpy(float), of_pair[pair] >= 0
            q = np.where(known, 10.0 ** -steps(own), np.nan)
            rows = rows.assign(pvalue=10.0**-own, qvalue=q).astype({"resolution": "Int32"})
            rows["change"] = changes(rows["log2fc"].to_numpy(), q <= study.fdr, known)
            if (turned := rows["turned"].eq(True) & (q <= study.fdr)).any():
                rows["change"] = rows["change"].astype(str).mask(turned, DIFFERS)
            append_table(rows[_COLUMNS], file, header=False)
            counts.update(rows["change"].value_counts().to_dict())
            alike = rows["log2fc"] * rows["expression_log2fc"] > 0
            together += np.sum(alike & (q <= study.fdr) & (rows["expression_qvalue"] <= study.fdr))
    sentence = f"Links: of {n_links:,} pairs of a promoter and a peak within 1 Mb, "
    if not len(strength):
        return [f"{sentence}none lies in a pixel or an interaction that the comparison tested."]
    sentence += (
        f"{n_links - counts['untested']:,} could be tested, in {len(strength):,} distinct "
        f"contacts; {counts['gained']:,} pairs gained contact and {counts['lost']:,} lost it."
    )
    if counts[DIFFERS]:
        sentence += f" Another {counts[DIFFERS]:,} both rose and fell."
    if promoters["expression_qvalue"].notna().any():
        sentence += f" In {together:,} of them, the gene's expression changed the same way."
    return [sentence]


def _used(of_pair: np.ndarray, n_tests: int) -> np.ndarray:
    used = np.zeros(n_tests + 1, bool)
    used[of_pair] = True
    return used[:-1]


def _listed(sets: Sequence[Peaks]) -> pd.DataFrame:
    words = np.array(["shared", "gained", "lost"])
    each = [
        own.table.assign(
            peaks=own.name, peak_change="." if own.status is None else words[own.status.astype(int)]
        )
        for own in sets
    ]
    return pd.concat(each).astype(dict.fromkeys(["chrom", "peaks", "peak_change"], "category"))


def _sorted(table: pd.DataFrame, study: Study, start: str, end: str) -> pd.DataFrame:
    spans = Spans.of(table, study.chromosomes, start, end)
    table = table.assign(axis=spans.middle, code=spans.chrom)
    table["middle"] = (table[start] + table[end]) // 2
    return table.sort_values("axis", kind="stable", ignore_index=True)


def _pixels(result: ResultFolder, pairs: _Pairs) -> tuple[pd.DataFrame, np.ndarray]:
    """Tests, and each pair's row there or -1: its finest tested pixel that has enough reads."""
    of_pair, thin = np.full(len(pairs), -1, np.int32), np.zeros(len(pairs), bool)
    tests: list[pd.DataFrame] = []
    for size in result.resolutions:
        bins, wanted = result.bins(size), (of_pair < 0) | (thin & (size <= _LARGEST_FOR_READS))
        ends = [
            (bins.offsets[own["code"]] + own["middle"] // size).to_numpy()
            for own in (pairs.genes, pairs.peaks)
        ]
        pixels = pd.concat(_near_pixels(result, bins, ends))
        keys, found = np.append(pixels.index, 2**62), np.full(len(pairs), -1, np.int32)
        for pair, gene, peak in pairs.batches():
            key = _key(*np.sort([ends[0][gene], ends[1][peak]], axis=0))
            at = np.searchsorted(keys, key)
            found[pair] = np.where((keys[at] == key) & wanted[pair], at, -1)
        used, rows = _used(found, len(pixels)), found[found >= 0]
        thin[found >= 0] = pixels["thin"].to_numpy()[rows]
        of_pair[found >= 0] = (np.cumsum(used, dtype=np.int32) + sum(map(len, tests)) - 1)[rows]
        tests.append(pixels.loc[used, _TEST].reset_index(drop=True))
    return pd.concat(tests, ignore_index=True), of_pair


def _key(bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
    return (bin1.astype(np.int64) << 31) + bin2


def _near_pixels(
    result: ResultFolder, bins: Bins, ends: list[np.ndarray]
) -> Iterator[pd.DataFrame]:
    """The tested pixels that may join the two kinds of ``ends``, by a key that ascends."""
    promoter, peak = (np.bincount(own, minlength=len(bins)) > 0 for own in ends)
    with result.open_diff(bins.resolution) as group:
        stored = group["pixels"]
        for at in range(0, max(n := len(stored["count"]), 1), _PIXELS_AT_ONCE):
            limits = at, min(at + _PIXELS_AT_ONCE, n)
            one, other = (read_range(stored[own], *limits) for own in ("bin1_id", "bin2_id"))
            keep = (promoter[one] & peak[other]) | (peak[one] & promoter[other])
            keep &= other - one <= REACH // bins.resolution + 1
            log2fc, se, strength, *raw = (
                read_range(stored[own], *limits)[keep] if own in stored else np.nan
                for own in ("count", "se", "neglog10_p", *(f"raw_{x}" for x in result.samples))
            )
            values = np.where(np.abs(log2fc) == STORED_ZERO, 0, log2fc), se, strength
            turned = np.zeros_like(one[keep], bool)
            if can_turn(result.info):
                names = (f"log2fc_{own['stem']}" for own in result.levels[1:])
                levels = np.c_[turned, *(read_range(stored[x], *limits)[keep] for x in names)]
                # The levels' own errors are not stored, so all get those of the effect's two.
                turned = Moves.of(Courses(levels, 0 * levels + np.c_[se] / 2**0.5)).turned
            columns = dict(zip(_TEST, [*values, np.int32(bins.resolution), turned], strict=True))
            columns["thin"] = np.sum(raw, axis=0) < _ENOUGH_READS
            yield pd.DataFrame(columns, _key(one[keep], other[keep]))


def _interactions(result: Comparison, pairs: _Pairs) -> tuple[pd.DataFrame, np.ndarray]:
    """A pair has the interaction whose ends hold its promoter and the middle of its peak."""
    tests = tested(result).query("chrom1 == chrom2").reset_index(drop=True)
    tests["neglog10_p"] = -np.log10(tests["pvalue"].clip(np.finfo(float).tiny))
    tests["turned"] = tests["change"] == DIFFERS
    at_genes = GeneIndex(pairs.genes)
    at_peaks = GeneIndex(pairs.peaks.assign(tss=pairs.peaks["middle"]))
    held = pd.concat(
        at_genes.within(**anchor(tests, own)).merge(
            at_peaks.within(**anchor(tests, other)), on="interval", suffixes=("", "_peak")
        )
        for own, other in ("12", "21")
    ).drop_duplicates(["gene", "gene_peak"])
    keys, rows = (
        pd.Index(_key(held["gene"].to_numpy(), held["gene_peak"].to_numpy())),
        np.append(held["interval"], -1),
    )
    of_pair = np.full(len(pairs), -1, np.int32)
    for pair, gene, peak in pairs.batches():
        of_pair[pair] = rows[keys.get_indexer(_key(gene, peak))]
    return tests.reindex(columns=_TEST), of_pair

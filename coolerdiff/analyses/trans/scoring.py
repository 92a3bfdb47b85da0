"""Testing the trans pixels of one contrast, one shard at a time, and the pairs of chromosomes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pandas as pd

from coolerdiff.analyses.question import Question
from coolerdiff.analyses.trans.hubs import without_hubs
from coolerdiff.analyses.trans.junctions import Junction, Pooling, find_peaks, translocations
from coolerdiff.analyses.trans.ligation import diluted, random_shares
from coolerdiff.analyses.trans.margins import Margins, TransPixels
from coolerdiff.io.bins import Bins
from coolerdiff.measure.pixels import pair_keys
from coolerdiff.result.tables import CHROMOSOME_PAIRS
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.counts import CountTest
from coolerdiff.stats.observations import EvenDraw
from coolerdiff.stats.scores import Scores, biological_sd

# With fewer chromosomes, their own factors explain every pair.
_LEAST_CHROMOSOMES = 4
_LEAST_PAIR_READS = 20
_LEAST_FOR_SPREAD, _HEADROOM = 20, 2
# A translocation that all groups share makes no change, but for this many bins around its break.
_SHARED_REACH = 10


@dataclass(frozen=True)
class TransFit:
    """What is expected of the trans pixels, and which of them are set aside.

    ``joined`` has the top, bottom, left and right of the rectangles that translocations fill. Their
    contacts are partly cis, so they are not tested. At most the share ``random`` of a sample's
    reads are extra random ligations. A change must show both with none of them and with all.
    """

    bins: Bins
    margins: Margins
    junctions: list[Junction]
    joined: np.ndarray
    random: np.ndarray

    @classmethod
    def of(cls, question: Question) -> "TransFit":
        context, zoom, bins = question.context, question.zoom, question.bins
        fit = cls(bins, Margins.of(zoom, context), [], np.zeros((0, 4), np.int64), np.zeros(1))

        def parts() -> Iterator[TransPixels]:
            return (fit.kept(TransPixels.read(shard, context)) for shard in zoom.shards)

        phi = question.noise.duplication
        pool = Pooling([list(group.members) for group in question.contrast.groups], phi)
        peaks = [
            peak
            for pixels in filter(None, parts())
            for peak in find_peaks(pixels, fit.margins, bins.resolution, pool)
        ]
        found = translocations([own for own in peaks if own.translocation], bins, context, pool)
        found = without_hubs(found, parts(), fit.margins, bins, pool)
        joined = _filled(found, bins)
        hot = [own for own in peaks if not own.translocation]
        fit = replace(fit, junctions=found + hot, joined=joined)
        if context.settings.normalize != "joint":
            return fit
        margins = Margins.fit(parts, bins, fit.margins, joined, phi)
        return replace(fit, margins=margins, random=random_shares(zoom.tally))

    def kept(self, pixels: TransPixels) -> TransPixels:
        kept = self.margins.usable(pixels)
        for top, bottom, left, right in self.joined:
            rows = slice(*np.searchsorted(pixels.bin1, [top, bottom]))
            kept[rows] &= (pixels.bin2[rows] < left) | (pixels.bin2[rows] >= right)
        if hot := [(own.bin1, own.bin2) for own in self.junctions if not own.translocation]:
            kept &= ~np.isin(pixels.keys, pair_keys(*np.transpose(hot)))
        return pixels[kept]

    def chromosome_pairs(self, pixels: TransPixels) -> np.ndarray:
        return pair_keys(self.bins.chrom_of(pixels.bin1), self.bins.chrom_of(pixels.bin2))


def _filled(found: list[Junction], bins: Bins) -> np.ndarray:
    """The quadrants of the translocations, cut into rectangles of ``bins`` that do not overlap."""
    boxes = []
    for own in found:
        at, first, stop = own.within(bins)
        reach = _SHARED_REACH if all(own.found_in) else len(bins)
        # Most are reciprocal, and the other junction may have been too faint to be found.
        for after in np.r_[own.quadrants, np.negative(own.quadrants)] > 0:
            low, high = np.where(after, at, at - reach), np.where(after, at + reach, at) + 1
            boxes.append(np.column_stack([np.maximum(low, first), np.minimum(high, stop)]).ravel())
    top, bottom, left, right = np.reshape(boxes, (-1, 4)).astype(np.int64).T
    cells = product(pairwise(np.union1d(top, bottom)), pairwise(np.union1d(left, right)))
    inside = [
        (*rows, *cols)
        for rows, cols in cells
        if np.any((top <= rows[0]) & (rows[1] <= bottom) & (left <= cols[0]) & (cols[1] <= right))
    ]
    return np.array(inside, np.int64).reshape(-1, 4)


def learn_noise(
    tested: Iterable[TransPixels], fit: TransFit, question: Question
) -> CountTest | None:
    draw = EvenDraw.join(EvenDraw.of(fit.margins.observe(own)) for own in filter(None, tested))
    if draw is None:
        return None
    spread = _usual_spread(draw.pixels.counts, np.exp(draw.pixels.offsets), question) * np.log(2)
    # This only bounds the variance of a log ratio, which the test then estimates for itself.
    return question.count_test(
        draw, replace(question.noise, ratio_variance=_HEADROOM * 2 * spread**2)
    )


def _usual_spread(reads: np.ndarray, expected: np.ndarray, question: Question) -> float:
    """How much the samples differ in the median row, beyond counting noise, in log2.

    Without replicates this stands for the noise. Which chromosomes meet is largely chance in each
    cell, so pools of few cells differ far more in trans than their cis noise would let one expect.
    """
    if len(reads) < _LEAST_FOR_SPREAD:
        return 0.0
    shared = expected * (reads.sum(axis=1) / expected.sum(axis=1))[:, None] + 0.5
    counting = question.noise.duplication / (shared * np.log(2) ** 2)
    return biological_sd(np.log2((reads + 0.5) / shared), counting, np.ones((reads.shape[1], 1)))


def pair_table(
    parts: Iterable[TransPixels], fit: TransFit, question: Question
) -> tuple[pd.DataFrame, int]:
    """A row for each pair of chromosomes that has reads, and how many calls were set aside."""
    sums = [pd.DataFrame(own.counts).groupby(fit.chromosome_pairs(own)).sum() for own in parts]
    table = pd.concat(sums)
    (first, second), reads = np.divmod(table.index.to_numpy(), 2**32), table.to_numpy(float)
    summed = np.add.reduceat(fit.margins.factors, fit.bins.offsets[:-1])
    expected = summed[first] * summed[second]
    joined = pair_keys(*fit.bins.chrom_of(fit.joined[:, ::2]).T)
    tested = (reads.mean(axis=1) >= _LEAST_PAIR_READS) & ~np.isin(table.index, joined)
    if question.context.settings.normalize == "joint":
        tested &= np.count_nonzero(summed[:, 0]) >= _LEAST_CHROMOSOMES
    variance = 1 / ((reads + 0.5) * np.log(2) ** 2)
    sd = max(
        Assumed.CHROMOSOME_PAIR_SD.size, _usual_spread(reads[tested], expected[tested], question)
    )
    plain, other = (
        question.test(
            CHROMOSOME_PAIRS, Scores(np.log2((reads + 0.5) / own), variance).where(tested), sd
        )
        for own in (expected, diluted(reads, expected, fit.random))
    )
    outcome = plain.surviving(other, question.contrast)
    names = {
        name: pd.Categorical.from_codes(codes, dtype=fit.bins.categories)
        for name, codes in (("chrom1", first), ("chrom2", second))
    }
    frame = question.frame(CHROMOSOME_PAIRS, names | question.called(CHROMOSOME_PAIRS, outcome))
    return frame, int(plain.set_aside(outcome, question.context.settings.fdr).sum())

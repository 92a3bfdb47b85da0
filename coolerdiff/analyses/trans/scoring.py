"""Testing the trans pixels of one contrast, one span at a time, and the pairs of chromosomes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pandas as pd

from coolerdiff.analyses.counting import CountTest
from coolerdiff.analyses.outcome import compare_scores
from coolerdiff.analyses.trans.contacts import Margins, TransPixels, pair_keys
from coolerdiff.analyses.trans.junctions import Junction, Pooling, find_peaks, translocations
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.trans import TransModel
from coolerdiff.plan.context import Context
from coolerdiff.plan.spans import FINEST, Span
from coolerdiff.stats.observations import EvenDraw
from coolerdiff.stats.scores import biological_sd

# In log2: what the pairs of chromosomes vary by between libraries, where no replicates tell.
_PAIR_SD = 0.1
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
    contacts are partly cis, so they are not tested.
    """

    bins: Bins
    margins: Margins
    junctions: list[Junction]
    joined: np.ndarray

    @classmethod
    def of(
        cls,
        load: Callable[[Span], TransPixels | None],
        level: FittedLevel,
        context: Context,
        contrast: Contrast,
    ) -> "TransFit":
        bins, model, phi = level.bins, level.model(context.scratch), context.duplication
        offsets = TransModel.of(level, model, context.settings.normalize).bins
        factors = (model.testable * model.visibility)[:, None] * np.exp(offsets)
        summed = np.add.reduceat(factors, bins.offsets[:-1])
        area = (summed.sum(axis=0) ** 2 - np.sum(summed**2, axis=0)) / 2
        factors *= np.sqrt(level.tally.trans.sum() / area.sum())
        fit = cls(bins, Margins(factors, np.zeros(len(bins))), [], np.zeros((0, 4), np.int64))

        def parts() -> Iterator[TransPixels]:
            return (fit.kept(pixels) for pixels in map(load, level.spans) if pixels)

        pool = Pooling([list(group.members) for group in contrast.groups], phi)
        peaks = [
            peak
            for pixels in filter(None, parts())
            for peak in find_peaks(pixels, fit.margins, bins.resolution, pool)
        ]
        fine = context.scratch.load(FINEST)
        fine_model = Model.join(
            [context.scratch.load(MODEL.of(s)) for s in fine], len(fine[0].bins)
        )
        found = translocations(
            [own for own in peaks if own.translocation], fine[0], fine_model, pool
        )
        joined = _filled(found, fine[0].bins, bins)
        hot = [own for own in peaks if not own.translocation]
        fit = replace(fit, junctions=found + hot, joined=joined)
        if context.settings.normalize != "joint":
            return fit
        return replace(fit, margins=Margins.fit(parts, bins, fit.margins, joined, phi))

    def kept(self, pixels: TransPixels) -> TransPixels:
        usable = self.margins.factors[:, 0] > 0
        kept = usable[pixels.bin1] & usable[pixels.bin2]
        for top, bottom, left, right in self.joined:
            rows = slice(*np.searchsorted(pixels.bin1, [top, bottom]))
            kept[rows] &= (pixels.bin2[rows] < left) | (pixels.bin2[rows] >= right)
        if hot := [(own.bin1, own.bin2) for own in self.junctions if not own.translocation]:
            kept &= ~np.isin(pixels.keys, pair_keys(*np.transpose(hot)))
        return pixels[kept]

    def chromosome_pairs(self, pixels: TransPixels) -> np.ndarray:
        return pair_keys(self.bins.chrom_of(pixels.bin1), self.bins.chrom_of(pixels.bin2))


def _filled(found: list[Junction], fine: Bins, bins: Bins) -> np.ndarray:
    """The quadrants of the translocations, cut into rectangles of ``bins`` that do not overlap."""
    boxes = []
    for own in found:
        chrom, start, _ = fine.locate(np.array([own.bin1, own.bin2]))
        first, stop = bins.offsets[chrom], bins.offsets[chrom + 1]
        at, reach = (
            first + start // bins.resolution,
            _SHARED_REACH if all(own.found_in) else len(bins),
        )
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
    tested: Iterable[TransPixels], fit: TransFit, context: Context, contrast: Contrast
) -> CountTest | None:
    draws: list[EvenDraw] = []
    for pixels in filter(None, tested):
        draws = [EvenDraw.join([*draws, EvenDraw.of(fit.margins.observe(pixels))])]
    if not draws:
        return None
    drawn = draws[0].pixels
    spread = _usual_spread(drawn.counts, np.exp(drawn.offsets), context) * np.log(2)
    # This only bounds the variance of a log ratio, which the test then estimates for itself.
    bound = _HEADROOM * 2 * spread**2
    return CountTest.fit(
        draws[0], contrast, context.duplication, context.settings.dispersion, bound
    )


def _usual_spread(reads: np.ndarray, expected: np.ndarray, context: Context) -> float:
    """How much the samples differ in the median row, beyond counting noise, in log2.

    Without replicates this stands for the noise. Which chromosomes meet is largely chance in each
    cell, so pools of few cells differ far more in trans than their cis noise would let one expect.
    """
    if len(reads) < _LEAST_FOR_SPREAD:
        return 0.0
    shared = expected * (reads.sum(axis=1) / expected.sum(axis=1))[:, None] + 0.5
    counting = context.duplication / (shared * np.log(2) ** 2)
    return biological_sd(np.log2((reads + 0.5) / shared), counting, np.ones((reads.shape[1], 1)))


def pair_table(
    parts: Iterable[TransPixels], fit: TransFit, context: Context, contrast: Contrast
) -> pd.DataFrame:
    """A row for each pair of chromosomes that has reads."""
    sums = [pd.DataFrame(own.counts).groupby(fit.chromosome_pairs(own)).sum() for own in parts]
    table = pd.concat(sums)
    (first, second), reads = np.divmod(table.index.to_numpy(), 2**32), table.to_numpy(float)
    summed = np.add.reduceat(fit.margins.factors, fit.bins.offsets[:-1])
    expected = summed[first] * summed[second]
    joined = pair_keys(*fit.bins.chrom_of(fit.joined[:, ::2]).T)
    tested = (reads.mean(axis=1) >= _LEAST_PAIR_READS) & ~np.isin(table.index, joined)
    if context.settings.normalize == "joint":
        tested &= np.count_nonzero(summed[:, 0]) >= _LEAST_CHROMOSOMES
    scores = np.where(tested[:, None], np.log2((reads + 0.5) / expected), np.nan)
    sd = max(_PAIR_SD, _usual_spread(reads[tested], expected[tested], context))
    outcome = compare_scores(scores, 1 / ((reads + 0.5) * np.log(2) ** 2), sd, contrast, context)
    names = {
        name: pd.Categorical.from_codes(codes, dtype=fit.bins.categories)
        for name, codes in (("chrom1", first), ("chrom2", second))
    }
    return pd.DataFrame({**names, **outcome.columns(context.settings.fdr)})

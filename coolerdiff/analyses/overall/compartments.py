"""The strength of the compartments: of A and of B, by distance, by chromosome, and in trans."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from coolerdiff.analyses.compartments import Compartments, strength_test
from coolerdiff.analyses.question import Question
from coolerdiff.analyses.sets import SetScore, Whole, kept_in_trans
from coolerdiff.analyses.trans.margins import TransPixels
from coolerdiff.measure.compartments import saddle
from coolerdiff.measure.compartments.contig import BinScores, Saddles
from coolerdiff.measure.compartments.expected import Sums
from coolerdiff.result.tables import ALL, COMPARTMENT_STRENGTH
from coolerdiff.stats.scores import Scores
from coolerdiff.stats.sets import Terms
from coolerdiff.units import format_bp

_CORNERS = {"A with A": (1,), "B with B": (0,)}
# The sums in trans grow with the square of the contigs, so the longest stand for a draft genome.
_MOST_IN_TRANS = 100


@dataclass(frozen=True)
class Strengths:
    """``trans`` is the question of that analysis, if it was run."""

    trans: Question | None

    def __call__(self, plan: Compartments, question: Question) -> Iterator[Whole]:
        found, saddles = question.read(BinScores), question.read(Saddles)
        if found is None or saddles is None:
            return
        own = plan.phased(found, saddles, question)
        contigs, signs = own.contigs, own.signs * (own.r != 0)
        sizes = np.array([np.isfinite(x.observed.values[:, 0]).sum() for x in contigs.values()])

        def whole(subset: str, n: int, score: SetScore, told: bool = True) -> Whole:
            tests = score.test_with(COMPARTMENT_STRENGTH, question, *strength_test(score.values))
            return Whole(plan.name, subset, n, score.values, tests, told)

        yield whole(ALL, sizes.sum(), _strength(saddles.of_genome(signs)))
        if (phased := signs != 0).any():
            views = saddles[phased].of_genome(signs[phased])
            for name, corners in _CORNERS.items():
                yield whole(name, sizes[phased].sum(), _strength(views, corners))
        reached = saddles.weight[:, 0].sum(axis=(2, 3)) > 0
        bands = np.flatnonzero(sizes @ reached).tolist()
        for k in bands if len(bands) > 1 else ():
            score = _strength(saddles.of_genome(signs, slice(k, k + 1)))
            yield whole(_band_name(k), sizes @ reached[:, k], score)
        if self.trans and len(contigs) > 1:
            chosen = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_IN_TRANS])
            each = list(contigs.values())
            counts = _trans_counts([each[k] for k in chosen], question, self.trans)
            if counts.any():
                score = _in_trans(_oriented(counts, signs[chosen]), self.trans)
                yield whole("in trans", sizes[chosen].sum(), score)
        for k, name in enumerate(contigs if len(contigs) > 1 else ()):
            views = saddles[np.array([k])].of_genome(signs[k : k + 1])
            yield whole(name, sizes[k], _strength(views), told=False)


def _strength(views: list[Sums], corners: tuple[int, ...] = (0, 1)) -> SetScore:
    return SetScore([saddle.strength(own, corners) for own in views])


def _band_name(band: int) -> str:
    edges = list(map(format_bp, saddle.BANDS_BP))
    inner = [f"{low} to {high}" for low, high in pairwise(edges)]
    return [f"under {edges[0]}", *inner, f"over {edges[-1]}"][band]


def _trans_counts(contigs: list[BinScores], question: Question, trans: Question) -> np.ndarray:
    """Reads by one contig and its corner, another and its corner, and sample.

    The corners have the fifth of the bins with the lowest scores in cis, and with the highest.
    """
    bins, n_classes = trans.bins, 2 * len(contigs)
    classes = np.full(len(bins), n_classes)
    for k, own in enumerate(contigs):
        pooled = own.observed.values.mean(axis=1)
        # A bin of the trans map may hold several of these, or lie within one.
        chrom, start, end = question.bins.locate(own.bin[[0, -1]])
        at = np.arange(start[0], end[1], min(bins.resolution, question.bins.resolution))
        scores = pooled[(at - start[0]) // question.bins.resolution]
        means = pd.Series(scores).groupby(bins.offsets[chrom[0]] + at // bins.resolution).mean()
        ranked = means.dropna().sort_values(kind="stable").index
        if n := round(saddle.CORNER_SHARE * len(ranked)):
            classes[ranked[:n]], classes[ranked[-n:]] = 2 * k, 2 * k + 1
    side = n_classes + 1
    sums = np.zeros((len(question.context.names), side**2))
    for pixels in trans.context.store.batches(TransPixels, *trans.zoom.shards):
        cells = classes[pixels.bin1] * side + classes[pixels.bin2]
        sums += [np.bincount(cells, own, side**2) for own in pixels.counts.T]
    counts = sums.T.reshape(side, side, -1)[:-1, :-1]
    return counts.reshape(len(contigs), 2, len(contigs), 2, -1)


def _oriented(counts: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """A table of 2 × 2 for each pair of contigs, with like and like on its diagonal.

    Without a phasing track, the pooled reads say which ends of the contigs are alike.
    """
    if not signs.all():
        pooled = np.log(counts.sum(axis=-1) + 0.5)
        odds = np.einsum("aibj,i,j->ab", pooled, [1, -1], [1, -1])
        signs = np.sign(np.linalg.eigh(odds + odds.T)[1][:, -1])
    one, other = np.nonzero(counts.any(axis=(1, 3, 4)))
    tables = counts[one, :, other]
    return np.where((signs[one] == signs[other])[:, None, None, None], tables, tables[:, ::-1])


def _in_trans(tables: np.ndarray, question: Question) -> SetScore:
    """√(AA · BB / (AB · BA)), which coverage does not change: as it is, and at equal background."""
    total = np.maximum(tables.sum(axis=(1, 2)), 1)[:, None, None]
    random = tables.sum(axis=1, keepdims=True) * tables.sum(axis=2, keepdims=True) / total
    kept = kept_in_trans(question.zoom)
    views = (Terms.of_tables(own) for own in (tables, kept * tables + (1 - kept) * random))
    odds = [own.score(question.contrast, question.noise.duplication) for own in views]
    return SetScore([Scores(own.values / 2, own.variance / 4) for own in odds])

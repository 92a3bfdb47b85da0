"""Which domains merged or split, and which boundaries moved, from the stored insulation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import Unsupported
from coolerdiff.measure.insulation import (
    NO_DIAMOND,
    Insulation,
    choose_scale,
    narrow_window,
    prominent_minima,
)
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import intervals
from coolerdiff.result.tables import DOMAIN_CHANGES, UNCHANGED
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.outcome import OWN_SHARE, Outcome, count_changes
from coolerdiff.stats.pools import pool_weights
from coolerdiff.stats.scores import Scores

# A side has a boundary where its score dips by this much in log2, and by so many standard errors.
_LEAST_DIP, _DIP_ERRORS = 0.2, 4
_SLIGHT_DIP = 0.05
# A boundary is gone if no more than this share of its dip is left.
_LEFT = 1 / 3
# A boundary that lies between two bins may dip at either, so a move of one bin means nothing.
_LEAST_MOVE = 2
# Further than this, or than half a window, the dips are those of two boundaries.
_MOST_MOVE_BP = 100_000
# Each side is better insulated at its own place than at the other's, and than the other side is
# there. Of two such differences, the lesser is at least this share of their sum.
_CROSSING = 0.25
# The whole window shows at least this share of a change in the narrow one.
_WIDE_SHARE = 0.25
_ABSENT = -1


@dataclass(frozen=True)
class DomainChanges(Analysis):
    name = "domain_changes"
    window: int

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        size, window = choose_scale(inputs)
        return cls([size], narrow_window(window))

    def test(self, question: Question) -> dict[str, Any]:
        if (found := question.read(Insulation)) is None:
            raise Unsupported(NO_DIAMOND)
        contrast, window = question.contrast, self.window
        # A narrow window also dips where a short loop changed, so the wide one must agree.
        wide = np.diff(contrast.side_means(found.scores.values), axis=0)[0]
        found = replace(found, scores=found.narrow)
        means = np.array(contrast.adjusted_means(found.scores.values))
        variance = np.array(contrast.side_means(found.scores.variance))
        n_samples = np.c_[[len(side.members) for side in contrast.sides]]
        errors = np.sqrt(question.noise.duplication * variance / n_samples)
        starts = sorted(contig["bins"][0] for contig in question.zoom.fitted)
        contigs = np.unique(np.searchsorted(starts, found.bin, "right"), return_index=True)[1]
        reach = int(np.clip(_MOST_MOVE_BP // question.bins.resolution, window // 2, window))
        rows = [
            first + np.where(np.array(row) == _ABSENT, _ABSENT - first, row)
            for first, stop in zip(contigs, [*contigs[1:], len(found)], strict=True)
            for row in differences(means[:, first:stop], errors[:, first:stop], window, reach)
        ]
        start, last, *places = np.array(rows, np.int64).reshape(-1, 4).T
        reference, test = np.where(np.array(places) == _ABSENT, places[::-1], places)
        kind = np.select([places[1] == _ABSENT, places[0] == _ABSENT], [0, 1], 2)

        dips = [_dips(found.scores, at, window, question) for at in (reference, test)]
        depth = -np.array([contrast.adjusted_means(dips[k].values)[k] for k in range(2)])
        outcome = _gone(found, reference, depth, kind, window, question)
        if (moved := kind == 2).any():
            outcome[moved] = _moved(found, reference[moved], test[moved], window, question)
        least = _WIDE_SHARE * np.abs(outcome.effect) / np.where(kind == 2, 2, 1)
        opened, closed = wide[reference] >= least, -wide[test] >= least
        agreed = np.choose(kind, [opened, closed, opened & closed])
        outcome = replace(outcome, neglog10_p=outcome.neglog10_p * agreed)
        # The places were chosen by looking, so the FDR is over all that could have been chosen.
        searched = max(int(np.isfinite(means[0]).sum()) * 2 // window, len(kind))
        p = np.pad(10.0**-outcome.neglog10_p, (0, searched - len(kind)), constant_values=1)
        columns = question.called(DOMAIN_CHANGES, outcome, benjamini_hochberg(p)[: len(kind)])
        called = ~columns["change"].isin(UNCHANGED)
        columns["change"] = np.where(called, np.take(DOMAIN_CHANGES.words, kind), columns["change"])
        for role, own, deep in zip(("reference", "test"), places, depth, strict=True):
            at = pd.Series(question.bins.locate(found.bin[own])[1], dtype="Int64")
            columns |= {f"boundary_{role}": at.where(own != _ABSENT), f"depth_{role}": deep}
        extent = intervals(question.bins, found.bin[start], found.bin[last] + 1)
        table = question.write(DOMAIN_CHANGES, extent | columns)
        counts = count_changes(table, *DOMAIN_CHANGES.words)
        return {"found": sum(counts[word] for word in DOMAIN_CHANGES.words)} | counts


def differences(
    means: np.ndarray, errors: np.ndarray, window: int, reach: int
) -> Iterator[tuple[int, ...]]:
    """The boundaries that only one side has, or that moved by up to ``reach`` bins.

    Each is given as the first and last bin of the domains around it, and its bin on each side.
    """
    dips, slight = [], []
    for track, error in zip(means, errors, strict=True):
        at, rise = prominent_minima(track, 3 * window)
        dips.append(at[rise >= np.maximum(_LEAST_DIP, _DIP_ERRORS * error[at])])
        slight.append(at[rise >= np.maximum(_SLIGHT_DIP, error[at])])
    apart = np.abs(np.subtract.outer(*dips))
    # A new boundary can hide the dip of one beside it, and a lost one lays it bare. That place
    # then keeps its insulation, or dips slightly on both sides. Else the boundary has moved.
    change = means[1] - means[0]
    exchanged = _crossed(change[dips[0], None], -change[dips[1]])
    alone = [~np.isin(dips[k], slight[1 - k][:, None] + [-1, 0, 1]) for k in range(2)]
    close = np.argwhere(apart <= np.where(exchanged & np.outer(*alone), reach, window // 3))
    pairs, free = [], [set(own.tolist()) for own in dips]
    for i, j in close[np.argsort(apart[tuple(close.T)], kind="stable")]:
        if (pair := (int(dips[0][i]), int(dips[1][j])))[0] in free[0] and pair[1] in free[1]:
            pairs.append(pair)
            free = [own - {at} for own, at in zip(free, pair, strict=True)]
    scored = np.flatnonzero(np.isfinite(means[0]))
    edges = np.concatenate([scored[:1], *dips, scored[-1:]])
    rows = [pair for pair in pairs if abs(pair[0] - pair[1]) >= _LEAST_MOVE]
    rows += [(at, _ABSENT) for at in free[0]] + [(_ABSENT, at) for at in free[1]]
    for row in sorted(rows, key=max):
        own = [at for at in row if at != _ABSENT]
        yield edges[edges < min(own)].max(), edges[edges > max(own)].min(), *row


def _crossed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.minimum(one, other) >= _CROSSING * np.abs(one + other)


def _dips(scores: Scores, at: np.ndarray, window: int, question: Question) -> Scores:
    """The scores at these rows, less those where the pooled score is highest on either side."""
    weights = pool_weights([question.contrast])
    pooled = np.nan_to_num(np.average(scores.values, 1, weights), nan=-np.inf)
    shoulders = []
    for steps in (-np.arange(1, window + 1), np.arange(1, window + 1)):
        rows = np.clip(at[:, None] + steps, 0, len(pooled) - 1)
        shoulders.append(scores[rows[np.arange(len(at)), pooled[rows].argmax(axis=1)]])
    return scores[at] - shoulders[0].mean_with(shoulders[1])


def _tested(own: Scores, others: Scores, sd: Assumed, question: Question) -> Outcome:
    """The same score at all boundaries teaches the variance, which a few rows could not."""
    both = question.test(DOMAIN_CHANGES, Scores.join([own, others]), sd.size)
    return both[np.arange(len(own))]


def _gone(
    found: Insulation,
    at: np.ndarray,
    depth: np.ndarray,
    kind: np.ndarray,
    window: int,
    question: Question,
) -> Outcome:
    """The test of boundaries that one side lacks: ``kind`` is 0 if that is the test side."""
    every, scores, sd = np.flatnonzero(found.prominence > 0), found.scores, Assumed.BOUNDARY_SD
    own, others = (_dips(scores, rows, window, question) for rows in (at, every))
    dip = _tested(own, others, sd, question)
    level = _tested(scores[at], scores[every], sd, question)
    outcome = dip.surviving(level, question.contrast, unless=OWN_SHARE)
    had, left = np.where(kind == 0, depth, depth[::-1])
    gone = (left <= _LEFT * had) & ((outcome.effect > 0) == (kind == 0))
    means = np.array(question.contrast.adjusted_means(scores.values))
    echo = _echo(means, at, (kind != 0).astype(int), window)
    return replace(outcome, neglog10_p=outcome.neglog10_p * (gone & ~echo))


def _echo(means: np.ndarray, at: np.ndarray, side: np.ndarray, window: int) -> np.ndarray:
    """Mark the dips of a ``side`` near which the other side has a boundary that differs more.

    A boundary raises the scores within a window of it, and so fills a shallow dip there.
    """
    below = np.nan_to_num(means[::-1] - means)
    dips = np.zeros(means.shape, bool)
    for own, track in zip(dips, means, strict=True):
        minima, rise = prominent_minima(track, 3 * window)
        own[minima[rise >= _LEAST_DIP]] = True
    around = np.clip(at[:, None] + np.arange(-window, window + 1), 0, means.shape[1] - 1)
    return (below * dips)[1 - side[:, None], around].max(axis=1) > below[side, at]


def _moved(
    found: Insulation, old: np.ndarray, new: np.ndarray, window: int, question: Question
) -> Outcome:
    """The test of the score at the reference's place, less that at the test side's."""
    steps = np.arange(1, window + 1)
    reads = np.add.outer(steps, steps) ** -1.5  # A steep decay, which understates the overlap.
    # The share of its reads that a diamond has in common with the one k bins on.
    shared = np.array([reads[k:, : window - k].sum() for k in range(window + 1)]) / reads.sum()

    def between(one: np.ndarray, other: np.ndarray) -> Scores:
        own = found.scores[one] - found.scores[other]
        return replace(own, variance=own.variance * (1 - shared[abs(one - other), None]))

    every = np.flatnonzero(found.prominence[:-_LEAST_MOVE] > 0)
    scores, ends = between(old, new), found.scores[np.r_[old, new]]
    outcome = _tested(scores, between(every, every + _LEAST_MOVE), Assumed.SHIFT_SD, question)
    before, after = question.contrast.adjusted_means(scores.values)
    opened, closed = np.diff(question.contrast.adjusted_means(ends.values), axis=0).reshape(2, -1)
    crossed = _crossed(-before, after) & _crossed(opened, -closed) & (outcome.effect > 0)
    return replace(outcome, neglog10_p=outcome.neglog10_p * crossed)

"""The test of a set as a whole, for ``overall.tsv`` and for ``pileup``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from coolerdiff.analyses.question import Question
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.result.tables import Table
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.rows import Rows
from coolerdiff.stats.scores import ASSUMED_DF, Scores
from coolerdiff.stats.sets import Terms, library_sd

_INTERVAL = (0.025, 0.975)


@dataclass(frozen=True)
class SetScore:
    """Each sample's log2 value in one set, as a single row: first as it was observed, and then in
    any other ``views`` that a change must survive.
    """

    views: Sequence[Scores]

    @classmethod
    def of(cls, patches: Terms, log2_pooled: float, question: Question) -> Self:
        """``log2_pooled`` is the set's value in the pooled samples."""
        scores = patches.score(question.contrast, question.noise.duplication)
        return cls([replace(scores, values=scores.values + log2_pooled)])

    @property
    def values(self) -> np.ndarray:
        return self.views[0].values[0]

    def __sub__(self, other: "SetScore") -> "SetScore":
        """A set with one view stands as it is in the other's further ones."""
        n_views = max(len(self.views), len(other.views))
        own, others = ([*x.views, *[x.views[0]] * n_views][:n_views] for x in (self, other))
        return SetScore([a - b for a, b in zip(own, others, strict=True)])

    def test(self, table: Table, question: Question) -> "SetTests":
        """As an enrichment. Replicates of one batch agree better than batches do, and no number
        of them averages that out. So they are tested against a least change.
        """
        least = Assumed.SET_LEAST_CHANGE.size * question.contrast.replicated
        return self.test_with(table, question, library_sd(self.values), least)

    def test_with(
        self, table: Table, question: Question, sd: float, least: float = 0, df: float = ASSUMED_DF
    ) -> "SetTests":
        """The arguments are those of :meth:`Question.test`."""
        design = question.contrast.design
        residuals = 0 if design is None else design.shape[0] - design.shape[1]
        outcomes = [question.test(table, view, sd, least, df) for view in self.views]
        return SetTests.of(outcomes, residuals + df if residuals else np.inf, question)


@dataclass(frozen=True)
class SetTests(Rows):
    """The 95% interval of an effect, from ``low`` to ``high``, covers those of all its views."""

    outcome: Outcome
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, views: Sequence[Outcome], df: float, question: Question) -> Self:
        outcome, *others = views
        for other in others:
            outcome = outcome.surviving(other, question.contrast)
        ends = [x.effect + step * x.se for x in views for step in special.stdtrit(df, _INTERVAL)]
        return cls(outcome, np.min(ends, axis=0), np.max(ends, axis=0))

    def called(
        self, table: Table, question: Question, q: np.ndarray | None = None
    ) -> dict[str, Any]:
        return question.called(table, self.outcome, q) | {"low": self.low, "high": self.high}


class Whole(NamedTuple):
    """A row of ``overall.tsv``, with each sample's log2 value. Unless it is ``told``, ``run.json``
    has it only if it changed.
    """

    structure: str
    subset: str
    n: int
    values: np.ndarray
    tests: SetTests
    told: bool = True


def kept_in_trans(zoom: Zoom) -> np.ndarray:
    """The share of each sample's trans reads that would be its own, if it were given random
    ligations until it had as many trans reads for each cis read as the dirtiest sample.
    """
    ratios = zoom.tally.trans / np.maximum(zoom.tally.cis, 1)
    return ratios / ratios.max() if ratios.all() else np.ones(len(ratios))

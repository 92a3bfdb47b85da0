"""Asking each structure about each feature, and the answers in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from coolerdiff.relations.features import SIZE, Feature, Reading
from coolerdiff.relations.spans import Spans
from coolerdiff.relations.study import CHANGED, Group, Kind, Structure
from coolerdiff.stats.association import LEAST_PLACES, Association, correlation, difference
from coolerdiff.stats.fdr import benjamini_hochberg

LEAST_IN_GROUP = 5
# Gene density is matched at the place itself, and in so many bp around it.
_NEIGHBOURHOOD = 500_000
_CLASSES = 10
_COLUMNS = (
    "structure feature n effect pvalue qvalue relation low high statistic measure group pattern "
    "n_group mean_group mean_unchanged"
)
_CALLED = {CHANGED: "that changed", "gained": "with a gain", "lost": "with a loss"}


@dataclass
class Answer:
    """A correlation over all places, or the difference between a ``group`` and the unchanged.

    ``shown`` has rows of x, y and the quartiles of y, for the figure of a correlation.
    """

    kind: Kind
    feature: str
    measure: str
    label: str
    group: Group
    n: int
    found: Association
    n_group: int | None = None
    means: tuple[float, float] = (np.nan, np.nan)
    shown: np.ndarray | None = None
    qvalue: float = np.nan

    @property
    def is_correlation(self) -> bool:
        return self.n_group is None

    @property
    def is_tested(self) -> bool:
        return not np.isnan(self.found.pvalue)

    def verdict(self, fdr: float) -> str:
        if not self.qvalue <= fdr:
            return "none" if self.is_tested else "untested"
        words = ("follows", "opposes") if self.is_correlation else ("higher", "lower")
        return words[bool(self.found.effect < 0)]

    def sentence(self, fdr: float) -> str:
        (effect, low, high, _), verdict = self.found, self.verdict(fdr)
        if self.is_correlation:
            return (
                f"The {self.label} {'does not clearly follow' if verdict == 'none' else verdict} "
                f"the {self.kind.rise} (correlation {effect:.2f} over {self.n:,} "
                f"{self.kind.places}, 95% interval {low:.2f} to {high:.2f}, q {self.qvalue:.2g})."
            )
        word, pattern = self.group
        which = f"of the pattern {pattern}" if pattern else _CALLED.get(word, f"that became {word}")
        return (
            f"The {self.label} is {'not clearly different' if verdict == 'none' else verdict} at "
            f"the {self.n_group:,} {self.kind.places} {which}, against matched unchanged ones "
            f"({self.means[0]:.3g} against {self.means[0] - effect:.3g}; 95% interval of the "
            f"difference {low:.2g} to {high:.2g}, q {self.qvalue:.2g})."
        )


def ask(
    structures: Sequence[Structure], features: Sequence[Feature], promoters: Spans
) -> list[Answer]:
    answers: list[Answer] = []
    for structure in structures:
        sites = structure.sites
        density = [promoters.total(own) for own in (sites, sites.at_least(_NEIGHBOURHOOD))]
        matched = np.column_stack([structure.matched, *density])
        for feature in features:
            answers += _answers(structure, feature, matched)
    q = benjamini_hochberg(np.array([own.found.pvalue for own in answers]))
    for answer, own in zip(answers, q, strict=True):
        answer.qvalue = own
    return answers


def _answers(structure: Structure, feature: Feature, matched: np.ndarray) -> Iterator[Answer]:
    def about(
        reading: Reading, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        own = matched if reading.baseline is None else np.c_[matched, reading.baseline]
        sites = structure.sites[rows]
        return reading.values[rows], own[rows], sites.chrom, sites.middle

    follower, levels = feature.at(structure.sites)
    rows = np.isfinite(follower.values)
    found = correlation(structure.effect[rows], *about(follower, rows), noise=structure.noise)
    shown = _classes(structure.effect[rows], follower.values[rows])
    asked = structure.kind, feature.name
    yield Answer(*asked, *follower[:2], Group("all"), rows.sum(), found, shown=shown)

    unchanged = ~structure.groups[Group(CHANGED)]
    for reading in levels:
        for group, members in structure.groups.items():
            # The size of a change has no direction, and all else has.
            if not group.pattern and (group.word == CHANGED) != (reading.measure == SIZE):
                continue
            rows = np.isfinite(reading.values) & (members | unchanged)
            inside, found, means = members[rows], Association(), (np.nan, np.nan)
            if min(inside.sum(), (~inside).sum()) >= LEAST_IN_GROUP:
                found = difference(inside, *about(reading, rows))
                means = reading.values[rows][inside].mean(), reading.values[rows][~inside].mean()
            yield Answer(*asked, *reading[:2], group, rows.sum(), found, inside.sum(), means)


def _classes(x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    if len(x) < LEAST_PLACES:
        return None
    parts = np.array_split(np.argsort(x, kind="stable"), min(_CLASSES, len(x) // LEAST_IN_GROUP))
    return np.array([[x[k].mean(), y[k].mean(), *np.quantile(y[k], [0.25, 0.75])] for k in parts])


def relations_table(answers: Sequence[Answer], fdr: float) -> pd.DataFrame:
    rows = [
        (
            *(own.kind.name, own.feature, own.n, own.found.effect, own.found.pvalue, own.qvalue),
            *(own.verdict(fdr), own.found.low, own.found.high),
            *("correlation" if own.is_correlation else "difference", own.measure),
            *(own.group.word.replace(" ", "_"), own.group.pattern or "."),
            *(own.n if own.is_correlation else own.n_group, *own.means),
        )
        for own in answers
    ]
    return pd.DataFrame(rows, columns=_COLUMNS.split())


def findings(answers: Sequence[Answer], fdr: float) -> list[str]:
    """For each structure and feature: a clear correlation, or else the clearest difference."""
    if not answers:
        return ["The result has no tested compartments, boundaries, loops or other structures."]
    lines, tested = [], [own for own in answers if own.is_tested]
    for title, asked in groupby(tested, lambda own: own.kind.title):
        unrelated = []
        for feature, each in groupby(asked, lambda own: own.feature):
            clear = sorted((x for x in each if x.qvalue <= fdr), key=lambda x: x.found.pvalue)
            told = [x for x in clear if x.is_correlation] or clear[:1]
            lines += [f"{title}: t{own.sentence(fdr)[1:]}" for own in told]
            unrelated += [feature] * (not told)
        lines += [f"{title}: no clear relation with {', '.join(unrelated)}."] * bool(unrelated)
    lines.append(
        f"Of {len(tested):,} answers, {sum(own.qvalue <= fdr for own in tested):,} show a relation "
        f"at an FDR of {fdr:g}."
    )
    if untested := len(answers) - len(tested):
        lines[-1] += (
            f" Another {untested:,} could not be tested: each needs {LEAST_PLACES} places that "
            f"vary, and a comparison {LEAST_IN_GROUP} changed and {LEAST_IN_GROUP} unchanged ones."
        )
    return lines

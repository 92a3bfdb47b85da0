"""The patterns of a table's changed rows: their names, and ``patterns.tsv``."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.experiment.contrasts import Contrast, Term
from coolerdiff.io.text.tables import write_table
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import NO_PATTERN, TABLES, Table
from coolerdiff.stats.courses import Courses, Moves
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.patterns import Mixture

# By a table's word for a rise: the nouns for a rise and a fall, and the words for high and low.
_WORDS = {
    "gained": ("gain", "loss", "high", "low"),
    "stronger": ("strengthening", "weakening", "strong", "weak"),
    "weaker": ("weakening", "strengthening", "weak", "strong"),
    "merged": ("weakening", "strengthening", "weak", "strong"),
    "more_A": ("shift_to_A", "shift_to_B", "more_A", "more_B"),
}
# A steady course keeps within this share of its range from a straight line.
_STRAIGHT = 0.17
_NAMED = 3


@dataclass(frozen=True)
class Patterns:
    mixture: Mixture
    names: list[str]

    @classmethod
    def of(cls, changed: Iterable[Outcome], table: Table, contrast: Contrast) -> Self | None:
        """None with fewer than three levels, and ``changed`` is then not read."""
        if not (contrast.term and contrast.n_steps and table in TABLES.values()):
            return None
        mixture = Mixture.fit((own.courses() for own in changed), contrast.n_steps)
        return cls(mixture, names_of(mixture.shapes, contrast.term, table))

    def column(self, outcome: Outcome, called: np.ndarray) -> pd.Categorical:
        codes = np.full(len(outcome), len(self.names) + 1)
        codes[called] = self.mixture.assign(outcome[called].courses())
        return pd.Categorical.from_codes(codes, [*self.names, NO_PATTERN, "none"])


def names_of(shapes: np.ndarray, term: Term, table: Table) -> list[str]:
    """Levels that are numbers have an early and a late end. Other patterns name their levels."""
    levels, words = np.array([own.name for own in term.levels]), _WORDS[table.words[0]]
    scaled = (shapes - shapes.min(axis=1, keepdims=True)) / np.ptp(shapes, axis=1, keepdims=True)
    if term.ordered:
        both = [_in_time(own, levels, words[:2]) for own in scaled]
        uses = Counter(name for name, _ in set(both))
        names = [name + detail * (uses[name] > 1) for name, detail in both]
    else:
        names = [_by_groups(own, levels, words[2:]) for own in scaled]
    # A number would pass for a level.
    letters = (ascii_lowercase[names[:k].count(x)] for k, x in enumerate(names))
    return [x if own == "a" else f"{x}_{own}" for x, own in zip(names, letters, strict=True)]


def _in_time(shape: np.ndarray, levels: np.ndarray, nouns: tuple[str, ...]) -> tuple[str, str]:
    """The name of a shape that runs from 0 to 1, and what tells it from another of that name."""
    if Moves.of(Courses(shape[None], 0 * shape[None])).turned[0]:
        extremes = int(shape.argmax()), int(shape.argmin())
        if 0.25 < shape[0] < 0.75:
            first, second = np.argsort(extremes)
            return f"{nouns[first]}_then_{nouns[second]}", f"_after_{levels[extremes[first]]}"
        away = int(shape[0] > 0.5)
        return f"transient_{nouns[away]}", f"_at_{levels[extremes[away]]}"
    noun, shape = (nouns[0], shape) if shape[-1] > shape[0] else (nouns[1], 1 - shape)
    # Times and doses may grow by steps or by factors, so a line over either will do.
    at = np.array([np.arange(len(shape)), pd.to_numeric(levels, errors="coerce")], float)
    lines = (at - at[:, :1]) / np.ptp(at, axis=1, keepdims=True)
    if (np.abs(shape - lines).max(axis=1) <= _STRAIGHT).any():
        return f"steady_{noun}", ""
    done = shape[1:-1].mean()
    when = "early" if done > 0.55 else "late" if done < 0.45 else "midway"
    return f"{when}_{noun}", f"_by_{levels[np.argmax(shape > 0.5)]}"


def _by_groups(shape: np.ndarray, levels: np.ndarray, words: tuple[str, ...]) -> str:
    """The fewer levels on one side of the widest gap."""
    ranked = np.sort(shape)
    high = shape > ranked[np.diff(ranked).argmax()]
    own = high if (high.sum(), high[0]) < ((~high).sum(), not high[0]) else ~high
    word, at = words[int(own is not high)], np.flatnonzero(own)
    if len(at) > 2 and np.ptp(at) == len(at) - 1:
        return f"{word}_in_{levels[at[0]]}_to_{levels[at[-1]]}"
    more = [f"{len(at) - _NAMED}_more"] * (len(at) > _NAMED)
    return f"{word}_in_{'_and_'.join([*levels[at[:_NAMED]], *more])}"


def write_patterns(result: ResultFolder) -> list[dict[str, Any]]:
    """Write ``patterns.tsv`` from the finished tables. Returns its rows, without the means."""
    levels, rows = [own["name"] for own in result.levels], []
    for table in TABLES.values():
        columns = [f"{table.effect}_{name}" for name in levels[1:]]
        own_size = (result.findings(table.owner) or {}).get("resolution", result.resolution)
        for size in result.resolutions if table.by_resolution else [None]:
            if not (table.effect and result.path_of(table, size).exists()):
                continue
            changed = result.changed(table, size, [*columns, "change", "pattern"])
            groups = changed.groupby("pattern")[columns]
            means, sizes = groups.mean(), groups.size()
            for name in sorted(sizes.index, key=lambda x: (x == NO_PATTERN, -sizes[x])):
                rows.append((table.name, name, sizes[name], 0, *means.loc[name], size or own_size))
    header = ["table", "pattern", "n", *(f"mean_{name}" for name in levels), "resolution"]
    write_table(frame := pd.DataFrame(rows, columns=header), result.path / File.PATTERNS)
    return frame[["table", "pattern", "n", "resolution"]].to_dict("records")

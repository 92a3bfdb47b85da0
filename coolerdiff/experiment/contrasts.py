"""The samples of a run, and which of them are compared with which."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.experiment.columns import Column
from coolerdiff.experiment.samples import Sample, open_samples, refuse_repeats
from coolerdiff.settings import Settings

if TYPE_CHECKING:
    from cooler import Cooler

    from coolerdiff.experiment.sheet import Sheet
    from coolerdiff.experiment.study import Study

Map: TypeAlias = Union[str, os.PathLike[str], "Cooler"]
Maps: TypeAlias = Map | Sequence[Map]


@dataclass(frozen=True)
class Group:
    """Samples, by index, that are pooled into one normalized map.

    ``name`` is as the user typed it, in this ``column`` of the sheet. ``stem`` names its files.
    """

    name: str
    members: tuple[int, ...]
    column: str = ""
    stem: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "stem", self.stem or self.name)


@dataclass(frozen=True)
class Term:
    """What ``--test`` names: one column of the sheet, or the interaction of several.

    ``levels`` are in their order. In an interaction they are combinations, and ``parts`` gives the
    level of each column. ``differences`` and ``nuisance`` are those of its ``Design``.
    """

    columns: tuple[Column, ...]
    levels: tuple[Group, ...]
    parts: list[list[str]]
    differences: np.ndarray
    nuisance: np.ndarray

    @property
    def kind(self) -> str:
        if len(self.columns) > 1:
            return "interaction"
        return "difference" if self.columns[0].numbers is None else "slope"

    @property
    def ordered(self) -> bool:
        """Whether the levels are numbers, such as days or doses."""
        return len(self.columns) == 1 and self.columns[0].in_order

    def sums(self, values: np.ndarray) -> np.ndarray:
        """From a column per sample to a column per level."""
        return np.column_stack([values[:, level.members].sum(axis=1) for level in self.levels])


@dataclass(frozen=True)
class Contrast:
    """The last ``n_tested`` columns of ``design`` are tested. It is None for one map per side.

    Without a ``term`` that is the coefficient of ln(test / reference). With one, the sides are its
    first and last level. ``columns`` are those that the design uses, as they were read.
    ``cells`` gives the size of each sample, if the sheet says that they are pools of single cells.
    With ``random_pools``, the replicates of each group were dealt from the same cells.
    """

    reference: Group
    test: Group
    design: np.ndarray | None = None
    formula: str | None = None
    folder: str = ""
    key: int = 0
    term: Term | None = None
    columns: tuple[Column, ...] = ()
    cells: tuple[int, ...] = ()
    random_pools: bool = False

    @property
    def sides(self) -> tuple[Group, Group]:
        return self.reference, self.test

    @property
    def levels(self) -> tuple[Group, ...]:
        return self.term.levels if self.term else ()

    @property
    def groups(self) -> tuple[Group, ...]:
        """The term's levels, or else the two sides."""
        return self.levels or self.sides

    def side_means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reference's and the test side's mean of ``values``, with the samples last."""
        reference, test = (values[..., list(side.members)].mean(axis=-1) for side in self.sides)
        return reference, test

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """Without what the design's covariates explain. The middle of the two sides stays."""
        if self.design is None or not self.has_covariates:
            return values
        nuisance = (
            self.term.nuisance if self.term else np.pad(self.design[:, :-1], [(0, 0), (0, 1)])
        )
        explained = values @ (nuisance @ np.linalg.pinv(self.design)).T
        explained -= np.mean(self.side_means(explained), axis=0)[..., None]
        return values - np.nan_to_num(explained, posinf=0, neginf=0)

    def adjusted_means(
        self, values: np.ndarray, change: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sides' :meth:`adjusted` means. A test also weighs its samples, so with covariates
        they are set apart by the ``change`` that it found.
        """
        reference, test = self.side_means(self.adjusted(values))
        if change is None or not self.has_covariates:
            return reference, test
        shift = np.nan_to_num(change - (test - reference)) / 2
        return reference - shift, test + shift

    @property
    def has_covariates(self) -> bool:
        return len(self.columns) > (len(self.term.columns) if self.term else 1)

    def difference(self, values: np.ndarray) -> np.ndarray:
        """The test side's mean, less the reference's."""
        reference, test = self.side_means(values)
        return test - reference

    @property
    def replicated(self) -> bool:
        """Whether the design leaves residuals, from which noise can be measured."""
        return self.design is not None and self.design.shape[0] > self.design.shape[1]

    @property
    def n_steps(self) -> int:
        """The number of levels, if they are enough to make a course; else 0."""
        return len(self.levels) * (len(self.levels) > 2)

    @property
    def can_turn(self) -> bool:
        """Whether a change that rises and falls again is what the test looks for."""
        return bool(self.term and self.n_steps and self.term.kind == "difference")

    @property
    def n_tested(self) -> int:
        return self.term.differences.shape[1] if self.term else 1

    @property
    def slope_range(self) -> float:
        """What makes a slope a change over its column's whole range. For other effects it is 1."""
        columns = self.term.columns if self.term else ()
        return float(np.prod([np.ptp(own.numbers) for own in columns if own.numbers]))

    @property
    def unit(self) -> float:
        """The effect that a coefficient of 1 stands for: a slope's column is standardized."""
        return float(self.term.differences[0, 0]) if self.term else 1.0


@dataclass(frozen=True)
class Experiment:
    """``study`` holds the question that was put to the ``sheet``, if there is one."""

    samples: list[Sample]
    contrasts: list[Contrast]
    sheet: "Sheet | None" = None
    study: "Study | None" = None

    def only(self, kept: Sequence[int]) -> "Experiment":
        """The same comparison among these samples, as if the others had not been given."""
        samples = {self.samples[k].name: self.samples[k] for k in kept}
        if self.study:
            study = self.study.only(kept)
            read = [samples[name] for name in study.sheet.names]
            return Experiment(read, study.contrasts, study.sheet, study)
        n_reference = len(set(kept) & set(self.contrasts[0].reference.members))
        if n_reference in (0, len(kept)):
            raise InputError(f"the {'test' if n_reference else 'reference'} side has no sample")
        return Experiment(list(samples.values()), [two_sides(list(samples), n_reference)])

    @property
    def names(self) -> list[str]:
        return [sample.name for sample in self.samples]

    @property
    def groups(self) -> list[Group]:
        """The maps to write: each level of each contrast, or else each sample."""
        if not self.contrasts:
            return [Group(name, (k,)) for k, name in enumerate(self.names)]
        return list(dict.fromkeys(g for c in self.contrasts for g in c.groups))

    def size_factors(self, settings: Settings) -> np.ndarray | None:
        """What ``--normalize given`` divides each sample by, or None without that option."""
        if settings.normalize != "given":
            return None
        if self.sheet is None:
            raise InputError(
                "--normalize given takes the column size_factor from a sample sheet, "
                "which `coolerdiff compare --samples` reads"
            )
        return self.sheet.size_factors()

    def check(self, settings: Settings) -> None:
        n = len(self.samples)
        if settings.published and (n != 2 or len(self.contrasts) > 1):
            raise InputError(
                f"--method {settings.method} compares exactly two maps once, and there are {n}; "
                "use the default method, count, for replicates"
            )
        if settings.published and any(contrast.term for contrast in self.contrasts):
            raise InputError(f"--method {settings.method} takes --contrast, and not --test")
        if settings.dispersion is not None and any(c.replicated for c in self.contrasts):
            raise InputError("--dispersion is for single maps; with replicates it is estimated")
        if settings.min_lfc and any(contrast.n_tested > 1 for contrast in self.contrasts):
            raise InputError(
                "--min-lfc is a limit on one effect, and this --test has several; "
                "give it with --contrast, or filter the tables by log2fc"
            )


def as_list(items: Any) -> list[Any]:
    """One sample, several, or several in a text with commas."""
    # Path.exists raises on a text as long as a list can be.
    if isinstance(items, str) and not os.path.exists(items.partition("::")[0]):  # noqa: PTH110
        return [item.strip() for item in items.split(",") if item.strip()]
    return [items] if isinstance(items, str | os.PathLike) or hasattr(items, "uri") else list(items)


def from_lists(reference: Any, test: Any, names: Sequence[str] | str | None) -> Experiment:
    first, second = as_list(reference), as_list(test)
    if not first or not second:
        raise InputError("each side needs at least one sample")
    samples = open_samples(first + second, split_names(names))
    if len(samples) > 2:
        refuse_repeats(samples)
    return Experiment(samples, [two_sides([sample.name for sample in samples], len(first))])


def two_sides(names: Sequence[str], n_reference: int) -> Contrast:
    """The contrast of the other samples with the first ``n_reference``."""
    if len(names) == 2:
        return Contrast(Group(names[0], (0,)), Group(names[1], (1,)))
    return Contrast(
        Group("reference", tuple(range(n_reference))),
        Group("test", tuple(range(n_reference, len(names)))),
        np.column_stack([np.ones(len(names)), np.arange(len(names)) >= n_reference]),
    )


def split_names(names: Sequence[str] | str | None) -> Sequence[str] | None:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

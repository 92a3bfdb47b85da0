"""The samples of a run, and which of them are compared with which."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.experiment.samples import Sample, check_names, open_samples, refuse_repeats
from coolerdiff.settings import Settings

if TYPE_CHECKING:
    from cooler import Cooler

Map: TypeAlias = Union[str, os.PathLike[str], "Cooler"]
Maps: TypeAlias = Map | Sequence[Map]


@dataclass(frozen=True)
class Group:
    """Samples, by index, that are pooled into one normalized map."""

    name: str
    members: tuple[int, ...]


@dataclass(frozen=True)
class Contrast:
    """``design`` ends with the coefficient of ln(test / reference); None without replicates."""

    reference: Group
    test: Group
    design: np.ndarray | None = None
    formula: str | None = None
    folder: str = ""
    key: int = 0

    @property
    def sides(self) -> tuple[Group, Group]:
        return self.reference, self.test


@dataclass(frozen=True)
class Experiment:
    samples: list[Sample]
    contrasts: list[Contrast]
    covariates: dict[str, list[str]]
    sheet: Any = None

    @property
    def names(self) -> list[str]:
        return [sample.name for sample in self.samples]

    @property
    def groups(self) -> list[Group]:
        """The maps to write: each side of each contrast, or else each sample."""
        if not self.contrasts:
            return [Group(name, (k,)) for k, name in enumerate(self.names)]
        return list(dict.fromkeys(g for c in self.contrasts for g in (c.reference, c.test)))

    def check(self, settings: Settings) -> None:
        n = len(self.samples)
        if settings.published and (n != 2 or len(self.contrasts) > 1):
            raise InputError(
                f"--method {settings.method} compares exactly two maps once, and there are {n}; "
                "use the default method, count, for replicates"
            )
        if settings.dispersion is not None and n > 2:
            raise InputError("--dispersion is for two maps; with replicates it is estimated")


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
    if len(samples) == 2:
        sides = Group(samples[0].name, (0,)), Group(samples[1].name, (1,))
        return Experiment(samples, [Contrast(*sides)], {})
    refuse_repeats(samples)
    is_test = np.arange(len(samples)) >= len(first)
    contrast = Contrast(
        Group("reference", tuple(range(len(first)))),
        Group("test", tuple(range(len(first), len(samples)))),
        np.column_stack([np.ones(len(samples)), is_test]),
    )
    return Experiment(samples, [contrast], {})


def from_sheet(source: Any, formula: str | None, wanted: Sequence[Sequence[str]]) -> Experiment:
    from coolerdiff.experiment.design import build_design, resolve_contrast
    from coolerdiff.experiment.sheet import read_sheet

    sheet = read_sheet(source)
    covariates = sheet.drop(columns=["sample", "path"])
    if not wanted or any(isinstance(c, str) or len(c) != 3 for c in wanted):
        raise InputError(
            "say what to compare with --contrast COLUMN REFERENCE TEST; "
            f"the sheet's columns are: {', '.join(covariates) or 'only sample and path'}"
        )
    triples = [resolve_contrast(covariates, (str(a), str(b), str(c))) for a, b, c in wanted]
    triples = list(dict.fromkeys(triples))
    if len(sheet) == 2 and covariates[triples[0][0]].iloc[0] != triples[0][1]:
        sheet, covariates = sheet[::-1], covariates[::-1]  # The paper methods go by position.
    designs = [build_design(covariates, formula, triple) for triple in triples]
    samples = open_samples(list(sheet["path"]), list(sheet["sample"]))
    refuse_repeats(samples)

    levels = dict.fromkeys((column, level) for column, *sides in triples for level in sides)
    times = Counter(level.casefold() for _, level in levels)
    groups = {
        (column, level): Group(
            level if times[level.casefold()] == 1 else f"{column}_{level}",
            tuple(np.flatnonzero(covariates[column] == level).tolist()),
        )
        for column, level in levels
    }
    check_names([group.name for group in groups.values()], "condition")
    contrasts: list[Contrast] = []
    for (column, *sides), design in zip(triples, designs, strict=True):
        reference, test = (groups[column, level] for level in sides)
        contrasts.append(
            Contrast(
                reference,
                test,
                design if len(samples) > 2 else None,
                formula or f"~ {column}",
                f"{test.name}_vs_{reference.name}" if len(triples) > 1 else "",
                len(contrasts),
            )
        )
    if len(contrasts) > 1:
        check_names([contrast.folder for contrast in contrasts], "contrast")
    return Experiment(samples, contrasts, {c: list(covariates[c]) for c in covariates}, source)


def split_names(names: Sequence[str] | str | None) -> Sequence[str] | None:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

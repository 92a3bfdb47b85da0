"""What a sample sheet says, and what is compared in it. No sample's file is opened for that."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.experiment.columns import Column, Covariates
from coolerdiff.experiment.contrasts import Contrast, Experiment, Group, Term, split_names
from coolerdiff.experiment.design import Design, contrast_design, term_design
from coolerdiff.experiment.samples import check_names, file_stems, open_summed, refuse_repeats
from coolerdiff.experiment.sheet import Sheet
from coolerdiff.io.text.reader import TableLike

Names = Sequence[str] | str | None
Asked = tuple[str | None, Sequence[Sequence[str]], str | None]
# Each level gets a column in every table, and every two are compared for the largest difference.
MAX_LEVELS = 64
# A slope over more values than this, such as ages, is shown in a few ranges of them.
_MOST_VALUES, _RANGES = 12, 6


@dataclass(frozen=True)
class Study:
    """``question`` holds the formula, contrasts and term, as they were given."""

    sheet: Sheet
    contrasts: list[Contrast]
    question: Asked

    def only(self, kept: Sequence[int]) -> "Study":
        """As if the sheet had no other samples."""
        return ask(replace(self.sheet.only(kept), unused=self.sheet.unused), self.question)

    def open(self) -> Experiment:
        """With the samples as coolers."""
        samples = open_summed(self.sheet.paths, self.sheet.names)
        refuse_repeats(samples)
        return Experiment(samples, self.contrasts, self.sheet, self)


def read_study(
    source: TableLike,
    formula: str | None = None,
    contrasts: Sequence[Sequence[str]] = (),
    term: str | None = None,
    numeric: Names = None,
    labels: Names = None,
) -> Study:
    """Read a sheet, with either ``contrasts`` (column, reference, test) or one ``term`` to test."""
    sheet = Sheet.read(source, split_names(numeric) or (), split_names(labels) or ())
    return ask(sheet, (formula, contrasts, term))


def ask(sheet: Sheet, question: Asked, keep_all: bool = False) -> Study:
    """Unless ``keep_all``, samples that cannot help a comparison are left out of its sheet.

    Random pools vary less than donors do, so beside true replicates they are summed again.
    """
    study = _ask(sheet, question, keep_all)
    sources, groups = study.sheet.pool_of, [g for own in study.contrasts for g in own.groups]
    replicated = any(len({sources[k] for k in group.members}) > 1 for group in groups)
    split = len(set(sources)) < len(sources)
    if replicated and split and not keep_all:
        study = _ask(study.sheet.with_pools_summed(), question, keep_all)
    cells, random = study.sheet.n_cells, split and not replicated
    contrasts = [replace(own, cells=cells, random_pools=random) for own in study.contrasts]
    return replace(study, contrasts=contrasts)


def _ask(sheet: Sheet, question: Asked, keep_all: bool) -> Study:
    formula, contrasts, term = question
    if term is not None:
        if contrasts:
            raise InputError("give --contrast or --test, not both")
        return Study(sheet, [_term_contrast(sheet.covariates, formula, term)], question)
    if not contrasts or any(isinstance(c, str) or len(c) != 3 for c in contrasts):
        raise InputError(
            "say what to compare with --contrast COLUMN REFERENCE TEST or --test COLUMN; the "
            f"sheet's columns are: {', '.join(sheet.covariates.cells) or 'only sample and path'}"
        )
    pairs = _pair_contrasts(sheet.covariates, formula, contrasts)
    if keep_all or any(pair.replicated for pair in pairs):
        return Study(sheet, pairs, question)
    # Without replicates the other samples can teach nothing, and two maps are compared as they
    # would be alone. The reference comes first, because the paper methods go by position.
    kept = list(dict.fromkeys(side.members[0] for pair in pairs for side in pair.sides))

    def moved(side: Group) -> Group:
        return replace(side, members=(kept.index(side.members[0]),))

    pairs = [replace(p, reference=moved(p.reference), test=moved(p.test)) for p in pairs]
    return Study(sheet.only(kept), pairs, question)


def _pair_contrasts(
    covariates: Covariates, formula: str | None, wanted: Sequence[Sequence[str]]
) -> list[Contrast]:
    designs: dict[tuple[str, str, str], Design] = {}
    for name, *levels in wanted:
        meant = [
            str(x) for c in wanted if covariates.find(c[0]) == covariates.find(name) for x in c[1:]
        ]
        column = covariates.compared(name, meant)
        reference, test = (column.level(str(level)) for level in levels)
        if reference == test:
            raise InputError(f"the contrast compares {reference} with itself")
        design = contrast_design(covariates, formula, column, reference, test)
        designs[column.name, reference, test] = design

    keys = list(dict.fromkeys((name, level) for name, *levels in designs for level in levels))
    columns = Counter(key[0] for key in {(level.casefold(), name) for name, level in keys})
    stems = file_stems([x if columns[x.casefold()] == 1 else f"{name}_{x}" for name, x in keys])
    groups = {
        (name, level): Group(level, _members(covariates.cells[name], level), name, stem)
        for (name, level), stem in zip(keys, stems, strict=True)
    }
    contrasts: list[Contrast] = []
    for (name, *levels), design in designs.items():
        first, second = (groups[name, level] for level in levels)
        contrasts.append(
            Contrast(
                first,
                second,
                design.matrix if design.matrix.shape[0] > design.matrix.shape[1] else None,
                formula or f"~ {_quoted(name)}",
                f"{second.stem}_vs_{first.stem}" if len(designs) > 1 else "",
                len(contrasts),
                columns=design.columns + design.covariates,
            )
        )
    if len(contrasts) > 1:
        check_names([contrast.folder for contrast in contrasts], "contrast")
    return contrasts


def _term_contrast(covariates: Covariates, formula: str | None, term: str) -> Contrast:
    whole = term.strip().strip("`").casefold() in map(str.casefold, covariates.cells)
    parts = [term] if whole else term.split(":")
    if not whole and set(term) & set("~*+"):
        raise InputError(
            "--test takes one column, or an interaction such as genotype:treatment; "
            "a formula belongs in --design"
        )
    names = list(dict.fromkeys(covariates.find(part.strip().strip("`")) for part in parts))
    columns = list(map(covariates.read, names))
    if math.prod(len(c.levels) for c in columns if c.numbers is None) > MAX_LEVELS:
        raise InputError(
            f"{term} has more than {MAX_LEVELS} levels, which is the limit of --test; "
            "if a column holds amounts, give it to --numeric"
        )
    design = term_design(covariates, formula, columns)

    steps = list(map(_steps, columns))
    cells, which = np.unique([step for step, _ in steps], axis=1, return_inverse=True)
    parts_of = [[own[k] for (_, own), k in zip(steps, cell, strict=True)] for cell in cells.T]
    titles, label = ["_".join(own) for own in parts_of], names[0] if len(names) == 1 else ""
    if len(set(titles)) < len(titles):
        titles = [":".join(own) for own in parts_of]
    levels = tuple(
        Group(title, _members(which.ravel(), k), label, stem)
        for k, (title, stem) in enumerate(zip(titles, file_stems(titles), strict=True))
    )
    two_maps = len(design.matrix) == 2 and columns[0].numbers is None
    return Contrast(
        levels[0],
        levels[-1],
        None if two_maps else design.matrix,
        formula or "~ " + " * ".join(map(_quoted, names)),
        term=Term(design.columns, levels, parts_of, design.differences, design.nuisance),
        columns=design.columns + design.covariates,
    )


def _steps(column: Column) -> tuple[np.ndarray, list[str]]:
    """Each sample's place among the levels that are shown, and their names."""
    levels = column.levels
    places = np.array([levels.index(value) for value in column.values])
    if column.numbers is None or len(levels) <= _MOST_VALUES:
        return places, levels
    ranges = np.array_split(np.arange(len(levels)), _RANGES)
    names = [f"{levels[own[0]]}..{levels[own[-1]]}" for own in ranges]
    return np.searchsorted([own[-1] for own in ranges], places), names


def _members(values: Sequence[str] | np.ndarray, level: str | int) -> tuple[int, ...]:
    return tuple(k for k, value in enumerate(values) if value == level)


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"

"""From a sample sheet's covariates and a formula to a design matrix."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.experiment.columns import Column, Covariates, listed

_MAX_TOKENS, _MAX_PRODUCTS = 100, 6
_TOKEN = re.compile(r"`[^`]+`|[\w.]+|\S")
_OPERATORS = {"+", "-", "*", ":", "(", ")", "0", "1"}
_INTERCEPT = "the intercept"
Blocks = dict[str, np.ndarray]
"""The columns of each term."""


@dataclass(frozen=True)
class Design:
    """``matrix`` has full rank. It begins with blocks, as ``fit_glm`` asks, and ends with the
    columns that are tested.

    ``differences`` turns their coefficients into the effects of which the largest is reported.
    ``nuisance`` is the part of the matrix that has nothing to do with the tested ``columns``.
    """

    matrix: np.ndarray
    differences: np.ndarray
    nuisance: np.ndarray
    columns: tuple[Column, ...]
    covariates: tuple[Column, ...]


def contrast_design(
    covariates: Covariates, formula: str | None, column: Column, reference: str, test: str
) -> Design:
    """The last column's coefficient is ln(test / reference)."""
    others, used = _other_terms(covariates, formula, [column])
    rest = [level for level in sorted(column.levels) if level not in (reference, test)]
    own = _indicators(column, [test, *rest])
    _require_full_rank({column.name: own, **others}, [column, *used])
    matrix = np.hstack([_blocked([own[:, 1:], *others.values()]), own[:, :1]])
    _require_replicate(matrix, others, used)
    nuisance = matrix * (np.arange(matrix.shape[1]) < matrix.shape[1] - 1)
    return Design(matrix, np.ones((1, 1)), nuisance, (column,), used)


def term_design(covariates: Covariates, formula: str | None, columns: Sequence[Column]) -> Design:
    """For the test of one column, or of the interaction of several."""
    others, used = _other_terms(covariates, formula, columns)
    codes = [_coded(column) for column in columns]
    name, tested = ":".join(column.name for column in columns), _product(codes)
    _require_full_rank(others, used)
    base = _blocked([np.zeros((len(tested), 0)), *others.values()])

    # An interaction is tested beside its main effects. Donors that each have one genotype hold
    # that main effect already.
    main, absorbed = np.zeros((len(tested), 0)), np.ones((len(tested), 1))
    for size in range(1, len(codes)):
        for values in np.hstack(list(map(_product, combinations(codes, size)))).T:
            if _redundancy([base, main, values[:, None]]):
                absorbed = np.column_stack([absorbed, values])
            else:
                main = np.column_stack([main, values])
    if _redundancy([base, main, tested]):
        _require_every_combination(columns)
        _require_full_rank({name: tested, **others}, [*columns, *used])
        raise InputError(f"the design is rank-deficient: these samples cannot show {name}")
    matrix = np.hstack([base, main, tested])
    _require_replicate(matrix, others, used)

    nuisance = np.zeros(matrix.shape)
    nuisance[:, : base.shape[1]] = base - absorbed @ np.linalg.lstsq(absorbed, base, rcond=None)[0]
    differences = reduce(np.kron, map(_differences, columns))
    return Design(matrix, differences, nuisance, tuple(columns), used)


def _coded(column: Column) -> np.ndarray:
    if len(column.levels) < 2:
        raise InputError(f"{column.name} is {column.values[0]} in every sample, so nothing differs")
    if column.numbers is None:
        return _indicators(column, column.levels[1:])
    return _standardized(column.numbers)[:, None]


def _differences(column: Column) -> np.ndarray:
    """From :func:`_coded` coefficients to the slope, or to each later level less an earlier."""
    if column.numbers is not None:
        return np.array([[1 / np.std(column.numbers)]])
    earlier, later = np.triu_indices(len(column.levels), 1)
    levels = np.eye(len(column.levels))[:, 1:]
    return levels[later] - levels[earlier]


def _indicators(column: Column, levels: Sequence[str]) -> np.ndarray:
    return np.column_stack([np.array(column.values) == level for level in levels]).astype(float)


def _standardized(numbers: Sequence[float]) -> np.ndarray:
    return (np.array(numbers) - np.mean(numbers)) / (np.std(numbers) or 1)


def _product(codes: Sequence[np.ndarray]) -> np.ndarray:
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), codes)


def _blocked(terms: list[np.ndarray]) -> np.ndarray:
    """The intercept and ``terms``, whose widest set of labels comes first and absorbs it."""
    labels = [
        k for k, x in enumerate(terms) if np.isin(x, (0, 1)).all() and (x.sum(axis=1) <= 1).all()
    ]
    widest = max(labels, key=lambda k: terms[k].shape[1])
    rest = [x for k, x in enumerate(terms) if k != widest]
    return np.hstack([1 - terms[widest].sum(axis=1, keepdims=True), terms[widest], *rest])


def _other_terms(
    covariates: Covariates, formula: str | None, tested: Sequence[Column]
) -> tuple[Blocks, tuple[Column, ...]]:
    """The terms of the formula that are not made of the ``tested`` columns, and their columns."""
    if formula is None:
        return {}, ()
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    # Formulaic evaluates its terms as Python, so it sees only names of our own making.
    aliases = {name: f"x{k}" for k, name in enumerate(covariates.cells)}
    names = {alias: name for name, alias in aliases.items()}
    try:
        parsed = Formula(_with_aliases(formula, covariates, aliases))
    except FormulaicError:
        raise InputError(
            f"cannot read the design {formula!r}; write it like '~ batch + condition'"
        ) from None
    terms = [[names[f.expr] for f in term.factors if f.expr in names] for term in parsed]
    own, label = {column.name for column in tested}, ":".join(column.name for column in tested)
    for term in terms:
        if own < set(term):
            raise InputError(
                f"{label} is in an interaction, so it has no single effect; give --test "
                f"{':'.join(term)}, or join the columns into one and contrast its levels"
            )
    if own not in map(set, terms):
        raise InputError(f"the design does not contain {label}, which is to be tested")

    if not (others := [term for term in terms if not set(term) <= own]):
        return {}, ()
    used = {name: covariates.read(name) for term in others for name in term}
    data = {
        aliases[name]: pd.Categorical(c.values) if c.numbers is None else _standardized(c.numbers)
        for name, c in used.items()
    }
    text = " + ".join(":".join(aliases[name] for name in term) for term in others)
    matrix = Formula(text).get_model_matrix(pd.DataFrame(data), output="numpy", context={})
    blocks = {}
    for term, columns in matrix.model_spec.term_indices.items():
        if label := ":".join(names[f.expr] for f in term.factors if f.expr in names):
            blocks[label] = np.asarray(matrix, float)[:, list(columns)]
    return blocks, tuple(column for name, column in used.items() if name not in own)


def _with_aliases(formula: str, covariates: Covariates, aliases: dict[str, str]) -> str:
    tokens = _TOKEN.findall(formula.strip().removeprefix("~"))
    if len(tokens) > _MAX_TOKENS or tokens.count("*") + tokens.count(":") > _MAX_PRODUCTS:
        raise InputError(
            f"the design is too long: the limit is {_MAX_TOKENS} names and operators, "
            f"and {_MAX_PRODUCTS} interactions"
        )
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        is_name = token not in _OPERATORS
        if is_name and (following == "(" or not re.match(r"\w|`.+`", token)):
            raise InputError(
                f"a design holds only column names and + - * : ( ), not {token + following!r}"
            )
    return " ".join(
        t if t in _OPERATORS else aliases[covariates.find(t.strip("`"))] for t in tokens
    )


def _redundancy(terms: Sequence[np.ndarray]) -> int:
    matrix = np.hstack(terms)
    return matrix.shape[1] - int(np.linalg.matrix_rank(matrix))


def _require_full_rank(blocks: Blocks, columns: Sequence[Column]) -> None:
    def redundancy(labels: list[str]) -> int:
        terms = [blocks[label] for label in labels]
        return _redundancy([np.ones((len(terms[0]), 1)), *terms])

    labels = list(blocks)
    for count in range(1, len(labels) + 1):
        if lost := redundancy(labels[:count]):
            *earlier, last = labels[:count]
            needed = [
                x for x in earlier if redundancy([y for y in labels[:count] if y != x]) < lost
            ]
            involved = {name for label in (last, *needed) for name in label.split(":")}
            _refuse_amounts([column for column in columns if column.name in involved], alone=False)
            raise InputError(
                f"the design is rank-deficient: {last} is confounded with "
                f"{' and '.join(needed) or _INTERCEPT}; drop one of them"
            )


def _require_replicate(matrix: np.ndarray, others: Blocks, used: Sequence[Column]) -> None:
    """Groups may lack replicates, but a covariate must not use up those that they have."""
    _refuse_amounts(used, alone=True)
    if matrix.shape[1] == len(matrix) and any(block.size for block in others.values()):
        _refuse_amounts(used, alone=False)
        raise InputError(
            f"the design has as many coefficients as samples ({len(matrix)}), so no replicate is "
            "left to measure noise; drop a term, or compare two samples at a time"
        )


def _refuse_amounts(columns: Sequence[Column], alone: bool) -> None:
    """With ``alone``, only a column in which some label has a single sample."""
    for column in columns:
        single = 1 in Counter(column.values).values()
        if column.looks_like_amounts and (single or not alone):
            why = "a sample with a label of its own counts for nothing"
            raise InputError(
                f"{column.name} ({listed(column.levels)}) was read as labels, as whole numbers "
                f"are, and {why if single else 'these are confounded with the other terms'}; "
                f"give --numeric {column.name} for a slope, or else --labels {column.name}"
            )


def _require_every_combination(columns: Sequence[Column]) -> None:
    labelled = [column for column in columns if column.numbers is None]
    present = set(zip(*(column.values for column in labelled), strict=True))
    for levels in product(*(column.levels for column in labelled)) if labelled else ():
        if levels not in present:
            cell = " and ".join(f"{c.name} {x}" for c, x in zip(labelled, levels, strict=True))
            raise InputError(f"an interaction needs every combination, and no sample has {cell}")

"""From a sample sheet's covariates and a formula to a design matrix."""

import re

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError

_MAX_TOKENS, _MAX_PRODUCTS = 100, 6
_TOKEN = re.compile(r"`[^`]+`|[\w.]+|\S")
_OPERATORS = {"+", "-", "*", ":", "(", ")", "0", "1"}


def resolve_contrast(
    covariates: pd.DataFrame, contrast: tuple[str, str, str]
) -> tuple[str, str, str]:
    """The column, reference level and test level, as the sheet spells them."""
    column = _column(covariates, contrast[0])
    levels = {level.casefold(): level for level in _values(covariates, column)}
    for level in contrast[1:]:
        if level.casefold() not in levels:
            raise InputError(f"{column} has no level {level!r}, only {', '.join(levels.values())}")
    reference, test = (levels[level.casefold()] for level in contrast[1:])
    if reference == test:
        raise InputError(f"the contrast compares {reference} with itself")
    return column, reference, test


def build_design(
    covariates: pd.DataFrame, formula: str | None, contrast: tuple[str, str, str]
) -> np.ndarray:
    """A matrix of full rank whose last column's coefficient is ln(test / reference)."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    column, reference, test = resolve_contrast(covariates, contrast)
    # Formulaic evaluates its terms as Python, so it sees only names of our own making.
    aliases = {name: f"x{k}" for k, name in enumerate(covariates)}
    names = {alias: name for name, alias in aliases.items()}
    try:
        parsed = Formula(
            aliases[column] if formula is None else _with_aliases(formula, covariates, aliases)
        )
    except FormulaicError:
        raise InputError(
            f"cannot read the design {formula!r}; write it like '~ batch + condition'"
        ) from None
    terms = [[names[f.expr] for f in term.factors if f.expr in names] for term in parsed]
    if any(column in term and len(term) > 1 for term in terms):
        raise InputError(
            f"{column} is in an interaction, so it has no single effect; join the two columns "
            "into one, and contrast its levels"
        )
    if [column] not in terms:
        raise InputError(f"the design does not contain {column}, which the contrast compares")

    others = [term for term in terms if term and term != [column]]
    levels = covariates[column].to_numpy()
    blocks = {"the intercept": np.ones((len(levels), 1))}
    rest = [level for level in sorted(set(levels)) if level not in (reference, test)]
    blocks[column] = np.column_stack([levels == level for level in (test, *rest)])
    if others:
        used = {name for term in others for name in term}
        data = pd.DataFrame({aliases[name]: _covariate(covariates, name) for name in used})
        text = " + ".join(":".join(aliases[name] for name in term) for term in others)
        matrix = Formula(text).get_model_matrix(data, output="numpy", context={})
        for term, columns in matrix.model_spec.term_indices.items():
            if label := ":".join(names[f.expr] for f in term.factors if f.expr in names):
                blocks[label] = np.asarray(matrix, float)[:, list(columns)]
    _require_full_rank(blocks)
    design = np.hstack(list(blocks.values()))
    if design.shape[1] == len(design) > 2:
        raise InputError(
            f"the design has as many coefficients as samples ({len(design)}), so no replicate is "
            "left to measure noise; drop a term, or compare two samples at a time"
        )
    return np.column_stack([np.delete(design, 1, axis=1), design[:, 1]])


def _column(covariates: pd.DataFrame, name: str) -> str:
    for column in covariates:
        if column.casefold() == name.casefold():
            return column
    raise InputError(
        f"the sheet has no column {name!r}; its covariates are {', '.join(covariates) or 'none'}"
    )


def _values(covariates: pd.DataFrame, column: str) -> list[str]:
    values = list(covariates[column])
    if "" in values:
        raise InputError(f"{column} is empty for some sample of the sheet; fill it in")
    spellings: dict[str, str] = {}
    for value in values:
        if spellings.setdefault(value.casefold(), value) != value:
            raise InputError(
                f"{column} has both {spellings[value.casefold()]!r} and {value!r}; "
                "spell a level one way"
            )
    return values


def _covariate(covariates: pd.DataFrame, column: str) -> pd.Categorical | np.ndarray:
    """Whole numbers label batches and donors; only fractions make a slope."""
    values = _values(covariates, column)
    numbers = pd.to_numeric(pd.Series(values).str.replace(",", "."), errors="coerce").to_numpy(
        float
    )
    known = np.isfinite(numbers)
    is_slope = (numbers[known] % 1 != 0).any()
    if known.all():
        return (
            (numbers - numbers.mean()) / (numbers.std() or 1)
            if is_slope
            else pd.Categorical(numbers)
        )
    if is_slope or (known.any() and {"na", "nan", "n/a"} & set(map(str.casefold, values))):
        raise InputError(
            f"{column} holds numbers, but also {values[int(known.argmin())]!r}; fill it in"
        )
    return pd.Categorical(values)


def _with_aliases(formula: str, covariates: pd.DataFrame, aliases: dict[str, str]) -> str:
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
        t if t in _OPERATORS else aliases[_column(covariates, t.strip("`"))] for t in tokens
    )


def _require_full_rank(blocks: dict[str, np.ndarray]) -> None:
    def redundancy(labels: list[str]) -> int:
        matrix = np.hstack([blocks[label] for label in labels]).astype(float)
        return matrix.shape[1] - int(np.linalg.matrix_rank(matrix))

    labels = list(blocks)
    for count in range(2, len(labels) + 1):
        if lost := redundancy(labels[:count]):
            *earlier, last = labels[:count]
            needed = [
                x for x in earlier[1:] if redundancy([y for y in labels[:count] if y != x]) < lost
            ]
            raise InputError(
                f"the design is rank-deficient: {last} is confounded with "
                f"{' and '.join(needed) or 'the intercept'}; drop one of them"
            )

"""Reading a column of a sample sheet as labels or as numbers."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from coolerdiff.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
# 1,500 is a thousand and a half in one country, and one and a half in the next.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+", re.ASCII)
# A second kind of mark, or a blank, leaves no such doubt.
_CLEARLY_GROUPED = re.compile(
    r"[+-]?\d{1,3}(?:([.,])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+|( \d{3})+([.,]\d+)?)"
)
_MISSING = re.compile(
    r"#?n[/.]?a\.?|<na>|nan|\?+|\.|[-\N{EN DASH}\N{EM DASH}]+|#(name\?|(ref|value|num|null|div/0)!)"
)
_SHOWN = 8


@dataclass(frozen=True)
class Column:
    """``values`` gives each sample's level, and ``numbers`` its amount if the column is a slope.

    ``doubtful`` says that the column looks like numbers, and that the user did not say what it is.
    """

    name: str
    values: tuple[str, ...]
    numbers: tuple[float, ...] | None = None
    doubtful: bool = False

    @property
    def in_order(self) -> bool:
        """Whether each level is a number of its own."""
        levels = list(dict.fromkeys(self.values))
        numbers = np.array(list(map(_number, levels)))
        known = np.isfinite(numbers).all() and len(set(numbers)) == len(levels)
        return bool(known) and not _unclear(levels)

    @property
    def levels(self) -> list[str]:
        """In the order of their numbers if each has its own, and otherwise in that of the sheet."""
        levels = list(dict.fromkeys(self.values))
        return sorted(levels, key=_number) if self.in_order else levels

    @property
    def looks_like_amounts(self) -> bool:
        """Whole numbers that count up are batches or donors. Others may be ages, read as labels."""
        levels = self.levels
        if not self.doubtful or self.numbers is not None or len(levels) < 3:
            return False
        skips = _number(levels[-1]) - _number(levels[0]) >= len(levels)
        return skips or len(levels) == len(self.values)

    def level(self, wanted: str) -> str:
        """A level as the sheet spells it."""
        wanted = unicodedata.normalize("NFC", wanted.strip())
        for key in (str, str.casefold, _number):
            if len(found := [x for x in self.levels if key(x) == key(wanted)]) == 1:
                return found[0]
        raise InputError(f"{self.name} has no level {wanted!r}, only {', '.join(self.levels)}")


@dataclass(frozen=True)
class Covariates:
    """Each sample's cells, by column. ``numeric`` and ``labels`` are as the user stated.

    ``mixed`` gives, for a column, a sample whose rows disagree in it.
    """

    samples: Sequence[str]
    cells: Mapping[str, Sequence[str]]
    numeric: Collection[str] = ()
    labels: Collection[str] = ()
    mixed: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if both := set(map(self.find, self.numeric)) & set(map(self.find, self.labels)):
            raise InputError(f"{min(both)} is given to both --numeric and --labels")

    def find(self, name: str) -> str:
        """A column's name as the sheet spells it."""
        for column in self.cells:
            if column.casefold() == name.strip().casefold():
                return column
        known = ", ".join(self.cells) or "none"
        raise InputError(f"the sheet has no column {name!r}; its covariates are {known}")

    def compared(self, name: str, levels: Sequence[str]) -> Column:
        """The column of a contrast, which is labels. The ``levels`` that it names are meant."""
        name = self.find(name)
        if self._among(name, self.numeric):
            raise InputError(
                f"--contrast compares two levels, but --numeric makes {name} a slope; "
                f"test that with --test {name}"
            )
        return self._labels(name, self._filled(name, levels), levels)

    def read(self, name: str) -> Column:
        """Unless the user says otherwise, whole numbers are labels, and fractions a slope."""
        if self._among(name, self.numeric):
            return self.amounts(name)
        values = self._filled(name)
        if self._among(name, self.labels):
            return Column(name, values)
        numbers = np.array(list(map(_number, values)))
        known = np.isfinite(numbers)
        if not (numbers[known] % 1).any() and not any(map(_GROUPED.fullmatch, values)):
            if not known.all():
                return self._labels(name, values)
            return Column(name, _one_spelling(values, numbers), doubtful=True)
        slope = self.amounts(name, f", or give --labels {name}")
        for value, spelling in zip(values, slope.values, strict=True):
            if value != spelling and _number(value) % 1:
                raise InputError(
                    f"{name} has both {spelling} and {value}, which are two labels but one number; "
                    f"give --labels {name} or --numeric {name}"
                )
        return Column(name, slope.values, slope.numbers, doubtful=True)

    def amounts(self, name: str, or_else: str = "") -> Column:
        """A column that must hold numbers."""
        values = self._filled(name)
        if unclear := _unclear(values):
            plain, decimal = re.sub("[.,]", "", unclear), unclear.replace(",", ".")
            other = f" or {float(decimal):g}" if decimal.count(".") == 1 else ""
            raise InputError(
                f"{name} holds {unclear}, whose mark may set off thousands or decimals; "
                f"write {plain}{other}{or_else}"
            )
        numbers = tuple(map(_number, values))
        for sample, value, number in zip(self.samples, values, numbers, strict=True):
            if not np.isfinite(number):
                raise InputError(
                    f"{name} holds numbers, but {value!r} for {sample}; write a number{or_else}"
                )
        return Column(name, _one_spelling(values, numbers), numbers)

    def _among(self, name: str, stated: Collection[str]) -> bool:
        return name in map(self.find, stated)

    def _filled(self, name: str, meant: Sequence[str] = ()) -> tuple[str, ...]:
        values = tuple(self.cells[name])
        if name in self.mixed:
            raise InputError(
                f"the rows of {self.mixed[name]} are summed as technical replicates, but they "
                f"differ in {name}; make them agree, or give each row its own sample name"
            )
        # Beside a plus, a minus means "without".
        levels = {*map(str.casefold, meant), *("-" if "+" in values else "")}
        for sample, value in zip(self.samples, values, strict=True):
            if not value:
                raise InputError(f"{name} is empty for {sample}; fill it in, or remove the row")
            marks_a_gap = _MISSING.fullmatch(value.casefold()) and value.casefold() not in levels
            if marks_a_gap and not self._among(name, self.labels):
                raise InputError(
                    f"{name} is {value!r} for {sample}, which marks a missing value; fill it in, "
                    f"remove the row, or give --labels {name} if it is a level"
                )
        return values

    def _labels(self, name: str, values: tuple[str, ...], meant: Sequence[str] = ()) -> Column:
        spellings: dict[str, str] = {}
        for value in () if self._among(name, self.labels) else values:
            twin = spellings.setdefault(_bare(value), value)
            if twin != value and not {twin, value} <= set(meant):
                raise InputError(
                    f"{name} has both {twin!r} and {value!r}; spell a level one way, "
                    f"or give --labels {name} if they differ"
                )
        return Column(name, values)


def listed(names: Sequence[str]) -> str:
    """The first few of ``names``."""
    more = len(names) - _SHOWN
    return ", ".join(names[:_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _number(text: str) -> float:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if grouped := _CLEARLY_GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or " ", "")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else np.nan


def _one_spelling(values: Sequence[str], numbers: Iterable[float]) -> tuple[str, ...]:
    first: dict[float, str] = {}
    return tuple(first.setdefault(n, value) for value, n in zip(values, numbers, strict=True))


def _unclear(values: Sequence[str]) -> str | None:
    """A value such as 1,500, unless the others show that its mark sets off decimals."""
    plain = [value for value in values if not _GROUPED.fullmatch(value)]
    for value in filter(_GROUPED.fullmatch, values):
        mark = value[-4]
        if np.isnan(_number(value)):
            return value
        # A point is a decimal one, except in a series such as 250, 500, 1.000.
        suspect = mark == "," or any(abs(_number(other)) >= 100 for other in plain)
        if suspect and not any(mark in other for other in plain):
            return value
    return None


def _bare(level: str) -> str:
    """Without letter case, stray punctuation at the ends, or what parts a word from the next."""
    if _NUMBER.fullmatch(level):
        return level
    folded = unicodedata.normalize("NFKC", level).casefold()
    text = "".join(c for c in folded if unicodedata.category(c) != "Cf")
    text = text.strip(" .,;:_'\"`?!*") or text
    return re.sub(r"(?<=[^\W\d_])[\s_.-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_]+(?=\d)", "", text)

"""The cells of a text table, and the numbers that people write in them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coolerdiff.errors import InputError

FAILED_CELL = r"#(N/A|NAME\?|(REF|VALUE|NUM|NULL|DIV/0)!|(?-i:[A-Z]+[!?])(?! ))"
_MISSING = re.compile(rf"(n/?a|nan|null|none|\.|-|{FAILED_CELL})?", re.IGNORECASE)
# 1.000 may be one or a thousand, and a spreadsheet's 1.08E+08 has lost digits. R's 1e+06 has not.
_WHOLE = re.compile(
    r"(?!\d{1,3}\.\d{3}$)[+-]?(\d{1,3}(,\d{3})+|\d{1,18})(\.\d{1,18})?(e\+?\d{1,2})?", re.ASCII
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
# Unlike points and commas, blanks and apostrophes between digits can only group them.
_GROUPING = re.compile(r"[1-9]\d{0,2}([^\S\t]\d{3}|['’]\d{3})+")
_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_TRUTH = {"true": True, "false": False, "1": True, "0": False}


@dataclass(frozen=True)
class Table:
    """``cells`` holds text, with columns numbered from 0 and the line numbers as its index."""

    source: str
    header: list[str] | None
    cells: pd.DataFrame

    def fault(self, line: object, cause: str) -> InputError:
        return InputError(f"{self.source}, line {line}: {cause}")

    def refuse(self, bad: Any, cause: str) -> None:
        """Raise for the first row that ``bad`` marks."""
        if (bad := np.asarray(bad, bool)).any():
            raise self.fault(self.cells.index[bad.argmax()], cause)

    def require_width(self, width: int) -> None:
        self.refuse(
            (self.cells.iloc[:, width:] != "").any(axis=1),
            f"the row has more fields than the table's {width}",
        )

    def refuse_totals(self) -> None:
        if len(self.cells) and _TOTALS.fullmatch(self.cells.iat[-1, 0]):
            raise self.fault(self.cells.index[-1], "this is a row of totals; delete it")

    def chromosomes(self, column: int) -> tuple[np.ndarray, list[str]]:
        """A code for each row, and the names that the codes stand for."""
        codes, names = pd.factorize(self.cells.get(column, pd.Series("", self.cells.index)))
        for code, name in enumerate(names):
            if not name or re.fullmatch(FAILED_CELL, name, re.IGNORECASE):
                self.refuse(codes == code, f"the chromosome is {name or 'missing'}")
            if _TOTALS.fullmatch(name):
                self.refuse(codes == code, "this is a row of totals; delete it")
        return codes.astype(np.int64), list(names)

    def integers(self, column: int, name: str) -> np.ndarray:
        return np.array(self.values(column, name, pa.int64()))

    def numbers(self, column: int, name: str) -> np.ndarray:
        """NaN where a cell is missing."""
        return np.array(self.values(column, name, pa.float64(), optional=True))

    def values(self, column: int, name: str, kind: pa.DataType, optional: bool = False) -> Any:
        """A column as an Arrow array of that ``kind``. Cells may be missing if it is optional."""
        cells = pa.array(self.cells.get(column, [""] * len(self.cells)), pa.string())
        if optional and kind != pa.string():
            cells = pc.if_else(pc.is_in(cells, pa.array(["", "NA"])), None, cells)
        with suppress(pa.ArrowInvalid):
            values = cells.cast(kind)
            if optional or kind != pa.float64() or not pc.any(pc.is_nan(values)).as_py():
                return values
        words = cells.unique().drop_null()
        texts, places = words.to_pylist(), pc.index_in(cells, words)
        values, wanted = _parsed(texts, kind)
        for k in (k for k, value in enumerate(values) if value is None):
            if not (optional and _MISSING.fullmatch(texts[k])):
                cause = f"{texts[k][:40]!r}, and must be {wanted}"
                cause = cause if texts[k] else "missing; the file may be truncated"
                self.refuse(pc.equal(places, k).fill_null(False), f"{name} is {cause}")
        return pa.array(values, kind).take(places)


def whole_number(text: str) -> int | None:
    text = _ungrouped(text)
    if not _WHOLE.fullmatch(text):
        return None
    value = Decimal(text.replace(",", ""))
    return int(value) if abs(value) < 10**18 and value == int(value) else None


def _ungrouped(text: str) -> str:
    return re.sub(r"\D", "", text) if _GROUPING.fullmatch(text) else text


def _parsed(texts: list[str], kind: pa.DataType) -> tuple[list, str]:
    """The value of each text, or None, and what it should have been."""
    if kind == pa.bool_():
        return [_TRUTH.get(text.lower()) for text in texts], "TRUE or FALSE"
    if pa.types.is_integer(kind):
        limit = min(2 ** (kind.bit_width - 1), 10**18)
        numbers = [n if n is None or abs(n) < limit else None for n in map(whole_number, texts)]
        return numbers, "a whole number in plain digits" + ", below 2³¹" * (kind == pa.int32())
    # A comma is a decimal one, unless all group thousands. If all cells look so, none can tell.
    grouped = [bool(_GROUPED.fullmatch(text)) for text in texts if "," in text]
    comma = "." if not all(grouped) else "" if len(grouped) < len(texts) else ","
    values = pd.to_numeric(
        [_ungrouped(text).replace(",", comma).replace("−", "-") for text in texts], errors="coerce"
    )
    return [None if np.isnan(value) else float(value) for value in values], "a plain number"

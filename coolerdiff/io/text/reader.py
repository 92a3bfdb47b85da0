"""Reading text tables as people save them.

Tabs, commas, semicolons or blanks may separate the fields. Titles, comments, track lines, empty
rows, a byte-order mark and any line ends are passed over. Files ending in .gz are unzipped.
"""

import gzip
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from isal import igzip, isal_zlib

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError

MAX_TEXT_BYTES, MAX_CELLS, MAX_LINE = 128_000_000, 30_000_000, 100_000
_SEPARATORS = ("\t", ",", ";", None)
_PREAMBLE_LINES = 1000
# So much text is handled at once, and the encoding is learnt from so many bytes.
_PIECE = 1 << 23
_NOT_ASCII = bytes(range(128, 256))
# Quotes count only around a whole field. R Chicago's formats leave those in a name as they are.
_QUOTED = r'"((?:[^"]|"")*+)"'
_FIELD = {
    **{s: re.compile(rf" *{_QUOTED} *(?:{s}|$)|([^{s}]*){s}?") for s in "\t,;"},
    None: re.compile(rf"{_QUOTED}(?!\S)|(\S+)"),
}
# Without tabs, lest stray quotes in two rows of a tab-separated file join them.
_QUOTED_CELL = re.compile(r'(?<![^\t,;\n]) ?"(?:[^"\t]|"")*+"(?= *([\t,;\n]|$))')
_FAILED_CELL = r"#(N/A|NAME\?|(REF|VALUE|NUM|NULL|DIV/0)!)"
_COMMENT = re.compile(
    rf'\s*"?((?!{_FAILED_CELL})#|track\s+\w+=|track\s*$|browser\s)', re.IGNORECASE
)
# A number, or what stands where one is missing. Neither names a column.
_VALUE = re.compile(rf"[+-]?\d[\d,.]*(e[+-]?\d+)?|n/?a|nan|-?inf|{_FAILED_CELL}", re.IGNORECASE)
_MISSING = rf"(n/?a|nan|null|none|\.|-|{_FAILED_CELL})?"
# 1.000 may be one or a thousand, and a spreadsheet's 1.08E+08 has lost digits. R's 1e+06 has not.
_WHOLE = re.compile(
    r"(?!\d{1,3}\.\d{3}$)[+-]?(\d{1,3}(,\d{3})+|\d{1,18})(\.\d{1,18})?(e\+?\d{1,2})?", re.ASCII
)
_GROUPED_DIGITS = re.compile(r"\t\d{1,3}([^\S\t]\d{3})+(\t|$)")

TableLike = PathLike | pd.DataFrame
Fields = list[str]


@dataclass(frozen=True)
class Dialect:
    """``separator`` is None for runs of blanks. ``skip`` lines come before the first row."""

    separator: str | None
    skip: int
    header: Fields | None


@dataclass(frozen=True)
class Table:
    """``cells`` holds text, with columns numbered from 0 and the line numbers as its index."""

    source: str
    header: Fields | None
    cells: pd.DataFrame

    def fault(self, line: object, cause: str) -> InputError:
        return InputError(f"{self.source}, line {line}: {cause}")

    def refuse(self, bad: np.ndarray | pd.Series, cause: str) -> None:
        """Raise for the first row that ``bad`` marks."""
        if np.any(bad):
            raise self.fault(self.cells.index[np.argmax(bad)], cause)

    def integers(self, column: int, name: str) -> np.ndarray:
        texts = self.cells[column].tolist()
        values = [whole_number(text) for text in texts]
        if None in values:
            row = values.index(None)
            cause = f"{name} is {texts[row]!r}; write it as a whole number, in plain digits"
            raise self.fault(self.cells.index[row], cause)
        return np.array(values, np.int64)

    def numbers(self, column: int, name: str) -> np.ndarray:
        """NaN where a cell is missing. A comma is a decimal one, unless all group thousands."""
        cells = self.cells[column]
        commas = cells[cells.str.contains(",", regex=False)]
        grouped = commas.str.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?").all()
        plain = commas.str.replace(",", "" if grouped else ".")
        values = pd.to_numeric(cells.mask(cells.index.isin(commas.index), plain), errors="coerce")
        unread = cells[values.isna()]
        for line, text in unread[~unread.str.fullmatch(_MISSING, case=False)][:1].items():
            raise self.fault(line, f"{name} is {text!r}, which is not a number")
        return values.to_numpy(float)


def whole_number(text: str) -> int | None:
    if text.isascii() and text.isdigit() and len(text) <= 18:
        return int(text)
    if not _WHOLE.fullmatch(text):
        return None
    value = Decimal(text.replace(",", ""))
    return int(value) if abs(value) < 10**18 and value == int(value) else None


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def column_key(name: str) -> str:
    """A column's name without letter case, blanks or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@contextmanager
def open_text(path: PathLike) -> Iterator[IO[str]]:
    """A file in UTF-8, or in the UTF-16 or cp1252 of spreadsheets, without its byte-order mark."""
    from bs4 import UnicodeDammit

    opener: Callable = igzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            head = file.read(_PIECE)
            head = head.rstrip(_NOT_ASCII) if file.read(1) else head  # End on a whole character.
        decoded = UnicodeDammit(head or b" ", user_encodings=["utf-8", "cp1252", "latin-1"])
        with opener(path, "rt", encoding=decoded.original_encoding) as file:
            file.read(len(head) > len(decoded.markup))  # The library has cut off a mark.
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} mixes encodings or is damaged; save it as UTF-8 text") from None
    except (EOFError, gzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]
        raise InputError(f"{path} is truncated, or is not a gzip file") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def split_line(line: str, separator: str | None) -> Fields:
    """The fields of a line, without surrounding blanks or quotes, or empty fields at its end."""
    if separator is None and line.count("\t") > 1 and _GROUPED_DIGITS.search(line):
        separator = "\t"  # 1 000 000 between tabs is one field.
    if '"' in line:
        found = _FIELD[separator].findall(line.replace("\r", " "))
        fields = [quoted.replace('""', '"') or bare for quoted, bare in found]
    else:
        fields = line.split(separator)
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def split_rows(text: str) -> list[str]:
    """The lines of ``text``. A break inside a quoted cell ends no row, and becomes a return."""
    if '"' in text:
        text = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\r"), text)
    return text.split("\n")


def find_layout(
    path: PathLike,
    expected: str,
    *,
    is_header: Callable[[Fields], bool] | None = None,
    is_row: Callable[[Fields], bool] | None = None,
) -> Dialect:
    """Find where a table begins: at a line that ``is_header``, or else at one that ``is_row``.

    In the second case the line before is the header if it looks like one. ``expected`` says, for
    the error, what the file should hold.
    """
    with open_text(path) as file:
        lines = split_rows(file.read(10 * MAX_LINE))[:_PREAMBLE_LINES]
    return _layout(lines, str(path), expected, is_header, is_row)


def read_table(
    source: PathLike | pd.DataFrame,
    expected: str,
    *,
    is_header: Callable[[Fields], bool] | None = None,
    is_row: Callable[[Fields], bool] | None = None,
    max_bytes: int = MAX_TEXT_BYTES,
    keep_comments: bool = False,
) -> Table:
    """Read a whole table as text. The first arguments are those of :func:`find_layout`.

    With ``keep_comments``, lines below the header that begin with ``#`` are rows too.
    """
    if isinstance(source, pd.DataFrame):
        name, lines = "the table", split_rows(source.to_csv(sep="\t", index=False))
    else:
        name, lines = str(source), _read_lines(source, max_bytes)
    layout = _layout(lines[:_PREAMBLE_LINES], name, expected, is_header, is_row)
    rows, width = {}, len(layout.header or [])
    numbers = np.cumsum([1] + [1 + line.count("\r") for line in lines]).tolist()
    for number, line in zip(numbers[layout.skip :], lines[layout.skip :], strict=False):
        if keep_comments or not is_comment(line):
            fields = split_line(line, layout.separator)
            if fields and fields != layout.header:  # Joined files repeat their header.
                rows[number], width = fields, max(width, len(fields))
        if width * len(rows) > MAX_CELLS:
            raise InputError(f"{name} has more than {MAX_CELLS:,} cells, which is the limit")
    padded = [fields + [""] * (width - len(fields)) for fields in rows.values()]
    return Table(name, layout.header, pd.DataFrame(padded, list(rows), range(width), dtype=object))


def _read_lines(path: PathLike, max_bytes: int) -> list[str]:
    with open_text(path) as file:
        too_large = Path(path).stat().st_size > max_bytes
        text = "" if too_large else file.read(max_bytes + 1)
    if too_large or len(text) > max_bytes or text.count("\n") > max_bytes // 20:
        raise InputError(
            f"{path} is too large: the limit is {max_bytes / 1e6:,.0f} MB of text "
            f"in {max_bytes // 20:,} lines"
        )
    lines = split_rows(text)
    if "\0" in text or max(map(len, lines)) > MAX_LINE:
        raise InputError(f"{path} is not a text table; save it as TSV or CSV in UTF-8")
    return lines


def _layout(
    lines: Sequence[str],
    name: str,
    expected: str,
    is_header: Callable[[Fields], bool] | None,
    is_row: Callable[[Fields], bool] | None,
) -> Dialect:
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            names = split_line(line.lstrip("# "), separator)
            if (
                is_header
                and is_header(names)
                and _goes_on(lines[index + 1 :], separator, is_header)
            ):
                return Dialect(separator, index + 1, names)
            fields = split_line(line, separator)
            if is_row and not _COMMENT.match(line) and is_row(fields):
                return Dialect(separator, index, _header(lines[:index], separator, fields, name))
    raise InputError(f"{name} does not hold {expected}")


def _goes_on(lines: Sequence[str], separator: str | None, is_header: Callable) -> bool:
    """False for a title or comment that happens to name the columns, above the real header."""
    following = next((line for line in lines if line.strip() and not _COMMENT.match(line)), "")
    if any(is_header(split_line(following, other)) for other in _SEPARATORS):
        return False
    return separator == "\t" or len(split_line(following, separator)) != 1


def _header(before: Sequence[str], separator: str | None, row: Fields, name: str) -> Fields | None:
    """The header among the lines above the first row. A damaged row there is no title."""
    header = None
    for number, line in enumerate(before, 1):
        fields = split_line(line.lstrip("# "), separator)
        numeric = any(map(_VALUE.fullmatch, fields[:6]))
        names_columns = fields == [str(column) for column in range(len(fields))]
        alike = len(fields) == len(row) or (separator is not None and len(fields) > 1)
        if numeric and alike and not names_columns and not _COMMENT.match(line):
            raise InputError(
                f"{name}, line {number}: {line.strip()[:60]!r} is not a valid row; "
                "mend it or, if it is a title, put # before it"
            )
        if len(fields) >= len(row) and not numeric and (separator or len(fields) == len(row)):
            header = fields
    return header

"""Reading text tables as people save them.

Tabs, commas, semicolons or blanks may separate the fields. Titles, comments, track lines, empty
rows, a byte-order mark and any line ends are passed over.
Arrow splits a clean piece of text; any other goes line by line.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from coolerdiff.errors import InputError
from coolerdiff.io.text.cells import FAILED_CELL, Table
from coolerdiff.io.text.files import MAX_LINE, open_text, rereadable, source_name, too_large
from coolerdiff.io.text.files import TableLike as TableLike

MAX_TEXT_BYTES, MAX_CELLS = 128_000_000, 30_000_000
MAX_STREAM_BYTES = 200_000_000_000
_SEPARATORS = ("\t", ",", ";", None)
_PREAMBLE_LINES, _LONGEST_NOTE = 1000, 32_767  # The latter is what a cell of Excel holds.
_TEXT = pd.ArrowDtype(pa.string())
# So much text is handled at once.
_PIECE = 1 << 23
_ROWS_SAMPLED = 20
# Quotes count only around a whole field. R Chicago's formats leave those in a name as they are.
_QUOTED = r'"((?:[^"]|"")*+)"'
_FIELD: dict[str | None, re.Pattern] = {
    **{s: re.compile(rf" *{_QUOTED} *(?:{s}|$)|([^{s}]*){s}?") for s in "\t,;"},
    None: re.compile(rf"{_QUOTED}(?!\S)|(\S+)"),
}
# Without tabs, lest stray quotes in two rows of a tab-separated file join them.
_QUOTED_CELL = re.compile(r'(?<![^\t,;\n]) ?"(?:[^"\t]|"")*+"(?= *([\t,;\n]|$))')
_COMMENT = re.compile(rf'\s*"?((?!{FAILED_CELL})#|track\s+\w+=|track\s*$|browser\s)', re.IGNORECASE)
# A number, or what stands where one is missing. Neither names a column.
_VALUE = re.compile(rf"[+-]?\d[\d,.]*(e[+-]?\d+)?|n/?a|nan|-?inf|{FAILED_CELL}", re.IGNORECASE)
_NO_BREAK_IN_NUMBER = re.compile(r"(?<=\d)[\xa0\u2009\u202f](?=\d{3}\b)")

Fields = list[str]
RowNames = Callable[[Fields, list[Fields]], bool]


@dataclass(frozen=True)
class Dialect:
    """``separator`` is None for runs of blanks. ``skip`` lines come before the ``first`` row."""

    separator: str | None
    skip: int
    header: Fields | None
    first: Fields


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def column_key(name: str) -> str:
    """A column's name without letter case, blanks or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def split_line(line: str, separator: str | None) -> Fields:
    """The fields of a line, without surrounding blanks or quotes, or empty fields at its end."""
    if separator is None and not line.isascii():
        line = _NO_BREAK_IN_NUMBER.sub("", line)
    if '"' in line:
        found = _FIELD[separator].findall(line.replace("\r", " "))
        fields = [quoted.replace('""', '"') or bare for quoted, bare in found]
    else:
        fields = line.split(separator)
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _rows(text: str) -> list[str]:
    """The lines of ``text``. A break inside a quoted cell ends no row, and becomes a return."""
    if '"' in text:
        text = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\r"), text)
    return text.split("\n")


def find_layout(
    path: TableLike,
    expected: str,
    *,
    is_header: Callable[[Fields], bool] | None = None,
    is_row: Callable[[Fields], bool] | None = None,
    has_row_names: RowNames | None = None,
) -> Dialect:
    """Find where a table begins: at a line that ``is_header``, or else at one that ``is_row``.

    In the second case the line before is the header if it looks like one. ``expected`` says, for
    the error, what the file should hold.

    R writes no header for its row names. Where a line and the rows below look so, and
    ``has_row_names`` agrees, that line is the header, with an empty name put first.
    """
    with open_text(path) as file:
        lines = _rows(file.read(2 * MAX_LINE))[:_PREAMBLE_LINES]
    name, starts = source_name(path), _line_numbers(lines, 0)
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            names, fields = split_line(line.lstrip("# "), separator), split_line(line, separator)
            below = lines[index + 1 :]
            named = is_header and is_header(names) and _goes_on(below, separator, is_header)
            if has_row_names and (named or _may_be_header(line, names)):
                short = names if names[0] else names[1:]
                rows = _rows_with_names(below, separator, len(short))
                if rows and has_row_names(short, rows):
                    return Dialect(separator, starts[index + 1], ["", *short], [])
            if named:
                return Dialect(separator, starts[index + 1], names, [])
            if is_row and not _COMMENT.match(line) and is_row(fields):
                header = _header(lines[:index], separator, fields, name)
                return Dialect(separator, starts[index], header, fields)
    raise InputError(f"{name} does not hold {expected}")


def read_table(
    source: TableLike,
    expected: str,
    *,
    is_header: Callable[[Fields], bool] | None = None,
    is_row: Callable[[Fields], bool] | None = None,
    has_row_names: RowNames | None = None,
    max_bytes: int = MAX_TEXT_BYTES,
    keep_comments: bool = False,
) -> Table:
    """Read a whole table as text. The first arguments are those of :func:`find_layout`.

    With ``keep_comments``, lines below the header that begin with ``#`` are rows too.
    """
    name = source_name(source)
    with rereadable(source, max_bytes) as source:
        # All of it is looked at first, to refuse too much at once.
        if sum(text.count("\n") for _, text in _texts(source, 0, max_bytes)) > max_bytes // 20:
            raise InputError(f"{name} is too large: the limit is {max_bytes // 20:,} lines")
        layout = find_layout(
            source, expected, is_header=is_header, is_row=is_row, has_row_names=has_row_names
        )
        parts = [pd.DataFrame(columns=range(len(layout.header or [])))]
        for piece in read_pieces(source, layout, max_bytes, keep_comments):
            parts.append(piece.cells.astype(object))
            _require_room(name, sum(map(len, parts)), max(part.shape[1] for part in parts))
    cells = pd.concat(parts).astype(object)
    return Table(name, layout.header, cells.where(cells.notna(), ""))


def read_pieces(
    source: TableLike,
    layout: Dialect,
    max_bytes: int = MAX_STREAM_BYTES,
    keep_comments: bool = False,
) -> Iterator[Table]:
    """The rows of a table of any length, a few megabytes at a time."""
    for line, text in _texts(source, layout.skip, max_bytes):
        cells = _clean_cells(text, line, layout)
        if cells is None:
            rows = dict(_fields(text, line, layout, keep_comments))
            width = max(map(len, rows.values()), default=0)
            _require_room(source_name(source), len(rows), width)
            padded = [fields + [""] * (width - len(fields)) for fields in rows.values()]
            cells = pd.DataFrame(padded, list(rows), dtype=_TEXT)
        if len(cells):
            yield Table(source_name(source), layout.header, cells)


def read_rows(source: TableLike, layout: Dialect) -> Iterator[tuple[int, Fields]]:
    """The same row by row, with line numbers, for a table of thousands of columns."""
    for line, text in _texts(source, layout.skip, MAX_STREAM_BYTES):
        yield from _fields(text, line, layout, comments=False)


def _texts(source: TableLike, skip: int, max_bytes: int) -> Iterator[tuple[int, str]]:
    """Pieces of whole rows, each after the number of its first line."""
    with open_text(source) as file:
        stored = 0 if isinstance(source, pd.DataFrame) else Path(source).stat().st_size
        line, size = skip + 1, sum(len(file.readline()) for _ in range(skip))
        while text := file.read(_PIECE):
            rest = file.readline(MAX_LINE)
            odd = '"' in text + rest and (text + rest).count('"') % 2
            while odd and len(rest) < _LONGEST_NOTE and (more := file.readline(MAX_LINE)):
                rest, odd = rest + more, more.count('"') % 2 == 0
            text, size = (text + rest).removesuffix("\n"), size + len(text) + len(rest)
            if max(size, stored) > max_bytes:
                raise too_large(source, max_bytes)
            if len(rest) >= MAX_LINE or "\0" in text:
                raise InputError(f"{source_name(source)} is damaged, or is not a text table")
            yield line, text
            line += text.count("\n") + 1


def _clean_cells(text: str, line: int, layout: Dialect) -> pd.DataFrame | None:
    """None unless each line is a plain row of one width, which Arrow splits ten times faster."""
    separator = layout.separator or " "
    if layout.separator is None and ("\t" in text or "  " in text or not text.isascii()):
        return None
    names = list(map(str, range(text.partition("\n")[0].count(separator) + 1)))
    try:
        columns = csv.read_csv(
            pa.py_buffer((text + "\n").encode()),
            csv.ReadOptions(use_threads=False, column_names=names, block_size=8 * _PIECE),
            csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return None
    if '"' in text:
        columns = [pc.replace_substring_regex(own, r'^"([^"]*)"$', r"\1") for own in columns]
        if any(pc.any(pc.match_substring(own, '"')).as_py() for own in columns):
            return None
    if " " in text or not text.isascii() or (separator != "\t" and "\t" in text):
        columns = [pc.utf8_trim_whitespace(own) for own in columns]
    leading = columns[0].unique()
    odd = pc.match_substring_regex(leading, r"^(#|track|browser|$)", ignore_case=True)
    if pc.any(pc.or_(odd, pc.equal(leading, (layout.header or [""])[0]))).as_py():
        return None
    while not pc.any(pc.not_equal(columns[-1], "")).as_py():
        columns.pop()
    cells = dict(enumerate(map(pd.arrays.ArrowExtensionArray, columns)))
    return pd.DataFrame(cells, range(line, line + len(columns[0])))


def _fields(text: str, first: int, layout: Dialect, comments: bool) -> Iterator[tuple[int, Fields]]:
    lines = _rows(text)
    for number, line in zip(_line_numbers(lines, first), lines, strict=False):
        fields = split_line(line, layout.separator)
        # Joined files repeat their header.
        if fields and fields != layout.header and (comments or not is_comment(line)):
            yield number, fields


def _line_numbers(rows: Iterable[str], first: int) -> list[int]:
    return list(accumulate((1 + row.count("\r") for row in rows), initial=first))


def _require_room(name: str, n_rows: int, width: int) -> None:
    if n_rows * width > MAX_CELLS:
        raise InputError(f"{name} has more than {MAX_CELLS:,} cells, which is the limit")


def _goes_on(lines: Sequence[str], separator: str | None, is_header: Callable) -> bool:
    """False for a title or comment that happens to name the columns, above the real header."""
    following = next((line for line in lines if line.strip() and not _COMMENT.match(line)), "")
    if any(is_header(split_line(following, other)) for other in _SEPARATORS):
        return False
    several = len(split_line(following, separator)) != 1
    return separator == "\t" or several or following.rstrip().endswith(separator or "\n")


def _may_be_header(line: str, names: Fields) -> bool:
    """Whether a line can name columns. pandas numbers those that have no names."""
    numbered = names[1:] == list(map(str, range(len(names) - 1)))
    worded = not any(map(_VALUE.fullmatch, names))
    return len(names) > 1 and not _COMMENT.match(line) and (worded or (numbered and not names[0]))


def _rows_with_names(lines: Sequence[str], separator: str | None, width: int) -> list[Fields]:
    """The first rows, if they have distinct first fields and at most one more than ``width``."""
    filled = (split_line(line, separator) for line in lines if not _COMMENT.match(line))
    rows = list(islice(filter(None, filled), _ROWS_SAMPLED))
    fit = max(map(len, rows), default=0) <= width + 1  # The last cells may be empty.
    return rows if fit and len({row[0] for row in rows}) == len(rows) else []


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

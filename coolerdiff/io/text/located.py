"""Tables whose rows lie on the genome: which columns say where, and what the others hold."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.cells import whole_number
from coolerdiff.io.text.columns import ROW_NAME, Columns, find_column, is_placeholder
from coolerdiff.io.text.files import TableLike
from coolerdiff.io.text.reader import Fields, column_key, read_table

_CHROM = "(chrom|chr|chromosome|seqnames?|seqid)"
_UNIT = "(position|pos|coord|coordinate)?(bp|onthegenomicaccession)?"
_OWNER = "(tx|transcript|peak|domain|tad|region|genomic|bin|window)"
BED = {
    "chrom": (_CHROM, f"({_OWNER}|gene)?({_CHROM}|contig|scaffold)(scaffold)?(name)?"),
    "start": (f"(chrom|gene)?start{_UNIT}", f"{_OWNER}start{_UNIT}", f"(from|begin){_UNIT}"),
    "end": (f"(chrom|gene)?(end|stop){_UNIT}", f"{_OWNER}(end|stop){_UNIT}", f"to{_UNIT}"),
}
BEDPE = {
    "chrom1": (f"{_CHROM}[1a]", f"(first|anchor1){_CHROM}"),
    "start1": ("start[1a]|x1", "(first|anchor1)start"),
    "end1": ("end[1a]|x2", "(first|anchor1)end"),
    "chrom2": (f"{_CHROM}[2b]", f"(second|anchor2){_CHROM}"),
    "start2": ("start[2b]|y1", "(second|anchor2)start"),
    "end2": ("end[2b]|y2", "(second|anchor2)end"),
}
"""The names that each column goes by, the likeliest first."""

_NO_POSITION = re.compile(r".*(id|idx|index|bin|length|width|size|score|count|strand)\d?")
Wanted = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Located(Columns):
    """``places`` are the columns of one interval, or of two: chromosome, start and end."""

    places: list[int]
    chromosomes: Chromosomes

    @property
    def others(self) -> list[int]:
        """The remaining columns, without one that only numbers the rows."""
        rest = [k for k in range(len(self.names)) if k not in self.places]
        return [k for k in rest if self.names[k] != ROW_NAME or not self.holds_numbers(k)]

    @property
    def unnamed(self) -> list[int]:
        return [k for k in self.others if is_placeholder(self.names[k])]

    def note(self, clause: str) -> None:
        self.chromosomes.note(f"In {self.table.source}, {clause}.")

    def intervals(self, which: int = 0) -> pd.DataFrame:
        """``chrom``, as the file has it, ``start`` and ``end``, by line number."""
        table, (chrom, *limits) = self.table, self.places[3 * which :][:3]
        table.chromosomes(chrom)
        start, end = map(table.integers, limits, ("the start", "the end"))
        table.refuse((start < 0) | (end < start), "the start is negative, or lies after the end")
        return pd.DataFrame({"chrom": table.cells[chrom], "start": start, "end": end})

    def strand(self) -> pd.Series:
        """``+``, ``-`` or ``.`` for each row."""
        if (column := self.strand_column()) is None:
            return pd.Series(".", self.table.cells.index)
        strands = self.strands(column)
        self.table.refuse(strands.isna(), "the strand must be +, -, 1, -1 or a dot")
        return strands

    def strand_column(self) -> int | None:
        """The column called so, or else one without a header that holds strands."""
        if (named := self.find("strand", "orientation|.*strand")) is not None:
            return named
        for k in sorted(self.unnamed, key=lambda k: k != 5):  # BED's own column comes first.
            strands, signs = self.strands(k), self.table.cells[k].isin(["+", "-"])
            likely = k == 5 or signs.any() or set(strands) == {"+", "-"}
            if signs.mean() > 0.5 or (likely and strands.notna().all()):
                return k
        return None

    def name_column(self) -> int | None:
        """The column called so, or else BED's fourth if it has no header, or else the row names."""
        if (named := self.find("name", f"{_OWNER}?(name|id|label)|region")) is not None:
            return named
        fourth = (k for k in self.unnamed if k in (3, 4) and not self._are_signs(k))
        return next(fourth, next((k for k in self.others if self.names[k] == ROW_NAME), None))

    def _are_signs(self, column: int) -> bool:
        cells = set(self.table.cells[column].unique())
        return cells <= {"+", "-", "1", "-1", ".", "*"} and bool(cells & {"+", "-", "-1"})


def read_located(
    source: TableLike,
    wanted: Wanted,
    chromosomes: Chromosomes,
    header_for: Callable[[Fields], Fields | None] = lambda _: None,
    expected: str = "",
) -> Located:
    """Read a table, and find its ``wanted`` columns: by name, or else they are the first ones.

    ``header_for`` knows by a row the formats that have no header and another order of columns.
    """
    n = len(wanted)

    def by_name(header: Sequence[str]) -> list[int]:
        found = [find_column(header, *patterns) for patterns in wanted.values()]
        return [k for k in found if k is not None] if None not in found else []

    def is_row(fields: Fields) -> bool:
        own = [whole_number(text) for k, text in enumerate(fields[:n]) if k % 3]
        # Cut at the wrong separator, a row may have numbers too: those of BED12's lists.
        whole = len(fields) >= n and len(fields[0].split()) < 3
        return whole and None not in own and fields[:3] != ["0", "1", "2"]

    def has_row_names(header: Fields, rows: list[Fields]) -> bool:
        places = by_name(header) or range(n)
        padded = [[*row, *[""] * (len(header) + n)] for row in rows]
        plain, shifted = ([[row[k + by] for k in places] for row in padded] for by in (0, 1))
        valid = [is_row(row) and _ascends(*row[1:3]) for row in shifted]
        known = [
            fits and bool(chromosomes.match(row[:1]))
            for fits, row in zip(valid, shifted, strict=True)
        ]
        if max(map(len, rows)) <= len(header):
            return all(known) and len(rows) > 1
        return any(known) or (valid[0] and not is_row(plain[0]))

    def is_numbered(fields: Fields) -> bool:
        return fields[0] in ("0", "1") and is_row(fields[1:]) and has_row_names([], [fields])

    table = read_table(
        source,
        expected or f"rows of {', '.join(wanted)}",
        is_header=lambda fields: bool(by_name(fields)),
        is_row=lambda f: bool(f) and (is_row(f) or is_numbered(f) or bool(header_for(f))),
        has_row_names=has_row_names,
    )
    if not table.header and len(table.cells):
        first, numbers = list(table.cells.iloc[0]), table.cells[0]
        if is_numbered(first) and numbers.is_unique and numbers.str.isdigit().all():
            table = replace(table, header=["", ""])
        else:
            table = replace(table, header=header_for(first))
    columns = Columns.of(table)
    located = Located(columns.table, columns.names, by_name(columns.names), chromosomes)
    return located if located.places else _by_position(located, wanted)


def _ascends(start: str, end: str) -> bool:
    return (whole_number(start) or 0) <= (whole_number(end) or 0)


def _by_position(located: Located, wanted: Wanted) -> Located:
    """The first columns, unless the header says that they hold something else."""
    first = located.names[: len(wanted)]
    if not all(map(is_placeholder, first)):
        named = (located.find(*patterns) for patterns in wanted.values())
        elsewhere = any(found not in (None, k) for k, found in enumerate(named))
        keys = [column_key(name) for k, name in enumerate(first) if k % 3]
        if elsewhere or any(map(_NO_POSITION.fullmatch, keys)):
            raise InputError(
                f"{located.table.source} has the columns {', '.join(located.names[:12])}; "
                f"call those that hold the coordinates {', '.join(wanted)}"
            )
        located.note(f"the columns {', '.join(first)} were taken for {', '.join(wanted)}")
    return replace(located, places=list(range(len(wanted))))


def on_the_maps(
    rows: pd.DataFrame,
    chromosomes: Chromosomes,
    source: str,
    what: str = "rows",
    reach: pd.Series | None = None,
) -> pd.DataFrame:
    """The ``rows`` that begin on the maps' chromosomes, under the maps' names and cut to length.

    The others are noted. A file whose rows ``reach`` too far is refused as of another assembly.
    """
    index = chromosomes.indices(rows["chrom"].to_numpy(), source, what)
    rows, index = rows[index >= 0], index[index >= 0]
    lengths = np.array(list(chromosomes.sizes.values()))[index]
    rows = rows.assign(chrom=np.array(list(chromosomes.sizes), object)[index])
    if reach is not None:
        farthest = reach[rows.index].groupby(rows["chrom"], sort=False).max()
        chromosomes.check_lengths(farthest.to_dict(), source, whole=False)
    if (beyond := (rows["start"] >= lengths).to_numpy()).any():
        first = rows[beyond].iloc[0]
        chromosomes.note(
            f"In {source}, {beyond.sum():,} of the {what} lay beyond the end of their chromosome "
            f"in the maps, the first at {first['chrom']}:{first['start']:,}."
        )
    return rows.assign(end=np.minimum(rows["end"], lengths))[~beyond]


def place_names(rows: pd.DataFrame) -> pd.Series:
    chrom, start, end = (rows[key].astype(str).astype(object) for key in BED)
    return chrom + ":" + start + "-" + end

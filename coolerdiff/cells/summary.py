"""What ``pool`` tells its user."""

from collections.abc import Iterator, Sequence

import pandas as pd

from coolerdiff.cells.cell import Cell, Doubling, Status
from coolerdiff.experiment.columns import listed
from coolerdiff.units import format_bp

_LEFT_OUT = {
    Status.EMPTY: "without reads",
    Status.MISSING: "in the table, but without a map",
    Status.UNREADABLE: "whose map cannot be read",
    Status.UNLISTED: "in the .scool, but not in the table",
    Status.UNLABELLED: "without a value in a column of --by",
    Status.CONFLICTING: "in several rows that disagree",
}
_DOUBLED = {
    Doubling.ROW: "in several rows, and summed once",
    Doubling.NAME: "with the name of another cell but a map of its own, and summed as well",
    Doubling.PIXELS: "with the very pixels of another cell, and summed as well (if a copy, "
    "delete its row)",
}


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def totals(samples: pd.DataFrame, cells: Sequence[Cell], resolution: int) -> Iterator[str]:
    reads = sum(cell.reads or 0 for cell in cells if cell.status == Status.POOLED)
    sizes = samples["cells"]
    each = " to ".join(f"{n:,}" for n in sorted({sizes.min(), sizes.max()}))
    yield (
        f"Pooled {sizes.sum():,} of {count(len(cells), 'cell')}, with {count(reads, 'read')}, into "
        f"{count(len(samples), 'sample')} of {each} cell{'s' * (each != '1')}, in bins of "
        f"{format_bp(resolution)}."
    )
    yield from left_out(cells)
    for way, words in _DOUBLED.items():
        if names := [c.name for c in cells if way in c.doubled and c.status == Status.POOLED]:
            yield f"Doubled: {count(len(names), 'cell')} {words}: {listed(names)}."


def left_out(cells: Sequence[Cell]) -> Iterator[str]:
    for status, words in _LEFT_OUT.items():
        if own := [cell for cell in cells if cell.status == status]:
            reads = sum(cell.reads or 0 for cell in own)
            held = f" ({count(reads, 'read')})" if reads else ""
            names = listed([cell.name for cell in own])
            cause = f" ({own[0].notes[-1]})" if status == Status.UNREADABLE else ""
            yield f"Left out: {count(len(own), 'cell')} {words}{held}: {names}{cause}."


def spellings(samples: pd.DataFrame, columns: Sequence[str]) -> Iterator[str]:
    for column in columns:
        levels = samples[column].drop_duplicates()
        if twins := list(levels[levels.str.casefold().duplicated(keep=False)]):
            yield f"Levels of {column} that differ only in case were kept apart: {listed(twins)}."


def replicates(
    split: Sequence[str], lone: Sequence[str], asked: bool, unused: Sequence[str], unnamed: bool
) -> Iterator[str]:
    """``lone`` groups have no replicate, and ``unused`` columns might give them some.

    The replicates may also be in a column of ``--by`` that is ``unnamed`` as such.
    """
    if split:
        yield (
            f"Split into random pools: {listed(split)}. Such pools measure the sampling of cells, "
            "and not how donors or batches differ. A call from them holds for these cells, and "
            "may not hold for another donor."
        )
    elif asked and not lone:
        yield "Nothing was split, because every group has replicates."
    if lone:
        way = "One cell cannot be split." if asked else "--split 3 makes random pools of cells."
        yield f"Without a replicate: {listed(lone)}. {way}"
    if unused and (split or lone):
        yield f"The table has the column {unused[0]}. For true replicates, add it to --by."
    elif unnamed:
        yield "If a column of --by holds donors or batches, name it with --replicate."

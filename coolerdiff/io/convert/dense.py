"""A square matrix as text, bare or with columns that say where each row lies."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.io.convert.contacts import Contacts, Grid, read_counts, read_positions
from coolerdiff.io.convert.foreign import MOST_LABELS
from coolerdiff.io.cool.sorter import Triplets
from coolerdiff.io.text.cells import Table, whole_number
from coolerdiff.io.text.reader import Dialect, Fields, read_rows

_CELLS_AT_ONCE = 1_000_000
# As in HOMER's chr1-40000, and cworld's bin7|hg19|chr1:40001-80000.
_PLACE = re.compile(r"(?!\S*\de-\d+$)(?:.*\|)?([^|]+?)[:-]([\d,]+)(?:-[\d,]+)?")


def from_dense(
    path: Path,
    layout: Dialect,
    chrom: str | None,
    chromsizes: dict[str, int] | None,
    resolution: int | None,
) -> Contacts:
    def rows() -> Iterator[tuple[int, Fields]]:
        # A header of numbers has an empty corner.
        return islice(read_rows(path, layout), int(layout.first[0] == ""), None)

    leading, width = {}, 0
    for line, fields in track(rows(), "Finding the bins"):
        leading[line], width = fields[:MOST_LABELS], max(width, len(fields))
    n_labels = width - len(leading)
    if not (leading and 0 <= n_labels <= MOST_LABELS and _are_labels(leading.values(), n_labels)):
        raise InputError(
            f"{path} has {len(leading):,} rows of {width:,} columns, so it is neither a square "
            "matrix nor sparse text with 3, 4, 5 or 7 columns"
        )
    labels = pd.DataFrame(list(leading.values()), list(leading)).fillna("").iloc[:, :n_labels]
    table = Table(str(path), None, _places(labels, chrom, resolution, path))
    (codes, names), starts = table.chromosomes(0), read_positions(table, 1)
    positions = {name: np.unique(starts[codes == code]) for code, name in enumerate(names)}
    grid = Grid.of(positions, resolution, chromsizes, path)
    ids = grid.ids(table, (codes, names), starts)

    def chunks() -> Iterator[Triplets]:
        n, remaining = len(ids), rows()
        step = _CELLS_AT_ONCE // n + 1
        for first in track(range(0, n, step), "Reading"):
            batch = dict(islice(remaining, step))
            for line in (line for line, fields in batch.items() if len(fields) < width):
                raise table.fault(line, "the row is shorter than others; the file may be truncated")
            cells = pd.array(
                list(chain(*(fields[n_labels:] for fields in batch.values()))),
                pd.ArrowDtype(pa.string()),
            )
            piece = Table(str(path), None, pd.DataFrame({0: cells}, np.repeat(list(batch), n)))
            piece.refuse(piece.cells[0].str.startswith("#"), "a count is a spreadsheet's error")
            counts = read_counts(piece, 0, optional=True).reshape(-1, n)
            i, j = np.nonzero(counts)
            yield ids[first + i], ids[j], counts[i, j]

    return Contacts(grid.bins, chunks())


def _are_labels(rows: Iterable[Fields], n_labels: int) -> bool:
    """Whether so many columns hold no counts. A truncated matrix has spare columns too."""
    columns = list(zip(*rows, strict=False))
    if not n_labels:
        return not any(map(_PLACE.fullmatch, columns[0]))
    labels = list(zip(*columns[:n_labels], strict=True))
    numbers = [whole_number(text) for text in columns[0]]
    # Chromosomes may have numbers for names.
    rising = None in numbers or n_labels == MOST_LABELS or (np.diff(np.array(numbers)) > 0).all()
    return bool(rising) and len(set(labels)) == len(labels)


def _places(labels: pd.DataFrame, chrom: str | None, size: int | None, path: Path) -> pd.DataFrame:
    """The chromosome and the position of each row, as text."""
    first = labels.get(0, [""])
    matches, numbers = list(map(_PLACE.fullmatch, first)), list(map(whole_number, first))
    if labels.shape[1] == MOST_LABELS or all(matches):
        if chrom:
            raise InputError(f"{path} names its chromosomes, so it takes no --chrom")
        if labels.shape[1] == MOST_LABELS:
            return labels
        return pd.DataFrame([match.groups() for match in matches if match], labels.index)
    # Labels that count the rows are no positions.
    placed = None not in numbers and (np.diff(np.array(numbers)) != 1).any()
    if not (chrom and (placed or size)):
        raise InputError(f"{path} is a matrix that names no bins: give --chrom and -r")
    starts = first if placed else (np.arange(len(labels)) * (size or 0)).astype(str)
    return pd.DataFrame({0: chrom, 1: starts}, labels.index)

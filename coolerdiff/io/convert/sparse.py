"""Text with one row per pixel."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins
from coolerdiff.io.convert.contacts import Contacts, Grid, read_counts, read_positions
from coolerdiff.io.convert.foreign import FORMS
from coolerdiff.io.cool.sorter import Triplets
from coolerdiff.io.text.cells import Table
from coolerdiff.io.text.intervals import read_bin_table
from coolerdiff.io.text.reader import Dialect, read_pieces


def from_hicpro(
    path: Path, layout: Dialect, bed: Path, chromsizes: dict[str, int] | None
) -> Contacts:
    if len(layout.first) != 3:
        raise InputError(f"{path} has {len(layout.first)} columns, but a HiC-Pro matrix has 3")
    table, rows = read_bin_table(bed)
    extents = rows.groupby("chrom", sort=False)["end"].max().to_dict()
    grid = Grid(Bins(chromsizes or extents, int((rows["end"] - rows["start"]).max())), 0)
    ids, known = (
        grid.ids(table, table.chromosomes(0), rows["start"].to_numpy()),
        pd.Index(rows["id"]),
    )

    def chunks() -> Iterator[Triplets]:
        for piece in _pieces(path, layout, "Reading"):
            i, j = (known.get_indexer(piece.integers(k, "the bin ID")) for k in (0, 1))
            piece.refuse((i < 0) | (j < 0), f"{bed} lacks this bin; are they of one resolution?")
            yield ids[i], ids[j], read_counts(piece, 2)

    return Contacts(grid.bins, chunks())


def from_sparse(
    path: Path,
    layout: Dialect,
    chrom: str | None,
    chromsizes: dict[str, int] | None,
    resolution: int | None,
) -> Contacts:
    width = len(layout.first)
    if (width == 3) != (chrom is not None):
        raise InputError(
            f"{path} names its chromosomes, so it takes no --chrom"
            if chrom
            else f"{path} names no chromosome: give --chrom, or --bins for a HiC-Pro matrix"
        )

    def ends(piece: Table) -> Iterator[tuple[tuple[np.ndarray, list[str]], np.ndarray]]:
        for names, at in FORMS[width]:
            one = np.zeros(len(piece.cells), np.int64), [str(chrom)]
            yield one if names is None else piece.chromosomes(names), read_positions(piece, at)

    positions: dict[str, np.ndarray] = {}
    longest, sums = 0, np.zeros(2)
    for piece in _pieces(path, layout, "Finding the bins"):
        sides = list(ends(piece))
        for ((codes, names), starts), (_, at) in zip(sides, FORMS[width], strict=True):
            keys = np.sort(pd.unique(codes << 32 | starts))
            cuts = np.searchsorted(keys, np.arange(1, len(names)) << 32)
            for name, own in zip(names, np.split(keys & 0xFFFFFFFF, cuts), strict=True):
                positions[name] = np.union1d(positions.get(name, own), own)
            if width == 7:
                # From 1 to 10,000 is as long as from 0 to 10,000.
                lengths = read_positions(piece, at + 1, "the end") - starts + (starts % 10 == 1)
                longest = max(longest, int(lengths.max()))
        summed = np.column_stack([sides[0][1], read_counts(piece, width - 1)])
        sums += summed.sum(axis=0)
    # A spreadsheet's last row may add up the columns, under any label or none.
    if len(summed) > 3 and (2 * summed[-1] == sums).all() and sums.all():
        raise piece.fault(piece.cells.index[-1], "this is a row of totals; delete it")
    grid = Grid.of(positions, resolution or (longest if longest > 2 else None), chromsizes, path)

    def chunks() -> Iterator[Triplets]:
        for piece in _pieces(path, layout, "Reading"):
            i, j = (grid.ids(piece, *end) for end in ends(piece))
            yield i, j, read_counts(piece, width - 1)

    return Contacts(grid.bins, chunks())


def _pieces(path: Path, layout: Dialect, step: str) -> Iterator[Table]:
    for piece in track(read_pieces(path, layout), step):
        piece.require_width(len(layout.first))
        yield piece

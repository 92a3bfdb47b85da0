"""Streaming any number of coolers as one table of aligned pixels."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np

from coolerdiff.block import Block, union
from coolerdiff.engine.threads import spread
from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins, chrom_map
from coolerdiff.io.cool.source import OpenSource, Source
from coolerdiff.jit import first_from, kernel

_BLOCK_VALUES = 32_000_000
_FAULTS = {
    1: "its pixels are unsorted or duplicated",
    2: "it has pixels below the diagonal or outside its bins",
    3: "it has negative, infinite or NaN counts",
}


def read_blocks(
    sources: Sequence[Source],
    bins: Bins,
    first: int,
    stop: int,
    chunksize: int,
    *,
    cis_only: bool = False,
    whole: bool = False,
    verify: bool = True,
) -> Iterator[Block]:
    """Yield the rows ``first:stop`` of ``bins``, about ``chunksize`` pixels a pair of sources.

    Finer sources are summed up, and stored zeros and other chromosomes dropped. Counts are int32
    where they fit it exactly, and float64 otherwise. A source for which :func:`is_aligned` is
    false can be read only with ``cis_only``, one chromosome at a time.

    Parameters
    ----------
    whole
        Refuse counts that are not whole numbers.
    verify
        Check the row index against the ``bin1_id`` column, which is otherwise not needed.
    """
    if first >= stop:
        return
    with ExitStack() as stack:
        streams = [_Stream(stack.enter_context(s.open()), bins, first, stop) for s in sources]
        columns = np.cumsum([0, *(not source.summed for source in sources[1:])])

        def read(rows: tuple[int, int]) -> Block:
            lo, hi = rows
            size = sum(int(stream.ends[hi - 1] - stream.starts[lo]) for stream in streams)
            cols, values = np.empty(size, np.int32), np.empty(size)
            edges = np.zeros((len(streams), hi - lo + 1), np.int64)
            small, totals = True, np.zeros(columns[-1] + 1)
            for k, stream in enumerate(streams):
                edges[k, 0] = edges[k - 1, -1] if k else 0
                total, fraction = stream.load(lo, hi, edges[k], cols, values, cis_only, verify)
                if fraction and whole:
                    raise fractional_counts(stream.tables.source)
                totals[columns[k]] += total
                small &= totals[columns[k]] < 2**31 and not fraction
            indptr, merged, places = union(edges, cols, len(bins))
            counts = np.zeros((len(merged), len(totals)), np.int32 if small else np.float64)
            _scatter(edges, places, values, columns, counts)
            return Block(first + lo, indptr, merged, counts)

        yield from spread(read, _cuts(streams, len(bins), chunksize))


def _cuts(streams: list["_Stream"], n_bins: int, chunksize: int) -> Iterator[tuple[int, int]]:
    """The rows of each block, counted from the streams' first."""
    reached = np.sum([stream.ends for stream in streams], axis=0)
    # A block has a value for every sample in every pixel that any of them fills.
    room = _BLOCK_VALUES // len(streams)
    chunksize = min(chunksize * max(1, len(streams) // 2), max(chunksize, _BLOCK_VALUES // 8))
    lo = 0
    while lo < len(reached):
        start = sum(int(stream.starts[lo]) for stream in streams)
        wanted, safe = np.searchsorted(reached, [start + chunksize, start + room], "right")
        hi = int(max(lo + 1, min(wanted, max(safe, lo + room // n_bins))))
        yield lo, hi
        lo = hi


def is_aligned(source: Source, bins: Bins) -> bool:
    """Whether a source's rows and columns come in the order of ``bins``, upper triangle only."""
    order = chrom_map(source.bins.chromsizes, bins.chromsizes)
    return not source.square and bool((np.diff(order[order >= 0]) > 0).all())


def row_sizes(sources: Sequence[Source], bins: Bins, first: int, stop: int) -> np.ndarray:
    """The number of stored pixels behind each of the rows ``first:stop``."""
    sizes = np.zeros(stop - first, np.int64)
    for source in sources:
        lo, hi = np.clip(bins.filled(source.pixels_by_chromosome(bins.chromsizes)), first, stop)
        if lo < hi:
            with source.open() as tables:
                stream = _Stream(tables, bins, lo, hi)
                sizes[lo - first : hi - first] += stream.ends - stream.starts
    return sizes


def fractional_counts(source: Source) -> InputError:
    return InputError(
        f"{source} holds counts that are not whole numbers, so it is probably normalized "
        "already; give the raw file, or compare with --method hicdiff"
    )


class _Stream:
    """Where the rows ``first:stop`` of the target bins lie in one source."""

    def __init__(self, tables: OpenSource, bins: Bins, first: int, stop: int) -> None:
        own = tables.source.bins
        self.tables = tables
        self.factor = bins.resolution // own.resolution
        order = chrom_map(own.chromsizes, bins.chromsizes)
        self.targets = np.where(order >= 0, bins.offsets[order], -1)
        twin = np.empty(len(bins.names), np.int64)
        twin[order[order >= 0]] = np.flatnonzero(order >= 0)

        rows = np.arange(first, stop)
        chrom = bins.chrom_of(rows)
        self.chroms = twin[chrom]
        self.rows = own.offsets[self.chroms] + (rows - bins.offsets[chrom]) * self.factor
        # Rows beyond the end of a chromosome that is shorter here are empty.
        self.rows = np.minimum(self.rows, own.offsets[self.chroms + 1])
        row_stops = np.minimum(self.rows + self.factor, own.offsets[self.chroms + 1])
        self.origin = int(self.rows.min())
        self.offsets = tables.row_offsets(self.origin, int(row_stops.max()))
        self.starts = self.offsets[self.rows - self.origin]
        self.ends = self.offsets[row_stops - self.origin]

    def load(
        self,
        lo: int,
        hi: int,
        edges: np.ndarray,
        cols: np.ndarray,
        values: np.ndarray,
        cis_only: bool,
        verify: bool,
    ) -> tuple[float, bool]:
        """Append rows ``lo:hi`` at ``edges[0]``; return their sum and whether any is a fraction."""
        tables, source = self.tables, self.tables.source
        start, stop = int(self.starts[lo]), int(self.ends[hi - 1])
        first_row = int(self.rows[lo])
        last_row = min(
            self.rows[hi - 1] + self.factor, source.bins.offsets[self.chroms[hi - 1] + 1]
        )
        offsets = self.offsets[first_row - self.origin : last_row - self.origin + 1] - start
        bin2, counts = tables.bin_ids(2, start, stop), tables.counts(start, stop)
        if verify and not _rows_match(tables.bin_ids(1, start, stop), offsets, first_row):
            raise tables.fault(_FAULTS[1])
        fault, total, fraction = _check(
            bin2, counts, offsets, first_row, len(source.bins), source.square
        )
        if fault:
            raise tables.fault(_FAULTS[fault])
        _translate(
            bin2,
            counts,
            offsets,
            self.rows[lo:hi],
            self.chroms[lo:hi],
            source.bins.offsets,
            self.targets,
            self.factor,
            cis_only,
            edges,
            cols,
            values,
        )
        return total, fraction


@kernel
def _rows_match(bin1: np.ndarray, offsets: np.ndarray, first_row: int) -> bool:
    wrong = 0
    for r in range(len(offsets) - 1):
        if offsets[r] == offsets[r + 1]:
            continue
        row = bin1[offsets[r] : offsets[r + 1]]
        for p in range(len(row)):
            wrong |= row[p] ^ (first_row + r)
    return wrong == 0


@kernel
def _check(
    bin2: np.ndarray,
    counts: np.ndarray,
    offsets: np.ndarray,
    first_row: int,
    n_bins: int,
    square: bool,
) -> tuple[int, float, bool]:
    for r in range(len(offsets) - 1):
        if offsets[r] == offsets[r + 1]:
            continue
        row = bin2[offsets[r] : offsets[r + 1]]
        disorder = False
        for p in range(len(row) - 1):
            disorder |= row[p] >= row[p + 1]
        if disorder:
            return 1, 0.0, False
        if row[0] < (0 if square else first_row + r) or row[-1] >= n_bins:
            return 2, 0.0, False
    total, fraction, valid = 0.0, False, True
    for p in range(len(counts)):
        count = float(counts[p])
        valid &= (count >= 0) & (count < np.inf)
        fraction |= count != np.floor(count)
        total += count
    return (0 if valid else 3), total, fraction


@kernel
def _translate(
    bin2: np.ndarray,
    counts: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    chroms: np.ndarray,
    chrom_offsets: np.ndarray,
    targets: np.ndarray,
    factor: int,
    cis_only: bool,
    edges: np.ndarray,
    cols: np.ndarray,
    values: np.ndarray,
) -> None:
    """Copy the stored rows behind each target row, with their columns as target bins."""
    n = np.uint64(edges[0])
    for r in range(len(rows)):
        own = chroms[r]
        for row in range(rows[r], min(rows[r] + factor, chrom_offsets[own + 1])):
            lo, hi = offsets[row - rows[0]], offsets[row - rows[0] + 1]
            if lo == hi:
                continue
            stored, reads = bin2[lo:hi], counts[lo:hi]
            chrom = own
            begin, end, target = chrom_offsets[own], chrom_offsets[own + 1], targets[own]
            for p in range(len(stored)):
                col = stored[p]
                if col >= end:
                    if cis_only:
                        break
                    chrom += 1
                    if col >= chrom_offsets[chrom + 1]:
                        chrom = first_from(chrom_offsets, 0, len(chrom_offsets), col + 1) - 1
                    begin, end = chrom_offsets[chrom], chrom_offsets[chrom + 1]
                    target = targets[chrom]
                if target >= 0 and col >= row and reads[p] != 0:
                    step = np.uint32(col - begin)
                    cols[n] = target + (step if factor == 1 else step // np.uint32(factor))
                    values[n] = reads[p]
                    n += np.uint64(1)
        edges[r + 1] = n


@kernel
def _scatter(
    edges: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
) -> None:
    for k in range(len(columns)):
        column = np.uint64(columns[k])
        for p in range(np.uint64(edges[k, 0]), np.uint64(edges[k, -1])):
            counts[places[p], column] += values[p]

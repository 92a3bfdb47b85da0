"""Contacts from Juicer and from text, as the bins and pixel chunks that cooler's loader takes."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from coolerdiff.errors import CoolerdiffError, InputError
from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import match_names
from coolerdiff.io.convert.foreign import text_layout
from coolerdiff.io.text.intervals import read_bin_table
from coolerdiff.io.text.reader import read_pieces
from coolerdiff.units import format_bp

logger = logging.getLogger(__name__)

_BINS_AT_ONCE = 2000
_COLUMNS = {
    3: ["start1", "start2", "count"],
    4: ["chrom1", "start1", "start2", "count"],
    7: ["chrom1", "start1", "end1", "chrom2", "start2", "end2", "count"],
}


@dataclass(frozen=True)
class Contacts:
    """``chunks`` may be unordered, and may hold either triangle or both."""

    bins: Bins
    chunks: Iterable[pd.DataFrame]
    coarser: tuple[int, ...] = ()


def from_hic(path: Path, resolution: int | None) -> Contacts:
    try:
        import hictkpy
    except ImportError:
        raise CoolerdiffError("reading .hic files needs hictkpy: pip install hictkpy") from None

    def chunks() -> Iterator[pd.DataFrame]:
        step = _BINS_AT_ONCE * bins.resolution
        for index, (chrom, length) in enumerate(bins.chromsizes.items()):
            for start in range(0, length, step):
                rows = f"{chrom}\t{start}\t{min(start + step, length)}"
                columns = [
                    f"{c}\t{start if c == chrom else 0}\t{bins.chromsizes[c]}"
                    for c in bins.names[index:]
                ]
                try:
                    parts = [
                        file.fetch(rows, c, count_type="float64", query_type="BED").to_df()
                        for c in columns
                    ]
                except RuntimeError as error:
                    raise InputError(f"{path} is truncated or damaged: {error}") from error
                yield from (part for part in parts if len(part))

    try:
        stored = hictkpy.MultiResFile(path).resolutions().tolist()
        if resolution is not None and resolution not in stored:
            raise InputError(f"{path} stores only {', '.join(map(format_bp, stored))}")
        file = hictkpy.File(path, resolution or min(stored))
    except RuntimeError as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error
    bins = Bins(file.chromosomes(), file.resolution())
    return Contacts(bins, chunks(), tuple(s for s in stored if s % bins.resolution == 0))


def from_hicpro(path: Path, bed: Path, chromsizes: dict[str, int] | None) -> Contacts:
    table = read_bin_table(bed)
    extents = table.groupby("chrom", sort=False)["end"].max().to_dict()
    bins = Bins(chromsizes or extents, int((table["end"] - table["start"]).max()))
    ids, known = _bin_ids(table["chrom"], table["start"], bins, bed), pd.Index(table["id"])

    def chunks() -> Iterator[pd.DataFrame]:
        for rows in _read_rows(path, None, widths=(3,)):
            first, second = known.get_indexer(rows["start1"]), known.get_indexer(rows["start2"])
            if (first < 0).any() or (second < 0).any():
                raise InputError(
                    f"{path} has bin IDs that {bed} lacks; are they of one resolution?"
                )
            yield pd.DataFrame(
                {"bin1_id": ids[first], "bin2_id": ids[second], "count": rows["count"]}
            )

    return Contacts(bins, chunks())


def from_sparse(
    path: Path, chrom: str | None, chromsizes: dict[str, int] | None, resolution: int | None
) -> Contacts:
    if (text_layout(path)[1] == 3) != (chrom is not None):
        raise InputError(
            f"{path} names its chromosomes, so it takes no --chrom"
            if chrom
            else f"{path} names no chromosome: give --chrom, or --bins for a HiC-Pro matrix"
        )
    last_starts: dict[str, int] = {}
    spacing = width = 0
    for rows in _read_rows(path, chrom):
        for side in "12":
            starts = rows[f"start{side}"]
            spacing = int(np.gcd.reduce(starts.to_numpy(), initial=spacing))
            width = max(width, int((rows.get(f"end{side}", starts) - starts).max()))
            for name, start in starts.groupby(rows[f"chrom{side}"], sort=False).max().items():
                last_starts[name] = max(last_starts.get(name, 0), int(start))
    resolution = resolution or width or (spacing if spacing > 1 else None)
    if resolution is None:
        raise InputError(f"{path} does not show its bin size: give -r, or --bins for bin IDs")
    if chromsizes is None:
        logger.info(
            "Chromosomes end at their last read. Maps to be compared need the same --chromsizes."
        )
    bins = Bins(
        chromsizes or {name: start + resolution for name, start in last_starts.items()}, resolution
    )

    def chunks() -> Iterator[pd.DataFrame]:
        for rows in _read_rows(path, chrom):
            ids = {
                f"bin{s}_id": _bin_ids(rows[f"chrom{s}"], rows[f"start{s}"], bins, path)
                for s in "12"
            }
            yield pd.DataFrame({**ids, "count": rows["count"]})

    return Contacts(bins, chunks())


def _read_rows(
    path: Path, chrom: str | None, widths: tuple[int, ...] = (3, 4, 7)
) -> Iterator[pd.DataFrame]:
    layout, width = text_layout(path)
    if width not in widths:
        raise InputError(f"{path} has {width} columns, but a HiC-Pro matrix has 3")
    for piece in read_pieces(path, layout):
        piece.require_width(width)
        rows = pd.DataFrame({"chrom1": chrom}, piece.cells.index)
        for k, name in enumerate(_COLUMNS[width][:-1]):
            rows[name] = piece.cells[k] if "chrom" in name else piece.integers(k, name)
        piece.refuse((rows.filter(regex="start|end") < 0).any(axis=1), "a position is negative")
        counts = np.array(piece.values(width - 1, "the count", pa.float64()))
        yield rows.assign(count=counts, chrom2=rows.get("chrom2", rows["chrom1"]))


def _bin_ids(chroms: pd.Series, starts: pd.Series, bins: Bins, path: Path) -> np.ndarray:
    codes, names = pd.factorize(chroms)
    twins = match_names(names, bins.names)
    if unknown := [name for name in names if name not in twins]:
        raise InputError(f"{path} has the chromosome {unknown[0]}, which --chromsizes lacks")
    first, stop = np.array([bins.extent(twins[name]) for name in names])[codes].T
    steps, rest = np.divmod(starts.to_numpy(), bins.resolution)
    if rest.any():
        raise InputError(
            f"{path} has a bin at {starts.iloc[rest.argmax()]}, which is not a multiple of "
            f"{format_bp(bins.resolution)}; bins must have one size and start at 0"
        )
    if (first + steps >= stop).any():
        raise InputError(f"{path} has bins beyond the end of a chromosome; check --chromsizes")
    return first + steps

"""Reading a track along the genome, as one value per bin: from a table, a bigWig or a FASTA."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.bigwig import BigWig
from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import Chromosomes, match_names
from coolerdiff.io.text.intervals import read_valued_intervals
from coolerdiff.io.text.reader import TableLike, open_text

_BIGWIG, _FASTA = r"\.(bw|bigwig)$", r"\.(fa|fasta|fna|fas)(\.gz)?$"
_CHARACTERS_AT_ONCE = 1 << 22
_KINDS_OF_BASE = bytes(1 if c in b"ATat" else 2 if c in b"GCgc" else 0 for c in range(256))
# Assemblies of one name differ in their mitochondria, so short sequences are not compared.
_SHORTEST_COMPARED = 100_000


class Track(NamedTuple):
    """A value or NaN for each bin. The ``name`` fits "A is where ... is higher"."""

    values: np.ndarray
    name: str


def read_track(source: TableLike, chromosomes: Chromosomes, resolution: int) -> Track:
    """The track's mean in each bin, or NaN. That of a FASTA is its share of G and C.

    ``file.tsv::GC`` names a table's column, as in cooltools.
    """
    bins = Bins(chromosomes.sizes, resolution)
    name = "the track" if isinstance(source, pd.DataFrame) else str(source)
    if isinstance(source, pd.DataFrame):
        values = _from_table(source, None, name, bins)
    elif re.search(_BIGWIG, name, re.IGNORECASE):
        values = _from_bigwig(name, bins)
    elif re.search(_FASTA, name, re.IGNORECASE):
        values = _from_fasta(name, bins)
    else:
        path, _, column = name.partition("::")
        values = _from_table(path, column or None, path, bins)
    if not np.isfinite(values).any():
        raise InputError(f"{name} has no values on the chromosomes of the maps")
    return Track(values, "the phasing track")


def _from_table(source: TableLike, column: str | None, name: str, bins: Bins) -> np.ndarray:
    rows = read_valued_intervals(source, bins.chromsizes, column)
    if rows["value"].nunique() == 1:
        raise InputError(f"{name} has the same value in every row; name another column with ::")
    means = np.full(len(bins), np.nan)
    for chrom, own in rows.sort_values("start").groupby("chrom", sort=False):
        start, end, value = (own[key].to_numpy() for key in ("start", "end", "value"))
        length, widths = bins.chromsizes[str(chrom)], end - start
        # Equal bins and then a shorter one end where their chromosome does.
        if len(own) > 2 and np.all(widths[:-1] == widths[0]) and widths[-1] < widths[0]:
            _require_length(name, str(chrom), int(end[-1]), bins)
        elif length > _SHORTEST_COMPARED and start[-1] >= length + _slack(length, bins):
            raise InputError(
                f"{name} has a row at {chrom}:{start[-1]:,}, but in the maps that chromosome has "
                f"{length:,} bp; is this another assembly?"
            )
        intervals = np.column_stack([start, end, value])
        means[slice(*bins.extent(str(chrom)))] = _means([intervals], _edges(str(chrom), bins))
    return means


def _edges(chrom: str, bins: Bins) -> np.ndarray:
    first, stop = bins.extent(chrom)
    return np.arange(stop - first + 1) * bins.resolution


def _means(batches: Iterable[np.ndarray], edges: np.ndarray) -> np.ndarray:
    """The mean between each two ``edges``, from rows of start, end and value."""
    total, covered = np.zeros((2, len(edges) - 1))
    for rows in batches:
        start, end, value = rows[np.isfinite(rows[:, 2])].T
        start, end = np.clip([start, end], edges[0], edges[-1])
        total += _overlaps(edges, start, end, value)
        covered += _overlaps(edges, start, end, np.ones(len(value)))
    return total / np.where(covered > 0.5, covered, np.nan)


def _overlaps(
    edges: np.ndarray, start: np.ndarray, end: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each bin, the sum over intervals of their weight times their overlap with it."""
    places, steps = np.r_[start, end], np.r_[weights, -weights]
    inside = np.minimum(np.searchsorted(edges, places, side="right") - 1, len(edges) - 1)
    entering = np.cumsum(np.bincount(inside, steps, len(edges)))
    before = np.bincount(inside, steps * (places - edges[inside]), len(edges))
    return entering[:-1] * np.diff(edges) - before[:-1]


def read_bigwig_range(
    path: PathLike, bins: Bins, chrom: str, start: int, end: int, steps: int
) -> np.ndarray:
    """A bigWig's mean, or NaN, in each of at most so many even steps across a range."""
    edges = np.linspace(start, end, min(steps, end - start) + 1)
    file, twins = _bigwig(str(path), bins)
    names = [own for own, twin in twins.items() if twin == chrom]
    return _means(file.batches(names[0]) if names else [], edges)


def _bigwig(path: str, bins: Bins) -> tuple[BigWig, dict[str, str]]:
    """The file, and the maps' name for each of its chromosomes."""
    file = BigWig(Path(path))
    twins = _twins(path, file.chromsizes, bins)
    for own, chrom in twins.items():
        _require_length(path, chrom, file.chromsizes[own], bins)
    return file, twins


def _from_bigwig(path: str, bins: Bins) -> np.ndarray:
    means, (file, twins) = np.full(len(bins), np.nan), _bigwig(path, bins)
    for own, chrom in twins.items():
        means[slice(*bins.extent(chrom))] = _means(file.batches(own), _edges(chrom, bins))
    return means


def _from_fasta(path: str, bins: Bins) -> np.ndarray:
    counts = np.zeros((len(bins), 2))
    lengths: dict[str, int] = {}
    for own, text in _sequence_pieces(path):
        if text is None and own in lengths:
            raise InputError(f"{path} has two sequences named {own}")
        if text is None:
            lengths[own], chrom = 0, match_names([own], bins.names).get(own)
            continue
        kinds = np.frombuffer(text.encode().translate(_KINDS_OF_BASE, b" \t\n"), np.uint8)
        at, size = lengths[own], bins.resolution
        lengths[own] += len(kinds)
        first, stop = bins.extent(chrom, at, lengths[own]) if chrom else (0, 0)
        pieces = np.split(kinds, range(size - at % size, len(kinds), size))
        for row, piece in zip(range(first, stop), pieces, strict=False):
            counts[row] += np.count_nonzero(piece == 2), np.count_nonzero(piece)
    for own, chrom in _twins(path, lengths, bins).items():
        _require_length(path, chrom, lengths[own], bins)
    return counts[:, 0] / np.where(counts[:, 1] > 0, counts[:, 1], np.nan)


def _sequence_pieces(path: PathLike) -> Iterator[tuple[str, str | None]]:
    """Each sequence's name with None, and then with each piece of its text."""
    name = None
    with open_text(path) as file:
        while text := file.read(_CHARACTERS_AT_ONCE):
            if text.rfind(">") > text.rfind("\n"):
                text += file.readline()
            rest, *records = re.split(r">(.*)", text)
            if name is not None:
                yield name, rest
            elif rest.strip():
                raise InputError(f"{path} is not a FASTA file, which begins with > and a name")
            for title, sequence in zip(records[::2], records[1::2], strict=True):
                name = next(iter(title.split()), "")
                yield from ((name, None), (name, sequence))


def _twins(name: str, lengths: Mapping[str, int], bins: Bins) -> dict[str, str]:
    if twins := match_names(lengths, bins.names):
        return twins
    raise InputError(
        f"no chromosome of {name} ({next(iter(lengths), 'none')}, ...) is in the maps "
        f"({bins.names[0]}, ...)"
    )


def _require_length(name: str, chrom: str, stated: int, bins: Bins) -> None:
    length = bins.chromsizes[chrom]
    if length > _SHORTEST_COMPARED and abs(stated - length) > _slack(length, bins):
        raise InputError(
            f"{name} says that {chrom} has {stated:,} bp, but in the maps it has {length:,}; "
            "is this another assembly?"
        )


def _slack(length: int, bins: Bins) -> float:
    """A map that was made from text ends at a whole bin, the last one with reads."""
    return 1 if length % 1000 else bins.resolution + 0.005 * length

"""Reading a track, as one value per bin: from a table, a list of peaks, a bigWig or a FASTA."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.bigwig import BigWig, is_bigwig
from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.columns import find_columns
from coolerdiff.io.text.files import TableLike, open_text, rereadable
from coolerdiff.io.text.intervals import peak_header
from coolerdiff.io.text.located import BED, Located, on_the_maps, read_located
from coolerdiff.io.text.reader import column_key

_BIGWIG, _FASTA = r"\.(bw|bigwig)$", r"\.(fa|fasta|fna|fas)(\.b?gz)?$"
_CHARACTERS_AT_ONCE = 1 << 22
_KINDS_OF_BASE = bytes(1 if c in b"ATat" else 2 if c in b"GCgc" else 0 for c in range(256))
# The names of columns: higher in A, lower in A, of no value, and of a list of peaks.
_SHARE = r"\d*(pct|frac|fraction|percent|mean)?{}(content|frac|fraction|pct|percent|share)?"
_HIGHER = (_SHARE.format("gc"), "(e|ev|pc|eig|eigen|eigenvector)1")
_LOWER = _SHARE.format("at") + "|weight"
_NO_VALUE = "width|length|strand|(bin)?id|index"
_OF_PEAKS = "peak(id|name)?|(abs)?summit|pileup|foldenrichment"
# NCBI's titles. Those of scaffolds and patches go on after the chromosome's name.
_STATED = re.compile(r"\bchromosome:? (\w+)(?:$|,| sequence| complete)|\b(mitochondrion)(?:$|,)")
_PART = re.compile(r"scaffold|contig|patch|unlocali[sz]ed|unplaced|alternate", re.IGNORECASE)


class Track(NamedTuple):
    """A value or NaN for each bin. The ``name`` fits "A is where ... is higher"."""

    values: np.ndarray
    name: str


def read_track(
    source: TableLike, chromosomes: Chromosomes, resolution: int, phasing: bool = True
) -> Track:
    """In each bin: a track's mean, the number of peaks, or a FASTA's share of G and C.

    ``file.tsv::GC`` names a table's column, as in cooltools, and ``file.tsv::5`` counts to it.
    The messages speak of compartment A if the track is for ``phasing``.
    """
    bins = Bins(chromosomes.sizes, resolution)
    if isinstance(source, pd.DataFrame):
        name, track = "the table", _from_table(source, "", chromosomes, bins, phasing)
    else:
        name, _, column = str(source).partition("::")
        with rereadable(name) as path:
            if re.search(_BIGWIG, name, re.IGNORECASE) or is_bigwig(path):
                track = Track(_from_bigwig(path, chromosomes, bins), "the phasing track")
            elif re.search(_FASTA, name, re.IGNORECASE) or _is_fasta(path):
                track = Track(_from_fasta(path, chromosomes, bins), "the share of G and C")
            else:
                track = _from_table(path, column, chromosomes, bins, phasing)
    if not np.isfinite(track.values).any():
        raise InputError(f"{name} has no values on the chromosomes of the maps")
    return track


def _from_table(
    source: TableLike, asked: str, chromosomes: Chromosomes, bins: Bins, phasing: bool
) -> Track:
    table = read_located(source, BED, chromosomes, peak_header)
    name, rows = table.table.source, table.intervals().sort_values(["chrom", "start"])
    follows = rows["chrom"] == rows["chrom"].shift()
    touches = rows["start"] <= rows["end"].shift() + 1  # Some tables count from 1.
    tiled = touches[follows].sum() > follows.sum() / 2
    column = _asked_column(table, asked) if asked else _value_column(table, tiled, phasing)
    if column is not None:
        rows["value"] = pd.Series(table.table.numbers(column, "the value"), table.table.cells.index)
        if rows["value"].nunique() == 1:
            raise InputError(f"{name} has the same value in every row; name another column with ::")
    _check_tiles(rows, name, chromosomes)
    rows = on_the_maps(rows, chromosomes, name, reach=rows["start"])
    values = np.full(len(bins), np.nan)
    for chrom, own in rows.groupby("chrom", sort=False):
        edges, numbers = _edges(str(chrom), bins), own.iloc[:, 1:].to_numpy(float)
        found = _counts(numbers, edges) if column is None else _means([numbers], edges)
        values[slice(*bins.extent(str(chrom)))] = found
    if column is None:
        use = "A is where they are denser" if phasing else "counted"
        table.note(f"the rows were taken for peaks, and {use}")
        return Track(values, "the density of peaks")
    if table.names[column] or len(table.others) > 1:
        which = f"the column {table.names[column] or column + 1}"
        table.note(f"A is where {which} is higher" if phasing else f"{which} was read")
    return Track(values, "the phasing track")


def _asked_column(table: Located, asked: str) -> int:
    named = [k for k, name in enumerate(table.names) if name == asked]
    named = named or find_columns(table.names, r"(\d+(?=\D))?" + re.escape(column_key(asked)))
    if found := named or [k for k in table.others if str(k + 1) == asked]:
        return found[0]
    raise InputError(f"{table.table.source} has no column {asked}")


def _value_column(table: Located, tiled: bool, phasing: bool) -> int | None:
    """The one column that can be meant, or None for a list of peaks."""
    idle = find_columns(table.names, _NO_VALUE)
    numeric = [k for k in table.others if k not in idle and table.holds_numbers(k)]
    plain = next(filter(None, (find_columns(table.names, own) for own in _HIGHER)), [])
    if len(plain) == 1:
        return plain[0]
    # In a BED file, a name comes before the score or a strand after it.
    bed = {3, 4} <= set(table.unnamed) and (
        3 not in numeric or (5 in table.unnamed and table.table.cells[5].isin([*"+-."]).all())
    )
    bed = bed or all(table.find(own) is not None for own in ("name", "score"))
    peaks = bed or not numeric or table.find(_OF_PEAKS) is not None
    if table.find("signalvalue") is not None or (peaks and not tiled):
        return None
    if len(numeric) == 1 and numeric != find_columns(table.names, _LOWER):
        return numeric[0]
    name, labels = table.table.source, [table.names[k] or str(k + 1) for k in numeric]
    if not numeric:
        raise InputError(f"{name} has no column of numbers, and its rows touch, unlike peaks")
    raise InputError(
        f"{name} has numbers in the column{'s' * (len(labels) > 1)} {', '.join(labels[:12])}; "
        f"name one{' that is higher in A, such as GC content' * phasing}, as in {name}::NAME"
    )


def _check_tiles(rows: pd.DataFrame, name: str, chromosomes: Chromosomes) -> None:
    """Equal bins from 0 on, without a gap, and then a shorter one end where a chromosome does."""
    twins, stated = chromosomes.match(rows["chrom"].unique()), {}
    for chrom, own in rows[rows["chrom"].isin(list(twins))].groupby("chrom"):
        start, end, twin = own["start"].to_numpy(), own["end"].to_numpy(), twins[str(chrom)]
        even = len(own) > 2 and np.array_equal(start, end[0] * np.arange(len(own)))
        short = even and np.array_equal(start[1:], end[:-1]) and end[-1] - start[-1] < end[0]
        # Assemblies differ by less than this; such a track only stops early.
        if short and end[-1] > 0.9 * chromosomes.sizes[twin]:
            stated[twin] = int(end[-1])
    chromosomes.check_lengths(stated, name)


def _counts(rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many rows of start and end touch each bin."""
    first, last = np.sort(rows[:, 0]), np.sort(np.maximum(rows[:, 1] - 1, rows[:, 0]))
    return np.searchsorted(first, edges[1:]) - np.searchsorted(last, edges[:-1])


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
    path: PathLike,
    bins: Bins,
    chrom: str,
    start: int,
    end: int,
    steps: int,
    chromosomes: Chromosomes | None = None,
) -> np.ndarray:
    """A bigWig's mean, or NaN, in each of at most so many even steps across a range."""
    edges, file = np.linspace(start, end, min(steps, end - start) + 1), BigWig(path)
    chromosomes = chromosomes or Chromosomes(bins.chromsizes, {}, bins.resolution)
    own = _own_names(file.chromsizes, str(path), chromosomes).get(chrom)
    return _means(file.batches(own) if own else [], edges)


def _from_bigwig(path: PathLike, chromosomes: Chromosomes, bins: Bins) -> np.ndarray:
    means, file = np.full(len(bins), np.nan), BigWig(path)
    for chrom, own in _own_names(file.chromsizes, str(path), chromosomes).items():
        means[slice(*bins.extent(chrom))] = _means(file.batches(own), _edges(chrom, bins))
    return means


def _is_fasta(path: PathLike) -> bool:
    with open_text(path) as file:
        return file.read(1) == ">"


def _from_fasta(path: PathLike, chromosomes: Chromosomes, bins: Bins) -> np.ndarray:
    counts: dict[str, list[np.ndarray]] = {}
    lengths, synonyms, size = {}, [], bins.resolution
    for title, text in _sequence_pieces(path):
        own = next(iter(title.split()), "")
        if text is None:
            if own in counts:
                raise InputError(f"{path} has two sequences named {own}")
            counts[own], lengths[own] = [np.zeros(2)], 0
            if (stated := _STATED.search(title.strip())) and not _PART.search(title):
                synonyms.append([own, stated[1] or "MT"])
            continue
        kinds = np.frombuffer(text.encode().translate(_KINDS_OF_BASE, b" \t\n"), np.uint8)
        cuts = range(size - lengths[own] % size, len(kinds) + 1, size)
        for k, piece in enumerate(np.split(kinds, cuts)):
            counts[own] += [np.zeros(2)] * (k > 0)
            counts[own][-1] += np.count_nonzero(piece == 2), np.count_nonzero(piece)
        lengths[own] += len(kinds)
    shares = np.full(len(bins), np.nan)
    for chrom, own in _own_names(lengths, str(path), chromosomes.with_synonyms(synonyms)).items():
        first, stop = bins.extent(chrom)
        strong, known = np.array(counts[own][: stop - first]).T
        shares[first : first + len(known)] = strong / np.where(known > 0, known, np.nan)
    return shares


def _sequence_pieces(path: PathLike) -> Iterator[tuple[str, str | None]]:
    """Each sequence's title with None, and then with each piece of its text."""
    title = None
    with open_text(path) as file:
        while text := file.read(_CHARACTERS_AT_ONCE):
            if text.rfind(">") > text.rfind("\n"):
                text += file.readline()
            rest, *records = re.split(r">(.*)", text)
            if title is not None:
                yield title, rest
            elif rest.strip():
                raise InputError(f"{path} is not a FASTA file, which begins with > and a name")
            for title, sequence in zip(records[::2], records[1::2], strict=True):
                yield from ((title, None), (title, sequence))


def _own_names(lengths: Mapping[str, int], source: str, chromosomes: Chromosomes) -> dict[str, str]:
    """A file's name for each of the maps' chromosomes, once their ``lengths`` are seen to agree."""
    names, indices = (
        list(chromosomes.sizes),
        chromosomes.indices(list(lengths), source, "sequences"),
    )
    own = {names[k]: name for name, k in zip(lengths, indices, strict=True) if k >= 0}
    chromosomes.check_lengths({chrom: lengths[name] for chrom, name in own.items()}, source)
    return own

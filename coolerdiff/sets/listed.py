"""From a user's list to the windows that are piled up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.files import TableLike, rereadable
from coolerdiff.io.text.intervals import peak_header
from coolerdiff.io.text.located import BED, BEDPE, Located, read_located
from coolerdiff.measure.windows import Fault, Windows, place_middles, place_pairs
from coolerdiff.normalization.model import Model
from coolerdiff.sets import groups
from coolerdiff.stats.rows import Rows
from coolerdiff.stats.sets import by_length
from coolerdiff.units import format_bp

MOST_PAIRS = 50_000_000
_BATCH = 100_000
# The centre of a loop reaches about this far from its pixel.
_FLANK_BP, _MOST_FLANK = 10_000, 2
# A table of genes gives one position.
_SITES = BED | {end: (*BED[end], "tss") for end in ("start", "end")}


@dataclass(frozen=True)
class Items(Rows):
    """Windows, the number of each one's ``set``, and whether its picture is ``flipped``."""

    windows: Windows
    set: np.ndarray
    flipped: np.ndarray


@dataclass(frozen=True)
class Layout:
    """What all lists are placed by. ``window`` is the reach of a picture, in bins."""

    bins: Bins
    model: Model
    band: tuple[int, int]
    window: int
    flank_bp: int | None
    by: str | None
    flip: bool

    @property
    def usual_flank(self) -> int:
        return min(_FLANK_BP // self.bins.resolution, _MOST_FLANK)


@dataclass(frozen=True)
class Listed:
    """Rows of one ``kind``: pairs, sites or domains.

    For each set there is a name, whether it lies in ``trans``, and its ``dropped`` rows by fault.
    """

    kind: str
    names: list[str]
    trans: np.ndarray
    dropped: np.ndarray
    items: Items

    @classmethod
    def of(cls, table: Located, rescale: bool, layout: Layout) -> Self:
        if len(table.places) == len(BEDPE):
            return cls._of_pairs(table, layout)
        bins, by, (at, faults, rows) = layout.bins, layout.by, _sites(table, layout.bins)
        lengths = (rows["end"] - rows["start"]).to_numpy()
        if rescale:
            # A domain has the bins whose middles lie in it.
            edges = (rows[["start", "end"]].to_numpy() + bins.resolution // 2) // bins.resolution
            chrom = bins.chrom_of(at)[:, None]
            start, stop = np.minimum(bins.offsets[chrom] + edges, bins.offsets[chrom + 1]).T
            windows = Windows.of_domains(np.minimum(start, at), np.maximum(stop, at + 1))
        else:
            if np.median(lengths) > layout.window * bins.resolution:
                table.note("the middle of each row was taken; for domains, give --rescale")
            windows = Windows.of_sites(at, max(layout.window // 2, 2))
        if by == "distance" and not rescale:
            raise InputError("sites have no distance; for their pairs, give --pairs-of")
        sets = by_length(lengths) if by == "distance" else _site_sets(table, by)
        flipped = _strands(table, "--flip") == "-" if layout.flip else np.zeros(len(at), bool)
        kind = "domains" if rescale else "sites"
        return cls._placed(kind, windows, faults, sets, flipped, layout)

    @classmethod
    def _of_pairs(cls, table: Located, layout: Layout) -> Self:
        ends, by = [table.intervals(k) for k in (0, 1)], layout.by
        names = np.column_stack([own["chrom"] for own in ends])
        chroms = table.chromosomes.indices(names.ravel(), table.table.source, "anchors")
        pairs = pd.concat(ends, axis=1).set_axis(list(BEDPE), axis=1)
        pairs = pairs.assign(chrom1=chroms[::2], chrom2=chroms[1::2])
        windows, faults, swapped = place_pairs(
            pairs, layout.bins, layout.flank_bp, layout.usual_flank
        )
        trans, flipped = windows.in_trans(layout.bins), np.zeros(len(pairs), bool)
        if by == "strand" or layout.flip:
            strands = _pair_strands(table)
            first, second = np.where(swapped, strands[::-1], strands)
            flipped = layout.flip & (first == "-") & (second == "-") & ~trans
        if by is None:
            sets = groups.whole(len(pairs))
        elif by == "strand":
            sets = groups.orientations(first, second)
        elif by == "distance":
            one, other = ((own["start"] + own["end"]).to_numpy() // 2 for own in ends)
            sets = by_length(np.abs(other - one)).add_categories("trans")
            sets[trans] = "trans"
        else:
            sets = groups.by_column(table, groups.find(table, by), by)
        return cls._placed("pairs", windows, faults, sets, flipped, layout)

    @classmethod
    def _placed(
        cls,
        kind: str,
        windows: Windows,
        faults: np.ndarray,
        sets: pd.Categorical,
        flipped: np.ndarray,
        layout: Layout,
    ) -> Self:
        """A set that has rows both in cis and in trans becomes two."""
        trans = windows.in_trans(layout.bins) & (kind == "pairs")
        # Rows without a place go with the others of their set.
        placed = np.bincount(sets.codes[(faults == 0) & ~trans], minlength=len(sets.categories))
        others = np.bincount(sets.codes[(faults == 0) & trans], minlength=len(sets.categories))
        trans = np.where(faults, ((placed == 0) & (others > 0))[sets.codes], trans)
        keys, numbers = np.unique(2 * sets.codes.astype(int) + trans, return_inverse=True)
        names = [
            str(sets.categories[key // 2]) + (", in trans" if key % 2 else ", in cis") * both
            for key, both in zip(keys, np.isin(keys ^ 1, keys).tolist(), strict=True)
        ]
        faults = np.where(faults, faults, windows.faults(layout.model, layout.bins, layout.band))
        if kind != "pairs":  # The window of a site near a chromosome's end reaches the next one.
            faults[(faults == 0) & windows.in_trans(layout.bins)] = Fault.OUTSIDE_FITTED_REGIONS
        repeats = pd.DataFrame(np.column_stack([windows.centre, numbers, faults])).duplicated()
        faults[repeats.to_numpy() & (faults == Fault.NONE)] = Fault.REPEATED
        dropped = np.zeros((len(keys), len(Fault)), np.int64)
        np.add.at(dropped, (numbers, faults), faults != Fault.NONE)
        items = Items(windows, numbers, flipped)[faults == Fault.NONE]
        items = items[np.argsort(items.windows.middles[:, 0], kind="stable")]
        items = replace(items, windows=items.windows.within(layout.model))
        return cls(kind, names, keys % 2 == 1, dropped, items)

    def batches(self, first: int, stop: int, trans: bool) -> Iterator[Items]:
        """The windows whose first anchor lies in these bins."""
        rows = np.arange(*np.searchsorted(self.items.windows.middles[:, 0], [first, stop]))
        rows = rows[self.trans[self.items.set[rows]] == trans]
        return (self.items[rows[at : at + _BATCH]] for at in range(0, len(rows), _BATCH))


@dataclass(frozen=True)
class PairsOf:
    """All pairs of sites on the diagonals of ``band``. They are never all held at once.

    The sites lie in the bins ``at``. A pair's set is in ``by_labels``, under the ``labels`` of its
    sites, or else in ``by_distance``. A picture is flipped if both sites are ``minus``.
    """

    names: list[str]
    at: np.ndarray
    labels: np.ndarray
    minus: np.ndarray
    by_labels: np.ndarray
    by_distance: np.ndarray
    band: tuple[int, int]
    flank: int
    resolution: int
    kind: str = "pairs"

    @classmethod
    def of(cls, table: Located, band: tuple[int, int], layout: Layout) -> Self:
        bins, by, (at, faults, _) = layout.bins, layout.by, _sites(table, layout.bins)
        if (n_pairs := _count_pairs(np.sort(at[faults == 0]), band, bins)) > MOST_PAIRS:
            raise InputError(
                f"the {len(at):,} sites of {table.table.source} would make {n_pairs:,} pairs, and "
                f"the limit is {MOST_PAIRS:,}; lower --max-dist from "
                f"{format_bp(band[1] * bins.resolution)}, or give fewer sites, such as the "
                "strongest"
            )
        faults = np.where(faults | layout.model.testable[at], faults, Fault.MASKED_ANCHOR)
        sites = _site_sets(table, None if by == "distance" else by)
        minus = _strands(table, "--flip") == "-" if layout.flip else np.zeros(len(at), bool)
        rows = np.column_stack([at, sites.codes, minus])[faults == Fault.NONE]
        distinct = np.unique(rows, axis=0)
        counts = np.bincount(faults, minlength=len(Fault)) * (np.arange(len(Fault)) > 0)
        counts[Fault.REPEATED] = len(rows) - len(distinct)
        if counts.any():
            table.note(f"{counts.sum():,} of {len(at):,} sites were dropped: {reasons(counts)}")
        labels = np.array(sites.categories, object)
        first, second = np.indices((len(labels),) * 2).reshape(2, -1)
        by_distance = np.zeros(band[1] + 1, np.int64)
        if by == "distance":
            # The farthest diagonal would else be a class of its own.
            distances = np.arange(band[0], band[1] + 1).clip(max=max(band[1] - 1, band[0]))
            sets = by_length(distances * bins.resolution)
        elif by == "strand":
            sets = groups.orientations(labels[first], labels[second])
        elif by is None:
            sets = groups.whole(1)
        else:
            both = labels[np.minimum(first, second)] + " with " + labels[np.maximum(first, second)]
            sets = pd.Categorical(both, pd.unique(both))
        sets = groups.few(sets, by or "")
        by_labels = sets.codes.astype(np.int64)
        if by == "distance":
            by_distance[band[0] :], by_labels = by_labels, np.zeros(1, np.int64)
        flank = (
            layout.usual_flank if layout.flank_bp is None else layout.flank_bp // bins.resolution
        )
        by_labels = by_labels.reshape(len(labels), -1)
        names = list(sets.categories)
        at, codes, minus = distinct.T
        return cls(names, at, codes, minus, by_labels, by_distance, band, flank, bins.resolution)

    @property
    def trans(self) -> np.ndarray:
        return np.zeros(len(self.names), bool)

    @property
    def dropped(self) -> np.ndarray:
        """Sites are dropped, and no pairs."""
        return np.zeros((len(self.names), len(Fault)), np.int64)

    def batches(self, first: int, stop: int, trans: bool) -> Iterator[Items]:
        """The pairs within the contig ``first:stop``."""
        sites = np.arange(*np.searchsorted(self.at, [first, first if trans else stop]))
        begin, end = _partners(self.at, self.at[sites], self.band, stop)
        sites, begin, sizes = (own[end > begin] for own in (sites, begin, end - begin))
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _BATCH)) + 1
        for part in np.split(np.arange(len(sites)), cuts) if len(sites) else []:
            one, before = np.repeat(sites[part], sizes[part]), np.cumsum(sizes[part]) - sizes[part]
            other = np.arange(len(one)) + np.repeat(begin[part] - before, sizes[part])
            bin1, bin2 = self.at[one], self.at[other]
            anchors = np.column_stack([bin1, bin1 + 1, bin2, bin2 + 1])
            sets = self.by_labels[self.labels[one], self.labels[other]]
            yield Items(
                Windows.of_pairs(anchors, np.full(2, self.flank), self.resolution),
                sets + self.by_distance[bin2 - bin1],
                (self.minus[one] & self.minus[other]) > 0,
            )


def read_list(source: TableLike, chromosomes: Chromosomes) -> Located:
    """A BEDPE, if the table has a second interval, and else a BED."""
    with rereadable(source) as file:
        if _has_pairs(file, replace(chromosomes, notes=[])):
            table = read_located(file, BEDPE, chromosomes)
        else:
            table = read_located(file, _SITES, chromosomes, peak_header, "a BED or a BEDPE table")
    if table.table.cells.empty:
        raise InputError(f"{table.table.source} has no rows")
    return table


def reasons(counts: np.ndarray) -> str:
    """Such as "3 masked_anchor, 1 repeated"."""
    return ", ".join(f"{counts[fault]} {fault.name.lower()}" for fault in Fault if counts[fault])


def _has_pairs(source: TableLike, chromosomes: Chromosomes) -> bool:
    try:
        table = read_located(source, BEDPE, chromosomes)
    except InputError:
        return False
    cells, (one, _, _, other, *ends) = table.table.cells, table.places
    if table.find(*BEDPE["chrom2"]) == other:
        return True
    if cells.shape[1] < len(BEDPE) or not all(map(table.holds_numbers, ends)):
        return False
    known = cells[other].isin(list(chromosomes.match(cells[other].unique())))
    return bool((known | (cells[other] == cells[one])).mean() > 0.5)


def _sites(table: Located, bins: Bins) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """The bin of each row's middle, any fault, and the rows."""
    if len(table.places) == len(BEDPE):
        raise InputError(f"{table.table.source} holds pairs already; give it without --pairs-of")
    rows = table.intervals()
    chrom = table.chromosomes.indices(rows["chrom"].to_numpy(), table.table.source)
    return *place_middles(chrom, rows["start"].to_numpy(), rows["end"].to_numpy(), bins), rows


def _site_sets(table: Located, by: str | None) -> pd.Categorical:
    if by is None:
        return groups.whole(len(table.table.cells))
    if by == "strand":
        strands = pd.Categorical(_strands(table, "--by strand"), ["+", "-", "."])
        return strands.remove_unused_categories()
    column = groups.find(table, by)
    return groups.by_column(table, table.name_column() if by == "name" else column, by)


def _strands(table: Located, option: str) -> np.ndarray:
    if ((strands := table.strand().to_numpy(object)) == ".").all():
        raise InputError(f"{option} needs strands, and {table.table.source} has none")
    return strands


def _pair_strands(table: Located) -> np.ndarray:
    """A row for each anchor. Without a header, BEDPE has them in its columns 9 and 10."""
    strands = []
    for usual, end in ((8, "1a"), (9, "2b")):
        column = table.find(f"(strand|orientation)[{end}]", f"anchor{end[0]}strand")
        if (column := usual if column is None and usual in table.unnamed else column) is None:
            raise InputError(f"{table.table.source} has no columns strand1 and strand2")
        strands.append(table.strands(column))
        table.table.refuse(strands[-1].isna(), "the strand must be +, -, 1, -1 or a dot")
    return np.array(strands, object)


def _partners(
    at: np.ndarray, bins: np.ndarray, band: tuple[int, int], stop: np.ndarray | int
) -> tuple[np.ndarray, np.ndarray]:
    """The run of the sorted sites ``at`` that each of ``bins`` is paired with."""
    ends = (np.minimum(bins + step, stop) for step in (band[0], band[1] + 1))
    begin, end = (np.searchsorted(at, own) for own in ends)
    return begin, end


def _count_pairs(at: np.ndarray, band: tuple[int, int], bins: Bins) -> int:
    begin, end = _partners(at, at, band, bins.offsets[bins.chrom_of(at) + 1])
    return int(np.sum(end - begin))

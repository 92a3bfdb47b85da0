"""What every format is read into, and the steps that the text formats share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins
from coolerdiff.io.chromosomes import match_names
from coolerdiff.io.cool.sorter import Triplets
from coolerdiff.io.text.cells import Table
from coolerdiff.units import format_bp

# So many starts are all odd multiples of their bin size in one map of 250, by chance.
_ENOUGH_POSITIONS = 8


@dataclass(frozen=True)
class Contacts:
    """``chunks`` may be unordered, and may hold either triangle or both."""

    bins: Bins
    chunks: Iterable[Triplets]
    coarser: tuple[int, ...] = ()
    assembly: str | None = None


@dataclass(frozen=True)
class Grid:
    """Text names each of the ``bins`` by the position ``shift`` bp after its start."""

    bins: Bins
    shift: int

    @classmethod
    def of(
        cls,
        positions: Mapping[str, np.ndarray],
        size: int | None,
        chromsizes: Mapping[str, int] | None,
        source: object,
    ) -> "Grid":
        """From each chromosome's sorted, distinct positions: starts, from 0 or 1, or midpoints."""
        every = np.concatenate(list(positions.values()))
        # The midpoint of a short last bin is out of step.
        inner = np.concatenate([own[:-1] for own in positions.values()])
        first = int(inner[0] if len(inner) else every[0])
        if size is None:
            size, spacing = int(np.gcd.reduce(every)), int(np.gcd.reduce(inner - first))
            if spacing > 2 and first % spacing in (1, spacing // 2):
                if len(inner) >= _ENOUGH_POSITIONS:
                    size = spacing
                elif (every % spacing == first % spacing).all():
                    size = 0
            if size <= 1:
                raise InputError(
                    f"{source} does not show its bin size: give -r, or --bins for bin IDs"
                )
        shift = first % size if first % size in (1, size // 2) else 0
        extents = {name: (int(own[-1]) // size + 1) * size for name, own in positions.items()}
        return cls(Bins(chromsizes or extents, size), shift)

    def ids(
        self, table: Table, chroms: tuple[np.ndarray, list[str]], positions: np.ndarray
    ) -> np.ndarray:
        """The bin of each row of ``table``. ``chroms`` are as :meth:`Table.names` gives them."""
        (codes, names), bins = chroms, self.bins
        twins = match_names(names, bins.names)
        for code, name in enumerate(names):
            if name not in twins:
                table.refuse(codes == code, f"--chromsizes lacks the chromosome {name}")
        first, stop = np.array([bins.extent(twins[name]) for name in names]).T[:, codes]
        steps, rest = np.divmod(positions, bins.resolution)
        ids = first + steps
        astray = (rest != self.shift) & ((ids < stop - 1) | (self.shift <= 1))
        table.refuse(
            astray,
            f"{positions[astray.argmax()]} is out of step with bins of "
            f"{format_bp(bins.resolution)}; bins must have one size and begin at 0",
        )
        table.refuse(ids >= stop, "the bin lies beyond its chromosome; check --chromsizes")
        return ids


def read_counts(table: Table, column: int, optional: bool = False) -> np.ndarray:
    """If they are ``optional``, missing counts are 0."""
    counts = np.array(table.values(column, "the count", pa.float64(), optional).fill_null(0))
    counts[np.isnan(counts)] = 0
    table.refuse((counts < 0) | np.isinf(counts), "the count is negative or infinite")
    cells = table.cells[column]
    pointed = cells[cells.str.contains(".", regex=False)]
    if 0 < len(pointed) < len(cells) and pointed.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}").all():
        raise table.fault(
            pointed.index[0],
            f"the count {pointed.iloc[0]} may have a decimal point or one between thousands; "
            "write counts in plain digits",
        )
    return counts


def read_positions(table: Table, column: int, name: str = "the position") -> np.ndarray:
    positions = table.integers(column, name)
    table.refuse((positions < 0) | (positions >= 2**31), f"{name} is negative, or beyond 2.1 Gb")
    return positions

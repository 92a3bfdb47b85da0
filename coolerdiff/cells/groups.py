"""Which cells make each sample."""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from coolerdiff.cells.cell import Cell, Status
from coolerdiff.errors import InputError
from coolerdiff.experiment.samples import MAX_SAMPLES, file_stems
from coolerdiff.io.text.reader import column_key

REPLICATE_COLUMNS = ("donor", "batch", "replicate", "sample")
Labels = tuple[str, ...]


@dataclass(frozen=True)
class Pool:
    """The cells of one sample: all those of the ``group`` of that name, or a random part."""

    name: str
    group: str
    labels: Labels
    cells: list[Cell]


def group_cells(cells: Iterable[Cell]) -> dict[Labels, list[Cell]]:
    """The cells that are not left out, by their labels, in the order of the table."""
    groups: dict[Labels, list[Cell]] = {}
    for cell in cells:
        if cell.status == Status.POOLED:
            groups.setdefault(cell.labels, []).append(cell)
    _require_few(len(groups))
    return groups


def replicate_columns(by: Sequence[str], named: Sequence[str] | None) -> list[int]:
    """The places in ``by`` of the columns that tell replicates apart."""
    keys = list(map(column_key, by))
    for name in named or ():
        if column_key(name) not in keys:
            raise InputError(f"--replicate names {name}, which must also be in --by")
    wanted = set(map(column_key, REPLICATE_COLUMNS if named is None else named))
    return [k for k, key in enumerate(keys) if key in wanted]


def unreplicated(groups: Collection[Labels], replicates: Collection[int]) -> set[Labels]:
    """The groups that no other one matches in all columns but those of the ``replicates``."""
    conditions = {own: tuple(x for k, x in enumerate(own) if k not in replicates) for own in groups}
    sizes = Counter(conditions.values())
    return {labels for labels, condition in conditions.items() if sizes[condition] == 1}


def make_pools(
    groups: dict[Labels, list[Cell]], to_split: Collection[Labels], n_pools: int, seed: int
) -> list[Pool]:
    """A pool for each group, or ``n_pools`` of equal size for those ``to_split``."""
    stems = file_stems(["_".join(map(_word, labels)) or "all" for labels in groups])
    wanted = []
    for stem, (labels, cells) in zip(stems, groups.items(), strict=True):
        n = min(n_pools, len(cells)) if labels in to_split else 1
        # The draw depends on neither the order of the table nor the other groups.
        cells = sorted(cells, key=lambda cell: (cell.name, str(cell.path), cell.group))
        rng = np.random.default_rng([seed, zlib.crc32("\t".join(labels).encode())])
        draw = rng.permutation(len(cells)) % n
        for k in range(n):
            own = [cells[index] for index in np.flatnonzero(draw == k)]
            own.sort(key=lambda cell: str(cell.path))  # Each file is opened once.
            wanted.append((f"{stem}_pool{k + 1}" if n > 1 else stem, stem, labels, own))
    _require_few(len(wanted))
    names = file_stems([own[0] for own in wanted])
    return [Pool(name, *own[1:]) for name, own in zip(names, wanted, strict=True)]


def _word(label: str) -> str:
    """A label as part of a name that is safe in a shell, a sheet and a cooler's URI."""
    (stem,) = file_stems([label])
    stem = re.sub(r"^-", "minus_", re.sub(r"^\+", "plus_", stem))
    return re.sub(r"[^\w.+-]+", "_", stem).strip("_.").lstrip("+-") or "level"


def _require_few(n: int) -> None:
    if n > MAX_SAMPLES:
        raise InputError(
            f"there would be {n:,} samples, and the limit is {MAX_SAMPLES:,}; "
            "give --by columns that many cells share, such as cell type and donor"
        )

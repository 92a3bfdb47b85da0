"""Reading chinput files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from coolerdiff.chicago.model.design import Design, Fragments
from coolerdiff.chicago.model.pairs import SLACK, TRANS, Pairs
from coolerdiff.errors import InputError
from coolerdiff.io.text.bulk import BulkTable

_OTHER_DESIGN = "the file is truncated, or was made with another design; check --design"


def read_chinput(path: Path, design: Design) -> Iterator[Pairs]:
    """The rows in pieces, in the file's order."""
    settings = design.settings
    names = [
        settings.bait_column,
        settings.other_column,
        settings.count_column,
        settings.length_column,
        settings.distance_column,
    ]
    if len({name.lower() for name in names}) < len(names):
        raise InputError("two of baitIDcol, otherEndIDcol, Ncol, otherEndLencol and distcol agree")
    table = BulkTable.by_name(path, "a chinput", dict.fromkeys(names, pa.int32()), names[-1:])
    for piece, lines in table.pieces():
        columns = [column.fill_null(int(TRANS)).to_numpy() for column in piece.columns]
        yield _checked(table, lines, design.fragments, *columns)


def _checked(
    table: BulkTable, lines: np.ndarray, fragments: Fragments, *columns: np.ndarray
) -> Pairs:
    bait_id, other_id, count, length, distance = columns

    def refuse(bad: np.ndarray, cause: str) -> None:
        if bad.any():
            row = bad.argmax()
            raise table.fault(lines[row], cause.format(bait=bait_id[row], other=other_id[row]))

    bait, other = fragments.find(bait_id), fragments.find(other_id)
    refuse(
        (bait < 0) | ~fragments.is_bait[bait], "bait {bait} is not in the baitmap; check --design"
    )
    refuse(other < 0, "other end {other} is not in the rmap; check --design")
    refuse(count < 0, "the count is negative")
    refuse(
        np.abs(length.astype(np.int64) - fragments.length[other]) > SLACK,
        f"the length of {{other}} is not that in the rmap: {_OTHER_DESIGN}",
    )
    refuse(
        np.abs(distance.astype(np.int64) - fragments.distance(bait, other)) > SLACK,
        f"the distance from {{bait}} to {{other}} is not that in the rmap: {_OTHER_DESIGN}",
    )
    return Pairs(fragments.bait_of[bait], other, count, distance)

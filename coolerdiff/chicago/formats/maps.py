"""The rmap and the baitmap."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.settings import MAX_FRAGMENT_BINS, MAX_FRAGMENT_ID, Settings
from coolerdiff.errors import InputError
from coolerdiff.io.text.bulk import BulkTable
from coolerdiff.io.text.cells import whole_number
from coolerdiff.io.text.reader import Fields, find_layout
from coolerdiff.io.text.tables import append_table

MAX_MAP_BYTES = 2_000_000_000
MAX_POSITION = 2**31 - 2
_PLACE = {"chromosome": pa.string(), "start": pa.int32(), "end": pa.int32(), "ID": pa.int32()}


def read_fragments(rmap: Path, baitmap: Path, settings: Settings) -> Fragments:
    rows = _read(rmap, "an rmap", _PLACE, [0, 1, 2, 3])
    if settings.bait_id_field == settings.bait_name_field:
        raise InputError("baitmapFragIDcol and baitmapGeneIDcol name the same column")
    places = [0, 1, 2, settings.bait_id_field - 1, settings.bait_name_field - 1]
    baits = _read(baitmap, "a baitmap", _PLACE | {"name": pa.string()}, places)
    if len(baits) > len(rows):
        raise InputError(
            f"{baitmap} has more rows than {rmap}, so the two seem swapped; the rmap comes first "
            "and lists every fragment"
        )
    if len(rows) * settings.n_bins > MAX_FRAGMENT_BINS:
        raise InputError(
            f"{len(rows):,} fragments in {settings.n_bins} distance bins are beyond the limit of "
            f"{MAX_FRAGMENT_BINS:,} cells; raise binsize"
        )
    chrom, names = pd.factorize(rows["chromosome"])
    start, end, ids = (rows[name].to_numpy(np.int64) for name in ("start", "end", "ID"))
    step = np.diff(chrom, prepend=-1)
    behind = (np.diff(start, prepend=0) <= 0) | (np.diff(end, prepend=0) <= 0)
    order = "IDs must rise along each chromosome, one chromosome after another"
    _refuse(rmap, rows, (step < 0) | ((step == 0) & behind), order)

    at = np.minimum(ids.searchsorted(baits["ID"].to_numpy()), len(ids) - 1)
    advice = "make both files from one digest"
    _refuse(baitmap, baits, ids[at] != baits["ID"], f"ID {{ID}} is not in {{rmap}}; {advice}", rmap)
    twins = rows.iloc[at].set_index(baits.index).add_prefix("rmap_")
    for differs, cause in (
        (
            twins["rmap_chromosome"] != baits["chromosome"],
            "bait {ID} is on {chromosome!r}, but in {rmap} on {rmap_chromosome!r}; "
            "use the same chromosome names in both",
        ),
        (
            (start[at] != baits["start"]) | (end[at] != baits["end"]),
            "bait {ID} spans {start}-{end}, but in {rmap} {rmap_start}-{rmap_end}; " + advice,
        ),
    ):
        _refuse(baitmap, baits.join(twins), differs, cause, rmap)
    bait_names = baits["name"].replace("", ".").str.replace("\t", " ").to_numpy(object)
    return Fragments(
        list(names), chrom.astype(np.int32), start, end, ids.astype(np.int32), at, bait_names
    )


def write_maps(rmap: Path, baitmap: Path, fragments: Fragments) -> None:
    chrom = pd.Categorical.from_codes(fragments.chrom, list(fragments.chromosomes))
    rows = pd.DataFrame(
        {"chrom": chrom, "start": fragments.start, "end": fragments.end, "id": fragments.ids}
    )
    baits = rows.iloc[fragments.baits].assign(name=fragments.bait_names)
    for path, table in ((rmap, rows), (baitmap, baits)):
        with path.open("wb") as file:
            append_table(table, file, header=False, verbatim=True)


def _read(path: Path, kind: str, types: dict[str, pa.DataType], places: list[int]) -> pd.DataFrame:
    """The rows in the order of their IDs, indexed by line number."""

    def is_row(fields: Fields) -> bool:
        numbers = [fields[at] if at < len(fields) else "" for at in places[1:4]]
        numbered = fields == [str(k) for k in range(len(fields))]  # pandas' default header.
        return not numbered and all(whole_number(text) is not None for text in numbers)

    layout = find_layout(path, f"{kind}: {', '.join(types)}", is_row=is_row)
    table, lines = BulkTable(path, layout, pa.schema(types), places, (), MAX_MAP_BYTES).read()
    rows = table.to_pandas(use_threads=False).set_index(lines).sort_values("ID", kind="stable")
    if rows.empty:
        raise InputError(f"{path} has no rows")
    for bad, cause in (
        (rows["chromosome"] == "", "the chromosome is missing"),
        (~rows["ID"].between(0, MAX_FRAGMENT_ID), f"IDs must be from 0 to {MAX_FRAGMENT_ID:,}"),
        (rows["ID"].diff() == 0, "ID {ID} is listed twice"),
        (
            (rows["start"] < 0) | ~rows["end"].between(rows["start"].clip(1), MAX_POSITION),
            "{start}-{end} is not the start and end of a fragment",
        ),
    ):
        _refuse(path, rows, bad, cause)
    return rows


def _refuse(
    path: Path,
    rows: pd.DataFrame,
    bad: np.ndarray | pd.Series,
    cause: str,
    rmap: Path | None = None,
) -> None:
    """Raise for the first row that ``bad`` marks. ``cause`` may name its columns in braces."""
    if np.any(bad):
        row = rows.iloc[np.argmax(bad)]
        raise InputError(f"{path}, line {row.name:,}: {cause.format(rmap=rmap, **row)}")
